"""Calls models with rate limiting and retries, classifies providers' errors, and counts the tokens used.

`CannotJudge` is the error for a failure that leaves a test without a verdict and is not the agent's fault.
"""

import asyncio
import contextlib
import json
import math
import os
import random
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from google.adk.models.llm_response import LlmResponse
from google.genai import types

from adk_edd.adk.events import describe_finish_reason, finish_reason_of, parts_of
from adk_edd.model.trace import Usage
from adk_edd.support.call_limit import CallLimitReached, count_model_call
from adk_edd.support.errors import CannotJudge, describe_error
from adk_edd.support.text import clip, pluralize

_OUT_OF_CREDIT = "insufficient_quota"
_RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo"

T = TypeVar("T")

ATTEMPTS = 5  # A failing request is normally tried this many times.
LONGEST_DELAY = 300.0  # If a provider asks for a wait of more than this many seconds, the request is not retried.
# After this many calls in a row have used up their retries, the provider is down and waiting helps nobody.
_OUTAGE_AFTER = 4
_POLL_SECONDS = 0.02
_QUOTA_SECONDS = 60  # A quota error that gives no delay is assumed to be a per-minute quota.

# Some model classes report a provider's failure as a reply instead of raising.
_FAILURE_CODES = {"RESOURCE_EXHAUSTED": 429, "INTERNAL": 500, "UNAVAILABLE": 503, "DEADLINE_EXCEEDED": 504}
# This Gemini finish reason is about the account, and not about the reply.
_FAILURE_CODES |= {"PUP_LIMITED_DISABLED": 403}
_UNEXPLAINED_STATUS = 502
_REPLY_REASONS = {reason.value for reason in (*types.FinishReason, *types.BlockedReason)}


@dataclass(frozen=True, slots=True)
class Failure:
    """A provider's error in a common form. `is_transient` says that it may be transient, so a retry could succeed."""

    status: int | None
    is_transient: bool
    delay: float | None  # The provider asks us to wait this many seconds.
    parameter: str | None  # This is the request parameter that the provider refused.
    cause: str  # This describes the error for the user.


def read_failure(error: BaseException) -> Failure:
    """Parse an exception from any provider's client into a Failure."""
    body = _body(error)
    status = _status(error, body)
    details = _mappings(body.get("details"))
    quotas = [str(v["quotaId"]) for item in details for v in _mappings(item.get("violations")) if "quotaId" in v]
    if status is None:
        # Class names are compared, because each provider's client uses a different HTTP library.
        kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
        is_transient = any(word in kinds for word in ("Connection", "Timeout", "TransportError"))
    else:
        is_exhausted = _OUT_OF_CREDIT in (body.get("code"), body.get("type")) or any(
            "PerDay" in quota for quota in quotas
        )
        is_transient = (status in (408, 429) or status >= 500) and not is_exhausted
    cause = describe_error(error)
    # The text is built from the body, because each client leaves a different part out of its message.
    if body.get("message"):
        labels = dict.fromkeys(map(str, filter(None, [status, *map(body.get, ("status", "type", "code")), *quotas])))
        cause = f"{' '.join(labels) or type(error).__name__}: {body['message']}"
    cause = " ".join([clip(" ".join(cause.split()), 600), *getattr(error, "__notes__", ())])
    return Failure(status, is_transient, _delay(error, details), body.get("param"), cause)


def _body(error: BaseException) -> dict[str, Any]:
    """Return an error's JSON body. google-genai keeps it in `details`, and the other clients keep it in `body`."""
    body = getattr(error, "body", None) or getattr(error, "details", None)
    if not body:  # LiteLLM has the body only inside its message.
        with contextlib.suppress(ValueError):
            body, _ = json.JSONDecoder().raw_decode(text := str(error), text.index("{"))
    match body:
        # Gemini's OpenAI endpoint sends a list of one, and OpenRouter may put the error in a choice.
        case {"error": inner} | [{"error": inner}] | {"choices": [{"error": inner}, *_]}:
            body = inner
    return body if isinstance(body, dict) else {"message": body} if isinstance(body, str) else {}


def _mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _status(error: BaseException, body: dict[str, Any]) -> int | None:
    """Return an error's HTTP status. For an error in the middle of a stream, only the body has it."""
    of_response = getattr(getattr(error, "response", None), "status_code", None)
    codes = getattr(error, "status_code", None), getattr(error, "code", None), of_response, body.get("code")
    return next((code for code in codes if isinstance(code, int)), None)


def _delay(error: BaseException, details: list[dict[str, Any]]) -> float | None:
    for detail in details:
        if detail.get("@type") == _RETRY_INFO:
            with contextlib.suppress(ValueError):
                return float(str(detail.get("retryDelay")).removesuffix("s")) + 1  # Gemini rounds the delay down.
    return retry_after(getattr(getattr(error, "response", None), "headers", None) or {})


