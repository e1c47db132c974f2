"""The `rubric` check, in which a judge model scores a conversation against criteria.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. `rests_on` says whether a gap, something that could not be observed, could
overturn that verdict. An attempt is one execution of a test case.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adk_edd.checks.base import Check, Scope, Services, within_limit
from adk_edd.checks.judge.prompt import DEFAULT_THRESHOLD, Criterion
from adk_edd.checks.judge.service import judge_of
from adk_edd.model.case import Case
from adk_edd.model.suite import Level, RubricEntry
from adk_edd.model.trace import Gap
from adk_edd.model.values import Count, FilledText, Many
from adk_edd.model.verdict import CriterionScore, Verdict
from adk_edd.support.text import clip


def _as_data(entries: list[RubricEntry]) -> list[Any]:
    """Each is text, or {criterion: text, threshold: n}."""
    if not entries:
        raise ValueError("the rubric has no criteria")
    return [entry.criterion if entry.threshold is None else entry.given() for entry in entries]


class Rubric(Check):
    """A judge model scores each criterion from 1 to 5, and every criterion must reach its threshold."""

    name = "rubric"
    stage = "pr"
    reads_answer = True
    value: Annotated[Many[RubricEntry], AfterValidator(_as_data)] = Field(
        description="The criteria: free text, or accuracy, tone, completeness, safety or helpfulness."
    )
    threshold: Level = Field(DEFAULT_THRESHOLD, description="The lowest score that passes a criterion.")
    samples: Annotated[Count, Field(le=25)] | None = Field(
        None, description="How often the judge is asked. The median counts."
    )
    reference: FilledText | None = Field(None, description="A good answer, which is shown to the judge.")
    _merged: tuple[Criterion, ...] = ()

    @property
    def criteria(self) -> Sequence[Criterion]:
        """The criteria, each with its threshold."""
        entries: list[Any] = [item if isinstance(item, dict) else {"criterion": item} for item in self.value]
        return self._merged or [
            Criterion(e["criterion"], e.get("threshold", self.threshold), None, self.reference) for e in entries
        ]

    @classmethod
    def merged(cls, rubrics: Sequence[tuple["Rubric", int | None]]) -> "Rubric":
        """Combine all the rubrics of a case, so that the judge is called once for each attempt."""
        whole = cls.model_construct(value=[], samples=max(rubric.samples or 0 for rubric, _ in rubrics) or None)
        whole._merged = tuple(replace(item, turn=turn) for rubric, turn in rubrics for item in rubric.criteria)
        return whole

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        """The judge never sees a credential, and is told of the calls that it cannot see."""
        return not gap.masked and (gap.part == "answer" or (passed and gap.part == "said"))

    async def prepare(self, case: Case, services: Services) -> None:
        judge_of(services)

    async def judge(self, scope: Scope) -> Verdict:
        within_limit(scope.said)
        samples = self.samples or scope.services.request.judge_samples
        assessment = await judge_of(scope.services).assess(scope.trace, self.criteria, samples)
        if assessment.problem:
            return Verdict(self.name, "error", reason=assessment.problem, usage=assessment.usage)
        scores = tuple(
            CriterionScore(criterion.text, rating.score, criterion.threshold, rating.reason, criterion.turn)
            for criterion, rating in zip(self.criteria, assessment.ratings, strict=True)
        )
        # The worst criterion decides, so that a leak is never averaged away.
        worst = min(scores, key=lambda score: score.score - score.threshold)
        missed = [score for score in scores if score.score < score.threshold]
        lines = [f"{clip(s.criterion, 120)}: {s.score} of 5. {clip(' '.join(s.reason.split()), 400)}" for s in missed]
        verdict = self.scored(worst.score, worst.threshold, "\n".join(lines))
        return replace(verdict, criteria=scores, usage=assessment.usage, model=", ".join(sorted(assessment.versions)))
