"""The ADK plugin through which a test case observes and controls its agent.

It is installed ahead of the app's plugins, so that none of them can hide a step from it.

A `Probe` holds the settings and observations of the test case that is running. A note (`CallNote`) records one tool
call while it runs. A hook is a temporary patch of an ADK method, and to watch something is to hook it. A tier 1 case
tests only the choice of the first tool call, and stops before that tool runs. A lane identifies the parallel branch
that something ran in. A `Gap` marks something that could not be observed, so that a check which depends on it gives
`error` instead of a guess. An error is blamed on the "agent", which fails the case, or on the "environment", which
leaves it without a verdict.
"""

from typing import Any

from google.adk.agents import BaseAgent, LlmAgent, ParallelAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from adk_edd.adk import built_in_tools, kinds, tree
from adk_edd.adk.compat import invocation_of, node_path, output_of
from adk_edd.adk.events import gaps_in, provider_error_in
from adk_edd.adk.traces.observed import CallNote
from adk_edd.support.data import jsonable
from adk_edd.support.errors import describe_error
from adk_edd.targets.local.inspection.inventory import retrieval_name, unsupported_built_in_reason
from adk_edd.targets.local.interception.blocking import watch_threads
from adk_edd.targets.local.interception.faults import answer_for_removed_tool, break_tools, watch_fields
from adk_edd.targets.local.interception.hooks import hook, hook_class
from adk_edd.targets.local.interception.model_calls import watch_fetched_urls, watch_model, watch_named_models
from adk_edd.targets.local.interception.nodes import watch_nodes, watch_remote_agents
from adk_edd.targets.local.interception.tool_calls import stop_at_tier_1, watch_executor, watch_tool, watch_toolset
from adk_edd.targets.local.overrides import AgentOverrides
from adk_edd.targets.local.probe import PROBE, CaseAborted, Probe

_NOTICEABLE_SECONDS = 0.05
_DELAY_EXPLANATION = "It was kept waiting by a quota, or by another case's blocking tool (see --tool-threads)."


def watch_app(app: App, variant: AgentOverrides) -> None:
    """Install the hooks for everything that ADK runs without telling a plugin, and for model and prompt overrides."""
    if variant.changes_anything:
        hook_class(LlmAgent, "model_copy", _copy_with_its_prompt)
        watch_fields()
    watch_nodes(EvalPlugin())
    watch_remote_agents()
    watch_threads()
    watch_fetched_urls()
    watch_named_models()
    for model in tree.other_models(app):
        watch_model(model)
    for tool in tree.held_tools(app):
        watch_tool(tool)
    for toolset in tree.toolsets(app):
        watch_toolset(toolset)
        hook(toolset, "close", _stay_open)


async def _stay_open(probe: Probe, toolset: Any, original: Any) -> None:
    """Ignore a `close`. An AgentTool closes its agent's toolsets after each call, while other cases still use them."""


def _copy_with_its_prompt(probe: Probe, agent: LlmAgent, original: Any, *, update: Any = None, **options: Any) -> Any:
    """Copy an agent with its overridden prompt, which is found by a name that the copy may not have."""
    renamed = update and update.get("name", agent.name) != agent.name
    return original(update={"instruction": agent.instruction, **update} if renamed else update, **options)


