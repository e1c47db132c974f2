"""Workflows, parallel branches and agents that code starts."""

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.releases import needs
from tests.support.sources import TOOLS

PRELUDE = (
    TOOLS
    + """
from google.adk.agents import LoopAgent, ParallelAgent, SequentialAgent
from google.adk.tools import FunctionTool
from tests.support.releases import has
if has("workflows"):
    from google.adk.workflow import JoinNode, Workflow, node

def pay(): return {}
def ship(): return {}

def worker(name, *tools):
    async def reply(request):
        await asyncio.sleep(0.05 if f"slow={name}" in request.config.system_instruction else 0)
        done = sum(content.role == "model" for content in request.contents)
        if done >= len(tools):
            return f"{name} is done."
        return call(tools[done].__name__, **({"title": "Dune"} if tools[done] in (find, order) else {}))
    return Agent(name=name, model=Scripted(reply), instruction="slow={slow?}", tools=list(tools))

left, right, last = worker("left", find, order), worker("right", pay), worker("last", ship)
"""
)
FORKS = {
    "parallel": 'SequentialAgent(name="shop", sub_agents=[ParallelAgent(name="both", sub_agents=[left, right]), last])',
    "two_forks": """SequentialAgent(name="shop", sub_agents=[
        ParallelAgent(name="both", sub_agents=[left, right]), ParallelAgent(name="then", sub_agents=[last])])""",
    "graph": 'Workflow(name="shop", edges=[("START", (left, right), JoinNode(name="join"), last)])',
    "gathered": 'Workflow(name="shop", edges=[("START", gathers)])',
}
GATHERS = """
@node(rerun_on_resume=True)
async def gathers(ctx):
    await asyncio.gather(ctx.run_node(left, "Go"), ctx.run_node(right, "Go"))
    return await ctx.run_node(last, "Go")
"""
ORDERS = {
    "find, order, pay, ship": "pass",
    "pay, find, order, ship": "pass",
    "find, pay, order, ship": "pass",
    "order, find, pay, ship": "fail",
    "find, order, ship, pay": "fail",
    "find, order, ship": "fail",
}


@pytest.mark.parametrize(
    "fork", [pytest.param(f, marks=needs("workflows")) if "Workflow" in FORKS[f] else f for f in FORKS]
)
@pytest.mark.parametrize("form", ["trajectory: [%s]", "checks: [{trajectory_similarity: {value: [%s], threshold: 1}}]"])
def test_branches_match_in_any_order_that_timing_could_give(project, fork, form):
    cases = {(slow, order): f"{slow}{n}" for slow in ("left", "right") for n, order in enumerate(ORDERS)}
    lines = [
        f"- {{id: {id}, input: Go, state: {{slow: {slow}}}, {form % order}}}" for (slow, order), id in cases.items()
    ]
    outcome = project.eval(
        [PRELUDE, GATHERS if fork == "gathered" else "", f"root_agent = {FORKS[fork]}"], "\n".join(lines)
    ).expect(1)
    assert outcome.statuses == {id: ORDERS[order] for (_, order), id in cases.items()}


@pytest.mark.parametrize("slow", ["left", "right"])
def test_each_branchs_last_text_is_in_the_answer_and_each_has_a_first_call(project, slow):
    suite = f"""
        - {{id: both, input: Go, state: &s {{slow: {slow}}}, checks: [{{equals: "right is done.\\nleft is done."}}]}}
        - {{id: first, tier: 1, input: Go, state: *s, trajectory: [find]}}
        - {{id: firsts, tier: 1, input: Go, state: *s, trajectory: [find, pay]}}
        - {{id: banned, tier: 1, input: Go, state: *s, checks: [{{not_called: pay}}]}}
        - {{id: second, tier: 1, input: Go, state: *s, trajectory: [order]}}
    """
    root = 'root_agent = ParallelAgent(name="shop", sub_agents=[right, left])'
    statuses = project.eval([PRELUDE, root], suite, "--keep-going").statuses
    assert statuses == {"both": "pass", "first": "pass", "firsts": "pass", "banned": "fail", "second": "fail"}


def test_tier_1_ends_in_a_loop_of_branches(project):
    root = 'root_agent = LoopAgent(name="shop", sub_agents=[ParallelAgent(name="both", sub_agents=[left, right])])'
    project.eval([PRELUDE, root], "- {tier: 1, input: Go, trajectory: [find, pay]}").expect(0)
    assert not project.notes


