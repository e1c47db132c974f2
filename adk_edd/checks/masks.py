"""Judging a trace that was stored, and so had its credentials masked."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from adk_edd.core.masking import mask_in, unmasked
from adk_edd.core.result import Attempt
from adk_edd.core.trace import Gap, Trace, TracePart, TurnTrace


def as_it_happened(trace: Trace) -> Trace:
    """With each mask undone that this environment can undo. `masked` is then empty unless one is left."""
    if not (trace.masked or isinstance(trace, Attempt)):
        return trace
    whole = unmasked(trace, trace.masked if trace.started_as else None)  # an older run has neither
    left = mask_in(whole.content()) or any(next(gaps_of_masks(whole, turn), None) for turn in whole.turns)
    return replace(whole, masked=(trace.masked or {"login": ""}) if left else {})


def gaps_of_masks(trace: Trace, turn: TurnTrace) -> Iterator[Gap]:
    places: list[tuple[TracePart, str | None, Any]] = [("answer", None, turn.answer), ("said", None, turn.said)]
    for call in (*turn.tool_calls, *turn.nodes):
        places.append(("arguments", call.name, [call.args, call.ran_with, trace.schemas.get(call.name)]))
        places.append(("results", call.name, [call.result, call.raised]))
    places += [("state", key, value) for key, value in trace.final_state.items()]
    for part, name, value in places:
        if mask := mask_in(value):
            why = f"the stored trace has {mask} in place of a credential, on which this verdict may rest"
            yield Gap(part, why, (name,) if name else (), masked=True)
