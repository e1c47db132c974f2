"""The suites under a folder, which may also hold configs, data and results."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from adk_edd.core import overwriting
from adk_edd.core.case import Suite
from adk_edd.core.errors import InputError
from adk_edd.core.node import Node, canonical_name
from adk_edd.core.written import WrittenCase
from adk_edd.suite.criteria import CONFIG_NAME
from adk_edd.suite.csv_reader import NoHeader
from adk_edd.suite.documents import SUFFIXES, EmptyFile, read_document
from adk_edd.suite.json_reader import PackedCase

_SUITE_KEYS = {"cases", "eval_cases", "eval_set_id", "limits"}
_CASE_KEYS = {"input", "turns", "query", "expected", "checks", "trajectory", "rubric", "eval_id", "expected_tool_use"}
# A person could keep cases in these, and take them to have run.
_UNREAD = (
    ".jsonc",
    ".json5",
    ".hjson",
    ".jsonlines",
    ".toml",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".numbers",
    ".parquet",
)
_TO_SKIP = "If it is no suite, start its name with _."


def suites_under(folder: Path, load: Callable[[Path, Node], Suite], warn: Callable[[str], None]) -> dict[Path, Suite]:
    """By real path. A file is passed over only once it has been read whole, and found to hold no case."""
    suites: dict[Path, Suite] = {}
    refused: dict[Path, InputError] = {}
    others = []
    for path in _files(folder, set()):
        if (real := path.resolve()) in suites:
            continue
        try:
            if path.suffix.lower() in _UNREAD or (node := _suite_in(path)) is None:
                others.append(path)
            else:
                suites[real] = load(path, node)
        except InputError as error:
            refused[real] = error
    cases = (case for suite in suites.values() for case in suite.cases)
    attached = {
        (case.source.folder / file.name).resolve() for case in cases for turn in case.turns for file in turn.files
    }
    for real, refusal in refused.items():
        if real not in attached:
            raise refusal
    for path in others:
        if path.resolve() not in attached:
            unread = path.suffix.lower() in _UNREAD
            why = f"a suite's name ends in one of {', '.join(SUFFIXES)}" if unread else "it does not look like a suite"
            warn(f"{path} is passed over, as {why}. Start its name with _ to silence this.")
    return suites


def _files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    try:
        for path in sorted(folder.iterdir()):
            if path.name.startswith((".", "_", "~$")):
                continue
            if not path.exists():
                raise InputError(f"{path}: this link leads nowhere. Mend it, or start its name with _.")
            if path.is_dir():
                yield from () if path.resolve() in visited else _files(path, visited)
            elif path.suffix.lower() in _UNREAD and path.name != "pyproject.toml":
                yield path
            elif path.suffix.lower() in SUFFIXES and path.name not in (CONFIG_NAME, "root_agent.yaml"):
                if not path.is_file():  # reading a pipe might never end
                    raise InputError(f"{path}: this is not an ordinary file. {_TO_SKIP}")
                yield path
    except OSError as error:
        raise InputError(f"{error.filename or folder}: cannot read it: {error.strerror}") from None


def _suite_in(path: Path) -> Node | None:
    if path.name.lower().endswith((".evalset.json", ".test.json")):
        return read_document(path)
    node = None
    with overwriting.only_looking(path):
        try:
            node = read_document(path, WrittenCase.model_fields)
        except EmptyFile:
            return None
        except NoHeader:
            pass
        except InputError as error:
            raise InputError(f"{str(error).rstrip('.')}. {_TO_SKIP}") from None
    if node and _is_a_result(node.value):
        return None
    overwriting.note_input(path)
    return node if node and _has_suite_keys(node.value) else None


def _is_a_result(document: Any) -> bool:
    """A run or a `check`, as --json writes them, or a journal. They have `cases` too, and no suite has their keys."""
    match document:
        case {"format": int(), "run_id": str(), "exit_code": int()} | {"format": int(), "coverage": {}}:
            return True
        case [{"format": int(), "run": {"run_id": str()}}, *_]:
            return True
    return False


def _has_suite_keys(value: Any) -> bool:
    """At any depth, so that a suite with a misspelt `cases` is refused."""
    if isinstance(value, dict):
        named = any(canonical_name(str(key)) in _SUITE_KEYS | _CASE_KEYS for key in value)
        return named or any(map(_has_suite_keys, value.values()))
    return isinstance(value, PackedCase) or (isinstance(value, list) and any(map(_has_suite_keys, value)))
