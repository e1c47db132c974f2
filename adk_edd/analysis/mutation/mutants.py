"""The results of `adk-edd mutate`. A mutant is one planted fault, in a stored conversation or in the agent itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from adk_edd.model.run import EXIT_CODES, RunInfo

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
    suggestion: dict[str, Any] | None = None  # This check, as a suite writes it, passes the real run and catches it.
    suggested_turn: int | None = None  # The check belongs on this turn. None means the whole case.


@dataclass(slots=True)
class Sentence:
    """One sentence of a prompt. No case protects it if its removal `survived`."""

    agent: str
    text: str
    status: MutantStatus
    protected_by: list[str]


@dataclass(slots=True)
class AgentMutation:
    """What came of breaking the agent itself."""

    mutants: list[Mutant]
    sentences: list[Sentence]
    left_out: dict[str, str]  # This says, by case, why a case that passed in the run was not counted.
    model_calls: int
    max_calls: int

    @property
    def unprotected(self) -> dict[str, list[str]]:
        """The sentences that no case protects, by agent."""
        found: dict[str, list[str]] = {}
        for sentence in self.sentences:
            if sentence.status == "survived":
                found.setdefault(sentence.agent, []).append(sentence.text)
        return found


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


@dataclass(slots=True)
class IdleCheck:
    """A check that caught no mutant in any of the cases that have it."""

    name: str
    is_a_ban: bool
    cases: list[str] = field(default_factory=list)


@dataclass(slots=True)
class MutationResult:
    """All the mutants of one run, and what was left out. A case is named as suite:id."""

    run: RunInfo
    cases: int = 0  # This counts the passing cases.
    mutants: list[Mutant] = field(default_factory=list)  # These are faults in stored conversations.
    agent: AgentMutation | None = None  # This is None unless the agent itself was broken too.
    idle_checks: list[IdleCheck] = field(default_factory=list)
    not_passing: list[str] = field(default_factory=list)
    not_in_the_run: list[str] = field(default_factory=list)  # The run lacks these, or their input has changed since.
    notes: list[str] = field(default_factory=list)

    @property
    def agent_mutants(self) -> list[Mutant]:
        """The faults in the agent itself."""
        return self.agent.mutants if self.agent else []

    @property
    def all_mutants(self) -> list[Mutant]:
        """The mutants of both sorts."""
        return [*self.mutants, *self.agent_mutants]

    @property
    def score(self) -> Score:
        """The counts over all the mutants."""
        return Score.of(self.all_mutants)

    def exit_code(self, minimum: float | None) -> int:
        """Return the command's exit code, given the share that --min-score asks for."""
        if (share := self.score.share) is None:
            return EXIT_CODES["skipped"]
        if minimum is None:
            return EXIT_CODES["pass"]
        return EXIT_CODES["fail" if share < minimum else "error" if self.not_in_the_run else "pass"]


def scores_by(mutants: Iterable[Mutant], key: Callable[[Mutant], str]) -> dict[str, Score]:
    """Return the score of each group of mutants, the weakest first. A mutant whose key is empty is in no group."""
    groups: dict[str, list[Mutant]] = {}
    for mutant in mutants:
        groups.setdefault(key(mutant), []).append(mutant)
    scores = {name: Score.of(group) for name, group in groups.items() if name}
    return dict(sorted(scores.items(), key=lambda item: (item[1].share, item[0])))
