"""What was seen of one attempt beside ADK's events. Where only the events are known, it is empty.

ADK names the branch of each event, but two branches may also follow one another. So branches belong to one fork only
until something happens on the branch that they came from.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

from google.adk.events import Event

from adk_edd.model.trace import CallKind, Gap, Lane, Trace, Usage


class Lanes:
    def __init__(self) -> None:
        self._forks: dict[tuple[str, ...], int] = {}
        self._numbers = count()
        self._declared: dict[str, int] = {}
        self._children: Counter[str] = Counter()  # how many are running, by their parent's node path
        self._gathering: set[str] = set()  # the nodes that ran children at once, perhaps on one branch

    def enter(self, branch: str | None, node_path: str | None) -> Lane:
        """The lane of something that happens now. The forks below it have ended."""
        ways = (*(branch.split(".") if branch else ()), *self._gathered(node_path or ""))
        for fork in [fork for fork in self._forks if fork[: len(ways)] == ways]:
            del self._forks[fork]
        return tuple((self._forks.setdefault(ways[:n], next(self._numbers)), way) for n, way in enumerate(ways))

    def declare(self, names: Iterable[str]) -> None:
        self._declared |= {name: rank for rank, name in enumerate(names)}

    def rank(self, lane: Lane) -> list[tuple[int, str]]:
        """Sorts parallel lanes as their agents were declared, and so alike in every run."""
        return [(self._declared.get(way, 0), way) for _, way in lane]

    @contextmanager
    def child_of(self, branch: str | None, parent_path: str) -> Iterator[None]:
        """While a node runs that code has started."""
        if self._children[parent_path]:
            self._gathering.add(parent_path)
        else:
            self.enter(branch, parent_path)
        self._children[parent_path] += 1
        try:
            yield
        finally:
            self._children[parent_path] -= 1

    def _gathered(self, node_path: str) -> list[str]:
        steps = node_path.split("/") if self._gathering else []
        return [step for n, step in enumerate(steps) if "/".join(steps[:n]) in self._gathering]


@dataclass(slots=True, eq=False)
class CallNote:
    """What happened inside one call, which ADK's events do not tell. Some calls have no event at all."""

    name: str
    args: dict[str, Any]
    agent: str
    kind: CallKind | Literal["start"]
    call_id: str | None = None  # of the function call that asked for it
    parent: "CallNote | None" = None
    after: str | None = None  # the id of the event that came before it
    lane: Lane = ()
    session_id: str = ""
    branch: str = ""
    node_path: str = ""
    body: str | None = None
    result: Any = None
    gave: dict[str, Any] | None = None  # a copy of the result, before any callback could change it
    raised: str | None = None
    state: dict[str, Any] = field(default_factory=dict)
    backs: list[str] = field(default_factory=list)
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
