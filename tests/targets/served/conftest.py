"""One server for all of these tests."""

import json
import os

import pytest

from tests.support.agent_kinds import KINDS, source
from tests.targets.served.servers import ApiServer, Gateway, wait_until

SHOP = "from tests.targets.served.shop import build\nroot_agent = build()\n"


def script(*steps):
    return json.dumps(steps)


def eval_set(message, **session):
    """One case in ADK's form, which expects the answer "Done." and the calls of its script."""
    uses = [{"name": name, "args": args} for step in json.loads(message) for name, args in step.items()]
    turn = {
        "user_content": {"role": "user", "parts": [{"text": message}]},
        "intermediate_data": {"tool_uses": uses},
        "final_response": {"parts": [{"text": "Done."}]},
    }
    case = {"eval_id": "a", "conversation": [turn], "session_input": {"app_name": "shop", "user_id": "user", **session}}
    return {"eval_set_id": "set", "eval_cases": [case]}


@pytest.fixture(scope="package")
def api_server(tmp_path_factory):
    sources = {"shop": SHOP, "broken": "raise ImportError('no such module')\n"}
    sources |= {f"{kind}_shop": source(kind) for kind in KINDS}
    server = ApiServer(tmp_path_factory.mktemp("served"), sources)
    try:
        wait_until(server.is_up)
        yield server
    finally:
        server.close()


@pytest.fixture
def server(api_server, project):
    """No test may leave a session on it."""
    os.environ["NO_PROXY"] = "127.0.0.1"
    yield api_server
    left = api_server.sessions
    for user, session in left:
        api_server.http.delete(f"/apps/shop/users/{user}/sessions/{session}")
    assert left == []


@pytest.fixture
def gateway(server):
    gateway = Gateway(server)
    yield gateway
    gateway.close()


@pytest.fixture
def evaluate(project, server):
    def evaluate(cases, *flags, url=server.url, app="shop"):
        suite = project.write("suite.json", {"cases": cases} if isinstance(cases, list) else cases)
        return project.run("eval", url, suite, "--app", app, *flags)

    return evaluate
