"""The verdict of a check, its evidence, and the rules that combine several statuses into one.

A check is one condition that an agent's conversation must meet. The judge is a language model that scores the agent's
answers. These types are stored as JSON.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from adk_edd.model.trace import Usage

# `fail` is the agent's fault, `error` means that no decision could be reached, and `pending` waits for a person's
# review.
Status = Literal["pass", "fail", "error", "skipped", "pending"]
STATUSES: tuple[Status, ...] = ("pass", "fail", "error", "skipped", "pending")
_STRONGEST_FIRST: tuple[Status, ...] = ("fail", "error", "pending", "pass")


# This says what went wrong. A verdict that neither failed nor errored has the empty kind.
VerdictKind = Literal[
    "",
    "crashed",  # The agent's own fault ended the conversation.
    "interrupted",  # Something else ended it, such as an outage or a stopped tool.
    "missing_call",
    "extra_call",
    "wrong_argument",
    "wrong_handover",
    "call_out_of_order",
    "call_without_effect",  # The expected write was tried, and did not work.
    "empty_answer",
    "low_score",  # A judge scored a criterion under its threshold.
    "check_failed",  # Any other failure. The verdict's name says which check it was.
    "not_seen",  # The verdict would rest on a part of the trace that is missing.
    "blocked",  # That part was withheld by the provider's filter.
    "not_judged",  # Any other error.
]


@dataclass(frozen=True, slots=True)
class CallReference:
    """Points to one tool call in a trace."""

    tool: str
    turn: int
    step: int


@dataclass(slots=True)
class DiffRow:
    """One line in a comparison of the expected tool calls with the actual ones."""

    # This says how the two sides differ. `allowed` is an extra call that the check permits.
    mark: Literal["same", "changed", "missing", "extra", "allowed"]
    expected: str = ""
    actual: str = ""
    notes: tuple[str, ...] = ()  # There is one note for each argument that differs.
    tool: str = ""
    arguments: tuple[str, ...] = ()  # This names the argument that each note is about.
    call: CallReference | None = None  # A row for a missing call has none.
    # If an expected side effect is missing although its tool was called, this says why that call did not count.
    instead: Literal["", "no_effect", "other_arguments"] = ""


@dataclass(slots=True)
class Evidence:
    """Expected beside actual, so that nobody reruns to find out why."""

    turn: int | None = None
    expected: str | None = None
    actual: str | None = None
    rows: tuple[DiffRow, ...] = ()


@dataclass(slots=True)
class CriterionScore:
    """The judge's score, from 1 to 5, for one criterion of a rubric."""

    criterion: str
    score: int
    threshold: float
    reason: str = ""
    turn: int | None = None


@dataclass(slots=True)
class Verdict:
    """The result of one check on one conversation."""

    name: str
    status: Status
    score: float | None = None
    threshold: float | None = None
    reason: str = ""
    turn: int | None = None  # Turns count from 0, and None means the whole conversation.
    turn_scores: tuple[float | None, ...] = ()  # A metric that is averaged over turns keeps each score here.
    evidence: tuple[Evidence, ...] = ()
    criteria: tuple[CriterionScore, ...] = ()  # These are a judge's scores.
    usage: Usage | None = None  # The judge spent these tokens. A cached verdict costs none.
    model: str | None = None  # This version of the judge answered.
    right_tools: bool | None = None  # This says whether a check on calls would pass if arguments were ignored.
    # For a check on a list, this says whether each item held. A mapping's keys are in sorted order.
    parts: tuple[bool, ...] = ()
    undecided: bool = False  # Code could not decide, and the run's options do not allow asking the judge.
    # The next fields say what went wrong. The text that a verdict rests on is in `evidence`.
    kind: VerdictKind = ""
    subject: str = ""  # It tells two failures of one kind apart: a tool, `tool.argument`, a criterion or a phrase.
    found_in_turn: int | None = None  # `turn` is what the check was about, and this is where it found the fault.
    calls: tuple[CallReference, ...] = ()  # These are the calls that the verdict rests on.
    rule_calls: dict[str, int] = field(default_factory=dict)  # A `rule` gives its name and how many calls it judged.


def combine(statuses: Iterable[Status]) -> Status:
    """Return the status of a whole. It passes only if some part passed, and none failed, errored or is pending."""
    present = set(statuses)
    return next((status for status in _STRONGEST_FIRST if status in present), "skipped")


def status_of(verdicts: Iterable[Verdict]) -> Status:
    """Combine verdicts into one status. If one is undecided, the others cannot make it a pass, so it is skipped."""
    verdicts = list(verdicts)
    status = combine(verdict.status for verdict in verdicts)
    return "skipped" if status == "pass" and any(verdict.undecided for verdict in verdicts) else status
