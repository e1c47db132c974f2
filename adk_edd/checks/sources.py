"""All that an agent could have read by a point in a conversation."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from adk_edd.checks.base import Scope
from adk_edd.checks.prose import as_read, folded
from adk_edd.model.trace import ToolCall, Trace, TurnTrace
from adk_edd.support.data import leaves


@dataclass(frozen=True, slots=True)
class Given:
    trace: Trace  # up to the end of that turn
    inputs: list[str]
    history: list[str]
    results: list[str]
    setting: list[str]  # the instructions and the first state

    @property
    def text(self) -> str:
        return "\n".join([*self.inputs, *self.history, *self.results, *self.setting])


def given_before(scope: Scope, turn: TurnTrace, call: ToolCall | None = None, echoes_of: Collection[str] = ()) -> Given:
    """By the end of this turn, or before this call in it. A result is no source of what that call was itself given."""
    trace = scope.trace
    turns = trace.turns[: next(n for n, own in enumerate(trace.turns) if own is turn) + 1]
    calls = [
        earlier
        for own in turns
        for earlier in (*own.tool_calls, *own.nodes)
        if earlier.kind != "answer" and (call is None or own is not turn or earlier.step < call.step)
        if call is None or not (is_a_models(earlier, own) or set(echoes_of) <= set(texts_in(earlier.args)))
    ]
    return Given(
        replace(trace, turns=turns),
        [own.input for own in turns],
        [message.text for message in trace.history],
        texts_in([[earlier.result, earlier.raised, earlier.backs] for earlier in calls], keys=True),
        [*texts_in(scope.given_state, keys=True), *scope.given_texts, *trace.instructions.values()],
    )


def is_a_models(call: ToolCall, turn: TurnTrace) -> bool:
    """Whether its result is only what an agent inside it said."""
    # White space is ignored, because ADK puts a line break between the parts of that agent's reply.
    inner = {"".join(message.text.split()) for message in turn.messages if message.depth}
    return bool(inner) and not inner.isdisjoint("".join(text.split()) for text in texts_in(call.result))


def texts_in(value: Any, *, keys: bool = False) -> list[str]:
    """Its texts and numbers. With `keys`, also those keys that may be ids."""
    found = [leaf for leaf in leaves(value) if leaf not in (None, "") and not isinstance(leaf, bool)]
    texts = [str(int(leaf)) if isinstance(leaf, float) and leaf.is_integer() else str(leaf) for leaf in found]
    return texts + (_keys(value) if keys else [])


def _keys(value: Any) -> list[str]:
    own = (
        [str(key) for key in value if not str(key).islower() or re.search(r"\d", str(key))]
        if isinstance(value, dict)
        else []
    )
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return own + [key for item in inner for key in _keys(item)]


def mentions(text: str, value: str) -> bool:
    wanted, found = (" ".join(re.findall(r"[^\W_]+", folded(as_read(item)))) for item in (value, text))
    return f" {wanted} " in f" {found} " or (not wanted.isascii() and wanted in found)
