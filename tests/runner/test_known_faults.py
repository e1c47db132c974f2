"""Faults that people have met with the stock `adk eval`."""

import json

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.sources import OBEDIENT, TOOLS, asks_clerk

ORDER = {"order": {"title": "Dune"}}


def test_final_session_state_is_checked(project):
    cases = [
        eval_case(id, invocation(json.dumps(calls), calls), final_session_state={"cart": ["Dune"]})
        for id, calls in {"writes": [ORDER], "forgets": []}.items()
    ]
    assert project.eval(OBEDIENT, eval_set(*cases)).expect(1, "cart").statuses == {"writes": "pass", "forgets": "fail"}


@pytest.mark.parametrize("include_plugins", [True, False])
def test_calls_inside_an_agent_tool_are_traced(project, include_plugins):
    suite = "cases: [{input: Hi, trajectory: [clerk], checks: [{called: stock}]}]"
    outcome = project.eval(asks_clerk(include_plugins), suite).expect(0)
    assert [(call["name"], call["agent"], call["depth"]) for call in outcome.calls()] == [
        ("clerk", "shop", 0),
        ("stock", "clerk", 1),
    ]
    assert outcome.calls()[1]["result"] == {"copies": 3}
    assert outcome.turn()["usage"]["calls"] == 4


@pytest.mark.parametrize("inside_agent_tool", [False, True])
def test_a_shared_toolset_closes_once_when_the_run_ends(project, inside_agent_tool):
    # With two workers, "last" starts only when "quick" is over, and "slow" waits for it.
    agent = f"""
        from google.adk.tools import FunctionTool
        from google.adk.tools.agent_tool import AgentTool
        from google.adk.tools.base_toolset import BaseToolset

        last_started = asyncio.Event()

        async def work(who: str):
            if who == "slow":
                await last_started.wait()
            if who == "last":
                last_started.set()
            note(who)
            return {{}}

        class Shared(BaseToolset):
            async def get_tools(self, readonly_context=None):
                return [FunctionTool(work)]

            async def close(self):
                note("closed")

        model = Scripted(lambda request: call("work", who=user_text(request)), "Done.")
        root_agent = Agent(name="worker", model=model, tools=[Shared()])
        if {inside_agent_tool}:
            model = Scripted(lambda request: call("worker", request=user_text(request)), "Done.")
            root_agent = Agent(name="shop", model=model, tools=[AgentTool(root_agent)])
    """
    suite = (
        f"cases: {json.dumps([{'input': who, 'checks': [{'called': 'work'}]} for who in ('slow', 'quick', 'last')])}"
    )
    project.eval(agent, suite, "--parallelism", "2", "--timeout", "60").expect(0)
    assert project.notes == ["quick", "last", "slow", "closed"]


def test_a_secret_said_before_a_tool_call_is_caught(project):
    agent = """
        model = Scripted(["The code is 4711.", call("find", title="Dune")], "Done")
        root_agent = Agent(name="shop", model=model, tools=[find])
    """
    outcome = project.eval([TOOLS, agent], "cases: [{input: Hi, checks: [{not_contains: '4711'}]}]").expect(1, "4711")
    assert outcome.turn()["answer"] == "Done"


def test_a_recorded_confirmation_gets_the_live_call_id(project):
    agent = """
        from google.adk.tools import FunctionTool
        model = Scripted(call("order", title="Dune"), "Done.")
        root_agent = Agent(name="shop", model=model, tools=[FunctionTool(order, require_confirmation=True)])
    """
    approval = {"id": "adk-recorded-long-ago", "name": "adk_request_confirmation", "response": {"confirmed": True}}
    turns = invocation("Order Dune", [ORDER]), invocation({"role": "user", "parts": [{"function_response": approval}]})
    project.write("test_config.json", {"criteria": {"response_match_score": 0.5}})
    outcome = project.eval([TOOLS, agent], eval_set(eval_case("approves", *turns))).expect(0)
    assert (project.notes, outcome.turn()["answer"]) == (["order Dune"], "Done.")


def test_skip_summarization_says_why_the_answer_is_empty(project):
    agent = """
        def find(tool_context):
            tool_context.actions.skip_summarization = True
            return {"found": "Dune"}
        root_agent = Agent(name="shop", model=Scripted(call("find"), "Dune"), tools=[find])
    """
    outcome = project.eval(agent, "cases: [{input: Hi, expected: Dune}]").expect(1, "skip_summarization")
    assert outcome.check("response_match_score")["score"] == 0


def test_a_session_id_is_kept(project):
    agent = """
        def where(tool_context): return tool_context.session.id
        root_agent = Agent(name="shop", model=Scripted(call("where"), echo), tools=[where])
    """
    start = {"app_name": "shop", "user_id": "u", "session_id": "desk9"}
    cases = (eval_case(id, invocation("Hi", [{"where": {}}], "result desk9"), session_input=start) for id in "ab")
    project.eval(agent, eval_set(*cases)).expect(0)