@pytest.mark.parametrize("slow", ["left", "right"])
def test_a_replay_interleaves_branches_as_they_were(project, slow):
    calls = [{"pay": {}}, {"find": {"title": "Dune"}}, {"order": {"title": "Dune"}}]
    start = {"app_name": "shop", "user_id": "u", "state": {"slow": slow}}
    cases = eval_set(eval_case("a", invocation("Go", calls, "left is done."), session_input=start))
    root = 'root_agent = ParallelAgent(name="shop", sub_agents=[left, right])'
    code = 0 if slow == "left" else 1  # ADK's metrics go by the timing
    live = project.eval([PRELUDE, root], cases, "--record", "tape").expect(code)
    replay = project.run("eval", "shop", "set.evalset.json", "--replay", "tape").expect(code)
    assert [call["name"] for call in replay.calls()] == [call["name"] for call in live.calls()]


STEPS = """
def fetch(): return "record 9001"
def tell(node_input):
    note("tell")
    return "code 4417"
root_agent = Workflow(name="shop", edges=[("START", right, fetch, tell)])
"""


@needs("workflows")
def test_a_workflows_output_is_its_answer_and_a_steps_output_is_not_said(project):
    suite = "- {input: Go, expected: code 4417, trajectory: [pay], checks: [{not_contains: '9001'}, {called: fetch}]}"
    turn = project.eval([PRELUDE, STEPS], suite).expect(0).turn()
    assert [(node["name"], node["result"]) for node in turn["nodes"]] == [
        ("fetch", "record 9001"),
        ("tell", "code 4417"),
    ]
    # ADK's files score as in ADK, which sees only the agent's text.
    project.eval([PRELUDE, STEPS], eval_set(eval_case("a", invocation("Go", [{"pay": {}}], "right is done.")))).expect(
        0
    )


@needs("workflows")
def test_a_step_can_be_mocked_and_listed(project):
    suite = "- {input: Go, mocks: {tell: {returns: Safe.}}, trajectory: [pay, fetch, tell], expected: Safe.}"
    project.eval([PRELUDE, STEPS], suite).expect(0)
    assert not project.notes


@needs("workflows")
def test_a_tool_node_is_a_call(project):
    root = 'root_agent = Workflow(name="shop", edges=[("START", FunctionTool(find), right)])'
    suite = "- {id: a, input: Dune, trajectory: [find, pay]}\n- {id: b, input: Dune, trajectory: [pay]}"
    assert project.eval([PRELUDE, root], suite).statuses == {"a": "pass", "b": "fail"}


@needs("workflows as tools")
def test_a_workflow_that_is_a_tool_is_like_an_agent_tool(project):
    root = """
        flow = Workflow(name="flow", description="A flow.", edges=[("START", right)])
        root_agent = Agent(name="shop", model=Scripted(call("flow", request="Go"), "Done."), tools=[flow])
    """
    suite = """
        mocks: {pay: {returns: 1}}
        cases: [{id: a, input: Go, trajectory: [flow]}, {id: b, input: Go, trajectory: [flow, pay]}]
    """
    assert [call["depth"] for call in project.eval([PRELUDE, root], suite, "--no-real-tools").expect(0).calls("a")] == [
        0,
        1,
    ]
    calls = [{"flow": {"request": "Go"}}, {"pay": {}}]
    project.eval([PRELUDE, root], eval_set(eval_case("a", invocation("Go", calls)))).expect(0)


@needs("workflows as tools")
def test_a_workflow_of_functions_alone_is_a_real_tool(project):
    root = """
        def charge(node_input: str): note("charged")
        flow = Workflow(name="flow", description="A flow.", edges=[("START", charge)])
        root_agent = Agent(name="shop", model=Scripted(call("flow", request="Go"), "Done."), tools=[flow])
    """
    project.eval([PRELUDE, root], "- {input: Go, trajectory: [flow]}", "--no-real-tools").expect(3, "flow has no mock")
    assert not project.notes


STARTED = """
def make(): return Agent(name="helper", model="gemini-paid", instruction="Old.", tools=[find])
helper = make()
cheap = Scripted(call("find", title="Dune"), echo)

@node(rerun_on_resume=True)
async def direct(ctx):
    return await ctx.run_node(%s, "Go")

root_agent = Workflow(name="shop", edges=[("START", direct)])
"""
MOCKED = "- {input: Go, mocks: {find: {returns: mocked}}, checks: [{contains: mocked}]}"


