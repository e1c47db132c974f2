"""One check on one made-up trace, with no agent."""

import asyncio

from adk_edd.checks.base import Services
from adk_edd.checks.scoring import score
from adk_edd.core.node import Node, Source
from adk_edd.core.settings import Settings
from adk_edd.core.trace import ToolCall, Trace, TurnTrace
from adk_edd.suite.native import parse_suite


def tool_calls(*steps):
    """Each step is {tool: args}; several tools in one step were called in parallel."""
    return [ToolCall(name, args, step=index) for index, step in enumerate(steps) for name, args in step.items()]


def verdict(check, answer="", *, calls=(), settings=None, **turn):
    [case] = parse_suite(Node([{"input": "Hello", "checks": [check]}], Source("cases")), "suite", None).cases
    trace = Trace([TurnTrace("Hello", tool_calls(*calls), answer, **turn)])
    [result] = asyncio.run(score(case, trace, Services(settings or Settings()))).checks
    return result
