"""Protects a test run from agent code that blocks the event loop, calls `sys.exit` or starts threads.

ADK lets a synchronous tool or a callback block the loop's thread. Meanwhile no timer fires and no other test case makes
progress. So the other cases' clocks are paused, and a watchdog thread signals the main thread, which interrupts the
blocking case when its time is up.

ADK runs callbacks and nodes in separate tasks, and asyncio lets a task's SystemExit end the whole loop. With
`sys.exit(0)`, that would look like a passing run.

A `Probe` holds the settings and observations of the test case that is running. `PROBE` and `ENCLOSING_CALL` are context
variables for that case and for the tool call in progress. Hooks are the temporary patches through which tools are
mocked.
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
from adk_edd.targets.local.interception.hooks import hook_class, keep_hooks_installed
from adk_edd.targets.local.probe import ENCLOSING_CALL, PROBE, Probe

_POLL_SECONDS = 0.1
_STALL_SECONDS = 0.3
_GRACE_SECONDS = 1.0  # Code that catches its interruption and keeps blocking is cancelled after this long.
_POOL_SIZE = 1024  # This is only the key of the pool in ADK's cache. Our pool has no size limit.

_running: dict[int, tuple[Probe, int]] = {}  # This holds each running case with the id of its thread.


@contextlib.contextmanager
def catch_sys_exit() -> Iterator[None]:
    """Within this, a new task that calls `sys.exit` raises an ordinary exception instead."""
    loop = asyncio.get_running_loop()
    previous = loop.get_task_factory()

    def create(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
        guarded = _ExitCatcher(coroutine).run()
        return previous(loop, guarded, **options) if previous else asyncio.Task(guarded, loop=loop, **options)

    loop.set_task_factory(create)
    try:
        yield
    finally:
        loop.set_task_factory(previous)


class _ExitCatcher:
    __slots__ = ("_unstarted",)

    def __init__(self, coroutine: Any) -> None:
        self._unstarted = coroutine

    def __del__(self) -> None:
        # The task was cancelled before it started, and Python would warn of a coroutine that was never awaited.
        if self._unstarted is not None:
            self._unstarted.close()

    async def run(self) -> Any:
        coroutine, self._unstarted = self._unstarted, None
        try:
            return await coroutine
        except SystemExit as request:
            raise Exited(request) from None


@contextlib.contextmanager
def track_time_limit(probe: Probe) -> Iterator[None]:
    """Register a case as running, so that its time limit is enforced and its clock pauses while another blocks."""
    _running[id(probe)] = probe, threading.get_ident()
    try:
        yield
    finally:
        del _running[id(probe)]


def tool_threads(request: Request) -> ToolThreadPoolConfig | None:
    """Return the ADK setting that runs tools in daemon threads, or None if that is off or this ADK lacks it."""
    if not request.tool_threads or TOOL_THREAD_POOLS is None:
        return None
    # ADK's own pool would keep the process alive for a tool that never returns.
    TOOL_THREAD_POOLS.setdefault(asyncio.get_running_loop(), {}).setdefault(_POOL_SIZE, DaemonExecutor())
    return ToolThreadPoolConfig(max_workers=_POOL_SIZE)


async def call_as_adk_does(probe: Probe, function: Callable[..., Any], args: dict[str, Any]) -> Any:
    """Call a tool's or mock's function where ADK would: on the event loop, or in a thread with --tool-threads."""
    if probe.request.tool_threads and TOOL_THREAD_POOLS is None and not is_async_callable(function):
        return await in_thread(partial(function, **args))
    if probe.request.tool_threads or is_async_callable(function):
        return await invoke_callable(function, args)

    def blocking(**args: Any) -> Any:
        began = time.monotonic()
        try:
            return function(**args)
        finally:
            _pause_other_clocks(probe, began)

    return await invoke_callable(blocking, args)


def watch_threads() -> None:
    """Make new threads and thread pool jobs inherit the current test case.

    A thread starts with no context variables, so an agent that ran on one would otherwise escape its mocks.
    """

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
            with keep_hooks_installed():  # The thread may outlive the run, and must not reach a real tool then either.
                return function(*args, **kwargs)
        finally:
            PROBE.reset(tokens[0])
            ENCLOSING_CALL.reset(tokens[1])

    return run


def _pause_other_clocks(blocker: Probe | None, since: float) -> None:
    for probe, thread in list(_running.values()):
        if probe is not blocker and thread == threading.get_ident():
            probe.note_blocked(since)


class _Watchdog:
    def __init__(self) -> None:
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._last_heartbeat = time.monotonic()
        self.stopped = threading.Event()

    def watch(self) -> None:
        while not self.stopped.wait(_POLL_SECONDS):
            # A loop that is not running, as between pytest's tests, is not blocked.
            if self._loop.is_running():
                with contextlib.suppress(RuntimeError):
                    self._loop.call_soon_threadsafe(self._note_heartbeat)
                if _running and time.monotonic() - self._last_heartbeat > _STALL_SECONDS:
                    signal.pthread_kill(self._thread, signal.SIGURG)

    def on_signal(self, *_: object) -> None:
        blocker = PROBE.get()  # A signal handler runs in the context of the code that it interrupts.
        _pause_other_clocks(blocker, self._last_heartbeat)
        if blocker is not None and id(blocker) in _running and blocker.time_left < 0:
            if blocker.time_left < -_GRACE_SECONDS and blocker.trace.error is not None:
                raise asyncio.CancelledError  # An `except Exception` in the agent does not catch this.
            blocker.abandon("environment", blocker.timeout_message)

    def _note_heartbeat(self) -> None:
        self._last_heartbeat = time.monotonic()


@contextlib.contextmanager
def watchdog() -> Iterator[None]:
    """Within this block, interrupt a case that blocks the event loop past its time limit.

    It does nothing outside the main thread, or on a system without SIGURG.
    """
    if not hasattr(signal, "SIGURG") or threading.current_thread() is not threading.main_thread():
        yield
        return
    monitor = _Watchdog()
    # Nothing else uses this signal, and a stray one is ignored.
    previous = signal.signal(signal.SIGURG, monitor.on_signal)
    threading.Thread(target=monitor.watch, daemon=True, name="adk-edd-watchdog").start()
    try:
        yield
    finally:
        monitor.stopped.set()
        signal.signal(signal.SIGURG, previous)
