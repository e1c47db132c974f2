"""A world answers the agent's tools from its own state, and two checks judge the state that it ends in."""

import json
import shlex
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adk_edd.targets.world import instance
from adk_edd.targets.world.edits import edits_between, with_edits

SHOP = """
def get_order(order_id: str): raise SystemExit("the real tool ran")
def refund(order_id: str, amount: float, reason: str = ""): open("really-refunded", "w")
def ping(): return "pong"

root_agent = Agent(name="shop", model=Scripted(obey), tools=[get_order, refund, ping])
"""
WORLD = """
class Shop:
    def __init__(self, orders=None):
        self.orders = orders or {"A": {"total": 40, "refunded": 0}, "B": {"total": 9, "refunded": 0}}
        self.catalogue = [f"never changed {number}" for number in range(500)]
        self._calls = 0

    async def get_order(self, order_id, tool_context):
        tool_context.state["seen"] = order_id
        return self.orders[order_id]

    def refund(self, order_id, amount, reason=""):
        self._calls += 1
        if amount > self.orders[order_id]["total"]:
            return {"error": "more than was paid"}
        self.orders[order_id]["refunded"] += amount
"""
REFUNDED = {"same_outcome": [{"refund": {"order_id": "A", "amount": 40}}]}


def refund(amount, order="A"):
    return {"refund": {"order_id": order, "amount": amount}}


def case(name, steps, *checks, **keys):
    return {"id": name, "input": json.dumps(steps), "checks": list(checks), **keys}


def run(project, *cases, world=WORLD, flags=(), **top):
    project.write("fakes.py", world)
    suite = {"world": "fakes:Shop", "writes": ["refund"], "cases": list(cases), **top}
    return project.eval(SHOP, json.dumps(suite), *flags)


def both_ways():
    state = {"world_state": {"orders": {"A": {"refunded": 40}, "B": {"refunded": {"lt": 1}}}}}
    return [
        case("in_two_steps", [refund(15), refund(25)], REFUNDED, state),
        case("wrong_order", [refund(9, "B")], REFUNDED, state),
    ]


@pytest.mark.every_adk
def test_any_route_to_the_right_state_passes_and_a_failure_shows_only_what_differs(project):
    done = run(project, *both_ways()).expect(1, "orders.A.refunded: expected 40, got 0", "orders.B.refunded")
    assert done.statuses == {"in_two_steps": "pass", "wrong_order": "fail"}
    assert [check["status"] for check in done.attempt("wrong_order")["checks"]] == ["fail", "fail"]
    assert (
        "never changed" not in json.dumps(done.json)
        and "total" not in done.check("same_outcome", "wrong_order")["reason"]
    )
    assert {call["body"] for call in done.calls("in_two_steps")} == {"world"} and not Path("really-refunded").exists()


def test_a_world_remembers_and_its_methods_may_be_async_and_take_the_context(project):
    done = run(
        project, case("a", [refund(5), {"get_order": {"order_id": "A"}}], {"no_false_success": "refund"})
    ).expect(0)
    assert done.calls()[1]["result"]["refunded"] == 5 and done.attempt()["final_state"] == {"seen": "A"}


def test_a_cases_arguments_and_mocks_win(project):
    flaky = {"refund": {"raises": "down", "times": 1}}
    cases = [
        case(
            "arguments",
            [refund(70)],
            {"world_state": {"orders": {"A": {"refunded": 70}}}},
            world_args={"orders": {"A": {"total": 99, "refunded": 0}}},
        ),
        case("fault", [refund(40)], {"same_outcome": []}, mocks={"refund": {"returns": {"error": "down"}}}),
        case(
            "fault_once",
            [refund(40), refund(40)],
            REFUNDED,
            mocks={"refund": {"returns": {"error": "down"}, "times": 1}},
        ),
        case("raises", [refund(40)], REFUNDED, mocks=flaky),
        case("shadowed", [refund(40)], {"same_outcome": []}, mocks={"refund": {"returns": "ok"}}),
    ]
    done = run(project, *cases).expect(1, "a mock answered refund, so the world never saw it")
    assert list(done.statuses.values()) == ["pass", "pass", "pass", "fail", "error"]


