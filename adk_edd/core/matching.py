"""Comparing a call's arguments with the expected ones."""

from typing import Any

from adk_edd.core.text import show


def differences(expected: dict[str, Any] | None, actual: dict[str, Any], *, subset: bool) -> tuple[str, ...]:
    """One note for each argument that differs. With `subset`, further arguments are fine."""
    if expected is None:
        return ()
    notes = []
    for name, wanted in expected.items():
        if name not in actual:
            notes.append(f"{name}: expected {show(wanted)}, but it was not given")
        elif wanted != actual[name]:
            notes.append(f"{name}: expected {show(wanted)}, got {show(actual[name])}")
    if not subset:
        notes += [f"{name}: not expected, got {show(value)}" for name, value in actual.items() if name not in expected]
    return tuple(notes)
