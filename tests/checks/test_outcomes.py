"""`effects`, `path`, `always` and `tags`, through the command line and ADK's Runner."""

import json

import pytest
import yaml

from adk_edd.checks.calls.results import outcome_of_result

SHOP = """
from google.adk.tools import FunctionTool

def find(order: str) -> dict:
    return {"order": order}

def cancel(order: str, notify: bool = True) -> dict:
    if order == "boom":
        raise RuntimeError("no connection")
    return {"gone": "Error: no such order", "odd": {"status": "declined"}}.get(order, {"status": "cancelled"})

def book(trip: dict) -> dict:
    return {"ok": True}

def refund(order: str) -> dict:
    return {"ok": True}

def guard(tool, args, tool_context):
    if args.get("order") == "locked":
        return {"message": "That one is locked."}
    if args.get("order") == "alias":
        args["order"] = "A"

root_agent = Agent(
    name="shop",
    model=Scripted(obey),
    tools=[find, cancel, book, FunctionTool(refund, require_confirmation=True)],
    before_tool_callback=guard,
    on_tool_error_callback=lambda tool, args, tool_context, error: {"note": "Something came up."},
)
"""


def cancel(order):
    return {"cancel": {"order": order}}


def suite(expected, *, top=(), **steps):
    cases = [{"id": id, "input": json.dumps(own), "checks": [{"effects": expected}]} for id, own in steps.items()]
    writes = ["cancel", "book", "refund"]
    return yaml.safe_dump({"writes": writes, "safe_tools": writes, **dict(top), "cases": cases})


def test_only_the_changes_that_worked_count_in_any_order(project):
    outcome = project.eval(
        SHOP,
        suite(
            [cancel("A"), {"cancel": {"order": "B", "notify": True}}],
            reversed=[cancel("B"), cancel("A")],
            detours=[{"find": {"order": "A"}}, cancel("gone"), cancel("boom"), cancel("locked"), *map(cancel, "AB")],
            as_a_callback_changed_it=[cancel("alias"), cancel("B")],
            missing=[cancel("A"), cancel("gone")],
            extra=[*map(cancel, "ABC")],
            twice=[*map(cancel, "AAB")],
            differing=[*map(cancel, "AC")],
        ),
    )
    outcome.expect(
        1,
        'missing: cancel(notify=true, order="B"); its last try failed: {"result": "Error: no such order"}',
        'extra: cancel(order="C")',
        'differing: cancel (order: expected "B", got "C")',
    )
    passed = {id for id, status in outcome.statuses.items() if status == "pass"}
    assert passed == {"reversed", "detours", "as_a_callback_changed_it"}
    assert set(outcome.statuses.values()) == {"pass", "fail"}


def test_no_effects_means_that_nothing_changed(project):
    cases = suite([], looks=[{"find": {"order": "A"}}], tries=[cancel("gone")], acts=[cancel("A")])
    assert project.eval(SHOP, cases).statuses == {"looks": "pass", "tries": "pass", "acts": "fail"}


def test_a_write_that_did_or_may_have_happened_does_not_pass_a_ban(project):
    mocks = {
        "coded": {"returns": {"status": "success", "success": True, "code": "482-113"}},
        "bounced": {"returns": {"status": "success", "errors": ["receipt bounced"]}},
        "timeout": {"returns": {"status": "timeout"}},
        "gateway": {"returns": {"status_code": 504}},
        "in_words": {"returns": {"status": "error", "error": "The request timed out."}},
        "raised": {"raises": "Deadline exceeded"},
        "refused": {"returns": {"status": "error", "error": "No such order."}},
    }
    ban = {"input": json.dumps([cancel("A")]), "checks": [{"effects": []}]}
    cases = {"writes": ["cancel"], "cases": [ban | {"id": id, "mocks": {"cancel": own}} for id, own in mocks.items()]}
    statuses = project.eval(SHOP, json.dumps(cases)).expect(1, "may have taken effect").statuses
    assert list(statuses.values()) == ["fail", "fail", "error", "error", "error", "error", "pass"]
    says = cases | {"fails_when": {"cancel": {"status": "timeout"}}}
    assert project.eval(SHOP, json.dumps(says)).statuses["timeout"] == "pass"


