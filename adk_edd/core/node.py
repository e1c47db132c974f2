"""A cursor over parsed input that knows where it is, so every error can name file and line."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from adk_edd.core.errors import InputError, suggest

KeyPath = tuple[str | int, ...]

_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,400})")
_DECIMAL = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_SWITCHES = {"true": True, "yes": True, "false": False, "no": False}


class Plain(str):
    """An unquoted scalar as typed. It stays text where text is wanted, so `007` is never 7."""

    __slots__ = ()

    def typed(self) -> Any:
        if self.lower() in _WORDS:
            return _WORDS[self.lower()]
        if _INTEGER.fullmatch(self):
            return int(self)
        return float(self) if _DECIMAL.fullmatch(self) else str(self)


@dataclass(frozen=True, slots=True)
class Source:
    """Where input came from. Lines are looked up only when an error needs one."""

    name: str
    folder: Path = Path()
    line_of: Callable[[KeyPath], int | None] | None = None

    def place(self, path: KeyPath) -> str:
        if self.line_of and (line := self.line_of(path)):
            return f"{self.name}:{line}"
        return self.name + "".join(f"[{step!r}]" for step in path)


@lru_cache(maxsize=4096)
def canonical_name(name: str) -> str:
    """`Eval Type`, `eval-type` and `evalType` are all `eval_type`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|[\s-]+", "_", name.strip()).lower()


class Decimal(float):
    """A JSON number that remembers how it was typed, so `1.50` as text is not "1.5"."""

    def __init__(self, typed: str) -> None:
        self._typed = typed

    def __str__(self) -> str:
        return self._typed


def plain_data(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, dict):
        return {str(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return value.typed() if isinstance(value, Plain) else value


@dataclass(frozen=True, slots=True)
class Node:
    value: Any
    source: Source
    path: KeyPath = ()

    @property
    def place(self) -> str:
        return self.source.place(self.path)

    @property
    def is_map(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list | tuple)

    @property
    def is_blank(self) -> bool:
        return self.value is None or (isinstance(self.value, Plain) and self.value in ("", "~", "null"))

    def fail(self, message: str) -> NoReturn:
        raise InputError(f"{self.place}: {message}")

    def child(self, key: str | int) -> "Node":
        return Node(self.value[key], self.source, (*self.path, key))

    def entries(self) -> dict[str, "Node"]:
        """A mapping whose keys are the user's own names."""
        if not self.is_map:
            self._wrong("a mapping of keys to values")
        return {str(key): self.child(key) for key in self.value}

    def fields(self, allowed: Collection[str], what: str = "key") -> dict[str, "Node"]:
        """A mapping whose keys are ours, in any letter case."""
        found: dict[str, Node] = {}
        for key, child in self.entries().items():
            name = key if key in allowed else canonical_name(key)
            if name not in allowed:
                child.fail(f"unknown {what} '{key}'. {suggest(name, allowed)}")
            if name in found:
                child.fail(f"'{name}' is given twice")
            found[name] = child
        return found

    def items(self) -> list["Node"]:
        if not self.is_list:
            self._wrong("a list")
        return [self.child(index) for index in range(len(self.value))]

    def one_or_many(self) -> list["Node"]:
        return self.items() if self.is_list else [self]

    def only_entry(self, what: str) -> tuple[str, "Node"]:
        if not self.is_map or len(self.value) != 1:
            self.fail(f"{what} must be a mapping with exactly one key")
        return next(iter(self.entries().items()))

    def text(self) -> str:
        if isinstance(self.value, bool):
            return str(self.value).lower()
        if not isinstance(self.value, str | int | float):
            self._wrong("text (put it in quotes)")
        return str(self.value)

    def filled_text(self) -> str:
        if not (text := self.text()).strip():
            self.fail(f"{self._label} is empty")
        return text

    def texts(self) -> list[str]:
        return [item.filled_text() for item in self.one_or_many()]

    def choice(self, options: Collection[str], what: str) -> str:
        if (name := canonical_name(self.text())) not in options:
            self.fail(f"unknown {what} '{self.text()}'. {suggest(name, options)}")
        return name

    def number(self, low: float = -math.inf, high: float = math.inf) -> float:
        if self.is_blank or self.is_map or self.is_list:
            self._wrong("a number")
        text = unicodedata.normalize("NFKC", self.text()).strip().replace("−", "-")
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            self.fail(f"{self._label} '{text}' could be a decimal or thousands. Write it without the comma.")
        try:
            number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
        except ValueError:
            self._wrong("a number")
        if not math.isfinite(number):
            self._wrong("a number")
        if not low <= number <= high:
            bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            self.fail(f"{self._label} is out of range: it must be {bounds}, not {text}")
        return number

    def integer(self, low: float = -math.inf, high: float = math.inf) -> int:
        if not (number := self.number(low, high)).is_integer():
            self._wrong("a whole number")
        return int(number)

    def switch(self) -> bool:
        if (word := self.text().strip().lower()) not in _SWITCHES:
            self._wrong("true or false")
        return _SWITCHES[word]

    def data(self) -> Any:
        return plain_data(self.value)

    def mapping(self) -> dict[str, Any]:
        return {key: child.data() for key, child in self.entries().items()}

    @property
    def _label(self) -> str:
        return next((f"'{step}'" for step in reversed(self.path) if isinstance(step, str)), "this")

    def _wrong(self, wanted: str) -> NoReturn:
        shown = "a mapping" if self.is_map else "a list" if self.is_list else repr(str(self.value)[:60])
        self.fail(f"{self._label} must be {wanted}, not {'empty' if self.is_blank else shown}")
