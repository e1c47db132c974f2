"""Reads past conversations from an ADK session database, through ADK's session service and without ever writing.

`adk-edd score` uses this to run checks on conversations that have already happened. Each is read into a trace, the
record of what the agent did. A profile (`AgentProfile`) describes an agent's sub-agents, instructions and tools as
plain data.
"""

import re
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import aiosqlite
from google.adk.sessions import BaseSessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from pydantic import ValidationError

from adk_edd.adk.traces.trace_from_session import trace_of_session
from adk_edd.adk.web.sessions import is_results_session
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace
from adk_edd.support.errors import CannotJudge, InputError, describe_error, suggest
from adk_edd.support.files import note_input
from adk_edd.targets.past.conversation import StoredConversation

_KEYS = "SELECT app_name, user_id, id FROM sessions ORDER BY update_time, user_id, id"
_NO_KEYS = "SELECT id FROM sessions WHERE 1 = 0"
_ONLY_READS = re.compile(r"\s*(SELECT|PRAGMA|SHOW|DESCRIBE|BEGIN)\b", re.IGNORECASE)
_SECRET_OPTION = re.compile(r"(?i)([\w-]*(?:pass|pwd|secret|token|key|odbc_connect)[\w-]*=)([^&]*)")


def without_secrets(uri: str) -> str:
    """Return a database URI with its password and secret options replaced by `***`.

    A typed password may contain any character, so everything from the user name to the last @ is hidden.
    """
    scheme = found[0] if (found := re.match(r"[\w+]+:/*", uri)) else ""
    rest = _SECRET_OPTION.sub(r"\1***", uri.removeprefix(scheme))
    if "@" not in uri or scheme.startswith("sqlite"):
        return scheme + rest
    user = re.match(r"[\w.-]*(?=:)", rest)
    return f"{scheme}{f'{user[0]}:' if user else ''}***@{rest.rpartition('@')[2]}" if "@" in rest else scheme + rest


