"""Parses CSV and TSV files as spreadsheets save them, detecting the delimiter and the header row.

Each row is a test case. An `UnquotedScalar` is text that may later be read as a number or a boolean.
"""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice

from adk_edd.support.errors import InputError, suggest
from adk_edd.support.files import MAX_FILE_BYTES
from adk_edd.support.node import UnquotedScalar, canonical_name

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # The header must be within this many rows of the top.


class NoHeader(InputError):
    """No row has a known column name, so the table is probably not a suite of test cases."""


def parse_table(text: str, name: str, columns: Collection[str]) -> tuple[list[dict[str, UnquotedScalar]], list[int]]:
    """Return each row's non-empty cells by heading, and each row's line number.

    `columns` are the known headings, which distinguish the header row from a title above it.
    """
    csv.field_size_limit(MAX_FILE_BYTES)
    delimiter, header_line = _find_header(text, name, columns)
    rows = _rows(text, name, delimiter)
    above = []
    while (row := next(rows))[0] < header_line:
        above.append(row)
    header = [cell.strip() for cell in row[1]]
    for line, cells in above:
        if _filled(cells) >= min(2, _filled(header)) and not cells[0].startswith("#"):
            raise InputError(
                f"{name}:{line}: this row stands above the header on line {header_line}, where only a title may. "
                "Move it below, or if it is a title, start it with #."
            )
    names = [canonical_name(cell) for cell in header]
    if twice := next((cell for cell in names if cell and names.count(cell) > 1), None):
        raise InputError(f"{name}:{header_line}: the column '{twice}' is there twice")
    records, lines = [], []
    for line, cells in rows:
        if [cell.strip() for cell in cells] == header:
            continue  # Exports that were concatenated repeat the header.
        if any(cell.strip() and not (index < len(header) and header[index]) for index, cell in enumerate(cells)):
            raise InputError(
                f"{name}:{line}: a cell stands under no heading. A value that holds {delimiter!r} needs quotes."
            )
        records.append(
            {key: UnquotedScalar(cell.strip()) for key, cell in zip(header, cells, strict=False) if cell.strip()}
        )
        lines.append(line)
    return records, lines


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _rows(text: str, name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}:{line}: not valid CSV: {error}. Look for a quote that is not closed.") from None


def _find_header(text: str, name: str, columns: Collection[str]) -> tuple[str, int]:
    best = (0, 0, ",")
    for delimiter in _DELIMITERS:
        try:
            for line, cells in islice(_rows(text, name, delimiter), _HEADER_WITHIN):
                known = sum(canonical_name(cell) in columns for cell in cells if len(cell) < 100)
                best = max(best, (known, -line, delimiter), key=lambda candidate: candidate[:2])
        except InputError:
            # Quotes look broken under a wrong delimiter. Under the right one, the real read reports the error.
            continue
    if not best[0]:
        raise NoHeader(f"{name}:1: found no header row with a known column. {suggest('', columns)}")
    return best[2], -best[1]
