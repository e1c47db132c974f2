"""Tools that are tied to a thread.

ADK calls a plain function on the event loop's thread. We use another, so that a tool that blocks can neither stall
the other cases nor outlast the time limit. That must never be why an agent fails.
"""

import dis
import sys
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any

_THREAD_BOUND_LIBRARIES = ("sqlite3", "_sqlite3", "shelve", "sqlalchemy")
_LOOP_NAMES = frozenset({"asyncio", "anyio", "create_task", "ensure_future", "get_running_loop", "put_nowait", "set"})
_WRONG_THREAD = ("same thread", "main thread", "no running event loop", "no current event loop")


@lru_cache(maxsize=1024)
def is_thread_bound(function: Callable[..., Any]) -> bool:
    """Whether the function's package uses a library whose connections work only on the thread that opened them."""
    package = _top(getattr(function, "__module__", None))
    modules = [module for name, module in list(sys.modules.items()) if _top(name) == package]
    values = [value for module in modules for value in list(getattr(module, "__dict__", {}).values())]
    return any(_top(_origin(value)) in _THREAD_BOUND_LIBRARIES for value in values)


@lru_cache(maxsize=1024)
def needs_the_loop(function: Callable[..., Any]) -> bool:
    """False for an `async def` that never awaits: it is a plain function in all but name, and may block like one."""
    code = function.__code__
    awaits = any(instruction.opname in ("GET_AWAITABLE", "GET_AITER") for instruction in dis.get_instructions(code))
    return awaits or not _LOOP_NAMES.isdisjoint(code.co_names)


def as_plain_function(function: Callable[..., Any]) -> Callable[..., Any]:
    def run(**args: Any) -> Any:
        try:
            function(**args).send(None)
        except StopIteration as end:
            return end.value

    run.__name__ = function.__name__
    return run


def is_wrong_thread(error: Exception) -> bool:
    return any(words in str(error) for words in _WRONG_THREAD)


def _origin(value: Any) -> str | None:
    # By type, as any other look at a lazy proxy would run its code.
    kind = type(value)
    if issubclass(kind, ModuleType):
        return str(vars(value).get("__name__"))
    return str(value.__module__ if issubclass(kind, type) or kind in (type(len), type(_top)) else kind.__module__)


def _top(module: str | None) -> str:
    return (module or "").partition(".")[0]
