"""Finding the session state keys that an agent's code uses, so that a misspelled one is refused before the run."""

import ast
import inspect
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from google.adk.tools.base_tool import BaseTool


def state_keys_near(node: Any, tools: Iterable[BaseTool]) -> set[str]:
    """Return the literal state keys in the source of the modules that define this agent's tools and callbacks."""
    callbacks = (value for name, value in vars(node).items() if name.endswith("_callback"))
    functions = [callback for value in callbacks for callback in (value if isinstance(value, list) else [value])]
    functions += (getattr(tool, "func", None) for tool in tools)
    return {key for function in functions if (source := _module_source(function)) for key in _keys_in(source)}


def _module_source(function: Any) -> str | None:
    module = inspect.getmodule(function) if callable(function) else None
    if module is None or module.__name__.startswith("google."):
        return None
    try:
        return inspect.getsource(module)
    except (OSError, TypeError):
        return None


@lru_cache(maxsize=64)
def _keys_in(source: str) -> frozenset[str]:
    keys = set()
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # The file has been edited since it was imported.
        return frozenset()
    for node in nodes:
        match node:
            case ast.Subscript(value=ast.Attribute(attr="state"), slice=ast.Constant(str(key))):
                keys.add(key)
            case ast.Call(func=ast.Attribute(value=ast.Attribute(attr="state")), args=[ast.Constant(str(key)), *_]):
                keys.add(key)
    return frozenset(keys)
