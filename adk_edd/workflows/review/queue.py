"""The queue of conversations that one person reviews, and validating and saving that person's ratings as labels.

In `adk-edd review`, a person reads the conversations of a run, and approves or rejects each. That decision and its
scores are stored as a label. A case's `content` is a hash of its conversation, and its review key adds a hash of the
starting state. A tier 3 case is one that needs such an approval. The stored field `CaseResult.runs` holds a case's
attempts. A regression case is a new test made from a rejected conversation.
"""

import getpass
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from adk_edd.checks.scoring import COMPLETES
from adk_edd.checks.sign_off import (
    append,
    label_time,
    labels_by_content,
    labels_of,
    read_labels,
    review_key,
    unreplaced,
)
from adk_edd.model.run import GENERAL_CRITERIA, CaseResult, Label, Run
from adk_edd.report.failures import first_reason
from adk_edd.runner.runs import find_run
from adk_edd.support import recording
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.support.files import HOME
from adk_edd.support.node import canonical_name
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.references import env_values
from adk_edd.workflows.calibration.sampling import pick

Decision = Literal["approve", "reject"]
CANNOT_APPROVE = "this conversation did not finish, so it cannot be approved"
_OPENING_LENGTH = 120


@dataclass(frozen=True, slots=True)
class RatingForm:
    """What a reviewer fills in for one conversation."""

    decision: Decision
    scores: dict[str, int]
    note: str = ""


def criteria_of(case: CaseResult) -> list[str]:
    """Return what a reviewer scores: the general criteria, then the case's rubric, without repeats."""
    distinct: dict[str, str] = {}
    for criterion in (*GENERAL_CRITERIA, *case.rubric):
        distinct.setdefault(canonical_name(criterion), criterion)
    return list(distinct.values())


def reviewable(run: Run, cases: Iterable[CaseResult]) -> dict[str, CaseResult]:
    """Return the cases with a finished conversation, by `review_key`, so that identical ones are rated once."""
    found: dict[str, CaseResult] = {}
    for case in cases:
        maybe_cut_short = any(check == COMPLETES for check, _ in case.tally)
        if case.content and not (maybe_cut_short and run.load(case).runs[0].error):
            found.setdefault(review_key(case), case)
    return found


def is_unfinished(run: Run, case: CaseResult) -> bool:
    """Return whether a turn of a stored conversation broke off. What is there can be rejected, but not approved."""
    return COMPLETES in case.checks_with("fail", "error") and any(t.cut_short for t in run.load(case).runs[0].turns)


def own_label(labels: Iterable[Label], reviewer: str) -> Label | None:
    """Return this reviewer's label among these, if there is one."""
    return next((label for label in labels if label.reviewer == reviewer), None)


def new_label(
    case: CaseResult, reviewer: str, rating: RatingForm, labels: Mapping[str, Sequence[Label]], sheet: str = ""
) -> Label:
    """Build the label for a rating. It replaces the reviewer's earlier labels of that conversation."""
    # An earlier label may come from a clock that runs ahead.
    earlier = [label_time(label) for label in labels.get(case.content, ()) if label.reviewer == reviewer]
    time = max([datetime.now(UTC), *(then.astimezone(UTC) + timedelta(microseconds=1) for then in earlier)])
    return Label(
        case.content,
        reviewer,
        time.isoformat(timespec="microseconds"),
        rating.decision,
        rating.scores,
        rating.note,
        case.suite,
        case.id,
        state=case.state_hash,
        stimulus=case.stimulus,
        replaces=[label.time for label in unreplaced(case, labels) if label.reviewer == reviewer],
        sheet=sheet,
    )


class UnseenRejection(InputError):
    """An approval would replace a rejection that its page did not show."""


