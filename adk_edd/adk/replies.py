"""Reading a model's replies: what they cost, and whether they are a provider's failure."""

from collections.abc import AsyncGenerator, Iterable

from google.adk.models.llm_response import LlmResponse

from adk_edd.core.trace import Usage

# Some model classes report a provider's failure as a reply instead of raising.
_FAILURE_CODES = {"RESOURCE_EXHAUSTED": 429, "INTERNAL": 500, "UNAVAILABLE": 503, "DEADLINE_EXCEEDED": 504}
_FAILURE_CODES |= {"PUP_LIMITED_DISABLED": 403}  # a finish reason of Gemini's that is about the account, not the reply


class ProviderFailure(RuntimeError):
    def __init__(self, code: int, message: str | None) -> None:
        super().__init__(f"{code} {message or ''}")
        self.code = code


async def collect(replies: AsyncGenerator[LlmResponse, None]) -> list[LlmResponse]:
    collected = [reply async for reply in replies]
    for reply in collected:
        code = str(getattr(reply.error_code, "value", reply.error_code))
        if status := _FAILURE_CODES.get(code) or (code.isdigit() and int(code) >= 400 and int(code)):
            raise ProviderFailure(status, reply.error_message or code)
    return collected


def usage_of(replies: Iterable[LlmResponse]) -> Usage:
    counts = [reply.usage_metadata for reply in replies if reply.usage_metadata]
    if not counts:
        return Usage(calls=1, unreported=1)
    last = counts[-1]  # a streamed reply carries running totals
    sent = (last.prompt_token_count or 0) + (last.tool_use_prompt_token_count or 0)
    made = (last.candidates_token_count or 0) + (last.thoughts_token_count or 0)
    # Gemini counts thinking apart from the output and OpenAI within it; the total settles which.
    return Usage(sent, last.total_token_count - sent if last.total_token_count else made, calls=1)
