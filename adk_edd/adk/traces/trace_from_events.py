"""Builds a trace, our record of what an agent did, from ADK's events alone, as for a stored or remote conversation.

No plugin of ours observed such a conversation. Whatever the events cannot show is marked with a Gap, so that a check
which depends on it does not pass by default.

Gaps are listed in the `unseen` field of a trace or a turn. A gap's `doubts` are the verdicts that it makes unreliable.
`Observed` collects notes (`CallNote`) on each tool call, and the `Tracer` combines them with the events into the trace.
A call's `body` says what answered it (real, mock, neutral or recorded), and is None if the tool never ran. A gap of the
kind "gave" or "ran_with" says that a tool's own result or its real arguments are unknown. A profile (`AgentProfile`)
describes an agent's sub-agents, instructions and tools as plain data.
"""

import uuid
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from google.adk.events import Event
from google.genai import types

from adk_edd.adk import built_in_tools
from adk_edd.adk.compat import node_path, output_of, outputs_for
from adk_edd.adk.events import REQUEST_INPUT, describe_finish_reason, gaps_in, parts_of, provider_error_in
from adk_edd.adk.providers.retries import usage_of
from adk_edd.adk.traces.observed import CallNote, Observed
from adk_edd.adk.traces.tracer import Tracer
from adk_edd.model.case import FRAMEWORK_CALLS, STRUCTURED_ANSWER
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import CODE_EXECUTION, Gap, ToolCall, Trace, TracePart, TurnTrace, Usage
from adk_edd.support.data import jsonable

# ADK gives these results in place of a tool that needs confirmation.
CONFIRMATION_REQUIRED = {"error": "This tool call requires confirmation, please approve or reject."}
REJECTED = {"error": "This tool call is rejected."}
# This key in custom_metadata marks an event with data that the installed ADK cannot represent.
UNREADABLE_EVENT_KEY = "adk_edd:unread"
# This is the reason given for the gap that a workflow's steps leave.
SILENT_STEP = "a step of a workflow that returns nothing leaves no event"
_ANSWERS = (STRUCTURED_ANSWER, "finish_task")
_TURN_PARTS: tuple[TracePart, ...] = ("calls", "results", "said", "answer")
_NO_PROMPT = Gap("prompt", "a session's events do not hold the agent's instruction")
_NO_SCHEMAS = Gap("schemas", "a session's events do not hold the tools' schemas")
_CODE_WITH_NO_RESULT = Gap("calls", "the model wrote code, and no event says whether it ran", (CODE_EXECUTION,))
_NO_PAGES = Gap("unreported", "a session's events do not say whether url_context ran", (built_in_tools.URL_CONTEXT,))


class TraceBuilder:
    """Builds a trace one turn at a time. A failed turn does not end the trace, since the user may have gone on."""

    def __init__(self) -> None:
        self.observed = Observed()
        self.trace, self.tracer = self.observed.trace, Tracer(self.observed)

    def note_reply(self, reply: Event, offered: dict[str, str], before: str | None, parent: CallNote | None) -> None:
        """Record a reply's built-in tool uses, gaps and model version. `before` is the id of the previous event."""
        observed = self.observed
        for use in built_in_tools.built_in_calls(reply, offered) if _may_use_a_built_in(reply) else ():
            note = CallNote(use.name, jsonable(use.args), reply.author, "built_in", None, parent, before)
            note.body, note.result, note.backs = "recorded", use.result, use.backs
            observed.notes.append(note)
            if not use.args:
                observed.gaps.append(Gap("arguments", f"what {use.name} was given is not stored", (use.name,)))
        (parent.gaps if parent else observed.gaps).extend(gaps_in(reply))
        if reply.model_version and reply.model_version not in self.trace.model_versions:
            self.trace.model_versions.append(reply.model_version)

    def add_turn(self, message: types.Content, events: list[Event], seconds: float) -> TurnTrace:
        """Add a turn to the trace and return it. An error in it marks only that turn as cut short."""
        observed = self.observed
        self.tracer.add_turn(message, events, seconds)
        turn, observed.usage, observed.gaps, observed.lane_of = self.trace.turns[-1], Usage(), [], {}
        for call in turn.tool_calls:
            call.kind = "answer" if call.name in _ANSWERS else call.kind
        if self.trace.error is not None:
            mark_cut_short(turn, self.trace.error, by_the_agent=True)
            self.trace.error = self.trace.blame = None
        return turn


