"""Parses the eval cases, configs and events in ADK's files with ADK's types, so we accept what ADK accepts.

A `Node` is a parsed value that knows its file and line, for error messages.
"""

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any, TypeVar

from google.adk.evaluation.eval_case import IntermediateData, Invocation, InvocationEvent
from google.adk.evaluation.eval_config import EvalConfig
from google.adk.events import Event
from google.genai import types
from pydantic import BaseModel, ValidationError

from adk_edd.adk.compat import eval_case_types, node_path
from adk_edd.adk.traces.trace_from_events import UNREADABLE_EVENT_KEY, trace_of
from adk_edd.model.values import input_error
from adk_edd.support.node import Node

if TYPE_CHECKING:
    from google.adk.evaluation.eval_case import EvalCase, SessionInput
else:
    EvalCase, SessionInput = eval_case_types()

# These are re-exported for the suite readers, which may not import ADK.
__all__ = ["EvalCase", "EvalConfig", "Invocation", "InvocationEvent", "SessionInput", "trace_of"]

M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], data: Any, node: Node) -> M:
    """Parse data as a pydantic model, or raise an InputError that points into `node`.

    `data` may be JSON text, which is the only form in which base64 is decoded.
    """
    try:
        return model.model_validate_json(data) if isinstance(data, str) else model.model_validate(data)
    except ValidationError as error:
        raise input_error(error, node) from None


def events_of(invocation: Invocation) -> Iterator[Event]:
    """Yield an invocation's user message and the steps after it, from either form of intermediate data."""
    yield Event(author="user", content=invocation.user_content)
    if isinstance(data := invocation.intermediate_data, IntermediateData):
        yield Event(
            author="agent", content=types.Content(parts=[types.Part(function_call=call) for call in data.tool_uses])
        )
        yield Event(
            author="agent", content=types.Content(parts=[types.Part(function_response=r) for r in data.tool_responses])
        )
    elif data:
        yield from (Event(author=event.author, content=event.content) for event in data.invocation_events)


def event_of(data: dict[str, Any]) -> Event:
    """Parse a stored event, dropping fields that only another ADK release knows. Raise ValidationError if invalid."""
    try:
        event = Event.model_validate(data)
    except ValidationError:
        event = Event.model_validate(without_unknown_fields(Event, copy.deepcopy(data)))
    node = data.get("nodeInfo") or data.get("node_info") or {}
    if "/" in node.get("path", "") and not node_path(event) and (data.get("output") is not None or len(node) > 1):
        event.custom_metadata = {**(event.custom_metadata or {}), UNREADABLE_EVENT_KEY: True}
    return event


def without_unknown_fields(model: type[BaseModel], data: dict[str, Any]) -> dict[str, Any]:
    """Delete the fields that the model forbids, in place. pydantic's `extra="ignore"` does not reach a Part."""
    try:
        model.model_validate(data)
    except ValidationError as error:
        for *path, key in (found["loc"] for found in error.errors() if found["type"] == "extra_forbidden"):
            # The error's location may name a member of a union, which is not a key.
            with suppress(LookupError, TypeError):
                del reduce(getitem, path, data)[key]  # type: ignore[arg-type]
    return data
