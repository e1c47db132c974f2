"""Masking breaks neither a recording nor a case that has a test card or a password of its author's."""

import json
import os
from pathlib import Path

from tests.support.payments import AGENT, CARD, SPACED_CARD, SSN, TEST_CARD, TOKEN
from tests.support.test_masking import three_ways
from tests.workflows.test_privacy import JUDGE

PAYS = f"""
def pay(card: str, password: str): return {{"charged": card}}
steps = call("pay", card="{TEST_CARD.replace(" ", "")}", password="hunter-22x"), "I charged {TEST_CARD}."
root_agent = Agent(name="shop", model=Scripted(*steps), tools=[pay], instruction="To test, use {TEST_CARD}.")
"""


def recorded():
    return "".join(path.read_text() for path in Path("tape").rglob("*.json"))


def test_what_the_case_itself_gives_is_put_back(project):
    asked = f"Pay with {TEST_CARD}. My password is hunter-22x."
    call = {"pay": {"card": TEST_CARD.replace(" ", ""), "password": "hunter-22x"}}
    suite = [
        {"id": "call", "input": asked, "trajectory": [call]},
        {"id": "leak", "input": asked, "checks": [{"regex": r"^(?!.*(\d{4} ?){4})"}]},
        {
            "id": "mocked",
            "input": asked,
            "mocks": {"pay": {"when": call["pay"], "returns": "ok"}},
            "trajectory": ["pay"],
        },
    ]
    assert three_ways(project, PAYS, suite) == ({"call": "pass", "leak": "fail", "mocked": "pass"},) * 3
    assert "4242" not in recorded() and "hunter" not in recorded()
    suite[0]["input"] = asked.replace(TEST_CARD, "4111 1111 1111 1111")
    project.eval(PAYS, json.dumps(suite[:1]), "--replay", "tape").expect(3, "not in the recording")


def test_what_a_real_tool_gave_stays_masked_and_the_rest_replays(project):
    suite = [
        {"id": "call", "turns": [{"input": "Hi"}, {"input": "Again"}], "checks": [{"called": "find_account"}]},
        {"id": "leak", "input": "Hi", "checks": [{"regex": r"^(?!.*\d{15})"}]},
    ]
    live, replayed, rescored = three_ways(project, AGENT, suite)
    assert live == {"call": "pass", "leak": "fail"}
    assert replayed == rescored == {"call": "pass", "leak": "error"}
    assert not any(value in recorded() for value in (CARD, SPACED_CARD, SSN, TOKEN))


def test_a_value_may_turn_out_to_be_a_credential_after_the_model_was_sent_it(project):
    agent = f"""
        def sign_in(): return "Your code is {TOKEN}"
        def fetch(access_token: str): return "ok"
        steps = call("sign_in"), call("fetch", access_token="{TOKEN}"), "Done."
        root_agent = Agent(name="shop", model=Scripted(*steps), tools=[sign_in, fetch])
    """
    suite = [{"id": "a", "input": "Hi", "trajectory": ["sign_in", "fetch"]}]
    assert three_ways(project, agent, suite) == ({"a": "pass"},) * 3
    assert TOKEN not in recorded()


def test_the_judge_reads_a_card_and_its_verdict_replays(project):
    project.write("judging.py", JUDGE)
    agent = [AGENT, 'root_agent.model = Scripted(call("find_account", name="Marta"), "Found it.")']
    suite, judged = "- {input: Hi, rubric: [tone]}", ("--judge", "judging:judge")
    project.eval(agent, suite, *judged, "--record", "tape").expect(1)
    assert SPACED_CARD in str(project.requests[-1].contents) and SPACED_CARD not in recorded()
    project.eval(agent, suite, *judged, "--replay", "tape").expect(1, "2 of 5")


def test_a_recording_that_was_made_before_these_were_masked_replays(project, monkeypatch):
    os.environ["DB_PASS"] = "hunter-22x"
    suite = f"- {{input: Pay with {TEST_CARD} and hunter-22x, checks: [{{contains: {TEST_CARD}}}]}}"
    with monkeypatch.context() as earlier_release:
        earlier_release.delenv("DB_PASS")
        earlier_release.setattr(
            "adk_edd.support.privacy.private_values.PrivateValues.value", lambda self, value, key: value
        )
        project.eval(PAYS, suite, "--record", "tape").expect(0)
    assert TEST_CARD in recorded() and "hunter-22x" in recorded()
    project.eval(PAYS, suite, "--replay", "tape").expect(0)


def test_a_shrunk_case_keeps_its_authors_test_card(project):
    case = {"id": "a", "generated": {"family": "own"}, "input": f"Pay with {TEST_CARD}"}
    suite = [case | {"mocks": {"pay": {"returns": "ok"}}, "checks": [{"not_contains": TEST_CARD}]}]
    project.eval(PAYS, json.dumps(suite), "--json", "run.json").expect(1)
    project.run("generate", "--shrink", "run.json").expect(0)
    project.run("eval", "shop", "regressions.yaml").expect(1)


def test_a_secret_of_the_suite_stays_in_a_result_that_becomes_a_mock(project):
    case = {"id": "a", "input": "I am Marta", "trajectory": [{"find_account": {"name": "Marta"}}]}
    suite = json.dumps({"secrets": [SSN], "cases": [case]})
    project.eval(AGENT, suite, "--json", "run.json").expect(0)
    project.run("generate", "shop", "suite.yaml", "--results-from", "run.json", "--all", "--out", "g.yaml").expect(0)
    assert f"ssn: {SSN}" in Path("g.yaml").read_text() and CARD not in Path("g.yaml").read_text()
