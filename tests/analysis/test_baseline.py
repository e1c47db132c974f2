"""`--baseline` on real runs: reruns, failures check by check, and rejections."""

import json
from pathlib import Path

import pytest

# plan.json has each input's replies in turn, and the last one repeats.
AGENT = """
import json
from google.genai.errors import ClientError

plan = json.load(open("plan.json"))
down = ClientError(403, {"error": {"message": "down"}})

def answer(request):
    replies = plan[user_text(request)]
    reply = replies.pop(0) if len(replies) > 1 else replies[0]
    return {"crash": call("crash"), "code+crash": ["code", call("crash")], "down": down}.get(reply, reply)

def crash():
    raise ValueError("broke")

root_agent = Agent(name="shop", model=Scripted(answer), tools=[crash])
"""
JUDGE = """
import json
from tests.support.scripted import Scripted

def rate(request):
    scores = json.load(open("scores.json"))
    return json.dumps({f"c{n}": {"reason": "So.", "score": score} for n, score in enumerate(scores, 1)})

judge = Scripted(rate, model="judge")
"""
JUDGED = ("--judge", "judges:judge", "--no-judge-cache")
AGAINST = ("--baseline", "base.json")


@pytest.fixture
def evaluate(project):
    def evaluate(plan, *flags, case="checks: [{equals: 'yes'}]"):
        project.write("plan.json", {id: replies.split(",") for id, replies in plan.items()})
        project.requests.clear()
        suite = "cases:\n" + "".join(f"  - {{id: {id}, input: {id}, {case}}}\n" for id in plan)
        return project.eval(AGENT, suite, "--parallelism", 1, *flags)

    return evaluate


def test_five_cases_that_break_are_rerun_and_fail_the_gate(project, evaluate):
    evaluate(dict.fromkeys("abcde", "yes"), "--json", "base.json").expect(0)
    evaluate(dict.fromkeys("abcde", "yes"), *AGAINST).expect(0)
    assert len(project.requests) == 5
    out = evaluate(dict.fromkeys("abcde", "no"), *AGAINST, "--json", "new.json", "--price", "1000000/0")
    out.expect(1, "5 cases went from always passing to always failing", "30 extra runs of 5 cases", "[rerun] fail")
    out.expect(1, "a pass -> fail, then 0 of 6 reruns passed; equals failed 7 times", "tokens a run 15 15")
    assert (len(out.case("a")["runs"]), len(out.case("a")["reruns"])) == (1, 6)
    assert (out.json["usage"]["agent"]["calls"], out.json["usage"]["agent"]["cost"]) == (35, 350)
    assert out.json["repeats"]["pass_rate"]["runs"] == 5
    project.run("compare", "base.json", "new.json").expect(0, "p = 0.0625")


@pytest.mark.parametrize(
    ("runs", "replies", "code", "calls"),
    [
        (1, "no,no,yes", 0, 7),
        (3, "no,no,no,yes", 0, 8),
        (3, "no,yes,no", 1, 10),
        (3, "no,no,down,no", 1, 6),
        (3, "no,no,down", 3, 6),
        (1, "down,no", 1, 6),
        (1, "down,yes", 3, 2),
        (1, "crash", 1, 5),
        (6, "no", 1, 6),
    ],
)
def test_the_verdict_after_reruns_is_also_that_of_the_stored_run(project, evaluate, runs, replies, code, calls):
    evaluate({"a": "yes"}, "--num_runs", 3, "--json", "base.json").expect(0)
    out = evaluate({"a": replies}, "--num_runs", runs, *AGAINST, "--json", "new.json").expect(code)
    assert len(project.requests) == calls
    assert out.case()["status"] != "pass"
    for stored in (("report", "latest"), ("report", "new.json"), ("merge", "new.json")):
        project.run(*stored, *AGAINST).expect(code)
    project.run("rescore", "new.json", "suite.yaml", *AGAINST).expect(code)
    assert len(project.requests) == calls


def test_what_cannot_rerun_gives_no_verdict(project, evaluate):
    evaluate({"a": "yes"}, "--json", "base.json")
    evaluate({"a": "no"}, "--json", "new.json", "--record", "tape")
    for stored in (("report", "new.json"), ("merge", "new.json"), ("rescore", "new.json", "suite.yaml")):
        project.run(*stored, *AGAINST).expect(3, "1 case failed, with too few runs")
    evaluate({"a": "no"}, "--replay", "tape", *AGAINST).expect(3, "then error")


@pytest.mark.parametrize(("replies", "code"), [("no", 1), ("no,no,yes", 0)])
def test_reruns_are_recorded(project, evaluate, replies, code):
    evaluate({"a": "yes"}, "--json", "base.json")
    evaluate({"a": replies}, "--record", "tape", *AGAINST).expect(code)
    evaluate({"a": "down"}, "--replay", "tape", *AGAINST).expect(code)
    assert not project.requests


