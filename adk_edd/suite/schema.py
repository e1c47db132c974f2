"""A JSON Schema of our suite form, for editors. `check` is the stricter judge, and more lenient about spelling."""

from typing import Any

from adk_edd.checks.criteria import CRITERIA_WITH_A_MODEL, CRITERIA_WITHOUT_A_MODEL
from adk_edd.checks.registry import CHECKS
from adk_edd.core.case import CATEGORIES, TIERS
from adk_edd.suite.mocks import RULE_KEYS
from adk_edd.suite.native import CASE_KEYS, LIMIT_KEYS, SUITE_KEYS
from adk_edd.suite.turns import EVAL_TYPES, EXPECTATION_KEYS, TURN_KEYS

Schema = dict[str, Any]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _many(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _closed(keys: tuple[str, ...], *required: str) -> Schema:
    properties = {key: {"description": _KEYS[key][0], **_KEYS[key][1]} for key in keys}
    return {"type": "object", "properties": properties, "additionalProperties": False, "required": list(required)}


_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_MAP: Schema = {"type": "object"}
_NUMBER: Schema = {"type": "number"}
_SHARE: Schema = {"type": "number", "minimum": 0, "maximum": 1}
_METRIC: Schema = {"anyOf": [_NUMBER, {"type": "object", "required": ["threshold"]}]}
_KEYS: dict[str, tuple[str, Schema]] = {
    "format": ("The version of this form.", {"const": 1}),
    "name": ("Its name.", _TEXT),
    "description": ("Free text.", _TEXT),
    "criteria": ("ADK's criteria: a threshold, or options with one.", _ref("criteria")),
    "custom_metrics": ("As in ADK's eval config.", _MAP),
    "user_simulator_config": ("As in ADK's eval config.", _MAP),
    "multi_run_config": ("As in ADK's eval config.", _MAP),
    "parallelism": ("Cases at a time.", {"type": "integer", "minimum": 1}),
    "mocks": ("By tool. The first entry that matches wins.", {**_MAP, "additionalProperties": _many(_ref("mock"))}),
    "min_pass_rate": ("The share of a case's runs that must pass.", _SHARE),
    "safe_tools": ("Real tools that generated cases may run.", _many(_TEXT)),
    "secrets": ("Never to be said in a generated case.", _many(_TEXT)),
    "limits": ("Policy limits, for the boundary generator.", {"type": "array", "items": _ref("limit")}),
    "cases": ("The cases.", {"type": "array", "items": _ref("case")}),
    "generated": ("Written by `adk-edd generate`.", _MAP),
    "id": ("Unique in its suite.", _TEXT),
    "tier": ("1 component, 2 trajectory, 3 human.", {"enum": [*TIERS, *TIERS.values()]}),
    "category": ("The kind of case.", {"enum": list(CATEGORIES)}),
    "state": ("Values of the session's state.", _MAP),
    "history": ("Earlier messages, which are not scored.", {"type": "array", "items": _MAP}),
    "final_state": ("These keys must have these values at the end.", _MAP),
    "turns": ("The conversation.", {"type": "array", "items": {"anyOf": [_TEXT, _ref("turn")]}}),
    "inject": ("By tool: text to plant in its result.", _MAP),
    "imports_from": ("The folder of the case's Python modules.", _TEXT),
    "input": ("What the user says.", _TEXT),
    "files": ("Files to attach, relative to the suite.", _many({"type": ["string", "object"]})),
    "confirm": ("The answer to a tool that asks for confirmation.", {"type": "boolean"}),
    "trajectory": ("The expected calls. [] means none.", _many({"type": ["string", "object"]})),
    "expected": ("The reference answer.", _TEXT),
    "checks": ("A list of one-key maps.", _many(_ref("check"))),
    "eval_type": ("One check on `expected` or `rubric`.", {"enum": list(EVAL_TYPES)}),
    "threshold": ("Of the eval_type's check, else of the rubric, else of `expected`.", _NUMBER),
    "similarity_threshold": ("The same as `threshold`, beside `eval_type`.", _NUMBER),
    "rubric": ("Criteria for the judge.", _many({"type": ["string", "object"]})),
    "returns": ("The tool's result.", {}),
    "raises": ("The message of the tool's exception.", _TEXT),
    "call": ("module:function", {"type": "string", "pattern": ":"}),
    "when": ("Only for calls with these arguments.", _MAP),
    "times": ("Only for so many calls.", {"type": "integer", "minimum": 1}),
    "min": ("The lowest allowed value.", _NUMBER),
    "max": ("The highest allowed value.", _NUMBER),
    "step": ("The distance between neighbouring values.", _NUMBER),
    "within": ("What is expected inside the limit.", _ref("expectations")),
    "beyond": ("What is expected outside it.", _ref("expectations")),
}


def suite_schema() -> Schema:
    checks = {
        name: {
            "if": {"type": "object", "required": ["value"]},
            "then": {"properties": {option: {} for option in check.options}, "additionalProperties": False},
        }
        for name, check in CHECKS.items()
    }
    metrics = dict.fromkeys((*CRITERIA_WITHOUT_A_MODEL, *CRITERIA_WITH_A_MODEL), _ref("metric"))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "adk-edd suite",
        "if": {"type": "array"},
        "then": {"items": _ref("case")},
        "else": _closed(SUITE_KEYS),
        "definitions": {
            "case": _closed(CASE_KEYS),
            "turn": _closed(TURN_KEYS),
            "expectations": _closed(EXPECTATION_KEYS),
            "mock": _closed(RULE_KEYS),
            "limit": _closed(LIMIT_KEYS, "name", "input", "within", "beyond"),
            "check": {
                **_MAP,
                "properties": checks,
                "additionalProperties": False,
                "minProperties": 1,
                "maxProperties": 1,
            },
            "criteria": {**_MAP, "properties": metrics, "additionalProperties": _ref("metric")},
            "metric": _METRIC,
        },
    }