def mark_cut_short(turn: TurnTrace, why: str, *, by_the_agent: bool = False) -> None:
    """Mark a turn as having ended early, so that checks do not fail it for what is missing."""
    if turn.cut_short is None:
        turn.cut_short, turn.crashed, turn.why_empty = why, by_the_agent, None
        turn.unseen += [Gap(part, why, doubts=("fail",)) for part in _TURN_PARTS]


def starts_a_turn(event: Event) -> bool:
    """Return whether the event is a real user message. A finished task also posts as the user, but from a node."""
    return event.author == "user" and bool(parts_of(event.content)) and not node_path(event)


def trace_of(
    events: list[Event],
    agent_tools: Collection[str] | None = None,
    profile: AgentProfile | None = None,
    history: Sequence[Event] = (),
) -> Trace:
    """Return the trace of a conversation's events. Answered calls are marked `recorded`, with the state they wrote.

    `agent_tools` names the tools that run an agent, if that is known. The agent's `profile` gives that, and more.
    """
    if profile and not profile.open_ended:
        agent_tools = [name for name in profile.tools if name in profile.agents]
    builder, waiting = TraceBuilder(), list[types.FunctionCall]()
    observed, starts = builder.observed, [index for index, event in enumerate(events) if starts_a_turn(event)]
    builder.tracer.add_history([*history, *(events[: starts[0]] if starts else ())])
    for start, end in pairwise([*starts, len(events)]):
        turn_events = events[start:end]
        observed.notes = list(_notes_for_answered_calls(turn_events, waiting))
        for before, event in pairwise(turn_events):
            if not event.partial:
                _note_event(builder, event, before.id, profile)
        turn = builder.add_turn(
            turn_events[0].content or types.Content(),
            turn_events,
            max(turn_events[-1].timestamp - turn_events[0].timestamp, 0),
        )
        turn.unseen += _agent_tool_gaps(turn, turn_events, agent_tools)
        if any(part.executable_code for event in turn_events[1:] for part in parts_of(event.content)):
            has_run = any(call.name == CODE_EXECUTION for call in turn.tool_calls)
            turn.unseen += [] if has_run else [_CODE_WITH_NO_RESULT]
        if profile:
            turn.unseen += callback_gaps(turn, profile, has_arguments_as_run=False)
        _check_turn_ended(turn, turn_events, waiting, profile)
    builder.trace.unseen += [_NO_PROMPT, _NO_SCHEMAS, _NO_PAGES]
    if profile:
        fill_in_from_profile(builder.trace, profile)
    return builder.trace


def fill_in_from_profile(trace: Trace, profile: AgentProfile) -> None:
    """Add the instructions and tool schemas that the trace lacks from the agent's profile, and remove those gaps."""
    missing = {gap.part for gap in trace.unseen}
    speakers = {entry.agent for turn in trace.turns for entry in turn.timeline()} & profile.instructions.keys()
    called = {call.name for call in trace.tool_calls if call.is_work and call.kind != "built_in"}
    known = set()
    if "prompt" in missing:
        trace.instructions |= {name: profile.instructions[name] or "" for name in sorted(speakers)}
        # An instruction is not fully known if a function produced it, or if it has placeholders for state.
        texts = [profile.instructions[name] for name in speakers]
        known |= {"prompt"} if texts and all(text is not None and "{" not in text for text in texts) else set()
    if "schemas" in missing:
        trace.schemas |= {name: tool.schema for name, tool in profile.tools.items() if name in called}
        # ADK's internal tools need no schema.
        trace.schemas = {call.name: {} for call in trace.tool_calls if not call.is_work} | trace.schemas
        known |= {"schemas"} if called <= trace.schemas.keys() else set()
    trace.unseen = [
        gap
        for gap in trace.unseen
        if gap.part not in known and (gap.part != "unreported" or profile.open_ended or gap.concerns(profile.names))
    ]


