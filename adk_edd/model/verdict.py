"""What a check concludes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from adk_edd.model.trace import Usage

Status = Literal["pass", "fail", "error", "skipped", "pending"]
STATUSES: tuple[Status, ...] = ("pass", "fail", "error", "skipped", "pending")
_STRONGEST_FIRST: tuple[Status, ...] = ("fail", "error", "pending", "pass")


@dataclass(slots=True)
class DiffRow:
    """One line of two aligned trajectories. `allowed` is an extra call that the match type permits."""

    mark: Literal["same", "changed", "missing", "extra", "allowed"]
    expected: str = ""
    actual: str = ""
    notes: tuple[str, ...] = ()  # one for each differing argument


@dataclass(slots=True)
class Evidence:
    """Expected beside actual, so that nobody reruns to find out why."""

    turn: int | None = None
    expected: str | None = None
    actual: str | None = None
    rows: tuple[DiffRow, ...] = ()


@dataclass(slots=True)
class CriterionScore:
    criterion: str
    score: int
    threshold: float
    reason: str = ""
    turn: int | None = None


@dataclass(slots=True)
class Verdict:
    name: str
    status: Status
    score: float | None = None
    threshold: float | None = None
    reason: str = ""
    turn: int | None = None  # counted from 0; None is the whole conversation
    turn_scores: tuple[float | None, ...] = ()  # for a metric that is averaged over turns
    evidence: tuple[Evidence, ...] = ()
    criteria: tuple[CriterionScore, ...] = ()  # a judge's scores
    usage: Usage | None = None  # what the judge spent; nothing when its verdict was cached
    model: str | None = None  # the judge's version that answered
    right_tools: bool | None = None  # of a check on calls: whether it would pass with the arguments ignored
    parts: tuple[bool, ...] = ()  # of a check on a list: whether each item held. A mapping's keys are in sorted order.
    undecided: bool = False  # a rule left it for the judge, which this stage does not ask


def combine(statuses: Iterable[Status]) -> Status:
    """The status of a whole: a pass needs one part that passed, and none that failed, errored or waits."""
    present = set(statuses)
    return next((status for status in _STRONGEST_FIRST if status in present), "skipped")


def status_of(verdicts: Iterable[Verdict]) -> Status:
    """An undecided check was selected, so the others cannot pass without it."""
    verdicts = list(verdicts)
    status = combine(verdict.status for verdict in verdicts)
    return "skipped" if status == "pass" and any(verdict.undecided for verdict in verdicts) else status
