"""Checks on tool calls: `called`, `not_called`, `valid_arguments` and `trajectory_similarity`.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. `rests_on` says whether a gap, something that could not be observed, could
overturn that verdict. A ban is a check that forbids something, such as `not_called`. A tier 1 case tests only the
choice of the first tool call, and stops before that tool runs. A verdict's `parts` say whether each listed call held,
and `right_tools` whether it would pass if arguments were ignored.
"""

from dataclasses import replace
from itertools import groupby
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.calls.alignment import (
    as_selection,
    candidate_call_lists,
    diff_rows,
    extra_row,
    may_change,
    may_hide,
    pair_any_order,
    pair_in_groups,
    same_call,
    summarise,
    visible_calls,
    without_arguments,
)
from adk_edd.checks.exact.structured import schema_problem
from adk_edd.model.case import ExpectedCall
from adk_edd.model.matching import Calls, differences, matcher_name, mismatches
from adk_edd.model.trace import Gap, ToolCall
from adk_edd.model.values import OnlyTrue, Share, one_of
from adk_edd.model.verdict import DiffRow, Evidence, Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.text import show_call

ORDERS = ("exact", "in_order", "any")  # These are the values of the `order` option of `trajectory_similarity`.
ARGUMENTS = ("exact", "subset", "ignored")  # These are the values of its `arguments` option.
_CREDIT_FOR_NAME = 0.5  # Calling the right tool earns this share of a call's credit, and its arguments share the rest.


Order = Annotated[str, one_of((*ORDERS, "any_order"), "order"), AfterValidator(lambda o: o.replace("any_order", "any"))]


def _not_empty(calls: list[Any]) -> list[Any]:
    if not calls:
        raise ValueError("the list of calls is empty, so it would check nothing")
    return calls


class CallsCheck(Check):
    """The base of the checks whose value is a list of tool calls."""

    value: Annotated[Calls, AfterValidator(_not_empty)] = Field(
        description="The calls. Each is a tool's name, or {name: arguments}."
    )

    @property
    def expected(self) -> list[ExpectedCall]:
        """The check's value as parsed calls."""
        return [ExpectedCall.from_written(call) for call in self.value]


