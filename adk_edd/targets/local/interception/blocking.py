"""Code that blocks the event loop's thread, as ADK lets a plain tool or a callback do.

While it blocks, no timer fires and no other case moves. So the others' clocks stop, and a thread signals the main one,
which interrupts the blocking case when its time is up.

ADK runs callbacks and nodes in tasks of their own, and asyncio lets a task's SystemExit end the whole loop: with
`sys.exit(0)`, as a green run.
"""

import asyncio
import contextlib
import contextvars
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from google.adk.agents.run_config import ToolThreadPoolConfig

from adk_edd.adk.compat import TOOL_THREAD_POOLS, invoke_callable, is_async_callable
from adk_edd.model.request import Request
from adk_edd.support.threads import DaemonExecutor, Exited, in_thread
from adk_edd.targets.local.interception.hooks import hook_class, hooks_stay_on
from adk_edd.targets.local.probe import ENCLOSING_CALL, PROBE, Probe

_TICK = 0.1
_STALL = 0.3
_PATIENCE = 1.0  # with code that catches its interruption, and goes on blocking
_POOL_SIZE = 1024  # only a key: our pool has no bound

_running: dict[int, tuple[Probe, int]] = {}  # with the id of its thread


@contextlib.contextmanager
def contain_exits() -> Iterator[None]:
    """Within this, a new task that calls `sys.exit` raises an ordinary exception instead."""
    loop = asyncio.get_running_loop()
    previous = loop.get_task_factory()

    def create(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
        guarded = _Guarded(coroutine).run()
        return previous(loop, guarded, **options) if previous else asyncio.Task(guarded, loop=loop, **options)

    loop.set_task_factory(create)
    try:
        yield
    finally:
        loop.set_task_factory(previous)


class _Guarded:
    __slots__ = ("_unstarted",)

    def __init__(self, coroutine: Any) -> None:
        self._unstarted = coroutine

    def __del__(self) -> None:
        if self._unstarted is not None:  # its task was cancelled first, and Python would warn of that
            self._unstarted.close()

    async def run(self) -> Any:
        coroutine, self._unstarted = self._unstarted, None
        try:
            return await coroutine
        except SystemExit as request:
            raise Exited(request) from None


@contextlib.contextmanager
def on_the_clock(probe: Probe) -> Iterator[None]:
    _running[id(probe)] = probe, threading.get_ident()
    try:
        yield
    finally:
        del _running[id(probe)]


def tool_threads(request: Request) -> ToolThreadPoolConfig | None:
    if not request.tool_threads or TOOL_THREAD_POOLS is None:
        return None
    # ADK's own pool would keep the process alive for a tool that never returns.
    TOOL_THREAD_POOLS.setdefault(asyncio.get_running_loop(), {}).setdefault(_POOL_SIZE, DaemonExecutor())
    return ToolThreadPoolConfig(max_workers=_POOL_SIZE)


async def call_as_adk_does(probe: Probe, function: Callable[..., Any], args: dict[str, Any]) -> Any:
    if probe.request.tool_threads and TOOL_THREAD_POOLS is None and not is_async_callable(function):
        return await in_thread(partial(function, **args))
    if probe.request.tool_threads or is_async_callable(function):
        return await invoke_callable(function, args)

    def blocking(**args: Any) -> Any:
        began = time.monotonic()
        try:
            return function(**args)
        finally:
            _stop_other_clocks(probe, began)

    return await invoke_callable(blocking, args)


def watch_threads() -> None:
    """A thread starts with no context, so an agent that the user's code ran on one would be outside its case."""

    def submit(probe: Probe, pool: Any, original: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A pool's own threads go on to serve other cases, so they start outside this one.
        return contextvars.Context().run(original, _in_this_case(function), *args, **kwargs)

    def start(probe: Probe, thread: Any, original: Callable[[], None]) -> None:
        thread.run = _in_this_case(thread.run)
        original()

    hook_class(ThreadPoolExecutor, "submit", submit)
    hook_class(threading.Thread, "start", start)


def _in_this_case(function: Callable[..., Any]) -> Callable[..., Any]:
    probe, call = PROBE.get(), ENCLOSING_CALL.get()

    def run(*args: Any, **kwargs: Any) -> Any:
        tokens = PROBE.set(probe), ENCLOSING_CALL.set(call)
        try:
            with hooks_stay_on():  # it may outlive the run, and must reach no real tool then either
                return function(*args, **kwargs)
        finally:
            PROBE.reset(tokens[0])
            ENCLOSING_CALL.reset(tokens[1])

    return run


def _stop_other_clocks(blocker: Probe | None, since: float) -> None:
    for probe, thread in list(_running.values()):
        if probe is not blocker and thread == threading.get_ident():
            probe.note_blocked(since)


class _Watchdog:
    def __init__(self) -> None:
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._beat = time.monotonic()
        self.stopped = threading.Event()

    def watch(self) -> None:
        while not self.stopped.wait(_TICK):
            # A loop that is not running, as between pytest's tests, is not blocked.
            if self._loop.is_running():
                with contextlib.suppress(RuntimeError):
                    self._loop.call_soon_threadsafe(self._note_beat)
                if _running and time.monotonic() - self._beat > _STALL:
                    signal.pthread_kill(self._thread, signal.SIGURG)

    def on_signal(self, *_: object) -> None:
        blocker = PROBE.get()  # a handler runs in the context that it interrupts
        _stop_other_clocks(blocker, self._beat)
        if blocker is not None and id(blocker) in _running and blocker.time_left < 0:
            if blocker.time_left < -_PATIENCE and blocker.trace.error is not None:
                raise asyncio.CancelledError  # `except Exception` does not catch this
            blocker.abandon("environment", blocker.out_of_time)

    def _note_beat(self) -> None:
        self._beat = time.monotonic()


@contextlib.contextmanager
def watchdog() -> Iterator[None]:
    if not hasattr(signal, "SIGURG") or threading.current_thread() is not threading.main_thread():
        yield
        return
    dog = _Watchdog()
    previous = signal.signal(signal.SIGURG, dog.on_signal)  # nothing else uses it, and a stray one is ignored
    threading.Thread(target=dog.watch, daemon=True, name="adk-edd-watchdog").start()
    try:
        yield
    finally:
        dog.stopped.set()
        signal.signal(signal.SIGURG, previous)
