"""The first cards of the HTML report: what changed since another run, and why cases did not pass.

A cause is a group of failed cases in which the same thing went wrong first. `Changes` holds the comparison with an
earlier run, and the cases that it marks as broken or fixed. `el` builds an HTML element from a tag with its classes,
such as `div.card`, and its children. A `Line` is one line of styled text for the terminal.
"""

from collections.abc import Iterable, Sequence

from adk_edd.analysis.causes import Cause, new_then_old
from adk_edd.model.run import Run
from adk_edd.report.causes import other_failure_notes, size, title
from adk_edd.report.comparison import MOST_LISTED, Changes, Section
from adk_edd.report.failures import explain, heading
from adk_edd.report.html.case import rerun_line
from adk_edd.report.html.elements import Element, badge, el, table
from adk_edd.report.lines import Line, StyledText
from adk_edd.support.text import pluralize

_MOST_EXAMPLES = 30
_MOST_CAUSES = 200
_MOST_NAMES = 5
_CLASSES = {"red": "bad", "green": "good", "yellow": "doubt", "bold": "strong", "dim": "dim"}


def findings(run: Run, causes: Sequence[Cause], changes: Changes | None) -> Element | None:
    """Return the cards on changes and causes, or None if there is nothing to say."""
    cards = [_changed(changes) if changes else None, _causes(run, causes) if causes else None]
    return el("div.findings", *cards) if any(cards) else None


def lines_as_html(lines: Iterable[Line]) -> Element:
    """Convert lines of a terminal report to HTML, with their colours."""
    return el("div.lines", *(el("div", *styled(line)) for line in lines))


def styled(line: Line) -> list[Element | str]:
    """Convert one terminal line to coloured spans."""
    spans = (
        part if isinstance(part, StyledText) else StyledText(part)
        for part in ([line] if isinstance(line, str) else line)
    )
    return [el(f"span.{_CLASSES[style]}", text) if style in _CLASSES else text for text, style in spans]


def _changed(changes: Changes) -> Element:
    buttons = (
        el("button.pick", f"{mark.capitalize()}: show {pluralize(len(keys), 'case')}", data_filter="mark", value=mark)
        for mark, keys in changes.marked.items()
        if keys
    )
    return el(
        "section.card",
        el("h2", "What changed"),
        el("p", changes.in_short),
        el("p", *buttons),
        *map(_section, changes.sections),
        table(["", "base", "new"], [[*row] for row in changes.totals]) if changes.totals else None,
        lines_as_html(changes.lines) if changes.lines else None,
        *(el("p.note", note) for note in changes.notes),
        id="changes",
    )


def _section(section: Section) -> Element:
    """Return one list of cases. Only those that call for action start unfolded."""
    rows = (el("li", el("b", name), el("span.dim", what)) for name, what in section.rows[:MOST_LISTED])
    more = len(section.rows) - MOST_LISTED
    return el(
        "details.moved",
        el("summary", *styled([StyledText(f"{section.title} ({len(section.rows):,})", section.style)])),
        el("ul", *rows, el("li.dim", f"… and {more:,} more") if more > 0 else None),
        **({} if section.style == "bold" else {"open": ""}),
    )


def _causes(run: Run, causes: Sequence[Cause]) -> Element:
    parts, start = [], 0  # Causes are numbered across both groups, as in the filter of the list of cases.
    for group in new_then_old(causes):
        parts.append(el("h2", title(group)))
        parts += (_cause(run, cause, number) for number, cause in enumerate(group[:_MOST_CAUSES], start))
        if group[_MOST_CAUSES:]:
            parts.append(el("p.dim", f"… and {pluralize(len(group) - _MOST_CAUSES, 'more cause')}"))
        start += len(group)
    return el("section.card", *parts, id="causes")


def _cause(run: Run, cause: Cause, number: int) -> Element:
    example = run.load(cause.example) if number < _MOST_EXAMPLES else None
    more = f" and {len(cause.cases) - _MOST_NAMES:,} more" if cause.cases[_MOST_NAMES:] else ""
    return el(
        "details.cause",
        el("summary", badge(cause.status, size(cause)), " ", el("b", cause.summary)),
        lines_as_html([heading(example), *explain(example)]) if example else None,
        rerun_line(run.info, cause.example),
        el("p.note", "In " + ", ".join(cause.names[:_MOST_NAMES]) + more),
        *(el("p.bad", text) for text in other_failure_notes(cause)),
        el("button.pick", "Show the whole conversations", data_filter="cause", value=str(number)),
        **({"open": ""} if number == 0 else {}),
    )
