"""The state of one run of one case, reachable from inside ADK's callbacks."""

import time
from collections import Counter
from collections.abc import Set
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from google.adk.agents.context import Context

from adk_edd.adk.compat import agent_name_of, branch_of, path_of
from adk_edd.adk.traces.observed import CallNote, Observed
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.trace import CallKind, Gap, Lane, Trace, Usage, in_parallel
from adk_edd.targets.local.overrides import AgentOverrides
from adk_edd.targets.local.recording.case_recording import CaseRecording
from adk_edd.targets.local.recording.toolsets import RecordedToolsets


class Abandoned(RuntimeError):
    """Unwinds the agent once the case's fate is settled. The reason is on the trace, whoever catches this."""


@dataclass(slots=True)
class Probe(Observed):
    case: Case
    request: Request
    variant: AgentOverrides
    tape: CaseRecording | None = None
    listings: RecordedToolsets | None = None
    known: Set[str] = frozenset()  # the names of the tools that were found before the run
    session_id: str = ""
    own_instructions: dict[str, Any] = field(default_factory=dict)  # for the variant
    mock_uses: Counter[tuple[str, int]] = field(default_factory=Counter)
    running: list[CallNote] = field(default_factory=list)  # the tools that have not returned yet
    started: float = field(default_factory=time.monotonic)
    waited: float = 0.0  # on a provider's quota or on a case that blocked, which is not the agent's time
    blocked_until: float = 0.0
    stopped: Counter[str] = field(default_factory=Counter)  # the model calls that tier 1 has refused each agent
    # Of the current turn:
    requests: Counter[tuple[str, ...]] = field(default_factory=Counter)  # to the model, by parallel branch
    last_event: str | None = None

    def start_turn(self) -> None:
        self.notes, self.gaps, self.usage, self.requests = [], [], Usage(), Counter()
        self.last_event, self.lane_of, self.streamed, self.aside = None, {}, set(), None
        self.lanes.enter(None, None)

    def enclosing(self, session_id: str) -> CallNote | None:
        """The call within which the running code was started."""
        if (note := ENCLOSING_CALL.get()) or session_id == self.session_id:
            return note
        self.aside = self.aside or CallNote("", {}, "", "plumbing")
        return self.aside

    def lane(self, context: Context) -> Lane:
        if context.session.id == self.session_id:
            return self.lanes.enter(branch_of(context), path_of(context))
        return note.lane if (note := ENCLOSING_CALL.get()) else ()

    def note(
        self,
        context: Context,
        name: str,
        args: dict[str, Any],
        kind: CallKind | Literal["start"],
        call_id: str | None = None,
    ) -> CallNote:
        parent = self.enclosing(context.session.id)
        after = self.last_event if parent is None else parent.events[-1].id if parent.events else None
        agent = name if kind in ("node", "start") else agent_name_of(context)
        note = CallNote(name, dict(args), agent, kind, call_id, parent, after, self.lane(context))
        note.session_id, note.branch, note.node_path = context.session.id, branch_of(context) or "", path_of(context)
        self.notes.append(note)
        return note

    def cannot_see(self, context: Context, gap: Gap) -> None:
        (self.enclosing(context.session.id) or self).gaps.append(gap)

    def tell(self, notice: str) -> None:
        if notice not in self.trace.notices:
            self.trace.notices.append(notice)

    def has_selected(self, lane: Lane) -> bool:
        """Whether tier 1 is over here. Each parallel branch runs to a first call of its own."""
        return any(not in_parallel(lane, other) for other in self.selected)

    @property
    def open_tape(self) -> CaseRecording | None:
        """None inside a tool that is recorded whole: a replay never gets there."""
        note = ENCLOSING_CALL.get()
        return None if note and any(outer.taped is not None for outer in note.line) else self.tape

    @property
    def time_left(self) -> float:
        return self.started + self.request.timeout + self.waited - time.monotonic()

    @property
    def out_of_time(self) -> str:
        return f"the case passed its time limit of {self.request.timeout:g} s"

    def keep_inside(self, note: CallNote, inside: Trace) -> None:
        if self.tape and note.taped is not None:
            self.tape.keep_inside(note, inside)

    def abandon(self, whom: Literal["agent", "environment"], reason: str) -> NoReturn:
        self.blame(whom, reason)
        raise Abandoned(reason)

    def note_wait(self, seconds: float) -> None:
        self.waited += seconds

    def note_blocked(self, since: float) -> None:
        """Another case has held the event loop from then until now."""
        now = time.monotonic()
        self.waited += max(0.0, now - max(since, self.started, self.blocked_until))
        self.blocked_until = now


PROBE: ContextVar[Probe | None] = ContextVar("adk_edd_probe", default=None)
ENCLOSING_CALL: ContextVar[CallNote | None] = ContextVar("adk_edd_enclosing_call", default=None)
