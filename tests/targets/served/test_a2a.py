"""The manual's wrapper for an agent that is served over A2A."""

import os
import re

from google.adk.agents import Agent

from tests.support.a2a_server import A2aServer
from tests.support.project import REPO
from tests.support.scripted import Scripted


def test_the_wrapper_as_the_manual_has_it(project):
    os.environ["NO_PROXY"] = "127.0.0.1"
    [wrapper] = re.findall(
        r"```python\n(.*?)```", (REPO / "docs/reference/served.md").read_text(encoding="utf-8"), re.DOTALL
    )
    checks = {"pass": {"contains": "shelf 7"}, "fail": {"contains": "shelf 8"}, "error": {"not_called": "wipe"}}
    suite = project.write("suite.json", [{"id": id, "input": "Hi", "checks": [check]} for id, check in checks.items()])
    server = A2aServer(Agent(name="far", description="Far away.", model=Scripted("On shelf 7.")))
    try:
        project.write("far_shop/agent.py", re.sub(r'http://[^"]+', server.card_url, wrapper))
        assert project.run("eval", "far_shop", suite).statuses == {status: status for status in checks}
    finally:
        server.close()
