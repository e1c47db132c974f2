"""Rewrites the spans and rows in the current folder as other systems export them. Each returns the new file's name."""

import base64
import csv
import json
from datetime import UTC, datetime
from pathlib import Path

from tests.support.cloud_writers import JSON_COLUMNS


def read_lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def write_lines(name, values):
    Path(name).write_text("".join(json.dumps(value) + "\n" for value in values))
    return name


def spans():
    resources = [resource for batch in read_lines("spans.jsonl") for resource in batch["resourceSpans"]]
    return [span for resource in resources for scope in resource["scopeSpans"] for span in scope["spans"]]


def plain(value):
    [(kind, content)] = value.items()
    if kind == "arrayValue":
        return [plain(item) for item in content.get("values", ())]
    return int(content) if kind == "intValue" else content


def attributes_of(holder):
    return {pair["key"]: plain(pair["value"]) for pair in holder.get("attributes", ())}


def as_jaeger():
    def tags(values):
        kinds = {bool: "bool", int: "int64", float: "float64"}
        texts = {key: json.dumps(value) if isinstance(value, list) else value for key, value in values.items()}
        return [{"key": key, "type": kinds.get(type(value), "string"), "value": value} for key, value in texts.items()]

    traces = {}
    for span in spans():
        began, ended = (int(span[key]) // 1000 for key in ("startTimeUnixNano", "endTimeUnixNano"))
        status, parent = span.get("status", {}), span.get("parentSpanId")
        failed = {"error": True, "otel.status_code": "ERROR", "otel.status_description": status.get("message", "")}
        traces.setdefault(span["traceId"], []).append(
            {
                "traceID": span["traceId"],
                "spanID": span["spanId"],
                "operationName": span["name"],
                "references": [{"refType": "CHILD_OF", "traceID": span["traceId"], "spanID": parent}] if parent else [],
                "startTime": began,
                "duration": ended - began,
                "tags": tags(attributes_of(span) | (failed if status.get("code") == 2 else {})),
                "logs": [{"fields": tags({"event": e["name"]} | attributes_of(e))} for e in span.get("events", ())],
            }
        )
    data = [{"traceID": name, "spans": own} for name, own in traces.items()]
    return write_lines("jaeger.json", [{"data": data, "total": 0, "limit": 0, "offset": 0, "errors": None}])


def as_tempo():
    found = spans()
    for span in found:
        ids = span.keys() & {"traceId", "spanId", "parentSpanId"}
        span |= {key: base64.b64encode(bytes.fromhex(span[key])).decode() for key in ids}
        if span.get("status", {}).get("code") == 2:
            span["status"]["code"] = "STATUS_CODE_ERROR"
    batches = [{"scopeSpans": [{"spans": found[::2]}]}, {"instrumentationLibrarySpans": [{"spans": found[1::2]}]}]
    return write_lines("tempo.json", [{"batches": batches}])


def as_phoenix():
    def listed(span):
        attributes, status = attributes_of(span), span.get("status", {})
        began, ended = (int(span[key]) / 1e9 for key in ("startTimeUnixNano", "endTimeUnixNano"))
        return {
            "name": span["name"],
            "context": {"trace_id": span["traceId"], "span_id": span["spanId"]},
            "span_kind": attributes.pop("openinference.span.kind", "UNKNOWN"),
            "parent_id": span.get("parentSpanId"),
            "start_time": datetime.fromtimestamp(began, UTC).isoformat(),
            "end_time": datetime.fromtimestamp(ended, UTC).isoformat(),
            "status_code": ("UNSET", "OK", "ERROR")[status.get("code", 0)],
            "status_message": status.get("message", ""),
            "attributes": attributes,
            "events": [{"name": e["name"], "attributes": attributes_of(e)} for e in span.get("events", ())],
        }

    found = [listed(span) for span in spans()]
    pages = [{"data": found[:50], "next_cursor": "U3Bhbjo1MA=="}, {"data": found[50:], "next_cursor": None}]
    return write_lines("phoenix.jsonl", pages)


def rows_as_text():
    rows = sorted(read_lines("rows.jsonl"), key=lambda row: row["timestamp"])
    for row in rows:
        row |= {name: json.dumps(row[name]) if name in row else None for name in JSON_COLUMNS}
        row["is_truncated"] = json.dumps(row["is_truncated"])
    return rows


def as_bq_query():
    """`bq query --format=json` prints one array, with every value as text and times in whole seconds."""
    return write_lines("query.json", [[row | {"timestamp": row["timestamp"][:19]} for row in rows_as_text()]])


def as_console_csv():
    rows = [row | {"content_parts": json.dumps({"content_parts": row["content_parts"]})} for row in rows_as_text()]
    with Path("rows.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(reversed(rows))
    return "rows.csv"