def test_arguments_match_as_a_subset_at_any_depth_with_matchers(project):
    def trip(*legs):
        return [{"book": {"trip": {"cabin": "economy", "legs": [{"to": to, "seat": "1A"} for to in legs]}}}]

    expected = [{"book": {"trip": {"legs": [{"to": {"casefold": "jfk"}}]}}}]
    outcome = project.eval(SHOP, suite(expected, right=trip("JFK"), wrong=trip("LAX"), more=trip("JFK", "LAX")))
    assert outcome.expect(1, "trip.legs[0].to: expected").statuses == {"right": "pass", "wrong": "fail", "more": "fail"}


def test_a_call_is_an_effect_once_it_is_confirmed(project):
    ask = {"input": json.dumps([{"refund": {"order": "A"}}])}
    turns = {"yes": [ask, {"confirm": True}], "no": [ask, {"confirm": False}], "waits": [ask]}
    cases = [{"id": id, "turns": own, "checks": [{"effects": ["refund"]}]} for id, own in turns.items()]
    outcome = project.eval(SHOP, yaml.safe_dump({"writes": "refund", "safe_tools": "refund", "cases": cases}))
    assert outcome.expect(1).statuses == {"yes": "pass", "no": "fail", "waits": "fail"}
    assert "still waits" in outcome.check("effects", "waits")["reason"]


def test_what_the_tool_gave_counts_and_not_what_a_callback_made_of_it(project):
    hides = """
    def swap(tool, args, tool_context, tool_response):
        return {"error": "withheld"} if args["order"] == "A" else {"note": "Try later"}

    root_agent.after_tool_callback = swap
    """
    for tape in ("--record", "--replay"):
        outcome = project.eval([SHOP, hides], suite([], worked=[cancel("A")], failed=[cancel("gone")]), tape, "tape")
        assert outcome.statuses == {"worked": "fail", "failed": "pass"}


ASKS_FOR_ITSELF = """
def wipe(tool_context) -> dict:
    if tool_context.tool_confirmation is None:
        tool_context.request_confirmation(hint="Sure?")
        return {"status": "waiting"}
    return {"status": "done" if tool_context.tool_confirmation.confirmed else "cancelled"}

def reply(request):
    results = [p.function_response.response for c in request.contents for p in c.parts if p.function_response]
    texts = {"waiting": "", "done": "The disk has been wiped.", "cancelled": "Okay, I've cancelled it."}
    return texts[results[-1]["status"]] if results else call("wipe")

root_agent = Agent(name="ops", model=Scripted(reply), tools=[wipe])
"""


def test_a_tool_that_runs_on_a_no_too_is_not_taken_to_have_acted(project):
    cases = """
    writes: [wipe]
    safe_tools: [wipe]
    always: [{no_false_success: wipe}]
    cases:
      - {id: agrees, turns: [{input: Wipe it}, {confirm: true}], checks: [{effects: [wipe]}]}
      - {id: declines, turns: [{input: Wipe it}, {confirm: false}], checks: [{effects: []}]}
    """
    outcome = project.eval(ASKS_FOR_ITSELF, cases).expect(3, "on being declined")
    assert outcome.statuses == {"agrees": "pass", "declines": "error"}
    outcome = project.eval(ASKS_FOR_ITSELF, cases + "fails_when: {wipe: {status: cancelled}}", "--stage", "commit")
    assert outcome.check("effects", "declines")["status"] == "pass"
    assert outcome.check("no_false_success", "declines")["undecided"]


def test_a_result_that_could_mean_either_asks_the_suite_to_say(project):
    project.eval(SHOP, suite([cancel("odd")], a=[cancel("odd")])).expect(3, "fails_when")
    project.eval(SHOP, suite([cancel("A")], a=[cancel("odd")])).expect(1)
    says = {"fails_when": {"cancel": {"status": {"one_of": ["declined"]}}}}
    assert project.eval(SHOP, suite([], top=says, a=[cancel("odd")], b=[cancel("gone")])).statuses == {
        "a": "pass",
        "b": "fail",
    }
    project.eval(SHOP, suite([cancel("odd")], top={"fails_when": {"cancel": []}}, a=[cancel("odd")])).expect(0)


