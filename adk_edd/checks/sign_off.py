"""Human sign-off of tier 3 cases: the file of reviewers' labels, and the verdicts that follow from them.

A label approves or rejects one conversation, and is looked up by a hash of that conversation's content.

A tier 3 case is a test that also needs a person's approval, which counts only at the `release` stage. A case's
`content` is that hash for its first attempt (execution), and `contents` holds one for every attempt. The stored field
`CaseResult.runs` holds a case's attempts. `state_hash` hashes the starting state, and `stimulus` all that the agent was
given.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from adk_edd.checks.scoring import SIGN_OFF, WAITING
from adk_edd.model.request import Request
from adk_edd.model.run import LABELS, Attempt, CaseResult, CheckStatus, Label, Run
from adk_edd.model.verdict import Verdict, combine, status_of
from adk_edd.support.data import digest, type_adapter
from adk_edd.support.errors import InputError, require_supported_format
from adk_edd.support.files import append_lines, lock, os_errors_as_input_errors, read_text

FORMAT = 1  # This is the version of the labels file's format.
# This is the reason given for skipping the sign-off of a case's later attempts.
UNREVIEWED = "only the first run is reviewed"
SCORES = range(1, 6)  # A reviewer may give these scores.
_NO_STATE = digest({})
_MERGE_MARKER = re.compile(r"(<{7}|={7}|>{7}|\|{7})( |$)")
_DECIDED_BY_LABELS = {(SIGN_OFF, status) for status in ("pending", "pass", "fail")}


def read_labels(path: Path) -> list[Label]:
    """Read the labels file. A line that cannot be read is an error, because it may be a rejection."""
    if not path.exists():
        return []
    with os_errors_as_input_errors(path, "read"), path.open("rb") as file:
        lock(file)  # The lock keeps us from seeing half of another process's write.
        text = read_text(path)
    # Both sides of a merge conflict only added lines, so the two together are the right merge.
    lines = enumerate(text.split("\n"), 1)
    return [_parse(line, f"{path}:{n}") for n, line in lines if line.strip() and not _MERGE_MARKER.match(line)]


def append(path: Path, labels: Iterable[Label]) -> None:
    """Add labels to the end of the file."""
    append_lines(path, "".join(f"{json.dumps(asdict(label), ensure_ascii=False)}\n" for label in labels), "labels")


def label_time(label: Label) -> datetime:
    """Return the time of a label. One with no time zone is in UTC."""
    time = datetime.fromisoformat(label.time)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def review_key(case: CaseResult) -> str:
    """Return a key that is equal for cases that one rating covers: the same conversation from the same state."""
    return case.content if case.state_hash in ("", _NO_STATE) else f"{case.content}-{case.state_hash}"


def labels_by_content(labels: Iterable[Label]) -> dict[str, list[Label]]:
    """Group labels by conversation, oldest first.

    Of a reviewer's labels that have no `replaces`, only the latest is kept, and a tie goes to the rejection.
    """
    kept: dict[str, dict[str | int, Label]] = {}
    for number, label in enumerate(sorted(labels, key=lambda label: (label_time(label), label.decision == "reject"))):
        kept.setdefault(label.content, {})[label.reviewer if label.replaces is None else number] = label
    return {content: list(found.values()) for content, found in kept.items()}


def unreplaced(case: CaseResult, by_content: Mapping[str, Sequence[Label]]) -> list[Label]:
    """Return the case's labels that no later one replaces. Merged copies of the file can leave a reviewer several."""
    labels = [label for label in by_content.get(case.content, ()) if is_about(label, case)]
    replaced = {(label.reviewer, time) for label in labels for time in label.replaces or () if time != label.time}
    return [label for label in labels if (label.reviewer, label.time) not in replaced]


def labels_of(case: CaseResult, by_content: Mapping[str, Sequence[Label]]) -> list[Label]:
    """Return the label that counts for each reviewer. Only a label that replaces a rejection lifts it."""
    counting: dict[str, Label] = {}
    for label in unreplaced(case, by_content):
        earlier = counting.get(label.reviewer)
        if earlier is None or earlier.decision == "approve" or label.decision == "reject":
            counting[label.reviewer] = label
    return list(counting.values())


def is_about(label: Label, case: CaseResult) -> bool:
    """Return whether the label was given to this case's conversation and starting state."""
    if label.content != case.content:
        return False
    if not case.state_hash:
        return True
    if label.state:
        return label.state == case.state_hash
    # The reviewer was shown no state. Their rejection holds for any, and their approval for the case they saw.
    return label.decision == "reject" or label.stimulus in ("", case.stimulus)


