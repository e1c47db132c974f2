"""Stand-ins for Google Cloud's services. Google's real clients talk to them on loopback, with no real credentials."""

import json
import re
import sqlite3
import threading
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import sqlglot
from google.auth.credentials import AnonymousCredentials

from tests.support.cloud_writers import JSON_COLUMNS

ENGINE = "projects/acme/locations/us-central1/reasoningEngines/42"


@contextmanager
def serving(answer):
    """Yields the server's host and port. `answer` takes a method, a path, a query and a body, and None is a 404."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
            reply = answer(self.command, url.path, dict(parse_qsl(url.query)), json.loads(body or "{}"))
            data = json.dumps({"error": {"code": 404, "message": "Not found"}} if reply is None else reply).encode()
            self.send_response(404 if reply is None else 200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def page(key, items, query, size, token="nextPageToken"):
    start = int(query.get("pageToken") or 0)
    return {key: items[start : start + size]} | ({token: str(start + size)} if items[start + size :] else {})


class BigQuery:
    """Holds the table acme.logs.agent_events, and runs queries on it in SQLite."""

    def __init__(self, rows):
        self.rows, self.queries, self.found, self.job = rows, [], [], None
        texts = "event_id event_type agent session_id invocation_id user_id trace_id span_id parent_span_id"
        kinds = dict.fromkeys([*texts.split(), "error_message"], "STRING") | dict.fromkeys(JSON_COLUMNS, "JSON")
        self.kinds = kinds | {"timestamp": "TIMESTAMP", "is_truncated": "BOOLEAN", "content_parts": "RECORD"}
        self.part_keys = ("mime_type", "text", "part_attributes")
        parts = {"mode": "REPEATED", "fields": [{"name": key, "type": "STRING"} for key in self.part_keys]}
        fields = [{"name": n, "type": t} | (parts if t == "RECORD" else {}) for n, t in self.kinds.items()]
        self.schema = {"fields": fields}

    def connect(self, monkeypatch, host):
        from google.cloud import bigquery

        options = {"credentials": AnonymousCredentials(), "client_options": {"api_endpoint": f"http://{host}"}}
        monkeypatch.setattr(bigquery, "Client", partial(bigquery.Client, **options))

    def __call__(self, method, path, query, body):
        if path.endswith("/datasets/logs/tables/agent_events"):
            reference = {"projectId": "acme", "datasetId": "logs", "tableId": "agent_events"}
            return {"tableReference": reference, "schema": self.schema, "type": "TABLE"}
        if path.endswith("/agent_events/data"):
            return self.listing(self.rows, query)
        if method == "POST" and path.endswith("/jobs"):
            self.found, self.job = self.run(body["configuration"]["query"]), body | {"status": {"state": "DONE"}}
            return self.job
        if "/queries/" in path:
            done = {"jobComplete": True, "jobReference": self.job["jobReference"], "schema": self.schema}
            return done | self.listing(self.found, query)
        return self.job if "/jobs/" in path else None

    def run(self, job):
        self.queries.append(job["query"])
        given = {parameter["name"]: parameter["parameterValue"] for parameter in job["queryParameters"]}
        values = {
            "since": given.get("since", {}).get("value"),
            "ids": json.dumps([item["value"] for item in given.get("ids", {}).get("arrayValues", ())]),
        }
        assert sqlglot.parse_one(job["query"], "bigquery").key == "select"
        query = job["query"].replace("UNNEST(@ids)", "(SELECT value FROM json_each(@ids))")
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE TABLE `acme.logs.agent_events` (number, timestamp, session_id, trace_id)")
            rows = [(n, row["timestamp"], row["session_id"], row["trace_id"]) for n, row in enumerate(self.rows)]
            database.executemany("INSERT INTO `acme.logs.agent_events` VALUES (?, ?, ?, ?)", rows)
            return [self.rows[found[0]] for found in database.execute(query, values)]

    def listing(self, rows, query):
        listed = page("rows", rows, query, 100, "pageToken")
        cells = [{"f": [{"v": self.cell(row.get(n), t)} for n, t in self.kinds.items()]} for row in listed["rows"]]
        return listed | {"rows": cells, "totalRows": str(len(rows))}

    def cell(self, value, kind):
        if kind == "RECORD":
            return [{"v": {"f": [{"v": part[key]} for key in self.part_keys]}} for part in value]
        if kind == "TIMESTAMP":
            return str(round(datetime.fromisoformat(value.replace(" UTC", "Z")).timestamp() * 1e6))
        return value if value is None or kind == "STRING" else json.dumps(value)


class CloudTrace:
    def __init__(self, traces):
        self.traces, self.queries = traces, []

    def connect(self, monkeypatch, host):
        from google.cloud import trace_v1
        from google.cloud.trace_v1.services.trace_service.transports import TraceServiceRestTransport

        transport = TraceServiceRestTransport(host=host, credentials=AnonymousCredentials(), url_scheme="http")
        monkeypatch.setattr(trace_v1, "TraceServiceClient", partial(trace_v1.TraceServiceClient, transport=transport))

    def __call__(self, method, path, query, body):
        self.queries.append(query)
        return page("traces", self.traces, query, 5) if (method, path) == ("GET", "/v1/projects/acme/traces") else None


class AgentEngine:
    """Stores the events that ADK's service appends, and lists them as the REST API does."""

    def __init__(self):
        self.sessions, self.events, self.methods = {}, {}, set()

    def connect(self, monkeypatch, host):
        import agentplatform
        from google.oauth2.credentials import Credentials

        def client(project, location, http_options):
            options = {"credentials": Credentials("none"), "http_options": {"base_url": f"http://{host}"}}
            return real(project=project, location=location, **options)

        real = agentplatform.Client
        monkeypatch.setattr(agentplatform, "Client", client)

    async def store(self, sessions):
        from google.adk.sessions import Session, VertexAiSessionService

        service = VertexAiSessionService("acme", "us-central1", "42")
        for session in sessions:
            name, updated = f"{ENGINE}/sessions/{session.id}", datetime.fromtimestamp(session.last_update_time)
            own = {"userId": session.user_id, "sessionState": session.state}
            self.sessions[session.id] = own | {"name": name, "updateTime": updated.astimezone().isoformat()}
            growing = Session(id=session.id, app_name="shop", user_id=session.user_id)
            for event in session.events:
                await service.append_event(growing, event)
        self.methods.clear()

    def __call__(self, method, path, query, body):
        self.methods.add(method)
        if not (found := re.search(r"reasoningEngines/42/sessions(?:/(\w+)(/events|:appendEvent)?)?$", path)):
            return None
        name, events = found[1], self.events.setdefault(found[1], [])
        if found[2] == ":appendEvent":
            events.append(body | {"name": f"{ENGINE}/sessions/{name}/events/{len(events)}"})
            return {}
        if found[2]:
            return page("sessionEvents", events, query, 3)
        return self.sessions.get(name) if name else page("sessions", list(self.sessions.values()), query, 5)


