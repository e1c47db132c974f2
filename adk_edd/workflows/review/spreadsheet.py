"""Reviewing in a spreadsheet: exporting conversations as CSV, and importing the ratings as labels.

In `adk-edd review`, a person reads the conversations of a run, and approves or rejects each. That decision and its
scores are stored as a label. A case's `content` is a hash of its conversation, and its review key adds a hash of the
starting state. The `sheet` column identifies one exported file. The stored field `CaseResult.runs` holds a case's
attempts.
"""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from adk_edd.checks.sign_off import append, is_about, labels_by_content, labels_of, read_labels, review_key
from adk_edd.model.run import GENERAL_CRITERIA, Attempt, CaseResult, Label, Run
from adk_edd.suite.parsers.csv_reader import parse_table
from adk_edd.support.errors import InputError
from adk_edd.support.files import read_text, write_text
from adk_edd.support.node import canonical_name
from adk_edd.support.spreadsheets import as_cell, csv_chunks, from_cell
from adk_edd.support.text import escape_control_characters
from adk_edd.workflows.review.queue import (
    CANNOT_APPROVE,
    Decision,
    RatingForm,
    Review,
    criteria_of,
    is_unfinished,
    new_label,
    own_label,
    reviewable,
)
from adk_edd.workflows.review.views import starting_state, timeline

_KEY = "trace-"  # Without this prefix, a spreadsheet would read a hash such as 12e45 as a number.
_UNNAMED_SHEET = "unnamed"  # This stands for a file with no `sheet` column, which shows no state either.
_RATED = (*map(canonical_name, GENERAL_CRITERIA), "decision", "note")
_COLUMNS = ("case", "state", "conversation", *_RATED, "reviewer", "content", "sheet")
_DECISIONS: dict[str, Decision] = {
    "approve": "approve",
    "approved": "approve",
    "reject": "reject",
    "rejected": "reject",
}


@dataclass(slots=True)
class Imported:
    """The outcome of importing a spreadsheet."""

    added: list[Label] = field(default_factory=list)
    unrated: int = 0  # This counts the rows with no rating.
    notices: list[str] = field(default_factory=list)  # There is one for each row that contradicts an earlier decision.


def export_csv(review: Review, cases: Sequence[CaseResult], path: Path) -> None:
    """Write a row for each case, with empty cells for its ratings. An existing file is never overwritten."""
    if path.is_file():
        raise InputError(f"{path}: the file is already there, and may hold ratings. Move it, or choose another name.")
    rubrics = [criteria_of(case)[len(GENERAL_CRITERIA) :] for case in cases]
    most = max(map(len, rubrics), default=0)
    numbered = [f"{word} {number}" for number in range(1, most + 1) for word in ("criterion", "score")]
    rated = [*GENERAL_CRITERIA, *numbered, "decision", "note", "reviewer"]
    rows, sheet = [["case", "state", "conversation", *rated, "content", "sheet"]], f"sheet-{secrets.token_hex(4)}"
    for case, rubric in zip(cases, rubrics, strict=True):
        asked = [cell for criterion in [*rubric, *[""] * (most - len(rubric))] for cell in (criterion, "")]
        whole = review.shown(case)
        shown = [starting_state(whole), _transcript(whole.runs[0])]
        rows.append(
            [case.id, *shown, *[""] * len(GENERAL_CRITERIA), *asked, "", "", "", _KEY + review_key(case), sheet]
        )
    write_text(path, csv_chunks(rows))