def sign_off(labels: Sequence[Label]) -> Verdict:
    """The verdict on one conversation, from its current labels."""
    if rejections := [label for label in labels if label.decision == "reject"]:
        reasons = (f"rejected by {label.reviewer}{': ' if label.note else ''}{label.note}" for label in rejections)
        return Verdict(SIGN_OFF, "fail", reason="; ".join(reasons), kind="check_failed", subject="rejected")
    if labels:
        return Verdict(SIGN_OFF, "pass", reason=f"approved by {', '.join(label.reviewer for label in labels)}")
    return Verdict(SIGN_OFF, "pending", reason=WAITING)


def labels_for(request: Request) -> dict[str, list[Label]]:
    """Return the labels that a run needs. Below `release` none counts, so a broken file stops nothing."""
    return labels_by_content(read_labels(request.labels or LABELS)) if request.stage == "release" else {}


def with_sign_off(case: CaseResult, by_content: Mapping[str, Sequence[Label]]) -> CaseResult:
    """Return the case with its sign-off verdicts. Only tier 3 at `release` has any, and other cases are unchanged."""
    unreviewable = case.contents[:1] == ("",)
    if not (unreviewable or _has_a_sign_off(case)):
        return case
    contents = (case.content, *case.contents[1:])
    verdicts = [sign_off(labels_of(replace(case, content=content), by_content)) for content in contents]
    rejected = tuple(dict.fromkeys(c for c, v in zip(contents, verdicts, strict=True) if v.status == "fail"))
    # Only the first attempt waits for an approval, but a rejection counts in any attempt, once for each conversation.
    for place, verdict in enumerate(verdicts):
        is_a_new_rejection = verdict.status == "fail" and contents[place] not in contents[:place]
        if (place or unreviewable) and not is_a_new_rejection:
            verdicts[place] = Verdict(SIGN_OFF, "skipped", reason=UNREVIEWED)
    statuses = [verdict.status for verdict in verdicts if verdict.status != "skipped"]
    tally = {key: count for key, count in case.tally.items() if key not in _DECIDED_BY_LABELS}
    attempts = [*case.runs, *case.reruns]
    attempts[: len(verdicts)] = map(_with_sign_off, attempts, verdicts)
    status = combine([case.by_checks or combine(case.outcomes), *statuses])
    return replace(
        case,
        status=combine([status, "error"]) if unreviewable else status,
        runs=attempts[: len(case.runs)],
        reruns=attempts[len(case.runs) :],
        tally=tally | {CheckStatus(SIGN_OFF, status): 1 for status in statuses},
        rejected=rejected,
    )


def _has_a_sign_off(case: CaseResult) -> bool:
    return any(key in case.tally for key in _DECIDED_BY_LABELS)


def _with_sign_off(attempt: Attempt, verdict: Verdict) -> Attempt:
    if verdict.status == "skipped" and all(c.status == "skipped" for c in attempt.checks if c.name == SIGN_OFF):
        return attempt
    checks = [*(check for check in attempt.checks if check.name != SIGN_OFF), verdict]
    return replace(attempt, checks=checks, status=status_of(checks))


def with_labels(run: Run, labels: Iterable[Label]) -> Run:
    """Return the run as signed off by these labels alone. An approval that was since deleted is pending again."""
    by_content = labels_by_content(labels)
    signed = run
    if run.info.stage == "release" or any(map(_has_a_sign_off, run.cases)):
        cases = [with_sign_off(case, by_content) for case in run.cases]
        signed = Run(run.info, cases, lambda case: with_sign_off(run.load(case), by_content))
    uncounted = {
        case.key: rejections
        for case in signed.cases
        if not case.rejected
        if (rejections := [label for label in labels_of(case, by_content) if label.decision == "reject"])
    }
    return replace(signed, uncounted_rejections=uncounted)


def _parse(line: str, place: str) -> Label:
    try:
        label: Label = type_adapter(Label).validate_json(line, strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid":
            cause = "the line is cut short" if "EOF" in problem["msg"] else "not valid JSON"
            raise InputError(
                f"{place}: {cause}, and it may be a rejection. Fix it, or delete it and rate that case again."
            ) from None
        key = ".".join(map(str, problem["loc"]))
        raise InputError(f"{place}: not a label: {f'{key}: ' if key else ''}{problem['msg']}") from None
    require_supported_format(label.format, FORMAT, place, "label")
    if not label.content.strip() or not label.reviewer.strip():
        raise InputError(f"{place}: a label needs its content and its reviewer")
    for criterion, score in label.scores.items():
        if score not in SCORES:
            raise InputError(f"{place}: the score for '{criterion}' is {score}, and must be from 1 to 5")
    try:
        label_time(label)
    except ValueError:
        raise InputError(f"{place}: the time '{label.time}' is not ISO 8601, such as 2026-01-31T09:30:00Z") from None
    return label
