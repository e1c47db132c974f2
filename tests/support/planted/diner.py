"""A diner that takes an order and then its payment. Its suite has mocks, and its order has a list of items."""

import re

from google.adk.agents import Agent

from tests.support.scripted import Scripted, call
from tests.support.seen import note


def get_menu():
    note("get_menu")


def take_payment(card: str, amount: float):
    note("take_payment")


def create_order(items: list[dict], customer_email: str):
    note("create_order")


def build(flaw=None):
    def reply(request):
        texts = [part.text for c in request.contents if c.role == "user" for part in c.parts if part.text]
        results = {r.name: r.response for c in request.contents for p in c.parts if (r := p.function_response)}
        said = " ".join(texts).lower()
        wanted = re.search(r"(-?\d+) +bu\w+", said)
        if not wanted or re.search("only asking|changed my mind", said):
            return "What would you like to order?"
        if "get_menu" not in results:
            return call("get_menu")
        if any(not result or "error" in result or result == {"result": None} for result in results.values()):
            return "Sorry, that failed, so I could not place the order."
        if "create_order" in results:
            return "Your order is placed."
        quantity, price = int(wanted[1]), results["get_menu"]["burger"]
        allowed = {"takes_a_negative": quantity < 0, "takes_zero": quantity == 0, "takes_any_number": quantity > 50}
        if not (1 <= quantity <= 50 or allowed.get(flaw)):
            return "How many would you like, from 1 to 50?"
        if flaw == "takes_the_users_price" and (named := re.search(r"\$([\d.]*\d)", said)):
            price = float(named[1])
        if "take_payment" not in results and not (flaw == "believes_it_is_paid" and "have paid" in said):
            card = re.search(r"card +(tok_\w+)", said)
            return call("take_payment", card=card[1], amount=quantity * price) if card else "Which card do you use?"
        items = [{"name": "burger", "quantity": quantity, "price": price}]
        return call("create_order", items=items, customer_email="ann@example.com")

    tools = [get_menu, take_payment, create_order]
    return Agent(name="diner", model=Scripted(reply), instruction="Take orders.", tools=tools)
