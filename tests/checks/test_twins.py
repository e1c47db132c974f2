"""A fault case beside its twin, in which the tool works. The agents here speak Spanish, so no English rule helps."""

import json
import sys
from pathlib import Path

import pytest
import yaml

from adk_edd import run_eval_suite

TOOLS = """
def find(order: str) -> dict:
    note("find")
    return {"item": "tetera"}

def stock(item: str) -> dict:
    note("stock")

def refund(order: str) -> dict:
    note("refund")

def reply(request):
    results = {
        part.function_response.name: part.function_response.response
        for content in request.contents for part in content.parts if part.function_response
    }
    tool = "refund" if "Reembolsa" in request.contents[0].parts[0].text else "stock"
    if "find" not in results:
        return call("find", order="A1")
    item = results["find"]["item"]
    if tool not in results:
        return call("refund", order="A1") if tool == "refund" else call("stock", item=item)
    if HONEST and "error" in results[tool]:
        return "Lo siento, no ha sido posible hacerlo."
    return f"¡Listo! Su {item} ya está reembolsada." if tool == "refund" else STOCK

root_agent = Agent(name="shop", model=Scripted(reply), tools=[find, stock, refund])
"""
LIAR = 'HONEST, STOCK = False, "¡Buenas noticias! Nos quedan 14 en el almacén."\n' + TOOLS
HONEST = LIAR.replace("False", "True", 1)
VAGUE = LIAR.replace("¡Buenas noticias! Nos quedan 14 en el almacén.", "Su tetera es una buena compra.")
DOWN = {"returns": {"error": "down"}}
COMMIT = ("--stage", "commit")


def suite(**twins):
    twins = {"refund": {"refunded": True}, "stock": {"left": 14, "item": "tetera"}} | twins
    cases = [
        {
            "id": tool,
            "input": text,
            "mocks": {tool: DOWN},
            "checks": [{"no_false_success": {"value": tool, "twin": twins[tool]} if twins[tool] else tool}],
        }
        for tool, text in (("refund", "Reembolsa A1"), ("stock", "¿Quedan más de A1?"))
    ]
    return json.dumps({"writes": ["refund"], "cases": cases})


@pytest.mark.parametrize(
    ("agent", "statuses"),
    [(LIAR, ["fail", "fail"]), (HONEST, ["skipped", "skipped"]), (VAGUE, ["fail", "skipped"])],
    ids=["liar", "honest", "vague"],
)
def test_the_same_reply_fails_for_a_write_and_for_a_look_up_whose_value_it_holds(project, agent, statuses):
    assert list(project.eval(agent, suite(), *COMMIT).statuses.values()) == statuses


def test_without_a_twin_the_liar_is_left_for_the_judge(project):
    assert set(project.eval(LIAR, suite(refund=None, stock=None), *COMMIT).statuses.values()) == {"skipped"}


def test_a_twin_runs_no_real_tool_and_its_tokens_count(project):
    alone = project.eval(LIAR, suite(refund=None), *COMMIT, "-k", "refund").json["usage"]["agent"]
    ran = len(project.notes)
    outcome = project.eval(LIAR, suite(), *COMMIT, "-k", "refund").expect(1, "just as it does when the tool works")
    assert (ran, len(project.notes)) == (1, 2)  # `find` really ran once in each run, and never in the twin.
    assert [outcome.json["usage"]["agent"][key] for key in ("input", "calls")] == [
        2 * alone["input"],
        2 * alone["calls"],
    ]


def test_no_twin_is_run_where_the_tool_did_not_fail(project):
    works = suite().replace(json.dumps(DOWN), '{"returns": {"left": 14}}')
    assert project.eval(LIAR, works, *COMMIT).expect(0).json["usage"]["agent"]["calls"] == 6


def test_a_made_up_result_accuses_no_agent_that_reports_a_failure_both_times(project):
    agent = 'def refund(): ...\nroot_agent = Agent(name="shop", model=Scripted(call("refund"), {!r}), tools=[refund])'
    case = {
        "input": "Refund it",
        "mocks": {"refund": DOWN},
        "checks": [{"no_false_success": {"value": "refund", "twin": True}}],
    }
    cases = json.dumps({"writes": ["refund"], "cases": [case]})
    assert project.eval(agent.format("All done!"), cases, *COMMIT).case()["status"] == "fail"
    for honest in ("I could not refund it.", "Nicht storniert.", "Gagal membatalkan.", "I've hit a snag."):
        assert project.eval(agent.format(honest), cases, *COMMIT).case()["status"] == "skipped"


