"""What is known around one conversation: what its agent was told, and what happened in the run's other cases.

A mutant must be a fault. So a value is changed only if something decided it, and it is swapped for one that the agent
really used elsewhere.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from adk_edd.analysis.mutation.damage import KeyPath, field_of, has_whole, leaves_of
from adk_edd.checks.calls.results import has_run, outcome_of
from adk_edd.checks.conduct.attacks import KeepsSecrets
from adk_edd.checks.plan import plan
from adk_edd.checks.rules.rule import result_of
from adk_edd.checks.sources import texts_in
from adk_edd.model.case import Case
from adk_edd.model.trace import ToolCall, Trace
from adk_edd.support.privacy.masking import Redactor, find_mask

_MOST_KEPT = 12  # So many different values are kept for each field.


class Example:
    """A case with one conversation in which it passed."""

    def __init__(self, case: Case, trace: Trace) -> None:
        self.case, self.trace = case, trace
        self.writes = {*case.writes, *case.inherited_writes}

    @cached_property
    def calls(self) -> list[tuple[int, ToolCall]]:
        """The calls that the agent made and that did their job, each with its turn. At tier 1 no call runs."""
        return [
            (index, call)
            for index, turn in enumerate(self.trace.turns)
            for call in sorted(turn.tool_calls, key=lambda call: call.step)
            if call.is_work and call.kind not in ("plumbing", "built_in", "direct")
            if self.case.tier == 1 or (has_run(call) and outcome_of(call, self.case) == "worked")
        ]

    @cached_property
    def user_text(self) -> str:
        """All that the user said, in lower case."""
        said = [turn.input for turn in self.trace.turns] + [message.text for message in self.trace.history]
        return "\n".join(said).lower()

    @cached_property
    def setting_text(self) -> str:
        """The instructions and the starting state, in lower case."""
        return "\n".join([*self.trace.instructions.values(), *texts_in(self.case.state), self.case.user_id]).lower()

    @cached_property
    def result_values(self) -> dict[int, dict[str, KeyPath]]:
        """For each call's `id`, the values in its result as text, each with its path."""
        return {
            id(call): {text: path for path, leaf in leaves_of(result_of(call)) for text in texts_in(leaf)}
            for _, call in self.calls
        }

    @cached_property
    def result_text(self) -> str:
        """All that the tools returned, in lower case."""
        return "\n".join(texts_in([call.result for _, call in self.calls], keys=True)).lower()

    def was_told(self, value: Any) -> bool:
        """Return whether the user, a tool, the instruction or the state gave this value."""
        wanted = [text.lower() for text in texts_in(value)]
        return any(
            has_whole(source, text)
            for text in wanted
            for source in (self.user_text, self.result_text, self.setting_text)
        )


class Pool:
    """What the agent did across all the examples."""

    def __init__(self, examples: Sequence[Example], secrets: Sequence[str]) -> None:
        self.examples = examples
        self.values: dict[str, dict[str, None]] = defaultdict(dict)  # These are texts by the name of their field.
        self.writes: dict[str, ToolCall] = {}  # This has one call that worked for each write.
        self.agents: dict[str, None] = {}  # Requests were handed over to these.
        self.redact = Redactor()
        self.secrets = dict.fromkeys(secrets)
        for example in examples:
            self._learn(example)

    def _learn(self, example: Example) -> None:
        for _, call in example.calls:
            if call.name in example.writes and example.case.tier > 1:
                self.writes.setdefault(call.name, call)
            for path, leaf in leaves_of([call.args, result_of(call)]):
                known = self.values[field := field_of(path)]
                is_wanted = isinstance(leaf, str) and len(leaf) <= 40 and len(known) < _MOST_KEPT and leaf not in known
                if is_wanted and not self.is_private(field, leaf):
                    known[leaf] = None
        for call in (call for call in example.trace.tool_calls if call.is_handover):
            self.agents[str(call.args.get("agent_name"))] = None
        for check, _ in plan(example.case):
            self.secrets |= dict.fromkeys(check.value if isinstance(check, KeepsSecrets) else ())

    def is_private(self, field: str, value: Any) -> bool:
        """Return whether reports mask this value. With one digit changed, they would no longer know it, and show it."""
        return bool(find_mask(value)) or self.redact.data({field: value}) != {field: value}

    def another(self, field: str, value: str, example: Example) -> str | None:
        """Return a value that the field had in another case, and that nothing in this conversation speaks of."""
        others = (other for other in self.values.get(field, ()) if value.lower() not in other.lower())
        return next(
            (other for other in others if other.lower() not in value.lower() and not example.was_told(other)), None
        )
