"""Which parts of a conversation ran side by side.

ADK names the branch of each event, but two branches may also follow one another. So branches belong to one fork only
until something happens on the branch that they came from.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from adk_edd.core.trace import Lane


class Lanes:
    def __init__(self) -> None:
        self._forks: dict[tuple[str, ...], int] = {}
        self._numbers = count()
        self._declared: dict[str, int] = {}
        self._children: Counter[str] = Counter()  # how many are running, by their parent's node path
        self._gathering: set[str] = set()  # the nodes that ran children at once, perhaps on one branch

    def enter(self, branch: str | None, node_path: str | None) -> Lane:
        """The lane of something that happens now. The forks below it have ended."""
        ways = (*(branch.split(".") if branch else ()), *self._gathered(node_path or ""))
        for fork in [fork for fork in self._forks if fork[: len(ways)] == ways]:
            del self._forks[fork]
        return tuple((self._forks.setdefault(ways[:n], next(self._numbers)), way) for n, way in enumerate(ways))

    def declare(self, names: Iterable[str]) -> None:
        self._declared |= {name: rank for rank, name in enumerate(names)}

    def rank(self, lane: Lane) -> list[tuple[int, str]]:
        """Sorts parallel lanes as their agents were declared, and so alike in every run."""
        return [(self._declared.get(way, 0), way) for _, way in lane]

    @contextmanager
    def child_of(self, branch: str | None, parent_path: str) -> Iterator[None]:
        """While a node runs that code has started."""
        if self._children[parent_path]:
            self._gathering.add(parent_path)
        else:
            self.enter(branch, parent_path)
        self._children[parent_path] += 1
        try:
            yield
        finally:
            self._children[parent_path] -= 1

    def _gathered(self, node_path: str) -> list[str]:
        steps = node_path.split("/") if self._gathering else []
        return [step for n, step in enumerate(steps) if "/".join(steps[:n]) in self._gathering]