@pytest.mark.parametrize(
    "data", ["orders = {'A': {'total': 40, 'refunded': 0}}", "def __init__(self, orders): self.orders = orders"]
)
def test_parallel_attempts_never_share_a_world(project, data):
    world = f"""
import asyncio
class Shop:
    {data}
    async def refund(self, order_id, amount, reason=""):
        await asyncio.sleep(0.01)
        self.orders[order_id]["refunded"] += amount
"""
    arguments = {"orders": {"A": {"total": 40, "refunded": 0}}} if "init" in data else {}
    cases = [case(f"c{n}", [refund(40)], {"world_state": {"orders": {"A": {"refunded": 40}}}}) for n in range(4)]
    run(project, *cases, world=world, world_args=arguments, flags=["--num_runs", "3", "--parallelism", "8"]).expect(0)


def test_a_world_that_writes_to_shared_data_gives_no_verdict(project):
    world = WORLD.replace("orders or {", "ORDERS or {") + "\nORDERS = {'A': {'total': 40, 'refunded': 0}}"
    run(project, case("a", [refund(40)], REFUNDED), world=world).expect(3, "shares self.orders", "copy.deepcopy")


def test_a_world_that_cannot_be_built_is_an_error_and_no_model_is_called(project):
    world = WORLD.replace("self._calls = 0", "raise OSError('no fixture')")
    done = run(project, case("a", [refund(40)], REFUNDED), world=world).expect(3, "could not be built", "no fixture")
    assert done.attempt()["blame"] == "environment" and not project.requests


@pytest.mark.parametrize(
    ("old", "new", "checks", "message"),
    [
        ("def refund(", "def refnud(", [{"called": "ping"}], "Did you mean 'refund'?"),
        ('amount, reason=""', "amount", [REFUNDED], "it lacks 'reason'"),
        ('reason=""', "reason", [{"called": "ping"}], "'reason' needs a default"),
        ("order_id, amount,", "order_id, amount, currency,", [{"called": "ping"}], "the tool has no 'currency'"),
        ("orders=None", "orders", [REFUNDED], "`world_args` do not fit"),
        ("class Shop", "class Store", [REFUNDED], "cannot load 'fakes:Shop'"),
        ("", "", [{"same_outcome": [{"refnd": {}}]}], "Did you mean 'refund'?"),
        ("", "", [{"same_outcome": [{"refund": {"order_id": "A"}}]}], "missing a required argument: 'amount'"),
        ("", "", [{"world_state": {"orders": {"A": {"refundd": 0}}}}], "Did you mean 'refunded'?"),
        ("", "", [{"world_state": {}}], "world_state takes the fields to check"),
    ],
)
def test_what_does_not_fit_is_refused_before_any_model_call(project, old, new, checks, message):
    run(project, case("a", [], *checks), world=WORLD.replace(old, new)).expect(2, "suite.yaml:1", message)
    assert not project.requests


def test_the_checks_need_a_world_and_the_end_of_the_conversation(project):
    project.eval(SHOP, json.dumps([case("a", [], REFUNDED)])).expect(2, "same_outcome needs a `world`")
    turns = [{"input": "[]", "checks": [REFUNDED]}, "[]"]
    run(project, {"id": "a", "turns": turns}).expect(2, "judges the end of the conversation")


def test_an_empty_mapping_means_empty_and_an_absent_field_fails(project):
    cases = [
        case("empty", [], {"world_state": {"orders": {}}}),
        case("absent", [], {"world_state": {"orders": {"C": {"total": 1}}}}),
    ]
    done = run(project, *cases)
    assert done.statuses == {"empty": "fail", "absent": "fail"}
    assert done.check("world_state", "absent")["reason"] == 'orders.C: expected {"total": 1}, but it is not set'


