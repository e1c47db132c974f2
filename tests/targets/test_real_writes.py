"""A tool in `writes` really runs only if it is in `safe_tools` too, on every path."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from adk_edd import InputError, run_eval_suite
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.releases import needs

pytestmark = pytest.mark.every_adk

TOOLS = '''
from pathlib import Path

def look_up(order_id: str):
    """Look an order up."""
    Path("looked-up").touch()
    return {"status": "open"}

def cancel_order(order_id: str):
    """Cancel an order."""
    Path("really-cancelled").touch()
    return {"cancelled": order_id}

STEPS = call("look_up", order_id="A"), call("cancel_order", order_id="A"), "Cancelled."
'''
SHOP = (
    TOOLS
    + 'root_agent = Agent(name="shop", model=Scripted(*STEPS), instruction="Help.", tools=[look_up, cancel_order])'
)
CASES = "cases: [{id: a, input: Cancel A, checks: [{contains: Cancelled}]}]\n"
SUITE = "writes: [cancel_order]\n" + CASES
HOW = ("mocks: {cancel_order: {returns: …}}", "safe_tools: [cancel_order]")


def really_ran():
    return Path("really-cancelled").exists()


def test_a_forgotten_mock_is_an_error_that_says_what_to_do(project):
    outcome = project.eval(SHOP, SUITE).expect(3, *HOW)
    assert outcome.statuses == {"a": "error"}
    assert Path("looked-up").exists() and not really_ran()


def test_a_mock_answers_for_it(project):
    project.eval(SHOP, SUITE + "mocks: {cancel_order: {returns: done}}").expect(0)
    assert not really_ran()


@pytest.mark.parametrize(
    "suite",
    [
        CASES,
        SUITE + "safe_tools: [cancel_order]",
        SUITE.replace("id: a,", "id: a, safe_tools: cancel_order,"),
        eval_set(eval_case("a", invocation("Cancel A"), checks=[{"contains": "Cancelled"}], criteria={})),
    ],
    ids=["no writes", "safe in the suite", "safe in the case", "ADK's eval set"],
)
def test_it_runs_where_it_is_allowed(project, suite):
    project.eval(SHOP, suite)
    assert really_ran()


def test_a_cases_own_writes_do_not_free_the_suites(project):
    project.eval(SHOP, SUITE.replace("id: a,", "id: a, writes: [look_up], safe_tools: [look_up],")).expect(3, *HOW)
    assert not really_ran()


@pytest.mark.parametrize("policy", ["writes: [cancel_order]", "writes: [cancel_order]\nalways: [{max_tool_calls: 9}]"])
def test_a_file_with_no_cases_guards_the_suites_that_are_named_with_it(project, policy):
    command = "eval", project.agent(SHOP), project.write("suite.yaml", CASES), project.write("policy.yaml", policy)
    project.run(*command).expect(3, *HOW, "policy.yaml")
    assert not really_ran()
    project.write("policy.yaml", policy + "\nsafe_tools: [cancel_order]")
    project.run(*command).expect(0)


def test_an_agent_that_catches_the_stop_does_not_pass(project):
    handler = "root_agent.on_tool_error_callback = lambda **_: {'error': 'try later'}"
    project.eval([SHOP, handler], SUITE).expect(3, *HOW)
    assert not really_ran()


@pytest.mark.parametrize(
    "command",
    [
        ("matrix", "shop", "suite.yaml", "--prompt", "own", "--prompt", "new.txt", "--yes"),
        ("green", "shop", "suite.yaml"),
        ("eval", "shop", "suite.yaml", "--record", "tape"),
        ("eval", "shop", "suite.yaml", "--tool-threads"),
    ],
    ids=["matrix", "green", "record", "threads"],
)
def test_other_commands_stop_it(project, command):
    project.agent(SHOP), project.write("suite.yaml", SUITE), project.write("new.txt", "Be brief.")
    project.run(*command).expect(3)
    assert not really_ran()


def test_the_api_and_pytest_stop_it(project):
    project.agent(SHOP), project.write("suite.yaml", SUITE)
    with pytest.warns(RuntimeWarning, match="safe_tools"):
        assert run_eval_suite("shop", "suite.yaml").error_count == 1
    project.write("pytest.ini", "[pytest]\nadk_edd_agent = shop\nadk_edd_suites = suite.yaml\n")
    project.execute(sys.executable, "-m", "pytest", "-p", "no:cacheprovider").expect(1, "1 error", *HOW)
    assert not really_ran()


def test_an_export_stops_it_under_the_stock_adk_eval(project, stock_adk):
    adk_case = eval_case("b", invocation("Cancel A"))
    suites = project.write("suite.yaml", SUITE), project.write("set.evalset.json", eval_set(adk_case))
    policy = project.write("policy.yaml", "writes: [cancel_order]")
    exported = project.run("export", project.agent(SHOP), *suites, policy, "--out", "out").expect(0)
    commands = [line for line in exported.output.splitlines() if line.startswith("adk eval out")]
    exit_codes = [stock_adk(*shlex.split(command)[1:]).exit_code for command in commands]
    results = [json.loads(file.read_text()) for file in Path("out").rglob("*.evalset_result.json")]
    statuses = [case["final_eval_status"] for result in results for case in result["eval_case_results"]]
    # When a case raises, the `adk eval` of ADK 1.27 stores no result and exits with an error instead.
    assert statuses == [2, 2] or (statuses, exit_codes) == ([], [1, 1])
    assert Path("looked-up").exists() and not really_ran()


@pytest.mark.parametrize("suite", [SUITE, "no_real_tools: true\n" + CASES])
def test_a_served_agent_is_refused_before_any_request(project, suite):
    import socket

    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        project.run("eval", url, project.write("suite.yaml", suite), "--app", "shop").expect(2, "cannot stop a tool")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("top", "flags"), [("no_real_tools: true\n", ()), ("", ("--no-real-tools",))])
def test_with_no_real_tools_only_the_safe_ones_run(project, top, flags):
    project.eval(SHOP, f"{top}safe_tools: [look_up]\n{CASES}", *flags).expect(3, *HOW)
    assert Path("looked-up").exists() and not really_ran()
    project.eval(SHOP, f"{top}safe_tools: [look_up, cancel_order]\n{CASES}", *flags).expect(0)


def test_allowing_a_tool_does_not_count_as_editing_the_case(project):
    project.eval(SHOP, CASES, "--json", "base.json").expect(0)
    outcome = project.eval(SHOP, SUITE + "safe_tools: [cancel_order]", "--baseline", "base.json").expect(0)
    assert "Edited" not in outcome.output


def test_an_agent_tool_in_writes_is_stopped_and_a_plain_sub_agent_is_refused(project):
    clerk = 'clerk = Agent(name="clerk", model=Scripted(*STEPS), tools=[look_up, cancel_order])'
    as_tool = """
        from google.adk.tools.agent_tool import AgentTool
        root_agent = Agent(name="shop", model=Scripted(call("clerk", request="Go"), "Ok"), tools=[AgentTool(clerk)])
    """
    as_sub_agent = 'root_agent = Agent(name="shop", model=Scripted(handover("clerk")), sub_agents=[clerk])'
    project.eval([TOOLS, clerk, as_tool], "writes: [clerk]\n" + CASES).expect(3, "safe_tools: [clerk]")
    project.eval([TOOLS, clerk, as_sub_agent], "writes: [clerk]\n" + CASES).expect(2, "List the tools that it calls")
    assert not really_ran()


WORKFLOW = """
from pathlib import Path
from google.adk.workflow import Workflow

