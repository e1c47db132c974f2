"""Finds past conversations in files: sessions, spans, BigQuery rows, and the traces of Google's agents-cli.

`adk-edd score` uses this to run checks on conversations that have already happened. Each is listed first, and is read
into a trace, the record of what the agent did, only if it is chosen. A profile (`AgentProfile`) describes an agent's
sub-agents, instructions and tools as plain data.
"""

import marshal
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from adk_edd.adk.traces import agents_cli
from adk_edd.adk.traces.file_types import event_of
from adk_edd.adk.traces.trace_from_session import trace_of_session
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace
from adk_edd.support.errors import InputError
from adk_edd.support.spool import Spool
from adk_edd.targets.past.conversation import StoredConversation, unreadable
from adk_edd.targets.past.formats import cloud_trace, jaeger, otlp, phoenix
from adk_edd.targets.past.formats.agent_engine import RESOURCE, AgentEngineStore, session_of
from adk_edd.targets.past.formats.bigquery import RowStore
from adk_edd.targets.past.formats.pages import Pages
from adk_edd.targets.past.records import records_in
from adk_edd.targets.past.spans import SpanStore

_UNKNOWN_FORMAT = (
    "this is no ADK session (`events`, `sessionEvents`), file of spans (OTLP, Cloud Trace, Jaeger, Tempo, Phoenix), "
    "row of ADK's BigQuery plugin (`event_type`) or trace file of agents-cli (`eval_cases`). "
    "In a folder, start its name with _ to leave it out."
)
_NO_LAST_PAGE = "this page has a next page, and the last one is not among the sources. Save every page, and give all."


