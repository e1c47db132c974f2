"""Parses YAML, keeping each scalar as the user typed it.

PyYAML's standard loaders turn `no` and `12:30` into other types, and silently drop duplicate keys.

An `UnquotedScalar` is text that was written without quotes, and may later be read as a number or a boolean.
"""

import re
from functools import cache
from typing import Any, NamedTuple, NoReturn

import yaml
from yaml.composer import Composer, ComposerError

from adk_edd.support.errors import InputError
from adk_edd.support.files import MAX_ALIAS_NODES, MAX_NESTING
from adk_edd.support.node import KeyPath, UnquotedScalar

# libyaml parses, but Python builds the nodes, because libyaml's composer cannot be stopped at a size or depth limit.
_BASES: Any = (Composer, yaml.CBaseLoader) if yaml.__with_libyaml__ else (yaml.BaseLoader,)
_HINTS = (
    (r"^\s*```", "Remove the Markdown code fence."),
    (r"^ *\t", "Indent with spaces, not tabs."),
    (r":\xa0", "A no-break space follows a colon."),
    (r"^[^{]*: [^{'\"]*: ", "Text that holds ': ' needs quotes."),
)
# YAML takes the end of `input: Where is order #123?` for a comment.
_HASH_NUMBER = re.compile(r" #[A-Z-]*\d")


def parse_yaml(text: str, name: str, first_line: int = 1) -> Any:
    """Parse one YAML document from the file `name`. Raise an InputError that gives the line if it is invalid."""
    try:
        return _Loader(text, name, first_line).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        begun = f" {error.context} from line {error.context_mark.line + first_line}" if error.context_mark else ""
        content = "".join(text.split("\n")[line : line + 1])[:1000]
        hint = next((f" {hint}" for sign, hint in _HINTS if re.search(sign, content)), "")
        raise InputError(f"{name}:{line + first_line}: not valid YAML: {error.problem}{begun}.{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + first_line
        raise InputError(f"{name}:{line}: not valid YAML: {error.reason}") from None


def yaml_line(text: str, path: KeyPath) -> int | None:
    """Return the line number of the value at `path`, or of its nearest ancestor if it is absent."""
    try:
        node = next(yaml.compose_all(text, Loader=_BASES[-1]), None)
    except ComposerError:  # PyYAML raises this when an anchor is defined twice.
        return None
    line = node.start_mark.line if node else 0
    for step in path:
        if isinstance(node, yaml.MappingNode):
            key, node = next(((key, value) for key, value in node.value if key.value == step), (None, None))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return int(line) + 1


class _Value(NamedTuple):
    data: Any
    line: int
    size: int = 1  # This counts the values inside, with aliases expanded.
    height: int = 0


class _Loader(*_BASES):  # type: ignore[misc]
    """A loader that converts each node immediately, because keeping all nodes would take many times the memory."""

    def __init__(self, text: str, name: str, first_line: int) -> None:
        _BASES[-1].__init__(self, text)
        self.anchors: dict[str, Any] = {}
        self._lines = text.split("\n") if _HASH_NUMBER.search(text) else []
        self._name, self._first_line = name, first_line
        self._depth = self._aliased = 0
        self._plain = cache(UnquotedScalar)  # A large suite repeats its keys and values, so caching saves memory.

    def document(self) -> Any:
        found = None
        while self.check_node():
            line = self.peek_event().start_mark.line
            if (data := self.get_node().data) != "":
                if found is not None:
                    self._fail(line, "a second YAML document starts here, and a file holds one")
                found = data
        return found

    def compose_node(self, parent: Any, index: Any) -> _Value:
        event = self.peek_event()
        line = event.start_mark.line
        if isinstance(event, yaml.AliasEvent):
            return self._alias(self.get_event().anchor, line)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            self._fail(line, f"the YAML tag {event.tag} is not supported. Text that starts with ! needs quotes.")
        self._check_depth(self._depth, line)
        self.anchors.pop(event.anchor, None)  # YAML allows an anchor to be redefined, and PyYAML does not.
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(node, yaml.ScalarNode):
            value = _Value(node.value if event.style or event.tag else self._unquoted(node), line)
        else:
            is_list = isinstance(node, yaml.SequenceNode)
            parts = node.value if is_list else [part for pair in node.value for part in pair]
            data = [part.data for part in parts] if is_list else self._mapping(node.value)
            value = _Value(data, line, 1 + sum(p.size for p in parts), max((p.height + 1 for p in parts), default=0))
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _unquoted(self, node: Any) -> UnquotedScalar:
        end = node.end_mark
        if end.line < len(self._lines) and _HASH_NUMBER.match(self._lines[end.line], end.column):
            self._fail(end.line, "YAML reads from # on as a comment. Put the text in quotes, or a space after the #.")
        return self._plain(node.value)

    def _mapping(self, pairs: list[tuple[_Value, _Value]]) -> dict[str, Any]:
        explicit: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for (key, line, *_), (value, *_) in pairs:
            if not isinstance(key, str):
                self._fail(line, "a key must be text. Text that starts with { needs quotes.")
            if key == "<<" and isinstance(key, UnquotedScalar):
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        self._fail(line, "<< must name a mapping")
                    merged = other | merged
            elif key in explicit:
                self._fail(line, f"the key '{key}' is given twice")
            else:
                explicit[key] = value
        return merged | explicit

    def _alias(self, anchor: str, line: int) -> _Value:
        if not isinstance(value := self.anchors.get(anchor), _Value):
            self._fail(line, f"*{anchor} names no earlier anchor. Text that starts with * needs quotes.")
        self._aliased += value.size
        if self._aliased > MAX_ALIAS_NODES:
            self._fail(line, f"aliases expand to more than the limit of {MAX_ALIAS_NODES:,} values")
        self._check_depth(self._depth + value.height, line)
        return value._replace(line=line)

    def _check_depth(self, depth: int, line: int) -> None:
        if depth > MAX_NESTING:
            self._fail(line, f"nested deeper than the limit of {MAX_NESTING} levels")

    def _fail(self, line: int, message: str) -> NoReturn:
        raise InputError(f"{self._name}:{line + self._first_line}: {message}")
