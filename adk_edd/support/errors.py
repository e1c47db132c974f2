"""The two errors that are not the agent's fault."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad input or set-up. The message is for the user, and the exit code is 2."""


class CannotJudge(Exception):
    """The evidence for a verdict is missing. It becomes an `error`, never a pass or a fail."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """The end of an "unknown name" message: the nearest valid name, or else some of them."""
    names = sorted(valid)
    if close := get_close_matches(name, names, n=1):
        return f"Did you mean '{close[0]}'?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."


def describe(error: BaseException) -> str:
    """An exception's type and message, looking inside exception groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    message = str(error).strip()
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def require_format(found: int, known: int, place: str, what: str) -> None:
    if found > known:
        raise InputError(f"{place}: this {what} is of a newer format than {known}: upgrade adk-edd")
