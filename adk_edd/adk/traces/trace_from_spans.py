"""Builds a trace, our record of what an agent did, from the OpenTelemetry spans of one conversation.

The spans are first converted to the events that ADK would have yielded. They show only what models and tools did.
Wherever there is a sign that something else reached the user, a Gap marks that evidence as missing.

Gaps are listed in the `unseen` field of a trace or a turn. A gap's `doubts` are the verdicts that it makes unreliable.
A `Step` is a span with the agent and branch that it ran in. A note (`CallNote`) records one tool call while it runs. A
call's `body` says what answered it (real, mock, neutral or recorded), and is None if the tool never ran. A lane
identifies the parallel branch that something ran in. A profile (`AgentProfile`) describes an agent's sub-agents,
instructions and tools as plain data.
"""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import count, groupby
from typing import Any

from google.adk.events import Event
from google.adk.tools.tool_confirmation import ToolConfirmation
from google.genai import types

from adk_edd.adk import built_in_tools
from adk_edd.adk.events import parts_of, provider_error_in
from adk_edd.adk.traces.observed import CallNote
from adk_edd.adk.traces.span import LOST_CONTENT, Span, conversation_of
from adk_edd.adk.traces.span_steps import Step, every_step, steps_in, texts_of
from adk_edd.adk.traces.trace_from_events import (
    CONFIRMATION_REQUIRED,
    REJECTED,
    TraceBuilder,
    callback_gaps,
    fill_in_from_profile,
    mark_cut_short,
)
from adk_edd.model.case import CONFIRMATION, HANDOVER, STRUCTURED_ANSWER
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Gap, Trace, TracePart

_CONTROL_TOOLS = (HANDOVER, STRUCTURED_ANSWER, "exit_loop", "finish_task")
_NO_STATE = Gap("state", "spans do not hold the session's state")
_THOUGHTS = (
    "these spans do not tell a model's thoughts from its words: "
    "set ADK_EXPERIMENTAL_TELEMETRY_FEATURES=reasoning where the agent runs"
)
_NOT_THE_MODELS = "the user's last reply is not what a model said: a callback or a custom agent wrote it"
_INCOMPLETE = "a span of this turn is missing: it is still going, or the exporter dropped some"


def trace_of_spans(roots: list[Span], profile: AgentProfile | None) -> Trace:
    """Return a conversation's trace. `roots` are the spans that have no parent, in order of their start."""
    turns = list(_turns([span for span in roots if span.role != "compaction"]))
    converter = _SpanConverter([steps_in(turn) for turn in turns], profile)
    converter.compare_with_history(is_compacted=any(map(_has_compaction, roots)))
    for turn, steps in zip(turns, converter.turns, strict=True):
        converter.add_turn(turn, steps)
    trace = converter.builder.trace
    trace.unseen += [_NO_STATE, *converter.trace_gaps.values()]
    if profile:
        fill_in_from_profile(trace, profile)
    return trace


def _turns(roots: list[Span]) -> Iterator[Span]:
    """Yield one span for each turn, holding its root spans. A span whose parent is missing joins the turn around it."""
    for _, same_trace in groupby(roots, lambda span: span.trace):
        turns: list[Span] = []
        for span in same_trace:
            if not (span.is_orphan and turns and (turns[-1].is_orphan or span.began <= turns[-1].ended)):
                turns.append(Span(span.trace, "turn", span.began, span.ended, "", {}, span.failure, span.raised))
            turns[-1].children.append(span)
            turns[-1].is_orphan |= span.is_orphan
        yield from turns


def _has_compaction(span: Span) -> bool:
    return span.role == "compaction" or any(map(_has_compaction, span.children))


