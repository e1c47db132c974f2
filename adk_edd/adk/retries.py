"""Asking a model at a pace that its provider allows, and again when it is busy or down."""

import asyncio
import math
import os
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

from adk_edd.adk.failures import read_failure
from adk_edd.core.errors import CannotJudge
from adk_edd.core.text import counted

T = TypeVar("T")

ATTEMPTS = 5
LONGEST_DELAY = 300.0
# After this many calls in a row have used up their retries, the provider is down and waiting helps nobody.
_OUTAGE_AFTER = 4
_POLL_SECONDS = 0.02
_QUOTA_SECONDS = 60  # a quota that names no delay is by the minute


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
    second = float(os.environ.get("ADK_EDD_RETRY_SECONDS", "1"))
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
