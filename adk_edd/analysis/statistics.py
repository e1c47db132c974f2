"""Pass rates with their 95% intervals, an exact paired test, and raters' agreement.

An attempt that errored or was skipped counts for nothing.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import comb, sqrt
from random import Random
from statistics import NormalDist
from typing import NamedTuple

from adk_edd.model.run import CaseResult, Rate

Z = NormalDist().inv_cdf(0.975)

ALPHA = 0.05
FEWEST_CHANGES = 6  # five clusters that all move one way give p = 2 / 2**5, which is above ALPHA
SMALLEST_P = 1e-20
SMALL_CHANGE = 0.1  # of the pass rate: what to look for when the runs are level
_Z_FOR_POWER = Z + NormalDist().inv_cdf(0.8)

Rated = tuple[int, int]  # one thing's two ratings
_RESAMPLES = 1000

Key = tuple[str, str]


class Count(NamedTuple):
    passes: int
    runs: int


class Change(NamedTuple):
    """Of one cluster, between two runs."""

    gain: int  # in passes
    runs: int  # on each side


def wilson(passes: float, runs: float) -> tuple[float, float]:
    """The counts may be fractions, as effective sample sizes are. Needs runs > 0."""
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
    """Wilson's interval on the number of independent runs that the clusters are worth. None if there is no run."""
    counts = [count for count in clusters if count.runs]
    if not counts:
        return None
    passes, runs = sum(count.passes for count in counts), sum(count.runs for count in counts)
    rate = passes / runs
    squares = sum(count.runs**2 for count in counts)
    worth = runs**2 / squares  # if each cluster always moves as one
    if 0 < passes < runs:
        # 1 when clusters pass or fail whole, and less when their runs are more independent.
        spread = sum((count.passes - rate * count.runs) ** 2 for count in counts) / (rate * (1 - rate) * squares)
        # A few failures (or passes) cannot show that they are independent, so the estimate is pulled toward 1.
        weight = worth * min(rate, 1 - rate)
        worth = min(runs, worth * (weight + 1) / (weight * spread + 1))
    return Rate(passes, runs, len(counts), rate, *wilson(rate * worth, worth))


def sign_flip_p(changes: Iterable[int]) -> float:
    """Two-sided: the chance of so large a total if each change were as likely to have the other sign.

    With changes of one size, this is the sign test, or McNemar's exact test.
    """
    import numpy as np

    moved = [change for change in changes if change]
    lesser = (sum(map(abs, moved)) - abs(sum(moved))) // 2  # of the gains and the losses
    chances = np.ones(1)  # chances[i]: that the gains add up to i
    for size in map(abs, moved):
        chances = np.convolve(chances, [0.5, *[0] * (size - 1), 0.5])[: lesser + 1]
    return min(1.0, max(SMALLEST_P, 2 * float(chances.sum())))


def holm(p_values: Sequence[float]) -> list[float]:
    """Each corrected so that the chance of any false finding among them all stays at its level."""
    corrected, so_far = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = so_far = max(so_far, min(1.0, (len(p_values) - rank) * p_values[index]))
    return corrected


def change_interval(clusters: Sequence[Change], alpha: float) -> tuple[float, float] | None:
    """Of the change in pass rate, two-sided. None if there is no cluster.

    As in Agresti and Coull's interval, z²/2 made-up clusters are lost whole and as many gained. Without them, two runs
    that agree on ten cases would seem to rule out any loss at all.
    """
    if not clusters:
        return None
    z, runs = NormalDist().inv_cdf(1 - alpha / 2), sum(own.runs for own in clusters)
    size = sum(own.runs**2 for own in clusters) / runs  # of the cluster that the average run is in
    total = runs + z**2 * size
    change = sum(own.gain for own in clusters) / total
    squares = sum((own.gain - change * own.runs) ** 2 for own in clusters) + (z * size) ** 2 * (1 + change**2)
    half = z * sqrt(squares) / total
    return max(-1.0, change - half), min(1.0, change + half)


