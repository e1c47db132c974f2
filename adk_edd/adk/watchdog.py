"""The time limit, for code that blocks the event loop's own thread.

Plain tools run on other threads. A callback, or an async tool that both awaits and blocks, cannot be moved, and while
it blocks no timer fires. So a thread signals the main one, which stops the other cases' clocks, and interrupts the
blocking case when its time is up.
"""

import asyncio
import contextlib
import signal
import threading
import time
from collections.abc import Iterator

from adk_edd.adk.probe import PROBE, Probe

_TICK = 0.1
_STALL = 0.3

running: dict[int, Probe] = {}


class _Watchdog:
    def __init__(self) -> None:
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._beat = self._credited = time.monotonic()
        self.stopped = threading.Event()

    def watch(self) -> None:
        while not self.stopped.wait(_TICK):
            # A loop that is not running, as between pytest's tests, is not blocked.
            if self._loop.is_running():
                with contextlib.suppress(RuntimeError):
                    self._loop.call_soon_threadsafe(self._note_beat)
                if running and time.monotonic() - self._beat > _STALL:
                    signal.pthread_kill(self._thread, signal.SIGURG)

    def on_signal(self, *_: object) -> None:
        now, blocker = time.monotonic(), PROBE.get()  # a handler runs in the context that it interrupts
        lost, self._credited = now - max(self._beat, self._credited), now
        for probe in list(running.values()):
            if probe is not blocker:
                probe.note_wait(min(lost, now - probe.started))
        if blocker is not None and id(blocker) in running and blocker.time_left < 0:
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
