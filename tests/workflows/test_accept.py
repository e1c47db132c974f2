"""`adk-edd accept`: what it edits, what it keeps, and what it refuses."""

import json
import os
from pathlib import Path

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation, message
from tests.support.reviewing import JUDGE, JUDGED

SHOP = """
import itertools, os
from google.adk.tools import ToolContext

def find(title: str, shelf: int = 0):
    return {"found": True}

def buy(title: str, copies: int, tool_context: ToolContext, gift: bool = False):
    tool_context.state["cart"] = {"title": title, "copies": copies}
    tool_context.state["rule"] = {"ignore": True}
    return {"ok": True}

tosses = itertools.count()
SPECIAL = {
    "crash": lambda: 1 / 0,
    "down": lambda: ConnectionError("down"),
    "flaky": lambda: ["Heads", "Tails"][next(tosses) % 2],
    "secret": lambda: os.environ["SHOP_TOKEN"],
    "data": lambda: '{"status": "sold", "copies": 2}',
    "silent": lambda: " ",
}
STEPS = call("find", title="Dune", shelf=4), call("buy", title="Dune", copies=2), "I bought two.\\nEnjoy: it's #1!"

def reply(request):
    if user_text(request) in SPECIAL:
        return SPECIAL[user_text(request)]()
    since = max(n for n, own in enumerate(request.contents) if own.role == "user" and own.parts[0].text)
    return STEPS[(len(request.contents) - since) // 2]

root_agent = Agent(name="shop", model=Scripted(reply), tools=[find, buy])
"""
ANSWER = "I bought two.\nEnjoy: it's #1!"
CALLS = [{"find": {"title": "Dune", "shelf": 4}}, {"buy": {"title": "Dune", "copies": 2}}]
BEFORE = """\
# The shop's suite
writes:   [ buy ]
safe_tools: buy

cases:
    - id: buys   # the main one
      input: 'Buy Dune'
      trajectory:
          # look first
          - find: {title: {casefold: dune}, shelf: 3}   # any case
          - reserve
      expected: It is reserved.
      final_state: {cart: {title: {regex: D.*}, copies: 1}, note: x}
      checks:
          - effects: [{buy: {title: {contains: un}, copies: 1}}]
          - not_contains: sorry

    - {id: names, input: Buy, trajectory: [find]}
    - {id: fine,  input: Buy, trajectory: [find, buy]}
"""
AFTER = """\
# The shop's suite
writes:   [ buy ]
safe_tools: buy

cases:
    - id: buys   # the main one
      input: 'Buy Dune'
      trajectory:
          # look first
          - find: {title: {casefold: dune}, shelf: 4}   # any case
          - {buy: {title: Dune, copies: 2}}
      expected: |-
        I bought two.
        Enjoy: it's #1!
      final_state: {cart: {title: {regex: D.*}, copies: 2}, note: null}
      checks:
          - effects: [{buy: {title: {contains: un}, copies: 2}}]
          - not_contains: sorry

    - {id: names, input: Buy, trajectory: [find, buy]}
    - {id: fine,  input: Buy, trajectory: [find, buy]}
"""
SUITE = Path("suite.yaml")


def again(project, name=SUITE, *flags):
    return project.run("eval", "shop", name, *flags)


def test_only_what_failed_changes_and_then_it_passes(project):
    project.eval(SHOP, BEFORE).expect(1)
    SUITE.chmod(0o640)
    project.requests.clear()
    project.run("accept", "--yes").expect(0, '+ buy(title="Dune", copies=2)', "- It is reserved.", "2 cases accepted")
    assert (SUITE.read_text(), SUITE.stat().st_mode & 0o777, project.requests) == (AFTER, 0o640, [])
    again(project).expect(0)
    project.run("accept").expect(0, "Nothing to accept")


def test_it_asks_case_by_case_and_can_go_on_from_the_same_run(project):
    run = project.eval(SHOP, BEFORE).json["run_id"]
    project.run("accept").expect(2, "--yes")
    assert SUITE.read_text() == BEFORE
    project.run("accept", input="what\nn\ny\n").expect(0, "1 case left as it was, 1 case accepted")
    assert SUITE.read_text() == BEFORE.replace("trajectory: [find]", "trajectory: [find, buy]")
    project.run("accept", run, "buyz").expect(2, "Did you mean 'buys'")
    project.run("accept", "suite:buys", "--yes").expect(0)
    assert SUITE.read_text() == AFTER


