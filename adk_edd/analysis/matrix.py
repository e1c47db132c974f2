"""The figures of `adk-edd matrix`: runs of one suite under several models or prompts, each compared with the first.

A variant is one combination of model and prompt that the agent is run with. A run is one execution of the whole suite,
and an attempt is one execution of one case. The stored field `CaseResult.runs` holds a case's attempts. `ALPHA` is the
significance level.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from statistics import median

from adk_edd.analysis.comparison import Comparison, compare
from adk_edd.model.run import CaseResult, Rate, Run
from adk_edd.stats.cases import count, pass_rate
from adk_edd.stats.significance import ALPHA, change_interval, holm


@dataclass(frozen=True, slots=True)
class AgainstFirst:
    """How one variant's run compares with the first variant's."""

    verdict: str  # The verdict is better, worse or no_evidence.
    p_value: float  # This and the interval are corrected for the number of variants.
    interval: tuple[float, float] | None  # The change in pass rate lies here. None means that no case was paired.
    comparison: Comparison

    @property
    def left_out(self) -> list[float]:
        """The first variant's pass rate in each case that this variant has no verdict on."""
        unlike = (pair for pairs in self.comparison.unlike.values() for pair in pairs)
        alone = [*self.comparison.removed, *(pair.base for pair in unlike if not count(pair.new).runs)]
        return [counted.passes / counted.runs for counted in map(count, alone) if counted.runs]

    @property
    def possible_loss(self) -> float:
        """The largest drop in pass rate that the data cannot rule out. A case with no verdict may have been lost."""
        had, paired = pass_rate(pair.base for pair in self.comparison.pairs), len(self.comparison.pairs)
        if not (self.interval and had):
            return 1.0
        loss, left_out = min(max(0.0, -self.interval[0]), had.high), self.left_out
        return (loss * paired + sum(left_out)) / (paired + len(left_out)) if left_out else loss


@dataclass(frozen=True, slots=True)
class Row:
    """One variant's line in the matrix's table."""

    run: Run
    rate: Rate | None  # This is the pass rate with its confidence interval.
    # The next four figures are for one attempt, and are None if unknown.
    tokens: float | None
    cost: float | None
    median_seconds: float | None
    p95_seconds: float | None
    against_first: AgainstFirst | None  # This is None for the first variant itself.

    @property
    def unjudged(self) -> int:
        """The number of cases that are missing, or have an attempt that errored."""
        missing = max(self.run.info.planned - len(self.run.cases), 0)
        return missing + sum("error" in (case.status, *case.outcomes) for case in self.run.cases)


def against_the_first(runs: Sequence[Run]) -> list[AgainstFirst]:
    """Compare each later run with the first. Among equal variants, any false verdict has a chance of at most ALPHA."""
    comparisons = [compare(runs[0], run) for run in runs[1:]]
    found = []
    for comparison, p_value in zip(comparisons, holm([each.p_value for each in comparisons]), strict=True):
        verdict = comparison.verdict if p_value < ALPHA else "no_evidence"
        interval = change_interval(comparison.by_cluster, ALPHA / len(comparisons))
        found.append(AgainstFirst(verdict, p_value, interval, comparison))
    return found


def rows_of(runs: Sequence[Run]) -> list[Row]:
    """Return a row of figures for each run."""
    return [_row(run, against) for run, against in zip(runs, [None, *against_the_first(runs)], strict=True)]


def _row(run: Run, against: AgainstFirst | None) -> Row:
    # Outages are left out because they are quick and free, and so are the times of a replay.
    times, tokens_in, tokens_out, is_counted = [], 0, 0, True
    for attempt in (attempt for case in run.full_cases() for attempt in case.runs if attempt.blame != "environment"):
        usage = attempt.usage
        times.append(attempt.seconds)
        tokens_in, tokens_out = tokens_in + usage.input, tokens_out + usage.output
        is_counted &= not usage.unreported
    price, is_counted = run.info.prices.get("agent"), is_counted and bool(times)
    timed = [] if run.info.replayed_from else sorted(times)
    return Row(
        run,
        pass_rate(run.cases),
        (tokens_in + tokens_out) / len(times) if is_counted else None,
        (tokens_in * price[0] + tokens_out * price[1]) / 1e6 / len(times) if price and is_counted else None,
        median(timed) if timed else None,
        timed[ceil(0.95 * len(timed)) - 1] if timed else None,
        against,
    )


def differing(runs: Sequence[Run]) -> list[list[CaseResult | None]]:
    """Return each case whose outcome differs between runs, as its result in each. The largest spread comes first."""
    results = [{case.key: case for case in run.cases} for run in runs]
    keys = dict.fromkeys(key for by_key in results for key in by_key)
    rows = [[by_key.get(key) for by_key in results] for key in keys]

    def spread(row: list[CaseResult | None]) -> float:
        rates = [counted.passes / counted.runs for case in row if case and (counted := count(case)).runs]
        return max(rates, default=0) - min(rates, default=0)

    unlike = (row for row in rows if spread(row) or len({case and case.status for case in row}) > 1)
    return sorted(unlike, key=spread, reverse=True)