def retry_after(headers: Any) -> float | None:
    """Return the seconds that these response headers ask a client to wait, if they do."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(TypeError, ValueError):
            return max(0.0, float(headers.get(name)) * unit)
    with contextlib.suppress(TypeError, ValueError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after")).timestamp() - time.time())
    return None


@dataclass(slots=True)
class _RateLimiter:
    """The rate limit of one model. Its concurrency halves on a 429, and grows by one for each round of successes."""

    limit: float = math.inf
    active: int = 0
    not_before: float = 0.0
    last_cut: float = 0.0
    successes: int = 0
    given_up: int = 0

    async def wait_for_turn(self, rpm: float | None, on_wait: Callable[[float], None]) -> float:
        while (wait := self.not_before - time.monotonic()) > 0 or self.active + 1 > self.limit:
            await _sleep(wait if wait > 0 else _POLL_SECONDS, on_wait)
        if rpm:
            self.not_before = time.monotonic() + 60 / rpm
        return time.monotonic()

    def slow_down(self, began: float, delay: float | None) -> None:
        if began > self.last_cut:  # Further 429s from the same burst must not halve the limit again.
            self.limit, self.last_cut = max(1.0, min(self.limit, self.active) / 2), time.monotonic()
        self.not_before = max(self.not_before, time.monotonic() + (delay or 0))


# Limiters are keyed by model, so that an agent and a judge that share a quota also share a limiter.
_limiters: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, _RateLimiter]] = WeakKeyDictionary()


def first_wait() -> float:
    """Return the seconds to wait before a first retry. Each later wait is twice as long."""
    return float(os.environ.get("ADK_EDD_RETRY_SECONDS", "1"))


async def call_with_retries(
    request: Callable[[], Awaitable[T]],
    model: str,
    rpm: float | None = None,
    on_wait: Callable[[float], None] = lambda seconds: None,
) -> T:
    """Await `request`, retrying transient failures with exponential backoff. Raise CannotJudge on giving up.

    `rpm` limits the requests per minute to `model`, and `on_wait` is told the length of each wait.
    """
    limiter = _limiters.setdefault(asyncio.get_running_loop(), {}).setdefault(model, _RateLimiter())
    base_wait = first_wait()
    attempts = failures = 0
    waited = 0.0
    successes = limiter.successes
    while True:
        began = await limiter.wait_for_turn(rpm, on_wait)
        attempts += 1
        limiter.active += 1
        try:
            reply = await request()
        except CallLimitReached:
            raise
        except Exception as error:
            failure = read_failure(error)
            is_quota = failure.status == 429
            is_transient = failure.is_transient and (failure.delay or 0) <= LONGEST_DELAY
            if is_quota and is_transient:
                limiter.slow_down(began, failure.delay)
            failures += 1
            # While other calls succeed, the quota is only slowing us down, and this is no outage.
            if is_quota and successes != limiter.successes:
                failures, waited = 1, 0.0
            successes = limiter.successes
            used_up = failures >= ATTEMPTS and (not is_quota or waited >= _QUOTA_SECONDS * base_wait)
            if not is_transient or used_up or limiter.given_up >= _OUTAGE_AFTER:
                limiter.given_up += is_transient
                tried = pluralize(attempts, "attempt")
                raise CannotJudge(f"the model {model} failed after {tried}: {failure.cause}") from error
        else:
            limiter.successes, limiter.given_up, limiter.limit = (
                limiter.successes + 1,
                0,
                limiter.limit + 1 / limiter.limit,
            )
            return reply
        finally:
            limiter.active -= 1
        wait = max(failure.delay or 0, base_wait * 2 ** (failures - 1) * random.uniform(1, 1.25))
        waited += wait
        await _sleep(wait, on_wait)


async def _sleep(seconds: float, on_wait: Callable[[float], None]) -> None:
    on_wait(seconds)
    await asyncio.sleep(seconds)


class ProviderFailure(RuntimeError):
    """A provider's error that arrived as a reply and not as an exception. `code` is an HTTP status."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


async def collect_replies(replies: AsyncGenerator[LlmResponse, None]) -> list[LlmResponse]:
    """Return all of a model call's replies. Raise ProviderFailure if they report an error, or are all empty.

    Every request to a model passes through here before it is sent, so this is where a `CallLimit` counts it.
    """
    count_model_call()
    collected = [reply async for reply in replies]
    for reply in collected:
        if reply.error_code and (status := _status_of(str(finish_reason_of(reply)), reply)):
            raise ProviderFailure(status, describe_finish_reason(reply))
    if collected and all(map(_is_empty_reply, collected)):
        raise ProviderFailure(_UNEXPLAINED_STATUS, "the reply has neither content nor a finish reason")
    return collected


def _status_of(code: str, reply: LlmResponse) -> int | None:
    """Return the HTTP status that an error code stands for, or None if the model did reply."""
    if status := _FAILURE_CODES.get(code.upper()) or (code.isdecimal() and int(code) >= 400 and int(code)):
        return status
    if reply.finish_reason is None:  # A failed call to the Interactions API has a custom error code.
        return None if code in _REPLY_REASONS else _UNEXPLAINED_STATUS
    # This is all that ADK's OpenAI models keep of an error that came with the status 200.
    return (
        _UNEXPLAINED_STATUS if reply.finish_reason == types.FinishReason.OTHER and not parts_of(reply.content) else None
    )


def _is_empty_reply(reply: LlmResponse) -> bool:
    """Return whether this is the blank that ADK makes of a cancelled interaction, or of a body that is no reply."""
    if parts_of(reply.content) or reply.finish_reason or reply.error_code:
        return False
    return bool(reply.interaction_id) or not (reply.usage_metadata or reply.model_version)


def usage_of(replies: Iterable[LlmResponse]) -> Usage:
    """Return the token usage of one model call, given its replies."""
    counts = [reply.usage_metadata for reply in replies if reply.usage_metadata]
    if not counts:
        return Usage(calls=1, unreported=1)
    last = counts[-1]  # A streamed reply carries running totals.
    input_tokens = (last.prompt_token_count or 0) + (last.tool_use_prompt_token_count or 0)
    output_tokens = (last.candidates_token_count or 0) + (last.thoughts_token_count or 0)
    # Gemini counts thinking separately from the output and OpenAI includes it, so the total is used where there is one.
    return Usage(
        input_tokens, last.total_token_count - input_tokens if last.total_token_count else output_tokens, calls=1
    )
