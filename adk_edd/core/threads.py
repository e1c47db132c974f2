"""Blocking work, off the event loop.

The standard pool is bounded and is joined at exit, so one tool that never returns would starve the other cases and
then hang the process. These threads are daemons, and there is always one free.
"""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_idle = threading.Semaphore(0)


class Exited(RuntimeError):
    """The user's code called sys.exit. As SystemExit it would end the whole run."""

    def __init__(self, request: SystemExit) -> None:
        super().__init__(f"sys.exit({request.code!r}) was called")


async def in_thread(function: Callable[[], T]) -> T:
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()
    context = contextvars.copy_context()

    def deliver(setter: Callable[[Any], None], outcome: Any) -> None:
        if not future.done():
            setter(outcome)

    def job() -> None:
        outcome: tuple[Callable[[Any], None], Any]
        try:
            outcome = future.set_result, context.run(function)
        except SystemExit as request:
            outcome = future.set_exception, Exited(request)
        except BaseException as error:
            carriable = isinstance(error, Exception) and not isinstance(error, StopIteration)
            outcome = future.set_exception, error if carriable else RuntimeError(repr(error))
        _idle.release()
        with contextlib.suppress(RuntimeError):  # the loop has closed: nobody waits any more
            loop.call_soon_threadsafe(deliver, *outcome)

    if not _idle.acquire(blocking=False):
        threading.Thread(target=_serve, daemon=True, name="adk-edd-worker").start()
    _jobs.put(job)
    return await future


def _serve() -> None:
    while True:
        _jobs.get()()
