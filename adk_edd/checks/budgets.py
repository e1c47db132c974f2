"""Checks on what a conversation may cost. Here a lower score is better."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field

from adk_edd.checks.base import Check, Scope
from adk_edd.core.errors import CannotJudge
from adk_edd.core.trace import Gap, TracePart
from adk_edd.core.values import Number
from adk_edd.core.verdict import Verdict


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
