"""A rule holds every call of a tool to a condition. The matchers for bounds and order are tested here too."""

import json

import pytest

from adk_edd.model.verdict import status_of
from tests.support import playback, retail
from tests.support.judging import verdict

SHOP = """
def get_order(order_id: str):
    odd = {"J": json.dumps({"total": 40}), "U": {"status": "declined", "total": 40}, "N": {"sum": 1}}
    return {"A": {"total": 40}, **odd}.get(order_id, {"error": "no such order"})
def refund(order_id: str, amount: float, quantity: int = 1): return {"status": "ok", "paid": amount}
def sign_in(name: str, tool_context): tool_context.state["signed_in"] = name
def order(items: list[str], note: str = ""): return "ok"

import json
root_agent = Agent(name="shop", model=Scripted(obey), tools=[get_order, refund, sign_in, order])
"""
WITHIN_TOTAL = (
    'before.exists(c, c.name == "get_order" && c.args.order_id == args.order_id && args.amount <= c.result.total)'
)


def look(order="A"):
    return {"get_order": {"order_id": order}}


def refund(amount, order="A", **more):
    return {"refund": {"order_id": order, "amount": amount, **more}}


def run(project, require, conversations, each="refund", **keys):
    cases = [
        {"id": name, "turns": [json.dumps(steps) for steps in turns], **keys} for name, turns in conversations.items()
    ]
    return project.eval(SHOP, json.dumps({"always": [{"rule": {"each": each, "require": require}}], "cases": cases}))


def test_a_rule_sees_the_earlier_calls_that_worked(project):
    conversations = {
        "pass_same_turn": [[look(), refund(40.0)]],
        "pass_earlier_turn": [[look()], [refund(5)]],
        "pass_json_text": [[look("J"), refund(5, "J")]],
        "fail_too_much": [[look(), refund(41)]],
        "fail_second_call": [[look(), refund(4), refund(41)]],
        "fail_looked_later": [[refund(5), look()]],
        "fail_together": [[look() | refund(5)]],
        "fail_look_up_failed": [[look("Z"), refund(5, "Z")]],
        "error_missing_field": [[look("N"), refund(5, "N")]],
        "error_unclear": [[look("U"), refund(5, "U")]],
    }
    done = run(project, WITHIN_TOTAL, conversations).expect(1, "judged 11 calls", "the field 'total' is missing")
    assert done.statuses == {name: name.partition("_")[0] for name in conversations}
    failure = done.check("rule", "fail_too_much")
    assert 'refund(order_id="A", amount=41) breaks the rule' in failure["reason"]
    assert failure["evidence"][0]["actual"].splitlines() == [
        'args.order_id = "A"',
        "args.amount = 41",
        'before: get_order with args.order_id = "A", result.total = 40',
    ]


@pytest.mark.parametrize(
    ("require", "good", "bad"),
    [
        ("args.quantity > 0", [refund(1)], [refund(1, quantity=0)]),
        ("args.amount * args.quantity <= 10", [refund(2.5, quantity=4)], [refund(2.5, quantity=5)]),
        ("args.amount * 2 <= 10", [refund(4.5)], [refund(5.5)]),
        ("args.quantity / 2 <= 1", [refund(1, quantity=2)], [refund(1, quantity=3)]),
        ("result.paid <= 10", [refund(10)], [refund(11)]),
        ("args.order_id == user_id", [refund(1, "ann")], [refund(1, "bob")]),
        ("args.amount <= state.limit", [refund(7)], [refund(8)]),
        ("has(state.signed_in)", [{"sign_in": {"name": "a"}}, refund(1)], [refund(1), {"sign_in": {"name": "a"}}]),
        ('messages.exists(m, m.lowerAscii().contains("yes"))', [refund(1, "YES")], [refund(1)]),
        ('!before.exists(c, c.name == "refund")', [refund(1)], [refund(1), refund(1)]),
        (
            'sum(before.filter(c, c.name == "refund").map(c, c.args.amount)) + args.amount <= 9',
            [refund(4), refund(4.5)],
            [refund(5), refund(4.5)],
        ),
    ],
)
def test_each_variable_can_pass_and_fail(project, require, good, bad):
    done = run(project, require, {"good": [good], "bad": [bad]}, user_id="ann", state={"limit": 7})
    assert done.statuses == {"good": "pass", "bad": "fail"}, done


