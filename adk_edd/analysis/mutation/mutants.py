"""The results of `adk-edd mutate`. A mutant is one planted fault, in a stored conversation or in the agent itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

# A mutant is `unjudged` if no check failed, and some check could give no verdict on it.
MutantStatus = Literal["caught", "survived", "unjudged"]


@dataclass(slots=True)
class Mutant:
    """One planted fault, and what the suite made of it."""

    kind: str  # This names the kind of fault, such as `write_dropped`.
    description: str  # This tells the fault in one sentence.
    status: MutantStatus
    case: str = ""  # This is the damaged case, as suite:id. It is empty for a fault in the agent.
    tool: str = ""
    caught_by: list[str] = field(default_factory=list)  # These checks failed, or these cases for a fault in the agent.
    why: str = ""  # This says why the mutant is unjudged.
    costs_money: bool = False  # The fault is in a call that changes something real.
    suggestion: dict[str, Any] | None = None  # Added to the case, these keys pass the real run and catch the mutant.


class Score(NamedTuple):
    """How many mutants had each status."""

    caught: int
    survived: int
    unjudged: int

    @classmethod
    def of(cls, mutants: Iterable[Mutant]) -> "Score":
        """Count the mutants by status."""
        statuses = [mutant.status for mutant in mutants]
        return cls(statuses.count("caught"), statuses.count("survived"), statuses.count("unjudged"))

    @property
    def share(self) -> float | None:
        """The share of all the mutants that were caught, or None if there is none."""
        return self.caught / sum(self) if sum(self) else None


def scores_by(mutants: Iterable[Mutant], key: Callable[[Mutant], str]) -> dict[str, Score]:
    """Return the score of each group of mutants, the weakest first. A mutant whose key is empty is in no group."""
    groups: dict[str, list[Mutant]] = {}
    for mutant in mutants:
        groups.setdefault(key(mutant), []).append(mutant)
    scores = {name: Score.of(group) for name, group in groups.items() if name}
    return dict(sorted(scores.items(), key=lambda item: (item[1].share, item[0])))
