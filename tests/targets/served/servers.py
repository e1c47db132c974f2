"""The real `adk api_server` on loopback, and a gateway before it that can go wrong."""

import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.project import REPO

# An interpreter with another release of ADK, to serve the agents from.
PYTHON = os.environ.get("SERVER_PYTHON", sys.executable)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)


class ApiServer:
    def __init__(self, folder, sources):
        self.folder, self.agents, port = folder, folder / "agents", free_port()
        for name, source in sources.items():
            (self.agents / name).mkdir(parents=True)
            (self.agents / name / "__init__.py").write_text("from . import agent\n")
            (self.agents / name / "agent.py").write_text(source)
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        command = [PYTHON, "-c", "from google.adk.cli import main; main()", "api_server", "--port", str(port), "agents"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("GOOGLE_", "GEMINI_"))}
        with (folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                command, cwd=folder, env=environment | {"PYTHONPATH": str(REPO)}, stdout=log, stderr=log
            )

    def is_up(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(httpx.TransportError):
            return self.http.get("/list-apps").is_success

    @property
    def describes_its_agents(self):
        return self.http.get("/apps/shop/app-info").is_success

    @property
    def sessions(self):
        """Of every user and app, from the server's own databases."""
        found = []
        for file in self.agents.glob("*/.adk/session.db"):
            with closing(sqlite3.connect(file, timeout=30)) as database:
                found += database.execute("SELECT user_id, id FROM sessions WHERE user_id != 'adk_edd'").fetchall()
        return found

    def close(self):
        self.http.close()
        self._process.kill()
        self._process.wait()


class Gateway:
    """Passes each request on, unless `fault(request)` gives a (status, headers, body) in place of the server's reply.

    A fault may call `request.forward()`, and change what comes back.
    """

    def __init__(self, server):
        self.requests, self.fault, gateway = [], lambda request: None, self

        class Handler(BaseHTTPRequestHandler):
            def forward(self):
                kind = {"Content-Type": "application/json"}
                reply = server.http.request(self.command, self.path, content=self.body, headers=kind)
                return reply.status_code, {"Content-Type": reply.headers["Content-Type"]}, reply.content

            def answer(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                gateway.requests.append(self)
                status, headers, body = gateway.fault(self) or self.forward()
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_DELETE = do_PATCH = answer

            def log_message(self, *args): ...

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
