"""Combinations in which a wrong verdict could hide."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.sources import OBEDIENT, TOOLS

ECHO = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
PASSING = "cases: [{id: a, input: Hi, expected: Hi}]"
FIND = json.dumps([{"find": {"title": "1984"}}])
LEAKER = 'import os\nroot_agent = Agent(name="shop", model=Scripted("It is " + os.environ.get("SHOP_KEY", "")))'


def test_a_leaked_credential_is_no_pass_once_it_is_masked(project):
    os.environ["SHOP_KEY"] = "sk-test-12345678"
    suite = "cases: [{input: Hi, checks: [{not_contains: sk-test-12345678}]}]"
    project.eval(LEAKER, suite, "--record", "tape", "--json", "run.json").expect(1)
    for code in (1, 3):
        project.run("rescore", "run.json", "suite.yaml").expect(code)
        project.eval(LEAKER, suite, "--replay", "tape").expect(code)
        os.environ.pop("SHOP_KEY", None)


def test_a_long_credential_is_masked_before_it_is_cut_and_a_plain_word_is_not_masked(project):
    os.environ.update(SHOP_TOKEN="t0k3n" * 40, PARTITION_KEY="category")
    script = json.dumps([{"find": {"title": os.environ["SHOP_TOKEN"]}}])
    outcome = project.eval(OBEDIENT, json.dumps([{"id": "a", "input": script, "trajectory": []}])).expect(1)
    assert "t0k3n" not in outcome.output + json.dumps(outcome.json)
    assert outcome.case()["category"] == "happy_path"


def test_each_suite_gets_the_module_that_lies_beside_it(project):
    for name, result in {"a": True, "b": False}.items():
        project.write(f"evals/{name}/mine.py", f"def ok(case, trace):\n    return {result}")
        project.write(f"evals/{name}/s.yaml", f"cases: [{{id: {name}, input: Hi, checks: [{{python: 'mine:ok'}}]}}]")
    assert project.run("eval", project.agent(ECHO), "evals").statuses == {"a": "pass", "b": "fail"}


def test_a_folder_drops_no_file_without_a_word(project):
    project.write("evals/router_config.yaml", PASSING.replace("expected: Hi", "expected: Bye"))
    project.write("evals/prices.csv", "sku,price\n1,2\n")
    project.run("eval", project.agent(ECHO), "evals").expect(1, "prices.csv is passed over")


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        (eval_set(eval_case("a", invocation(FIND))) | {"mocks": {}}, "`mocks` would be ignored here"),
        (eval_set(eval_case("a", invocation(FIND), final_state={"x": 1})), "final_state"),
        (f"[{{input: '{FIND}', checks: [{{not_called: {{find: {{title: 1984}}}}}}]}}]", 'write "1984"'),
        (f"[{{input: '{FIND}', trajectory: [{{find: {{title: 1984}}}}]}}]", 'write "1984"'),
        (f"[{{input: '{FIND}', checks: [{{not_called: {{find: {{titel: x}}}}}}]}}]", "Did you mean 'title'?"),
        ("[{input: x, expected: x, min_pass_rate: 0}]", "would pass whatever the agent did"),
        ("[{input: x, expected: x, files: [{path: a.png, base64: abc}]}]", "not valid Base64"),
        ("[{input: x, criteria: {tool_parameter_match: 1}, trajectory: [{find: {title: {regex: x}}}]}]", "no matchers"),
    ],
)
def test_an_expectation_that_would_mislead_is_refused(project, suite, message):
    project.eval(OBEDIENT, suite).expect(2, message)
    assert not project.requests


def test_a_broken_mock_is_not_the_agents_fault(project):
    project.write("mine.py", "def find(title):\n    return undefined")
    suite = f"[{{input: '{FIND}', mocks: {{find: {{call: 'mine:find'}}}}, trajectory: [find]}}]"
    project.eval(OBEDIENT, suite).expect(3, "the mock find is broken: NameError")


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


def test_merge_applies_todays_labels(project):
    shard = project.eval(ECHO, "[{tier: 3, input: Hi}]", "--stage", "release", "--shard", "1/1", "--json", "1.json")
    label = {"content": shard.case()["content"], "reviewer": "model", "time": "2026-01-01T00:00:00Z"}
    project.write("adk-edd-labels.jsonl", json.dumps(label | {"decision": "reject"}) + "\n")
    project.run("merge", "1.json").expect(1)


def test_a_baseline_is_neither_the_run_itself_nor_held_against_a_shard(project):
    project.eval(ECHO, PASSING.replace("expected: Hi", "expected: Bye")).expect(1)
    arguments = ("eval", "shop", "suite.yaml", "--baseline", "latest")
    project.run(*arguments, "--resume").expect(2, "cannot be its own baseline")
    project.run(*arguments, "--shard", "1/2").expect(2, "give --baseline to `merge`")


def test_a_changed_rule_for_repeats_is_a_changed_suite(project):
    project.eval(ECHO, PASSING + "\nmulti_run_config: {cross_run_scoring: mean_of_runs}").expect(0)
    changed = PASSING + "\nmulti_run_config: {cross_run_scoring: min_over_runs}"
    project.eval(ECHO, changed, "--resume").expect(2, "the suite has changed")


def test_calibrating_a_judge_does_not_make_it_another_judge(project):
    def run(status, calibration):
        cases = [{"suite": "s", "id": str(n), "tier": 2, "category": "boundary", "status": status} for n in range(9)]
        judged = {"outcomes": [status], "tally": {f"rubric:{status}": 1}, "judge_versions": ["1"]}
        info = {"run_id": status, "started": 0, "judge": {"name": "j", "prompt": "p", "calibration": calibration}}
        return project.write(
            f"{status}.json", {"format": 1, "run_id": status, "run": info, "cases": [c | judged for c in cases]}
        )

    project.run("compare", run("pass", "not calibrated"), run("fail", "calibrated")).expect(1)


def test_results_are_never_written_over_a_suite_or_a_run(project):
    project.eval(ECHO, PASSING, "--junit", "suite.yaml").expect(2, "this is an input")
    project.write("pyproject.toml", '[tool.adk-edd]\njson = "run.json"')
    project.execute(sys.executable, "-m", "adk_edd", "check", "suite.yaml").expect(0)
    assert not Path("run.json").exists()


def test_our_own_crash_is_no_verdict_on_the_agent(project, monkeypatch):
    monkeypatch.setattr("adk_edd.report.terminal.pyramid", lambda cases: 1 / 0)
    project.eval(ECHO, PASSING).expect(3, "a fault in adk-edd")
