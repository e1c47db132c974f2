"""Runs coroutines from synchronous code and blocking calls from async code, without hanging on a stuck agent.

The standard pool is bounded and is joined at exit, so one call that never returns would starve the other cases and
then hang the process. These threads are daemons, and there is always one free.
"""

import asyncio
import contextvars
import functools
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")

_GRACE_SECONDS = 2.0


class Exited(RuntimeError):
    """The user's code called sys.exit. This replaces the SystemExit, which would end the whole run."""

    def __init__(self, request: SystemExit) -> None:
        super().__init__(f"sys.exit({request.code!r}) was called")


class DaemonExecutor(ThreadPoolExecutor):
    """An executor that runs each call in a new daemon thread, so a stuck call blocks neither others nor exit."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(_safe_for_future(error))

        threading.Thread(target=work, daemon=True, name="adk-edd-worker").start()
        return future


async def in_thread(function: Callable[[], T]) -> T:
    """Run a blocking function in a daemon thread, with the current context variables, and return its result."""
    return await asyncio.wrap_future(DaemonExecutor().submit(contextvars.copy_context().run, function))


def _safe_for_future(error: BaseException) -> Exception:
    """Convert an exception to one that an asyncio future can safely hold."""
    if isinstance(error, SystemExit):
        return Exited(error)
    return error if isinstance(error, Exception) and not isinstance(error, StopIteration) else RuntimeError(repr(error))


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a new event loop, then cancel the tasks that it left and wait briefly for them."""
    runner = asyncio.Runner()
    loop = runner.get_loop()
    loop.set_default_executor(DaemonExecutor())
    try:
        return runner.run(work)
    finally:
        if pending := asyncio.all_tasks(loop):
            for task in pending:
                task.cancel()
            loop.run_until_complete(asyncio.wait(pending, timeout=_GRACE_SECONDS))
        if not asyncio.all_tasks(loop):  # Closing would wait forever for a task that ignores its cancellation.
            runner.close()


P = ParamSpec("P")

# A thread's loops outlive the call, since a model's HTTP client works only on the loop that first used it.
_thread_local = threading.local()


def make_sync(function: Callable[P, Coroutine[Any, Any, T]], name: str) -> Callable[P, T]:
    """Return a blocking version of an async function, named `name`."""

    @functools.wraps(function)
    def wait(*args: P.args, **kwargs: P.kwargs) -> T:
        __tracebackhide__ = True
        return wait_for(function(*args, **kwargs))

    wait.__name__ = wait.__qualname__ = name
    return wait


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine and return its result. This also works where an event loop is running, as in a notebook."""
    __tracebackhide__ = True
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        future = None
    else:
        future = asyncio.run_coroutine_threadsafe(coroutine, _background_loop())
    if future is None:
        return _runner().run(coroutine, context=contextvars.copy_context())
    try:
        return future.result()
    finally:
        future.cancel()  # An interrupted notebook cell must stop making paid model calls.


def _runner() -> asyncio.Runner:
    if not hasattr(_thread_local, "runner"):
        _thread_local.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        weakref.finalize(threading.current_thread(), _thread_local.runner.get_loop().close)
    runner: asyncio.Runner = _thread_local.runner
    return runner


def _background_loop() -> asyncio.AbstractEventLoop:
    if not hasattr(_thread_local, "background_loop"):
        _thread_local.background_loop = asyncio.new_event_loop()
        threading.Thread(target=_thread_local.background_loop.run_forever, daemon=True, name="adk-edd-loop").start()
    loop: asyncio.AbstractEventLoop = _thread_local.background_loop
    return loop
