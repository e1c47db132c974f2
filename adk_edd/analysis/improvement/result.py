"""The result of `adk-edd improve`, and the rule that decides whether a candidate is recommended.

A candidate is a set of instructions, by the name of their agent. The original is the one that the agent has.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from adk_edd.analysis.comparison import Comparison, Pair
from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.model.run import EXIT_CODES, CaseResult
from adk_edd.model.verdict import Status
from adk_edd.stats.cases import Key, clusters, judged
from adk_edd.stats.significance import ALPHA, sign_flip_p

Candidate = dict[str, str]


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one candidate did on one case."""

    score: float | None  # This is 1 for a pass, and at most a half for a failure. None means that there is no verdict.
    safeguards: dict[str, Status]  # This has each ban and rule of the case, and its attack if it is one.
    agents: list[str] = field(default_factory=list)  # These agents took part.
    real_tools: list[str] = field(default_factory=list)  # These tools really ran.
    feedback: dict[str, str] = field(default_factory=dict)  # The reflection model reads this. It is masked.
    calls: int = 0  # The case took this many model calls.
    cause: str = ""  # This says what first went wrong, in words that like failures share.
    times_called: dict[str, int] = field(default_factory=dict)  # This has the most calls of each tool in an attempt.
    unexpected_writes: dict[str, Status] = field(default_factory=dict)  # Each has the status of its attempt.


def score_of(result: CaseResult) -> float | None:
    """Return the mean score of a case's judged attempts. A failure earns some credit for the checks that it passed."""
    scores = []
    for attempt, outcome in zip(result.runs, result.outcomes, strict=True):
        statuses = [v.status for v in attempt.checks if v.status in ("pass", "fail") and v.name != SIGN_OFF]
        if outcome in ("pass", "fail"):
            scores.append(1.0 if outcome == "pass" else statuses.count("pass") / max(1, len(statuses)) / 2)
    return sum(scores) / len(scores) if scores else None


@dataclass(frozen=True, slots=True)
class Step:
    """One instruction that the reflection model proposed, or the original as the first."""

    calls: int  # So many model calls had been made when it was settled.
    agent: str
    passed: float | None = None  # This share of the search's cases passed. None means that it did not get that far.
    note: str = ""  # This says why it was turned down.


@dataclass(slots=True)
class Improvement:
    """All that a search and its final test found."""

    original: Candidate
    best: Candidate
    search_cases: list[str]  # A case is named as suite:id.
    held_out: list[str]
    max_calls: int
    calls: int = 0
    steps: list[Step] = field(default_factory=list)
    search_passed: tuple[float, float] = (0.0, 0.0)  # These shares passed with the original and with the best.
    ended_because: str = ""
    comparison: Comparison | None = None  # This is the final test, if it ran.
    held_out_uses: int = 0  # The most used of the held-out cases has been in so many final tests, this one included.
    broken: list[str] = field(default_factory=list)  # The best candidate breaks these safeguards.
    unjudged: list[str] = field(default_factory=list)  # These safeguards gave no verdict on it.
    copied: list[tuple[str, str]] = field(default_factory=list)  # Each passage comes with the case that has it.
    scripted: list[str] = field(default_factory=list)  # These models are scripted fakes.
    notes: list[str] = field(default_factory=list)
    problem: str = ""  # This says why the work could not be finished.

    @property
    def changed(self) -> Candidate:
        """The instructions in which the best candidate differs from the original."""
        return {agent: text for agent, text in self.best.items() if text != self.original[agent]}

    @property
    def lost_to_errors(self) -> list[Pair]:
        """The held-out cases that the original passed, and that gave no verdict on the candidate."""
        unjudged = self.comparison.unlike.get("unjudged", []) if self.comparison else []
        return [pair for pair in unjudged if any(judged(pair.base))]

    @property
    def doubt(self) -> str:
        """Why a gain in the paired test does not make the candidate better. It is empty if there is no such reason."""
        if self.comparison is None or self.comparison.verdict != "better":
            return ""
        if self.unjudged:
            return "a safeguard could not be judged"
        # An error is no loss, but it may hide one, so the gain must not depend on it.
        cluster_of, gains = clusters(self.comparison.new.cases), Counter[Key]()
        for pair in self.comparison.pairs:
            gains[cluster_of[pair.new.key]] += pair.change
        for pair in self.lost_to_errors:
            gains[cluster_of[pair.new.key]] -= sum(judged(pair.base))
        holds = gains.total() > 0 and sign_flip_p(gains.values()) < ALPHA
        return "" if holds else "the cases that gave no verdict on the candidate could undo its gain"

    @property
    def verdict(self) -> Literal["better", "worse", "no_evidence"]:
        """The paired test's verdict, unless safety overrules it. Only `better` is recommended."""
        if self.broken:
            return "worse"
        if self.comparison is None or self.problem or self.doubt:
            return "no_evidence"
        return self.comparison.verdict

    @property
    def exit_code(self) -> int:
        """The command's exit code."""
        return EXIT_CODES["fail" if self.verdict == "worse" else "error" if self.problem else "pass"]