class ConversationFiles:
    """Parses each file once, and keeps its conversations in a temporary database so that memory use stays flat."""

    def __init__(self) -> None:
        self.spool = Spool()
        self.spans, self.rows = SpanStore(self.spool), RowStore(self.spool)
        self._agent_engine, self._pages = AgentEngineStore(self.spool), Pages()
        self._read_session = partial(_read_session, self.spool)
        self._read_agents_cli_case = partial(_read_agents_cli_case, self.spool)

    def close(self) -> None:
        """Close and delete the temporary database."""
        self.spool.close()

    def conversations_in(self, name: str) -> Iterator[StoredConversation]:
        """Yield the conversations in one file, except those made of spans, rows or pages of events.

        Those may continue in another file, so they come from the next two methods once all files are read.
        """
        path = Path(name)
        for record in records_in(path):
            line = f":{record.line}" if record.line else ""
            if isinstance(record.value, list) and record.value:
                for number, item in enumerate(record.value, 1):
                    yield from self._in_record(item, path, f"{line}#{number}")
            elif _is_our_run(record.value):
                return
            else:
                yield from self._in_record(record.value, path, line)

    def conversations_of_spans(self) -> Iterator[StoredConversation]:
        """Yield the conversations that are made of spans. Call this once, after all sources are read."""
        return (self._if_whole(found, "Cloud Trace", "Phoenix") for found in self.spans.conversations())

    def conversations_of_events(self) -> Iterator[StoredConversation]:
        """Yield those that are made of rows or of Agent Engine's events. Call this once, after all sources are read."""
        yield from self.rows.conversations()
        yield from (self._if_whole(found, found.key) for found in self._agent_engine.conversations())

    def _if_whole(self, conversation: StoredConversation, *listings: str) -> StoredConversation:
        for listing in listings:
            if not (file := self._pages.file_with_next_page(listing, conversation.sources)):
                continue
            if not (last := self._pages.last_pages.get(listing)):
                return replace(unreadable(conversation.id, file, file, _NO_LAST_PAGE), sources=conversation.sources)
            # The command that scores this conversation again must name the last page too.
            conversation = replace(conversation, sources=tuple(dict.fromkeys((*conversation.sources, last))))
        return conversation

    def _in_record(self, value: Any, path: Path, where: str) -> Iterator[StoredConversation]:
        source, place, name = str(path), f"{path}{where}", f"{path.name}{where}"
        try:
            match value:
                case InputError():
                    raise value
                case {"events": list()}:
                    key = self._store(value)
                    app, user = (_text(value, *keys) for keys in (("appName", "app_name"), ("userId", "user_id")))
                    name = _text(value, "id") or name
                    yield StoredConversation(
                        name, place, (source,), self._read_session, key, app, user, _updated(value), self.spool
                    )
                case {"eval_cases": list(cases)} | {"evalCases": list(cases)} if agents_cli.is_dataset(cases):
                    for number, case in enumerate(cases, 1):
                        case_id = _text(case, "eval_case_id", "evalCaseId") or f"{name}#{number}"
                        yield StoredConversation(
                            case_id,
                            f"{place}#{number}",
                            (source,),
                            self._read_agents_cli_case,
                            self._store(case),
                            kept_in=self.spool,
                        )
                case _ if not (self._add_spans(value, source) or self._add_events(value, source)):
                    raise InputError(_UNKNOWN_FORMAT)
        except InputError as error:
            yield unreadable(name, place, source, str(error))

    def _add_spans(self, value: Any, source: str) -> bool:
        """Store the value's spans, and return whether it is in a format of spans."""
        match value:
            case {"trace": {"resourceSpans": _}, "status": "PARTIAL"}:
                raise InputError("Tempo returned only a part of this trace: raise its max_bytes_per_trace")
            case (
                {"resourceSpans": list(resources)}
                | {"batches": list(resources)}
                | {"trace": {"resourceSpans": list(resources)}}
                | {"result": {"resourceSpans": list(resources)}}
            ):
                self.spans.add(otlp.spans_in(resources), source, "OTLP JSON")
            case {"data": [{"traceID": _}, *_] as traces}:
                self.spans.add(jaeger.spans_in(traces), source, "Jaeger")
            case {"traceID": _, "spans": list()}:
                self.spans.add(jaeger.spans_in([value]), source, "Jaeger")
            case {"data": list(spans), "next_cursor": cursor}:
                self._pages.note("Phoenix", source, has_next=bool(cursor))
                self.spans.add(phoenix.spans_in(spans), source, "Phoenix")
            case {"context": {"span_id": _}, "span_kind": _}:
                self.spans.add(phoenix.spans_in([value]), source, "Phoenix")
            case {"traces": list(traces)}:
                self._pages.note("Cloud Trace", source, has_next=bool(value.get("nextPageToken")))
                if traces and not any(isinstance(trace, dict) and trace.get("spans") for trace in traces):
                    raise InputError("these traces have no spans. List them from Cloud Trace with view=COMPLETE.")
                self.spans.add(cloud_trace.spans_in(traces), source, "Cloud Trace")
            case {"traceId": _, "spans": list()}:
                self.spans.add(cloud_trace.spans_in([value]), source, "Cloud Trace")
            case _:
                return False
        return True

    def _add_events(self, value: Any, source: str) -> bool:
        """Store a row of BigQuery or what Agent Engine listed, and return whether the value is one of those."""
        match value:
            case {"event_type": _}:
                self.rows.add(value, source)
            case {"sessionEvents": list(events)}:
                for session in set(map(session_of, events)):
                    self._pages.note(session, source, has_next=bool(value.get("nextPageToken")))
                for event in events:
                    self._agent_engine.add(event, source)
            case {"sessions": [{"name": str(name)}, *_] as sessions} if RESOURCE.fullmatch(name):
                for session in sessions:
                    self._agent_engine.add(session, source)
            case {"name": str(name)} if RESOURCE.fullmatch(name):
                self._agent_engine.add(value, source)
            case _:
                return False
        return True

    def _store(self, value: Any) -> int:
        return self.spool.add(marshal.dumps(value))


async def _read_session(spool: Spool, key: int, profile: AgentProfile | None) -> Trace:
    session = marshal.loads(spool.get(key))
    return trace_of_session([event_of(event) for event in session["events"]], session.get("state") or {}, profile)


async def _read_agents_cli_case(spool: Spool, key: int, profile: AgentProfile | None) -> Trace:
    return agents_cli.trace_of_case(marshal.loads(spool.get(key)), profile)


def _is_our_run(value: Any) -> bool:
    """Return whether this is the --json output of an earlier command, which may be beside its sources."""
    ours = ({"format", "run_id", "exit_code"}, {"format", "triage_id"})
    return isinstance(value, dict) and any(value.keys() >= keys for keys in ours)


def _text(value: Any, *keys: str) -> str | None:
    return next((str(value[key]) for key in keys if isinstance(value, dict) and value.get(key)), None)


def _updated(session: dict[str, Any]) -> float | None:
    last = session["events"][-1] if session["events"] and isinstance(session["events"][-1], dict) else {}
    times = session.get("lastUpdateTime"), session.get("last_update_time"), last.get("timestamp")
    return max((time for time in times if time and isinstance(time, int | float)), default=None)
