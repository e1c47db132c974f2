"""Appends a test case to a hand-edited YAML suite file, keeping the file's comments and layout."""

import contextlib
import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from adk_edd.suite.loading import load_suite
from adk_edd.suite.native import parse_suite
from adk_edd.suite.parsers.yaml_reader import parse_yaml
from adk_edd.suite.writing import dump_yaml
from adk_edd.support.errors import InputError
from adk_edd.support.files import append_lines, read_text
from adk_edd.support.node import Node, Source

# This is the default name of the suite to which conversations are added as regression cases.
REGRESSIONS = "regressions.yaml"


def append_case(path: Path, case: dict[str, Any], comment: str) -> bool:
    """Append the case as text, and return True. Return False if the file already has a case with that id.

    Nothing is written unless the resulting suite loads. If the file is new, it starts with `comment`.
    """
    with _one_writer_in(path.parent):
        return _append_if_new(path, case, comment)


@contextlib.contextmanager
def _one_writer_in(folder: Path) -> Iterator[None]:
    """Lock the folder, so that two commands cannot both add the same id. The file itself may not exist yet."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError, OSError):  # Some systems have no locks.
            import fcntl

            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _append_if_new(path: Path, case: dict[str, Any], comment: str) -> bool:
    text = read_text(path) if path.exists() else ""
    if text.strip() and case["id"] in [old.id for old in load_suite(path).cases]:
        return False
    items = re.search(r"(?m)^cases:.*\n(?:\s*(?:#.*)?\n)*?( *)- ", text)
    indent = items[1] if items else "" if text.strip() else "  "
    addition = ("" if text.strip() else f"# {comment}\ncases:\n") + textwrap.indent(dump_yaml([case]), indent)
    try:
        document = Node(
            parse_yaml(text.removesuffix("\n") + "\n" + addition, str(path)), Source(str(path), path.parent)
        )
        parse_suite(document, path.stem, None)
    except InputError as error:
        raise InputError(
            f"{path}: cannot add the case. The file must end in its `cases`, as a block list. ({error})"
        ) from None
    append_lines(path, addition, "a case")
    return True