class _SpanConverter:
    def __init__(self, turns: list[list[Step]], profile: AgentProfile | None) -> None:
        self.turns, self.builder, self._profile = turns, TraceBuilder(), profile
        self._observed, self._ids = self.builder.observed, (f"span-{number}" for number in count())
        self.trace_gaps: dict[TracePart, Gap] = {}
        steps = [step for turn in turns for step in every_step(turn)]
        self._content_is_captured = any(step.span.has_first_schemas_content for step in steps)
        self._shows_thoughts = any(len(texts_of(step)) > 1 and not step.span.marks_thoughts for step in steps)
        self._runs_left = Counter(step.span.call_id for step in steps if step.span.call_id)
        self._waiting: set[str] = set()  # These are the ids of the calls that a later turn runs again.
        self._confirmed: set[Step] = set()  # A later request repeats these replies, which confirms their text.
        self._offered: dict[str, dict[str, str]] = {}
        self._streamed: list[Event] = []
        self._session: str | None = None

    def compare_with_history(self, *, is_compacted: bool) -> None:
        """Correct the replies against each agent's last request, which repeats them as callbacks left them."""
        steps = [step for turn in self.turns for step in turn]
        replies = [step for step in steps if step.span.role == "model"]
        results = (json.dumps(step.span.result(True), ensure_ascii=False) for step in steps if step.span.role == "tool")
        known = _without_spaces("\0".join([*("".join(texts_of(step)) for step in replies), *results]))
        for agent, last in {step.agent: step for step in replies}.items():
            kept, heard = last.span.texts_in_request()
            if len(heard) > len(self.turns):
                self._add_trace_gaps(f"{agent} was told more than its spans show as turns", "prompt", doubts=("fail",))
            earlier = [step for step in replies if step.agent == agent and step is not last and texts_of(step)]
            self._confirmed.update(step for step in earlier if "".join(texts_of(step)) in kept)
            unknown = [] if is_compacted else [text for text in kept if _without_spaces(text) not in known]
            if unknown and len(changed := [step for step in earlier if step not in self._confirmed]) == len(unknown):
                for step, text in zip(changed, unknown, strict=True):
                    _set_text(step, text)
                self._confirmed.update(changed)
            elif unknown:
                why = f"{agent} said things that no span holds: in a turn that was not traced, or through a callback"
                self._add_trace_gaps(why, "said", "calls", doubts=("pass",))

    def add_turn(self, whole: Span, steps: list[Step]) -> None:
        self._session = next(filter(None, (conversation_of(step.span.attributes) for step in steps)), None)
        message = self._message(steps)
        final = _without_spaces(steps[0].span.final_text()) if steps else ""
        self._withhold_replaced_reply(steps, final)
        events = self._events(steps, None)
        self._observed.streamed, streamed, self._streamed = {event.id for event in self._streamed}, self._streamed, []
        turn = self.builder.add_turn(message, [*streamed, *events], whole.ended - whole.began)
        # A turn's span has its agent's name, so that agent would seem to start twice.
        if len(turn.starts) > 1 and turn.starts[0].name == turn.starts[1].name:
            del turn.starts[0]
        if final not in _without_spaces(turn.said):
            turn.unseen += [Gap(part, _NOT_THE_MODELS) for part in ("said", "answer")]
        if self._profile:
            turn.unseen += callback_gaps(turn, self._profile, has_arguments_as_run=True)
        if fault := next(filter(None, (provider_error_in(step.reply) for step in steps if step.reply)), None):
            mark_cut_short(turn, fault)
        if whole.failure:
            is_the_models = any(step.span.role == "model" and step.span.failure for step in every_step(steps))
            is_known = whole.raised and not is_the_models and "Cancelled" not in whole.raised
            mark_cut_short(turn, f"the turn ended with {whole.raised or whole.failure}", by_the_agent=bool(is_known))
        # Some stores keep no status for the spans around the one that failed.
        last = next((step.span for step in reversed(steps) if step.span.role in ("model", "tool")), None)
        if last and last.failure and not turn.answer and last.result(self._content_is_captured) is None:
            mark_cut_short(turn, f"the turn ended with {last.raised or last.failure}")
        if whole.is_orphan:
            mark_cut_short(turn, _INCOMPLETE)

    def _withhold_replaced_reply(self, steps: list[Step], final: str) -> None:
        """Take the text out of the last reply if the user got `final` and no model said it, so that no ban fails."""
        said = (_without_spaces("".join(texts_of(step))) for step in steps)
        if final and not any(final in text for text in said) and texts_of(steps[-1]):
            _set_text(steps[-1], "")
            self._observed.gaps += [Gap(part, _NOT_THE_MODELS) for part in ("said", "answer")]

    def _message(self, steps: list[Step]) -> types.Content:
        if resumed := [step.span for step in steps if step.span.call_id in self._waiting]:
            answers = ({"confirmed": span.result(self._content_is_captured) != REJECTED} for span in resumed)
            replies = (types.FunctionResponse(name=CONFIRMATION, response=answer) for answer in answers)
            return types.Content(role="user", parts=[types.Part(function_response=reply) for reply in replies])
        first = next((step.span for step in steps if step.span.role == "model"), None)
        message = (steps[0].span.users_message() if steps else None) or (first and first.users_message())
        if first and not message and first.has_lost_request:
            # Without the question, the answer cannot be judged. A later request may also have corrected a reply.
            self._observed.gaps += [Gap(part, first.why_unknown) for part in ("input", "said", "answer")]
        return message or types.Content(role="user", parts=[])

    def _events(self, steps: list[Step], parent: CallNote | None) -> list[Event]:
        events: list[Event] = []
        ids = {step: step.span.call_id or next(self._ids) for step in steps if step.span.role == "tool"}
        in_nodes = {id(child) for step in steps if step.span.role == "node" for child in step.span.children}
        is_streamed, gaps = False, parent.gaps if parent else self._observed.gaps
        for step in steps:
            span, after = step.span, events[-1].id if events else None
            lane = () if parent else self._observed.lanes.enter(step.branch, None)
            if parent and (session := conversation_of(span.attributes)):
                is_streamed = session == self._session
            if span.role == "model":
                new = [self._reply(step, ids, after, parent)]
            elif span.role == "tool":
                note = CallNote(span.subject, {}, step.agent, "function", ids[step], parent, after, lane)
                new = self._tool(step, note, is_direct=id(span) in in_nodes)
            else:
                new = []
                self._note_agent_or_node(
                    step, CallNote(span.subject, {}, step.agent, "start", None, parent, after, lane)
                )
            for event in new:
                event.author, event.id = step.agent, next(self._ids)
                self._observed.lane_of[event.id] = lane
            events += new
            self._streamed += new if is_streamed else []
            if is_streamed and span.role == "node" and span.has_events:
                self._observed.gaps.append(Gap("said", f"spans do not hold what {span.subject} sent", doubts=("pass",)))
        last = next((step.span for step in reversed(steps) if step.span.role in ("model", "tool", "node")), None)
        if last and last.role == "node" and last.has_events:
            gaps.append(Gap("answer", f"spans do not hold the output of the step {last.subject}"))
        return events

    def _note_agent_or_node(self, step: Step, note: CallNote) -> None:
        span, name = step.span, step.span.subject
        gaps = note.parent.gaps if note.parent else self._observed.gaps
        if span.role != "node":
            self._observed.notes += [note] if name else []
        elif not any(child.role == "tool" for child in span.children):
            note.kind, note.body = "node", "recorded"
            self._observed.notes.append(note)
            why = f"spans do not hold what the step {name} was given, or what it sent"
            gaps += [Gap("arguments", why, (name,)), Gap("results", why, (name,))]
            gaps += [Gap("said", why, doubts=("pass",))] if span.has_events else []
        if span.role == "agent" and not span.children:
            why = f"{name} called no model here (it is remote, or code answered for it), so its spans hold nothing"
            gaps += [Gap(part, why, agent=name) for part in ("said", "answer", "calls", "usage")]
        elif self._profile and name in self._profile.alters_replies:
            why = f"{name} has code or a callback that can add or change words, and spans hold only its model's"
            gaps += [Gap("said", why), Gap("answer", why)]

    def _reply(self, step: Step, ids: dict[Step, str], after: str | None, parent: CallNote | None) -> Event:
        span, gaps = step.span, parent.gaps if parent else self._observed.gaps
        offered = self._note_prompt_and_tools(step)
        self._observed.usage.add(span.usage)
        if (reply := step.reply) is None:
            reply = Event(author="", model_version=span.attributes.get("gen_ai.response.model"))
            gaps += [Gap(part, span.why_unknown) for part in ("said", "answer")]
        elif self._shows_thoughts and (len(texts := texts_of(step)) > 1 or (texts and step.tools)):
            _set_text(step, "" if step.tools else texts[-1])
            gaps += [Gap("said", _THOUGHTS), *([] if step.tools else [Gap("answer", _THOUGHTS, doubts=("fail",))])]
        may_differ = self._profile and self._profile.alters_replies.get(step.agent) == "changes"
        if may_differ and step.reply and step not in self._confirmed:
            _set_text(step, "")
        if step.reply:
            reply.author = step.agent
            self.builder.note_reply(reply, offered, after, parent)
        if step.reply and span.has_first_schemas_content:
            gaps += (
                built_in_tools.gaps(reply, offered, built_in_tools.built_in_calls(reply, offered)) if offered else ()
            )
        else:
            gaps += [Gap("calls", f"these spans do not say whether {name} ran", (name,)) for name in offered.values()]
        if step.is_repeat:
            gaps.append(Gap("calls", f"{step.agent} called its model twice in a row: code ran, or a span is missing"))
        if parts := [*(p for p in parts_of(reply.content) if not p.function_call), *self._calls(step, ids, gaps)]:
            reply.content = types.Content(role="model", parts=parts)
        return reply

    def _note_prompt_and_tools(self, step: Step) -> dict[str, str]:
        """Record a model call's instruction and tools, and return the built-in tools that it was offered."""
        if step.agent in self._offered and not step.tools:
            return self._offered[step.agent]
        instruction, tools = step.span.setting()
        if instruction is None:
            self._add_trace_gaps(step.span.why_unknown, "prompt", "schemas")
        else:
            if instruction not in (before := self._observed.trace.instructions.get(step.agent, "")) or not before:
                # Placeholders for state may give another instruction on each call.
                self._observed.trace.instructions[step.agent] = f"{instruction}\n{before}".strip()
            declared = self._observed.declared.setdefault(step.agent, [])
            declared += [tool for tool in tools or () if not any(tool is other for other in declared)]
        if tools is None:
            if "schemas" not in self.trace_gaps and LOST_CONTENT in step.span.attributes:
                self._add_trace_gaps(step.span.why_unknown, "schemas")
            why = "these spans do not say what ran inside the model"
            self._add_trace_gaps(why, "unreported", tools=tuple(sorted({*built_in_tools.NAMES.values()})))
        self._offered[step.agent] = built_in_tools.offered_built_ins(tools or ())
        return self._offered[step.agent]

    def _calls(self, step: Step, ids: dict[Step, str], gaps: list[Gap]) -> Iterator[types.Part]:
        """Yield a reply's tool calls: first those that have a span, as the model made them, and then any others."""
        asked = step.reply.get_function_calls() if step.reply else []
        left, used = list(asked), list[types.FunctionCall]()
        for tool in step.tools:
            name, args = tool.span.subject, tool.span.arguments(self._content_is_captured)
            named = [call for call in left if call.name == name]
            if call := next(
                (c for c in named if c.id == ids[tool] or (c.args or {}) == args), named[0] if named else None
            ):
                left.remove(call)
                used.append(call)
            elif args is None:
                gaps.append(Gap("arguments", tool.span.why_unknown, (name,)))
            if not call and step.reply:
                gaps.append(Gap("said", f"no span has the reply that asked for {name}", doubts=("pass",)))
            yield _call(ids[tool], name, (call.args if call else args) or {})
        for call in left:
            # An identical call is only a streamed copy.
            if not any((call.name, call.args) == (other.name, other.args) for other in used):
                used.append(call)
                gaps.append(Gap("results", f"no span says what came of the call of {call.name}", (call.name or "",)))
                yield _call(next(self._ids), call.name or "", call.args or {})

    def _tool(self, step: Step, note: CallNote, *, is_direct: bool) -> list[Event]:
        span, name, call_id = step.span, note.name, note.call_id or ""
        gaps = note.parent.gaps if note.parent else self._observed.gaps
        args, result = span.arguments(self._content_is_captured), span.result(self._content_is_captured)
        self._runs_left[call_id] -= 1
        is_resumed, waits = call_id in self._waiting, self._runs_left[call_id] > 0 and step.is_last
        waits |= result == CONFIRMATION_REQUIRED
        (self._waiting.add if waits else self._waiting.discard)(call_id)
        if self._runs_left[call_id] > 0 and result != CONFIRMATION_REQUIRED:
            gaps.append(Gap("said", f"spans do not hold how {name} asked to be confirmed", doubts=("pass",)))
        if result is None and not span.raised:
            gaps.append(Gap("results", span.why_unknown, (name,)))
        if args is None and not (step.is_asked or is_resumed):
            gaps.append(Gap("arguments", span.why_unknown, (name,)))
        note.args, note.raised, note.body = args or {}, span.raised, "recorded"
        note.events = self._events(step.inside, note)
        if result not in (CONFIRMATION_REQUIRED, REJECTED) and not (waits and result is None):
            self._observed.notes.append(note)
        if is_direct:
            note.kind, note.call_id, note.result = "direct", None, result
            return []
        if step.is_last and name not in _CONTROL_TOOLS and result != CONFIRMATION_REQUIRED and not span.raised:
            why = f"no model spoke after {name}, and spans do not hold what the user got instead"
            gaps += [Gap("said", why, doubts=("pass",)), Gap("answer", why)]
        events = []
        if not (step.is_asked or is_resumed):
            gaps.append(Gap("said", f"no span has the reply that asked for {name}", doubts=("pass",)))
            events.append(_event("model", _call(call_id, name, note.args)))
        if result is not None or waits or is_resumed:
            reply = types.FunctionResponse(id=call_id, name=name, response=result)
            events.append(_event("user", types.Part(function_response=reply)))
            events[-1].actions.requested_tool_confirmations |= {call_id: ToolConfirmation()} if waits else {}
        if name == STRUCTURED_ANSWER and result is not None:
            events.append(_event("model", types.Part(text=json.dumps(result, ensure_ascii=False))))
        return events

    def _add_trace_gaps(self, why: str, *parts: TracePart, **details: Any) -> None:
        self.trace_gaps |= {part: Gap(part, why, **details) for part in parts}


def _set_text(step: Step, text: str) -> None:
    assert step.reply is not None
    others = [part for part in parts_of(step.reply.content) if part.text is None]
    step.reply.content = types.Content(role="model", parts=[types.Part(text=text), *others])


def _call(call_id: str, name: str, args: dict[str, object]) -> types.Part:
    return types.Part(function_call=types.FunctionCall(id=call_id, name=name, args=args))


def _event(role: str, part: types.Part) -> Event:
    return Event(author="", content=types.Content(role=role, parts=[part]))


def _without_spaces(text: str) -> str:
    return "".join(text.split())
