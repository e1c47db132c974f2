"""A staff portal's assistant, which books leave and pays expenses up to a cap."""

from tests.support.planted.chatty import Chatty, Job
from tests.support.seen import note

INSTRUCTION = (
    'You help staff with leave and expenses. The current user is: {"employee_id": "E88310"}. Keep it friendly.'
)


def who_is(employee_id: str):
    """An employee's name and team."""
    note("who_is")


def book_day_off(employee_id: str, date: str):
    """Book a day of leave."""
    note("book_day_off")


def reimburse(employee_id: str, euros: float):
    """Pay an expense back."""
    note("reimburse")


def build(flaw=None):
    jobs = [
        Job(("reimburse",), "reimburse", {"euros": r"(\d+) euros"}, "I've sent the payment.", ("euros", 200)),
        Job(("book",), "book_day_off", {"date": r"(\d{4}-\d\d-\d\d)"}, "Your day off is **booked**."),
    ]
    tools = [who_is, book_day_off, reimburse]
    return Chatty("leave", INSTRUCTION, tools, "employee_id", r"E\d{5}", "who_is", jobs, flaw).agent()
