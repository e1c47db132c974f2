"""Finds and loads the suites, or files of test cases, that the command line's SUITE arguments name.

A folder may also hold configs, data and results, so this module decides which of its files are suites.

A `Node` is a parsed value that knows its file and line, for error messages. `Criteria` are ADK's metrics with their
thresholds. A suite's `always` checks apply to every case, and its `blanks` are cases with a placeholder still to fill
in.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from adk_edd.model.case import Criteria, Suite
from adk_edd.model.suite import WrittenCase
from adk_edd.model.values import Text, read
from adk_edd.suite.criteria import (
    ADK_DEFAULTS,
    CONFIG_NAME,
    REMARKS,
    YAML_DEFAULTS,
    adjacent_config,
    merge_criteria,
    read_config,
)
from adk_edd.suite.inheritance import inherit_shared_checks, share_permissions, share_worlds
from adk_edd.suite.key_aliases import KEY_ALIASES, LIST_KEY_ALIASES, has_an_input_and_a_reference, is_adk_conversation
from adk_edd.suite.native import parse_suite
from adk_edd.suite.parsers.csv_reader import NoHeader
from adk_edd.suite.parsers.documents import SUFFIXES, TABLES, EmptyFile, read_document
from adk_edd.suite.parsers.json_reader import PackedCase
from adk_edd.suite.parsers.yaml_reader import parse_yaml
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.files import not_counted_as_input, note_input
from adk_edd.support.node import Node, canonical_name

_SUITE_KEYS = {"cases", "eval_cases", "eval_set_id", "limits", "always", "writes", "owned", "safe_tools", "world"}
_CASE_KEYS = {"input", "turns", "query", "expected", "checks", "trajectory", "rubric", "eval_id", "expected_tool_use"}
# These formats are not supported. They get a warning, because a user could keep cases in one and assume they ran.
_UNSUPPORTED_SUFFIXES = (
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
_HOW_TO_SKIP = "If it is no suite, start its name with _."

_STRUCTURED_COLUMNS = (
    "trajectory",
    "checks",
    "mocks",
    "criteria",
    "state",
    "final_state",
    "history",
    "turns",
    "fails_when",
    "artifacts",
    "respond",
    "world_args",
)
_LIST_COLUMNS = ("rubric", "files", "memory", *LIST_KEY_ALIASES)
_COLUMNS = {*WrittenCase.model_fields, *KEY_ALIASES}


def suites_under(folder: Path, load: Callable[[Path, Node], Suite], warn: Callable[[str], None]) -> dict[Path, Suite]:
    """Load every suite in and below a folder, and return them by resolved path.

    A file in a supported format is skipped only after it has been read in full and found to hold no case.
    """
    suites: dict[Path, Suite] = {}
    refused: dict[Path, InputError] = {}
    others = []
    for path in _files(folder, set()):
        if (real := path.resolve()) in suites:
            continue
        try:
            if path.suffix.lower() in _UNSUPPORTED_SUFFIXES or (node := _suite_in(path)) is None:
                others.append(path)
            else:
                suites[real] = load(path, node)
        except InputError as error:
            refused[real] = error
    attached = {
        (case.source.folder / file.name).resolve()
        for suite in suites.values()
        for case in suite.cases
        for file in (*case.artifacts.values(), *(file for turn in case.turns for file in turn.files))
    }
    for real, refusal in refused.items():
        if real not in attached:
            raise refusal
    for path in others:
        if path.resolve() not in attached:
            unread = path.suffix.lower() in _UNSUPPORTED_SUFFIXES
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
                raise InputError(f"{path}: this link leads nowhere. Fix it, or start its name with _.")
            if path.is_dir():
                yield from () if path.resolve() in visited else _files(path, visited)
            elif path.suffix.lower() in _UNSUPPORTED_SUFFIXES and path.name != "pyproject.toml":
                yield path
            elif path.suffix.lower() in SUFFIXES and path.name not in (CONFIG_NAME, "root_agent.yaml"):
                if not path.is_file():  # Reading a pipe might never end.
                    raise InputError(f"{path}: this is not an ordinary file. {_HOW_TO_SKIP}")
                yield path
    except OSError as error:
        raise InputError(f"{error.filename or folder}: cannot read it: {error.strerror}") from None


def _suite_in(path: Path) -> Node | None:
    if path.name.lower().endswith((".evalset.json", ".test.json")):
        return read_document(path)
    node = None
    with not_counted_as_input(path):
        try:
            node = read_document(path, _COLUMNS)
        except EmptyFile:
            return None
        except NoHeader:
            pass
        except InputError as error:
            raise InputError(f"{str(error).rstrip('.')}. {_HOW_TO_SKIP}") from None
    if node and _is_a_result(node.value):
        return None
    note_input(path)
    return node if node and _has_suite_keys(node.value) else None


def _is_a_result(document: Any) -> bool:
    """Return whether a document is adk-edd's output: a stored run, its --json or --csv, or the --json of `check`.

    These have a `cases` key as suites do, so they are recognized by keys that no suite has.
    """
    match document:
        case {"format": int(), "run_id": str(), "exit_code": int()} | {"format": int(), "coverage": {}}:
            return True
        case [{"format": int(), "run": {"run_id": str()}}, *_] | [{"run_id": _, "attempts_passed": _}, *_]:
            return True
    return False


def _has_suite_keys(value: Any) -> bool:
    """Return whether a suite's keys appear at any depth, so a suite with a misspelt `cases` is not skipped."""
    if isinstance(value, dict):
        named = any(canonical_name(str(key)) in _SUITE_KEYS | _CASE_KEYS for key in value)
        return named or has_an_input_and_a_reference(value) or any(map(_has_suite_keys, value.values()))
    return isinstance(value, PackedCase) or (isinstance(value, list) and any(map(_has_suite_keys, value)))


