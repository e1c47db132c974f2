"""Cases as plain data in the form that they are written in."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from adk_edd.core.case import Case, CheckSpec, Mock, MockRule, Origin, PolicyLimit, Turn
from adk_edd.core.digest import digest


def case_data(case: Case) -> dict[str, Any]:
    """All that the case says, with its suite's mocks and criteria folded in."""
    data = _given(
        id=case.id,
        tier=case.tier,
        category=case.category,
        description=case.description,
        criteria=case.criteria.metrics,
        min_pass_rate=case.suite_pass_rate if case.min_pass_rate is None else case.min_pass_rate,
        state=case.state,
        history=[_message_data(event) for event in case.history],
        mocks=mocks_data(case.mocks),
        inject=case.inject,
        generated=_origin_data(case.origin),
    )
    if len(case.turns) == 1 and not case.checks:
        data |= turn_data(case.turns[0])
    else:
        data |= _given(turns=[turn_data(turn) for turn in case.turns], checks=checks_data(case.checks))
    return data | _given(final_state=case.final_state)


def turn_data(turn: Turn) -> dict[str, Any]:
    data: dict[str, Any] = {"input": turn.input} if turn.confirm is None else {"confirm": turn.confirm}
    if turn.files:
        data["files"] = [{"path": f.name, "mime_type": f.mime_type, "base64": f.base64} for f in turn.files]
    if turn.trajectory is not None:
        data["trajectory"] = [call.as_written for call in turn.trajectory]
    return data | _given(expected=turn.expected, checks=checks_data(turn.checks))


def checks_data(checks: Iterable[CheckSpec]) -> list[dict[str, Any]]:
    def shortest(options: dict[str, Any]) -> Any:
        value = options["value"]
        if len(options) > 1:
            return options
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        return options if value == [] or (isinstance(value, dict) and "value" in value) else value

    return [{spec.name: shortest(spec.options)} for spec in checks]


def mocks_data(mocks: dict[str, Mock]) -> dict[str, Any]:
    listed = {tool: [_rule_data(rule) for rule in mock.rules] for tool, mock in mocks.items()}
    return {tool: rules[0] if len(rules) == 1 else rules for tool, rules in listed.items()}


def fingerprint(case: Case) -> str:
    """Changes with whatever could change the verdict, and with nothing else."""
    data = case_data(case)
    for label in ("id", "description", "category"):
        data.pop(label, None)
    sections = {name: value for name, value in case.criteria.sections.items() if name != "parallelism"}
    rubrics = re.findall(r'"text_?[pP]roperty": ?("(?:[^"\\]|\\.)*")', case.adk_json or "")  # ADK's judges read these
    rest = [
        case.history,
        case.scenario,
        [turn.content for turn in case.turns],
        bool(case.adk_json),
        case.secrets,
        case.user_id,
        sections,
        rubrics,
        case.safe_tools,
    ]
    return digest([data, rest])


def stimulus(case: Case) -> str:
    """Changes with what the agent is given. While it stays the same, a stored trace can be scored again."""
    turns = [[turn.input, turn.confirm, turn.content, [file.base64 for file in turn.files]] for turn in case.turns]
    return digest([turns, case.state, case.history, case.scenario, mocks_data(case.mocks), case.inject, case.tier == 1])


def limit_data(limit: PolicyLimit) -> dict[str, Any]:
    return _given(**asdict(limit))


def _origin_data(origin: Origin | None) -> dict[str, Any] | None:
    if origin is None:
        return None
    return _given(
        family=origin.family,
        **{"from": origin.parent},
        tool=origin.tool,
        inherits=origin.inherits or None,
        by=origin.by,
    )


def _rule_data(rule: MockRule) -> dict[str, Any]:
    outcome = {"raises": rule.raises} if rule.raises is not None else {"call": rule.call} if rule.call else None
    return _given(when=rule.when) | (outcome or {"returns": rule.returns}) | _given(times=rule.times, state=rule.state)


def _message_data(event: dict[str, Any]) -> dict[str, str]:
    text = "\n".join(part["text"] for part in (event.get("content") or {}).get("parts") or () if part.get("text"))
    return {"user" if event.get("author") == "user" else "agent": text}


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}
