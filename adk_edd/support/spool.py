"""A temporary SQLite database that holds large input, so that memory use stays flat."""

import sqlite3
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path


class Spool:
    """A temporary database that one process fills, and that worker processes can then read.

    Pickling it passes on only its path. The worker calls `reopen` before it reads.
    """

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="adk-edd-")  # Only this user can open the folder.
        self._path = Path(self._folder.name, "spool.db")
        self.database = sqlite3.connect(self._path)
        self.database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE records (data)")

    def __getstate__(self) -> dict[str, Path]:
        return {"_path": self._path}

    def add(self, data: bytes) -> int:
        """Store a record, and return its key."""
        return self.database.execute("INSERT INTO records VALUES (?)", [data]).lastrowid or 0

    def get(self, key: int) -> bytes:
        """Return the record that has this key."""
        return bytes(self.database.execute("SELECT data FROM records WHERE rowid = ?", [key]).fetchone()[0])

    def share(self) -> None:
        """Make all that was stored so far visible to other processes."""
        self.database.commit()

    async def reopen(self, stack: AsyncExitStack) -> None:
        """Open the database for reading in a worker process. `stack` closes it."""
        if not hasattr(self, "database"):
            self.database = sqlite3.connect(f"{self._path.as_uri()}?immutable=1", uri=True)
            stack.callback(self.database.close)

    def close(self) -> None:
        """Close and delete the database."""
        self.database.close()
        self._folder.cleanup()
