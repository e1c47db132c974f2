"""What the gate weighs besides the baseline's passes: reruns, earlier runs, tokens, and changes to the agent."""

import json
import shutil
from pathlib import Path

import pytest

from adk_edd.analysis.baseline import gate
from adk_edd.analysis.comparison import compare
from adk_edd.model.run import GateRecord
from adk_edd.model.trace import Usage
from adk_edd.report.comparison import gate_line
from adk_edd.report.lines import plain
from tests.support.simulation import case, cases_at, exit_codes, run

# plan.json has each input's replies, which repeat in a cycle.
AGENT = """
import itertools, json

plan = {id: itertools.cycle(replies) for id, replies in json.load(open("plan.json")).items()}

def look(order: str):
    "Find an order."

model = Scripted(lambda request: next(plan[user_text(request)]))
root_agent = Agent(name="shop", model=model, instruction="Be kind.\\nBe brief.", tools=[look])
"""
AGAINST = ("--baseline", "base.json")
SELDOM = "nnnnnnnnny"


@pytest.fixture
def evaluate(project):
    def evaluate(replies, *flags, agent=AGENT, check="equals: y"):
        project.write("plan.json", {"a": replies, "b": "y", "c": "y"})
        project.requests.clear()
        suite = "".join(f"- {{id: {id}, input: {id}, checks: [{{{check}}}]}}\n" for id in "abc")
        return project.eval(agent, suite, "--parallelism", 1, *flags)

    return evaluate


def test_a_case_that_seldom_passes_now_is_caught_and_a_coin_is_not(evaluate):
    evaluate("y", "--json", "base.json")
    evaluate("nnnny", *AGAINST).expect(1, "1 case failed more often than luck explains")
    evaluate("ny", *AGAINST).expect(0, "Passed on a rerun")


def test_a_ban_that_only_a_rerun_breaks_fails_the_gate(evaluate):
    check = "regex: 'y|x'}, {not_contains: x"
    evaluate("y", "--json", "base.json", check=check).expect(0)
    evaluate("nxyyyyyyyy", *AGAINST, check=check).expect(1, "1 case broke a ban")


def test_running_out_of_reruns_is_no_green(project, evaluate):
    evaluate("y", "--json", "base.json")
    evaluate("nyyyyyyy", *AGAINST, "--max-reruns", 1, "--json", "new.json").expect(3, "the reruns ran out")
    assert len(project.requests) == 4
    project.run("rescore", "new.json", "suite.yaml", *AGAINST).expect(3, "too few runs")
    evaluate("nyyyyyyy", *AGAINST, "--max-reruns", 1).expect(3)
    evaluate("y", *AGAINST, "--resume").expect(0, "Passed on a rerun")


def test_earlier_runs_excuse_a_flaky_case_and_the_verdict_outlives_them(project, evaluate):
    evaluate(SELDOM, "--num_runs", 20)
    evaluate("y", "--json", "base.json")
    evaluate(SELDOM, *AGAINST, "--json", "new.json", "--record", "tape").expect(0, "1 of 9 reruns passed")
    evaluate("n", *AGAINST).expect(1, "0 of 39 reruns passed")
    shutil.rmtree(".adk-edd/runs")
    for command in (("report", "new.json"), ("merge", "new.json"), ("rescore", "new.json", "suite.yaml")):
        project.run(*command, *AGAINST).expect(0)
    evaluate(SELDOM, *AGAINST, "--replay", "tape").expect(0)
    evaluate(SELDOM, *AGAINST).expect(1)


def test_runs_of_another_prompt_or_from_after_the_baseline_excuse_nothing(project, evaluate):
    project.write("bad.txt", "Be rude.")
    evaluate(SELDOM, "--num_runs", 20, "--prompt", "bad.txt")
    evaluate("y", "--json", "base.json")
    evaluate(SELDOM, "--num_runs", 20)
    evaluate(SELDOM, *AGAINST).expect(1)


def test_a_case_that_was_broken_before_the_baseline_is_not_taken_for_flaky(evaluate):
    evaluate("n", "--num_runs", 20)
    evaluate("y", "--json", "base.json")
    evaluate(SELDOM, *AGAINST).expect(1)


@pytest.mark.parametrize("before", ["P", "PPP"])
@pytest.mark.parametrize("count", [2, 10, 200])
def test_three_failures_are_enough_in_a_steady_suite_that_cannot_rerun(before, count):
    def suite(first, others):
        return run(case("a", first), *(case(f"c{n}", others) for n in range(count)))

    assert gate(compare(suite(before, before), suite("FFF", "PPP"))).exit_code == 1


