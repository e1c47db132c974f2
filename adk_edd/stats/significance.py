"""Telling a real change between two runs from luck.

A run is one execution of a whole set of test cases, whereas a field or argument named `runs` counts attempts, the
single executions of a case. A cluster is a case together with the cases generated from it, which count as one piece of
evidence.
"""

from collections.abc import Iterable, Sequence
from math import exp, lgamma, sqrt
from statistics import NormalDist
from typing import NamedTuple

from adk_edd.stats.rates import Z

ALPHA = 0.05  # A difference is significant if its p-value is below this.
# Fewer changed clusters than this can never be significant: five that all move one way give p = 2 / 2**5, which is
# above ALPHA.
FEWEST_CHANGES = 6
SMALLEST_P = 1e-20  # No p-value is reported as smaller than this.
# When two runs have equally many passes, advice on sample size aims to detect this change in pass rate.
SMALL_CHANGE = 0.1
_Z_FOR_POWER = Z + NormalDist().inv_cdf(0.8)


class Change(NamedTuple):
    """How one cluster of related cases changed between two runs."""

    gain: int  # This is the change in the number of passes.
    runs: int  # This is the number of attempts in each run.


def sign_flip_p(changes: Iterable[int]) -> float:
    """Return the two-sided p-value of so large a total, if each change were as likely to have the other sign.

    With changes of one size, this is the sign test, or McNemar's exact test.
    """
    import numpy as np

    moved = [change for change in changes if change]
    lesser = (sum(map(abs, moved)) - abs(sum(moved))) // 2  # This is the smaller of the gains and the losses.
    chances = np.ones(1)  # chances[i] is the probability that the gains add up to i.
    for size in map(abs, moved):
        chances = np.convolve(chances, [0.5, *[0] * (size - 1), 0.5])[: lesser + 1]
    return min(1.0, max(SMALLEST_P, 2 * float(chances.sum())))


def more_often_p(hits: int, trials: int, other_hits: int, other_trials: int) -> float:
    """Return the one-sided p-value, by Fisher's exact test, that the first rate is higher than the other."""

    def log_ways(items: int, chosen: int) -> float:
        return lgamma(items + 1) - lgamma(chosen + 1) - lgamma(items - chosen + 1)

    all_hits = hits + other_hits
    total = log_ways(trials + other_trials, all_hits)
    as_extreme = range(hits, min(trials, all_hits) + 1)
    return min(1.0, sum(exp(log_ways(trials, n) + log_ways(other_trials, all_hits - n) - total) for n in as_extreme))


def holm(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's correction, which keeps the chance of any false finding among several tests at the chosen level."""
    corrected, so_far = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = so_far = max(so_far, min(1.0, (len(p_values) - rank) * p_values[index]))
    return corrected


def change_interval(clusters: Sequence[Change], alpha: float) -> tuple[float, float] | None:
    """Return a two-sided interval for the change in pass rate, or None if there is no cluster.

    As in Agresti and Coull's interval, z²/2 made-up clusters are lost whole and as many gained. Without them, two runs
    that agree on ten cases would seem to rule out any loss at all.
    """
    if not clusters:
        return None
    z, runs = NormalDist().inv_cdf(1 - alpha / 2), sum(cluster.runs for cluster in clusters)
    size = sum(cluster.runs**2 for cluster in clusters) / runs  # This is the size of the average run's cluster.
    total = runs + z**2 * size
    change = sum(cluster.gain for cluster in clusters) / total
    squares = sum((cluster.gain - change * cluster.runs) ** 2 for cluster in clusters) + (z * size) ** 2 * (
        1 + change**2
    )
    half = z * sqrt(squares) / total
    return max(-1.0, change - half), min(1.0, change + half)


def evidence_needed(changes: Sequence[int], runs: int) -> float:
    """Return the factor by which the runs must grow to detect the observed change with 80% power.

    If no change was observed, SMALL_CHANGE is used.
    """
    variance = float(sum(change**2 for change in changes))
    effect = abs(sum(changes)) or SMALL_CHANGE * runs
    return _Z_FOR_POWER**2 * max(variance, effect) / effect**2
