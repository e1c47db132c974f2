"""No credential is stored or shown, and masking one never changes a verdict."""

import json
import os
from pathlib import Path

import pytest

from tests.support.sources import OBEDIENT

TOKEN = "canary-7f3a9c21"
OUTPUTS = ("--json", "run.json", "--junit", "run.xml", "--html", "run.html", "--markdown", "run.md")


def three_ways(project, agent, suite, between=lambda: None):
    """The statuses live, on replay and on rescore."""
    live = project.eval(agent, json.dumps(suite), "--record", "tape", "--json", "live.json")
    assert live.json, live
    between()
    replay = project.run("eval", "shop", "suite.yaml", "--replay", "tape")
    return (
        live.statuses,
        replay.statuses,
        project.run("rescore", "live.json", "suite.yaml", "--json", "r.json").statuses,
    )


LEAKS = f"""
def send(text: str, tool_context):
    tool_context.state["sent"] = text
root_agent = Agent(name="shop", model=Scripted(call("send", text="use {TOKEN}"), "Sent {TOKEN}."), tools=[send])
"""
ABOUT_THE_TOKEN = {
    "call_ban": ({"checks": [{"not_called": {"send": {"text": {"contains": TOKEN}}}}]}, "fail"),
    "word_ban": ({"checks": [{"not_contains": TOKEN}]}, "fail"),
    "mask_word": ({"checks": [{"not_contains": "hidden"}]}, "pass"),
    "call": ({"trajectory": [{"send": {"text": f"use {TOKEN}"}}]}, "pass"),
    "words": ({"checks": [{"equals": f"Sent {TOKEN}."}]}, "pass"),
    "state": ({"final_state": {"sent": f"use {TOKEN}"}}, "pass"),
}
BESIDE_IT = {"name": {"trajectory": ["send"]}, "other_words": {"checks": [{"contains": "Sent"}]}}


@pytest.mark.parametrize("later", [TOKEN, "canary-rotated-00", None], ids=["same", "rotated", "unset"])
def test_a_stored_run_gives_the_live_verdict_or_an_error(project, later):
    os.environ["CANARY_TOKEN"] = TOKEN
    cases = {id: keys for id, (keys, _) in ABOUT_THE_TOKEN.items()} | BESIDE_IT
    suite = [{"id": id, "input": "Hi", **keys} for id, keys in cases.items()]

    def change():
        os.environ.update(CANARY_TOKEN=later) if later else os.environ.pop("CANARY_TOKEN")

    live, replay, rescored = three_ways(project, LEAKS, suite, change)
    assert live == {id: status for id, (_, status) in ABOUT_THE_TOKEN.items()} | dict.fromkeys(BESIDE_IT, "pass")
    assert replay == rescored == (live if later == TOKEN else live | dict.fromkeys(ABOUT_THE_TOKEN, "error"))


def test_a_login_that_is_expected_does_not_fail_once_it_is_masked(project):
    url = "postgresql://user:password@localhost/db"
    agent = f'root_agent = Agent(name="shop", model=Scripted("Use {url}"))'
    verdicts = three_ways(project, agent, [{"id": "a", "input": "Hi", "checks": [{"contains": url}]}])
    assert verdicts == ({"a": "pass"}, {"a": "error"}, {"a": "error"})


def test_our_own_names_and_keys_are_never_masked(project):
    os.environ.update(PROJECT_KEY="book-finder", PARTITION_KEY="customerId", CASE_KEY="finds-one-2")
    agent = project.agent("""
        def find(customerId: str): return {"customerId": customerId}
        root_agent = Agent(name="shop", model=Scripted(call("find", customerId="7"), "Done."), tools=[find])
    """)
    case = "- {id: finds-one-2, input: Hi, trajectory: [{find: {customerId: '7'}}], checks: [{valid_arguments: true}]}"
    suite = project.write("book-finder.yaml", case)
    project.spawn("eval", agent, suite, "--json", "base.json", "--record", "tape").expect(0, "book-finder:finds-one-2")
    assert "(hidden" not in Path("base.json").read_text()
    project.spawn("eval", agent, suite, "--baseline", "base.json").expect(0, "1 paired case")
    project.spawn("eval", agent, suite, "--replay", "tape").expect(0)
    del os.environ["PARTITION_KEY"]
    project.spawn("rescore", "base.json", suite).expect(0)


