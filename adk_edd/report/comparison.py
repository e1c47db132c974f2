"""Presenting a comparison of two runs, and the baseline gate's decision, as text and as JSON.

A run is one invocation of the tool over many test cases. A pair is one case's results in both runs. The gate is the
rule that fails the new run only for what got worse since the earlier run, its baseline. A suspect is a case that may
have regressed, and its losses are the checks that no longer pass. A case's `outcomes` are the statuses of its attempts
(single executions), which the printed text calls runs. Here "judged" means that a pass or a fail was reached, by any
kind of check. A cluster is a case together with the cases generated from it, which count as one piece of evidence. A
`Line` is one line of styled text for the terminal.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from adk_edd.analysis.agent_changes import agent_changes
from adk_edd.analysis.baseline import Gate, Suspect
from adk_edd.analysis.comparison import COLLAPSE_RUNS, Comparison, EvidenceNeeded, Pair, Unlike
from adk_edd.analysis.losses import Loss
from adk_edd.analysis.tokens import CLEAR_RISE
from adk_edd.model.run import CaseResult, Run
from adk_edd.model.trace import Usage
from adk_edd.report.agent_changes import agent_change_lines
from adk_edd.report.figures import rate_text
from adk_edd.report.lines import COLOURS, Line, StyledText, table
from adk_edd.report.terminal import counts_text, labelled_model, model_note
from adk_edd.stats.cases import Key, count, pass_rate
from adk_edd.stats.significance import SMALL_CHANGE
from adk_edd.support.text import pluralize

MOST_LISTED = 30  # At most this many cases are listed in one section.
_MOST_RERUNS_LISTED = 4  # More reruns than this are counted, and not listed.
_UNLIKE: dict[Unlike, str] = {
    "edited": "Edited",
    "other_judge": "Scored by a changed judge",
    "other_checks": "Checked at another stage",
    "unjudged": "Errored or skipped in one of the runs",
}
_PER_RUN = {"tokens a run": ",.0f", "seconds a run": ".3f"}
# This gives the label and colour of each result of the statistical test.
VERDICTS = {"better": ("Better", "green"), "worse": ("Worse", "red"), "no_evidence": ("No evidence", "yellow")}


class Section(NamedTuple):
    """A titled list of cases in the comparison, such as those that broke."""

    title: str
    style: str
    rows: list[tuple[str, str]]  # Each row is a case's name, and what became of it.
    quotes: bool = False  # The rows may quote a suite, so Markdown must escape them.


@dataclass(frozen=True, slots=True)
class Changes:
    """What changed since a baseline or the last green run, for the HTML report."""

    marked: dict[str, set[Key]]  # This holds each case's (suite, id) under a mark, such as "broken" or "fixed".
    sections: Sequence[Section] = ()
    in_short: str = ""  # This is the verdict in one sentence.
    totals: Sequence[list[str]] = ()  # Each row is a label, the base run's figure and the new run's.
    notes: Sequence[str] = ()
    lines: Sequence[Line] = ()  # These keep their layout, as the diff of a prompt must.
    old: Collection[Key] = ()  # These cases failed in the baseline too.


def changes_at(gate: Gate) -> Changes:
    """Return the changes that the gate found, for the HTML report."""
    comparison = gate.comparison
    marked = {
        "broken": {pair.new.key for pair in (*comparison.broken, *(suspect.pair for suspect in gate.lost))},
        "fixed": {pair.new.key for pair in comparison.fixed},
        "passed on a rerun": {suspect.pair.new.key for suspect in gate.cleared},
    }
    return Changes(
        marked,
        sections(comparison, gate),
        verdict_text(comparison, gate),
        totals(comparison),
        list(comparison_notes(comparison)),
        list(agent_change_lines(comparison)),
        old=gate.let_through,
    )


def comparison_lines(comparison: Comparison, gate: Gate | None = None) -> Iterator[Line]:
    """Yield the comparison as lines for the terminal."""
    for title, style, rows, _ in sections(comparison, gate):
        yield [StyledText(f"{title} ({len(rows):,})", style)]
        yield from table(rows[:MOST_LISTED])
        if len(rows) > MOST_LISTED:
            yield f"  … and {len(rows) - MOST_LISTED:,} more"
        yield ""
    if changed := list(agent_change_lines(comparison)):
        yield from (*changed, "")
    yield from comparison_notes(comparison)
    if rows_of_totals := totals(comparison):
        yield from ("", *table([["", StyledText("base", "dim"), StyledText("new", "dim")], *rows_of_totals]))
    yield from ("", [StyledText(verdict_text(comparison, gate), VERDICTS[comparison.verdict][1])])


def sections(comparison: Comparison, gate: Gate | None = None) -> list[Section]:
    """Return the lists of cases that are not empty, the most serious first."""

    def of_pairs(title: str, style: str, pairs: Iterable[Pair]) -> Section:
        return Section(title, style, [(comparison.name(p.new), f"{_score(p.base)} -> {_score(p.new)}") for p in pairs])

    def of_cases(title: str, style: str, cases: Iterable[CaseResult]) -> Section:
        return Section(title, style, [(comparison.name(case), _score(case)) for case in cases])

    def of_suspects(title: str, style: str, suspects: Iterable[Suspect]) -> Section:
        return Section(
            title, style, [(comparison.name(suspect.pair.new), _history(suspect)) for suspect in suspects], True
        )

    gated = gate or Gate(comparison)
    whole, in_part, fell, forbidden = _lost(gated)
    always = "Always passed, now always fails"
    lost = {pair.new.key for pair in ([suspect.pair for suspect in gate.lost] if gate else comparison.collapsed)}
    listed_apart = lost | {
        suspect.pair.new.key for suspect in (*gated.cleared, *gated.inconclusive) if suspect.is_whole
    }
    moved = (pair for pair in comparison.pairs if pair.shift and not pair.broken and not pair.fixed)
    errored = (pair for pair in comparison.pairs if "error" in (*pair.base.outcomes, *pair.new.outcomes))
    found = [
        of_suspects(always, "red", whole) if gate else of_pairs(always, "red", comparison.collapsed),
        of_suspects("A check that never failed now always fails", "red", in_part),
        of_suspects("Fails more often, beyond luck", "red", fell),
        of_suspects("Broke a ban, or made a new write", "red", forbidden),
        of_cases("New or edited, and failing", "red", gated.must_pass),
        of_cases("Rejected by a reviewer", "red", gated.rejected),
        of_suspects("Suspect, with too few judged runs to tell", "yellow", gated.unsettled),
        of_suspects("Mostly failing, but may have been as flaky before", "yellow", gated.inconclusive),
        of_pairs("Broken", "red", (pair for pair in comparison.broken if pair.new.key not in listed_apart)),
        of_suspects("Passed on a rerun", "bold", gated.cleared),
        of_pairs("Fixed", "green", comparison.fixed),
        of_pairs("Pass rate moved", "bold", moved),
        of_cases("Failing, with no like result in the baseline", "yellow", gated.unexplained),
        of_cases("Failing, and another check could not be judged", "yellow", gated.half_judged),
        of_cases("Passed in the baseline, and now has no verdict", "yellow", gated.undecided),
        of_cases("Blocked by the provider's filter, as in the baseline", "yellow", gated.blocked_before),
        of_cases("Failed in the baseline too", "bold", gated.old_failures),
        of_pairs("Tested without their errored runs", "yellow", errored),
        of_cases("Added, so left out of the test", "bold", comparison.added),
        of_cases("Removed or not run, so left out of the test", "bold", comparison.removed),
        *(
            of_pairs(f"{title}, so left out of the test", "bold", comparison.unlike.get(why, ()))
            for why, title in _UNLIKE.items()
        ),
    ]
    return [section for section in found if section.rows]


def comparison_notes(comparison: Comparison) -> Iterator[str]:
    """Yield a note on each run, and on each setting that differs between them."""
    for label, run in (("Base", comparison.base), ("New", comparison.new)):
        model = f", {model_note(run.info)}" if run.info.models or run.info.scripted else ""
        judge = f"; judge {labelled_model(info.name, info.scripted)}" if (info := run.info.judge) else ""
        yield f"{label}: run {run.info.run_id}{model}{judge}."
        yield from (f"  Not judged: {problem}." for problem in run.problems)
    for what, (old, new) in _changes(comparison).items():
        yield f"The {what.replace('_', ' ')} changed: {old} -> {new}."
    if uneven := sum(count(pair.base).runs != count(pair.new).runs for pair in comparison.pairs):
        yield f"Unequal numbers of judged runs in {pluralize(uneven, 'case')}: the test takes equally many from each."


def totals(comparison: Comparison) -> list[list[str]]:
    """Return rows of a label, the base run's figure and the new run's, over the paired cases."""
    sides = _sides(comparison)
    rates = [rate_text(rate) for side in sides if (rate := pass_rate(side))]
    rows = [["pass rate", *rates]] if rates else []
    for (label, form), old, new in zip(
        _PER_RUN.items(), *map(_per_run, (comparison.base, comparison.new), sides), strict=True
    ):
        if old and new:
            rows.append([label, f"{old:{form}}", f"{new:{form}} ({new / old - 1:+.0%})"])
    return rows


def verdict_text(comparison: Comparison, gate: Gate | None = None) -> str:
    """Return the sentence that says whether the new run is better or worse, and how sure that is."""
    # The gate may fail on single cases whatever the test says, and "No evidence" would then seem to contradict it.
    fails_on_cases = bool(gate and (gate.lost or gate.must_pass or gate.rejected)) and comparison.verdict != "worse"
    if not comparison.pairs:
        if fails_on_cases:
            return "The pass rates were not compared, as the runs have no like case that both judged."
        return "No evidence: the runs have no like case that both judged, so nothing was compared."
    p_value = "p < 0.0001" if comparison.p_value < 0.0001 else f"p = {comparison.p_value:.3g}"
    cases = pluralize(len(comparison.pairs), "paired case")
    if comparison.clusters < len(comparison.pairs):
        cases += f" in {pluralize(comparison.clusters, 'cluster')}"
    moves = f"{len(comparison.fixed):,} fixed and {len(comparison.broken):,} broken"
    if fails_on_cases:
        overall = "rose" if comparison.verdict == "better" else "did not move by more than luck could explain"
        return f"The overall pass rate {overall} ({moves} of {cases}, {p_value}), but single cases fail the baseline."
    advice = f" {_advice(comparison.needed)}" if comparison.needed else ""
    return f"{VERDICTS[comparison.verdict][0]}: {moves} of {cases}, {p_value}.{advice}"


def gate_line(gate: Gate) -> Line:
    """Return the last line of a run with a baseline. It says that the baseline was met, and never that all passed."""
    run, comparison = gate.comparison.new, gate.comparison
    whole, in_part, fell, forbidden = _lost(gate)
    faults = ["worse than the baseline"] if comparison.verdict == "worse" else []
    faults += [
        f"{pluralize(number, noun)} {what}"
        for number, noun, what in (
            (len(whole), "case", "went from always passing to always failing"),
            (len(in_part), "case", "always failed a check that never failed before"),
            (len(fell), "case", "failed more often than luck explains"),
            (len(forbidden), "case", "broke a ban or made a new write"),
            (len(gate.must_pass), "new or edited case", "failed"),
            (len(gate.rejected), "case", "rejected by a reviewer"),
        )
        if number
    ]
    faults += [_token_text(gate)] if gate.costs_too_much else []
    unknown = "something could not be judged"
    if gate.held_back:
        unknown = f"a lower tier held back {pluralize(len(gate.held_back), 'case')} (run again with --keep-going)"
    elif gate.unsettled and not run.summary["error"]:
        unknown = f"{pluralize(len(gate.unsettled), 'case')} failed, with too few runs to tell a regression from luck"
        if not any(
            suspect.pair.new.rerun_outcomes or "error" in suspect.pair.new.outcomes for suspect in gate.unsettled
        ):
            more = f", or use --num_runs {COLLAPSE_RUNS} or more" if run.info.num_runs < COLLAPSE_RUNS else ""
            unknown += f" (`eval --baseline` reruns them{more})"
    elif gate.unexplained:
        unknown = f"the baseline has no like result for {pluralize(len(gate.unexplained), 'failing case')}"
    elif gate.undecided:
        unknown = f"a check that passed is now left open in {pluralize(len(gate.undecided), 'case')}"
    elif gate.lacks_token_counts:
        unknown = "the tokens cannot be held to --max-token-increase without counts for every case in both runs"
    remarks = [_token_text(gate)] if _has_notable_tokens(gate) else []
    if gate.inconclusive:
        remarks.append(
            f"{pluralize(len(gate.inconclusive), 'case')} mostly or always failed, and may have been as flaky before"
        )
    text = {
        "pass": ("Baseline met" if remarks else "Baseline met, no evidence that anything got worse")
        if comparison.pairs
        else "Baseline met, though no case could be compared",
        "fail": f"Baseline not met ({'; '.join(faults)})",
        "error": f"No verdict, as {unknown}",
        "pending": "Waiting for human review",
        "skipped": "Nothing ran",
    }[gate.status]
    if remarks:
        text += f"{', but' if gate.status == 'pass' else ', and'} {' and '.join(remarks)}"
    colour = COLOURS["error" if gate.status == "skipped" else gate.status]
    return [StyledText(f"{text}: {counts_text(run.cases)}", colour), f" (exit {gate.exit_code})"]


def _has_notable_tokens(gate: Gate) -> bool:
    """Return whether the headline should state a rise in tokens that does not fail the gate."""
    is_over_the_limit = gate.token_limit is not None and (gate.tokens.rise or 0) > gate.token_limit
    return not gate.costs_too_much and (is_over_the_limit or gate.tokens.exceeds(CLEAR_RISE))


def _token_text(gate: Gate) -> str:
    rise, limit = gate.tokens.rise or 0, gate.token_limit
    text = f"tokens rose by {rise:,.0%}"
    if limit is None or rise <= limit:
        return text
    return f"{text}, {'over' if gate.costs_too_much else 'within noise of'} the limit of {limit * 100:g}%"


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    """Return the comparison as data for `--json`."""

    def names(pairs: Iterable[Pair]) -> list[str]:
        return [comparison.name(pair.new) for pair in pairs]

    def side(run: Run, cases: Sequence[CaseResult]) -> dict[str, Any]:
        rate, (tokens, seconds) = pass_rate(cases), _per_run(run, cases)
        return {
            "run_id": run.info.run_id,
            "models": run.info.models,
            "scripted": run.info.scripted,
            "judge": asdict(run.info.judge) if run.info.judge else None,
            "pass_rate": asdict(rate) if rate else None,
            "tokens_per_run": tokens,
            "seconds_per_run": seconds,
        }

    base, new = _sides(comparison)
    in_agents = agent_changes(comparison.base.info, comparison.new.info)
    return {
        "verdict": comparison.verdict,
        "p_value": comparison.p_value,
        "fixed": names(comparison.fixed),
        "broken": names(comparison.broken),
        "collapsed": names(comparison.collapsed),
        "added": [comparison.name(case) for case in comparison.added],
        "removed": [comparison.name(case) for case in comparison.removed],
        **{why: names(comparison.unlike.get(why, ())) for why in _UNLIKE},
        "paired": len(comparison.pairs),
        "clusters": comparison.clusters,
        "needed": asdict(comparison.needed) if comparison.needed else None,
        "changed": _changes(comparison),
        "agent_changes": None if in_agents is None else [change._asdict() for change in in_agents],
        "base": side(comparison.base, base),
        "new": side(comparison.new, new),
    }


def _advice(needed: EvidenceNeeded) -> str:
    # `level` means that both runs have equally many passes. The estimate is then for an assumed change of SMALL_CHANGE.
    goal = f"show a change of {SMALL_CHANGE * 100:.0f} points" if needed.level else "settle it, if the change is real"
    if not needed.more_cases:
        return f"These runs were enough to {goal}."
    cases = pluralize(needed.more_cases, "more case")
    if needed.more_runs is None:
        return f"More runs of these cases are unlikely to help; about {cases} would {goal}."
    return f"About {pluralize(needed.more_runs, 'more run')} of each case on both sides, or {cases}, would {goal}."


def _changes(comparison: Comparison) -> dict[str, tuple[str, str]]:
    def setting(run: Run) -> dict[str, str]:
        judge = run.info.judge
        return {
            "model": ", ".join(run.info.models),
            "model_version": ", ".join(sorted({name for case in run.cases for name in case.model_versions})),
            "judge": f"{judge.name} (prompt {judge.prompt})" if judge else "",
            "judge_version": ", ".join(sorted({name for case in run.cases for name in case.judged_by})),
            "stage": run.info.stage if run.info.started else "",  # A minimal file from another tool names no stage.
        }

    old, new = setting(comparison.base), setting(comparison.new)
    return {what: (old[what], new[what]) for what in old if old[what] and new[what] and old[what] != new[what]}


def _lost(gate: Gate) -> tuple[list[Suspect], list[Suspect], list[Suspect], list[Suspect]]:
    """Split the regressions: always failing, always failing one check, failing more often, and forbidden."""
    whole, in_part, fell, forbidden = [], [], [], []
    for suspect in gate.lost:
        if any(loss.is_forbidden for loss in suspect.losses):
            forbidden.append(suspect)
        elif suspect.losses[0].now.passes or suspect.losses[0].baseline.failures:
            fell.append(suspect)
        elif suspect.is_whole:
            whole.append(suspect)
        else:
            in_part.append(suspect)
    return whole, in_part, fell, forbidden


def _history(suspect: Suspect) -> str:
    base, new = suspect.pair.base, suspect.pair.new
    reruns = f", then {_reruns_text(new)}" if new.rerun_outcomes else ""
    # A rubric is not named if its criteria are.
    with_criteria = {loss.check.name for loss in suspect.losses if loss.check and loss.check.criterion}
    named = [
        loss for loss in suspect.losses if loss.check and (loss.check.criterion or loss.check.name not in with_criteria)
    ]
    return "; ".join([f"{_score(base)} -> {_score(new)}{reruns}", *map(_loss_text, named)])


def _reruns_text(case: CaseResult) -> str:
    outcomes = case.rerun_outcomes
    if len(outcomes) <= _MOST_RERUNS_LISTED:
        return ", ".join(outcomes)
    errors = f", {outcomes.count('error')} errored" if "error" in outcomes else ""
    return f"{outcomes.count('pass')} of {len(outcomes)} reruns passed{errors}"


def _loss_text(loss: Loss) -> str:
    failures = loss.statuses.count("fail")
    return f"{loss.check} failed {pluralize(failures, 'time')}" if failures else f"{loss.check} errored"


def _score(case: CaseResult) -> str:
    counted_runs = count(case)
    if len(case.outcomes) < 2:
        return case.status
    errors = f", {errored} errored" if (errored := case.outcomes.count("error")) else ""
    return f"{case.status} ({counted_runs.passes} of {counted_runs.runs} passed{errors})"


def _sides(comparison: Comparison) -> tuple[list[CaseResult], list[CaseResult]]:
    return [pair.base for pair in comparison.pairs], [pair.new for pair in comparison.pairs]


def _per_run(run: Run, cases: Sequence[CaseResult]) -> tuple[float | None, float | None]:
    """Return the tokens and the seconds of one run of a case, where they are known.

    Each case weighs the same, and the gate's reruns are left out, so that both sides average over the same mix.
    """
    tokens, seconds, unreported = 0.0, 0.0, 0
    for case in cases:
        reruns = run.load(case).reruns if case.rerun_outcomes else []
        extra, runs = Usage.sum(rerun.usage for rerun in reruns), len(case.outcomes) or 1
        tokens += (case.usage.total - extra.total) / runs
        seconds += (case.seconds - sum(rerun.seconds for rerun in reruns)) / runs
        unreported += case.usage.unreported - extra.unreported
    return tokens / len(cases) if tokens and not unreported else None, seconds / len(cases) if seconds > 0 else None
