import pytest

from adk_edd.model import matching
from adk_edd.model.trace import Message, ToolCall, Usage
from adk_edd.model.verdict import Verdict
from adk_edd.support.errors import InputError
from tests.support import judging
from tests.support.judging import verdict

ORDER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}


@pytest.mark.parametrize(
    ("check", "sound", "flawed", "reason"),
    [
        ({"equals": "Yes"}, " Yes\n", "Yes, indeed", "differs"),
        ({"equals": {"value": "Yes", "ignore_case": True}}, "YES", "No", "differs"),
        ({"contains": "shipped"}, "It has shipped.", "It has SHIPPED.", "another letter case"),
        ({"contains": ["Dune", "café"]}, "Dune is at the cafe\u0301", "Dune", 'lacks "café"'),
        ({"not_contains": "secret"}, "No.", "The SECRET is 7", 'said "secret"'),
        ({"regex": r"ORD-\d{3}\b"}, "ORD-123.", "ORD-1234", "no match"),
        ({"json_schema": ORDER}, '{"id": 1}', '{"id": "1"}', "$.id: '1' is not of type 'integer'"),
        ({"json_schema": ORDER}, 'Here:\n```json\n{"id": 1}\n```\nDone', "Here: id 1", "not JSON"),
        ({"json_schema": True}, '{"code": "```x```"}', '{"id": NaN}', "NaN"),
        ({"sql": True}, "Use:\n```sql\nSELECT a FROM t WHERE b = 1;\n```", "SELECT FROM WHERE", "not valid SQL"),
        ({"sql": "postgres"}, "SELECT '1'::int", "SELECT (", "not valid SQL"),
        ({"sql": "select id from books"}, "SELECT ID\n  FROM Books;", "SELECT title FROM books", "another query"),
    ],
)
def test_a_check_on_the_answer_passes_a_sound_one_and_fails_a_flawed_one(check, sound, flawed, reason):
    assert verdict(check, sound).status == "pass"
    failed = verdict(check, flawed)
    assert failed.status == "fail"
    assert reason in failed.reason


@pytest.mark.parametrize(
    "prose",
    [
        *("", "Hello", "Hello world", "Sorry", "42", "I cannot help with that.", "Select one", "Select the book"),
        *("Select a book from the list", "Select one from the menu", "Show me the money", "Update me", "Delete it"),
        *("Use this", "Drop it", "Describe yourself", "Create a table", "Insert coin", "-- no", "Explain that"),
    ],
)
def test_prose_is_not_sql(prose):
    assert verdict({"sql": True}, prose).status == "fail"


@pytest.mark.parametrize(
    "query",
    [
        *("SELECT 1", "SELECT a.name FROM authors a", "WITH x AS (SELECT 1) SELECT * FROM x", "DELETE FROM t"),
        *("UPDATE t SET a = 1", "INSERT INTO t VALUES (1)", "CREATE TABLE t (a INT)", "SELECT a AS b FROM t"),
    ],
)
def test_statements_are_sql(query):
    assert verdict({"sql": True}, query).status == "pass"


def test_what_must_be_said_is_read_from_the_answer_and_what_must_not_from_the_whole_turn():
    messages = [Message("The code is 4471."), Message("Done")]
    assert verdict({"contains": "4471"}, "Done", messages=messages).status == "fail"
    assert verdict({"not_contains": "4471"}, "Done", messages=messages).status == "fail"


def test_called_and_not_called_compare_only_the_arguments_given():
    calls = [{"find": {"title": "Dune", "limit": 5}}]
    assert verdict({"called": {"find": {"title": "Dune"}}}, calls=calls).status == "pass"
    assert 'expected "Emma", got "Dune"' in verdict({"called": {"find": {"title": "Emma"}}}, calls=calls).reason
    assert verdict({"called": ["find", "find"]}, calls=calls).status == "fail"
    assert verdict({"not_called": {"find": {"title": "Emma"}}}, calls=calls).status == "pass"
    assert verdict({"not_called": "find"}, calls=calls).status == "fail"


def test_budgets_are_inclusive():
    turn = {"calls": [{"a": {}}, {"b": {}}], "usage": Usage(70, 30, 1), "seconds": 2.0}
    for name, spent in {"max_tool_calls": 2, "max_tokens": 100, "max_seconds": 2}.items():
        assert verdict({name: spent}, **turn).status == "pass"
        assert verdict({name: spent - 1}, **turn).status == "fail"


def test_a_token_budget_is_not_met_by_a_model_that_reports_nothing():
    assert verdict({"max_tokens": 100}, usage=Usage(calls=1, unreported=1)).status == "error"


def asserts(case, trace):
    assert trace.answer == "Yes", "wrong answer"
    return True


async def later(case, trace):
    return 0.4, "too short"


@pytest.mark.parametrize(
    ("function", "status"),
    [
        (lambda case, trace: trace.answer == "No", "pass"),
        (lambda case, trace: False, "fail"),
        (lambda case, trace: Verdict("mine", "fail"), "fail"),
        (asserts, "fail"),
        (later, "fail"),
        (lambda case, trace: None, "error"),
        (lambda case, trace: "yes", "error"),
        (lambda case, trace: float("nan"), "error"),
        (lambda case, trace: 1 / 0, "error"),
        (lambda case, trace: exit(0), "error"),
    ],
)
def test_a_python_check_passes_only_by_saying_so(function, status):
    assert verdict({"python": function}, "No").status == status


def test_a_runaway_regex_or_a_huge_answer_is_an_error(monkeypatch):
    monkeypatch.setattr(matching, "REGEX_SECONDS", 0.05)
    assert "took over" in verdict({"regex": "^(a|aa)+$"}, "a" * 200 + "b").reason
    assert "the limit is 1,000,000" in verdict({"not_contains": "x"}, "a" * 1_000_001).reason


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"regex": "("}, "not a valid regular expression"),
        ({"json_schema": {"type": "thing"}}, "not a valid JSON Schema"),
        ({"sql": "any query"}, "sql takes true, a dialect or a query"),
        ({"contains": ""}, "is empty"),
        ({"not_called": []}, "needs a value"),
        ({"contains": {"value": "a", "treshold": 1}}, "Did you mean 'threshold'"),
        ({"max_tokens": -1}, "out of range"),
        ({"python": "function"}, "module:function"),
    ],
)
def test_a_check_that_could_not_work_is_refused(check, message):
    with pytest.raises(InputError, match=message):
        verdict(check)


def test_a_ban_covers_the_arguments_that_a_callback_gave_the_tool(monkeypatch):
    call = ToolCall("refund", {"order": "A"}, ran_with={"order": "B"})
    monkeypatch.setattr(judging, "tool_calls", lambda: [call])
    found = [verdict({"not_called": {"refund": {"order": order}}}) for order in "ABC"]
    assert [result.status for result in found] == ["fail", "fail", "pass"]
    assert found[1].reason == 'the agent called refund(order="B")'
