"""ADK's own metrics, such as `tool_trajectory_avg_score`, as checks. Each is a mean over a conversation's turns.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. `rests_on` says whether a gap, something that could not be observed, could
overturn that verdict. A case has `adk_json` if it came from one of ADK's own files, and is then scored exactly as `adk
eval` would. A run's stage (`commit`, `pr` or `release`) chooses which checks run, and later stages add costlier ones.
"""

from abc import abstractmethod
from typing import Any

from adk_edd.checks.base import Check, Scope, Services, within_limit
from adk_edd.checks.calls.alignment import (
    align,
    as_selection,
    candidate_call_lists,
    matches,
    may_change,
    summarise,
    visible_calls,
    without_arguments,
)
from adk_edd.model.case import RESPONSE_METRIC, TRAJECTORY_METRIC, Case, ExpectedCall
from adk_edd.model.request import Request
from adk_edd.model.trace import Gap
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.text import clip


class AdkCriterion(Check):
    """Any ADK metric that we do not compute ourselves, or a custom metric. ADK's evaluator decides it."""

    name = "criterion"
    metric: str
    threshold: float
    # These are the indexes of the turns to score. None means that the metric needs no expectation.
    turns: list[int] | None
    asks_a_model: bool  # The metric calls a judge model.

    @property
    def label(self) -> str:
        return self.metric

    @property
    def first_stage(self) -> str:
        return "pr" if self.asks_a_model else "commit"

    def is_remote(self, request: Request) -> bool:
        return self.asks_a_model

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        """ADK's evaluator reads ADK's events, as under `adk eval`. A reply that was withheld is not among them."""
        return (gap.masked and gap.part != "state") or gap.doubts == ("pass",)

    def chosen_judge(self, case: Case, request: Request) -> Any:
        """Return the model of --judge, or None if the metric's config names its own."""
        options = case.criteria.metrics[self.metric]
        judging = options.get("judge_model_options") or options.get("judgeModelOptions") or {}
        return None if "judge_model" in judging or "judgeModel" in judging else request.judge

    async def prepare(self, case: Case, services: Services) -> None:
        from adk_edd.adk.evaluation import evaluators

        if (key := (self.metric, id(case.criteria))) not in services.prepared:
            evaluator = evaluators.make_evaluator(self.metric, case)
            evaluators.require_judge(evaluator, self.metric, self.chosen_judge(case, services.request))
            services.prepared.add(key)

    async def judge(self, scope: Scope) -> Verdict:
        from adk_edd.adk.evaluation import evaluators

        request = scope.services.request
        chosen = self.chosen_judge(scope.case, request)
        verdict = await evaluators.evaluate(self.metric, scope.case, scope.trace, self.turns, chosen, request)
        verdict.threshold = self.threshold
        return verdict


class MeanOverTurns(Check):
    """The base of the metrics that score each turn and pass on the mean."""

    turns: list[int]  # These are the indexes of the turns to score.
    threshold: float

    @abstractmethod
    def score_turn(self, scope: Scope, index: int) -> float:
        """Return one turn's score, from 0 to 1."""

    @abstractmethod
    def explain(self, scope: Scope, index: int) -> tuple[str, Evidence]:
        """Return the reason and the evidence for a turn that scored too low."""

    async def judge(self, scope: Scope) -> Verdict:
        scores = [self.score_turn(scope, index) for index in self.turns]
        total = 0.0
        for score in scores:  # On newer Pythons, sum() rounds differently from ADK's loop.
            total += score
        verdict = self.scored(total / len(scores), self.threshold, "")
        verdict.turn_scores = tuple(scores)
        if verdict.status == "fail":
            low = [index for index, score in zip(self.turns, scores, strict=True) if score < self.threshold]
            explained = [self.explain(scope, index) for index in low or self.turns]
            verdict.reason, verdict.evidence = explained[0][0], tuple(item for _, item in explained)
            why_empty = scope.trace.turns[(low or self.turns)[0]].why_empty
            if why_empty and not verdict.evidence[0].rows and verdict.evidence[0].actual is not None:
                verdict.kind, verdict.subject = "empty_answer", why_empty
        return verdict


class TrajectoryScore(MeanOverTurns):
    """ADK's `tool_trajectory_avg_score`: each turn's calls match its `trajectory`."""

    name = TRAJECTORY_METRIC
    match_type: str = "EXACT"
    ignore_args: bool = False

    def gaps(self, scope: Scope) -> list[Gap]:
        """Return only the gaps that could change a turn's score. A case from an ADK file is scored by events alone."""
        extras = self.match_type != "EXACT"
        return [
            gap
            for index in self.turns
            for gap in scope.gaps(scope.trace.turns[index])
            if (gap.masked or not scope.case.adk_json or gap.doubts == ("pass",))
            and may_change(
                gap, self._expected(scope, index), passed=bool(self.score_turn(scope, index)), extras_allowed=extras
            )
        ]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return True

    async def judge(self, scope: Scope) -> Verdict:
        verdict = await super().judge(scope)
        if scope.case.tier == 1:
            verdict.right_tools = self._matches(scope, 0, as_selection(self._expected(scope, 0)))
        return verdict

    def score_turn(self, scope: Scope, index: int) -> float:
        return float(self._matches(scope, index, self._expected(scope, index)))

    def explain(self, scope: Scope, index: int) -> tuple[str, Evidence]:
        expected = self._expected(scope, index)
        actual = visible_calls([scope.trace.turns[index]], expected, as_adk=bool(scope.case.adk_json))
        rows = align(expected, actual, self.match_type, scope)
        return summarise(rows), Evidence(index, rows=rows)

    def _expected(self, scope: Scope, index: int) -> list[ExpectedCall]:
        expected = scope.case.turns[index].trajectory or []
        return without_arguments(expected) if self.ignore_args else expected

    def _matches(self, scope: Scope, index: int, expected: list[ExpectedCall]) -> bool:
        as_adk = bool(scope.case.adk_json)
        actual = visible_calls([scope.trace.turns[index]], expected, as_adk=as_adk)
        match_type = self.match_type if expected or as_adk else "EXACT"
        return any(matches(expected, calls, match_type) for calls in candidate_call_lists(actual, scope.case.tier))


class ResponseMatch(MeanOverTurns):
    """ADK's `response_match_score`: the ROUGE-1 overlap of each answer with its `expected`."""

    name = RESPONSE_METRIC
    reads_answer = True

    def gaps(self, scope: Scope) -> list[Gap]:
        return [gap for index in self.turns for gap in scope.gaps(scope.trace.turns[index])]

    async def prepare(self, case: Case, services: Services) -> None:
        # The import is slow, and must not count toward a case's time.
        import adk_edd.adk.evaluation.rouge  # noqa: F401

    def score_turn(self, scope: Scope, index: int) -> float:
        from adk_edd.adk.evaluation.rouge import rouge_1

        return rouge_1(within_limit(self._answer(scope, index)), scope.case.turns[index].expected or "")

    def explain(self, scope: Scope, index: int) -> tuple[str, Evidence]:
        turn, expected = scope.trace.turns[index], scope.case.turns[index].expected or ""
        reason = "the answer shares too few words with the expected one"
        if turn.why_empty:
            reason = f"the answer is empty: {turn.why_empty}"
        elif not expected:
            reason = "this turn has no reference answer, which ADK scores as 0"
        return reason, Evidence(index, expected, clip(self._answer(scope, index), 2000))

    def _answer(self, scope: Scope, index: int) -> str:
        turn = scope.trace.turns[index]
        return turn.adk_answer if scope.case.adk_json and turn.adk_answer is not None else turn.answer_for_adk_metrics
