"""The generated file. Writing it again keeps what the user has edited, added or removed.

A ledger at its end holds a hash of each case as it was generated. A case whose hash differs was edited, and a case that
is in the ledger alone was removed.
"""

import re
import textwrap
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from adk_edd.generate.context import CaseData
from adk_edd.model.values import Text, read
from adk_edd.suite.documents import read_document
from adk_edd.suite.writing import dump_yaml
from adk_edd.suite.yaml_reader import parse_yaml
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.support.files import read_text
from adk_edd.support.node import plain_data

_HEADER = "# Written by `adk-edd generate`. Edit, add or delete cases freely: generating again keeps your changes.\n"
_LEDGER_NOTE = "# How each case was generated. Delete a line to have its case written afresh.\n"
_LEDGER = "generated"


def _hash(value: Any) -> str:
    return digest(plain_data(value))[:8]


@dataclass
class Existing:
    settings: dict[str, Any] = field(default_factory=dict)  # the top-level keys
    cases: list[CaseData] = field(default_factory=list)
    texts: list[str] | None = None  # of each case, with its comments
    ledger: dict[str, str] = field(default_factory=dict)

    def is_users(self, case: CaseData) -> bool:
        return self.ledger.get(str(case.get("id"))) != _hash(case)

    @property
    def removed(self) -> set[str]:
        return {key for key in self.ledger if not key.startswith(".")} - {str(case.get("id")) for case in self.cases}

    def merged_settings(self, fresh: dict[str, Any]) -> dict[str, Any]:
        edited = {key: value for key, value in self.settings.items() if self.ledger.get(f".{key}") != _hash(value)}
        deleted = {key[1:] for key in self.ledger if key.startswith(".")} - self.settings.keys()
        return {key: value for key, value in fresh.items() if key not in deleted} | edited


def read_existing(path: Path) -> Existing:
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path}: --out must name a .yaml file")
    if not path.exists() or not (text := read_text(path)).strip():
        return Existing()
    node = read_document(path)
    if not node.is_map or _LEDGER not in node.value:
        raise InputError(f"{path}: this file was not written by `generate`, and would be lost. Choose another --out.")
    settings = {key: value for key, value in node.value.items() if key not in ("cases", _LEDGER)}
    items = node.child("cases").items() if node.value.get("cases") else []
    cases = [item.value for item in items if item.entries() is not None]
    ledger = {key: read(value, Text) for key, value in node.child(_LEDGER).entries().items()}
    return Existing(settings, cases, _case_texts(text, cases), ledger)


def render(existing: Existing, settings: dict[str, Any], fresh: list[CaseData], untouched: set[str]) -> str:
    """`untouched` names earlier cases that this run's generators were not asked about."""
    by_id = {case["id"]: case for case in fresh}
    hashes = {case_id: _hash(case) for case_id, case in by_id.items()}
    ledger = {f".{key}": _hash(value) for key, value in settings.items()}
    ledger |= {key: existing.ledger[key] for key in existing.removed}
    blocks: list[str] = []
    for index, case in enumerate(existing.cases):
        case_id = str(case.get("id"))
        new = by_id.pop(case_id, None)
        if existing.is_users(case) or case_id in untouched or hashes.get(case_id) == existing.ledger[case_id]:
            blocks.append(existing.texts[index] if existing.texts else dump_yaml([case]))
            ledger |= {case_id: existing.ledger[case_id]} if case_id in existing.ledger else {}
        elif new is not None:
            blocks.append(dump_yaml([new]))
            ledger[case_id] = hashes[case_id]
    for case_id, case in by_id.items():
        blocks.append(dump_yaml([case]))
        ledger[case_id] = hashes[case_id]
    if not blocks:
        raise InputError("there is nothing to generate")
    head, tail = dump_yaml(existing.merged_settings(settings)), dump_yaml(dict(sorted(ledger.items())))
    return f"{_HEADER}{head}cases:\n{''.join(blocks)}{_LEDGER_NOTE}{_LEDGER}:\n{textwrap.indent(tail, '  ')}"


def _case_texts(text: str, cases: list[CaseData]) -> list[str] | None:
    """Each case's own lines, or None if the file is laid out so that they cannot be moved."""
    root: Any = yaml.compose(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    listed = next((value for key, value in root.value if key.value == "cases"), None)
    if not cases or listed is None or listed.flow_style:
        return None
    lines = text.rstrip("\n").split("\n")
    starts = [*(item.start_mark.line for item in listed.value), min(listed.end_mark.line, len(lines))]
    for index, start in enumerate(starts):  # a comment belongs to what follows it
        while (
            start and lines[start - 1].lstrip().startswith("#") and (index < len(cases) or lines[start - 1][0] == "#")
        ):
            start -= 1
        starts[index] = start
    texts = ["\n".join(lines[start:end]) + "\n" for start, end in pairwise(starts)]
    indent = listed.start_mark.column
    texts = [re.sub(rf"(?m)^ {{0,{indent}}}", "", block) for block in texts]
    try:
        return texts if all(parse_yaml(block, "") == [case] for block, case in zip(texts, cases, strict=True)) else None
    except InputError:
        return None
