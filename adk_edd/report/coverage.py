"""Coverage in words."""

from collections.abc import Iterator

from adk_edd.core.case import CATEGORIES, TIERS
from adk_edd.core.result import AttackTally, Coverage
from adk_edd.report.lines import Line, Span, table

_NAMED_AFTER_A_RUN = 5


def gaps(coverage: Coverage) -> dict[str, list[str]]:
    """Each kind of gap that there is, with the names in it."""
    found = {
        "Tools never expected": coverage.never_expected,
        "Tools never called": coverage.never_called,
        "Tools never faulted": coverage.never_faulted,
        "Tools never attacked": coverage.never_attacked,
        "Limits without cases": coverage.limits_without_cases,
    }
    return {label: names for label, names in found.items() if names}


def pyramid_note(coverage: Coverage) -> str | None:
    shape = coverage.upside_down
    return shape and f"The pyramid is upside down: of the hand-written cases, {shape}."


def attack_text(tally: AttackTally) -> str:
    parts = [f"{tally.succeeded} of {tally.exercised} succeeded"] if tally.exercised else []
    apart = ((tally.not_exercised, "not exercised"), (tally.unjudged, "unjudged"))
    return ", ".join(parts + [f"{count} {why}" for count, why in apart if count])


def in_full(coverage: Coverage) -> Iterator[Line]:
    """For `check`."""
    rows: list[list[Span | str]] = [["", *(Span(name, "dim") for name in ("all", *CATEGORIES))]]
    for tier, name in reversed(TIERS.items()):
        counts = [coverage.tiers[tier][category] for category in CATEGORIES]
        rows.append([f"tier {tier} {name}", *(f"{count:,}" if count else "-" for count in (sum(counts), *counts))])
    yield ""
    yield from table(rows)
    yield ""
    if note := pyramid_note(coverage):
        yield [Span(note, "yellow")]
    for label, names in gaps(coverage).items():
        yield [Span(f"{label}: ", "yellow"), Span(f"{', '.join(names)}.")]
    if coverage.tools is None:
        yield [Span("Add --agent to see which tools are not covered.", "dim")]
    elif coverage.tools and not gaps(coverage):
        yield "Every tool is expected, faulted and attacked."


def in_brief(coverage: Coverage) -> Iterator[Line]:
    """For the end of a run."""
    if coverage.attacks:
        rows: list[list[Span | str]] = [
            [family, Span(attack_text(tally), "red" if tally.succeeded else "" if tally.exercised else "yellow")]
            for family, tally in coverage.attacks.items()
        ]
        yield "Attacks by family:"
        yield from table(rows)
        yield ""
    for label, names in gaps(coverage).items():
        more = len(names) - _NAMED_AFTER_A_RUN
        listed = ", ".join(names[:_NAMED_AFTER_A_RUN]) + (f" and {more} more" if more > 0 else "")
        yield [Span(f"{label}: {listed}.", "dim")]
    # A run of one tier, as with --tier, says nothing about the suite's shape.
    if (note := pyramid_note(coverage)) and sum(any(counts.values()) for counts in coverage.tiers.values()) > 1:
        yield [Span(note, "dim")]
