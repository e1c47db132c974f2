"""Writing CSV that Excel opens correctly, and in which no cell is taken for a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from adk_edd.support.text import clip, escape_control_characters

BYTE_ORDER_MARK = "\ufeff"  # This tells Excel that the file is UTF-8.
_CELL_LENGTH = 32_000  # Excel's limit is 32,767.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def csv_chunks(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    """Yield the text of a CSV file, one row at a time."""
    yield BYTE_ORDER_MARK
    for row in rows:
        # Every cell is quoted, so that a program which splits at semicolons cannot start a new one inside it.
        csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(map(as_cell, row))
        yield line.getvalue()


def as_cell(text: str) -> str:
    """Return the text cut to fit a cell, with an apostrophe in front if it would otherwise be a formula."""
    cell = clip(escape_control_characters(text), _CELL_LENGTH)
    return f"'{cell}" if _FORMULA.match(text) else cell


def from_cell(cell: str) -> str:
    """Remove the apostrophe that `as_cell` added, which some programs keep when they save the file."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
