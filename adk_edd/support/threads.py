"""Threads and an event loop that end when the run does, whatever the agent has left running.

The standard pool is bounded and is joined at exit, so one call that never returns would starve the other cases and
then hang the process. These threads are daemons, and there is always one free.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_GRACE_SECONDS = 2.0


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


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    runner = asyncio.Runner()
    loop = runner.get_loop()
    loop.set_default_executor(DaemonExecutor())
    try:
        return runner.run(work)
    finally:
        if left := asyncio.all_tasks(loop):
            for task in left:
                task.cancel()
            loop.run_until_complete(asyncio.wait(left, timeout=_GRACE_SECONDS))
        if not asyncio.all_tasks(loop):  # closing would wait for ever on a task that ignores its cancellation
            runner.close()
