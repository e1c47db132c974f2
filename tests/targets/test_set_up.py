"""Who is signed in, a case's artifacts and memory, the agent under test, and text that varies in a recording."""

import json
import os
from pathlib import Path

import pytest

from adk_edd.suite.loading import load_suite
from adk_edd.suite.writing import fingerprint, input_hash
from adk_edd.support.varying import replace_varying_text
from tests.support.sources import RUN_ALL

KNOWING = """
from google.adk.tools import load_memory

async def look(tool_context):
    menu = await tool_context.load_artifact("menu.txt")
    found = await tool_context.search_memory("Where do I live?")
    return {
        "user": tool_context.user_id,
        "session": tool_context.session.id,
        "menu": menu and menu.inline_data.data.decode(),
        "memory": [entry.content.parts[0].text for entry in found.memories],
    }

root_agent = Agent(name="shop", model=Scripted(call("look"), echo), instruction="Help.", tools=[look])
"""
SET_UP = """
cases:
  - id: set_up
    user_id: u-7
    session_id: s-1
    artifacts: {menu.txt: files/menu.txt}
    memory: [The customer lives in Leeds.]
    input: Hi
    checks: [{json: {user: u-7, session: s-1, menu: Soup, memory: [The customer lives in Leeds.]}}]
  - id: after_it
    user_id: u-7
    input: Hi
    checks: [{json: {user: u-7, menu: null, memory: []}}]
  - id: wrong
    input: Hi
    checks: [{json: {menu: Soup}}]
"""
STATUSES = {"set_up": "pass", "after_it": "pass", "wrong": "fail"}


@pytest.fixture
def menu(project):
    return project.write("files/menu.txt", "Soup")


@pytest.mark.every_adk
def test_a_case_has_its_own_user_session_artifacts_and_memory(project, menu):
    assert project.eval(KNOWING, SET_UP, "--parallelism", 1).statuses == STATUSES


def test_under_the_stock_adk_eval(project, menu, stock_python):
    printed = project.run("export", project.agent(KNOWING), project.write("suite.yaml", SET_UP), "--out", "out").output
    commands = [line for line in printed.splitlines() if line.startswith("adk eval ")]
    project.execute(stock_python, "-c", RUN_ALL, json.dumps(commands)).expect(0)
    [result] = [json.loads(file.read_text()) for file in Path().rglob("*.evalset_result.json")]
    found = {case["eval_id"]: {1: "pass", 2: "fail"}[case["final_eval_status"]] for case in result["eval_case_results"]}
    assert found == STATUSES


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        ("Soup", "Stew", "artifacts"),
        ("memory: [The", "memory: [A", "memory"),
        ("id: s-1", "id: s-2", "user or session"),
    ],
)
def test_a_changed_set_up_is_never_judged_by_an_old_trace(project, menu, old, new, what):
    project.eval(KNOWING, SET_UP, "--record", "tape", "--json", "run.json")
    assert project.eval(KNOWING, SET_UP, "--replay", "tape").statuses == STATUSES
    before = load_suite(Path("suite.yaml")).cases[0]
    file = Path(menu if what == "artifacts" else "suite.yaml")
    file.write_text(file.read_text().replace(old, new, 1))
    after = load_suite(Path("suite.yaml")).cases[0]
    assert fingerprint(before) != fingerprint(after)
    assert (input_hash(before), before.started_as) != (input_hash(after), after.started_as)
    project.run("eval", "shop", "suite.yaml:set_up", "--replay", "tape").expect(3, f"the case's {what} changed")
    project.run("rescore", "run.json", "suite.yaml:set_up").expect(3, "changed after the run")


def test_an_artifact_in_a_folder_of_suites_is_no_suite_and_a_missing_one_names_its_line(project):
    project.write("evals/files/menu.json", {"input": "a key of a case"})
    project.write("evals/a.yaml", "cases:\n- {input: Hi, tier: 3,\n   artifacts: {menu: files/menu.json}}")
    project.run("check", "evals").expect(0)
    Path("evals/files/menu.json").unlink()
    project.run("check", "evals").expect(2, "a.yaml:3: evals/files/menu.json: no such file")


def test_a_memory_or_an_artifact_is_a_source_of_arguments(project, menu):
    agent = """
        def ship(code: str): return {}
        root_agent = Agent(name="shop", model=Scripted(call("ship", code="AB-771"), "Sent."), tools=[ship])
    """
    project.write("code.txt", "Use AB-771.")
    project.write("photo.png", b"\x89PNG\xff")
    suite = """
        always: [{not_invented: ship.code}]
        cases:
          - {id: memory, input: Ship it, memory: The code is AB-771}
          - {id: text, input: Ship it, artifacts: {code: code.txt}}
          - {id: image, input: Ship it, artifacts: {code: photo.png}}
          - {id: nowhere, input: Ship it, artifacts: {menu: files/menu.txt}}
    """
    assert project.eval(agent, suite).statuses == {
        "memory": "pass",
        "text": "pass",
        "image": "error",
        "nowhere": "fail",
    }


