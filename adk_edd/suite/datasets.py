"""Reads an eval dataset in the format of Google's agents-cli as a suite of test cases.

A `Node` is a parsed value that knows its file and line, for error messages. `Criteria` are ADK's metrics with their
thresholds. A check is one condition that the agent's conversation must meet, and a verdict is its result.
"""

from contextlib import suppress
from typing import Any

from adk_edd.adk.events import parts_of, text_of
from adk_edd.adk.traces.agents_cli import DatasetCase
from adk_edd.adk.traces.file_types import validated
from adk_edd.adk.traces.trace_from_events import starts_a_turn
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.registry import parse_check, spec_of
from adk_edd.model.case import Case, Criteria, SimulatedUser, Suite, Turn
from adk_edd.model.suite import CaseOptions
from adk_edd.model.values import read
from adk_edd.suite.cases import apply_options, require_unique_ids
from adk_edd.suite.criteria import given_fields
from adk_edd.suite.native import generate_case_id
from adk_edd.support.data import jsonable
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, plain_data

# People store data of any shape under these keys, so an invalid value is ignored.
_LABELS = ("description", "tags", "category")
_ROOT_AGENT_AUTHORS = ("model", "agent", "assistant", "tool")


def parse_dataset(node: Node, name: str, criteria: Criteria) -> Suite:
    """Return the dataset as a suite.

    Its cases may have no checks, so they are validated later, after inheriting checks from other suites.
    """
    items, generated_ids = given_fields(node)["eval_cases"].items(), set[str]()
    suite = Suite(name, node.source, [], is_dataset=True)
    suite.cases = require_unique_ids((_case(item, name, criteria, generated_ids) for item in items), node)
    known = {*DatasetCase.model_fields, *CaseOptions.model_fields, "checks", "rubric"}
    if unread := sorted({key for item in items for key in given_fields(item)} - known):
        suite.notices.append(f"{node.source.name}: nothing reads these keys of its cases: {', '.join(unread)}")
    return suite


def _case(node: Node, suite: str, criteria: Criteria, generated_ids: set[str]) -> Case:
    fields = given_fields(node)
    written = validated(DatasetCase, plain_data({key: child.value for key, child in fields.items()}), node)
    case = Case(suite, (written.eval_case_id or "").strip(), [], criteria, source=node.source, path=node.path)
    _add_messages(case, written, node)
    options = {key: child.value for key, child in fields.items() if key in CaseOptions.model_fields}
    for key in options.keys() & _LABELS:
        label = options.pop(key)
        with suppress(InputError):
            read(Node({key: label}, node.source, node.path), CaseOptions)
            options[key] = label
    apply_options(case, read(Node(options, node.source, node.path), CaseOptions), node)
    if written.reference:
        if case.user or not (expected := text_of(written.reference.response).strip()):
            fields["reference"].fail("a `reference` must be text, and the answer to a `prompt` or a last message")
        case.turns[-1].expected = expected
    groups = (written.rubric_groups or {}).values()
    if stated := [rubric.content.property.description for group in groups for rubric in group.rubrics]:
        case.checks = (spec_of(Rubric.model_construct(value=list(dict.fromkeys(stated)))),)
    # `rubric` is not in agents-cli's schema, but people write it, often as one numbered text.
    if rubric_node := fields.get("rubric"):
        lines = (
            [line for line in rubric_node.value.splitlines() if line.strip()]
            if isinstance(rubric_node.value, str)
            else rubric_node.value
        )
        case.checks += (parse_check(Node({"rubric": lines}, node.source, node.path)),)
    if "checks" in fields:
        case.checks += tuple(map(parse_check, fields["checks"].one_or_many()))
    case.id = case.id or generate_case_id(case, node, generated_ids)
    return case


def _add_messages(case: Case, written: DatasetCase, node: Node) -> None:
    """Set the case's input as agents-cli does: the user's last message is sent, and all before it is history."""
    try:
        events = written.events()
    except ValueError as error:
        node.fail(str(error))
    last = max((index for index, event in enumerate(events) if starts_a_turn(event)), default=None)
    if (scenario := written.user_scenario) and (last is None or last < len(events) - 1):
        case.turns = [Turn(scenario.starting_prompt)]
        case.user = SimulatedUser.model_validate(scenario.conversation_plan)
        return
    if last is None:
        node.fail("there is nothing to send: a case needs a `prompt`, or a message of the user in `agent_data`")
    case.turns = [turn := Turn(text_of(events[last].content))]
    if (parts := [_data(part) for part in parts_of(events[last].content)]) != [{"text": turn.input}]:
        turn.content = {"role": "user", "parts": parts}
    for event in events[: last + 1]:
        case.state |= jsonable(event.actions.state_delta)
    case.history = tuple(
        ({} if event.author in _ROOT_AGENT_AUTHORS else {"author": event.author}) | {"content": _data(event.content)}
        for event in events[:last]
        if parts_of(event.content)
    )


def _data(model: Any) -> Any:
    return model.model_dump(mode="json", exclude_none=True)
