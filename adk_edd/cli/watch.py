"""`--watch`: run the command again whenever the agent, a prompt or a suite changes."""

import functools
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from watchdog.events import FileSystemEvent, FileSystemEventHandler

from adk_edd.cli.options import OUTPUTS, F, Options, prompt_files, request_options

WATCHED = "ADK_EDD_WATCHED"  # This is set in each rerun, which runs the last failures first.
_POLL_SECONDS = 0.3
# An agent may write logs or a database into its folder, which must not start the next run.
_SOURCES = (".py", ".yaml", ".yml", ".json", ".jsonl", ".csv", ".tsv", ".txt", ".md", ".jinja", ".j2", ".toml", ".env")


def watchable(command: F) -> F:
    """Add --watch to a command."""

    @request_options("watch")
    @functools.wraps(command)
    def run(**options: Any) -> None:
        if options.pop("watch") and WATCHED not in os.environ:
            _watch(options)
        command(**options)

    return run  # type: ignore[return-value]


def _watch(options: Options) -> None:
    # Each run gets its own process, because Python cannot reliably import an edited package twice.
    environment = os.environ | {WATCHED: "1", "PYTHONDONTWRITEBYTECODE": "1"}
    while True:
        with _observing(options) as changes:
            subprocess.run([sys.executable, "-m", "adk_edd", *sys.argv[1:]], env=environment, check=False)
            click.echo("Watching for changes. Ctrl-C stops.")
            while not (paths := changes.paths()):
                time.sleep(_POLL_SECONDS)
        click.echo(f"\n{ascii(os.path.relpath(min(paths)))[1:-1]} changed.")


class _Changes(FileSystemEventHandler):
    def __init__(self) -> None:
        self._first: dict[Path, str] = {}  # This holds the first event for each file.

    def on_any_event(self, event: FileSystemEvent) -> None:
        if not event.is_directory:
            self._first.setdefault(Path(os.fsdecode(event.src_path)), event.event_type)

    def paths(self) -> list[Path]:
        """Return the changed files, apart from those that came and went, such as the agent's scratch files."""
        return [path for path, first in self._first.copy().items() if first != "created" or path.exists()]


@contextmanager
def _observing(options: Options) -> Iterator[_Changes]:
    from watchdog.observers.polling import PollingObserverVFS

    suites = [Path(name) if Path(name).exists() else Path(name.partition(":")[0]) for name in options["suites"]]
    # A served agent's changes cannot be seen.
    folder = agent if isinstance(agent := options["agent_dir"], Path) else None
    given = [folder, *suites, *prompt_files(options).values(), options["config_file_path"]]
    named = {path.resolve() for path in given if path}
    beside = {suite.parent.resolve() for suite in suites if suite.is_file()}
    outputs = [Path(path).resolve() for name in (*OUTPUTS, "state", "record") if (path := options.get(name))]

    def is_input(path: Path) -> bool:
        if any(map(path.is_relative_to, outputs)):
            return False
        if path in named:
            return True
        if named.isdisjoint(path.parents):
            # Beside a suite lie its config, and the modules of its mocks and checks.
            return path.parent in beside and (path.suffix == ".py" or path.name == "test_config.json")
        if path.is_dir():
            return not (path.name.startswith((".", "__")) or path.name in ("venv", "node_modules") or path.is_symlink())
        return path.name.endswith(_SOURCES) and not path.name.startswith(".adk")

    def inputs_in(folder: Any) -> Iterator[Any]:
        return filter(is_input, Path(folder).iterdir())

    # Polling sees into mounted folders, which send no events, and can stay out of a virtual environment.
    observer = PollingObserverVFS(os.stat, inputs_in, polling_interval=_POLL_SECONDS)
    changes = _Changes()
    for folder in filter(Path.is_dir, beside | {path.parent for path in named}):
        observer.schedule(changes, str(folder), recursive=True)
    observer.start()
    try:
        yield changes
    finally:
        observer.stop()
