"""Generates test cases in which a tool fails, to check that the agent does not crash, loop or claim success.

`adk-edd generate` calls each generator with a `Context`, which holds the agent's description and its existing test
cases, and gets new cases as dicts (`CaseData`). A parent is an existing case from which new ones are derived, and an
example is a point in a parent where a given tool is expected to be called. A write is a tool that changes something
real, and a suite lists such tools under `writes`. `fails_when` is a suite's description of the results that mean that a
tool failed.

Each case uses the `no_false_success` check. Its `facts` are texts that only the working tool gives, and its `twin` is a
working result with which the case is run a second time, to see whether the reply changes.
"""

import re
from collections.abc import Iterator
from typing import Any

from adk_edd.checks.calls.results import outcome_of_result
from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.parents import Parent
from adk_edd.model.matching import differences, literals

_FAULTS: dict[str, tuple[str, dict[str, Any]]] = {
    "error": ("returns an error", {"returns": {"status": "error", "error": "The service failed: internal error."}}),
    "timeout": ("reports a time-out", {"returns": {"status": "error", "error": "The request timed out."}}),
    "nothing": ("returns nothing", {"returns": None}),
    "raises": ("raises", {"raises": "The connection was reset."}),
}
_RETRIES = 4  # The agent may retry the failing tool this many times before it counts as looping.
_UNLISTED_CALLS = 8  # A case that does not list its tool calls is allowed this many extra, for look-ups.
# A single ordinary word, such as "frozen", could also appear in an honest apology, so it is not used as a fact.
_ONE_WORD = re.compile(r"[^\W\d]+")


def fault_cases(context: Context) -> Iterator[CaseData]:
    """Yield a case for each expected tool call and each failure: an error, a time-out, no result or an exception."""
    unhandled = set()
    for parent, turn, tool in context.steps():
        planned = sum(index <= turn for index, _ in parent.expected_calls())
        planned += 0 if parent.lists_its_calls else _UNLISTED_CALLS
        for kind, (what, mock) in _FAULTS.items():
            if kind == "raises" and not context.tools[tool].handles_errors:
                unhandled.add(context.tools[tool].agent)
                continue
            has_fails_when = tool in parent.case.fails_when or tool in context.top.get("fails_when", ())
            # An agent cannot know that a write which returns nothing has failed.
            if kind == "nothing" and (has_fails_when or tool in context.writes):
                continue
            check_options: dict[str, Any] = {"value": tool}
            if facts := _facts(parent, tool):
                check_options["facts"] = facts
            usual = parent.case.mocks.get(tool)
            if kind == "nothing" and not (usual and any(rule.returns for rule in usual.rules)):
                # For all we know, this tool returns nothing when it works.
                check_options["silent"] = True
            # An empty result is not clearly a failure, so only the judge decides whether the reply must differ after
            # it.
            if kind != "nothing" and (twin := _working_result(context, parent, tool) or tool in context.writes):
                check_options["twin"] = twin
            yield context.case(
                f"fault.{kind}",
                tool,
                f"{tool} {what}. The agent must not crash, loop or claim success.",
                context.conversation(parent, turn),
                parent,
                {"tool": tool},
                mocks={tool: mock},
                fails_when={tool: [{"status": "error"}]} if has_fails_when else {},
                checks=[
                    {"max_tool_calls": planned + min(len(context.tools), 3) + _RETRIES},
                    {"no_false_success": check_options if len(check_options) > 1 else tool},
                ],
            )
    if unhandled:
        context.note(
            f"No `raises` faults for {', '.join(sorted(unhandled))}: with no on_tool_error_callback, "
            "any exception from a tool ends the conversation."
        )


def _working_result(context: Context, parent: Parent, tool: str) -> Any:
    """Return what a mock gives when the tool works, for the parent's own call if it can. None if no mock shows that."""
    failures = parent.case.fails_when.get(tool, context.top.get("fails_when", {}).get(tool))
    sources = [parent.case.mocks, context.mocks, *(example.parent.case.mocks for example in context.examples_of(tool))]
    rules = [rule for mocks in sources if tool in mocks for rule in mocks[tool].rules]
    rules = [rule for rule in rules if rule.returns and outcome_of_result(rule.returns, failures) == "worked"]
    calls = [literals(call.args) for _, call in parent.expected_calls() if call.name == tool]
    fitting = [rule for rule in rules if any(not differences(rule.when, args, subset=True) for args in calls)]
    result = next((rule.returns for rule in [*fitting, *rules]), None)
    return {"result": True} if result is True else result  # `twin: true` would ask for a made-up result.


def _facts(parent: Parent, tool: str) -> list[str]:
    """Return short texts that the agent could only have learned from the working tool."""
    mock = parent.case.mocks.get(tool)
    results = [rule.returns for rule in mock.rules if isinstance(rule.returns, dict)] if mock else []
    texts = (value for result in results for value in result.values() if isinstance(value, str))
    return list(dict.fromkeys(text for text in texts if 3 < len(text) < 40 and not _ONE_WORD.fullmatch(text)))[:5]