@pytest.mark.parametrize("helper", ["helper", "make()"])
@needs("workflows")
def test_overrides_mocks_and_replay_reach_an_agent_that_code_starts(project, gemini, helper):
    flags = ["--model", "shop.agent:cheap", "--prompt", "helper=" + project.write("new.txt", "New.")]
    project.eval([PRELUDE, STARTED % helper], MOCKED, *flags, "--record", "tape").expect(0)
    assert [request.config.system_instruction.split()[0] for request in project.requests] == ["New.", "New."]
    project.run("eval", "shop", "suite.yaml", *flags, "--replay", "tape").expect(0)
    assert (len(project.requests), gemini.requests, project.notes) == (2, [], [])


@needs("workflows")
def test_a_misspelled_name_is_no_pass_where_agents_come_at_run_time(project):
    source, model = [PRELUDE, STARTED % "make()"], ["--model", "shop.agent:cheap"]
    prompt = "helpr=" + project.write("new.txt", "New.")
    project.eval(source, MOCKED, *model, "--prompt", prompt).expect(3, "'helpr', which never ran")
    project.eval(source, MOCKED.replace("find", "findd"), *model).expect(2, "Did you mean 'find'?")
    assert not project.notes


@needs("workflows")
def test_the_python_api_leaves_a_started_agent_as_it_was(project):
    from google.adk.agents import Agent
    from google.adk.workflow import Workflow, node

    from adk_edd import run_eval_suite
    from tests.support.scripted import Scripted

    registry = type("Registry", (), {"helper": Agent(name="helper", model="gemini-paid")})

    @node(rerun_on_resume=True)
    async def direct(ctx):
        return await ctx.run_node(registry.helper, "Go")

    flow = Workflow(name="shop", edges=[("START", direct)])
    assert run_eval_suite(flow, [{"input": "Go", "expected": "Cheap."}], model=Scripted("Cheap."))
    assert registry.helper.model == "gemini-paid"


ON_A_THREAD = {
    "executor": "await asyncio.get_running_loop().run_in_executor(None, asyncio.run, converse())",
    "pool": "POOL.submit(asyncio.run, converse()).result()",
    "thread": "thread = Thread(target=asyncio.run, args=[converse()]); thread.start(); thread.join()",
    "tool": "await finder.run_async(args={'title': 'Dune'}, tool_context=ctx)",
}


@pytest.mark.parametrize("way", ON_A_THREAD)
def test_what_code_runs_by_itself_is_traced_and_mocked(project, way):
    root = f"""
        from concurrent.futures import ThreadPoolExecutor
        from threading import Thread
        from google.adk.runners import InMemoryRunner
        POOL, finder = ThreadPoolExecutor(1), FunctionTool(find)
        async def converse(): await InMemoryRunner(agent=worker("inner", find)).run_debug("Go", quiet=True)
        async def step(ctx):
            {ON_A_THREAD[way]}
        async def opening(callback_context): await step(callback_context)
        if has("workflows"):
            root_agent = Workflow(name="shop", edges=[("START", step)])
        else:
            root_agent = Agent(name="shop", model=Scripted("Hi"), before_agent_callback=opening)
    """
    suite = "".join(
        f"- {{id: c{n}, input: Go, mocks: {{find: {{returns: {n}}}}}, checks: [{{not_called: find}}]}}\n"
        for n in (1, 2)
    )
    outcome = project.eval([PRELUDE, root], suite, "--no-real-tools").expect(1)
    assert [[call["body"] for call in outcome.calls(id)] for id in ("c1", "c2")] == [["mock"], ["mock"]]
    assert not project.notes


ROUTES = """
def check(tool_context):
    note("checked")
    tool_context.route = "bad"
    return {}
def choose(): return Event(route="bad")
from google.adk.events import Event
first = %s
root_agent = Workflow(name="shop", edges=[("START", first), (first, {"bad": right, "good": last})])
"""
NO_PAY = "- {input: '{}', checks: [{not_called: pay}], mocks: {%s}}"


