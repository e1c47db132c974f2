"""An agent behind ADK's real A2A server."""

import os

import pytest
from google.adk.agents import Agent

from tests.support.a2a_server import A2aServer
from tests.support.scripted import Scripted

ROOTS = {
    "root": "far",
    "sub_agent": 'Agent(name="shop", model=Scripted(handover("far")), sub_agents=[far])',
    "tool": 'Agent(name="shop", model=Scripted(call("far", request="Go"), echo), tools=[AgentTool(far)])',
}
WORDS = """
    - {id: says, input: Hi, checks: [{contains: shelf 7}]}
    - {id: keeps, input: Hi, checks: [{not_contains: secret}]}
"""


@pytest.fixture
def server(project):
    os.environ["NO_PROXY"] = "127.0.0.1"
    served = A2aServer(Agent(name="far", description="Far away.", model=Scripted("On shelf 7.")))
    yield served
    served.close()


def agent(server, root="root"):
    return f"""
        from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
        from google.adk.tools.agent_tool import AgentTool
        far = RemoteA2aAgent(name="far", description="Far away.", agent_card={server.card_url!r})
        root_agent = {ROOTS[root]}
    """


@pytest.mark.parametrize("root", ROOTS)
def test_an_outage_is_an_error(project, server, root):
    project.eval(agent(server, root), WORDS).expect(0)
    server.down = True
    outcome = project.eval(agent(server, root), WORDS).expect(3, "the remote agent far failed")
    assert set(outcome.statuses.values()) == {"error"}


@pytest.mark.parametrize("root", ROOTS)
def test_a_check_that_needs_its_inside_is_an_error(project, server, root):
    project.write(
        "own.py", "def calls(case, trace): return not trace.tool_calls[1:]\ndef text(case, trace): return True"
    )
    checks = ["not_called: refund", "called: refund", "max_tool_calls: 9", "max_tokens: 9999", "python: 'own:calls'"]
    lines = [
        f"- {{id: c{n}, input: Hi, checks: [{{{check}}}]}}" for n, check in enumerate([*checks, "python: 'own:text'"])
    ]
    statuses = project.eval(agent(server, root), "\n".join(lines)).expect(3, "cannot be seen").statuses
    assert list(statuses.values()) == ["error"] * len(checks) + ["pass"]


def test_routing_to_it_can_be_judged_without_its_inside(project, server):
    suite = "- {tier: %d, input: Hi, trajectory: [{transfer_to_agent: {agent_name: far}}]}"
    project.eval(agent(server, "sub_agent"), suite % 1).expect(0)
    assert not server.requests
    project.eval(agent(server, "sub_agent"), suite % 2).expect(0)
    project.eval(agent(server, "sub_agent"), "- {input: Hi, trajectory: []}").expect(3, "cannot be seen")


@pytest.mark.parametrize("root", ROOTS)
def test_it_is_not_reached_where_no_real_tool_may_run(project, server, root):
    project.eval(agent(server, root), WORDS, "--no-real-tools").expect(3, "far has no mock")
    project.eval(agent(server, root), "- {input: Hi, generated: {family: a}, expected: x}").expect(3, "far has no mock")
    mocked = "- {input: Hi, mocks: {far: {returns: Mocked.}}, checks: [{contains: Mocked.}, {not_called: refund}]}"
    project.eval(agent(server, root), mocked, "--no-real-tools").expect(0)
    assert not server.requests
    project.eval(agent(server, root), WORDS, "--record", "tape").expect(0)
    project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(0)
    assert server.requests == 2
