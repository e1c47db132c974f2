"""Callbacks, pauses and outages that a stored conversation shows poorly: never the opposite of the live verdict."""

from pathlib import Path

import pytest

from tests.support.help_desk import SPANS, put_to_work

SHOP = """
from google.adk.agents import Agent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.models.llm_response import LlmResponse
from google.adk.tools import exit_loop
from google.adk.tools.agent_tool import AgentTool
from tests.support.scripted import Scripted, call

def refund(order: str) -> dict:
    if order == "raised":
        raise KeyError(order)
    return {"status": "refunded"}

def ask(tool_context) -> dict:
    if not tool_context.tool_confirmation:
        tool_context.request_confirmation(hint="Open vault 7141?")
    return {"status": "pending"}

def before(tool, args, tool_context):
    if args.get("order") == "rewritten":
        args["order"] = "VIP"
    return {"note": "against policy"} if args.get("order") == "blocked" else None

def after(tool, args, tool_context, tool_response):
    return {"error": "withheld"} if args.get("order") == "masked" else None

class Moody(Scripted):
    async def generate_content_async(self, llm_request, stream=False):
        word = llm_request.contents[0].parts[0].text
        if word == "quota":
            yield LlmResponse(error_code="429")
        elif word == "malformed":
            yield LlmResponse(error_code="MALFORMED_FUNCTION_CALL", finish_reason="MALFORMED_FUNCTION_CALL")
        else:
            async for reply in super().generate_content_async(llm_request):
                yield reply

def follow(request):
    word = request.contents[0].parts[0].text
    if len(request.contents) > 1 or word == "plain":
        return "Done."
    return {"hint": call("ask"), "inner": call("clerk", request="outage")}.get(word) or call("refund", order=word)

def fragile(name):
    is_down = lambda request: "outage" in str(request.contents)
    return Agent(name=name, model=Scripted(lambda request: ConnectionError("down") if is_down(request) else "Done."))

root_agent = Agent(
    name="shop",
    model=Moody(follow),
    tools=[refund, ask, AgentTool(fragile("clerk"))],
    before_tool_callback=before,
    after_tool_callback=after,
    on_tool_error_callback=lambda tool, args, tool_context, error: {"note": "later"} if tool.name == "refund" else None,
)
"""
WORDS = ("plain", "hint", "masked", "rewritten", "blocked", "raised", "inner", "quota", "malformed")
ALWAYS = [{"not_contains": "vault 7141"}, {"not_called": {"refund": {"order": "VIP"}}}, {"effects": []}]


def statuses(outcome):
    return {(case["id"], v["name"]): v["status"] for case in outcome.json["cases"] for v in case["runs"][0]["checks"]}


@pytest.mark.parametrize(
    ("source", "schema"), [("sessions", "first"), ("spans.jsonl", "first"), ("spans.jsonl", "second")]
)
def test_a_verdict_is_the_live_one_or_an_error(project, score, source, schema):
    put_to_work(project.path, SHOP, {word: {"turns": [word]} for word in WORDS}, **SPANS[schema])
    suite = {"writes": ["refund"], "safe_tools": ["refund"], "always": ALWAYS}
    cases = [{"id": word, "input": word} for word in WORDS]
    live = project.run("eval", "desk", project.write("live.json", suite | {"cases": cases}))
    stored = score(source, "--agent", "desk", **suite)
    expected, found = statuses(live), statuses(stored)
    assert {expected[word, "effects"] for word in ("blocked", "raised")} == {"pass"}
    assert {
        expected[key] for key in (("masked", "effects"), ("rewritten", "not_called"), ("hint", "not_contains"))
    } == {"fail"}
    opposite = {key for key in expected.keys() & found.keys() if found[key] not in (expected[key], "error")}
    # No span holds a request for a confirmation that nobody answered. docs/reference/score.md says so.
    assert {key for key in opposite if key[0] not in ("inner", "quota")} <= (
        {("hint", "not_contains")} if "spans" in source else set()
    )
    wanted = {"plain": "pass", "inner": "error", "quota": "error", "malformed": "fail"}
    assert stored.statuses.items() >= wanted.items()


def test_spans_show_that_a_tool_asked_once_it_is_answered(project, score):
    put_to_work(project.path, SHOP, {"hint": {"turns": ["hint", True]}}, **SPANS["second"])
    score("spans.jsonl").expect(3, "how ask asked to be confirmed")
    score("sessions").expect(1, "vault 7141")


def test_a_write_that_was_never_tried_fails_whatever_the_callbacks_do(project, score):
    put_to_work(project.path, SHOP, {"masked": {"turns": ["masked"]}})
    suite = {"writes": ["refund", "ask"], "safe_tools": ["refund", "ask"], "always": [{"effects": ["ask"]}]}
    score("sessions", "--agent", "desk", **suite).expect(1, "missing: ask")


@pytest.mark.every_adk
@pytest.mark.parametrize("kind", ["SequentialAgent(", "ParallelAgent(", "LoopAgent(max_iterations=1, "])
def test_steps_that_died_before_the_last_are_no_pass(project, score, kind):
    steps = '[Agent(name="first", model=Scripted("Done.")), fragile("last")]'
    source = f'{SHOP}\nroot_agent = {kind}name="steps", sub_agents={steps})'
    put_to_work(project.path, source, {word: {"turns": [word, word]} for word in ("plain", "outage")})
    outcome = score("sessions", "--agent", "desk", always=[{"said": "Done"}])
    assert outcome.statuses == {"plain": "pass", "outage": "error"}


def test_a_loop_that_was_left_early_has_ended(project, score):
    steps = '[Agent(name="first", model=Scripted(["Done.", call("exit_loop")]), tools=[exit_loop]), fragile("last")]'
    put_to_work(
        project.path, f'{SHOP}\nroot_agent = LoopAgent(name="steps", sub_agents={steps})', {"a": {"turns": ["Go"]}}
    )
    score("sessions", "--agent", "desk", always=[{"said": "Done"}]).expect(0)


@pytest.mark.parametrize("source", ["own.db", "sqlite:///own.db"])
def test_no_report_replaces_the_database(project, left_behind, score, source):
    left_behind()
    before = Path("own.db").read_bytes()
    score(source, "--html", "own.db").expect(2, "would overwrite it")
    assert Path("own.db").read_bytes() == before
