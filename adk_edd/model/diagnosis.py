"""Filling in the fields that say what went wrong in a verdict: its kind, its subject, its turn and its calls.

Reports group and order failures by these fields, so the wording of a verdict's reason can change freely.

A verdict is the result of one check on an agent's conversation. Its `kind` classifies the failure, and its `subject`
names the tool, argument or phrase concerned. Its evidence may hold rows that align the expected tool calls with the
actual ones, and a row's `mark` says how the two differ. A hand-over is ADK's transfer of the conversation to another
agent.
"""

import re
from collections.abc import Iterator

from adk_edd.model.case import HANDOVER
from adk_edd.model.trace import Trace
from adk_edd.model.verdict import DiffRow, Verdict, VerdictKind
from adk_edd.support.data import leaves
from adk_edd.support.privacy.masking import Redactor

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|"[^"]*$')
_ID_OR_NUMBER = re.compile(r"(?<![\w-])(?:[^\W\d]++|-)*+\d[\w-]*+(?:[.,:]\d+)*")
_HTTP_STATUS = re.compile(r"(?:HTTP|status|code|Error:) [45]\d\d$")
_LONGEST_MESSAGE = 1000


def diagnose(verdict: Verdict) -> Verdict:
    """Fill in what the check left out of a verdict that failed or errored, and return that verdict."""
    if verdict.status not in ("fail", "error"):
        return verdict
    if not verdict.kind:
        verdict.kind, verdict.subject = _kind_and_subject(verdict)
    wrong_rows = (row for item in verdict.evidence for row in item.rows if row.mark in ("changed", "extra"))
    verdict.calls = verdict.calls or tuple(row.call for row in wrong_rows if row.call)
    if verdict.found_in_turn is None:
        verdict.found_in_turn = next(_turns_named(verdict), None)
    return verdict


def turns_at_fault(verdict: Verdict) -> list[int]:
    """Return every turn in which a verdict found a fault. It is empty if the fault is of the whole conversation."""
    return sorted({*_turns_named(verdict), *([] if verdict.found_in_turn is None else [verdict.found_in_turn])})


def _turns_named(verdict: Verdict) -> Iterator[int]:
    missed = (score.turn for score in verdict.criteria if score.score < score.threshold)
    turns = (*(item.turn for item in verdict.evidence), verdict.turn, *(call.turn for call in verdict.calls), *missed)
    return (turn for turn in turns if turn is not None)


def without_details(message: str) -> str:
    """Blank the quoted texts, ids and numbers in free text, such as an exception's message.

    Two messages that differ only in those details then have the same subject.
    """
    return _without_numbers(_QUOTED.sub("…", _first_line(message)))


def subject_of_crash(message: str, trace: Trace) -> str:
    """Blank the tool arguments that an exception quotes. Anything else that it quotes tells two crashes apart."""
    text = _first_line(message)
    for value in leaves([call.args for turn in trace.turns[-1:] for call in turn.tool_calls]):
        if isinstance(value, str) and len(value) > 1:
            before, found, after = text.partition(value)
            if found and not (before[-1:].isalnum() or after[:1].isalnum()):
                text = f"{before}…{after}"
    return _without_numbers(text)


def _kind_and_subject(verdict: Verdict) -> tuple[VerdictKind, str]:
    if verdict.status == "error":
        return "not_judged", verdict.subject or without_details(verdict.reason)
    rows = verdict.evidence[0].rows if verdict.evidence else ()
    if row := next((row for row in rows if row.mark not in ("same", "allowed")), None):
        return _of_first_difference(row, rows)
    if missed := [score for score in verdict.criteria if score.score < score.threshold]:
        return "low_score", min(missed, key=lambda score: score.score).criterion
    return "check_failed", verdict.subject


def _of_first_difference(row: DiffRow, rows: tuple[DiffRow, ...]) -> tuple[VerdictKind, str]:
    tool = _choice_of_tool(row)
    if row.mark == "changed" and row.tool == HANDOVER:
        return "wrong_handover", row.actual
    if row.mark == "changed" or row.instead == "other_arguments":
        return "wrong_argument", f"{tool}.{row.arguments[0]}" if row.arguments else tool
    if row.instead == "no_effect":
        return "call_without_effect", tool
    counterparts = ("missing",) if row.mark == "extra" else ("extra", "allowed")
    if any(other.mark in counterparts and _choice_of_tool(other) == tool for other in rows):
        return "call_out_of_order", tool
    return "extra_call" if row.mark == "extra" else "missing_call", tool


def _choice_of_tool(row: DiffRow) -> str:
    """The agent that a hand-over goes to is part of the choice, so its arguments are kept."""
    return row.expected or row.actual if row.tool == HANDOVER else row.tool


def _first_line(message: str) -> str:
    # Masking comes first, because a secret that is partly blanked could no longer be recognised.
    return Redactor()(message).strip().partition("\n")[0][:_LONGEST_MESSAGE]


def _without_numbers(text: str) -> str:
    """An HTTP status is kept, because a 401 is another fault than a 500."""
    return _ID_OR_NUMBER.sub(lambda found: found[0] if _HTTP_STATUS.search(text, 0, found.end()) else "…", text)
