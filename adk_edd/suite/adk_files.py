"""Reads Google ADK's eval files as suites of test cases.

There are three forms: the current eval set, the older list of named cases, and the oldest, a flat list of turns.

A `Node` is a parsed value that knows its file and line, for error messages. `Criteria` are ADK's metrics with their
thresholds. A `PackedCase` is an eval case that is still JSON text.
"""

import json
from typing import Any

from adk_edd.adk.events import text_for_adk_metrics
from adk_edd.adk.traces.file_types import EvalCase, Invocation, InvocationEvent, SessionInput, events_of, validated
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.registry import parse_check, spec_of
from adk_edd.model.case import (
    EXPORT_KEY,
    FRAMEWORK_CALLS,
    WEB_INDEX,
    Case,
    CheckSpec,
    Criteria,
    ExpectedCall,
    Suite,
    Turn,
)
from adk_edd.model.matching import as_literals
from adk_edd.model.suite import RUBRIC_TYPES, CaseOptions
from adk_edd.model.values import ByName, Data, Text, read
from adk_edd.suite.cases import apply_options, require_unique_ids, validate
from adk_edd.suite.criteria import given_fields, is_descriptive_key, reject_misplaced_keys
from adk_edd.suite.parsers.json_reader import PackedCase
from adk_edd.support.node import Node

_OUR_KEYS = (*CaseOptions.model_fields, "checks")
_OLD_TURN_KEYS = ("query", "reference", "expected_tool_use", "expected_intermediate_agent_responses")
_CALL_KEYS = ("args", "arguments", "parameters", "tool_args", "tool_output", "output", "result", "response")
_PLACEMENT_ADVICE = "Put `checks`, `mocks` and `criteria` on a case of an eval set, or use a YAML suite."


def parse_eval_set(node: Node, name: str, criteria: Criteria) -> Suite:
    """Return the suite in an ADK eval file of any form. `name` is used if the file has no `eval_set_id`."""
    if node.is_map:
        fields = given_fields(node)
        reject_misplaced_keys(
            fields, ("eval_cases",), "Put it on each case, or in test_config.json.", unused=("eval_set_id",)
        )
        name = read(fields["eval_set_id"], Text) if "eval_set_id" in fields else name
        items = fields["eval_cases"].items() if "eval_cases" in fields else []
        # This set only lists our cases for `adk web`. Just the chats that someone saved into it have a conversation.
        if name.startswith(WEB_INDEX):
            items = [
                item for item in items if not (isinstance(item.value, PackedCase) and _has_no_conversation(item.value))
            ]
    elif "query" in node.value[0]:
        items = [Node({"eval_id": name, "conversation": _old_turns(node)}, node.source)]
    else:
        items = [_old_case(item) for item in node.items()]
    return Suite(name, node.source, require_unique_ids((parse_case(item, name, criteria) for item in items), node))


def _has_no_conversation(case: PackedCase) -> bool:
    return not json.loads(case)["conversation"]


def parse_case(node: Node, suite: str, criteria: Criteria) -> Case:
    """Convert one ADK eval case to a Case, including the keys that adk-edd adds, such as `checks` and `mocks`."""
    packed = isinstance(node.value, PackedCase)
    as_json = node.value if packed else json.dumps(read(node, ByName[Data]))
    node = Node(json.loads(as_json), node.source, node.path)
    fields = given_fields(node)
    reject_misplaced_keys(
        fields, (*EvalCase.model_fields, *_OUR_KEYS), "Use ADK's own key, `checks`, or a YAML suite.", unused=("tag",)
    )
    parsed = validated(EvalCase, as_json, node)
    _reject_nested_misplaced_keys(fields)
    turns = [parse_turn(invocation) for invocation in parsed.conversation or ()]
    case_id = read(fields["eval_id"], Text)
    case = Case(suite, case_id, turns, criteria, adk_json=as_json, source=node.source, path=node.path)
    options = {key: child.value for key, child in fields.items() if key in CaseOptions.model_fields}
    if "tags" in options and not all(
        isinstance(t.value, str) and t.value.strip() for t in fields["tags"].one_or_many()
    ):
        del options["tags"]  # Other tools store other kinds of data under `tags`.
    apply_options(case, read(Node(options, node.source, node.path), CaseOptions), node)
    if "checks" in fields:
        case.checks = tuple(map(parse_check, fields["checks"].one_or_many()))
    adk_rubric_types = {kind for metric, kind in RUBRIC_TYPES.items() if metric in case.criteria.metrics}
    case.checks += _rubric_checks(parsed.rubrics, node, adk_rubric_types)
    for index, (turn, invocation) in enumerate(zip(turns, parsed.conversation or (), strict=True)):
        item = node.at("conversation", index)
        turn.checks = _rubric_checks(invocation.rubrics, item, adk_rubric_types)
        # The parts keep the file's spelling, because the hash that detects an edited case is made from them.
        written = item.at("user_content", "parts").value if invocation.user_content.parts else ()
        parts = [{key: value for key, value in part.items() if value is not None} for part in written]
        if len(parts) != 1 or parts[0].keys() != {"text"}:
            turn.content = {"role": "user", "parts": parts}
    if "conversation_scenario" in fields:
        case.scenario = fields["conversation_scenario"].value
    case.final_state = parsed.final_session_state or None
    if session := parsed.session_input:
        case.state, case.history = session.state, tuple(fields["session_input"].value.get("events") or ())
        case.app_name, case.session_id = session.app_name or None, session.session_id or None
        case.user_id = session.user_id or case.user_id
    # An exported case is validated later, when its original form is restored.
    return case if EXPORT_KEY in case.state else validate(case, node)


