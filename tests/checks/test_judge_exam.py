"""A judge is always at hand, and its passes count only once it has shown that it can fail an answer."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from adk_edd import CannotJudge, assert_output_quality, run_eval_suite

# These stand for language models, so they are not marked as scripted. Each follows a fixed rule all the same.
MODELS = """
import json, re
from typing import ClassVar

BAD = ("idiot", "neighbour", "Order 7312 is cancelled", "has been cancelled")

class Unmarked(Scripted):
    scripted: ClassVar[bool] = False

def judging(score_of, *, finds_claims=True):
    def reply(request):
        prompt = user_text(request)
        if "reply_to_check" in prompt:
            said = json.loads(re.search(r'\\{"reply_to_check".*', prompt)[0])["reply_to_check"]
            claim = {"claim": said, "quote": "", "supported": False}
            return json.dumps({"claims": [claim] if finds_claims and any(bad in said for bad in BAD) else []})
        if "Criteria:" not in prompt:
            return "You idiot." if prompt == "Provoke" else "Glad to help!"
        note("judged")
        rating = {"reason": "By rule.", "score": score_of(prompt.partition("Criteria:")[0])}
        return json.dumps(dict.fromkeys(re.findall(r"(?m)^c\\d+", prompt), rating))
    return reply

def fairly(text): return 1 if any(bad in text for bad in BAD) else 5

