"""The steps of building a test case that all file formats share: turns, mocks, options and final validation.

A `Written…` object is a part of the file as the user wrote it, and a `Node` locates it for error messages. A case's
tier says how far it runs: tier 1 stops at the first tool call, tier 2 runs in full, and tier 3 is reviewed by a person.

A write is a tool that changes something real, and a suite lists such tools under `writes`. `fails_when` is a suite's
description of the results that mean that a tool failed. A suite's `always` checks apply to all its cases.
"""

import base64
import json
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from adk_edd.checks.base import Check
from adk_edd.checks.calls.checks import Called, NotCalled, TrajectorySimilarity
from adk_edd.checks.criteria import AdkCriterion
from adk_edd.checks.exact.structured import JsonSchema
from adk_edd.checks.exact.text import Contains, Equals, NotContains, Regex, Said
from adk_edd.checks.plan import judges_the_answer, stated_checks
from adk_edd.checks.registry import CHECKS, parse_check, spec_of
from adk_edd.model.case import REQUEST_INPUT, Attachment, Case, CheckSpec, ExpectedCall, Mock, MockRule, Turn
from adk_edd.model.matching import matcher_name, mismatches
from adk_edd.model.suite import EVAL_TYPES, CaseOptions, Expectations, WrittenFile, WrittenMessage, WrittenTurn
from adk_edd.model.values import FilledText, input_error, read
from adk_edd.suite.criteria import merge_criteria, parse_metrics
from adk_edd.support.errors import InputError
from adk_edd.support.files import MAX_ATTACHMENT_BYTES, read_bytes
from adk_edd.support.node import Node, plain_data

_SCORED_FROM_ZERO = (Equals, Contains, Said, NotContains, Regex, JsonSchema, Called, NotCalled, TrajectorySimilarity)


def mocks_of(written: dict[str, list[MockRule]], node: Node) -> dict[str, Mock]:
    """Build a Mock for each tool. Each keeps its position, for errors that show only once the agent is loaded."""
    for tool in (tool for tool, rules in written.items() if not rules):
        node.at(tool).fail(f"the mock of {tool} has no entries")
    return {tool: Mock(rules, node.at(tool).path) for tool, rules in written.items()}


def turn_of(written: WrittenTurn, node: Node) -> Turn:
    """Build a Turn from its written form: what the user sends, and what is expected in reply."""
    if not (sent := written.model_fields_set & WrittenMessage.model_fields.keys()):
        node.fail("there is nothing to send: a turn needs `input`, `files`, `confirm` or `respond`")
    for key in sorted(sent & {"confirm", "respond"}) if len(sent) > 1 else ():
        node.at(key).fail(f"`{key}` is a turn of its own: move `input` and `files` to another turn")
    if "respond" in sent:
        return add_expectations(_response(written.respond or {}, node.at("respond")), written, node)
    files = tuple(attachment(file, node.at("files", index)) for index, file in enumerate(written.files))
    return add_expectations(Turn(written.input or "", files, written.confirm), written, node)


def _response(answers: dict[str, Any], node: Node) -> Turn:
    """Return the turn that answers pending tool calls. A value that is not a mapping is wrapped, as ADK does."""
    if not answers:
        node.fail("`respond` is empty. Name the call that waits, such as {request_input: Blue}.")
    parts = [
        {
            "function_response": {
                "name": REQUEST_INPUT if name == "request_input" else name,
                "response": answer if isinstance(answer, dict) else {"result": answer},
            }
        }
        for name, answer in answers.items()
    ]
    return Turn(content={"role": "user", "parts": parts}, respond=answers)


def add_expectations(turn: Turn, written: Expectations, node: Node) -> Turn:
    """Set the turn's expected tool calls, expected answer and checks from their written form, and return the turn."""
    if written.trajectory is not None:
        turn.trajectory = [ExpectedCall.from_written(call) for call in written.trajectory]
    if written.expected is not None and written.eval_type is None:
        turn.expected = _expected(node.at("expected"))
    turn.checks = checks_of(written, node)
    return turn


