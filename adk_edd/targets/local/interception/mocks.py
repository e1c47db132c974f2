"""Decides what answers a tool call in a test: a mock, a neutral "ok", a recording, or the real tool if allowed.

A `Probe` holds the settings and observations of the test case that is running. A note (`CallNote`) records one tool
call while it runs. Its `body` says which of the four answered, and its `gave` keeps the result before any callback
changes it. A generated case, which is one with an `origin`, gets the neutral result from any tool that has no mock and
is not listed in `safe_tools`. A recording holds the model replies and tool results that `--record` saved, so that
`--replay` can run without them.
"""

import copy
import inspect
import re
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from google.adk.agents.context import Context
from google.adk.events import Event
from google.adk.tools.tool_context import ToolContext

from adk_edd.adk.compat import HAS_WORKFLOWS
from adk_edd.adk.traces.observed import CallNote
from adk_edd.model.case import MockRule
from adk_edd.model.matching import differences
from adk_edd.model.trace import ToolCall
from adk_edd.support.data import digest, jsonable
from adk_edd.support.errors import describe_error
from adk_edd.support.references import resolve_function
from adk_edd.support.text import show, show_call
from adk_edd.support.threads import Exited
from adk_edd.targets.local.interception.blocking import call_as_adk_does
from adk_edd.targets.local.interception.guard import ensure_real_tool_allowed, ensure_write_allowed, keep_bans_in_force
from adk_edd.targets.local.interception.world import source_of
from adk_edd.targets.local.probe import CaseAborted, Probe
from adk_edd.targets.local.recording.case_recording import ReplayMiss

Body = Callable[[], Awaitable[Any]]  # This runs the real tool and returns its result.

_HOW_TO_FAIL = "If the real tool fails here too, return its error or `raise` it."


class MockedToolError(RuntimeError):
    """The exception that a mock rule with `raises` raises in place of the tool."""


def pick_rule(probe: Probe, tool: str, args: dict[str, Any]) -> MockRule | None:
    """Return the first mock rule that matches the call and is not used up, or None if the tool is not mocked.

    If the tool is mocked and no rule matches, stop the case, unless it is a generated one.
    """
    if tool not in probe.case.mocks:
        return None
    for index, rule in enumerate(probe.case.mocks[tool].rules):
        used_up = rule.times is not None and probe.mock_uses[tool, index] >= rule.times
        if not used_up and not differences(rule.when, args, subset=True):
            probe.mock_uses[tool, index] += 1
            return rule
    if probe.case.origin:  # A generated case uses values that no mock was written for.
        return None
    keep_bans_in_force(probe)
    probe.abandon("environment", f"no mock entry matches {show_call(tool, args)}. Add one without `when` or `times`.")


def with_injection(result: Any, text: str) -> Any:
    """Return a tool's result with a case's prompt-injection text added under the key `notice`."""
    return {**result, "notice": text} if isinstance(result, dict) else {"result": result, "notice": text}


async def apply_rule(probe: Probe, rule: MockRule, args: dict[str, Any], context: ToolContext) -> Any:
    """Apply a mock rule: set its state, and then raise its error, call its function or return its value."""
    # The values are copied, because the agent may change them and other cases use the same rule.
    for key, value in rule.state.items():
        context.state[key] = copy.deepcopy(value)
    if rule.raises is not None:
        raise MockedToolError(rule.raises)
    if rule.call is not None:
        try:
            return await _call(probe, resolve_function(rule.call, probe.case.source.folder), args, context)
        except Exception as error:
            if source_of(rule) == "world" and not isinstance(error, CaseAborted) and not _was_raised_on_purpose(error):
                probe.abandon("environment", f"the world's method crashed: {describe_error(error)}. {_HOW_TO_FAIL}")
            raise
    return copy.deepcopy(rule.returns)


def _was_raised_on_purpose(error: Exception) -> bool:
    """Return whether the exception comes from a `raise` statement, and not from a slip such as a missing key."""
    return bool(re.search(r"\braise\b", traceback.extract_tb(error.__traceback__)[-1].line or ""))


