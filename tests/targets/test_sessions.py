"""A case's session, its confirmations, and the toolsets that cases share."""

import json

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.sources import TOOLS

ORDER = {"order": {"title": "Dune"}}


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


def test_a_session_id_is_kept(project):
    agent = """
        def where(tool_context): return tool_context.session.id
        root_agent = Agent(name="shop", model=Scripted(call("where"), echo), tools=[where])
    """
    start = {"app_name": "shop", "user_id": "u", "session_id": "desk9"}
    cases = (eval_case(id, invocation("Hi", [{"where": {}}], "result desk9"), session_input=start) for id in "ab")
    project.eval(agent, eval_set(*cases)).expect(0)
