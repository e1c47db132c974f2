"""The state of one run of one case, reachable from inside ADK's callbacks."""

import time
from collections import Counter
from collections.abc import Set
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from google.adk.agents.context import Context
from google.adk.events import Event

from adk_edd.adk.lanes import Lanes
from adk_edd.core.case import Case
from adk_edd.core.settings import Settings
from adk_edd.core.trace import CallKind, Gap, Lane, Trace, Usage, in_parallel

if TYPE_CHECKING:
    from adk_edd.adk.recorded_toolsets import Listings
    from adk_edd.adk.tape import Tape
    from adk_edd.adk.variant import Variant


class Abandoned(RuntimeError):
    """Unwinds the agent once the case's fate is settled. The reason is on the trace, whoever catches this."""


@dataclass(slots=True, eq=False)
class CallNote:
    """What happened inside one call, which ADK's events do not tell. Some calls have no event at all."""

    name: str
    args: dict[str, Any]
    agent: str
    kind: CallKind
    call_id: str | None = None  # of the function call that asked for it
    parent: "CallNote | None" = None
    after: str | None = None  # the id of the event that came before it
    lane: Lane = ()
    session_id: str = ""
    branch: str = ""
    node_path: str = ""
    body: str | None = None
    result: Any = None
    raised: str | None = None
    state: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)  # of the agents that it ran
    gaps: list[Gap] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    taped: dict[str, Any] | None = None  # its step in a recording, which stands for all that happens inside it
    inside: Trace | None = None  # the same, read back in a replay

    @property
    def line(self) -> list["CallNote"]:
        """Itself, and the calls that it is inside."""
        return [self, *(self.parent.line if self.parent else ())]


@dataclass(slots=True)
class Probe:
    case: Case
    settings: Settings
    variant: "Variant"
    tape: "Tape | None" = None
    listings: "Listings | None" = None
    known: Set[str] = frozenset()  # the names of the tools that were found before the run
    session_id: str = ""
    trace: Trace = field(default_factory=Trace)
    lanes: Lanes = field(default_factory=Lanes)
    declared: dict[str, list[Any]] = field(default_factory=dict)  # each agent's tools, as sent to the model
    kinds: dict[tuple[str, str], CallKind] = field(default_factory=dict)  # by agent and tool
    asked: set[str | None] = field(default_factory=set)  # the ids of function calls
    remote: set[str] = field(default_factory=set)  # the names of the remote agents that ran
    mock_uses: Counter[tuple[str, int]] = field(default_factory=Counter)
    running: list[CallNote] = field(default_factory=list)  # the tools that have not returned yet
    started: float = field(default_factory=time.monotonic)
    waited: float = 0.0  # on a provider's quota or on a case that blocked, which is not the agent's time
    blocked_until: float = 0.0
    selected: list[Lane] = field(default_factory=list)  # where tier 1 has seen its tool call
    stopped: Counter[str] = field(default_factory=Counter)  # the model calls that tier 1 has refused each agent
    # Of the current turn:
    notes: list[CallNote] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    requests: Counter[tuple[str, ...]] = field(default_factory=Counter)  # to the model, by parallel branch
    last_event: str | None = None
    lane_of: dict[str, Lane] = field(default_factory=dict)  # by event id
    streamed: set[str] = field(default_factory=set)  # the events from inside a tool that the Runner yields too
    aside: CallNote | None = None  # holds what a Runner of the agent's own did, outside any tool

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
            return self.lanes.enter(context.branch, context.node_path)
        return note.lane if (note := ENCLOSING_CALL.get()) else ()

    def note(
        self, context: Context, name: str, args: dict[str, Any], kind: CallKind, call_id: str | None = None
    ) -> CallNote:
        parent = self.enclosing(context.session.id)
        after = self.last_event if parent is None else parent.events[-1].id if parent.events else None
        agent = name if kind == "node" else context.agent_name
        note = CallNote(name, dict(args), agent, kind, call_id, parent, after, self.lane(context))
        note.session_id, note.branch, note.node_path = context.session.id, context.branch or "", context.node_path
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
    def open_tape(self) -> "Tape | None":
        """None inside a tool that is recorded whole: a replay never gets there."""
        note = ENCLOSING_CALL.get()
        return None if note and any(outer.taped is not None for outer in note.line) else self.tape

    @property
    def time_left(self) -> float:
        return self.started + self.settings.timeout + self.waited - time.monotonic()

    @property
    def out_of_time(self) -> str:
        return f"the case passed its time limit of {self.settings.timeout:g} s"

    def blame(self, whom: Literal["agent", "environment"], reason: str) -> None:
        """The first reason stands: later ones are its effects."""
        if self.trace.error is None:
            self.trace.blame, self.trace.error = whom, reason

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
