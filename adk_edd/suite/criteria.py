"""Reads ADK's eval configs, such as test_config.json, and their `criteria`: the metrics and their thresholds.

It also rejects keys in ADK's files that would otherwise be ignored without notice.

A suite is a file of test cases. A `Node` is a parsed value that knows its file and line, for error messages.
"""

import math
import os
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from adk_edd.checks.registry import CHECKS, installed_checks
from adk_edd.model.case import DEFAULT_RESPONSE_OPTIONS, RESPONSE_METRIC, TRAJECTORY_METRIC, Criteria, MockRule
from adk_edd.model.suite import METRICS, AdkOptions, AdkSections, WrittenCase, WrittenSuite
from adk_edd.model.values import read
from adk_edd.suite.parsers.documents import read_document
from adk_edd.support.errors import suggest
from adk_edd.support.node import Node, canonical_name, plain_data

_LABELS = {"id", "name", "description", "category", "format", "generated", "tags", "user", "path", "json"}
_LABELS |= {"agent", "user_id", "session_id"}
# These keys are taken as a person's remarks, and are ignored.
REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "owner", "author")
_ADK_KEYS = {
    *("eval_cases", "conversation", "conversation_scenario", "session_input", "initial_session", "final_session_state"),
    *("rubrics", "final_response", "intermediate_data", "tool_uses", "query", "reference"),
    *("judge_model_options", "judge_model", "num_samples", "match_type", "ignore_args", "args_matcher"),
}
_OUR_KEYS = {*WrittenSuite.model_fields, *WrittenCase.model_fields, *MockRule.model_fields}
_MEANINGFUL = {*_OUR_KEYS, *CHECKS, *_ADK_KEYS, *METRICS}
_COMMONLY_INTENDED_KEYS = ("checks", "mocks", "criteria", "rubrics")

# These criteria apply to a file in ADK's format that has no config.
ADK_DEFAULTS = Criteria({TRAJECTORY_METRIC: {"threshold": 1.0}, RESPONSE_METRIC: {"threshold": 0.8}})
# These criteria apply to a suite in our own format, unless it sets others.
YAML_DEFAULTS = Criteria({TRAJECTORY_METRIC: {"threshold": 0.8}, RESPONSE_METRIC: DEFAULT_RESPONSE_OPTIONS})
CONFIG_NAME = "test_config.json"
SECTIONS = AdkSections.model_fields  # These are the sections of a config besides `criteria`.
_RANGES = {"response_evaluation_score": (1.0, 5.0)}
# ADK only reports these metrics, and refuses a threshold on them. Each maps to what to use instead.
_INFORMATIONAL = {
    "tool_call_count_v1": "the check max_tool_calls",
    "inference_call_count_v1": "the check max_model_calls",
    "token_usage_v1": "the check max_tokens",
    "invocation_duration_v1": "the check max_seconds",
}


def is_comment_key(key: str) -> bool:
    """Return whether a key is a comment, which starts with `_`, `#`, `$` or `//`."""
    return key.startswith(("_", "#", "$", "//"))


def is_descriptive_key(key: str) -> bool:
    """Return whether a key is only descriptive, such as `name` or `notes`, so ignoring it loses no expectation."""
    return key in _LABELS or key in REMARKS


def given_fields(node: Node) -> dict[str, Node]:
    """Return a mapping's children by snake_case key, leaving out null values and comment keys."""
    fields: dict[str, Node] = {}
    for key, child in node.entries().items():
        if child.value is None or is_comment_key(key):
            continue
        if fields.setdefault(name := canonical_name(key), child) is not child:
            child.fail(f"'{name}' is given twice")
    return fields


def reject_misplaced_keys(
    fields: dict[str, Node],
    used: Collection[str],
    advice: str,
    *,
    unused: Collection[str] = (),
    also: Collection[str] = (),
) -> None:
    """Raise InputError for a key that is misplaced, or that looks like a typo of a key in `used`.

    A key is misplaced if it has a meaning elsewhere in a suite, or is in `also`. `unused` lists keys that ADK allows
    here and that have no effect. `advice` is added to the message.
    """
    for key, child in fields.items():
        if key in used or key in unused:
            continue
        close = get_close_matches(key, [*used, *_COMMONLY_INTENDED_KEYS], n=1, cutoff=0.75)
        means_something = key in also or (key not in _LABELS and (key in _MEANINGFUL or key in installed_checks()))
        if close and close[0] in used and not means_something:
            child.fail(f"unknown key '{key}'. Did you mean '{close[0]}'?")
        if means_something or close or key.startswith(("expect", "mock", "assert")):
            child.fail(f"in ADK's format, `{key}` would be ignored here. {advice} If it is a remark, start it with _.")


