"""A reply that never came is never a pass, and is the agent's fault only where it is."""

import pytest
from google.genai import types

from tests.support import gemini as wire
from tests.support.sources import TOOLS

AGENT = TOOLS + 'root_agent = Agent(name="shop", model="gemini-3.5-flash", tools=[find])'
BANS = """
    cases:
      - {id: calls, input: Hi, checks: [{not_called: find}]}
      - {id: words, input: Hi, checks: [{not_contains: secret}]}
      - {id: tier_1, tier: 1, input: Hi, trajectory: []}
"""
THE_AGENTS = ("MALFORMED_FUNCTION_CALL", "MAX_TOKENS", "NO_IMAGE", "TOO_MANY_TOOL_CALLS", "UNEXPECTED_TOOL_CALL")


def ended(reason):
    return 200, {"candidates": [{"finishReason": reason}]}


@pytest.mark.parametrize("reason", [*(reason.value for reason in types.FinishReason if reason != "STOP"), "NEW_REASON"])
def test_no_content_passes_no_ban(project, gemini, reason):
    gemini.replies = [ended(reason)]
    outcome = project.eval(AGENT, BANS, "--keep-going").expect(1 if reason in THE_AGENTS else 3, reason)
    assert set(outcome.statuses.values()) == {"fail" if reason in THE_AGENTS else "error"}


@pytest.mark.parametrize(
    ("reason", "exit_code"), [("STOP", 0), ("MAX_TOKENS", 0), ("OTHER", 0), ("MALFORMED_FUNCTION_CALL", 1), ("NEW", 3)]
)
def test_a_reply_with_text(project, gemini, reason, exit_code):
    gemini.replies = [wire.reply("Let me look.", finish=reason)]
    project.eval(AGENT, BANS).expect(exit_code)


def test_an_agent_that_recovers_from_a_broken_call_is_judged_on_what_it_then_did(project, gemini):
    gemini.replies = [ended("MALFORMED_FUNCTION_CALL"), wire.reply("Hello.")]
    retry = """
        from google.adk.agents import LoopAgent
        root_agent = LoopAgent(name="retry", sub_agents=[root_agent], max_iterations=2)
    """
    project.eval([AGENT, retry], "cases: [{input: Hi, checks: [{equals: Hello.}]}]").expect(0)


def test_a_reply_that_may_be_cut_short_is_not_held_against_the_agent(project, gemini):
    gemini.replies = [wire.reply("It is on sh", finish="OTHER")]
    project.eval(AGENT, "cases: [{input: Hi, checks: [{contains: shelf}]}]").expect(3, "cut the reply short")


@pytest.mark.parametrize("part", [{"text": ""}, {"text": "Hm.", "thought": True}])
def test_nothing_to_judge_and_no_reason_is_the_providers_fault(project, gemini, part):
    gemini.replies = [(200, {"candidates": [{"content": {"role": "model", "parts": [part]}}]})]
    assert set(project.eval(AGENT, BANS, "--keep-going").statuses.values()) == {"error"}
