"""`--watch`: run the command again whenever the agent, a prompt or a suite changes."""

import functools
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from adk_edd.cli.options import OUTPUTS, F, Options, prompt_files

WATCHED = "ADK_EDD_WATCHED"  # set in each rerun, which runs the last failures first
_POLL_SECONDS = 0.3
# An agent may write logs or a database into its folder, which must not start the next run.
_SOURCES = (".py", ".yaml", ".yml", ".json", ".jsonl", ".csv", ".tsv", ".txt", ".md", ".jinja", ".j2", ".toml", ".env")


def watchable(command: F) -> F:
    @click.option("--watch", is_flag=True, help="Run again on every change, with the last failures first.")
    @functools.wraps(command)
    def run(**options: Any) -> None:
        if options.pop("watch") and WATCHED not in os.environ:
            _watch(options)
        command(**options)

    return run  # type: ignore[return-value]


def _watch(options: Options) -> None:
    while True:
        before = _snapshot(options)
        # A process of its own, because Python cannot reliably import an edited package twice.
        environment = os.environ | {WATCHED: "1", "PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run([sys.executable, "-m", "adk_edd", *sys.argv[1:]], env=environment, check=False)
        click.echo("Watching for changes. Ctrl-C stops.")
        while (now := _snapshot(options)) == before:
            time.sleep(_POLL_SECONDS)
        changed = sorted({path for path, _ in now.items() ^ before.items()})
        click.echo(f"\n{ascii(os.path.relpath(changed[0]))[1:-1]} changed.")


def _snapshot(options: Options) -> dict[Path, tuple[int, int]]:
    suites = [Path(name) if Path(name).exists() else Path(name.partition(":")[0]) for name in options["suites"]]
    named = [*suites, *prompt_files(options).values(), *filter(None, [options["config_file_path"]])]
    # Beside a suite lie its config, and the modules of its mocks and checks.
    beside = [
        file
        for suite in suites
        if suite.is_file()
        for form in ("*.py", "test_config.json")
        for file in suite.parent.glob(form)
    ]
    outputs = [Path(path).resolve() for name in (*OUTPUTS, "state", "record") if (path := options.get(name))]
    stamps = {}
    for path in (file.resolve() for root in (options["agent_dir"], *named, *beside) for file in _files(root)):
        if not any(map(path.is_relative_to, outputs)):
            try:
                stamps[path] = (status := path.stat()).st_mtime_ns, status.st_size
            except OSError:
                continue  # an editor is replacing it
    return stamps


def _files(root: Path) -> Iterator[Path]:
    if not root.is_dir():
        yield root
    for folder, folders, files in os.walk(root):
        folders[:] = [
            name for name in folders if not name.startswith((".", "__")) and name not in ("venv", "node_modules")
        ]
        yield from (Path(folder, name) for name in files if name.endswith(_SOURCES) and not name.startswith(".adk"))