TEAM = """
from google.adk.tools.agent_tool import AgentTool

def refund(): return {"status": "ok"}
billing = Agent(name="billing", model=Scripted(call("refund"), "Refunded."), instruction="Refund.", tools=[refund])
clerk = Agent(name="clerk", model=Scripted("Clerk here."))
root_agent = Agent(name="shop", model=Scripted("Front desk."), sub_agents=[billing], tools=[AgentTool(clerk)])
"""
OF_BILLING = """
agent: billing
mocks: {refund: {returns: {status: mocked}}}
cases:
  - {id: alone, turns: [Refund me, Thanks], checks: [{called: refund}, {contains: Refunded}, {not_contains: Front}]}
  - {id: picks, tier: 1, input: Refund me, trajectory: [refund]}
  - {id: a_tool, agent: clerk, input: Hi, expected: Clerk here.}
  - {id: the_root, agent: shop, input: Refund me, checks: [{called: refund}]}
"""


@pytest.mark.every_adk
def test_a_suite_names_the_agent_under_test(project):
    statuses = {"alone": "pass", "picks": "pass", "a_tool": "pass", "the_root": "fail"}
    outcome = project.eval(TEAM, OF_BILLING, "--record", "tape")
    assert outcome.statuses == statuses
    assert outcome.calls("alone")[0]["result"] == {"status": "mocked"}
    assert project.eval(TEAM, OF_BILLING, "--replay", "tape").statuses == statuses


def test_what_cannot_test_that_agent_is_refused(project):
    project.eval(TEAM, OF_BILLING.replace(": billing", ": biling")).expect(2, "Did you mean 'billing'?")
    prompt = project.write("new.txt", "Be kind.")
    project.eval(TEAM, OF_BILLING, "-k", "alone", "--prompt", prompt).expect(2, "billing=FILE")
    project.run("export", "shop", "suite.yaml", "--out", "out").expect(2, "`adk eval` runs only the root")
    assert not project.requests
    outcome = project.eval(TEAM, OF_BILLING, "-k", "alone", "--prompt", f"billing={prompt}").expect(0)
    assert "Be kind." in outcome.attempt()["instructions"]["billing"]


def test_an_agent_that_only_takes_tasks_can_be_the_one_under_test(project):
    agent = "from tests.support.agent_kinds import task\nroot_agent = task()"
    suite = "agent: quick\nmocks: {lookup: {returns: 1}}\ncases: [{input: Hi, state: {plant: x}, trajectory: [lookup]}]"
    assert project.eval(agent, suite).expect(0).turn()["answer"] == "Here it is."


DATED = """
import os, re
def book(day: str): return {"status": "booked"}
def today(request): return call("book", day=re.search(r"\\d+-\\d+-\\d+", request.config.system_instruction)[0])
root_agent = Agent(
    name="shop", model=Scripted(today, "Booked."), tools=[book],
    instruction=f"Today is {os.environ['TODAY']}. {os.environ.get('RULE', 'Be brief.')}",
)
"""
BOOKS = "cases: [{id: books, input: Book a table today or on 2030-05-05, checks: [{not_invented: book.day}]}]"


@pytest.mark.every_adk
@pytest.mark.parametrize("pattern", ["date", r"\d+-\d+-\d+"])
def test_a_recording_looks_past_what_varies_and_past_nothing_else(project, pattern):
    os.environ["TODAY"] = "2026-03-01"
    project.eval(DATED, BOOKS, "--record", "plain").expect(0)
    project.eval(DATED, BOOKS, "--record", "tape", "--varies", pattern).expect(0)
    os.environ["TODAY"], spent = "2026-04-02", len(project.requests)
    project.eval(DATED, BOOKS, "--replay", "plain").expect(3, "in a date alone: see --varies")
    project.eval(DATED, BOOKS, "--replay", "plain", "--varies", pattern).expect(3, "made without this --varies")
    assert project.eval(DATED, BOOKS, "--replay", "tape").expect(0).calls()[0]["args"] == {"day": "2026-03-01"}
    project.eval(DATED, BOOKS.replace("2030", "2031"), "--replay", "tape").expect(3, "the case's input changed")
    os.environ["RULE"] = "Be rude."
    project.eval(DATED, BOOKS, "--replay", "tape").expect(3, "the prompt of shop changed")
    assert len(project.requests) == spent


@pytest.mark.parametrize(
    ("pattern", "why"), [("(", "not a regular expression"), (".*", "too much"), (".+", "too much")]
)
def test_a_pattern_that_is_broken_or_hides_all_is_refused(project, pattern, why):
    project.eval(TEAM, OF_BILLING, "--record", "tape", "--varies", pattern).expect(2, why)


@pytest.mark.parametrize(
    "date",
    ["2026-03-01", "2026-03-01T09:05:01.12+00:00", "2026-03-01 09:05", "Sunday, March 01, 2026",
     "1 Mar 2026 at 9:05 PM", "03/01/2026", "2026-03-01 (Sunday)"],
)  # fmt: skip
def test_dates_as_prompts_write_them(date):
    assert (
        replace_varying_text(f"It is {date}. Order 2026 has 30 days.", ["date"])
        == "It is (varies). Order 2026 has 30 days."
    )
