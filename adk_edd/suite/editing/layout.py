"""Finds the character offsets of every value in a YAML or JSON text, so that one value can be edited in place."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import yaml

_BEFORE_A_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\r\n]*)?")
_JSON_GAP = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


@dataclass(slots=True)
class TextSpan:
    """The span of text that one value occupies, with the spans of the entries inside it."""

    start: int
    end: int  # A block collection ends after the comment on its last line.
    entries: list["LayoutEntry"] = field(default_factory=list)  # A scalar or an alias has no entries.
    is_block: bool = False
    anchor: str | None = None  # This is set only if an alias refers to the anchor.


@dataclass(slots=True)
class LayoutEntry:
    """The position of one item of a list, or of one key and its value in a mapping."""

    start: int  # This is the offset of the key, or of a list item's dash.
    key: str | None
    key_end: int
    value: TextSpan


def yaml_layout(text: str) -> TextSpan:
    """Return the positions of a YAML document's top-level collection and of everything in it."""
    bom_length = text.startswith("\ufeff")  # libyaml's offsets do not count a byte order mark.
    events = list(yaml.parse(text[bom_length:], Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    used = {event.anchor for event in events if isinstance(event, yaml.AliasEvent)}

    def place_of(event: Any, rest: Iterator[Any]) -> TextSpan:
        place = TextSpan(event.start_mark.index + bom_length, event.end_mark.index + bom_length)
        place.anchor = event.anchor if event.anchor in used and not isinstance(event, yaml.AliasEvent) else None
        if not isinstance(event, yaml.CollectionStartEvent):
            place.end = place.start + len(text[place.start : place.end].rstrip())
            return place
        place.is_block, reached = not event.flow_style, place.start
        while not isinstance(inner := next(rest), yaml.CollectionEndEvent):
            child = place_of(inner, rest)
            if isinstance(event, yaml.MappingStartEvent):
                place.entries.append(
                    LayoutEntry(child.start, getattr(inner, "value", ""), child.end, place_of(next(rest), rest))
                )
            else:
                start = _skip(_BEFORE_A_DASH, text, reached) if place.is_block else child.start
                place.entries.append(LayoutEntry(start, None, start, child))
            reached = place.entries[-1].value.end
        if place.is_block:
            place.start, place.end = place.entries[0].start, _skip(_REST_OF_LINE, text, reached)
        else:
            place.end = cast(Any, inner).end_mark.index + bom_length
        return place

    rest: Iterator[Any] = iter(events)
    return place_of(next(event for event in rest if isinstance(event, yaml.CollectionStartEvent)), rest)


def json_layout(text: str, at: int = 0) -> TextSpan:
    """Return the positions of the JSON value that starts at or after the offset `at`, and of everything in it."""
    place = TextSpan(start := _skip(_JSON_GAP, text, at), start + 1)
    if text[start] not in "{[":
        place.end = _DECODER.raw_decode(text, start)[1]
        return place
    while text[at := _skip(_JSON_GAP, text, place.end)] not in "}]":
        key, key_end = _DECODER.raw_decode(text, at) if text[start] == "{" else (None, at)
        place.entries.append(LayoutEntry(at, key, key_end, json_layout(text, key_end)))
        place.end = place.entries[-1].value.end
    place.end = at + 1
    return place


def json_lines_layout(text: str) -> TextSpan:
    """Return the positions in a JSON Lines text, treating it as a list with one item for each line."""
    place = TextSpan(0, 0)
    while _skip(_JSON_GAP, text, place.end) < len(text):
        line = json_layout(text, place.end)
        place.entries.append(LayoutEntry(line.start, None, line.start, line))
        place.end = line.end
    return place


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
