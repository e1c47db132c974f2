"""Builds an AgentProfile, which lists an ADK app's agents, tools and instructions, without calling a model.

The profile is plain data, which test generators and the validation of a suite's names read. `variant` holds the model
and prompts that `--model` and `--prompt` substitute. `listings` saves each toolset's tools under `--record`, and
supplies them under `--replay`.
"""

import asyncio
from collections.abc import Iterator
from typing import Any, Literal

from google.adk.agents import BaseAgent, LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.apps import App
from google.adk.code_executors.built_in_code_executor import BuiltInCodeExecutor
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types
from pydantic import PydanticUserError

from adk_edd.adk import kinds
from adk_edd.adk.built_in_tools import offered_built_ins
from adk_edd.adk.compat import BaseNode
from adk_edd.adk.events import schema_of
from adk_edd.adk.providers.resolving import is_scripted
from adk_edd.adk.tree import is_open_ended, llm_agents, root_of, skill_tools, toolsets_in, walk
from adk_edd.model.profile import AgentProfile, Route, ToolProfile
from adk_edd.model.request import Request
from adk_edd.model.trace import CODE_EXECUTION
from adk_edd.support.data import jsonable, type_adapter
from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.privacy.masking import register_public_names
from adk_edd.targets.local.inspection.state_keys import state_keys_near
from adk_edd.targets.local.inspection.write_hints import side_effect_hints
from adk_edd.targets.local.overrides import AgentOverrides
from adk_edd.targets.local.recording.toolsets import RecordedToolsets

_LISTING_SECONDS = 60
_WORKFLOW_AGENTS = (SequentialAgent, LoopAgent, ParallelAgent)


async def build_agent_profile(
    app: App, state: dict[str, Any], variant: AgentOverrides, listings: RecordedToolsets | None
) -> AgentProfile:
    """Inspect the app and return its profile.

    A toolset or an instruction may depend on the session, so each is evaluated with a test case's `state`.
    """
    profile = AgentProfile(
        root_of(app).name, open_ended=is_open_ended(app), answerer=_final_answering_agent(root_of(app))
    )
    for holder in (root_of(app), *app.plugins):
        if isinstance(text := getattr(holder, "global_instruction", None), str):
            profile.global_instruction += text
    plugin_handles_errors = any(
        type(plugin).on_tool_error_callback is not BasePlugin.on_tool_error_callback for plugin in app.plugins
    )
    for node in walk(app):
        tools = [node.tool] if isinstance(getattr(node, "tool", None), BaseTool) else []  # type: ignore[attr-defined]
        if isinstance(node, LlmAgent):
            context = _context(app, agent := variant.of(node), state)
            profile.instructions[node.name] = await _instruction(agent, context)
            if isinstance(agent.instruction, str):
                profile.written_instructions[node.name] = agent.instruction
            tools += await _all_tools(agent, context, listings)
            inside_the_model = [tool for tool in tools if await _is_retrieval_inside_the_model(tool, agent)]
            profile.others |= _without_a_declaration(node, tools)
            profile.others |= dict.fromkeys((tool.name for tool in inside_the_model), "built_in")
            tools = [tool for tool in tools if tool not in inside_the_model]
            profile.state_keys |= {node.output_key} if node.output_key else set()
            profile.routes |= _routes(node)
            if node.output_schema is not None:
                profile.output_schemas[node.name] = _as_json_schema(node.output_schema)
            if when := _tool_callback_timing(node, app):
                profile.tool_callbacks[node.name] = when
        elif kinds.remote_class(type(node)):
            profile.others[node.name] = "remote"
        elif kinds.is_step(node) and node is not root_of(app):
            profile.others[node.name] = "node"
        if isinstance(node, BaseAgent):
            profile.agents.add(node.name)
            if effect := _effect_on_output(node, app):
                profile.alters_replies[node.name] = effect
            for name, step in _steps_that_follow(node):
                profile.followed_by.setdefault(name, []).append(step)
        for holder in (node, *tools):
            function = getattr(holder, "_unwrapped_func", None) or getattr(holder, "func", None)
            if (function_name := getattr(function, "__name__", holder.name)) != holder.name:
                profile.renamed[function_name] = holder.name
        profile.state_keys |= state_keys_near(node, tools)
        handled = plugin_handles_errors or bool(getattr(node, "on_tool_error_callback", None))
        for tool in tools:
            try:
                declaration = tool._get_declaration()
            except Exception as error:
                raise InputError(f"ADK cannot declare the tool {tool.name}: {describe_error(error)}") from None
            if declaration is not None:
                schema, plumbing = jsonable(schema_of(declaration)), kinds.kind_of(tool) != "function"
                basic_fields = (tool.name, node.name, tool.description or "", schema, plumbing, handled)
                found = ToolProfile(*basic_fields, **side_effect_hints(tool))
                profile.tools.setdefault(tool.name, found)
                register_public_names([tool.name, *schema.get("properties", ())])
        profile.differs_from_adk_metrics |= not _adk_eval_sees_same_trace(node, tools)
    profile.differs_from_adk_metrics |= profile.open_ended or bool(profile.others)
    return profile


