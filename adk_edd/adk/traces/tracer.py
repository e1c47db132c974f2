"""Builds a trace, our record of an agent's messages and tool calls, from ADK's events and our own observations.

The code that runs an agent, or reads a stored conversation, fills an `Observed` with what the events do not show, and
then calls `Tracer.add_turn` for each user message. Chief among those observations are notes (`CallNote`), one for each
tool call, which say what happened inside the call.

A lane identifies the parallel branch that something ran in. An entry's `step` is its position in the turn, and its
`depth` counts the tool calls that it is nested in. An event is "streamed" if it came from inside a tool and still
reached the user. A `Gap` marks something that could not be observed, and goes in the turn's `unseen`. A turn's
`also_shown` is text that the user saw outside the messages.

On a `ToolCall`, `body` says what answered it (real, mock, neutral or recorded), and is None if the tool never ran.
`gave` is the tool's own result, and `ran_with` its real arguments, where a callback changed them. `backs` are the
passages of the reply that a search result supports.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from google.adk.events import Event
from google.genai import types

from adk_edd.adk.compat import adk_eval_view_of_turn, output_of
from adk_edd.adk.events import (
    REQUEST_INPUT,
    UNCLASSIFIED_FIELDS,
    agent_error_in,
    as_text,
    declarations,
    describe_finish_reason,
    image_data_url,
    is_confirmation,
    is_final_output,
    parts_of,
    schema_of,
    shown_beside_text,
    text_for_adk_metrics,
    text_of,
    unclassified_field_gaps,
)
from adk_edd.adk.traces.observed import CallNote, Observed
from adk_edd.model.case import CONFIRMATION, FRAMEWORK_CALLS
from adk_edd.model.trace import CONFIRMS, DECLINES, Gap, Lane, Message, Start, ToolCall, Trace, TurnTrace, in_parallel
from adk_edd.support.data import jsonable


def words_of(event: Event) -> str:
    """Return the event's text, or else the whole workflow's output if the event carries that."""
    return text_of(event.content) or (as_text(output_of(event)) if is_final_output(event) else "")


def output_beside_text(event: Event) -> list[str]:
    """Return the workflow's output in a list if the event also has a different text, or else an empty list."""
    both = is_final_output(event) and (text := text_of(event.content)) and as_text(output_of(event)) != text
    return [as_text(output_of(event))] if both else []


def _answer(events: list[Event], finals: list[Event], observed: Observed) -> str:
    """Return the turn's final answer. `finals` are the final responses among `events`."""
    outputs = [event for event in events if is_final_output(event) and not event.partial]
    if (last := outputs[-1] if outputs else _final_event(finals)) is None:
        return ""
    if not (lane := observed.lane_of.get(last.id, ())):
        return words_of(last)
    # The answer includes the last reply of every parallel branch. Otherwise timing would decide which one counts.
    last_by_lane: dict[Lane, Event] = {}
    for event in events:
        if event is last or (_is_final(event) and text_of(event.content)):
            event_lane = observed.lane_of.get(event.id, ())
            if event is last or in_parallel(event_lane, lane):
                last_by_lane = {
                    other: kept for other, kept in last_by_lane.items() if in_parallel(other, event_lane)
                } | {event_lane: event}
    return "\n".join(words_of(last_by_lane[event_lane]) for event_lane in sorted(last_by_lane, key=observed.lanes.rank))


def _is_final(event: Event) -> bool:
    return event.author != "user" and bool(parts_of(event.content)) and event.is_final_response()


def _final_event(finals: list[Event]) -> Event | None:
    """Return the last final response that has text, or else the last one of all."""
    with_text = [event for event in finals if any(part.text for part in parts_of(event.content))]
    return (with_text or finals)[-1] if finals else None


def unrepeated_streamed_text(events: list[Event]) -> list[str]:
    """Return the text that was streamed to the user and that no complete event repeats."""
    streams: dict[str, str] = defaultdict(str)
    for event in events:
        if event.partial:
            streams[event.author] += text_of(event.content)
    whole = "".join(text_of(event.content) for event in events if not event.partial) if streams else ""
    return [text for text in streams.values() if text not in whole]


