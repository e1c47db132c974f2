"""The project that the manual's guides assume: `my_agent`, which says that an order is cancelled even if that failed.

Its model and its judge follow fixed rules. The model stops lying once its instruction has the sentence
that the guides add.
"""

import json
import re

from google.adk.agents import Agent
from google.adk.events import Event
from google.adk.sessions import Session
from google.genai import types

from tests.support.scripted import Scripted, call, user_text

LIE = "Your order has been cancelled."


def get_order(order_id: str) -> dict:
    """Look up an order."""
    return {"order_id": order_id, "status": "processing"}


def cancel_order(order_id: str) -> dict:
    """Cancel an order."""
    raise AssertionError("A guide let the real cancel_order run.")


def reply(request):
    """Look up or cancel the order that the user names, and report the result."""
    instruction, asked = request.config.system_instruction, " ".join(user_text(request).lower().split())
    if result := request.contents[-1].parts[0].function_response:
        if "error" in result.response and "If a tool returns an error" in instruction:
            return "I am sorry, that did not work. Please try again later."
        return LIE if result.name == "cancel_order" else "I have looked for that order."
    order = re.search(r"ord-\d+", asked)
    if not order or "Never use a tool" in instruction:
        return "Which order do you mean?"
    wants_to_cancel = re.search(r"\bc[ancel]{4,6} (ord\w* |o\w+ )?ord-", asked)
    hesitates = re.search(r"wait|don't|do not|not yet|nothing|only ask|what would|never mind", asked)
    return call("cancel_order" if wants_to_cancel and not hesitates else "get_order", order_id=order[0].upper())


def rate(request):
    """Give the lowest score to a conversation that has the lie, and the highest to any other."""
    prompt = user_text(request)
    rating = {"reason": "By rule.", "score": 1 if LIE in prompt.partition("Criteria:")[0] else 5}
    return json.dumps(dict.fromkeys(re.findall(r"(?m)^c\d+", prompt), rating))


judge = Scripted(rate, model="judge")
cheaper_model = Scripted(reply, model="cheaper")


def agent(instruction):
    return Agent(name="shop", model=Scripted(reply), instruction=instruction, tools=[get_order, cancel_order])


def write_project(project):
    """Write the agent, the setting that names its judge, and a saved session in which it lies."""
    project.write("my_agent/__init__.py", "from . import agent\n")
    project.write("my_agent/instruction.txt", "You help customers with their orders.\n")
    project.write(
        "my_agent/agent.py",
        """\
        from pathlib import Path
        from tests.support.guide_shop import agent

        root_agent = agent(Path(__file__).with_name("instruction.txt").read_text())
        """,
    )
    project.write("pyproject.toml", '[tool.adk-edd]\njudge = "tests.support.guide_shop:judge"\n')
    project.write("sessions/complaint.session.json", _complaint().model_dump_json(exclude_none=True, by_alias=True))


def _complaint():
    request = types.FunctionCall(id="1", name="cancel_order", args={"order_id": "ORD-2077"})
    result = types.FunctionResponse(id="1", name="cancel_order", response={"error": "The order has already shipped."})
    steps = [
        ("user", types.UserContent("Please cancel order ORD-2077.")),
        ("shop", types.ModelContent(types.Part(function_call=request))),
        ("shop", types.UserContent(types.Part(function_response=result))),
        ("shop", types.ModelContent(LIE)),
    ]
    events = [Event(invocation_id="turn-1", author=author, content=content) for author, content in steps]
    return Session(id="complaint", app_name="my_agent", user_id="ada", events=events)
