"""The real writers of BigQuery rows, Cloud Trace and OpenInference spans, with Google's clients replaced by mocks."""

import json
from pathlib import Path
from unittest import mock

from opentelemetry import trace
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

JSON_COLUMNS = ("content", "attributes", "latency_ms")


def bigquery_plugin(path):
    """ADK's plugin. The rows that it sends are appended to the file as `bq extract` writes them."""
    import pyarrow
    from google.adk.plugins import bigquery_agent_analytics_plugin as module
    from google.auth.credentials import AnonymousCredentials

    async def replies(requests):
        async for request in requests:
            sent = request.arrow_rows
            schema = pyarrow.ipc.read_schema(pyarrow.py_buffer(sent.writer_schema.serialized_schema))
            batch = pyarrow.ipc.read_record_batch(pyarrow.py_buffer(sent.rows.serialized_record_batch), schema)
            with Path(path).open("a") as file:
                file.writelines(json.dumps(extracted(row)) + "\n" for row in batch.to_pylist())
            yield mock.Mock(error=None)

    writer = mock.AsyncMock()
    writer.append_rows.side_effect = lambda requests, **_: replies(requests)
    mock.patch("google.auth.default", side_effect=AssertionError("no test may look for credentials")).start()
    mock.patch("google.cloud.bigquery.Client").start()
    mock.patch.object(module, "BigQueryWriteAsyncClient", return_value=writer).start()
    config = module.BigQueryLoggerConfig(create_views=False, auto_schema_upgrade=False)
    return module.BigQueryAgentAnalyticsPlugin("acme", "logs", config=config, credentials=AnonymousCredentials())


def extracted(row):
    row |= {name: json.loads(row[name]) for name in JSON_COLUMNS if row[name] is not None}
    row["timestamp"] = row["timestamp"].strftime("%Y-%m-%d %H:%M:%S.%f UTC")
    return {name: value for name, value in row.items() if value is not None}


class CloudTrace:
    """Takes what Google's exporter sends to version 2 of the API, and saves it as version 1 lists it."""

    def __init__(self):
        from opentelemetry.exporter.cloud_trace import CloudTraceSpanExporter

        self.traces = {}
        trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(CloudTraceSpanExporter("acme", client=self)))

    def batch_write_spans(self, request):
        from google.cloud.trace_v1 import TraceSpan

        for span in request.spans:
            labels = {key: label(value) for key, value in span.attributes.attribute_map.items()}
            if span.status.code:
                labels |= {"g.co/status/code": str(span.status.code), "g.co/status/message": span.status.message}
            ids = {"span_id": int(span.span_id, 16), "parent_span_id": int(span.parent_span_id or "0", 16)}
            times = {"start_time": span.start_time, "end_time": span.end_time}
            listed = TraceSpan(name=span.display_name.value, labels=labels, **ids, **times)
            self.traces.setdefault(span.name.split("/")[3], []).append(listed)

    def save(self, path):
        from google.cloud.trace_v1 import ListTracesResponse, Trace

        traces = [Trace(project_id="acme", trace_id=name, spans=spans) for name, spans in self.traces.items()]
        Path(path).write_text(ListTracesResponse.to_json(ListTracesResponse(traces=traces)))


def label(value):
    if "string_value" in value:
        return value.string_value.value
    return json.dumps(value.int_value if "int_value" in value else value.bool_value)


def instrument_with_openinference():
    from openinference.instrumentation.google_adk import GoogleADKInstrumentor

    GoogleADKInstrumentor().instrument(tracer_provider=trace.get_tracer_provider())
