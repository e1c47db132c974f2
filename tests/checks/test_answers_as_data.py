"""`json`, an `expected` that is JSON, and `final_state`."""

import asyncio
import json
from pathlib import Path

import pytest

from adk_edd.checks.base import Services
from adk_edd.checks.scoring import score
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace, TurnTrace
from adk_edd.suite.native import parse_suite
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, Source
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.judging import verdict
from tests.support.sources import RUN_ALL

AGENT = '''
def look(city: str, tool_context) -> dict:
    """Look at the weather."""
    tool_context.state["weather"] = {"city": city, "temp": 26}
    return {}

root_agent = Agent(name="shop", model=Scripted(obey), tools=[look])
'''
ORDER = {"status": "cancelled", "value": 40, "items": [{"sku": "A1", "n": 2}]}
WRONG = {"status": "open", "value": 4, "items": [{"sku": "B2", "n": 1}]}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"status": "cancelled"}, 'status: expected "cancelled", got "open"'),
        ({"value": 40.0}, "value: expected 40.0, got 4"),
        ({"items": [{"sku": {"regex": "^A"}}]}, "items[0].sku: expected"),
        ({"exact": ORDER}, "items[0].n: expected 2, got 1"),
    ],
)
@pytest.mark.parametrize("form", ["{}", "Here:\n```json\n{}\n```\nRun\n```\nmake\n```"])
def test_json_names_the_field_that_differs(fields, reason, form):
    assert verdict({"json": fields}, form.format(json.dumps(ORDER))).status == "pass"
    failed = verdict({"json": fields}, form.format(json.dumps(WRONG)))
    assert failed.status == "fail" and reason in failed.reason


@pytest.mark.parametrize(
    "answer",
    [
        *("", "ok is true", '{"ok": 1}', '{"ok": "true"}', "{}", '[{"ok": true}]', '{"ok": true', "[" * 5000),
        '```json\n{"ok": true}\n```\nSorry:\n```json\n{"ok": false}\n```',
    ],
    ids=lambda answer: answer[:20],
)
def test_json_fails_on_all_else(answer):
    assert verdict({"json": {"ok": True}}, answer).status == "fail"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("checks: [{json: true}]", "json_schema: true"),
        ("checks: [{json: {id: {regex: '('}}}]", "not a valid regular expression"),
        ("final_state: {a: {b: {regex: '('}}}", "not a valid regular expression"),
        ("final_state: {a: {subset: {b: {numeric: many}}}}", "must be a number"),
    ],
)
def test_what_could_never_match_is_refused(project, keys, message):
    project.run("check", project.write("suite.yaml", f"- input: Hi\n  {keys}")).expect(2, "suite.yaml:2", message)


def judged(keys, answer="", state=None):
    [case] = parse_suite(Node([{"input": "Hi", **keys}], Source("cases")), "suite", None).cases
    trace = Trace([TurnTrace("Hi", answer=answer)], final_state=state or {})
    [result] = asyncio.run(score(case, trace, Services(Request()))).checks
    return result


@pytest.mark.parametrize("expected", [ORDER, json.dumps(ORDER), f"```json\n{json.dumps(ORDER)}\n```"])
def test_an_expected_that_is_json_is_the_same_data(expected):
    assert judged({"expected": expected}, json.dumps(ORDER, sort_keys=True, indent=2)).status == "pass"
    assert "value: expected 40, got 4" in judged({"expected": expected}, json.dumps(WRONG)).reason
    assert "pin: not expected" in judged({"expected": expected}, json.dumps(ORDER | {"pin": 1})).reason


def test_nothing_in_an_expected_is_a_matcher():
    assert judged({"expected": {"ignore": True}}, '{"ignore": false}').status == "fail"
    assert judged({"expected": "[]"}, "[1]").status == "fail"
    with pytest.raises(InputError, match="text or JSON data"):
        judged({"expected": {"at": object()}})


@pytest.mark.parametrize(
    "keys",
    [
        *({"expected": text} for text in ("42", '"yes"', "[1] is the source", "{name} is here")),
        {"expected": ORDER, "criteria": {"response_match_score": 0.5}},
        {"expected": ORDER, "threshold": 0.5},
    ],
)
def test_rouge_scores_prose_and_whatever_it_is_named_for(keys):
    assert judged(keys).name == "response_match_score"


