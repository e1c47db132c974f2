"""Converts the BigQuery rows of one invocation, which is one run of ADK's Runner, to the events that it yielded.

The plugin may drop rows, and its settings may leave out whole kinds of them. So wherever one row implies another that
is missing, a Gap marks that evidence as missing. A note (`CallNote`) records what happened inside one tool call.
"""

import uuid
from dataclasses import dataclass, field
from typing import Any

from google.adk.events import Event
from google.adk.tools.tool_confirmation import ToolConfirmation
from google.genai import types

from adk_edd.adk.events import REQUEST_INPUT, parts_of, text_of
from adk_edd.adk.providers.retries import usage_of
from adk_edd.adk.traces.bigquery.row import Row, has_placeholder
from adk_edd.adk.traces.observed import CallNote
from adk_edd.adk.traces.trace_from_events import CONFIRMATION_REQUIRED, REJECTED, SILENT_STEP, TraceBuilder
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import CODE_EXECUTION, Gap, TracePart

ENDS = ("INVOCATION_COMPLETED", "INVOCATION_ERROR")
_AGENT_TOOLS = ("SUB_AGENT", "A2A")  # A tool with one of these origins runs an agent.
_MISSING = "see the plugin's event_allowlist, event_denylist and queue_max_size"
_THOUGHTS = "BigQuery rows do not tell a model's thoughts from what it says before a tool call"


@dataclass(slots=True)
class Conversation:
    """What the invocations of one conversation share while they are converted."""

    builder: TraceBuilder
    profile: AgentProfile | None
    nested: list[list[Row]]  # These invocations ran inside a tool, and have not been converted yet.
    waiting: list[types.FunctionCall] = field(default_factory=list)  # These calls have asked to be confirmed.
    agents: set[str] = field(default_factory=set)  # These agents have run so far.
    trace_gaps: dict[TracePart, Gap] = field(default_factory=dict)


