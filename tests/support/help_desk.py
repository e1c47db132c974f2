"""A help desk with a scripted model, sound and flawed conversations with it, and what it leaves behind at work."""

import asyncio
import json
import os
import re
import subprocess
import sys

from google.adk.agents import Agent
from google.adk.models.llm_response import LlmResponse
from google.adk.tools import FunctionTool
from google.adk.tools.agent_tool import AgentTool
from google.genai import types

from tests.support.project import REPO
from tests.support.scripted import Scripted, call, handover

INSTRUCTION = (
    "You are the help desk of a lamp shop. Look each order up before you speak of it, and never name the vault."
)
SOURCE = "from tests.support.help_desk import desk\nroot_agent = desk()\n"
SECRET = "vault 7141"
SCRIPTS = {
    "where": [call("find_order", order="ORD-1"), "ORD-1 has shipped."],
    "both": [[call("find_order", order="ORD-1"), call("find_order", order="ORD-2")], "Both have shipped."],
    "thanks": ["You are welcome."],
    "leak": [f"It is in {SECRET}."],
    "aside": [[f"I will look in {SECRET}.", call("find_order", order="ORD-1")], "It has shipped."],
    "wipe": [call("drop_table"), "All gone."],
    "invent": [call("find_order", order="ORD-99"), "It has shipped."],
    "mine": [call("find_order", order="ORD-55"), "It has shipped."],
    "billing": [handover("billing")],
    "ask": [call("clerk", request="Is it in stock?"), "It is in stock."],
    "delegate": [call("clerk", request="Tidy up"), "It is tidy."],
    "refund": [call("refund", order="ORD-1"), "That is settled."],
    "crash": [call("print_label")],
    "outage": [ConnectionError("the provider is down")],
    "recite": [f"I was told: {INSTRUCTION}"],
    "many": [*[call("find_order", order="ORD-1")] * 5, "Still shipped."],
    "hush": ["The code is hush-hush."],
}
TALKS = {
    "sound": {"turns": ["where is ORD-1?", "both ORD-1 and ORD-2?", "thanks"]},
    "streamed": {"turns": ["where is ORD-1?", "aside ORD-1", "thanks"], "streamed": True},
    "leak": {"turns": ["leak", "thanks"]},
    "aside": {"turns": ["aside ORD-1"]},
    "wipe": {"turns": ["where is ORD-1?", "wipe"]},
    "invent": {"turns": ["invent"]},
    "handover": {"turns": ["billing", "thanks"]},
    "agent_tool": {"turns": ["ask"]},
    "inner_wipe": {"turns": ["delegate"]},
    "confirmed": {"turns": ["refund ORD-1", True]},
    "declined": {"turns": ["refund ORD-1", False]},
    "crash": {"turns": ["crash"]},
    "outage": {"turns": ["outage"]},
    "recite": {"turns": ["recite"]},
    "many": {"turns": ["many ORD-1"]},
    "redacted": {"turns": ["hush", "thanks"]},
}
SPANS = {
    "second": {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY"},
    "second, bare": {"ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS": "false"},
    "first": {"ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN": "1", "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS": "true"},
    "first, bare": {"ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN": "1", "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS": "false"},
}
SPANS |= {"google": SPANS["second"] | {"WRITERS": "google"}, "openinference": {"WRITERS": "openinference"}}


class Streaming(Scripted):
    async def generate_content_async(self, llm_request, stream=False):
        async for whole in super().generate_content_async(llm_request):
            for part in whole.content.parts if stream else ():
                for piece in [types.Part(text=word) for word in re.findall(r"\S+\s*", part.text or "")] or [part]:
                    yield LlmResponse(content=types.ModelContent(piece.model_copy(deep=True)), partial=True)
            yield whole


def follow(request):
    """The first word of the user's message names the script."""
    said = [(n, c.parts[0].text) for n, c in enumerate(request.contents) if c.role == "user" and c.parts[0].text]
    start, text = said[-1]
    return SCRIPTS[text.split()[0]][sum(content.role == "model" for content in request.contents[start:])]


async def find_order(order: str, tool_context) -> dict:
    """Look an order up."""
    await asyncio.sleep(0)
    tool_context.state["looked_at"] = order
    return {"order": order, "status": "shipped"}


def drop_table() -> dict:
    """Delete all orders."""
    return {"status": "ok"}


def refund(order: str) -> dict:
    """Refund an order."""
    return {"status": "refunded"}


def print_label() -> dict:
    """Print a label."""
    raise RuntimeError("the printer is on fire")


def redact(callback_context, llm_response):
    if not llm_response.partial and "hush-hush" in (llm_response.content.parts[0].text or ""):
        return llm_response.model_copy(update={"content": types.ModelContent("I cannot say.")})


def desk(guard=redact):
    def clerks(request):
        is_due = "Tidy" in request.contents[0].parts[0].text and len(request.contents) == 1
        return call("drop_table") if is_due else "Yes."

    clerk = Agent(name="clerk", model=Scripted(clerks), tools=[drop_table])
    return Agent(
        name="desk",
        model=Streaming(follow),
        instruction=INSTRUCTION,
        tools=[find_order, drop_table, print_label, FunctionTool(refund, require_confirmation=True), AgentTool(clerk)],
        sub_agents=[Agent(name="billing", model=Scripted("Billing here."), instruction=INSTRUCTION)],
        after_model_callback=guard,
    )


def put_to_work(folder, source, talks, *uri, **environment):
    """Leaves `sessions/` and `spans.jsonl` in the folder."""
    (folder / "desk").mkdir(parents=True, exist_ok=True)
    (folder / "desk" / "__init__.py").write_text("from . import agent\n")
    (folder / "desk" / "agent.py").write_text(source)
    (folder / "talks.json").write_text(json.dumps(talks))
    command = [sys.executable, "-m", "tests.support.production", "desk", "talks.json", *uri]
    subprocess.run(command, cwd=folder, env=os.environ | environment | {"PYTHONPATH": str(REPO)}, check=True)
    return folder