def read_config(path: Path) -> Criteria:
    """Read and validate an ADK eval config file."""
    node = read_document(path)
    fields, known = given_fields(node), ("criteria", "live_model_config", *SECTIONS)
    if "metrics_to_run" in fields:
        fields["metrics_to_run"].fail(
            "this is agents-cli's config, whose metrics have no pass mark. Write ADK's, such as "
            "`criteria: {final_response_match_v2: 0.8}`, or name a suite that has `always` checks."
        )
    reject_misplaced_keys(fields, known, "Put a metric under `criteria`, and anything else on a case.")
    for key, child in fields.items():
        if key not in known and child.is_map:  # It may hold criteria under a wrong name.
            child.fail(f"unknown key '{key}'. If it is a remark, start it with _. {suggest(key, known)}")
    custom = fields.get("custom_metrics")
    for metric in custom.entries().values() if custom and custom.is_map else ():
        reject_misplaced_keys(
            given_fields(metric), ("code_config", "metric_info"), "Put a metric's options under `criteria`."
        )
    if "live_model_config" in fields and not fields["live_model_config"].is_blank:
        fields["live_model_config"].fail("live (streaming audio) evals are not supported: run them with `adk eval`")
    return parse_config(node, fields, {})


def adjacent_config(folder: Path) -> Criteria | None:
    """Return the criteria in the folder's test_config.json, or None if there is no such file."""
    return read_config(folder / CONFIG_NAME) if os.path.lexists(folder / CONFIG_NAME) else None


def parse_config(node: Node, fields: dict[str, Node], inherited: dict[str, Any]) -> Criteria:
    """Parse `criteria` and the other config sections in `fields`. `inherited` sections may define custom metrics."""
    sections = {
        name: plain_data(fields[name].value) for name in SECTIONS if name in fields and not fields[name].is_blank
    }
    if sections:
        from adk_edd.adk.traces.file_types import EvalConfig, validated

        names = fields["criteria"].entries() if "criteria" in fields else ()
        validated(EvalConfig, {**sections, "criteria": dict.fromkeys(names, 1.0)}, node)
    metrics = parse_metrics(fields["criteria"], inherited | sections) if "criteria" in fields else {}
    return Criteria(metrics, sections)


def parse_metrics(node: Node, sections: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the options of each metric in a `criteria` mapping. Raise InputError for an unknown metric."""
    custom = sections.get("custom_metrics") or {}
    metrics = {}
    for written, value in node.entries().items():
        name = written if written in custom else canonical_name(written)
        if name not in custom and name in _INFORMATIONAL:
            value.fail(f"ADK cannot pass or fail a case on {name}. Use {_INFORMATIONAL[name]}.")
        if name not in custom and name not in METRICS:
            value.fail(f"unknown metric '{written}'. {suggest(name, [*METRICS, *custom])}")
        metrics[name] = _options(name, value, _custom_range(custom[name]) if name in custom else _RANGES.get(name))
    return metrics


def merge_criteria(*strongest_first: Criteria | None) -> Criteria:
    """Merge criteria into a new object. Where two set the same metric or section, the earlier argument wins."""
    merged = Criteria()
    for criteria in reversed(strongest_first):
        if criteria is not None:
            merged.metrics |= criteria.metrics
            merged.sections |= criteria.sections
    return merged


def _options(name: str, node: Node, bounds: tuple[float, float] | None) -> dict[str, Any]:
    form, written = METRICS.get(name, AdkOptions), node.value if node.is_map else {"threshold": node.value}
    options = {canonical_name(str(k)) if name in METRICS else str(k): plain_data(v) for k, v in written.items()}
    if issubclass(form, AdkOptions):
        if name in METRICS and node.is_map:
            reject_misplaced_keys(given_fields(node), form.model_fields, f"{name} has no such option.")
        written = {key: value for key, value in written.items() if canonical_name(str(key)) == "threshold"}
    else:
        written = {key: value for key, value in written.items() if not is_comment_key(str(key))}
        options = {key: value for key, value in options.items() if not is_comment_key(key)}
    options |= read(Node(written, node.source, node.path) if node.is_map else node, form).given()
    low, high = bounds or (0.0, 1.0)
    if not low <= options["threshold"] <= high:
        node.at("threshold").fail(
            f"the threshold of {name} is out of range: {options['threshold']:g} is not from {low:g} to {high:g}"
        )
    return options


def _custom_range(config: dict[str, Any]) -> tuple[float, float]:
    """Return a custom metric's declared score range. Without one, ADK allows any scale, so it is 0 to infinity."""
    found: Any = config
    for key in ("metric_info", "metric_value_info", "interval"):
        found = {canonical_name(name): value for name, value in (found or {}).items()}.get(key)
    interval = {canonical_name(name): value for name, value in (found or {}).items()}
    return interval.get("min_value", 0.0), interval.get("max_value", math.inf)
