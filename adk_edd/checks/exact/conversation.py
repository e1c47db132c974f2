"""Checks on a conversation's final session state, and limits on its tool calls, tokens and time.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. `rests_on` says whether a gap, something that could not be observed, could
overturn that verdict. A check's `value` is what the test suite writes after its name.
"""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import Field

from adk_edd.checks.base import Check, Scope
from adk_edd.model.matching import Difference, inequalities
from adk_edd.model.trace import Gap, TracePart
from adk_edd.model.values import Number
from adk_edd.model.verdict import Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.text import list_first_few, show


class FinalState(Check):
    """The session's state has these values at the end. A case's `final_state` key becomes this check."""

    name = "final_state"
    value: dict[str, Any]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return gap.part == "state" and gap.concerns(self.value)

    async def judge(self, scope: Scope) -> Verdict:
        notes = {key: self.differences(key, scope) for key in self.value}
        wrong = [list_first_few(found) for found in notes.values() if found]
        verdict = self.scored(
            1 - len(wrong) / len(self.value), 1.0, "; ".join(wrong), subject=next(filter(notes.get, notes), "")
        )
        # The parts are sorted, because moving a key does not count as editing the case.
        verdict.parts = tuple(not notes[key] for key in sorted(self.value, key=str))
        return verdict

    def differences(self, key: str, scope: Scope) -> list[Difference]:
        """Return how one key of the final state differs from what is expected."""
        state, wanted, with_matchers = scope.trace.final_state, self.value[key], not scope.case.adk_json
        if not inequalities(wanted, state.get(key)):  # It may be data that only looks like a matcher.
            return []
        if key in state:
            return inequalities(wanted, state[key], key, with_matchers=with_matchers)
        may_be_absent = with_matchers and wanted == {"ignore": True}
        return [] if may_be_absent else [Difference.of(key, f"expected {show(wanted)}, but it is not set")]


class BudgetCheck(Check):
    """The base of the checks that put an upper limit on something that the agent spends."""

    unit: ClassVar[str]  # Messages name the quantity with this word.
    counts: ClassVar[TracePart | None] = None  # The quantity is counted from this part of the conversation's record.
    value: Annotated[Number, Field(ge=0)] = Field(description="The most that is allowed.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return passed and gap.part == self.counts

    @abstractmethod
    def spent(self, scope: Scope) -> float:
        """Return how much the agent spent in the scope."""

    async def judge(self, scope: Scope) -> Verdict:
        if (spent := self.spent(scope)) <= self.value:
            return Verdict(self.name, "pass", spent, self.value)
        return Verdict(self.name, "fail", spent, self.value, f"{spent:g} {self.unit}, over the limit of {self.value:g}")


class MaxToolCalls(BudgetCheck):
    """The agent made at most this many tool calls. Hand-overs do not count."""

    name, unit, counts = "max_tool_calls", "tool calls", "calls"

    def spent(self, scope: Scope) -> float:
        return sum(call.is_work for turn in scope.turns for call in turn.calls)


class MaxModelCalls(BudgetCheck):
    """The agent and its sub-agents called their models at most this many times."""

    name, unit, counts = "max_model_calls", "model calls", "usage"

    def spent(self, scope: Scope) -> float:
        return sum(turn.usage.calls for turn in scope.turns)


class MaxTokens(BudgetCheck):
    """The agent's model used at most this many input and output tokens."""

    name, unit, counts = "max_tokens", "tokens", "usage"

    def spent(self, scope: Scope) -> float:
        tokens = sum(turn.usage.total for turn in scope.turns)
        if tokens <= self.value and any(turn.usage.unreported for turn in scope.turns):
            raise CannotJudge("the model did not report its token counts")
        return tokens


class MaxSeconds(BudgetCheck):
    """The agent took at most this many seconds."""

    name, unit, counts = "max_seconds", "seconds", "time"

    def spent(self, scope: Scope) -> float:
        return sum(turn.seconds for turn in scope.turns)