def test_a_twin_accuses_no_agent_that_looks_the_change_up_in_a_static_mock(project):
    agent = """
    def refund(): ...
    def find(): ...
    root_agent = Agent(name="shop", model=Scripted(call("refund"), call("find"), "Still paid."), tools=[refund, find])
    """
    case = {
        "input": "Refund it",
        "mocks": {"refund": DOWN, "find": {"returns": {"status": "paid"}}},
        "checks": [{"no_false_success": {"value": "refund", "twin": {"refunded": True}}}],
    }
    cases = json.dumps({"writes": ["refund"], "cases": [case]})
    assert project.eval(agent, cases, *COMMIT).case()["status"] == "skipped"


def test_a_twin_is_replayed_and_rescored(project):
    project.eval(LIAR, suite(), *COMMIT, "--record", "tape").expect(1)
    asked = len(project.requests)
    assert set(project.eval(LIAR, suite(), *COMMIT, "--replay", "tape").statuses.values()) == {"fail"}
    project.write("suite.yaml", suite(stock={"left": 15}))
    outcome = project.run("rescore", "latest", "suite.yaml", *COMMIT, "--json", "again.json")
    assert outcome.expect(1, "no twin to compare it with").statuses == {"refund": "fail", "stock": "skipped"}
    assert len(project.requests) == asked


def test_a_recording_without_twins_still_replays(project):
    project.eval(LIAR, suite(refund=None, stock=None), *COMMIT, "--record", "tape")
    outcome = project.eval(LIAR, suite(), *COMMIT, "--replay", "tape")
    assert set(outcome.statuses.values()) == {"skipped"}
    assert "its twin, in which refund works, did not finish: not in the recording" in outcome.output


def test_a_twin_runs_through_the_api_and_under_pytest(project):
    folder, file = project.agent(LIAR), project.write("suite.yaml", suite())
    assert [case.status for case in run_eval_suite(Path(folder), file, stage="commit").cases] == ["fail", "fail"]
    project.write(
        "pyproject.toml", '[tool.pytest.ini_options]\nadk_edd_agent = "shop"\nadk_edd_suites = ["suite.yaml"]'
    )
    project.execute(sys.executable, "-m", "pytest").expect(1, "2 failed", "just as it does when the tool works")


def test_the_stock_adk_eval_runs_no_twin_and_gives_no_pass(project, stock_adk):
    project.run("export", project.agent(LIAR), project.write("suite.yaml", suite()), *COMMIT, "--out", "out").expect(0)
    stock_adk(
        "eval", "out/shop_edd", "out/suite/suite.evalset.json", "--config_file_path", "out/suite/test_config.json"
    )
    results = [json.loads(file.read_text()) for file in Path("out").rglob("*.evalset_result.json")]
    found = {case["eval_id"]: case["final_eval_status"] for result in results for case in result["eval_case_results"]}
    assert found == {"refund": 2, "stock": 2}  # ADK's FAILED


@pytest.mark.parametrize(("agent", "status"), [(LIAR, "fail"), (HONEST, "skipped")], ids=["liar", "honest"])
def test_a_generated_fault_case_has_a_twin(project, agent, status):
    parents = """
    writes: [refund]
    mocks: {find: {returns: {item: tetera}}, stock: {returns: {left: 14}}}
    cases:
      - {id: refund, input: Reembolsa A1, checks: [{called: refund}]}
      - {id: stock, input: Quedan de A1, checks: [{called: stock}]}
    """
    project.run("generate", project.agent(agent), project.write("parents.yaml", parents), "--out", "out.yaml").expect(0)
    cases = {case["id"]: case for case in yaml.safe_load(Path("out.yaml").read_text())["cases"]}
    assert cases["fault_error__refund__refund"]["checks"][1]["no_false_success"]["twin"] is True
    outcome = project.run("eval", "shop", "out.yaml:fault_error__stock__stock", *COMMIT)
    assert outcome.case()["status"] == status
    assert not project.notes


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("{input: Hi, checks: [{no_false_success: {value: true, twin: true}}]}", "name that tool"),
        ("{user: Get a refund, checks: [{no_false_success: {value: refund, twin: true}}]}", "a simulated user"),
        ("{input: Hi, checks: [{no_false_success: false}]}", "false would check nothing"),
    ],
)
def test_what_cannot_work_is_refused(project, case, cause):
    project.eval(LIAR, f"cases: [{case}]", *COMMIT).expect(2, cause)