def load_suite(path: Path, config: Criteria | None = None) -> Suite:
    """Read one suite file of any supported format. `config` overrides the file's criteria."""
    return suite_of(path, read_document(path, _COLUMNS), config)


def suite_of(path: Path, node: Node, config: Criteria | None) -> Suite:
    """Build a suite from a parsed file, detecting whether it is in our format, ADK's or agents-cli's."""
    name = re.sub(r"(\.evalset|\.test)?\.\w+$", "", path.name, flags=re.IGNORECASE)
    if path.suffix.lower() in TABLES:
        _parse_structured_cells(node)
    elif _is_adk_file(node):
        # These imports are deferred because they load ADK, which is slow.
        from adk_edd.adk.traces.agents_cli import is_dataset
        from adk_edd.suite.adk_files import parse_eval_set
        from adk_edd.suite.datasets import parse_dataset
        from adk_edd.suite.exported import restore_exported_cases

        if is_dataset(node.at("eval_cases").value) and node.is_map:
            return parse_dataset(node, name, merge_criteria(config, adjacent_config(path.parent), YAML_DEFAULTS))
        return restore_exported_cases(
            node, parse_eval_set(node, name, config or adjacent_config(path.parent) or ADK_DEFAULTS), config
        )
    return parse_suite(node, name, config, adjacent_config(path.parent))


def _is_adk_file(node: Node) -> bool:
    if node.is_map:
        return any(canonical_name(key) in ("eval_cases", "eval_set_id") for key in node.value)
    first = node.value[0] if node.is_list and node.value else None
    return isinstance(first, dict) and ("data" in first or ("query" in first and is_adk_conversation(node.value)))


