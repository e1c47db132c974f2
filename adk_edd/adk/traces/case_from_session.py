"""Turns a saved ADK session into a test case, with mocks that repeat the session's tool results.

The session comes from `adk run --save_session`, or is exported from `adk web`.

A suite is a YAML or JSON file of such test cases. A trace is the record of what the agent did in one conversation. A
`Node` is a parsed value that knows its file and line, for error messages. A call's `body` says what answered it (real,
mock, neutral or recorded), and is None if the tool never ran.
"""

import base64
import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from google.adk.events import Event
from google.adk.sessions import Session

from adk_edd.adk.compat import get_active_events, is_confirmed
from adk_edd.adk.events import parts_of, text_of
from adk_edd.adk.traces.file_types import validated, without_unknown_fields
from adk_edd.adk.traces.trace_from_events import starts_a_turn, trace_of
from adk_edd.model.case import CONFIRMATION
from adk_edd.model.suite import mocks_data, persistent_state, recorded_mocks
from adk_edd.model.trace import Trace
from adk_edd.support.node import Node, plain_data
from adk_edd.support.privacy.stand_ins import StandIns


@dataclass(slots=True)
class CaseFromSession:
    """A test case that was made from a session, with notices about what it omits and the session's trace."""

    case: dict[str, Any]  # The case is in the form that a suite file has.
    calls: dict[str, Node]  # This locates each tool's first call in the session file.
    notices: list[str]
    trace: Trace


def read_session(document: Node, case_id: str, *, unmocked: Collection[str], keep: str = "") -> CaseFromSession:
    """Return the session as a test case, with private values replaced by made-up ones.

    The tools in `unmocked` get no mock. An email address or phone number that occurs in `keep` is not replaced.
    """
    if not document.is_map or document.value.get("events") is None:
        document.fail("not a saved ADK session: it has no `events`")
    given = plain_data({"events": document.value["events"], "state": document.value.get("state") or {}})
    given = StandIns(keep).replace(given) | {"id": "", "app_name": "", "user_id": ""}
    session = validated(Session, json.dumps(without_unknown_fields(Session, given)), document)
    nodes = {id(event): document.at("events", index) for index, event in enumerate(session.events)}
    events = [event for event in get_active_events(session.events) if not event.partial]
    turns: list[dict[str, Any]] = []
    at_start: dict[str, Any] = {}  # This state was set before the agent first ran.
    changed: dict[str, Any] = {}  # This state was written after the agent first ran.
    first_calls: dict[str, Node] = {}
    notices = []
    for event in events:
        node, delta = nodes[id(event)], persistent_state(event.actions.state_delta)
        (changed if turns else at_start).update(delta)
        if turns and event.author == "user" and delta:
            notices.append(f"{node.place}: a case cannot set state midway, so {', '.join(delta)} is left out")
        if starts_a_turn(event):
            turns.append(_message(event, node.at("content", "parts")))
        for index, part in enumerate(parts_of(event.content)):
            if part.function_call:
                place = node.at("content", "parts", index, "function_call")
                first_calls.setdefault(part.function_call.name or place.fail("the call has no `name`"), place)
    if not turns:
        document.at("events").fail("the user says nothing in this session")
    # The file holds the state at the end. A key that no event wrote was there from the start.
    at_end = persistent_state(session.state)
    state = {key: value for key, value in at_end.items() if key not in changed} | at_start
    if unknown := [key for key in changed if key not in state]:
        notices.append(
            f"{document.source.name}: a saved session does not say what {', '.join(unknown)} held at the start. "
            "If anything, add it to the case's `state`."
        )
    trace = trace_of(events)
    for turn, traced in zip(turns, trace.turns, strict=True):
        if answer := traced.answer.strip():
            turn["expected"] = answer
    answered = (call for turn in trace.turns for call in turn.tool_calls if call.body and not call.is_handover)
    mocked = [
        replace(call, state=persistent_state(call.state))
        for call in answered
        if call.name not in unmocked and call.kind != "built_in"
    ]
    case = {
        "id": case_id,
        "no_real_tools": True,
        "state": state,
        "mocks": mocks_data(recorded_mocks(mocked)),
        **(turns[0] if len(turns) == 1 else {"turns": turns}),
        "final_state": {key: value for key, value in at_end.items() if any(key in call.state for call in mocked)},
    }
    return CaseFromSession({key: value for key, value in case.items() if value != {}}, first_calls, notices, trace)


def _message(event: Event, parts: Node) -> dict[str, Any]:
    files = []
    for part, node in zip(parts_of(event.content), parts.items(), strict=True):
        if reply := part.function_response:
            node = node.at("function_response")
            if reply.name != CONFIRMATION:
                node.fail(f"the user answers the call of {reply.name}, and a case can only answer a confirmation")
            try:
                return {"confirm": is_confirmed(reply.response or {})}
            except ValueError:
                node.fail("ADK cannot read this answer to a confirmation")
        if part.file_data:
            node.at("file_data").fail("the user links to a file, and a case can only hold a file's content")
        if blob := part.inline_data:
            if blob.data is None or blob.mime_type is None:
                node.at("inline_data").fail(f"the file has no `{'data' if blob.data is None else 'mimeType'}`")
            data = base64.b64encode(blob.data).decode()
            files.append({"path": blob.display_name or "attachment", "mime_type": blob.mime_type, "base64": data})
    return {"input": text_of(event.content)} | ({"files": files} if files else {})
