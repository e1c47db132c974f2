"""Every kind of ADK agent runs as it would under ADK's own Runner."""

import pytest

from tests.support.releases import needs
from tests.support.sources import FINDER, TOOLS, asks_clerk, with_mcp

STEPS = """
finder = Agent(name="finder", model=Scripted(call("find", title="Dune"), "Found."), tools=[find])
buyer = Agent(name="buyer", model=Scripted(call("order", title="Dune"), "Ordered."), tools=[order])
"""
PLUGIN = """
from google.adk.apps import App
from google.adk.plugins import BasePlugin

class Watch(BasePlugin):
    async def before_tool_callback(self, *, tool, tool_args, tool_context):
        note(f"saw {tool.name}")
        return {"blocked": True} if tool.name == "find" else None

app = App(name="shop", root_agent=root_agent, plugins=[Watch(name="watch")])
"""
CONFIRMS = """
from google.adk.tools import FunctionTool
model = Scripted(call("order", title="Dune"), echo)
root_agent = Agent(name="shop", model=model, tools=[FunctionTool(order, require_confirmation=True)])
"""


def test_an_apps_plugins_are_honoured(project):
    outcome = project.eval([FINDER, PLUGIN], "cases: [{input: Hi, checks: [{contains: blocked}]}]").expect(0)
    assert project.notes == ["saw find"]
    assert outcome.calls()[0]["result"] == {"blocked": True}


@pytest.mark.parametrize(("include", "notes"), [(True, ["saw clerk", "saw stock"]), (False, ["saw clerk"])])
def test_plugins_enter_an_agent_tool_only_if_it_says_so(project, include, notes):
    project.eval([asks_clerk(include), PLUGIN], "cases: [{input: Hi, checks: [{called: stock}]}]").expect(0)
    assert project.notes == [*notes, "stock"]


def test_a_handover_counts_only_where_listed(project):
    root = 'root_agent = Agent(name="shop", model=Scripted(handover("buyer")), sub_agents=[finder, buyer])'
    suite = """
        cases:
          - {id: unlisted, input: Hi, trajectory: [order], expected: Ordered.}
          - {id: listed, input: Hi, trajectory: [{transfer_to_agent: {agent_name: buyer}}, order]}
          - {id: wrong, input: Hi, trajectory: [{transfer_to_agent: {agent_name: finder}}, order]}
    """
    outcome = project.eval([TOOLS, STEPS, root], suite).expect(1)
    assert outcome.statuses == {"unlisted": "pass", "listed": "pass", "wrong": "fail"}
    assert [call["agent"] for call in outcome.calls("listed")] == ["shop", "buyer"]


@pytest.mark.parametrize(
    "root",
    [
        'SequentialAgent(name="shop", sub_agents=[finder, buyer])',
        'ParallelAgent(name="shop", sub_agents=[finder, buyer])',
        'LoopAgent(name="shop", sub_agents=[finder, buyer], max_iterations=2)',
        pytest.param('Workflow(name="shop", edges=[("START", finder, buyer)])', marks=needs("workflows")),
    ],
    ids=lambda root: root.partition("(")[0],
)
def test_workflow_agents_are_traced_and_mocked(project, root):
    imports = "from google.adk.agents import *\nfrom adk_edd.adk.compat import Workflow"
    suite = """
        mocks: {find: {returns: {found: mock}}}
        cases: [{input: Hi, checks: [{called: find}, {called: order}], final_state: {cart: [Dune]}}]
    """
    outcome = project.eval([imports, TOOLS, STEPS, f"root_agent = {root}"], suite).expect(0)
    assert {(call["agent"], call["name"]) for call in outcome.calls()} == {("finder", "find"), ("buyer", "order")}
    assert project.notes == ["order Dune"]
    assert outcome.turn()["answer"] == ("Found.\nOrdered." if "Parallel" in root else "Ordered.")


