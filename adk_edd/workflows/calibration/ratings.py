"""Loading people's scores, and any judge's scores beside them, from a reviewed run or from an external file.

`adk-edd calibrate` compares the two, to decide whether the judge, a language model that scores conversations from 1 to
5, can be trusted. A label is one reviewer's stored rating. The stored field `CaseResult.runs` holds a case's attempts.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low
from typing import Annotated

from pydantic import Field

from adk_edd.model.run import Label, Run
from adk_edd.model.trace import Trace, TurnTrace
from adk_edd.model.values import FilledText, Integer, Text, read
from adk_edd.suite.parsers.documents import read_document
from adk_edd.support.data import digest
from adk_edd.support.files import read_text
from adk_edd.support.node import Node, canonical_name
from adk_edd.workflows.calibration.sampling import judge_scores, labelled

# These are the columns of an external file of ratings.
COLUMNS = ("input", "answer", "criterion", "human_score", "judge_score", "reviewer")
_Score = Annotated[Integer, Field(ge=1, le=5)]


def criterion_key(text: str) -> str:
    """Return a normalised name for a criterion, which ignores letter case, spacing and a final full stop."""
    return canonical_name(unicodedata.normalize("NFKC", text).strip().rstrip("."))


@dataclass(slots=True)
class PairedScores:
    """People's scores and the judge's score for one criterion of one conversation."""

    criterion: str
    people: dict[str, int] = field(default_factory=dict)
    judge: int | None = None
    reason: str = ""  # This is the judge's reason.

    @property
    def human(self) -> int:
        """The people's median score, or the lower of the middle two."""
        return median_low(self.people.values())


@dataclass(slots=True)
class RatedConversation:
    """A conversation with its scores by criterion."""

    name: str
    trace: Trace
    scores: dict[str, PairedScores] = field(default_factory=dict)
    judge_versions: set[str] = field(default_factory=set)
    problem: str | None = None  # This says why the judge gave no scores.

    def scores_for(self, criterion: str) -> PairedScores:
        """Return the scores of a criterion, adding an empty entry if it is new."""
        return self.scores.setdefault(criterion_key(criterion), PairedScores(criterion))


def is_external_ratings(path: Path) -> bool:
    """Return whether the file holds external ratings, rather than the labels that `review` writes."""
    text = read_text(path)
    return bool(text.strip()) and (
        path.suffix.lower() != ".jsonl" or '"decision"' not in text or '"human_score"' in text
    )


def from_run(run: Run, labels: Sequence[Label], *, with_scores: bool) -> list[RatedConversation]:
    """Return the run's conversations that reviewers scored. `with_scores` adds the judge's stored scores."""
    found = []
    for case, of_case in labelled(run, labels):
        conversation = RatedConversation(f"{case.suite}:{case.id}", run.load(case).runs[0])
        for label in of_case:
            for criterion, score in label.scores.items():
                conversation.scores_for(criterion).people[label.reviewer] = score
        # A criterion that was asked of several turns is as good as its worst.
        for scored in sorted(judge_scores(run, case) if with_scores else (), key=lambda s: -s.score):
            if paired := conversation.scores.get(criterion_key(scored.criterion)):
                paired.judge, paired.reason = scored.score, scored.reason
                conversation.judge_versions = case.judged_by
        found.append(conversation)
    return [conversation for conversation in found if conversation.scores]


def from_file(path: Path, *, with_scores: bool) -> list[RatedConversation]:
    """Read external ratings from CSV or JSON Lines. `with_scores` uses the file's `judge_score` column."""
    found: dict[str, RatedConversation] = {}
    rows = [(row, _cells(row)) for row in read_document(path, COLUMNS).items()]
    with_scores = with_scores and any("judge_score" in cells for _, cells in rows)
    for number, (row, cells) in enumerate(rows, 1):
        for column in ("criterion", "human_score", "input", *(["judge_score"] if with_scores else [])):
            if column not in cells:
                row.fail(f"'{column}' is missing" + (", though other rows have one" if column == "judge_score" else ""))
        turn = TurnTrace(read(cells["input"], Text), answer=read(cells["answer"], Text) if "answer" in cells else "")
        if (key := digest([turn.input, turn.answer])) not in found:
            found[key] = RatedConversation(row.place, Trace([turn]))
        paired = found[key].scores_for(read(cells["criterion"], FilledText).strip())
        reviewer = read(cells["reviewer"], Text) if "reviewer" in cells else f"row {number}"
        paired.people[reviewer] = read(cells["human_score"], _Score)
        paired.judge = read(cells["judge_score"], _Score) if with_scores else None
    if rows and not any("answer" in cells for _, cells in rows):
        rows[0][0].fail("'answer' is missing")
    return list(found.values())


def _cells(row: Node) -> dict[str, Node]:
    """Other people's files have other columns too."""
    return {canonical_name(key): cell for key, cell in row.entries().items() if not cell.is_blank}
