"""ADK's eval files, in all three of their forms."""

import json
from typing import Any

from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.registry import parse_check, spec_of
from adk_edd.model.case import EXPORT_KEY, FRAMEWORK_CALLS, Case, CheckSpec, Criteria, ExpectedCall, Suite, Turn
from adk_edd.model.matching import as_literals
from adk_edd.model.suite import RUBRIC_TYPES, CaseOptions
from adk_edd.model.values import ByName, Data, Text, read
from adk_edd.suite.cases import apply_options, require_distinct, validate
from adk_edd.suite.criteria import given_fields, refuse_strays
from adk_edd.suite.json_reader import PackedCase
from adk_edd.support.node import Node, canonical_name

_ADK_KEYS: tuple[str, ...] = (
    "eval_id",
    "conversation",
    "conversation_scenario",
    "session_input",
    "final_session_state",
    "rubrics",
)
_ADK_KEYS += ("creation_timestamp",)
_OUR_KEYS = (*CaseOptions.model_fields, "checks")
_OLD_TURN_KEYS = ("query", "reference", "expected_tool_use", "expected_intermediate_agent_responses")
_OF_A_CALL = ("args", "arguments", "parameters", "tool_args", "tool_output", "output", "result", "response")
_OF_AN_EVENT = ("author", "grounding_metadata", "usage_metadata", "model_version")
_SESSION_KEYS = ("app_name", "user_id", "session_id", "state", "events")
_ON_A_CASE = "Put `checks`, `mocks` and `criteria` on a case of an eval set, or use a YAML suite."


def is_adk_file(node: Node) -> bool:
    if node.is_map:
        return any(canonical_name(key) in ("eval_cases", "eval_set_id") for key in node.value)
    first = node.value[0] if node.is_list and node.value else None
    return isinstance(first, dict) and ("query" in first or "data" in first)


def parse_eval_set(node: Node, name: str, criteria: Criteria) -> Suite:
    if node.is_map:
        fields = given_fields(node)
        refuse_strays(fields, ("eval_cases",), "Put it on each case, or in test_config.json.", unused=("eval_set_id",))
        name = read(fields["eval_set_id"], Text) if "eval_set_id" in fields else name
        items = fields["eval_cases"].items() if "eval_cases" in fields else []
    elif "query" in node.value[0]:
        items = [Node({"eval_id": name, "conversation": _old_turns(node)}, node.source)]
    else:
        items = [_old_case(item) for item in node.items()]
    return Suite(name, node.source, require_distinct((parse_case(item, name, criteria) for item in items), node))


def _get(mapping: dict[str, Any] | None, snake: str, camel: str) -> Any:
    return (mapping.get(snake) or mapping.get(camel)) if mapping else None


def parse_case(node: Node, suite: str, criteria: Criteria) -> Case:
    from adk_edd.adk.validation import validate_case

    packed = isinstance(node.value, PackedCase)
    as_json = node.value if packed else json.dumps(read(node, ByName[Data]))
    node = Node(json.loads(as_json), node.source, node.path)
    fields = given_fields(node)
    refuse_strays(fields, (*_ADK_KEYS, *_OUR_KEYS), "Use ADK's own key, `checks`, or a YAML suite.")
    validate_case(node, as_json)
    _refuse_strays_within(fields)
    turns = [parse_turn(item) for item in fields["conversation"].value] if "conversation" in fields else []
    case_id = read(fields["eval_id"], Text)
    case = Case(suite, case_id, turns, criteria, adk_json=as_json, source=node.source, path=node.path)
    options = {key: child.value for key, child in fields.items() if key in CaseOptions.model_fields}
    apply_options(case, read(Node(options, node.source, node.path), CaseOptions), node)
    if "checks" in fields:
        case.checks = tuple(map(parse_check, fields["checks"].one_or_many()))
    adks = {kind for metric, kind in RUBRIC_TYPES.items() if metric in case.criteria.metrics}
    case.checks += _rubric(fields.get("rubrics"), adks)
    for turn, item in zip(turns, fields["conversation"].items() if turns else (), strict=True):
        turn.checks = _rubric(item.child("rubrics") if item.value.get("rubrics") else None, adks)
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


