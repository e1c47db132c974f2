"""Reads spans in the JSON that Jaeger's page downloads, and that its `/api/traces` returns."""

from collections.abc import Iterator
from typing import Any

from adk_edd.targets.past.formats.exported_span import ExportedSpan, last_exception, with_types_restored


def spans_in(traces: list[Any]) -> Iterator[ExportedSpan]:
    """Yield the spans of a list of traces."""
    for span in (span for trace in traces for span in trace["spans"]):
        tags, began = with_types_restored(_mapping(span.get("tags"))), int(span["startTime"])
        parents = [link["spanID"] for link in span.get("references") or () if link["refType"] == "CHILD_OF"]
        has_failed = tags.get("otel.status_code") == "ERROR" or tags.get("error") in (True, "true")
        yield ExportedSpan(
            span["traceID"],
            span["spanID"],
            parents[0] if parents else "",
            span["operationName"],
            tags,
            began / 1e6,
            (began + int(span["duration"])) / 1e6,
            (tags.get("otel.status_description") or "an error") if has_failed else None,
            last_exception(_mapping(log.get("fields")) for log in span.get("logs") or ()),
        )


def _mapping(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {pair["key"]: pair.get("value") for pair in pairs or ()}
