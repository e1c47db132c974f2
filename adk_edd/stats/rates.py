"""Pass rates with their 95% intervals, from plain counts.

In this module, `runs` counts attempts, which are single executions of a test case. A cluster is a case together with
the cases generated from it, which count as one piece of evidence.
"""

from collections.abc import Iterable
from math import comb, sqrt
from statistics import NormalDist
from typing import NamedTuple

from adk_edd.model.run import Rate

Z = NormalDist().inv_cdf(0.975)  # This is the z-score of a two-sided 95% interval.


class Count(NamedTuple):
    """How many runs passed, out of how many."""

    passes: int
    runs: int


def wilson(passes: float, runs: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a pass rate. The counts may be fractions, and `runs` must be above 0."""
    centre = (passes + Z**2 / 2) / (runs + Z**2)
    half = Z * sqrt(max(0.0, passes * (runs - passes)) / runs + Z**2 / 4) / (runs + Z**2)
    return 0.0 if passes == 0 else centre - half, 1.0 if passes == runs else centre + half


def pass_at_k(passes: int, runs: int, k: int) -> float:
    """The chance that at least one of k runs passes, estimated without bias. Needs k <= runs."""
    return 1 - pass_all_k(runs - passes, runs, k)


def pass_all_k(passes: int, runs: int, k: int) -> float:
    """pass^k: the chance that all of k runs pass, estimated without bias. Needs k <= runs."""
    return comb(passes, k) / comb(runs, k)


def clustered_rate(clusters: Iterable[Count]) -> Rate | None:
    """Return the pass rate with an interval that allows for runs in a cluster being alike. None if there is no run.

    It is Wilson's interval on the effective sample size.
    """
    counts = [count for count in clusters if count.runs]
    if not counts:
        return None
    passes, runs = sum(count.passes for count in counts), sum(count.runs for count in counts)
    rate = passes / runs
    squares = sum(count.runs**2 for count in counts)
    effective_runs = runs**2 / squares  # This is the size if each cluster always passes or fails as a whole.
    if 0 < passes < runs:
        # The spread is 1 when clusters pass or fail as a whole, and less when their runs are more independent.
        spread = sum((count.passes - rate * count.runs) ** 2 for count in counts) / (rate * (1 - rate) * squares)
        # A few failures (or passes) cannot show that they are independent, so the estimate is pulled toward 1.
        weight = effective_runs * min(rate, 1 - rate)
        effective_runs = min(runs, effective_runs * (weight + 1) / (weight * spread + 1))
    return Rate(passes, runs, len(counts), rate, *wilson(rate * effective_runs, effective_runs))
