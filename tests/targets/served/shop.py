"""A served agent that does as each message says (see `obey`), on any release of ADK."""

import asyncio
import json
from pathlib import Path

from google.adk.agents import Agent
from google.adk.tools import FunctionTool, ToolContext
from google.genai import types

from tests.support.scripted import Scripted, call, obey, user_text


def find(title: str) -> dict:
    """Look a book up."""
    return {"title": title, "price": 12}


def wipe() -> dict:
    """Delete everything."""
    return {"wiped": True}


def refund(order: str) -> dict:
    """Pay an order back."""
    return {"refunded": order}


def keep(key: str, value: str, tool_context: ToolContext) -> dict:
    """Note a value, and say what was noted before."""
    before, tool_context.state[key] = tool_context.state.get(key), value
    return {"before": before, "user": tool_context.user_id, "session": tool_context.session.id}


async def receipt(tool_context: ToolContext) -> dict:
    """Save a file."""
    await tool_context.save_artifact("receipt.txt", types.Part(text="paid"))
    return {"saved": True}


def crash() -> dict:
    """Raise."""
    raise ValueError("no shelf")


async def hang(sign: str) -> dict:
    """Never return."""
    Path(sign).touch()
    await asyncio.sleep(600)
    return {}


def reply(request):
    text, parts = user_text(request), [part for content in request.contents for part in content.parts or ()]
    if text == "outage":
        return ConnectionError("the model is down")
    if text == "loop":
        return call("find", title="Dune")
    if text == "recall":
        return json.dumps([part.inline_data.data.hex() if part.inline_data else part.text for part in parts])
    return obey(request) if text.startswith("[") else f"You said: {text}"


def build():
    tools = [find, wipe, keep, receipt, crash, hang, FunctionTool(refund, require_confirmation=True)]
    return Agent(name="clerk", model=Scripted(reply), instruction="Serve the customers of the shop.", tools=tools)