def own_model(app: App, variant: AgentOverrides, request: Request) -> Any:
    """Return the first agent's model, as the default model for scoring answers, or None if it is a scripted fake."""
    try:
        model = variant.of(llm_agents(app)[0]).canonical_model
    except Exception:  # There may be no agent with a model, and a model that cannot be made is reported elsewhere.
        return None
    return None if is_scripted(model) else request.model or model


async def unsupported_built_in_reason(agent: LlmAgent) -> str | None:
    """Return why ADK refuses one of the agent's built-in tools with its model, or None if it refuses none."""
    for tool in (
        tool for tool in (*agent.tools, agent.code_executor) if kinds.is_adk_instance(tool, *kinds.BUILT_IN_TOOLS)
    ):
        if getattr(tool, "bypass_multi_tools_limit", False):  # ADK may replace this tool with a function tool.
            continue
        request = LlmRequest(model=agent.canonical_model.model)
        try:
            if isinstance(tool, BaseTool):
                await tool.process_llm_request(
                    tool_context=ToolContext(_invocation("", agent, {})), llm_request=request
                )
            elif isinstance(tool, BuiltInCodeExecutor):
                tool.process_llm_request(request)
        except ValueError as error:
            name = getattr(tool, "name", CODE_EXECUTION)
            return f"{name} runs inside a Gemini model, and the agent '{agent.name}' has {request.model}: {error}"
        except Exception:  # A subclass may need the case's state, which is not available here.
            continue
    return None


def retrieval_name(agent: Any) -> str | None:
    """Return the name of the agent's RAG tool, if any. The user chooses it, and Gemini's reply does not give it."""
    return next(
        (tool.name for tool in getattr(agent, "tools", ()) if kinds.is_adk_instance(tool, "VertexAiRagRetrieval")), None
    )


async def _is_retrieval_inside_the_model(tool: BaseTool, agent: LlmAgent) -> bool:
    """Return whether this is a RAG tool that Gemini runs itself. Other models get it as a function."""
    if not kinds.is_adk_instance(tool, "VertexAiRagRetrieval"):
        return False
    request = LlmRequest(model=agent.canonical_model.model)
    await tool.process_llm_request(tool_context=ToolContext(_invocation("", agent, {})), llm_request=request)
    return tool.name not in request.tools_dict


async def _all_tools(agent: LlmAgent, context: ReadonlyContext, listings: RecordedToolsets | None) -> list[BaseTool]:
    entries = [*agent.tools, *(later for toolset in toolsets_in(agent.tools) for later in skill_tools(toolset))]
    tools = [tool for entry in entries for tool in await _tools_of(entry, context, listings)]
    if any(getattr(tool, "bypass_multi_tools_limit", False) for tool in tools):
        # Add the function tools that ADK substitutes for these.
        tools += await agent.model_copy(update={"tools": list(tools)}).canonical_tools(context)
    return tools


def _without_a_declaration(agent: LlmAgent, tools: list[BaseTool]) -> dict[str, Literal["built_in", "code"]]:
    configured = agent.generate_content_config.tools if agent.generate_content_config else None
    names = [tool.name for tool in tools if kinds.is_adk_instance(tool, *kinds.BUILT_IN_TOOLS)]
    found: dict[str, Literal["built_in", "code"]] = dict.fromkeys(
        [*names, *offered_built_ins(configured or ()).values()], "built_in"
    )
    if agent.code_executor is not None:
        found[CODE_EXECUTION] = "built_in" if isinstance(agent.code_executor, BuiltInCodeExecutor) else "code"
    return found


def _routes(agent: LlmAgent) -> dict[str, Route]:
    tool_agents = [tool.agent for tool in agent.tools if isinstance(tool, AgentTool)]
    transfer_targets = {sub.name for sub in agent.sub_agents if getattr(sub, "mode", None) in (None, "chat")}
    return {
        sub.name: Route(agent.name, sub.description, sub.name in transfer_targets)
        for sub in (*tool_agents, *agent.sub_agents)
    }


