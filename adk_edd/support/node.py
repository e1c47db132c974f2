"""A wrapper around parsed YAML, JSON or CSV that tracks each value's position, so errors can name file and line."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from adk_edd.support.errors import InputError

KeyPath = tuple[str | int, ...]  # These keys and list indexes lead from the top of a document to one value.

_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,400})")
_DECIMAL = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class UnquotedScalar(str):
    """An unquoted scalar, exactly as the user typed it. It stays text where text is expected, so `007` is never 7."""

    __slots__ = ()

    def typed(self) -> Any:
        """Return the boolean, None or number that the text spells, or else the text itself."""
        if self.lower() in _WORDS:
            return _WORDS[self.lower()]
        if _INTEGER.fullmatch(self):
            return int(self)
        return float(self) if _DECIMAL.fullmatch(self) else str(self)


@dataclass(frozen=True, slots=True)
class Source:
    """The file or other origin of some parsed input. Line numbers are looked up only when an error needs one."""

    name: str
    folder: Path = Path()  # Relative paths in the input start from this folder.
    line_of: Callable[[KeyPath], int | None] | None = None

    def place(self, path: KeyPath) -> str:
        """Return the location of a value for a message: `file:line`, or the name and keys if the line is unknown."""
        if self.line_of and (line := self.line_of(path)):
            return f"{self.name}:{line}"
        return self.name + "".join(f"[{step!r}]" for step in path)


@lru_cache(maxsize=4096)
def canonical_name(name: str) -> str:
    """Return a key in snake_case, so that `Eval Type`, `eval-type` and `evalType` all become `eval_type`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|[\s-]+", "_", name.strip()).lower()


class Decimal(float):
    """A JSON number that remembers how it was typed, so `1.50` as text is not "1.5"."""

    def __init__(self, typed: str) -> None:
        self._typed = typed

    def __str__(self) -> str:
        return self._typed


def is_blank(value: Any) -> bool:
    """Return whether a parsed value is None, or an unquoted scalar that is empty, `~` or `null`."""
    return value is None or (isinstance(value, UnquotedScalar) and value in ("", "~", "null"))


def plain_data(value: Any) -> Any:
    """Return a copy of parsed input made of ordinary Python types, with unquoted scalars converted to their types."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, dict):
        return {str(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return value.typed() if isinstance(value, UnquotedScalar) else value


@dataclass(frozen=True, slots=True)
class Node:
    """One value of a parsed document, with its source and the keys that lead to it."""

    value: Any
    source: Source
    path: KeyPath = ()

    @property
    def place(self) -> str:
        """Return this value's location for a message, usually as `file:line`."""
        return self.source.place(self.path)

    @property
    def is_map(self) -> bool:
        """Return whether the value is a mapping."""
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        """Return whether the value is a list or tuple."""
        return isinstance(self.value, list | tuple)

    @property
    def is_blank(self) -> bool:
        """Return whether the value is empty or null."""
        return is_blank(self.value)

    def fail(self, message: str) -> NoReturn:
        """Raise an InputError whose message starts with this value's location."""
        raise InputError(f"{self.place}: {message}")

    def child(self, key: str | int) -> "Node":
        """Return the node under a key or list index."""
        return Node(self.value[key], self.source, (*self.path, key))

    def at(self, *steps: str | int) -> "Node":
        """Return the node that the keys lead to, accepting any spelling of a key, such as camelCase.

        A key that is absent, as when the user wrote a short form, is skipped.
        """
        node = self
        for step in steps:
            keys = node.value if node.is_map else range(len(node.value)) if node.is_list else ()
            spellings = [step] if step in keys else [key for key in keys if canonical_name(str(key)) == step]
            node = node.child(spellings[0]) if spellings else node
        return node

    def entries(self) -> dict[str, "Node"]:
        """Return a mapping's children by key, spelled as the user wrote it. Raise InputError for any other value."""
        if not self.is_map:
            self.fail(self.must_be("a mapping of keys to values"))
        return {str(key): self.child(key) for key in self.value}

    def items(self) -> list["Node"]:
        """Return a list's children. Raise InputError for any other value."""
        if not self.is_list:
            self.fail(self.must_be("a list"))
        return [self.child(index) for index in range(len(self.value))]

    def one_or_many(self) -> list["Node"]:
        """Return a list's children, or a list of this node alone if it is not a list."""
        return self.items() if self.is_list else [self]

    @property
    def label(self) -> str:
        """Return what to call this value in a message: the nearest key above it, in quotes."""
        return next((f"'{step}'" for step in reversed(self.path) if isinstance(step, str)), "this")

    def must_be(self, wanted: str) -> str:
        """Return a message that says what this value should be and what it is."""
        shown = "a mapping" if self.is_map else "a list" if self.is_list else repr(str(self.value)[:60])
        return f"{self.label} must be {wanted}, not {'empty' if self.is_blank else shown}"