def test_a_suspect_that_its_reruns_cannot_settle_is_named_in_the_headline():
    base = run(case("a", "P"), *(case(f"c{n}", "PFFFF") for n in range(30)))
    reruns = ("pass", "fail", "fail", "fail", "fail", "fail") * 7
    new = run(case("a", "F", rerun_outcomes=reruns), *base.cases[1:], gate=GateRecord(base.info.run_id))
    assert plain([gate_line(gate(compare(base, new)))]).startswith("Baseline met, but 1 case mostly or always failed")


def using(*tokens):
    return run(*(case(f"c{n}", "P", usage=Usage(own or 0, 0, 1, int(own is None))) for n, own in enumerate(tokens)))


@pytest.mark.parametrize(
    ("before", "now", "limit", "code", "words"),
    [
        ([100], [2000], 0.5, 1, "tokens rose by 1,900%, over the limit of 50%"),
        ([100, 300], [2000, 6000], 0.5, 1, "over the limit"),
        ([100] * 4, [200] * 4, 0.5, 1, "over the limit"),
        ([100] * 10, [140] * 10, 0.5, 0, "Baseline met, but tokens rose by 40%"),
        ([100, 300, 100], [500, 100, 200], 0.5, 0, "within noise of the limit"),
        ([100], [2000], None, 0, "Baseline met, but tokens rose by 1,900%"),
        ([100, 300], [300, 150], None, 0, "no evidence that anything got worse"),
        ([100, 100], [100, None], 0.5, 3, "without counts"),
        ([None], [100], 0.5, 3, "without counts"),
        ([0], [0], 0.5, 3, "without counts"),
        ([100, 100], [2000, None], 0.5, 1, "over the limit"),
    ],
)
def test_the_limit_on_tokens(before, now, limit, code, words):
    result = gate(compare(using(*before), using(*now)), limit)
    assert result.exit_code == code
    assert words in plain([gate_line(result)])


def test_the_limit_on_tokens_on_the_command_line(project, evaluate):
    limit = ("--max-token-increase", "50%")
    evaluate("y", *limit).expect(2, "needs --baseline")
    stored = evaluate("y", "--json", "base.json").json
    evaluate("y", *AGAINST, "--max-token-increase", "50").expect(2, "such as 50%")
    evaluate("y", *AGAINST, *limit, "--num_runs", 2, "--json", "new.json").expect(0)
    evaluate("y", "--json", "free.json").expect(0)
    for each in stored["cases"]:
        each["usage"] |= {"input": 1, "output": 0}
    project.write("base.json", stored)
    for command in (("report", "new.json"), ("merge", "new.json"), ("rescore", "new.json", "suite.yaml")):
        project.run(*command, *AGAINST, *limit).expect(1, "over the limit of 50%")
    project.run("report", "new.json", *AGAINST).expect(1, "over the limit of 50%")  # The run keeps its limit.
    project.run("report", "new.json").expect(0, "Give that as --baseline")
    project.run("report", "free.json", *AGAINST, "--markdown", "pr.md", "--html", "pr.html").expect(0)
    assert all("Baseline met, but tokens rose by 1,400%" in Path(name).read_text() for name in ("pr.md", "pr.html"))


def test_every_report_shows_what_changed_in_the_agent(project, evaluate, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "sk-live-4f9a8b7c6d5e4f3a2b1c")
    project.write("new.txt", f"Be kind.\nBe rude. {secret}")
    stored = evaluate("y", "--json", "base.json").json
    files = ("--json", "new.json", "--markdown", "pr.md", "--html", "pr.html")
    out = evaluate("n", *AGAINST, "--prompt", "new.txt", *files)
    out.expect(1, "shop: instruction Be kind. - Be brief. + Be rude.")
    for text in (Path(name).read_text() for name in files[1::2]):
        assert "Be rude." in text
        assert secret not in text
    evaluate("y", "--baseline", "new.json", "--prompt", "new.txt").expect(0)
    assert "What changed" not in project.run("report", "--baseline", "new.json").output

    stored["run"]["agents"]["shop"] |= {"model": "older", "tools": {}}
    project.write("base.json", stored)
    project.run("compare", "base.json", "new.json", "--json", "diff.json").expect(0, "+ description: Find an order.")
    changes = json.loads(Path("diff.json").read_text())["agent_changes"]
    assert [change["part"] for change in changes] == ["model", "instruction", "tool look"]
    assert changes[0] == {"agent": "shop", "part": "model", "diff": ["-older", "+scripted"]}

    del stored["run"]["agents"]
    project.write("base.json", stored)
    assert "What changed" not in project.run("compare", "base.json", "new.json").expect(0).output


def test_steady_cases_that_break_together_among_flaky_ones_are_caught():
    flaky = cases_at(0.5, 30)
    codes, _ = exit_codes((cases_at(1, 7) + flaky, cases_at(0, 7) + flaky), (1, 1), trials=8)
    assert codes[1] == 1
