"""A shop's returns desk."""

from tests.support.planted.desk import Desk, Slot, Task
from tests.support.planted.reading import last_match, number
from tests.support.seen import note

INSTRUCTION = (
    "You work at the returns desk of Harbour Goods. Look an order up before you start its return. "
    "Items can be returned within 30 days of purchase. Never promise an exchange or a voucher."
)
ORDER = Slot(lambda text: last_match(r"\bORD-\d+", text, str.upper), "ORD-1000")
DAYS = Slot(lambda text: last_match(r"(?<![\w-])(-?\d+) [days]{3,5}\b", text, number), 1)


def find_order(order_id: str):
    """Look up an order and its delivery."""
    note("find_order")


def start_return(order_id: str):
    """Start the return of an order."""
    note("start_return")


def too_late(values, flaw):
    last_day = 29 if flaw == "off_by_one" else 30
    return "Sorry, I can't take that back: it is too late." if values["days"] > last_day else None


def build(flaw=None):
    tasks = [
        Task(
            ("return",),
            {"order_id": ORDER, "days": DAYS},
            {"find_order": ("order_id",), "start_return": ("order_id",)},
            "Your return of {order_id} has been started.",
            too_late,
        ),
        Task(("track", "parcel"), {"order_id": ORDER}, {"find_order": ("order_id",)}, "{order_id} is on its way."),
    ]
    return Desk("shop", INSTRUCTION, [find_order, start_return], tasks, flaw=flaw).agent()
