"""The `effects` check, which compares the writes that worked with the expected ones, however the agent got there.

A write is a tool that changes something real, and a suite lists such tools under `writes`. An effect is a call of a
write that succeeded. A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test
case with the turns to look at, and returns a pass or a fail. `rests_on` says whether a gap, something that could not be
observed, could overturn that verdict. `gave` is the tool's own result, and `ran_with` its real arguments, where a
callback changed them.
"""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from adk_edd.checks.base import Scope
from adk_edd.checks.calls.alignment import extra_row, missing_row, pair_any_order, paired_row
from adk_edd.checks.calls.checks import CallsCheck, defaults_of
from adk_edd.checks.calls.results import CallOutcome, has_run, outcome_of, timed_out
from adk_edd.model.case import Case, ExpectedCall
from adk_edd.model.matching import Arguments, Calls, Difference, Shape, differences, mismatches
from adk_edd.model.trace import Gap, ToolCall
from adk_edd.model.values import ByName, Many
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.data import type_adapter
from adk_edd.support.errors import CannotJudge, suggest
from adk_edd.support.text import show, show_call

_WithShapes = ByName[ByName[Shape]]


def _effect(written: Any) -> Any:
    [call] = type_adapter(Calls).validate_python([written])
    return call if isinstance(call, str) else type_adapter(_WithShapes).validate_python(written)


_Effects = Many[Annotated[Any, BeforeValidator(_effect, str | ByName[Arguments | None])]]


class Effects(CallsCheck):
    """Exactly these calls to the tools in `writes` worked, in any order. An empty list means that nothing changed."""

    name = "effects"
    reads_results = True
    value: _Effects = Field(description="The writes that must work. Each is a tool's name, or {name: arguments}.")
    may: _Effects = Field([], description="Each of these may work as well, once.")
    among: _Effects = Field([], description="Only calls like these count, in place of all calls to `writes`.")
    _has_unexpected_write: bool = False  # An unexpected write worked, which no unseen call could undo.
    _may_be_a_default: bool = False  # The only differences are arguments that were left out.

    @property
    def forbids(self) -> bool:  # type: ignore[override]
        """Whether the check is a pure ban, which it is when no write is expected."""
        return not self.value

    @property
    def named(self) -> list[ExpectedCall]:
        """Every call that the check's options mention."""
        return _calls([*self.value, *self.may, *self.among])

    def watched(self, case: Case) -> tuple[str, ...]:
        """Return the tools whose calls count as effects."""
        return tuple(call.name for call in _calls(self.among)) or case.writes

    def why_invalid_for(self, case: Case) -> str | None:
        if not (watched := self.watched(case)):
            return "`effects` needs `writes`: list the tools that change the world, at the top of the suite"
        stray, key = (
            next((c.name for c in self.named if c.name not in watched), None),
            "among" if self.among else "writes",
        )
        return stray and f"`effects` expects '{stray}', which is not in `{key}`. {suggest(stray, watched)}"

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        if gap.part == "schemas":
            return not passed and self._may_be_a_default
        if gap.part == "gave":
            tried = {call.name for turn in scope.turns for call in (*turn.tool_calls, *turn.nodes)}
            return gap.concerns(self.watched(scope.case)) and all(call.name in tried for call in self.expected)
        if gap.part == "arguments" or (gap.part == "ran_with" and self.among):
            return gap.concerns(call.name for call in self.named if call.args)
        is_hidden = (gap.part == "calls" and not self._has_unexpected_write) or (
            gap.part == "results" and not gap.masked
        )
        return is_hidden and gap.concerns(self.watched(scope.case))

    def _calls_of_writes(self, scope: Scope) -> list[ToolCall]:
        return [
            _with_its_last_result(call, scope)
            for turn in scope.turns
            for call in sorted([*turn.tool_calls, *turn.nodes], key=lambda call: call.step)
            if (_is_among(_calls(self.among), call, scope) if self.among else call.name in scope.case.writes)
        ]

    def outside_among(self, tool: str, scope: Scope) -> ToolCall | None:
        """Return a call to this tool that `among` excluded, if there is one."""
        calls = (call for turn in scope.turns for call in turn.tool_calls if self.among and call.name == tool)
        return next((call for call in calls if not _is_among(_calls(self.among), call, scope)), None)

    def actual_effects(self, scope: Scope) -> list[tuple[int | None, ToolCall]]:
        """Return the writes that worked, each with the index of the nearest expected one or None.

        `adk-edd accept` uses them to update a case's expectations.
        """
        worked = [
            call for call in self._calls_of_writes(scope) if has_run(call) and outcome_of(call, scope.case) != "failed"
        ]
        partner = _partners([[_differences(wanted, call, scope) for call in worked] for wanted in self.expected])
        extra = self._not_allowed([call for n, call in enumerate(worked) if n not in partner.values()], scope)
        paired = [(row, replace(worked[n], args=_with_defaults(worked[n], scope))) for row, n in partner.items()]
        return [*paired, *((None, replace(call, args=_real_arguments(call))) for call in extra)]

    async def judge(self, scope: Scope) -> Verdict:
        tries = self._calls_of_writes(scope)
        ran = [(call, _effect_of(call, scope.case)) for call in tries if has_run(call)]
        verdict = self._compare([call for call, reading in ran if reading != "failed"], tries, scope)
        if unclear := next((call for call, reading in ran if reading == "unclear"), None):
            worked = [call for call, reading in ran if reading == "worked"]
            # If fewer writes surely worked than were expected, some reading of the unclear ones might be exactly right.
            if "pass" in (verdict.status, self._compare(worked, tries, scope).status) or (
                all(verdict.parts[:-1]) and not self._has_unexpected_write
            ):
                raise CannotJudge(
                    f"{unclear.name} gave {show(unclear.raised or unclear.gave or unclear.result, 100)}"
                    f"{' on being declined' if unclear.declined else ''}, which may or may not mean that it failed. "
                    f"{'A call that timed out may have taken effect. ' if timed_out(unclear, scope.case) else ''}"
                    f"Say which results do, under `fails_when: {{{unclear.name}: …}}`; [] is none."
                )
        return verdict

    def _compare(self, worked: list[ToolCall], tries: list[ToolCall], scope: Scope) -> Verdict:
        expected = self.expected
        notes = [[_differences(wanted, call, scope) for call in worked] for wanted in expected]
        partner = _partners(notes)
        rows, problems = [], []
        left_out: list[bool] = []  # For each differing call, this says whether it only lacks arguments.
        for row, wanted in enumerate(expected):
            if row not in partner:
                rows.append(missing := missing_row(wanted))
                why = _last_try(wanted.name, [call for call in tries if not any(call is done for done in worked)])
                missing.instead = "no_effect" if why else ""
                if not why and (other := self.outside_among(wanted.name, scope)):
                    why, missing.instead = f"; outside `among`, it called {_shown(other)}", "other_arguments"
                problems.append(f"missing: {missing.expected}{why}")
                continue
            differing = notes[row][partner[row]] or ()
            rows.append(paired_row(wanted, _as_run(worked[partner[row]]), differing, scope))
            problems += [f"differing: {wanted.name} ({differing[0]})"] if differing else []
            left_out += [all(note.is_missing for note in differing)] if differing else []
        extra = [call for column, call in enumerate(worked) if column not in partner.values()]
        extra = self._not_allowed(extra, scope)
        problems += [f"extra: {_shown(call)}" for call in extra]
        self._has_unexpected_write = bool(extra) or any(row.mark == "changed" for row in rows)
        self._may_be_a_default = len(left_out) == len(problems) and all(left_out)
        evidence = Evidence(scope.turn, rows=(*rows, *(extra_row(_as_run(call), scope) for call in extra)))
        verdict = self.scored(float(not problems), 1.0, "\n".join(problems[:5]), evidence)
        verdict.parts = (*(row.mark == "same" for row in rows), not extra)
        return verdict

    def _not_allowed(self, extra: list[ToolCall], scope: Scope) -> list[ToolCall]:
        fits = [[float(_is_among([allowed], call, scope)) for call in extra] for allowed in _calls(self.may)]
        excused = {column for row, column in pair_any_order(fits) if fits[row][column]}
        return [call for column, call in enumerate(extra) if column not in excused]


