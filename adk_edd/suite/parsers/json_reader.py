"""Parses JSON and JSON Lines strictly, with error messages that give the line and the likely cause."""

import json
import re
from collections.abc import Iterator
from typing import Any

from adk_edd.support.errors import InputError
from adk_edd.support.files import MAX_NESTING
from adk_edd.support.node import Decimal, KeyPath

_STRING_OR_MARK = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{},:]')
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_NOT_BRACKETS = re.compile(r"[^\[\]{}]+")


class PackedCase(str):
    """One ADK eval case, kept as compact JSON text. As Python objects, a large eval set takes ten times the memory."""

    __slots__ = ()


class _DuplicateKey(Exception):
    pass


def parse_json(text: str, name: str, first_line: int = 1) -> Any:
    """Parse JSON text from the file `name`. Raise InputError for bad syntax, duplicate keys or deep nesting."""
    _refuse_deep_nesting(text, name, first_line)
    try:
        return json.loads(text, object_pairs_hook=_mapping, parse_float=Decimal)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}:{error.lineno + first_line - 1}: not valid JSON: {_cause(error)}") from None
    except ValueError as error:
        raise InputError(f"{name}:{first_line}: not valid JSON: {error}") from None
    except _DuplicateKey:
        seen = set()
        for path, offset in _places(text):
            if path in seen:
                line = text.count("\n", 0, offset) + first_line
                raise InputError(f"{name}:{line}: the key '{path[-1]}' is given twice") from None
            seen.add(path)
        raise


def parse_json_lines(text: str, name: str) -> tuple[list[Any], list[int]]:
    """Return the value on each non-empty line, and the line numbers."""
    lines = [(number, line.lstrip("\ufeff")) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return [parse_json(line, name, number) for number, line in lines], [number for number, _ in lines]


def json_line(text: str, path: KeyPath) -> int:
    """Return the line number of the value at `path`, or of its nearest ancestor if it is absent."""
    found = 0
    for place, offset in _places(text):
        if place == path[: len(place)]:
            found = offset
            if place == path:
                break
    return text.count("\n", 0, found) + 1


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith("```"):
        return "remove the Markdown code fence"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments (YAML does)"
    # For a trailing comma, Python reports the position of the bracket, or of the comma from 3.13 on.
    if re.match(r",\s*[}\]]", rest) or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "remove the comma before the closing bracket"
    return error.msg


def _mapping(pairs: list[tuple[str, Any]]) -> Any:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _DuplicateKey
    if ("eval_id" in mapping or "evalId" in mapping) and isinstance(mapping.get("conversation"), list):
        return PackedCase(json.dumps(mapping, separators=(",", ":")))
    return mapping


def _places(text: str) -> Iterator[tuple[KeyPath, int]]:
    """Yield the path and offset of each key and each list item."""
    path: list[str | int] = []
    previous = None
    for token in _STRING_OR_MARK.finditer(text):
        mark = token[0]
        if mark == ":" and previous:
            path[-1] = json.loads(previous[0])
            yield tuple(path), previous.start()
        elif mark in "{[":
            path.append("" if mark == "{" else -1)
        elif mark in "}]":
            path.pop()
        if mark in "[," and isinstance(index := path[-1], int):
            path[-1] = index + 1
            rest = text[token.end() : token.end() + 200]
            yield tuple(path), token.end() + len(rest) - len(rest.lstrip())
        previous = token


def _refuse_deep_nesting(text: str, name: str, first_line: int) -> None:
    if text.count("{") + text.count("[") <= MAX_NESTING:
        return
    depth = 0
    for line, content in enumerate(text.split("\n"), first_line):
        for bracket in _NOT_BRACKETS.sub("", _STRING.sub("", content)):
            depth += 1 if bracket in "[{" else -1
            if depth > MAX_NESTING:
                raise InputError(f"{name}:{line}: nested deeper than the limit of {MAX_NESTING} levels")