class Firestore:
    """Takes the place of Firestore's client, with documents at the paths where ADK's service keeps them."""

    def __init__(self, documents, path=()):
        self.documents, self.path = documents, path

    @classmethod
    def holding(cls, sessions):
        documents = {}
        for session in sessions:
            path = ("adk-session", session.app_name, "users", session.user_id, "sessions", session.id)
            names = {"id": session.id, "appName": session.app_name, "userId": session.user_id}
            documents[path] = names | {"state": json.dumps(session.state), "updateTime": session.last_update_time}
            for event in session.events:
                documents[*path, "events", event.id] = {"event_data": event.model_dump(mode="json", exclude_none=True)}
        return cls(documents)

    def collection(self, name):
        return Firestore(self.documents, (*self.path, name))

    document = collection_group = collection

    def where(self, filter):
        kept = {path: data for path, data in self.documents.items() if data.get(filter.field_path) == filter.value}
        return Firestore(kept, self.path)

    def order_by(self, field):
        return self

    async def get(self):
        if len(self.path) % 2 == 0:
            return self
        return [Firestore(self.documents, path) for path in self.documents if path[:-1][-len(self.path) :] == self.path]

    async def get_all(self, references):
        for reference in references:
            yield reference

    @property
    def exists(self):
        return self.path in self.documents

    def to_dict(self):
        return self.documents.get(self.path)
