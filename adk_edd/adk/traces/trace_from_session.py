"""Converts a stored ADK session, such as one from production, into a trace that checks can judge.

A trace is the record of what the agent did. Its `given_state` is the state that no agent wrote, and its `unseen` lists
gaps: things that the session cannot show. A profile (`AgentProfile`) describes an agent's sub-agents, instructions and
tools as plain data.
"""

from typing import Any

from google.adk.events import Event
from google.genai import types

from adk_edd.adk.events import parts_of
from adk_edd.adk.traces.trace_from_events import starts_a_turn, trace_of
from adk_edd.adk.traces.voice import transcript_gaps, with_transcripts_as_messages
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Gap, Trace
from adk_edd.support.data import jsonable

_NO_TIME = Gap("time", "a session has the time at which each reply was asked for, and not when it came")


def trace_of_session(events: list[Event], state: dict[str, Any], profile: AgentProfile | None) -> Trace:
    """Return a session's trace. Rewound events are kept, since the user has read them and the tools have run."""
    untranscribed, events = transcript_gaps(events), with_transcripts_as_messages(events)
    first = next((event for event in events if parts_of(event.content) or event.error_code), None)
    # The agent spoke first, so an empty user message is added to start the turn.
    if first and not starts_a_turn(first):
        silence = types.Content(role="user", parts=[types.Part(text="")])
        events = [Event(author="user", content=silence, timestamp=first.timestamp), *events]
    trace = trace_of(events, profile=profile)
    trace.final_state = jsonable(state)
    written = {key for event in events if event.author != "user" for key in event.actions.state_delta}
    trace.given_state = {key: value for key, value in trace.final_state.items() if key not in written}
    for event in (event for event in events if event.author == "user" and event.actions.state_delta):
        trace.given_state |= jsonable(event.actions.state_delta)
    trace.unseen += [_NO_TIME, *untranscribed]
    for turn in trace.turns:
        if turn.cut_short and not turn.crashed and untranscribed:
            turn.cut_short += f" ({untranscribed[0].why})"
    return trace