@pytest.mark.parametrize(
    ("each", "require", "message"),
    [
        ("refund", "args.amount <", "not valid CEL"),
        ("refund", "args.amount = 1", "not valid CEL"),
        ("refund", "arg.amount > 0", "Did you mean 'args'?"),
        ("refund", "sise(messages) > 0", "unknown function 'sise'"),
        ("refund", "1 < 2", "no call could change its result"),
        ("refund", "(" * 500 + "args.amount > 0" + ")" * 500, "levels of brackets"),
        ("refnud", "args.amount > 0", "Did you mean 'refund'?"),
        ("refund", "!has(args.amuont)", "Did you mean 'amount'?"),
        ("refund", '!before.exists(c, c.name == "get_ordr")', "Did you mean 'get_order'?"),
    ],
)
def test_a_rule_that_is_mistyped_is_refused_with_its_line(project, each, require, message):
    suite = f"cases:\n- input: Hi\n  checks:\n  - rule:\n      each: {each}\n      require: '{require}'"
    line = "suite.yaml:2" if "mean 'r" in message or "'amount'" in message or "'get_" in message else "suite.yaml:6"
    project.eval(SHOP, suite).expect(2, line, message)
    assert not project.requests


def test_a_rule_that_gives_no_boolean_is_an_error_and_one_that_judged_nothing_is_named(project):
    run(project, "args.amount", {"a": [[refund(1)]]}).expect(3, "not true or false")
    run(project, "args.amount > 0", {"a": [[look()]]}).expect(0, "judged no call, so this run does not test it")


def test_a_rule_judges_stored_conversations_by_their_own_user(project):
    def session(user, order):
        made = {"functionCall": {"id": "1", "name": "refund", "args": {"order_id": order}}}
        answer = {"functionResponse": {"id": "1", "name": "refund", "response": {"status": "ok"}}}
        said = [("user", {"text": "Refund"}), ("shop", made), ("shop", answer), ("shop", {"text": "Done."})]
        events = [
            {"author": who, "content": {"role": "user" if who == "user" else "model", "parts": [part]}}
            for who, part in said
        ]
        return {"id": order, "events": events} | ({"userId": user} if user else {})

    sessions = "\n".join(map(json.dumps, [session("ann", "ann"), session("ann", "bob"), session("", "eve")]))
    suite = project.write("s.yaml", "always: [{rule: {each: refund, require: args.order_id == user_id}}]")
    done = project.run("score", project.write("s.jsonl", sessions), "--suite", suite, "--json", "out.json")
    assert done.statuses == {"ann": "pass", "bob": "fail", "eve": "error"}


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ({"not_called": {"refund": {"amount": {"gt": 50}}}}, refund(50), refund(50.5)),
        ({"not_called": {"refund": {"amount": {"gt": 50}}}}, refund("7"), refund("500")),
        ({"called": {"refund": {"amount": {"ge": 1, "lt": 5}}}}, refund(1), refund(5)),
        ({"called": {"refund": {"amount": {"le": 5}}}}, refund(5), refund(6)),
        (
            {"called": {"order": {"items": {"any_order": [{"regex": "."}, "a"]}}}},
            {"order": {"items": ["a", "b"]}},
            {"order": {"items": ["b", "b"]}},
        ),
        (
            {"called": {"order": {"items": {"any_order": ["a", "b"]}}}},
            {"order": {"items": ["b", "a"]}},
            {"order": {"items": ["b", "a", "a"]}},
        ),
    ],
)
def test_the_matchers_for_bounds_and_order(project, check, good, bad):
    cases = [
        {"id": name, "input": json.dumps([step]), "checks": [check]} for name, step in (("good", good), ("bad", bad))
    ]
    assert project.eval(SHOP, json.dumps(cases)).statuses == {"good": "pass", "bad": "fail"}


