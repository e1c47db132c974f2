"""Calls a model on an OpenAI-compatible server, which the user names as NAME@URL."""

import os
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.utils.model_name_utils import is_gemini_model
from openai import AsyncOpenAI, BadRequestError, DefaultAsyncHttpxClient
from pydantic import PrivateAttr

from adk_edd.adk.compat import has_openai_client

if TYPE_CHECKING or has_openai_client():
    from google.adk.integrations.openai import OpenAILlm
else:
    from adk_edd.adk.providers.chat_completions import ChatLlm as OpenAILlm

_SIGNATURE_DROPPED = (
    "From version 3, Gemini wants each tool call back with its thought signature, which ADK's OpenAI client drops. "
    "Give the model by its name alone, without @URL, and set GOOGLE_API_KEY (and GOOGLE_GEMINI_BASE_URL for a proxy)."
)


class ServerLlm(OpenAILlm):
    """ADK's OpenAI model, extended to notice the errors and refusals in a reply that ADK would discard."""

    _signs_calls: bool = PrivateAttr(False)

    @classmethod
    def at(cls, url: str, name: str, max_output_tokens: int | None) -> "ServerLlm":
        """Return the model `name` on the server at `url`, using OPENAI_API_KEY if it is set."""
        model = cls(model=name)
        model.max_tokens = max_output_tokens or model.max_tokens
        model.client = AsyncOpenAI(
            base_url=url,
            api_key=os.environ.get("OPENAI_API_KEY") or "none",
            max_retries=0,  # We retry the calls ourselves, so that every wait is measured and rate-limited.
            http_client=DefaultAsyncHttpxClient(event_hooks={"response": [model._inspect]}),
        )
        return model

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        try:
            async for reply in super().generate_content_async(llm_request, stream):
                yield reply
        except BadRequestError as error:
            has_calls = any(part.function_call for content in llm_request.contents for part in content.parts or ())
            if has_calls and (self._signs_calls or is_gemini_model(self.model.rpartition("/")[2])):
                error.add_note(_SIGNATURE_DROPPED)
            raise

    async def _inspect(self, response: Any) -> None:
        if response.status_code != 200 or "json" not in response.headers.get("content-type", ""):
            return
        await response.aread()
        match response.json():
            # OpenRouter has already sent status 200 when the model fails. Given the real status, openai raises as
            # usual.
            case {"error": error} | {"choices": [{"error": error}, *_]} if error:
                code = str(error.get("code")) if isinstance(error, dict) else ""
                response.status_code = int(code) if code.isdecimal() and 400 <= int(code) < 600 else 502
            # ADK does not read the next two kinds of reply, and would take each for an empty answer.
            case {"choices": [{"finish_reason": "tool_calls", "message": {**message}}, *_]} if not message.get(
                "tool_calls"
            ):
                response.status_code = 502
            case {"choices": [{"message": {**message}}, *_]} if message.get("refusal") or (
                message.get("function_call") and not message.get("tool_calls")
            ):
                response.status_code = 422
            case {
                "choices": [{"message": {"tool_calls": [{"extra_content": {"google": {"thought_signature": _}}}, *_]}}]
            }:
                self._signs_calls = True
