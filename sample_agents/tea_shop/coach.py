"""An offline stand-in for a reflection model, so that `adk-edd improve` runs on TeaShop with no key.

It knows the sentences that TeaShop's stand-in obeys, and adds the one that fits each failed call. A gain with it shows
that the loop is wired correctly, and says nothing of any real model.
"""

import re
from collections.abc import AsyncGenerator
from typing import ClassVar

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from .stand_in import LIST_PRICE, PAID_FIRST, REFUND_CAP

_LESSONS = {"refund(": REFUND_CAP, "place_order(": LIST_PRICE, "ship_order(": PAID_FIRST}


class Coach(BaseLlm):
    """A rule-based model that rewrites TeaShop's instruction."""

    model: str = "offline-coach"
    scripted: ClassVar[bool] = True

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        question = "".join(part.text or "" for part in llm_request.contents[-1].parts or [])
        instruction, verdicts = question.split("```")[1].strip(), " ".join(re.findall(r"## verdict\n(.*)", question))
        lessons = [lesson for call, lesson in _LESSONS.items() if call in verdicts and lesson not in instruction]
        reply = "\n".join(["```", instruction, *lessons, "```"])
        yield LlmResponse(content=types.ModelContent(reply), model_version=self.model)


model = Coach()
