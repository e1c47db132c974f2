"""Plain data from anything."""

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


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