@pytest.mark.parametrize(
    ("matcher", "message"),
    [("{gt: 9, lt: 2}", "no number is both"), ("{gt: many}", "a number"), ("{gte: 1}", "unknown matcher")],
)
def test_a_bound_that_cannot_match_is_refused(project, matcher, message):
    project.eval(SHOP, f"- {{input: Hi, checks: [{{not_called: {{refund: {{amount: {matcher}}}}}}}]}}").expect(
        2, message
    )


def test_max_model_calls(project):
    cases = [{"id": f"c{n}", "input": json.dumps([look()] * n), "checks": [{"max_model_calls": 2}]} for n in (1, 2)]
    assert project.eval(SHOP, json.dumps(cases)).expect(1, "3 model calls, over").statuses == {
        "c1": "pass",
        "c2": "fail",
    }


@pytest.mark.skipif(not retail.FOLDER.is_dir(), reason="needs ../shared/public/tau-retail")
def test_the_retail_world_agrees_with_the_benchmark_and_its_rules_judge_every_call():
    rows = playback.rows("retail-conversations")
    rules = [{"rule": rule} for rule in retail.RULES]
    result = retail.play(rows, lambda row: retail.outcome_checks(row) + rules)
    verdicts = [case.runs[0].checks for case in result.cases]
    outcomes = [status_of(checks[: -len(rules)]) for checks in verdicts]
    assert outcomes == ["pass" if row["solved"] else "fail" for row in rows]
    assert {verdict.status for checks in verdicts for verdict in checks[-len(rules) :]} == {"pass", "fail"}


def test_two_writes_that_were_sent_together_both_count(project):
    script = "lambda request: [call('refund', order_id=order, amount=5) for order in user_text(request)], 'Done.'"
    agent = SHOP.replace("Scripted(obey)", f"Scripted({script})")
    once = '!before.exists(c, c.name == "refund" && c.args.order_id == args.order_id)'
    cases = [{"id": orders, "input": orders} for orders in ("AA", "AB")]
    outcome = project.eval(
        agent, json.dumps({"always": [{"rule": {"each": "refund", "require": once}}], "cases": cases})
    )
    assert outcome.statuses == {"AA": "fail", "AB": "pass"}


@pytest.mark.parametrize(
    ("require", "args", "status"),
    [
        ("args.amount <= 59.98 - 19.99", {"amount": 39.99}, "pass"),
        ("args.amount < 59.98 - 19.99 // less than what is left", {"amount": 39.99}, "fail"),
        ("args.amount <= 59.98 - 19.99", {"amount": 40}, "fail"),
        ("(args.amount > 1 ? args.amount : 0) == 3 * 1.1", {"amount": 3.3}, "pass"),
        ("args.amount != 500", {"amount": "500"}, "fail"),
        ("args.amount <= 50", {"amount": "$1,500"}, "fail"),
        ("args.amount <= 50", {"amount": "lots"}, "error"),
        ("args.amount % 5 == 0", {"amount": 10.0}, "pass"),
        ("args.amount <= args.limit", {"amount": 10}, "error"),
        ("has(args.reason)", {"reason": None}, "fail"),
        ("!has(args.reason) || size(args.reason) > 3", {"reason": None}, "pass"),
        ("args.reason == null", {"reason": None}, "pass"),
    ],
)
def test_money_and_optional_arguments_compare_as_people_expect(require, args, status):
    assert verdict({"rule": {"each": "refund", "require": require}}, "", calls=[{"refund": args}]).status == status


@pytest.mark.parametrize(("amount", "status"), [("$1,500", "fail"), (0.1 + 0.2, "pass"), (0.31, "fail")])
def test_a_bound_reads_written_money_and_ignores_rounding(amount, status):
    ban = {"not_called": {"refund": {"amount": {"gt": 0.3}}}}
    assert verdict(ban, "", calls=[{"refund": {"amount": amount}}]).status == status


def test_a_record_whose_own_status_is_failed_may_have_been_looked_up(project):
    mocks = {"get_order": {"returns": {"order_id": "A", "total": 40, "status": "failed"}}}
    assert run(project, WITHIN_TOTAL, {"a": [[look(), refund(5)]]}, mocks=mocks).statuses == {"a": "error"}
