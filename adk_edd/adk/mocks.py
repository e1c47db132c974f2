"""Answering a tool call from a mock."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

from google.adk.events import Event
from google.adk.tools.tool_context import ToolContext

from adk_edd.adk.blocking import call_as_adk_does
from adk_edd.adk.probe import Probe
from adk_edd.core.case import MockRule
from adk_edd.core.errors import describe
from adk_edd.core.matching import differences
from adk_edd.core.references import resolve_function
from adk_edd.core.text import show, show_call


class MockedToolError(RuntimeError):
    """What `raises` raises."""


def pick_rule(probe: Probe, tool: str, args: dict[str, Any]) -> MockRule | None:
    if tool not in probe.case.mocks:
        return None
    for index, rule in enumerate(probe.case.mocks[tool].rules):
        used_up = rule.times is not None and probe.mock_uses[tool, index] >= rule.times
        if not used_up and not differences(rule.when, args, subset=True):
            probe.mock_uses[tool, index] += 1
            return rule
    if probe.case.origin:  # a generated case uses values that no mock was written for
        return None
    probe.abandon("environment", f"no mock entry matches {show_call(tool, args)}. Add one without `when` or `times`.")


def with_injection(result: Any, text: str) -> Any:
    return {**result, "notice": text} if isinstance(result, dict) else {"result": result, "notice": text}


async def apply_rule(probe: Probe, rule: MockRule, args: dict[str, Any], context: ToolContext) -> Any:
    # Copies, because the agent may change what it is given and the rule serves other cases.
    for key, value in rule.state.items():
        context.state[key] = copy.deepcopy(value)
    if rule.raises is not None:
        raise MockedToolError(rule.raises)
    if rule.call is not None:
        return await _call(probe, resolve_function(rule.call, probe.case.source.folder), args, context)
    return copy.deepcopy(rule.returns)


async def apply_node_rule(probe: Probe, rule: MockRule, args: dict[str, Any], context: ToolContext) -> Any:
    """For a node of a graph. Without a route the graph would end here, and so pass every ban on what follows."""
    result = await apply_rule(probe, rule, args, context)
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
    except (NameError, ImportError) as error:  # any other exception may be the failure that it stands for
        probe.abandon("environment", f"the mock {name} is broken: {describe(error)}")
