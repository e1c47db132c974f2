"""Keeping a command's results off any file that it reads.

An agent's own code opens prompts and data that no option names, so Python's audit events are the only full list.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from adk_edd.core.errors import InputError

_Identity = tuple[int, int]
_outputs: dict[_Identity, tuple[str, Path]] = {}  # those that exist already, each with its option
_read: set[_Identity] = set()


def same_file(one: Path, other: Path) -> bool:
    """Through links of both kinds, and whether or not the file is there yet."""
    identity = _identity(one)
    return os.path.realpath(one) == os.path.realpath(other) or (identity is not None and identity == _identity(other))


def clash(option: str, path: Path, what: str) -> InputError:
    return InputError(f"{path}: this is {what}, and {option} would overwrite it. Choose another file.")


@contextlib.contextmanager
def watching(outputs: Mapping[str, Path]) -> Iterator[None]:
    """Note each of the outputs, given by option, that anything in this process reads."""
    _outputs.update({found: (option, path) for option, path in outputs.items() if (found := _identity(path))})
    if _outputs:
        _listen()
    try:
        yield
    finally:
        _outputs.clear()
        _read.clear()


@contextlib.contextmanager
def only_looking(path: Path) -> Iterator[None]:
    """Reading the file in here does not make it an input."""
    identity = _identity(path)
    was_read = identity in _read
    try:
        yield
    finally:
        if identity and not was_read:
            _read.discard(identity)


def note_input(path: Any) -> None:
    if (identity := _identity(path)) in _outputs:
        _read.add(identity)


def refuse_outputs_that_were_read(only: Path | None = None) -> None:
    for identity in _read.copy():
        if only is None or identity == _identity(only):
            raise clash(*_outputs[identity], "an input")


def _identity(path: Any) -> _Identity | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError, TypeError):
        return None
    return status.st_dev, status.st_ino


@functools.cache  # an audit hook cannot be removed, so there is only ever one
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _outputs and not arguments[2] & os.O_WRONLY:
            note_input(arguments[0])

    sys.addaudithook(hear)