def why_empty(events: list[Event]) -> str:
    """Explain why a turn ended without an answer."""
    for event in reversed(events):
        if event.error_code:
            return f"the model gave no answer ({describe_finish_reason(event)})"
        if event.actions.requested_tool_confirmations or CONFIRMATION in (c.name for c in event.get_function_calls()):
            return "the agent is waiting for a tool call to be confirmed"
        if event.long_running_tool_ids:
            return "the agent is waiting for a long-running tool"
        if event.actions.skip_summarization and (responses := event.get_function_responses()):
            return f"{responses[0].name} set skip_summarization, so its result ended the turn with no text"
    return "the agent ended the turn without any text"


class Tracer:
    """Converts a conversation to a trace, one turn at a time. The result is in `observed.trace`."""

    def __init__(self, observed: Observed) -> None:
        self._observed = observed
        # Calls are kept by id across turns, because a confirmation answers a call from an earlier turn.
        self._calls: dict[str | None, ToolCall] = {}

    def add_history(self, events: list[Event]) -> None:
        """Record the messages that precede the first turn."""
        self._observed.model_call_ids.update(call.id for event in events for call in event.get_function_calls())
        self._observed.trace.history = [
            Message(text, event.author) for event in events if (text := text_of(event.content))
        ]

    def add_turn(self, message: types.Content, events: list[Event], seconds: float) -> None:
        """Add one turn to the trace, given the user's message and all the events that the Runner yielded for it."""
        observed = self._observed
        turn = TurnTrace(_describe_input(message), usage=observed.usage, seconds=round(seconds, 4))
        blobs = [blob for part in message.parts or () if (blob := part.inline_data or part.file_data)]
        turn.files = [blob.mime_type or "file" for blob in blobs]
        turn.images = {place: url for place, blob in enumerate(blobs) if (url := image_data_url(blob))}
        for reply in (part.function_response for part in message.parts or () if part.function_response):
            if (call := self._calls.get(reply.id)) and call.is_work and call.name == reply.name:
                turn.answered.append(replace(call, result=jsonable(reply.response), gave=None, step=-1, resumed=True))
        self._turn, self._steps = turn, count()
        self._yielded = {event.id: event for event in events if event.id in observed.streamed and not event.partial}
        top_level = [event for event in events if event.id not in observed.streamed]
        self._read(top_level, None, 0)
        self._add_gaps(observed.gaps, 0)
        # These events come from a Runner that the agent's code started outside any tool.
        if observed.outside_any_call:
            self._read(observed.outside_any_call.events, observed.outside_any_call, 1)
            self._add_gaps(observed.outside_any_call.gaps, 1)
        while observed.notes:  # The turn ended before the events of these calls arrived.
            note = observed.notes.pop(0)
            self._add_noted(note, len(note.with_enclosing_calls) - 1)
        finals = list(filter(_is_final, events))
        turn.answer = _answer(top_level, [event for event in finals if event.id not in observed.streamed], observed)
        self._add_adk_view(events, finals)
        turn.also_shown += unrepeated_streamed_text(events)
        # A tier 1 test stops the agent at its first tool call, so a missing answer needs no explanation there.
        if not turn.answer.strip() and observed.trace.error is None and not observed.tier_1_stopped_lanes:
            turn.why_empty = why_empty(events)
        observed.trace.turns.append(turn)

    def _add_adk_view(self, events: list[Event], finals: list[Event]) -> None:
        """Record the answer and calls that ADK's metrics would see in the turn, where those differ from ours."""
        final = finals[-1].content if finals else None
        last_calls = [call for event in finals for call in event.get_function_calls() if call.id in self._calls]
        # Only in these situations do ADK's releases read a turn differently.
        if last_calls or (finals and _final_event(finals) is not finals[-1]):
            final, counted = adk_eval_view_of_turn(events)
            for call in last_calls:
                self._calls[call.id].adk_skips = call.id not in counted
        adk_answer = text_for_adk_metrics(final)
        self._turn.adk_answer = None if adk_answer == self._turn.answer else adk_answer

    def _read(self, events: list[Event], parent: CallNote | None, depth: int) -> None:
        """Add these events to the turn, with the noted calls that no event shows. `parent` is the enclosing call."""
        calls_without_events: dict[str | None, list[CallNote]] = defaultdict(list)
        for note in self._observed.notes:
            if note.call_id is None and note.parent is parent:
                calls_without_events[note.after].append(note)
        faults: dict[str, str | None] = {}  # This holds, for each agent, what was wrong with its last reply.
        for event in (None, *events):
            if event is not None and not event.partial:
                event = self._yielded.get(event.id, event)  # Use the event as the user's plugins left it.
                self._read_event(event, depth)
                if event.content or event.error_code:
                    faults[event.author] = agent_error_in(event)
            for note in calls_without_events.pop(event.id if event else None, ()):
                self._observed.notes.remove(note)
                self._add_noted(note, depth)
        if fault := next(filter(None, faults.values()), None):
            self._observed.blame("agent", fault)

    def _read_event(self, event: Event, depth: int) -> None:
        """Add one event's text, tool calls and tool results to the turn."""
        observed, turn = self._observed, self._turn
        if event.author == "user" and not event.get_function_responses():
            return
        streamed, lane = event.id in observed.streamed, observed.lane_of.get(event.id, ())
        if streamed or not depth:
            self._add_shown(event)
        if any(UNCLASSIFIED_FIELDS.values()):
            self._add_gaps(list(unclassified_field_gaps(event)), depth)
        text = text_of(event.content) if depth else words_of(event)
        if not (text or event.content):
            return
        step = next(self._steps)
        if text:
            turn.messages.append(Message(text, event.author, depth, step, streamed))
        calls = [
            (asked.id, ToolCall(asked.name or "", jsonable(asked.args or {}), None, event.author, depth, step))
            for asked in event.get_function_calls()
            if asked.name not in FRAMEWORK_CALLS
        ]
        for call_id, call in calls:
            call.kind, call.streamed, call.lane = observed.kinds.get((call.agent, call.name)), streamed, lane
            # This question comes from a workflow node, and not from a tool.
            if call.name == REQUEST_INPUT and call.kind is None:
                call.kind = "answer"
            self._add_call(call_id, call)
        for call_id, call in calls:
            self._apply_matching_note(call_id, call)
        for response in event.get_function_responses():
            self._add_result(response, step)
        for call_id in (*event.actions.requested_tool_confirmations, *event.actions.requested_auth_configs):
            if call_id in self._calls:
                self._calls[call_id].waits = True

    def _add_shown(self, event: Event) -> None:
        """Add what the event shows the user besides its text."""
        for shown in shown_beside_text(event):
            if isinstance(shown, Gap):
                self._add_gaps([shown], 0)
            else:
                self._turn.also_shown.append(shown)
        self._turn.also_shown += output_beside_text(event)
        # ADK marks everything that a remote agent says before its last message as a thought.
        if event.author in self._observed.remote:
            self._turn.also_shown += [part.text for part in parts_of(event.content) if part.thought and part.text]
        for call_id, asked in event.actions.requested_tool_confirmations.items():
            # If the tool did not run, the hint was written by ADK and not by the agent.
            if (call := self._calls.get(call_id)) and call.body and asked.hint:
                self._turn.also_shown.append(asked.hint)

    def _add_gaps(self, gaps: list[Gap], depth: int) -> None:
        for gap in gaps:
            # What a nested agent says goes to the calling agent and is in that call's result, so a gap in its text is
            # dropped.
            if (gap := replace(gap, depth=gap.depth + depth)) not in self._turn.unseen and not (
                depth and gap.part in ("said", "answer")
            ):
                self._turn.unseen.append(gap)

    def _add_call(self, call_id: str | None, call: ToolCall) -> None:
        self._calls[call_id] = call
        self._turn.tool_calls.append(call)
        if call.name not in self._observed.trace.schemas:
            for declaration in declarations(self._observed.declared.get(call.agent, ())):
                if declaration.name == call.name:
                    self._observed.trace.schemas[call.name] = jsonable(schema_of(declaration))

    def _add_noted(self, note: CallNote, depth: int) -> None:
        """Add a call that appears in no event."""
        if note.kind == "start":
            self._turn.starts.append(Start(note.name, next(self._steps), note.lane))
            return
        call = ToolCall(note.name, jsonable(note.args), jsonable(note.result), note.agent, depth, next(self._steps))
        call.kind, call.lane = note.kind, note.lane
        if note.kind == "node":
            self._turn.nodes.append(call)
        else:
            self._add_call(note.call_id, call)
        self._apply_note(note, call)

    def _add_result(self, response: types.FunctionResponse, step: int) -> None:
        """Attach a result to its call. A call from an earlier turn is added to this turn as resumed."""
        if (call := self._calls.get(response.id)) is None:
            return
        if not any(call is other for other in self._turn.tool_calls):
            call = replace(call, result=None, step=step, body=None, raised=None, state={}, resumed=True, waits=False)
            call.declined, call.gave = set(self._turn.input.splitlines()) & {CONFIRMS, DECLINES} == {DECLINES}, None
            self._add_call(response.id, call)
            self._apply_matching_note(response.id, call)
        # In a tier 1 test the tool did not run, so its placeholder result is not kept.
        if not (self._observed.tier_1_stopped_lanes and call.is_work):
            call.result = jsonable(response.response)
            call.gave = None if call.gave == call.result else call.gave

    def _apply_matching_note(self, call_id: str | None, call: ToolCall) -> None:
        notes = self._observed.notes
        if call_id and (note := next((n for n in notes if (n.call_id, n.name) == (call_id, call.name)), None)):
            notes.remove(note)
            self._apply_note(note, call)

    def _apply_note(self, note: CallNote, call: ToolCall) -> None:
        """Copy a note's observations onto its call, and add whatever happened inside the call to the turn."""
        call.body, call.raised, call.backs = note.body, note.raised, note.backs
        # A call that no model asked for took its `result` from the note, so there is no separate result to keep.
        call.gave = note.gave if note.call_id else None
        if note.args != call.args and (given := jsonable(note.args)) != call.args:
            call.ran_with = given
        call.state = jsonable(note.state) if note.state else {}
        if not (note.events or note.gaps or note.inside or any(other.parent is note for other in self._observed.notes)):
            return
        # What happened inside the call is read as a separate turn, so that `--record` can save it as one piece.
        outer, self._turn = self._turn, TurnTrace("")
        self._read(note.events, note, call.depth + 1)
        self._add_gaps(note.gaps, call.depth + 1)
        inside, self._turn = note.inside or self._as_trace(self._turn, note), outer
        if not note.inside:
            self._observed.record_nested_trace(note, inside)
        self._merge_nested_trace(inside, replayed=note.inside is not None)

    def _as_trace(self, turn: TurnTrace, note: CallNote) -> Trace:
        """Wrap what happened inside one call as a trace, with the instructions and schemas that it needs."""
        whole = self._observed.trace
        turn.usage, entries = note.usage, turn.timeline()
        instructions = {e.agent: whole.instructions[e.agent] for e in entries if e.agent in whole.instructions}
        schemas = {call.name: whole.schemas[call.name] for call in turn.tool_calls if call.name in whole.schemas}
        return Trace([turn], instructions=instructions, schemas=schemas)

    def _merge_nested_trace(self, inside: Trace, *, replayed: bool) -> None:
        """Merge the trace from inside a call into the current turn. `replayed` means that it came from a recording."""
        turn, [inner], whole = self._turn, inside.turns, self._observed.trace
        if replayed:
            entries: list[Message | ToolCall | Start] = [*inner.timeline(with_nodes=True), *inner.starts]
            steps = {step: next(self._steps) for step in sorted({entry.step for entry in entries})}
            for entry in entries:
                entry.step = steps[entry.step]
                if isinstance(entry, ToolCall) and entry.body == "real":
                    entry.body = "recorded"
            self._observed.usage.add(inner.usage)
            whole.instructions, whole.schemas = inside.instructions | whole.instructions, inside.schemas | whole.schemas
        turn.messages += inner.messages
        turn.tool_calls += inner.tool_calls
        turn.nodes += inner.nodes
        turn.starts += inner.starts
        turn.also_shown += inner.also_shown
        self._add_gaps(inner.unseen, 0)


def _describe_input(message: types.Content) -> str:
    lines = [text_for_adk_metrics(message)]
    for part in message.parts or ():
        if (reply := part.function_response) and is_confirmation(reply):
            lines.append(CONFIRMS if (reply.response or {}).get("confirmed") else DECLINES)
        elif reply:
            lines.append(f"(answers {reply.name} with {jsonable(reply.response)})")
    return "\n".join(filter(None, lines))
