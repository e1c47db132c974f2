"""A run's failures, grouped by what first went wrong. No model is asked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from adk_edd.checks.calls.effects import CALLED_OTHERWISE, TRIED_IN_VAIN
from adk_edd.checks.scoring import COMPLETES
from adk_edd.model.case import HANDOVER
from adk_edd.model.run import Attempt, CaseResult, Run
from adk_edd.model.verdict import DiffRow, Status, Verdict
from adk_edd.runner.outcome import PARAMETERS, SELECTION
from adk_edd.support.data import leaves
from adk_edd.support.text import clip

_BAD: tuple[Status, ...] = ("fail", "error")
_NAME_THEIR_OWN_TEXT = ("contains", "not_contains", "said")  # what their reasons quote is the suite's, not the agent's
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|"[^"]*$')
_ID_OR_NUMBER = re.compile(r"(?<![\w-])(?:[^\W\d]++|-)*+\d[\w-]*+(?:[.,:]\d+)*")
_STATUS = re.compile(r"(?:HTTP|status|code|Error:) [45]\d\d$")
_VALUES = re.compile(r"(?<=: )(?:not )?expected\b.*")


@dataclass(frozen=True, slots=True)
class Cause:
    summary: str
    status: Status  # fail or error
    cases: list[CaseResult]  # in the run's order
    example: CaseResult  # the shortest of them

    @property
    def names(self) -> list[str]:
        return [f"{case.suite}:{case.id}" for case in self.cases]

    @property
    def besides(self) -> dict[str, list[CaseResult]]:
        """The checks that fail in some of its cases and not in the example, which would hide them."""
        shown, found = self.example.checks_with("fail"), dict[str, list[CaseResult]]()
        for case in self.cases:
            for check in sorted(case.checks_with("fail") - shown - {SELECTION, PARAMETERS}):
                found.setdefault(check, []).append(case)
        return found


class Fault(NamedTuple):
    kind: str  # with … for whatever may differ between the cases of one cause
    words: str  # as this case has it


def causes_of(run: Run) -> list[Cause]:
    """Largest first. Each case that failed or errored is in exactly one."""
    groups: dict[tuple[Status, str], list[tuple[CaseResult, Fault, int]]] = {}
    for case in (case for case in run.cases if case.status in _BAD):
        fault = first_fault(whole := run.load(case))
        groups.setdefault((case.status, fault.kind), []).append((case, fault, _length(whole.deciding_attempt)))
    causes = [
        Cause(
            _summary([fault for _, fault, _ in members]),
            status,
            [case for case, _, _ in members],
            min(members, key=lambda member: member[2])[0],
        )
        for (status, _), members in groups.items()
    ]
    return sorted(causes, key=lambda cause: (-len(cause.cases), _BAD.index(cause.status)))


def tally(faults: Iterable[Fault]) -> list[tuple[str, int]]:
    """Each cause's summary and size, largest first, where there is no run to hold the cases."""
    groups: dict[str, list[Fault]] = {}
    for fault in faults:
        groups.setdefault(fault.kind, []).append(fault)
    return [(_summary(group), len(group)) for group in sorted(groups.values(), key=len, reverse=True)]


def _summary(faults: list[Fault]) -> str:
    return clip(faults[0].words if len(set(faults)) == 1 else faults[0].kind, 200)


