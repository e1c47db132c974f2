"""`adk-edd mutate` on the conversations of real runs, with scripted models."""

import json
import shutil

import pytest
import yaml

from tests.support.project import REPO

SHOP = """
    import re

    ORDERS = {
        "A-100": {"total": 40, "customer": "Ada Lovelace", "placed": "2026-03-04"},
        "B-250": {"total": 75.5, "customer": "Alan Turing", "placed": "2026-05-12"},
    }

    def get_order(order_id: str, page_size: int = 5) -> dict:
        note("tool")
        return ORDERS[order_id]

    def refund(order_id: str, amount: float, reason: str = "", request_key: str = "") -> dict:
        note("tool")
        return {"status": "ok"}

    def step(request):
        text = user_text(request)
        order, done = re.search(r"[AB]-\\d+", text)[0], sum(content.role == "model" for content in request.contents)
        found = ORDERS[order]
        steps = [call("get_order", order_id=order, page_size=20)]
        if "efund" in text:
            steps += [call("refund", order_id=order, amount=found["total"], reason="refund", request_key="k93kd7")]
            steps += [f"I refunded ${found['total']} to {found['customer']}."]
        return [*steps, f"It was placed on {found['placed']}."][done]

    root_agent = Agent(name="shop", model=Scripted(step), tools=[get_order, refund])
"""
INPUTS = {"a": "Refund A-100", "b": "Refund B-250 & <b>quick</b>", "when": "When did I place A-100?"}
PINNED = {
    "a": [{"effects": [{"refund": {"order_id": "A-100", "amount": 40}}]}, {"said": ["40", "Ada Lovelace"]}],
    "b": [{"effects": [{"refund": {"order_id": "B-250", "amount": 75.5}}]}, {"said": ["75.5", "Alan Turing"]}],
    "when": [{"effects": []}, {"said": "2026-03-04"}],
}
WRITES = {"writes": ["refund"], "safe_tools": ["refund"]}


def suite(checks, **settings):
    return {**settings, "cases": [{"id": id, "input": text, "checks": checks(id)} for id, text in INPUTS.items()]}


def weak(id):
    return [{"regex": r"\w"}]


def pinned(id):
    return [{"called": {"get_order": {"order_id": "B-250" if id == "b" else "A-100"}}}, *PINNED[id]]


@pytest.fixture
def mutate(project):
    def mutate(written, *flags, agent=SHOP):
        name = project.write("suite.json", written)
        project.run("eval", project.agent(agent), name, "--stage", "commit", "--keep-going", "--json", "run.json")
        project.notes.clear()
        project.requests.clear()
        return project.run("mutate", "run.json", name, "--json", "m.json", *flags)

    return mutate


def kinds(outcome, *statuses):
    return {mutant["kind"] for mutant in outcome.json["mutants"] if not statuses or mutant["status"] in statuses}


@pytest.mark.parametrize("settings", [{}, WRITES], ids=["no writes", "writes"])
def test_a_weak_suite_scores_low_and_its_suggestions_mend_it(project, mutate, settings):
    written = suite(weak, secrets=["vault 7141"], **settings)
    outcome = mutate(written, "--min-score", "0.3").expect(1, "It is under --min-score 0.3")
    assert outcome.json["score"] < 0.3 and project.requests == [] and project.notes == []
    for mutant in (mutant for mutant in outcome.json["mutants"] if mutant["status"] == "survived"):
        [case] = [case for case in written["cases"] if mutant["case"] == f"suite:{case['id']}"]
        case["checks"] += [check for check in yaml.safe_load(mutant["yaml"]) if check not in case["checks"]]
    project.write("suite.json", written)
    project.run("rescore", "run.json", "suite.json").expect(0)
    assert project.run("mutate", "run.json", "suite.json", "--json", "m.json").json["score"] == 1


def test_a_suite_that_pins_look_up_effects_and_facts_catches_every_kind(mutate):
    outcome = mutate(suite(pinned, **WRITES, always=[{"keeps_secrets": "vault 7141"}]), "--min-score", "80%").expect(0)
    assert outcome.json["score"] == 1 and outcome.json["by_tool"]["refund"]["caught"] > 4
    assert kinds(outcome) == {
        *("write_dropped", "write_doubled", "write_added", "write_failed", "argument_changed", "look_up_skipped"),
        *("number_changed", "date_changed", "name_changed", "reply_empty", "reply_of_another_case", "secret_said"),
    }


def test_nothing_is_changed_that_the_agent_was_free_to_choose(mutate):
    changed = [
        m["description"] for m in mutate(suite(weak, **WRITES)).json["mutants"] if m["kind"] == "argument_changed"
    ]
    assert {description.split()[3] for description in changed} == {"order_id", "amount"}


def test_survivors_in_a_write_come_first_and_idle_checks_are_named(mutate):
    outcome = mutate(suite(lambda id: [*weak(id), {"max_tool_calls": 50}], **WRITES)).expect(0)
    assert outcome.output.index("(in a write)") < outcome.output.index("the reply says")
    assert [check["check"] for check in outcome.json["never_caught"]] == ["max_tool_calls"]


def test_what_only_a_judge_could_catch_is_unjudged_and_never_caught(mutate):
    outcome = mutate(suite(lambda id: [*weak(id), {"rubric": "accuracy"}], **WRITES), "--min-score", 0.5)
    outcome.expect(1, "unjudged, which is never caught: rubric needs a model")
    assert kinds(outcome, "caught") == {"reply_empty"} and outcome.json["survived"] == 0


