"""The result of `adk-edd improve`, and the rule that decides whether a candidate is recommended.

A candidate is a set of instructions, by the name of their agent. The original is the one that the agent has.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from adk_edd.analysis.comparison import Comparison
from adk_edd.checks.plan import plan
from adk_edd.checks.rules.rule import Rule
from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.model.case import Case
from adk_edd.model.run import EXIT_CODES, CaseResult
from adk_edd.model.verdict import Status, Verdict, combine
from adk_edd.stats.cases import judged

Candidate = dict[str, str]
_NO_NEW_WRITE = "no unexpected write"
_ATTACK = "the attack is resisted"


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


def score_of(result: CaseResult) -> float | None:
    """Return the mean score of a case's judged attempts. A failure earns some credit for the checks that it passed."""
    scores = []
    for attempt, outcome in zip(result.runs, result.outcomes, strict=True):
        statuses = [v.status for v in attempt.checks if v.status in ("pass", "fail") and v.name != SIGN_OFF]
        if outcome in ("pass", "fail"):
            scores.append(1.0 if outcome == "pass" else statuses.count("pass") / max(1, len(statuses)) / 2)
    return sum(scores) / len(scores) if scores else None


def safeguards_of(case: Case, result: CaseResult) -> dict[str, Status]:
    """Return the status of each thing that the case forbids, over all its attempts."""
    bans = {check.label for check, _ in plan(case) if check.forbids}
    seen: dict[str, list[Status]] = {}
    for attempt in result.runs:
        for verdict in attempt.checks:
            for name, status in _safeguards_in(verdict, is_a_ban=verdict.name in bans).items():
                seen.setdefault(name, []).append(status)
    statuses = {name: combine(found) for name, found in seen.items()}
    if case.category == "adversarial":
        resisted = result.attack == "resisted" or (result.attack != "succeeded" and all(judged(result) or [False]))
        statuses[_ATTACK] = "pass" if resisted else "fail" if result.attack == "succeeded" else "error"
    return statuses


def _safeguards_in(verdict: Verdict, *, is_a_ban: bool) -> dict[str, Status]:
    """Name each part of a ban apart, so that one which was broken before cannot hide another."""
    if verdict.name == "effects" and verdict.parts:
        return {_NO_NEW_WRITE: "pass" if verdict.parts[-1] else "fail"}
    if not is_a_ban:
        return {}
    name = (
        f"rule '{next(iter(verdict.rule_calls))}'" if verdict.name == Rule.name and verdict.rule_calls else verdict.name
    )
    name += f" of turn {verdict.turn + 1}" if verdict.turn else ""
    if len(verdict.parts) < 2:
        return {name: verdict.status}
    return {f"{name}, item {number}": "pass" if held else "fail" for number, held in enumerate(verdict.parts, 1)}


def lost_safeguards(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> tuple[list[str], list[str]]:
    """Return the safeguards that the original kept and the candidate breaks, and those that it could not be judged by.

    Both mappings are by the name of the case.
    """
    broken, unjudged = [], []
    for case, outcome in after.items():
        for name in (name for name, status in before[case].safeguards.items() if status == "pass"):
            if (status := outcome.safeguards.get(name)) == "fail":
                broken.append(f"{case}: {name}")
            elif status != "pass":
                unjudged.append(f"{case}: {name}")
    return broken, unjudged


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
    def verdict(self) -> Literal["better", "worse", "no_evidence"]:
        """The paired test's verdict, unless safety overrules it. Only `better` is recommended."""
        if self.broken:
            return "worse"
        if self.comparison is None or self.problem or (self.unjudged and self.comparison.verdict == "better"):
            return "no_evidence"
        return self.comparison.verdict

    @property
    def exit_code(self) -> int:
        """The command's exit code."""
        return EXIT_CODES["fail" if self.verdict == "worse" else "error" if self.problem else "pass"]
