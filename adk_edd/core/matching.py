"""Comparing a call's arguments with the expected ones. An expected value may be a matcher, like {casefold: dune}."""

from collections.abc import Callable
from typing import Any

from adk_edd.core.node import Node
from adk_edd.core.patterns import pattern, search
from adk_edd.core.text import show

_ABSENT = object()


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _as_text(value: Any) -> str | None:
    return str(value) if isinstance(value, str) or _is_number(value) else None


# For each matcher, how its operand is read, and whether it holds of an actual value.
_MATCHERS: dict[str, tuple[Callable[[Node], Any], Callable[[dict[str, Any], Any], bool]]] = {
    "exact": (Node.data, lambda m, value: value == m["exact"]),
    "casefold": (
        Node.text,
        lambda m, value: (_as_text(value) or "").strip().casefold() == m["casefold"].strip().casefold(),
    ),
    "contains": (Node.filled_text, lambda m, value: m["contains"] in (_as_text(value) or "")),
    "numeric": (
        Node.number,
        lambda m, value: _is_number(value) and round(abs(value - m["numeric"]), 12) <= m.get("tolerance", 0),
    ),
    "regex": (pattern, lambda m, value: (text := _as_text(value)) is not None and search(m["regex"], text)),
    "one_of": (lambda node: [item.data() for item in node.items()], lambda m, value: value in m["one_of"]),
    "ignore": (lambda node: node.switch() or node.fail("write {ignore: true}"), lambda m, value: True),
}


def matcher_name(value: Any) -> str | None:
    if not isinstance(value, dict):
        return None
    if value.keys() == {"numeric", "tolerance"}:
        return "numeric"
    return next((key for key in value if key in _MATCHERS), None) if len(value) == 1 else None


def parse_arguments(node: Node) -> dict[str, Any]:
    arguments = {}
    for name, child in node.entries().items():
        if (matcher := matcher_name(child.value)) is None:
            arguments[name] = child.data()
            continue
        arguments[name] = {matcher: _MATCHERS[matcher][0](child.child(matcher))}
        if "tolerance" in child.value:
            arguments[name]["tolerance"] = child.child("tolerance").number(0)
    return arguments


def as_literals(arguments: dict[str, Any]) -> dict[str, Any]:
    """Recorded arguments as expected ones: a value that happens to look like a matcher is not one."""
    return {name: {"exact": value} if matcher_name(value) else value for name, value in arguments.items()}


def literals(arguments: dict[str, Any] | None) -> dict[str, Any]:
    """The reverse, for ADK, which knows no matchers."""
    return {name: v["exact"] if matcher_name(v) == "exact" else v for name, v in (arguments or {}).items()}


def differences(expected: dict[str, Any] | None, actual: dict[str, Any], *, subset: bool) -> tuple[str, ...]:
    """One note for each argument that differs. With `subset`, further arguments are fine."""
    if expected is None:
        return ()
    notes = []
    for name, wanted in expected.items():
        matcher, value = matcher_name(wanted), actual.get(name, _ABSENT)
        if value is _ABSENT and matcher != "ignore":
            notes.append(f"{name}: expected {show(wanted)}, but it was not given")
        elif not (_MATCHERS[matcher][1](wanted, value) if matcher else wanted == value):
            notes.append(f"{name}: expected {show(wanted)}, got {show(value)}")
    if not subset:
        notes += [f"{name}: not expected, got {show(value)}" for name, value in actual.items() if name not in expected]
    return tuple(notes)
