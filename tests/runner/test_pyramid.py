"""Tier 1, gates, stages and exit codes."""

import json

import pytest

from tests.support.sources import FINDER, OBEDIENT, TOOLS, asks_clerk

pytestmark = pytest.mark.every_adk

DUNE = {"title": "Dune"}


def tier_one(does, expects):
    return f"cases: [{json.dumps({'tier': 1, 'input': json.dumps(does), 'trajectory': expects})}]"


def tiers(*statuses):
    """One case for each tier, from 1 up, that FINDER passes, fails, or cannot be judged on."""
    bodies = {
        "pass": "trajectory: [find]",
        "fail": "trajectory: [order]",
        "error": "trajectory: [find], mocks: {find: [{when: {title: Emma}, returns: 1}]}",
    }
    rows = [f"- {{id: t{tier}, tier: {tier}, input: Hi, {bodies[name]}}}\n" for tier, name in enumerate(statuses, 1)]
    return "cases:\n" + "".join(reversed(rows))


def test_tier_one_stops_at_the_first_call_and_runs_no_tool(project):
    outcome = project.eval(OBEDIENT, tier_one([{"find": DUNE}, {"order": DUNE}], [{"find": DUNE}])).expect(0)
    assert (len(project.requests), project.notes) == (1, [])
    assert "selection" in outcome.output.lower()
    assert "parameter" in outcome.output.lower()


@pytest.mark.parametrize(
    ("does", "expects", "code", "cause"),
    [
        ([{"order": DUNE}], ["find"], 1, "order"),
        ([{"find": {"title": "Emma"}}], [{"find": DUNE}], 1, "Emma"),
        ([{"find": {"title": "Dune", "limit": "many"}}], ["find"], 1, "limit"),
        ([{"find": {}}], ["find"], 1, "title"),
        ([{"invented": {}}], ["find"], 1, "invented"),
        (["No tool."], ["find"], 1, "find"),
        (["No tool."], [], 0, ""),
        ([{"find": DUNE, "order": DUNE}], ["find"], 1, "order"),
        ([{"find": DUNE, "order": DUNE}], ["find", "order"], 0, ""),
    ],
)
def test_tier_one_verdicts(project, does, expects, code, cause):
    project.eval(OBEDIENT, tier_one(does, expects)).expect(code, cause)
    assert not project.notes


def test_tier_one_follows_a_handover(project):
    root = 'root_agent = Agent(name="desk", model=Scripted(handover("shop")), sub_agents=[root_agent])'
    project.eval([FINDER, root], tier_one("Hi", [{"find": DUNE}])).expect(0)
    assert (len(project.requests), project.notes) == (2, [])


def test_tier_one_does_not_enter_an_agent_tool(project):
    project.eval(asks_clerk(), tier_one("Hi", ["clerk"])).expect(0)
    assert len(project.requests) == 1


@pytest.mark.parametrize("kind", ["SequentialAgent", "ParallelAgent"])
def test_tier_one_runs_no_tool_in_a_workflow(project, kind):
    root = f"""
        from google.adk.agents import {kind}
        steps = [Agent(name=name, model=Scripted(call("find", title="Dune"), "Done."), tools=[find]) for name in "ab"]
        root_agent = {kind}(name="shop", sub_agents=steps)
    """
    calls = project.eval([TOOLS, root], tier_one("Hi", ["find"])).expect(0).calls()
    assert len(calls) == (2 if kind == "ParallelAgent" else 1)
    assert not project.notes


def test_tier_one_cannot_check_the_answer(project):
    project.eval(FINDER, "cases: [{tier: 1, input: Hi, checks: [{contains: Dune}]}]").expect(2, "tier 1")


@pytest.mark.parametrize(
    ("given", "flags", "code", "statuses"),
    [
        ("pass pass pass", "", 0, "pass pass pass"),
        ("fail pass pass", "", 1, "fail skipped skipped"),
        ("pass error pass", "", 3, "pass error skipped"),
        ("fail pass pass", "--keep-going", 1, "fail pass pass"),
        ("pass error fail", "--keep-going", 1, "pass error fail"),
        ("pass pass pass", "--stage release", 4, "pass pass pending"),
        ("pass pass fail", "--stage release", 1, "pass pass fail"),
        ("pass error pass", "--stage release --keep-going", 3, "pass error pending"),
    ],
)
def test_gates_stages_and_exit_codes(project, given, flags, code, statuses):
    outcome = project.eval(FINDER, tiers(*given.split()), *flags.split()).expect(code)
    assert [outcome.statuses[f"t{tier}"] for tier in (1, 2, 3)] == statuses.split()
    assert outcome.json["exit_code"] == code


def test_a_closed_gate_costs_nothing(project):
    project.eval(FINDER, tiers("fail", "pass", "pass")).expect(1)
    assert len(project.requests) == 1


def test_selection(project):
    suite = tiers("fail", "pass", "pass")
    assert project.eval(FINDER, suite, "--tier", "2").expect(0).statuses == {"t2": "pass"}
    assert project.eval(FINDER, suite, "-k", "t3").expect(0).statuses == {"t3": "pass"}
    project.eval(FINDER, suite, "--category", "adversarial").expect(5)


def test_a_case_that_only_a_person_can_judge_is_skipped_below_release(project):
    suite = "cases: [{id: tone, tier: 3, input: Hi}]"
    assert project.eval(FINDER, suite).expect(5).statuses == {"tone": "skipped"}
    assert project.eval(FINDER, suite, "--stage", "release").expect(4).turn()["answer"]


@pytest.mark.parametrize(("flags", "code"), [([], 1), (["--min-pass-rate", "0.6"], 0), (["--min-pass-rate", "0.7"], 1)])
def test_every_repeat_must_pass_unless_a_rate_is_given(project, flags, code):
    agent = """
        answers = ["yes", "no", "yes"]
        root_agent = Agent(name="shop", model=Scripted(lambda request: answers.pop()))
    """
    project.eval(agent, "cases: [{input: Hi, expected: yes}]", "--num_runs", "3", *flags).expect(code)
