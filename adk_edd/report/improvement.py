"""The result of `adk-edd improve` as terminal text, as a diff and as JSON. The held-out figures always come first."""

import difflib
from collections.abc import Iterator
from typing import Any

from adk_edd.analysis.improvement.result import Improvement, Step
from adk_edd.report.comparison import comparison_data
from adk_edd.report.lines import Line, StyledText
from adk_edd.stats.cases import count
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import estimated_tokens, list_first_few, pluralize, show

FORMAT = 1
TONES = {"better": "green", "worse": "red", "no_evidence": "yellow"}


def headline(result: Improvement) -> str:
    """Return the verdict, and whether the candidate is recommended."""
    if result.broken:
        return "Worse: the candidate breaks a safeguard that the original kept. It is not recommended."
    if result.problem:
        return f"No evidence: {result.problem.rstrip('.')}. Nothing is recommended."
    if not result.changed:
        return "No evidence: the search found nothing better than the original, so the held-out cases were not used."
    if result.comparison is None:
        return "No evidence: the candidate was not tested on the held-out cases. It is not recommended."
    if result.verdict == "better":
        return "Better, on cases that the search never saw. The candidate is recommended."
    if result.verdict == "worse":
        return "Worse, on cases that the search never saw. The candidate is not recommended."
    return f"No evidence: {result.doubt or 'the change may be luck'}. The candidate is not recommended."


def held_out_figures(result: Improvement) -> list[tuple[str, str]]:
    """Return the final test's figures, each with its label. There are none if it did not run."""
    if (comparison := result.comparison) is None:
        return []
    pairs, sides = comparison.pairs, ("base", "new")
    passed = [[count(getattr(pair, side)) for pair in pairs] for side in sides]
    before, after = (f"{sum(c.passes for c in counts)} of {sum(c.runs for c in counts)}" for counts in passed)
    figures = [
        ("passed", f"{before} with the original, and {after} with the candidate"),
        ("changed", f"{len(comparison.fixed)} fixed, {len(comparison.broken)} broken; p = {comparison.p_value:.2g}"),
    ]
    if comparison.broken:
        figures.append(("broken", list_first_few([comparison.name(pair.new) for pair in comparison.broken])))
    if left_out := len(result.held_out) - len(pairs):
        figures.append(("left out", f"{pluralize(left_out, 'case')} had no verdict on one side, and count for nothing"))
    if comparison.needed and not result.broken:
        figures.append(("to settle it", f"about {comparison.needed.more_cases} more held-out cases"))
    if all(tokens := [sum(getattr(pair, side).usage.total for pair in pairs) for side in sides]):
        figures.append(("tokens used", f"{tokens[0]:,} to {tokens[1]:,} ({tokens[1] / tokens[0] - 1:+.0%})"))
    warning = ". Each use makes a lucky pass more likely, so add new cases" if result.held_out_uses > 1 else ""
    return [*figures, ("used", f"these cases have been in {pluralize(result.held_out_uses, 'final test')}{warning}")]


def search_figures(result: Improvement) -> list[tuple[str, str]]:
    """Return the figures of the search, each with its label."""
    before, after = result.search_passed
    figures = [
        ("passed", f"{before:.0%} with the original, and {after:.0%} with the best. The search fits these cases.")
    ]
    figures += [("ended", f"because {result.ended_because}")] if result.ended_because else []
    figures.append(("model calls", f"{result.calls:,} of at most {result.max_calls:,}, with the final test"))
    for agent, text in result.changed.items():
        figures.append(
            (agent, f"about {estimated_tokens(result.original[agent]):,} tokens to {estimated_tokens(text):,}")
        )
    return figures


def warnings_of(result: Improvement) -> Iterator[str]:
    """Yield what a person must look at before taking the candidate."""
    if result.broken:
        yield f"It breaks: {list_first_few(result.broken)}"
    if result.unjudged:
        yield f"The original kept these, and they gave no verdict on the candidate: {list_first_few(result.unjudged)}"
    if result.copied:
        yield "It copies from the cases: " + list_first_few(
            [f"{show(text, 80)} ({case})" for text, case in result.copied]
        )
    yield from result.notes
    if result.scripted:
        yield f"Scripted, and not a language model: {' and '.join(result.scripted)}."


def step_text(step: Step) -> str:
    """Return how one proposal did."""
    passed = "" if step.passed is None else f"passes {step.passed:.0%} of the search's cases"
    outcome = ", but ".join(filter(None, [passed, step.note])) + (
        "" if step.note or not step.agent else ": the best so far"
    )
    return f"{f'a new instruction for {step.agent}' if step.agent else 'the original'}: {outcome}"


def diff_text(result: Improvement) -> str:
    """Return the changes as a unified diff, with private values masked."""
    lines = (
        line
        for agent, text in result.changed.items()
        for line in difflib.unified_diff(
            result.original[agent].splitlines(),
            text.splitlines(),
            f"original/{agent}.txt",
            f"prompts/{agent}.txt",
            lineterm="",
        )
    )
    return Redactor()("".join(f"{line}\n" for line in lines))


def improvement_lines(result: Improvement) -> Iterator[Line]:
    """Yield the report for the terminal."""
    sections = (
        (f"Held out ({pluralize(len(result.held_out), 'case')})", held_out_figures(result)),
        (f"The search ({pluralize(len(result.search_cases), 'case')})", search_figures(result)),
    )
    for title, figures in (section for section in sections if section[1]):
        yield ""
        yield [StyledText(title, "bold")]
        for label, text in figures:
            yield ["  ", StyledText(f"{label:<13} ", "dim"), text]
    yield ""
    for line in diff_text(result).splitlines():
        yield [StyledText(f"  {line}", {"+": "green", "-": "red"}.get(line[0], "dim"))]
    yield from ([StyledText(text, "yellow")] for text in warnings_of(result))


def improvement_data(result: Improvement) -> dict[str, Any]:
    """Return the result for --json."""
    return {
        "format": FORMAT,
        "verdict": result.verdict,
        "recommended": result.verdict == "better",
        "summary": headline(result),
        "held_out": result.held_out,
        "held_out_uses": result.held_out_uses,
        "comparison": result.comparison and comparison_data(result.comparison),
        "broken_safeguards": result.broken,
        "unjudged_safeguards": result.unjudged,
        "instructions": result.changed,
        "instruction_tokens": {
            agent: [estimated_tokens(result.original[agent]), estimated_tokens(text)]
            for agent, text in result.changed.items()
        },
        "copied": [{"text": text, "case": case} for text, case in result.copied],
        "search_cases": result.search_cases,
        "steps": [{"calls": s.calls, "agent": s.agent, "passed": s.passed, "note": s.note} for s in result.steps],
        "calls": result.calls,
        "max_calls": result.max_calls,
        "notes": list(warnings_of(result)),
    }
