"""The file of `--csv`: a run as a table with one row for each case, for a spreadsheet or a database.

A run is one invocation of the tool over many test cases. An attempt is one execution of a case, and the deciding
attempt is the one that best explains its status.
"""

from itertools import chain
from pathlib import Path

from adk_edd.analysis.causes import first_verdict
from adk_edd.model.run import Attempt, CaseResult, Run
from adk_edd.model.verdict import Status
from adk_edd.runner.outcome import PARAMETERS, SELECTION
from adk_edd.support.files import write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.spreadsheets import csv_chunks

COLUMNS = (
    *("suite", "id", "status", "tier", "category", "tags", "attempts", "attempts_passed"),
    *("failed_checks", "unjudged_checks", "reason", "turn", "input", "answer", "tools_called"),
    *("input_tokens", "output_tokens", "seconds", "source", "run_id"),
)
# A file of ours is recognised by these first headings, so that a later run may replace it.
FILE_START = "".join(csv_chunks([COLUMNS[:8]])).rstrip()


def write_csv(run: Run, path: Path) -> None:
    """Write a row for each case. Only one case's traces are in memory at a time."""
    redact = Redactor()
    rows = (_row(case) | {"run_id": run.info.run_id} for case in run.full_cases())
    write_text(path, csv_chunks(chain([COLUMNS], ([redact(str(row[name])) for name in COLUMNS] for row in rows))))


def _row(case: CaseResult) -> dict[str, str | int]:
    attempt = case.deciding_attempt or Attempt()
    verdict = first_verdict(case) if case.status in ("fail", "error") else None
    turn = verdict.found_in_turn if verdict else None
    # An empty cell is an unknown figure. A zero would lower the column's average.
    has_tokens = case.usage.unreported == 0 and case.usage.total > 0
    return {
        "suite": case.suite,
        "id": case.id,
        "status": case.status,
        "tier": case.tier,
        "category": case.category,
        "tags": ", ".join(case.tags),
        "attempts": len(case.outcomes),
        "attempts_passed": case.outcomes.count("pass"),
        "failed_checks": _checks_with(case, "fail"),
        "unjudged_checks": _checks_with(case, "error"),
        "reason": f"{verdict.name}: {verdict.reason}" if verdict else case.reason,
        "turn": "" if turn is None else turn + 1,
        "input": "\n".join(each.input for each in attempt.turns),
        "answer": attempt.turns[turn].answer if turn is not None and attempt.turns[turn:] else attempt.answer,
        "tools_called": ", ".join(case.tools_called),
        "input_tokens": case.usage.input if has_tokens else "",
        "output_tokens": case.usage.output if has_tokens else "",
        "seconds": f"{case.seconds:.3f}" if case.seconds else "",
        # The description of a stored conversation is its place in the source.
        "source": case.description if case.was_stored else case.file,
    }


def _checks_with(case: CaseResult, status: Status) -> str:
    return ", ".join(sorted(case.checks_with(status) - {SELECTION, PARAMETERS}))
