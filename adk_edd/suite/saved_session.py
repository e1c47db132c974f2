"""A saved ADK session as a case: from `adk run --save_session`, or exported from `adk web`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from adk_edd.model.case import CONFIRMATION, HANDOVER
from adk_edd.model.matching import as_literals
from adk_edd.model.values import ByName, Data, FilledText, Switch, Text, read
from adk_edd.support.node import Node, canonical_name, plain_data

_REJECTED = {"error": "This tool call is rejected."}  # ADK's reply, not the tool's
_NOT_KEPT = ("temp:", "_adk", "__")  # state that is ADK's own, or lasts one turn


@dataclass(slots=True)
class Recorded:
    case: dict[str, Any]  # in the form that it is written in
    calls: dict[str, Node]  # each tool's first call
    notices: list[str]


@dataclass(slots=True)
class _Call:
    name: str
    args: dict[str, Any]
    node: Node
    id: str | None
    reply: dict[str, Any] | None = None  # as a mock's rule


@dataclass(slots=True)
class _Reading:
    turns: list[dict[str, Any]] = field(default_factory=list)
    calls: list[_Call] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)  # set before the agent first ran
    changed: dict[str, None] = field(default_factory=dict)  # the keys written after that
    notices: list[str] = field(default_factory=list)

    def add(self, event: Node) -> None:
        parts = _items(_get(event, "content"), "parts")
        delta = _state(_get(_get(event, "actions"), "state_delta"))
        from_user = (author := _get(event, "author")) is not None and read(author, Text) == "user"
        if not self.turns:
            self.state |= delta
        else:
            self.changed |= dict.fromkeys(delta)
            if from_user and delta:
                self.notices.append(f"{event.place}: a case cannot set state midway, so {', '.join(delta)} is left out")
        if from_user:
            if parts:
                self.turns.append(_message(parts) | {"trajectory": []})
        elif self.turns:
            self._add_reply(event, parts, delta)

    def _add_reply(self, event: Node, parts: list[Node], delta: dict[str, Any]) -> None:
        turn, calls = self.turns[-1], list(_each(parts, "function_call"))
        for node in calls:
            args = read(given, ByName[Data]) if (given := _get(node, "args")) else {}
            call = _Call(_name(node), args, node, _id(node))
            turn.pop("expected", None)  # what was said before a call is not the answer
            if call.name not in (HANDOVER, CONFIRMATION):
                self.calls.append(call)
                turn["trajectory"].append({call.name: as_literals(args)})
        asking = _get(_get(event, "actions"), "requested_tool_confirmations")
        for node in _each(parts, "function_response"):
            result = plain_data(given.value) if (given := _get(node, "response")) else None
            if result == _REJECTED or (asking and _id(node) in asking.entries()):
                continue
            waiting = (c for c in self.calls if c.reply is None and (c.name, c.id) == (_name(node), _id(node)))
            if answered := next(waiting, None):
                # Parallel calls share one event, so each of them is taken to make all its changes.
                answered.reply = {"returns": result} | ({"state": delta} if delta else {})
        if not calls and (text := _text(parts)).strip():
            turn["expected"] = text.strip()


def read_session(document: Node, case_id: str, *, unmocked: Collection[str]) -> Recorded:
    events = _get(document, "events") if document.is_map else None
    if events is None:
        document.fail("not a saved ADK session: it has no `events`")
    reading = _Reading()
    for event in _standing(events.items()):
        reading.add(event)
    if not reading.turns:
        events.fail("the user says nothing in this session")
    # The file holds the state at the end. A key that no event wrote was there from the start.
    at_end = _state(_get(document, "state"))
    state = {key: value for key, value in at_end.items() if key not in reading.changed} | reading.state
    if unknown := [key for key in reading.changed if key not in state]:
        reading.notices.append(
            f"{document.source.name}: a saved session does not say what {', '.join(unknown)} held at the start. "
            "If anything, add it to the case's `state`."
        )
    replies: dict[str, list[_Call]] = {}
    for call in reading.calls:
        if call.reply and call.name not in unmocked:
            replies.setdefault(call.name, []).append(call)
    by_tools = {key for calls in replies.values() for call in calls for key in (call.reply or {}).get("state", ())}
    case = {
        "id": case_id,
        "state": state,
        "mocks": {
            tool: replies_as_mock([(call.args, call.reply or {}) for call in calls]) for tool, calls in replies.items()
        },
        **(reading.turns[0] if len(reading.turns) == 1 else {"turns": reading.turns}),
        "final_state": {key: value for key, value in at_end.items() if key in by_tools},
    }
    first_calls = {call.name: call.node for call in reversed(reading.calls)}
    return Recorded({key: value for key, value in case.items() if value != {}}, first_calls, reading.notices)


def _standing(events: list[Node]) -> list[Node]:
    """Without streamed fragments, and without what a rewind took back."""
    kept: list[Node] = []
    for event in events:
        if rewind := _get(_get(event, "actions"), "rewind_before_invocation_id"):
            ids = [found and read(found, Text) for found in (_get(earlier, "invocation_id") for earlier in kept)]
            kept = kept[: ids.index(read(rewind, Text))] if read(rewind, Text) in ids else kept
        elif not ((partial := _get(event, "partial")) and read(partial, Switch)):
            kept.append(event)
    return kept


def _message(parts: list[Node]) -> dict[str, Any]:
    for reply in _each(parts, "function_response"):
        if _name(reply) != CONFIRMATION:
            reply.fail(f"the user answers the call of {_name(reply)}, and a case can only answer a confirmation")
        answer = _get(reply, "response")
        if wrapped := _get(answer, "response"):  # adk web sends the answer as JSON text
            return {"confirm": '"confirmed":true' in "".join(read(wrapped, Text).split())}
        return {"confirm": (confirmed := _get(answer, "confirmed")) is not None and read(confirmed, Switch)}
    for link in _each(parts, "file_data"):
        link.fail("the user links to a file, and a case can only hold a file's content")
    files = [_file(blob) for blob in _each(parts, "inline_data")]
    return {"input": _text(parts)} | ({"files": files} if files else {})


def _file(blob: Node) -> dict[str, str]:
    name, data = _get(blob, "display_name"), _get(blob, "data") or blob.fail("the file has no `data`")
    return {
        "path": read(name, Text) if name else "attachment",
        "mime_type": read(_get(blob, "mime_type") or blob.fail("the file has no `mimeType`"), Text),
        "base64": read(data, Text).replace("-", "+").replace("_", "/"),
    }


def replies_as_mock(calls: list[tuple[dict[str, Any], dict[str, Any]]]) -> Any:
    """Each recorded reply in turn. The last answers any other call, so that a change fails the case's checks."""
    _, last = calls[-1]
    if all(reply == last for _, reply in calls):
        return last
    earlier = [({"when": as_literals(args)} if args else {}) | reply | {"times": 1} for args, reply in calls[:-1]]
    return [*earlier, last]


def _get(node: Node | None, key: str) -> Node | None:
    """ADK writes camelCase or snake_case, and may write null for what is absent."""
    entries = node.entries() if node else {}
    return next((c for name, c in entries.items() if canonical_name(name) == key and c.value is not None), None)


def _items(node: Node | None, key: str) -> list[Node]:
    return found.items() if (found := _get(node, key)) else []


def _each(parts: list[Node], key: str) -> Iterator[Node]:
    return (found for part in parts if (found := _get(part, key)))


def _name(node: Node) -> str:
    return str(read(_get(node, "name") or node.fail("the call has no `name`"), FilledText))


def _id(node: Node) -> str | None:
    return read(found, Text) if (found := _get(node, "id")) else None


def _text(parts: list[Node]) -> str:
    said = [part for part in parts if not ((thought := _get(part, "thought")) and read(thought, Switch))]
    return "\n".join(read(text, Text) for text in _each(said, "text"))


def _state(node: Node | None) -> dict[str, Any]:
    state = read(node, ByName[Data]) if node else {}
    return {key: value for key, value in state.items() if not key.startswith(_NOT_KEPT)}
