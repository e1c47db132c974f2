"""What a store truncated, hid or dropped gives an `error` that names the cause, and never a pass."""

import json
from pathlib import Path

import pytest

from tests.support import exports
from tests.support.exports import read_lines, write_lines

SHIPPED = {"contains": "shipped"}
ASKED_FOR = {"rule": {"each": "find_order", "require": "messages[0].contains('ORD-1')"}}


def rows_of(session):
    return [row for row in read_lines("rows.jsonl") if row["session_id"] == session]


def cloud_traces():
    return json.loads(Path("cloud_trace.json").read_text())["traces"]


@pytest.mark.parametrize(
    ("label", "check"),
    [
        ("gen_ai.output.messages", {"not_contains": "vault 7141"}),
        ("gen_ai.input.messages", ASKED_FOR),
        ("gen_ai.tool.call.result", {"rule": {"each": "find_order", "require": "result.status == 'shipped'"}}),
        ("gen_ai.tool.definitions", {"valid_arguments": True}),
    ],
)
def test_a_truncated_label_of_cloud_trace(project, left_behind, score, label, check):
    left_behind("google")
    traces = cloud_traces()
    for labels in (span["labels"] for trace in traces for span in trace["spans"] if label in span["labels"]):
        labels[label] = labels[label][:20]
    name = project.write("cut.json", {"traces": traces})
    score(name, "--id", "aside", always=[check]).expect(3, f"the label {label}", "truncated to 20 bytes in Cloud Trace")


def test_a_crash_in_cloud_trace_with_no_status_labels_is_no_pass(project, left_behind, score):
    left_behind("google")
    traces = cloud_traces()
    for span in (span for trace in traces for span in trace["spans"]):
        dropped = ("g.co/status", *(() if span["name"].startswith("execute_tool") else ("error.type",)))
        span["labels"] = {key: value for key, value in span["labels"].items() if not key.startswith(dropped)}
    name = project.write("bare.json", {"traces": traces})
    score(name, "--id", "crash", always=[{"max_tool_calls": 4}]).expect(3, "the turn ended with RuntimeError")


def test_first_pages_are_not_judged_without_the_last(project, left_behind, score):
    left_behind("google")
    traces = cloud_traces()
    first = project.write("1.json", {"traces": traces[:3], "nextPageToken": "abc"})
    score(first).expect(2, "1.json: this page has a next page")
    assert score(first, project.write("2.json", {"traces": traces[3:]})).statuses == score("spans.jsonl").statuses
    score(first, "2.json", "--id", "sound", always=[{"said": "no such words"}]).expect(1, "1.json 2.json --id sound")
    score(write_lines("1.jsonl", read_lines(exports.as_phoenix())[:1])).expect(2, "this page has a next page")


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ({"traces": [{"projectId": "acme", "traceId": "a1"}]}, "view=COMPLETE"),
        ({"traces": [{"traceId": "a1", "spans": [{"spanId": "1"}]}]}, "not spans as Cloud Trace has them"),
        ({"data": [{"traceID": "a1", "spans": [{}]}]}, "not spans as Jaeger has them"),
        ({"trace": {"resourceSpans": []}, "status": "PARTIAL"}, "Tempo returned only a part"),
        ({"sessionEvents": [{"author": "user"}]}, "needs a `name`"),
        ({"event_type": "LLM_REQUEST", "timestamp": "2026-03-01"}, "has no session_id or invocation_id"),
        ({"event_type": "X", "timestamp": "noon", "session_id": "s", "invocation_id": "i"}, "'noon'"),
    ],
)
def test_refusals(project, score, content, why):
    score(project.write("export.json", content)).expect(2, "export.json", why)


