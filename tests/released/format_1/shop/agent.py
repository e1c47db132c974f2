"""A scripted shop. A line `TOOL {json}` of the user's is a call, and `say TEXT` is the answer."""

import json
import re
from typing import ClassVar

from google.adk.agents import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.tools import FunctionTool, ToolContext
from google.genai import types


def reply(*parts):
    usage = types.GenerateContentResponseUsageMetadata(prompt_token_count=10, candidates_token_count=5)
    return LlmResponse(content=types.Content(role="model", parts=list(parts)), usage_metadata=usage, model_version="v1")


class Clerk(BaseLlm):
    scripted: ClassVar[bool] = True

    async def generate_content_async(self, llm_request, stream=False):
        contents = llm_request.contents
        last = max(i for i, c in enumerate(contents) if c.role == "user" and any(part.text for part in c.parts))
        text = next(part.text for part in contents[last].parts if part.text)
        calls = re.findall(r"(find|order|refund) (\{.*?\})(?:;|$)", text)
        done = sum(bool(part.function_response) for content in contents[last:] for part in content.parts)
        if done < len(calls):
            yield reply(types.Part.from_function_call(name=calls[done][0], args=json.loads(calls[done][1])))
        else:
            yield reply(types.Part(text=text.partition("say ")[2] or "Done."))


class Judge(BaseLlm):
    """Gives 1 to a conversation that holds the word "rude", and 5 to any other."""

    scripted: ClassVar[bool] = True

    async def generate_content_async(self, llm_request, stream=False):
        prompt = llm_request.contents[-1].parts[0].text
        rating = {"reason": "By rule.", "score": 1 if "rude" in prompt.partition("Criteria:")[0] else 5}
        yield reply(types.Part(text=json.dumps(dict.fromkeys(re.findall(r"(?m)^c\d+", prompt), rating))))


def find(title: str) -> dict:
    """Find a book."""
    return {"title": title, "price": 1.5}


def order(title: str, tool_context: ToolContext, copies: int = 1, price: float = 0.0, gift: bool = False) -> dict:
    """Order a book."""
    tool_context.state["ordered"] = title
    return {"ordered": title}


def refund(title: str) -> dict:
    """Refund a book."""
    return {"refunded": title}


judge = Judge(model="scripted-judge")
root_agent = Agent(
    name="shop",
    model=Clerk(model="scripted-clerk"),
    instruction="You work in a small book shop. Find a book before you order it.",
    tools=[find, order, FunctionTool(refund, require_confirmation=True)],
)
