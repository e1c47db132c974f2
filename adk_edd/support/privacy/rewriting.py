"""Applies a function to every string and integer in nested dicts, lists, dataclasses and pydantic models.

The code that hides or replaces private values uses this to reach every value, along with the key that it is stored
under.
"""

import re
from collections.abc import Callable, Container
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from pydantic import BaseModel

T = TypeVar("T")
# A Change takes a string or integer and the key that it is stored under, and returns the replacement.
Change = Callable[[str | int, str], Any]

_FIELD_NAME = re.compile(r"[A-Za-z_]{1,30}")


def rewritten(value: T, change: Change, skip: Container[str] = (), key: str = "") -> T:
    """Return the value with `change` applied throughout. Whatever does not change stays the same object.

    `skip` names the fields of dataclasses that are left alone. A number that is a field of a record is left alone too.
    """
    result: Any = value
    if isinstance(value, str) or type(value) is int:
        changed = change(result, key)
        result = value if changed == value else changed
    elif isinstance(value, dict):
        # A key that looks like a field name is left alone. Any other key may itself be private, such as a token.
        keys = [
            change(name, "") if isinstance(name, str) and not _FIELD_NAME.fullmatch(name) else name for name in value
        ]
        items = [rewritten(item, change, skip, _descriptive_key(str(name), value, key)) for name, item in value.items()]
        if keys != list(value) or any(new is not old for new, old in zip(items, value.values(), strict=True)):
            result = dict(zip(keys, items, strict=True))
    elif type(value) in (list, tuple):
        old_items = cast(list[Any], value)
        items = [rewritten(item, change, skip, key) for item in old_items]
        if len(items) == 2 and _is_a_name(old_items[0]) and items[1] is old_items[1] and isinstance(items[1], str):
            items[1] = rewritten(items[1], change, skip, old_items[0])  # It may be a name and its value.
        if any(new is not old for new, old in zip(items, old_items, strict=True)):
            result = type(old_items)(items)
    elif isinstance(value, BaseModel):
        if changes := _changed_fields(value, list(type(value).model_fields), change, skip):
            result = value.model_copy(update=changes)
    elif is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in fields(value) if field.name not in skip]
        if changes := _changed_fields(value, names, change, skip):
            result = replace(value, **changes)
    return cast(T, result)


def values_in(value: Any, skip: Container[str] = ()) -> list[tuple[str, str]]:
    """Return each text and whole number in the value, as text, with the key that it is stored under."""
    found = []

    def note(item: str | int, key: str) -> str | int:
        found.append((str(item), key))
        return item

    rewritten(value, note, skip)
    return found


def _descriptive_key(key: str, mapping: dict[Any, Any], outer_key: str) -> str:
    """Return the key that says what a value is. In {"name": "Cookie", "value": …}, that is "Cookie"."""
    if key == "value":
        return str(next(filter(_is_a_name, (mapping.get("name"), mapping.get("key"))), outer_key or key))
    return f"{outer_key}_{key}" if key == "number" and outer_key else key


def _is_a_name(value: Any) -> bool:
    return isinstance(value, str) and bool(_FIELD_NAME.fullmatch(value.replace("-", "_")))


def _changed_fields(record: Any, names: list[str], change: Change, skip: Container[str]) -> dict[str, Any]:
    changes = {}
    for name in names:
        old = getattr(record, name, None)
        if old and not isinstance(old, int | float) and (new := rewritten(old, change, skip)) is not old:
            changes[name] = new
    return changes