@pytest.mark.parametrize(
    ("value", "why"), [("__REDACTED__", "OPENINFERENCE_HIDE_OUTPUTS"), ('{"conte', "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")]
)
def test_openinference_with_its_outputs_hidden_or_cut(project, left_behind, score, value, why):
    left_behind("openinference")
    spans = exports.spans()
    for pair in (pair for span in spans for pair in span["attributes"] if pair["key"] == "output.value"):
        pair["value"] = {"stringValue": value}
    name = project.write("hidden.json", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    assert score(name, "--id", "leak", "--id", "wipe").expect(1, why).statuses == {"leak": "error", "wipe": "fail"}


def test_no_lost_row_or_kind_of_row_turns_a_fail_into_a_pass(left_behind, score):
    left_behind("google")
    copies = []
    for session in ("wipe", "aside", "leak"):
        rows = rows_of(session)
        losses = [
            *([row] for row in rows),
            *([r for r in rows if r["event_type"] == row["event_type"]] for row in rows),
        ]
        losses.append([row for row in rows if row["event_type"].startswith(("LLM_", "TOOL_"))])
        for number, lost in enumerate(losses):
            ids = ("session_id", "invocation_id", "event_id")
            copies += [row | {key: f"{row[key]}-{number}" for key in ids} for row in rows if row not in lost]
    statuses = score(write_lines("lossy.jsonl", copies)).statuses
    assert len(statuses) > 100 and set(statuses.values()) == {"fail", "error"}


def test_rows_in_any_order_in_any_file_and_sent_twice(left_behind, score):
    left_behind("google")
    rows, always = read_lines("rows.jsonl")[::-1], [{"max_tool_calls": 3}]
    files = [write_lines(f"{n}.json", part) for n, part in enumerate((rows[::2], rows[1::2], rows[::3]))]
    assert score(*files, always=always).statuses == score("spans.jsonl", always=always).statuses


def test_rows_in_whole_seconds_must_be_in_order(project, left_behind, score):
    left_behind("google")
    rows = [row | {"timestamp": "2026-03-01 09:00:00"} for row in rows_of("aside")]
    name = project.write("query.json", sorted(rows, key=lambda row: row["event_type"]))
    score(name).expect(3, "ORDER BY timestamp")


@pytest.mark.parametrize(
    ("kind", "content", "check"),
    [
        ("AGENT_RESPONSE", {"response": "text: 'It has...[TRUNCATED]'"}, SHIPPED),
        ("AGENT_RESPONSE", "[FORMATTER_FAILED]", SHIPPED),
        (
            "TOOL_STARTING",
            {"tool": "find_order", "args": {"order": "[REDACTED]"}},
            {"called": {"find_order": {"order": "ORD-1"}}},
        ),
        ("USER_MESSAGE_RECEIVED", {"text_summary": "as...[TRUNCATED]"}, ASKED_FOR),
    ],
)
def test_what_the_plugin_left_out_of_a_row(left_behind, score, kind, content, check):
    left_behind("google")
    score("rows.jsonl", "--id", "aside", always=[check]).expect(0)
    changed = {"content": content, "content_parts": []}
    rows = [row | changed if row["event_type"] == kind else row for row in rows_of("aside")]
    score(write_lines("cut.jsonl", rows), always=[check]).expect(3, f"a {kind} row")


def test_rows_hold_the_user_and_the_state(left_behind, score):
    left_behind("google")
    require = "user_id == 'ada' && state.looked_at == '{}'"
    for order, code in (("ORD-1", 0), ("ORD-2", 1)):
        rule = {"rule": {"each": "drop_table", "require": require.format(order)}}
        score("rows.jsonl", "--app", "shop", "--id", "wipe", always=[rule]).expect(code)


def test_an_older_plugins_rows_have_no_schemas_and_no_final_replies(left_behind, score):
    left_behind("google")
    rows = [row for row in rows_of("handover") + rows_of("redacted") if row["event_type"] != "AGENT_RESPONSE"]
    for attributes in (row["attributes"] for row in rows):
        attributes |= {"adk": None, "tools": [tool["name"] for tool in attributes.get("tools", ())]}
    name = write_lines("old.jsonl", rows)
    score(name, "--id", "handover", always=[{"said": "Billing here."}]).expect(0)
    score(name, "--id", "handover", always=[{"valid_arguments": True}]).expect(3, "do not hold the tools' schemas")
    score(name, "--id", "redacted", "--agent", "desk").expect(3, "no AGENT_RESPONSE row")


def test_a_ban_does_not_fail_on_words_that_the_user_may_not_have_seen(left_behind, score):
    left_behind("google")
    score("rows.jsonl", "--id", "aside").expect(1)
    score("rows.jsonl", "--id", "aside", "--agent", "desk").expect(3, "a callback of desk may have changed")
    rows = rows_of("aside")
    for row in (row for row in rows if row["event_type"] == "LLM_RESPONSE"):
        row["attributes"]["usage_metadata"]["thoughts_token_count"] = 9
    score(write_lines("thinking.jsonl", rows)).expect(3, "a model's thoughts")


def test_openinference_shows_that_a_callback_replaced_the_last_reply(project, left_behind, score):
    left_behind("openinference")
    trace = next(span["traceId"] for span in exports.spans() if "hush-hush" in json.dumps(span))
    spans = [span for span in exports.spans() if span["traceId"] == trace]
    name = project.write("turn.json", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    score(name).expect(3, "a callback or a custom agent wrote it")
