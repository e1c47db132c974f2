"""Hooking a method of one of the user's objects, or of one of ADK's classes. A hook does nothing outside a case.

A wrapper object would change what `isinstance` tells ADK and the user's callbacks, so the hook goes on the instance.
It goes on the class where ADK makes the instances at run time, and tells no plugin.
"""

import functools
from collections.abc import Callable
from types import MethodType
from typing import Any

from adk_edd.adk.probe import PROBE


def hook(owner: Any, method: str, replacement: Callable[..., Any]) -> None:
    """Within a case, send `owner.method(...)` to `replacement(probe, owner, original, ...)`."""
    present = vars(owner).get(method)
    hooked = getattr(present, "hooked", None)
    if hooked is owner:
        return
    # A copy of a hooked object carries a hook that is bound to the old one.
    original = getattr(owner, method) if hooked is None else MethodType(getattr(type(owner), method), owner)

    def dispatch(*args: Any, **kwargs: Any) -> Any:
        probe = PROBE.get()
        return original(*args, **kwargs) if probe is None else replacement(probe, owner, original, *args, **kwargs)

    dispatch.hooked = owner  # type: ignore[attr-defined]
    vars(owner)[method] = dispatch


def hook_class(kind: type, method: str, replacement: Callable[..., Any]) -> bool:
    """The same for every instance. Returns whether the hook is new."""
    original = getattr(kind, method)
    if getattr(original, "hooked", None) is not None:
        return False

    @functools.wraps(original)
    def dispatch(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (probe := PROBE.get()) is None:
            return original(self, *args, **kwargs)
        return replacement(probe, self, MethodType(original, self), *args, **kwargs)

    dispatch.hooked = kind  # type: ignore[attr-defined]
    setattr(kind, method, dispatch)
    return True
