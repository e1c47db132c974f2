"""Writes the sessions that `adk web` requests when it opens a test result, into the agent's session database."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

USER_ID = "adk_edd"  # The sessions belong to this made-up user.
# This one empty session serves every result, where `adk web` can draw a conversation from the result file.
SESSION_ID = "adk_edd_results"
# This starts the id of a session that holds one case's conversation. ADK hides such ids from its lists.
CASE_SESSION = "___eval___session___adk_edd_"
_PAGES_USER = "user"  # `adk web` asks as this user, unless a link names another.
# These tables are defined as in ADK, which adds its other tables when it first opens the file.
SESSIONS_TABLE = """CREATE TABLE IF NOT EXISTS sessions (
    app_name TEXT NOT NULL, user_id TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL,
    create_time REAL NOT NULL, update_time REAL NOT NULL, PRIMARY KEY (app_name, user_id, id))"""
_EVENTS_TABLE = """CREATE TABLE IF NOT EXISTS events (
    id TEXT NOT NULL, app_name TEXT NOT NULL, user_id TEXT NOT NULL, session_id TEXT NOT NULL,
    invocation_id TEXT NOT NULL, timestamp REAL NOT NULL, event_data TEXT NOT NULL,
    PRIMARY KEY (app_name, user_id, session_id, id),
    FOREIGN KEY (app_name, user_id, session_id) REFERENCES sessions(app_name, user_id, id) ON DELETE CASCADE)"""

AddSession = Callable[[str, Sequence[str]], None]  # This takes a session's id, and each of its events as JSON.


def is_results_session(session_id: str) -> bool:
    """Return whether adk-edd created this session to show results, so that it is not a real conversation."""
    return session_id == SESSION_ID or session_id.startswith(CASE_SESSION)


@contextmanager
def session_writer(agent_dir: Path, now: float) -> Iterator[AddSession]:
    """Yield a function that collects sessions, and write them all when the block ends.

    The eval history works without them, so a database that is locked or has another schema is left alone.
    """
    app, sessions, events = agent_dir.name, [(USER_ID, SESSION_ID)], list[tuple[object, ...]]()

    def add(name: str, session_events: Sequence[str]) -> None:
        for user in (USER_ID, _PAGES_USER):
            sessions.append((user, name))
            events.extend((str(n), app, user, name, "", now + n / 1000, text) for n, text in enumerate(session_events))

    yield add
    with suppress(sqlite3.Error), closing(sqlite3.connect(agent_dir / ".adk" / "session.db", timeout=1)) as db, db:
        db.execute(SESSIONS_TABLE)
        db.executemany(
            "INSERT OR IGNORE INTO sessions (app_name, user_id, id, state, create_time, update_time)"
            " VALUES (?, ?, ?, '{}', ?, ?)",
            ((app, user, name, now, now) for user, name in sessions),
        )
        if events:
            db.execute(_EVENTS_TABLE)
            db.executemany(
                "INSERT OR IGNORE INTO events (id, app_name, user_id, session_id, invocation_id, timestamp, event_data)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                events,
            )
