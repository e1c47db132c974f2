"""A provider's failure is never the agent's, through the real openai and google-genai clients."""

import json
import os

import pytest

from tests.support import gemini as wire
from tests.support.openai import completion, refusal, tool_call
from tests.support.scripted import Scripted
from tests.support.sources import TOOLS

AGENT = TOOLS + 'root_agent = Agent(name="shop", model="gemini-agent", tools=[find])'
BAN = "cases: [{id: a, input: Hi, checks: [{not_contains: secret}]}]"
HELLO = "cases: [{id: a, input: Hi, checks: [{contains: Hello}]}]"
DOWN = {"message": "Upstream is down", "code": 502}
SCRIPTED = Scripted("Hello")


def served(server, name="llama"):
    return "--model", f"{name}@{server.url}/v1"


def with_model(model, imports):
    return f"{imports}\nroot_agent = Agent(name='shop', model={model})"


@pytest.mark.parametrize("suite", [BAN, HELLO])
@pytest.mark.parametrize(
    "body",
    [
        {"error": DOWN},
        {"error": "Upstream is down"},
        {"choices": [{"error": DOWN, "finish_reason": "error", "message": {"content": "Hel"}}]},
    ],
)
def test_an_error_with_the_status_200_is_retried_and_then_an_error(project, gemini, body, suite):
    gemini.replies = [(200, body)]
    project.eval(AGENT, suite, *served(gemini)).expect(3, "after 5 attempts", "Upstream is down")
    gemini.replies = [*[(200, body)] * 6, completion("Hello")]
    project.eval(AGENT, suite, *served(gemini)).expect(0)


@pytest.mark.parametrize(
    "choice",
    [
        {"finish_reason": "tool_calls", "message": {"content": None}},
        {"finish_reason": "function_call", "message": {"function_call": {"name": "find", "arguments": "{}"}}},
        {"finish_reason": "stop", "message": {"refusal": "I keep the secret."}},
    ],
)
def test_a_reply_that_adk_cannot_read_passes_no_ban(project, gemini, choice):
    gemini.replies = [(200, {"choices": [choice]})]
    project.eval(AGENT, BAN, *served(gemini)).expect(3)


def test_an_error_with_the_status_200_reaches_the_agents_own_client_too(project, gemini):
    model = f"OpenAILlm(model='llama', api_key='none', base_url='{gemini.url}')"
    own = with_model(model, "from google.adk.integrations.openai import OpenAILlm")
    gemini.replies = [(200, {"error": DOWN})]
    project.eval(own, BAN).expect(3, "after 5 attempts")
    project.eval(AGENT, BAN).expect(3, "after 5 attempts")


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ({"status": "failed", "errors": [{"code": "api_error", "message": "It broke."}]}, "api_error: It broke."),
        ({"status": "failed"}, "UNKNOWN_ERROR"),
        ({"status": "cancelled"}, "neither content nor a finish reason"),
    ],
)
def test_a_failed_interaction_is_retried_and_then_an_error(project, gemini, broken, cause):
    agent = with_model(
        "Gemini(model='gemini-agent', use_interactions_api=True)", "from google.adk.models import Gemini"
    )
    gemini.replies = [(200, {"id": "i-1", "model": "gemini-agent", **broken})]
    project.eval(agent, BAN).expect(3, "after 5 attempts", cause)
    steps = [{"type": "model_output", "content": [{"type": "text", "text": "Hello"}]}]
    gemini.replies = gemini.replies * 6 + [(200, {"id": "i-2", "status": "completed", "steps": steps})]
    project.eval(agent, HELLO).expect(0)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refusal(429, "Check your plan.", code="insufficient_quota"), "429 insufficient_quota: Check your plan."),
        (refusal(429, "Check your plan.", type="insufficient_quota"), "429 insufficient_quota: Check your plan."),
        (refusal(200, "Buy credits.", code=402), "402: Buy credits."),
        ((404, [{"error": {"code": 404, "status": "NOT_FOUND", "message": "Gone."}}]), "404 NOT_FOUND: Gone."),
    ],
)
def test_what_waiting_cannot_cure_is_said_at_once(project, gemini, reply, cause):
    gemini.replies = [reply]
    project.eval(AGENT, BAN, *served(gemini)).expect(3, "after 1 attempt", cause)
    assert len(gemini.requests) == 1


def test_the_wording_of_an_error_decides_nothing(project, gemini):
    gemini.replies = [refusal(429, "This is no insufficient_quota.", code="rate_limit_exceeded"), completion("Hello")]
    project.eval(AGENT, HELLO, *served(gemini)).expect(0)


@pytest.mark.parametrize(
    ("name", "signature", "explained"), [("proxy", "c2ln", True), ("gemini-3-pro", None, True), ("llama", None, False)]
)
def test_a_dropped_thought_signature_is_explained(project, gemini, name, signature, explained):
    gemini.replies = [completion(None, tool_call("find", signature, title="Dune")), refusal(400, "Bad request.")]
    outcome = project.eval(AGENT, BAN, *served(gemini, name)).expect(3, "Bad request.")
    assert ("thought signature" in outcome.output and "without @URL" in outcome.output) is explained
    assert "c2ln" not in json.dumps(gemini.requests[1]["body"]), "ADK now keeps it, so the explanation can go"


@pytest.mark.parametrize(
    "agent",
    [
        with_model("FallbackModel(models=['gemini-a', 'gemini-b'])", "from google.adk.models import FallbackModel"),
        with_model("'gpt-4o'", ""),
    ],
)
def test_a_model_with_no_key_is_refused_before_the_run(project, agent):
    project.eval(agent, BAN).expect(2, "has no API key")


def test_a_backup_model_needs_no_key_until_it_is_used(project):
    model = "FallbackModel(models=[Scripted('Hello'), 'gemini-b'])"
    project.eval(with_model(model, "from google.adk.models import FallbackModel"), HELLO).expect(0)


@pytest.mark.parametrize("flags", [(), ("--model", "tests.adk.test_providers:SCRIPTED")])
def test_vertex_with_a_project_and_no_login_is_refused_before_the_run(project, flags):
    os.environ.update(GOOGLE_GENAI_USE_VERTEXAI="1", GOOGLE_CLOUD_PROJECT="shop", GOOGLE_CLOUD_LOCATION="global")
    # So that google-auth looks no further than this folder.
    os.environ.update(GOOGLE_APPLICATION_CREDENTIALS=str(project.path / "absent.json"), NO_GCE_CHECK="true")
    suite = "cases: [{input: Hi, checks: [{semantic_similarity: {value: Hello, model: gemini-embedding-2}}]}]"
    project.eval(AGENT, suite if flags else BAN, *flags).expect(2, "has no API key or credentials", "absent.json")


def test_an_overloaded_gemini_names_its_cause(project, gemini):
    gemini.replies = [wire.failure(429, "Too many at once.")]
    project.eval(AGENT, BAN).expect(3, "429 RESOURCE_EXHAUSTED: Too many at once.")
