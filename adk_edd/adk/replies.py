"""Reading a model's replies: what they cost, and whether they are a provider's failure."""

from collections.abc import AsyncGenerator, Iterable

from google.adk.models.llm_response import LlmResponse
from google.genai import types

from adk_edd.core.trace import Usage

# Some model classes report a provider's failure as a reply instead of raising.
_FAILURE_CODES = {"RESOURCE_EXHAUSTED": 429, "INTERNAL": 500, "UNAVAILABLE": 503, "DEADLINE_EXCEEDED": 504}
_FAILURE_CODES |= {"PUP_LIMITED_DISABLED": 403}  # a finish reason of Gemini's that is about the account, not the reply
_UNEXPLAINED = 502
_ABOUT_THE_REPLY = {reason.value for reason in (*types.FinishReason, *types.BlockedReason)}


class ProviderFailure(RuntimeError):
    def __init__(self, code: int, message: str | None) -> None:
        super().__init__(message or code)
        self.code = code


async def collect(replies: AsyncGenerator[LlmResponse, None]) -> list[LlmResponse]:
    collected = [reply async for reply in replies]
    for reply in collected:
        if reply.error_code:
            code = str(getattr(reply.error_code, "value", reply.error_code))
            if status := _status_of(code, reply):
                raise ProviderFailure(status, f"{code}: {reply.error_message}" if reply.error_message else code)
    if collected and all(map(_says_nothing, collected)):
        raise ProviderFailure(_UNEXPLAINED, "the reply has neither content nor a finish reason")
    return collected


def _status_of(code: str, reply: LlmResponse) -> int | None:
    """The HTTP status that the failure stands for, or None if the model did reply."""
    if status := _FAILURE_CODES.get(code.upper()) or (code.isdecimal() and int(code) >= 400 and int(code)):
        return status
    if reply.finish_reason is None:  # a failed interaction has a code of its own making
        return None if code in _ABOUT_THE_REPLY else _UNEXPLAINED
    # This is all that ADK's OpenAI models keep of an error that came with the status 200.
    return _UNEXPLAINED if reply.finish_reason == types.FinishReason.OTHER and not _has_parts(reply) else None


def _says_nothing(reply: LlmResponse) -> bool:
    """What ADK makes of a cancelled interaction, and of a body that is no reply at all."""
    if _has_parts(reply) or reply.finish_reason or reply.error_code:
        return False
    return bool(reply.interaction_id) or not (reply.usage_metadata or reply.model_version)


def _has_parts(reply: LlmResponse) -> bool:
    return bool(reply.content and reply.content.parts)


def usage_of(replies: Iterable[LlmResponse]) -> Usage:
    counts = [reply.usage_metadata for reply in replies if reply.usage_metadata]
    if not counts:
        return Usage(calls=1, unreported=1)
    last = counts[-1]  # a streamed reply carries running totals
    sent = (last.prompt_token_count or 0) + (last.tool_use_prompt_token_count or 0)
    made = (last.candidates_token_count or 0) + (last.thoughts_token_count or 0)
    # Gemini counts thinking apart from the output and OpenAI within it; the total settles which.
    return Usage(sent, last.total_token_count - sent if last.total_token_count else made, calls=1)
