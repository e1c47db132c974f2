"""One call at a time on an agent, because overrides are applied to it in place."""

import asyncio
import contextlib
import threading
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator

from adk_edd.adk.exits import contain_exits
from adk_edd.api.blocking import BLOCKED_LOOPS
from adk_edd.core.errors import InputError

_POLL_SECONDS = 0.01
_guard = threading.Lock()
_holders: dict[int, asyncio.AbstractEventLoop] = {}  # by the id of an agent in use
_calls: Counter[asyncio.AbstractEventLoop] = Counter()
_containments: dict[asyncio.AbstractEventLoop, contextlib.ExitStack] = {}


@contextlib.asynccontextmanager
async def exclusive(agents: Iterable[object]) -> AsyncIterator[None]:
    """Takes a whole tree at once: two roots may share a sub-agent."""
    loop, keys = asyncio.get_running_loop(), set(map(id, agents))
    while not _take(keys, loop):  # polled, as the holder may be on another thread's loop
        await asyncio.sleep(_POLL_SECONDS)
    try:
        with _shared_containment(loop):
            yield
    finally:
        with _guard:
            for key in keys:
                del _holders[key]


def _take(keys: set[int], loop: asyncio.AbstractEventLoop) -> bool:
    with _guard:
        holders = {_holders[key] for key in keys if key in _holders}
        if holders.intersection(BLOCKED_LOOPS.get()):
            raise InputError(
                "the agent is in use by an async call, which cannot finish while this sync call blocks its event "
                "loop. Await the async form instead."
            )
        if not holders:
            _holders.update(dict.fromkeys(keys, loop))
        return not holders


@contextlib.contextmanager
def _shared_containment(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """Calls on different agents end in any order. The last one gives the loop its own task factory back."""
    if not _calls[loop]:
        _containments[loop] = contextlib.ExitStack()
        _containments[loop].enter_context(contain_exits())
    _calls[loop] += 1
    try:
        yield
    finally:
        _calls[loop] -= 1
        if not _calls[loop]:
            del _calls[loop]
            _containments.pop(loop).close()
