"""The form that a span from any trace store is brought into, with the attributes that ADK itself would have set."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_LISTS = ("gen_ai.response.finish_reasons", "gcp.vertex.agent.associated_event_ids")
_FLAGS = ("gen_ai.workflow.nested",)


@dataclass(slots=True)
class ExportedSpan:
    """One OpenTelemetry span. Times are in seconds since the epoch."""

    trace: str
    id: str
    parent: str  # This is empty for a root span.
    name: str
    attributes: dict[str, Any]
    began: float
    ended: float
    failure: str | None = None  # This is the status message, if the status is an error.
    raised: str | None = None  # This describes the last exception that the span recorded, if any.


def with_types_restored(attributes: dict[str, Any]) -> dict[str, Any]:
    """Convert back the lists and flags that a store has kept as text."""
    for key in (key for key in (*_LISTS, *_FLAGS) if isinstance(attributes.get(key), str)):
        text = attributes[key]
        if key in _LISTS:  # Exporters write a list as JSON, as a Python tuple or with bare commas.
            attributes[key] = re.findall(r"[\w-]+", text)
        else:
            attributes[key] = text.lower() == "true"
    return attributes


def last_exception(events: Iterable[dict[str, Any]]) -> str | None:
    """Describe the last exception, given the attributes of each of a span's events."""
    raised = [event for event in events if "exception.type" in event or "exception.message" in event]
    if not raised:
        return None
    kind = str(raised[-1].get("exception.type", "Exception")).rpartition(".")[2]
    return f"{kind}: {message}" if (message := raised[-1].get("exception.message")) else kind
