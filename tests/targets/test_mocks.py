"""A mock replaces a tool's body and nothing else."""

import json

import pytest

from tests.support.releases import needs
from tests.support.sources import FINDER, OBEDIENT, TOOLS, asks_clerk, with_mcp

pytestmark = pytest.mark.every_adk


def mocked(mocks, check="{called: find}"):
    return f"mocks: {mocks}\ncases: [{{input: Hi, checks: [{check}]}}]"


def results(outcome, id=None):
    return [call["result"] for call in outcome.calls(id)]


@pytest.mark.parametrize("value", [{"found": False}, {}, None, "text", [1], 0])
def test_returns_looks_to_the_model_like_the_real_tool_returning_it(project, value):
    real = f"""
        def find(title: str): return {value!r}
        root_agent = Agent(name="shop", model=Scripted(call("find", title="Dune"), echo), tools=[find])
    """
    answer = project.eval(real, mocked("{}")).expect(0).turn()["answer"]
    outcome = project.eval(FINDER, mocked(f"{{find: {{returns: {json.dumps(value)}}}}}")).expect(0)
    assert (outcome.turn()["answer"], project.notes) == (answer, [])


def test_rules_match_in_order_and_count_afresh_for_each_run(project):
    agent = 'root_agent.on_tool_error_callback = lambda tool, args, tool_context, error: {"error": str(error)}'
    steps = json.dumps([{"find": {"title": title}} for title in ("Dune", "Dune", "Emma")])
    suite = f"""
        mocks:
          find:
            - {{raises: directory is down, times: 1}}
            - {{when: {{title: Dune}}, returns: {{stock: true}}}}
            - {{returns: {{stock: false}}}}
        cases: [{{input: '{steps}', checks: [{{called: find}}]}}]
    """
    runs = project.eval([OBEDIENT, agent], suite, "--num_runs", "2").expect(0).case()["runs"]
    expected = [{"error": "directory is down"}, {"stock": True}, {"stock": False}]
    assert [[call["result"] for call in run["turns"][0]["tool_calls"]] for run in runs] == [expected] * 2
    assert not project.notes


def test_an_unhandled_raises_fails(project):
    project.eval(FINDER, mocked("{find: {raises: directory is down}}")).expect(1, "directory is down")


def test_no_matching_rule_is_an_error_even_if_the_agent_handles_errors(project):
    agent = 'root_agent.on_tool_error_callback = lambda tool, args, tool_context, error: {"sorry": True}'
    project.eval([FINDER, agent], mocked("{find: [{when: {title: Emma}, returns: 1}]}")).expect(3, "find", "Dune")
    assert not project.notes


@pytest.mark.parametrize(
    "source",
    [
        "def find(title): return {'got': title + ' Leeds'}",
        "async def find(title, tool_context): return {'got': title + ' ' + tool_context.state['city']}",
        "def find(**args): return {'got': ' '.join([*args.values(), 'Leeds'])}",
    ],
)
def test_call(project, source):
    project.write("my_mocks.py", source)
    suite = "cases: [{input: Hi, state: {city: Leeds}, trajectory: [find], mocks: {find: {call: 'my_mocks:find'}}}]"
    assert results(project.eval(FINDER, suite).expect(0)) == [{"got": "Dune Leeds"}]
    assert not project.notes


def test_a_call_that_does_not_exist(project):
    project.eval(FINDER, mocked("{find: {call: 'no_mocks:find'}}")).expect(2, "no_mocks")
    assert not project.requests


def test_state_and_a_cases_own_mocks(project):
    suite = """
        mocks: {find: {returns: {by: suite}, state: {cart: [Dune]}}}
        cases:
          - {id: shared, input: Hi, final_state: {cart: [Dune]}}
          - {id: own, input: Hi, trajectory: [find], mocks: {find: {returns: {by: case}}}}
    """
    outcome = project.eval(FINDER, suite).expect(0)
    assert results(outcome, "shared") + results(outcome, "own") == [{"by": "suite"}, {"by": "case"}]


def test_one_cases_mock_does_not_reach_another(project):
    suite = """
        cases:
          - {id: mock, input: Hi, trajectory: [find], mocks: {find: {returns: {found: mock}}}}
          - {id: real, input: Hi, trajectory: [find]}
    """
    outcome = project.eval(FINDER, suite).expect(0)
    assert results(outcome, "mock") + results(outcome, "real") == [{"found": "mock"}, {"found": "Dune"}]


