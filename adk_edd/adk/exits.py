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
        guarded = _guard(coroutine)
        task = previous(loop, guarded, **options) if previous else asyncio.Task(guarded, loop=loop, **options)
        task.add_done_callback(lambda _: coroutine.close())  # a task cancelled before it starts never awaits it
        return task

    loop.set_task_factory(create)
    try:
        yield
    finally:
        loop.set_task_factory(previous)


async def _guard(coroutine: Any) -> Any:
    try:
        return await coroutine
    except SystemExit as request:
        raise Exited(request) from None
