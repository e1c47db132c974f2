"""Imports a user's agent from its folder, in every layout that `adk run` or `adk eval` accepts."""

import importlib
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from google.adk.apps import App

from adk_edd.adk.compat import BaseNode
from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.references import add_import_folders, env_values, import_file


def as_app(agent: Any, name: str) -> App:
    """Wrap an agent in an App, or return an App as it is. Raise InputError for anything else."""
    if isinstance(agent, App):
        return agent
    if not isinstance(agent, BaseNode):
        raise InputError(f"the root agent of '{name}' is a {type(agent).__name__}, not an ADK agent or App")
    # Validation is skipped, because App rejects some folder names that `adk eval` accepts.
    return App.model_construct(name=name, root_agent=agent, plugins=[])


async def load_app(folder: Path) -> App:
    """Load the folder's .env, import its agent and return it as an App. Raise InputError if that fails."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such agent folder")
    resolved = folder.resolve()
    os.environ.update(env_values(resolved))
    add_import_folders(resolved.parent, Path())
    try:
        agent = await _find_agent(resolved)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{_blamed_line(error, resolved) or folder}: the agent failed to import: {describe_error(error)}"
        ) from None
    if agent is None:
        raise InputError(f"{folder}: found no `root_agent` or `app` in agent.py or __init__.py, and no root_agent.yaml")
    return as_app(agent, resolved.name)


async def _find_agent(folder: Path) -> Any:
    package = _import_package(folder)
    modules = [package]
    if (folder / "agent.py").is_file() or (folder / "agent" / "__init__.py").is_file():
        modules.insert(0, importlib.import_module(f"{package.__name__}.agent"))
    for module in modules:
        if isinstance(app := getattr(module, "app", None), App):
            return app
        if hasattr(module, "root_agent"):
            return module.root_agent
        if hasattr(module, "get_agent_async"):
            return (await module.get_agent_async())[0]
    if (folder / "root_agent.yaml").is_file():
        from google.adk.agents.config_agent_utils import from_config

        return from_config(str(folder / "root_agent.yaml"))
    return None


def _import_package(folder: Path) -> ModuleType:
    """Import under the folder's name, as `adk run` does, unless another module has that name."""
    name = folder.name.replace(".", "_")
    while name in sys.modules or name in sys.stdlib_module_names:
        if str(folder) in getattr(sys.modules.get(name), "__path__", ()):
            return sys.modules[name]
        name += "_"
    importlib.invalidate_caches()
    return import_file(name, folder / "__init__.py", [str(folder)])


def _blamed_line(error: BaseException, folder: Path) -> str | None:
    places: list[tuple[str, int | None]] = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    in_folder = [f"{os.path.relpath(file)}:{line}" for file, line in places if Path(file).is_relative_to(folder)]
    return in_folder[-1] if in_folder else None