class EvalPlugin(BasePlugin):
    """Reports ADK's callbacks to the running case's Probe, and hooks the models and tools that it meets."""

    def __init__(self) -> None:
        super().__init__("adk_edd")

    def probe(self, context: CallbackContext | InvocationContext) -> Probe:
        """Return the state of the test case that this callback belongs to."""
        probe = PROBE.get()
        assert probe is not None, "the plugin ran outside a case"
        return probe

    async def before_agent_callback(self, *, agent: BaseAgent, callback_context: CallbackContext) -> None:
        """Record that an agent started, and hook its model, toolsets and code executor."""
        probe = self.probe(callback_context)
        # This also starts a new fork for the agent's parallel branches.
        probe.note(callback_context, agent.name, {}, "start")
        if isinstance(agent, ParallelAgent):
            probe.lanes.declare(branch.name for branch in agent.sub_agents)
        elif isinstance(agent, LlmAgent):
            watch_model(agent.canonical_model)
            for toolset in tree.toolsets_in(agent.tools):
                watch_toolset(toolset)
            if agent.code_executor is not None:
                watch_executor(agent.code_executor)
            if probe.variant.model is not None and (problem := await unsupported_built_in_reason(agent)):
                probe.abandon("environment", problem)
        elif kinds.remote_class(type(agent)) and watch_remote_agents():
            probe.abandon("environment", f"import {type(agent).__name__} at the top of its module, to have it watched")

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        """Stop the agent if the case has ended or it seems to loop. Otherwise record its prompt and tools."""
        probe, agent = self.probe(callback_context), callback_context.agent_name
        if probe.trace.error is not None:
            raise CaseAborted(probe.trace.error)
        if probe.tier_1_has_ended(lane := probe.lane(callback_context)):
            probe.stopped[agent] += 1
            # Escalating ends an enclosing loop, but also the other branches of a fork.
            in_the_fork = any(lane and other and lane[0][0] == other[0][0] for other in probe.tier_1_stopped_lanes)
            callback_context.actions.escalate = not in_the_fork or probe.stopped[agent] > probe.request.max_model_calls
            return LlmResponse(content=types.ModelContent(""))
        probe.requests[branch := tuple(way for _, way in lane)] += 1
        if probe.requests[branch] > (cap := probe.request.max_model_calls):
            probe.abandon("agent", f"the agent reached the cap of {cap} model calls in one turn: it seems to loop")
        break_tools(probe.variant.fault, llm_request)
        probe.declared[agent] = llm_request.config.tools or []
        probe.trace.instructions.setdefault(agent, str(llm_request.config.system_instruction or ""))
        return None

    async def after_model_callback(self, *, callback_context: CallbackContext, llm_response: LlmResponse) -> None:
        """Record provider failures and built-in tool uses, before the agent's callbacks can drop that metadata."""
        if llm_response.partial:
            return
        probe = self.probe(callback_context)
        if fault := provider_error_in(llm_response):
            probe.blame("environment", fault)
        agent = invocation_of(callback_context).agent
        tools = built_in_tools.offered_built_ins(
            probe.declared.get(callback_context.agent_name, ()), retrieval_name(agent)
        )
        used = built_in_tools.built_in_calls(llm_response, tools)
        for use in used:
            note = probe.note(callback_context, use.name, jsonable(use.args), "built_in")
            note.backs = use.backs
            note.body, note.result = "recorded" if probe.request.replay else "real", use.result
            if probe.case.tier == 1:
                probe.tier_1_stopped_lanes.append(note.lane)
        for gap in (*gaps_in(llm_response), *built_in_tools.gaps(llm_response, tools, used)):
            probe.record_gap(callback_context, gap)

    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> None:
        """Attribute a failed model call to the environment."""
        if isinstance(error, Exception):  # ADK also reports a cancellation here, which is not a failure.
            self.probe(callback_context).blame("environment", f"the model failed: {describe_error(error)}")

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        """Hook the tool, and answer in its place if this call ends a tier 1 case."""
        probe = self.probe(tool_context)
        if answer := answer_for_removed_tool(probe.variant.fault, tool.name):
            return answer
        probe.kinds[tool_context.agent_name, tool.name] = kinds.kind_of(tool)
        watch_tool(tool)
        return stop_at_tier_1(probe, tool, tool_args, tool_context)

    async def on_tool_error_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, error: Exception
    ) -> dict[str, Any] | None:
        """Answer a call of a tool that a fault removed. Older ADK releases report it only here."""
        return answer_for_removed_tool(self.probe(tool_context).variant.fault, tool.name)

    async def on_event_callback(self, *, invocation_context: InvocationContext, event: Event) -> None:
        """Record which parallel branch an event belongs to, and which enclosing tool call, if any."""
        probe, session_id = self.probe(invocation_context), invocation_context.session.id
        probe.model_call_ids.update(call.id for call in event.get_function_calls())
        if event.error_code == "NodeTimeoutError" and probe.waited > _NOTICEABLE_SECONDS:
            probe.blame("environment", f"{event.error_message} {_DELAY_EXPLANATION}")
        is_outermost = session_id == probe.session_id
        if is_outermost and (event.content or output_of(event) is not None):
            probe.lane_of[event.id] = probe.lanes.enter(event.branch, node_path(event))
        holder = next(
            (note for note in reversed(probe.running) if _event_belongs_to_call(note, event, session_id)), None
        )
        if holder and is_outermost:
            probe.streamed.add(event.id)
        # An AgentTool runs its agent in a session of its own, whose events the outer Runner never yields.
        if holder := holder or (None if is_outermost else probe.enclosing(session_id)):
            holder.events.append(event)
        else:
            probe.last_event = event.id


def _event_belongs_to_call(note: CallNote, event: Event, session_id: str) -> bool:
    """Return whether the event comes from a node that this tool call runs within the caller's session."""
    if note.session_id != session_id:
        return False
    branches = (event.branch or "").split(".")
    if any(branch.partition("@")[2] == note.call_id for branch in branches):
        return True
    below = bool(note.node_path) and node_path(event).startswith(f"{note.node_path}/")
    return below and branches == note.branch.split(".")