class SessionDatabase:
    """A read-only view of the sessions in an SQL database."""

    def __init__(self, source: str) -> None:
        """`source` is a URI, or the path of an SQLite file."""
        self._source, self.name = source, without_secrets(source) if "://" in source else source
        self._service: BaseSessionService

    def __getstate__(self) -> dict[str, str]:
        return {"_source": self._source, "name": self.name}

    async def reopen(self, stack: AsyncExitStack) -> None:
        """Open the database in a worker process. `stack` closes it."""
        if not hasattr(self, "_service"):
            with self._redacted_errors():
                await self._open(stack, _NO_KEYS)

    async def conversations(self, stack: AsyncExitStack, app: str | None, *, timed: bool) -> list[StoredConversation]:
        """Open the database and list one app's conversations, with their times if `timed`. `stack` closes it.

        ADK's services cannot list the apps, so that is done in SQL.
        """
        with self._redacted_errors():
            keys = [key for key in await self._open(stack, _KEYS) if not is_results_session(key[2])]
            apps = {key[0] for key in keys}
            if app is None and len(apps) > 1:
                raise InputError(f"it holds the sessions of several apps: give --app. {suggest('', apps)}")
            if (app := app or next(iter(apps), "")) and app not in apps:
                raise InputError(f"it has no session of the app '{app}'. {suggest(app, apps)}")
            listed = (await self._service.list_sessions(app_name=app)).sessions if timed and app else []
        times, sources, read = {(s.user_id, s.id): s.last_update_time for s in listed}, (self.name,), self._read
        return [
            StoredConversation(
                name, self.name, sources, read, (app, user, name), app, user, times.get((user, name)), self
            )
            for app_name, user, name in keys
            if app_name == app
        ]

    async def _read(self, key: tuple[str, str, str], profile: AgentProfile | None) -> Trace:
        with self._redacted_errors():
            session = await self._service.get_session(app_name=key[0], user_id=key[1], session_id=key[2])
        if session is None:
            raise CannotJudge("the session was deleted before it was read")
        return trace_of_session(session.events, session.state, profile)

    async def _open(self, stack: AsyncExitStack, query: str) -> list[Any]:
        """Open the session service, and return the rows of the query."""
        scheme = self._source.partition("://")[0] if "://" in self._source else ""
        if scheme in ("memory", "http", "https", "gs"):
            raise InputError(
                "only SQL databases, agentengine://, firestore://, bigquery:// and cloudtrace:// can be read. "
                "Save these conversations as files, and score those."
            )
        if scheme and not scheme.startswith("sqlite"):
            return await self._open_any(self._source, stack, query)
        path = Path(unquote(urlsplit(self._source).path[1:]) if scheme else self._source)
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        note_input(path)  # SQLite opens the file without a Python audit event, so it is marked as an input here.
        read_only = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(read_only, uri=True)) as peek:
            tables = {name for (name,) in peek.execute("SELECT name FROM sqlite_master")}
            columns = {column[1] for column in peek.execute("PRAGMA table_info(events)")}
        if not columns or "sessions" not in tables:
            raise InputError("this is not a database of ADK's sessions")
        # ADK's DatabaseSessionService wrote this file.
        if "adk_internal_metadata" in tables or "event_data" not in columns:
            return await self._open_any("sqlite+aiosqlite://", stack, query, async_creator=lambda: _connect(read_only))
        connection = await _connect(read_only)
        stack.push_async_callback(connection.close)
        connection.row_factory = aiosqlite.Row
        self._service = _ReadOnlySqlite(connection)
        return list(await connection.execute_fetchall(query))

    async def _open_any(self, uri: str, stack: AsyncExitStack, query: str, **options: Any) -> list[Any]:
        try:
            import sqlalchemy
        except ImportError:
            raise InputError("reading it needs ADK's database service: pip install 'google-adk[db]'") from None
        from google.adk.sessions.database_session_service import DatabaseSessionService
        from google.adk.sessions.migration._schema_check_utils import get_db_schema_version_from_connection

        if options:  # With no file in the URI, all readers would otherwise share one connection.
            options["poolclass"] = sqlalchemy.AsyncAdaptedQueuePool
        self._service = service = DatabaseSessionService(uri, **options)
        stack.push_async_callback(service.db_engine.dispose)
        sqlalchemy.event.listen(service.db_engine.sync_engine, "before_cursor_execute", _refuse_writes)
        async with service.db_engine.execution_options(read_only=True).connect() as connection:
            if not await connection.run_sync(
                lambda sync_connection: sqlalchemy.inspect(sync_connection).has_table("sessions")
            ):
                raise InputError("this is not a database of ADK's sessions")
            # Without these settings, the service would create the tables and indexes of its release.
            service._db_schema_version = await connection.run_sync(get_db_schema_version_from_connection)
            service._tables_created = True
            return list(await connection.execute(sqlalchemy.text(query)))

    @contextmanager
    def _redacted_errors(self) -> Iterator[None]:
        """Turn any error into an InputError without secrets. A driver may quote any piece of a URI that it misread."""
        try:
            yield
        except Exception as error:
            why = str(error) if isinstance(error, InputError) else _cause(error)
            shown = set(_pieces(self.name))
            for piece in sorted(set(_pieces(self._source)) - shown, key=len, reverse=True):
                # Only whole words are replaced, or the gaps left in other words would reveal a short piece.
                why = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", why)
            raise InputError(f"{self.name}: {why}") from None


def _pieces(uri: str) -> Iterator[str]:
    return (piece for form in (uri, unquote(uri)) for piece in re.split(r"[:@/?#&=\[\]]", form) if piece)


def _cause(error: BaseException) -> str:
    if isinstance(error, ValidationError) and {found["type"] for found in error.errors()} == {"extra_forbidden"}:
        return "a newer google-adk wrote it, with fields that this one refuses. Score it with that release."
    missing = error.__cause__.name if isinstance(error.__cause__, ImportError) else None
    lines = describe_error(getattr(error, "orig", None) or error).splitlines()[:3]
    return f"cannot read it: {' '.join(' '.join(lines).split())}" + (f" Install {missing}." if missing else "")


class _SameThreadConnection(aiosqlite.Connection):
    """A connection that skips aiosqlite's thread, which costs more than each of ADK's dozen queries per session."""

    async def _execute(self, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return fn(*args, **kwargs)


async def _connect(uri: str) -> aiosqlite.Connection:
    connect = partial(sqlite3.connect, uri, uri=True, timeout=30, check_same_thread=False)
    return await _SameThreadConnection(connect, iter_chunk_size=64)


def _refuse_writes(connection: Any, cursor: Any, statement: str, *details: Any) -> None:
    if not _ONLY_READS.match(statement):
        raise InputError("ADK's service tried to change the database, and was stopped")


class _ReadOnlySqlite(SqliteSessionService):
    """A session service on one read-only connection. ADK's creates tables, and reconnects for each session."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        super().__init__("")
        self._held = connection

    @asynccontextmanager
    async def _get_db_connection(self) -> AsyncIterator[aiosqlite.Connection]:
        yield self._held
