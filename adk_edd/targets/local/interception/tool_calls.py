"""Intercepts the agent's tool calls to mock and record them. ADK still makes each call; only its body is replaced.

A plugin's `before_tool_callback` would be simpler, but its result skips the agent's own guardrail, and its exception
skips the agent's error callback.

A tool's body is the code that does its work. A `Probe` holds the settings and observations of the test case that is
running. A note (`CallNote`) records one tool call while it runs. A tier 1 case tests only the choice of the first tool
call, and stops before that tool runs. A lane identifies the parallel branch that something ran in. An error is blamed
on the "agent", which fails the case, or on the "environment", which leaves it without a verdict.
"""

import asyncio
import contextvars
import copy
import inspect
import json
from collections.abc import Callable
from typing import Any

import anyio
from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.code_executors.base_code_executor import BaseCodeExecutor
from google.adk.code_executors.code_execution_utils import CodeExecutionInput, CodeExecutionResult
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext

from adk_edd.adk import kinds
from adk_edd.adk.compat import agent_name_of
from adk_edd.adk.traces.observed import CallNote
from adk_edd.model.trace import CODE_EXECUTION, Gap
from adk_edd.support.errors import describe_error
from adk_edd.support.threads import DaemonExecutor, in_thread
from adk_edd.targets.local.interception.blocking import call_as_adk_does
from adk_edd.targets.local.interception.hooks import hook
from adk_edd.targets.local.interception.mocks import answer_tool_call
from adk_edd.targets.local.probe import ENCLOSING_CALL, Probe

_MCP_CONNECTION_CLOSED, _MCP_REQUEST_TIMEOUT = -32000, -32001
_CONNECTION_ERRORS = (
    ConnectionError,
    TimeoutError,
    anyio.BrokenResourceError,
    anyio.ClosedResourceError,
    anyio.EndOfStream,
)


def watch_executor(executor: BaseCodeExecutor) -> None:
    """Intercept a code executor, so that running code is treated as a tool call."""
    hook(executor, "execute_code", _execute)


def _execute(
    probe: Probe,
    executor: BaseCodeExecutor,
    original: Callable[..., CodeExecutionResult],
    invocation_context: InvocationContext,
    code_execution_input: CodeExecutionInput,
) -> CodeExecutionResult:
    def run() -> CodeExecutionResult:
        return original(invocation_context, code_execution_input)

    # If a tool calls the executor, as a skill's script does, that tool has been allowed already.
    context, outer = Context(invocation_context), ENCLOSING_CALL.get()
    if outer and outer.kind == "function" and outer.agent == agent_name_of(context):
        return run()
    note = probe.note(context, CODE_EXECUTION, {"code": code_execution_input.code}, "direct")
    if probe.case.tier == 1:
        probe.tier_1_stopped_lanes.append(note.lane)
        return CodeExecutionResult(stdout="not run: tier 1 stops at the first tool call")
    real: list[CodeExecutionResult] = []

    async def run_real() -> dict[str, Any]:
        real.append(await in_thread(run))
        return {"stdout": real[0].stdout, "stderr": real[0].stderr, "exit_code": getattr(real[0], "exit_code", None)}

    # This function is synchronous and may be on the event loop's thread, so the coroutine runs in another thread.
    work = answer_tool_call(probe, note, note.args, context, run_real)
    result = DaemonExecutor().submit(contextvars.copy_context().run, asyncio.run, work).result()
    if real:
        return real[0]
    if isinstance(result, dict) and result.keys() <= {"stdout", "stderr", "exit_code"}:
        return CodeExecutionResult(**{key: value for key, value in result.items() if hasattr(CodeExecutionResult, key)})
    return CodeExecutionResult(stdout=result if isinstance(result, str) else json.dumps(result, ensure_ascii=False))


def watch_tool(tool: BaseTool) -> None:
    """Intercept this tool's calls during test cases."""
    hook(tool, "run_async", _run_tool)
    if kinds.is_adk_instance(tool, "McpTool"):
        hook(tool, "_run_async_impl", _call_mcp_server)


def watch_toolset(toolset: BaseToolset) -> None:
    """Intercept the listing of a toolset's tools, to record or replay it and to notice when it fails."""
    hook(toolset, "get_tools_with_prefix", _list_or_blame)


async def _list_or_blame(probe: Probe, toolset: BaseToolset, original: Callable[..., Any], *args: Any) -> Any:
    # ADK only logs a failure here and continues without the tools, which would blame the agent or pass a `not_called`.
    try:
        if probe.listings is None:
            return await original(*args)
        return await probe.listings.tools_of(toolset, original, *args, recorder=probe.active_recorder)
    except Exception as error:
        probe.abandon("environment", f"the toolset {type(toolset).__name__} was lost: {describe_error(error)}")