def with_events(turn):
    def event(**part):
        return {"author": "shop", "content": {"role": "model", "parts": [part]}}

    events = [
        event(functionCall={"name": "reserve", "args": {}}),
        event(functionResponse={"name": "reserve", "response": {}}),
        event(functionCall={"id": "kept", "name": "buy", "args": {"title": "Dune", "copies": 1}}),
    ]
    return {"userContent": turn["user_content"], "intermediateData": {"invocationEvents": events}}


OLD_TURN = {
    "query": "Buy",
    "expected_tool_use": [{"tool_name": "buy", "tool_input": {"title": "It"}}],
    "reference": "No",
}
GOOD = eval_case("good", invocation("Buy", CALLS, ANSWER))


@pytest.mark.parametrize(
    "data",
    [
        eval_set(GOOD, eval_case("a", invocation("Buy", CALLS[::-1]), invocation("Again", CALLS, ANSWER))),
        eval_set(eval_case("a", invocation("Buy", CALLS, ANSWER), final_session_state={"cart": {"title": "It"}})),
        eval_set(eval_case("a", {"user_content": message("Buy")})),
        eval_set({"evalId": "a", "conversation": [with_events(invocation("Buy"))]}),
        [OLD_TURN],
        [{"name": "a", "data": [OLD_TURN]}],
    ],
    ids=["tool uses", "state", "nothing", "events", "old", "old with names"],
)
def test_adks_files_in_each_form(project, data):
    project.eval(SHOP, data).expect(1)
    project.run("accept", "--yes").expect(0, "1 case accepted")
    again(project, "set.evalset.json").expect(0)
    text = Path("set.evalset.json").read_text()
    assert text == json.dumps(json.loads(text), ensure_ascii=False, indent=1)
    assert "reserve" not in text
    assert ("kept" in text) == ("kept" in str(data))
    if GOOD in dict(data if isinstance(data, dict) else ()).get("eval_cases", ()):
        assert json.loads(text)["eval_cases"][0] == GOOD


@pytest.mark.parametrize(
    ("case", "after"),
    [
        ("input: data, expected: {status: kept, copies: 2}", "expected: {status: sold, copies: 2}"),
        ("input: Buy, eval_type: exact_match, expected: three", 'expected: "I bought two.'),
        ("tier: 1, input: Buy, trajectory: buy", "trajectory: [find]"),
        (
            "turns: [{input: Buy}, {input: Buy, trajectory: [buy]}]",
            "{input: Buy}, {input: Buy, trajectory: [find, buy]}",
        ),
        ("input: Buy, final_state: {rule: 1}", "rule: {exact: {ignore: true}}"),
        ("input: Buy, checks: [{effects: {value: [{buy: {gift: true}}]}}]", "value: [{buy: {gift: false}}]"),
    ],
)
def test_other_ways_to_write_an_expectation(project, case, after):
    project.eval(SHOP, f"writes: buy\nsafe_tools: buy\ncases: [{{id: a, {case}}}]").expect(1)
    project.run("accept", "--yes").expect(0)
    assert after in SUITE.read_text()
    again(project).expect(0)


@pytest.mark.parametrize(
    ("case", "why"),
    [
        ("input: Buy, trajectory: [find], checks: [{not_called: buy}]", "fails not_called"),
        ("input: Buy, checks: [{effects: []}]", "never weakens a ban"),
        ("input: Buy, checks: [{effects: {value: [buy], among: [{buy: {copies: 1}}]}}]", "`among` hides"),
        ("input: Buy, trajectory: [], category: adversarial", "a ban"),
        ("input: Buy, expected: Nope, rubric: [Shows no raw JSON]", "fails rubric"),
        ("input: Buy, eval_type: rubric, expected: Nope, rubric: [Shows no raw JSON]", "fails rubric"),
        ("input: Buy, expected: Nope, checks: [{max_tool_calls: 1}]", "fails max_tool_calls"),
        ("input: Buy, expected: {status: sold}", "expects JSON"),
        ("input: Buy, trajectory: []", "buy changes the world"),
        ("input: Buy, final_state: {cart: {title: {regex: '^(?!D)'}, copies: 2}}", "never weakens a ban"),
        ("input: data, expected: Nope", "`secrets`"),
        ("input: crash, expected: Nope", "did not finish"),
        ("input: down, expected: Nope", "did not finish"),
        ("input: silent, expected: Nope", "no answer"),
        ("input: flaky, expected: Heads", "flaky"),
        ("input: flaky, expected: Edge", "flaky"),
        ("input: secret, expected: Nope", "masked"),
    ],
)
def test_refusals(project, monkeypatch, case, why):
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789")
    project.write("judging.py", JUDGE)
    text = f"writes: buy\nsafe_tools: buy\nsecrets: [sold]\ncases: [{{id: a, {case}}}]"
    project.eval(SHOP, text, "--num_runs", "2", "--parallelism", "1", *JUDGED)
    outcome = project.run("accept", "--yes").expect(1, why, "1 case refused")
    assert SUITE.read_text() == text
    assert "tok-0123456789" not in outcome.output


