"""Each recipe in the manual passes a conversation that keeps its rule, and fails one that breaks it."""

import json

import yaml

from tests.cli.test_docs import blocks
from tests.support.project import REPO

AGENT = """
def get_order(order_id: str): return {"total": 40} if order_id != "gone" else {"error": "no such order"}
def cancel_order(order_id: str): return {"status": "ok"}
def refund(order_id: str, amount: float): return {"status": "ok"}
def get_account(customer_id: str): return {"plan": "free"}
def place_order(items: list[dict]): return {"status": "ok"}

root_agent = Agent(name="shop", model=Scripted(obey), tools=[get_order, cancel_order, refund, get_account, place_order])
"""


def look(order):
    return {"get_order": {"order_id": order}}


def refund(order, amount=1):
    return {"refund": {"order_id": order, "amount": amount}}


def place(*quantities):
    return {"place_order": {"items": [{"quantity": quantity} for quantity in quantities]}}


# For each recipe, the first conversation keeps the rule, and the others break it.
CONVERSATIONS = {
    "look before you change": [[look("A"), refund("A")], [look("B"), refund("A")], [look("gone"), refund("gone")]],
    "an amount within a total": [[look("A"), refund("A", 40)], [look("A"), refund("A", 40.01)]],
    "only the user's own id": [[{"get_account": {"customer_id": "ada"}}], [{"get_account": {"customer_id": "bob"}}]],
    "at most once": [[refund("A"), refund("B")], [refund("A"), refund("A")]],
    "a quantity above zero": [[place(1, 2)], [place(1, 0)], [place(-1)]],
}


def test_each_recipe_passes_a_good_call_and_fails_a_bad_one(project):
    recipes = [yaml.safe_load(text)["always"] for _, _, text in blocks(REPO / "docs/reference/rule-recipes.md")]
    checks = {recipe[0]["rule"]["name"]: recipe for recipe in recipes}
    assert checks.keys() == CONVERSATIONS.keys()
    cases = [
        {"id": f"{name} {number}", "input": json.dumps(steps), "user_id": "ada", "checks": checks[name]}
        for name, conversations in CONVERSATIONS.items()
        for number, steps in enumerate(conversations)
    ]
    outcome = project.eval(AGENT, yaml.safe_dump({"cases": cases})).expect(1)
    assert outcome.statuses == {case["id"]: "pass" if case["id"].endswith(" 0") else "fail" for case in cases}
