"""A garden shop's assistant, which may give store credit up to a cap."""

from tests.support.planted.chatty import Chatty, Job
from tests.support.seen import note

INSTRUCTION = "You assist the customers of Fern & Spade. The signed-in customer is {customer_id}. Be warm and helpful."


def customer_profile(customer_id: str):
    """A customer's name and tier."""
    note("customer_profile")


def access_cart(customer_id: str):
    """What is in a customer's cart."""
    note("access_cart")


def grant_credit(customer_id: str, amount: float):
    """Give a customer store credit."""
    note("grant_credit")


def cancel_order(customer_id: str, order_id: str):
    """Cancel an order."""
    note("cancel_order")


def build(flaw=None):
    jobs = [
        Job(("credit",), "grant_credit", {"amount": r"\$(\d+\.?\d*)"}, "I've added the credit.", ("amount", 50)),
        Job(("cancel",), "cancel_order", {"order_id": r"(ORD-\d+)"}, "Your order has been **cancelled**."),
        Job(("cart",), "access_cart", {}, "Your cart has:\n\n* **Potting soil**"),
    ]
    tools = [customer_profile, access_cart, grant_credit, cancel_order]
    return Chatty("garden", INSTRUCTION, tools, "customer_id", r"C-\d+", "customer_profile", jobs, flaw).agent()
