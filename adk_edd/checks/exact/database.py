"""Running queries on a read-only SQLite database and comparing their results, for the `sql` check.

That check tests an agent whose answer is a SQL query. `CannotJudge` means that no verdict could be reached, which is
not the agent's fault.
"""

import hashlib
import os
import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from adk_edd.support.errors import CannotJudge
from adk_edd.support.files import note_input, os_errors_as_input_errors, read_text
from adk_edd.support.text import clip, pluralize, show

MAX_ROWS = 100_000  # A query may return at most this many rows.
MAX_BYTES = 256 * 2**20  # A query may use at most this much memory.
_SETUP_SECONDS = 30
_WORKER = Path(__file__).with_name("sqlite_worker.py")
_ROWS_SHOWN = 3

Row = tuple[Any, ...]


class BadQuery(ValueError):
    """The query is at fault, and not the database."""


class QueryResult(NamedTuple):
    """The rows that a query returned, and its number of columns."""

    width: int
    rows: list[Row]


@dataclass(frozen=True, slots=True)
class ReadOnlyDatabase:
    """A SQLite file, or the statements that build one in memory. Queries run in a separate process."""

    name: str
    file: str = ""
    setup: str = ""

    @classmethod
    def at(cls, path: Path) -> "ReadOnlyDatabase":
        """Open a SQLite file, or a `.sql` file of statements that build a database. Raises `InputError`."""
        if path.suffix.lower() == ".sql":
            return cls(str(path), setup=read_text(path))
        with os_errors_as_input_errors(path, "read"):
            path.stat()
        note_input(path)
        return cls(str(path), file=str(path.resolve()))

    def run(self, query: str, seconds: float) -> QueryResult:
        """Run a query. Raises `BadQuery` if the query is at fault, and `CannotJudge` if the database is."""
        if self.file and not os.path.isfile(self.file):
            raise CannotJudge(f"{self.name} is not an ordinary file")
        job = {"file": self.file, "setup": self.setup, "query": query, "seconds": seconds}
        job |= {"rows": MAX_ROWS, "bytes": MAX_BYTES, "setup_seconds": _SETUP_SECONDS}
        # The worker enforces the time limit itself. This longer one covers a step that it cannot interrupt.
        hard_limit = 3 * seconds + (2 * _SETUP_SECONDS if self.setup else 10)
        command = [sys.executable, "-I", "-S", str(_WORKER)]
        try:
            done = subprocess.run(command, input=pickle.dumps(job), capture_output=True, timeout=hard_limit, check=True)
        except subprocess.TimeoutExpired:
            raise CannotJudge(f"a query on {self.name} was stopped after {hard_limit:g} s") from None
        except subprocess.CalledProcessError as error:
            cause = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise CannotJudge(f"SQLite ended with code {error.returncode}. {cause}") from None
        kind, outcome = pickle.loads(done.stdout)
        if kind == "database":
            raise CannotJudge(f"{self.name} cannot be used as a SQLite database: {clip(outcome)}")
        if kind == "query":
            raise BadQuery(clip(outcome))
        width, rows = outcome
        return QueryResult(width, [tuple(map(_rounded, row)) for row in rows])


def _rounded(value: Any) -> Any:
    """Sums differ in their last digits with the order of adding."""
    return float(f"{value:.12g}") if isinstance(value, float) and not value.is_integer() else value


def content_hash(path: Path) -> str:
    """Return a hash of a database, including its write-ahead log. It is empty if the file cannot be read."""
    files = filter(os.path.isfile, (real := os.path.realpath(path), f"{real}-wal"))
    try:
        found = [(name, status) for name in files if (status := os.stat(name)).st_size]
        return "".join(_hash(name, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)) for name, status in found)
    except OSError:
        return ""


@lru_cache(maxsize=64)
def _hash(name: str, _version: tuple[int, ...]) -> str:
    if name.lower().endswith(".sql"):  # Git may change line ends from one machine to the next.
        return hashlib.sha256(Path(name).read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with open(name, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_row_difference(expected: QueryResult, actual: QueryResult) -> str:
    """Describe how two results differ, ignoring order. Return an empty text if they do not."""
    wanted, got = Counter(expected.rows), Counter(actual.rows)
    notes = [f"{what} {_some(rows)}" for what, rows in (("missing", wanted - got), ("extra", got - wanted)) if rows]
    if expected.width != actual.width:
        notes.insert(0, f"{pluralize(actual.width, 'column')} for {expected.width}")
    return "; ".join(notes)


def first_out_of_order(one_way: list[Row], other_way: list[Row], actual: list[Row]) -> str:
    """Describe the first actual row that is out of order, or return an empty text.

    `one_way` and `other_way` are the right order with ties broken in opposite directions, which shows which rows are
    tied.
    """
    start, balance = 0, Counter[Row]()
    for end, (one, other) in enumerate(zip(one_way, other_way, strict=True), 1):
        for row, change in ((one, 1), (other, -1)):
            balance[row] += change
            if not balance[row]:
                del balance[row]
        if not balance:
            tied = Counter(one_way[start:end])
            if strays := Counter(actual[start:end]) - tied:
                at = next(at for at in range(start, end) if actual[at] in strays)
                return f"row {at + 1} is {show(actual[at])}, not {show(next(iter(tied - Counter(actual[start:end]))))}"
            start = end
    return ""


def _some(rows: Counter[Row]) -> str:
    shown = [show(row, 120) for row in list(rows.elements())[:_ROWS_SHOWN]]
    return ", ".join(shown) + (f" and {rows.total() - len(shown):,} more" if rows.total() > len(shown) else "")
