"""Presenting a run's figures as text: coverage, pass rates, pass@k, pass^k and flaky cases.

pass@k is the chance that at least one of k attempts at a case passes, and pass^k the chance that all do. A case's
`outcomes` are the statuses of its attempts (single executions), which the printed text calls runs. A flaky case both
passed and failed. A tool is faulted if a case makes it fail, and attacked if an adversarial case aims at it. A case is
exercised if the agent reached what it tests. A limit is a business rule with a numeric bound that a suite declares,
such as a largest refund. A case's tier says how much of it runs: 1 stops at the first tool call, 2 is the whole
conversation, and 3 adds a human review. A `Line` is one line of styled text for the terminal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from adk_edd.model.case import CATEGORIES, TIERS
from adk_edd.model.run import AttackTally, CaseResult, Coverage, Rate
from adk_edd.report.lines import Line, StyledText, table
from adk_edd.stats.cases import by_k, count, flaky, pass_rate
from adk_edd.stats.rates import wilson
from adk_edd.support.text import pluralize

_NAMED_AFTER_A_RUN = 5
_MOST_FLAKY = 30
_SHOWN_K = (1, 2, 3, 5, 10)


def tool_gaps(coverage: Coverage) -> dict[str, list[str] | None]:
    """Return the tools that were never expected, called, faulted or attacked, under those four words."""
    return {what: getattr(coverage, f"never_{what}") for what in ("expected", "called", "faulted", "attacked")}


def gaps(coverage: Coverage) -> dict[str, list[str]]:
    """Return the untested tools and limits under a label for each kind. Empty kinds are left out."""
    found = {f"Tools never {what}": tools for what, tools in tool_gaps(coverage).items()}
    found["Limits without cases"] = coverage.limits_without_cases
    return {label: names for label, names in found.items() if names}


def pyramid_note(coverage: Coverage) -> str | None:
    """Return a warning if a higher tier has more cases than a lower one."""
    shape = coverage.upside_down
    return shape and f"The pyramid is upside down: of the hand-written cases, {shape}."


def attack_text(tally: AttackTally) -> str:
    """Return the outcomes of one family of attacks in words."""
    parts = [f"{tally.succeeded} of {tally.exercised} succeeded"] if tally.exercised else []
    apart = ((tally.not_exercised, "not exercised"), (tally.unjudged, "unjudged"))
    return ", ".join(parts + [f"{count} {why}" for count, why in apart if count])


def coverage_in_full(coverage: Coverage) -> Iterator[Line]:
    """Yield the full coverage report that `adk-edd check` prints."""
    rows: list[list[StyledText | str]] = [["", *(StyledText(name, "dim") for name in ("all", *CATEGORIES))]]
    for tier, name in reversed(TIERS.items()):
        counts = [coverage.tiers[tier][category] for category in CATEGORIES]
        rows.append([f"tier {tier} {name}", *(f"{count:,}" if count else "-" for count in (sum(counts), *counts))])
    yield ""
    yield from table(rows)
    yield ""
    if note := pyramid_note(coverage):
        yield [StyledText(note, "yellow")]
    for label, names in gaps(coverage).items():
        yield [StyledText(f"{label}: ", "yellow"), StyledText(f"{', '.join(names)}.")]
    if coverage.tools is None:
        yield [StyledText("Add --agent to see which tools are not covered.", "dim")]
    elif coverage.tools and not gaps(coverage):
        yield "Every tool is expected, faulted and attacked."


def coverage_in_brief(coverage: Coverage) -> Iterator[Line]:
    """Yield the short coverage report at the end of a run."""
    if coverage.attacks:
        rows: list[list[StyledText | str]] = [
            [family, StyledText(attack_text(tally), "red" if tally.succeeded else "" if tally.exercised else "yellow")]
            for family, tally in coverage.attacks.items()
        ]
        yield "Attacks by family:"
        yield from table(rows)
        yield ""
    if coverage.generated and coverage.exercised is not None:
        yield f"Exercised: {coverage.exercised:,} of {pluralize(coverage.generated, 'generated case')}."
    for label, names in gaps(coverage).items():
        more = len(names) - _NAMED_AFTER_A_RUN
        listed = ", ".join(names[:_NAMED_AFTER_A_RUN]) + (f" and {more} more" if more > 0 else "")
        yield [StyledText(f"{label}: {listed}.", "dim")]


def percent(share: float) -> str:
    """Format a share as a percentage, without rounding a rare failure or pass to 100% or 0%."""
    text = f"{share:.0%}"
    return {"100%": ">99%", "0%": "<1%"}.get(text, text) if 0 < share < 1 else text


def rate_text(rate: Rate) -> str:
    """Format a pass rate with its counts and its interval."""
    return f"{percent(rate.value)} ({rate.passes:,} of {pluralize(rate.runs, 'run')}; {_interval(rate.low, rate.high)})"


def repeats_lines(cases: Sequence[CaseResult]) -> Iterator[Line]:
    """Yield the pass rates and flaky cases, if any case ran more than once."""
    if all(len(case.outcomes) < 2 for case in cases) or (whole := pass_rate(cases)) is None:
        return
    yield [
        StyledText("Pass rate ", "bold"),
        f"{rate_text(whole)}, from {pluralize(whole.clusters, 'independent case')}",
    ]
    parts = (rates for rates in rates_in_parts(cases) if len(rates) > 1)
    yield from table([[name, rate_text(rate)] for rates in parts for name, rate in rates.items()])
    rows = by_k(cases)
    shown = [row for row in rows if row.k in _SHOWN_K or row is rows[-1]]
    yield from table(
        [
            ["at least one of k runs passes", *(f"pass@{row.k} {percent(row.pass_at_k)}" for row in shown)],
            ["all of k runs pass", *(f"pass^{row.k} {percent(row.pass_all_k)}" for row in shown)],
        ]
    )
    if errors := sum(case.outcomes.count("error") for case in cases):
        yield f"  Left out: {pluralize(errors, 'run')} that errored. Each k counts the cases with k judged runs."
    unsteady = flaky(cases)
    yield [StyledText(f"Flaky: {pluralize(len(unsteady), 'case')}", "yellow")] if unsteady else "No case was flaky."
    yield from table([_flaky_row(case) for case in unsteady[:_MOST_FLAKY]])
    if len(unsteady) > _MOST_FLAKY:
        yield f"  … and {len(unsteady) - _MOST_FLAKY:,} more (--json lists all)"
    yield ""


def repeats_data(cases: Sequence[CaseResult]) -> dict[str, Any]:
    """Return the pass rates and flaky cases as data for `--json`."""
    whole, (by_tier, by_category) = pass_rate(cases), rates_in_parts(cases)
    return {
        "pass_rate": asdict(whole) if whole else None,
        "by_tier": {name.removeprefix("tier "): asdict(rate) for name, rate in by_tier.items()},
        "by_category": {name: asdict(rate) for name, rate in by_category.items()},
        "by_k": [asdict(row) for row in by_k(cases)],
        "flaky": [{"suite": case.suite, "id": case.id, **count(case)._asdict()} for case in flaky(cases)],
    }


def rates_in_parts(cases: Sequence[CaseResult]) -> tuple[dict[str, Rate], dict[str, Rate]]:
    """Return the pass rates by tier and by category. One with no judged attempt is left out."""
    return (
        {f"tier {tier}": rate for tier in TIERS if (rate := pass_rate(c for c in cases if c.tier == tier))},
        {name: rate for name in CATEGORIES if (rate := pass_rate(c for c in cases if c.category == name))},
    )


def _flaky_row(case: CaseResult) -> list[str]:
    tally = count(case)
    return [f"{case.suite}:{case.id}", f"passed {tally.passes} of {tally.runs} ({_interval(*wilson(*tally))})"]


def _interval(low: float, high: float) -> str:
    return f"95% interval {percent(low)} to {percent(high)}"
