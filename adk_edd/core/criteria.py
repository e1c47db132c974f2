"""ADK's criteria and eval config, as our files write them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, create_model

from adk_edd.core.case import RESPONSE_METRIC, TRAJECTORY_METRIC
from adk_edd.core.values import Count, Data, Number, Switch, Written, as_typed, one_of

MATCH_TYPES = ("exact", "in_order", "any_order")
_BY_NUMBER = {str(number): name for number, name in enumerate(MATCH_TYPES)}  # as ADK itself saves it
# Each of these judges only those of a case's rubrics that have its type.
RUBRIC_TYPES = {
    "rubric_based_final_response_quality_v1": "FINAL_RESPONSE_QUALITY",
    "rubric_based_tool_use_quality_v1": "TOOL_USE_QUALITY",
    "rubric_based_multi_turn_trajectory_quality_v1": "TRAJECTORY_QUALITY",
}
MatchType = Annotated[
    str,
    one_of(MATCH_TYPES, "match type"),
    BeforeValidator(lambda value: _BY_NUMBER.get(str(value), value), str | int),
    AfterValidator(str.upper),
]


class MetricOptions(Written):
    short_form, keys_are = "threshold", "option"
    threshold: Number
    include_intermediate_responses_in_final: Data = None


class TrajectoryOptions(MetricOptions):
    match_type: MatchType = "EXACT"
    ignore_args: Switch = False


class AdkOptions(MetricOptions):
    """ADK's evaluator checks its own options."""

    model_config = ConfigDict(extra="allow")


class ParameterMatchOptions(AdkOptions):
    match_type: Data = None
    args_matcher: Data = None


class JudgedOptions(AdkOptions):
    judge_model_options: Data = None


class HallucinationOptions(JudgedOptions):
    evaluate_intermediate_nl_responses: Data = None


class SimulatorOptions(JudgedOptions):
    stop_signal: Data = None


class RubricOptions(JudgedOptions):
    rubrics: Data = None


METRICS: dict[str, type[MetricOptions]] = {
    TRAJECTORY_METRIC: TrajectoryOptions,
    RESPONSE_METRIC: MetricOptions,
    "tool_parameter_match": ParameterMatchOptions,
    "final_response_match_v2": JudgedOptions,
    "hallucinations_v1": HallucinationOptions,
    "multi_turn_task_success_v1": JudgedOptions,
    "multi_turn_tool_use_quality_v1": JudgedOptions,
    "multi_turn_trajectory_quality_v1": JudgedOptions,
    "per_turn_user_simulator_quality_v1": SimulatorOptions,
    "response_evaluation_score": JudgedOptions,
    "safety_v1": JudgedOptions,
    **dict.fromkeys(RUBRIC_TYPES, RubricOptions),
}
CRITERIA_WITH_A_MODEL = tuple(name for name, options in METRICS.items() if issubclass(options, JudgedOptions))
_FIELDS: dict[str, Any] = {name: (options, None) for name, options in METRICS.items()}
Metrics: Any = create_model(
    "Metrics",
    __doc__="ADK's criteria, and custom metrics: a threshold, or options with one.",
    __config__=ConfigDict(extra="allow", defer_build=True),
    __pydantic_extra__=dict[str, AdkOptions],
    **_FIELDS,
)


class AdkSections(Written):
    """The sections of ADK's eval config beside `criteria`. ADK's own types check them."""

    custom_metrics: Annotated[Data, as_typed(dict[str, Any])] = None
    user_simulator_config: Annotated[Data, as_typed(dict[str, Any])] = None
    multi_run_config: Annotated[Data, as_typed(dict[str, Any])] = None
    parallelism: Annotated[Data, as_typed(Count)] = None