def first_fault(case: CaseResult) -> Fault:
    """Of a case with its traces."""
    attempt = case.deciding_attempt or Attempt()
    wrong = [v for v in attempt.checks if v.status == case.status] or [v for v in attempt.checks if v.status in _BAD]
    if not wrong:
        reason = _first_line(attempt.error or case.reason) or "no reason was stored"
        return Fault(_without_details(reason), reason)
    verdict = min(wrong, key=_when)
    reason = _first_line(verdict.reason)
    if verdict.name == COMPLETES:
        return Fault(_without_numbers(_without_arguments(reason, attempt)), reason)
    if words := verdict.status == "fail" and (_of_calls(_rows(verdict), reason) or _of_criteria(verdict)):
        return Fault(words, words)
    if empty := re.search(r"the answer is empty: .*", reason):  # whichever check met it
        return Fault(empty[0], empty[0])
    reason = re.sub(r"^turn \d+: ", "", reason)
    if verdict.name == "regex" and verdict.evidence:
        reason = f"{reason} for {verdict.evidence[0].expected}"
    elif verdict.name not in _NAME_THEIR_OWN_TEXT or verdict.status == "error":
        return Fault(f"{verdict.name}: {_without_details(reason)}", f"{verdict.name}: {reason}")
    return Fault(f"{verdict.name}: {reason}", f"{verdict.name}: {reason}")


def _when(verdict: Verdict) -> tuple[float, bool]:
    """A crash, then the earliest turn. Within a turn, the calls come before the answer that rests on them."""
    if verdict.name == COMPLETES:
        return -1, False
    is_on_calls = bool(_rows(verdict))
    turn = next((item.turn for item in verdict.evidence if item.turn is not None), verdict.turn)
    return (0 if is_on_calls else inf) if turn is None else turn, not is_on_calls


def _rows(verdict: Verdict) -> tuple[DiffRow, ...]:
    return verdict.evidence[0].rows if verdict.evidence else ()


def _of_calls(rows: tuple[DiffRow, ...], reason: str) -> str | None:
    row = next((row for row in rows if row.mark not in ("same", "allowed")), None)
    if row is None:
        return None
    tool = _tool(row.expected or row.actual)
    if row.mark == "changed":
        if row.actual.startswith(f"{HANDOVER}("):
            return f"wrong call: {row.actual}"
        argument = re.match(r"[^:.\[]*", row.notes[0] if row.notes else "")
        return f"wrong call: {tool}, with another {(argument and argument[0]) or 'argument'}"
    if any(sign in reason for sign in TRIED_IN_VAIN):
        return f"call with no effect: {tool}"
    if CALLED_OTHERWISE in reason:
        return f"wrong call: {tool}, with another argument"
    if row.mark == "extra":
        is_moved = tool in _tools(other.expected for other in rows if other.mark == "missing")
    else:
        is_moved = tool in _tools(other.actual for other in rows if other.mark in ("extra", "allowed"))
    return f"call out of order: {tool}" if is_moved else f"{row.mark} call: {tool}"


def _tool(shown: str) -> str:
    """The target of a hand-over is part of the choice."""
    return shown if shown.startswith(f"{HANDOVER}(") else shown.partition("(")[0]


def _tools(shown: Iterable[str]) -> set[str]:
    return set(map(_tool, shown))


def _of_criteria(verdict: Verdict) -> str | None:
    missed = [own for own in verdict.criteria if own.score < own.threshold]
    return f"{verdict.name}: {min(missed, key=lambda own: own.score).criterion}" if missed else None


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:1000]


def _without_details(reason: str) -> str:
    return _without_numbers(_QUOTED.sub("…", _VALUES.sub("not as expected", reason)))


def _without_numbers(text: str) -> str:
    """But for an HTTP status, as a 401 is another fault than a 500."""
    return _ID_OR_NUMBER.sub(lambda found: found[0] if _STATUS.search(text, 0, found.end()) else "…", text)


def _without_arguments(message: str, attempt: Attempt) -> str:
    """An exception often quotes what the tool was given. Anything else that it quotes tells two of them apart."""
    for value in leaves([call.args for turn in attempt.turns[-1:] for call in turn.tool_calls]):
        if isinstance(value, str) and len(value) > 1:
            before, found, after = message.partition(value)
            if found and not (before[-1:].isalnum() or after[:1].isalnum()):
                message = f"{before}…{after}"
    return message


def _length(attempt: Attempt | None) -> int:
    wrong = [verdict for verdict in attempt.checks if verdict.status in _BAD] if attempt else []
    return sum(1 + sum(1 + len(item.rows) for item in verdict.evidence) for verdict in wrong)
