"""Groups OpenTelemetry spans, from any trace store, into an agent's past conversations.

Exporters write in batches, so one conversation's spans may be anywhere in any of the files.

`adk-edd score` uses this to run checks on conversations from production. A span's role is what it stands for, such as a
turn, a model call or a tool call, and is None for a span that is not ADK's. `trace` in SQL is OpenTelemetry's trace id,
whereas a `Trace` is our record of what the agent did.
"""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from adk_edd.adk.traces.openinference import as_adk_span
from adk_edd.adk.traces.span import Span, conversation_of, role_of
from adk_edd.adk.traces.trace_from_spans import trace_of_spans
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace
from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.spool import Spool
from adk_edd.targets.past.conversation import StoredConversation, unreadable
from adk_edd.targets.past.formats.exported_span import ExportedSpan

_MAX_DEPTH = 1000


class SpanStore:
    """Collects spans from many files in an SQLite database, and then groups them by conversation."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._database = spool, spool.database
        self._read = partial(_read, spool)
        self._files: dict[str, int] = {}
        self._database.executescript("""
            CREATE TABLE spans (trace, id, parent, role, conversation, began, ended, file, data);
            CREATE TABLE contents (data);
            CREATE TABLE members (conversation, span, parent);
        """)

    def add(self, spans: Iterable[ExportedSpan], file: str, form: str) -> None:
        """Store spans. Raise InputError if they are malformed, with `form` as the name of their format."""
        number = self._files.setdefault(file, len(self._files))
        try:
            for span in spans:
                self._add(span, number)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError, sqlite3.ProgrammingError) as error:
            raise InputError(f"these are not spans as {form} has them: {describe_error(error)}") from None

    def _add(self, span: ExportedSpan, file: int) -> None:
        (name, attributes), data = as_adk_span(span.name, span.attributes), None
        # For a span that is not ADK's, such as an HTTP request's, only its position in the tree is kept.
        if role := role_of(name, attributes):
            content = marshal.dumps((name, attributes, span.failure, span.raised))
            data = self._database.execute("INSERT INTO contents VALUES (?)", [content]).lastrowid
        row = span.trace, span.id, span.parent, role, conversation_of(attributes), span.began, span.ended, file, data
        self._database.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def conversations(self) -> Iterator[StoredConversation]:
        """Yield the conversations in order of their start. Call this once, after all spans have been added."""
        columns = "trace, id, parent, role, conversation, rowid"
        rows = self._database.execute(f"SELECT {columns} FROM spans ORDER BY trace, began")
        for trace, spans in groupby(rows, lambda row: row[0]):
            members = _members(trace, {row[1]: row for row in spans})  # A batch that was sent twice counts once.
            self._database.executemany("INSERT INTO members VALUES (?, ?, ?)", members)
        self._database.execute("CREATE INDEX by_conversation ON members (conversation)")
        files, unused = list(self._files), set(self._files)
        for name, ended, numbers in self._database.execute("""
            SELECT members.conversation, max(ended), group_concat(DISTINCT file)
            FROM members JOIN spans ON spans.rowid = span GROUP BY 1 ORDER BY min(began), 1
        """):
            sources = tuple(files[number] for number in sorted(map(int, numbers.split(","))))
            unused.difference_update(sources)
            yield StoredConversation(name, sources[0], sources, self._read, name, updated=ended, kept_in=self._spool)
        if len(unused) == len(files):
            yield from (unreadable(file, file, file, "none of its spans is from an ADK agent") for file in files)


async def _read(spool: Spool, name: str, profile: AgentProfile | None) -> Trace:
    rows = spool.database.execute(
        """
        SELECT span, members.parent, trace, role, began, ended, contents.data
        FROM members JOIN spans ON spans.rowid = span JOIN contents ON contents.rowid = spans.data
        WHERE members.conversation = ?
        """,
        [name],
    ).fetchall()
    # Sort by start time here, because SQLite would copy the contents in order to sort them.
    rows.sort(key=itemgetter(4, 0))
    spans = {row[0]: Span(*row[2:6], *marshal.loads(row[6])) for row in rows}
    roots = []
    for span_id, parent, *_ in rows:
        if parent in spans:
            spans[parent].children.append(spans[span_id])
        else:
            spans[span_id].is_orphan = parent is not None
            roots.append(spans[span_id])
    return trace_of_spans(roots, profile)


def _members(trace: str, spans: dict[str, Any]) -> Iterator[tuple[str, int, int | None]]:
    """Yield the conversation, row id and nearest ADK ancestor of each ADK span. An ancestor of 0 may be missing.

    An AgentTool starts a separate session, so only the topmost span names the conversation.
    """
    # Each row is (trace, id, parent, role, conversation, rowid).
    ancestries: dict[str, tuple[list[Any], bool]] = {}
    for span_id, row in spans.items():
        if row[3]:
            ancestry = [row]
            while ancestry[-1][2] in spans and len(ancestry) < _MAX_DEPTH:
                ancestry.append(spans[ancestry[-1][2]])
            ancestries[span_id] = [span for span in ancestry if span[3]], bool(ancestry[-1][2])
    named: dict[str, str] = {}  # This maps each topmost span to its conversation's name.
    for ancestry, _ in ancestries.values():
        if name := next((span[4] for span in reversed(ancestry) if span[4]), None):
            named.setdefault(ancestry[-1][1], name)
    turn_conversations = [name for top, name in named.items() if spans[top][3] == "turn"]
    for ancestry, is_broken in ancestries.values():
        is_orphan = is_broken and ancestry[-1][3] != "turn"
        name = None if is_orphan and len(set(turn_conversations)) == 1 else named.get(ancestry[-1][1])
        parent = ancestry[1][5] if ancestry[1:] else 0 if is_orphan else None
        yield name or next(iter(turn_conversations or named.values()), f"trace-{trace}"), ancestry[0][5], parent
