"""Deciding whether a run of the first release can be resumed. It noted neither its imports nor its agent's .env.

All that can be compared is the time: a file that was modified after the run began may have changed its verdicts.

A run is a stored execution of a set of test cases, and `--resume` continues one only if the agent is unchanged.
`started` is when it began, in seconds since the epoch.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path


def env_changed_since(started: float, env_written: str | None) -> bool:
    """Return whether the .env, whose time of modification is given in nanoseconds, is newer than the run."""
    return int(env_written or 0) / 1e9 > started


def files_changed_since(started: float, roots: Iterable[Path], known: Collection[Path]) -> Iterator[str]:
    """Yield the Python files under these folders that are newer than the run. The `known` ones are hashed elsewhere."""
    for root in roots:
        for folder, folders, files in os.walk(root):
            folders[:] = [name for name in folders if name[0] != "." and not Path(folder, name, "pyvenv.cfg").exists()]
            for path in (Path(folder, name) for name in files if name.endswith(".py")):
                if path.is_file() and path.stat().st_mtime > started and path.resolve() not in known:
                    yield os.path.relpath(path)