def test_listed_calls_that_crash_or_differ_each_time_give_no_verdict_and_refused_ones_a_notice(project):
    run(project, case("a", [], {"same_outcome": [refund(1, "Z")]})).expect(3, "raised KeyError")
    run(project, case("a", [], {"same_outcome": [refund(99)]})).expect(0, "which the world refuses")
    random = WORLD + "        import uuid; self.orders[order_id]['receipt'] = uuid.uuid4()\n"
    run(project, case("a", [refund(40)], REFUNDED), world=random).expect(3, "another orders.A.receipt each time")


def test_a_snapshot_is_the_state_and_objects_count_by_their_attributes(project):
    world = """
import time
class Order:
    def __init__(self): self.refunded, self.tags = 0, {"b", "a"}
class Shop:
    def __init__(self): self.order, self.opened = Order(), time.time()
    def refund(self, order_id, amount, reason=""): self.order.refunded += amount
"""
    state = {"world_state": {"order": {"refunded": 40, "tags": ["a", "b"]}}}
    run(
        project,
        case("a", [refund(0.1), refund(39.7), refund(0.2)], REFUNDED),
        case("b", [refund(40)], state),
        world=world,
    ).expect(0)
    world += "    def snapshot(self): return {'paid_back': self.order.refunded}"
    run(project, case("a", [refund(40)], {"world_state": {"paid_back": 41}}), world=world).expect(1, "got 40")


def test_a_world_works_through_replay_and_rescore_until_its_start_changes(project):
    expected = {"in_two_steps": "pass", "wrong_order": "fail"}
    assert run(project, *both_ways(), flags=["--record", "tape"]).statuses == expected
    assert project.run("eval", "shop", "suite.yaml", "--replay", "tape", "--json", "run.json").statuses == expected
    instance._starts.clear()
    assert project.run("rescore", "run.json", "suite.yaml", "--json", "again.json").statuses == expected
    instance._starts.clear()
    project.write("fakes.py", WORLD.replace('"total": 9', '"total": 8'))
    project.run("rescore", "run.json", "suite.yaml").expect(3, "no longer starts as it did")


def test_a_shared_file_gives_its_world_to_other_suites(project):
    project.write("evals/fakes.py", WORLD)
    project.write("evals/policy.yaml", "world: fakes:Shop\nwrites: [refund]")
    suite = project.write("more/cases.json", both_ways())
    done = project.run("eval", project.agent(SHOP), suite, "evals/policy.yaml")
    assert done.statuses == {"in_two_steps": "pass", "wrong_order": "fail"}


def test_a_world_and_a_rule_work_under_the_stock_adk_eval_and_pytest(project, stock_adk):
    rule = {"rule": {"name": "small", "each": "refund", "require": "args.amount <= 40"}}
    too_much = case("too_much", [refund(41)], {"same_outcome": []})
    run(project, *both_ways(), too_much, always=[rule]).expect(1)
    exported = project.run("export", "shop", "suite.yaml", "--out", "out").expect(0)
    for command in (line for line in exported.output.splitlines() if line.startswith("adk eval out")):
        stock_adk(*shlex.split(command)[1:])
    results = [json.loads(file.read_text()) for file in Path("out").rglob("*.evalset_result.json")]
    statuses = {
        case["eval_id"]: case["final_eval_status"] for result in results for case in result["eval_case_results"]
    }
    assert statuses == {"in_two_steps": 1, "wrong_order": 2, "too_much": 2}
    project.write("pytest.ini", "[pytest]\nadk_edd_agent = shop\nadk_edd_suites = suite.yaml")
    project.execute(sys.executable, "-m", "pytest", "-q", "suite.yaml").expect(1, "2 failed, 1 passed")


