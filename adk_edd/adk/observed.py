"""What was seen of one attempt beside ADK's events. Where only the events are known, it is empty."""

from dataclasses import dataclass, field
from typing import Any, Literal

from google.adk.events import Event

from adk_edd.adk.lanes import Lanes
from adk_edd.core.trace import CallKind, Gap, Lane, Trace, Usage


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


@dataclass(slots=True, kw_only=True)
class Observed:
    trace: Trace = field(default_factory=Trace)
    lanes: Lanes = field(default_factory=Lanes)
    declared: dict[str, list[Any]] = field(default_factory=dict)  # each agent's tools, as sent to the model
    kinds: dict[tuple[str, str], CallKind] = field(default_factory=dict)  # by agent and tool
    asked: set[str | None] = field(default_factory=set)  # the ids of function calls
    remote: set[str] = field(default_factory=set)  # the names of the remote agents that ran
    selected: list[Lane] = field(default_factory=list)  # where tier 1 has seen its tool call
    # Of the current turn:
    notes: list[CallNote] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    lane_of: dict[str, Lane] = field(default_factory=dict)  # by event id
    streamed: set[str] = field(default_factory=set)  # the events from inside a tool that the Runner yields too
    aside: CallNote | None = None  # holds what a Runner of the agent's own did, outside any tool

    def blame(self, whom: Literal["agent", "environment"], reason: str) -> None:
        """The first reason stands: later ones are its effects."""
        if self.trace.error is None:
            self.trace.blame, self.trace.error = whom, reason

    def keep_inside(self, note: CallNote, inside: Trace) -> None:
        """Is told what happened inside a call."""
