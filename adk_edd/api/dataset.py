"""A golden dataset, as paths or as Python data."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from adk_edd.core.case import Suite
from adk_edd.core.node import Node, Source
from adk_edd.suite.criteria import read_config
from adk_edd.suite.loading import load_suites
from adk_edd.suite.native import parse_suite

StrPath = str | os.PathLike[str]
Dataset = StrPath | Sequence[StrPath] | Sequence[Mapping[str, Any]] | Mapping[str, Any]
NAME = "golden_dataset"
INJECTED = "injected_tools"


def read_dataset(
    dataset: Dataset, agent_dir: Path | None, config: Path | None
) -> tuple[list[Suite], dict[tuple[str, str], Node]]:
    """The suites, and each case's `injected_tools`, which can be bound only once the agent's tools are known."""
    entries: Any = [dataset] if isinstance(dataset, str | os.PathLike) else dataset
    if isinstance(entries, list | tuple) and entries and all(isinstance(e, str | os.PathLike) for e in entries):
        return load_suites([os.fspath(entry) for entry in entries], agent_dir, config), {}
    whole = Node(dataset, Source(NAME))
    listed = whole.child("cases") if whole.is_map and "cases" in whole.value else whole
    items = listed.items()
    rest = [{key: child.value for key, child in item.entries().items() if key != INJECTED} for item in items]
    data = rest if listed is whole else {**whole.value, "cases": rest}
    suite = parse_suite(Node(data, whole.source), NAME, read_config(config) if config else None)
    pairs = zip(suite.cases, items, strict=True)
    return [suite], {case.key: item.child(INJECTED) for case, item in pairs if item.value.get(INJECTED)}