def test_a_shared_check_and_a_table_are_refused(project):
    project.eval(
        SHOP, "writes: [buy]\nsafe_tools: buy\nalways: [{effects: [{buy: {copies: 1}}]}]\ncases: [{input: Buy}]"
    ).expect(1)
    project.run("accept", "--yes").expect(1, "`always`")
    again(project, project.write("s.csv", "input,expected\nBuy,Nope\n")).expect(1)
    project.run("accept", "--yes").expect(1, "s.csv is a table")


@pytest.mark.parametrize(("old", "new"), [("It is reserved", "It is kept"), ("fine,  input: Buy", "fine, input: Sell")])
def test_a_suite_that_changed_since_the_run_is_refused(project, old, new):
    project.eval(SHOP, BEFORE).expect(1)
    SUITE.write_text(edited := BEFORE.replace(old, new))
    project.run("accept", "--yes").expect(2, "suite.yaml:", "has changed since the run")
    assert SUITE.read_text() == edited


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_crash_leaves_the_old_file(project, monkeypatch, step):
    def crash(*args):
        raise OSError(28, "No space left on device")

    project.eval(SHOP, BEFORE).expect(1)
    files = set(os.listdir())
    monkeypatch.setattr(os, step, crash)
    project.run("accept", "--yes").expect(2, "No space left")
    assert (SUITE.read_text(), set(os.listdir())) == (BEFORE, files)


@pytest.mark.parametrize(
    "expectation",
    [
        "final_state: {cart: null}",
        "final_state: {cart: {}}",
        "final_state: {cart: {title: Dune, copies: 0}}",
        "state: {cart: {title: Dune, copies: 1}}, final_state: {cart: {title: Dune, copies: 1}}",
        "final_state: {cart: {title: Dune, copies: {numeric: 0.5, tolerance: 0.5}}}",
        "checks: [{effects: [{buy: {copies: {numeric: 0.5, tolerance: 0.5}}}]}]",
        "checks: [{effects: [{buy: {copies: {one_of: [1, 3]}}}]}]",
        "checks: [{effects: {value: [{buy: {title: Dune}}], may: [buy]}}], turns: [Buy, Buy, Buy]",
        "trajectory: [find, {buy: {title: Dune, copies: {regex: '^[01]$'}}}]",
        "trajectory: [find, {buy: {title: Dune, copies: 2, gift: {one_of: [false]}}}]",
    ],
)
def test_a_ban_or_a_bound_is_never_accepted_away(project, expectation):
    text = f"writes: buy\nsafe_tools: buy\ncases: [{{id: a, input: Buy, {expectation}}}]"
    text = text.replace("input: Buy, ", "") if "turns" in expectation else text
    project.eval(SHOP, text).expect(1)
    project.run("accept", "--yes").expect(1, "never weakens a ban")
    assert Path("suite.yaml").read_text() == text


def test_a_bare_accept_takes_no_run_of_another_model_or_prompt(project):
    text = "cases: [{id: a, input: Buy, expected: Out of stock}]"
    agent = project.agent(SHOP, 'other = Scripted("The other model speaks.")')
    project.write("suite.yaml", text)
    project.run("eval", agent, "suite.yaml", "--model", "shop.agent:other").expect(1)
    project.run("accept", "--yes").expect(2, "another model or prompt")
    assert Path("suite.yaml").read_text() == text

    project.run("matrix", agent, "suite.yaml", "--model", "own", "--model", "shop.agent:other", "--yes").expect(0)
    project.run("accept", "--yes").expect(0, "1 case accepted")
    assert "I bought two." in Path("suite.yaml").read_text()

    project.write("suite.yaml", text)
    project.run("accept", "latest", "--yes").expect(0, "1 case accepted")
    assert "The other model speaks." in Path("suite.yaml").read_text()
