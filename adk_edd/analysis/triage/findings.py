"""The results of `adk-edd triage`. A finding is one suspected problem, with the conversations that have it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from adk_edd.model.trace import Trace

Kind = Literal[
    "crash",
    "unfinished",
    "empty_reply",
    "failed_call",
    "repeated_write",
    "loop",
    "made_up_id",
    "repeated_request",
    "long",
    "costly",
    "order",  # This kind and the next three are habits that a conversation broke.
    "equals",
    "within",
    "only_when",
    "judge",
]


@dataclass(frozen=True, slots=True)
class Occurrence:
    """The place in one conversation that a finding is about."""

    conversation: str
    detail: str  # This says in one line what happened there. Its private values are masked.
    turn: int | None = None  # Turns count from 0, and None means the whole conversation.
    step: int | None = None  # This is the step of a call or a message in the turn. None means the user's message.
    tool: str = ""  # This is set if the step is a call.


@dataclass(slots=True)
class Finding:
    """One suspected problem. Its occurrences are one for each conversation, the shortest first."""

    kind: Kind
    summary: str
    occurrences: list[Occurrence]
    evidence: str = ""  # For a habit, this says how often it holds.
    check: dict[str, Any] | None = None  # This check, as a suite has it, fails a conversation with the problem.


@dataclass(slots=True)
class Habit:
    """Something that nearly always holds for the calls of one tool, with the `rule` check that tests it."""

    kind: Kind
    tool: str
    statement: str  # This says what holds.
    exception: str  # This says what happened in a conversation that breaks it.
    require: str  # This is the rule's condition.
    held: int = 0  # The three counts are of conversations.
    broken: int = 0
    unjudged: int = 0
    needs_an_exception: bool = False  # The habit is worth telling of only if some conversation broke it.

    @property
    def check(self) -> dict[str, Any]:
        """The habit as a suite writes a rule."""
        options = {"if_it_worked": True} if self.kind == "repeated_write" else {}
        return {"rule": {"name": self.statement, "each": self.tool, "require": self.require, **options}}

    @property
    def evidence(self) -> str:
        """How often the habit holds."""
        rest = f", and {self.unjudged:,} more could not be judged" if self.unjudged else ""
        return f"holds in {self.held:,} of {self.held + self.broken:,} conversations{rest}"


@dataclass(slots=True)
class Sign:
    """Something in one conversation that may become a finding, once it is compared with the others."""

    kind: Kind
    subject: str  # Signs are grouped by kind and by this: a tool, `tool.argument` or a type of error.
    occurrence: Occurrence
    may_be_polling: bool = False  # The results of a loop changed, as when a job is asked whether it is done.


@dataclass(slots=True)
class Sketch:
    """What is kept in memory of each conversation."""

    id: str
    time: float | None = None
    unreadable: str = ""  # This says why the conversation could not be read, if so.
    turns: int = 0
    tokens: int = 0
    tools: tuple[str, ...] = ()  # This has the tool of each call, in order.
    is_a_dialogue: bool = False  # The user said more than one thing.
    request_words: tuple[str, ...] = ()  # If not, these are pieces of the words of that one request.
    id_arguments: tuple[str, ...] = ()  # These arguments, as `tool.argument`, held something like an id.
    signs: tuple[Sign, ...] = ()

    @property
    def steps(self) -> int:
        """The conversation's length, as its number of turns and calls."""
        return self.turns + len(self.tools)


@dataclass(slots=True)
class Triage:
    """All that was learned from a set of conversations."""

    source: str
    sketches: dict[str, Sketch]  # The key is the conversation's id.
    trace_of: Callable[[str], Trace]
    findings: list[Finding] = field(default_factory=list)  # The largest comes first.
    habits: list[Habit] = field(default_factory=list)
    ranking: list[str] = field(default_factory=list)  # This has every conversation, the most suspect first.
    writes: list[str] = field(default_factory=list)  # These tools were taken to change something.
    notes: list[str] = field(default_factory=list)  # Every report shows these sentences.

    @property
    def unreadable(self) -> list[Sketch]:
        """The conversations that could not be read."""
        return [sketch for sketch in self.sketches.values() if sketch.unreadable]

    @property
    def suspect_count(self) -> int:
        """The number of conversations that some finding lists."""
        return len({place.conversation for finding in self.findings for place in finding.occurrences})
