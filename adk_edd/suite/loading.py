"""From the command line's SUITE arguments to suites."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from adk_edd.core.case import Criteria, Suite
from adk_edd.core.errors import InputError, suggest
from adk_edd.core.node import Node, canonical_name
from adk_edd.core.values import Text, read
from adk_edd.core.written import WrittenCase
from adk_edd.suite.adk_files import is_adk_file, parse_eval_set
from adk_edd.suite.criteria import ADK_DEFAULTS, adjacent_config, read_config
from adk_edd.suite.documents import TABLES, read_document
from adk_edd.suite.exported import read_back
from adk_edd.suite.folders import suites_under
from adk_edd.suite.native import parse_suite
from adk_edd.suite.yaml_reader import parse_yaml

_STRUCTURED_COLUMNS = ("trajectory", "checks", "mocks", "criteria", "state", "final_state", "history", "turns")
_REMARK_COLUMNS = ("note", "notes", "remark", "remarks", "comment", "comments", "owner", "author")
_LIST_COLUMNS = ("rubric", "files")


def load_suite(path: Path, config: Criteria | None = None) -> Suite:
    return _parse(path, read_document(path, WrittenCase.model_fields), config)


def _parse(path: Path, node: Node, config: Criteria | None) -> Suite:
    name = re.sub(r"(\.evalset|\.test)?\.\w+$", "", path.name, flags=re.IGNORECASE)
    if path.suffix.lower() in TABLES:
        _parse_structured_cells(node)
    elif is_adk_file(node):
        return read_back(
            node, parse_eval_set(node, name, config or adjacent_config(path.parent) or ADK_DEFAULTS), config
        )
    return parse_suite(node, name, config, adjacent_config(path.parent))


def load_suites(
    arguments: Sequence[str],
    agent_dir: Path | None = None,
    config_path: Path | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Suite]:
    """Each argument is a file, a folder or an eval set id, and may end in `:id,id` to keep only those cases."""
    config = read_config(config_path) if config_path else None
    suites: dict[Path, Suite] = {}
    wanted: dict[Path, set[str]] = {}
    for argument in arguments:
        location, selector = _split(argument, agent_dir)
        if location.is_dir():
            files = suites_under(location, lambda path, node: _parse(path, node, config), warn)
        else:
            files = {location.resolve(): suites.get(location.resolve()) or load_suite(location, config)}
        if not files:
            raise InputError(f"{location}: the folder holds no suite")
        suites |= {key: suite for key, suite in files.items() if key not in suites}
        known = {case.id for key in files for case in suites[key].cases}
        ids = {selector} if selector in known else {part.strip() for part in selector.split(",")} - {""}
        if unknown := sorted(ids - known):
            raise InputError(f"{location}: unknown case id '{unknown[0]}'. {suggest(unknown[0], known)}")
        for key in files:
            wanted.setdefault(key, set()).update(ids or known)
    _rename_namesakes(list(suites.values()))
    for key, suite in suites.items():
        suite.cases = [case for case in suite.cases if case.id in wanted[key]]
    return list(suites.values())


def _split(argument: str, agent_dir: Path | None) -> tuple[Path, str]:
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
            if column in _REMARK_COLUMNS or column.startswith(("#", "_")):
                del row.value[heading]
            elif column not in WrittenCase.model_fields:  # passing over it could drop a check
                hint = suggest(column, WrittenCase.model_fields)
                cell.fail(f"unknown column '{heading}'. Start its name with # to ignore it. {hint}")
            elif column in _STRUCTURED_COLUMNS or (column in _LIST_COLUMNS and text.startswith(("[", "- "))):
                listed = column == "trajectory" and re.fullmatch(r"[\w-]+(\s*,\s*[\w-]+)+", text)
                line = table.source.line_of(row.path) if table.source.line_of else None
                row.value[heading] = parse_yaml(f"[{text}]" if listed else text, table.source.name, line or 1)
            elif column in _LIST_COLUMNS:
                row.value[heading] = [line.strip() for line in text.splitlines() if line.strip()]


def _rename_namesakes(suites: list[Suite]) -> None:
    """A case is identified by suite and id, so suites that share a name and an id go by their paths."""
    clashing = {
        name for (name, _), uses in Counter(case.key for suite in suites for case in suite.cases).items() if uses > 1
    }
    for suite in suites:
        if suite.name in clashing:
            suite.name = Path(suite.source.name).as_posix()
            for case in suite.cases:
                case.suite = suite.name
