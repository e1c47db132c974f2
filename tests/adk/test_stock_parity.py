"""ADK's files get the same scores here as from the stock `adk eval`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adk_edd.adk.evaluation.rouge import rouge_1
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.releases import has, needs
from tests.support.sources import CLERK, TOOLS

AGENT = """
from google.adk.tools import exit_loop

helper = Agent(name="helper", model=Scripted("Helper here."))
tools = [find, order, AgentTool(clerk), exit_loop]
root_agent = Agent(name="shop", model=Scripted(obey), tools=tools, sub_agents=[helper])
"""
FIND, ORDER = {"find": {"title": "Dune"}}, {"order": {"title": "Dune"}}
ASK, STOCK = {"clerk": {"request": "Any Dune?"}}, {"stock": {"title": "Dune"}}
HANDOVER = {"transfer_to_agent": {"agent_name": "helper"}}


def turn(does, expects, answer="Done."):
    return invocation(json.dumps(does, ensure_ascii=False), expects, answer)


CASES = {
    "same": [turn([FIND, ORDER], [FIND, ORDER])],
    "swapped": [turn([ORDER, FIND], [FIND, ORDER])],
    "extra": [turn([FIND, FIND, ORDER], [FIND, ORDER])],
    "missing": [turn([FIND], [FIND, ORDER])],
    "expected_twice": [turn([FIND], [FIND, FIND])],
    "none_expected": [turn([FIND], [])],
    "parallel": [turn([FIND | ORDER], [FIND, ORDER])],
    "wrong_argument": [turn([{"find": {"title": "dune"}}], [FIND])],
    "extra_argument": [turn([{"find": {"title": "Dune", "limit": 5}}], [FIND])],
    "float_argument": [turn([{"find": {"title": "Dune", "limit": 5}}], [{"find": {"title": "Dune", "limit": 5.0}}])],
    "turns": [
        turn([FIND], [FIND]),
        turn([FIND, "No luck."], [ORDER]),
        turn(["I ordered books"], [], "Ordering a book"),
    ],
    "japanese": [turn(["在庫がありません"], [], "在庫があります")],
    "accents": [turn(["Déjà commandé, привет мир 📚"], [], "Deja commandé: привет")],
    "agent_tool": [turn([ASK], [ASK])],
    "agent_tool_inner": [turn([ASK], [ASK, STOCK])],
    "handover": [turn([HANDOVER], [HANDOVER], "Helper here.")],
    "handover_unlisted": [turn([HANDOVER], [], "Helper here.")],
    "no_summary": [turn([{"exit_loop": {}}], [{"exit_loop": {}}])],
    "empty_reference": [turn(["Hello"], [], "")],
}


def both(project, stock_adk, agent, cases, config, *flags):
    suite = project.write("set.evalset.json", eval_set(*(eval_case(id, *turns) for id, turns in cases.items())))
    args = ("eval", agent, suite, "--config_file_path", project.write("config.json", config), *flags)
    stock = stock_adk(*args)
    files = list(project.path.glob("shop/.adk/eval_history/*.json"))
    assert files, stock
    results = [result for file in files for result in json.loads(file.read_text("utf-8"))["eval_case_results"]]
    ours = project.run(*args).expect(1)  # as the stock one does, but for older releases, which always exit 0
    return results, ours, stock


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, marks=pytest.mark.every_adk),  # each takes half a minute there
        {"match_type": "IN_ORDER"},
        {"match_type": "ANY_ORDER"},
        {"match_type": "IN_ORDER", "ignore_args": True},
    ],
    ids=lambda options: "-".join(map(str, options.values())) or "EXACT",
)
def test_scores_and_verdicts(project, stock_adk, options):
    if "ignore_args" in options and not has("ignore_args"):
        pytest.skip("this `adk eval` drops ignore_args, and we honour it")
    criteria = {"tool_trajectory_avg_score": {"threshold": 0.6, **options}, "response_match_score": 0.5}
    results, ours, _ = both(project, stock_adk, project.agent(TOOLS, CLERK, AGENT), CASES, {"criteria": criteria})
    theirs = {
        (result["eval_id"], metric["metric_name"]): metric["score"]
        for result in results
        for metric in result["overall_eval_metric_results"]
        if metric["metric_name"] in criteria
    }
    assert {(id, name): ours.check(name, id)["score"] for id in CASES for name in criteria} == pytest.approx(theirs)
    assert ours.statuses == {
        result["eval_id"]: {1: "pass", 2: "fail"}[result["final_eval_status"]] for result in results
    }


@pytest.mark.every_adk
@needs("multi_run_config")
def test_repeats_are_averaged(project, stock_adk):
    agent = """
        from itertools import cycle
        answers = {"mostly": cycle(["yes", "no", "yes"]), "seldom": cycle(["no", "yes", "no"])}
        root_agent = Agent(name="shop", model=Scripted(lambda request: next(answers[user_text(request)])))
    """
    cases = {id: [invocation(id, [], "yes")] for id in ("mostly", "seldom")}
    config = {"criteria": {"response_match_score": 0.6}}
    results, ours, stock = both(project, stock_adk, project.agent(agent), cases, config, "--num_runs", "3")
    stock.expect(1, "Tests passed: 1 Tests failed: 1")
    assert ours.statuses == {"mostly": "pass", "seldom": "fail"}
    assert sum(len(case["runs"]) for case in ours.json["cases"]) == len(results) == 6


@pytest.mark.every_adk
@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    *[st.lists(st.text(max_size=6) | st.sampled_from([" ", "running", "runs", "在庫", "ไม่", "\u0301"])).map("".join)]
    * 2
)
def test_rouge_is_adks_on_any_text(answer, reference):
    from google.adk.evaluation.final_response_match_v1 import _calculate_rouge_1_scores

    assert rouge_1(answer, reference) == _calculate_rouge_1_scores(answer, reference).fmeasure
