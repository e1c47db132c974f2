"""The result of `adk-edd triage` as terminal text and as JSON. A finding is one suspected problem."""

from collections.abc import Iterator
from typing import Any

from adk_edd.analysis.triage.findings import Finding, Occurrence, Triage
from adk_edd.report.lines import Line, StyledText
from adk_edd.support.text import clip, list_first_few, pluralize

FORMAT = 1
_FINDINGS_SHOWN = 15
_EXAMPLES_SHOWN = 3


def headline(triage: Triage) -> str:
    """Return the result in one sentence."""
    read = pluralize(len(triage.sketches) - len(triage.unreadable), "conversation")
    if not triage.findings:
        return f"No finding in {read}. That does not show that they are right."
    return f"{pluralize(len(triage.findings), 'finding')}, in {triage.suspect_count:,} of {read}"


def remarks(triage: Triage) -> Iterator[str]:
    """Yield what a reader must know to weigh the findings."""
    if unreadable := triage.unreadable:
        yield f"{pluralize(len(unreadable), 'conversation')} could not be read, such as: {unreadable[0].unreadable}"
    yield from triage.notes
    unbroken = sum(not habit.broken for habit in triage.habits)
    if triage.habits:
        yield f"Learned {pluralize(len(triage.habits), 'habit')}, of which {unbroken} had no exception."
    else:
        yield "No habit had enough evidence. One needs a tool that is used in dozens of conversations."
    if triage.writes:
        yield f"Watched for a repeated write: {list_first_few(triage.writes)}. A --suite's `writes` can name them."


def size_of(finding: Finding, triage: Triage) -> str:
    """Return how many conversations a finding has, and their share."""
    share = len(finding.occurrences) / (len(triage.sketches) - len(triage.unreadable))
    return f"{pluralize(len(finding.occurrences), 'conversation')} ({f'{share:.1%}' if share >= 0.001 else '<0.1%'})"


def where(place: Occurrence) -> str:
    """Return a conversation's id with the turn that matters."""
    return place.conversation + ("" if place.turn is None else f", turn {place.turn + 1}")


def triage_lines(triage: Triage) -> Iterator[Line]:
    """Yield the report for the terminal."""
    for number, finding in enumerate(triage.findings[:_FINDINGS_SHOWN], 1):
        evidence = f". {evidence_of(finding)}" if finding.evidence else ""
        yield from ("", [StyledText(f"{number:>2}. {finding.summary}", "bold")])
        yield ["    ", StyledText(size_of(finding, triage) + evidence, "yellow")]
        for place in finding.occurrences[:_EXAMPLES_SHOWN]:
            yield ["      ", StyledText(f"{where(place)}: ", "dim"), clip(place.detail, 200)]
    if (rest := len(triage.findings) - _FINDINGS_SHOWN) > 0:
        yield from ("", f"--html and --json have {pluralize(rest, 'smaller finding')} too.")
    yield ""
    yield from ([StyledText(text, "dim")] for text in remarks(triage))
    if triage.findings:
        yield f"Read these first: {', '.join(triage.ranking[: min(5, triage.suspect_count)])}"
    yield [StyledText(headline(triage), "bold")]


def evidence_of(finding: Finding) -> str:
    """Return a finding's evidence as a sentence with no full stop."""
    return f"{'This is' if finding.kind == 'judge' else 'The habit'} {finding.evidence}"


def triage_data(triage: Triage, triage_id: str) -> dict[str, Any]:
    """Return the result for --json. Turns count from 0, as in the JSON of a run."""
    findings = [
        {
            "number": number,
            "kind": finding.kind,
            "summary": finding.summary,
            "evidence": finding.evidence,
            "count": len(finding.occurrences),
            "conversations": [place.conversation for place in finding.occurrences],
            "examples": [
                {"conversation": place.conversation, "turn": place.turn, "step": place.step, "detail": place.detail}
                for place in finding.occurrences[:_EXAMPLES_SHOWN]
            ],
            "check": finding.check,
        }
        for number, finding in enumerate(triage.findings, 1)
    ]
    habits = [
        {"kind": habit.kind, **habit.check, "held": habit.held, "broken": habit.broken, "unjudged": habit.unjudged}
        for habit in triage.habits
    ]
    return {
        "format": FORMAT,
        "triage_id": triage_id,
        "source": triage.source,
        "findings": findings,
        "habits": habits,
        "writes": triage.writes,
        "notes": list(remarks(triage)),
        "unreadable": [{"conversation": sketch.id, "why": sketch.unreadable} for sketch in triage.unreadable],
        "ranking": triage.ranking,
    }
