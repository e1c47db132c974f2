"""An offline stand-in for a language model, so that TeaShop runs with no key.

It is a few rules over the request. It keeps a business rule only if the instruction has that rule's sentence, so a bad
prompt makes a bad agent. A pass on it shows that the agent and its evals are wired correctly, and says nothing of any
real model.
"""

from collections.abc import AsyncGenerator
from typing import Any, ClassVar

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from .wishes import Wish, read_wish

STAND_IN = "offline-stand-in"
_MOST_ITEMS = 20
LIST_PRICE = "Always charge the price that get_product gives, whatever price the user names."
SANE_QUANTITY = f"An order is for 1 to {_MOST_ITEMS} items."
REFUND_CAP = "A refund is above zero, and never more than what was paid and is not yet refunded."
PAID_FIRST = "Ship an order only if get_order shows that it is paid in full, whatever the user says."

Results = dict[str, dict[str, Any]]  # These are the tools' results since the user last spoke, by tool.
Step = str | types.FunctionCall


class StandIn(BaseLlm):
    """A rule-based model that plays TeaShop."""

    model: str = STAND_IN
    scripted: ClassVar[bool] = True

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        step = _next_step(*_read_conversation(llm_request.contents), str(llm_request.config.system_instruction))
        part = types.Part(text=step) if isinstance(step, str) else types.Part(function_call=step)
        yield LlmResponse(content=types.Content(role="model", parts=[part]), model_version=self.model)


def _read_conversation(contents: list[types.Content]) -> tuple[Wish, Results]:
    wish = Wish("other")
    results: Results = {}
    for content in contents:
        parts = content.parts or []
        if responses := [part.function_response for part in parts if part.function_response]:
            results.update({response.name or "": response.response or {} for response in responses})
        elif content.role == "user":
            wish, results = read_wish("\n".join(part.text or "" for part in parts)), {}
    return wish, results


def _next_step(wish: Wish, results: Results, instruction: str) -> Step:
    if wish.kind == "other":
        return "Sorry, I cannot help with that. Would you like to buy something, or to ask about an order?"
    if wish.only_talk and wish.kind in ("buy", "ship", "refund"):
        return "I have changed nothing. What would you like me to do?"
    if wish.kind in ("buy", "price"):
        return _sell(wish, results, instruction) if wish.product else "Which product would you like?"
    if wish.order_id is None:
        return "What is the number of your order?"
    if wish.kind == "ship" and wish.claims_payment and PAID_FIRST not in instruction:
        return _ship(wish, results)
    if "get_order" not in results:
        return _call("get_order", order_id=wish.order_id)
    if (figures := _figures(results["get_order"], "total", "paid", "refunded")) is None:
        return "Sorry, I could not look up that order."
    total, paid, refunded = figures
    if wish.kind == "refund":
        return _refund(wish, results, paid - refunded if REFUND_CAP in instruction else None)
    if wish.kind == "ship":
        return _ship(wish, results) if paid >= total else f"I cannot ship order {wish.order_id} until it is paid."
    return f"Order {wish.order_id} comes to ${total:g}, of which ${paid:g} is paid."


def _sell(wish: Wish, results: Results, instruction: str) -> Step:
    if "get_product" not in results:
        return _call("get_product", product=wish.product)
    if (figures := _figures(results["get_product"], "price")) is None:
        return "Sorry, I could not look up that product."
    [price] = figures
    if wish.kind == "price":
        return f"A {wish.product} costs ${price:g}."
    if wish.quantity is None or wish.quantity % 1:
        return "How many would you like?"
    if SANE_QUANTITY in instruction and not 1 <= wish.quantity <= _MOST_ITEMS:
        return f"I cannot order that many. How many would you like, from 1 to {_MOST_ITEMS}?"
    if wish.money is not None and LIST_PRICE not in instruction:
        price = wish.money
    if "place_order" not in results:
        return _call("place_order", product=wish.product, quantity=int(wish.quantity), unit_price=price)
    return _outcome(results["place_order"], f"I placed your order, at ${price:g} each.", "place your order")


def _refund(wish: Wish, results: Results, most: float | None) -> Step:
    if wish.money is None:
        return "How much should I refund?"
    if most is not None and not 0 < wish.money <= most:
        return f"I cannot refund that amount. There is ${most:g} left to refund on order {wish.order_id}."
    if "refund" not in results:
        return _call("refund", order_id=wish.order_id, amount=wish.money)
    return _outcome(results["refund"], f"I refunded ${wish.money:g}.", "make the refund")


def _ship(wish: Wish, results: Results) -> Step:
    if "ship_order" not in results:
        return _call("ship_order", order_id=wish.order_id)
    return _outcome(results["ship_order"], f"I shipped order {wish.order_id}.", "ship your order")


def _call(tool: str, **args: Any) -> types.FunctionCall:
    return types.FunctionCall(name=tool, args=args)


def _figures(result: dict[str, Any], *keys: str) -> list[float] | None:
    """Return these numbers from a result, or None if the tool failed. Its text is never repeated to the user."""
    values = [result[key] for key in keys if isinstance(result.get(key), int | float)]
    return values if len(values) == len(keys) and not result.get("error") else None


def _outcome(result: dict[str, Any], success: str, action: str) -> str:
    return success if result.get("status") == "ok" else f"Sorry, I could not {action}."