def _effect_of(call: ToolCall, case: Case) -> CallOutcome:
    return "unclear" if timed_out(call, case) else outcome_of(call, case)


def _partners(notes: list[list[tuple[Difference, ...] | None]]) -> dict[int, int]:
    """Pair expected calls with actual ones. One match outweighs any number of near misses."""
    credits = [[0.0 if n is None else 1 / (1 + len(n)) if n else len(notes) + 1.0 for n in row] for row in notes]
    return dict(pair_any_order(credits))


def _with_its_last_result(call: ToolCall, scope: Scope) -> ToolCall:
    """A long-running call is settled by the answer that a later turn gives it, and not by its first result."""
    answers = [later for turn in scope.trace.turns for later in turn.answered]
    results = [later.result for later in answers if (later.name, later.args) == (call.name, call.args)]
    return replace(call, gave=results[-1]) if results else call


def _calls(written: list[Any]) -> list[ExpectedCall]:
    return [ExpectedCall.from_written(call) for call in written]


def _is_among(patterns: list[ExpectedCall], call: ToolCall, scope: Scope) -> bool:
    return any(_differences(pattern, call, scope) == () for pattern in patterns)


def _real_arguments(call: ToolCall) -> dict[str, Any]:
    return call.args if call.ran_with is None else call.ran_with


def _as_run(call: ToolCall) -> ToolCall:
    return replace(call, args=_real_arguments(call))


def _with_defaults(call: ToolCall, scope: Scope) -> dict[str, Any]:
    return defaults_of(call.name, scope) | _real_arguments(call)


def _shown(call: ToolCall) -> str:
    return show_call(call.name, _real_arguments(call))


def _differences(wanted: ExpectedCall, call: ToolCall, scope: Scope) -> tuple[Difference, ...] | None:
    """Return how the call's arguments differ, or None for another tool. An omitted argument has its default."""
    if wanted.name != call.name:
        return None
    given = _with_defaults(call, scope)
    return tuple(
        note
        for name, shape in (wanted.args or {}).items()
        for note in (
            mismatches(shape, given[name], name) if name in given else differences({name: shape}, {}, subset=True)
        )
    )


def _last_try(tool: str, unsuccessful: list[ToolCall]) -> str:
    call = next((call for call in reversed(unsuccessful) if call.name == tool), None)
    if call is None:
        return ""
    if call.waits:
        return "; it still waits for the user's confirmation or sign-in"
    outcome = show(call.raised or call.gave or call.result, 120)
    return f"; its last try {'failed' if has_run(call) else 'never ran'}: {outcome}"
