"""Temporarily patches methods of the user's objects and of ADK's classes, for as long as any test run is active.

A patch, or hook, does nothing outside a test case. Inside one, it receives the case's state, a Probe. A wrapper object
would change what `isinstance` tells ADK and the user's callbacks, so the instance itself is patched. The class is
patched where ADK creates instances at run time without telling any plugin.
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
_use_counts: Counter[Hashable] = Counter()
_open: dict[Hashable, contextlib.ExitStack] = {}
_class_hooks: list[tuple[type, str, Any]] = []
# The references are weak, because ADK and the user's code create new tools all the time.
_instance_hooks: weakref.WeakValueDictionary[tuple[int, str], Any] = weakref.WeakValueDictionary()


@contextlib.contextmanager
def shared_contexts(key: Hashable, *contexts: Callable[[], contextlib.AbstractContextManager[Any]]) -> Iterator[None]:
    """Share context managers among overlapping users of `key`: the first enters them, and the last exits them."""
    with _lock:
        if not _use_counts[key]:
            _open[key] = contextlib.ExitStack()
            for context in contexts:
                _open[key].enter_context(context())
        _use_counts[key] += 1
    try:
        yield
    finally:
        with _lock:
            _use_counts[key] -= 1
            if not _use_counts[key]:
                del _use_counts[key]
                _open.pop(key).close()


def is_in_use(key: Hashable) -> bool:
    """Return whether any run is still inside the shared contexts for this key."""
    return key in _use_counts


def keep_hooks_installed() -> contextlib.AbstractContextManager[None]:
    """Return a context manager that keeps the hooks installed. They are removed when the last one exits."""
    return shared_contexts("hooks", _remove_hooks_on_exit)


@contextlib.contextmanager
def _remove_hooks_on_exit() -> Iterator[None]:
    yield
    while _class_hooks:
        kind, method, before = _class_hooks.pop()
        delattr(kind, method) if before is _ABSENT else setattr(kind, method, before)
    while _instance_hooks:
        (_, method), owner = _instance_hooks.popitem()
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
        vars(owner)[method], _instance_hooks[id(owner), method] = dispatch, owner


def hook_class(kind: type, method: str, replacement: Callable[..., Any]) -> bool:
    """Hook a method for every instance of a class, as `hook` does for one. Return whether the hook is new."""
    original = getattr(kind, method)

    @functools.wraps(original)
    def dispatch(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (probe := PROBE.get()) is None:
            return original(self, *args, **kwargs)
        return replacement(probe, self, MethodType(original, self), *args, **kwargs)

    return replace_on_class(kind, method, dispatch)


def hook_field(kind: type, name: str, read: Callable[..., Any]) -> None:
    """Within a case, make reading this field of any instance return `read(probe, instance, name)`."""

    class Field:
        def __get__(self, instance: Any, owner: type) -> Any:
            if instance is None:  # Without this, pydantic would take the descriptor for a subclass's default value.
                raise AttributeError(name)
            return vars(instance)[name] if (probe := PROBE.get()) is None else read(probe, instance, name)

        def __set__(self, instance: Any, value: Any) -> None:
            vars(instance)[name] = value

    replace_on_class(kind, name, Field())


def replace_on_class(kind: type, method: str, function: Any, wrap: Callable[[Any], Any] = lambda same: same) -> bool:
    """Set a class attribute until the hooks are removed. Return False, and do nothing, if it is hooked already."""
    with _lock:
        if hasattr(getattr(kind, method, vars(kind).get(method)), "hooked"):
            return False
        function.hooked = kind
        _class_hooks.append((kind, method, vars(kind).get(method, _ABSENT)))
        setattr(kind, method, wrap(function))
    return True
