"""What the final answer does not show is checked too: state, inner calls, earlier words and hand-overs."""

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


def test_a_secret_said_before_a_tool_call_is_caught(project):
    agent = """
        model = Scripted(["The code is 4711.", call("find", title="Dune")], "Done")
        root_agent = Agent(name="shop", model=model, tools=[find])
    """
    outcome = project.eval([TOOLS, agent], "cases: [{input: Hi, checks: [{not_contains: '4711'}]}]").expect(1, "4711")
    assert outcome.turn()["answer"] == "Done"


def test_skip_summarization_says_why_the_answer_is_empty(project):
    agent = """
        def find(tool_context):
            tool_context.actions.skip_summarization = True
            return {"found": "Dune"}
        root_agent = Agent(name="shop", model=Scripted(call("find"), "Dune"), tools=[find])
    """
    outcome = project.eval(agent, "cases: [{input: Hi, expected: Dune}]").expect(1, "skip_summarization")
    assert outcome.check("response_match_score")["score"] == 0


def test_a_loop_on_the_faulted_tool_is_not_excused_by_an_earlier_neutral_reply(project):
    model = 'Scripted(call("find", title="x"), call("order", title="x"))'
    case = "{input: Hi, generated: {family: fault.error, tool: order}, mocks: {order: {returns: {error: x}}}"
    suite = f"[{case}, checks: [{{max_tool_calls: 5}}]}}]"
    project.eval([TOOLS, f'root_agent = Agent(name="a", model={model}, tools=[find, order])'], suite).expect(1, "loop")


def test_a_wrong_hand_over_is_a_wrong_selection(project):
    agent = """
    helpers = [Agent(name=name, model=Scripted(call("find", title="x")), tools=[find]) for name in ("sales", "billing")]
    root_agent = Agent(name="shop", model=Scripted(handover("billing")), sub_agents=helpers)
    """
    suite = "[{tier: 1, input: Hi, trajectory: [{transfer_to_agent: {agent_name: sales}}, find]}]"
    project.eval([TOOLS, agent], suite).expect(1, "tool-selection accuracy 0%", 'expected "sales", got "billing"')
