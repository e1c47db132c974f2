"""The two exceptions for problems that are not the tested agent's fault, and helpers for wording error messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """The user's input or set-up is wrong. The message is shown to the user, and the exit code is 2."""


class CannotJudge(Exception):
    """A check lacks the evidence that it needs. Its result becomes an `error`, never a pass or a fail."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """Return the hint that ends an "unknown name" message: the closest valid name, or else a list of valid names."""
    names = sorted(valid)
    if close := get_close_matches(name, names, n=1):
        return f"Did you mean '{close[0]}'?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."


def describe_error(error: BaseException) -> str:
    """Return an exception's type and message. For an exception group, describe its first exception."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    message = str(error).strip()
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def require_supported_format(found: int, known: int, place: str, what: str) -> None:
    """Raise InputError if a file's format version, `found`, is newer than the version that we can read, `known`."""
    if found > known:
        raise InputError(f"{place}: this {what} is of a newer format than {known}: upgrade adk-edd")
