"""An exact paired test on the change in each cluster's number of passing runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import exp, lgamma, log
from statistics import NormalDist

from adk_edd.stats.rates import Z

ALPHA = 0.05
FEWEST_CHANGES = 6  # five clusters that all move one way give p = 2 / 2**5, which is above ALPHA
SMALLEST_P = 1e-20
SMALL_CHANGE = 0.1  # of the pass rate: what to look for when the runs are level
_NEGLIGIBLE = 1e-30  # dropping such tails keeps 20,000 cases quick, and is far below SMALLEST_P
_Z_FOR_POWER = Z + NormalDist().inv_cdf(0.8)


def sign_flip_p(changes: Iterable[int]) -> float:
    """Two-sided: the chance of so large a total if each change were as likely to have the other sign.

    With changes of one size, this is the sign test, or McNemar's exact test.
    """
    moved = [change for change in changes if change]
    lesser = (sum(map(abs, moved)) - abs(sum(moved))) // 2  # of the gains and the losses
    start, chances = 0, [1.0]  # chances[i]: that the gains add up to start + i
    for size, count in sorted(Counter(map(abs, moved)).items()):
        first, weights = _trimmed(_fair_binomial(count))
        width = len(chances)
        grown = [0.0] * (width + size * (len(weights) - 1))
        for index, weight in enumerate(weights):
            part = slice(index * size, index * size + width)
            grown[part] = [total + weight * chance for total, chance in zip(grown[part], chances, strict=True)]
        dropped, chances = _trimmed(grown)
        start += first * size + dropped
    return min(1.0, max(SMALLEST_P, 2 * sum(chances[: max(0, lesser - start + 1)])))


def evidence_needed(changes: Sequence[int], runs: int) -> float:
    """How many times as many runs would show the change seen, four times in five. If none is seen, SMALL_CHANGE."""
    variance = float(sum(change**2 for change in changes))
    effect = abs(sum(changes)) or SMALL_CHANGE * runs
    return _Z_FOR_POWER**2 * max(variance, effect) / effect**2


def _fair_binomial(count: int) -> list[float]:
    whole = lgamma(count + 1) - count * log(2)
    return [exp(whole - lgamma(heads + 1) - lgamma(count - heads + 1)) for heads in range(count + 1)]


def _trimmed(chances: list[float]) -> tuple[int, list[float]]:
    """A symmetric distribution without its tails, and how many entries each had."""
    tail = next(index for index, chance in enumerate(chances) if chance > _NEGLIGIBLE)
    return tail, chances[tail : len(chances) - tail]
