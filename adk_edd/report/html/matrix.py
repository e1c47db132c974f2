"""The HTML page of `adk-edd matrix`: the table of variants, and a chart of pass rate against cost.

A variant is one combination of model and prompt that the agent is run with. Each `MatrixEntry` is one variant with its
figures. `el` builds an HTML element from a tag with its classes, such as `div.card`, and its children.
"""

from collections.abc import Sequence
from pathlib import Path

from adk_edd.report.html.elements import Element, Serialiser, el, table
from adk_edd.report.html.findings import styled
from adk_edd.report.html.matrix_chart import matrix_chart
from adk_edd.report.html.overview import agent_name
from adk_edd.report.html.page import head
from adk_edd.report.lines import plain
from adk_edd.report.matrix import Cells, MatrixEntry, differences, exit_code, figures, findings, last_line, notes
from adk_edd.support.files import write_text
from adk_edd.support.text import pluralize

_FIT_A_PHONE = 5  # A phone has room for the columns of this many variants.


def write_matrix_html(entries: Sequence[MatrixEntry], path: Path) -> None:
    """Write the matrix as one self-contained page."""
    name, verdict, cases = agent_name(entries[0].row.run), plain([last_line(entries)]), differences(entries)
    is_scripted = any(entry.row.run.info.scripted for entry in entries)
    hint = el("p.note.sideways", "Scroll sideways for the other variants.") if entries[_FIT_A_PHONE:] else None
    body = el(
        "main.matrix",
        el("header", el("h1", name), el("p.dim", f"adk-edd matrix of {pluralize(len(entries), 'variant')}")),
        el("p.verdict.error" if exit_code(entries) else "p.verdict.user", verdict),
        el("p.warning", "Some results come from a scripted stand-in, not a language model.") if is_scripted else None,
        el("section.card", _variants(figures(entries)), *(el("p.fact", *styled(line)) for line in findings(entries))),
        matrix_chart(entries),
        el("section.card", el("h2", "Where they differ"), _table(cases), hint) if cases else None,
        *(el("p.note", note) for note in notes(entries)),
    )
    write_text(path, f"{head(f'{name}: {verdict}')}{Serialiser().markup(body)}</body></html>\n")


def _table(cells: Cells) -> Element:
    names, *rows = cells
    return table([plain([[name]]) for name in names], [[el("span", *styled([cell])) for cell in row] for row in rows])


def _variants(cells: Cells) -> Element:
    """Build the table of variants. Each cell carries its heading, which a narrow screen shows above it."""
    names = [plain([[name]]) or "variant" for name in cells[0]]
    rows = (
        el("tr", *(el("td", *styled([cell]), data_label=name) for name, cell in zip(names, row, strict=True)))
        for row in cells[1:]
    )
    return el("table.variants", el("tr", *(el("th", name) for name in names)), *rows)
