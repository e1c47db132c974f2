"""A script that runs one SQL query. It needs its own process, as SQLite's memory limit is per process.

A process can also be killed. The script reads a pickled job and writes a pickled outcome. It imports only the standard
library, so that it starts at once.

A job is a dict with the database's `file` or `setup` statements, the `query`, and the limits `seconds`,
`setup_seconds`, `rows` and `bytes`. The `sql` check starts this script to run a query that an agent wrote.
"""

import os
import pickle
import sqlite3
import sys
import time
from pathlib import Path
from typing import Any

_READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_OF_THE_QUERY = (
    *(sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_TOOBIG),
    *(sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_RANGE),
)
_IN_WAL_MODE = b"\x02\x02"


def _only_reading(action: int, name: str | None, *_: Any) -> int:
    # SQLite itself asks for these two as it opens json_each or a full-text index. Neither can change anything here.
    internal = (action, name) in ((sqlite3.SQLITE_UPDATE, "sqlite_master"), (sqlite3.SQLITE_PRAGMA, "data_version"))
    return sqlite3.SQLITE_OK if action in _READS or internal else sqlite3.SQLITE_DENY


def _only_in_memory(action: int, *_: Any) -> int:
    if action == sqlite3.SQLITE_PRAGMA:  # A database dump starts with a PRAGMA.
        return sqlite3.SQLITE_IGNORE
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def _uri(path: Path) -> str:
    """Even a reader makes files beside a database in WAL mode, unless told that no writer has it open."""
    with path.open("rb") as file:
        is_at_rest = file.read(20)[18:] == _IN_WAL_MODE and not os.path.exists(f"{path}-wal")
    return f"{path.as_uri()}?mode=ro{'&immutable=1' if is_at_rest else ''}"


def _limit_time(connection: sqlite3.Connection, seconds: float) -> None:
    end = time.process_time() + seconds  # CPU time is used, so that a busy machine fails no answer.
    connection.set_progress_handler(lambda: time.process_time() > end, 1000)


def _open(job: dict[str, Any]) -> sqlite3.Connection:
    connection = sqlite3.connect(_uri(Path(job["file"])) if job["file"] else ":memory:", uri=True)
    connection.text_factory = lambda raw: raw.decode(errors="backslashreplace")
    connection.execute(f"PRAGMA hard_heap_limit = {job['bytes']}")
    connection.execute("PRAGMA temp_store = MEMORY")  # A large sort must not fill the disk.
    connection.set_authorizer(_only_in_memory)
    _limit_time(connection, job["setup_seconds"])
    connection.executescript(job["setup"])
    connection.set_authorizer(None)
    connection.execute("PRAGMA query_only = ON")
    # The first read shows whether the file is a database.
    connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
    connection.set_authorizer(_only_reading)
    return connection


def _rows(connection: sqlite3.Connection, job: dict[str, Any]) -> tuple[str, Any]:
    _limit_time(connection, job["seconds"])
    cursor = connection.execute(job["query"])
    if cursor.description is None:
        return "query", "it is no query"
    rows, size = [], 0
    for row in cursor:
        rows.append(row)
        size += sum(map(sys.getsizeof, row))
        if len(rows) > job["rows"]:
            return "query", f"it gives over {job['rows']:,} rows"
        if size > job["bytes"]:
            raise MemoryError
    return "rows", (len(cursor.description), rows)


def run(job: dict[str, Any]) -> tuple[str, Any]:
    """Run the job. Return ("rows", (width, rows)), or else ("query", why) or ("database", why) for a failure."""
    try:
        connection = _open(job)
    except (sqlite3.Error, OSError, ValueError, MemoryError) as error:
        return "database", str(error) or "it needs too much memory"
    try:
        return _rows(connection, job)
    except MemoryError:
        return "query", f"it needs over {job['bytes'] // 2**20} MB"
    except (sqlite3.Error, ValueError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code == sqlite3.SQLITE_INTERRUPT:
            return "query", f"it takes over {job['seconds']:g} s"
        if code == sqlite3.SQLITE_AUTH:
            return "query", "it does more than read"
        return "query" if code in _OF_THE_QUERY else "database", str(error)


if __name__ == "__main__":
    pickle.dump(run(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