def evidence_needed(changes: Sequence[int], runs: int) -> float:
    """How many times as many runs would show the change seen, four times in five. If none is seen, SMALL_CHANGE."""
    variance = float(sum(change**2 for change in changes))
    effect = abs(sum(changes)) or SMALL_CHANGE * runs
    return _Z_FOR_POWER**2 * max(variance, effect) / effect**2


def kappa(ratings: Iterable[Rated]) -> float | None:
    """Cohen's kappa with quadratic weights, which on two classes is the plain one. None when no rating varies."""
    cells = Counter(ratings)
    first, second = Counter[int](), Counter[int]()
    for (one, other), count in cells.items():
        first[one] += count
        second[other] += count
    by_chance = sum(m * n * (one - other) ** 2 for one, m in first.items() for other, n in second.items())
    observed = sum(count * (one - other) ** 2 for (one, other), count in cells.items())
    return 1 - observed * cells.total() / by_chance if by_chance else None


def kappa_interval(clusters: Sequence[Sequence[Rated]]) -> tuple[float, float] | None:
    """A seeded 95% bootstrap. Whole clusters are resampled, as ratings of one conversation are not independent."""
    random = Random(0)
    draws = (kappa(chain.from_iterable(random.choices(clusters, k=len(clusters)))) for _ in range(_RESAMPLES))
    values = sorted(value for value in draws if value is not None) if clusters else []
    return (values[round(0.025 * (len(values) - 1))], values[round(0.975 * (len(values) - 1))]) if values else None


@dataclass(frozen=True, slots=True)
class AtK:
    k: int
    cases: int  # those with at least k judged runs
    pass_at_k: float
    pass_all_k: float


def judged(case: CaseResult) -> list[bool]:
    """Whether each judged run passed."""
    return [outcome == "pass" for outcome in case.outcomes or (case.status,) if outcome in ("pass", "fail")]


def count(case: CaseResult) -> Count:
    results = judged(case)
    return Count(sum(results), len(results))


def clusters(cases: Sequence[CaseResult]) -> dict[Key, Key]:
    """Each case's cluster: its furthest ancestor, which may be a limit or a case that is not among these."""
    by_key = {case.key: case for case in cases}
    by_name = {case.id: case for case in cases} | {f"{case.suite}:{case.id}": case for case in cases}

    def root(case: CaseResult) -> Key:
        line = [case.key]
        while case.origin and (name := case.origin.parent):
            parent = by_key.get((case.suite, name)) or by_name.get(name)
            if parent is None:
                return "", name
            if parent.key in line:  # a file edited by hand may hold a loop
                return min(line[line.index(parent.key) :])
            case = parent
            line.append(case.key)
        return case.key

    return {case.key: root(case) for case in cases}


def pass_rate(cases: Iterable[CaseResult]) -> Rate | None:
    """The share of judged runs that passed, with its clustered 95% interval. None if no run was judged."""
    cases = list(cases)
    cluster_of = clusters(cases)
    totals: dict[Key, Count] = {}
    for case in cases:
        own, so_far = count(case), totals.get(cluster_of[case.key], Count(0, 0))
        totals[cluster_of[case.key]] = Count(so_far.passes + own.passes, so_far.runs + own.runs)
    return clustered_rate(totals.values())


def by_k(cases: Iterable[CaseResult]) -> list[AtK]:
    """pass@k and pass^k, as means over the cases, for k from 1 to the most runs of any."""
    counts = Counter(map(count, cases))
    rows = []
    for k in range(1, max((own.runs for own in counts), default=0) + 1):
        enough = {own: times for own, times in counts.items() if own.runs >= k}
        total = sum(enough.values())
        some, every = (
            sum(times * estimate(own.passes, own.runs, k) for own, times in enough.items()) / total
            for estimate in (pass_at_k, pass_all_k)
        )
        rows.append(AtK(k, total, some, every))
    return rows


def flaky(cases: Iterable[CaseResult]) -> list[CaseResult]:
    """The cases that both passed and failed, least reliable first."""
    mixed = [case for case in cases if len(set(judged(case))) == 2]
    return sorted(mixed, key=lambda case: (own := count(case)).passes / own.runs)
