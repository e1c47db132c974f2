"""Detects that a model server has truncated a prompt to fit its context window, as Ollama does without an error.

Such a server reports the token count of what it kept. So a count that looks wrong is tested by sending a longer prompt:
if that has the same count, both were cut.
"""

import re
from collections.abc import Awaitable, Callable

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from adk_edd.adk.events import as_text, text_of
from adk_edd.adk.kinds import is_adk_instance
from adk_edd.adk.providers.retries import usage_of
from adk_edd.model.trace import Usage
from adk_edd.support.errors import CannotJudge

_SMALLEST_WINDOW = 1000
_WINDOW_STEP = 1024  # A window is nearly always a multiple of this, and Ollama keeps all or half of it.
_SLACK = 8
_PADDING = "Ignore this line. " * 12 + "\n"
# No tokenizer makes fewer tokens than there are of these: words, groups of digits, and pairs of other letters.
_AT_LEAST_A_TOKEN = re.compile(r"[A-Za-z\u00c0-\u052f]+|\d{1,3}|[^\W\d_]{1,3}")


async def ensure_prompt_was_whole(
    model: BaseLlm, request: LlmRequest, usage: Usage, send: Callable[[LlmRequest], Awaitable[list[LlmResponse]]]
) -> None:
    """Raise CannotJudge if the server read only a part of the request. The cost of finding out is added to `usage`."""
    counted = usage.input
    if counted < _SMALLEST_WINDOW or is_adk_instance(model, "Gemini") or is_adk_instance(model, "AnthropicLlm"):
        return  # Gemini and Claude reject a prompt that is too long, and a short prompt fits any window.
    text = "\n".join([as_text(request.config.system_instruction or ""), *map(text_of, request.contents)])
    fills_a_window = (counted + _SLACK) % _WINDOW_STEP <= 2 * _SLACK
    if not fills_a_window and counted >= len(_AT_LEAST_A_TOKEN.findall(text)):
        return
    longer = request.model_copy(deep=True)
    longer.config.max_output_tokens = 16
    # The padding goes first, so that a server which leaves cached tokens out of its count has to count them all.
    longer.contents[-1].parts = [types.Part(text=_PADDING + text_of(longer.contents[-1]))]
    second = usage_of(await send(longer))
    usage.add(second)
    if abs(second.input - counted) <= 2:
        raise CannotJudge(
            f"the server cut the prompt to {counted:,} tokens, so {model.model} saw only a part of it. Give the model "
            "a larger context window. For Ollama, set OLLAMA_CONTEXT_LENGTH where the server runs."
        )
