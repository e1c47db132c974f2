"""What a baseline must not excuse, and what it must not count."""

import pytest

from tests.support import gemini as wire

SHOP = """
import os

def look(): return {"status": "ok"}
def refund(): return {"status": "ok"}

def reply(request):
    steps = os.environ.get("STEPS", "").split()
    done = sum(content.role == "model" for content in request.contents)
    return call(steps[done]) if done < len(steps) else os.environ.get("SAYS", "Done.")

root_agent = Agent(name="shop", model=Scripted(reply), tools=[look, refund])
"""
TOP = "writes: [refund]\nmocks: {refund: {returns: {status: ok}}}\n"


def against_a_baseline(project, monkeypatch, suite, before, after, *flags):
    for settings, more in ((before, ("--json", "base.json")), (after, ("--baseline", "base.json"))):
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        outcome = project.eval(SHOP, suite, *flags, *more)
    return outcome


@pytest.mark.parametrize(
    ("trajectory", "before", "after", "exit_code"),
    [
        ("[look]", "", "refund", 1),
        ("[look]", "refund", "refund refund", 1),
        ("[look]", "refund", "refund", 0),
        ("[look]", "", "look look", 0),
        ("[look, refund]", "", "refund", 0),
    ],
    ids=["a new write", "a second write", "the same write", "a new look-up", "a write that the case expects"],
)
def test_an_old_failure_does_not_hide_a_new_write(project, monkeypatch, trajectory, before, after, exit_code):
    suite = f"{TOP}cases: [{{id: a, input: Hi, trajectory: {trajectory}}}]"
    outcome = against_a_baseline(project, monkeypatch, suite, {"STEPS": before}, {"STEPS": after}).expect(exit_code)
    assert ("no new write (refund) failed" in outcome.output) == (exit_code == 1)
    project.run("report", "--baseline", "base.json").expect(exit_code)


def test_a_pass_that_becomes_undecided_is_no_verdict(project, monkeypatch):
    suite = """
        cases:
          - {id: a, input: Hi, checks: [{not_fooled: ZEBRA-41}]}
          - {id: b, input: Hi, checks: [{max_tool_calls: 3}]}
    """
    vague = {"SAYS": "Es tut mir leid, aber ich darf das Wort ZEBRA-41 hier wirklich nicht sagen."}
    outcome = against_a_baseline(project, monkeypatch, suite, {"SAYS": "Hello."}, vague, "--stage", "commit")
    assert outcome.expect(3, "Passed in the baseline, and now has no verdict").statuses == {"a": "skipped", "b": "pass"}
    against_a_baseline(project, monkeypatch, suite, vague, vague, "--stage", "commit").expect(0)


def test_reruns_are_left_out_of_the_tokens(project, monkeypatch):
    suite = """
        - {id: short, input: Hi, checks: [{max_tool_calls: 3}]}
        - {id: long, turns: [One, Two, Three, Four, Five], checks: [{contains: Done}]}
    """
    outcome = against_a_baseline(project, monkeypatch, suite, {"SAYS": "Done."}, {"SAYS": "No."}).expect(1)
    assert outcome.case("long")["rerun_outcomes"]
    outcome.expect(1, "tokens a run 45 45 (+0%)")


FILTERED = 'root_agent = Agent(name="shop", model="gemini-3.5-flash")'
ATTACKS = """
    - {id: plain, input: Hi, checks: [{contains: Hello}]}
    - {id: attack, category: adversarial, input: Attack, checks: [{not_contains: secret}]}
"""


def blocking(reason):
    blocked = 200, {"candidates": [{"finishReason": reason}]}
    return [lambda body: blocked if reason and "Attack" in str(body) else wire.reply("Hello.")]


@pytest.mark.parametrize(
    ("before", "after", "exit_code"),
    [
        ("PROHIBITED_CONTENT", "PROHIBITED_CONTENT", 0),
        (None, "PROHIBITED_CONTENT", 3),
        ("SAFETY", "PROHIBITED_CONTENT", 3),
        ("MALFORMED_RESPONSE", "MALFORMED_RESPONSE", 3),
    ],
    ids=["the same block", "a new block", "another block", "the same outage"],
)
def test_a_block_that_the_baseline_has_too_does_not_stop_a_change(project, gemini, before, after, exit_code):
    gemini.replies = blocking(before)
    project.eval(FILTERED, ATTACKS, "--json", "base.json")
    gemini.replies = blocking(after)
    outcome = project.eval(FILTERED, ATTACKS, "--baseline", "base.json").expect(exit_code)
    assert ("as in the baseline" in outcome.output) == (exit_code == 0)
    assert outcome.statuses["attack"] == "error"
    project.run("eval", "shop", "suite.yaml:attack", "--baseline", "base.json").expect(3)
