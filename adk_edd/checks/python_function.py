"""The `python` check, which calls a function that the user wrote.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. `rests_on` says whether a gap, something that could not be observed, could
overturn that verdict. The function gets the test case and its trace, the record of what the agent did. Such gaps are
listed in the trace's `unseen`, and one matters only if the function read that part.
"""

import copy
import math
from collections import UserDict, UserList
from dataclasses import replace
from typing import Any

from pydantic import Field

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.model.case import Case, Function
from adk_edd.model.trace import Gap, ToolCall
from adk_edd.model.values import Number
from adk_edd.model.verdict import Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.references import call_user_function, resolve_function

_OF_CALLS = ("calls", "arguments", "results")


class _Watching:
    """Wraps data that the trace holds only in part, and records whether the user's function read it."""

    looked = False

    def __getattribute__(self, name: str) -> Any:
        if name == "data":
            self.looked = True
        return super().__getattribute__(name)


class _Watched(_Watching, UserList[ToolCall]): ...


class _WatchedState(_Watching, UserDict[str, Any]): ...


class Python(Check):
    """Your function `f(case, trace)` decides. It returns a bool or a score, alone or with a reason."""

    name = "python"
    value: Function = Field(description="The function, as module:function.")
    threshold: Number = Field(1.0, description="The lowest score that passes.")
    _watched: tuple[_Watched, ...] = ()
    _state: _WatchedState | None = None

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        if gap.part in _OF_CALLS and not gap.masked:
            return any(calls.looked for calls in self._watched)
        if gap.part == "state" and not gap.masked:
            return self._state is not None and self._state.looked
        return gap.masked or gap.part == "answer" or (passed and gap.part == "said")

    async def prepare(self, case: Case, services: Services) -> None:
        resolve_function(self.value, case.source.folder)

    async def judge(self, scope: Scope) -> Verdict:
        function = resolve_function(self.value, scope.case.source.folder)
        name = getattr(function, "__name__", "the function")
        # The function may change its copy, and the other checks need the original.
        trace = copy.deepcopy(replace(scope.trace, turns=scope.turns))
        for turn in (turn for turn in trace.turns if any(gap.part in _OF_CALLS for gap in turn.unseen)):
            turn.tool_calls = calls = _Watched(turn.tool_calls)  # type: ignore[assignment]
            calls.looked = False
            self._watched += (calls,)
        if any(gap.part == "state" for gap in trace.unseen):
            trace.final_state = self._state = _WatchedState(trace.final_state)  # type: ignore[assignment]
            self._state.looked = False
        try:
            outcome = await call_user_function(function, scope.case, trace)
        except AssertionError as failure:
            return Verdict(self.name, "fail", 0.0, self.threshold, f"{name}: {failure or 'an assertion failed'}")
        if isinstance(outcome, Verdict) and outcome.status in ("pass", "fail", "error"):
            return outcome
        score, reason = outcome if isinstance(outcome, tuple) and len(outcome) == 2 else (outcome, f"{name} said no")
        if isinstance(score, bool):
            return self.scored(float(score), 1.0, str(reason))
        if not isinstance(score, int | float) or not math.isfinite(score):
            raise CannotJudge(f"{name} returned {outcome!r}; it must return a bool, a score or (score, reason)")
        return self.scored(float(score), self.threshold, str(reason))
