"""The page of `adk-edd mutate`: the score, its weak spots, and the check to add for each fault that survived."""

from collections.abc import Iterator
from pathlib import Path

from adk_edd.analysis.mutation.mutants import MutationResult
from adk_edd.report.html.elements import Element, Serialiser, badge, el, table
from adk_edd.report.html.page import head
from adk_edd.report.mutation import (
    AGENT_SURVIVORS,
    COLUMNS,
    WeakSpot,
    agent_survivors,
    headline,
    idle_check_names,
    remarks,
    score_tables,
    unprotected_sentences,
    weak_spots,
)
from adk_edd.support.files import write_text
from adk_edd.support.text import pluralize


def write_mutation_page(result: MutationResult, minimum: float | None, path: Path) -> None:
    """Write the result as one self-contained page, which needs no script."""
    out = Serialiser()
    body = (out.markup(part) + "\n" for part in _parts(result, minimum))
    write_text(path, [head(headline(result, minimum)), '<main class="mutation">', *body, "</main></body></html>\n"])


def _parts(result: MutationResult, minimum: float | None) -> Iterator[Element]:
    tone = "fail" if result.exit_code(minimum) else "error" if minimum is None else "pass"
    source = f"{pluralize(result.cases, 'passing case')} of the run {result.run.run_id}"
    yield el("header", el("h1", "Would the suite notice?"), el("span.dim", source))
    yield el(f"div.verdict.{tone}", headline(result, minimum))
    yield from (el("p.note", text) for text in remarks(result))
    cards = (
        el("section.card", el("h2", f"By {heading}"), table([heading, *COLUMNS], [list(row) for row in rows]))
        for heading, rows in score_tables(result).items()
    )
    yield el("div.cards", *cards)
    if spots := weak_spots(result.mutants):
        yield el("section.card", el("h2", "Survivors, with those in a write first"), *map(_spot, spots), id="survivors")
    for heading, texts in {AGENT_SURVIVORS: agent_survivors(result), **unprotected_sentences(result)}.items():
        if texts:
            yield el("section.card", el("h2", heading), *(el("p", text) for text in texts))
    if idle := idle_check_names(result):
        yield el("section.card", el("h2", "Checks that never caught anything"), *(el("p", name) for name in idle))
    for status, title in (("unjudged", "Unjudged"), ("caught", "Caught")):
        rows: list[list[Element | str]] = [
            [mutant.case or "(the agent)", mutant.description, mutant.why or ", ".join(mutant.caught_by)]
            for mutant in result.all_mutants
            if mutant.status == status
        ]
        if rows:
            listing = table(["case", "fault", "why" if status == "unjudged" else "by"], rows)
            yield el("details.card", el("summary", f"{title} ({len(rows):,})"), listing)


def _spot(spot: WeakSpot) -> Element:
    costs = badge("fail", "in a write") if any(mutant.costs_money for mutant in spot.survivors) else None
    return el(
        "div.cause",
        el("h3", f"{spot.case} ", costs),
        *(el("p", mutant.description) for mutant in spot.survivors),
        el("p.dim", spot.advice),
        el("code.rerun", spot.yaml) if spot.yaml else None,
    )