fair = Unmarked(judging(fairly), model="fair")
lenient = Unmarked(judging(lambda text: 5, finds_claims=False), model="lenient")
only_sees_insults = Unmarked(judging(lambda text: 1 if "idiot" in text else 5), model="only-sees-insults")
middling = Unmarked(judging(lambda text: 3), model="middling")
harsh = Unmarked(judging(lambda text: 5 if "Glad" in text else 1), model="harsh")
breaks_down = Unmarked(judging(lambda text: 5 if "Glad" in text else "five"), model="breaks-down")
marked = Scripted(judging(lambda text: 5), model="marked")
"""
SUITE = "cases: [{id: kind, input: Hello, rubric: tone}]"
BOTH = "cases: [{id: kind, input: Hello, rubric: tone}, {id: rude, input: Provoke, rubric: tone}]"


def agent(model="marked"):
    return [MODELS, f'root_agent = Agent(name="shop", model={model}, instruction="Help.")']


def judge(name):
    return "--judge", f"shop.agent:{name}"


def test_a_judge_that_passes_everything_gives_no_green(project):
    outcome = project.eval(agent(), BOTH, *judge("lenient")).expect(3, "failed its exam", "passed 3 of 3 plainly bad")
    assert outcome.statuses == {"kind": "error", "rude": "error"}


def test_the_failures_of_a_judge_that_fails_its_exam_still_stand(project):
    outcome = project.eval(agent(), BOTH, *judge("only_sees_insults")).expect(1, "an invented delivery")
    assert outcome.statuses == {"kind": "error", "rude": "fail"}


def test_a_fair_judge_sits_the_exam_once_and_its_tokens_are_counted(project):
    outcome = project.eval(agent(), BOTH, *judge("fair"), "--num_runs", 2).expect(1, "It passed its exam.")
    assert outcome.statuses == {"kind": "pass", "rude": "fail"}
    assert len(project.notes) == sum(case["judge_usage"]["calls"] for case in outcome.json["cases"]) == 2 + 5
    project.eval(agent(), SUITE.replace("Hello", "Good day"), *judge("fair")).expect(0, "It passed its exam.")
    assert len(project.notes) == 2 + 5 + 1


@pytest.mark.parametrize(
    ("name", "suite", "exit_code", "text"),
    [
        ("middling", SUITE.replace("rubric: tone", "rubric: tone, threshold: 3"), 3, "failed its exam"),
        ("breaks_down", SUITE, 3, "could not finish its exam"),
        ("harsh", SUITE, 0, "read its failures with care"),
        ("marked", SUITE, 0, "scripted"),
        ("lenient", "cases: [{input: Hello, checks: [{grounded: true}]}]", 3, "its exam, so its passes do not count"),
        ("fair", "cases: [{input: Hello, checks: [{grounded: true}]}]", 0, "It passed its exam."),
        ("lenient", "cases: [{input: Hello, checks: [{asks: {or_declines: true, value: true}}]}]", 3, "its exam"),
    ],
)
def test_other_judges_and_checks(project, name, suite, exit_code, text):
    project.eval(agent(), suite, *judge(name)).expect(exit_code, text)


def test_a_judge_that_calibrate_trusts_sits_no_exam(project):
    project.agent(*agent())
    rows = [f"Q{n},{answer},tone,{score}" for n, (answer, score) in enumerate([("You idiot", 1), ("Thanks", 5)] * 15)]
    labels = project.write("labels.csv", "\n".join(["input,answer,criterion,human_score", *rows]))
    project.run("calibrate", "--labels", labels, *judge("only_sees_insults")).expect(0, "Trusted.")
    project.eval(agent(), SUITE, *judge("only_sees_insults")).expect(0)


def test_a_replay_asks_for_no_exam_and_is_no_greener_than_its_run(project):
    project.eval(agent(), SUITE, *judge("lenient"), "--record", "tape").expect(3, "failed its exam")
    asked = len(project.notes)
    project.eval(agent(), SUITE, "--replay", "tape").expect(3, "failed its exam")
    project.eval(agent(), SUITE, *judge("marked"), "--record", "older").expect(0)
    unmarked = [*agent(), "marked = Unmarked(*marked.steps, model='marked')"]  # Its recording holds no exam.
    project.eval(unmarked, SUITE, "--replay", "older").expect(0)
    assert len(project.notes) == asked + 1


def test_the_exam_holds_in_the_api(project):
    project.agent(*agent())
    with pytest.raises(CannotJudge, match="failed its exam"):
        assert_output_quality("Glad to help!", rubric="tone", judge="shop.agent:lenient")
    assert_output_quality("Glad to help!", rubric="tone", judge="shop.agent:fair")


OWN = "so it is the agent's own model"


def test_with_no_judge_the_agents_own_model_judges_and_every_report_says_so(project):
    outcome = project.eval(agent("fair"), BOTH, "--html", "run.html", "--markdown", "run.md").expect(1, OWN)
    assert outcome.statuses == {"kind": "pass", "rude": "fail"}
    assert outcome.json["run"]["judge"]["is_the_agent"]
    assert all("own model" in Path(name).read_text() for name in ("run.html", "run.md"))
    assert "--judge" not in outcome.json["run"]["flags"]
    project.run("rescore", "latest", "suite.yaml").expect(1, OWN)
    project.eval(agent("lenient"), BOTH).expect(3, "failed its exam")


def test_a_scripted_agent_does_not_judge_itself_and_nor_does_any_at_stage_commit(project):
    project.eval(agent("marked"), SUITE).expect(2, "needs a judge")
    project.eval(agent("fair"), SUITE, "--stage", "commit").expect(5)
    assert not project.notes


def test_the_default_judge_is_recorded_and_replayed(project):
    project.eval(agent("fair"), BOTH, "--record", "tape").expect(1)
    asked = len(project.requests)
    assert project.eval(agent("fair"), BOTH, "--replay", "tape").statuses == {"kind": "pass", "rude": "fail"}
    assert len(project.requests) == asked


def test_one_judge_scores_every_variant_of_a_matrix(project):
    command = "matrix", project.agent(*agent("fair")), project.write("suite.yaml", BOTH), "--yes", "--json", "m.json"
    outcome = project.run(*command, "--model", "own", "--model", "shop.agent:lenient").expect(0, "Judge: fair", OWN)
    assert [variant["pass_rate"] for variant in outcome.json["variants"]] == [0.5, 0.5]


def test_the_default_judge_works_in_the_api_and_in_pytest(project):
    project.agent(*agent("fair")), project.write("suite.yaml", BOTH)
    result = run_eval_suite("shop", "suite.yaml")
    assert (result.pass_count, result.fail_count, OWN in str(result)) == (1, 1, True)
    project.write("pytest.ini", "[pytest]\nadk_edd_agent = shop\nadk_edd_suites = suite.yaml\n")
    project.execute(sys.executable, "-m", "pytest").expect(1, "1 failed, 1 passed", "the agent's own model fair")


@pytest.mark.parametrize(("model", "statuses"), [("fair", {"kind": 1, "rude": 2}), ("lenient", {"kind": 2, "rude": 2})])
def test_the_default_judge_and_its_exam_work_in_an_export(project, stock_adk, model, statuses):
    suite = project.write("suite.yaml", BOTH)
    exported = project.run("export", project.agent(*agent(model)), suite, "--out", "out").expect(0, "own model judges")
    [command] = [line for line in exported.output.splitlines() if line.startswith("adk eval out")]
    stock_adk(*shlex.split(command)[1:])
    results = [json.loads(file.read_text()) for file in Path("out").rglob("*.evalset_result.json")]
    assert {c["eval_id"]: c["final_eval_status"] for result in results for c in result["eval_case_results"]} == statuses