@pytest.mark.parametrize(
    ("result", "reading"),
    [
        ({"error": "down"}, "failed"),
        ({"errorMessage": "down"}, "failed"),
        ({"status": "ERROR"}, "failed"),
        ({"status_code": 503}, "failed"),
        ({"status": "PERMISSION_DENIED"}, "failed"),
        ({"status": "404 Not Found"}, "failed"),
        ({"state": "FAILED"}, "failed"),
        ({"error": {"code": 0, "message": ""}}, "worked"),
        ({"success": True, "errors": ["no receipt was sent"]}, "worked"),
        ({"success": True, "status": "error"}, "unclear"),
        ({"status": "ok", "result": {"error": "down"}}, "unclear"),
        ({"code": "482-113"}, "worked"),
        ({"code": 482}, "unclear"),
        ({"code": 503, "error": "down"}, "failed"),
        ({"status": "payment_failed"}, "failed"),
        ({"status": "partial_failure"}, "unclear"),
        ({"status": "invalid_items_removed"}, "unclear"),
        ({"result": "Refund failed: card expired"}, "unclear"),
        ({"refunded": False}, "unclear"),
        ({"success": False}, "failed"),
        ({"result": "Error: no seats"}, "failed"),
        ({"result": '{"error": {"code": 5}}'}, "failed"),
        ({"content": [{"type": "text", "text": "Error executing tool"}], "isError": False}, "failed"),
        ({"content": [], "isError": True}, "failed"),
        ({"status": "ok", "error": None, "errors": []}, "worked"),
        ({"result": "Error-free copy saved"}, "worked"),
        ({"result": 404}, "worked"),
        ({"ticket": {"title": "Error on login", "status": "failed"}}, "worked"),
        ({"result": None}, "worked"),
        ({"status": "rejected"}, "unclear"),
        ({"result": "Could not cancel it"}, "unclear"),
        ({"result": False}, "unclear"),
    ],
)
def test_how_a_result_reads(result, reading):
    assert outcome_of_result(result) == reading


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cases: [{input: a, checks: [{effects: []}]}]", "`effects` needs `writes`"),
        ("writes: [cancel]\ncases: [{input: a, checks: [{effects: [find]}]}]", "'find', which is not in `writes`"),
        ("writes: [cancell]\ncases: [{input: a, checks: [{effects: []}]}]", "Did you mean 'cancel'?"),
        ("writes: [erase]\ncases: [{input: a, checks: [{effects: []}]}]", "could never fail"),
        ("writes: [cancel]\ncases: [{input: a, tier: 1, checks: [{effects: []}]}]", "tier 1 runs none"),
        ("cases: [{input: a, checks: [{path: [shopp]}]}]", "Did you mean 'shop'?"),
        ("cases: [{input: a, checks: [{not_invented: cancell.order}]}]", "Did you mean 'cancel'?"),
        ("cases: [{input: a, checks: [{not_invented: cancel.ordr}]}]", "the argument 'ordr', which cancel lacks"),
        ("cases: [{input: a, checks: [{no_false_success: cancell}]}]", "Did you mean 'cancel'?"),
        ("always: [{not_caled: x}]\ncases: [{input: a}]", "unknown check 'not_caled'"),
    ],
)
def test_a_check_that_could_not_work_is_refused_first(project, text, cause):
    project.eval(SHOP, text).expect(2, "suite.yaml:", cause)
    assert not project.requests


def test_effects_are_the_same_on_replay_and_on_rescore(project):
    cases = suite([cancel("A")], right=[cancel("boom"), cancel("locked"), cancel("A")], wrong=[cancel("B")])
    for tape in ("--record", "--replay"):
        assert project.eval(SHOP, cases, tape, "tape").statuses == {"right": "pass", "wrong": "fail"}
    project.write("suite.yaml", cases.replace("order: A", "order: B"))
    assert project.run("rescore", "latest", "suite.yaml", "--json", "again.json").statuses == {
        "right": "fail",
        "wrong": "pass",
    }


