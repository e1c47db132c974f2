"""YAML, from parser events. A loader would turn `no` and `12:30` into other types, and hide duplicate keys."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml

from adk_edd.core import limits
from adk_edd.core.errors import InputError
from adk_edd.core.node import KeyPath, Plain

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)


_HINTS = (
    (r"^\s*```", "Remove the Markdown code fence."),
    (r"^ *\t", "Indent with spaces, not tabs."),
    (r":\xa0", "A no-break space follows a colon."),
    (r"^[^{]*: [^{'\"]*: ", "Text that holds ': ' needs quotes."),
)
# YAML takes the end of `input: Where is order #123?` for a comment.
_HASH_NUMBER = re.compile(r" #[A-Z-]*\d")


def parse_yaml(text: str, name: str, first_line: int = 1) -> Any:
    try:
        return _Builder(text, name, first_line).document()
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
    """The line of the value at `path`, or of the nearest thing that holds it."""
    node = yaml.compose(text, Loader=_Loader)
    line = node.start_mark.line if node else 0
    for step in path:
        if isinstance(node, yaml.MappingNode):
            key, node = next(((key, value) for key, value in node.value if key.value == step), (None, None))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return int(line) + 1


class _Builder:
    def __init__(self, text: str, name: str, first_line: int) -> None:
        self._events: Iterator[Any] = yaml.parse(text, Loader=_Loader)
        self._lines = text.split("\n") if _HASH_NUMBER.search(text) else []
        self._name, self._first_line = name, first_line
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # to the value, its number of nodes and its depth
        self._nodes = self._aliased_nodes = self._deepest = 0
        self._scalars: dict[str, Plain] = {}  # a large suite repeats its keys and values

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), 0)
                if found is not None and value != "":
                    self._fail(event, "a second YAML document starts here, and a file holds one")
                found = found if value == "" else value
        return found

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            self._fail(event, f"the YAML tag {event.tag} is not supported. Text that starts with ! needs quotes.")
        nodes_before, deepest_outside = self._nodes, self._deepest
        self._nodes, self._deepest = nodes_before + 1, depth
        self._check_depth(event, depth)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            quoted = event.style or event.tag
            if not quoted and self._runs_into_a_number(event.end_mark):
                self._fail(event, "YAML reads from # on as a comment. Put the text in quotes, or a space after the #.")
            value = event.value if quoted else self._scalars.setdefault(event.value, Plain(event.value))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until_end()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._nodes - nodes_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_outside)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._until_end():
            key, value = self._value(event, depth), self._value(next(self._events), depth)
            if not isinstance(key, str):
                self._fail(event, "a key must be text. Text that starts with { needs quotes.")
            if key == "<<" and isinstance(key, Plain):
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        self._fail(event, "<< must name a mapping")
                    merged = other | merged
            elif key in own:
                self._fail(event, f"the key '{key}' is given twice")
            else:
                own[key] = value
        return merged | own if merged else own

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            self._fail(event, f"*{event.anchor} names no earlier anchor. Text that starts with * needs quotes.")
        value, nodes, height = self._anchors[event.anchor]
        self._nodes += nodes
        self._aliased_nodes += nodes
        if self._aliased_nodes > limits.ALIAS_NODES:
            self._fail(event, f"aliases expand to more than the limit of {limits.ALIAS_NODES:,} values")
        self._deepest = max(self._deepest, depth + height)
        self._check_depth(event, depth + height)
        return value

    def _runs_into_a_number(self, end: Any) -> bool:
        return end.line < len(self._lines) and bool(_HASH_NUMBER.match(self._lines[end.line], end.column))

    def _check_depth(self, event: Any, depth: int) -> None:
        if depth > limits.NESTING:
            self._fail(event, f"nested deeper than the limit of {limits.NESTING} levels")

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), _ENDS):
            yield event

    def _fail(self, event: Any, message: str) -> NoReturn:
        raise InputError(f"{self._name}:{event.start_mark.line + self._first_line}: {message}")
