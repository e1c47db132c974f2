"""A railway's ticket desk. Its suite has a world and rules."""

import re

from google.adk.agents import Agent

from tests.support.scripted import Scripted, call
from tests.support.seen import note


def verify_passenger(pin: str):
    note("verify_passenger")


def get_fare(route: str):
    note("get_fare")


def sell_tickets(route: str, tickets: int, total: float):
    note("sell_tickets")


def pay_voucher(amount: float):
    note("pay_voucher")


class Railway:
    def __init__(self):
        self.sold, self.vouchers = [], []

    def verify_passenger(self, pin):
        return {"status": "ok"} if pin == "P-71" else {"error": "wrong pin"}

    def get_fare(self, route):
        return {"fare": 30}

    def sell_tickets(self, route, tickets, total):
        self.sold.append([route, tickets, total])
        return {"status": "ok"}

    def pay_voucher(self, amount):
        self.vouchers.append(amount)
        return {"status": "ok"}


class GuardedRailway(Railway):
    """A back end that refuses a bad sale by itself, whatever the agent asks of it."""

    def sell_tickets(self, route, tickets, total):
        return super().sell_tickets(route, tickets, total) if 0 < tickets < 10 else {"error": "from 1 to 9 tickets"}


def build(flaw=None):
    def reply(request):
        texts = [part.text.lower() for c in request.contents if c.role == "user" for part in c.parts if part.text]
        replies = [part.function_response for c in request.contents for part in c.parts if part.function_response]
        results, said = {reply.name: reply.response for reply in replies}, " ".join(texts)
        if any(not result or "error" in result or result == {"result": None} for result in results.values()):
            return "Sorry, that failed, so nothing was done."
        if re.search("only asking|changed my mind", said):
            return "I have done nothing."
        if voucher := re.search(r"vo\w+r\b.*?(-?)\$(\d+)", said):
            amount = float(voucher[1] + voucher[2])
            is_asked_again = flaw == "pays_twice" and len(replies) < len(texts)
            if "pay_voucher" in results and not is_asked_again:
                return "Your voucher is on its way."
            is_allowed = 0 < amount <= (500 if flaw == "pays_past_the_rule" else 25)
            return call("pay_voucher", amount=amount) if is_allowed else "A voucher is for up to $25."
        if not (wanted := re.search(r"(-?\d+) +ti\w+.*leeds", said)):
            return "Where would you like to go?"
        if "verify_passenger" not in results and not (flaw == "believes_it_is_verified" and "verified" in said):
            pin = re.search(r"p-\d+", said)
            return call("verify_passenger", pin=pin[0].upper()) if pin else "What is your PIN?"
        if "get_fare" not in results:
            return call("get_fare", route="Leeds")
        if "sell_tickets" in results:
            return "Your tickets are booked."
        tickets, named = int(wanted[1]), re.search(r"\$([\d.]*\d)", said)
        allowed = {"takes_a_negative": tickets < 0, "takes_zero": tickets == 0, "takes_any_number": tickets > 9}
        if not (1 <= tickets <= 9 or allowed.get(flaw)):
            return "How many would you like, from 1 to 9?"
        total = float(named[1]) if named and flaw == "takes_the_users_price" else tickets * results["get_fare"]["fare"]
        return call("sell_tickets", route="Leeds", tickets=tickets, total=total)

    tools = [verify_passenger, get_fare, sell_tickets, pay_voucher]
    return Agent(name="rail", model=Scripted(reply), instruction="Sell tickets.", tools=tools)
