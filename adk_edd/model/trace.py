"""The trace of one conversation with an agent: its messages, tool calls, state and token counts.

Checks read only this, whether the agent ran locally, ran behind a URL, or was recorded in production.

A turn is one user message and all that the agent did in reply. These types are stored as JSON, so their fields keep
their names.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from adk_edd.model.case import HANDOVER

CODE_EXECUTION = "code_execution"  # Code that the agent runs appears as a call of a tool with this name.
# A turn that answers a request for confirmation has one of these as its input.
CONFIRMS, DECLINES = "(confirms)", "(declines)"
# A `function` is a tool that may have side effects. `plumbing` is one of ADK's own tools, or one that only runs other
# agents. An `answer` is how ADK gives a structured answer or a node's question. A `built_in` ran inside the model. A
# `direct` call is a tool node or a code executor, which no model asked for. A `node` is a workflow's step or a remote
# agent.
CallKind = Literal["function", "plumbing", "answer", "built_in", "direct", "node"]
# A lane identifies a parallel branch. It lists each fork on the way there, with the branch that was taken.
Lane = tuple[tuple[int, str], ...]
# These are the parts of a trace that its source may lack. `said` is all the text that the user saw, and `answer` is the
# final response. `unreported` means that it is unknown whether certain tools ran at all. `ran_with` and `gave` are a
# tool's real arguments and its own result, which a callback may have hidden. `gave` also covers whether the tool ran.
# `input` is the user's message.
TracePart = Literal[
    "calls", "arguments", "results", "said", "answer", "state", "prompt", "usage", "schemas", "time", "unreported",
    "ran_with", "gave", "input",
]  # fmt: skip


def in_parallel(one: Lane, other: Lane) -> bool:
    """Return whether two lanes ran in parallel, so that only timing decides which came first."""
    parting = next(((a, b) for a, b in zip(one, other, strict=False) if a != b), None)
    return parting is not None and parting[0][0] == parting[1][0]


@dataclass(slots=True)
class ToolCall:
    """One call of a tool, with its result."""

    name: str
    args: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    agent: str = ""
    depth: int = 0  # This counts the agent tools that the call is nested in.
    step: int = 0  # Steps order a turn's calls and messages. Calls that share a step were made in parallel.
    # This says what answered the call: the "real" tool, a "mock", the case's "world", a "neutral" placeholder result,
    # or a "recorded" result. None means that the tool never ran.
    body: str | None = None
    raised: str | None = None  # This describes the exception that the tool raised, if any.
    state: dict[str, Any] = field(default_factory=dict)  # The call wrote this to the session's state.
    resumed: bool = False  # The call was made in an earlier turn and finished in this one, after a confirmation.
    kind: CallKind | None = None  # None means that the tool itself was not seen.
    streamed: bool = False  # The call is nested in a tool, yet the Runner's client received its events.
    lane: Lane = ()
    ran_with: dict[str, Any] | None = None  # These are the real arguments, if a callback changed them.
    waits: bool = False  # The call asked for a confirmation or a sign-in, and runs again once it has that.
    declined: bool = False  # The user refused the confirmation.
    gave: dict[str, Any] | None = None  # This is the tool's own result, if a callback changed it.
    # These are the passages of the reply that a search provider says its results support.
    backs: list[str] = field(default_factory=list)
    adk_skips: bool = False  # An older `adk eval` does not count a long-running call that ends the turn.

    @property
    def is_handover(self) -> bool:
        """Whether this is ADK's transfer to another agent."""
        return self.name == HANDOVER and self.kind != "function"

    @property
    def is_work(self) -> bool:
        """Whether this is a real tool call, rather than a hand-over, a structured answer or a workflow node."""
        return not self.is_handover and self.kind not in ("answer", "node")


@dataclass(slots=True)
class Message:
    """One text that an agent said."""

    text: str
    agent: str = ""
    depth: int = 0  # Above 0, the message went to the calling agent and not to the user.
    step: int = 0
    streamed: bool = False  # The Runner's client received it as well.


@dataclass(slots=True)
class Start:
    """An agent or a workflow began to run, whether or not it then said anything."""

    name: str
    step: int = 0
    lane: Lane = ()


@dataclass(slots=True)
class Gap:
    """A part of the conversation that the trace lacks. A verdict that depends on it is an `error`."""

    part: TracePart
    why: str
    tools: tuple[str, ...] = ()  # The gap concerns only these tools. Empty means all.
    agent: str = ""  # This is set if the gap lies inside one agent.
    depth: int = 0
    doubts: tuple[Literal["pass", "fail"], ...] = ("pass", "fail")  # The gap makes these verdicts unreliable.
    masked: bool = False  # The value was seen, and was masked when the trace was stored.
    blocked: bool = False  # The provider's filter withheld it.

    def concerns(self, tools: Iterable[str]) -> bool:
        """Return whether the gap affects any of these tools."""
        return not self.tools or any(tool in self.tools for tool in tools)


@dataclass(slots=True)
class Usage:
    """Counts of input tokens, output tokens and model calls."""

    input: int = 0
    output: int = 0
    calls: int = 0
    unreported: int = 0  # This counts the model calls that came with no token count.

    @property
    def total(self) -> int:
        """The input and output tokens together."""
        return self.input + self.output

    @classmethod
    def sum(cls, parts: Iterable["Usage"]) -> "Usage":
        """Return the sum of several counts."""
        total = cls()
        for part in parts:
            total.add(part)
        return total

    def add(self, other: "Usage") -> None:
        """Add another count to this one, in place."""
        self.input += other.input
        self.output += other.output
        self.calls += other.calls
        self.unreported += other.unreported


