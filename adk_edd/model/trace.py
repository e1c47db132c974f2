"""What one run of one case did."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from adk_edd.model.case import HANDOVER

CODE_EXECUTION = "code_execution"
CONFIRMS, DECLINES = "(confirms)", "(declines)"  # a turn's input, where it answers a request for confirmation
# function: a tool that may reach the world.  plumbing: one of ADK's own, or one that only runs other agents.
# answer: ADK's way to give a structured answer, or a node's question.  built_in: it ran inside the model.
# direct: a tool node or a code executor, which no function call asked for.  node: a workflow's step, or a remote agent.
CallKind = Literal["function", "plumbing", "answer", "built_in", "direct", "node"]
# The forks that lead to a parallel branch: each fork's number, and the way that was taken.
Lane = tuple[tuple[int, str], ...]
# unreported: whether the gap's `tools` ran, which leave no sign in this source.
# ran_with, gave: what a callback may have hidden of a call, as on ToolCall. `gave` includes whether the tool ran.
TracePart = Literal[
    "calls", "arguments", "results", "said", "answer", "state", "prompt", "usage", "schemas", "time", "unreported",
    "ran_with", "gave",
]  # fmt: skip


def in_parallel(one: Lane, other: Lane) -> bool:
    """Whether only timing decides which of the two comes first."""
    parting = next(((a, b) for a, b in zip(one, other, strict=False) if a != b), None)
    return parting is not None and parting[0][0] == parting[1][0]


@dataclass(slots=True)
class ToolCall:
    name: str
    args: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    agent: str = ""
    depth: int = 0  # how many tools deep
    step: int = 0  # orders calls and messages in a turn; calls that share a step were made in parallel
    body: str | None = None  # what answered: real, mock, neutral or recorded; None when no body ran
    raised: str | None = None
    state: dict[str, Any] = field(default_factory=dict)  # what the call wrote to the session
    resumed: bool = False  # asked for in an earlier turn and answered in this one, after a confirmation
    kind: CallKind | None = None  # None where the tool itself was not seen
    streamed: bool = False  # inside a tool, yet among the events that the Runner hands to its client
    lane: Lane = ()
    ran_with: dict[str, Any] | None = None  # where a callback changed the arguments
    waits: bool = False  # it asked for a confirmation or a sign-in, and runs again once it has that
    declined: bool = False  # it was resumed with a no
    gave: dict[str, Any] | None = None  # the tool's own result, where a callback changed it
    backs: list[str] = field(default_factory=list)  # of a search: the passages that its provider says it supports
    adk_skips: bool = False  # an older `adk eval` does not count a long-running call that ends the turn

    @property
    def is_handover(self) -> bool:
        return self.name == HANDOVER and self.kind != "function"

    @property
    def is_work(self) -> bool:
        """False for what only moves the conversation along."""
        return not self.is_handover and self.kind not in ("answer", "node")


@dataclass(slots=True)
class Message:
    text: str
    agent: str = ""
    depth: int = 0  # above 0 it went to the calling agent
    step: int = 0
    streamed: bool = False  # and to the Runner's client too


@dataclass(slots=True)
class Start:
    """An agent or a workflow began to run, whether or not it then said anything."""

    name: str
    step: int = 0
    lane: Lane = ()


@dataclass(slots=True)
class Gap:
    """Something that the trace could not see. A verdict that rests on it is an `error`."""

    part: TracePart
    why: str
    tools: tuple[str, ...] = ()  # if only these tools are concerned
    agent: str = ""  # if it lies inside this agent
    depth: int = 0
    doubts: tuple[Literal["pass", "fail"], ...] = ("pass", "fail")
    masked: bool = False  # it was seen, and hidden when it was stored
    blocked: bool = False  # the provider's filter withheld it

    def concerns(self, tools: Iterable[str]) -> bool:
        return not self.tools or any(tool in self.tools for tool in tools)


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
    nodes: list[ToolCall] = field(default_factory=list)  # a workflow's steps with their outputs, and remote agents
    also_shown: list[str] = field(default_factory=list)  # to the user: questions, widgets, text files, loose chunks
    adk_answer: str | None = None  # what `adk eval` takes for the answer, where that differs
    unseen: list[Gap] = field(default_factory=list)
    starts: list[Start] = field(default_factory=list)  # empty where only the events are known
    # These are the long-running calls of earlier turns that the user's message answers, with those answers.
    answered: list[ToolCall] = field(default_factory=list)
    # Where nobody watched the conversation, and it may have gone on all the same:
    cut_short: str | None = None  # why the turn did not finish
    crashed: bool = False  # and that is known to be the agent's fault
    images: dict[int, str] = field(default_factory=dict)  # for a reviewer: data URLs, by their place in `files`

    @property
    def said(self) -> str:
        """All that the user could read in this turn."""
        texts = [message.text for message in self.messages if message.depth == 0 or message.streamed]
        return "\n".join(filter(None, [*(texts or [self.answer]), *self.also_shown]))

    @property
    def answer_for_adk_metrics(self) -> str:
        """The answer with a line break between its parts, as ADK's metrics read it."""
        in_parts = self.adk_answer
        return in_parts if in_parts and in_parts.replace("\n", "") == self.answer.replace("\n", "") else self.answer

    @property
    def calls(self) -> list[ToolCall]:
        """The calls that the model asked for in this turn."""
        return [call for call in self.tool_calls if not call.resumed]

    def timeline(self, *, with_nodes: bool = False) -> list[Message | ToolCall]:
        entries: list[Message | ToolCall] = [*self.messages, *self.tool_calls, *(self.nodes if with_nodes else ())]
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
    started_as: str = ""  # a hash of the user and the session that the case named
    notices: list[str] = field(default_factory=list)  # what the user should know, though it decides nothing
    masked: dict[str, str] = field(default_factory=dict)  # each credential masked in it, and a check on its value
    user_usage: Usage = field(default_factory=Usage)  # of a simulated user
    given_state: dict[str, Any] = field(default_factory=dict)  # where there is no case to say: what no agent wrote
    unseen: list[Gap] = field(default_factory=list)  # what its source does not hold of any turn
    unfinished: bool = False  # its `error` is only that a simulated user ran out of turns
    twins: list["Twin"] = field(default_factory=list)

    @property
    def answer(self) -> str:
        return self.turns[-1].answer if self.turns else ""

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def usage(self) -> Usage:
        return Usage.sum(turn.usage for turn in self.turns)

    @property
    def usage_with_twins(self) -> Usage:
        """All that the agent's model spent on this attempt. `usage` is only that of the conversation itself."""
        return Usage.sum([self.usage, *(twin.trace.usage for twin in self.twins)])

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


@dataclass(slots=True)
class Twin:
    """A second run of a case in which a tool failed, with that tool working."""

    tool: str
    result_hash: str  # of the result that the check asked for, so that an edited check does not use this run
    trace: Trace