def test_resume_goes_on_with_reruns_after_a_budget_or_an_outage(project, evaluate):
    evaluate({"a": "yes"}, "--json", "base.json")
    evaluate({"a": "no"}, *AGAINST, "--token-budget", 30).expect(3, "token budget")
    assert len(project.requests) == 2
    evaluate({"a": "down"}, *AGAINST, "--resume").expect(3, "then fail, error, error, error")
    evaluate({"a": "no"}, *AGAINST, "--resume").expect(1, "then 0 of 6 reruns passed")
    assert len(project.requests) == 5
    evaluate({"a": "no"}, "--baseline", "latest", "--resume").expect(2, "its own baseline")


@pytest.mark.parametrize(
    ("before", "now", "code", "words"),
    [
        ("pin", "pin", 0, "Failed in the baseline too"),
        ("pin", "pin code", 1, "not_contains (number 2) failed 1 time"),
        ("pin", "code", 1, "1 case broke a ban"),
        ("pin", "pin code,pin", 1, "1 case broke a ban"),
        ("pin", "crash", 1, "completes failed 7 times"),
        ("crash", "crash", 0, "Failed in the baseline too"),
        ("code+crash", "code", 3, "no like result"),
        ("fine", "pin,code,pin,code,pin", 1, "1 case broke a ban"),
    ],
)
def test_failures_are_compared_check_by_check(evaluate, before, now, code, words):
    case = "checks: [{not_contains: pin}, {not_contains: code}]"
    evaluate({"a": before}, "--json", "base.json", case=case)
    evaluate({"a": now}, *AGAINST, case=case).expect(code, words)


def test_a_rubric_that_failed_before_excuses_nothing_else(project, evaluate):
    def judged(scores, reply, *flags):
        project.write("scores.json", scores)
        return evaluate({"a": reply}, *flags, case="rubric: [tone, safety], checks: [{not_contains: pin}]")

    project.write("judges.py", JUDGE)
    judged([1, 5], "fine", *JUDGED, "--json", "base.json").expect(1)
    judged([1, 5], "fine", *JUDGED, *AGAINST).expect(0)
    judged([1, 5], "fine", "--stage", "commit", *AGAINST).expect(0)
    judged([1, 5], "pin", "--stage", "commit", "--num_runs", 3, *AGAINST).expect(1, "not_contains failed 3 times")
    judged([1, 1], "fine", *JUDGED, *AGAINST).expect(1, "rubric (safety) failed")

    judged([5, 5], "pin", "--stage", "commit", "--json", "base.json").expect(1)
    judged([1, 5], "pin", *JUDGED, *AGAINST).expect(3, "no like result")
    judged([], "pin", *JUDGED, *AGAINST).expect(3, "another check could not be judged")


@pytest.mark.parametrize("replies", ["yes,yes,no", "no"])
def test_a_new_rejection_fails_the_gate_whatever_the_checks_say(project, evaluate, replies):
    def release(*flags):
        case = "tier: 3, checks: [{equals: 'yes'}]"
        return evaluate(
            {"a": replies}, "--stage", "release", "--num_runs", 3, "--min-pass-rate", 0.6, *flags, case=case
        )

    def decide(decision):
        label = {"format": 1, "content": content, "reviewer": "model", "time": "2026-01-01T00:00:00Z"}
        project.write("adk-edd-labels.jsonl", json.dumps(label | {"decision": decision}) + "\n")

    content = release("--json", "base.json").case()["content"]
    release(*AGAINST).expect(4)
    decide("approve")
    release(*AGAINST).expect(0)
    decide("reject")
    project.run("report", *AGAINST).expect(1, "1 case rejected by a reviewer")
    release(*AGAINST, "--json", "new.json").expect(1, "1 case rejected by a reviewer")
    release("--baseline", "new.json").expect(0, "Failed in the baseline too")


def test_an_old_failure_is_not_let_through_while_it_holds_cases_back(project):
    project.write("plan.json", {"a": ["no"]})
    suite = "cases: [{id: low, input: a, expected: 'yes'}, {id: high, tier: 3, input: a, expected: 'no'}]"
    project.eval(AGENT, suite, "--keep-going", "--json", "base.json").expect(1)
    project.eval(AGENT, suite).expect(1)
    for command in ("report", "merge"):
        project.run(command, ".outcome.json", *AGAINST).expect(3, "held back 1 case")


def test_a_baseline_without_the_newer_fields_is_read_check_by_check(project, evaluate):
    case = "checks: [{not_contains: pin}, {not_contains: code}]"
    stored = evaluate({"a": "pin"}, case=case).json
    for field in ("reruns", "rerun_outcomes", "attack", "adk_judged"):
        del stored["cases"][0][field]
    del stored["run"]["imported"]
    project.write("base.json", stored)
    evaluate({"a": "pin"}, *AGAINST, case=case).expect(0)
    evaluate({"a": "code"}, *AGAINST, "--markdown", "pr.md", case=case).expect(1)
    assert "not_contains (number 2) failed 1 time`" in Path("pr.md").read_text()
