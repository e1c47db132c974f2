"""The queue as a CSV file with a row for each conversation, and its ratings read back."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from adk_edd.core.errors import InputError
from adk_edd.core.files import read_text, write_text
from adk_edd.core.label import GENERAL_CRITERIA, Label
from adk_edd.core.node import canonical_name
from adk_edd.core.result import Attempt, CaseResult
from adk_edd.core.text import clip, inert
from adk_edd.runner.labels import append
from adk_edd.suite.csv_reader import parse_table
from adk_edd.workflows.review.desk import Decision, Desk, Rating, criteria_of, new_label, own_label, reviewable
from adk_edd.workflows.review.views import timeline

_KEY = "trace-"  # or else a spreadsheet would read a hash such as 12e45 as a number
_CELL_LENGTH = 32_000  # Excel's limit is 32,767
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_RATED = (*map(canonical_name, GENERAL_CRITERIA), "decision", "note")
_COLUMNS = ("case", "conversation", *_RATED, "reviewer", "content")
_DECISIONS: dict[str, Decision] = {
    "approve": "approve",
    "approved": "approve",
    "reject": "reject",
    "rejected": "reject",
}


def export_csv(desk: Desk, cases: Sequence[CaseResult], path: Path) -> None:
    if path.is_file():
        raise InputError(f"{path}: the file is already there, and may hold ratings. Move it, or choose another name.")
    rubrics = [criteria_of(case)[len(GENERAL_CRITERIA) :] for case in cases]
    most = max(map(len, rubrics), default=0)
    numbered = [f"{word} {number}" for number in range(1, most + 1) for word in ("criterion", "score")]
    rows = [["case", "conversation", *GENERAL_CRITERIA, *numbered, "decision", "note", "reviewer", "content"]]
    for case, rubric in zip(cases, rubrics, strict=True):
        asked = [cell for criterion in [*rubric, *[""] * (most - len(rubric))] for cell in (criterion, "")]
        conversation = clip(inert(_transcript(desk.run.load(case).runs[0])), _CELL_LENGTH)
        rows.append([case.id, conversation, *[""] * len(GENERAL_CRITERIA), *asked, "", "", "", _KEY + case.content])
    # Every cell is quoted, so that a program which splits at semicolons cannot start a new one inside it.
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows([map(_as_text, row) for row in rows])
    write_text(path, "\ufeff" + text.getvalue())  # the mark tells Excel that it is UTF-8


def import_csv(desk: Desk, path: Path) -> tuple[list[Label], int]:
    """The new labels, and the number of rows that are not rated yet. One bad row stops all of them."""
    rows, lines = parse_table(read_text(path), str(path), _COLUMNS)
    cases, labels = reviewable(desk.run, desk.run.cases), desk.labels()
    seen: dict[tuple[str, str], int] = {}
    added = []
    for row, line in zip(rows, lines, strict=True):
        cells, place = {canonical_name(heading): str(cell) for heading, cell in row.items()}, f"{path}:{line}"
        if not any(key in _RATED or key.startswith("score_") for key in cells):
            continue
        if (case := cases.get(cells.get("content", "").removeprefix(_KEY))) is None:
            raise InputError(
                f"{place}: its `content` is that of no conversation in the run {desk.run.info.run_id}. "
                "Name the run that the file was exported from, and leave that column as it is."
            )
        reviewer, rating = cells.get("reviewer", desk.reviewer), _rating(cells, case, place)
        if (first := seen.setdefault((case.content, reviewer), line)) != line:
            raise InputError(f"{place}: {reviewer} also rates this conversation on line {first}")
        earlier = own_label(labels.get(case.content, ()), reviewer)
        if earlier is None or Rating(earlier.decision, earlier.scores, earlier.note) != rating:
            added.append(new_label(case, reviewer, rating, labels))
    if added:
        append(desk.labels_file, added)
    return added, len(rows) - len(seen)


def _rating(cells: dict[str, str], case: CaseResult, place: str) -> Rating:
    if (decision := _DECISIONS.get(cells.get("decision", "").lower())) is None:
        given = f"'{cells['decision']}'" if "decision" in cells else "empty"
        raise InputError(f"{place}: the decision is {given}, and must be approve or reject")
    # Some programs keep the apostrophe that marks a cell as text, and some drop it.
    known = {canonical_name(inert(name).lstrip("'")): name for name in criteria_of(case)}
    scores = {}
    for column, cell in cells.items():
        if column.startswith("score_"):
            written = cells.get(column.replace("score", "criterion"), "")
            if (criterion := known.get(canonical_name(written.lstrip("'")))) is None:
                raise InputError(f"{place}: {column.replace('_', ' ')} stands beside no criterion of this case")
        elif column in map(canonical_name, GENERAL_CRITERIA):
            criterion = known[column]
        else:
            continue
        if not re.fullmatch(r"[1-5]([.,]0+)?", cell):
            raise InputError(f"{place}: the score for '{criterion}' is '{cell}', and must be 1, 2, 3, 4 or 5")
        scores[criterion] = int(cell[0])
    note = cells.get("note", "")
    return Rating(decision, scores, note[1:] if note.startswith("'") and _FORMULA.match(note[1:]) else note)


def _transcript(attempt: Attempt) -> str:
    lines = []
    for entry in timeline(attempt):
        text = f"calls {entry['name']}({entry['args']}) → {entry['text']}" if entry["kind"] == "call" else entry["text"]
        who = f"{entry['kind']}, earlier" if entry["who"] == "earlier" else entry["who"]
        files = "".join(f" [attached: {name}]" for name in entry.get("files", ()))
        lines.append(f"{'    ' * entry.get('depth', 0)}{who}: {text}{files}")
    return "\n".join(lines)


def _as_text(cell: str) -> str:
    return f"'{inert(cell)}" if _FORMULA.match(cell) else inert(cell)
