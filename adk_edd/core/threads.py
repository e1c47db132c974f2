"""Blocking work, off the event loop.

The standard pool is bounded and is joined at exit, so one tool that never returns would starve the other cases and
then hang the process. These threads are daemons, and there is always one free.
"""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_MOMENT = 0.002
_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_idle = threading.Semaphore(0)


class Exited(RuntimeError):
    """The user's code called sys.exit. As SystemExit it would end the whole run."""

    def __init__(self, request: SystemExit) -> None:
        super().__init__(f"sys.exit({request.code!r}) was called")


async def in_thread(function: Callable[[], T]) -> T:
    context, outcome = contextvars.copy_context(), Future[T]()
    outcome.set_running_or_notify_cancel()

    def job() -> None:
        try:
            result = context.run(function)
        except BaseException as error:
            _idle.release()
            outcome.set_exception(_carriable(error))
        else:
            _idle.release()
            outcome.set_result(result)

    if not _idle.acquire(blocking=False):
        threading.Thread(target=_serve, daemon=True, name="adk-edd-worker").start()
    _jobs.put(job)
    # Most tools and checks return at once. Waiting here costs less than sharing the interpreter with the loop.
    with contextlib.suppress(TimeoutError):
        outcome.exception(timeout=_MOMENT)
    return outcome.result() if outcome.done() else await asyncio.wrap_future(outcome)


def _carriable(error: BaseException) -> Exception:
    if isinstance(error, SystemExit):
        return Exited(error)
    return error if isinstance(error, Exception) and not isinstance(error, StopIteration) else RuntimeError(repr(error))


def _serve() -> None:
    while True:
        _jobs.get()()
