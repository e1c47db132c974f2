"""The first cards of the HTML report: what changed since another run, and why cases did not pass.

A cause is a group of failed cases in which the same thing went wrong first. `Changes` holds the comparison with an
earlier run, and the cases that it marks as broken or fixed. `el` builds an HTML element from a tag with its classes,
such as `div.card`, and its children. A `Line` is one line of styled text for the terminal.
"""

from collections.abc import Iterable, Sequence

from adk_edd.analysis.causes import Cause
from adk_edd.model.run import Run
from adk_edd.report.causes import other_failure_notes, size, title
from adk_edd.report.comparison import Changes
from adk_edd.report.failures import explain, heading
from adk_edd.report.html.elements import Element, badge, el
from adk_edd.report.lines import Line, StyledText
from adk_edd.support.text import pluralize

_MOST_EXAMPLES = 30
_MOST_CAUSES = 200
_MOST_NAMES = 5
_CLASSES = {"red": "bad", "green": "good", "yellow": "doubt", "bold": "strong", "dim": "dim"}


def findings(run: Run, causes: Sequence[Cause], changes: Changes | None) -> Element | None:
    """Return the cards on changes and causes, or None if there is nothing to say."""
    cards = [changes and _changed(changes), _causes(run, causes) if causes else None]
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
        el("button.pick", f"Show the {pluralize(len(keys), f'{mark} case')}", data_filter="mark", value=mark)
        for mark, keys in changes.marked.items()
        if keys
    )
    top = el("h2", "What changed"), el("p", changes.in_short), el("p", *buttons)
    return el("section.card", *top, lines_as_html(changes.lines), id="changes")


def _causes(run: Run, causes: Sequence[Cause]) -> Element:
    rows = (_cause(run, cause, number) for number, cause in enumerate(causes[:_MOST_CAUSES]))
    more = f"… and {pluralize(len(causes) - _MOST_CAUSES, 'more cause')}" if causes[_MOST_CAUSES:] else ""
    return el("section.card", el("h2", title(causes)), *rows, el("p.dim", more) if more else None, id="causes")


def _cause(run: Run, cause: Cause, number: int) -> Element:
    example = run.load(cause.example) if number < _MOST_EXAMPLES else None
    more = f" and {len(cause.cases) - _MOST_NAMES:,} more" if cause.cases[_MOST_NAMES:] else ""
    return el(
        "details.cause",
        el("summary", badge(cause.status, size(cause)), " ", el("b", cause.summary)),
        lines_as_html([heading(example), *explain(example)]) if example else None,
        el("p.note", "In " + ", ".join(cause.names[:_MOST_NAMES]) + more),
        *(el("p.bad", text) for text in other_failure_notes(cause)),
        el("button.pick", "Show the whole conversations", data_filter="cause", value=str(number)),
        **({"open": ""} if number == 0 else {}),
    )
