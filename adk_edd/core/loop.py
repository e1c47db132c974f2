"""An event loop that ends when its work does, whatever the agent has left running."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from adk_edd.core.threads import DaemonExecutor

T = TypeVar("T")
_GRACE_SECONDS = 2.0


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