def _final_answering_agent(node: BaseNode) -> str:
    if type(node) is SequentialAgent and node.sub_agents:
        return _final_answering_agent(node.sub_agents[-1])
    return node.name if isinstance(node, LlmAgent) else ""


def _as_json_schema(kind: Any) -> dict[str, Any]:
    if isinstance(kind, types.Schema):
        return schema_of(types.FunctionDeclaration(parameters=kind))
    try:
        return dict(jsonable(kind)) if isinstance(kind, dict) else type_adapter(kind).json_schema()
    except PydanticUserError:  # A field has a type that JSON Schema cannot express.
        return {}


def _effect_on_output(agent: BaseAgent, app: App) -> Literal["adds", "changes"] | None:
    """Return whether the agent's code or callbacks may change, or add to, the text that its model wrote."""

    def has(hook: str) -> bool:
        plugin_overrides = (getattr(type(plugin), hook) is not getattr(BasePlugin, hook) for plugin in app.plugins)
        return bool(getattr(agent, hook, None)) or any(plugin_overrides)

    if has("after_model_callback") or has("on_event_callback"):
        return "changes"
    is_custom = not type(agent)._run_async_impl.__module__.startswith("google.adk.")
    return "adds" if is_custom or has("after_agent_callback") else None


def _tool_callback_timing(agent: LlmAgent, app: App) -> Literal["before", "after"] | None:
    """Return "before" if a user's callback runs before tools, "after" if one runs only afterwards, or else None."""

    def has(hook: str) -> bool:
        """Return whether the user has this callback. ADK's plugins only log calls or report errors, so they do not
        count.
        """
        user_defined = (not getattr(plugin, hook).__module__.startswith("google.adk.") for plugin in app.plugins)
        return bool(getattr(agent, hook)) or any(user_defined)

    if has("before_tool_callback"):
        return "before"
    return "after" if has("after_tool_callback") or has("on_tool_error_callback") else None


def _steps_that_follow(agent: BaseAgent) -> Iterator[tuple[str, set[str]]]:
    """Yield each agent in a workflow's step with each step that must then run too.

    A step is given as the names of its LLM agents, because only those are sure to leave an event.
    """
    steps = [_llm_agent_names(step) for step in agent.sub_agents] if type(agent) in _WORKFLOW_AGENTS else []
    for index, step in enumerate(steps):
        due = steps if isinstance(agent, ParallelAgent) else steps[index + 1 :]
        yield from ((name, other) for name in step for other in due if other)


def _llm_agent_names(agent: BaseAgent) -> set[str]:
    names = {agent.name} if isinstance(agent, LlmAgent) else set()
    return names.union(*map(_llm_agent_names, agent.sub_agents)) if names or type(agent) in _WORKFLOW_AGENTS else names


def _adk_eval_sees_same_trace(node: BaseNode, tools: list[BaseTool]) -> bool:
    if not isinstance(node, LlmAgent):
        return type(node) in (SequentialAgent, LoopAgent)
    return (
        node.output_schema is None
        and getattr(node, "mode", None) in (None, "chat")
        and not any(kinds.is_adk_instance(t, "NodeTool") for t in tools)
    )


def _context(app: App, agent: BaseAgent, state: dict[str, Any]) -> ReadonlyContext:
    return ReadonlyContext(_invocation(app.name, agent, state))


def _invocation(app_name: str, agent: BaseAgent, state: dict[str, Any]) -> InvocationContext:
    session = Session(id="inventory", app_name=app_name, user_id="test_user_id", state=dict(state))
    return InvocationContext(
        session_service=InMemorySessionService(), invocation_id="inventory", agent=agent, session=session
    )


async def _instruction(agent: LlmAgent, context: ReadonlyContext) -> str | None:
    try:
        text, _ = await agent.canonical_instruction(context)
    except Exception:
        return None
    static = agent.static_instruction if isinstance(agent.static_instruction, str) else ""
    return "\n".join(filter(None, (static, text)))


async def _tools_of(entry: Any, context: ReadonlyContext, listings: RecordedToolsets | None) -> list[BaseTool]:
    if isinstance(entry, BaseTool):
        return [entry]
    if not isinstance(entry, BaseToolset):
        return [FunctionTool(entry)]
    try:
        async with asyncio.timeout(_LISTING_SECONDS):
            live = entry.get_tools_with_prefix
            return await (listings.tools_of(entry, live, context) if listings else live(context))
    except Exception as error:
        raise InputError(
            f"the toolset {type(entry).__name__} of agent '{context.agent_name}' won't load: {describe_error(error)}"
        ) from None
