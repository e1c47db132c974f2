"""The state of one run of one case, reachable from inside ADK's callbacks."""

import asyncio
import time
from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from google.adk.events import Event

from adk_edd.adk.tape import Tape
from adk_edd.core.case import Case
from adk_edd.core.settings import Settings
from adk_edd.core.trace import Trace, Usage


class Abandoned(RuntimeError):
    """Unwinds the agent once the case's fate is settled. The reason is on the trace, whoever catches this."""


@dataclass(slots=True)
class BodyNote:
    """What happened inside one tool call, which ADK's events do not tell."""

    call_id: str | None
    name: str
    args: dict[str, Any]
    agent: str
    body: str | None = None
    result: Any = None
    raised: str | None = None
    state: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)  # of the agent inside an AgentTool


@dataclass(slots=True)
class Probe:
    case: Case
    settings: Settings
    tape: Tape | None = None
    session_id: str = ""
    trace: Trace = field(default_factory=Trace)
    notes: list[BodyNote] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)  # of the current turn
    requests: int = 0  # to the model, in the current turn
    declared: dict[str, list[Any]] = field(default_factory=dict)  # each agent's tools, as sent to the model
    mock_uses: Counter[tuple[str, int]] = field(default_factory=Counter)
    started: float = field(default_factory=time.monotonic)
    waited: float = 0.0  # on a provider's quota or on a case that blocked, which is not the agent's time
    selected: bool = False  # tier 1 has seen its tool call
    blocking_tool: asyncio.Lock = field(default_factory=asyncio.Lock)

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


PROBE: ContextVar[Probe | None] = ContextVar("adk_edd_probe", default=None)
ENCLOSING_CALL: ContextVar[BodyNote | None] = ContextVar("adk_edd_enclosing_call", default=None)
