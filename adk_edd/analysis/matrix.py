"""Several runs of one suite, side by side, each held against the first."""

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
    verdict: str  # better, worse or no_evidence
    p_value: float  # corrected for the number of variants, as the interval is
    interval: tuple[float, float] | None  # of the change in pass rate; None if no case could be paired
    comparison: Comparison

    @property
    def left_out(self) -> list[float]:
        """The first's pass rate in each case that was judged there alone."""
        unlike = (pair for pairs in self.comparison.unlike.values() for pair in pairs)
        alone = [*self.comparison.removed, *(pair.base for pair in unlike if not count(pair.new).runs)]
        return [own.passes / own.runs for own in map(count, alone) if own.runs]

    @property
    def possible_loss(self) -> float:
        """The largest that the data cannot rule out. A case that was left out may have been lost."""
        had, paired = pass_rate(pair.base for pair in self.comparison.pairs), len(self.comparison.pairs)
        if not (self.interval and had):
            return 1.0
        loss, left_out = min(max(0.0, -self.interval[0]), had.high), self.left_out
        return (loss * paired + sum(left_out)) / (paired + len(left_out)) if left_out else loss


@dataclass(frozen=True, slots=True)
class Row:
    run: Run
    rate: Rate | None
    # Of one attempt, where they are known:
    tokens: float | None
    cost: float | None
    median_seconds: float | None
    p95_seconds: float | None
    against_first: AgainstFirst | None

    @property
    def unjudged(self) -> int:
        """Cases that are missing, or have an attempt that errored."""
        missing = max(self.run.info.planned - len(self.run.cases), 0)
        return missing + sum("error" in (case.status, *case.outcomes) for case in self.run.cases)


def against_the_first(runs: Sequence[Run]) -> list[AgainstFirst]:
    """Among equal variants, the chance that any is called better or worse is at most ALPHA."""
    comparisons = [compare(runs[0], run) for run in runs[1:]]
    found = []
    for comparison, p_value in zip(comparisons, holm([own.p_value for own in comparisons]), strict=True):
        verdict = comparison.verdict if p_value < ALPHA else "no_evidence"
        interval = change_interval(comparison.by_cluster, ALPHA / len(comparisons))
        found.append(AgainstFirst(verdict, p_value, interval, comparison))
    return found


def rows_of(runs: Sequence[Run]) -> list[Row]:
    return [_row(run, against) for run, against in zip(runs, [None, *against_the_first(runs)], strict=True)]


def _row(run: Run, against: AgainstFirst | None) -> Row:
    # An outage is quick and free, and a replay takes no model's time.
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
    """For each case that did not go alike everywhere, its result in each run. The largest spread comes first."""
    results = [{case.key: case for case in run.cases} for run in runs]
    keys = dict.fromkeys(key for own in results for key in own)
    rows = [[own.get(key) for own in results] for key in keys]

    def spread(row: list[CaseResult | None]) -> float:
        rates = [own.passes / own.runs for case in row if case and (own := count(case)).runs]
        return max(rates, default=0) - min(rates, default=0)

    unlike = (row for row in rows if spread(row) or len({case and case.status for case in row}) > 1)
    return sorted(unlike, key=spread, reverse=True)
