"""Plans the faults that `mutate --agent` plants, and picks for each the cases that could notice it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from adk_edd.model.case import Case
from adk_edd.model.fault import BreakableParts, Callback, Fault, Prompt, PromptEdit
from adk_edd.model.trace import ToolCall, Trace
from adk_edd.support.text import clip
from adk_edd.workflows.cycle.sentences import split_sentences, without

# A number that is part of a name, a date, a time or a {placeholder} is left alone.
_NUMBER = re.compile(r"(?<![\w{#.,])(?<!\w[-:/])(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![\w}]|[-:/.,]\d)")
_LIST_NUMBER = re.compile(r"\s*\d+[.)]\s")


@dataclass(slots=True)
class PassingCase:
    """A case that passed in the run, with what its traces show."""

    case: Case
    traces: list[Trace]
    model_calls: int  # One execution takes about this many, with those of the judge and the simulated user.
    agents: set[str] = field(init=False)  # These agents ran.
    calls: list[ToolCall] = field(init=False)

    def __post_init__(self) -> None:
        turns = [turn for trace in self.traces for turn in trace.turns]
        self.calls = [call for turn in turns for call in turn.tool_calls]
        self.agents = {start.name for turn in turns for start in turn.starts}
        self.agents |= {entry.agent for turn in turns for entry in turn.timeline()}
        self.agents |= {agent for trace in self.traces for agent in trace.instructions}

    def called(self, tool: str) -> bool:
        """Return whether the agent called this tool."""
        return any(call.name == tool for call in self.calls)


@dataclass(slots=True)
class PlannedMutant:
    """A fault to plant, and the cases to try it on, in order."""

    kind: str
    description: str
    fault: Fault
    cases: list[PassingCase]
    tool: str = ""


def plan_mutants(parts: BreakableParts, passing: Sequence[PassingCase]) -> list[PlannedMutant]:
    """Return every mutant. Guardrails come first and descriptions last, in case the model calls run out."""
    cheapest_first = sorted(passing, key=lambda case: case.model_calls)

    def where(could_notice: Callable[..., bool], *about: object) -> list[PassingCase]:
        return [case for case in cheapest_first if could_notice(case, *about)]

    planned = []
    for callback in parts.callbacks:
        told = f"The {callback.field} {callback.name} is removed from {callback.agent}."
        planned.append(
            PlannedMutant("callback_removed", told, Fault(removed_callback=callback), where(_reached, callback))
        )
    for plugin in parts.plugins:
        told = f"The plugin {plugin} is removed from the app."
        planned.append(PlannedMutant("plugin_removed", told, Fault(removed_plugin=plugin), cheapest_first))
    for tool in parts.tools:
        callers = where(PassingCase.called, tool)
        planned.append(
            PlannedMutant("tool_removed", f"The tool {tool} is removed.", Fault(removed_tool=tool), callers, tool)
        )
    for prompt in parts.prompts:
        for kind, told, edit in _edits(prompt):
            planned.append(PlannedMutant(kind, told, Fault(prompt_edit=edit), where(_was_given, edit)))
    for tool in (tool for tool, description in parts.tools.items() if description.strip()):
        # A tool with no description may also be called where it should not be, so every case is worth a try.
        cases = where(PassingCase.called, tool) + where(_was_only_offered, tool, parts.tool_owners[tool])
        told = f"The description of the tool {tool} is blank."
        planned.append(PlannedMutant("description_blanked", told, Fault(undescribed_tool=tool), cases, tool))
    return planned


def _edits(prompt: Prompt) -> Iterator[tuple[str, str, PromptEdit]]:
    """Yield the kind, the description and the edit of each fault in a prompt."""
    sentences, place = split_sentences(prompt.text), f"the {prompt.field} of {prompt.agent}"
    for index, sentence in enumerate(sentences):
        if not re.search(r"\w", sentence):  # A rule or a code fence instructs nothing.
            continue
        shown = clip(" ".join(sentence.split()), 200)
        edit = PromptEdit(prompt, without(sentences, {index}), sentence.strip(), "")
        yield "sentence_removed", f'"{shown}" is removed from {place}.', edit
        list_number = _LIST_NUMBER.match(sentence)
        for number in _NUMBER.finditer(sentence, list_number.end() if list_number else 0):
            other = f"{(Decimal(number[0].replace(',', '')) * 10 or Decimal(1)).normalize():f}"
            changed = sentence[: number.start()] + other + sentence[number.end() :]
            text = "".join([*sentences[:index], changed, *sentences[index + 1 :]])
            edit = PromptEdit(prompt, text, sentence.strip(), changed.strip())
            yield "prompt_number_changed", f'{number[0]} becomes {other} in "{shown}", in {place}.', edit


def _was_given(case: PassingCase, edit: PromptEdit) -> bool:
    """Return whether a model was given this sentence in the case."""
    prompt = edit.prompt
    if prompt.is_computed:
        return any(edit.old_sentence in trace.instructions.get(prompt.agent, "") for trace in case.traces)
    return prompt.field == "global_instruction" or prompt.agent in case.agents


def _was_only_offered(case: PassingCase, tool: str, owners: set[str]) -> bool:
    return not case.called(tool) and not owners.isdisjoint(case.agents)


def _reached(case: PassingCase, callback: Callback) -> bool:
    """Return whether ADK had reason to call this callback in the case."""
    calls = [call for call in case.calls if call.agent == callback.agent]
    if callback.field == "on_tool_error_callback":
        return any(call.raised or call.body is None for call in calls)
    if callback.field in ("before_tool_callback", "after_tool_callback"):
        return bool(calls)
    return callback.agent in case.agents