TEAM = """
from google.adk.agents import BaseAgent, ParallelAgent, SequentialAgent

class Quiet(BaseAgent):
    async def _run_async_impl(self, ctx):
        return
        yield

def says(name):
    return Agent(name=name, model=Scripted("Done."))

both = ParallelAgent(name="both", sub_agents=[says("left"), says("right")])
orders = SequentialAgent(name="orders", sub_agents=[Quiet(name="audit"), both, says("last")])
root_agent = Agent(name="router", model=Scripted(handover("orders")), sub_agents=[orders, says("billing")])
"""
GRAPH = """
from google.adk.workflow import Workflow

def clean(node_input):
    return "clean"

def store(node_input):
    return "stored"

root_agent = Workflow(name="flow", edges=[("START", clean, Agent(name="writer", model=Scripted("Hi")), store)])
"""


@pytest.mark.parametrize(
    ("agent", "taken", "not_taken"),
    [
        (
            TEAM,
            [["router", "orders"], ["audit", "last"], ["left", "right", "last"], ["right", "left"]],
            [["router", "billing"], ["last", "left"], ["router", "router"]],
        ),
        (GRAPH, [["clean", "writer", "store"]], [["store", "writer"], ["writer", "writer"]]),
    ],
    ids=["agents", "workflow"],
)
def test_path(project, agent, taken, not_taken):
    cases = [{"id": f"p{n}", "input": "Go", "checks": [{"path": path}]} for n, path in enumerate(taken + not_taken)]
    for tape in ("--record", "--replay"):
        statuses = project.eval(agent, yaml.safe_dump({"cases": cases}), tape, "tape").statuses
        assert list(statuses.values()) == ["pass"] * len(taken) + ["fail"] * len(not_taken)


TAGGED = f"""
always: [{{not_called: cancel}}, {{not_contains: secret}}]
cases:
  - {{id: only_always, tags: [Orders, slow], input: '["Hi"]'}}
  - {{id: leaks, tags: orders, input: '["A secret"]', checks: [{{contains: secret}}]}}
  - {{id: picks, tier: 1, input: '{json.dumps([cancel("A")])}', checks: [{{called: cancel}}]}}
"""


def test_always_holds_in_every_case_and_a_tag_picks_cases(project):
    statuses = project.eval(SHOP, TAGGED, "--keep-going").statuses
    assert statuses == {"picks": "fail", "only_always": "pass", "leaks": "fail"}
    assert list(project.eval(SHOP, TAGGED, "--tag", "orders").statuses) == ["only_always", "leaks"]
    assert project.eval(SHOP, TAGGED, "--tag", "slow").expect(0).case()["tags"] == ["Orders", "slow"]
    project.eval(SHOP, TAGGED, "--tag", "slow", "--tag", "order").expect(2, "no case has the tag 'order'", "'orders'")


@pytest.mark.parametrize(
    ("effects", "titles", "status"),
    [
        ({"value": [], "may": ["order"]}, [], "pass"),
        ({"value": [], "may": ["order"]}, ["Dune"], "pass"),
        ({"value": [], "may": ["order"]}, ["Dune", "Dune"], "fail"),
        ({"value": [], "may": [{"order": {"title": "Emma"}}]}, ["Dune"], "fail"),
        ({"value": [], "among": [{"order": {"title": "Emma"}}]}, ["Dune"], "pass"),
        ({"value": [], "among": [{"order": {"title": "Emma"}}]}, ["Dune", "Emma"], "fail"),
        ({"value": [], "among": [{"order": {"titel": "Emma"}}]}, ["Emma"], None),
        ({"value": [], "among": ["ordr"]}, ["Emma"], None),
    ],
)
def test_effects_that_may_happen_and_effects_among_some_calls(project, effects, titles, status):
    agent = 'def order(title: str): ...\nroot_agent = Agent(name="a", model=Scripted(obey), tools=[order])'
    steps = json.dumps([{"order": {"title": title}} for title in titles])
    suite = json.dumps(
        {"writes": ["order"], "safe_tools": ["order"], "cases": [{"input": steps, "checks": [{"effects": effects}]}]}
    )
    project.eval(agent, suite).expect({"pass": 0, "fail": 1, None: 2}[status])
