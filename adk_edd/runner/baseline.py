"""`--baseline`: the exit code of a run that need only be no worse than another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.core.result import EXIT_CODES, CaseResult, Run
from adk_edd.core.verdict import Status
from adk_edd.runner.comparison import Comparison, Pair, is_edited, judged_alike
from adk_edd.runner.losses import Checks, Loss


class Suspect(NamedTuple):
    pair: Pair
    losses: list[Loss]

    @property
    def is_whole(self) -> bool:
        return self.losses[0].check is None


@dataclass(frozen=True, slots=True)
class Gate:
    comparison: Comparison
    must_pass: list[CaseResult] = field(default_factory=list)  # new or edited, and failing
    rejected: list[CaseResult] = field(default_factory=list)  # newly, by a reviewer: the test sees only the checks
    lost: list[Suspect] = field(default_factory=list)  # enough failures, and no pass
    unsettled: list[Suspect] = field(default_factory=list)  # no pass, and too few failures
    cleared: list[Suspect] = field(default_factory=list)  # by a rerun
    unexplained: list[CaseResult] = field(default_factory=list)  # failing, with nothing like it in the baseline
    half_judged: list[CaseResult] = field(default_factory=list)  # failing one check, while another has only errors
    old_failures: list[CaseResult] = field(default_factory=list)

    @property
    def held_back(self) -> list[CaseResult]:
        """Behind a failure that may be let through, in a run that was made without --keep-going."""
        return [case for case in self.comparison.new.cases if case.skip == "gate"]

    @property
    def status(self) -> Status:
        run = self.comparison.new
        summary = run.summary
        if self.comparison.verdict == "worse" or self.must_pass or self.rejected or self.lost:
            return "fail"
        if summary["error"] or run.problems or self.unsettled or self.unexplained or self.half_judged or self.held_back:
            return "error"
        # A failure that is let through may hide a sign-off that still waits.
        if summary["pending"] or any(SIGN_OFF in case.checks_with("pending") for case in run.cases):
            return "pending"
        return "pass" if summary["pass"] or summary["fail"] else "skipped"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]


def gate(comparison: Comparison) -> Gate:
    fresh = [*comparison.added, *(pair.new for pair in comparison.unlike.get("edited", ()))]
    result = Gate(comparison, [case for case in fresh if case.status == "fail"])
    untested = [pair for why, pairs in comparison.unlike.items() if why != "edited" for pair in pairs]
    for pairs, tested in ((comparison.pairs, True), (untested, False)):
        for pair in pairs:
            if _newly_rejected(pair):
                result.rejected.append(pair.new)
            elif pair.new.has_a_bad_run or pair.new.status == "fail":
                _sort_into(result, pair, tested=tested)
    return result


def wants_a_rerun(baseline: Run) -> Callable[[Run, CaseResult], bool]:
    """Tells of a case of a run, given with its traces, whether it has yet to regain a pass that it had."""
    before = {case.key: case for case in baseline.cases}

    def wants(run: Run, case: CaseResult) -> bool:
        if (old := before.get(case.key)) is None or is_edited(pair := Pair(old, case), baseline, run):
            return False
        checks = Checks(baseline.load(old), case, same_judge=judged_alike(pair, baseline, run))
        return not all(loss.cleared for loss in checks.losses())

    return wants


def _sort_into(result: Gate, pair: Pair, *, tested: bool) -> None:
    base, new = result.comparison.base, result.comparison.new
    checks = Checks(base.load(pair.base), new.load(pair.new), same_judge=judged_alike(pair, base, new))
    losses = checks.losses()
    if confirmed := [loss for loss in losses if loss.confirmed]:
        result.lost.append(Suspect(pair, confirmed))
        return
    if still_open := [loss for loss in losses if not loss.cleared]:
        result.unsettled.append(Suspect(pair, still_open))
        return
    if losses:
        result.cleared.append(Suspect(pair, losses))
    if pair.new.status != "fail":
        return
    if checks.fails_without_precedent() or not (tested or pair.base.status == "fail"):
        result.unexplained.append(pair.new)
    elif checks.has_an_unjudged_check():
        result.half_judged.append(pair.new)
    elif pair.base.status == "fail":
        result.old_failures.append(pair.new)


def _newly_rejected(pair: Pair) -> bool:
    """A rejection is of one conversation, so that of another in the baseline does not excuse it."""
    return bool(_rejections(pair.new) - _rejections(pair.base))


def _rejections(case: CaseResult) -> set[str]:
    return set(case.rejected or [case.content]) if _is_rejected(case) else set()


def _is_rejected(case: CaseResult) -> bool:
    if case.tally:
        return SIGN_OFF in case.checks_with("fail")
    return case.status == "fail" and set(case.outcomes) == {"pass"}  # a file from another tool has no tally
