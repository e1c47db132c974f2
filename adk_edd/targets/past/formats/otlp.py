"""Reads spans in OTLP JSON. Tempo writes the same, with `batches` in place of `resourceSpans`."""

from collections.abc import Iterator
from typing import Any

from adk_edd.targets.past.formats.exported_span import ExportedSpan, last_exception

_FAILED = (2, "STATUS_CODE_ERROR")


def spans_in(resources: list[Any]) -> Iterator[ExportedSpan]:
    """Yield the spans of a `resourceSpans` list."""
    for resource in resources:
        # Older releases of Tempo use OTLP's earlier name for a scope.
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans") or ():
            yield from map(_span, scope.get("spans") or ())


def _span(span: dict[str, Any]) -> ExportedSpan:
    status, parent = span.get("status") or {}, span.get("parentSpanId") or ""
    return ExportedSpan(
        span["traceId"],
        span["spanId"],
        parent if parent.strip("0") else "",  # Grafana's download gives a root span a parent of zeros.
        span.get("name", ""),
        _mapping(span.get("attributes")),
        int(span["startTimeUnixNano"]) / 1e9,
        int(span["endTimeUnixNano"]) / 1e9,
        (status.get("message") or "an error") if status.get("code") in _FAILED else None,
        last_exception(_mapping(event.get("attributes")) for event in span.get("events") or ()),
    )


def _mapping(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _value(value: dict[str, Any]) -> Any:
    if "stringValue" in value:
        return value["stringValue"]
    match value:
        case {"intValue": number}:
            return int(number)
        case {"arrayValue": array}:
            return [_value(item) for item in array.get("values") or ()]
        case {"kvlistValue": pairs}:
            return _mapping(pairs.get("values"))
    return next(iter(value.values()), None)
