"""What a parent's tools answered, as mocks: from its ADK file, or from a stored run."""

import json
from dataclasses import replace
from typing import Any

from adk_edd.core.case import FRAMEWORK_CALLS, Case, Mock, MockRule
from adk_edd.core.matching import as_literals
from adk_edd.core.node import canonical_name
from adk_edd.core.result import Run
from adk_edd.core.trace import ToolCall


def _recorded_calls(case: Case, run: Run | None) -> list[ToolCall]:
    stored = (
        next((result for result in run.by_id.get(case.id, ()) if result.suite == case.suite), None) if run else None
    )
    if run and stored and (attempts := run.load(stored).runs):
        return [call for turn in attempts[0].turns for call in turn.tool_calls if _may_be_mocked(call)]
    calls: list[ToolCall] = []
    for invocation in json.loads(case.adk_json or "{}").get("conversation") or ():
        data = _snake(_snake(invocation).get("intermediate_data"))
        steps: list[tuple[str, Any, Any]] = [("function_call", use, {}) for use in data.get("tool_uses", ())]
        steps += [("function_response", response, {}) for response in data.get("tool_responses", ())]
        for event in data.get("invocation_events", ()):
            delta = _snake(event.get("actions")).get("state_delta", {})
            for part in _snake(event.get("content")).get("parts", ()):
                steps += [(kind, body, delta) for kind, body in _snake(part).items()]
        for kind, body, delta in steps:
            if kind == "function_call":
                calls.append(ToolCall(body["name"], body.get("args") or {}))
            elif kind == "function_response" and (
                call := next((c for c in calls if c.name == body.get("name") and not c.body), None)
            ):
                call.result, call.state, call.body = body.get("response"), delta, "recorded"
    calls = [call for call in calls if call.body]
    if calls and not any(call.state for call in calls):  # ADK's files record the state only at the end
        calls[-1].state = {
            key: value for key, value in (case.final_state or {}).items() if case.state.get(key) != value
        }
    return calls


def _may_be_mocked(call: ToolCall) -> bool:
    return bool(call.body) and not call.raised and call.kind not in ("built_in", "answer")


def _snake(mapping: dict[str, Any] | None) -> dict[str, Any]:
    return {canonical_name(key): value for key, value in (mapping or {}).items() if value is not None}


def recorded_mocks(case: Case, run: Run | None) -> dict[str, Mock]:
    mocks: dict[str, Mock] = {}
    for call in _recorded_calls(case, run):
        if not call.is_handover and call.name not in FRAMEWORK_CALLS:
            rule = MockRule(returns=call.result, when=as_literals(call.args), times=1, state=call.state)
            mocks.setdefault(call.name, Mock([])).rules.append(rule)
    for mock in mocks.values():  # the last result also answers any further call
        mock.rules[-1] = replace(mock.rules[-1], when={}, times=None)
    return mocks