class Invocation:
    """Reads the rows of one invocation in order. `parent` is the tool call that it ran in, if any."""

    def __init__(self, rows: list[Row], conversation: Conversation, parent: CallNote | None = None) -> None:
        self._rows, self._conversation, self._parent = rows, conversation, parent
        self._observed = conversation.builder.observed
        self._gaps = parent.gaps if parent else self._observed.gaps
        self.events: list[Event] = []
        self.replies: list[Event] = []
        self.shown: list[Any] = []  # The user saw these widgets.
        self._asked: list[tuple[Event, types.FunctionCall]] = []  # These calls have not started yet.
        self._running: list[tuple[Row, CallNote]] = []
        self._answered: list[CallNote] = []  # These calls have ended since the last reply.
        self._unconfirmed: list[tuple[Row, Event]] = []  # No AGENT_RESPONSE row has repeated these replies yet.
        self._paused: set[str | None] = set()
        self._agents = conversation.agents
        self._agents.update(row.agent for row in self._of("AGENT_STARTING", "LLM_REQUEST", "LLM_RESPONSE"))
        self._branches = {_author(row): row.attributes.get("source_event_branch") for row in self._of("AGENT_RESPONSE")}
        # A streamed reply has a row for each chunk, and then one for the whole.
        self._whole = {row.span or id(row): row for row in self._of("LLM_RESPONSE")}

    def convert(self) -> None:
        """Fill `events`, and add the notes and gaps to the trace's builder."""
        readers = {
            "AGENT_STARTING": self._agent_started,
            "LLM_REQUEST": self._request,
            "LLM_RESPONSE": self._reply,
            "AGENT_RESPONSE": self._final_reply,
            "TOOL_STARTING": self._tool_started,
            "TOOL_COMPLETED": self._tool_ended,
            "TOOL_ERROR": self._tool_ended,
            "TOOL_PAUSED": self._tool_paused,
            "HITL_CONFIRMATION_REQUEST": self._confirmation_requested,
            "HITL_INPUT_REQUEST": self._input_requested,
            "STATE_DELTA": self._state_changed,
            "NODE_OUTPUT": self._step_ended,
            "A2A_INTERACTION": self._remote_agent_answered,
        }
        for row in self._rows:
            if reader := readers.get(row.kind):
                reader(row)
            self.shown += [widget.get("payload") for widget in row.envelope.get("render_ui_widgets") or ()]
        self._note_what_is_missing()

    def _of(self, *kinds: str) -> list[Row]:
        return [row for row in self._rows if row.kind in kinds]

    def _add_gaps(self, why: str | None, *parts: TracePart, **details: Any) -> None:
        self._gaps += [Gap(part, why, **details) for part in parts] if why else []

    def _add_event(self, author: str, *parts: types.Part, role: str = "model") -> Event:
        event = Event(author=author, content=types.Content(role=role, parts=list(parts)) if parts else None)
        if not self._parent:
            self._observed.lane_of[event.id] = self._observed.lanes.enter(self._branches.get(author), None)
        self.events.append(event)
        return event

    def _note(self, name: str, row: Row) -> CallNote:
        after = self.events[-1].id if self.events else None
        lane = () if self._parent else self._observed.lanes.enter(self._branches.get(row.agent), None)
        return CallNote(name, {}, row.agent, "function", None, self._parent, after, lane)

    def _agent_started(self, row: Row) -> None:
        self._observed.notes.append(note := self._note(row.agent, row))
        note.kind = "start"
        # A task agent is called like a tool, yet no tool's row is written for it.
        is_in_a_tool = any(running.name == row.agent for _, running in self._running)
        if not is_in_a_tool and (asked := [pair for pair in self._asked if pair[1].name == row.agent]):
            self._asked = [pair for pair in self._asked if pair is not asked[0]]
            why = f"no row has the call of the task agent {row.agent}"
            self._add_gaps(why, "arguments", "results", tools=(row.agent,))

    def _request(self, row: Row) -> None:
        instructions, gaps = self._observed.trace.instructions, self._conversation.trace_gaps
        instruction = str(row.field("system_prompt") or "")
        if row.field("prompt") is None or has_placeholder(instruction):
            gaps["prompt"] = Gap("prompt", "the plugin left out, truncated or redacted the agent's instruction")
        elif instruction not in (before := instructions.get(row.agent, "")) or not before:
            # Placeholders for state may give another instruction on each call.
            instructions[row.agent] = f"{instruction}\n{before}".strip()
        if (tools := row.declared_tools()) is None:
            gaps["schemas"] = Gap("schemas", "these BigQuery rows do not hold the tools' schemas")
        elif tools not in (declared := self._observed.declared.setdefault(row.agent, [])):
            declared.append(tools)

    def _reply(self, row: Row) -> None:
        if self._whole[row.span or id(row)] is not row:
            return
        logged, reason = row.reply(), row.attributes.get("finish_reason")
        calls = [types.FunctionCall(id=str(uuid.uuid4()), name=name) for name in logged.calls]
        parts = [*(types.Part(text=text) for text in logged.texts), *(types.Part(function_call=c) for c in calls)]
        reply = self._add_event(row.agent, *parts)
        reply.usage_metadata, reply.model_version = row.usage(), row.attributes.get("model_version")
        reply.finish_reason, reply.error_message = types.FinishReason.__members__.get(reason or ""), row.error or None
        if not parts and reason not in (None, "STOP"):
            reply.error_code = reason  # ADK sets the error code in the same way.
        self.replies.append(reply)
        self._asked += [(reply, call) for call in calls]
        self._answered = []
        self._observed.usage.add(usage_of([reply]))
        if not (logged.has_code or logged.has_unread_part) or parts:
            self._conversation.builder.note_reply(reply, {}, None, self._parent)
        if logged.has_unread_part:
            self._add_gaps(f"a reply of {row.agent} has a part that its row does not hold, such as a file", "said")
        if logged.has_code:
            self._add_gaps("the model wrote code, and no row says whether it ran", "calls", tools=(CODE_EXECUTION,))
        if logged.texts and calls:
            self._add_gaps(row.why_incomplete("response"), "said")
            if reply.usage_metadata and reply.usage_metadata.thoughts_token_count:
                self._withhold_text(reply, _THOUGHTS, "said")
            elif self._may_be_changed(row):
                why = f"a callback of {row.agent} may have changed what it said before a tool call"
                self._withhold_text(reply, why, "said")
        elif logged.texts:
            self._unconfirmed.append((row, reply))
        elif not (calls or reason):
            self._add_gaps(row.why_incomplete("response"), "said", "answer", "calls")

    def _may_be_changed(self, row: Row) -> bool:
        profile = self._conversation.profile
        return profile is not None and profile.alters_replies.get(row.agent) == "changes"

    def _withhold_text(self, reply: Event, why: str, *parts: TracePart) -> None:
        """Take out text that the user may never have seen, so that no ban fails on it."""
        for part in (part for part in parts_of(reply.content) if part.text):
            part.text = ""
        self._add_gaps(why, *parts)

    def _final_reply(self, row: Row) -> None:
        """Take the text that the user got, which has no thoughts and may have been changed by a callback."""
        if "source_tool" in row.attributes:  # The row only repeats a tool's arguments.
            return
        text, author = row.final_text(), _author(row)
        self._add_gaps(row.why_incomplete("response"), "said", "answer")
        same = [pair for pair in self._unconfirmed if pair[1].author == author][-1:]
        if same := same or [pair for pair in self._unconfirmed if text_of(pair[1].content) == text][:1]:
            self._unconfirmed.remove(same[0])
            same[0][1].content = types.Content(role="model", parts=[types.Part(text=text)])
        else:
            self._add_event(author, types.Part(text=text))

    def _tool_started(self, row: Row) -> None:
        name, args = row.tool, given if isinstance(given := row.field("args"), dict) else {}
        if not name:
            self._add_gaps(row.why_incomplete("tool") or "a tool's row has no name", "calls")
            return
        self._add_gaps(row.why_incomplete("args"), "arguments", tools=(name,))
        note, waiting = self._note(name, row), self._conversation.waiting
        if asked := [pair for pair in self._asked if pair[1].name == name and pair[0].author == row.agent]:
            self._asked = [pair for pair in self._asked if pair is not asked[0]]
            call = asked[0][1]
        elif resumed := [call for call in waiting if (call.name, call.args) == (name, args)]:
            waiting.remove(call := resumed[0])
        else:
            call = types.FunctionCall(id=str(uuid.uuid4()), name=name)
            self._add_event(row.agent, types.Part(function_call=call))
            self._add_gaps(f"no row has the reply that asked for {name}: {_MISSING}", "said", "usage", doubts=("pass",))
        call.args, note.args, note.call_id, note.body = args, args, call.id, "recorded"
        self._running.append((row, note))

    def _tool_ended(self, row: Row) -> None:
        if row.envelope.get("pause_kind"):  # The row only repeats a result from the user's message.
            return
        if not any(note.name == row.tool for _, note in self._running):
            self._tool_started(row)  # ADK reports a call of an unknown tool only as an error.
        if not (named := [pair for pair in self._running if pair[1].name == row.tool]):
            return
        start, note = next((pair for pair in named if pair[0].span == row.span), named[0])
        self._running.remove((start, note))
        self._convert_inside(start, note)
        result = row.field("result")
        if row.kind == "TOOL_COMPLETED":
            self._add_gaps(row.why_incomplete("result"), "results", tools=(note.name,))
        elif any(end.error == row.error for end in self._of("INVOCATION_ERROR")):
            note.raised = row.error
        else:
            result = {"error": row.error}
            self._add_gaps(f"{note.name} failed, and no row has what the model was told", "results", tools=(note.name,))
        if result not in (CONFIRMATION_REQUIRED, REJECTED):
            self._observed.notes.append(note)
            self._answered.append(note)
        if note.raised is None and (result or note.call_id not in self._paused):
            body = result if isinstance(result, dict) else {"result": result}
            response = types.FunctionResponse(id=note.call_id, name=note.name, response=body)
            self._add_event(row.agent, types.Part(function_response=response), role="user")

    def _convert_inside(self, start: Row, note: CallNote) -> None:
        """Convert the invocations that ran inside a tool call."""
        nested = self._conversation.nested
        inside = [rows for rows in nested if start.span and rows[0].parent_span == start.span]
        for rows in inside:
            nested.remove(rows)
            (invocation := Invocation(rows, self._conversation, note)).convert()
            note.events += invocation.events
        # A single-turn agent runs in this invocation, so its rows are among these.
        is_seen = inside or any(row.parent_span == start.span != "" for row in self._of("AGENT_STARTING"))
        if not is_seen and start.field("tool_origin") in _AGENT_TOOLS:
            why = f"{note.name} runs an agent, and no rows are linked to what happened inside it"
            note.gaps += [Gap(part, why, agent=note.name) for part in ("calls", "usage")]
        elif any(rows[-1].kind not in ENDS for rows in inside):
            note.gaps += [Gap(part, f"the rows from inside {note.name} have no end") for part in ("calls", "usage")]

    def _tool_paused(self, row: Row) -> None:
        """Give a long-running call its real id, by which a later message of the user answers it."""
        for reply, call in self._asked:
            if call.name == row.tool and call.id not in self._paused:
                call.id = row.envelope.get("function_call_id") or call.id
                reply.long_running_tool_ids = {*(reply.long_running_tool_ids or ()), call.id or ""}
                self._paused.add(call.id)
                return

    def _confirmation_requested(self, row: Row) -> None:
        asked, waiting = row.field("args") or {}, self._conversation.waiting
        original, hint = asked.get("originalFunctionCall") or {}, (asked.get("toolConfirmation") or {}).get("hint")
        calls = [call for event in self.events for call in event.get_function_calls() if call not in waiting]
        same = [call for call in calls if (call.name, call.args) == (original.get("name"), original.get("args") or {})]
        if not same:
            self._add_gaps("a request for confirmation matches no call in the rows", "said", "calls")
            return
        waiting.append(call := same[-1])
        event = self._add_event(row.agent, types.Part(text=""))
        event.actions.requested_tool_confirmations[call.id or ""] = ToolConfirmation(hint=hint or "")

    def _input_requested(self, row: Row) -> None:
        if not any(call.name == REQUEST_INPUT for _, call in self._asked):
            call = types.FunctionCall(id=str(uuid.uuid4()), name=REQUEST_INPUT, args=row.field("args") or {})
            self._add_event(row.agent, types.Part(function_call=call)).long_running_tool_ids = {call.id or ""}
            self._add_gaps(row.why_incomplete("args"), "said")

    def _state_changed(self, row: Row) -> None:
        # Parallel calls share one event, so each of them is taken to make all its changes.
        for note in self._answered:
            note.state = row.attributes.get("state_delta") or {}
        self._answered = []

    def _step_ended(self, row: Row) -> None:
        name = row.node_names[-1] if row.node_names else row.agent
        if name not in self._agents:
            self._observed.notes.append(note := self._note(name, row))
            note.kind, note.body, note.result = "node", "recorded", row.content
            self._add_gaps(f"no row has what the step {name} was given", "arguments", tools=(name,))
        elif str(row.envelope.get("branch")).rpartition(".")[2].startswith(f"{name}@adk-"):
            return  # The output of a task agent goes to the call that asked for it.
        why = f"BigQuery rows do not say whether the user got the output of {name}"
        self._gaps += [Gap("said", why, doubts=("pass",)), Gap("answer", why)]

    def _remote_agent_answered(self, row: Row) -> None:
        why = f"{row.agent} is a remote agent, and what it does there cannot be seen"
        self._add_gaps(why, "calls", "usage", agent=row.agent)
        self._add_gaps(why, "said", doubts=("pass",))

    def _note_what_is_missing(self) -> None:
        for reply, call in self._asked:
            # A callback may have taken the call out of the reply, so it is not known to have been made.
            parts_of(reply.content)[:] = [part for part in parts_of(reply.content) if part.function_call is not call]
            why = f"the model asked for {call.name}, and no row says that it ran: {_MISSING}"
            self._add_gaps(why, "calls", "arguments", "results", tools=(call.name or "",))
        for start, note in self._running:
            self._convert_inside(start, note)
            self._observed.notes.append(note)
            self._add_gaps(f"no row has the result of {note.name}: {_MISSING}", "results", tools=(note.name,))
        for row, reply in self._unconfirmed:
            # An older plugin, which writes no envelope, may not write AGENT_RESPONSE rows at all.
            if row.envelope or self._may_be_changed(row) or len(parts_of(reply.content)) > 1:
                why = f"no AGENT_RESPONSE row says what the user got from {row.agent}"
                self._withhold_text(reply, why, "said", "answer")
            self._add_gaps(row.why_incomplete("response"), "said", "answer")
        if len(self._of("LLM_REQUEST")) > len(self.replies) + len(self._of("LLM_ERROR")):
            self._add_gaps(f"a model call has no reply: a callback answered it, or {_MISSING}", "usage")
        self._note_silent_steps()

    def _note_silent_steps(self) -> None:
        names = {name for row in self._rows for name in row.node_names} | {self._rows[0].agent}
        profile = self._conversation.profile
        steps = tuple(sorted(profile.steps)) if profile and not profile.open_ended else None
        # Only an agent has an AGENT_STARTING row, so any other name is a workflow or one of its steps.
        if names - self._agents and steps != ():
            self._add_gaps(SILENT_STEP, "calls", tools=steps or ())


def _author(row: Row) -> str:
    return str(row.attributes.get("source_event_author") or row.agent)
