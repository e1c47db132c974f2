"""The check on the session's final state."""

from typing import Any

from adk_edd.checks.base import Check, Scope
from adk_edd.core.text import show
from adk_edd.core.trace import Gap
from adk_edd.core.verdict import Verdict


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
