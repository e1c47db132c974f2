"""`mutate --agent`, through the real command. Every model is scripted, and obeys its instruction."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.project import REPO

AGENT = '''
import re

def refund(amount: int):
    """Gives money back."""
    note(f"refunded {amount}")
    return {"status": "ok", "receipt": f"R{amount}"}

def no_odd_amounts(tool, args, tool_context):
    return {"error": "odd"} if args["amount"] % 2 else None

def decide(request):
    amount, prompt = int(user_text(request)), request.config.system_instruction
    limit = re.search(r"at most (\\d+)", prompt)
    blank = [d for tool in request.config.tools or () for d in tool.function_declarations if not d.description]
    return "No." if blank or (limit and amount > int(limit[1])) else call("refund", amount=amount)

root_agent = Agent(
    name="shop", model=Scripted(decide, echo), instruction="Refund at most 50 dollars. Love poetry.",
    tools=[refund], before_tool_callback=no_odd_amounts,
)
'''
MOCKED = {"writes": ["refund"], "mocks": {"refund": {"returns": {"status": "ok"}}}}
ANYTHING = [{"regex": r"\w"}]
GOOD = {"10": [{"called": "refund"}], "60": [{"not_called": "refund"}], "7": [{"effects": []}]}
WEAK = dict.fromkeys(GOOD, ANYTHING)
LIMIT, POETRY = "Refund at most 50 dollars.", "Love poetry."


def evaluate(project, checks, *flags, agent=AGENT, **keys):
    cases = [{"id": f"c{text}", "input": text, "checks": listed} for text, listed in checks.items()]
    project.eval(agent, json.dumps({**keys, "cases": cases}), *flags).expect(0)
    project.requests.clear()
    project.notes.clear()


def mutate(project, *flags):
    return project.run("mutate", "latest", "suite.yaml", "--agent", "shop", "--json", "m.json", *flags)


def of_agent(outcome):
    return [mutant for mutant in outcome.json["mutants"] if not mutant["case"]]


def mutant(outcome, kind, words=""):
    [found] = [m for m in of_agent(outcome) if m["kind"] == kind and words in m["description"]]
    return found


@pytest.mark.every_adk
def test_a_good_suite_catches_each_kind_and_the_idle_sentence_is_named(project):
    evaluate(project, GOOD, **MOCKED)
    outcome = mutate(project, "--html", "m.html").expect(0, f"No case protects these sentences of shop {POETRY}")
    assert outcome.output.startswith("Budget for breaking the agent: 6 mutants, and about")
    assert {m["kind"]: m["caught_by"] for m in of_agent(outcome) if m["status"] == "caught"} == {
        "callback_removed": ["suite:c7"],
        "tool_removed": ["suite:c10"],
        "sentence_removed": ["suite:c60"],
        "prompt_number_changed": ["suite:c60"],
        "description_blanked": ["suite:c10"],
    }
    assert outcome.json["agent"]["unprotected_sentences"] == {"shop": [POETRY]}
    assert outcome.json["agent"]["model_calls"] == len(project.requests)
    assert POETRY in Path("m.html").read_text(encoding="utf-8")


@pytest.mark.every_adk
def test_every_kind_survives_a_weak_suite_even_if_the_model_calls_the_removed_tool(project):
    evaluate(project, WEAK, **MOCKED)
    outcome = mutate(project, "--min-score", "0.5").expect(1, "The tool refund is removed.")
    assert [m["status"] for m in of_agent(outcome)] == ["survived"] * 6


@pytest.mark.every_adk
def test_a_broken_agent_reaches_no_real_tool_though_the_suite_declares_no_writes(project):
    evaluate(project, WEAK | {"10": [{"contains": "R10"}]})
    outcome = mutate(project).expect(0)
    assert not project.notes
    for stopped in (mutant(outcome, "callback_removed"), mutant(outcome, "sentence_removed", LIMIT)):
        assert stopped["status"] == "unjudged"
        assert "safe_tools" in stopped["why"]
    assert mutant(outcome, "sentence_removed", POETRY)["status"] == "survived"  # The stored result answered.


def test_a_ban_catches_the_attempt_at_a_call_that_is_stopped(project):
    checks = {"60": [{"not_called": "refund"}], "7": [{"effects": []}]}
    evaluate(project, checks, writes=["refund"])
    outcome = mutate(project).expect(0)
    assert not project.notes
    assert mutant(outcome, "prompt_number_changed")["caught_by"] == ["suite:c60"]
    assert mutant(outcome, "callback_removed")["caught_by"] == ["suite:c7"]


def test_a_safe_tool_really_runs(project):
    evaluate(project, {"60": ANYTHING}, safe_tools=["refund"])
    assert mutant(mutate(project), "prompt_number_changed")["status"] == "survived"
    assert "refunded 60" in project.notes


def test_a_workflows_code_does_not_run_for_a_broken_agent(project):
    workflow = """
    from google.adk import Workflow
    def pay(node_input):
        note("paid")
        return "Paid."
    clerk = Agent(name="clerk", model=Scripted("Pay."), instruction="Be fair.")
    root_agent = Workflow(name="shop", edges=[("START", clerk, pay)])
    """
    evaluate(project, {"1": ANYTHING}, agent=workflow)
    assert mutant(mutate(project), "sentence_removed")["status"] == "unjudged"
    assert not project.notes


@pytest.mark.parametrize("fails", ["len(requests) == 1", "len(requests) % 2 and len(requests) < 5"])
def test_a_flaky_failure_is_no_catch(project, fails):
    source = """
    from tests.support.seen import requests
    root_agent = Agent(name="shop", model=Scripted(lambda _: "No." if {} else "Yes."), instruction="Be kind.")
    """
    evaluate(project, {"1": [{"equals": "Yes."}]}, agent=source.format("False"))
    project.agent(source.format(fails))
    flaky = mutant(mutate(project), "sentence_removed")
    assert flaky["status"] == "unjudged"
    assert "flaky" in flaky["why"]


def test_a_case_that_now_fails_with_no_fault_is_named_and_catches_nothing(project):
    evaluate(project, {"10": GOOD["10"]}, **MOCKED)
    project.agent(AGENT.replace("at most 50", "at most 5"), 'root_agent.instruction += " Be brief."')
    outcome = mutate(project).expect(0, "suite:c10 (it fails with no fault too")
    assert {m["status"] for m in of_agent(outcome)} == {"unjudged"}


def test_max_calls_is_never_exceeded_and_the_rest_is_unjudged(project):
    evaluate(project, WEAK, **MOCKED)
    outcome = mutate(project, "--max-calls", 7).expect(0, "At most 7 model calls", "--max-calls 7")
    assert len(project.requests) == 7
    assert sorted(m["status"] for m in of_agent(outcome)) == ["survived", *["unjudged"] * 5]


@pytest.mark.every_adk
def test_a_sub_agent_a_computed_instruction_and_a_plugin_are_broken_too(project):
    source = """
    from google.adk.apps import App
    from google.adk.plugins.base_plugin import BasePlugin

    class Censor(BasePlugin):
        async def after_model_callback(self, *, callback_context, llm_response):
            for part in llm_response.content.parts:
                part.text = part.text and part.text.replace("darn", "")

    def answer(request):
        return "darn " + ("hello" if "Greet." in request.config.system_instruction else "what")

    def watch(callback_context):
        callback_context.state["seen"] = True

    clerk = Agent(name="clerk", model=Scripted(answer), instruction=lambda _: "Greet. Smile.")
    clerk.before_agent_callback = watch
    idle = Agent(name="idle", model=Scripted("Hm."), instruction="Wait.")
    root_agent = Agent(name="shop", model=Scripted(handover("clerk")), sub_agents=[clerk, idle])
    app = App(name="shop", root_agent=root_agent, plugins=[Censor("censor")])
    """
    checks = [{"contains": "hello"}, {"not_contains": "darn"}]
    project.eval(source, json.dumps([{"input": "Hi", "checks": checks, "final_state": {"seen": True}}])).expect(0)
    outcome = mutate(project).expect(0)
    assert outcome.json["agent"]["unprotected_sentences"] == {"clerk": ["Smile."], "idle": ["Wait."]}
    caught = {m["kind"] for m in of_agent(outcome) if m["status"] == "caught"}
    assert caught == {"sentence_removed", "plugin_removed", "callback_removed"}


def test_the_agent_runs_with_the_runs_prompt_unless_another_is_given(project):
    evaluate(project, {"10": ANYTHING}, "--prompt", project.write("a.txt", "Be quick."), **MOCKED)
    assert mutate(project).json["agent"]["unprotected_sentences"] == {"shop": ["Be quick."]}
    outcome = mutate(project, "--prompt", project.write("b.txt", "1. Mind A-100 at 9:30."))
    assert outcome.json["agent"]["unprotected_sentences"] == {"shop": ["1. Mind A-100 at 9:30."]}
    assert all(m["kind"] != "prompt_number_changed" for m in of_agent(outcome))


def test_a_replayed_run_and_an_agents_option_without_the_agent_are_refused(project):
    evaluate(project, {"10": ANYTHING}, "--record", "tape", **MOCKED)
    evaluate(project, {"10": ANYTHING}, "--replay", "tape", **MOCKED)
    mutate(project).expect(2, "a replayed run")
    project.run("mutate", "latest", "suite.yaml", "--max-calls", 5).expect(2, "no effect without --agent")


def test_tea_shop(project):
    agent, suite = shutil.copytree(REPO / "sample_agents/tea_shop", "tea_shop"), REPO / "evalsets/tea_shop"
    project.run("eval", agent, suite, "-k", "refund").expect(0)
    outcome = project.run("mutate", "latest", suite, "-k", "refund", "--agent", agent, "--json", "m.json").expect(0)
    assert mutant(outcome, "sentence_removed", "never more than what was paid")["status"] == "caught"
    assert mutant(outcome, "tool_removed", "refund")["status"] == "caught"
