"""Reads JSON values from files and folders. JSON Lines and CSV are read a line at a time, so they may be any size."""

import csv
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from adk_edd.support.errors import InputError
from adk_edd.support.files import MAX_FILE_BYTES, note_input, os_errors_as_input_errors, read_text

SUFFIXES = (".json", ".jsonl", ".ndjson")  # Files with these endings hold JSON or JSON Lines.
DATABASES = (".db", ".sqlite", ".sqlite3")  # Files with these endings are SQLite databases, which another module reads.


@dataclass(slots=True)
class Record:
    """One JSON value from a file, with its line number."""

    value: Any  # If parsing failed, this is the InputError that says why.
    line: int | None = None  # None means that the value is the whole file.


def files_under(folder: Path, visited: set[str]) -> Iterator[str]:
    """Yield the files in and below a folder, skipping names that start with `_` or a dot."""
    visited.add(os.path.realpath(folder))
    with os_errors_as_input_errors(folder, "read"):
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    for entry in (entry for entry in entries if not entry.name.startswith((".", "_"))):
        if not entry.is_dir():
            yield os.path.normpath(entry.path)
        elif os.path.realpath(entry.path) not in visited:
            yield from files_under(Path(entry.path), visited)


def records_in(path: Path) -> Iterator[Record]:
    """Yield a file's JSON values: one for each line of JSON Lines, or else one for the whole file.

    Exporters also write JSON Lines to files named .json, so the first two lines decide the format.
    """
    note_input(path)
    try:
        if path.suffix.lower() == ".csv":
            yield from _csv_rows(path)
            return
        lines = _lines(path)
        head = [record for _, record in zip(range(2), lines, strict=False)]
        if not head:
            raise InputError(f"{path}:1: the file is empty")
        if len(head) == 1:
            yield Record(head[0].value)
        elif path.suffix.lower() in SUFFIXES[1:] or isinstance(head[0].value, dict) or _is_cut_off(head):
            yield from chain(head, lines)
        else:
            yield Record(_read_json(path))
    except InputError as error:
        yield Record(error)


def _read_json(path: Path) -> Any:
    if isinstance(value := _parsed(read_text(path), path, 1), InputError):
        raise value
    return value


def _is_cut_off(head: list[Record]) -> bool:
    """Return whether the second line holds spans, as in a rotated log whose first line was cut off."""
    return isinstance(head[1].value, dict) and "resourceSpans" in head[1].value


def _csv_rows(path: Path) -> Iterator[Record]:
    """Yield the rows of an export of BigQuery, which is the only source that comes as CSV."""
    csv.field_size_limit(MAX_FILE_BYTES)
    with os_errors_as_input_errors(path, "read"), path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, strict=True)
        try:
            if "event_type" not in (rows.fieldnames or ()):
                raise InputError(f"{path}:1: this is not BigQuery's CSV, with commas and a column named event_type")
            for row in rows:
                is_whole = None not in row and None not in row.values()
                why = f"{path}:{rows.line_num}: the row does not have one cell for each column"
                yield from [Record(row if is_whole else InputError(why), rows.line_num)] if any(row.values()) else ()
        except csv.Error as error:
            raise InputError(f"{path}:{rows.line_num}: not valid CSV: {error}") from None
        except UnicodeError:
            raise InputError(f"{path}: this is not UTF-8 text. Save the file as UTF-8.") from None


def _lines(path: Path) -> Iterator[Record]:
    with os_errors_as_input_errors(path, "read"):
        with path.open("rb") as raw:
            encoding = json.detect_encoding(raw.read(4))
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            try:
                for number, line in enumerate(iter(lambda: file.readline(MAX_FILE_BYTES), ""), 1):
                    if len(line) == MAX_FILE_BYTES:
                        raise InputError(f"{path}:{number}: the line is over the limit of {MAX_FILE_BYTES // 2**20} MB")
                    if not line.isspace():
                        yield Record(_parsed(line.lstrip("\ufeff").rstrip(), path, number), number)
            except UnicodeError as error:
                raise InputError(f"{path}: {error}") from None


def _parsed(text: str, path: Path, line: int) -> Any:
    try:
        return json.loads(text if text.isascii() else text.encode())
    except UnicodeError:
        return InputError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.")
    except json.JSONDecodeError as error:
        return InputError(f"{path}:{line + error.lineno - 1}: not valid JSON: {error.msg}")
    except (ValueError, RecursionError) as error:
        return InputError(f"{path}:{line}: not valid JSON: {error}")
