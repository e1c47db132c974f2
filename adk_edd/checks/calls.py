"""Checks on single tool calls."""

from typing import Annotated, Any

from pydantic import AfterValidator

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.structured import schema_problem
from adk_edd.checks.trajectory import diff_rows, may_hide, same_call, summarise
from adk_edd.core.alignment import pair_any_order
from adk_edd.core.case import ExpectedCall
from adk_edd.core.errors import CannotJudge
from adk_edd.core.matching import Calls
from adk_edd.core.text import show_call
from adk_edd.core.trace import Gap, ToolCall
from adk_edd.core.values import OnlyTrue, Share
from adk_edd.core.verdict import DiffRow, Evidence, Verdict


def _some(calls: list[Any]) -> list[Any]:
    if not calls:
        raise ValueError("the list of calls is empty, so it would check nothing")
    return calls


class OnCalls(Check):
    value: Annotated[Calls, AfterValidator(_some)]

    @property
    def expected(self) -> list[ExpectedCall]:
        return [ExpectedCall.from_written(call) for call in self.value]


class Called(OnCalls):
    name = "called"
    threshold: Share = 1.0

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return not passed and may_hide(gap, self.expected)

    async def judge(self, scope: Scope) -> Verdict:
        expected = self.expected
        named = {call.name for call in expected}
        calls = [call for call in scope.calls_and_nodes if call.kind != "node" or call.name in named]
        hits = [[same_call(wanted, call, subset=True) for call in calls] for wanted in expected]
        # A hit outweighs any number of near misses, which are paired only to be shown.
        credits = [
            [hit * (len(expected) + 1.0) + (wanted.name == call.name) for hit, call in zip(row, calls, strict=True)]
            for wanted, row in zip(expected, hits, strict=True)
        ]
        pairs = pair_any_order(credits)
        rows = diff_rows(expected, calls, pairs, subset=True, extras_allowed=True)
        score = sum(hits[row][column] for row, column in pairs) / len(expected)
        verdict = self.scored(score, self.threshold, summarise(rows), Evidence(scope.turn, rows=rows))
        met = {row for row, column in pairs if hits[row][column]}
        verdict.parts = tuple(row in met for row in range(len(expected)))
        verdict.right_tools = len(pairs) / len(expected) >= self.threshold
        return verdict


class NotCalled(OnCalls):
    name = "not_called"
    forbids = True
    threshold: Share = 1.0

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return passed and may_hide(gap, self.expected)

    async def judge(self, scope: Scope) -> Verdict:
        banned = self.expected
        calls = (*scope.calls_and_nodes, *scope.as_run)
        made = [call for call in calls if any(same_call(item, call, subset=True) for item in banned)]
        rows = tuple(DiffRow("extra", actual=show_call(call.name, call.args)) for call in made)
        why_not = f"the agent called {rows[0].actual}" if rows else ""
        verdict = self.scored(float(not made), self.threshold, why_not, Evidence(scope.turn, rows=rows))
        verdict.parts = tuple(not any(same_call(item, call, subset=True) for call in made) for item in banned)
        verdict.right_tools = not any(item.args is None and item.name == call.name for item in banned for call in made)
        return verdict


class ValidArguments(Check):
    """Every call names a tool that the agent has, and keeps to its schema. Tier 1 always checks this."""

    name = "valid_arguments"
    value: OnlyTrue = True

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        # At tier 1 a remote agent does not run, and so makes no call.
        return gap.part == "arguments" or (passed and gap.part == "calls" and not gap.tools and scope.case.tier > 1)

    async def judge(self, scope: Scope) -> Verdict:
        asked = [call for call in scope.calls if call.kind not in ("built_in", "direct")]
        problems = [problem for call in asked if (problem := self._problem(call, scope))]
        return self.scored(float(not problems), 1.0, "; ".join(problems[:3]))

    def _problem(self, call: ToolCall, scope: Scope) -> str | None:
        schema = scope.trace.schemas.get(call.name)
        if schema is None:
            asked_a_model = call.agent in scope.trace.instructions  # else code made the call, with no declaration
            return f"the agent has no tool {call.name}" if asked_a_model else None
        # ADK drops an argument that the tool doesn't take, so the model's intent is lost without a word.
        closed = {"additionalProperties": False, **schema} if "properties" in schema else schema
        try:
            problem = schema_problem(closed, call.args)
        except Exception as error:
            raise CannotJudge(f"the schema of {call.name} cannot be applied: {error}") from None
        return problem and f"{show_call(call.name, call.args)} breaks the tool's schema at {problem}"
