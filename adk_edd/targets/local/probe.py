"""The mutable state of one execution of one test case, which ADK's callbacks reach through a context variable.

The hooks that intercept the agent's model and tool calls write to this `Probe`, and a trace (the record of what the
agent did) is built from it after each turn. The base class `Observed` declares the observations. A note (`CallNote`)
records one tool call while it runs. A lane identifies the parallel branch that something ran in. A `Gap` marks
something that could not be observed, so that a check which depends on it gives `error` instead of a guess. A tier 1
case tests only the choice of the first tool call, and stops before that tool runs. A recording holds the model replies
and tool results that `--record` saved, so that `--replay` can run without them.
"""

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
from adk_edd.targets.world.instance import World


class CaseAborted(RuntimeError):
    """Unwinds the agent once its case has ended in an error. The reason stays on the trace, whoever catches this."""


@dataclass(slots=True)
class Probe(Observed):
    """The settings of a running test case, its clock, and everything that has been observed in it so far."""

    case: Case
    request: Request
    variant: AgentOverrides  # This holds the model and prompts that `--model` and `--prompt` substitute.
    recorder: CaseRecording | None = None
    listings: RecordedToolsets | None = None  # This records or replays the tools that each toolset offers.
    known: Set[str] = frozenset()  # These are the names of the tools that were found before the run.
    session_id: str = ""
    world: World | None = None  # This is the attempt's own object of the case's `world` class.
    # AgentOverrides keeps each agent's original instruction here.
    original_instructions: dict[str, Any] = field(default_factory=dict)
    # This counts the calls that each mock rule has answered, by tool and by the rule's index.
    mock_uses: Counter[tuple[str, int]] = field(default_factory=Counter)
    # In a sandbox, this counts the calls that stored results have answered, by a hash of the tool and its arguments.
    stored_uses: Counter[str] = field(default_factory=Counter)
    running: list[CallNote] = field(default_factory=list)  # These tool calls have not returned yet.
    started: float = field(default_factory=time.monotonic)
    # These seconds were spent waiting for a quota or for a case that blocked, and are not the agent's time.
    waited: float = 0.0
    blocked_until: float = 0.0  # Time lost to a blocking case has been added to `waited` up to this moment.
    # This counts, by agent, the model calls that were refused because tier 1 had ended.
    stopped: Counter[str] = field(default_factory=Counter)
    # The remaining fields are reset on each turn.
    # This counts the model calls of each parallel branch.
    requests: Counter[tuple[str, ...]] = field(default_factory=Counter)
    last_event: str | None = None  # This is the id of the latest event outside any tool call.

    def start_turn(self) -> None:
        """Reset what is collected separately for each turn of the conversation."""
        self.notes, self.gaps, self.usage, self.requests = [], [], Usage(), Counter()
        self.last_event, self.lane_of, self.streamed, self.outside_any_call = None, {}, set(), None
        self.lanes.enter(None, None)

    def enclosing(self, session_id: str) -> CallNote | None:
        """Return the tool call that the running code is inside, or None at the top level.

        Code that runs in another session, outside any call, gets a placeholder call.
        """
        if (note := ENCLOSING_CALL.get()) or session_id == self.session_id:
            return note
        self.outside_any_call = self.outside_any_call or CallNote("", {}, "", "plumbing")
        return self.outside_any_call

    def lane(self, context: Context) -> Lane:
        """Return the lane of the running code, which says which parallel branches it is in."""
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
        """Record a call, or the start of an agent, with its position in the conversation, and return the record."""
        parent = self.enclosing(context.session.id)
        after = self.last_event if parent is None else parent.events[-1].id if parent.events else None
        agent = name if kind in ("node", "start") else agent_name_of(context)
        note = CallNote(name, dict(args), agent, kind, call_id, parent, after, self.lane(context))
        note.session_id, note.branch, note.node_path = context.session.id, branch_of(context) or "", path_of(context)
        self.notes.append(note)
        return note

    def record_gap(self, context: Context, gap: Gap) -> None:
        """Record that something cannot be observed, so that checks which depend on it do not pass by default."""
        (self.enclosing(context.session.id) or self).gaps.append(gap)

    def tell(self, notice: str) -> None:
        """Add a notice for the user to the trace, unless it is there already."""
        if notice not in self.trace.notices:
            self.trace.notices.append(notice)

    def tier_1_has_ended(self, lane: Lane) -> bool:
        """Return whether tier 1 has ended for this lane. Each parallel branch runs until its first tool call."""
        return any(not in_parallel(lane, other) for other in self.tier_1_stopped_lanes)

    @property
    def active_recorder(self) -> CaseRecording | None:
        """Return the case's recording, or None inside a tool that is recorded whole, which a replay never enters."""
        note = ENCLOSING_CALL.get()
        return (
            None
            if note and any(outer.recorded_step is not None for outer in note.with_enclosing_calls)
            else self.recorder
        )

    @property
    def time_left(self) -> float:
        """Return the seconds until the case's time limit, not counting time spent waiting for others."""
        return self.started + self.request.timeout + self.waited - time.monotonic()

    @property
    def timeout_message(self) -> str:
        """Return the error message for a case that exceeded its time limit."""
        return f"the case passed its time limit of {self.request.timeout:g} s"

    def record_nested_trace(self, note: CallNote, inside: Trace) -> None:
        """Save in the recording what the agents inside a recorded tool call did."""
        if self.recorder and note.recorded_step is not None:
            self.recorder.record_nested_trace(note, inside)

    def abandon(self, whom: Literal["agent", "environment"], reason: str) -> NoReturn:
        """End the case with an error, and record whether the agent or the environment is at fault."""
        self.blame(whom, reason)
        raise CaseAborted(reason)

    def note_wait(self, seconds: float) -> None:
        """Exclude a wait, such as one for a provider's quota, from the agent's time."""
        self.waited += seconds

    def note_blocked(self, since: float) -> None:
        """Exclude the time from `since` until now, during which another case blocked the event loop."""
        now = time.monotonic()
        self.waited += max(0.0, now - max(since, self.started, self.blocked_until))
        self.blocked_until = now


# This is the test case that the running code belongs to, or None outside any case.
PROBE: ContextVar[Probe | None] = ContextVar("adk_edd_probe", default=None)
# This is the innermost tool call that the running code is inside, if any.
ENCLOSING_CALL: ContextVar[CallNote | None] = ContextVar("adk_edd_enclosing_call", default=None)