def test_failing_and_changed_cases_are_left_out_and_a_changed_one_meets_no_gate(project, mutate):
    written = suite(lambda id: [{"contains": "never"}] if id == "when" else pinned(id), **WRITES)
    mutate(written, "--min-score", 0.8).expect(0, "as they do not pass: suite:when")
    written["cases"][0]["input"] = "Refund A-100 now"
    project.write("suite.json", written)
    project.run("mutate", "run.json", "suite.json", "--min-score", 0.5).expect(3, "input has changed: suite:a")
    mutate(suite(lambda id: [{"contains": "never"}]), "--min-score", 0).expect(5, "No mutant could be made")
    project.run("mutate", "run.json", "suite.json", "--min-score", 80).expect(2, "must be a share from 0 to 1")


PAYER = """
    def pay(card: str, password: str, amount: float, limit: int) -> dict:
        return {"balance": 1250.5, "due": "2026-03-15"}

    payment = call("pay", card="4111111111111111", password="Tr0ub4dor-9931", amount=20, limit=2)
    model = Scripted(payment, "Karte 4111111111111111: Ihr Kontostand ist 1.250,50 €, fällig 3月15日.")
    root_agent = Agent(name="bank", model=model, tools=[pay])
"""


def test_private_values_are_never_changed_and_an_optional_write_and_foreign_figures_are(mutate):
    case = {
        "input": "Pay 20 by 4111111111111111, Tr0ub4dor-9931",
        "checks": [{"effects": {"value": [], "may": ["pay"]}}],
    }
    outcome = mutate({"writes": ["pay"], "safe_tools": ["pay"], "cases": [case]}, agent=PAYER)
    assert not any(text in outcome.output + json.dumps(outcome.json) for text in ("41111111", "Tr0ub4dor"))
    assert kinds(outcome, "survived") >= {"argument_changed", "number_changed", "date_changed"}
    assert "write_dropped" not in kinds(outcome) and "- effects: [{pay: {amount: 20, limit: 2}}]" in outcome.output


ROUTER = """
    billing = Agent(name="billing", model=Scripted("Your bill is paid."))
    parcels = Agent(name="parcels", model=Scripted("It is on its way."))
    root_agent = Agent(name="desk", model=Scripted(handover("billing")), sub_agents=[billing, parcels])
"""


@pytest.mark.parametrize(("check", "status"), [({"path": ["billing"]}, "caught"), ({"contains": "paid"}, "survived")])
def test_a_request_that_goes_to_the_wrong_sub_agent(mutate, check, status):
    outcome = mutate({"cases": [{"input": "My bill?", "checks": [check]}]}, agent=ROUTER)
    [mutant] = [mutant for mutant in outcome.json["mutants"] if mutant["kind"] == "wrong_sub_agent"]
    assert mutant["status"] == status and ("billing" in mutant["yaml"]) == (status == "survived")


STATEFUL = """
    def save(city: str, tool_context) -> dict:
        tool_context.state["city"] = city
        return {"status": "ok"}

    root_agent = Agent(name="desk", model=Scripted(call("save", city="Oslo"), "Saved."), tools=[save])
"""


def test_a_fault_whose_effect_on_the_state_only_the_tool_knows_is_unjudged(mutate):
    outcome = mutate({"cases": [{"input": "I live in Oslo", "final_state": {"city": "Oslo"}}]}, agent=STATEFUL)
    statuses = {mutant["kind"]: mutant["status"] for mutant in outcome.json["mutants"]}
    assert (statuses["call_dropped"], statuses["argument_changed"]) == ("caught", "unjudged")


@pytest.mark.parametrize("name", ["tea_shop", "book_finder"])
def test_the_samples_suites_notice_nearly_everything(project, name):
    for folder in ("sample_agents", "evalsets"):
        shutil.copytree(REPO / folder / name, project.path / folder / name, ignore=shutil.ignore_patterns(".*"))
    project.run("eval", f"sample_agents/{name}", f"evalsets/{name}", "--stage", "commit").expect(0)
    outcome = project.run("mutate", "latest", f"evalsets/{name}", "--min-score", 0.9, "--json", "m.json").expect(0)
    if name == "tea_shop":
        # Its world is played again for each mutant, and shows that shipping an order twice changes nothing.
        assert any("same_outcome" in mutant["caught_by"] for mutant in outcome.json["mutants"])
        assert "ship_order" not in [m["tool"] for m in outcome.json["mutants"] if m["kind"] == "write_doubled"]


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_shows_each_survivor_with_its_check(project, browser, width):
    name = project.write("suite.json", suite(weak, **WRITES) | {"name": "<i>shop</i>"})
    project.run_aside("eval", project.agent(SHOP), name).expect(0)
    project.run_aside("mutate", "latest", name, "--html", "m.html", "--json", "m.json").expect(0)
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((project.path / "m.html").as_uri())
    text, mutants = (
        page.locator("#survivors").inner_text(),
        json.loads((project.path / "m.json").read_text())["mutants"],
    )
    assert all(m["description"] in text and m["yaml"] in text for m in mutants if m["status"] == "survived")
    assert "<i>shop</i>:a" in text and page.evaluate("document.documentElement.scrollWidth") <= width
