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
    suite: str = ""  # for people who read the file: a label is found by its content alone
    case: str = ""
    format: int = 1
