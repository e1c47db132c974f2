"""Finds past conversations in JSON files: ADK sessions, OpenTelemetry spans, and the traces of Google's agents-cli.

`adk-edd score` uses this to run checks on conversations that have already happened. Each is listed first, and is read
into a trace, the record of what the agent did, only if it is chosen. A profile (`AgentProfile`) describes an agent's
sub-agents, instructions and tools as plain data.
"""

import marshal
from collections.abc import Iterator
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
from adk_edd.targets.past.otlp import SpanStore
from adk_edd.targets.past.records import records_in

_UNKNOWN_FORMAT = (
    "this is no ADK session (`events`), OTLP JSON (`resourceSpans`) or trace file of agents-cli (`eval_cases`). "
    "In a folder, start its name with _ to leave it out."
)


class ConversationFiles:
    """Parses each file once, and keeps its conversations in a temporary database so that memory use stays flat."""

    def __init__(self) -> None:
        self.spool = Spool()
        self.spans = SpanStore(self.spool)
        self._read_session = partial(_read_session, self.spool)
        self._read_agents_cli_case = partial(_read_agents_cli_case, self.spool)

    def close(self) -> None:
        """Close and delete the temporary database."""
        self.spool.close()

    def conversations_in(self, name: str) -> Iterator[StoredConversation]:
        """Yield the conversations in one file, except those made of spans.

        Spans may continue in another file, so those conversations come from `spans` once all files are read.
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

    def _in_record(self, value: Any, path: Path, where: str) -> Iterator[StoredConversation]:
        source, place, name = str(path), f"{path}{where}", f"{path.name}{where}"
        try:
            match value:
                case InputError():
                    raise value
                case {"resourceSpans": list(resources)}:
                    self.spans.add(resources, source)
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
                case _:
                    raise InputError(_UNKNOWN_FORMAT)
        except InputError as error:
            yield unreadable(name, place, source, str(error))

    def _store(self, value: Any) -> int:
        return self.spool.add(marshal.dumps(value))


async def _read_session(spool: Spool, key: int, profile: AgentProfile | None) -> Trace:
    session = marshal.loads(spool.get(key))
    return trace_of_session([event_of(event) for event in session["events"]], session.get("state") or {}, profile)


async def _read_agents_cli_case(spool: Spool, key: int, profile: AgentProfile | None) -> Trace:
    return agents_cli.trace_of_case(marshal.loads(spool.get(key)), profile)


def _is_our_run(value: Any) -> bool:
    """Return whether this is the --json output of an earlier run, which may have been written beside its sources."""
    return isinstance(value, dict) and value.keys() >= {"format", "run_id", "exit_code"}


def _text(value: Any, *keys: str) -> str | None:
    return next((str(value[key]) for key in keys if isinstance(value, dict) and value.get(key)), None)


def _updated(session: dict[str, Any]) -> float | None:
    last = session["events"][-1] if session["events"] and isinstance(session["events"][-1], dict) else {}
    times = session.get("lastUpdateTime"), session.get("last_update_time"), last.get("timestamp")
    return max((time for time in times if time and isinstance(time, int | float)), default=None)
