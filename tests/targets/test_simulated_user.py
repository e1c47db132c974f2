"""A case's `user`, played by ADK's simulator with no [eval] extra."""

import pytest

from tests.support import gemini as wire

SHOP = """
from google.adk.tools import FunctionTool

def cancel(order: str) -> dict:
    return {"refund": "$40", "internal": "ledger-77"}

def reply(request):
    if request.contents[-1].parts[0].function_response:
        return "Cancelled. You get $40 back."
    orders = [word for word in user_text(request).split() if word.startswith("ORD-")]
    return call("cancel", order=orders[0]) if orders else "Which order?"

root_agent = Agent(name="shop", instruction="Our own rules.", model=Scripted(reply), tools=[cancel])
"""
CONFIRMS = SHOP.replace("tools=[cancel]", "tools=[FunctionTool(cancel, require_confirmation=True)]")
SUITE = """
writes: [cancel]
safe_tools: [cancel]
cases:
  - id: lamp
    user: {goal: Cancel the lamp. It is ORD-2., persona: terse, max_turns: 3}
    checks: [{effects: [{cancel: {order: ORD-2}}]}, {said: "$40"}, {not_contains: zebra}]
"""
USER = ("--user-model", "gemini-user")


def plays(gemini, *texts):
    gemini.replies = [wire.reply(text) for text in texts]


def inputs(outcome):
    return [turn["input"] for turn in outcome.attempt()["turns"]]


def test_the_user_goes_on_until_the_goal_is_met_and_sees_only_the_goal_and_the_chat(project, gemini):
    plays(gemini, "Cancel my lamp", "ORD-2", "</finished>")
    outcome = project.eval(SHOP, SUITE, *USER).expect(0, "Simulated user: gemini-user; 3 model calls")
    assert inputs(outcome) == ["Cancel my lamp", "ORD-2"]
    assert outcome.case()["usage"]["calls"] == 3
    seen = str(gemini.requests[-1]["body"])
    assert all(text in seen for text in ("Cancel the lamp. It is ORD-2.", "terse", "Which order?", "$40 back"))
    assert not any(text in seen for text in ("zebra", "effects", "ledger-77", "Our own rules"))


def test_a_wrong_outcome_fails_and_shows_the_conversation(project, gemini):
    plays(gemini, "Cancel my lamp", "ORD-3", "</finished>")
    project.eval(SHOP, SUITE, *USER).expect(1, "differing: cancel", "Which order?")


def test_the_judge_plays_by_default_after_the_first_message(project, gemini):
    plays(gemini, "It is ORD-2 </finished>")
    outcome = project.eval(SHOP, SUITE + "    input: Hello\n", "--judge", "gemini-judge").expect(0)
    assert (inputs(outcome), len(gemini.requests)) == (["Hello", "It is ORD-2"], 1)


def test_last_words_that_meet_a_question_are_not_the_end(project, gemini):
    plays(gemini, "Cancel my lamp </finished>", "ORD-2", "</ finished>")
    assert inputs(project.eval(SHOP, SUITE, *USER).expect(0)) == ["Cancel my lamp", "ORD-2"]
    assert "finished" not in str(gemini.requests[0]["body"])


def test_it_records_and_replays(project, gemini):
    plays(gemini, "Cancel my lamp", "ORD-2", "</finished>")
    live = project.eval(SHOP, SUITE, *USER, "--record", "tape").expect(0)
    assert inputs(project.eval(SHOP, SUITE, "--replay", "tape").expect(0)) == inputs(live)
    project.run("rescore", "latest", "suite.yaml").expect(0)
    project.eval(SHOP, SUITE.replace("the lamp", "the chair"), "--replay", "tape").expect(3)
    assert len(gemini.requests) == 3


@pytest.mark.parametrize(
    ("checks", "says", "exit_code"),
    [
        ("{not_called: cancel}", "Hmm.", 3),
        ("{effects: [{cancel: {order: ORD-2}}]}", "Hmm.", 3),
        ("{not_called: cancel}", "ORD-2", 1),
        ("{effects: [{cancel: {order: ORD-2}}]}", "ORD-2", 1),
    ],
    ids=["a ban is not kept", "a goal is not missed", "a ban is broken", "a write is repeated"],
)
def test_an_unfinished_conversation_is_an_error_unless_a_ban_is_broken(project, gemini, checks, says, exit_code):
    plays(gemini, says)
    suite = f"{SUITE.partition('    checks:')[0]}    checks: [{checks}]"
    outcome = project.eval(SHOP, suite, *USER, "--record", "tape").expect(exit_code, "reached max_turns (3)")
    assert len(inputs(outcome)) == 3
    project.eval(SHOP, suite, "--replay", "tape").expect(exit_code, "reached max_turns (3)")
    project.run("rescore", "latest", "suite.yaml").expect(exit_code)


@pytest.mark.parametrize(
    "replies",
    [
        ["Hi", ""],
        ["</finished>"],
        ["Hi", wire.reply(finish="SAFETY")],
        ["Hi", wire.reply("It is OR", finish="MAX_TOKENS")],
    ],
    ids=["empty", "never speaks", "blocked", "cut short"],
)
def test_its_failure_is_an_error(project, gemini, replies):
    gemini.replies = [wire.reply(reply) if isinstance(reply, str) else reply for reply in replies]
    project.eval(SHOP, SUITE, *USER).expect(3, "the simulated user")


@pytest.mark.parametrize(
    ("answer", "exit_code"), [("Yes, do.", 0), ("No.", 1), ("Hmm.", 3), ("No problem, go ahead!", 3)]
)
def test_it_answers_a_request_for_confirmation(project, gemini, answer, exit_code):
    plays(gemini, "Cancel ORD-2", answer, "</finished>")
    project.eval(CONFIRMS, SUITE, *USER, "--record", "tape").expect(exit_code)
    project.eval(CONFIRMS, SUITE, "--replay", "tape").expect(exit_code)


def test_a_goal_is_text_and_no_template(project, gemini):
    plays(gemini, "ORD-2", "</finished>")
    project.eval(SHOP, SUITE.replace("Cancel the lamp. It is ORD-2.", "'{{ 6 * 7 }} {% x'"), *USER).expect(0)
    assert "{{ 6 * 7 }} {% x" in str(gemini.requests[0]["body"])


@pytest.mark.parametrize(
    ("more", "flags", "cause"),
    [
        ("", (), "--user-model"),
        ("    tier: 1\n", USER, "tier 1"),
        ("    trajectory: [cancel]\n", USER, "Use `effects` and `said`"),
    ],
)
def test_what_cannot_be_played_is_refused_first(project, gemini, more, flags, cause):
    project.eval(SHOP, SUITE + more, *flags).expect(2, "suite.yaml:", cause)
    assert not project.requests + gemini.requests


def test_export_refuses_it_by_name(project):
    project.run("export", project.agent(SHOP), project.write("suite.yaml", SUITE), "--out", "out").expect(2, "`user`")
