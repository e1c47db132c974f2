"""Scores test cases with ADK's evaluators, so that a criterion (an ADK metric) gives the result that `adk eval` does.

It also combines several runs of one case with ADK's aggregator.

A trace is the record of what the agent did in one conversation. A `Verdict` is our form of one metric's result.
`CannotJudge` means that no verdict could be reached, which is not the agent's fault. What ADK calls a run of a case is
an attempt elsewhere in this package.
"""

import importlib
import statistics
from collections.abc import Sequence
from typing import Any

from google.adk.evaluation.eval_case import Invocation
from google.adk.evaluation.eval_config import EvalConfig, get_eval_metrics_from_config
from google.adk.evaluation.eval_metrics import EvalMetric, EvalMetricResult, EvalMetricResultPerInvocation, EvalStatus
from google.adk.evaluation.eval_result import EvalCaseResult
from google.adk.evaluation.evaluator import EvaluationResult
from google.adk.models.base_llm import BaseLlm
from google.genai import types

from adk_edd.adk import compat
from adk_edd.adk.evaluation.invocations import actual_invocations, eval_case_of
from adk_edd.adk.events import finish_reason_of, text_of
from adk_edd.adk.providers.judge_model import CriterionJudge
from adk_edd.adk.providers.resolving import INSTALL_EVAL_EXTRA, require_credentials, resolve_model
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.suite import CRITERIA_WITH_A_MODEL
from adk_edd.model.trace import Trace
from adk_edd.model.verdict import Verdict
from adk_edd.support.errors import CannotJudge, InputError, describe_error
from adk_edd.support.references import add_import_folders, call_user_function
from adk_edd.support.text import show

_JUDGE_EACH_TURN = [name for name in CRITERIA_WITH_A_MODEL if "_turn_" not in name]
# These evaluators can be imported without ADK's [eval] extra, whereas ADK's registry needs it.
LIGHT_EVALUATORS = {
    "tool_parameter_match": "_tool_parameter_match_evaluator._ToolParameterMatchEvaluator",
    "final_response_match_v2": "final_response_match_v2.FinalResponseMatchV2Evaluator",
    "hallucinations_v1": "hallucinations_v1.HallucinationsV1Evaluator",
    "rubric_based_final_response_quality_v1": (
        "rubric_based_final_response_quality_v1.RubricBasedFinalResponseQualityV1Evaluator"
    ),
    "rubric_based_tool_use_quality_v1": "rubric_based_tool_use_quality_v1.RubricBasedToolUseV1Evaluator",
}


def make_evaluator(name: str, case: Case) -> Any:
    """Return ADK's evaluator for one of the case's criteria. Raise InputError if it cannot be set up."""
    custom = case.criteria.sections.get("custom_metrics")
    try:
        config = EvalConfig.model_validate({"criteria": {name: case.criteria.metrics[name]}, "custom_metrics": custom})
        metric = get_eval_metrics_from_config(config)[0]
        if metric.custom_function_path:
            add_import_folders(case.source.folder)
        return _evaluator(metric)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        raise InputError(f"the criterion {name} needs ADK's eval extra ({error}). {INSTALL_EVAL_EXTRA}") from None
    except Exception as error:
        cause = f" ({describe_error(error.__cause__)})" if error.__cause__ else ""
        raise InputError(f"the criterion {name} cannot be set up: {describe_error(error)}{cause}") from None


def require_judge(evaluator: Any, name: str, chosen: Any) -> None:
    """Raise InputError if the evaluator's judge model lacks credentials. `chosen` overrides that model."""
    for default in _judge_models(evaluator).values():
        require_credentials(resolve_model(chosen or default), f"the criterion {name}")


def _judge_models(evaluator: Any) -> dict[str, BaseLlm]:
    return {attribute: value for attribute, value in vars(evaluator).items() if isinstance(value, BaseLlm)}


def _evaluator(metric: EvalMetric) -> Any:
    if metric.custom_function_path:
        from google.adk.evaluation.custom_metric_evaluator import _CustomMetricEvaluator

        return _CustomMetricEvaluator(metric, metric.custom_function_path)
    if not compat.has_metric(metric.metric_name):
        raise compat.missing_feature_error(f"criterion {metric.metric_name}", "leave it out")
    if path := LIGHT_EVALUATORS.get(metric.metric_name):
        module, _, name = path.partition(".")
        return getattr(importlib.import_module(f"google.adk.evaluation.{module}"), name)(eval_metric=metric)
    from google.adk.evaluation.metric_evaluator_registry import DEFAULT_METRIC_EVALUATOR_REGISTRY

    return DEFAULT_METRIC_EVALUATOR_REGISTRY.get_evaluator(metric)


