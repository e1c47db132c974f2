"""Where each form of file keeps a case's expectations, and how it writes them."""

from typing import Any

from adk_edd.model.case import FRAMEWORK_CALLS, Case, ExpectedCall
from adk_edd.support.node import KeyPath, Node, canonical_name
from adk_edd.workflows.accept.values import Pairing, all_arguments, written_calls

Changes = dict[KeyPath, Any]  # from the top of the case


def under(node: Node, key: str) -> Node | None:
    """However the key is spelled."""
    found = node.at(key) if node.is_map else node
    return found if found is not node and not found.is_blank else None


class OurForm:
    state_key = "final_state"

    def __init__(self, node: Node) -> None:
        self.node = node

    def holder(self, turn: int | None) -> Node:
        """The mapping with that turn's expectations, or with those of the whole conversation."""
        turns = under(self.node, "turns")
        return self.node if turn is None or turns is None else turns.child(turn)

    def with_calls(self, turn: int, expected: list[ExpectedCall], pairs: Pairing) -> Changes:
        node = self.holder(turn).at("trajectory")
        written = [item.value for item in node.one_or_many()]
        return {node.path: written_calls(written, expected, pairs, all_arguments)}

    def with_answer(self, turn: int | None, answer: str) -> Changes:
        return {self.holder(turn).at("expected").path: answer}


class AdkForm(OurForm):
    state_key = "final_session_state"

    def holder(self, turn: int | None) -> Node:
        return self.node if turn is None else self.node.at("conversation", turn)

    def with_calls(self, turn: int, expected: list[ExpectedCall], pairs: Pairing) -> Changes:
        invocation = self.holder(turn)
        if (data := under(invocation, "intermediate_data")) is None:
            uses = _flat([], expected, pairs, "name", "args")
            return self._setting(invocation, "intermediate_data", {self._spelled("tool_uses"): uses})
        if events := under(data, "invocation_events"):
            return {events.path: self._events(events, expected, pairs)}
        written = under(data, "tool_uses")
        return self._setting(
            data, "tool_uses", _flat(written.items() if written else [], expected, pairs, "name", "args")
        )

    def with_answer(self, turn: int | None, answer: str) -> Changes:
        invocation = self.holder(turn)
        response = under(invocation, "final_response")
        if response is None or (parts := under(response, "parts")) is None:
            return self._setting(invocation, "final_response", {"parts": [{"text": answer}], "role": "model"})
        texts = [part for part in parts.value if part.get("text") is not None and not part.get("thought")]
        rest = [part for part in parts.value if not any(part is own for own in texts)]
        return {parts.path: [*rest, (texts[0] if texts else {}) | {"text": answer}]}

    def _spelled(self, key: str) -> str:
        first, *rest = key.split("_")
        return first + "".join(map(str.title, rest)) if "evalId" in self.node.value else key

    def _setting(self, holder: Node, key: str, value: Any) -> Changes:
        written = next((own for own in holder.value if canonical_name(own) == key), self._spelled(key))
        return {(*holder.path, written): value}

    def _events(self, events: Node, expected: list[ExpectedCall], pairs: Pairing) -> list[Any]:
        """A call stays in its event while the order allows. A dropped one's result goes with it."""
        parts = [[*listed.items()] if (listed := _parts(event)) else [] for event in events.items()]
        slots = [part for own in parts for part in own if _is_counted(under(part, "function_call"), "name")]
        calls = _flat([slot.at("function_call") for slot in slots], expected, pairs, "name", "args")
        key, reached = self._spelled("function_call"), -1
        waiting: list[tuple[str, Any]] = []
        kept: dict[KeyPath, tuple[list[tuple[str, Any]], Any]] = {}  # with the new calls that come just before it
        for (index, call), written in zip(pairs, calls, strict=True):
            if index is None or index < reached:
                waiting.append((call.agent or "agent", {key: written}))
            else:
                slot, reached = slots[index], index
                kept[slot.path], waiting = (waiting, slot.value | {slot.at("function_call").path[-1]: written}), []
        gone = {call.name for call in expected} - {call.name for _, call in pairs}
        result: list[Any] = []
        for event, own in zip(events.items(), parts, strict=True):
            left: list[Any] = []
            for part in own:
                before, value = kept.get(part.path, ([], part.value))
                if left:
                    left += (new for _, new in before)
                else:
                    result += map(_event, before)
                response = under(part, "function_response")
                is_dropped = part.path not in kept and any(part is slot for slot in slots)
                if not (is_dropped or (response and response.value.get("name") in gone)):
                    left.append(value)
            if left or not own:
                result.append(
                    event.value | {"content": event.value["content"] | {"parts": left}} if own else event.value
                )
        return result + list(map(_event, waiting))


class OldAdkForm(AdkForm):
    def holder(self, turn: int | None) -> Node:
        return self.node if turn is None else self.node.at("data", turn)

    def with_calls(self, turn: int, expected: list[ExpectedCall], pairs: Pairing) -> Changes:
        written = under(holder := self.holder(turn), "expected_tool_use")
        uses = _flat(written.items() if written else [], expected, pairs, "tool_name", "tool_input")
        return self._setting(holder, "expected_tool_use", uses)

    def with_answer(self, turn: int | None, answer: str) -> Changes:
        return self._setting(self.holder(turn), "reference", answer)


def form_of(case: Case, node: Node) -> OurForm:
    if case.adk_json is None:
        return OurForm(node)
    return (OldAdkForm if node.is_list or under(node, "data") else AdkForm)(node)


def _parts(event: Node) -> Node | None:
    content = under(event, "content")
    return content and under(content, "parts")


def _is_counted(call: Node | None, name: str) -> bool:
    return call is not None and call.at(name).value not in FRAMEWORK_CALLS


def _event(new: tuple[str, Any]) -> dict[str, Any]:
    return {"author": new[0], "content": {"parts": [new[1]], "role": "model"}}


def _flat(written: list[Node], expected: list[ExpectedCall], pairs: Pairing, name: str, arguments: str) -> list[Any]:
    """ADK knows no matchers. Its own calls, which no trajectory counts, keep their places."""
    counted = [call for call in written if _is_counted(call, name)]
    calls: list[Any] = []
    for index, call in pairs:
        if index is None:
            calls.append({name: call.name, arguments: call.args})
            continue
        node, given = counted[index], under(counted[index], arguments)
        is_right = expected[index].args is None or (given.value if given else {}) == call.args
        calls.append(node.value if is_right else node.value | {given.path[-1] if given else arguments: call.args})
    for place, own in enumerate(written):
        if not _is_counted(own, name):
            calls.insert(place, own.value)
    return calls
