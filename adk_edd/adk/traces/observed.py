"""Holds what was observed while an agent ran, beyond what ADK's events show, such as what happened inside each call.

The Tracer combines this with the events into a trace. It is nearly empty when only the events are known.

A trace is the record of what the agent did in one attempt, which is one execution of a test case. A `Gap` marks
something that could not be observed, so that a check which depends on it gives `error` instead of a guess.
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
    """Works out which things ran in parallel. A lane lists the forks, and the branch of each, that something is in.

    ADK names the branch of each event, but two branches may also run one after the other. So branches belong to the
    same fork only until something happens on the branch that they came from.
    """

    def __init__(self) -> None:
        self._forks: dict[tuple[str, ...], int] = {}
        self._numbers = count()
        self._declared: dict[str, int] = {}
        self._children: Counter[str] = Counter()  # This counts the running nodes by their parent's path.
        self._concurrent_parents: set[str] = set()  # These nodes ran several children at once, perhaps on one branch.

    def enter(self, branch: str | None, node_path: str | None) -> Lane:
        """Return the lane of something that is happening now, and end the forks below it."""
        branches = (*(branch.split(".") if branch else ()), *self._concurrent_steps(node_path or ""))
        for fork in [fork for fork in self._forks if fork[: len(branches)] == branches]:
            del self._forks[fork]
        return tuple(
            (self._forks.setdefault(branches[:n], next(self._numbers)), branch_name)
            for n, branch_name in enumerate(branches)
        )

    def declare(self, names: Iterable[str]) -> None:
        """Record the order in which parallel agents are declared."""
        self._declared |= {name: rank for rank, name in enumerate(names)}

    def rank(self, lane: Lane) -> list[tuple[int, str]]:
        """Return a sort key that orders parallel lanes as their agents were declared, the same in every run."""
        return [(self._declared.get(branch_name, 0), branch_name) for _, branch_name in lane]

    @contextmanager
    def child_of(self, branch: str | None, parent_path: str) -> Iterator[None]:
        """Track a node that code has started while it runs, so that concurrent children get separate lanes."""
        if self._children[parent_path]:
            self._concurrent_parents.add(parent_path)
        else:
            self.enter(branch, parent_path)
        self._children[parent_path] += 1
        try:
            yield
        finally:
            self._children[parent_path] -= 1

    def _concurrent_steps(self, node_path: str) -> list[str]:
        steps = node_path.split("/") if self._concurrent_parents else []
        return [step for n, step in enumerate(steps) if "/".join(steps[:n]) in self._concurrent_parents]


@dataclass(slots=True, eq=False)
class CallNote:
    """What happened inside one call, which ADK's events do not show. Some calls have no event at all."""

    name: str
    args: dict[str, Any]
    agent: str
    # This classifies the call. A "start" is no call, and marks that an agent began to run.
    kind: CallKind | Literal["start"]
    call_id: str | None = None  # This is the id of the model's function call, if the model asked for this call.
    parent: "CallNote | None" = None  # This call ran inside that one.
    after: str | None = None  # This is the id of the event that came before the call.
    lane: Lane = ()
    session_id: str = ""
    branch: str = ""
    node_path: str = ""
    # This says what answered the call: the "real" tool, a "mock", a "recorded" result or a "neutral" placeholder. None
    # means that the tool never ran.
    body: str | None = None
    result: Any = None
    gave: dict[str, Any] | None = None  # This is a copy of the result, made before any callback could change it.
    raised: str | None = None
    state: dict[str, Any] = field(default_factory=dict)  # The call wrote this to the session's state.
    # These are the passages of the reply that a built-in tool's sources support.
    backs: list[str] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # These are the events of the agents that the call ran.
    gaps: list[Gap] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    # This is the call's entry in a recording (`--record`), which a replay uses in place of running the call.
    recorded_step: dict[str, Any] | None = None
    inside: Trace | None = None  # In a replay, this is the recorded trace of what happened inside the call.

    @property
    def with_enclosing_calls(self) -> list["CallNote"]:
        """Return this call, followed by the calls that enclose it, from the inside out."""
        return [self, *(self.parent.with_enclosing_calls if self.parent else ())]


@dataclass(slots=True, kw_only=True)
class Observed:
    """The trace that is being built for one attempt, and the observations that have yet to be added to it."""

    trace: Trace = field(default_factory=Trace)
    lanes: Lanes = field(default_factory=Lanes)
    # These are each agent's tools, as they were sent to the model.
    declared: dict[str, list[Any]] = field(default_factory=dict)
    # The keys are an agent's name and a tool's name.
    kinds: dict[tuple[str, str], CallKind] = field(default_factory=dict)
    # These are the ids of the function calls that models have made.
    model_call_ids: set[str | None] = field(default_factory=set)
    remote: set[str] = field(default_factory=set)  # These are the names of the remote agents that ran.
    # A tier 1 case stops at the first tool call. These lanes have reached theirs.
    tier_1_stopped_lanes: list[Lane] = field(default_factory=list)
    # The remaining fields are about the current turn.
    notes: list[CallNote] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    lane_of: dict[str, Lane] = field(default_factory=dict)  # The keys are event ids.
    # These events come from inside a tool, and the Runner yields them too.
    streamed: set[str] = field(default_factory=set)
    # This holds what happened in a Runner that the agent's code started outside any tool.
    outside_any_call: CallNote | None = None

    def blame(self, whom: Literal["agent", "environment"], reason: str) -> None:
        """Record an error and whose fault it is. Only the first is kept, because later ones are its effects."""
        if self.trace.error is None:
            self.trace.blame, self.trace.error = whom, reason

    def record_nested_trace(self, note: CallNote, inside: Trace) -> None:
        """Receive the trace of what happened inside a call. A subclass overrides this to record it."""
