"""Asking a model again when its provider is busy or down."""

import asyncio
import os
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from adk_edd.core.errors import CannotJudge, describe
from adk_edd.core.text import clip, counted

T = TypeVar("T")

ATTEMPTS = 5
# After this many calls in a row have used up their retries, the provider is down and waiting helps nobody.
_OUTAGE_AFTER = 4


class Retrier:
    """One for each run, shared by its cases."""

    def __init__(self) -> None:
        self._first_delay = float(os.environ.get("ADK_EDD_RETRY_SECONDS", "1"))
        self._given_up = 0

    async def call(self, request: Callable[[], Awaitable[T]], model: str, on_wait: Callable[[float], None]) -> T:
        attempt = 0
        while True:
            attempt += 1
            try:
                reply = await request()
            except CannotJudge:
                raise
            except Exception as error:
                passing = _may_pass(error)
                if not passing or attempt == ATTEMPTS or self._given_up >= _OUTAGE_AFTER:
                    self._given_up += passing
                    message = f"the model {model} failed after {counted(attempt, 'attempt')}: {describe(error)}"
                    raise CannotJudge(clip(" ".join(message.split()), 700)) from error
                delay = self._first_delay * 2 ** (attempt - 1) * random.uniform(1, 1.25)
                on_wait(delay)
                await asyncio.sleep(delay)
            else:
                self._given_up = 0
                return reply


def status_code(error: BaseException) -> int | None:
    """google-genai calls it `code`; openai, anthropic and litellm call it `status_code`."""
    codes = (getattr(error, name, None) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int)), None)


def _may_pass(error: BaseException) -> bool:
    if (code := status_code(error)) is not None:
        return code in (408, 429) or code >= 500
    # By name, as each provider's client brings its own HTTP library.
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    return any(word in kinds for word in ("Connection", "Timeout", "TransportError"))
