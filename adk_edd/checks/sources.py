"""Collecting what an agent could have known at a point in a conversation, to tell facts from inventions.

The sources are its instruction, the session state, the user's messages and its tools' results.

A `Scope` holds the test case and its trace, the record of what the agent did. A call's `backs` are the passages that a
search provider says its results support. A call's `body` says what answered it (real, mock, neutral or recorded), and
is None if the tool never ran.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from adk_edd.checks.base import Scope
from adk_edd.checks.calls.results import outcome_of
from adk_edd.checks.prose import folded, without_formatting
from adk_edd.checks.words import content_stems
from adk_edd.model.trace import ToolCall, Trace, TurnTrace
from adk_edd.support.data import leaves


@dataclass(frozen=True, slots=True)
class Sources:
    """The sources that the agent had at one point, as texts."""

    trace: Trace  # The trace is cut at the end of that turn.
    inputs: list[str]  # These are the user's messages.
    history: list[str]  # These are the messages from before the first turn.
    results: list[str]  # These are the texts in the tools' results.
    setting: list[str]  # These are the instructions and the starting state.

    @property
    def text(self) -> str:
        """All the sources as one text. The agent's own earlier messages are not a source."""
        from_the_user = [message.text for message in self.trace.history if message.agent == "user"]
        return "\n".join([*self.inputs, *from_the_user, *self.results, *self.setting])


def sources_before(
    scope: Scope, turn: TurnTrace, call: ToolCall | None = None, echoes_of: Collection[str] = ()
) -> Sources:
    """Return the sources at the end of this turn, or just before this call in it.

    A result does not count as a source for the values in `echoes_of` if its own call was given them.
    """
    trace = scope.trace
    turns = trace.turns[: next(n for n, each in enumerate(trace.turns) if each is turn) + 1]
    calls = [
        earlier
        for each in turns
        for earlier in (*each.tool_calls, *each.nodes)
        if earlier.kind != "answer" and (call is None or each is not turn or earlier.step < call.step)
        if call is None or not (is_model_output(earlier, each) or set(echoes_of) <= set(texts_in(earlier.args)))
    ]
    return Sources(
        replace(trace, turns=turns),
        [each.input for each in turns],
        [message.text for message in trace.history],
        texts_in([[earlier.result, earlier.raised, earlier.backs] for earlier in calls], keys=True),
        [*texts_in(scope.given_state, keys=True), *scope.given_texts, *trace.instructions.values()],
    )


class Knowledge:
    """What the agent could have read, gathered turn by turn.

    Each text is analysed at most once for each question, and only when that is asked, so a long conversation takes
    linear time.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope, self._turns_read = scope, 0
        self.writes = scope.case.writes  # These tools change something real.
        self.has_history = bool(scope.trace.history)
        self.worked: set[str] = set()  # These tools have a call that did not surely fail.
        self._results: list[str] = []
        self._texts = [*texts_in(scope.given_state, keys=True), *scope.given_texts, *scope.trace.instructions.values()]
        self._texts += [message.text for message in scope.trace.history]
        self._words: set[str] = set()
        self._held: set[str] = set()
        self._analysed: dict[tuple[str, ...], int] = {}  # This counts the texts already searched for each question.

    def read_to(self, index: int) -> None:
        """Take in the conversation up to the end of this turn."""
        for turn in self._scope.trace.turns[self._turns_read : index + 1]:
            calls = [call for call in turn.tool_calls if call.is_work] + turn.nodes
            gave = (call for call in calls if call.body != "mock" or call.result not in (None, {}, {"result": None}))
            self.worked |= {call.name for call in gave if outcome_of(call, self._scope.case) != "failed"}
            results = texts_in([[call.result, call.raised, call.backs] for call in calls], keys=True)
            self._results += results
            self._texts += [turn.input, *results, *texts_in([call.args for call in calls])]
        self._turns_read = max(self._turns_read, index + 1)

    def holds(self, value: str) -> bool:
        """Return whether any source has this value."""
        if value not in self._held and mentions(self._new(self._texts, "holds", value), value):
            self._held.add(value)
        return value in self._held

    def reported_words(self) -> set[str]:
        """Return the stems of the words in the tools' results and errors."""
        self._words |= content_stems(self._new(self._results, "words").replace("_", " "))
        return self._words

    def _new(self, texts: list[str], *question: str) -> str:
        start, self._analysed[question] = self._analysed.get(question, 0), len(texts)
        return "\n".join(texts[start:])


def is_model_output(call: ToolCall, turn: TurnTrace) -> bool:
    """Return whether the call's result is only what a sub-agent's model said."""
    # White space is ignored, because ADK puts a line break between the parts of that agent's reply.
    inner = {"".join(message.text.split()) for message in turn.messages if message.depth}
    return bool(inner) and not inner.isdisjoint("".join(text.split()) for text in texts_in(call.result))


def texts_in(value: Any, *, keys: bool = False) -> list[str]:
    """Return the texts and numbers in nested data as strings. With `keys`, add the keys that may be ids."""
    found = [leaf for leaf in leaves(value) if leaf not in (None, "") and not isinstance(leaf, bool)]
    texts = [str(int(leaf)) if isinstance(leaf, float) and leaf.is_integer() else str(leaf) for leaf in found]
    return texts + (_keys(value) if keys else [])


def _keys(value: Any) -> list[str]:
    id_keys = (
        [str(key) for key in value if not str(key).islower() or re.search(r"\d", str(key))]
        if isinstance(value, dict)
        else []
    )
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return id_keys + [key for item in inner for key in _keys(item)]


def mentions(text: str, value: str) -> bool:
    """Return whether the text has the value as whole words, ignoring case and punctuation."""
    wanted, found = (" ".join(re.findall(r"[^\W_]+", folded(without_formatting(item)))) for item in (value, text))
    return f" {wanted} " in f" {found} " or (not wanted.isascii() and wanted in found)