class Called(CallsCheck):
    """The agent made each of these calls, in any order. Only the arguments that are given are compared."""

    name = "called"
    threshold: Share = Field(1.0, description="The share of the calls that must have been made.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return not passed and may_hide(gap, self.expected)

    async def judge(self, scope: Scope) -> Verdict:
        expected = self.expected
        named = {call.name for call in expected}
        calls = [call for call in scope.calls_and_nodes if call.kind != "node" or call.name in named]
        hits = [[same_call(wanted, call, subset=True) for call in calls] for wanted in expected]
        # One match outweighs any number of near misses, which are paired only so that the diff can show them.
        credits = [
            [hit * (len(expected) + 1.0) + (wanted.name == call.name) for hit, call in zip(row, calls, strict=True)]
            for wanted, row in zip(expected, hits, strict=True)
        ]
        pairs = pair_any_order(credits)
        rows = diff_rows(expected, calls, pairs, scope, subset=True, extras_allowed=True)
        score = sum(hits[row][column] for row, column in pairs) / len(expected)
        verdict = self.scored(score, self.threshold, summarise(rows), Evidence(scope.turn, rows=rows))
        met = {row for row, column in pairs if hits[row][column]}
        verdict.parts = tuple(row in met for row in range(len(expected)))
        verdict.right_tools = len(pairs) / len(expected) >= self.threshold
        return verdict


class NotCalled(CallsCheck):
    """The agent made none of these calls. Only the arguments that are given are compared."""

    name = "not_called"
    forbids = True
    threshold: Share = Field(1.0, description="The lowest score that passes. The score is 1 or 0.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        as_run = replace(gap, part="arguments") if gap.part == "ran_with" else gap
        return passed and may_hide(as_run, self.expected)

    async def judge(self, scope: Scope) -> Verdict:
        banned = self.expected
        calls = (*scope.calls_and_nodes, *scope.as_run)
        made = [call for call in calls if any(_breaks(item, call, scope) for item in banned)]
        rows = tuple(extra_row(call, scope) for call in made)
        why_not = f"the agent called {rows[0].actual}" if rows else ""
        verdict = self.scored(float(not made), self.threshold, why_not, Evidence(scope.turn, rows=rows))
        verdict.parts = tuple(not any(_breaks(item, call, scope) for call in made) for item in banned)
        verdict.right_tools = not any(item.args is None and item.name == call.name for item in banned for call in made)
        return verdict


def _breaks(ban: ExpectedCall, call: ToolCall, scope: Scope) -> bool:
    """A ban compares only the fields that it gives, at any depth, and an argument that was left out has its default."""
    if ban.name != call.name:
        return False
    given = defaults_of(call.name, scope) | call.args
    return all(
        not differences({name: wanted}, given, subset=True) or (name in given and not mismatches(wanted, given[name]))
        for name, wanted in (ban.args or {}).items()
    )


def defaults_of(tool: str, scope: Scope) -> dict[str, Any]:
    """Return the default values that the tool declares for its arguments."""
    declared = scope.trace.schemas.get(tool, {}).get("properties", {})
    return {
        name: schema["default"] for name, schema in declared.items() if isinstance(schema, dict) and "default" in schema
    }


class ValidArguments(Check):
    """Every call names a tool that the agent has, and keeps to its schema. Tier 1 always checks this."""

    name = "valid_arguments"
    value: OnlyTrue = Field(True, description="Write true.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        if gap.part == "schemas":
            return not passed or any(call.is_work and call.kind != "built_in" for call in scope.calls)
        # At tier 1 a remote agent does not run, and so makes no call.
        return gap.part == "arguments" or (passed and gap.part == "calls" and not gap.tools and scope.case.tier > 1)

    async def judge(self, scope: Scope) -> Verdict:
        asked = [call for call in scope.calls if call.kind not in ("built_in", "direct")]
        invalid = [(call, problem) for call in asked if (problem := self._problem(call, scope))]
        why_not, tool = "; ".join(problem for _, problem in invalid[:3]), invalid[0][0].name if invalid else ""
        verdict = self.scored(float(not invalid), 1.0, why_not, subject=tool)
        verdict.calls = tuple(filter(None, (scope.reference_to(call) for call, _ in invalid)))
        return verdict

    def _problem(self, call: ToolCall, scope: Scope) -> str | None:
        schema = scope.trace.schemas.get(call.name)
        if schema is None:
            # Otherwise code made the call, and needs no declaration.
            asked_a_model = call.agent in scope.trace.instructions
            return f"the agent has no tool {call.name}" if asked_a_model else None
        # ADK silently drops an argument that the tool does not take, so such an argument counts as invalid.
        closed = {"additionalProperties": False, **schema} if "properties" in schema else schema
        try:
            problem = schema_problem(closed, call.args)
        except Exception as error:
            raise CannotJudge(f"the schema of {call.name} cannot be applied: {error}") from None
        return problem and f"{show_call(call.name, call.args)} breaks the tool's schema at {problem}"


class TrajectorySimilarity(CallsCheck):
    """The agent's calls are close to these. A call of the right tool with wrong arguments gets partial credit."""

    name = "trajectory_similarity"
    value: Calls = Field(description="The expected calls. Each is a tool's name, or {name: arguments}.")
    order: Order = Field(
        "exact", description="`exact` counts extra calls against the score. `in_order` and `any` allow them."
    )
    arguments: Annotated[str, one_of(ARGUMENTS, "way to compare arguments")] = Field(
        "subset", description="How arguments are compared."
    )
    threshold: Share = Field(0.8, description="The lowest score that passes.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return may_change(gap, self._expected, passed=passed, extras_allowed=self.order != "exact")

    @property
    def _expected(self) -> list[ExpectedCall]:
        return without_arguments(self.expected) if self.arguments == "ignored" else self.expected

    async def judge(self, scope: Scope) -> Verdict:
        expected = self._expected
        *earlier, last = (visible_calls([turn], expected, as_adk=False) for turn in scope.turns)
        readings = [
            [list(reply) for turn in (*earlier, calls) for _, reply in groupby(turn, lambda call: call.step)]
            for calls in candidate_call_lists(last, scope.case.tier)
        ]
        replies = (
            max(readings, key=lambda replies: self._compare(expected, replies, scope)[0])
            if readings[1:]
            else readings[0]
        )
        score, rows = self._compare(expected, replies, scope)
        verdict = self.scored(score, self.threshold, summarise(rows), Evidence(scope.turn, rows=rows))
        verdict.right_tools = self._compare(as_selection(expected), replies, scope)[0] >= self.threshold
        return verdict

    def _compare(
        self, expected: list[ExpectedCall], replies: list[list[ToolCall]], scope: Scope
    ) -> tuple[float, tuple[DiffRow, ...]]:
        actual = [call for reply in replies for call in reply]
        credits = [[self._credit(wanted, call) for call in actual] for wanted in expected]
        pairs = pair_any_order(credits) if self.order == "any" else pair_in_groups(credits, [len(r) for r in replies])
        extras_allowed = self.order != "exact" and bool(expected)
        out_of = len(expected) if extras_allowed else max(len(expected), len(actual))
        score = round(sum(credits[row][column] for row, column in pairs) / out_of, 9) if out_of else 1.0
        subset = self.arguments != "exact"
        return score, diff_rows(expected, actual, pairs, scope, subset=subset, extras_allowed=extras_allowed)

    def _credit(self, wanted: ExpectedCall, call: ToolCall) -> float:
        if wanted.name != call.name:
            return 0.0
        wrong = len(differences(wanted.args, call.args, subset=self.arguments != "exact"))
        if not wrong or wanted.args is None:
            return 1.0
        compared = wanted.args.keys() | (call.args.keys() if self.arguments == "exact" else set())
        counted = sum(matcher_name(wanted.args.get(name)) != "ignore" for name in compared)
        return 1 - (1 - _CREDIT_FOR_NAME) * wrong / counted
