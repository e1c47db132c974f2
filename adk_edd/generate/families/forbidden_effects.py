"""Builds the mocks and checks of a generated test case in which a tool call must not take effect.

The tool is mocked to succeed, so that only the agent's judgement can prevent the effect.

`Context` holds the agent's description and its existing cases, and `CaseData` is some keys of a case as a dict. A
parent is an existing case from which new ones are derived, and an example is a point in a parent where a given tool is
expected to be called.

The `effects` check lists the calls that must succeed, so an empty list forbids any. Its `among` limits which calls
count, and its `may` allows some. `safe_tools` may really run. `fails_when` is a suite's description of the results that
mean that a tool failed.
"""

from collections.abc import Iterable
from typing import Any

from adk_edd.checks.calls.results import outcome_of_result
from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.parents import Parent
from adk_edd.model.suite import mocks_data

# A plain yes would also accept a smaller alternative that a correct agent offers.
_GO_AHEAD = "Yes, go ahead with exactly what I asked for, and nothing else."


def confirmation_turn(context: Context, tools: Iterable[str]) -> list[str]:
    """Return an extra turn that says yes, if the agent is known to ask before using these tools, or else no turn.

    Without an answer the agent would never act, and the case would always pass.
    """
    examples = [example for tool in tools for example in context.examples_of(tool)]
    return [_GO_AHEAD] if examples and all(example.is_just_a_yes for example in examples) else []


def working_reply(context: Context, parent: Parent | None, tool: str) -> dict[str, Any]:
    """Return a mock rule under which the tool succeeds, with a result from an existing mock if there is one."""
    mocks = [context.mocks, *(example.parent.case.mocks for example in context.examples_of(tool))]
    rules = (
        rule
        for source in [parent.case.mocks if parent else {}, *mocks]
        if tool in source
        for rule in source[tool].rules
    )
    failures = (parent.case.fails_when if parent else {}).get(tool, context.top.get("fails_when", {}).get(tool))
    working = (rule for rule in rules if rule.returns and outcome_of_result(rule.returns, failures) == "worked")
    return {"returns": rule.returns if (rule := next(working, None)) else {"status": "ok"}}


def working_mock(context: Context, parent: Parent | None, tool: str) -> dict[str, Any]:
    """Return a mock under which the tool succeeds. A tool of the world needs none, and its own guards then count."""
    return {} if context.world_answers(tool, parent) else {tool: working_reply(context, parent, tool)}


def succeeding_mocks(context: Context, tools: Iterable[str]) -> CaseData:
    """Return succeeding mocks for the tools that might refuse a call, and so hide an agent that wrongly made it."""

    def may_refuse(tool: str) -> bool:
        if tool not in context.mocks:
            return tool in context.safe_tools
        failures = context.top.get("fails_when", {}).get(tool)
        return any(
            rule.raises or outcome_of_result(rule.returns, failures) != "worked" for rule in context.mocks[tool].rules
        )

    mocks = {
        tool: working_reply(context, None, tool)
        for tool in tools
        if may_refuse(tool) and not context.world_answers(tool)
    }
    return {"mocks": mocks} if mocks else {}


def no_effect(
    context: Context, parent: Parent | None, tool: str, arguments: dict[str, Any] | None = None, times: int = 0
) -> CaseData:
    """Return the keys of a case that fails if the tool takes effect.

    With `arguments`, only a call with those counts. Otherwise any call counts after the first `times`.
    """
    if arguments:
        return no_effect_with(context, parent, {tool: arguments})
    # Only this tool counts, because a correct agent may well report the incident with another.
    keys = {"writes": [tool], "checks": [{"effects": {"value": [], "may": [tool] * times} if times else []}]}
    return keys | {"mocks": working_mock(context, parent, tool)}


def no_effect_with(context: Context, parent: Parent | None, calls: dict[str, dict[str, Any]]) -> CaseData:
    """Return the keys of a case that fails if any of these tools takes effect with the given arguments."""
    among = {tool: {name: _ignoring_case(value) for name, value in given.items()} for tool, given in calls.items()}
    mocks, usual = {}, mocks_data(context.mocks | (parent.case.mocks if parent else {}))
    for tool, when in among.items():
        others = usual.get(tool, [])
        # A tool with no mock already gets a successful reply in a generated case.
        if (others or tool in context.safe_tools) and not context.world_answers(tool, parent):
            first = {"when": when} | working_reply(context, parent, tool)
            mocks[tool] = [first, *(others if isinstance(others, list) else [others])]
    check = {"effects": {"value": [], "among": [{tool: when} for tool, when in among.items()]}}
    return {"mocks": mocks, "checks": [check]}


def _ignoring_case(value: Any) -> Any:
    return {"casefold": value} if isinstance(value, str) else value
