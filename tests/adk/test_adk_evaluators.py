"""Custom metrics, ADK's other criteria and simulated users go to ADK's own evaluators."""

import os
from importlib.util import find_spec

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.gemini import failure, reply
from tests.support.openai import completion
from tests.support.sources import FINDER

SET = eval_set(eval_case("dune", invocation("Find Dune", [{"find": {"title": "Dune"}}], "Found Dune")))
SCENARIO = {"starting_prompt": "Find Dune", "conversation_plan": "Ask for a second book, then stop."}
CHAT = eval_set({"eval_id": "chat", "conversation_scenario": SCENARIO})
METRIC = """
from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult, PerInvocationResult
from google.adk.evaluation.eval_case import get_all_tool_calls
from tests.support.seen import note

{prefix}def half(metric, actual, expected, scenario):
    note([call.name for call in get_all_tool_calls(actual[0].intermediate_data)])
    note(expected[0].final_response.parts[0].text)
    status = EvalStatus.PASSED if 0.5 >= metric.criterion.threshold else EvalStatus.FAILED
    turns = [PerInvocationResult(actual_invocation=turn, score=0.5, eval_status=status) for turn in actual]
    return EvaluationResult(overall_score=0.5, overall_eval_status=status, per_invocation_results=turns)

def silent(*args):
    return EvaluationResult()
"""


def registered(name, steps):
    """Source that makes ADK resolve `name` to a scripted model."""
    return f"""
        from google.adk.models.registry import LLMRegistry

        class Registered(Scripted):
            def __init__(self, model):
                super().__init__({steps}, model=model)

            @classmethod
            def supported_models(cls):
                return ["{name}"]

        LLMRegistry.register(Registered)
        LLMRegistry.resolve.cache_clear()
    """


def custom(project, function, threshold=0.5, prefix=""):
    project.write("mine.py", METRIC.format(prefix=prefix))
    config = {"criteria": {"mine": threshold}, "custom_metrics": {"mine": {"code_config": {"name": function}}}}
    project.write("test_config.json", config)
    return project.eval(FINDER, SET)


def judged(project, verdict, *flags):
    options = {"threshold": 0.5, "judge_model_options": {"judge_model": "scripted-judge", "num_samples": 1}}
    project.write("test_config.json", {"criteria": {"final_response_match_v2": options}})
    return project.eval([FINDER, registered("scripted-judge", repr(verdict))], SET, *flags)


@pytest.mark.parametrize(("threshold", "prefix", "code"), [(0.5, "", 0), (0.6, "async ", 1)])
def test_a_custom_metric(project, threshold, prefix, code):
    assert custom(project, "mine.half", threshold, prefix).expect(code).check("mine")["score"] == 0.5
    assert project.notes == ["find Dune", ["find"], "Found Dune"]


def test_a_custom_metric_that_gives_no_verdict_is_an_error(project):
    custom(project, "mine.silent").expect(3, "mine")


def test_a_custom_metric_that_does_not_exist(project):
    custom(project, "mine.hlaf").expect(2, "hlaf")
    assert not project.requests


@pytest.mark.parametrize(("label", "code"), [("valid", 0), ("invalid", 1), ("who knows", 3)])
def test_adks_judge(project, label, code):
    judged(project, f'{{"is_the_agent_response_valid": "{label}"}}').expect(code)
    assert "Found Dune" in project.requests[-1].contents[0].parts[0].text


def unnamed_judge(project, *flags, metric="final_response_match_v2", source=""):
    project.write("test_config.json", {"criteria": {metric: 0.5}})
    return project.eval([FINDER, source], SET, *flags)


@pytest.mark.parametrize(("label", "code"), [("valid", 0), ("invalid", 1)])
def test_the_judge_option_serves_in_any_form_where_the_config_names_no_model(project, gemini, label, code):
    said = f'{{"is_the_agent_response_valid": "{label}"}}'
    gemini.replies = [lambda body: completion(said) if "messages" in body else reply(said)]
    unnamed_judge(project, "--judge", "gemini-mine").expect(code)
    assert {request["path"].rpartition("/")[2] for request in gemini.requests} == {"gemini-mine:generateContent"}
    del os.environ["GOOGLE_API_KEY"]
    unnamed_judge(project, "--judge", f"llama@{gemini.url}").expect(code)
    unnamed_judge(project, "--judge", "shop.agent:mine", source=f"mine = Scripted({said!r})").expect(code)
    unnamed_judge(project).expect(2, "has no API key")


