"""Keeping an agent's `sys.exit` inside its case.

ADK runs callbacks and nodes in tasks of their own, and asyncio lets a task's SystemExit end the whole loop: with
`sys.exit(0)`, as a green run.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from adk_edd.core.threads import Exited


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
