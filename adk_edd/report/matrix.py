"""Presenting the result of `adk-edd matrix`, which compares models and prompts on one suite, as text and as JSON.

A variant is one combination of model and prompt that the agent is run with. Each is compared with the first. A case's
`outcomes` are the statuses of its attempts (single executions), which the printed text calls runs. Here "judged" means
that a pass or a fail was reached, by any kind of check. A `Line` is one line of styled text for the terminal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from math import ceil, floor, log10
from typing import Any

from adk_edd.analysis.matrix import AgainstFirst, Row, differing
from adk_edd.model.run import CaseResult, Rate
from adk_edd.report.comparison import MOST_LISTED, VERDICTS
from adk_edd.report.figures import percent
from adk_edd.report.lines import COLOURS, Line, StyledText, table
from adk_edd.report.terminal import labelled_model, model_note
from adk_edd.stats.cases import count
from adk_edd.support.text import pluralize

FORMAT = 1  # This is the version of the JSON's format.
_CHART_WIDTH = 60
_HEADLINES = {
    "better": "better with",
    "worse": "worse with",
    "no evidence": "no evidence either way for",
    "not judged": "nothing judged for",
}
Cells = list[list[StyledText | str]]  # This is a table, as rows of cells.


@dataclass(frozen=True, slots=True)
class MatrixEntry:
    """One variant and its figures. A `model` or `prompt` of None means the agent's own."""

    number: int
    model: str | None
    prompt: str | None
    row: Row

    @property
    def name(self) -> str:
        """The variant's short name, such as #2."""
        return f"#{self.number}"


def label_of(entry: MatrixEntry, entries: Sequence[MatrixEntry]) -> str:
    """Return what sets a variant apart from the others: its model, its prompt, or both."""
    model = entry.model or ", ".join(entry.row.run.info.models) or "own model"
    if len({each.prompt for each in entries}) == 1:
        return model
    prompt = entry.prompt or "own prompt"
    return prompt if len({each.model for each in entries}) == 1 else f"{model} with {prompt}"


def amount_text(amount: float) -> str:
    """Return a figure with about four significant digits, and never with an exponent."""
    decimals = max(0, 3 - floor(log10(amount))) if amount > 0 else 0
    text = f"{amount:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def exit_code(entries: Sequence[MatrixEntry]) -> int:
    """Return 0 if every variant got its verdicts, 3 if some could not be reached, or 5 if a variant has none.

    A matrix only compares, so failing cases do not change the exit code.
    """
    if any(entry.row.unjudged or entry.row.run.problems for entry in entries):
        return 3
    return 0 if all(entry.row.rate for entry in entries) else 5


def last_line(entries: Sequence[MatrixEntry]) -> Line:
    """Return the line that sums up how the variants compare with the first."""
    first, *others = (f"{entry.name} ({label_of(entry, entries)})" for entry in entries)
    verdicts = [_verdict(against).text for entry in entries if (against := entry.row.against_first)]
    groups = "; ".join(
        f"{phrase} {', '.join(name for name, its in zip(others, verdicts, strict=True) if its == verdict)}"
        for verdict, phrase in _HEADLINES.items()
        if verdict in verdicts
    )
    code = exit_code(entries)
    text = {
        0: f"Against {first}: {groups}",
        3: f"Incomplete, as something could not be judged (--resume continues). Against {first} so far: {groups}",
        5: "Nothing was compared, as a variant has no judged case",
    }[code]
    return [StyledText(text, "yellow" if code else "bold"), f" (exit {code})"]


def matrix_lines(entries: Sequence[MatrixEntry]) -> Iterator[Line]:
    """Yield the whole terminal report but its last line."""
    yield from ("", *table(figures(entries)), "", *_chart(entries), "")
    yield from findings(entries)
    if cases := differences(entries):
        yield ""
        yield [StyledText(f"They differ on {pluralize(len(cases) - 1, 'case')}:", "bold")]
        yield from table(cases[: MOST_LISTED + 1])
        if len(cases) > MOST_LISTED + 1:
            yield f"  … and {len(cases) - MOST_LISTED - 1:,} more (--json lists all)"
    yield ""
    yield from ([StyledText(note, "dim")] for note in notes(entries))


def figures(entries: Sequence[MatrixEntry]) -> Cells:
    """Return the table of variants, with a row of headings."""
    head = ["", "model", "prompt", "against #1", "pass rate", "95% interval", "tokens", "cost/1k runs", "median", "p95"]
    rows: Cells = [[StyledText(name, "dim") for name in head]]
    for entry in entries:
        row, rate, against = entry.row, entry.row.rate, entry.row.against_first
        rows.append(
            [
                entry.name,
                entry.model or ", ".join(row.run.info.models) or "its own",
                entry.prompt or "its own",
                _verdict(against) if against else "reference",
                f"{percent(rate.value)} ({rate.passes:,}/{rate.runs:,})" if rate else "-",
                f"{percent(rate.low)} to {percent(rate.high)}" if rate else "-",
                "-" if row.tokens is None else f"{row.tokens:,.0f}",
                "-" if row.cost is None else amount_text(1000 * row.cost),
                *("-" if time is None else f"{time:.2f} s" for time in (row.median_seconds, row.p95_seconds)),
            ]
        )
    return rows


