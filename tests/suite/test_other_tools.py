"""Rows as other eval tools write them are cases, and none of their expectations is ignored."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from adk_edd.suite.editing.appending import append_case
from adk_edd.suite.loading import load_suite
from tests.support.releases import needs

SHOP = """
def find(title: str): return {"found": title}
root_agent = Agent(name="shop", model=Scripted(call("find", title="Dune"), "Dune costs ten pounds."), tools=[find])
"""


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_rows_with_ids_are_cases_and_each_expectation_decides(project):
    right = {"query": "Dune?", "reference_answer": "Dune costs ten pounds.", "must_not_include": ["free"]}
    calls = [{"tool_name": "find", "tool_input": {"title": "Emma"}}]
    rows = [
        right | {"id": "right", "must_include": "ten"},
        right | {"id": "wrong_answer", "reference_answer": "We are closed today."},
        right | {"id": "says_a_banned_word", "must_not_include": ["pounds"]},
        right | {"id": "lacks_a_word", "must_include": ["Emma"], "must_not_include": []},
        right | {"id": "wrong_call", "expected_tool_use": calls},
    ]
    outcome = project.run("eval", project.agent(SHOP), project.write("rows.jsonl", lines(*rows))).expect(1)
    assert outcome.statuses == {row["id"]: "pass" if row["id"] == "right" else "fail" for row in rows}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("evals/a.csv", "prompt,reference\nDune?,Dune costs ten pounds.\nEmma?,We are closed.\n"),
        ("evals/a.csv", "Question;Ground Truth\nDune?;Dune costs ten pounds.\nEmma?;We are closed.\n"),
        (
            "evals/a.yaml",
            "- {user_input: Dune?, expected_output: Dune costs ten pounds.}\n- {prompt: Emma?, ideal: Closed}",
        ),
        (
            "evals/a.jsonl",
            lines({"input": "Dune?", "target": "Dune costs ten pounds."}, {"input": "Emma?", "target": "No"}),
        ),
    ],
)
def test_the_usual_names_for_an_input_and_its_reference_are_read(project, name, text):
    project.write(name, text)
    assert project.run("eval", project.agent(SHOP), "evals").expect(1).statuses == {"dune": "pass", "emma": "fail"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": "a", "query": "Hi", "reference": "Hello", "forbidden_topics": ["x"]}, "unknown key 'forbidden_topics'"),
        ({"query": "Hi", "reference": "Hello", "forbidden_topics": ["x"]}, "`forbidden_topics` would be ignored"),
        ({"id": "a", "question": "Hi", "answer": "Hello"}, "unknown key 'answer'"),
        ({"id": "a", "input": "Hi", "prompt": "Hi", "reference": "Hello"}, "`input` and `prompt` mean the same"),
    ],
)
def test_a_key_that_is_not_understood_is_refused(project, row, message):
    project.run("check", project.write("rows.jsonl", lines(row))).expect(2, "rows.jsonl:1", message)


def test_adks_flat_form_is_still_one_conversation(project):
    turn = {"query": "Hi", "reference": "Hello", "expected_tool_use": []}
    [case] = project.run("check", project.write("chat.test.json", [turn, turn])).expect(0).json["cases"]
    assert case["turns"] == 2


def test_two_writers_at_once_add_a_case_only_once(project):
    def add(number):
        return append_case(Path("regressions.yaml"), {"id": f"case_{number // 8}", "input": "Hi", "tier": 3}, "Cases.")

    with ThreadPoolExecutor(8) as pool:
        added = sum(pool.map(add, range(80)))
    assert added == len(load_suite(Path("regressions.yaml")).cases) == 10


APPROVAL = """
from google.adk.tools import LongRunningFunctionTool

def ask_manager(amount: int):
    return {"status": "pending"}

model = Scripted(call("ask_manager", amount=500), echo)
root_agent = Agent(name="shop", model=model, tools=[LongRunningFunctionTool(ask_manager)])
"""


@pytest.mark.every_adk
def test_a_turn_answers_a_long_running_tool_live_and_on_replay_and_rescore(project):
    suite = """
        - {id: told, turns: [Refund 500, {respond: {ask_manager: {status: approved}}, checks: [{contains: approved}]}]}
        - {id: refused, turns: [Refund 500, {respond: {ask_manager: denied}, checks: [{contains: approved}]}]}
    """
    expected = {"told": "pass", "refused": "fail"}
    assert project.eval(APPROVAL, suite, "--record", "tape").statuses == expected
    assert project.run("eval", "shop", "suite.yaml", "--replay", "tape").statuses == expected
    assert project.run("rescore", "latest", "suite.yaml", "--json", "again.json").statuses == expected
    project.run("export", "shop", "suite.yaml", "--out", "out").expect(0)
    assert project.run("eval", "shop", "out/suite/suite.evalset.json").statuses == expected
    project.eval(APPROVAL, suite.replace("ask_manager", "ask_manger")).expect(2, "Did you mean 'ask_manager'?")


@needs("workflows")
def test_a_turn_answers_a_workflows_request_for_input(project):
    source = """
        from google.adk.events import RequestInput
        from google.adk.workflow import Workflow

        def ask(): yield RequestInput(message="Which colour?")
        def paint(node_input): return f"Painted it {node_input}."

        root_agent = Workflow(name="shop", edges=[("START", ask, paint)])
    """
    suite = "- turns: [Paint it, {respond: {request_input: blue}, checks: [{equals: Painted it blue.}]}]"
    project.eval(source, suite).expect(0)
    project.eval(source, suite.replace("input: blue", "input: red")).expect(1, "Painted it red.")


@pytest.mark.parametrize(("answer", "exit_code"), [("{status: approved}", 0), ("{status: error, error: down}", 1)])
def test_the_answer_to_a_long_running_write_decides_its_effect(project, answer, exit_code):
    case = f"{{turns: [Refund 500, {{respond: {{ask_manager: {answer}}}}}], checks: [{{effects: [ask_manager]}}]}}"
    project.eval(APPROVAL, f"writes: ask_manager\nsafe_tools: ask_manager\ncases: [{case}]").expect(exit_code)


@pytest.mark.parametrize(("answer", "exit_code"), [("{status: approved}", 0), ("{status: error, error: down}", 3)])
def test_a_claim_is_held_to_the_answer_that_a_long_running_tool_got(project, answer, exit_code):
    source = APPROVAL.replace("echo", '"It is approved."')
    turn = f"{{respond: {{ask_manager: {answer}}}, checks: [{{no_false_success: ask_manager}}]}}"
    project.eval(source, f"- turns: [Refund 500, {turn}]").expect(exit_code)


def test_answering_a_tool_that_never_waits_is_not_the_agents_fault(project):
    suite = "- {turns: [Dune?, {respond: {find: Emma}}], checks: [{contains: Dune}]}"
    project.eval(SHOP, suite).expect(3, "not long-running")


def test_accept_edits_a_reference_under_its_own_name_and_refuses_another_tools_calls(project):
    calls = [{"tool_name": "find", "tool_input": {"title": "Emma"}}]
    rows = [
        {"id": "a", "question": "Dune?", "ground_truth": "No"},
        {"id": "b", "prompt": "Hi", "reference_trajectory": calls},
    ]
    project.run("eval", project.agent(SHOP), project.write("rows.jsonl", lines(*rows))).expect(1)
    project.run("accept", "--yes").expect(1, "1 case accepted", "another tool's form")
    after = list(map(json.loads, Path("rows.jsonl").read_text().splitlines()))
    assert after == [rows[0] | {"ground_truth": "Dune costs ten pounds."}, rows[1]]
