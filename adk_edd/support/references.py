"""Imports and calls Python code that the user names as `module:attribute`, and finds an agent's .env file.

Suites use such references for mocks, checks and models.
"""

import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from dotenv import dotenv_values

from adk_edd.support.data import digest
from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.threads import in_thread


def add_import_folders(*folders: Path) -> None:
    """Append the folders to `sys.path`, unless they are on it already."""
    for folder in folders:
        if (entry := str(folder.resolve())) not in sys.path:
            sys.path.append(entry)


def resolve(reference: str, folder: Path = Path()) -> Any:
    """Import and return `module:attribute`, looking in `folder`, on Python's path and in the working folder."""
    module, _, attribute = reference.partition(":")
    if not module or not attribute:
        raise InputError(f"'{reference}' must have the form module:name")
    try:
        return reduce(getattr, attribute.split("."), _import(module, folder.absolute()))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load '{reference}': {describe_error(error)}") from error


def _import(name: str, folder: Path) -> ModuleType:
    if name not in sys.modules:
        add_import_folders(folder, Path())
        importlib.invalidate_caches()
    module, beside = importlib.import_module(name), folder / f"{name}.py"
    if not beside.is_file() or (module.__file__ and beside.samefile(module.__file__)):
        return module
    # Two suites may each have a my_checks.py, and Python would give both the first.
    if (alias := f"{name}_{digest(str(beside))}") not in sys.modules:
        import_file(alias, beside)
    return sys.modules[alias]


def import_file(name: str, file: Path, package: list[str] | None = None) -> ModuleType:
    """Import a file as the module `name`. For a package, `package` lists its folders, and the file need not exist."""
    spec = importlib.util.spec_from_file_location(name, file, submodule_search_locations=package)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        if file.is_file():
            spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def resolve_function(reference: str | Callable[..., Any], folder: Path) -> Callable[..., Any]:
    """Return the function that a `module:name` reference names. A callable is returned as it is."""
    function: Callable[..., Any] = resolve(reference, folder) if isinstance(reference, str) else reference
    if not callable(function):
        raise InputError(f"'{reference}' is not a function")
    return function


async def call_user_function(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a sync or async function and return its result. A sync function runs in a separate thread."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await in_thread(lambda: function(*args, **kwargs))
    return await result if inspect.isawaitable(result) else result


def env_values(agent_dir: Path) -> dict[str, str]:
    """Return the variables in the agent's .env file that the environment does not set already."""
    values = dotenv_values(path, encoding="utf-8-sig") if (path := env_file(agent_dir)) else {}
    return {name: value for name, value in values.items() if value is not None and name not in os.environ}


def env_file(agent_dir: Path) -> Path | None:
    """Return the .env file that loading this agent reads: the nearest one in or above its folder, if any."""
    if os.environ.get("ADK_DISABLE_LOAD_DOTENV", "").lower() in ("1", "true"):
        return None
    agent_folder = agent_dir.resolve()
    return next(filter(Path.is_file, (folder / ".env" for folder in (agent_folder, *agent_folder.parents))), None)
