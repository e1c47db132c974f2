"""One check on one made-up trace, with no agent."""

import asyncio

from adk_edd.checks.base import Services
from adk_edd.checks.scoring import score
from adk_edd.model.request import Request
from adk_edd.model.trace import ToolCall, Trace, TurnTrace
from adk_edd.suite.native import parse_suite
from adk_edd.support.node import Node, Source


def tool_calls(*steps):
    """Each step is {tool: args}; several tools in one step were called in parallel."""
    return [ToolCall(name, args, step=index) for index, step in enumerate(steps) for name, args in step.items()]


def verdict(check, answer="", *, calls=(), settings=None, **turn):
    [case] = parse_suite(Node([{"input": "Hello", "checks": [check]}], Source("cases")), "suite", None).cases
    trace = Trace([TurnTrace("Hello", tool_calls(*calls), answer, **turn)])
    [result] = asyncio.run(score(case, trace, Services(settings or Request()))).checks
    return result
