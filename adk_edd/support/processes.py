"""Spreading batches of work over the processor's cores."""

import asyncio
import gc
import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from typing import Any, Self, TypeVar

from adk_edd.support.errors import CannotJudge
from adk_edd.support.threads import wait_for

T = TypeVar("T")
R = TypeVar("R")

BATCH_SIZE = 100
_ITEMS_FOR_A_PROCESS = 500  # A new process needs seconds to load ADK, which fewer items would not repay.


def process_count(items: int, asked: int | None) -> int:
    """Return how many processes to use for this many items. `asked` is the user's choice, if any."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(asked, items) if asked else min(cores, items // _ITEMS_FOR_A_PROCESS))


def batches_of(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Cut the items into batches, in order."""
    return (items[start : start + BATCH_SIZE] for start in range(0, len(items), BATCH_SIZE))


class Workers:
    """A pool of worker processes. With a count of one, the work is done in this process instead."""

    def __init__(self, count: int, preload: str) -> None:
        """Each worker imports the module `preload` as it starts."""
        self.count, self._pool = count, None
        if count > 1:
            # Forking is not safe once a library has started a thread, and Windows cannot do it.
            self._pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _set_up_worker, (preload,))
            for _ in range(count):  # The pool starts a process only when there is work for it.
                self._pool.submit(int)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    async def map(self, function: Callable[[T], Coroutine[Any, Any, R]], batches: Iterable[T]) -> AsyncIterator[R]:
        """Yield the function's result for each batch, in order. All three must be picklable.

        Only a few batches are under way at a time, so memory use stays flat.
        """
        pending: deque[asyncio.Future[R]] = deque()
        try:
            for batch in batches:
                if self._pool is None:
                    yield await function(batch)
                    await asyncio.sleep(0)  # This lets Ctrl-C through.
                    continue
                pending.append(asyncio.wrap_future(self._pool.submit(_call, function, batch)))
                if len(pending) > 2 * self.count:
                    yield await pending.popleft()
            while pending:
                yield await pending.popleft()
        except BrokenProcessPool:
            raise CannotJudge("a worker process died, perhaps for lack of memory. Try fewer --processes.") from None
        finally:
            for future in pending:
                future.cancel()


def _set_up_worker(preload: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    threading.Thread(target=_exit_with_the_parent, daemon=True).start()
    logging.disable(logging.CRITICAL)
    warnings.showwarning = lambda *args, **kwargs: None
    gc.set_threshold(50_000, 20, 20)  # Loading ADK makes millions of objects that live to the end.
    import_module(preload)
    gc.freeze()


def _exit_with_the_parent() -> None:
    """End this worker if its parent is killed, since it would otherwise wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(function: Callable[[T], Coroutine[Any, Any, R]], batch: T) -> R:
    return wait_for(function(batch))
