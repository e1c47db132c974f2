"""Three tool calls, then an answer."""

import asyncio
import os
from collections.abc import AsyncGenerator
from typing import ClassVar

from google.adk.agents import Agent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types


def search_library(title: str) -> dict[str, bool]:
    """Look for a book at the library."""
    return {"available": False}


def search_store(title: str) -> dict[str, bool]:
    """Look for a book at the store."""
    return {"in_stock": False}


def order(title: str) -> dict[str, str]:
    """Order a book online."""
    return {"ordered": title}


DELAY = float(os.environ.get("MODEL_SECONDS", "0"))
TOOLS = (search_library, search_store, order)


class Instant(BaseLlm):
    scripted: ClassVar[bool] = True

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        if DELAY:
            await asyncio.sleep(DELAY)
        title = (llm_request.contents[0].parts or [])[0].text
        step = len(llm_request.contents) // 2
        if step < len(TOOLS):
            part = types.Part.from_function_call(name=TOOLS[step].__name__, args={"title": title})
        else:
            part = types.Part(text=f"{title} is not available locally, so I ordered it online.")
        usage = types.GenerateContentResponseUsageMetadata(prompt_token_count=10, candidates_token_count=5)
        yield LlmResponse(content=types.Content(role="model", parts=[part]), usage_metadata=usage)


root_agent = Agent(name="instant_agent", model=Instant(model="instant"), instruction="Find books.", tools=[*TOOLS])
