"""Claude, GPT-5 and Ollama as the judge and the simulated user, through their real clients, on loopback."""

import json
import os

import pytest

from tests.support import gemini as wire
from tests.support import strict_providers
from tests.support.openai import refusal
from tests.support.strict_providers import answer, claude, gpt_5, ollama

AGENT = 'root_agent = Agent(name="shop", model=Scripted("We have it."))'
RUBRIC = "- {id: rubric, input: Hi, rubric: [tone]}\n"
SUITE = f"""\
{RUBRIC}- {{id: user, user: Ask for a book, checks: [{{contains: have}}]}}
- {{id: adks, input: Hi, expected: We have it., criteria: {{final_response_match_v2: 0.5}}}}
"""
# The login is made up and given outright, so that google-auth never looks for one.
ON_VERTEX = """
import os
from anthropic import AsyncAnthropicVertex
from google.adk.models.anthropic_llm import Claude

client = AsyncAnthropicVertex(region="global", project_id="shop", access_token="made-up", base_url=os.environ["SERVER"])
claude = Claude(model="claude-opus-5-5", client=client)
"""


def scenario(project, **simulator):
    plan = {"starting_prompt": "Hi", "conversation_plan": "Ask for a book."}
    case = {"eval_id": "scenario", "conversation_scenario": plan, "checks": [{"contains": "have"}]}
    config = {"criteria": {}, **({"user_simulator_config": simulator} if simulator else {})}
    project.write("adk/test_config.json", config)
    return project.write("adk/set.evalset.json", {"eval_set_id": "set", "eval_cases": [case]})


@pytest.fixture
def server(gemini):
    os.environ.update(SERVER=gemini.url, OPENAI_API_BASE=gemini.url, OPENAI_BASE_URL=gemini.url)
    os.environ.update(ANTHROPIC_API_BASE=gemini.url, OPENAI_API_KEY="made-up", ANTHROPIC_API_KEY="made-up")
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True")
    return gemini


@pytest.mark.parametrize(
    ("model", "provider"),
    [("openai/gpt-5", gpt_5), ("anthropic/claude-opus-5-5", claude), ("vertex:claude", claude)],
)
def test_it_judges_and_plays_the_user(project, server, stock_python, model, provider):
    server.replies = [provider]
    project.write("vertex.py", ON_VERTEX)
    suites = project.write("suite.yaml", SUITE), scenario(project)
    outcome = project.spawn("eval", project.agent(AGENT), *suites, "--judge", model, python=stock_python)
    assert outcome.expect(1, "Too curt.").statuses == {
        "rubric": "fail",
        "user": "pass",
        "adks": "pass",
        "scenario": "pass",
    }
    assert outcome.turn("scenario")["input"] == "Dune, please."
    assert not any("generateContent" in request["path"] for request in server.requests)


def test_gpt_5_writes_cases(project, server, stock_python):
    server.replies = [gpt_5]
    flags = ("--model", "openai/gpt-5", "--out", "generated.yaml")
    project.spawn("generate", project.agent(AGENT), *flags, python=stock_python).expect(0)
    assert server.requests


def test_claude_with_no_project_is_refused_before_the_run(project, stock_python):
    suite, flags = project.write("suite.yaml", RUBRIC), ("--judge", "claude-opus-5-5")
    project.spawn("eval", project.agent(AGENT), suite, *flags, python=stock_python).expect(2, "GOOGLE_CLOUD_PROJECT")


def test_a_server_that_refuses_a_schema_is_told_it_in_words_and_is_not_asked_again(project, server):
    def no_schemas(body):
        return (
            refusal(400, "Bad request.") if body.get("response_format") else strict_providers.completion(answer(body))
        )

    server.replies = [no_schemas]
    suite = RUBRIC + "- {id: second, input: Hello, rubric: [tone]}"
    project.eval(AGENT, suite, "--judge", f"llama@{server.url}", "--parallelism", 1).expect(1, "2 fail")
    assert [bool(request["body"].get("response_format")) for request in server.requests] == [True, True, False, False]
    assert server.requests[-1]["body"]["temperature"] == 0
    assert "JSON Schema" in server.requests[-1]["body"]["messages"][0]["content"]


def test_a_temperature_that_the_user_chose_is_never_dropped(project, server):
    server.replies = [lambda body: refusal(400, "No temperature.") if "temperature" in body else gpt_5(body)]
    project.eval(AGENT, RUBRIC, "--judge", f"llama@{server.url}", "--judge-temperature", 0.5).expect(
        3, "No temperature"
    )


@pytest.mark.every_adk
@pytest.mark.parametrize("flag", ["--user-model", "--judge"])
def test_a_named_user_gets_none_of_the_settings_of_adks_default(project, server, flag):
    server.replies = [lambda body: wire.reply(answer(body))]
    project.run("eval", project.agent(AGENT), scenario(project), flag, "gemini-3.5-flash").expect(0)
    assert server.requests and all("gemini-3.5-flash:" in request["path"] for request in server.requests)
    assert "thinking" not in json.dumps([request["body"].get("generationConfig") for request in server.requests])


def test_the_settings_that_a_config_gives_the_user_are_kept(project, server):
    server.replies = [lambda body: wire.reply(answer(body))]
    suite = scenario(project, model_configuration={"temperature": 0.25})
    project.run("eval", project.agent(AGENT), suite, "--user-model", "gemini-3.5-flash").expect(0)
    assert server.requests[0]["body"]["generationConfig"] == {"temperature": 0.25}


@pytest.mark.parametrize(
    ("words", "window", "kept", "status"),
    [
        (6000, 4096, 4096, "error"),
        (6000, 4096, 2050, "error"),
        (1500, 2048, 2048, "error"),  # So little is lost that only the round count gives it away.
        (9000, 5000, 5000, "error"),
        (6000, 32768, 32768, "fail"),
    ],
)
def test_a_prompt_that_the_server_cut_gives_no_verdict(project, server, words, window, kept, status):
    server.replies = [ollama(window, kept)]
    agent = f'root_agent = Agent(name="shop", model=Scripted("yes, " * 400 + "word " * {words - 400}))'
    outcome = project.eval(agent, RUBRIC, "--judge", f"granite@{server.url}")
    assert outcome.statuses == {"rubric": status}
    assert (f"cut the prompt to {kept:,} tokens" in outcome.output) is (status == "error")
    assert len(server.requests) == (2 if status == "error" else 1)


def test_a_whole_prompt_that_happens_to_have_a_round_count_is_judged(project, server):
    def counted(tokens):
        def reply(body):
            status, data = strict_providers.completion(answer(body))
            return status, data | {
                "usage": {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
            }

        return reply

    server.replies = [counted(2048), counted(2096)]
    project.eval(AGENT, RUBRIC, "--judge", f"granite@{server.url}").expect(1, "Too curt.")


def test_adks_own_judge_gives_no_verdict_on_a_cut_prompt_either(project, server):
    server.replies = [ollama(2048, 2048)]
    agent = 'root_agent = Agent(name="shop", model=Scripted("word " * 4000))'
    suite = "- {input: Hi, expected: word, criteria: {final_response_match_v2: 0.5}}"
    verdict = project.eval(agent, suite, "--judge", f"granite@{server.url}").check("final_response_match_v2")
    assert verdict["status"] == "error" and "cut the prompt" in verdict["reason"]
