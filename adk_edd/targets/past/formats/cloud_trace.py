"""Reads spans as version 1 of Cloud Trace's API returns them, with every attribute as a text label."""

import json
from collections.abc import Iterator
from typing import Any

from adk_edd.adk.traces.span import LOST_CONTENT
from adk_edd.targets.past.formats.exported_span import ExportedSpan, with_types_restored
from adk_edd.targets.past.formats.times import seconds_of

# These labels hold JSON, so one that does not parse has been cut off.
_CONTENT = (
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.system_instructions",
    "gen_ai.tool.definitions",
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.llm_request",
    "gcp.vertex.agent.llm_response",
    "gcp.vertex.agent.tool_call_args",
    "gcp.vertex.agent.tool_response",
)
_MESSAGES = ("g.co/status/message", "g.co/status/description", "/error/message", "otel.status_description")


def spans_in(traces: list[Any]) -> Iterator[ExportedSpan]:
    """Yield the spans of a list of traces."""
    for trace in traces:
        for span in trace.get("spans") or ():
            labels, parent = with_types_restored(dict(span.get("labels") or {})), str(span.get("parentSpanId") or "0")
            if cut := next((key for key in _CONTENT if _is_cut_off(labels.get(key))), None):
                size = len(labels[cut].encode())
                labels[LOST_CONTENT] = (
                    f"the label {cut} of '{span['name']}' was truncated to {size} bytes in Cloud Trace"
                )
            failure, kind = _failure(labels), labels.get("error.type")
            yield ExportedSpan(
                trace["traceId"],
                str(span["spanId"]),
                "" if parent == "0" else parent,
                span["name"],
                labels,
                seconds_of(span["startTime"]),
                seconds_of(span["endTime"]),
                failure,
                # This API returns no events, but OpenTelemetry writes an exception into the status as "Type: message".
                failure if failure and failure.startswith(f"{kind}: ") else None,
            )


def _failure(labels: dict[str, Any]) -> str | None:
    has_failed = labels.get("g.co/status/code", "0") not in ("0", "OK") or labels.get("otel.status_code") == "ERROR"
    if not (has_failed or labels.keys() & {"error.type", "/error/message"}):
        return None
    return str(next(filter(None, map(labels.get, (*_MESSAGES, "error.type"))), "an error"))


def _is_cut_off(label: str | None) -> bool:
    if not label or not label.startswith(("{", "[")):
        return False
    try:
        json.loads(label)
    except ValueError:
        return True
    return False
