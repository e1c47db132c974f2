"""The Gemini path, through the real google-genai client."""

import os

import pytest

from tests.support.gemini import failure, function_call, reply
from tests.support.sources import TOOLS

AGENT = TOOLS + 'root_agent = Agent(name="shop", model="gemini-2.5-flash", tools=[find])'
SUITE = "cases: [{id: dune, input: Find Dune, checks: [{contains: Found}]}]"
FIND = reply(function_call("find", title="Dune"))


def test_tool_calls(project, gemini):
    gemini.replies = [FIND, reply({"text": "Let me think.", "thought": True}, "Found it.")]
    outcome = project.eval(AGENT, SUITE).expect(0)
    assert [(call["name"], call["args"], call["result"]) for call in outcome.calls()] == [
        ("find", {"title": "Dune"}, {"found": "Dune"})
    ]
    assert outcome.turn()["answer"] == "Found it."
    assert outcome.attempt()["model_versions"] == ["gemini-loopback-001"]
    first, second = (request["body"] for request in gemini.requests)
    assert first["tools"][0]["functionDeclarations"][0]["name"] == "find"
    assert second["contents"][-1]["parts"][0]["functionResponse"]["response"] == {"found": "Dune"}


@pytest.mark.parametrize("code", [429, 500, 503])
def test_a_retry_repeats_the_model_call_and_not_the_tool(project, gemini, code):
    gemini.replies = [FIND, failure(code), reply("Found it.")]
    project.eval(AGENT, SUITE).expect(0)
    assert project.notes == ["find Dune"]
    assert gemini.requests[1]["body"] == gemini.requests[2]["body"]


def test_a_rejected_key_is_not_retried_or_blamed_on_the_agent(project, gemini):
    gemini.replies = [failure(403, "The key loopback-test-key is revoked.")]
    outcome = project.eval(AGENT, SUITE).expect(3, "revoked")
    assert len(gemini.requests) == 1
    assert "loopback-test-key" not in outcome.output + str(outcome.json)


def test_a_server_that_refuses_connections_is_an_error(project, gemini, monkeypatch):
    monkeypatch.setattr("random.randint", lambda *_: -1)  # google-genai waits 1 + randint(0, 9) s after each refusal
    gemini.close()
    assert project.eval(AGENT, SUITE).expect(3).statuses == {"dune": "error"}


@pytest.mark.parametrize(
    "body", [{"candidates": [{"finishReason": "SAFETY"}]}, {"promptFeedback": {"blockReason": "SAFETY"}}]
)
def test_a_blocked_reply_is_an_empty_answer_with_its_reason(project, gemini, body):
    gemini.replies = [(200, body)]
    outcome = project.eval(AGENT, SUITE).expect(1, "SAFETY")
    assert (outcome.turn()["answer"], outcome.attempt()["error"]) == ("", None)


@pytest.mark.parametrize("empty", [reply(), reply("")])
def test_an_empty_reply_fails_and_says_so(project, gemini, empty):
    gemini.replies = [empty]
    assert project.eval(AGENT, SUITE).expect(1, "empty").turn()["answer"] == ""


def test_the_key_may_come_from_the_agents_dotenv(project, gemini):
    del os.environ["GOOGLE_API_KEY"]
    project.write("shop/.env", "GOOGLE_API_KEY=key-from-dotenv")
    gemini.replies = [reply("Found it.")]
    project.eval(AGENT, SUITE).expect(0)
    assert gemini.requests[0]["key"] == "key-from-dotenv"
