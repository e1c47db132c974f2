"""Base classes for checks on what a reply means. Code decides the clear cases, and a judge model decides the rest.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. A run's stage (`commit`, `pr` or `release`) chooses which checks run, and later
stages add costlier ones. The `commit` stage asks no judge.
"""

import contextlib
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.judge.prompt import Criterion
from adk_edd.checks.judge.service import judge_of
from adk_edd.model.case import Case
from adk_edd.model.trace import ToolCall, Trace, TurnTrace, Usage
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.errors import CannotJudge, InputError
from adk_edd.support.text import clip

_UNSURE = 3  # On the judge's scale from 1 to 5, this score decides nothing.


class Undecided(Exception):
    """Raised when code cannot decide a check, and the stage does not ask a judge."""


@dataclass(frozen=True, slots=True)
class Violation:
    """A fault that code is sure of. It fails the check without a judge."""

    why: str
    turn: TurnTrace
    calls: Sequence[ToolCall] = ()  # These are the calls that the finding rests on.
    subject: str = ""  # Reports group failures by this, such as the name of the tool concerned.


@dataclass(frozen=True, slots=True)
class Doubt:
    """A possible fault that only the judge can decide."""

    why: str
    turn: TurnTrace
    criterion: str  # The judge is asked only this, and the agent passes if it holds.
    shown: Trace | None = None  # The judge is shown this, if the turn alone is not enough.


class MayAskTheJudge(Check):
    """A check that runs at every stage, and is undecided at `--stage commit` where it needs the judge."""

    async def prepare(self, case: Case, services: Services) -> None:
        if services.request.stage != "commit":
            with contextlib.suppress(InputError):  # Most runs never need the judge.
                judge_of(services)

    async def settle(self, scope: Scope, doubts: list[Doubt]) -> Verdict:
        """Pass if there is no doubt, or if the judge clears each. Raises Undecided if this stage asks no judge."""
        if not doubts:
            return self.scored(1.0, 1.0, "")
        if scope.services.request.stage == "commit":
            raise Undecided(doubts[0].why)
        if scope.services.request.judge is None:
            raise CannotJudge(f"{doubts[0].why}. Only a judge can decide that: pass --judge MODEL.")
        return await self._by_the_judge(scope, doubts)

    async def _by_the_judge(self, scope: Scope, doubts: list[Doubt]) -> Verdict:
        try:
            judge = judge_of(scope.services)
        except InputError as error:
            raise CannotJudge(f"{doubts[0].why}, and the judge cannot be asked: {error}") from None
        verdict, usage, versions = self.scored(1.0, 1.0, ""), Usage(), set()
        for doubt in doubts:
            shown = doubt.shown or Trace([doubt.turn])
            found = await judge.assess(shown, [Criterion(doubt.criterion)], scope.services.request.judge_samples)
            usage.add(found.usage)
            versions |= found.versions
            reason = found.problem or clip(" ".join(found.ratings[0].reason.split()), 400)
            if found.problem or found.ratings[0].score == _UNSURE:
                verdict = Verdict(self.label, "error", reason=f"{doubt.why}, and the judge did not decide: {reason}")
            elif found.ratings[0].score < _UNSURE:
                verdict = self._failed(scope, f"{doubt.why}. The judge says: {reason}", doubt.turn)
                break
        return replace(verdict, usage=usage, model=", ".join(sorted(versions)) or None)

    def _failed(self, scope: Scope, why: str, turn: TurnTrace) -> Verdict:
        number = next(n for n, candidate in enumerate(scope.trace.turns) if candidate is turn)
        shown = number if len(scope.trace.turns) > 1 else scope.turn
        return self.scored(0.0, 1.0, why, Evidence(shown, actual=clip(turn.said, 2000)))


class LanguageCheck(MayAskTheJudge):
    """A check that passes on structure, fails where it is sure, and asks the judge about the rest."""

    @abstractmethod
    def findings(self, scope: Scope) -> Iterable[Violation | Doubt]:
        """Yield each fault and doubt. Yield nothing only if structure shows a pass, and never by a list of words."""

    async def judge(self, scope: Scope) -> Verdict:
        doubts = []
        for finding in self.findings(scope):
            if isinstance(finding, Violation):
                verdict = self._failed(scope, finding.why, finding.turn)
                verdict.subject, verdict.calls = (
                    finding.subject,
                    tuple(filter(None, map(scope.reference_to, finding.calls))),
                )
                return verdict
            doubts.append(finding)
        return await self.settle(scope, doubts)
