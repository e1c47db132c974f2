"""The criteria that ADK's own evaluators score."""

from typing import Any

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.core.case import Case
from adk_edd.core.settings import Settings
from adk_edd.core.trace import Gap
from adk_edd.core.verdict import Verdict


class AdkCriterion(Check):
    """Any other criterion, or a custom metric: ADK's own evaluator decides."""

    name = "criterion"
    metric: str
    threshold: float
    turns: list[int] | None
    asks_a_model: bool

    @property
    def label(self) -> str:
        return self.metric

    @property
    def first_stage(self) -> str:
        return "pr" if self.asks_a_model else "commit"

    def is_remote(self, settings: Settings) -> bool:
        return self.asks_a_model

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        """ADK's evaluator reads ADK's events, as under `adk eval`. A reply that was withheld is not among them."""
        return (gap.masked and gap.part != "state") or gap.doubts == ("pass",)

    def chosen_judge(self, case: Case, settings: Settings) -> Any:
        """What --judge gives, unless the config names a model."""
        options = case.criteria.metrics[self.metric]
        judging = options.get("judge_model_options") or options.get("judgeModelOptions") or {}
        return None if "judge_model" in judging or "judgeModel" in judging else settings.judge

    async def prepare(self, case: Case, services: Services) -> None:
        from adk_edd.adk import evaluators

        if (key := (self.metric, id(case.criteria))) not in services.prepared:
            evaluator = evaluators.make_evaluator(self.metric, case)
            evaluators.require_judge(evaluator, self.metric, self.chosen_judge(case, services.settings))
            services.prepared.add(key)

    async def judge(self, scope: Scope) -> Verdict:
        from adk_edd.adk import evaluators

        settings = scope.services.settings
        chosen = self.chosen_judge(scope.case, settings)
        outcome = await evaluators.evaluate(self.metric, scope.case, scope.trace, self.turns, chosen, settings)
        verdict = Verdict(self.metric, "pass", outcome.score, self.threshold, turn_scores=outcome.turn_scores)
        if not outcome.passed:
            verdict.status, verdict.reason = "fail", outcome.reason or "ADK's evaluator failed it"
        return verdict
