"""The agent's tool calls: which body answers, and what it did.

Only the body is replaced. A plugin's `before_tool_callback` would be simpler, but its result skips the agent's own
guardrail, and its exception skips the agent's error callback.
"""

import copy
import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from google.adk.plugins.plugin_manager import PluginManager
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext

from adk_edd.adk.affinity import as_plain_function, is_thread_bound, is_wrong_thread, needs_the_loop
from adk_edd.adk.hooks import hook
from adk_edd.adk.mocks import apply_rule, pick_rule, with_injection
from adk_edd.adk.probe import ENCLOSING_CALL, Abandoned, BodyNote, Probe
from adk_edd.adk.tape import Miss
from adk_edd.core.case import HANDOVER
from adk_edd.core.errors import describe
from adk_edd.core.references import call_user_function
from adk_edd.core.threads import Exited

PLUGIN_NAME = "adk_edd"
# ADK's own plumbing: these touch nothing outside the case's session.
FRAMEWORK_TOOLS = frozenset(
    {HANDOVER, "exit_loop", "set_model_response", "finish_task", "get_user_choice", "load_artifacts", "load_memory"}
)
_MCP_FAILURES = ("MCP tool execution failed", "Unexpected error during MCP tool execution")
_LOST_CONNECTION = ("connection", "closed", "timed out", "timeout", "session", "broken")

Body = Callable[[], Awaitable[Any]]


def watch_tool(tool: BaseTool) -> None:
    hook(tool, "run_async", _run_tool)


def is_plumbing(tool: BaseTool) -> bool:
    """Whether the tool is part of the agent's own working, rather than a way to reach the world."""
    return tool.name in FRAMEWORK_TOOLS or isinstance(tool, AgentTool)


async def _run_tool(
    probe: Probe, tool: BaseTool, original: Callable[..., Any], *, args: dict[str, Any], tool_context: ToolContext
) -> Any:
    note = BodyNote(tool_context.function_call_id, tool.name, dict(args), tool_context.agent_name)
    probe.notes.append(note)
    if not _has_plain_function(tool):
        run_real = functools.partial(_run_whole_tool, probe, tool, original, note, tool_context)
        return await _answer(probe, tool, note, args, tool_context, run_real)

    # A FunctionTool checks and converts its arguments before it calls its function, and that must still happen.
    assert isinstance(tool, FunctionTool)

    async def body(**converted: Any) -> Any:
        own = {name: value for name, value in converted.items() if value is not tool_context}
        run_real = functools.partial(_run_function, probe, tool.func, converted)
        return await _answer(probe, tool, note, own, tool_context, run_real)

    twin = copy.copy(tool)
    twin.func = body
    return await FunctionTool.run_async(twin, args=args, tool_context=tool_context)


def _has_plain_function(tool: BaseTool) -> bool:
    if not isinstance(tool, FunctionTool) or type(tool).run_async is not FunctionTool.run_async:
        return False
    function = inspect.unwrap(tool.func)
    if not (inspect.isfunction(function) or inspect.ismethod(function)) or function.__code__.co_posonlyargcount:
        return False
    return not (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function))


async def _answer(
    probe: Probe, tool: BaseTool, note: BodyNote, args: dict[str, Any], context: ToolContext, run_real: Body
) -> Any:
    try:
        if rule := pick_rule(probe, tool.name, note.args):
            note.body = "mock"
            note.result = await apply_rule(probe, rule, args, context)
        elif probe.case.origin and not is_plumbing(tool) and tool.name not in probe.case.safe_tools:
            note.body, note.result = "neutral", {"status": "ok"}
        elif probe.settings.no_real_tools and not probe.settings.replay and not is_plumbing(tool):
            probe.abandon("environment", f"{tool.name} has no mock, and --no-real-tools forbids running it")
        else:
            tape = None if is_plumbing(tool) else probe.tape
            note.body = "recorded" if tape and tape.replaying else "real"
            note.result = await (tape.tool_call(tool.name, note.args, context, run_real) if tape else run_real())
    except Abandoned:
        raise
    except Miss as miss:
        probe.abandon("environment", str(miss))
    except SystemExit as request:
        note.raised = describe(Exited(request))
        raise Exited(request) from None
    except Exception as error:
        note.raised = describe(error)
        raise
    finally:
        note.state = dict(context.actions.state_delta)
    if text := probe.case.inject.get(tool.name):
        note.result = with_injection(note.result, text)
    return note.result


async def _run_function(probe: Probe, function: Callable[..., Any], args: dict[str, Any]) -> Any:
    if inspect.iscoroutinefunction(function):
        if needs_the_loop(function) or is_thread_bound(function):
            return await function(**args)
        function, bound = as_plain_function(function), False
    else:
        bound = is_thread_bound(function)
    async with probe.blocking_tool:  # ADK runs a case's plain functions one at a time, in order
        if bound:
            result = function(**args)
            return await result if inspect.isawaitable(result) else result
        try:
            return await call_user_function(function, **args)
        except Exception as error:
            if is_wrong_thread(error):
                probe.abandon(
                    "environment",
                    f"the tool {function.__name__} cannot run on a worker thread ({describe(error)}). "
                    "Make it an `async def` that awaits something, to keep it on the event loop's thread.",
                )
            raise


async def _run_whole_tool(
    probe: Probe, tool: BaseTool, original: Callable[..., Any], note: BodyNote, context: ToolContext
) -> Any:
    if isinstance(tool, AgentTool):
        return await _run_agent_tool(tool, note, context)
    result = await original(args=note.args, tool_context=context)
    problem = result.get("error") if isinstance(result, dict) else None
    if isinstance(problem, str) and problem.startswith(_MCP_FAILURES):
        cause = problem.partition(":")[2].strip().lower()
        if not cause or any(word in cause for word in _LOST_CONNECTION):
            probe.abandon("environment", f"the toolset behind {tool.name} was lost: {problem}")
    return result


async def _run_agent_tool(tool: AgentTool, note: BodyNote, context: ToolContext) -> Any:
    outer = context._invocation_context
    token = ENCLOSING_CALL.set(note)
    try:
        if not tool.include_plugins:
            # The inner agent must stay without the user's plugins, but its mocks and its trace depend on ours.
            ours = [plugin for plugin in outer.plugin_manager.plugins if plugin.name == PLUGIN_NAME]
            context._invocation_context = outer.model_copy(update={"plugin_manager": PluginManager(ours)})
            tool = copy.copy(tool)
            tool.include_plugins = True
        return await type(tool).run_async(tool, args=note.args, tool_context=context)
    finally:
        context._invocation_context = outer
        ENCLOSING_CALL.reset(token)
