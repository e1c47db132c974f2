"""Groups the events that Agent Engine's REST API lists, as `sessionEvents`, into conversations.

The API returns a session's events a page at a time, and returns the session's user and state separately.
"""

import marshal
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from google.adk.events import Event

from adk_edd.adk.traces.file_types import event_of
from adk_edd.adk.traces.trace_from_session import trace_of_session
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Gap, Trace
from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.spool import Spool
from adk_edd.targets.past.conversation import StoredConversation
from adk_edd.targets.past.formats.times import seconds_of

RESOURCE = re.compile(r"(?P<session>.*reasoningEngines/[^/]+/sessions/[^/]+)(?:/events/(?P<event>[^/]+))?")
_NO_STATE = Gap("state", "`sessionEvents` do not hold the session's state: save the session itself beside them")


def session_of(resource: Any) -> str:
    """Return the full name of the session that an event or a session belongs to. Raise InputError if it has none."""
    if not (isinstance(resource, dict) and (found := RESOURCE.fullmatch(str(resource.get("name"))))):
        raise InputError(
            "an event of Agent Engine needs a `name` that ends in reasoningEngines/ID/sessions/ID/events/ID"
        )
    return found["session"]


class AgentEngineStore:
    """Collects events and sessions from many files in the spool, and then groups them by session."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._database = spool, spool.database
        self._files: dict[str, int] = {}
        self._database.executescript("""
            CREATE TABLE engine_events (name UNIQUE, session, time, file, data);
            CREATE INDEX engine_events_by_session ON engine_events (session);
            CREATE TABLE engine_sessions (session PRIMARY KEY, user, file, data);
        """)

    def add(self, resource: dict[str, Any], file: str) -> None:
        """Store one event or one session. Raise InputError if it is malformed."""
        session, number = session_of(resource), self._files.setdefault(file, len(self._files))
        if session == resource["name"]:
            state = self._spool.add(marshal.dumps(resource.get("sessionState") or {}))
            values = session, str(resource.get("userId") or "") or None, number, state
            self._database.execute("INSERT OR REPLACE INTO engine_sessions VALUES (?, ?, ?, ?)", values)
            return
        try:
            time = seconds_of(resource["timestamp"])
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"the event {resource['name']} has no valid timestamp: {describe_error(error)}") from None
        row = resource["name"], session, time, number, self._spool.add(marshal.dumps(resource))
        self._database.execute("INSERT OR IGNORE INTO engine_events VALUES (?, ?, ?, ?, ?)", row)

    def conversations(self) -> Iterator[StoredConversation]:
        """Yield the conversations in order of their start. Each one's key is the full name of its session."""
        files, read = list(self._files), partial(_read, self._spool)
        for session, updated, numbers, user, own_file in self._database.execute("""
            SELECT session, max(time), group_concat(DISTINCT engine_events.file), user, engine_sessions.file
            FROM engine_events LEFT JOIN engine_sessions USING (session) GROUP BY 1 ORDER BY min(time), 1
        """):
            used = [*sorted(map(int, numbers.split(","))), *([] if own_file is None else [own_file])]
            sources, name = tuple(dict.fromkeys(files[number] for number in used)), session.rpartition("/")[2]
            yield StoredConversation(name, sources[0], sources, read, session, None, user, updated, self._spool)


async def _read(spool: Spool, session: str, profile: AgentProfile | None) -> Trace:
    query = "SELECT data FROM engine_events WHERE session = ? ORDER BY time, data"
    events = [_event(marshal.loads(spool.get(data))) for (data,) in spool.database.execute(query, [session]).fetchall()]
    state = spool.database.execute("SELECT data FROM engine_sessions WHERE session = ?", [session]).fetchone()
    trace = trace_of_session(events, marshal.loads(spool.get(state[0])) if state else {}, profile)
    trace.unseen += [] if state else [_NO_STATE]
    return trace


def _event(listed: dict[str, Any]) -> Event:
    """Convert an event as ADK's service does. A newer ADK stores its whole event as `rawEvent`."""
    common = {"author": listed.get("author", ""), "timestamp": seconds_of(listed["timestamp"])}
    if raw := listed.get("rawEvent"):
        return event_of(raw | common)
    metadata, actions = listed.get("eventMetadata") or {}, dict(listed.get("actions") or {})
    actions["transferToAgent"] = actions.pop("transferAgent", None)
    usage = (metadata.get("customMetadata") or {}).get("_usage_metadata")
    fields = {key: listed[key] for key in ("content", "errorCode", "errorMessage") if key in listed}
    return event_of(metadata | fields | common | {"actions": actions, "usageMetadata": usage})
