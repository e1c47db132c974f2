"""From ADK's events to a trace."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from google.adk.events import Event
from google.genai import types

from adk_edd.adk.probe import BodyNote, Probe
from adk_edd.core.case import CONFIRMATION, FRAMEWORK_CALLS
from adk_edd.core.jsonable import jsonable
from adk_edd.core.trace import Message, ToolCall, TurnTrace


def text_of(content: types.Content | None) -> str:
    parts = content.parts or () if content else ()
    return "\n".join(part.text for part in parts if part.text and not part.thought)


def declarations(tools: Iterable[Any]) -> list[types.FunctionDeclaration]:
    return [declaration for tool in tools for declaration in getattr(tool, "function_declarations", None) or ()]


def schema_of(declaration: types.FunctionDeclaration) -> dict[str, Any]:
    """A tool's parameters as JSON Schema, from either of the two forms that ADK declares them in."""
    if declaration.parameters_json_schema is not None:
        return dict(declaration.parameters_json_schema)
    if declaration.parameters is not None:
        return declaration.parameters.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    return {"type": "object", "properties": {}}


class Tracer:
    """Fills a probe's trace, a turn at a time."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._calls: dict[str | None, ToolCall] = {}  # by id, across turns: a confirmation answers an earlier call

    def add_history(self, events: list[Event]) -> None:
        self._probe.trace.history = [
            Message(text, event.author) for event in events if (text := text_of(event.content))
        ]

    def add_turn(self, message: types.Content, events: list[Event], seconds: float) -> None:
        probe = self._probe
        turn = TurnTrace(_describe_input(message), usage=probe.usage, seconds=round(seconds, 4))
        turn.files = [blob.mime_type or "file" for p in message.parts or () if (blob := p.inline_data or p.file_data)]
        self._turn, self._steps = turn, count()
        self._read(events, depth=0)
        while probe.notes:  # a workflow's tool nodes run without a call event
            note = probe.notes.pop(0)
            call = ToolCall(note.name, jsonable(note.args), agent=note.agent, depth=1, step=next(self._steps))
            turn.tool_calls.append(call)
            call.result = jsonable(note.result)
            self._apply(note, call)
        final = _final_event(events)
        turn.answer = text_of(final.content) if final else ""
        if not turn.answer.strip() and probe.trace.error is None and not probe.selected:
            turn.why_empty = _why_empty(events)
        probe.trace.turns.append(turn)

    def _read(self, events: list[Event], depth: int) -> None:
        for event in events:
            if event.partial or event.author == "user" or not event.content:
                continue
            step = next(self._steps)
            if text := text_of(event.content):
                self._turn.messages.append(Message(text, event.author, depth, step))
            asked = [call for call in event.get_function_calls() if call.name not in FRAMEWORK_CALLS]
            for call in asked:
                self._add_call(
                    call.id, ToolCall(call.name or "", jsonable(call.args or {}), None, event.author, depth, step)
                )
            for call in asked:
                self._take_note(call.id)
            for response in event.get_function_responses():
                self._add_result(response, step)

    def _add_call(self, call_id: str | None, call: ToolCall) -> None:
        self._calls[call_id] = call
        self._turn.tool_calls.append(call)
        if call.name not in self._probe.trace.schemas:
            for declaration in declarations(self._probe.declared.get(call.agent, ())):
                if declaration.name == call.name:
                    self._probe.trace.schemas[call.name] = jsonable(schema_of(declaration))

    def _add_result(self, response: types.FunctionResponse, step: int) -> None:
        if (call := self._calls.get(response.id)) is None:
            return
        if not any(call is own for own in self._turn.tool_calls):
            call = ToolCall(call.name, call.args, None, call.agent, call.depth, step, resumed=True)
            self._add_call(response.id, call)
            self._take_note(response.id)
        if not (self._probe.selected and not call.is_handover):
            call.result = jsonable(response.response)

    def _take_note(self, call_id: str | None) -> None:
        notes = self._probe.notes
        if (index := next((i for i, note in enumerate(notes) if note.call_id == call_id), None)) is not None:
            self._apply(notes.pop(index), self._calls[call_id])

    def _apply(self, note: BodyNote, call: ToolCall) -> None:
        call.body, call.raised = note.body, note.raised
        call.state = jsonable(note.state) if note.state else {}
        self._read(note.events, call.depth + 1)


def _describe_input(message: types.Content) -> str:
    lines = [text_of(message)]
    for part in message.parts or ():
        if (reply := part.function_response) and reply.name == CONFIRMATION:
            lines.append("(confirms)" if (reply.response or {}).get("confirmed") else "(declines)")
        elif reply:
            lines.append(f"(answers {reply.name} with {jsonable(reply.response)})")
    return "\n".join(filter(None, lines))


def _final_event(events: list[Event]) -> Event | None:
    """As in `adk eval`: the last final response, and one with text outranks a later one without."""
    finals = [e for e in events if e.author != "user" and e.content and e.content.parts and e.is_final_response()]
    with_text = [event for event in finals if event.content and any(part.text for part in event.content.parts or ())]
    return (with_text or finals)[-1] if finals else None


def _why_empty(events: list[Event]) -> str:
    for event in reversed(events):
        if event.error_code:
            code = getattr(event.error_code, "value", event.error_code)
            return f"the model gave no answer ({code}{f': {event.error_message}' if event.error_message else ''})"
        if event.actions.requested_tool_confirmations or CONFIRMATION in (c.name for c in event.get_function_calls()):
            return "the agent is waiting for a tool call to be confirmed"
        if event.long_running_tool_ids:
            return "the agent is waiting for a long-running tool"
        if event.actions.skip_summarization and (responses := event.get_function_responses()):
            return f"{responses[0].name} set skip_summarization, so its result ended the turn with no text"
    return "the agent ended the turn without any text"
