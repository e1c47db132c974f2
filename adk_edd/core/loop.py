"""An event loop that ends when its work does, whatever the agent has left running."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
_GRACE_SECONDS = 2.0


class _DaemonExecutor(ThreadPoolExecutor):
    """For `asyncio.to_thread`: the standard pool would wait at exit for a call that never returns."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    runner = asyncio.Runner()
    loop = runner.get_loop()
    loop.set_default_executor(_DaemonExecutor())
    try:
        return runner.run(work)
    finally:
        if left := asyncio.all_tasks(loop):
            for task in left:
                task.cancel()
            loop.run_until_complete(asyncio.wait(left, timeout=_GRACE_SECONDS))
        if not asyncio.all_tasks(loop):  # closing would wait for ever on a task that ignores its cancellation
            runner.close()
