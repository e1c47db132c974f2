"""Waiting for a coroutine from plain code, even where an event loop already runs, as in a notebook."""

import asyncio
import contextvars
import threading
import weakref
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

# A thread's loops outlive the call, since a model's HTTP client works only on the loop that first used it.
_own = threading.local()


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    __tracebackhide__ = True
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        future = None
    else:
        future = asyncio.run_coroutine_threadsafe(coroutine, _side_loop())
    if future is None:
        return _runner().run(coroutine, context=contextvars.copy_context())
    try:
        return future.result()
    finally:
        future.cancel()  # an interrupted cell must stop spending


def _runner() -> asyncio.Runner:
    if not hasattr(_own, "runner"):
        _own.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        weakref.finalize(threading.current_thread(), _own.runner.get_loop().close)
    runner: asyncio.Runner = _own.runner
    return runner


def _side_loop() -> asyncio.AbstractEventLoop:
    if not hasattr(_own, "side_loop"):
        _own.side_loop = asyncio.new_event_loop()
        threading.Thread(target=_own.side_loop.run_forever, daemon=True, name="adk-edd-loop").start()
    loop: asyncio.AbstractEventLoop = _own.side_loop
    return loop
