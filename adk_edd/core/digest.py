"""Short, stable hashes of data."""

import hashlib
import inspect
import json
from typing import Any


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=_stable_name)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _stable_name(value: Any) -> str:
    try:
        return inspect.getsource(value)
    except (OSError, TypeError):
        return getattr(value, "__qualname__", None) or str(value)
