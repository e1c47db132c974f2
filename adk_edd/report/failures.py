"""Why a case did not pass: expected beside actual. Every kind of report shows these same lines.

A check is one condition that the agent's conversation must meet, and a verdict is its result. An attempt is one
execution of a case, and the deciding attempt is the one that best explains its status. A row's `mark` says how an
expected call differs from the actual one. A call's `body` says what answered it (real, mock, neutral or recorded), and
is None if the tool never ran. A turn's `also_shown` is text that the user saw outside the messages, and its `unseen`
lists what could not be observed. A `Line` is one line of styled text for the terminal.
"""

import re
import shlex
from collections.abc import Iterator
from itertools import zip_longest

from adk_edd.model.diagnosis import turns_at_fault
from adk_edd.model.run import CaseResult, RunInfo
from adk_edd.model.trace import Message, Trace
from adk_edd.model.verdict import DiffRow, Evidence, Verdict
from adk_edd.report.lines import COLOURS, Line, StyledText, labelled
from adk_edd.support.text import clip, show, show_call

_MARKS = {"same": (" ", "dim"), "allowed": (" ", "dim"), "missing": ("-", "red"), "extra": ("+", "red")}
_MOST_ROWS = 30


def rerun_command(info: RunInfo, case: CaseResult) -> str:
    """Return the shell command that runs this one case again."""
    start = ["eval", info.agent, f"{case.file}:{case.id}"] if info.scored_of is None else ["score"]
    return shlex.join(["adk-edd", *start, *case.rerun_with, *info.flags])


def heading(case: CaseResult) -> Line:
    """Return the line that introduces a case, with its status, name, tier and category."""
    tags = f"tier {case.tier}, {case.category}" + (f"; {case.reason}" if case.reason else "")
    return [
        StyledText(case.status.upper(), COLOURS[case.status]),
        " ",
        StyledText(f"{case.suite}:{case.id}", "bold"),
        f"  ({tags})",
    ]


def first_reason(case: CaseResult) -> str:
    """Return the reason of the first check that gave the case its status."""
    attempt = case.deciding_attempt
    reasons = (f"{v.name}: {v.reason}" for v in (attempt.checks if attempt else ()) if v.status == case.status)
    return next(reasons, case.reason)


def explain(case: CaseResult, *, everything: bool = False) -> Iterator[Line]:
    """Yield the lines that show why a case did not pass. With `everything`, add passing checks and the whole trace."""
    attempt = case.deciding_attempt
    if attempt is None:
        return
    shown = [verdict for verdict in attempt.checks if everything or verdict.status in ("fail", "error")]
    # A simulated conversation is shown whole, since nobody has read it, and the simulated user may be at fault.
    whole_trace = everything or attempt.error is not None or len(attempt.turns) > max(len(case.expected), 1)
    yield from (line for notice in attempt.notices for line in labelled("notice", notice, 2))
    if len(attempt.turns) == 1 and not whole_trace:
        yield from labelled("input", clip(attempt.turns[0].input, 500), 2)
    for verdict in shown:
        yield from verdict_lines(verdict, attempt)
    if whole_trace:
        yield from trace_lines(attempt)
        return
    if case.tier > 1 and attempt.turns:
        yield from _judged_answers(case, attempt, shown)


def _judged_answers(case: CaseResult, trace: Trace, verdicts: list[Verdict]) -> Iterator[Line]:
    """Yield the answer of each turn in which a fault was found, unless a verdict's evidence has quoted it."""
    last = len(trace.turns) - 1
    judged, quoted = set[int](), set[int]()
    for verdict in verdicts:
        judged.update(turns := turns_at_fault(verdict) or [last])
        quoted.update(turns if any(item.actual is not None for item in verdict.evidence) else ())
    introduced = {item.turn for verdict in verdicts for item in verdict.evidence}
    for turn in sorted((judged or {last}) - quoted):
        if last and (len(judged) > 1 or turn not in introduced):
            yield from labelled(f"turn {turn + 1}", clip(trace.turns[turn].input, 500), 2)
        if turn < len(case.expected) and (expected := case.expected[turn]):
            yield from labelled("expected", clip(expected, 2000), 2)
        yield from labelled("answer", clip(trace.turns[turn].answer, 2000), 2)


