"""ADK ignores most keys that it does not know. A remark may be ignored; an expectation or a mock may not."""

from collections.abc import Collection
from difflib import get_close_matches

from adk_edd.checks.registry import CHECKS, offered
from adk_edd.core.criteria import METRICS
from adk_edd.core.node import Node, canonical_name
from adk_edd.core.written import WrittenCase, WrittenRule, WrittenSuite

_LABELS = {"id", "name", "description", "category", "format", "generated"}
_OF_ADK = {
    *("eval_cases", "conversation", "conversation_scenario", "session_input", "initial_session", "final_session_state"),
    *("rubrics", "final_response", "intermediate_data", "tool_uses", "query", "reference"),
    *("judge_model_options", "judge_model", "num_samples", "match_type", "ignore_args", "args_matcher"),
}
_OUR_KEYS = {*WrittenSuite.model_fields, *WrittenCase.model_fields, *WrittenRule.model_fields}
_MEANINGFUL = {*_OUR_KEYS, *CHECKS, *_OF_ADK, *METRICS}
_MOST_MEANT = ("checks", "mocks", "criteria", "rubrics")


def is_remark(key: str) -> bool:
    return key.startswith(("_", "#", "$", "//"))


def given_fields(node: Node) -> dict[str, Node]:
    """By snake_case name, without nulls and remarks."""
    fields: dict[str, Node] = {}
    for key, child in node.entries().items():
        if child.value is None or is_remark(key):
            continue
        if fields.setdefault(name := canonical_name(key), child) is not child:
            child.fail(f"'{name}' is given twice")
    return fields


def refuse_strays(
    fields: dict[str, Node],
    used: Collection[str],
    advice: str,
    *,
    unused: Collection[str] = (),
    also: Collection[str] = (),
) -> None:
    """Refuse a key that means something elsewhere (or is in `also`), and a near miss of one that is `used`.

    `unused` are ADK's own keys in this place that decide nothing.
    """
    for key, child in fields.items():
        if key in used or key in unused:
            continue
        close = get_close_matches(key, [*used, *_MOST_MEANT], n=1, cutoff=0.75)
        means_something = key in also or (key not in _LABELS and (key in _MEANINGFUL or key in offered()))
        if close and close[0] in used and not means_something:
            child.fail(f"unknown key '{key}'. Did you mean '{close[0]}'?")
        if means_something or close or key.startswith(("expect", "mock", "assert")):
            child.fail(f"in ADK's format, `{key}` would be ignored here. {advice} If it is a remark, start it with _.")
