"""Reads spans as Phoenix's REST API and its client's `get_spans` return them."""

from collections.abc import Iterator
from typing import Any

from adk_edd.targets.past.formats.exported_span import ExportedSpan, last_exception
from adk_edd.targets.past.formats.times import seconds_of


def spans_in(spans: list[Any]) -> Iterator[ExportedSpan]:
    """Yield the spans of a list."""
    for span in spans:
        # Phoenix moves the kind of span out of the attributes.
        attributes = {"openinference.span.kind": span["span_kind"], **(span.get("attributes") or {})}
        yield ExportedSpan(
            span["context"]["trace_id"],
            span["context"]["span_id"],
            span.get("parent_id") or "",
            span["name"],
            attributes,
            seconds_of(span["start_time"]),
            seconds_of(span["end_time"]),
            (span.get("status_message") or "an error") if span["status_code"] == "ERROR" else None,
            last_exception(event.get("attributes") or {} for event in span.get("events") or ()),
        )