def callback_gaps(turn: TurnTrace, profile: AgentProfile, *, has_arguments_as_run: bool) -> Iterator[Gap]:
    """Yield gaps for the calls that a callback may have changed.

    Stored data shows only what the model asked for and was told, and not what the tool really received or returned.
    """
    for name, agent in dict.fromkeys((call.name, call.agent) for call in turn.tool_calls if call.body):
        if when := profile.tool_callbacks.get(agent):
            why = (
                f"a callback of {agent} may have changed or answered the call of {name}, which nothing stored shows. "
                "If it only watches, leave out --agent."
            )
            yield Gap("gave", why, (name,))
            yield from [Gap("ran_with", why, (name,))] if when == "before" and not has_arguments_as_run else []


def _is_from_framework(part: types.Part) -> bool:
    return bool(part.function_response or (part.function_call and part.function_call.name in FRAMEWORK_CALLS))


def _may_use_a_built_in(reply: Event) -> bool:
    has_a_part = any(part.text is None and not part.function_call for part in parts_of(reply.content))
    return has_a_part or reply.grounding_metadata is not None


def _note_event(builder: TraceBuilder, event: Event, before: str, profile: AgentProfile | None) -> None:
    observed, parts, marks = builder.observed, parts_of(event.content), event.custom_metadata or ()
    observed.lane_of[event.id] = observed.lanes.enter(event.branch, None)
    step = node_path(event).rpartition("/")[2].partition("@")[0]
    is_a_step = step not in ("", event.author) and event.author != "user"
    is_remote = any(key.startswith("a2a:") for key in marks) or (
        profile and profile.others.get(event.author) == "remote"
    )
    if is_remote:
        observed.remote.add(event.author)
        why = f"{event.author} is a remote agent, and what it does there cannot be seen"
        observed.gaps += [Gap("calls", why, agent=event.author), Gap("usage", why, agent=event.author)]
    elif is_a_step:
        note = next((n for n in observed.notes if n.kind == "node" and n.node_path == node_path(event)), None)
        if note is None:
            observed.notes.append(note := CallNote(step, {}, event.author, "node", after=before, body="recorded"))
        note.node_path, note.result = node_path(event), output_of(event)
        observed.gaps.append(Gap("arguments", f"what the step {step} was given is not stored", (step,)))
    elif event.author != "user" and (parts or event.finish_reason) and not any(map(_is_from_framework, parts)):
        builder.note_reply(event, {}, before, None)
        if profile and profile.alters_replies.get(event.author) == "changes":
            why = f"a callback of {event.author} may have dropped the sign of what ran inside its model"
            inside = tuple(name for name, kind in profile.others.items() if kind == "built_in")
            observed.gaps += [Gap("calls", why, inside, doubts=("pass",))] if inside else []
        from_framework = (
            p.code_execution_result or (p.function_call and p.function_call.name in FRAMEWORK_CALLS) for p in parts
        )
        if not any(from_framework) or event.usage_metadata:
            observed.usage.add(usage_of([event]))
    # The output of a task or single-turn agent goes to the call that asked for it. Any other output is a workflow's.
    if is_a_step or (outputs_for(event) and not (event.branch or "").rpartition(".")[2].startswith(f"{step}@adk-")):
        steps = tuple(sorted(profile.steps)) if profile and not profile.open_ended else None
        if steps != ():
            observed.gaps.append(Gap("calls", SILENT_STEP, steps or ()))
    if UNREADABLE_EVENT_KEY in marks:
        why = "a newer ADK wrote these events, and the installed one cannot read a workflow's steps: upgrade it"
        observed.gaps += [Gap(part, why) for part in _TURN_PARTS]