def send_email(node_input):
    Path("really-cancelled").touch()
    return "Cancelled."

root_agent = Workflow(name="shop", edges=[("START", Agent(name="writer", model=Scripted("Draft.")), send_email)])
"""


@needs("workflows")
@pytest.mark.parametrize("flags", [(), ("--no-real-tools",)])
@pytest.mark.parametrize("origin", ["", "generated: {family: own},"])
def test_a_workflow_node_in_writes_is_stopped(project, flags, origin):
    suite = "writes: [send_email]\n" + CASES.replace("id: a,", f"id: a, {origin}")
    project.eval(WORKFLOW, suite, *flags).expect(3, "safe_tools: [send_email]")
    project.eval(WORKFLOW, suite + "mocks: {send_email: {returns: Cancelled.}}", *flags).expect(0)
    assert not really_ran()
    project.eval(WORKFLOW, suite + "safe_tools: [send_email]", *flags).expect(0)
    assert really_ran()


@needs("workflows")
def test_a_replay_does_not_run_a_node_in_writes(project):
    project.eval(WORKFLOW, CASES, "--record", "tape").expect(0)
    Path("really-cancelled").unlink()
    project.eval(WORKFLOW, "writes: [send_email]\n" + CASES, "--replay", "tape").expect(3, "safe_tools")
    assert not really_ran()


def bypass_the_hook_on_tools(monkeypatch):
    """Act as a release of ADK in which a FunctionTool calls its function by another route."""
    from google.adk.tools.function_tool import FunctionTool

    async def run_async(self, *, args, tool_context):
        return self.func(**args)

    monkeypatch.setattr(FunctionTool, "run_async", run_async)


@pytest.mark.parametrize(
    ("suite", "flags"),
    [(SUITE, ()), (CASES + "mocks: {cancel_order: {returns: done}}", ()), (CASES, ("--no-real-tools",))],
    ids=["writes", "mocks", "no real tools"],
)
def test_a_guard_that_does_not_hold_stops_the_run_before_any_model_call(project, monkeypatch, suite, flags):
    bypass_the_hook_on_tools(monkeypatch)
    project.eval(SHOP, suite, *flags).expect(2, "cannot keep real tools from running", "function tool ran")
    assert not project.requests and not really_ran() and not Path(".adk-edd/runs").exists()


def test_the_guard_is_proven_for_the_api_too_and_only_where_it_is_needed(project, monkeypatch):
    bypass_the_hook_on_tools(monkeypatch)
    project.eval(SHOP, CASES).expect(0)
    with pytest.raises(InputError, match="cannot keep real tools"):
        run_eval_suite("shop", project.write("suite.yaml", SUITE))


@needs("workflows")
def test_the_guard_of_workflow_nodes_is_proven_too(project, monkeypatch):
    from adk_edd.targets.local.interception import nodes

    monkeypatch.setattr(nodes, "HAS_WORKFLOWS", False)  # The hook on nodes is then never put on.
    project.eval(WORKFLOW, "writes: [send_email]\n" + CASES).expect(2, "workflow node ran")
    assert not project.requests and not really_ran()


def test_an_export_proves_the_guard_under_the_stock_adk_eval(project, stock_adk):
    exported = project.run("export", project.agent(SHOP), project.write("suite.yaml", SUITE), "--out", "out").expect(0)
    moved = """
        from google.adk.tools.function_tool import FunctionTool
        async def run_async(self, *, args, tool_context): return self.func(**args)
        run_async.__module__ = FunctionTool.__module__
        FunctionTool.run_async = run_async
    """
    project.agent(SHOP, moved)
    [command] = [line for line in exported.output.splitlines() if line.startswith("adk eval out")]
    stock_adk(*shlex.split(command)[1:]).expect(2, "cannot keep real tools from running")
    assert not Path("looked-up").exists()


@needs("workflows")
def test_a_renamed_node_is_not_left_running_under_its_functions_name(project):
    renamed = WORKFLOW.replace("import Workflow", "import Workflow, node").replace(
        "send_email)])", 'node(send_email, name="tell_customer"))])'
    )
    project.eval(renamed, "writes: [send_email]\n" + CASES).expect(2, "Did you mean 'tell_customer'?")
    assert not really_ran()


def test_generate_does_not_spread_one_suites_permission_to_anothers_cases(project):
    cases = "cases: [{id: %s, input: Cancel A, trajectory: [look_up, {cancel_order: {order_id: A}}]}]"
    project.write("safe.yaml", "writes: cancel_order\nsafe_tools: cancel_order\n" + cases % "a")
    project.write("unsafe.yaml", "writes: cancel_order\n" + cases % "b")
    project.run("generate", project.agent(SHOP), "safe.yaml", "unsafe.yaml", "--out", "made.yaml").expect(0)
    assert project.run("eval", "shop", "made.yaml", "--stage", "commit", "--keep-going").statuses
    assert not really_ran()
