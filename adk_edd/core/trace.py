"""What one run of one case did."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from adk_edd.core.case import HANDOVER


@dataclass(slots=True)
class ToolCall:
    name: str
    args: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    agent: str = ""
    depth: int = 0  # how many AgentTools deep
    step: int = 0  # orders calls and messages in a turn; calls that share a step were made in parallel
    body: str | None = None  # what answered: real, mock, neutral or recorded; None when no body ran
    raised: str | None = None
    state: dict[str, Any] = field(default_factory=dict)  # what the call wrote to the session
    resumed: bool = False  # asked for in an earlier turn and answered in this one, after a confirmation

    @property
    def is_handover(self) -> bool:
        return self.name == HANDOVER


@dataclass(slots=True)
class Message:
    text: str
    agent: str = ""
    depth: int = 0  # above 0 it went to the calling agent, and the user never saw it
    step: int = 0


@dataclass(slots=True)
class Usage:
    input: int = 0
    output: int = 0
    calls: int = 0
    unreported: int = 0  # model calls that came with no token count

    @property
    def total(self) -> int:
        return self.input + self.output

    @classmethod
    def sum(cls, parts: Iterable["Usage"]) -> "Usage":
        total = cls()
        for part in parts:
            total.add(part)
        return total

    def add(self, other: "Usage") -> None:
        self.input += other.input
        self.output += other.output
        self.calls += other.calls
        self.unreported += other.unreported


@dataclass(slots=True)
class TurnTrace:
    input: str
    tool_calls: list[ToolCall] = field(default_factory=list)
    answer: str = ""
    messages: list[Message] = field(default_factory=list)
    why_empty: str | None = None
    files: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0

    @property
    def said(self) -> str:
        """All that the user could read in this turn."""
        return "\n".join(message.text for message in self.messages if message.depth == 0) or self.answer

    @property
    def calls(self) -> list[ToolCall]:
        """The calls that the model asked for in this turn."""
        return [call for call in self.tool_calls if not call.resumed]

    def timeline(self) -> list[Message | ToolCall]:
        entries: list[Message | ToolCall] = [*self.messages, *self.tool_calls]
        return sorted(entries, key=lambda entry: entry.step)


@dataclass(slots=True)
class Trace:
    turns: list[TurnTrace] = field(default_factory=list)
    error: str | None = None  # why the conversation ended early
    blame: Literal["agent", "environment"] | None = None
    history: list[Message] = field(default_factory=list)  # said before the first turn; `agent` may be "user"
    final_state: dict[str, Any] = field(default_factory=dict)
    instructions: dict[str, str] = field(default_factory=dict)  # by agent, as sent to the model
    schemas: dict[str, dict[str, Any]] = field(default_factory=dict)  # of the declared tools that were called
    model_versions: list[str] = field(default_factory=list)
    adk_invocations: list[dict[str, Any]] | None = None  # kept only for ADK's own evaluators

    @property
    def answer(self) -> str:
        return self.turns[-1].answer if self.turns else ""

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def usage(self) -> Usage:
        return Usage.sum(turn.usage for turn in self.turns)

    def content(self) -> list[Any]:
        """All that a reader of the conversation sees, and no ids, times or token counts."""
        turns = [
            [
                turn.input,
                turn.files,
                turn.answer,
                [
                    [entry.agent, entry.text]
                    if isinstance(entry, Message)
                    else [entry.name, entry.args, entry.result, entry.raised]
                    for entry in turn.timeline()
                ],
            ]
            for turn in self.turns
        ]
        return [[[message.agent, message.text] for message in self.history], turns]

    @property
    def seconds(self) -> float:
        return sum(turn.seconds for turn in self.turns)
