"""Whether a run used more tokens than an earlier one on the same cases, beyond noise.

Only the agent's tokens count, in attempts that passed or failed. The baseline gate's reruns are left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log, sqrt
from statistics import fmean

from adk_edd.analysis.comparison import Comparison
from adk_edd.model.run import CaseResult, Run
from adk_edd.stats.rates import Z

CLEAR_RISE = 0.1  # With no limit given, a rise is pointed out if it is surely above this share.
# An attempt's tokens are assumed to vary by this share. It weighs as one observation, so one case can be judged too.
_ASSUMED_NOISE = 0.2


@dataclass(frozen=True, slots=True)
class TokenChange:
    """The change in tokens over the cases that have counts in both runs. A rise of 0.5 is one of 50%."""

    rise: float | None  # None means that no case has counts in both runs.
    at_least: float = -1.0  # This is the lower end of the rise's 95% interval.
    uncounted: int = 0  # In this many cases, a model call came with no token count.

    def exceeds(self, limit: float) -> bool:
        """Return whether the tokens rose by more than this share, beyond noise."""
        return self.at_least > limit

    @property
    def is_complete(self) -> bool:
        """Whether the counts cover every compared case, so that they can show that a limit was kept."""
        return self.rise is not None and not self.uncounted


def token_change(comparison: Comparison) -> TokenChange:
    """Compare the total tokens of one attempt at each case that both runs judged, and that was not edited."""
    rescored = (pair for why in ("other_judge", "other_checks") for pair in comparison.unlike.get(why, ()))
    found = [
        (_tokens(comparison.base, pair.base), _tokens(comparison.new, pair.new))
        for pair in (*comparison.pairs, *rescored)
    ]
    counted = [(old, new) for old, new in found if old and new]
    uncounted = len(found) - len(counted)
    before, now = sum(fmean(old) for old, _ in counted), sum(fmean(new) for _, new in counted)
    if not (before and now):
        return TokenChange(None, uncounted=uncounted)
    variance, freedom = _noise(counted)
    # A total is as noisy as the cases that make up most of it.
    weight = sum((fmean(old) / before) ** 2 / len(old) + (fmean(new) / now) ** 2 / len(new) for old, new in counted)
    margin = Z * (1 + 1.2 / freedom) * sqrt(variance * weight)  # The factor approximates Student's t.
    return TokenChange(now / before - 1, now / before * exp(-margin) - 1, uncounted)


def _noise(cases: Sequence[tuple[list[float], list[float]]]) -> tuple[float, int]:
    """Return the variance of the log of one attempt's tokens, with its degrees of freedom."""
    groups = [[log(tokens + 1) for tokens in side] for case in cases for side in case if len(side) > 1]
    if not groups:
        # With no repeats, the noise shows only in how the cases' ratios differ. A ratio has the noise of two attempts.
        groups = [[log((new[0] + 1) / (old[0] + 1)) / sqrt(2) for old, new in cases]]
    squares = sum((value - mean) ** 2 for group in groups for mean in [fmean(group)] for value in group)
    freedom = 1 + sum(len(group) - 1 for group in groups)
    return (_ASSUMED_NOISE**2 + squares) / freedom, freedom


def _tokens(run: Run, case: CaseResult) -> list[float]:
    """Return the tokens of each judged attempt, or nothing if a count is missing."""
    attempts = run.load(case).runs if len(case.outcomes) > 1 or case.rerun_outcomes else []
    if not attempts:
        return [] if case.usage.unreported else [case.usage.total / (len(case.outcomes) or 1)]
    outcomes = zip(attempts, case.outcomes, strict=False)
    usages = [attempt.usage_with_twins for attempt, outcome in outcomes if outcome in ("pass", "fail")]
    return [] if any(usage.unreported for usage in usages) else [usage.total for usage in usages]
