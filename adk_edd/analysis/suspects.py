"""Deciding whether the cases that failed against a baseline got worse or were unlucky, and which to run again.

A suspect is a case with a loss: it, or one of its checks, passed in the baseline and failed now. An attempt is one
execution of one test case, and a rerun is an extra attempt at a suspect. A decision rests only on what the two runs
store, so every later report reaches the same one.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from adk_edd.analysis.comparison import COLLAPSE_RUNS, Comparison, Pair, compare, is_edited, judged_alike
from adk_edd.analysis.losses import CheckComparison, Loss, tally_of
from adk_edd.model.run import CaseResult, EarlierResults, Run
from adk_edd.stats.sequential import FALSE_ALARMS_WITHOUT_RERUNS, MOST_ATTEMPTS, Finding, SequentialTest, Tally
from adk_edd.support.data import digest

_MOST_UNJUDGED = 4  # Reruns stop for a check that had an error in this many attempts that otherwise worked.
_Results = tuple[Tally, Tally, Tally]  # These are the results in the baseline, in earlier runs, and in the new run.


class Evidence:
    """Applies the sequential test to the losses of one comparison."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, record = comparison, comparison.new.info.gate
        self._record = record if record and record.baseline == comparison.base.info.run_id else None

    def checks_of(self, pair: Pair) -> CheckComparison:
        """Load a case from both runs, to compare it check by check."""
        base, new = self._comparison.base, self._comparison.new
        return CheckComparison(base.load(pair.base), new.load(pair.new), same_judge=judged_alike(pair, base, new))

    def finding(self, case: CaseResult, checks: CheckComparison, loss: Loss) -> Finding:
        """Return the sequential test's finding on one loss, from the attempts so far."""
        if loss.is_forbidden and loss.now.failures:
            return "fell"
        earlier = checks.in_earlier_runs(loss.check, self._earlier(case))
        attempts = len(loss.statuses) - loss.statuses.count("error")
        return self._test_of(loss).finding(loss.baseline, earlier, loss.now, attempts)

    def final_finding(self, case: CaseResult, checks: CheckComparison, loss: Loss) -> Finding:
        """Return the finding when no more reruns can be made, as for merged shards. `open` then means no verdict."""
        found = self.finding(case, checks, loss)
        if found == "inconclusive" and not loss.now.passes and loss.now.failures < MOST_ATTEMPTS:
            return "open"  # The attempts were used up, but many gave no result.
        if found != "open":
            return found
        if not (loss.now.passes or loss.baseline.failures):
            before = loss.baseline.plus(checks.in_earlier_runs(loss.check, self._earlier(case)))
            is_enough = self._test_of(loss).is_beyond_luck(before, loss.now, FALSE_ALARMS_WITHOUT_RERUNS)
            return "fell" if is_enough and loss.now.failures >= COLLAPSE_RUNS else "open"
        # If the run was to rerun its suspects, something cut that short. Otherwise mixed results prove nothing.
        return "open" if self._record else "luck"

    def fell_together(self, losses: Sequence[Loss]) -> bool:
        """Return whether these losses, one for each case and none with a pass now, are too many to be luck."""
        test = self._test_of_cases if all(loss.check is None for loss in losses) else self._test_of_checks
        return test.fell_together([(loss.baseline, loss.now) for loss in losses])

    def _earlier(self, case: CaseResult) -> EarlierResults:
        earlier = self._record.earlier if self._record else {}
        return (earlier.get(digest(case.key)) if earlier else None) or EarlierResults()

    def _test_of(self, loss: Loss) -> SequentialTest:
        return self._test_of_cases if loss.check is None else self._test_of_checks

    @cached_property
    def _test_of_cases(self) -> SequentialTest:
        return _test_for(map(self._results_of, self._comparison.pairs))

    @cached_property
    def _test_of_checks(self) -> SequentialTest:
        results: list[_Results] = []
        for pair in self._comparison.pairs:
            if "fail" in (*pair.base.outcomes, *pair.new.outcomes):
                checks, earlier = self.checks_of(pair), self._earlier(pair.new)
                results += [(old, checks.in_earlier_runs(check, earlier), new) for check, old, new in checks.tallies()]
            else:  # A case that never failed counts as one steady check, which saves loading its traces.
                results.append(self._results_of(pair))
        return _test_for(results)

    def _results_of(self, pair: Pair) -> _Results:
        old, new = (tally_of(case.outcomes or [case.status]) for case in (pair.base, pair.new))
        earlier = self._earlier(pair.new)
        return old, Tally(earlier.attempts - earlier.failures, earlier.failures), new


def _test_for(results: Iterable[_Results]) -> SequentialTest:
    known, tested = [], 0
    for old, earlier, new in results:
        # New results that are worse are left out. Otherwise cases that broke together would look like a flaky suite.
        is_worse = new.passes * sum(old) < old.passes * sum(new)
        known.append(old.plus(earlier) if is_worse else old.plus(earlier).plus(new))
        tested += old.passes > old.failures
    return SequentialTest(known, tested)


def wants_a_rerun(baseline: Run, run: Run) -> Callable[[CaseResult], bool]:
    """Return a function that says whether a case should run again. `run` must hold every case's first attempts."""
    before, evidence = {case.key: case for case in baseline.cases}, Evidence(compare(baseline, run))

    def wants(case: CaseResult) -> bool:
        if (old := before.get(case.key)) is None or is_edited(pair := Pair(old, case), baseline, run):
            return False
        checks = CheckComparison(baseline.load(old), case, same_judge=judged_alike(pair, baseline, run))
        outages = (*case.outcomes, *case.rerun_outcomes).count("error")
        findings = {
            evidence.finding(case, checks, loss)
            for loss in checks.losses()
            if loss.now.failures or loss.statuses.count("error") - outages < _MOST_UNJUDGED
        }
        return "open" in findings and "fell" not in findings

    return wants
