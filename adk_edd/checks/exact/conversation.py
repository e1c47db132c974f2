"""Checks on a whole conversation: its final state, and what it may cost, where a lower score is better."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import Field

from adk_edd.checks.base import Check, Scope
from adk_edd.model.trace import Gap, TracePart
from adk_edd.model.values import Number
from adk_edd.model.verdict import Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.text import show


class FinalState(Check):
    name = "final_state"
    value: dict[str, Any]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return gap.part == "state" and gap.concerns(self.value)

    async def judge(self, scope: Scope) -> Verdict:
        state = scope.trace.final_state
        wrong = [
            f"{key}: expected {show(wanted)}, {f'got {show(state[key])}' if key in state else 'but it is not set'}"
            for key, wanted in self.value.items()
            if state.get(key) != wanted
        ]
        verdict = self.scored(1 - len(wrong) / len(self.value), 1.0, "; ".join(wrong))
        # Sorted, since moving a key does not count as editing the case.
        verdict.parts = tuple(state.get(key) == self.value[key] for key in sorted(self.value, key=str))
        return verdict


class Budget(Check):
    unit: ClassVar[str]
    counts: ClassVar[TracePart | None] = None
    value: Annotated[Number, Field(ge=0)]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return passed and gap.part == self.counts

    @abstractmethod
    def spent(self, scope: Scope) -> float: ...

    async def judge(self, scope: Scope) -> Verdict:
        if (spent := self.spent(scope)) <= self.value:
            return Verdict(self.name, "pass", spent, self.value)
        return Verdict(self.name, "fail", spent, self.value, f"{spent:g} {self.unit}, over the limit of {self.value:g}")


class MaxToolCalls(Budget):
    name, unit, counts = "max_tool_calls", "tool calls", "calls"

    def spent(self, scope: Scope) -> float:
        return sum(call.is_work for turn in scope.turns for call in turn.calls)


class MaxTokens(Budget):
    name, unit, counts = "max_tokens", "tokens", "usage"

    def spent(self, scope: Scope) -> float:
        tokens = sum(turn.usage.total for turn in scope.turns)
        if tokens <= self.value and any(turn.usage.unreported for turn in scope.turns):
            raise CannotJudge("the model did not report its token counts")
        return tokens


class MaxSeconds(Budget):
    name, unit = "max_seconds", "seconds"

    def spent(self, scope: Scope) -> float:
        return sum(turn.seconds for turn in scope.turns)
