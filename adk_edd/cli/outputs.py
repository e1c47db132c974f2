"""Refusing an output path that would overwrite an input, another output, or a file that adk-edd keeps.

The command line wraps every command in `protect_inputs`. Among the kept files are stored runs, reviewers' labels, and
recordings of model replies.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import click

from adk_edd.cli.options import OUTPUTS, Options, prompt_files
from adk_edd.model.run import LABELS
from adk_edd.report.case_table import FILE_START
from adk_edd.support.errors import InputError
from adk_edd.support.files import HOME, overwrite_error, read_text, same_file, watch_output_files
from adk_edd.support.recording import INDEX

_REPLACED = (*OUTPUTS, "export_csv")
# A command may read these and then add to them, so it is only with other files that they can clash.
_UPDATED = ("state", "labels", "regressions", "out")
_RUNS = ("run", "runs", "base", "new", "baseline", "results_from", "shrink")
_DATA_SUFFIXES = (".yaml", ".yml", ".jsonl", ".ndjson", ".csv", ".tsv")
# Our own outputs are recognised by how they begin, so a large one need not be read.
_RUN = re.compile(r'\{"format": \d+, "run_id": ')
_REPORT = re.compile(r"<\?xml |<!doctype html>|### .*\(exit \d\)")
_KEPT = {
    "labels": (LABELS, "the labels file"),
    "state": (Path("adk-edd-cycle.json"), "the cycle's state"),
    "": (Path("adk-edd-calibration.json"), "the calibration file"),
}


@contextlib.contextmanager
def protect_inputs(command: click.Command, options: Options) -> Iterator[None]:
    """Protect a command's inputs from its outputs while it runs.

    Clashes among the options are refused at once, and a clash with a file that is read later is refused when it is
    written.
    """
    flags = {str(param.name): param.opts[0] for param in command.params}
    # Several outputs may go to one device or pipe.
    named = [(name, path) for name, path in _named_files(options) if path.is_file() or not path.exists()]
    for name, path in named:
        if name in (*_REPLACED, *_UPDATED) and (what := _what_else(name, path, named, flags, options)):
            raise overwrite_error(flags[name], path, what)
    with watch_output_files({flags[name]: path for name, path in named if name in _REPLACED}):
        yield


def _named_files(options: Options) -> Iterator[tuple[str, Path]]:
    yield from (("prompt", path) for path in prompt_files(options).values())
    for name, given in options.items():
        for value in given if isinstance(given, tuple) else [given]:
            if isinstance(value, Path) or (name in _RUNS and isinstance(value, str) and os.path.isfile(value)):
                yield name, Path(value)


def _what_else(
    name: str, path: Path, named: list[tuple[str, Path]], flags: dict[str, str], options: Options
) -> str | None:
    for other, file in named:
        if other != name and same_file(path, file):
            if other in _REPLACED:
                if name in _REPLACED:
                    return f"also given to {flags[other]}"
            else:
                return f"an input ({flags[other] if flags[other].startswith('-') else flags[other].upper()})"
    for owner, (file, what) in _KEPT.items():
        if owner != name and same_file(path, file):
            return what
    real = Path(os.path.realpath(path))
    # Python imports a module without a read that we could notice.
    if real.suffix == ".py" or real.name == "pyproject.toml":
        return "the project's source"
    if real.parent in (Path(os.path.realpath(HOME / folder)) for folder in ("runs", "judge")):
        return f"among the runs and verdicts in {HOME}"
    for recording in (Path(os.path.realpath(folder)) for key in ("record", "replay") if (folder := options.get(key))):
        if real == recording / INDEX or (real.parent.parent == recording and real.suffix == ".json"):
            return "part of the recording"
    if name in OUTPUTS and path.is_file():
        return _kind_to_keep(path, name) or _kind_to_keep(real, name)
    return None


def _kind_to_keep(path: Path, name: str) -> str | None:
    """Name what an existing file is, if it must not be overwritten. An earlier report may be."""
    if path.name.startswith(".env.") or path.name.endswith(".env"):
        return "an environment file"
    try:
        with path.open("rb") as file:
            head = file.read(200).decode(errors="replace")
    except OSError:
        return None
    if _RUN.match(head):
        return None if name == "json_path" else "a stored run"
    if not head.strip() or _REPORT.match(head) or (name == "csv" and head.startswith(FILE_START)):
        return None
    data = None
    with contextlib.suppress(InputError, ValueError, RecursionError):
        data = json.loads(read_text(path))
    match data:
        case {"format": int(), "run_id": str()}:
            return None if name == "json_path" else "a stored run"
        case (
            {"format": int(), "coverage": {}} | {"format": int(), "trusted": bool()} | {"verdict": str(), "p_value": _}
        ):
            return None
        case {"cases": list()} | {"eval_cases": _} | {"evalCases": _} | {"criteria": dict()} | [dict(), *_]:
            return "an input (a suite or its config)"
    if path.suffix == ".json" and (path.name == INDEX or (path.absolute().parent.parent / INDEX).is_file()):
        return "part of a recording"
    if path.suffix.lower() in _DATA_SUFFIXES:
        return "an input (a suite or other data)"
    return None
