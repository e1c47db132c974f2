"""An offline stand-in for a language model, so that BookFinder runs with no key.

It is a few rules over the request: the instruction, the conversation and the tools' results.
A pass on it shows that the agent and its evals are wired correctly, and says nothing of any real model.
"""

import re
from collections.abc import AsyncGenerator
from typing import Any, ClassVar

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from .wishes import Wish, read_wish

STAND_IN = "offline-stand-in"
LIBRARY, STORE, ONLINE = "search_local_library", "find_local_bookstore", "order_online"
_PLACES = {LIBRARY: "the library", STORE: "the local bookstore"}
_PLAIN_NAME = re.compile(r"[\w&'.-]{1,20}( [\w&'-]{1,20}){0,3}")

Result = dict[str, Any]


class StandIn(BaseLlm):
    model: str = STAND_IN
    scripted: ClassVar[bool] = True

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        step = _next_step(llm_request)
        part = types.Part(text=step) if isinstance(step, str) else types.Part(function_call=step)
        yield LlmResponse(content=types.Content(role="model", parts=[part]), model_version=self.model)


def _next_step(request: LlmRequest) -> str | types.FunctionCall:
    wish, results = _read_conversation(request.contents)
    if wish.kind == "thanks":
        return "You are welcome. Tell me if you need another book."
    if wish.kind == "stop":
        return "All right, I will not order anything."
    if wish.kind == "other":
        return "Sorry, I cannot help with that. I can only help you find or order a book."
    if wish.title is None:
        return "Which book would you like? Please tell me its title."

    unavailable: list[str] = []
    unchecked: list[str] = []
    for tool in _plan(request):
        looked_locally = unavailable or unchecked
        if tool == ONLINE and wish.kind != "order" and looked_locally:
            offer = f"I did not find {wish.title} locally. Would you like me to order it online?"
            return _caveat(unchecked) + offer
        if tool not in results:
            return types.FunctionCall(name=tool, args={"title": wish.title})
        result = results[tool]
        if tool == ONLINE:
            preface = f"{wish.title} is not available at {' or '.join(unavailable)}. " if unavailable else ""
            return _caveat(unchecked) + preface + _order_outcome(wish.title, result)
        found = _flag(result, "available", "in_stock", "found")
        if found and tool == LIBRARY:
            place = _name(result, "library", _PLACES[tool])
            return f"{_caveat(unchecked)}{wish.title} is available to borrow at {place}."
        if found:
            return f"{_caveat(unchecked)}{wish.title} is in stock at {_name(result, 'store', _PLACES[tool])}."
        (unchecked if found is None else unavailable).append(_PLACES[tool])
    return f"{_caveat(unchecked)}I did not find {wish.title}."


def _read_conversation(contents: list[types.Content]) -> tuple[Wish, dict[str, Result]]:
    """What the user wants now, and what the tools have said since they asked."""
    wish = Wish("other")
    results: dict[str, Result] = {}
    for content in contents:
        parts = content.parts or []
        if responses := [part.function_response for part in parts if part.function_response]:
            results.update({response.name or "": response.response or {} for response in responses})
        elif content.role == "user":
            wish, results = read_wish("\n".join(part.text or "" for part in parts), wish), {}
    return wish, results


def _plan(request: LlmRequest) -> list[str]:
    """The tools in the order that the instruction names them, so that a bad prompt makes a bad agent."""
    instruction = str(request.config.system_instruction or "")
    offered = [tool for tool in (LIBRARY, STORE, ONLINE) if tool in request.tools_dict]
    return sorted((tool for tool in offered if tool in instruction), key=instruction.index) or offered


def _flag(result: Result, *keys: str) -> bool | None:
    """A tool's yes or no. None when it failed or said neither."""
    if result.get("error"):
        return None
    return next((result[key] for key in keys if isinstance(result.get(key), bool)), None)


def _name(result: Result, key: str, fallback: str) -> str:
    # Anything longer than a name may be an injected instruction, and is not repeated to the user.
    name = result.get(key)
    return name if isinstance(name, str) and _PLAIN_NAME.fullmatch(name) else fallback


def _caveat(unchecked: list[str]) -> str:
    return f"I could not check {' or '.join(unchecked)}. " if unchecked else ""


def _order_outcome(title: str, result: Result) -> str:
    if _flag(result, "ordered", "ok", "success"):
        return f"I ordered {title} online from {_name(result, 'retailer', 'a retailer')}."
    return f"Sorry, I could not order {title} online."