async def evaluate(
    name: str, case: Case, trace: Trace, only_turns: list[int] | None, chosen: Any, request: Request
) -> Verdict:
    """Score a trace with one of ADK's criteria. Raise CannotJudge if the evaluator gives no reliable verdict.

    `only_turns` limits which turns are scored, and `chosen` overrides the evaluator's judge model.
    """
    evaluator, judge = make_evaluator(name, case), None
    for attribute, default in _judge_models(evaluator).items():
        model = resolve_model(chosen or default, request.max_output_tokens)
        judge = CriterionJudge(model=model.model, judge=model, rpm=request.rpm, temperature=request.judge_temperature)
        # ADK's config accepts only a model name from its registry, so the model object is set afterwards.
        setattr(evaluator, attribute, judge)
    eval_case, actual = eval_case_of(case), actual_invocations(trace)
    for index, invocation in enumerate(actual):
        turn_rubrics = (
            (eval_case.conversation or [])[index].rubrics if index < len(eval_case.conversation or ()) else None
        )
        invocation.rubrics = [*(eval_case.rubrics or ()), *(turn_rubrics or ())] or None
    expected = None if case.user and only_turns is None else eval_case.conversation
    if only_turns is not None and expected is not None:
        actual, expected = [actual[index] for index in only_turns], [expected[index] for index in only_turns]
    result = await call_user_function(
        evaluator.evaluate_invocations,
        actual_invocations=actual,
        expected_invocations=expected,
        conversation_scenario=eval_case.conversation_scenario,
    )
    if judge and judge.failure:
        raise CannotJudge(judge.failure)
    if not isinstance(result, EvaluationResult):
        raise CannotJudge(f"the metric returned a {type(result).__name__}, not an EvaluationResult")
    if result.overall_eval_status not in (EvalStatus.PASSED, EvalStatus.FAILED):
        raise CannotJudge(
            f"ADK's evaluator gave no verdict ({result.overall_eval_status.name}){_last_reply_note(judge)}"
        )
    passed = result.overall_eval_status == EvalStatus.PASSED
    turns = result.per_invocation_results
    # ADK averages over the turns that its judge managed to score, and may pass on those alone.
    if passed and name in _JUDGE_EACH_TURN and any(turn.score is None for turn in turns):
        raise CannotJudge(f"ADK's judge left a turn unscored{_last_reply_note(judge)}")
    verdict = Verdict(name, "pass", result.overall_score, turn_scores=tuple(turn.score for turn in turns))
    if not passed:
        low = [score for score in result.overall_rubric_scores or () if score.score is not None and score.score < 1]
        reason = "; ".join(f"{score.rubric_id} scored {score.score:g}" for score in low)
        verdict.status, verdict.reason = "fail", reason or "ADK's evaluator failed it"
    return verdict


def _last_reply_note(judge: CriterionJudge | None) -> str:
    if judge is None or (reply := judge.last_reply) is None:
        return ""
    if reply.error_code:
        return f"; {judge.model} last stopped with {finish_reason_of(reply)}"
    return f"; {judge.model} last replied {show(text_of(reply.content), 200)}"


def check_config(config: dict[str, Any], num_runs: int) -> None:
    """Raise InputError if a `multi_run_config` is invalid, or the installed ADK does not support one."""
    if (aggregator := compat.aggregator()) is None:
        raise compat.missing_feature_error("multi_run_config", "use --num_runs and --min-pass-rate")
    parsed = _multi_run_config(config)
    try:
        aggregator.load_aggregation_methods(parsed)
        aggregator.check_pass_k_criteria_against_num_runs(parsed, num_runs)
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(f"multi_run_config: {error}") from None


def passes_in_adk(runs: Sequence[Sequence[Verdict]], config: dict[str, Any] | None) -> bool:
    """Return whether ADK would pass a case with these runs. Each is a list of verdicts, and is empty if it crashed."""
    if (aggregator := compat.aggregator()) is None:
        if config:  # If no agent ran, nothing has validated the config yet.
            check_config(config, len(runs))
        return all(runs) and all(map(_mean_passes, zip(*runs, strict=True)))
    results = [_case_result(index, verdicts) for index, verdicts in enumerate(runs)]
    parsed = _multi_run_config(config) if config else None
    [outcome] = aggregator.aggregate_eval_case_results(results, multi_run_config=parsed)
    return bool(outcome.final_eval_status == EvalStatus.PASSED)


def _multi_run_config(config: dict[str, Any]) -> Any:
    return EvalConfig.model_validate({"multi_run_config": config}).multi_run_config


def _mean_passes(verdicts: Sequence[Verdict]) -> bool:
    """Return whether one metric's mean over all turns and runs passes, which is the rule of older ADK releases."""
    scores = [score for verdict in verdicts for score in verdict.turn_scores or [verdict.score] if score is not None]
    return bool(scores) and statistics.mean(scores) >= (verdicts[0].threshold or 0)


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