def load_suites(
    arguments: Sequence[str],
    agent_dir: Path | None = None,
    config_path: Path | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Suite]:
    """Load the suites that the arguments name, and apply the checks and permissions that they share.

    Each argument is a file, a folder or an eval set id, and may end in `:id,id` to keep only those cases.
    """
    config = read_config(config_path) if config_path else None
    suites: dict[Path, Suite] = {}
    wanted: dict[Path, set[str]] = {}
    for argument in arguments:
        location, selector = _split_path_and_ids(argument, agent_dir)
        if location.is_dir():
            files = suites_under(location, lambda path, node: suite_of(path, node, config), warn)
        else:
            files = {location.resolve(): suites.get(location.resolve()) or load_suite(location, config)}
        if not files:
            raise InputError(f"{location}: the folder holds no suite")
        suites |= {key: suite for key, suite in files.items() if key not in suites}
        known = {case.id for key in files for case in suites[key].cases}
        known.update(blank for key in files for blank in suites[key].blanks)
        ids = {selector} if selector in known else {part.strip() for part in selector.split(",")} - {""}
        if unknown := sorted(ids - known):
            raise InputError(f"{location}: unknown case id '{unknown[0]}'. {suggest(unknown[0], known)}")
        for key in files:
            wanted.setdefault(key, set()).update(ids or known)
    _rename_clashing_suites(list(suites.values()))
    shared = [suite for suite in suites.values() if suite.always and not (suite.cases or suite.limits or suite.blanks)]
    share_permissions(list(suites.values()))
    share_worlds(list(suites.values()))
    for key, suite in suites.items():
        suite.cases = [case for case in suite.cases if case.id in wanted[key]]
        for notice in suite.notices:
            warn(notice)
    inherit_shared_checks(list(suites.values()), shared)
    return list(suites.values())


def _split_path_and_ids(argument: str, agent_dir: Path | None) -> tuple[Path, str]:
    # Paths and ids may both hold colons, so the file system decides where the path ends.
    for end in [len(argument), *(index for index, character in enumerate(argument) if character == ":")]:
        head = argument[:end]
        candidates = [Path(head)] if head else []
        if agent_dir:
            candidates.insert(0 if Path(head).is_dir() else 1, agent_dir / f"{head}.evalset.json")
        for candidate in candidates:
            if len(candidate.name.encode()) < 255 and candidate.exists():
                return candidate, argument[end + 1 :]
    where = f", and no eval set of that id in {agent_dir}" if agent_dir else ""
    raise InputError(f"{argument.partition(':')[0]}: no such file or folder{where}")


def _parse_structured_cells(table: Node) -> None:
    for row in table.items():
        for heading, cell in row.entries().items():
            column, text = canonical_name(heading), read(cell, Text)
            if column in REMARKS or column.startswith(("#", "_")):
                del row.value[heading]
            elif column not in _COLUMNS:  # Ignoring an unknown column could drop a check.
                hint = suggest(column, WrittenCase.model_fields)
                cell.fail(f"unknown column '{heading}'. Start its name with # to ignore it. {hint}")
            elif column in _STRUCTURED_COLUMNS or _is_written_as_yaml(column, text):
                listed = column == "trajectory" and re.fullmatch(r"[\w-]+(\s*,\s*[\w-]+)+", text)
                line = table.source.line_of(row.path) if table.source.line_of else None
                row.value[heading] = parse_yaml(f"[{text}]" if listed else text, table.source.name, line or 1)
            elif column in _LIST_COLUMNS:
                row.value[heading] = [line.strip() for line in text.splitlines() if line.strip()]


def _is_written_as_yaml(column: str, text: str) -> bool:
    if column == "user":
        return bool(re.match(r"\{|(goal|persona|max_turns):", text))
    return column in (*_LIST_COLUMNS, "tags", "writes", "safe_tools", "intended_names") and text.startswith(("[", "- "))


def _rename_clashing_suites(suites: list[Suite]) -> None:
    """Rename suites to their paths if they share a name and a case id, because those two identify a case."""
    clashing = {
        name for (name, _), uses in Counter(case.key for suite in suites for case in suite.cases).items() if uses > 1
    }
    for suite in suites:
        if suite.name in clashing:
            suite.name = Path(suite.source.name).as_posix()
            for case in suite.cases:
                case.suite = suite.name
