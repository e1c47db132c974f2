"""The plugin through which a case watches its agent. It goes first, so that no other plugin can hide a step."""

from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from adk_edd.adk.model_calls import watch_model
from adk_edd.adk.probe import ENCLOSING_CALL, PROBE, Abandoned, BodyNote, Probe
from adk_edd.adk.tool_calls import PLUGIN_NAME, watch_tool
from adk_edd.core.case import HANDOVER
from adk_edd.core.errors import describe


class EvalPlugin(BasePlugin):
    def __init__(self) -> None:
        super().__init__(PLUGIN_NAME)

    def probe(self, context: CallbackContext) -> Probe:
        probe = PROBE.get()
        assert probe is not None, "the plugin ran outside a case"
        return probe

    async def before_agent_callback(self, *, agent: BaseAgent, callback_context: CallbackContext) -> None:
        if isinstance(agent, LlmAgent):
            watch_model(agent.canonical_model)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        probe = self.probe(callback_context)
        if probe.trace.error is not None:
            raise Abandoned(probe.trace.error)
        if probe.selected:
            callback_context.actions.escalate = True
            return LlmResponse()
        probe.requests += 1
        if probe.requests > (cap := probe.settings.max_model_calls):
            probe.abandon("agent", f"the agent reached the cap of {cap} model calls in one turn: it seems to loop")
        agent = callback_context.agent_name
        probe.declared[agent] = llm_request.config.tools or []
        probe.trace.instructions.setdefault(agent, str(llm_request.config.system_instruction or ""))
        return None

    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> None:
        if isinstance(error, Exception):  # ADK also reports a cancellation here
            self.probe(callback_context).blame("environment", f"the model failed: {describe(error)}")

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        probe = self.probe(tool_context)
        if probe.case.tier == 1 and tool.name != HANDOVER:
            probe.selected = True
            probe.notes.append(BodyNote(tool_context.function_call_id, tool.name, tool_args, tool_context.agent_name))
            tool_context.actions.skip_summarization = True
            tool_context.actions.escalate = True  # ends an enclosing loop
            return {"error": "not run: tier 1 stops at the first tool call"}
        watch_tool(tool)
        return None

    async def on_event_callback(self, *, invocation_context: InvocationContext, event: Event) -> None:
        # An AgentTool runs its agent in a session of its own, whose events the outer Runner never yields.
        note, probe = ENCLOSING_CALL.get(), PROBE.get()
        if note and probe and invocation_context.session.id != probe.session_id:
            note.events.append(event)
