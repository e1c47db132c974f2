"""ADK's way of judging a case on several runs."""

from collections.abc import Sequence
from typing import Any

from google.adk.evaluation import _eval_case_result_multi_run_aggregator as aggregator
from google.adk.evaluation.eval_case import Invocation
from google.adk.evaluation.eval_config import MultiRunConfig
from google.adk.evaluation.eval_metrics import EvalMetricResult, EvalMetricResultPerInvocation, EvalStatus
from google.adk.evaluation.eval_result import EvalCaseResult
from google.genai import types

from adk_edd.model.verdict import Verdict
from adk_edd.support.errors import InputError


def check_config(config: dict[str, Any], num_runs: int) -> None:
    parsed = MultiRunConfig.model_validate(config)
    try:
        aggregator.load_aggregation_methods(parsed)
        aggregator.check_pass_k_criteria_against_num_runs(parsed, num_runs)
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(f"multi_run_config: {error}") from None


def passes_in_adk(runs: Sequence[Sequence[Verdict]], config: dict[str, Any] | None) -> bool:
    """Each run is its metrics' verdicts; a run with none has crashed."""
    results = [_case_result(index, verdicts) for index, verdicts in enumerate(runs)]
    parsed = MultiRunConfig.model_validate(config) if config else None
    [outcome] = aggregator.aggregate_eval_case_results(results, multi_run_config=parsed)
    return outcome.final_eval_status == EvalStatus.PASSED


def _case_result(index: int, verdicts: Sequence[Verdict]) -> EvalCaseResult:
    def result(verdict: Verdict, score: float | None) -> EvalMetricResult:
        status = EvalStatus.PASSED if verdict.status == "pass" else EvalStatus.FAILED
        status = EvalStatus.NOT_EVALUATED if score is None else status
        return EvalMetricResult(metric_name=verdict.name, threshold=verdict.threshold, score=score, eval_status=status)

    turns = [
        EvalMetricResultPerInvocation(
            actual_invocation=Invocation(user_content=types.Content()),
            eval_metric_results=[result(v, v.turn_scores[turn]) for v in verdicts if turn < len(v.turn_scores)],
        )
        for turn in range(max((len(verdict.turn_scores) for verdict in verdicts), default=0))
    ]
    passed = bool(verdicts) and all(verdict.status == "pass" for verdict in verdicts)
    return EvalCaseResult(
        final_eval_status=EvalStatus.PASSED if passed else EvalStatus.FAILED,
        overall_eval_metric_results=[result(verdict, verdict.score) for verdict in verdicts],
        eval_metric_result_per_invocation=turns,
        session_id="",
        repetition_index=index,
    )
