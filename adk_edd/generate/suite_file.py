"""Reads and rewrites the YAML file of generated test cases, keeping what the user has edited, added or removed.

A ledger at its end holds a hash of each case as it was generated. A case whose hash differs was edited, and a case that
is in the ledger alone was removed.

The ledger is the file's top-level `generated` key. It also holds a hash of each top-level setting, under the setting's
name with a dot in front. `CaseData` is one case as a dict.
"""

import re
import textwrap
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from adk_edd.generate.context import CaseData
from adk_edd.model.case import Case
from adk_edd.model.values import Text, read
from adk_edd.suite.native import parse_suite
from adk_edd.suite.parsers.documents import read_document
from adk_edd.suite.parsers.yaml_reader import parse_yaml
from adk_edd.suite.writing import dump_yaml
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.support.files import read_text
from adk_edd.support.node import Node, Source, plain_data

_HEADER = "# Written by `adk-edd generate`. Edit, add or delete cases freely: generating again keeps your changes.\n"
_LEDGER_NOTE = "# How each case was generated. Delete a line to have its case written afresh.\n"
_LEDGER = "generated"


def _hash(value: Any) -> str:
    return digest(plain_data(value))[:8]


@dataclass
class ExistingFile:
    """The generated file as it is now, with enough of its text to keep the user's comments and layout."""

    # These are the top-level keys, apart from the cases and the ledger.
    settings: dict[str, Any] = field(default_factory=dict)
    cases: list[CaseData] = field(default_factory=list)
    texts: list[str] | None = None  # This is the original text of each case, with its comments.
    # This maps a case's id, or ".setting", to its hash as generated.
    ledger: dict[str, str] = field(default_factory=dict)
    above: dict[str, str] = field(default_factory=dict)  # These are the comments above each top-level key.
    # This is the original text of each top-level key and its value.
    bodies: dict[str, str] = field(default_factory=dict)
    preamble: str = _HEADER  # This is the text before the first key.
    ending: str = ""  # These are the comments after the last key.

    def was_edited_or_added(self, case: CaseData) -> bool:
        """Return whether the user added this case, or edited it since it was generated."""
        return self.ledger.get(str(case.get("id"))) != _hash(case)

    @property
    def removed(self) -> set[str]:
        """Return the ids of the generated cases that the user has deleted."""
        return {key for key in self.ledger if not key.startswith(".")} - {str(case.get("id")) for case in self.cases}

    def merged_settings(self, fresh: dict[str, Any]) -> dict[str, Any]:
        """Return newly generated top-level settings, with the user's edits and deletions applied."""
        edited = {key: value for key, value in self.settings.items() if self.ledger.get(f".{key}") != _hash(value)}
        deleted = {key[1:] for key in self.ledger if key.startswith(".")} - self.settings.keys()
        return {key: value for key, value in fresh.items() if key not in deleted} | edited


