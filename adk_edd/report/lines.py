"""Styled lines of text for the terminal. Their content is never parsed as markup, and control codes are escaped."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import click

from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import escape_ci_commands, escape_control_characters

# This is the colour of each status that a test can have.
COLOURS = {"pass": "green", "fail": "red", "error": "yellow", "pending": "cyan", "skipped": "dim"}
_WEIGHTS: dict[str, dict[str, Any]] = {"bold": {"bold": True}, "dim": {"dim": True}}


class StyledText(NamedTuple):
    """A piece of a line, with its style."""

    text: str
    style: str = ""  # The style is a colour, "bold" or "dim".


Line = Sequence[StyledText | str] | str  # A line is plain text, or a sequence of pieces that may each have a style.


def plain(lines: Iterable[Line]) -> str:
    """Join lines into text without styles. It does not mask private values, as `as_text` does."""
    return "\n".join(_render(line, styled=False) for line in lines)


def emit(lines: Iterable[Line], *, err: bool = False) -> None:
    """Print lines with private values masked. Colours are dropped when the output is piped."""
    redact = Redactor()
    styled = "NO_COLOR" not in os.environ
    for line in lines:
        click.echo(redact(_render(line, styled=styled)), err=err)


def warn(message: str) -> None:
    """Print a warning to standard error."""
    emit([[StyledText("warning: ", "yellow"), message]], err=True)


def labelled(label: str, text: str, indent: int = 4) -> list[Line]:
    """Return a text under a label. Every line is indented, so that an answer cannot pose as a line of the report."""
    first, *rest = text.splitlines() or ["(empty)"]
    return [[" " * indent, StyledText(f"{label:<10}", "dim"), first], *(" " * (indent + 10) + line for line in rest)]


def table(rows: Sequence[Sequence[StyledText | str]]) -> list[Line]:
    """Return rows of cells as lines with aligned columns."""
    spans = [[cell if isinstance(cell, StyledText) else StyledText(cell) for cell in row] for row in rows]
    widths = [max(len(row[column].text) for row in spans) for column in range(len(spans[0]))] if spans else []
    return [
        ["  ", *(StyledText(cell.text.ljust(width + 2), cell.style) for cell, width in zip(row, widths, strict=True))]
        for row in spans
    ]


def _render(line: Line, *, styled: bool) -> str:
    parts = []
    spans = [
        span if isinstance(span, StyledText) else StyledText(span)
        for span in ([line] if isinstance(line, str) else line)
    ]
    for number, (text, style) in enumerate(spans, 1):
        text = escape_control_characters(text.rstrip(" ") if number == len(spans) else text).replace("\n", " ")
        if styled and style:
            text = click.style(text, **_WEIGHTS.get(style, {"fg": style}))
        parts.append(text)
    return escape_ci_commands("".join(parts).rstrip())


def as_text(lines: Iterable[Line]) -> str:
    """Join lines into text without styles, with private values masked."""
    return Redactor()(plain(lines)).strip("\n")