def _refuse_strays_within(case: dict[str, Node]) -> None:
    """In a session and in an event. Everywhere else inside a case, ADK's own types refuse what they do not know."""
    if "session_input" in case:
        refuse_strays(given_fields(case["session_input"]), _SESSION_KEYS, _ON_A_CASE)
    for turn in case["conversation"].items() if "conversation" in case else ():
        data = given_fields(turn).get("intermediate_data")
        events = given_fields(data).get("invocation_events") if data else None
        for event in events.items() if events else ():
            refuse_strays(given_fields(event), ("content",), _ON_A_CASE, unused=_OF_AN_EVENT, also=("function_call",))


def _rubric(node: Node | None, adks: set[str]) -> tuple[CheckSpec, ...]:
    """Of the rubrics that are not of a type that one of ADK's own criteria will judge."""
    criteria = [
        _get(_get(item.value, "rubric_content", "rubricContent"), "text_property", "textProperty")
        or item.value.get("description")
        or item.fail("the rubric has no text")
        for item in (node.items() if node else ())
        if item.value.get("type") not in adks
    ]
    return (spec_of(Rubric.model_construct(value=criteria)),) if criteria else ()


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
    fields = given_fields(node)
    for old, new in (("data", "conversation"), ("initial_session", "session_input")):
        if old in fields and new in fields:
            fields[new].fail(f"`{new}` and `{old}` mean the same: keep `{old}`")
    for key in ("name", "data"):
        if key not in fields:
            node.fail(f"'{key}' is missing")
    case = {"eval_id": read(fields["name"], Text), "conversation": _old_turns(fields["data"])}
    if "initial_session" in fields and (session := read(fields["initial_session"], ByName[Data])):
        case["session_input"] = {"app_name": "", "user_id": "", **session}
    extras = {key: child.value for key, child in fields.items() if key not in ("name", "data", "initial_session")}
    return Node(extras | case, node.source, node.path)


def _old_turns(node: Node) -> list[dict[str, Any]]:
    invocations = []
    for item in node.items():
        fields = given_fields(item)
        if "query" not in fields:
            item.fail("'query' is missing")
        refuse_strays(fields, _OLD_TURN_KEYS, _ON_A_CASE)
        uses = fields["expected_tool_use"].items() if "expected_tool_use" in fields else []
        said = fields["expected_intermediate_agent_responses"].items() if _OLD_TURN_KEYS[3] in fields else []
        for response in said:
            refuse_strays(given_fields(response), ("author", "text"), _ON_A_CASE)
        reference = read(fields["reference"], Text) if "reference" in fields else ""
        invocations.append(
            {
                "user_content": {"role": "user", "parts": [{"text": read(fields["query"], Text)}]},
                "final_response": {"role": "model", "parts": [{"text": reference}]},
                "intermediate_data": {
                    "tool_uses": [_old_call(use) for use in uses],
                    "intermediate_responses": [
                        [response.get("author", ""), [{"text": response.get("text", "")}]]
                        for response in (read(item, ByName[Data]) for item in said)
                    ],
                },
            }
        )
    return invocations


def _old_call(node: Node) -> dict[str, Any]:
    fields = given_fields(node)
    if "tool_name" not in fields:
        node.fail("'tool_name' is missing")
    advice = f"A call's arguments are its `tool_input`. {_ON_A_CASE}"
    refuse_strays(fields, ("tool_name", "tool_input"), advice, also=_OF_A_CALL)
    return {
        "name": read(fields["tool_name"], Text),
        "args": read(fields["tool_input"], ByName[Data]) if "tool_input" in fields else {},
    }
