"""Reading from Google Cloud's services, through the real clients and stand-ins for the services."""

import asyncio
import json
import pickle
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from google.adk.sessions import Session

from adk_edd.targets.past.conversation import reopened
from adk_edd.targets.past.target import ConversationFilter, open_past
from tests.support import cloud_services
from tests.support.cloud_services import ENGINE, page
from tests.support.exports import read_lines
from tests.support.help_desk import TALKS

TABLE = "bigquery://acme/logs/agent_events"


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch):
    def refuse(*args, **kwargs):
        raise RuntimeError("Your default credentials were not found.")

    monkeypatch.setattr("google.auth.default", refuse)


@pytest.fixture
def serve(left_behind, monkeypatch):
    left_behind("google")
    with ExitStack() as stack:

        def serve(service):
            service.connect(monkeypatch, stack.enter_context(cloud_services.serving(service)))
            return service

        yield serve


def sessions():
    return [Session.model_validate_json(Path("sessions", f"{name}.session.json").read_text()) for name in TALKS]


def test_a_bigquery_table_is_read_to_its_last_page_with_no_query(serve, score):
    table = serve(cloud_services.BigQuery(read_lines("rows.jsonl")))
    assert score(TABLE).expect(1).statuses == score("rows.jsonl").statuses
    assert len(table.rows) > 300 and table.queries == []
    score("bigquery://acme/logs/other").expect(2, "bigquery://acme/logs/other: cannot read it", "404")


def test_filters_go_to_bigquery_as_parameters_and_keep_whole_conversations(serve, score):
    rows = read_lines("rows.jsonl")
    first_turn = next(row["invocation_id"] for row in rows if row["session_id"] == "leak")
    for row in rows:
        if row["session_id"] == "wipe" or row["invocation_id"] == first_turn:
            row["timestamp"] = "2020" + row["timestamp"][4:]
    table = serve(cloud_services.BigQuery(rows))
    statuses = score(TABLE, "--since", "1d").statuses
    assert statuses["leak"] == "fail" and statuses.keys() == TALKS.keys() - {"wipe"}
    assert score(TABLE, "--id", "inner_wipe").statuses == {"inner_wipe": "fail"}
    assert len(table.found) < 40 and "inner_wipe" not in table.queries[-1]


def test_cloud_trace_is_read_to_its_last_page(serve, score):
    service = serve(cloud_services.CloudTrace(json.loads(Path("cloud_trace.json").read_text())["traces"]))
    assert score("cloudtrace://acme?filter=span:invoke_agent").expect(1).statuses == score("spans.jsonl").statuses
    assert len(service.queries) > 3 and {query["filter"] for query in service.queries} == {"span:invoke_agent"}


def test_agent_engine_as_a_service_and_as_saved_pages(project, serve, score):
    engine, expected = serve(cloud_services.AgentEngine()), score("sessions").statuses
    asyncio.run(engine.store(sessions()))
    assert score(f"agentengine://{ENGINE}").expect(1).statuses == expected
    assert engine.methods == {"GET"}

    for name in TALKS:
        for start in range(0, len(engine.events[name]), 3):
            project.write(
                f"pages/{name}-{start}.json", page("sessionEvents", engine.events[name], {"pageToken": start}, 3)
            )
    assert score("pages").statuses == expected
    rule = [{"rule": {"each": "drop_table", "require": "state.looked_at == 'ORD-1'"}}]
    score("pages", "--id", "wipe", always=rule).expect(3, "do not hold the session's state")
    score("pages", project.write("one.json", engine.sessions["wipe"]), "--id", "wipe", always=rule).expect(0)

    Path("pages/wipe-6.json").unlink()
    assert score("pages").expect(1, "this page has a next page").statuses == expected | {"wipe": "error"}

    # An older ADK stores only the fields that the API defines.
    events = [event | {"rawEvent": None} for name in TALKS for event in engine.events[name]]
    assert score(project.write("old.json", {"sessionEvents": events})).statuses == expected


def test_firestore_needs_an_app_and_can_be_read_in_a_worker(left_behind, score, monkeypatch):
    left_behind("google")
    client = cloud_services.Firestore.holding(sessions())
    monkeypatch.setattr("google.cloud.firestore.AsyncClient", lambda project, database: client)
    score("firestore://acme").expect(2, "give --app")
    assert score("firestore://acme", "--app", "shop").expect(1).statuses == score("sessions").statuses

    async def answers():
        sources, choice = ["firestore://acme", "rows.jsonl"], ConversationFilter("shop", ids=("aside",))
        async with open_past(sources, choice, None, print) as target:
            copies = pickle.loads(pickle.dumps(list(target.conversations.values())))
            async with reopened(copies):
                return [(await copy.read(None)).answer for copy in copies]

    assert asyncio.run(answers()) == ["It has shipped."] * 2


@pytest.mark.parametrize(
    ("uri", "module", "package"),
    [
        (TABLE, "google.cloud.bigquery", "google-cloud-bigquery"),
        ("cloudtrace://acme", "google.cloud.trace_v1", "google-cloud-trace"),
        ("firestore://acme", "google.cloud.firestore", "google-cloud-firestore"),
        (f"agentengine://{ENGINE}", "google.adk.dependencies._agentplatform", "google-adk[gcp]"),
    ],
)
def test_a_missing_client_says_what_to_install(score, monkeypatch, uri, module, package):
    monkeypatch.delattr(module, raising=False)
    monkeypatch.setitem(sys.modules, module, None)
    score(uri, "--app", "shop").expect(2, f"pip install '{package}'")


@pytest.mark.parametrize(
    ("uri", "why"),
    [
        ("bigquery://acme/logs/t` WHERE 1", "write it as bigquery://PROJECT/DATASET/TABLE"),
        ("cloudtrace://ada:hunter2@acme", "write it as cloudtrace://PROJECT"),
        ("agentengine://ada:hunter2@acme", "write it as agentengine://projects/"),
        ("firestore://", "write it as firestore://PROJECT"),
        (TABLE, "default credentials were not found"),
    ],
)
def test_refusals(score, uri, why):
    assert "hunter2" not in score(uri, "--app", "shop").expect(2, why).output
