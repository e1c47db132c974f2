"""The HTML page of `adk-edd matrix`: the table of variants, and a chart of pass rate against cost.

A variant is one combination of model and prompt that the agent is run with. Each `MatrixEntry` is one variant with its
figures. `el` builds an HTML element from a tag with its classes, such as `div.card`, and its children.
"""

from collections.abc import Sequence
from pathlib import Path

from adk_edd.report.figures import percent, rate_text
from adk_edd.report.html.elements import Element, Serialiser, el, table
from adk_edd.report.html.findings import styled
from adk_edd.report.html.overview import agent_name
from adk_edd.report.html.page import head
from adk_edd.report.lines import plain
from adk_edd.report.matrix import Cells, MatrixEntry, differences, exit_code, figures, findings, last_line, notes
from adk_edd.support.files import write_text
from adk_edd.support.text import pluralize


def write_matrix_html(entries: Sequence[MatrixEntry], path: Path) -> None:
    """Write the matrix as one self-contained page."""
    name, verdict, cases = agent_name(entries[0].row.run), plain([last_line(entries)]), differences(entries)
    is_scripted = any(entry.row.run.info.scripted for entry in entries)
    body = el(
        "main.matrix",
        el("header", el("h1", name), el("p.dim", f"adk-edd matrix of {pluralize(len(entries), 'variant')}")),
        el("p.verdict.error" if exit_code(entries) else "p.verdict.user", verdict),
        el("p.warning", "Some results come from a scripted stand-in, not a language model.") if is_scripted else None,
        el("section.card", _table(figures(entries)), *(el("p.fact", *styled(line)) for line in findings(entries))),
        _chart(entries),
        el("section.card", el("h2", "Where they differ"), _table(cases)) if cases else None,
        *(el("p.note", note) for note in notes(entries)),
    )
    write_text(path, f"{head(f'{name}: {verdict}')}{Serialiser().markup(body)}</body></html>\n")


def _table(cells: Cells) -> Element:
    names, *rows = cells
    return table([plain([[name]]) for name in names], [[el("span", *styled([cell])) for cell in row] for row in rows])


def _chart(entries: Sequence[MatrixEntry]) -> Element:
    """Plot pass rate against cost if every variant has one, else against tokens, else evenly spaced."""
    measures: dict[str, list[float | None]] = {
        "cost of 1,000 runs": [entry.row.cost and 1000 * entry.row.cost for entry in entries],
        "tokens a run": [entry.row.tokens for entry in entries],
        "variant": [float(entry.number) for entry in entries],
    }
    what, amounts = next((what, values) for what, values in measures.items() if None not in values)
    most = 1.15 * max(filter(None, amounts), default=1.0)
    marks = []
    for share in (0.0, 0.5, 1.0):
        y = f"{1 - share:.2%}"
        marks += [el("line.grid", x1="0", x2="100%", y1=y, y2=y), el("text.axis", percent(share), x=-8, y=y, dy=4)]
        if what != "variant":
            label = f"{share * most:,.0f}" if most > 100 else f"{share * most:.3g}"
            marks.append(el("text.axis" if share else "text", label, x=f"{share:.0%}", y="100%", dy=17))
    beside: dict[tuple[int, int], int] = {}  # Labels that would overlap are placed side by side.
    for entry, amount in zip(entries, amounts, strict=True):
        if rate := entry.row.rate:
            across = (amount or 0) / most
            x, y, spot = f"{across:.2%}", f"{1 - rate.value:.2%}", (round(across * 15), round(rate.value * 15))
            beside[spot] = beside.get(spot, -1) + 1
            marks += [
                el("line.range", x1=x, x2=x, y1=f"{1 - rate.low:.2%}", y2=f"{1 - rate.high:.2%}"),
                el("circle.point", el("title", f"{entry.name}: {rate_text(rate)}"), cx=x, cy=y, r=5),
                el("text.label", entry.name, x=x, y=y, dx=9 + 20 * beside[spot], dy=4),
            ]
    title = f"Pass rate, with its 95% interval, by {what}"
    return el("section.card", el("h2", title), el("div.plot", el("svg", *marks, role="img", aria_label=title)))