@pytest.mark.parametrize(
    ("wanted", "value", "reason"),
    [
        ({"subset": {"now": {"temp": 26}}}, {"now": {"temp": 26, "wind": 3}, "city": "Leeds"}, ""),
        ({"subset": {"now": {"temp": 26}}}, {"now": {"temp": 9}}, "w.now.temp: expected 26, got 9"),
        ({"temp": {"numeric": 26, "tolerance": 1}}, {"temp": 26.5}, ""),
        ([{"casefold": "dune"}], ["Emma"], 'w[0]: expected {"casefold": "dune"}, got "Emma"'),
        ({"temp": 26}, {"temp": 26, "wind": 3}, "w.wind: not expected, got 3"),
        # Data that only looks like a matcher.
        ({"contains": "nuts"}, {"contains": "nuts"}, ""),
        ({"contains": ["nuts"]}, {"contains": ["nuts"]}, ""),
        ({"ignore": True}, {"ignore": False}, "w.ignore: expected true, got false"),
        (1, True, "w: expected 1, got true"),
    ],
)
def test_final_state(wanted, value, reason):
    result = judged({"final_state": {"w": wanted}}, state={"w": value})
    assert (result.status, result.reason) == ("fail" if reason else "pass", reason)


def test_a_key_that_is_not_set():
    found = [judged({"final_state": {"w": wanted}}).status for wanted in (None, {"ignore": True}, {"subset": {}}, 0)]
    assert found == ["pass", "pass", "fail", "fail"]


def test_adks_files_score_as_in_adk(project):
    turn = invocation(json.dumps([json.dumps(ORDER | {"value": 4})]), [], json.dumps(ORDER))
    state = {"final_session_state": {"weather": {"ignore": True}}}
    outcome = project.eval(AGENT, eval_set(eval_case("near", turn), eval_case("state", turn, **state)))
    assert outcome.statuses == {"near": "pass", "state": "fail"}


def test_here_and_under_the_stock_adk_eval(project, stock_python):
    def says(*steps):
        return {"input": json.dumps(steps)}

    setup = "CREATE TABLE t (a); INSERT INTO t VALUES (1), (2);"
    right, wrong, near = (says(json.dumps(data)) for data in (ORDER, WRONG, ORDER | {"value": 4}))
    pairs = {
        "json": ({"checks": [{"json": {"value": 40}}]}, right, wrong),
        "list": ({"checks": [{"json": [{"a": 1}]}]}, says('[{"a": 1, "b": 2}]'), says('{"a": 1}')),
        "expected": ({"expected": ORDER}, right, near),
        "rouge": ({"expected": ORDER, "criteria": {"response_match_score": 0.5}}, near, says("No")),
        "exact": ({"expected": 5, "eval_type": "exact_match"}, says("You owe 5"), says("You owe 25")),
        "said": ({"checks": [{"said": 1000}]}, says("$1,000"), says("$11,000")),
        "state": (
            {"final_state": {"weather": {"subset": {"city": "Leeds"}}}},
            *(says({"look": {"city": city}}) for city in ("Leeds", "York")),
        ),
        "sql": (
            {"checks": [{"sql": {"value": "SELECT max(a) FROM t", "database": "shop.sql"}}]},
            *(says(f"SELECT a FROM t WHERE a = {n}") for n in (2, 1)),
        ),
    }
    cases = [
        {"id": f"{status}_{name}", **keys, **said}
        for name, (keys, *both) in pairs.items()
        for status, said in zip(("pass", "fail"), both, strict=True)
    ]
    project.write("evals/shop.sql", setup)
    given = (project.agent(AGENT), project.write("evals/suite.json", cases))
    ours = project.run("eval", *given).expect(1, 'weather.city: expected "Leeds", got "York"').statuses
    assert ours == {case["id"]: case["id"][:4] for case in cases}

    lines = project.run("export", *given, "--out", "out").expect(0).output.splitlines()
    assert project.run("eval", "shop", "out").statuses == ours
    commands = [line for line in lines if line.startswith("adk eval ")]
    project.execute(stock_python, "-c", RUN_ALL, json.dumps(commands)).expect(0)
    results = [json.loads(file.read_text()) for file in Path("out").rglob("*.evalset_result.json")]
    stock = {case["eval_id"]: case["final_eval_status"] for result in results for case in result["eval_case_results"]}
    assert stock == {id: 1 if status == "pass" else 2 for id, status in ours.items()}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('```json\r\n{"n": 1}\r\n```', "pass"),
        ('Here:\n```json\n{"n": 1, "code": "```py```"}\n```', "pass"),
        ('```json\n{"n": 1}\n```\nI mean:\n```json\n{"n": 3,\n```', "fail"),
        ('{"n": true}', "fail"),
    ],
)
def test_each_fence_of_data_is_read_whole(answer, expected):
    assert verdict({"json": {"n": {"one_of": [1, 2]}}}, answer).status == expected