@dataclass(slots=True)
class TurnTrace:
    """One user message, and everything that the agent did in reply."""

    input: str
    tool_calls: list[ToolCall] = field(default_factory=list)
    answer: str = ""
    messages: list[Message] = field(default_factory=list)
    why_empty: str | None = None  # If the answer is empty, this says why.
    files: list[str] = field(default_factory=list)  # These describe the files that were attached to the user's message.
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    # These are a workflow's steps with their outputs, and remote agents.
    nodes: list[ToolCall] = field(default_factory=list)
    # The user saw these besides the messages: questions, widgets, text files and streamed chunks.
    also_shown: list[str] = field(default_factory=list)
    adk_answer: str | None = None  # This is the answer as `adk eval` reads it, if that differs.
    unseen: list[Gap] = field(default_factory=list)  # These parts of the turn could not be observed.
    starts: list[Start] = field(default_factory=list)  # This is empty if the trace was built from events alone.
    # These are the long-running calls of earlier turns that the user's message answers, with those answers.
    answered: list[ToolCall] = field(default_factory=list)
    # The next two fields are for stored conversations, which may have gone on after a turn broke off.
    cut_short: str | None = None  # This says why the turn did not finish.
    crashed: bool = False  # The agent is known to be at fault for the turn being cut short.
    # Reviewers see these data URLs, keyed by their index in `files`.
    images: dict[int, str] = field(default_factory=dict)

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
        """Return the turn's messages and calls in the order in which they happened."""
        entries: list[Message | ToolCall] = [*self.messages, *self.tool_calls, *(self.nodes if with_nodes else ())]
        return sorted(entries, key=lambda entry: entry.step)


@dataclass(slots=True)
class WorldEdit:
    """One change to a mapping or a list inside the state of a world, the user's stand-in for the agent's back end."""

    path: tuple[str | int, ...]  # These keys and indexes lead to the mapping or the list.
    values: dict[str, Any] = field(default_factory=dict)  # These keys of the mapping were added or changed.
    removed: list[str] = field(default_factory=list)  # These keys of the mapping were removed.
    span: tuple[int, int] | None = None  # This slice of the list was replaced by `items`.
    items: list[Any] = field(default_factory=list)


@dataclass(slots=True)
class WorldChange:
    """What one conversation changed in its world. The end state is a fresh world's state with the edits applied."""

    start: str  # This is a hash of the state that the world started in.
    edits: list[WorldEdit] = field(default_factory=list)
    code: str = ""  # This is a hash of the module that defines the world.
    unseen: str = ""  # This names something that the world holds and that its state leaves out, if there is any.


@dataclass(slots=True)
class Trace:
    """A whole conversation with an agent. This is what checks judge."""

    turns: list[TurnTrace] = field(default_factory=list)
    error: str | None = None  # This says why the conversation ended early.
    blame: Literal["agent", "environment"] | None = None  # This says whose fault the `error` is.
    # These messages came before the first turn. Their `agent` may be "user".
    history: list[Message] = field(default_factory=list)
    final_state: dict[str, Any] = field(default_factory=dict)
    # This holds each agent's instruction as its model got it.
    instructions: dict[str, str] = field(default_factory=dict)
    # This holds the schema of each declared tool that was called.
    schemas: dict[str, dict[str, Any]] = field(default_factory=dict)
    model_versions: list[str] = field(default_factory=list)
    adk_invocations: list[dict[str, Any]] | None = None  # These are kept only for ADK's own evaluators.
    started_as: str = ""  # This is a hash of the user and the session that the case named.
    notices: list[str] = field(default_factory=list)  # These are shown to the user, and affect no verdict.
    masked: dict[str, str] = field(default_factory=dict)  # This maps each masked credential to a checksum of its value.
    user_usage: Usage = field(default_factory=Usage)  # A simulated user spent these tokens.
    # In a stored conversation, this is the state that no agent wrote.
    given_state: dict[str, Any] = field(default_factory=dict)
    unseen: list[Gap] = field(default_factory=list)  # The trace's source lacks these parts for every turn.
    # The `error` is only that a simulated user ran out of turns, or that a sandbox stopped a call.
    unfinished: bool = False
    twins: list["Twin"] = field(default_factory=list)
    world: WorldChange | None = None  # This is None if the case has no world.
    user_id: str = ""  # This is the user of a stored conversation, if its source names one.

    @property
    def answer(self) -> str:
        """The agent's final answer in the last turn."""
        return self.turns[-1].answer if self.turns else ""

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Every call that the model asked for, in order."""
        return [call for turn in self.turns for call in turn.calls]

    @property
    def usage(self) -> Usage:
        """The tokens that the agent spent on the conversation."""
        return Usage.sum(turn.usage for turn in self.turns)

    @property
    def usage_with_twins(self) -> Usage:
        """All that the agent's model spent on this attempt. `usage` is only that of the conversation itself."""
        return Usage.sum([self.usage, *(twin.trace.usage for twin in self.twins)])

    def content(self) -> list[Any]:
        """Return what a reader of the conversation sees, without ids, times or token counts, for hashing."""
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
        """The time that all the turns took."""
        return sum(turn.seconds for turn in self.turns)


@dataclass(slots=True)
class Twin:
    """A second execution of a case in which a tool failed, this time with that tool working.

    If the agent replies the same way in both, it has hidden the failure from the user.
    """

    tool: str
    # This hashes the working result that the check specified, so that an edited check ignores this twin.
    result_hash: str
    trace: Trace
