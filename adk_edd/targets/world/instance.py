"""Building a fresh world for one attempt of a case, and reading its state.

A world is an object of the class that a suite names under `world`. A method that is named like one of the agent's tools
is that tool's body. The world's state is what its `snapshot()` returns, or else its public attributes.
"""

import copy
import inspect
import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from enum import Enum
from functools import partial
from typing import Any, Self
from weakref import WeakKeyDictionary

from adk_edd.model.case import HANDOVER, STRUCTURED_ANSWER, Case
from adk_edd.model.trace import WorldChange
from adk_edd.support.data import digest, jsonable
from adk_edd.support.errors import CannotJudge, InputError, describe_error
from adk_edd.support.references import resolve_function
from adk_edd.support.threads import in_thread
from adk_edd.targets.world.edits import edits_between

SNAPSHOT = "snapshot"
_MUTABLE = (dict, list, set)
_KEPT_STARTS = 32
_DEEPEST_SHARING = 4

# Recent starting states are kept by their hash, so that a check need not build the world a second time.
_starts: OrderedDict[str, dict[str, Any]] = OrderedDict()
# For each class, these are the containers that two of its objects were seen to share, by name.
_shared: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


class World:
    """One fresh object of a case's world class, with the state that it started in. `build` makes one."""

    def __init__(self, instance: Any, name: str, shared: dict[str, Any]) -> None:
        self._instance, self.name, self._shared = instance, name, shared
        self._shared_at_start = {path: _as_data(value) for path, value in shared.items()}
        self.start: dict[str, Any] = {}
        self.start_hash = ""
        self._unseen: set[str] = set()

    @classmethod
    async def build(cls, case: Case) -> Self:
        """Build the case's world from its `world_args`. Raise `CannotJudge` if the user's code raises."""
        name = world_name(case)
        try:
            kind = world_class(case)
            instance = await in_thread(lambda: _new(kind, case.world_args))
            if kind not in _shared:
                other = await in_thread(lambda: _new(kind, case.world_args))
                _shared[kind] = dict(_shared_containers(instance, other, "self", 0))
            world = cls(instance, name, _shared[kind])
        except (Exception, SystemExit) as error:
            raise CannotJudge(f"the world {name} could not be built: {describe_error(error)}") from None
        world.start = await world.state()
        world.start_hash = digest(world.start)
        _starts[world.start_hash] = _starts.pop(world.start_hash, world.start)
        if len(_starts) > _KEPT_STARTS:
            _starts.popitem(last=False)
        return world

    def method(self, tool: str) -> Callable[..., Any] | None:
        """Return the method that is this tool's body, or None if the world has none."""
        return tool_method(self._instance, tool)

    def method_names(self) -> list[str]:
        """Return the names of the world's public methods."""
        return [name for name in dir(self._instance) if self.method(name)]

    async def state(self) -> dict[str, Any]:
        """Return a copy of the world's state as JSON data. Raise `CannotJudge` if it cannot be read."""
        try:
            snapshot = getattr(self._instance, SNAPSHOT) if hasattr(type(self._instance), SNAPSHOT) else None
            raw = snapshot() if snapshot else self._instance
            state = _as_data(await raw if inspect.isawaitable(raw) else raw, self._unseen.add)
        except (Exception, SystemExit) as error:
            raise CannotJudge(f"the state of the world {self.name} cannot be read: {describe_error(error)}") from None
        if not isinstance(state, dict):
            raise CannotJudge(f"snapshot() of the world {self.name} must return a mapping")
        return state

    async def change(self, case: Case) -> WorldChange:
        """Return how the world has changed since it was built. Raise `CannotJudge` if that leaked into other worlds."""
        for path, value in self._shared.items():
            if _as_data(value) != self._shared_at_start[path]:
                raise CannotJudge(
                    f"every {self.name} shares {path}, and it was changed, so attempts would see each other's writes. "
                    "Give each world a copy.deepcopy of it in __init__."
                )
        edits = list(edits_between(self.start, await self.state()))
        return WorldChange(self.start_hash, edits, code_hash(case), min(self._unseen, default=""))


def code_hash(case: Case) -> str:
    """Return a hash of the source of the module that defines the case's world."""
    kind = world_class(case)
    return digest(inspect.getmodule(kind) or kind)


def world_name(case: Case) -> str:
    """Return the name of the case's world, for messages."""
    return case.world if isinstance(case.world, str) else getattr(case.world, "__name__", "world")


def world_class(case: Case) -> Callable[..., Any]:
    """Import the case's world class. Raise `InputError` if it cannot be loaded."""
    if case.world is None:
        raise InputError("the case has no `world`")
    return resolve_function(case.world, case.source.folder)