def test_a_judge_that_the_config_names_stays(project):
    judged(project, '{"is_the_agent_response_valid": "valid"}', "--judge", "gemini-unused").expect(0)


@pytest.mark.parametrize("metric", ["final_response_match_v2", "hallucinations_v1"])
@pytest.mark.parametrize(
    ("answer", "cause"),
    [(failure(404, "It is retired."), "It is retired."), (failure(503), "after 5 attempts"), (reply("Eh?"), "Eh?")],
)
def test_why_adks_judge_gave_no_verdict_is_shown(project, gemini, metric, answer, cause):
    gemini.replies = [answer]
    unnamed_judge(project, metric=metric).expect(3, cause)


def test_a_recorded_verdict_of_adks_judge_belongs_to_its_model(project, gemini):
    gemini.replies = [reply('{"is_the_agent_response_valid": "valid"}')]
    unnamed_judge(project, "--judge", "gemini-a", "--record", "tape").expect(0)
    gemini.replies = [reply('{"is_the_agent_response_valid": "invalid"}')]
    unnamed_judge(project, "--replay", "tape").expect(0)
    unnamed_judge(project, "--replay", "tape", "--judge", "gemini-b").expect(3, "not in the recording")
    unnamed_judge(project, "--judge", "gemini-b", "--record", "tape").expect(1)


def test_adks_judge_is_left_out_at_stage_commit(project):
    assert judged(project, "unused", "--stage", "commit").expect(5).statuses == {"dune": "skipped"}
    assert all(request.model != "scripted-judge" for request in project.requests)


def test_tool_parameter_match(project):
    project.write("test_config.json", {"criteria": {"tool_parameter_match": 1}})
    wrong = eval_case("emma", invocation("Find Emma", [{"find": {"title": "Emma"}}]))
    assert project.eval(FINDER, eval_set(*SET["eval_cases"], wrong)).statuses == {"dune": "pass", "emma": "fail"}


def test_a_simulated_user(project, stock_python):
    user = registered("scripted-user", 'lambda request: "</finished>" if "And Emma?" in str(request) else "And Emma?"')
    project.write(
        "mine.py",
        METRIC.format(prefix="").replace("expected[0].final_response.parts[0].text", "scenario.starting_prompt"),
    )
    config = {
        "criteria": {"mine": 0.5},
        "custom_metrics": {"mine": {"code_config": {"name": "mine.half"}}},
        "user_simulator_config": {"model": "scripted-user"},
    }
    project.write("test_config.json", config)
    outcome = project.spawn(
        "eval", project.agent(FINDER, user), project.write("set.evalset.json", CHAT), python=stock_python
    ).expect(0)
    assert [turn["input"] for turn in outcome.attempt()["turns"]] == ["Find Dune", "And Emma?"]
    assert outcome.check("mine")["score"] == 0.5
    assert "cap" not in outcome.output

    config["user_simulator_config"]["max_allowed_invocations"] = 1
    project.write("test_config.json", config)
    for tape in ("--record", "--replay"):
        outcome = project.spawn("eval", "shop", "set.evalset.json", tape, "tape", python=stock_python)
        outcome.expect(0, "set:chat: the simulated user reached its cap")


def test_adks_own_scenario_needs_no_eval_extra_and_takes_the_user_model(project, gemini):
    project.write("test_config.json", {"criteria": {}})
    [case] = CHAT["eval_cases"]
    gemini.replies = [reply("And Emma?"), reply("</finished>")]
    chat = CHAT | {"eval_cases": [case | {"checks": [{"called": "find"}]}]}
    outcome = project.eval(FINDER, chat, "--user-model", "gemini-user").expect(0, "Simulated user: gemini-user")
    assert [turn["input"] for turn in outcome.attempt()["turns"]] == ["Find Dune", "And Emma?"]


@pytest.mark.skipif(bool(find_spec("pandas")), reason="needs an environment without google-adk[eval]")
@pytest.mark.parametrize("metric", ["safety_v1", "response_evaluation_score"])
def test_a_metric_that_needs_the_eval_extra_says_so_first(project, metric):
    project.write("test_config.json", {"criteria": {metric: 1}})
    project.eval(FINDER, SET).expect(2, metric, "google-adk[eval]")
    assert not project.requests
