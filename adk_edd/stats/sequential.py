"""A sequential test of whether one case's pass rate fell, with a known rate of false alarms over a whole suite.

The evidence is a Bayes factor: how much likelier the new results are if the case fell to a low pass rate than if it is
unchanged. For an unchanged case, the chance that this factor ever reaches K is at most 1/K, however often we look
(Ville's inequality). So a case may be rerun until the evidence is enough. The same test serves a single check.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from math import comb, exp, inf, lgamma, log
from typing import Literal, NamedTuple

# The gate may stop 5% of unchanged agents, and the paired test's verdict "worse" uses up to 2.5%. This test aims at 1%,
# which leaves room for a suite that is flakier than it looks. With no reruns to be had, it takes the whole other half.
FALSE_ALARMS, FALSE_ALARMS_WITHOUT_RERUNS = 0.01, 0.025
_FALSE_ALARMS_TOGETHER = 0.002
MOST_ATTEMPTS = 40  # The test gives up on a case after this many attempts.

# `open` needs more attempts. `inconclusive` mostly fails, but could do so unchanged, and more attempts would not tell.
Finding = Literal["fell", "luck", "open", "inconclusive"]

_FALLEN = {0.0: 0.4, 0.1: 0.1, 0.2: 0.5}  # These are the pass rates of a case that fell, each with its prior weight.
# A kind of suite has a share of flaky cases, a Beta distribution of their pass rates, and a share of the other cases
# that always fail. Each value has its prior weight.
_FLAKY_SHARES = {0.0003: 0.3, 0.003: 0.1, 0.01: 0.05, 0.03: 0.05, 0.1: 0.1, 0.3: 0.1, 0.6: 0.1, 0.999: 0.2}
_FLAKY_RATES = {(1, 1): 0.3, (5, 5): 0.2, (6, 2): 0.2, (2, 6): 0.1, (20, 1): 0.2}
_FAILING_SHARES = {0.001: 0.55, 0.05: 0.25, 0.2: 0.17, 0.5: 0.03}
_KINDS = {
    (flaky, rates, failing): _FLAKY_SHARES[flaky] * _FLAKY_RATES[rates] * _FAILING_SHARES[failing]
    for flaky, rates, failing in product(_FLAKY_SHARES, _FLAKY_RATES, _FAILING_SHARES)
}
# People mend a suite until it is green, so two more kinds are common: all cases always pass, or all nearly always.
_KINDS |= {(0.0001, (1, 1), 0.0001): 1.5, (0.999, (50, 1), 0.0001): 1.0}
_LUCK = log(1 / 40)  # A case is cleared when a coin explains its results forty times better than a fall.


class Tally(NamedTuple):
    """How often a case or a check passed, and how often it failed."""

    passes: int = 0
    failures: int = 0

    def plus(self, other: "Tally") -> "Tally":
        """Return the sum of two tallies."""
        return Tally(self.passes + other.passes, self.failures + other.failures)


class SequentialTest:
    """The test for the cases of one suite.

    `known` has each case's results that predate any fall. They show how steady the suite is. `tested` is the number of
    cases that could raise an alarm, among which the false alarms are shared.
    """

    def __init__(self, known: Iterable[Tally], tested: int) -> None:
        weights = [log(weight) for weight in _KINDS.values()]
        for tally, cases in sorted(Counter(known).items()):
            weights = [weight + cases * chance for weight, chance in zip(weights, _log_chances(tally), strict=True)]
        total = _log_sum(weights)
        self._weights = [weight - total for weight in weights]
        self._tested = max(1, tested)
        self._log_factors: dict[tuple[Tally, Tally], float] = {}

    def is_beyond_luck(self, before: Tally, now: Tally, false_alarms: float = FALSE_ALARMS) -> bool:
        """Return whether the Bayes factor for a fall reaches the threshold."""
        if (before, now) not in self._log_factors:
            self._log_factors[before, now] = _log_chance_if_fallen(now) - self._log_chance_if_unchanged(before, now)
        return self._log_factors[before, now] >= log(self._tested / false_alarms)

    def fell_together(self, collapses: Sequence[tuple[Tally, Tally]]) -> bool:
        """Return whether so many cases that never pass now are beyond luck, although each alone may not be.

        Each is given by its results before and now.
        """
        if len(collapses) < 2:
            return False
        each = max(self._log_chance_if_unchanged(before, now) for before, now in collapses)
        ways = log(comb(max(self._tested, len(collapses)), len(collapses)))
        return ways + len(collapses) * each <= log(_FALSE_ALARMS_TOGETHER)

    def _log_chance_if_unchanged(self, before: Tally, now: Tally) -> float:
        kinds = zip(self._weights, _log_chances(before.plus(now)), _log_chances(before), strict=True)
        return _log_sum([weight + both - old for weight, both, old in kinds])

    def finding(self, baseline: Tally, earlier: Tally, now: Tally, attempts: int) -> Finding:
        """Decide on a case from its baseline, its earlier runs, and its results in this many new attempts."""
        before, left = baseline.plus(earlier), max(0, MOST_ATTEMPTS - attempts)
        # A steady suite may hide one flaky case, so the results must also be unlike those of a coin. The bar is lower
        # after a longer baseline, which a coin seldom passes.
        against_a_coin = _log_chance_if_fallen(now) + sum(now) * log(2)
        bar = log(2) * max(4, 7 - max(1, baseline.passes - baseline.failures))
        if against_a_coin >= bar and self.is_beyond_luck(before, now):
            return "fell"
        if not now.passes:
            if left:
                return "open"
            # An earlier run may have been broken by something that no run stores, so it cannot excuse a total collapse.
            return "fell" if against_a_coin >= bar and self.is_beyond_luck(baseline, now) else "inconclusive"
        if against_a_coin <= _LUCK or not now.failures:
            return "luck"
        if left and self.is_beyond_luck(before, now.plus(Tally(0, left))):
            return "open"
        return "inconclusive" if against_a_coin >= bar else "luck"


def _log_chance_if_fallen(tally: Tally) -> float:
    return _log_sum(
        [
            log(weight) + tally.failures * log(1 - rate) + (tally.passes * log(rate) if tally.passes else 0)
            for rate, weight in _FALLEN.items()
            if rate or not tally.passes
        ]
    )


@cache
def _log_chances(tally: Tally) -> list[float]:
    """Return, for each kind of suite, the log of the chance that one of its cases gives these results in this order."""
    chances = []
    for flaky, (a, b), failing in _KINDS:
        steady = (1 - flaky) * ((1 - failing) * (not tally.failures) + failing * (not tally.passes))
        if_flaky = log(flaky) + _log_beta(a + tally.passes, b + tally.failures) - _log_beta(a, b)
        chances.append(_log_sum([if_flaky, log(steady) if steady else -inf]))
    return chances


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _log_sum(logs: list[float]) -> float:
    largest = max(logs)
    return largest + log(sum(exp(value - largest) for value in logs))
