"""`--baseline`: the exit code of a run that need only be no worse than another."""

from dataclasses import dataclass

from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.core.result import EXIT_CODES, CaseResult
from adk_edd.core.verdict import Status
from adk_edd.runner.comparison import Comparison
from adk_edd.stats.cases import judged


@dataclass(frozen=True, slots=True)
class Gate:
    comparison: Comparison
    must_pass: list[CaseResult]  # new or edited, and failing
    rejected: list[CaseResult]  # newly, by a reviewer: the test sees only the checks
    unexplained: list[CaseResult]  # failing, with nothing like it in the baseline
    old_failures: list[CaseResult]

    @property
    def status(self) -> Status:
        run = self.comparison.new
        summary = run.summary
        if self.comparison.verdict == "worse" or self.must_pass or self.rejected or self.comparison.collapsed:
            return "fail"
        if summary["error"] or run.problems or self.unexplained:
            return "error"
        # A failure that is let through may hide a sign-off that still waits.
        if summary["pending"] or any(case.tally.get(f"{SIGN_OFF}:pending") for case in run.cases):
            return "pending"
        return "pass" if summary["pass"] or summary["fail"] else "skipped"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]


def gate(comparison: Comparison) -> Gate:
    fresh = [*comparison.added, *(pair.new for pair in comparison.unlike.get("edited", ()))]
    result = Gate(comparison, [case for case in fresh if case.status == "fail"], [], [], [])
    untested = [pair for why, pairs in comparison.unlike.items() if why != "edited" for pair in pairs]
    for pairs, tested in ((comparison.pairs, True), (untested, False)):
        for pair in (pair for pair in pairs if pair.new.status == "fail"):
            if pair.base.status == "fail":
                result.old_failures.append(pair.new)
            elif all(judged(pair.new)):
                result.rejected.append(pair.new)
            elif not tested:
                result.unexplained.append(pair.new)
    return result
