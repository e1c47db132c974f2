"""From OTLP JSON to each conversation's spans. Exporters write in batches, so those may lie anywhere in any file."""

import marshal
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from adk_edd.adk.traces.span import Span, conversation_of, role_of
from adk_edd.adk.traces.trace_from_spans import trace_of_spans
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace
from adk_edd.support.errors import InputError, describe
from adk_edd.targets.past.conversation import StoredConversation, unreadable

_FAILED = (2, "STATUS_CODE_ERROR")
_MOST_DEPTH = 1000


class SpanStore:
    def __init__(self, kept: sqlite3.Connection) -> None:
        self._kept = kept
        self._files: dict[str, int] = {}
        kept.executescript("""
            CREATE TABLE spans (trace, id, parent, role, conversation, began, ended, file, data);
            CREATE TABLE contents (data);
            CREATE TABLE members (conversation, span, parent);
        """)

    def add(self, resources: list[Any], file: str) -> None:
        number = self._files.setdefault(file, len(self._files))
        try:
            for scope in (scope for resource in resources for scope in resource.get("scopeSpans") or ()):
                for span in scope.get("spans") or ():
                    self._add(span, number)
        except (AttributeError, KeyError, TypeError, ValueError, sqlite3.ProgrammingError) as error:
            raise InputError(f"these are not spans as OTLP JSON has them: {describe(error)}") from None

    def _add(self, span: dict[str, Any], file: int) -> None:
        name, attributes, data = span.get("name", ""), _mapping(span.get("attributes")), None
        if role := role_of(name, attributes):  # of any other, such as an HTTP request's, only its place counts
            status = span.get("status") or {}
            raised = [_mapping(e.get("attributes")) for e in span.get("events") or () if e.get("name") == "exception"]
            failure = (status.get("message") or "an error") if status.get("code") in _FAILED else None
            content = marshal.dumps((name, attributes, failure, _exception(raised[-1]) if raised else None))
            data = self._kept.execute("INSERT INTO contents VALUES (?)", [content]).lastrowid
        times = (int(span[key]) / 1e9 for key in ("startTimeUnixNano", "endTimeUnixNano"))
        place = span["traceId"], span["spanId"], span.get("parentSpanId") or ""
        row = *place, role, conversation_of(attributes), *times, file, data
        self._kept.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def conversations(self) -> Iterator[StoredConversation]:
        columns = "trace, id, parent, role, conversation, rowid"
        rows = self._kept.execute(f"SELECT {columns} FROM spans ORDER BY trace, began")
        for trace, spans in groupby(rows, lambda row: row[0]):
            members = _members(trace, {row[1]: row for row in spans})  # a batch that was sent again counts once
            self._kept.executemany("INSERT INTO members VALUES (?, ?, ?)", members)
        self._kept.execute("CREATE INDEX by_conversation ON members (conversation)")
        files, unused = list(self._files), set(self._files)
        for name, ended, numbers in self._kept.execute("""
            SELECT members.conversation, max(ended), group_concat(DISTINCT file)
            FROM members JOIN spans ON spans.rowid = span GROUP BY 1 ORDER BY min(began), 1
        """):
            sources = tuple(files[number] for number in sorted(map(int, numbers.split(","))))
            unused.difference_update(sources)
            yield StoredConversation(name, sources[0], sources, self._read, name, updated=ended)
        if len(unused) == len(files):
            yield from (unreadable(file, file, file, "none of its spans is from an ADK agent") for file in files)

    async def _read(self, name: str, profile: AgentProfile | None) -> Trace:
        rows = self._kept.execute(
            """
            SELECT span, members.parent, trace, role, began, ended, contents.data
            FROM members JOIN spans ON spans.rowid = span JOIN contents ON contents.rowid = spans.data
            WHERE members.conversation = ?
            """,
            [name],
        ).fetchall()
        rows.sort(key=itemgetter(4, 0))  # by start; SQLite would copy the contents to sort them
        spans = {row[0]: Span(*row[2:6], *marshal.loads(row[6])) for row in rows}
        tops = []
        for own, parent, *_ in rows:
            if parent in spans:
                spans[parent].children.append(spans[own])
            else:
                spans[own].is_orphan = parent is not None
                tops.append(spans[own])
        return trace_of_spans(tops, profile)


def _members(trace: str, spans: dict[str, Any]) -> Iterator[tuple[str, int, int | None]]:
    """Each of ADK's spans, with its conversation and its nearest ancestor of ADK's. That is 0 if it may be missing.

    An AgentTool starts a session of its own, so only the topmost span names the conversation.
    """
    lines: dict[str, tuple[list[Any], bool]] = {}
    for own, row in spans.items():
        if row[3]:
            line = [row]
            while line[-1][2] in spans and len(line) < _MOST_DEPTH:
                line.append(spans[line[-1][2]])
            lines[own] = [span for span in line if span[3]], bool(line[-1][2])
    named: dict[str, str] = {}  # by topmost span
    for line, _ in lines.values():
        if name := next((span[4] for span in reversed(line) if span[4]), None):
            named.setdefault(line[-1][1], name)
    whole = [name for top, name in named.items() if spans[top][3] == "turn"]
    for line, is_broken in lines.values():
        is_orphan = is_broken and line[-1][3] != "turn"
        name = None if is_orphan and len(set(whole)) == 1 else named.get(line[-1][1])
        parent = line[1][5] if line[1:] else 0 if is_orphan else None
        yield name or next(iter(whole or named.values()), f"trace-{trace}"), line[0][5], parent


def _mapping(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _value(value: dict[str, Any]) -> Any:
    if "stringValue" in value:
        return value["stringValue"]
    match value:
        case {"intValue": number}:
            return int(number)
        case {"arrayValue": array}:
            return [_value(item) for item in array.get("values") or ()]
        case {"kvlistValue": pairs}:
            return _mapping(pairs.get("values"))
    return next(iter(value.values()), None)


def _exception(attributes: dict[str, Any]) -> str:
    kind = str(attributes.get("exception.type", "Exception")).rpartition(".")[2]
    return f"{kind}: {message}" if (message := attributes.get("exception.message")) else kind
