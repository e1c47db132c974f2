"""A fault that is planted in an agent for one trial, and the sandbox that keeps the broken agent harmless."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from adk_edd.model.trace import ToolCall, Trace


@dataclass(frozen=True, slots=True)
class Prompt:
    """One of an agent's instructions."""

    agent: str
    field: str  # This is the agent's attribute, such as `instruction` or `static_instruction`.
    text: str
    is_computed: bool = False  # A function returns the instruction, so the text may differ between cases.


@dataclass(frozen=True, slots=True)
class Callback:
    """One callback of an agent."""

    agent: str
    field: str  # This is the agent's attribute, such as `before_tool_callback`.
    name: str


@dataclass(slots=True)
class BreakableParts:
    """The parts of an agent and its sub-agents in which a fault can be planted."""

    prompts: list[Prompt] = field(default_factory=list)
    callbacks: list[Callback] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)  # This maps each tool's name to its description.
    tool_owners: dict[str, set[str]] = field(default_factory=dict)  # These agents may be offered each tool.


@dataclass(frozen=True, slots=True)
class PromptEdit:
    """A change to one sentence of a prompt."""

    prompt: Prompt
    edited: str  # This is the whole prompt after the change.
    old_sentence: str
    new_sentence: str

    def apply(self, text: str) -> str:
        """Return the text with the change. The text may differ from the known prompt if code has built it."""
        return self.edited if text == self.prompt.text else text.replace(self.old_sentence, self.new_sentence, 1)


@dataclass(frozen=True, slots=True)
class Fault:
    """What is broken in the agent. With no field set, nothing is."""

    prompt_edit: PromptEdit | None = None
    removed_tool: str | None = None
    undescribed_tool: str | None = None
    removed_callback: Callback | None = None
    removed_plugin: str | None = None


@dataclass(frozen=True, slots=True)
class Sandbox:
    """Runs an agent, with or without a fault, so that no real tool runs unless it is in `safe_tools`.

    A call that really ran in an earlier trace of the case gets the result that it had there. Any other is stopped.
    """

    earlier: Mapping[tuple[str, str], Sequence[Trace]]  # The key is the case's key.
    fault: Fault = Fault()

    def stored_calls(self, case: tuple[str, str], tool: str, args: Mapping[str, object]) -> list[ToolCall]:
        """Return the real calls with these very arguments, from the first trace of the case that has any."""
        for trace in self.earlier.get(case, ()):
            calls = (call for turn in trace.turns for call in turn.tool_calls if call.name == tool)
            ran = (call for call in calls if call.body in ("real", "recorded") and not call.waits)
            if same := [call for call in ran if args == (call.args if call.ran_with is None else call.ran_with)]:
                return same
        return []
