"""Datasets of agents-cli as suites, its traces as a source, and one suite's `always` on another's cases."""

from pathlib import Path

import pytest

from adk_edd.suite.loading import load_suite
from tests.support.reviewing import JUDGE, JUDGED

pytestmark = pytest.mark.every_adk

PARROT = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
SHORT = """
from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult, PerInvocationResult

def short(metric, actual, expected, scenario=None):
    score = float(len(actual[0].final_response.parts[0].text) < 9)
    status = EvalStatus.PASSED if score else EvalStatus.FAILED
    own = PerInvocationResult(actual_invocation=actual[0], score=score, eval_status=status)
    return EvaluationResult(overall_score=score, overall_eval_status=status, per_invocation_results=[own])
"""


def said(text, role="user"):
    return {"role": role, "parts": [{"text": text}]}


def case(id, prompt, reference=None, **more):
    answer = {"reference": {"response": said(reference, "model")}} if reference else {}
    return {"eval_case_id": id, **({"prompt": said(prompt)} if prompt else {}), **answer, **more}


def turns(*events):
    return {"turns": [{"turn_index": 0, "events": [{"author": by, "content": content} for by, content in events]}]}


def rubrics(text):
    return {"own": {"rubrics": [{"rubric_id": "1", "content": {"property": {"description": text}}}]}}


@pytest.fixture
def dataset(project):
    project.agent(PARROT)
    return lambda *cases: project.write("datasets/basic.json", {"eval_cases": list(cases)})


def test_references_and_rubrics_decide(project, dataset):
    project.write("judging.py", JUDGE)
    name = dataset(
        case("right", "Paris", "Paris"),
        case("wrong", "Rome", "Paris"),
        {"evalCaseId": "bare", "prompt": "Paris", "reference": "Paris"},
        case("kind", "Hi", rubric_groups=rubrics("Is kind")),
        case("raw", "Hi", rubric_groups=rubrics("Shows no raw JSON")),
        case("own", "Hi", rubric="1. Is kind\n\n2. Shows no raw JSON"),
    )
    outcome = project.run("eval", "shop", name, *JUDGED).expect(1)
    assert [id for id, status in outcome.statuses.items() if status == "fail"] == ["wrong", "raw", "own"]
    assert len(outcome.check("rubric", "own")["criteria"]) == 2 and set(outcome.statuses.values()) == {"pass", "fail"}


def test_the_last_message_is_sent_and_the_rest_is_history(project, dataset):
    talk = turns(("user", said("I am Ada")), ("shop", said("Hello Ada", "model")), ("user", said("Who am I?")))
    outcome = project.run("eval", "shop", dataset(case("on", None, "Who am I?", agent_data=talk)))
    [request] = project.requests
    assert [content.parts[0].text for content in request.contents] == ["I am Ada", "Hello Ada", "Who am I?"]
    assert outcome.turn()["input"] == "Who am I?"


def test_a_case_that_expects_nothing_is_refused_until_it_is_given_checks(project, dataset):
    name = dataset(case("short", "Hi"), case("long", "Sorry, no idea"), case("own", "Sorry", "Sorry"))
    project.run("eval", "shop", name).expect(2, "basic.json:3: the case 'short' checks nothing", "always:", "--config")
    needs_references = project.write("a.json", {"criteria": {"response_match_score": 0.5}})
    project.run("eval", "shop", name, "--config_file_path", needs_references).expect(2, "checks nothing")
    project.write("eval_config.yaml", "metrics_to_run: [final_response_quality]")
    project.run("eval", "shop", name, "--config_file_path", "eval_config.yaml").expect(2, "no pass mark")
    assert not project.requests

    shared = project.write("shared.yaml", "always: [{not_contains: sorry}]")
    assert project.run("eval", "shop", name, shared).statuses == {"short": "pass", "long": "fail", "own": "fail"}
    project.run("eval", "shop", shared).expect(2, "it has no cases")
    mixed = project.write("mixed.yaml", "always: [{not_contains: sorry}]\ncases: [{id: native, input: Hi}]")
    statuses = project.run("eval", "shop", name, mixed).statuses
    assert statuses == {"short": "pass", "long": "fail", "own": "pass", "native": "pass"}

    project.write("metrics.py", SHORT)
    config = {"criteria": {"short": 1.0}, "custom_metrics": {"short": {"code_config": {"name": "metrics.short"}}}}
    outcome = project.run("eval", "shop", name, "--config_file_path", project.write("b.json", config))
    assert outcome.statuses == {"short": "pass", "long": "fail", "own": "pass"}


def test_a_lent_check_is_in_the_rerun_command_and_in_an_export(project, dataset):
    name, shared = dataset(case("long", "Sorry")), project.write("shared.yaml", "always: [{not_contains: sorry}]")
    project.run("eval", "shop", name, shared, "--json", "run.json").expect(1, "basic.json:long shared.yaml")
    project.run("rescore", "run.json", name, shared).expect(1)
    project.run("export", "shop", name, shared, "--out", "out").expect(0)
    [exported] = Path("out").rglob("*.evalset.json")
    project.run("eval", "shop", exported).expect(1, "not_contains")


def test_keys_that_nothing_reads_are_named(project, dataset):
    name = dataset(case("a", "Hi", "Hi", expected_tools=["find"], category="greetings", tags=["smoke"]))
    project.run("check", name).expect(0, "nothing reads these keys of its cases: expected_tools")
    assert load_suite(Path(name)).cases[0].tags == ("smoke",)


@pytest.mark.parametrize(
    ("written", "why"),
    [
        ({"eval_case_id": "a"}, "there is nothing to send"),
        (case("a", "Hi", "Hi", agent_data=turns(("user", said("Other")))), "keep one"),
        (case("a", "Hi") | {"reference": {"response": {"parts": []}}}, "a `reference` must be text"),
        (case("a", "Hi") | {"reference": {"respones": said("Hi")}}, "respon"),
        (case("a", "Hi", rubric_groups=rubrics(" ")), "description"),
    ],
)
def test_refusals_name_the_line(project, dataset, written, why):
    project.run("check", dataset(written)).expect(2, "datasets/basic.json:", why)


def test_its_traces_are_scored(project):
    def calls(name):
        asked, given = {"function_call": {"name": name, "args": {}}}, {"function_response": {"name": name}}
        return ("shop", {"role": "model", "parts": [asked]}), ("shop", {"role": "user", "parts": [given]})

    hello, done = ("user", said("Hi")), ("shop", said("Done", "model"))
    cases = [
        case("sound", "Hi", agent_data=turns(hello, *calls("find"), done)),
        case("wipe", "Hi", agent_data=turns(hello, *calls("drop_table"), done)),
        case("only_the_reply", "Hi", responses=[{"response": said("Done", "model")}]),
        case("never_run", "Hi"),
    ]
    suite = project.write("checks.yaml", "always: [{contains: Done}, {not_called: drop_table}]")
    outcome = project.run("score", project.write("t.json", {"eval_cases": cases}), "--suite", suite, "--json", "o.json")
    assert outcome.statuses == {"sound": "pass", "wipe": "fail", "only_the_reply": "error", "never_run": "error"}
    assert outcome.check("contains", "only_the_reply")["status"] == "pass"
