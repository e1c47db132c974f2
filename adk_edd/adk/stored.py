"""What ADK keeps in files. Its own types read them, so that what we accept is what ADK accepts."""

import uuid
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeVar

from google.adk.evaluation.eval_case import EvalCase, IntermediateData, Invocation, InvocationEvent, SessionInput
from google.adk.evaluation.eval_config import EvalConfig
from google.adk.events import Event
from google.genai import types
from pydantic import BaseModel, ValidationError

from adk_edd.adk.events import parts_of
from adk_edd.adk.observed import CallNote, Observed
from adk_edd.adk.tracing import Tracer
from adk_edd.model.case import FRAMEWORK_CALLS
from adk_edd.model.trace import Trace
from adk_edd.model.values import input_error
from adk_edd.support.node import Node

__all__ = ["EvalCase", "EvalConfig", "Invocation", "InvocationEvent", "SessionInput"]  # for the readers of suites

M = TypeVar("M", bound=BaseModel)
_REJECTED = {"error": "This tool call is rejected."}  # ADK's reply, not the tool's


def validated(model: type[M], data: Any, node: Node) -> M:
    """`data` may be JSON text, which is the only form in which base64 is decoded."""
    try:
        return model.model_validate_json(data) if isinstance(data, str) else model.model_validate(data)
    except ValidationError as error:
        raise input_error(error, node) from None


def events_of(invocation: Invocation) -> Iterator[Event]:
    """The user's message and the steps after it, from either form of intermediate data."""
    yield Event(author="user", content=invocation.user_content)
    if isinstance(data := invocation.intermediate_data, IntermediateData):
        yield Event(content=types.Content(parts=[types.Part(function_call=call) for call in data.tool_uses]))
        yield Event(content=types.Content(parts=[types.Part(function_response=r) for r in data.tool_responses]))
    elif data:
        yield from (Event(author=event.author, content=event.content) for event in data.invocation_events)


def starts_a_turn(event: Event) -> bool:
    return event.author == "user" and bool(parts_of(event.content))


def trace_of(events: list[Event]) -> Trace:
    """A stored conversation. A call that its tool answered has the body `recorded`, and the state that it wrote."""
    tracer = Tracer(seen := Observed())
    waiting: list[types.FunctionCall] = []
    starts = [index for index, event in enumerate(events) if starts_a_turn(event)]
    for start, end in pairwise([*starts, len(events)]):
        seen.notes = list(_answered(events[start:end], waiting))
        tracer.add_turn(events[start].content or types.Content(), events[start:end], 0.0)
    return seen.trace


def _answered(events: list[Event], waiting: list[types.FunctionCall]) -> Iterator[CallNote]:
    """A file may leave the ids out. A reply then gets that of the first call of its name that is still `waiting`."""
    for event in events:
        for call in event.get_function_calls():
            call.id = call.id or str(uuid.uuid4())
            if call.name not in FRAMEWORK_CALLS:
                waiting.append(call)
        for reply in event.get_function_responses():
            named = [call for call in waiting if call.name == reply.name]
            if not named or reply.id in event.actions.requested_tool_confirmations:
                continue
            waiting.remove(call := next((call for call in named if call.id == reply.id), named[0]))
            reply.id = call.id
            if reply.response != _REJECTED:
                # Parallel calls share one event, so each of them is taken to make all its changes.
                name, args, state = call.name or "", call.args or {}, event.actions.state_delta
                yield CallNote(name, args, event.author, "function", call.id, body="recorded", state=state)
