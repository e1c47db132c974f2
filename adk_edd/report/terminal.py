"""The report that is printed in the terminal at the end of a run.

A run is one invocation of the tool over many test cases. A cause is a group of failed cases in which the same thing
went wrong first. A case's tier says how much of it runs: 1 stops at the first tool call, 2 is the whole conversation,
and 3 adds a human review. A run's stage (`commit`, `pr` or `release`) chooses which checks run, and later stages add
costlier ones. The judge is a language model that scores the agent's answers. A check is undecided when code cannot
settle it and no judge model was asked. A scripted model is a fake that gives fixed replies. A `Line` is one line of
styled text for the terminal.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

from adk_edd.analysis.causes import causes_of
from adk_edd.checks.judge.trust import adk_judge_note
from adk_edd.checks.scoring import UNDECIDED
from adk_edd.model.case import CATEGORIES, TIERS
from adk_edd.model.run import CaseResult, CheckStatus, Run, RunInfo, count_statuses
from adk_edd.model.trace import Usage
from adk_edd.model.verdict import combine
from adk_edd.report.causes import causes_in_brief, causes_lines
from adk_edd.report.failures import explain, heading, rerun_command
from adk_edd.report.figures import coverage_in_brief, repeats_lines
from adk_edd.report.lines import COLOURS, Line, StyledText, labelled, table
from adk_edd.runner.outcome import PARAMETERS, SELECTION
from adk_edd.stats.cases import Key
from adk_edd.support.text import clip, pluralize

_MOST_UNDECIDED = 30
_MOST_REJECTED = 30
_SKIPS = {
    "gate": "behind a tier that did not pass",
    "stage": "with no check at this stage",
    UNDECIDED: "with an undecided check",
    "not_exercised": "not exercised",
    "needs_mock": "in need of a mock",
}


def model_note(info: RunInfo) -> str:
    """Name what produced a run's answers: its models, a served app, or stored conversations."""
    if info.scored_of is not None:
        return (
            "stored conversations" if info.planned == info.scored_of else f"a part of {info.scored_of:,} conversations"
        )
    unnamed = f"the model of the served app {info.app}" if info.app else "no model"
    return labelled_model(", ".join(info.models) or unnamed, info.scripted)


def labelled_model(name: str, scripted: bool) -> str:
    """Return a model's name, with a warning if it is scripted."""
    return f"{name} (a scripted stand-in, not a language model)" if scripted else name


def report(run: Run, *, detailed: bool = False, old: Collection[Key] = ()) -> Iterator[Line]:
    """Yield the whole report but its last line. With `detailed`, show every case and not only the causes.

    `old` has the cases that failed in the baseline too, which are listed apart.
    """
    causes = causes_of(run, old)
    yield from chain(causes_in_brief(causes), _every_case(run)) if detailed else causes_lines(run, causes)
    if undecided := [case for case in run.cases if case.skip == UNDECIDED and not detailed]:
        yield from ("", *map(heading, undecided[:_MOST_UNDECIDED]))
    yield ""
    yield from pyramid(run.cases)
    yield ""
    yield from repeats_lines(run.cases)
    if run.info.coverage and run.cases:
        yield from coverage_in_brief(run.info.coverage)
    yield from ([StyledText(note, "dim")] for note in notes(run))
    yield from ([StyledText(f"Not judged: {problem}.", "yellow")] for problem in run.problems)
    yield from ([StyledText(note, "red")] for note in rejection_notes(run))


def rejection_notes(run: Run) -> Iterator[str]:
    """Yield a line for each rejection that changes no verdict, and then one that says how to make it count."""
    rejected = run.uncounted_rejections
    for (suite, case), labels in islice(rejected.items(), _MOST_REJECTED):
        for label in labels:
            yield f"{suite}:{case} was rejected by {label.reviewer}{': ' if label.note else ''}{clip(label.note)}"
    if len(rejected) > _MOST_REJECTED:
        yield f"… and {len(rejected) - _MOST_REJECTED:,} more were rejected."
    if rejected:
        yield (
            "A rejection changes the exit code only for a tier 3 case at --stage release. "
            'To test for its fault, use "Add as a case" in `adk-edd review`.'
        )


def last_line(run: Run) -> Line:
    """Return the line that gives the run's verdict and exit code."""
    code, counts = run.exit_code, counts_text(run.cases)
    passed = "All passed" if not run.summary["skipped"] else "All that ran passed"
    if is_open := any(case.skip == UNDECIDED for case in run.cases):
        passed = "All that could be decided passed"
    text, status = {
        0: (f"{passed}: {counts}", "pass"),
        1: (f"Failed: {counts}", "fail"),
        3: (f"No verdict, as something could not be judged: {counts}", "error"),
        4: (f"Waiting for human review: {counts}", "pending"),
        5: ("Nothing ran: " + ("every case was skipped" if run.cases else "no case was selected"), "error"),
    }[code]
    if is_open and code == 5:
        text = f"Nothing was decided, as the rest is left for the judge: {counts}"
    if code == 0 and (rejected := len(run.uncounted_rejections)):
        text, status = f"No check failed, but reviewers rejected {pluralize(rejected, 'case')}: {counts}", "error"
    return [StyledText(text, COLOURS[status]), f" (exit {code})"]


