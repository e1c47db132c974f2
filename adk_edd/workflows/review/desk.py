"""One reviewer's queue, and the rules of a rating."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from adk_edd.checks.scoring import COMPLETES
from adk_edd.core.errors import InputError
from adk_edd.core.label import GENERAL_CRITERIA, Label
from adk_edd.core.node import canonical_name
from adk_edd.core.result import CaseResult, Run
from adk_edd.runner.labels import append, current, moment, read_labels

Decision = Literal["approve", "reject"]


@dataclass(frozen=True, slots=True)
class Rating:
    decision: Decision
    scores: dict[str, int]
    note: str = ""


def criteria_of(case: CaseResult) -> list[str]:
    """A rubric that names a general criterion does not ask for it twice."""
    distinct: dict[str, str] = {}
    for criterion in (*GENERAL_CRITERIA, *case.rubric):
        distinct.setdefault(canonical_name(criterion), criterion)
    return list(distinct.values())


def reviewable(run: Run, cases: Iterable[CaseResult]) -> dict[str, CaseResult]:
    """By content, so that cases with the same conversation are rated once. Half a conversation is not rated."""
    found: dict[str, CaseResult] = {}
    for case in cases:
        maybe_cut_short = any(key.startswith(f"{COMPLETES}:") for key in case.tally)
        if case.content and not (maybe_cut_short and run.load(case).runs[0].error):
            found.setdefault(case.content, case)
    return found


def own_label(labels: Iterable[Label], reviewer: str) -> Label | None:
    return next((label for label in labels if label.reviewer == reviewer), None)


def new_label(case: CaseResult, reviewer: str, rating: Rating, labels: Mapping[str, Sequence[Label]]) -> Label:
    time = datetime.now(UTC)
    if earlier := own_label(labels.get(case.content, ()), reviewer):  # it may come from a clock that runs ahead
        time = max(time, moment(earlier).astimezone(UTC) + timedelta(microseconds=1))
    stamp = time.isoformat(timespec="microseconds")
    return Label(case.content, reviewer, stamp, rating.decision, rating.scores, rating.note, case.suite, case.id)


@dataclass(slots=True)
class Desk:
    run: Run
    queue: dict[str, CaseResult]  # by content
    reviewer: str
    labels_file: Path
    regressions: Path | None = None  # None is a file beside each case's suite
    adk_web: str | None = None  # None is ADK's default address, if the run is stored for it on this machine

    def labels(self) -> dict[str, list[Label]]:
        """Read each time, because other reviewers add to the file."""
        return current(read_labels(self.labels_file))

    def waiting(self) -> list[CaseResult]:
        labels = self.labels()
        return [case for content, case in self.queue.items() if content not in labels]

    def rate(self, case: CaseResult, rating: Rating) -> None:
        criteria = criteria_of(case)
        if unknown := sorted(rating.scores.keys() - criteria):
            raise InputError(f"'{unknown[0]}' is not a criterion of this case")
        if unrated := [name for name in criteria if not 1 <= rating.scores.get(name, 0) <= 5]:
            raise InputError(f"'{unrated[0]}' needs a score from 1 to 5")
        if rating.decision == "reject" and not rating.note.strip():
            raise InputError("a rejection needs a note that says what is wrong")
        tidy = Rating(rating.decision, {name: rating.scores[name] for name in criteria}, rating.note.strip())
        append(self.labels_file, [new_label(case, self.reviewer, tidy, self.labels())])
