"""Asking a model: at a pace that its provider allows, again when waiting can cure a failure, and at what cost."""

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

from adk_edd.adk.events import parts_of, reason_in_full, reason_of
from adk_edd.model.trace import Usage
from adk_edd.support.errors import CannotJudge, describe
from adk_edd.support.text import clip, counted

_OUT_OF_CREDIT = "insufficient_quota"
_RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo"

T = TypeVar("T")

ATTEMPTS = 5
LONGEST_DELAY = 300.0
# After this many calls in a row have used up their retries, the provider is down and waiting helps nobody.
_OUTAGE_AFTER = 4
_POLL_SECONDS = 0.02
_QUOTA_SECONDS = 60  # a quota that names no delay is by the minute

# Some model classes report a provider's failure as a reply instead of raising.
_FAILURE_CODES = {"RESOURCE_EXHAUSTED": 429, "INTERNAL": 500, "UNAVAILABLE": 503, "DEADLINE_EXCEEDED": 504}
_FAILURE_CODES |= {"PUP_LIMITED_DISABLED": 403}  # a finish reason of Gemini's that is about the account, not the reply
_UNEXPLAINED = 502
_ABOUT_THE_REPLY = {reason.value for reason in (*types.FinishReason, *types.BlockedReason)}


@dataclass(frozen=True, slots=True)
class Failure:
    status: int | None
    may_pass: bool
    delay: float | None  # the provider's own
    parameter: str | None  # of the request, which the provider refused
    cause: str


def read_failure(error: BaseException) -> Failure:
    body = _body(error)
    status = _status(error, body)
    details = _mappings(body.get("details"))
    quotas = [str(v["quotaId"]) for item in details for v in _mappings(item.get("violations")) if "quotaId" in v]
    if status is None:
        # By the names of its classes, as each provider's client brings its own HTTP library.
        kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
        may_pass = any(word in kinds for word in ("Connection", "Timeout", "TransportError"))
    else:
        spent = _OUT_OF_CREDIT in (body.get("code"), body.get("type")) or any("PerDay" in quota for quota in quotas)
        may_pass = (status in (408, 429) or status >= 500) and not spent
    cause = describe(error)
    if body.get("message"):  # each client leaves another part of the body out of its own text
        labels = dict.fromkeys(map(str, filter(None, [status, *map(body.get, ("status", "type", "code")), *quotas])))
        cause = f"{' '.join(labels) or type(error).__name__}: {body['message']}"
    cause = " ".join([clip(" ".join(cause.split()), 600), *getattr(error, "__notes__", ())])
    return Failure(status, may_pass, _delay(error, details), body.get("param"), cause)


def _body(error: BaseException) -> dict[str, Any]:
    """google-genai keeps the JSON in `details`; its Interactions client, openai and anthropic keep it in `body`."""
    body = getattr(error, "body", None) or getattr(error, "details", None)
    if not body:  # LiteLLM keeps it nowhere but inside its message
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
    """An error in the middle of a stream has its status only in the body."""
    of_response = getattr(getattr(error, "response", None), "status_code", None)
    codes = getattr(error, "status_code", None), getattr(error, "code", None), of_response, body.get("code")
    return next((code for code in codes if isinstance(code, int)), None)


def _delay(error: BaseException, details: list[dict[str, Any]]) -> float | None:
    for detail in details:
        if detail.get("@type") == _RETRY_INFO:
            with contextlib.suppress(ValueError):
                return float(str(detail.get("retryDelay")).removesuffix("s")) + 1  # Gemini rounds down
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
class _Pace:
    """Of one model. Its concurrency halves on a 429, and grows back by one for each round of successes."""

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
        if began > self.last_cut:  # the other 429s of the same burst say nothing new
            self.limit, self.last_cut = max(1.0, min(self.limit, self.active) / 2), time.monotonic()
        self.not_before = max(self.not_before, time.monotonic() + (delay or 0))


# By model, so that an agent and a judge that share a quota share a pace.
_paces: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, _Pace]] = WeakKeyDictionary()


def first_wait() -> float:
    """Return the seconds to wait before a first retry. Each later wait is twice as long."""
    return float(os.environ.get("ADK_EDD_RETRY_SECONDS", "1"))


async def call_with_retries(
    request: Callable[[], Awaitable[T]],
    model: str,
    rpm: float | None = None,
    on_wait: Callable[[float], None] = lambda seconds: None,
) -> T:
    pace = _paces.setdefault(asyncio.get_running_loop(), {}).setdefault(model, _Pace())
    second = first_wait()
    attempts = strikes = 0
    waited = 0.0
    successes = pace.successes
    while True:
        began = await pace.wait_for_turn(rpm, on_wait)
        attempts += 1
        pace.active += 1
        try:
            reply = await request()
        except Exception as error:
            failure = read_failure(error)
            is_quota = failure.status == 429
            passing = failure.may_pass and (failure.delay or 0) <= LONGEST_DELAY
            if is_quota and passing:
                pace.slow_down(began, failure.delay)
            strikes += 1
            if is_quota and successes != pace.successes:  # while other calls get through, it is a queue and no outage
                strikes, waited = 1, 0.0
            successes = pace.successes
            used_up = strikes >= ATTEMPTS and (not is_quota or waited >= _QUOTA_SECONDS * second)
            if not passing or used_up or pace.given_up >= _OUTAGE_AFTER:
                pace.given_up += passing
                tried = counted(attempts, "attempt")
                raise CannotJudge(f"the model {model} failed after {tried}: {failure.cause}") from error
        else:
            pace.successes, pace.given_up, pace.limit = pace.successes + 1, 0, pace.limit + 1 / pace.limit
            return reply
        finally:
            pace.active -= 1
        wait = max(failure.delay or 0, second * 2 ** (strikes - 1) * random.uniform(1, 1.25))
        waited += wait
        await _sleep(wait, on_wait)


async def _sleep(seconds: float, on_wait: Callable[[float], None]) -> None:
    on_wait(seconds)
    await asyncio.sleep(seconds)


class ProviderFailure(RuntimeError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


async def collect(replies: AsyncGenerator[LlmResponse, None]) -> list[LlmResponse]:
    collected = [reply async for reply in replies]
    for reply in collected:
        if reply.error_code and (status := _status_of(str(reason_of(reply)), reply)):
            raise ProviderFailure(status, reason_in_full(reply))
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
    return _UNEXPLAINED if reply.finish_reason == types.FinishReason.OTHER and not parts_of(reply.content) else None


def _says_nothing(reply: LlmResponse) -> bool:
    """What ADK makes of a cancelled interaction, and of a body that is no reply at all."""
    if parts_of(reply.content) or reply.finish_reason or reply.error_code:
        return False
    return bool(reply.interaction_id) or not (reply.usage_metadata or reply.model_version)


def usage_of(replies: Iterable[LlmResponse]) -> Usage:
    counts = [reply.usage_metadata for reply in replies if reply.usage_metadata]
    if not counts:
        return Usage(calls=1, unreported=1)
    last = counts[-1]  # a streamed reply carries running totals
    sent = (last.prompt_token_count or 0) + (last.tool_use_prompt_token_count or 0)
    made = (last.candidates_token_count or 0) + (last.thoughts_token_count or 0)
    # Gemini counts thinking apart from the output and OpenAI within it; the total settles which.
    return Usage(sent, last.total_token_count - sent if last.total_token_count else made, calls=1)
