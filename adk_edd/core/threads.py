"""Blocking work, off the event loop.

The standard pool is bounded and is joined at exit, so one call that never returns would starve the other cases and
then hang the process. These threads are daemons, and there is always one free.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class Exited(RuntimeError):
    """The user's code called sys.exit. As SystemExit it would end the whole run."""

    def __init__(self, request: SystemExit) -> None:
        super().__init__(f"sys.exit({request.code!r}) was called")


class DaemonExecutor(ThreadPoolExecutor):
    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(_carriable(error))

        threading.Thread(target=work, daemon=True, name="adk-edd-worker").start()
        return future


async def in_thread(function: Callable[[], T]) -> T:
    return await asyncio.wrap_future(DaemonExecutor().submit(contextvars.copy_context().run, function))


def _carriable(error: BaseException) -> Exception:
    if isinstance(error, SystemExit):
        return Exited(error)
    return error if isinstance(error, Exception) and not isinstance(error, StopIteration) else RuntimeError(repr(error))
