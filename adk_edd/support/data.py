"""Plain data from anything, and short, stable hashes of it."""

import hashlib
import inspect
import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python


def jsonable(value: Any) -> Any:
    """A JSON copy of anything that a tool may return."""
    try:
        return to_jsonable_python(value, fallback=repr, bytes_mode="base64", inf_nan_mode="strings")
    except (ValueError, TypeError):
        return ascii(value)


def leaves(value: Any) -> Iterator[Any]:
    """The values in nested lists and mappings."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=_stable_name)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _stable_name(value: Any) -> str:
    try:
        return inspect.getsource(value)
    except (OSError, TypeError):
        return getattr(value, "__qualname__", None) or str(value)