def test_the_model_gets_the_same_request_with_and_without_mocks(project, gemini):
    agent = 'root_agent = Agent(name="shop", model="gemini-2.5-flash", tools=[find, order, AgentTool(clerk)])'
    mocks = "{find: {returns: 1}, order: {raises: down}, clerk: {returns: 2}}"
    for given in ("{}", mocks):
        project.eval([TOOLS, asks_clerk(), agent], mocked(given, "{contains: Hello}")).expect(0)
    plain, with_mocks = (request["body"] for request in gemini.requests)
    assert plain == with_mocks
    assert [tool["name"] for tool in plain["tools"][0]["functionDeclarations"]] == ["find", "order", "clerk"]


def test_the_agents_guardrails_still_run(project):
    agent = """
        root_agent.before_tool_callback = lambda tool, args, tool_context: (
            {"refused": True} if args["title"] == "Banned" else None
        )
        root_agent.after_tool_callback = lambda tool, args, tool_context, tool_response: {**tool_response, "seen": True}
    """
    steps = json.dumps([{"find": {"title": "Banned"}}, {"find": {"title": "Dune"}}])
    suite = f"cases: [{{input: '{steps}', checks: [{{called: find}}], mocks: {{find: {{returns: {{mock: true}}}}}}}}]"
    outcome = project.eval([OBEDIENT, agent], suite).expect(0)
    assert results(outcome) == [{"refused": True, "seen": True}, {"mock": True, "seen": True}]


@pytest.mark.parametrize("confirm", [True, False])
def test_a_mocked_tool_still_asks_for_confirmation(project, confirm):
    agent = """
        from google.adk.tools import FunctionTool
        model = Scripted(call("order", title="Dune"), echo)
        root_agent = Agent(name="shop", model=model, tools=[FunctionTool(order, require_confirmation=True)])
    """
    suite = f"""
        mocks: {{order: {{returns: {{by: mock}}}}}}
        cases: [{{turns: [{{input: Hi, checks: [{{not_contains: mock}}]}}, {{confirm: {confirm}}}]}}]
    """
    assert ("mock" in project.eval([TOOLS, agent], suite).expect(0).turn()["answer"]) == confirm
    assert not project.notes


@pytest.mark.parametrize("include_plugins", [True, False])
@pytest.mark.parametrize("tool", ["stock", "clerk"])
def test_an_agent_tool_and_its_inner_tools(project, tool, include_plugins):
    project.eval(asks_clerk(include_plugins), mocked(f"{{{tool}: {{returns: {{n: 99}}}}}}", "{contains: '99'}")).expect(
        0
    )
    assert not project.notes


def test_a_tool_of_an_mcp_server(project):
    agent = with_mcp('Scripted(call("shelf", title="Dune"), echo)')
    project.eval(agent, mocked("{shelf: {returns: {shelf: 99}}}", "{contains: '99'}")).expect(0)
    assert not (project.path / "shelf-ran").exists()


def test_a_prefixed_toolset_tool_of_its_own_class(project):
    agent = """
        from google.adk.tools import BaseTool
        from google.adk.tools.base_toolset import BaseToolset
        from google.genai import types

        class Pay(BaseTool):
            def _get_declaration(self):
                return types.FunctionDeclaration(name=self.name)

            async def run_async(self, *, args, tool_context):
                note("paid")

        class Bank(BaseToolset):
            async def get_tools(self, readonly_context=None):
                return [Pay(name="pay", description="Pay.")]

        root_agent = Agent(name="shop", model=Scripted(call("bank_pay"), echo), tools=[Bank(tool_name_prefix="bank")])
    """
    project.eval(agent, mocked("{bank_pay: {returns: {n: 99}}}", "{contains: '99'}")).expect(0)
    assert not project.notes


def test_a_mock_for_a_tool_that_the_agent_lacks(project):
    project.eval(FINDER, mocked("{fnid: {returns: 1}}")).expect(2, "fnid", "'find'")
    assert not project.requests


def test_no_real_tools(project):
    project.eval(FINDER, mocked("{order: {returns: 1}}"), "--no-real-tools").expect(3, "find", "--no-real-tools")
    project.eval(FINDER, mocked("{find: {returns: 1}}"), "--no-real-tools").expect(0)
    assert not project.notes


@needs("workflows")
def test_a_workflows_tool_node(project):
    agent = """
        from google.adk.tools import FunctionTool
        from google.adk.workflow import Workflow
        def arguments(node_input): return {"title": "Dune"}
        root_agent = Workflow(name="shop", edges=[("START", arguments, FunctionTool(find))])
    """
    assert results(project.eval([TOOLS, agent], mocked("{find: {returns: {n: 99}}}")).expect(0)) == [{"n": 99}]
    assert not project.notes
