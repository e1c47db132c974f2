"""Helpers for JSON-like data: converting to it, walking it, and hashing it the same way on every run."""

import hashlib
import inspect
import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python


def jsonable(value: Any) -> Any:
    """Return a JSON-compatible copy of any value, such as a tool's result. Unknown objects become their repr."""
    try:
        return to_jsonable_python(value, fallback=repr, bytes_mode="base64", inf_nan_mode="strings")
    except (ValueError, TypeError):
        return ascii(value)


def leaves(value: Any) -> Iterator[Any]:
    """Yield every value inside nested lists and dicts that is not itself a list or dict."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


@cache
def type_adapter(kind: Any) -> TypeAdapter[Any]:
    """Return a cached pydantic TypeAdapter for a type."""
    return TypeAdapter(kind)


def digest(value: Any) -> str:
    """Return a 16-character hash of the value that does not depend on key order. A function is hashed by its source."""
    text = json.dumps(value, sort_keys=True, default=_stable_name)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _stable_name(value: Any) -> str:
    try:
        return inspect.getsource(value)
    except (OSError, TypeError):
        return getattr(value, "__qualname__", None) or str(value)
