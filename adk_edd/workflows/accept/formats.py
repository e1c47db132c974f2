"""Where each suite format keeps a case's expectations, so that `accept` can rewrite them.

There is a class for our format, one for ADK's eval sets, and one for ADK's older test files.

`adk-edd accept` updates a failed test case to expect what the agent really did. A `Node` is a parsed value that knows
its file and line, for error messages. A `Pairing` lists the calls that the agent made, each with the index of the
expected call that it replaces, or None if it is new.
"""

from typing import Any

from adk_edd.model.case import FRAMEWORK_CALLS, Case, ExpectedCall
from adk_edd.support.node import KeyPath, Node, canonical_name
from adk_edd.workflows.accept.values import Pairing, all_arguments, written_calls

Changes = dict[KeyPath, Any]  # This maps a key path, from the top of the case, to its new value.


def child_at(node: Node, key: str) -> Node | None:
    """Return the value of a key in any spelling, or None if it is missing or blank."""
    found = node.at(key) if node.is_map else node
    return found if found is not node and not found.is_blank else None


class SuiteFormat:
    """One case in our own suite format. Its methods return the changes to make, and change nothing themselves."""

    state_key = "final_state"  # The case's expected final state is under this key.

    def __init__(self, node: Node) -> None:
        self.node = node

    def holder(self, turn: int | None) -> Node:
        """Return the mapping that holds this turn's expectations. None means the whole conversation's."""
        turns = child_at(self.node, "turns")
        return self.node if turn is None or turns is None else turns.child(turn)

    def with_calls(self, turn: int, expected: list[ExpectedCall], pairs: Pairing) -> Changes:
        """Return the changes that make the turn expect the paired calls."""
        node = self.holder(turn).at("trajectory")
        written = [item.value for item in node.one_or_many()]
        return {node.path: written_calls(written, expected, pairs, all_arguments)}

    def with_answer(self, turn: int | None, answer: str) -> Changes:
        """Return the changes that make the turn expect this answer."""
        return {self.holder(turn).at("expected").path: answer}


class AdkFormat(SuiteFormat):
    """One case in an ADK eval set."""

    state_key = "final_session_state"

    def holder(self, turn: int | None) -> Node:
        return self.node if turn is None else self.node.at("conversation", turn)

    def with_calls(self, turn: int, expected: list[ExpectedCall], pairs: Pairing) -> Changes:
        invocation = self.holder(turn)
        if (data := child_at(invocation, "intermediate_data")) is None:
            uses = _flat([], expected, pairs, "name", "args")
            return self._setting(invocation, "intermediate_data", {self._spelled("tool_uses"): uses})
        if events := child_at(data, "invocation_events"):
            return {events.path: self._events(events, expected, pairs)}
        written = child_at(data, "tool_uses")
        return self._setting(
            data, "tool_uses", _flat(written.items() if written else [], expected, pairs, "name", "args")
        )

    def with_answer(self, turn: int | None, answer: str) -> Changes:
        invocation = self.holder(turn)
        response = child_at(invocation, "final_response")
        if response is None or (parts := child_at(response, "parts")) is None:
            return self._setting(invocation, "final_response", {"parts": [{"text": answer}], "role": "model"})
        texts = [part for part in parts.value if part.get("text") is not None and not part.get("thought")]
        rest = [part for part in parts.value if not any(part is text_part for text_part in texts)]
        return {parts.path: [*rest, (texts[0] if texts else {}) | {"text": answer}]}

    def _spelled(self, key: str) -> str:
        first, *rest = key.split("_")
        return first + "".join(map(str.title, rest)) if "evalId" in self.node.value else key

    def _setting(self, holder: Node, key: str, value: Any) -> Changes:
        written = next((name for name in holder.value if canonical_name(name) == key), self._spelled(key))
        return {(*holder.path, written): value}

    def _events(self, events: Node, expected: list[ExpectedCall], pairs: Pairing) -> list[Any]:
        """Return the events with the new calls. A call stays in its event if it can, and a dropped one takes its
        result.
        """
        parts = [[*listed.items()] if (listed := _parts(event)) else [] for event in events.items()]
        slots = [
            part
            for event_parts in parts
            for part in event_parts
            if _is_counted(child_at(part, "function_call"), "name")
        ]
        calls = _flat([slot.at("function_call") for slot in slots], expected, pairs, "name", "args")
        key, reached = self._spelled("function_call"), -1
        waiting: list[tuple[str, Any]] = []
        # Each kept call is stored with the new calls that come just before it.
        kept: dict[KeyPath, tuple[list[tuple[str, Any]], Any]] = {}
        for (index, call), written in zip(pairs, calls, strict=True):
            if index is None or index < reached:
                waiting.append((call.agent or "agent", {key: written}))
            else:
                slot, reached = slots[index], index
                kept[slot.path], waiting = (waiting, slot.value | {slot.at("function_call").path[-1]: written}), []
        gone = {call.name for call in expected} - {call.name for _, call in pairs}
        result: list[Any] = []
        for event, event_parts in zip(events.items(), parts, strict=True):
            left: list[Any] = []
            for part in event_parts:
                before, value = kept.get(part.path, ([], part.value))
                if left:
                    left += (new for _, new in before)
                else:
                    result += map(_event, before)
                response = child_at(part, "function_response")
                is_dropped = part.path not in kept and any(part is slot for slot in slots)
                if not (is_dropped or (response and response.value.get("name") in gone)):
                    left.append(value)
            if left or not event_parts:
                result.append(
                    event.value | {"content": event.value["content"] | {"parts": left}} if event_parts else event.value
                )
        return result + list(map(_event, waiting))