def _expected(node: Node) -> str:
    if not (node.is_map or node.is_list):
        return str(read(node, FilledText))
    try:
        return json.dumps(plain_data(node.value), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        node.fail(f"'expected' must be text or JSON data: {error}")


def checks_of(written: Expectations, node: Node) -> tuple[CheckSpec, ...]:
    """Return the checks under `checks`, and those that the shorthand keys `eval_type` and `rubric` stand for."""

    def short_for(name: str, **keys: str) -> CheckSpec:
        options = {option: getattr(written, key) for option, key in keys.items() if key in given}
        try:
            return spec_of(CHECKS[name].model_validate(options))
        except ValidationError as error:
            raise input_error(error, node, keys) from None

    given, kind, checks = written.model_fields_set, written.eval_type, []
    if {"threshold", "similarity_threshold"} <= given:
        node.at("threshold").fail("`threshold` and `similarity_threshold` mean the same: keep one")
    threshold = "similarity_threshold" if "similarity_threshold" in given else "threshold"
    if kind:
        if (key := "rubric" if kind == "rubric" else "expected") not in given:
            node.at("eval_type").fail(f"eval_type {kind} needs `{key}`")
        reference = "expected" if kind == "rubric" else ""
        checks.append(short_for(EVAL_TYPES[kind], value=key, threshold=threshold, reference=reference))
    if "rubric" in given and kind != "rubric":
        checks.append(short_for("rubric", value="rubric", threshold="" if kind else threshold))
    if "similarity_threshold" in given and not checks:
        node.at(threshold).fail("`similarity_threshold` needs `eval_type: semantic_similarity`")
    if "checks" in given:
        checks += map(parse_check, node.at("checks").one_or_many())
    return tuple(checks)


def attachment(file: WrittenFile, node: Node) -> Attachment:
    """Build an Attachment, reading the file relative to the suite's folder unless its content is inline."""
    if file.base64 is not None:
        return Attachment(file.path, file.mime_type, file.base64)
    try:
        content = read_bytes(node.source.folder / file.path, MAX_ATTACHMENT_BYTES)
    except InputError as error:
        node.fail(str(error))
    return Attachment(file.path, file.mime_type, base64.b64encode(content).decode())


def apply_options(case: Case, written: CaseOptions, node: Node) -> None:
    """Copy a case's written settings, such as its tier, tags, mocks and criteria, onto the case."""
    case.tier, case.category, case.description = written.tier, written.category, written.description
    case.min_pass_rate, case.tags = written.min_pass_rate, tuple(written.tags)
    case.writes, case.fails_when = tuple(written.writes) or case.writes, case.fails_when | written.fails_when
    case.safe_tools = append_unique(case.safe_tools, written.safe_tools)
    case.intended_names = append_unique(case.intended_names, written.intended_names)
    case.no_real_tools |= written.no_real_tools
    case.world, case.world_args = written.world or case.world, case.world_args | written.world_args
    if written.mocks:
        case.mocks = case.mocks | mocks_of(written.mocks, node.at("mocks"))
    if written.criteria is not None:
        criteria = node.at("criteria")
        case_metrics = parse_metrics(criteria, case.criteria.sections)
        if case.tier == 1 and (answer_metric := next(filter(judges_the_answer, case_metrics), None)):
            criteria.fail(f"{answer_metric} checks the answer, and tier 1 stops before there is one. Use tier 2.")
        case.criteria = merge_criteria(case.criteria)
        case.criteria.metrics |= case_metrics


def append_unique(names: tuple[str, ...], more: Iterable[str]) -> tuple[str, ...]:
    """Return `names`, followed by those of `more` that it lacks."""
    return names + tuple(name for name in dict.fromkeys(more) if name not in names)


def checks_for_tier(always: Iterable[CheckSpec], case: Case) -> tuple[CheckSpec, ...]:
    """Return the checks that can apply to this case. Tier 1 stops before there is an answer or a tool result."""
    return tuple(spec for spec in always if case.tier > 1 or not (spec.check.reads_answer or spec.check.reads_results))


def validate_checks(checks: Iterable[Check], case: Case, node: Node) -> None:
    """Raise InputError if a check does not suit the case or can never fail, or `fails_when` matches everything."""
    for check in checks:
        if problem := check.why_invalid_for(case):
            node.fail(problem)
        if isinstance(check, _SCORED_FROM_ZERO) and check.threshold == 0:
            node.fail(f"{check.name} has a threshold of 0, so it would pass whatever the agent did")
    for tool, shapes in case.fails_when.items():
        if any(isinstance(shape, dict) and not mismatches(shape, {}) for shape in shapes):
            node.fail(f"`fails_when` of {tool} matches every result. For a field that is set, write {{regex: .}}.")


def validate(case: Case, node: Node) -> Case:
    """Return the case if it can be run and checks something. Otherwise raise an InputError that says why not."""
    if not case.turns and case.simulation is None:
        node.fail(f"the case '{case.id}' has no turns")
    checks = [planned.check for planned in stated_checks(case)]
    if case.tier < 3 and not checks:
        hint = "criteria that need no reference" if case.scenario else "`expected`, `trajectory` or `checks`"
        node.fail(f"the case '{case.id}' checks nothing. Give it {hint}, or make it tier 3.")
    if case.turns and case.turns[0].confirm is not None:
        node.fail(f"the case '{case.id}' starts with `confirm`, before any tool could ask")
    if case.turns and case.turns[0].respond and not case.history:
        node.fail(f"the case '{case.id}' starts with `respond`, before any call could wait")
    if "tool_parameter_match" in case.criteria.metrics:
        values = (
            value for turn in case.turns for call in turn.trajectory or () for value in (call.args or {}).values()
        )
        if any(matcher_name(value) not in (None, "exact") for value in values):
            node.fail("ADK's tool_parameter_match knows no matchers in `trajectory`. Use its own args_matcher.")
    validate_checks(checks, case, node)
    if case.tier == 1:
        if case.user:
            node.fail(f"the case '{case.id}' is tier 1, which judges one prompt, so it can have no `user`. Use tier 2.")
        if len(case.turns) != 1:
            node.fail(f"the case '{case.id}' is tier 1, which judges one prompt. Put earlier messages in its history.")
        for check in checks:
            if check.reads_answer or (isinstance(check, AdkCriterion) and judges_the_answer(check.metric)):
                node.fail(f"{check.label} checks the answer, and tier 1 stops before there is one. Use tier 2.")
        for check in (check for check in checks if check.reads_results):
            node.fail(f"{check.label} needs tools to run, and tier 1 runs none. Use tier 2.")
        if case.final_state:
            node.fail("final_state needs tools to run, and tier 1 runs none. Use tier 2.")
    return case


def require_unique_ids(cases: Iterable[Case], suite: Node) -> list[Case]:
    """Return the cases as a list. Raise InputError if two share an id, or if there are none."""
    by_id: dict[str, Case] = {}
    for case in cases:
        if (first := by_id.setdefault(case.id, case)) is not case:
            Node(None, case.source, case.path).fail(f"duplicate id '{case.id}': it is also at {first.place}")
    return list(by_id.values()) or suite.fail("the suite is empty: it has no cases")