def test_a_real_mcp_server(project):
    suite = "cases:\n" + "".join(f"- {{input: Hi {n}, checks: [{{contains: shelf 7}}]}}\n" for n in range(6))
    agent = project.agent(with_mcp('Scripted(call("shelf", title="Dune"), echo)'))
    outcome = project.spawn("eval", agent, project.write("suite.yaml", suite)).expect(0)
    assert outcome.json["summary"]["pass"] == 6
    assert "Traceback" not in outcome.output


def test_an_mcp_server_that_dies_is_not_the_agents_fault(project):
    suite = """
        cases:
          - {id: before, input: '[{"shelf": {"title": "Dune"}}]', checks: [{called: shelf}]}
          - {id: during, input: '[{"die": {}}]', checks: [{not_called: shelf}]}
          - {id: after, input: '["Hello"]', checks: [{not_called: shelf}]}
    """
    outcome = project.eval(with_mcp("Scripted(obey)"), suite, "--parallelism", "1").expect(3)
    assert outcome.statuses == {"before": "pass", "during": "error", "after": "error"}


@pytest.mark.parametrize(("confirm", "notes"), [("true", ["order Dune"]), ("false", [])])
def test_confirmation(project, confirm, notes):
    suite = f"cases: [{{turns: [{{input: Order Dune, trajectory: [order]}}, {{confirm: {confirm}}}]}}]"
    outcome = project.eval([TOOLS, CONFIRMS], suite).expect(0)
    assert project.notes == notes
    assert ("ordered" in outcome.turn()["answer"]) == bool(notes)


def test_confirming_when_nothing_was_asked_fails(project):
    project.eval(FINDER, "cases: [{turns: [{input: Hi, trajectory: [find]}, {confirm: true}]}]").expect(1, "confirm")


def test_state_artifacts_and_memory_last_for_a_case_and_no_longer(project):
    agent = """
        from google.genai import types

        async def visit(tool_context):
            state, files = tool_context.state, await tool_context.list_artifacts()
            memories = (await tool_context.search_memory("Dune")).memories
            note((state.get("user:seen"), state.get("app:seen"), len(state["cart"]), files, bool(memories)))
            state["user:seen"] = state["app:seen"] = True
            state["cart"].append("Dune")
            state["cart"] = state["cart"]
            await tool_context.save_artifact("user:receipt", types.Part(text="paid"))
            await tool_context.add_session_to_memory()
            return {}

        root_agent = Agent(name="shop", model=Scripted(call("visit"), "One.", call("visit"), "Two."), tools=[visit])
    """
    suite = """
        cases:
          - {id: a, state: &start {cart: []}, turns: [{input: Dune please}, {input: Again, trajectory: [visit]}]}
          - {id: b, state: *start, turns: [{input: Dune please}, {input: Again, trajectory: [visit]}]}
    """
    project.eval(agent, suite, "--parallelism", "1", "--num_runs", "2").expect(0)
    assert project.notes == [(None, None, 0, [], False), (True, True, 1, ["user:receipt"], True)] * 4


def test_dotenv_is_read_before_the_agent_is_imported(project):
    project.write("shop/.env", "SHOP_CITY=Leeds")
    agent = 'import os; root_agent = Agent(name="shop", model=Scripted(os.environ["SHOP_CITY"]))'
    project.eval(agent, "cases: [{input: Hi, checks: [{equals: Leeds}]}]").expect(0)


def test_history_and_files_reach_the_model(project):
    project.write("cover.png", b"\x89PNG\r\n\x1a\n")
    suite = """
        cases:
          - history: [{user: I like Dune}, {agent: Noted}]
            input: What is this?
            files: [cover.png]
            expected: A cover
    """
    project.eval('root_agent = Agent(name="shop", model=Scripted("A cover"))', suite).expect(0)
    contents = project.requests[0].contents
    assert [(content.role, content.parts[0].text) for content in contents[:2]] == [
        ("user", "I like Dune"),
        ("model", "Noted"),
    ]
    assert [part.inline_data.mime_type for part in contents[2].parts if part.inline_data] == ["image/png"]