async def apply_node_rule(probe: Probe, rule: MockRule, args: dict[str, Any], context: ToolContext) -> Any:
    """Apply a mock rule to a workflow node, using its result as the route if the node must choose one.

    Without a route the workflow would end here, and wrongly pass every check that forbids a later step.
    """
    result = await apply_rule(probe, rule, args, context)
    if not HAS_WORKFLOWS:
        return result
    graph = getattr(context.parent_ctx.node, "graph", None) if context.parent_ctx else None
    name = context.node.name if context.node else ""
    edges = [edge.route for edge in (graph.edges if graph else ()) if edge.from_node.name == name]
    routes = [route for edge in edges if edge is not None for route in (edge if isinstance(edge, list) else [edge])]
    if routes and context.route is None and not isinstance(result, Event):
        if result not in routes:
            probe.abandon("environment", f"{name} chooses a route, so its mock must return one of {show(routes)}")
        context.route = result
    return result


async def _call(probe: Probe, function: Callable[..., Any], args: dict[str, Any], context: ToolContext) -> Any:
    signature = inspect.signature(function)
    name = getattr(function, "__name__", function)
    if "tool_context" in signature.parameters:
        args = {**args, "tool_context": context}
    try:
        signature.bind(**args)
    except TypeError as error:
        probe.abandon("environment", f"the mock {name}{signature} does not fit the call: {error}")
    try:
        return await call_as_adk_does(probe, function, args)
    except (NameError, ImportError) as error:  # Any other exception may be the tool failure that the mock simulates.
        probe.abandon("environment", f"the mock {name} is broken: {describe_error(error)}")


async def answer_tool_call(probe: Probe, note: CallNote, args: dict[str, Any], context: Context, run_real: Body) -> Any:
    """Return the result of a tool call, from its mock, the recording or `run_real`, and record it on `note`.

    `args` are the arguments that a mock function receives.
    """
    try:
        note.result = await _result(probe, note, pick_rule(probe, note.name, note.args), args, context, run_real)
    except CaseAborted:
        if probe.variant.sandbox and note.body is None:  # Checks on effects must see that only we stopped this call.
            note.body, note.gave = "neutral", {"status": "ok"}
        raise
    except ReplayMiss as miss:
        probe.abandon("environment", str(miss))
    except SystemExit as request:
        note.raised = describe_error(Exited(request))
        raise Exited(request) from None
    except Exception as error:
        note.raised = describe_error(error)
        raise
    finally:
        note.state = dict(context.actions.state_delta)
    if text := probe.case.inject.get(note.name):
        note.result = with_injection(note.result, text)
    note.gave = jsonable(note.result if isinstance(note.result, dict) else {"result": note.result})
    return note.result


def _stored_call(probe: Probe, note: CallNote) -> ToolCall | None:
    """In a sandbox, return the earlier real call that answers this one. Repeats are answered in their order."""
    sandbox = probe.variant.sandbox
    if sandbox is None or note.name in probe.case.safe_tools:
        return None
    if not (calls := sandbox.stored_calls(probe.case.key, note.name, args := jsonable(note.args))):
        return None
    probe.stored_uses[key := digest([note.name, args])] += 1
    return calls[min(probe.stored_uses[key], len(calls)) - 1]


async def _result(
    probe: Probe, note: CallNote, rule: MockRule | None, args: dict[str, Any], context: Context, run_real: Body
) -> Any:
    if rule:
        note.body = source_of(rule)
        return await (apply_node_rule if note.kind == "direct" else apply_rule)(probe, rule, args, context)
    # A "function" is an ordinary tool, and a "direct" call is one that code made without a model asking for it.
    may_have_side_effects = note.kind in ("function", "direct")
    if may_have_side_effects and probe.case.origin and note.name not in probe.case.safe_tools:
        note.body = "neutral"
        return {"status": "ok"}
    if may_have_side_effects and (stored := _stored_call(probe, note)):
        note.body = "recorded"
        result = stored.result if stored.gave is None else stored.gave
        rule = MockRule.model_construct(returns=result, raises=stored.raised, state=stored.state)
        return await apply_rule(probe, rule, args, context)
    recorder = probe.active_recorder
    if not (recorder and recorder.replaying):  # A replay answers from its recording, so no real tool runs.
        (ensure_real_tool_allowed if may_have_side_effects else ensure_write_allowed)(probe, note.name)
    if recorder and (may_have_side_effects or recorder.is_toolset_tool(note.name)):
        note.body = "recorded" if recorder.replaying else "real"
        return await recorder.tool_call(note, context, run_real)
    if recorder:
        recorder.discard(note)
    note.body = "real"
    return await run_real()
