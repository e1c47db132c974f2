"""Where each value of a YAML or JSON file stands in its text."""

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
class Place:
    start: int
    end: int  # of a block, after the comment on its last line
    entries: list["LayoutEntry"] = field(default_factory=list)  # none in a scalar or an alias
    is_block: bool = False
    anchor: str | None = None  # if an alias uses it


@dataclass(slots=True)
class LayoutEntry:
    start: int  # of its key, or of its dash
    key: str | None
    key_end: int
    value: Place


def yaml_layout(text: str) -> Place:
    mark = text.startswith("\ufeff")  # libyaml does not count it
    events = list(yaml.parse(text[mark:], Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    used = {event.anchor for event in events if isinstance(event, yaml.AliasEvent)}

    def place_of(event: Any, rest: Iterator[Any]) -> Place:
        place = Place(event.start_mark.index + mark, event.end_mark.index + mark)
        place.anchor = event.anchor if event.anchor in used and not isinstance(event, yaml.AliasEvent) else None
        if not isinstance(event, yaml.CollectionStartEvent):
            place.end = place.start + len(text[place.start : place.end].rstrip())
            return place
        place.is_block, reached = not event.flow_style, place.start
        while not isinstance(inner := next(rest), yaml.CollectionEndEvent):
            own = place_of(inner, rest)
            if isinstance(event, yaml.MappingStartEvent):
                place.entries.append(
                    LayoutEntry(own.start, getattr(inner, "value", ""), own.end, place_of(next(rest), rest))
                )
            else:
                start = _past(_BEFORE_A_DASH, text, reached) if place.is_block else own.start
                place.entries.append(LayoutEntry(start, None, start, own))
            reached = place.entries[-1].value.end
        if place.is_block:
            place.start, place.end = place.entries[0].start, _past(_REST_OF_LINE, text, reached)
        else:
            place.end = cast(Any, inner).end_mark.index + mark
        return place

    rest: Iterator[Any] = iter(events)
    return place_of(next(event for event in rest if isinstance(event, yaml.CollectionStartEvent)), rest)


def json_layout(text: str, at: int = 0) -> Place:
    place = Place(start := _past(_JSON_GAP, text, at), start + 1)
    if text[start] not in "{[":
        place.end = _DECODER.raw_decode(text, start)[1]
        return place
    while text[at := _past(_JSON_GAP, text, place.end)] not in "}]":
        key, key_end = _DECODER.raw_decode(text, at) if text[start] == "{" else (None, at)
        place.entries.append(LayoutEntry(at, key, key_end, json_layout(text, key_end)))
        place.end = place.entries[-1].value.end
    place.end = at + 1
    return place


def json_lines_layout(text: str) -> Place:
    """As a list of its lines."""
    place = Place(0, 0)
    while _past(_JSON_GAP, text, place.end) < len(text):
        line = json_layout(text, place.end)
        place.entries.append(LayoutEntry(line.start, None, line.start, line))
        place.end = line.end
    return place


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
