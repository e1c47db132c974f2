"""Changing values in a YAML or JSON file, and leaving every other byte as it is.

Round-trip libraries write the whole file again, in their own indentation and line breaks. So only the text of what
changed is replaced here, and the result is read back before it is saved.

A `KeyPath` is the keys and indexes that lead to a value, and a `TextSpan` is where that value stands in the text.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adk_edd.suite.editing.layout import LayoutEntry, TextSpan, json_layout, json_lines_layout, yaml_layout
from adk_edd.suite.parsers.yaml_reader import parse_yaml
from adk_edd.suite.writing import dump_yaml, inline_yaml
from adk_edd.support.errors import InputError
from adk_edd.support.files import read_bytes, replace_bytes
from adk_edd.support.node import Decimal, KeyPath, plain_data

_MAX_CHARS_TO_VERIFY_EACH_EDIT = (
    50_000  # A file with more characters than this is re-parsed only once, with all of its changes.
)
_COMMENT_BELOW = re.compile(r"[^\n]*\n\s*#")
_COMMENT = re.compile(r"#[^\r\n]*")
_AFTER_A_VALUE = re.compile(r"(\s*,)?([ \t]*#[^\r\n]*|[ \t]*(?=[\r\n]))?(.*)", re.DOTALL)


class EditableFile:
    """A YAML, JSON or JSON Lines file whose values can be changed without reformatting the rest.

    `data` is the parsed content. Call `set` for each change, and then `save`.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._bytes, suffix = path, read_bytes(path), path.suffix.lower()
        if suffix not in (".yaml", ".yml", ".json", ".jsonl", ".ndjson"):
            raise InputError(f"{path} is a table, and only YAML and JSON are edited")
        try:
            self._text = self._bytes.decode()
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
        self._is_yaml = suffix in (".yaml", ".yml")
        self._has_lines = suffix in (".jsonl", ".ndjson") and not self._text.lstrip("\ufeff \r\n").startswith("[")
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        layout = yaml_layout if self._is_yaml else json_lines_layout if self._has_lines else json_layout
        self.data, self._root = self._read(self._text), layout(self._text)
        self._patches: dict[KeyPath, tuple[TextSpan, str, Any]] = {}

    def preview_edit(self, path: KeyPath, new: Any) -> tuple[TextSpan, str]:
        """Return the span of the mapping or list at `path`, and its text with `new` as its value. Change nothing.

        Raise InputError if the value cannot be written there.
        """
        place, old = self._root, self.data
        for step in path:
            self._require_unshared(place)
            entries = [entry for number, entry in enumerate(place.entries) if step in (entry.key, number)]
            if not (entries and entries[0].value.entries):
                raise InputError("it is an alias of something else in the file")
            place, old = entries[0].value, old[step]
        text = self._collection(place, old, new)
        if len(self._text) < _MAX_CHARS_TO_VERIFY_EACH_EDIT and not self._parses_to(
            self._patched_text({path: (place, text, new)}), {path: new}
        ):
            raise InputError("its layout cannot be edited safely, so edit it by hand")
        return place, text

    def set(self, path: KeyPath, new: Any) -> None:
        """Queue a replacement for the mapping or list at `path`. Nothing is written until `save`."""
        self._patches[path] = (*self.preview_edit(path, new), new)

    def save(self) -> None:
        """Write the queued changes atomically, so that a crash leaves the old file."""
        if (content := self.checked()) is not None:
            replace_bytes(self.path, content)

    def checked(self) -> bytes | None:
        """Return the bytes that `save` would write, or None if there are no changes.

        Raise InputError if they would not parse to the intended data, or if the file has changed on disk.
        """
        if not self._patches:
            return None
        text = self._patched_text(self._patches)
        if not self._parses_to(text, {path: new for path, (_, _, new) in self._patches.items()}):
            raise InputError(f"{self.path}: its layout cannot be edited safely, so nothing was changed")
        if read_bytes(self.path) != self._bytes:
            raise InputError(f"{self.path}: it has changed meanwhile, so nothing was changed")
        return text.encode(errors="backslashreplace")

    def _patched_text(self, patches: Mapping[KeyPath, tuple[TextSpan, str, Any]]) -> str:
        pieces, reached = [], 0
        for place, text, _ in sorted(patches.values(), key=lambda patch: patch[0].start):
            pieces += [self._text[reached : place.start], text]
            reached = place.end
        return "".join(pieces) + self._text[reached:]

    def _parses_to(self, text: str, changes: Mapping[KeyPath, Any]) -> bool:
        try:
            return _canonical_json(self._read(text)) == _canonical_json(with_changes(self.data, changes))
        except (InputError, ValueError):
            return False

    def _read(self, text: str) -> Any:
        text = text.lstrip("\ufeff")
        if self._is_yaml:
            return parse_yaml(text.replace("\r\n", "\n"), str(self.path))
        lines = [line.lstrip("\ufeff") for line in text.split("\n") if line.strip()] if self._has_lines else None
        return json.loads(f"[{','.join(lines)}]" if lines else text, parse_float=Decimal)

    def _require_unshared(self, place: TextSpan) -> None:
        if place.anchor:
            raise InputError(f"other parts of the file share it, through the anchor &{place.anchor}")

    def _collection(self, place: TextSpan, old: Any, new: Any) -> str:
        """Return the new text of a mapping or list, reusing the text of the items that did not change."""
        self._require_unshared(place)
        items, closing, ends_in_a_comma = self._items(place)
        first = place.entries[0].start
        line_start = self._text[self._text.rfind("\n", 0, first) + 1 : first].lstrip("\ufeff")
        new_line = self._newline + re.sub(r"[^\t]", " ", line_start)
        is_spread = place.is_block or not line_start.strip() or any("\n" in item.lead for item in items)
        usual_lead, displaced_comments, kept = new_line if is_spread else " ", list[str](), list[_Item]()
        for key, index in (pairs := _paired(place.entries, old, new)):
            if index is None:
                head = "- " * place.is_block if isinstance(new, list) else f"{self._inline(key, '')}: "
                kept.append(_Item(usual_lead, head + self._written(new[key], place, usual_lead)))
                continue
            item, entry = items[index], place.entries[index]
            if entry.key != "<<" and _canonical_json(
                before := old[index if entry.key is None else key]
            ) != _canonical_json(new[key]):
                self._change(item, entry, before, new[key], place, usual_lead, displaced_comments)
            item.lead = item.lead if index else usual_lead
            kept.append(item)
        for index in sorted(set(range(len(items))) - {index for _, index in pairs}):
            displaced_comments += _COMMENT.findall(items[index].lead)
            displaced_comments += [*self._comments(place.entries[index]), *_COMMENT.findall(items[index].tail)]
        kept[-1].tail += "".join(new_line + comment for comment in displaced_comments)
        text = self._text[place.start : first]
        for number, item in enumerate(kept):
            # A comment runs to the end of its line.
            is_swallowed = number and "#" in kept[number - 1].tail and "\n" not in item.lead
            lead = new_line if is_swallowed else item.lead if number else item.lead.lstrip()
            comma = not place.is_block and (item is not kept[-1] or ends_in_a_comma)
            text += f"{' ' * (lead[:1] == '#' and not text[-1:].isspace() and not place.is_block)}{lead}{item.body}"
            text += f"{item.comma if comma else ''}{item.tail}"
        return text + (
            new_line + closing.lstrip() if closing and "#" in kept[-1].tail and "\n" not in closing else closing
        )

    def _items(self, place: TextSpan) -> tuple[list["_Item"], str, bool]:
        """Return a collection's items, the text that closes it, and whether it has a trailing comma."""
        items, lead, comma = [], "", None
        for entry, end in zip(
            place.entries, [*(following.start for following in place.entries[1:]), place.end], strict=True
        ):
            after = _AFTER_A_VALUE.fullmatch(self._text, entry.value.end, end)
            assert after is not None
            comma, tail, next_lead = after.groups()
            if not (comma or place.is_block or entry is place.entries[-1]):
                raise InputError("a comment stands between a value and its comma")
            items.append(_Item(lead, self._text[entry.start : entry.value.end], comma or ",", tail or ""))
            lead = next_lead
        return items, lead, bool(comma)

    def _change(
        self,
        item: "_Item",
        entry: LayoutEntry,
        old: Any,
        new: Any,
        within: TextSpan,
        lead: str,
        displaced_comments: list[str],
    ) -> None:
        value, head = entry.value, self._text[entry.start : entry.value.start]
        if value.entries and new and isinstance(new, type(old)):
            item.body = head + self._collection(value, old, new)
            return
        self._require_unshared(value)
        comments = list(self._comments(entry))
        if comments or "\n" in head or value.start == value.end:
            head = "- " * within.is_block if entry.key is None else f"{self._text[entry.start : entry.key_end]}: "
        # A block of text would swallow a comment that is indented below it.
        has_a_comment_below = _COMMENT_BELOW.match(self._text, value.end)
        written = self._inline(new, lead) if has_a_comment_below else self._written(new, within, lead)
        item.body = head + written
        if written.startswith("|"):  # A block scalar would treat a comment on its last line as text.
            comments, item.tail = [*comments, *_COMMENT.findall(item.tail)], ""
        displaced_comments += comments

    def _comments(self, entry: LayoutEntry) -> Iterator[str]:
        """Yield the comments inside an entry, which lie between its scalars."""
        value, reached = entry.value, entry.key_end
        for inner in value.entries:
            yield from _COMMENT.findall(self._text, reached, inner.start)
            yield from self._comments(inner)
            reached = inner.value.end
        end = value.end if value.entries else value.start
        # This is the header line of a block scalar.
        if header := re.compile(r"[|>].*").match(self._text, end, value.end):
            end = header.end()
        yield from _COMMENT.findall(self._text, reached, end)

    def _written(self, value: Any, within: TextSpan, lead: str) -> str:
        if within.is_block and isinstance(value, str) and "\n" in value and value == value.strip():
            first, *lines = dump_yaml({"k": value}).removeprefix("k: ").rstrip("\n").split("\n")
            return first + "".join(lead + line if line else self._newline for line in lines)
        return self._inline(value, lead)

    def _inline(self, value: Any, lead: str) -> str:
        if self._is_yaml:
            return inline_yaml(value)
        step = re.search(r"\n([ \t]+)", self._text) if "\n" in lead else None
        escapes = "\\u" in self._text and self._text.isascii()
        return json.dumps(value, ensure_ascii=escapes, indent=step[1] if step else None).replace("\n", lead)


