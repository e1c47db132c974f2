"""The page of `adk-edd improve`: the held-out figures first, then the change, and the search's progress as a chart."""

from collections.abc import Iterator
from pathlib import Path

from adk_edd.analysis.improvement.result import Improvement
from adk_edd.report.html.elements import Element, Serialiser, badge, el, table
from adk_edd.report.html.page import head
from adk_edd.report.improvement import diff_text, headline, held_out_figures, search_figures, step_text, warnings_of
from adk_edd.support.files import write_text
from adk_edd.support.text import pluralize

_TONES = {"better": "pass", "worse": "fail", "no_evidence": "error"}


def write_improvement_page(result: Improvement, path: Path) -> None:
    """Write the result as one self-contained page, which needs no script."""
    out = Serialiser()
    body = (out.markup(part) + "\n" for part in _parts(result))
    write_text(path, [head(headline(result)), '<main class="improvement">', *body, "</main></body></html>\n"])


def _parts(result: Improvement) -> Iterator[Element]:
    yield el("header", el("h1", "Is the new prompt better?"))
    yield el(f"div.verdict.{_TONES[result.verdict]}", headline(result))
    yield from (el("p.warning", text) for text in warnings_of(result))
    if comparison := result.comparison:
        moved = [(pair, "fixed") for pair in comparison.fixed] + [(pair, "broken") for pair in comparison.broken]
        cases = (el("p", badge(mark), f" {pair.new.suite}:{pair.new.id}") for pair, mark in reversed(moved))
        title = el("h2", f"Held out: {pluralize(len(result.held_out), 'case')} that the search never saw")
        listed = el("details", el("summary", "The cases that changed"), *cases) if moved else None
        yield el("section.card", title, *_figures(held_out_figures(result)), listed, id="held-out")
    if lines := diff_text(result).splitlines():
        kinds = {"+": "div.added", "-": "div.actual"}
        drawn = (
            el("div.dim" if line[:3] in ("+++", "---", "@@ ") else kinds.get(line[0], "div"), line) for line in lines
        )
        yield el("section.card", el("h2", "The change"), el("div.diff", *drawn), id="change")
    rows: list[list[Element | str]] = [[f"{step.calls:,}", step_text(step)] for step in result.steps]
    yield el(
        "section.card",
        el("h2", f"The search: {pluralize(len(result.search_cases), 'case')}"),
        *_figures(search_figures(result)),
        _chart(result),
        el("details", el("summary", "Each proposal"), table(["model calls", "result"], rows)),
        id="search",
    )


def _figures(figures: list[tuple[str, str]]) -> Iterator[Element]:
    return (el("div.pair", el("span.dim", label), el("span", text)) for label, text in figures)


def _chart(result: Improvement) -> Element | None:
    """Plot each candidate that was tried in full, with a line for the best so far."""
    if not (tried := [(step, step.passed) for step in result.steps if step.passed is not None]):
        return None
    last = max(1, result.steps[-1].calls)

    def x(calls: int) -> str:
        return f"{2 + 96 * calls / last:.1f}%"

    def y(share: float) -> str:
        return f"{100 - 100 * share:.1f}%"

    marks = []
    for share in (0, 0.5, 1):
        marks += [
            el("line.grid", x1="0", x2="100%", y1=y(share), y2=y(share)),
            el("text.axis", f"{share:.0%}", x=-6, y=y(share), dy=4),
        ]
    best = [(step.calls, passed) for step, passed in tried if not step.note]
    for (calls, passed), (until, then) in zip(best, [*best[1:], (last, best[-1][1])], strict=True):
        marks.append(el("line.path", x1=x(calls), x2=x(until), y1=y(passed), y2=y(passed)))
        marks.append(el("line.path", x1=x(until), x2=x(until), y1=y(passed), y2=y(then)))
    for step, passed in tried:
        marks.append(
            el(
                "circle.point" + ".other" * bool(step.note),
                el("title", step_text(step)),
                cx=x(step.calls),
                cy=y(passed),
                r=4,
            )
        )
    marks += [
        el("text", "0", x=x(0), y="100%", dy=16),
        el("text.axis", f"{last:,} model calls", x=x(last), y="100%", dy=16),
    ]
    caption = "The share of the search's cases that passed. A hollow point is a candidate that was turned down."
    return el("div", el("div.plot", el("svg", *marks, role="img", aria_label=caption)), el("p.note", caption))
