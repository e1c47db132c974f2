"""An agent at work on ADK's own Runner, with nothing of ours in it, leaving session files and spans behind.

python -m tests.support.production AGENT_DIR TALKS.json [SESSION_URI]

TALKS.json maps a session's id to its `state` and its `turns`: texts, or true and false to answer a confirmation.
WRITERS=google in the environment also leaves `rows.jsonl` and `cloud_trace.json`, and WRITERS=openinference changes
the spans to OpenInference's.
It is a process of its own, since a tracer provider can be set only once.
"""

import asyncio
import contextlib
import importlib
import json
import logging
import os
import sys
from pathlib import Path

from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.apps import App
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

from tests.support import cloud_writers


def service_at(uri):
    if uri.startswith("sqlite:"):
        from google.adk.sessions.sqlite_session_service import SqliteSessionService

        return SqliteSessionService(uri)
    from google.adk.sessions import DatabaseSessionService

    return DatabaseSessionService(uri)


def message(turn, events):
    if isinstance(turn, str):
        return types.UserContent(turn)
    asked = [call for event in events for call in event.get_function_calls()][-1]
    reply = types.FunctionResponse(id=asked.id, name=asked.name, response={"confirmed": turn})
    return types.UserContent(types.Part(function_response=reply))


async def talk(agent, service, name, turns, state=None, streamed=False, plugins=()):
    runner = Runner(app=App(name="shop", root_agent=agent, plugins=list(plugins)), session_service=service)
    await service.create_session(app_name="shop", user_id="ada", session_id=name, state=state)
    events, config = [], RunConfig(streaming_mode=StreamingMode.SSE if streamed else StreamingMode.NONE)
    for turn in turns:
        with contextlib.suppress(Exception):  # as a server goes on after one request has failed
            sent = {"new_message": message(turn, events), "run_config": config}
            async for event in runner.run_async(user_id="ada", session_id=name, **sent):
                events.append(event)
    return await service.get_session(app_name="shop", user_id="ada", session_id=name)


def export_spans(path):
    try:
        from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter

        exporter = FileSpanExporter(path)
    except ImportError:  # an older ADK pins an OpenTelemetry that has no file exporter
        exporter = ProtobufAsJson(path)
    provider = TracerProvider()
    # Small batches, so that one trace is spread over several lines.
    provider.add_span_processor(BatchSpanProcessor(exporter, 10**6, max_export_batch_size=7))
    trace.set_tracer_provider(provider)


class ProtobufAsJson(SpanExporter):
    def __init__(self, path):
        self.path = Path(path)

    def export(self, spans):
        from google.protobuf.json_format import MessageToDict
        from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

        with self.path.open("a") as file:
            print(json.dumps(MessageToDict(encode_spans(spans))), file=file)


async def main(folder, talks, uri=None):
    logging.disable(logging.CRITICAL)
    export_spans("spans.jsonl")
    writers = os.environ.get("WRITERS")
    plugins = [cloud_writers.bigquery_plugin("rows.jsonl")] if writers == "google" else []
    cloud_trace = cloud_writers.CloudTrace() if writers == "google" else None
    if writers == "openinference":
        cloud_writers.instrument_with_openinference()
    sys.path.insert(0, "")
    module = importlib.import_module(f"{folder}.agent")
    service = service_at(uri) if uri else InMemorySessionService()
    Path("sessions").mkdir(exist_ok=True)
    for name, given in json.loads(Path(talks).read_text()).items():
        agent = module.build(name) if hasattr(module, "build") else module.root_agent
        session = await talk(agent, service, name, **given, plugins=plugins)
        # As `adk run --save_session` writes it.
        Path("sessions", f"{name}.session.json").write_text(session.model_dump_json(exclude_none=True, by_alias=True))
    for plugin in plugins:
        await plugin.shutdown()
    if cloud_trace:
        cloud_trace.save("cloud_trace.json")
    if hasattr(service, "close"):
        await service.close()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
