"""Groups the rows of ADK's BigQuery agent analytics plugin into conversations.

A table has no order and an export may be split, so one conversation's rows may be anywhere in any of the sources.
"""

import json
import marshal
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from adk_edd.adk.traces.bigquery.row import Row
from adk_edd.adk.traces.bigquery.trace_from_rows import trace_of_rows
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.spool import Spool
from adk_edd.targets.past.conversation import StoredConversation
from adk_edd.targets.past.formats.times import seconds_of

_REQUIRED = ("timestamp", "event_type", "session_id", "invocation_id")
# An invocation inside a tool has a session of its own, so each one goes to the conversation of its topmost ancestor.
_GROUP = """
    CREATE INDEX rows_by_invocation ON logged_rows (invocation);
    CREATE TABLE invocations AS
        SELECT invocation AS id, max(parent) AS parent, max(app) AS app, user, session FROM logged_rows GROUP BY 1;
    CREATE INDEX invocations_by_id ON invocations (id);
    CREATE INDEX invocations_by_parent ON invocations (parent);
    CREATE TABLE owners AS WITH RECURSIVE owned (invocation, app, user, session) AS (
        SELECT id, app, user, session FROM invocations
            WHERE parent IS NULL OR parent NOT IN (SELECT id FROM invocations)
        UNION SELECT id, owned.app, owned.user, owned.session FROM invocations JOIN owned ON parent = owned.invocation
    ) SELECT * FROM owned;
    CREATE INDEX owners_by_session ON owners (session);
"""


class RowStore:
    """Collects rows from many sources in the spool, and then groups them by conversation."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._database = spool, spool.database
        self._sources: dict[str, int] = {}
        self._database.execute(
            "CREATE TABLE logged_rows (id UNIQUE, invocation, parent, app, user, session, time, source, data)"
        )

    def add(self, columns: Mapping[str, Any], source: str) -> None:
        """Store one row. Raise InputError if it is malformed."""
        if missing := [name for name in _REQUIRED if not columns.get(name)]:
            raise InputError(f"this row of BigQuery has no {' or '.join(missing)}")
        try:
            fields = _fields(columns)
            row, data = Row(*fields), marshal.dumps(fields)
            app = row.envelope.get("app_name") or (row.attributes.get("session_metadata") or {}).get("app_name")
            parent, user = row.parent_invocation, str(columns.get("user_id") or "")
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"this is not a row as ADK's BigQuery plugin writes it: {describe_error(error)}") from None
        # The plugin sends a batch again if it gets no answer, so a row may be there twice.
        identity = str(columns.get("event_id") or digest(fields))
        number = self._sources.setdefault(source, len(self._sources))
        place = row.invocation, parent and str(parent), app and str(app), user, str(columns["session_id"])
        self._database.execute(
            "INSERT OR IGNORE INTO logged_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (identity, *place, row.time, number, self._spool.add(data)),
        )

    def conversations(self) -> Iterator[StoredConversation]:
        """Yield the conversations in order of their start. Call this once, after all rows have been added."""
        self._database.executescript(_GROUP)
        names, read = list(self._sources), partial(_read, self._spool)
        for app, user, session, updated, numbers in self._database.execute("""
            SELECT owners.app, owners.user, owners.session, max(time), group_concat(DISTINCT source)
            FROM owners JOIN logged_rows USING (invocation) GROUP BY 1, 2, 3 ORDER BY min(time), 3
        """):
            sources = tuple(names[number] for number in sorted(map(int, numbers.split(","))))
            key = app, user, session
            yield StoredConversation(session, sources[0], sources, read, key, app, user or None, updated, self._spool)


async def _read(spool: Spool, key: tuple[str | None, str, str], profile: AgentProfile | None) -> Trace:
    query = """
        SELECT data FROM owners JOIN logged_rows USING (invocation)
        WHERE owners.app IS ? AND owners.user = ? AND owners.session = ? ORDER BY data
    """
    found = spool.database.execute(query, key).fetchall()
    return trace_of_rows([Row(*marshal.loads(spool.get(data))) for (data,) in found], profile)


def _fields(columns: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return the fields of a `Row`. Some exports write every value as text, the JSON columns included."""
    content, parts, attributes = (columns.get(name) for name in ("content", "content_parts", "attributes"))
    if not isinstance(attributes, dict):
        attributes = json.loads(attributes or "{}") or {}
        content = json.loads(content or "null") if isinstance(content, str) else content
    if columns["event_type"] != "USER_MESSAGE_RECEIVED":  # A request's parts repeat the whole conversation.
        parts = []
    elif isinstance(parts, str):
        parts = json.loads(parts or "[]")
        parts = parts["content_parts"] if isinstance(parts, dict) else parts  # The console's CSV wraps a list so.
    if columns["event_type"] == "LLM_REQUEST" and isinstance(content, dict) and "prompt" in content:
        content = content | {"prompt": []}
    keys = ("mime_type", "text", "part_attributes")
    names = ("event_type", "agent", "invocation_id", "span_id", "parent_span_id")
    return (
        seconds_of(columns["timestamp"]),
        *(str(columns.get(name) or "") for name in names),
        content,
        [{key: part.get(key) for key in keys} for part in parts or ()],
        dict(attributes),
        str(columns.get("error_message") or ""),
        str(columns.get("is_truncated")).lower() == "true",
    )