def counts_text(cases: Sequence[CaseResult]) -> str:
    """Return the number of cases with each status, such as "3 pass, 1 fail"."""
    return ", ".join(f"{count} {status}" for status, count in count_statuses(cases).items() if count) or "no cases"


def pyramid(cases: Sequence[CaseResult]) -> list[Line]:
    """Return the table of outcomes by tier and category."""
    rows: list[list[StyledText | str]] = [["", "", *(StyledText(name, "dim") for name in ("all", *CATEGORIES))]]
    for tier, name in reversed(TIERS.items()):
        in_tier = [case for case in cases if case.tier == tier]
        bar = StyledText(("#" * (4 * (4 - tier) - 1)).center(11), COLOURS[combine(case.status for case in in_tier)])
        groups = [in_tier, *([case for case in in_tier if case.category == category] for category in CATEGORIES)]
        rows.append([bar, f"tier {tier} {name}", *map(_cell, groups)])
    return table(rows)


def notes(run: Run) -> Iterator[str]:
    """Yield the footnotes: what was skipped, which models ran, and what they cost."""
    counts: Counter[CheckStatus] = Counter()
    for case in run.cases:
        counts.update(case.tally)
    accuracies = [
        f"{label} accuracy {right / total:.0%} ({right} of {total})"
        for key, label in ((SELECTION, "tool-selection"), (PARAMETERS, "parameter"))
        if (total := (right := counts[CheckStatus(key, "pass")]) + counts[CheckStatus(key, "fail")])
    ]
    if accuracies:
        yield f"Tier 1: {', '.join(accuracies)}."
    yield from _rule_notes(run.cases)
    skips = Counter(case.skip for case in run.cases if case.status == "skipped")
    skipped = [f"{pluralize(skips[kind], 'case')} {why}" for kind, why in _SKIPS.items() if skips[kind]]
    skipped += [
        f"{pluralize(count, 'check')} left for the judge, which --stage pr asks"
        if check == UNDECIDED
        else f"{pluralize(count, check + ' check')} left out by --stage {run.info.stage}"
        for (check, status), count in sorted(counts.items())
        if status == "skipped"
    ]
    if skipped:
        yield f"Skipped: {'; '.join(skipped)}."
    if reruns := [len(case.rerun_outcomes) for case in run.cases if case.rerun_outcomes]:
        extra = f"{pluralize(sum(reruns), 'extra run')} of {pluralize(len(reruns), 'case')}"
        yield f"Reruns for the baseline: {extra}, counted in the usage and in no status or rate."
    answered = _answered_by((case.model_versions for case in run.cases), run.info.models)
    yield f"Agent: {model_note(run.info)}{answered}; {_spent(run, 'agent')}."
    if judge := run.info.judge:
        answered = _answered_by((case.judged_by for case in run.cases), [judge.name])
        usage = _spent(run, "judge")
        yield f"Judge: {labelled_model(judge.name, judge.scripted)}{answered}; {usage}. {judge.remarks}"
    if player := run.info.user_model:
        yield f"Simulated user: {labelled_model(player, run.info.user_scripted)}; {_spent(run, 'user')}."
    if note := adk_judge_note(run.cases):
        yield note
    origin = f", on the traces of {run.info.rescored_from}" if run.info.rescored_from else ""
    origin += f", replayed from {run.info.replayed_from}" if run.info.replayed_from else ""
    origin += ", shard {}/{}".format(*run.info.shard) if run.info.shard else ""
    yield f"Run {run.info.run_id}{origin}, {run.info.seconds:.1f} s."


def _rule_notes(cases: Sequence[CaseResult]) -> Iterator[str]:
    """Yield how many calls each `rule` judged. One that judged none has shown nothing about the agent."""
    judged: Counter[str] = Counter()
    for case in cases:
        judged.update(case.rule_calls)
    for rule, calls in judged.items():
        what = pluralize(calls, "call") if calls else "no call, so this run does not test it"
        yield f"The rule '{rule}' judged {what}."


def _answered_by(versions: Iterable[Iterable[str]], asked: list[str]) -> str:
    others = sorted({version for of_case in versions for version in of_case} - set(asked))
    return f", answered by {', '.join(others)}" if others else ""


def _spent(run: Run, role: str) -> str:
    usage, cost = run.usage(role), run.cost(role)
    known = cost is not None and usage.unreported < usage.calls
    return usage_text(usage) + (f", costing {cost:,.4f}" if known else "")


def usage_text(usage: Usage) -> str:
    """Return the number of model calls and tokens in words."""
    calls = pluralize(usage.calls, "model call")
    if usage.unreported == usage.calls:
        return calls
    return f"{calls}, {'at least ' if usage.unreported else ''}{usage.input:,} tokens in and {usage.output:,} out"


def _cell(cases: Sequence[CaseResult]) -> StyledText:
    return (
        StyledText(counts_text(cases), COLOURS[combine(case.status for case in cases)])
        if cases
        else StyledText("-", "dim")
    )


def _every_case(run: Run) -> Iterator[Line]:
    for case in run.full_cases():
        yield from ("", heading(case), *explain(case, everything=True))
        if case.status in ("fail", "error"):
            yield from labelled("rerun", rerun_command(run.info, case), 2)