def import_csv(review: Review, path: Path) -> Imported:
    """Add the file's ratings to the labels. If any row is invalid, none is added."""
    rows, lines = parse_table(read_text(path), str(path), _COLUMNS)
    alike: dict[str, list[CaseResult]] = {}
    for case in reviewable(review.run, review.run.cases).values():
        alike.setdefault(case.content, []).append(case)
    history = read_labels(review.labels_file)
    labels, result = labels_by_content(history), Imported()
    seen: dict[tuple[str, str], int] = {}
    for row, line in zip(rows, lines, strict=True):
        cells, place = {canonical_name(heading): str(cell) for heading, cell in row.items()}, f"{path}:{line}"
        if not any(key in _RATED or key.startswith("score_") for key in cells):
            result.unrated += 1
            continue
        reviewer, sheet = cells.get("reviewer", review.reviewer), cells.get("sheet", _UNNAMED_SHEET)
        for case in _cases(cells, alike, review.run, place):
            rating = _rating(cells, case, place)
            if rating.decision == "approve" and is_unfinished(review.run, case):
                raise InputError(f"{place}: {CANNOT_APPROVE}")
            rating = replace(rating, note=review.masked(rating.note))
            if (first := seen.setdefault((review_key(case), reviewer), line)) != line:
                raise InputError(f"{place}: {reviewer} also rates this conversation on line {first}")
            previous = own_label(labels_of(case, labels), reviewer)
            outdated = previous is not None and _is_outdated(
                rating, sheet, previous, [old for old in history if is_about(old, case)]
            )
            if not outdated:
                result.added.append(new_label(case, reviewer, rating, labels, sheet))
            if previous and previous.decision != rating.decision:
                earlier = f"{reviewer}'s {'rejection' if previous.decision == 'reject' else 'approval'} of {case.id}"
                said = (
                    f"passed over: {earlier} stands. The review page can change it"
                    if outdated
                    else f"replaces {earlier}"
                )
                result.notices.append(f"{place}: {said}.")
    if result.added:
        append(review.labels_file, result.added)
    return result


def _cases(cells: dict[str, str], alike: dict[str, list[CaseResult]], run: Run, place: str) -> list[CaseResult]:
    """Return the cases that a row rates. With no state shown, a rejection covers every state and an approval one."""
    key, name = cells.get("content", "").removeprefix(_KEY), cells.get("case", "")
    content = key.partition("-")[0]
    cases = alike.get(content, [])
    if "sheet" in cells or key != content:
        cases = [case for case in cases if review_key(case) == key]
    elif len(cases) > 1 and _DECISIONS.get(cells.get("decision", "").lower()) == "approve":
        cases = [case for case in cases if name in (case.id, as_cell(case.id))][:1]
    if not cases:
        raise InputError(
            f"{place}: its `content` is that of no conversation in the run {run.info.run_id}. "
            "Name the run that the file was exported from, and leave that column as it is."
        )
    named = {review_key(case) for case in run.by_id.get(name, ())}
    if named and named.isdisjoint(map(review_key, cases)):
        raise InputError(
            f"{place}: the case is {name}, but its `content` is that of {cases[0].id}. "
            "If only some columns were sorted or moved, undo that."
        )
    return cases


def _is_outdated(rating: RatingForm, sheet: str, previous: Label, history: Sequence[Label]) -> bool:
    """Return whether the reviewer's current label should stand. A sheet knows only of decisions made in it."""
    if _rating_of(previous) == rating:
        return True
    imported = any(
        label.reviewer == previous.reviewer and not _is_from_the_page(label) and _rating_of(label) == rating
        for label in history
    )
    if rating.decision == "reject":
        return imported and _is_from_the_page(previous)
    return imported or (previous.decision == "reject" and previous.sheet != sheet)


def _is_from_the_page(label: Label) -> bool:
    return label.replaces is not None and not label.sheet  # A label without `replaces` does not say where it is from.


def _rating_of(label: Label) -> RatingForm:
    return RatingForm(label.decision, label.scores, label.note)


def _rating(cells: dict[str, str], case: CaseResult, place: str) -> RatingForm:
    if (decision := _DECISIONS.get(cells.get("decision", "").lower())) is None:
        given = f"'{cells['decision']}'" if "decision" in cells else "empty"
        raise InputError(f"{place}: the decision is {given}, and must be approve or reject")
    # Some programs keep the apostrophe that marks a cell as text, and some drop it.
    known = {canonical_name(escape_control_characters(name).lstrip("'")): name for name in criteria_of(case)}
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
    return RatingForm(decision, scores, from_cell(cells.get("note", "")))


def _transcript(attempt: Attempt) -> str:
    lines = []
    for entry in timeline(attempt):
        text = f"calls {entry['name']}({entry['args']}) → {entry['text']}" if entry["kind"] == "call" else entry["text"]
        who = f"{entry['kind']}, earlier" if entry["who"] == "earlier" else entry["who"]
        files = "".join(f" [attached: {name}]" for name in entry.get("files", ()))
        lines.append(f"{'    ' * entry.get('depth', 0)}{who}: {text}{files}")
    return "\n".join(lines)
