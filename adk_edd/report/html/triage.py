"""The page of `adk-edd triage`: its findings by size, each with its course over time and its conversations."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from adk_edd.analysis.triage.findings import Finding, Occurrence, Triage
from adk_edd.model.trace import Message, ToolCall, Trace
from adk_edd.report.html.case import entry_step, step
from adk_edd.report.html.elements import Element, Serialiser, badge, el, table
from adk_edd.report.html.page import head
from adk_edd.report.triage import evidence_of, headline, remarks, size_of, where
from adk_edd.support.files import write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import pluralize

CONVERSATIONS_SHOWN = 20  # So many of a finding's conversations are on the page in full.
_IDS_SHOWN = 300
_PERIODS = {"hour": 3600, "day": 86400, "week": 7 * 86400, "30 days": 30 * 86400, "year": 365 * 86400}
_MOST_BARS = 48


def write_triage_page(triage: Triage, triage_id: str, path: Path) -> None:
    """Write the findings as one self-contained page, which needs no script."""
    write_text(path, _chunks(triage, triage_id))


def _chunks(triage: Triage, triage_id: str) -> Iterator[str]:
    out, timeline = Serialiser(), _Timeline(triage)
    yield head(f"{triage.source}: {headline(triage)}") + '<main class="triage">'
    yield out.markup(el("header", el("h1", "What goes wrong"), el("span.dim", triage.source)))
    yield out.markup(el(f"div.verdict.{'error' if triage.findings else 'skipped'}", headline(triage)))
    notes = ["A finding is a suspicion. Read its conversations before you act on it.", *remarks(triage)]
    yield "".join(out.markup(el("p.note", text)) for text in notes)
    for number, finding in enumerate(triage.findings, 1):
        command = f"adk-edd review {triage_id} --finding {number}"
        yield out.markup(_finding(triage, number, finding, timeline, command)) + "\n"
    if triage.habits:
        rows: list[list[Element | str]] = [[habit.statement, habit.evidence] for habit in triage.habits]
        yield out.markup(el("section.card", el("h2", "Habits"), table(["what the agent does", "evidence"], rows)))
    yield "</main></body></html>\n"


def _finding(triage: Triage, number: int, finding: Finding, timeline: "_Timeline", command: str) -> Element:
    shown, others = finding.occurrences[:CONVERSATIONS_SHOWN], finding.occurrences[CONVERSATIONS_SHOWN:]
    names = ", ".join(place.conversation for place in others[:_IDS_SHOWN]) + (", …" if others[_IDS_SHOWN:] else "")
    return el(
        "section.card.finding",
        el(
            "div.about",
            el(
                "div",
                el("h2", f"{number}. {finding.summary}"),
                el("p", badge("error", size_of(finding, triage))),
                el("p.dim", f"{evidence_of(finding)}.") if finding.evidence else None,
                el("p", el("code.rerun", command)),
            ),
            timeline.chart(finding),
        ),
        *(_conversation(place, Redactor().data(triage.trace_of(place.conversation))) for place in shown[:3]),
        el(
            "details.more",
            el("summary", f"{len(finding.occurrences) - 3:,} more"),
            *(_conversation(place, Redactor().data(triage.trace_of(place.conversation))) for place in shown[3:]),
            el("p.note", f"And {len(others):,} longer ones, which --json lists: {names}") if others else None,
        )
        if shown[3:]
        else None,
        id=f"finding-{number}",
    )


def _conversation(place: Occurrence, trace: Trace) -> Element:
    """Return a conversation that opens at the step that matters, with the earlier steps folded."""
    steps = list(_steps(place, trace))
    marked = next((index for index, (_, matters) in enumerate(steps) if matters), 0)
    start = max(0, marked - 2)
    drawn = [el("div.matters", element) if matters else element for element, matters in steps]
    earlier = el("details.folded", el("summary", pluralize(start, "earlier step")), *drawn[:start]) if start else None
    summary = el("summary", el("b", where(place)), el("span.dim", f" {place.detail}"))
    return el("details.conversation", summary, el("div.body", earlier, *drawn[start:]))


def _steps(place: Occurrence, trace: Trace) -> Iterator[tuple[Element, bool]]:
    """Yield each step of a conversation, and whether it is the one that the finding is about."""
    for index, turn in enumerate(trace.turns):
        is_the_turn = index == place.turn
        yield step("user", "user", el("div.text", turn.input)), is_the_turn and place.step is None
        for entry in turn.timeline(with_nodes=True):
            yield entry_step(entry), is_the_turn and _is_at(entry, place)
        if why := turn.cut_short or turn.why_empty:
            yield step("fault", "no answer", el("div.text", why)), False


def _is_at(entry: Message | ToolCall, place: Occurrence) -> bool:
    return entry.step == place.step and (entry.name if isinstance(entry, ToolCall) else "") == place.tool


class _Timeline:
    """The periods that the conversations span, with the number of conversations in each."""

    def __init__(self, triage: Triage) -> None:
        times = {name: sketch.time for name, sketch in triage.sketches.items() if not sketch.unreadable}
        known = {name: time for name, time in times.items() if time and 0 < time < 1e11}
        span = max(known.values(), default=0) - min(known.values(), default=0)
        fitting = (item for item in _PERIODS.items() if span / item[1] < _MOST_BARS)
        self._unit, self._seconds = next(fitting, ("period", int(span / _MOST_BARS) + 1))
        self._period_of = {name: int(time // self._seconds) for name, time in known.items()}
        self._totals = Counter(self._period_of.values())

    def chart(self, finding: Finding) -> Element:
        """Return a bar chart of the share of each period's conversations that have the finding."""
        if len(self._totals) < 2:
            return el("p.note", "The source has no times, or they span too little to show a trend.")
        counts = Counter(self._period_of.get(place.conversation) for place in finding.occurrences)
        periods = range(min(self._totals), max(self._totals) + 1)
        shares = {period: counts[period] / total for period, total in self._totals.items()}
        top, width = max(shares.values()) or 1, 100 / len(periods)
        bars = [
            el(
                "rect.point",
                el("title", f"{self._start(period)}: {counts[period]:,} of {self._totals[period]:,}"),
                x=f"{place * width + width * 0.1:.2f}%",
                width=f"{width * 0.8:.2f}%",
                y=f"{100 - (height := max(1.5, 100 * shares[period] / top)):.1f}%",
                height=f"{height:.1f}%",
            )
            for place, period in enumerate(periods)
            if period in shares
        ]
        caption = f"Share of conversations, each {self._unit}. The tallest bar is {top:.1%}."
        ends = el("div.ends.dim", el("span", self._start(periods[0])), el("span", f"{self._start(periods[-1])} UTC"))
        return el("div.trend", el("p.dim", caption), el("svg", *bars, role="img", aria_label=caption), ends)

    def _start(self, period: int) -> str:
        moment = datetime.fromtimestamp(period * self._seconds, UTC)
        return moment.strftime("%Y-%m-%d %H:%M" if self._unit == "hour" else "%Y-%m-%d")
