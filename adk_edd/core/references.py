"""Finding and calling the user's own Python: mocks, checks and models."""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from adk_edd.core.errors import InputError, describe
from adk_edd.core.threads import in_thread


def add_import_folders(*folders: Path) -> None:
    for folder in folders:
        if (entry := str(folder.resolve())) not in sys.path:
            sys.path.append(entry)


def resolve(reference: str, folder: Path = Path()) -> Any:
    """The object at `module:attribute`, looked for on Python's path, beside the suite and in the working folder."""
    module, _, attribute = reference.partition(":")
    if not module or not attribute:
        raise InputError(f"'{reference}' must have the form module:name")
    if module not in sys.modules:
        add_import_folders(folder, Path())
        importlib.invalidate_caches()
    try:
        return reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load '{reference}': {describe(error)}") from error


def resolve_function(reference: str | Callable[..., Any], folder: Path) -> Callable[..., Any]:
    function: Callable[..., Any] = resolve(reference, folder) if isinstance(reference, str) else reference
    if not callable(function):
        raise InputError(f"'{reference}' is not a function")
    return function


async def call_user_function(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await in_thread(lambda: function(*args, **kwargs))
    return await result if inspect.isawaitable(result) else result