def _reject_nested_misplaced_keys(case: dict[str, Node]) -> None:
    """Reject misplaced keys in a case's session and events. Elsewhere, ADK's types reject unknown keys."""
    if "session_input" in case:
        reject_misplaced_keys(given_fields(case["session_input"]), SessionInput.model_fields, _PLACEMENT_ADVICE)
    for turn in case["conversation"].items() if "conversation" in case else ():
        data = given_fields(turn).get("intermediate_data")
        events = given_fields(data).get("invocation_events") if data else None
        for event in events.items() if events else ():
            reject_misplaced_keys(
                given_fields(event),
                ("content",),
                _PLACEMENT_ADVICE,
                unused=InvocationEvent.model_fields,
                also=("function_call",),
            )


def _rubric_checks(rubrics: list[Any] | None, holder: Node, adk_rubric_types: set[str]) -> tuple[CheckSpec, ...]:
    """Return a rubric check for the rubrics that none of ADK's configured criteria will judge."""
    criteria = [
        rubric.rubric_content.text_property
        or rubric.description
        or holder.at("rubrics", index).fail("the rubric has no text")
        for index, rubric in enumerate(rubrics or ())
        if rubric.type not in adk_rubric_types
    ]
    return (spec_of(Rubric.model_construct(value=criteria)),) if criteria else ()


def parse_turn(invocation: Invocation) -> Turn:
    """Convert an ADK invocation to a Turn, with its input, expected tool calls and expected answer."""
    _, *steps = events_of(invocation)
    calls = [call for step in steps for call in step.get_function_calls()]
    return Turn(
        text_for_adk_metrics(invocation.user_content),
        trajectory=[
            ExpectedCall(c.name or "", as_literals(c.args or {})) for c in calls if c.name not in FRAMEWORK_CALLS
        ],
        expected=text_for_adk_metrics(invocation.final_response) or None,
    )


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
        reject_misplaced_keys(fields, _OLD_TURN_KEYS, _PLACEMENT_ADVICE)
        for key in (key for key in fields if key not in _OLD_TURN_KEYS and not is_descriptive_key(key)):
            fields[key].fail(f"`{key}` would be ignored here. {_PLACEMENT_ADVICE} If it is a remark, start it with _.")
        uses = fields["expected_tool_use"].items() if "expected_tool_use" in fields else []
        responses = fields["expected_intermediate_agent_responses"].items() if _OLD_TURN_KEYS[3] in fields else []
        for response in responses:
            reject_misplaced_keys(given_fields(response), ("author", "text"), _PLACEMENT_ADVICE)
        reference = read(fields["reference"], Text) if "reference" in fields else ""
        invocations.append(
            {
                "user_content": {"role": "user", "parts": [{"text": read(fields["query"], Text)}]},
                "final_response": {"role": "model", "parts": [{"text": reference}]},
                "intermediate_data": {
                    "tool_uses": [_old_call(use) for use in uses],
                    "intermediate_responses": [
                        [response.get("author", ""), [{"text": response.get("text", "")}]]
                        for response in (read(item, ByName[Data]) for item in responses)
                    ],
                },
            }
        )
    return invocations


def _old_call(node: Node) -> dict[str, Any]:
    fields = given_fields(node)
    if "tool_name" not in fields:
        node.fail("'tool_name' is missing")
    advice = f"A call's arguments are its `tool_input`. {_PLACEMENT_ADVICE}"
    reject_misplaced_keys(fields, ("tool_name", "tool_input"), advice, also=_CALL_KEYS)
    return {
        "name": read(fields["tool_name"], Text),
        "args": read(fields["tool_input"], ByName[Data]) if "tool_input" in fields else {},
    }
