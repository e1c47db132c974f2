"""Tracking which of the user's Python files a run has imported, so that `--resume` can tell if they changed.

`--resume` continues an interrupted run of test cases. `agent` is the agent's folder as a Path, or else an agent object.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from adk_edd.model.run import RunInfo
from adk_edd.support.references import env_file


def file_hash(path: Path) -> str:
    """Return a hash of the file that ignores the style of line ends. It is empty if the file cannot be read."""
    try:
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    except OSError:
        return ""


def sources(agent: object) -> Iterator[Path]:
    """Yield the agent's own Python files, and every project file that has been imported so far."""
    if isinstance(agent, Path):
        yield from (path.resolve() for path in agent.glob("*.py"))
    roots = tuple(f"{folder}{os.sep}" for folder in project_folders(agent))
    libraries = tuple({sys.prefix + os.sep, sys.base_prefix + os.sep, f"{Path(__file__).parents[1]}{os.sep}"})
    for module in list(sys.modules.values()):
        file: Any = getattr(module, "__dict__", {}).get("__file__")
        file = os.path.abspath(file) if isinstance(file, str) else ""  # sys.path may hold a relative name, or "..".
        is_own = file.startswith(roots) and not file.startswith(libraries)
        if is_own and "site-packages" not in file and os.path.isfile(file):
            yield Path(file).resolve()


class Imports:
    """Notes each file as it is first imported, which may be inside a tool, long after the run began."""

    def __init__(self, agent: object, info: RunInfo) -> None:
        self._agent, self._noted = agent, info.imported
        self._modules = 0

    def note_new(self) -> bool:
        """Add newly imported files to the run's info, and return whether there were any."""
        if self._noted is None or len(sys.modules) == self._modules:
            return False
        self._modules = len(sys.modules)
        found = {Path(os.path.relpath(path)).as_posix(): path for path in sources(self._agent)}
        new = {name: file_hash(path)[:16] for name, path in found.items() if name not in self._noted}
        self._noted.update(new)
        return bool(new)


def changed(noted: dict[str, str]) -> Iterator[str]:
    """Yield the noted files whose content no longer has the noted hash."""
    return (name for name, hashed in noted.items() if file_hash(Path(name))[:16] != hashed)


def env_written(agent: object) -> str:
    """Return when the agent's .env was last modified. A hash of it would let a short secret be guessed."""
    return str(path.stat().st_mtime_ns) if isinstance(agent, Path) and (path := env_file(agent)) else ""


def project_folders(agent: object) -> list[Path]:
    """Return the folders that hold the user's own code: the current one, and the agent's."""
    return [folder.resolve() for folder in (Path(), *([agent] if isinstance(agent, Path) else []))]