def test_a_served_agent_and_stored_conversations_refuse_a_world_by_name(project):
    run(project, case("a", [], {"same_outcome": []}), writes=[]).expect(0)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        project.run("eval", url, "suite.yaml", "--app", "shop").expect(2, "cannot answer a tool from a `world`")
    suite = project.write("always.yaml", "world: fakes:Shop\nalways: [{same_outcome: []}]")
    project.run("score", project.write("s.json", {"events": []}), "--suite", suite).expect(
        2, "same_outcome needs a `world`"
    )


_DATA = st.recursive(
    st.integers(0, 3) | st.sampled_from(["a", None]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(_DATA, _DATA)
def test_the_stored_edits_rebuild_the_end_state(before, after):
    start, untouched = {"x": before}, json.dumps(before)
    assert with_edits(start, list(edits_between(start, {"x": after}))) == {"x": after}
    assert json.dumps(before) == untouched


def test_a_change_to_a_long_list_stores_only_the_rows_that_changed():
    rows = [{"id": number, "paid": False} for number in range(1000)]
    after = [row | {"paid": row["id"] == 3} for row in rows] + [{"id": 1000}]
    assert len(repr(list(edits_between({"rows": rows}, {"rows": after})))) < 300


@pytest.mark.parametrize(
    ("start", "change"),
    [
        ("self._refunds = []", "self._refunds.append(amount)"),
        ("self.db = sqlite3.connect(':memory:', check_same_thread=False)", "self.db.execute('create table r(a)')"),
    ],
)
def test_a_write_that_the_state_cannot_show_is_no_pass(project, start, change):
    world = f"""
import sqlite3
class Shop:
    def __init__(self): {start}
    def refund(self, order_id, amount, reason=""): {change}
"""
    cases = [case("nothing", [refund(500)], {"same_outcome": []}), case("lazy", [], REFUNDED)]
    done = run(project, *cases, world=world).expect(3, "snapshot()")
    assert set(done.statuses.values()) == {"error"}


def test_a_write_that_bypasses_the_world_is_no_pass(project):
    bypassed = case("a", [refund(5)], {"same_outcome": []}, mocks={"refund": {"returns": "ok"}})
    run(project, bypassed, world=WORLD.replace("def refund(", "def _refund(")).expect(3, "the world never saw")
    run(project, bypassed | {"mocks": {"refund": {"returns": {"status": "declined"}}}}).expect(0)


def test_a_slip_in_the_world_is_an_error_and_a_raise_is_the_tools_failure(project):
    world = WORLD.replace('return {"error": "more than was paid"}', "raise ValueError('more than was paid')")
    cases = [case("slip", [refund(1, "Z")], REFUNDED), case("raised", [refund(99)], REFUNDED)]
    assert run(project, *cases, world=world).statuses == {"slip": "error", "raised": "fail"}


def test_decimals_and_entries_that_a_read_adds_make_no_difference(project):
    world = """
from collections import defaultdict
from decimal import Decimal
class Shop:
    def __init__(self): self.exact, self.rough, self.notes = Decimal("0.00"), 0, defaultdict(list)
    def get_order(self, order_id): return {"notes": self.notes[order_id]}
    def refund(self, order_id, amount, reason=""):
        self.exact += Decimal(str(amount))
        self.rough += amount
"""
    cases = [
        case("sums", [refund(0.1), refund(0.2)], {"world_state": {"exact": 0.3, "rough": 0.3}}),
        case("reads", [{"get_order": {"order_id": "A"}}], {"same_outcome": []}),
    ]
    run(project, *cases, world=world).expect(0)


def test_rescore_gives_no_verdict_after_the_worlds_code_is_edited(project):
    run(project, case("a", [refund(40)], REFUNDED), flags=["--json", "run.json"]).expect(0)
    project.write("fakes.py", WORLD.replace("+= amount", "+= 100 * amount"))
    project.run("rescore", "run.json", "suite.yaml").expect(3, "code was edited")
