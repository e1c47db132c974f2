"""Reads a YAML, JSON, JSON Lines or CSV file into a Node, which is parsed data that can report its line numbers."""

from collections.abc import Callable, Collection
from pathlib import Path

from adk_edd.suite.parsers.csv_reader import parse_table
from adk_edd.suite.parsers.json_reader import json_line, parse_json, parse_json_lines
from adk_edd.suite.parsers.yaml_reader import parse_yaml, yaml_line
from adk_edd.support.errors import InputError
from adk_edd.support.files import read_text
from adk_edd.support.node import KeyPath, Node, Source

TABLES = (".csv", ".tsv")
SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", *TABLES)


class EmptyFile(InputError):
    """The file holds nothing but white space."""


def read_document(path: Path, columns: Collection[str] = ()) -> Node:
    """Parse a file according to its suffix. A table or a JSON Lines file becomes a list of mappings.

    `columns` are the headings that a table may have.
    """
    name, suffix = str(path), path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{name}: cannot tell the format. The name must end in one of {', '.join(SUFFIXES)}")
    if not (text := read_text(path)).strip():
        raise EmptyFile(f"{name}:1: the file is empty")
    if suffix in (".yaml", ".yml"):
        return Node(parse_yaml(text, name), Source(name, path.parent, _rereading(path, yaml_line)))
    if suffix == ".json" or (suffix not in TABLES and text.lstrip().startswith("[")):
        return Node(parse_json(text, name), Source(name, path.parent, _rereading(path, json_line)))
    rows, lines = parse_table(text, name, columns) if suffix in TABLES else parse_json_lines(text, name)
    return Node(rows, Source(name, path.parent, lambda steps: lines[int(steps[0])] if steps else 1))


def _rereading(path: Path, find: Callable[[str, KeyPath], int | None]) -> Callable[[KeyPath], int | None]:
    return lambda steps: find(read_text(path), steps)
