"""ADK's eval files, in all three of their forms."""

import json
from difflib import get_close_matches
from typing import Any

from adk_edd.checks.registry import parse_check
from adk_edd.core.case import EXPORT_KEY, FRAMEWORK_CALLS, Case, CheckSpec, Criteria, ExpectedCall, Suite, Turn
from adk_edd.core.matching import as_literals
from adk_edd.core.node import Node, canonical_name
from adk_edd.suite.cases import SHARED_KEYS, apply_shared, require_distinct, validate
from adk_edd.suite.json_reader import PackedCase
from adk_edd.suite.native import CASE_KEYS, SUITE_KEYS

_ADK_KEYS: tuple[str, ...] = (
    "eval_id",
    "conversation",
    "conversation_scenario",
    "session_input",
    "final_session_state",
    "rubrics",
)
_ADK_KEYS += ("creation_timestamp",)
_OUR_KEYS = (*SHARED_KEYS, "checks")
_OLD_TURN_KEYS = ("query", "reference", "expected_tool_use", "expected_intermediate_agent_responses")


def is_adk_file(node: Node) -> bool:
    if node.is_map:
        return any(canonical_name(key) in ("eval_cases", "eval_set_id") for key in node.value)
    first = node.value[0] if node.is_list and node.value else None
    return isinstance(first, dict) and ("query" in first or "data" in first)


def parse_eval_set(node: Node, name: str, criteria: Criteria) -> Suite:
    if node.is_map:
        fields = _snake(node)
        _refuse_yaml_keys(
            fields, set(SUITE_KEYS) - {"name", "description"}, "Put it on each case, or in test_config.json."
        )
        name = fields["eval_set_id"].text() if "eval_set_id" in fields else name
        items = fields["eval_cases"].items() if "eval_cases" in fields else []
    elif "query" in node.value[0]:
        items = [Node({"eval_id": name, "conversation": _old_turns(node)}, node.source)]
    else:
        items = [_old_case(item) for item in node.items()]
    return Suite(name, node.source, require_distinct((parse_case(item, name, criteria) for item in items), node))


def _snake(node: Node) -> dict[str, Node]:
    return {canonical_name(key): child for key, child in node.entries().items() if child.value is not None}


def _refuse_misspellings(fields: dict[str, Node], known: tuple[str, ...]) -> None:
    """ADK allows any extra key, so only a near miss of a real one is an error."""
    for key, child in fields.items():
        if key not in known and (close := get_close_matches(key, known, n=1, cutoff=0.75)):
            child.fail(f"unknown key '{key}'. Did you mean '{close[0]}'?")


def _refuse_yaml_keys(fields: dict[str, Node], keys: set[str], advice: str) -> None:
    for key in sorted(keys & fields.keys()):
        fields[key].fail(f"in ADK's format, `{key}` would be ignored here. {advice}")


def _get(mapping: dict[str, Any] | None, snake: str, camel: str) -> Any:
    return (mapping.get(snake) or mapping.get(camel)) if mapping else None


def parse_case(node: Node, suite: str, criteria: Criteria) -> Case:
    from adk_edd.adk.validation import validate_case

    packed = isinstance(node.value, PackedCase)
    as_json = node.value if packed else json.dumps(node.mapping())
    node = Node(json.loads(as_json), node.source, node.path)
    fields = _snake(node)
    _refuse_misspellings(fields, (*_ADK_KEYS, *_OUR_KEYS))
    _refuse_yaml_keys(fields, set(CASE_KEYS) - {*_OUR_KEYS, "id"}, "Use ADK's own key, `checks`, or a YAML suite.")
    validate_case(node, as_json)
    turns = [parse_turn(item) for item in fields["conversation"].value] if "conversation" in fields else []
    case = Case(suite, fields["eval_id"].text(), turns, criteria, adk_json=as_json, source=node.source, path=node.path)
    apply_shared(case, fields)
    if "checks" in fields:
        case.checks = tuple(map(parse_check, fields["checks"].one_or_many()))
    if not any(metric.startswith("rubric_based") for metric in case.criteria.metrics):  # else they are ADK's to judge
        case.checks += _rubric(fields.get("rubrics"))
        for turn, item in zip(turns, fields["conversation"].items() if turns else (), strict=True):
            turn.checks = _rubric(item.child("rubrics") if item.value.get("rubrics") else None)
    if "conversation_scenario" in fields:
        case.scenario = fields["conversation_scenario"].value
    if "final_session_state" in fields:
        case.final_state = fields["final_session_state"].value or None
    if "session_input" in fields:
        session = fields["session_input"].value
        case.state, case.history = session.get("state") or {}, tuple(session.get("events") or ())
        case.app_name = _get(session, "app_name", "appName")
        case.session_id = _get(session, "session_id", "sessionId")
        case.user_id = _get(session, "user_id", "userId") or case.user_id
    return case if EXPORT_KEY in case.state else validate(case, node)  # an export is validated as it is read back