def tool_method(owner: Any, tool: str) -> Callable[..., Any] | None:
    """Return the method of a world, or of its class, that has this tool's name."""
    if tool.startswith("_") or tool == SNAPSHOT:
        return None
    found = inspect.getattr_static(owner, tool, None)
    # A class that answers every name through __getattr__ must not take over ADK's own tools.
    if isinstance(found, property) or (found is None and tool in (HANDOVER, STRUCTURED_ANSWER)):
        return None
    try:
        method = getattr(owner, tool, None)
    except LookupError:  # A __getattr__ that looks its names up in a mapping raises this.
        return None
    return method if callable(method) and not inspect.isclass(method) else None


async def starting_state(case: Case, change: WorldChange) -> dict[str, Any]:
    """Return the state that a stored change began from. Raise `CannotJudge` if the world no longer starts that way."""
    if (start := _starts.get(change.start)) is not None:
        return start
    world = await World.build(case)
    if world.start_hash != change.start:
        raise CannotJudge(
            f"the world {world.name} no longer starts as it did in this run, so its end state is not known. "
            "Run the case again. If its start holds a time or a random id, leave that out of snapshot()."
        )
    return world.start


def _new(kind: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Call the class. Data in its body, such as `orders = {}`, is first copied into a subclass for this one object."""
    if inspect.isclass(kind) and (data := {k: v for k, v in _class_data(kind).items() if isinstance(v, _MUTABLE)}):
        metaclass: Any = type(kind)
        kind = metaclass(kind.__name__, (kind,), {"__module__": kind.__module__, **copy.deepcopy(data)})
    return kind(**copy.deepcopy(arguments))


def _class_data(kind: type) -> dict[str, Any]:
    """Return the plain values that a class and its bases define, apart from Python's and pydantic's own."""
    defined = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return {
        name: value
        for name, value in defined.items()
        if not name.startswith(("__", "model_", "_abc_")) and not (callable(value) or hasattr(value, "__get__"))
    }


def _attributes(value: Any) -> dict[str, Any]:
    slots = (name for base in type(value).__mro__ for name in vars(base).get("__slots__", ()))
    own_data = {name: getattr(value, name) for name in slots if not name.startswith("__") and hasattr(value, name)}
    return own_data | getattr(value, "__dict__", {})


def _as_data(value: Any, left_out: Callable[[str], None] = lambda name: None) -> Any:
    """Convert a value to JSON data that is equal for equal worlds. An object becomes its public attributes.

    `left_out` is called with the name of each private attribute, and of each object that shows nothing of itself.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, defaultdict) and value.default_factory:  # Merely reading a key adds an empty entry.
        empty = value.default_factory()
        return _as_data({key: item for key, item in value.items() if item != empty}, left_out)
    if isinstance(value, dict):
        return {k if type(k) is str else str(jsonable(k)): _as_data(item, left_out) for k, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_data(item, left_out) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_as_data(item, left_out) for item in value), key=repr)
    module = type(value).__module__.partition(".")[0]
    if isinstance(value, Enum) or module in ("builtins", "collections", "datetime", "pathlib", "uuid"):
        return jsonable(value)
    attributes = {
        name: item for name, item in (_class_data(type(value)) | _attributes(value)).items() if not _is_code(item)
    }
    public = {name: _as_data(item, left_out) for name, item in attributes.items() if name[0] != "_"}
    if hidden := next(iter(sorted(attributes.keys() - public.keys())), None if public else type(value).__name__):
        left_out(hidden)
    return public


def _is_code(value: Any) -> bool:
    return inspect.isroutine(value) or inspect.isclass(value) or isinstance(value, partial)


def _shared_containers(one: Any, other: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Yield each dict, list or set that two worlds hold as the very same object, with where it is."""
    if one is other:
        yield from [(path, one)] if isinstance(one, _MUTABLE) else ()
    elif depth < _DEEPEST_SHARING and type(one).__name__ == type(other).__name__:
        if isinstance(one, dict):
            pairs = [(f"{path}[{key!r}]", item, other[key]) for key, item in one.items() if key in other]
        elif isinstance(one, list):
            pairs = [(f"{path}[{n}]", *items) for n, items in enumerate(zip(one, other, strict=False))]
        else:
            theirs = _attributes(other)
            pairs = [
                (f"{path}.{name}", item, theirs[name]) for name, item in _attributes(one).items() if name in theirs
            ]
        for inner, ours, its in pairs:
            yield from _shared_containers(ours, its, inner, depth + 1)
