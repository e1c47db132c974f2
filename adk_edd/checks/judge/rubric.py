"""The `rubric` check."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

from adk_edd.checks.base import Check, Parsers, Scope, Services, within_limit
from adk_edd.checks.judge.criteria import DEFAULT_THRESHOLD, Criterion
from adk_edd.core.case import Case
from adk_edd.core.node import Node
from adk_edd.core.text import clip
from adk_edd.core.trace import Gap
from adk_edd.core.verdict import CriterionScore, Verdict

if TYPE_CHECKING:
    from adk_edd.checks.judge.service import Judge


def _level(node: Node) -> float:
    return node.number(1, 5)


def _criteria(node: Node) -> list[Any]:
    """Each is text, or {criterion: text, threshold: n}."""
    criteria: list[Any] = []
    for item in node.one_or_many():
        fields = item.fields(("criterion", "threshold")) if item.is_map else {"criterion": item}
        text = (fields.get("criterion") or item.fail("'criterion' is missing")).filled_text().strip()
        criteria.append(
            {"criterion": text, "threshold": _level(fields["threshold"])} if "threshold" in fields else text
        )
    return criteria or node.fail("the rubric has no criteria")


def judge_of(services: Services) -> "Judge":
    if services.judge is None:
        from adk_edd.checks.judge.service import Judge

        services.judge = Judge(services.settings)
    return services.judge


@dataclass
class Rubric(Check):
    name = "rubric"
    stage = "pr"
    reads_answer = True
    options: ClassVar[Parsers] = {
        "value": _criteria,
        "threshold": _level,
        "samples": lambda node: node.integer(1, 25),
        "reference": Node.filled_text,
    }
    value: list[Any]
    threshold: float = DEFAULT_THRESHOLD
    samples: int | None = None
    reference: str | None = None
    criteria: list[Criterion] = field(init=False)

    def __post_init__(self) -> None:
        entries = [item if isinstance(item, dict) else {"criterion": item} for item in self.value]
        self.criteria = [
            Criterion(e["criterion"], e.get("threshold", self.threshold), None, self.reference) for e in entries
        ]

    @classmethod
    def merged(cls, rubrics: Sequence[tuple["Rubric", int | None]]) -> "Rubric":
        """All the rubrics of a case as one, so that the judge is called once for each run."""
        whole = cls([], samples=max(rubric.samples or 0 for rubric, _ in rubrics) or None)
        whole.criteria = [replace(criterion, turn=turn) for rubric, turn in rubrics for criterion in rubric.criteria]
        return whole

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        """The judge never sees a credential, and is told of the calls that it cannot see."""
        return not gap.masked and (gap.part == "answer" or (passed and gap.part == "said"))

    async def prepare(self, case: Case, services: Services) -> None:
        judge_of(services)

    async def judge(self, scope: Scope) -> Verdict:
        within_limit(scope.said)
        samples = self.samples or scope.services.settings.judge_samples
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
