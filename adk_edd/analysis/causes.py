"""Grouping a run's failures by what first went wrong. It reads the verdicts' fields, and asks no model.

A run is one invocation of the tool over many test cases, and a verdict is the result of one check on one case. Reports
start with these groups, which are called causes. A verdict's `kind` classifies its failure, and its `subject` names the
tool, argument or phrase concerned.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby
from math import inf
from typing import NamedTuple

from adk_edd.model.run import Attempt, CaseResult, Run
from adk_edd.model.verdict import Status, Verdict, VerdictKind
from adk_edd.runner.outcome import PARAMETERS, SELECTION
from adk_edd.support.text import clip

_NOT_PASSED: tuple[Status, ...] = ("fail", "error")
# These kinds say the same whichever check found them.
_SUMMARIES: dict[VerdictKind, str] = {
    "missing_call": "missing call: {}",
    "extra_call": "extra call: {}",
    "call_out_of_order": "call out of order: {}",
    "call_without_effect": "call with no effect: {}",
    "wrong_handover": "wrong call: {}",
    "empty_answer": "the answer is empty: {}",
}
_ENDED_EARLY: tuple[VerdictKind, ...] = ("crashed", "interrupted")


@dataclass(frozen=True, slots=True)
class Cause:
    """One thing that went wrong, with every case of the run in which it went wrong first."""

    summary: str
    status: Status  # It is either fail or error.
    cases: list[CaseResult]  # They are in the run's order.
    example: CaseResult  # This is the case that is shortest to read.
    is_old: bool = False  # These cases did not pass in the baseline either, so the gate lets them through.

    @property
    def names(self) -> list[str]:
        """Each case as suite:id."""
        return [f"{case.suite}:{case.id}" for case in self.cases]

    @property
    def other_failed_checks(self) -> dict[str, list[CaseResult]]:
        """The checks that fail in some of the cases but not in the example, which would otherwise hide them."""
        shown, found = self.example.checks_with("fail"), dict[str, list[CaseResult]]()
        for case in self.cases:
            for check in sorted(case.checks_with("fail") - shown - {SELECTION, PARAMETERS}):
                found.setdefault(check, []).append(case)
        return found


class FirstFailure(NamedTuple):
    """What first went wrong in one case."""

    general: str  # All the cases of one cause have the same text here.
    specific: str  # This one has the case's own details. It is shown only if every case of the cause has the same.


def causes_of(run: Run, old: Collection[tuple[str, str]] = ()) -> list[Cause]:
    """Return the run's causes, the largest first. Each case that failed or errored is in exactly one.

    `old` has the keys of the cases that failed in the baseline too. They get causes of their own, which come last.
    """
    groups: dict[tuple[Status, str, bool], list[tuple[CaseResult, FirstFailure, int]]] = {}
    for case in (case for case in run.cases if case.status in _NOT_PASSED):
        failure = first_failure(whole := run.load(case))
        members = groups.setdefault((case.status, failure.general, case.key in old), [])
        members.append((case, failure, _length(whole.deciding_attempt)))
    causes = [
        Cause(
            _summary([failure for _, failure, _ in members]),
            status,
            [case for case, _, _ in members],
            min(members, key=lambda member: member[2])[0],
            is_old,
        )
        for (status, _, is_old), members in groups.items()
    ]
    return sorted(causes, key=lambda cause: (cause.is_old, -len(cause.cases), _NOT_PASSED.index(cause.status)))


def new_then_old(causes: Iterable[Cause]) -> list[list[Cause]]:
    """Split the result of `causes_of` into the new causes and the old ones. An empty group is left out."""
    return [list(group) for _, group in groupby(causes, key=lambda cause: cause.is_old)]


def count_causes(failures: Iterable[FirstFailure]) -> list[tuple[str, int]]:
    """Return each cause's summary and size, the largest first. It serves pytest, which has no whole run."""
    groups: dict[str, list[FirstFailure]] = {}
    for failure in failures:
        groups.setdefault(failure.general, []).append(failure)
    return [(_summary(group), len(group)) for group in sorted(groups.values(), key=len, reverse=True)]


def first_verdict(case: CaseResult) -> Verdict | None:
    """Return the verdict on what first went wrong in a case. The case must be loaded with its traces."""
    checks = (case.deciding_attempt or Attempt()).checks
    like_the_case = [verdict for verdict in checks if verdict.status == case.status]
    candidates = like_the_case or [verdict for verdict in checks if verdict.status in _NOT_PASSED]
    return min(candidates, key=_position, default=None)


def first_failure(case: CaseResult) -> FirstFailure:
    """Describe what first went wrong in a case that did not pass. The case must be loaded with its traces."""
    if (verdict := first_verdict(case)) is None:
        general, error = "no check's verdict was stored", (case.deciding_attempt or Attempt()).error
        return FirstFailure(general, _first_line(error or case.reason) or general)
    if verdict.kind in _ENDED_EARLY:
        return FirstFailure(verdict.subject, _first_line(verdict.reason))
    if summary := _summary_of_kind(verdict):
        return FirstFailure(summary, summary)
    general = f"{verdict.name}: {verdict.subject}" if verdict.subject else f"{verdict.name} failed"
    return FirstFailure(general, f"{verdict.name}: {_first_line(verdict.reason)}")


def _summary_of_kind(verdict: Verdict) -> str | None:
    if verdict.kind == "wrong_argument":
        tool, _, argument = verdict.subject.partition(".")
        return f"wrong call: {tool}, with another {argument or 'argument'}"
    if verdict.kind == "low_score":
        return f"{verdict.name}: {verdict.subject}"
    return _SUMMARIES[verdict.kind].format(verdict.subject) if verdict.kind in _SUMMARIES else None


def _summary(failures: list[FirstFailure]) -> str:
    return clip(failures[0].specific if len(set(failures)) == 1 else failures[0].general, 200)


def _position(verdict: Verdict) -> tuple[float, bool]:
    """A crash comes first, and then the earliest turn. Within a turn, calls come before the answer that uses them."""
    if verdict.kind in _ENDED_EARLY:
        return -1, False
    is_about_calls = bool(verdict.evidence and verdict.evidence[0].rows)
    if verdict.found_in_turn is None:
        return 0 if is_about_calls else inf, not is_about_calls
    return verdict.found_in_turn, not is_about_calls


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _length(attempt: Attempt | None) -> int:
    """Estimate how many lines the report needs to explain this attempt."""
    wrong = [verdict for verdict in attempt.checks if verdict.status in _NOT_PASSED] if attempt else []
    return sum(1 + sum(1 + len(item.rows) for item in verdict.evidence) for verdict in wrong)
