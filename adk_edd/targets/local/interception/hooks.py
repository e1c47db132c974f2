"""Hooking a method of one of the user's objects, or of one of ADK's classes, for as long as any run goes on.

A hook does nothing outside a case. A wrapper object would change what `isinstance` tells ADK and the user's callbacks,
so the hook goes on the instance. It goes on the class where ADK makes the instances at run time, and tells no plugin.
"""

import contextlib
import functools
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from types import MethodType
from typing import Any

from adk_edd.targets.local.probe import PROBE

_ABSENT = object()
_lock = threading.RLock()
_users: Counter[Hashable] = Counter()
_open: dict[Hashable, contextlib.ExitStack] = {}
_on_classes: list[tuple[type, str, Any]] = []
# Weakly, because ADK and the user's code make new tools all the time.
_on_objects: weakref.WeakValueDictionary[tuple[int, str], Any] = weakref.WeakValueDictionary()


@contextlib.contextmanager
def shared(key: Hashable, *contexts: Callable[[], contextlib.AbstractContextManager[Any]]) -> Iterator[None]:
    """Runs may overlap, and end in any order: the first enters the contexts, and the last leaves them."""
    with _lock:
        if not _users[key]:
            _open[key] = contextlib.ExitStack()
            for context in contexts:
                _open[key].enter_context(context())
        _users[key] += 1
    try:
        yield
    finally:
        with _lock:
            _users[key] -= 1
            if not _users[key]:
                del _users[key]
                _open.pop(key).close()


def is_in_use(key: Hashable) -> bool:
    return key in _users


def hooks_stay_on() -> contextlib.AbstractContextManager[None]:
    return shared("hooks", _unhooking)


@contextlib.contextmanager
def _unhooking() -> Iterator[None]:
    yield
    while _on_classes:
        kind, method, before = _on_classes.pop()
        delattr(kind, method) if before is _ABSENT else setattr(kind, method, before)
    while _on_objects:
        (_, method), owner = _on_objects.popitem()
        if (before := getattr(vars(owner).get(method), "before", None)) is _ABSENT:
            del vars(owner)[method]
        elif before is not None:
            vars(owner)[method] = before


def hook(owner: Any, method: str, replacement: Callable[..., Any]) -> None:
    """Within a case, send `owner.method(...)` to `replacement(probe, owner, original, ...)`."""
    present = vars(owner).get(method, _ABSENT)
    hooked = getattr(present, "hooked", None)
    if hooked is owner:
        return
    # A copy of a hooked object carries a hook that is bound to the old one.
    original = getattr(owner, method) if hooked is None else MethodType(getattr(type(owner), method), owner)

    def dispatch(*args: Any, **kwargs: Any) -> Any:
        probe = PROBE.get()
        return original(*args, **kwargs) if probe is None else replacement(probe, owner, original, *args, **kwargs)

    vars(dispatch).update(hooked=owner, before=present if hooked is None else _ABSENT)
    with _lock:
        vars(owner)[method], _on_objects[id(owner), method] = dispatch, owner


def hook_class(kind: type, method: str, replacement: Callable[..., Any]) -> bool:
    """The same for every instance. Returns whether the hook is new."""
    original = getattr(kind, method)

    @functools.wraps(original)
    def dispatch(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (probe := PROBE.get()) is None:
            return original(self, *args, **kwargs)
        return replacement(probe, self, MethodType(original, self), *args, **kwargs)

    return replace_on_class(kind, method, dispatch)


def hook_field(kind: type, name: str, read: Callable[..., Any]) -> None:
    """Within a case, reading that field of any instance gives `read(probe, instance, name)`."""

    class Field:
        def __get__(self, instance: Any, owner: type) -> Any:
            if instance is None:  # or pydantic would take this for a subclass's default
                raise AttributeError(name)
            return vars(instance)[name] if (probe := PROBE.get()) is None else read(probe, instance, name)

        def __set__(self, instance: Any, value: Any) -> None:
            vars(instance)[name] = value

    replace_on_class(kind, name, Field())


def replace_on_class(kind: type, method: str, function: Any, wrap: Callable[[Any], Any] = lambda same: same) -> bool:
    with _lock:
        if hasattr(getattr(kind, method, vars(kind).get(method)), "hooked"):
            return False
        function.hooked = kind
        _on_classes.append((kind, method, vars(kind).get(method, _ABSENT)))
        setattr(kind, method, wrap(function))
    return True
