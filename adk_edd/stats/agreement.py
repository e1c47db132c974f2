"""How well two raters agree, such as a judge and a person.

The judge is a language model that scores an agent's conversations. A cluster holds all the ratings of one conversation.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from random import Random

Rated = tuple[int, int]  # These are the two raters' ratings of one thing.
_RESAMPLES = 1000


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