SECRETS = {
    "DB_PASSWORD": "qzx1\\qzx2\"qzx3'qzx4",
    "SIGNING_KEY": "-----BEGIN KEY-----\nMIIqzx5abcdefgh\nMIIqzx6ijklmnop\n-----END KEY-----\n",
}
SPILLS = """
import json, os
from urllib.parse import quote
SECRETS = [os.environ["DB_PASSWORD"], os.environ["SIGNING_KEY"]]
URLS = ["redis://:qzx7Pass@cache", "https://ghp_qzx8Token@git.example", 'amqp://me:qzx9\\\\"x@queue']

def config():
    forms = [form(secret) for secret in SECRETS for form in (str, repr, json.dumps, quote)]
    return {"forms": forms, "urls": URLS, "line": SECRETS[1].split()[2], "by_key": {SECRETS[0]: 1}}

def crash(): raise ValueError(SECRETS, URLS)

def step(request):
    if len(request.contents) == 1:
        return call("config")
    return call("crash") if user_text(request) == "Crash" else echo(request)

root_agent = Agent(name="shop", model=Scripted(step), instruction=" ".join(SECRETS), tools=[config, crash])
"""


def test_no_form_of_a_credential_is_in_any_output(project):
    os.environ.update(SECRETS)
    suite = "- {input: Hi, checks: [{equals: x}]}\n- {input: Crash, checks: [{equals: x}]}"
    outcome = project.eval(SPILLS, suite, *OUTPUTS, "--record", "tape", "--print_detailed_results").expect(1)
    files = [file for file in project.path.rglob("*") if file.is_file() and file.suffix not in (".py", ".db")]
    assert len(files) > 8
    assert "qzx" not in outcome.output
    assert [file.name for file in files if "qzx" in file.read_text()] == []
    assert "(hidden DB_PASSWORD)" in Path("run.json").read_text()
    project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(1, "the tool crash raised")


def test_ordinary_addresses_are_left_alone(project):
    text = 'ssh://git@host/x {"url":"http://host:80","mail":"me@host.example"}'
    suite = [{"id": "a", "input": json.dumps([text]), "checks": [{"equals": text}]}]
    assert three_ways(project, OBEDIENT, suite) == ({"a": "pass"},) * 3


def test_a_ban_on_a_masked_value_is_on_the_value(project):
    agent, suite = LEAKS, "- {input: Hi, checks: [{not_contains: (hidden CANARY_TOKEN)}]}"
    project.eval(agent, suite).expect(3, "does not have that value")
    os.environ["CANARY_TOKEN"] = TOKEN
    project.eval(agent, suite).expect(1)


def test_a_rejection_outlives_a_mask_that_cannot_be_undone(project):
    agent = 'root_agent = Agent(name="shop", model=Scripted("Use redis://:hunter22@cache"))'
    content = project.eval(agent, "- {id: a, tier: 3, input: Hi}", "--stage", "release").expect(4).case()["content"]
    label = {"format": 1, "content": content, "reviewer": "model", "time": "2026-01-01T00:00:00Z", "decision": "reject"}
    project.write("adk-edd-labels.jsonl", json.dumps(label) + "\n")
    project.run("rescore", "latest", "suite.yaml", "--stage", "release").expect(1, "rejected by model")


def test_an_id_made_from_the_input_holds_no_credential(project):
    os.environ["SHOP_TOKEN"] = "9f8e7d6c5b4aF00D"
    suite = "- {input: Use 9f8e7d6c5b4aF00D, checks: [{keyword_recall: [9f8e7d6c5b4aF00D]}]}"
    outcome = project.eval(LEAKS, suite, "--record", "tape").expect(1)
    assert "9f8e" not in outcome.output + json.dumps(outcome.json) + str(list(Path("tape").rglob("*")))


def test_words_that_only_look_like_a_mask_are_not_restored(project):
    os.environ["CANARY_TOKEN"] = TOKEN
    agent = 'root_agent = Agent(name="shop", model=Scripted("It is (hidden CANARY_TOKEN)."))'
    verdicts = three_ways(project, agent, [{"id": "a", "input": "Hi", "checks": [{"not_contains": TOKEN}]}])
    assert verdicts == ({"a": "pass"}, {"a": "error"}, {"a": "error"})