def verdict_lines(verdict: Verdict, trace: Trace) -> Iterator[Line]:
    """Yield one verdict's status, reason and evidence."""
    several = len(trace.turns) > 1
    where = f" (turn {verdict.turn + 1})" if several and verdict.turn is not None else ""
    figures = "  " + figures_text(verdict)
    yield [
        "  ",
        StyledText(f"{verdict.status} ", COLOURS[verdict.status]),
        StyledText(verdict.name + where, "bold"),
        figures,
    ]
    yield from (f"    {line}" for line in verdict.reason.splitlines())
    for item in verdict.evidence:
        if several and item.turn is not None:
            yield from labelled(f"turn {item.turn + 1}", clip(trace.turns[item.turn].input, 500))
        yield from _evidence_lines(item)


def trace_lines(trace: Trace) -> Iterator[Line]:
    """Yield a conversation's messages and calls, turn by turn."""
    for turn in trace.turns:
        yield from labelled("user", clip(turn.input, 500))
        entries = turn.timeline(with_nodes=True)
        for entry in entries[:_MOST_ROWS]:
            if isinstance(entry, Message):
                yield from labelled("agent", clip(entry.text, 2000), 4 + 2 * entry.depth)
                continue
            result = "no result" if entry.result is None else show(entry.result)
            outcome = f"raised {entry.raised}" if entry.raised else result
            source = f" [{entry.body}]" if entry.body not in (None, "real") else ""
            text = f"{show_call(entry.name, entry.args)} -> {outcome}{source}"
            yield from labelled("node" if entry.kind == "node" else "call", text, 4 + 2 * entry.depth)
        if len(entries) > _MOST_ROWS:
            yield f"    … and {len(entries) - _MOST_ROWS} more steps"
        for label, text in (
            *(("shown", text) for text in turn.also_shown),
            *(("not seen", g.why) for g in turn.unseen),
        ):
            yield from labelled(label, clip(text, 2000))


def figures_text(verdict: Verdict) -> str:
    """Return a verdict's score and threshold in words, or an empty text if it has none."""
    if (score := verdict.score) is None or (threshold := verdict.threshold) is None:
        return ""
    # Never round a score onto the threshold that it missed.
    shown = f"{score:.6g}" if 0 < abs(score - threshold) <= 0.01 else f"{score:.2f}".rstrip("0").rstrip(".")
    return f"score {shown}, threshold {threshold:g}"


def _evidence_lines(evidence: Evidence) -> Iterator[Line]:
    if evidence.rows:
        yield ["    ", StyledText("calls (- expected, + actual)", "dim")]
    for row in evidence.rows[:_MOST_ROWS]:
        yield from _row_lines(row)
    if len(evidence.rows) > _MOST_ROWS:
        yield f"    … and {len(evidence.rows) - _MOST_ROWS} more calls"
    if evidence.expected is not None:
        yield from labelled("expected", evidence.expected)
    if evidence.actual is not None:
        yield from labelled("actual", evidence.actual)


def _row_lines(row: DiffRow) -> Iterator[Line]:
    if row.mark != "changed":
        mark, style = _MARKS[row.mark]
        yield ["    ", StyledText(f"{mark} {row.actual or row.expected}", style)]
        return
    yield ["    ", StyledText(f"- {row.expected}", "red")]
    yield ["    ", StyledText(f"+ {row.actual}", "red")]
    for note, argument in zip_longest(row.notes, row.arguments, fillvalue=""):
        column = re.search(rf"(?<=[( ]){re.escape(argument)}=", row.actual)
        yield ["      ", " " * (column.start() if column else 0), StyledText(f"^ {note}", "yellow")]
