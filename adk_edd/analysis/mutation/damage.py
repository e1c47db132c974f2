"""A damaged copy of a conversation, and the small edits that make one. The original trace is never changed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from adk_edd.model.trace import ToolCall, Trace, TurnTrace

KeyPath = tuple[str | int, ...]  # These keys and indexes lead to a value inside a call's arguments or result.

_MOST_LEAVES = 500


class Proposal(NamedTuple):
    """A check, as a suite writes it, that may catch a fault. `turn` is set if it belongs on that turn."""

    check: dict[str, Any]
    turn: int | None = None


@dataclass(slots=True)
class Damage:
    """One fault, planted in a copy of a trace."""

    kind: str
    description: str
    trace: Trace
    proposals: list[Proposal]  # The best comes first.
    tool: str = ""
    in_a_write: bool = False
    changes_calls: bool = False
    unplayed: list[ToolCall] = field(default_factory=list)  # These calls failed, so a world must not see them.


def with_turn(trace: Trace, index: int, turn: TurnTrace) -> Trace:
    """Return the trace with another turn at this index."""
    return replace(trace, turns=[*trace.turns[:index], turn, *trace.turns[index + 1 :]])


def leaves_of(value: Any) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the texts, numbers and booleans in nested data, each with its path. Very large data is cut short."""
    waiting: list[tuple[KeyPath, Any]] = [((), value)]
    for path, item in waiting:
        if isinstance(item, dict | list):
            inner = item.items() if isinstance(item, dict) else enumerate(item)
            waiting += [((*path, key), part) for key, part in inner][: max(0, _MOST_LEAVES - len(waiting))]
        elif item is not None and item != "":
            yield path, item


def with_leaf(value: Any, path: KeyPath, leaf: Any) -> Any:
    """Return a copy of nested data with another value at the path."""
    if not path:
        return leaf
    copied = value.copy()
    copied[path[0]] = with_leaf(value[path[0]], path[1:], leaf)
    return copied


def field_of(path: KeyPath) -> str:
    """Return the last name in a path, which is what a reader calls the value."""
    return next((key for key in reversed(path) if isinstance(key, str)), "")


def with_another_digit(text: str) -> str:
    """Return the text with its last digit changed, in the same script. It must have a digit."""
    last = [found.start() for found in re.finditer(r"\d", text)][-1]
    step = -1 if int(text[last]) >= 8 else 1  # This keeps a day of the month valid, but for the 31st.
    return f"{text[:last]}{chr(ord(text[last]) + step)}{text[last + 1 :]}"


def has_whole(text: str, value: str) -> bool:
    """Return whether the text has the value, other than inside a longer Latin word or a longer number."""
    return next(places_of(text, value), None) is not None


def places_of(text: str, value: str) -> Iterator[int]:
    """Yield each position at which the text has the value as `has_whole` means it."""
    start = text.find(value)
    while start >= 0:
        end = start + len(value)
        goes_on = _is_part_of_a_word(text[end : end + 1]) and _is_part_of_a_word(value[-1])
        comes_after = start > 0 and _is_part_of_a_word(text[start - 1]) and _is_part_of_a_word(value[0])
        in_a_number = (value[-1].isdigit() and re.match(r"[.,]\d", text[end : end + 2])) or (
            value[0].isdigit() and re.fullmatch(r"\d[.,]|\w-", text[max(0, start - 2) : start])
        )
        if not (goes_on or comes_after or in_a_number):
            yield start
        start = text.find(value, end)


def _is_part_of_a_word(character: str) -> bool:
    # Scripts with no letter case, such as Chinese, put no space around a word.
    return character.isdigit() or character.lower() != character.upper()
