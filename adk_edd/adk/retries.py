"""Asking a model at a pace that its provider allows, and again when it is busy or down."""

import asyncio
import contextlib
import math
import os
import random
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from adk_edd.core.errors import CannotJudge, describe
from adk_edd.core.text import clip, counted

T = TypeVar("T")

ATTEMPTS = 5
LONGEST_DELAY = 300.0
# After this many calls in a row have used up their retries, the provider is down and waiting helps nobody.
_OUTAGE_AFTER = 4
_POLL_SECONDS = 0.02
_RETRY_INFO = re.compile(r"retryDelay\W+([\d.]+)s")  # google.rpc.RetryInfo, in the error's details
_SPENT_FOR_TODAY = re.compile(r"quotaId\W+\w*PerDay|insufficient_quota")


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


async def call_with_retries(
    request: Callable[[], Awaitable[T]],
    model: str,
    rpm: float | None = None,
    on_wait: Callable[[float], None] = lambda seconds: None,
) -> T:
    pace = _paces.setdefault(asyncio.get_running_loop(), {}).setdefault(model, _Pace())
    attempts = strikes = 0
    successes = pace.successes
    while True:
        began = await pace.wait_for_turn(rpm, on_wait)
        attempts += 1
        pace.active += 1
        try:
            reply = await request()
        except Exception as error:
            asked, is_quota = _retry_delay(error), status_code(error) == 429
            passing = _may_pass(error) and (asked or 0) <= LONGEST_DELAY
            if is_quota and passing:
                pace.slow_down(began, asked)
            # While other calls get through, a 429 is a queue and no outage.
            strikes, successes = strikes + (not is_quota or successes == pace.successes), pace.successes
            if not passing or strikes == ATTEMPTS or pace.given_up >= _OUTAGE_AFTER:
                pace.given_up += passing
                message = f"the model {model} failed after {counted(attempts, 'attempt')}: {describe(error)}"
                raise CannotJudge(clip(" ".join(message.split()), 700)) from error
        else:
            pace.successes, pace.given_up, pace.limit = pace.successes + 1, 0, pace.limit + 1 / pace.limit
            return reply
        finally:
            pace.active -= 1
        back_off = float(os.environ.get("ADK_EDD_RETRY_SECONDS", "1")) * 2 ** max(strikes - 1, 0)
        await _sleep(asked if asked is not None else back_off * random.uniform(1, 1.25), on_wait)


async def _sleep(seconds: float, on_wait: Callable[[float], None]) -> None:
    on_wait(seconds)
    await asyncio.sleep(seconds)


def status_code(error: BaseException) -> int | None:
    """google-genai calls it `code`; openai, anthropic and litellm call it `status_code`."""
    codes = (getattr(error, name, None) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int)), None)


def _may_pass(error: BaseException) -> bool:
    if (code := status_code(error)) is not None:
        return (code in (408, 429) or code >= 500) and not _SPENT_FOR_TODAY.search(str(error))
    # By name, as each provider's client brings its own HTTP library.
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    return any(word in kinds for word in ("Connection", "Timeout", "TransportError"))


def _retry_delay(error: BaseException) -> float | None:
    if found := _RETRY_INFO.search(str(error)):
        return float(found[1])
    header: Any = getattr(getattr(error, "response", None), "headers", {}).get("retry-after")
    with contextlib.suppress(TypeError, ValueError):
        return max(0.0, float(header))
    with contextlib.suppress(TypeError, ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