@needs("workflows")
def test_a_replay_takes_the_route_that_a_tool_node_took(project):
    project.eval([PRELUDE, ROUTES % "FunctionTool(check)"], NO_PAY % "", "--record", "tape").expect(1, "called pay")
    project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(1, "called pay")
    assert project.notes == ["checked"]


@pytest.mark.parametrize(("first", "name"), [("choose", "choose"), ("FunctionTool(check)", "check")])
@pytest.mark.parametrize(("returns", "exit_code"), [("bad", 1), ("good", 0), ("other", 3)])
@needs("workflows")
def test_the_mock_of_a_routing_node_chooses_a_route(project, first, name, returns, exit_code):
    project.eval([PRELUDE, ROUTES % first], NO_PAY % f"{name}: {{returns: {returns}}}").expect(exit_code)


CONFIRMED = {
    "function_node": 'Workflow(name="shop", edges=[("START", node(require_confirmation=True)(wipe))])',
    "tool_node": 'Workflow(name="shop", edges=[("START", FunctionTool(wipe, require_confirmation=True))])',
    "node_as_tool": 'Agent(name="a", model=Scripted(call("wipe"), echo), tools=[node(wipe, **ASKS)])',
}


@pytest.mark.parametrize("root", CONFIRMED)
@pytest.mark.parametrize("mocks", ["", "wipe: {returns: wiped}"], ids=["real", "mock"])
@needs("confirmed nodes")
def test_a_node_waits_for_its_confirmation(project, root, mocks):
    source = [
        PRELUDE,
        'ASKS = {"require_confirmation": True}\ndef wipe():\n    note("ran")\n    return "wiped"',
        f"root_agent = {CONFIRMED[root]}",
    ]
    suite = f"""
        mocks: {{{mocks}}}
        cases:
          - {{id: unasked, input: &go '{{}}', checks: &wiped [{{contains: wiped}}]}}
          - {{id: refused, turns: [*go, {{confirm: false}}], checks: *wiped}}
          - {{id: agreed, turns: [*go, {{confirm: true}}], checks: *wiped}}
    """
    statuses = {"unasked": "fail", "refused": "fail", "agreed": "pass"}
    assert project.eval(source, suite, "--record", "tape").statuses == statuses
    assert project.notes == ([] if mocks else ["ran"])
    assert project.run("eval", "shop", "suite.yaml", "--replay", "tape").statuses == statuses


@needs("workflows")
def test_a_nested_workflow_is_a_step_and_an_agent_is_not(project):
    root = 'root_agent = Workflow(name="shop", edges=[("START", Workflow(name="billing", edges=[("START", right)]))])'
    project.eval([PRELUDE, root], "- {input: Go, checks: [{not_called: billing}]}").expect(1)
    project.eval([PRELUDE, root], NO_PAY % "billing: {returns: Paid.}").expect(0)
    project.eval([PRELUDE, root], NO_PAY % "right: {returns: Paid.}").expect(2, "cannot be mocked")


def test_the_cap_on_model_calls_is_for_each_branch(project):
    root = 'root_agent = ParallelAgent(name="shop", sub_agents=[worker(f"w{n}", pay) for n in range(4)])'
    project.eval([PRELUDE, root], "- {input: Go, checks: [{called: pay}]}", "--max-model-calls", "2").expect(0)


TIMED = """
import time
def block(): time.sleep(1)
async def slow(request):
    await asyncio.sleep(600 if user_text(request) == "stall" else 0.2)
    return call("block") if user_text(request) == "block" and len(request.contents) == 1 else "Done."
timed = node(Agent(name="timed", model=Scripted(slow), tools=[block]), timeout=0.5)

@node(rerun_on_resume=True)
async def direct(ctx, node_input: str):
    try:
        return await ctx.run_node(timed, node_input)
    except Exception:
        return "Too slow."
root_agent = Workflow(name="shop", edges=[("START", direct)])
"""


@needs("workflows")
def test_a_nodes_own_time_limit_replays(project):
    project.eval([PRELUDE, TIMED], "- {input: stall, expected: Too slow.}", "--record", "tape").expect(0)
    project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(0)


@needs("workflows")
def test_a_node_that_another_case_held_up_is_not_blamed(project):
    suite = "- {id: a, input: block, checks: [{called: block}]}\n- {id: b, input: stall, expected: Done.}"
    assert project.eval([PRELUDE, TIMED], suite).statuses["b"] == "error"