@dataclass(slots=True)
class _Item:
    lead: str  # This is the white space and the comments before the item.
    body: str
    comma: str = ","
    tail: str = ""  # This is the comment after the item, on the same line.


def with_changes(data: Any, changes: Mapping[KeyPath, Any]) -> Any:
    """Return a copy of the data with the value at each path replaced. Unchanged parts are shared with the original."""
    if () in changes:
        return changes[()]
    inner: dict[str | int, dict[KeyPath, Any]] = {}
    for (step, *rest), value in changes.items():
        inner.setdefault(step, {})[tuple(rest)] = value
    copy = data.copy()
    for step, nested_changes in inner.items():
        copy[step] = with_changes(data.get(step) if isinstance(data, dict) else data[step], nested_changes)
    return copy


def _canonical_json(value: Any) -> str:
    return json.dumps(plain_data(value), sort_keys=True)


def _paired(entries: list[LayoutEntry], old: Any, new: Any) -> list[tuple[Any, int | None]]:
    """Return each key or index of the new value in writing order, with the index of the entry whose text it reuses."""
    if isinstance(new, dict):
        kept: list[tuple[Any, int | None]] = [
            (entry.key, n) for n, entry in enumerate(entries) if entry.key in (*new, "<<")
        ]
        written = {key for key, _ in kept}
        # A key that `<<` brings in needs a line of its own only if it changes.
        added = (
            key
            for key in new
            if key not in written and (key not in old or _canonical_json(old[key]) != _canonical_json(new[key]))
        )
        return kept + [(key, None) for key in added]
    partner = {
        n: n
        for n, (one, other) in enumerate(zip(old, new, strict=False))
        if _canonical_json(one) == _canonical_json(other)
    }
    for likeness in (_canonical_json, _name):
        free: dict[str, list[int]] = {}
        for index in sorted(set(range(len(old))) - set(partner.values())):
            free.setdefault(likeness(old[index]), []).append(index)
        for number in (number for number in range(len(new)) if number not in partner):
            if alike := free.get(likeness(new[number])):
                partner[number] = alike.pop(0)
    return [(number, partner.get(number)) for number in range(len(new))]


def _name(item: Any) -> str:
    """Return a name to match list items by: a tool call's name in any format, or else a mapping's first key."""
    if isinstance(item, dict):
        return str(item.get("name") or item.get("tool_name") or next(iter(item), ""))
    return str(item) if isinstance(item, str) else type(item).__name__
