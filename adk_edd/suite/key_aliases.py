"""Translates the keys that other eval tools use in a test case, such as `prompt` and `ground_truth`, to ours.

A `Node` is a parsed value that knows its file and line, for error messages.
"""

from typing import Any

from adk_edd.model.matching import as_literals
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, canonical_name, is_blank

# `answer`, `response` and `output` are left out on purpose. Other tools keep the model's own reply under them.
_RENAMED = {
    **dict.fromkeys(("prompt", "query", "question", "user_input", "user_message", "user_query"), "input"),
    **dict.fromkeys(("reference", "reference_answer", "reference_output", "ground_truth", "target"), "expected"),
    **dict.fromkeys(("expected_answer", "expected_output", "expected_response", "golden_answer", "ideal"), "expected"),
    **dict.fromkeys(("case_id", "test_id", "eval_id"), "id"),
}
_AS_CHECKS = {"must_include": "contains", "must_not_include": "not_contains"}
_AS_TRAJECTORY = ("expected_tool_use", "reference_trajectory")
# These are all the keys of other tools that are understood.
KEY_ALIASES = frozenset({*_RENAMED, *_AS_CHECKS, *_AS_TRAJECTORY})
# These keys hold lists, and differ from ours in structure as well as in name.
LIST_KEY_ALIASES = (*_AS_CHECKS, *_AS_TRAJECTORY)

_ADK_TURN_KEYS = frozenset({"query", "reference", "expected_tool_use"})


def is_adk_conversation(rows: list[Any]) -> bool:
    """Return whether a list is the turns of one conversation in ADK's flat form, rather than one case a row."""
    keys = {canonical_name(str(key)) for row in rows if isinstance(row, dict) for key in row}
    return "query" in keys and keys.isdisjoint({"id", "input", *KEY_ALIASES - _ADK_TURN_KEYS})


def has_an_input_and_a_reference(row: dict[Any, Any]) -> bool:
    """Return whether a mapping has another tool's keys for both an input and an expected answer.

    Both are required, because any config file could have a `prompt`.
    """
    names = {canonical_name(str(key)) for key in row} & KEY_ALIASES
    meanings = {_RENAMED.get(name, "expected") for name in names}
    return meanings >= {"input", "expected"}


def translate_keys(case: Node) -> Node:
    """Return the case with other tools' keys replaced by ours. Unknown keys are left for validation to reject."""
    if not case.is_map or not any(canonical_name(str(key)) in KEY_ALIASES for key in case.value):
        return case
    data: dict[str, Any] = {}
    written_as: dict[str, str] = {}
    checks = []
    for key, child in case.entries().items():
        name, value = canonical_name(key), child.value
        if name in KEY_ALIASES and (is_blank(value) or (value == [] and name in _AS_CHECKS)):
            continue
        if name in _AS_CHECKS:
            checks.append({_AS_CHECKS[name]: value})
            continue
        if name in _AS_TRAJECTORY:
            name, value = "trajectory", [_call(item) for item in child.items()]
        name = _RENAMED.get(name, name)
        if written_as.setdefault(name, key) != key:
            child.fail(f"`{written_as[name]}` and `{key}` mean the same: keep one")
        data[name] = value
    if checks:
        written_checks = data.get("checks") or []
        data["checks"] = [*(written_checks if isinstance(written_checks, list) else [written_checks]), *checks]
    return Node(data, case.source, case.path)


def names_to_restore(case: dict[str, Any]) -> dict[str, str]:
    """Map each of our keys to the other tool's key that this case uses, so that an edit can keep the user's names.

    Raise InputError if a key differs from ours in structure as well as in name.
    """
    for key in (key for key in case if canonical_name(str(key)) in LIST_KEY_ALIASES):
        raise InputError(f"its `{key}` is in another tool's form, which is not edited. Edit the case yourself.")
    return {_RENAMED[name]: key for key in case if (name := canonical_name(str(key))) in _RENAMED}


def _call(item: Node) -> Any:
    if not item.is_map:
        return item.value
    fields = {canonical_name(key): child for key, child in item.entries().items()}
    for key in fields.keys() - {"tool_name", "tool_input"}:
        fields[key].fail(f"`{key}` would be ignored here: a call has `tool_name` and `tool_input`")
    if "tool_name" not in fields:
        item.fail("'tool_name' is missing")
    if "tool_input" not in fields:
        return fields["tool_name"].value
    arguments = {name: child.value for name, child in fields["tool_input"].entries().items()}
    return {fields["tool_name"].value: as_literals(arguments)}