def read_existing(path: Path) -> ExistingFile:
    """Read the generated file, if there is one. Raise InputError if `generate` did not write it."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path}: --out must name a .yaml file")
    if not path.exists() or not (text := read_text(path)).strip():
        return ExistingFile()
    node = read_document(path)
    if not node.is_map or _LEDGER not in node.value:
        raise InputError(f"{path}: this file was not written by `generate`, and would be lost. Choose another --out.")
    settings = {key: value for key, value in node.value.items() if key not in ("cases", _LEDGER)}
    items = node.child("cases").items() if node.value.get("cases") else []
    cases = [item.value for item in items if item.entries() is not None]
    ledger = {key: read(value, Text) for key, value in node.child(_LEDGER).entries().items()}
    root: Any = yaml.compose(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    existing = ExistingFile(settings, cases, _case_texts(text, root, cases), ledger)
    if not root.flow_style:
        _note_the_layout(existing, text, root)
    return existing


def cases_in(text: str, path: Path) -> list[Case]:
    """Parse the text of a YAML suite, and return its cases."""
    return parse_suite(Node(parse_yaml(text, str(path)), Source(str(path), path.parent)), "", None).cases


def _note_the_layout(existing: ExistingFile, text: str, root: Any) -> None:
    lines = text.rstrip("\n").split("\n")
    starts = [*(key.start_mark.line for key, _ in root.value), len(lines)]
    existing.preamble, above = "".join(f"{line}\n" for line in lines[: starts[0]]), ""
    for (key, _), (start, end) in zip(root.value, pairwise(starts), strict=True):
        last = next(n for n in range(end, start, -1) if lines[n - 1].strip() and lines[n - 1][0] != "#")
        existing.above[key.value], existing.bodies[key.value] = above, "\n".join(lines[start:last]) + "\n"
        above = "".join(f"{line}\n" for line in lines[last:end])
    existing.ending = above


def _comments(text: str, value: Any) -> str:
    """Return the comments in the text of this value, each on a separate line."""
    plain = dump_yaml(value)
    return "".join(
        f"{found}\n" for found in re.findall(r"(?m)(?:^|\s)(#.*)", text) if found.strip("'\"]}, ") not in plain
    )


def _top(existing: ExistingFile, settings: dict[str, Any]) -> str:
    text, merged = existing.preamble, existing.merged_settings(settings)
    for key in dict.fromkeys([*existing.settings, *merged]):
        body, old = existing.bodies.get(key, ""), {key: existing.settings.get(key)}
        text += existing.above.get(key, "")
        if body and key in merged and _hash(merged[key]) == _hash(old[key]) and _reads_as(body, old):
            text += body
        else:
            text += _comments(body, old) + (dump_yaml({key: merged[key]}) if key in merged else "")
    return text


def _reads_as(text: str, value: Any) -> bool:
    """Return whether the text alone parses to this value. It does not if it refers to an anchor elsewhere."""
    try:
        return bool(parse_yaml(text, "") == value)
    except InputError:
        return False


def render(existing: ExistingFile, settings: dict[str, Any], fresh: list[CaseData], ids_to_keep: set[str]) -> str:
    """Return the file's new text, merging the `fresh` cases with the user's changes.

    `ids_to_keep` names earlier cases that this run did not generate, and that must stay.
    """
    by_id = {case["id"]: case for case in fresh}
    hashes = {case_id: _hash(case) for case_id, case in by_id.items()}
    ledger = {f".{key}": _hash(value) for key, value in settings.items()}
    ledger |= {key: existing.ledger[key] for key in existing.removed}
    blocks: list[str] = []
    for index, case in enumerate(existing.cases):
        case_id = str(case.get("id"))
        new = by_id.pop(case_id, None)
        comments = _comments(existing.texts[index], [case]) if existing.texts and "#" in existing.texts[index] else ""
        if (
            existing.was_edited_or_added(case)
            or case_id in ids_to_keep
            or hashes.get(case_id) == existing.ledger[case_id]
        ):
            blocks.append(existing.texts[index] if existing.texts else dump_yaml([case]))
            ledger |= {case_id: existing.ledger[case_id]} if case_id in existing.ledger else {}
        elif new is not None:
            blocks.append(comments + dump_yaml([new]))
            ledger[case_id] = hashes[case_id]
        elif comments:
            blocks.append(f"# On {case_id}, which is no longer generated:\n{comments}")
    for case_id, case in by_id.items():
        blocks.append(dump_yaml([case]))
        ledger[case_id] = hashes[case_id]
    if not any(re.search(r"(?m)^-", block) for block in blocks):
        raise InputError("there is nothing to generate")
    opening = existing.bodies.get("cases", "").partition("\n")[0]
    return "".join(
        [
            _top(existing, settings),
            existing.above.get("cases", ""),
            opening if re.match(r"cases:\s+#", opening) else "cases:",
            "\n",
            *blocks,
            existing.above.get(_LEDGER, _LEDGER_NOTE),
            f"{_LEDGER}:\n{textwrap.indent(dump_yaml(dict(sorted(ledger.items()))), '  ')}",
            existing.ending,
        ]
    )


def _case_texts(text: str, root: Any, cases: list[CaseData]) -> list[str] | None:
    """Return the text of each case, or None if the file's layout does not allow them to be moved."""
    listed = next((value for key, value in root.value if key.value == "cases"), None)
    if not cases or listed is None or listed.flow_style:
        return None
    lines = text.rstrip("\n").split("\n")
    starts = [*(item.start_mark.line for item in listed.value), min(listed.end_mark.line, len(lines))]
    for index, start in enumerate(starts):  # A comment belongs to the case that follows it.
        while (
            start and lines[start - 1].lstrip().startswith("#") and (index < len(cases) or lines[start - 1][0] == "#")
        ):
            start -= 1
        starts[index] = start
    texts = ["\n".join(lines[start:end]) + "\n" for start, end in pairwise(starts)]
    indent = listed.start_mark.column
    texts = [re.sub(rf"(?m)^ {{0,{indent}}}", "", block) for block in texts]
    return texts if all(_reads_as(block, [case]) for block, case in zip(texts, cases, strict=True)) else None
