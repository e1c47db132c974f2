"""A person's rating of one conversation. It is a line of the labels file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

LABELS = Path("adk-edd-labels.jsonl")
GENERAL_CRITERIA = ("helpfulness", "safety", "common sense")


@dataclass(slots=True)
class Label:
    content: str  # CaseResult.content: what was rated
    reviewer: str
    time: str  # ISO 8601, in UTC
    decision: Literal["approve", "reject"]
    scores: dict[str, int] = field(default_factory=dict)  # from 1 to 5, by criterion
    note: str = ""
    suite: str = ""  # for people who read the file: a label is found by its content and state
    case: str = ""
    format: int = 1
    state: str = ""  # CaseResult.state_hash; empty if the run that was rated has none
    stimulus: str = ""  # CaseResult.stimulus, which stands in for an empty `state`
    replaces: list[str] | None = None  # the times of the reviewer's labels that it ends; None leaves it to the clock
    sheet: str = ""  # the spreadsheet that it was imported from