def _rubric(node: Node | None) -> tuple[CheckSpec, ...]:
    criteria = [
        _get(_get(item.value, "rubric_content", "rubricContent"), "text_property", "textProperty")
        or item.value.get("description")
        or item.fail("the rubric has no text")
        for item in (node.items() if node else ())
    ]
    return (CheckSpec("rubric", {"value": criteria}),) if criteria else ()


def parse_turn(invocation: dict[str, Any]) -> Turn:
    message = _get(invocation, "user_content", "userContent") or {}
    parts = [{key: value for key, value in part.items() if value is not None} for part in message.get("parts") or ()]
    turn = Turn(_text(message), expected=_text(_get(invocation, "final_response", "finalResponse")) or None)
    if len(parts) != 1 or parts[0].keys() != {"text"}:
        turn.content = {"role": "user", "parts": parts}
    data = _get(invocation, "intermediate_data", "intermediateData")
    calls = _get(data, "tool_uses", "toolUses") or [
        call
        for event in _get(data, "invocation_events", "invocationEvents") or ()
        for part in (event.get("content") or {}).get("parts") or ()
        if (call := _get(part, "function_call", "functionCall"))
    ]
    named = [call for call in calls if call.get("name") not in FRAMEWORK_CALLS]
    turn.trajectory = [ExpectedCall(call.get("name") or "", as_literals(call.get("args") or {})) for call in named]
    return turn


def _text(content: dict[str, Any] | None) -> str:
    parts = (content or {}).get("parts") or ()
    return "\n".join(part["text"] for part in parts if part.get("text") and not part.get("thought"))


def _old_case(node: Node) -> Node:
    fields = _snake(node)
    for key in ("name", "data"):
        if key not in fields:
            node.fail(f"'{key}' is missing")
    case = {"eval_id": fields["name"].text(), "conversation": _old_turns(fields["data"])}
    if "initial_session" in fields and (session := fields["initial_session"].mapping()):
        case["session_input"] = {"app_name": "", "user_id": "", **session}  # type: ignore[assignment]
    extras = {key: child.value for key, child in fields.items() if key not in ("name", "data", "initial_session")}
    return Node(extras | case, node.source, node.path)


def _old_turns(node: Node) -> list[dict[str, Any]]:
    invocations = []
    for item in node.items():
        fields = _snake(item)
        if "query" not in fields:
            item.fail("'query' is missing")
        _refuse_misspellings(fields, _OLD_TURN_KEYS)
        uses = fields["expected_tool_use"].items() if "expected_tool_use" in fields else []
        said = fields["expected_intermediate_agent_responses"].items() if _OLD_TURN_KEYS[3] in fields else []
        reference = fields["reference"].text() if "reference" in fields else ""
        invocations.append(
            {
                "user_content": {"role": "user", "parts": [{"text": fields["query"].text()}]},
                "final_response": {"role": "model", "parts": [{"text": reference}]},
                "intermediate_data": {
                    "tool_uses": [_old_call(use) for use in uses],
                    "intermediate_responses": [
                        [response.get("author", ""), [{"text": response.get("text", "")}]]
                        for response in map(Node.mapping, said)
                    ],
                },
            }
        )
    return invocations


def _old_call(node: Node) -> dict[str, Any]:
    fields = _snake(node)
    if "tool_name" not in fields:
        node.fail("'tool_name' is missing")
    return {
        "name": fields["tool_name"].text(),
        "args": fields["tool_input"].mapping() if "tool_input" in fields else {},
    }