def _verdict(against: AgainstFirst) -> StyledText:
    name, colour = VERDICTS[against.verdict]
    return StyledText(name.lower() if against.interval else "not judged", colour)


def findings(entries: Sequence[MatrixEntry]) -> Iterator[Line]:
    """Yield a sentence on how each variant compares with the first, and any warnings about it."""
    for entry in entries:
        if against := entry.row.against_first:
            yield [StyledText(f"{entry.name}: ", "bold"), _finding(against)]
            if against.left_out and against.interval:
                text = f"{entry.name}: {pluralize(len(against.left_out), 'case')} had a verdict in #1 and none here."
                yield [StyledText(f"{text} The pass rate leaves them out, and the loss allows for them.", "yellow")]
        if unjudged := entry.row.unjudged:
            text = f"{entry.name}: {pluralize(unjudged, 'case')} could not be judged in full, and may hide a loss."
            yield [StyledText(f"{text} See `adk-edd report {entry.row.run.info.run_id}`.", "yellow")]
        yield from (
            [StyledText(f"{entry.name}: not judged: {problem}.", "yellow")] for problem in entry.row.run.problems
        )


def _finding(against: AgainstFirst) -> str:
    comparison = against.comparison
    if against.interval is None:
        return "no case was judged on both sides, so nothing is known."
    p_value = "p < 0.0001" if against.p_value < 0.0001 else f"p = {against.p_value:.2g}"
    moves = f"{len(comparison.fixed):,} fixed and {len(comparison.broken):,} broken of {len(comparison.pairs):,}"
    loss = pluralize(ceil(100 * against.possible_loss), "point")
    if against.verdict == "better":
        return f"better ({moves}, {p_value})."
    if against.verdict == "worse":
        return f"worse ({moves}, {p_value}), by up to {loss} of pass rate."
    return f"no evidence ({moves}, {p_value}). A loss of up to {loss} of pass rate cannot be ruled out."


def differences(entries: Sequence[MatrixEntry]) -> Cells:
    """Return the table of the cases whose outcome differs between variants. It is empty if there are none."""
    rows: Cells = [[_name(row), *map(_cell, row)] for row in differing([entry.row.run for entry in entries])]
    return [["", *(StyledText(entry.name, "dim") for entry in entries)], *rows] if rows else []


def _name(results: Sequence[CaseResult | None]) -> str:
    return next(f"{case.suite}:{case.id}" for case in results if case)


def _cell(case: CaseResult | None) -> StyledText:
    if case is None:
        return StyledText("not run", "dim")
    is_repeated = len(case.outcomes) > 1 and count(case).runs
    return StyledText("{} of {}".format(*count(case)) if is_repeated else case.status, COLOURS[case.status])


def notes(entries: Sequence[MatrixEntry]) -> Iterator[str]:
    """Yield the footnotes: what the figures mean, and which run and model each variant is."""
    yield "Tokens and times are the agent's, for one run of a case. Cost is for 1,000 runs, in the currency of --price."
    if len(entries) > 2:
        yield f"Verdicts, p-values and losses are corrected for {len(entries) - 1} comparisons."
    for entry in entries:
        info = entry.row.run.info
        replayed = f", replayed from {info.replayed_from}" if info.replayed_from else ""
        yield f"{entry.name} is the run {info.run_id}, on {model_note(info)}{replayed}."
    if judge := entries[0].row.run.info.judge:
        yield f"Judge: {labelled_model(judge.name, judge.scripted)}. {judge.remarks}"


def _chart(entries: Sequence[MatrixEntry]) -> list[Line]:
    axis = "".join(percent(share / 4).ljust(_CHART_WIDTH // 4) for share in range(5)).rstrip()
    return table([*([entry.name, _bar(entry.row.rate)] for entry in entries), ["", StyledText(axis, "dim")]])


def _bar(rate: Rate | None) -> str:
    marks = ["."] * (_CHART_WIDTH + 1)
    if rate:
        low, value, high = (round(share * _CHART_WIDTH) for share in (rate.low, rate.value, rate.high))
        marks[low : high + 1] = "=" * (high + 1 - low)
        marks[value] = "O"
    return "".join(marks)


def matrix_data(entries: Sequence[MatrixEntry]) -> dict[str, Any]:
    """Return the matrix as data for `--json`."""
    cases = differing([entry.row.run for entry in entries])
    return {
        "format": FORMAT,
        "exit_code": exit_code(entries),
        "variants": [_variant_data(entry) for entry in entries],
        "differences": [{"case": _name(row), "statuses": [case and case.status for case in row]} for row in cases],
    }


def _variant_data(entry: MatrixEntry) -> dict[str, Any]:
    row, against = entry.row, entry.row.against_first
    return {
        "model": entry.model,
        "prompt": entry.prompt,
        "run_id": row.run.info.run_id,
        "pass_rate": row.rate and row.rate.value,
        "verdict": against and against.verdict,
        "p_value": against and against.p_value,
        "possible_loss": against and against.possible_loss,
        "rate": asdict(row.rate) if row.rate else None,
        "unjudged": row.unjudged,
        "models": row.run.info.models,
        "scripted": row.run.info.scripted,
        "tokens_per_run": row.tokens,
        "cost_per_run": row.cost,
        "median_seconds": row.median_seconds,
        "p95_seconds": row.p95_seconds,
    }
