"""A conversation's calls in the form that habits are learned from, and paths that name a value inside a call.

A path is a tuple of keys that starts with "args" or "result", such as ("result", "address", "zip"). It may step once
into the items of a list, or end in the keys of a mapping. Paths can be written in CEL, the language of rules.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from adk_edd.checks.calls.results import has_run
from adk_edd.checks.rules.rule import arguments_of, outcome_of_earlier, result_of
from adk_edd.model.case import Case
from adk_edd.model.matching import is_number
from adk_edd.model.trace import Trace

Path = tuple[str, ...]
Value = str | float | bool
ITEMS, KEYS = "\0items", "\0keys"  # These two steps of a path cannot be confused with a real key.

_DEEPEST = 4
_MOST_VALUES = 400  # Only so many of one call's values are looked at.
_MOST_ITEMS = 30
_MOST_CALLS = 100  # Habits are learned from so many calls at the start of a conversation.
_LONGEST_VALUE = 100
_NAME = re.compile(r"(?!(?:in|true|false|null)$)[A-Za-z_]\w*", re.ASCII)


@dataclass(eq=False)
class Call:
    """One call, with the earlier calls of its conversation that did not fail."""

    conversation: int
    name: str
    data: dict[str, Any]  # This has the call's "args" and "result", as a rule sees them.
    turn: int
    worked: bool  # The call ran, and did not surely fail.
    is_unclear: bool  # Its result may or may not tell of a failure.
    before: list["Call"] = field(default_factory=list)
    _items: dict[Path, list["Call"]] = field(default_factory=dict)

    @property
    def args(self) -> dict[str, Any]:
        """The call's arguments."""
        return self.data["args"]  # type: ignore[no-any-return]

    @cached_property
    def values(self) -> dict[Path, set[Value]]:
        """The texts, numbers and booleans in the call, by their paths."""
        found: dict[Path, set[Value]] = {}
        for part in ("args", "result"):
            for path, value in islice(_values_in(self.data[part], (part,)), _MOST_VALUES):
                found.setdefault(path, set()).add(value)
        return found

    @cached_property
    def paths(self) -> dict[Value, set[Path]]:
        """The paths at which the call has each value."""
        found: dict[Value, set[Path]] = {}
        for path, values in self.values.items():
            for value in values:
                found.setdefault(value, set()).add(path)
        return found

    def items_at(self, path: Path) -> list["Call"]:
        """Return each item of the list that the path goes through, as if it alone were the call's result."""
        if path not in self._items:
            inside = path.index(ITEMS)
            found: Any = self.data
            for key in path[:inside]:
                found = found.get(key, {}) if isinstance(found, dict) else {}
            self._items[path] = items = []
            for item in found[:_MOST_ITEMS] if isinstance(found, list) else ():
                record = replace(self, data={"args": {}, "result": item}, _items={})
                if ids := record.values.get(("result", *path[inside + 1 :])):
                    record.args["item"] = min(ids)  # This tells which thing the item is about.
                    items.append(record)
        return self._items[path]

    @cached_property
    def arguments(self) -> dict[Path, set[Value]]:
        """The arguments that are a value or a list of values, also inside a mapping."""
        return {
            path: values
            for path, values in self.values.items()
            if path[0] == "args" and KEYS not in path and ITEMS not in path[:-1]
        }


def calls_in(trace: Trace, settings: Case, conversation: int = 0) -> list[Call]:
    """Return a conversation's calls in order. `settings` has the `writes` and `fails_when` of the user's suite."""
    calls: list[Call] = []
    for index, turn in enumerate(trace.turns):
        step, before = None, list[Call]()
        for made in sorted((call for call in turn.tool_calls if call.is_work and not call.waits), key=lambda c: c.step):
            if len(calls) == _MOST_CALLS:
                return calls
            if made.step != step:  # Calls that share a step did not know each other's results.
                step, before = made.step, [call for call in calls if call.worked]
            outcome = outcome_of_earlier(made, settings) if has_run(made) else "failed"
            data = {"args": arguments_of(made), "result": result_of(made)}
            calls.append(Call(conversation, made.name, data, index, outcome != "failed", outcome == "unclear", before))
    return calls


def _values_in(value: Any, path: Path) -> Iterator[tuple[Path, Value]]:
    if isinstance(value, dict) and len(path) <= _DEEPEST:
        keyed_by_id = [key for key in value if isinstance(key, str) and re.search(r"\d{2}", key)]
        if len(keyed_by_id) == len(value) and ITEMS not in path and len(path) > 1:
            yield from (((*path, KEYS), key) for key in keyed_by_id)
            return
        # Plain fields come first, so that a long list does not crowd them out.
        for key, item in sorted(value.items(), key=lambda entry: isinstance(entry[1], dict | list)):
            yield from _values_in(item, (*path, str(key)))
    elif isinstance(value, list) and ITEMS not in path:
        for item in value:
            yield from _values_in(item, (*path, ITEMS))
    elif isinstance(value, bool) or (isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE):
        yield path, value
    elif is_number(value) and abs(value) < 1e300:
        yield path, round(float(value), 6)


def is_single(path: Path) -> bool:
    """Return whether a path leads to one value, and not to several."""
    return ITEMS not in path and KEYS not in path


def in_words(path: Path) -> str:
    """Return a path as a reader knows it, such as `address.zip`."""
    return ".".join(key for key in path[1:] if key not in (ITEMS, KEYS)) or path[0]


def literal(value: Value) -> str:
    """Return a value in CEL."""
    return json.dumps(value, ensure_ascii=False)


def in_cel(path: Path, root: str = "") -> str:
    """Return the CEL for a path's keys up to any list, starting from the variable `root` if there is one."""
    text = root
    for key in path:
        if key in (ITEMS, KEYS):
            break
        text += f"[{literal(key)}]" if not _NAME.fullmatch(key) else f".{key}" if text else key
    return text


def presence_tests(path: Path, root: str = "", start: int = 1) -> list[str]:
    """Return the CEL conditions under which a path exists, up to any list. Its first `start` keys always exist."""
    tests = []
    for end in range(start, len(path)):
        if path[end] in (ITEMS, KEYS):
            break
        has_a_name = _NAME.fullmatch(path[end])
        inside = f"{literal(path[end])} in {in_cel(path[:end], root)}"
        tests.append(f"has({in_cel(path[: end + 1], root)})" if has_a_name else inside)
    return tests


def holds_in_cel(path: Path, argument: Path) -> str:
    """Return the CEL which says that the earlier call `c` has this argument's value, or values, at the path."""
    wanted = "x" if ITEMS in argument else in_cel(argument)
    if is_single(path):
        test = f"{in_cel(path, 'c')} == {wanted}"
    elif path[-1] in (ITEMS, KEYS):
        test = f"{wanted} in {in_cel(path, 'c')}"
    else:
        inside = path[path.index(ITEMS) + 1 :]
        conditions = [*presence_tests(inside, "i", start=0), f"{in_cel(inside, 'i')} == {wanted}"]
        test = f"{in_cel(path, 'c')}.exists(i, {' && '.join(conditions)})"
    return f"{in_cel(argument)}.all(x, {test})" if ITEMS in argument else test