class OldAdkFormat(AdkFormat):
    """One case in ADK's older format, with `query`, `reference` and `expected_tool_use`."""

    def holder(self, turn: int | None) -> Node:
        return self.node if turn is None else self.node.at("data", turn)

    def with_calls(self, turn: int, expected: list[ExpectedCall], pairs: Pairing) -> Changes:
        written = child_at(holder := self.holder(turn), "expected_tool_use")
        uses = _flat(written.items() if written else [], expected, pairs, "tool_name", "tool_input")
        return self._setting(holder, "expected_tool_use", uses)

    def with_answer(self, turn: int | None, answer: str) -> Changes:
        return self._setting(self.holder(turn), "reference", answer)


def format_of(case: Case, node: Node) -> SuiteFormat:
    """Return the editor for the format that this case is written in."""
    if case.adk_json is None:
        return SuiteFormat(node)
    return (OldAdkFormat if node.is_list or child_at(node, "data") else AdkFormat)(node)


def _parts(event: Node) -> Node | None:
    content = child_at(event, "content")
    return content and child_at(content, "parts")


def _is_counted(call: Node | None, name: str) -> bool:
    return call is not None and call.at(name).value not in FRAMEWORK_CALLS


def _event(new: tuple[str, Any]) -> dict[str, Any]:
    return {"author": new[0], "content": {"parts": [new[1]], "role": "model"}}


def _flat(written: list[Node], expected: list[ExpectedCall], pairs: Pairing, name: str, arguments: str) -> list[Any]:
    """Return the new calls as an ADK list, without matchers. ADK's own unscored calls keep their places."""
    counted = [call for call in written if _is_counted(call, name)]
    calls: list[Any] = []
    for index, call in pairs:
        if index is None:
            calls.append({name: call.name, arguments: call.args})
            continue
        node, given = counted[index], child_at(counted[index], arguments)
        is_right = expected[index].args is None or (given.value if given else {}) == call.args
        calls.append(node.value if is_right else node.value | {given.path[-1] if given else arguments: call.args})
    for place, original in enumerate(written):
        if not _is_counted(original, name):
            calls.insert(place, original.value)
    return calls
