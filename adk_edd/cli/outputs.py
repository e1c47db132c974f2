"""No output of a command lands on one of its inputs, on another output, or on what adk-edd keeps."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import click

from adk_edd.cli.options import OUTPUTS, Options, prompt_files
from adk_edd.core import overwriting
from adk_edd.core.files import HOME
from adk_edd.core.label import LABELS
from adk_edd.core.recording import INDEX

_REPLACED = (*OUTPUTS, "export_csv")
# A command may read these and then add to them, so it is only with other files that they can clash.
_UPDATED = ("state", "labels", "regressions", "out")
_RUNS = ("run", "runs", "base", "new", "baseline", "results_from")
_KEPT = {
    "labels": (LABELS, "the labels file"),
    "state": (Path("adk-edd-cycle.json"), "the cycle's state"),
    "": (Path("adk-edd-calibration.json"), "the calibration file"),
}


@contextlib.contextmanager
def guarded(command: click.Command, options: Options) -> Iterator[None]:
    """Refuse now what the options show, and have `write_text` refuse what turns out to be read later."""
    flags = {str(param.name): param.opts[0] for param in command.params}
    # Several outputs may go to one device or pipe.
    named = [(name, path) for name, path in _named_files(options) if path.is_file() or not path.exists()]
    for name, path in named:
        if name in (*_REPLACED, *_UPDATED) and (what := _what_else(name, path, named, flags, options)):
            raise overwriting.clash(flags[name], path, what)
    with overwriting.watching({flags[name]: path for name, path in named if name in _REPLACED}):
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
        if other != name and overwriting.same_file(path, file):
            if other in _REPLACED:
                if name in _REPLACED:
                    return f"also given to {flags[other]}"
            else:
                return f"an input ({flags[other] if flags[other].startswith('-') else flags[other].upper()})"
    for owner, (file, what) in _KEPT.items():
        if owner != name and overwriting.same_file(path, file):
            return what
    real = Path(os.path.realpath(path))
    if real.suffix == ".py" or real.name == "pyproject.toml":  # Python imports a module without opening it again
        return "the project's source"
    if real.parent in (Path(os.path.realpath(HOME / folder)) for folder in ("runs", "judge")):
        return f"among the runs and verdicts in {HOME}"
    for tape in (Path(os.path.realpath(folder)) for key in ("record", "replay") if (folder := options.get(key))):
        if real == tape / INDEX or (real.parent.parent == tape and real.suffix == ".json"):
            return "part of the recording"
    return None