def note_call(probe: Probe, tool: BaseTool, args: dict[str, Any], context: ToolContext) -> CallNote:
    """Record a tool call on the probe, as made either by the model or by code, and return the record."""
    kind, call_id, outer = kinds.kind_of(tool), context.function_call_id, ENCLOSING_CALL.get()
    # An older recording has no result for a subclass of AgentTool, because those were run again in a replay.
    if isinstance(tool, AgentTool) and probe.recorder and not probe.recorder.records_initial_state:
        kind = "plumbing"
    if call_id in probe.model_call_ids and not (outer and outer.call_id == call_id):
        return probe.note(context, tool.name, args, kind, call_id)
    # A workflow's tool node, or the agent's own code, has called it.
    return probe.note(context, tool.name, args, "direct" if kind == "function" else "node")


def stop_at_tier_1(probe: Probe, tool: BaseTool, args: dict[str, Any], context: ToolContext) -> dict[str, Any] | None:
    """In a tier 1 case, which ends at the first tool call, record the call and return a placeholder result.

    Return None if the tool should run.
    """
    if probe.case.tier != 1 or kinds.kind_of(tool) == "answer" or kinds.is_handover(tool):
        return None
    lane = note_call(probe, tool, args, context).lane
    probe.tier_1_stopped_lanes.append(lane)
    context.actions.skip_summarization = True
    context.actions.escalate = not lane  # Escalating ends an enclosing loop, but it would also end parallel branches.
    return {"error": "not run: tier 1 stops at the first tool call"}


async def _run_tool(
    probe: Probe, tool: BaseTool, original: Callable[..., Any], *, args: dict[str, Any], tool_context: ToolContext
) -> Any:
    if (outer := ENCLOSING_CALL.get()) and (outer.name, outer.agent) == (tool.name, agent_name_of(tool_context)):
        # A wrapper tool is passing its call on to the tool inside it.
        return await original(args=args, tool_context=tool_context)
    if stopped := stop_at_tier_1(probe, tool, args, tool_context):
        return stopped
    note = note_call(probe, tool, args, tool_context)

    async def enclosed(run: Callable[[], Any]) -> Any:
        if kinds.is_adk_instance(tool, *kinds.SUB_AGENT_TOOLS):
            return await run()
        if kinds.is_adk_instance(tool, "ModelConsultTool"):
            note.gaps.append(Gap("usage", f"the tokens of the model that {tool.name} consults are not counted"))
        token = ENCLOSING_CALL.set(note)
        probe.running.append(note)
        try:
            return await run()
        finally:
            probe.running.remove(note)
            ENCLOSING_CALL.reset(token)

    # The node is intercepted instead, once the user has confirmed.
    if kinds.is_adk_instance(tool, "NodeTool") and kinds.needs_confirmation(vars(tool)["node"]):
        return await enclosed(lambda: original(args=args, tool_context=tool_context))
    if not _has_plain_function(tool):
        return await answer_tool_call(
            probe, note, args, tool_context, lambda: enclosed(lambda: original(args=args, tool_context=tool_context))
        )

    # A FunctionTool checks and converts its arguments before it calls its function, and that must still happen.
    assert isinstance(tool, FunctionTool)

    async def body(**converted: Any) -> Any:
        args_without_context = {name: value for name, value in converted.items() if value is not tool_context}
        return await answer_tool_call(
            probe,
            note,
            args_without_context,
            tool_context,
            lambda: enclosed(lambda: call_as_adk_does(probe, tool.func, converted)),
        )

    async def invoke(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        return await (body(**arguments) if function is tool.func else tool._invoke_callable(function, arguments))

    tool_copy = copy.copy(tool)
    vars(tool_copy)["_invoke_callable"] = invoke
    return await FunctionTool.run_async(tool_copy, args=args, tool_context=tool_context)


def _has_plain_function(tool: BaseTool) -> bool:
    if not isinstance(tool, FunctionTool) or type(tool).run_async is not FunctionTool.run_async:
        return False
    function = inspect.unwrap(tool.func)
    if not (inspect.isfunction(function) or inspect.ismethod(function)) or function.__code__.co_posonlyargcount:
        return False
    return not (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function))


async def _call_mcp_server(probe: Probe, tool: BaseTool, original: Callable[..., Any], **arguments: Any) -> Any:
    """Attribute a lost MCP connection to the environment. ADK would report it as an ordinary tool error."""
    try:
        return await original(**arguments)
    except Exception as error:
        if _is_lost_connection(error):
            probe.blame("environment", f"the toolset behind {tool.name} was lost: {describe_error(error)}")
        raise


def _is_lost_connection(error: BaseException | None) -> bool:
    if error is None:
        return False
    if isinstance(error, BaseExceptionGroup):
        return any(map(_is_lost_connection, error.exceptions))
    transport = tuple(filter(None, map(kinds.find_if_imported, ("httpx:HTTPError", "httpx2:HTTPError"))))
    code = getattr(getattr(error, "error", None), "code", None)
    lost = isinstance(error, (*_CONNECTION_ERRORS, *transport)) or code in (
        _MCP_CONNECTION_CLOSED,
        _MCP_REQUEST_TIMEOUT,
    )
    return lost or _is_lost_connection(error.__cause__)