def _agent_tool_gaps(turn: TurnTrace, events: list[Event], agent_tools: Collection[str] | None) -> Iterator[Gap]:
    """Yield gaps for each AgentTool call, because it runs in a separate session that is not stored."""
    for name in dict.fromkeys(
        call.name
        for call in turn.tool_calls
        if (_asks_like_an_agent_tool(call) if agent_tools is None else call.name in agent_tools)
    ):
        # If a branch has its name, it ran in this session and nothing is missing.
        if not any(f"{name}@" in (event.branch or "") for event in events):
            what = "is called as an AgentTool is" if agent_tools is None else "runs an agent"
            why = f"{name} {what}, and a session's events do not hold what happens inside one"
            yield from (Gap("calls", why, agent=name, depth=1), Gap("usage", why, agent=name, depth=1))


def _asks_like_an_agent_tool(call: ToolCall) -> bool:
    """An AgentTool takes one text, named `request`. A function may take an object of that name."""
    return call.args.keys() == {"request"} and isinstance(call.args["request"], str)


def _check_turn_ended(
    turn: TurnTrace, events: list[Event], waiting: list[types.FunctionCall], profile: AgentProfile | None
) -> None:
    replies = [event for event in events[1:] if not event.partial]
    for event in replies:
        if (event.finish_reason or event.content) and (fault := provider_error_in(event)):
            mark_cut_short(turn, fault)
    last = next((e for e in reversed(replies) if parts_of(e.content) or e.error_code or output_of(e) is not None), None)
    calls = [call for event in replies for call in event.get_function_calls()] if waiting or not turn.answer else []
    waits = any(e.long_running_tool_ids for e in replies) or any(
        c.name in (*FRAMEWORK_CALLS, REQUEST_INPUT) for c in calls
    )
    unanswered = [call.name for call in calls if any(call is pending for pending in waiting)]
    if last and last.error_code and provider_error_in(last):
        # The turn ended with an exception. That is certainly the agent's fault only if a tool was running, with no
        # model call inside or beside it.
        where = f" in {unanswered[0]}" if unanswered else ""
        may_be_a_models = any(gap.depth and gap.agent in unanswered for gap in turn.unseen) or any(
            event.branch for event in replies
        )
        is_the_tools = bool(unanswered) and not (waits or may_be_a_models)
        mark_cut_short(turn, f"the turn ended with {describe_finish_reason(last)}{where}", by_the_agent=is_the_tools)
    elif not (waits or (last and (last.error_code or last.is_final_response()))):
        mark_cut_short(turn, "the turn has no end: it crashed, was cut off, or is still going")
    elif profile and (silent := _step_that_never_spoke(events, profile)):
        mark_cut_short(turn, f"the turn has no end: {silent} was due to run, and left no event")


def _step_that_never_spoke(events: list[Event], profile: AgentProfile) -> str | None:
    """Return a workflow step that should have run and left no event.

    Return None if the turn was paused, resumed from a pause, left a loop or had an error.
    """
    if not profile.followed_by or events[0].get_function_responses():
        return None
    if any(e.long_running_tool_ids or e.actions.escalate or e.error_code for e in events):
        return None
    authors = {event.author for event in events}
    due = (step for author in sorted(authors) for step in profile.followed_by.get(author, ()))
    return next((min(step) for step in due if authors.isdisjoint(step)), None)


def _notes_for_answered_calls(events: list[Event], waiting: list[types.FunctionCall]) -> Iterator[CallNote]:
    """Yield a note for each call that its tool answered, and update `waiting`, the list of unanswered calls.

    A file may omit call ids. A response is then matched with the first waiting call of its name.
    """
    for event in events:
        for part in () if event.partial else parts_of(event.content):
            if call := part.function_call:
                call.id = call.id or str(uuid.uuid4())
                waiting += [] if call.name in FRAMEWORK_CALLS else [call]
            if not (reply := part.function_response):
                continue
            if named := [call for call in waiting if call.name == reply.name]:
                call = next((call for call in named if call.id == reply.id), named[0])
                if reply.id not in event.actions.requested_tool_confirmations:
                    waiting[:] = [other for other in waiting if other is not call]
                reply.id = call.id
                if reply.response not in (CONFIRMATION_REQUIRED, REJECTED):
                    # Parallel calls share one event, so each of them is taken to make all its changes.
                    name, args, state = call.name or "", call.args or {}, event.actions.state_delta
                    yield CallNote(name, args, event.author, "function", call.id, body="recorded", state=state)