@dataclass(slots=True)
class Review:
    """One reviewer's work on one run."""

    run: Run
    queue: dict[str, CaseResult]  # The key is the case's `review_key`.
    reviewer: str
    labels_file: Path
    # Regression cases are added to this file. None means a file beside each case's suite.
    regressions: Path | None = None
    # Links point to `adk web` at this URL. None means ADK's default address, if the run is stored locally.
    adk_web: str | None = None
    left_out: Sequence[tuple[CaseResult, str]] = ()  # These have no whole conversation, for the reason given.
    # The ratings are meant to calibrate the judge, so no verdict is shown until the reviewer has rated.
    is_blind: bool = False
    _openings: dict[str, str] = field(default_factory=dict)

    @property
    def identity(self) -> str:
        """A hash that changes if ratings would be saved under another name, to another file, or for another run."""
        return digest([self.reviewer, str(self.labels_file.resolve()), self.run.info.run_id])

    def labels(self) -> dict[str, list[Label]]:
        """Return the current labels. The file is read each time, because other reviewers add to it."""
        return labels_by_content(read_labels(self.labels_file))

    def shown(self, case: CaseResult) -> CaseResult:
        """Return the case with its traces, masked. A run that an earlier release stored may hold more than today's."""
        return Redactor().data(self.run.load(case))

    def opening(self, case: CaseResult) -> str:
        """Return the start of the user's first message, masked. It is kept, as the page asks after each rating."""
        if case.content not in self._openings:
            first = next((turn.input for turn in self.run.load(case).runs[0].turns if turn.input.strip()), "")
            self._openings[case.content] = " ".join(Redactor()(first).split())[:_OPENING_LENGTH]
        return self._openings[case.content]

    def masked(self, note: str) -> str:
        """Mask credentials in a reviewer's note, which will be committed. The agent's .env is read just for this."""
        added: dict[str, str] = {}
        with suppress(OSError, ValueError):
            added = env_values(Path(self.run.info.agent))
        try:
            os.environ.update(added)
            return Redactor()(note)
        finally:
            for name in added:
                os.environ.pop(name, None)

    def waiting(self) -> list[CaseResult]:
        """Return the cases that nobody has rated yet."""
        labels = self.labels()
        return [case for case in self.queue.values() if not labels_of(case, labels)]

    def rate(self, case: CaseResult, rating: RatingForm, shown: str | None) -> None:
        """Validate a rating and save it.

        `shown` is the time of this reviewer's earlier label as their page had it. It is empty if there was none, and
        None if unknown.
        """
        if rating.decision == "approve" and is_unfinished(self.run, case):
            raise InputError(CANNOT_APPROVE)
        criteria = criteria_of(case)
        if unknown := sorted(rating.scores.keys() - criteria):
            raise InputError(f"'{unknown[0]}' is not a criterion of this case")
        if unrated := [name for name in criteria if not 1 <= rating.scores.get(name, 0) <= 5]:
            raise InputError(f"'{unrated[0]}' needs a score from 1 to 5")
        if rating.decision == "reject" and not rating.note.strip():
            raise InputError("a rejection needs a note that says what is wrong")
        tidy = RatingForm(
            rating.decision, {name: rating.scores[name] for name in criteria}, self.masked(rating.note.strip())
        )
        labels = self.labels()
        earlier = own_label(labels_of(case, labels), self.reviewer)
        if earlier and (earlier.decision, rating.decision) == ("reject", "approve") and shown != earlier.time:
            raise UnseenRejection("You have rejected this in another tab or a spreadsheet, and that stands.")
        append(self.labels_file, [new_label(case, self.reviewer, tidy, labels)])


def open_review(
    reference: str | None, path: Path, sample: int | None, reviewer: str | None, suite: Path | None, url: str | None
) -> Review:
    """Build the queue: the run's tier 3 cases, all that `score` judged, or a sample of the given size.

    Labels are saved to `path`, and regression cases to `suite`.
    """
    if url and not url.startswith(("http://", "https://")):
        raise InputError(f"--adk-web is '{url}', and must start with http:// or https://")
    if suite and suite.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{suite}: --regressions must be a .yaml file")
    run, labels = find_run(reference), read_labels(path)
    if sample:
        cases = _sample(run, labels, sample, path)
    elif run.info.scored_of is None:
        cases = [case for case in run.cases if case.tier == 3]
    else:
        cases = sorted((case for case in run.cases if case.status != "skipped"), key=lambda case: case.status != "fail")
    queue = reviewable(run, cases)
    left_out = [(case, first_reason(run.load(case))) for case in cases if review_key(case) not in queue]
    return Review(run, queue, (reviewer or "").strip() or _whoami(), path, suite, url, left_out, is_blind=bool(sample))


def _sample(run: Run, labels: Sequence[Label], size: int, labels_file: Path) -> list[CaseResult]:
    """Return the sample to rate. It is kept until all of it is rated, since each new label would change the pick."""
    path = HOME / "samples" / f"{digest([run.info.run_id, size, str(labels_file.resolve())])}.json"
    by_key, by_content = {review_key(case): case for case in reversed(run.cases)}, labels_by_content(labels)
    earlier = [by_key[key] for key in (recording.load(path) or {}).get("cases", ()) if key in by_key]
    if not all(labels_of(case, by_content) for case in earlier):
        return earlier
    picked = pick(run, labels, size)
    with suppress(InputError):  # A folder that cannot be written must not stop the review.
        recording.save(path, {"cases": list(map(review_key, picked))})
    return picked


def _whoami() -> str:
    with suppress(OSError):
        git = subprocess.run(["git", "config", "user.name"], capture_output=True, encoding="utf-8", errors="replace")
        if name := git.stdout.strip():
            return name
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        raise InputError("cannot tell who you are: pass --reviewer NAME") from None
