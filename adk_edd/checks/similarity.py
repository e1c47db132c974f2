"""Partial credit for a trajectory that is close to the plan."""

from itertools import groupby
from typing import Annotated

from pydantic import AfterValidator

from adk_edd.checks import trajectory
from adk_edd.checks.base import Scope
from adk_edd.checks.branches import first_replies
from adk_edd.checks.calls import OnCalls
from adk_edd.core.alignment import pair_any_order, pair_in_groups
from adk_edd.core.case import ExpectedCall
from adk_edd.core.matching import Calls, differences, matcher_name
from adk_edd.core.trace import Gap, ToolCall
from adk_edd.core.values import Share, one_of
from adk_edd.core.verdict import DiffRow, Evidence, Verdict

ORDERS = ("exact", "in_order", "any")
ARGUMENTS = ("exact", "subset", "ignored")
_FOR_THE_NAME = 0.5  # of a call's credit; its arguments share the rest


Order = Annotated[str, one_of((*ORDERS, "any_order"), "order"), AfterValidator(lambda o: o.replace("any_order", "any"))]


class TrajectorySimilarity(OnCalls):
    name = "trajectory_similarity"
    value: Calls
    order: Order = "exact"
    arguments: Annotated[str, one_of(ARGUMENTS, "way to compare arguments")] = "subset"
    threshold: Share = 0.8

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return trajectory.may_change(gap, self._expected, passed=passed, extras_allowed=self.order != "exact")

    @property
    def _expected(self) -> list[ExpectedCall]:
        return trajectory.without_arguments(self.expected) if self.arguments == "ignored" else self.expected

    async def judge(self, scope: Scope) -> Verdict:
        expected = self._expected
        *earlier, last = (trajectory.visible_calls([turn], expected, as_adk=False) for turn in scope.turns)
        readings = [
            [list(reply) for turn in (*earlier, calls) for _, reply in groupby(turn, lambda call: call.step)]
            for calls in first_replies(last, scope.case.tier)
        ]
        replies = (
            max(readings, key=lambda replies: self._compare(expected, replies)[0]) if readings[1:] else readings[0]
        )
        score, rows = self._compare(expected, replies)
        verdict = self.scored(score, self.threshold, trajectory.summarise(rows), Evidence(scope.turn, rows=rows))
        verdict.right_tools = self._compare(trajectory.as_selection(expected), replies)[0] >= self.threshold
        return verdict

    def _compare(
        self, expected: list[ExpectedCall], replies: list[list[ToolCall]]
    ) -> tuple[float, tuple[DiffRow, ...]]:
        actual = [call for reply in replies for call in reply]
        credits = [[self._credit(wanted, call) for call in actual] for wanted in expected]
        pairs = pair_any_order(credits) if self.order == "any" else pair_in_groups(credits, [len(r) for r in replies])
        extras_allowed = self.order != "exact" and bool(expected)
        out_of = len(expected) if extras_allowed else max(len(expected), len(actual))
        score = round(sum(credits[row][column] for row, column in pairs) / out_of, 9) if out_of else 1.0
        subset = self.arguments != "exact"
        return score, trajectory.diff_rows(expected, actual, pairs, subset=subset, extras_allowed=extras_allowed)

    def _credit(self, wanted: ExpectedCall, call: ToolCall) -> float:
        if wanted.name != call.name:
            return 0.0
        wrong = len(differences(wanted.args, call.args, subset=self.arguments != "exact"))
        if not wrong or wanted.args is None:
            return 1.0
        compared = wanted.args.keys() | (call.args.keys() if self.arguments == "exact" else set())
        counted = sum(matcher_name(wanted.args.get(name)) != "ignore" for name in compared)
        return 1 - (1 - _FOR_THE_NAME) * wrong / counted
