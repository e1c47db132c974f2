"""`adk-edd demo`: a sound agent passes its evals, and a flawed one is caught.

BookFinder is a sample agent that ships with the package, and its evals are its test cases.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

_PACKAGE = Path(__file__).resolve().parent.parent
_SUITES = "evalsets/book_finder"


@click.command()
def demo() -> None:
    """Watch BookFinder pass its evals, then a flawed BookFinder fail them. Needs no API key."""
    with tempfile.TemporaryDirectory(prefix="adk-edd-demo-") as folder:
        work = Path(folder)
        _copy_samples(work)
        passed = _evaluate(
            work, "1. BookFinder tries the library, then the bookstore, then orders online.", "book_finder"
        )
        caught = _evaluate(work, "2. A flawed BookFinder orders without looking locally.", "book_finder_flawed")
    if passed != 0:
        raise click.ClickException("The demo went wrong: BookFinder did not pass its evals.")
    if caught != 1:
        raise click.ClickException("The demo went wrong: the flawed BookFinder was not caught.")
    click.secho("\nAs intended: BookFinder passed, and the flawed BookFinder was caught.", bold=True)


def _copy_samples(work: Path) -> None:
    """An eval writes beside the agent, and site-packages is no place for that."""
    source = _PACKAGE / "samples" if (_PACKAGE / "samples").is_dir() else _PACKAGE.parent
    for name in ("sample_agents/book_finder", "sample_agents/book_finder_flawed", _SUITES):
        shutil.copytree(source / name, work / name, ignore=shutil.ignore_patterns(".adk*", "__pycache__"))


def _evaluate(work: Path, heading: str, agent: str) -> int | None:
    """The eval's exit code, or None if it crashed: a crash also exits 1, and must not count as a catch."""
    arguments = ["eval", f"sample_agents/{agent}", _SUITES]
    click.secho(f"\n{heading}", bold=True)
    click.echo(f"$ adk-edd {' '.join(arguments)}\n")
    sys.stdout.flush()
    report = work / f"{agent}.json"
    command = [sys.executable, "-c", "from adk_edd.cli import main; main()", *arguments, "--json", report.name]
    subprocess.run(command, cwd=work, check=False)
    return int(json.loads(report.read_text(encoding="utf-8"))["exit_code"]) if report.exists() else None
