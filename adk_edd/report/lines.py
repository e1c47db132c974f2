"""Styled lines of text. Content is never parsed as markup, and control characters are spelled out."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import click

from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import inert, inert_in_a_log

COLOURS = {"pass": "green", "fail": "red", "error": "yellow", "pending": "cyan", "skipped": "dim"}
_WEIGHTS: dict[str, dict[str, Any]] = {"bold": {"bold": True}, "dim": {"dim": True}}


class StyledText(NamedTuple):
    text: str
    style: str = ""  # a colour, "bold" or "dim"


Line = Sequence[StyledText | str] | str


def plain(lines: Iterable[Line]) -> str:
    return "\n".join(_render(line, styled=False) for line in lines)


def emit(lines: Iterable[Line], *, err: bool = False) -> None:
    """Click drops the colours when the output is piped."""
    redact = Redactor()
    styled = "NO_COLOR" not in os.environ
    for line in lines:
        click.echo(redact(_render(line, styled=styled)), err=err)


def warn(message: str) -> None:
    emit([[StyledText("warning: ", "yellow"), message]], err=True)


def labelled(label: str, text: str, indent: int = 4) -> list[Line]:
    """Later lines are indented too, so that an answer cannot pose as a line of the report."""
    first, *rest = text.splitlines() or ["(empty)"]
    return [[" " * indent, StyledText(f"{label:<10}", "dim"), first], *(" " * (indent + 10) + line for line in rest)]


def table(rows: Sequence[Sequence[StyledText | str]]) -> list[Line]:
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
        text = inert(text.rstrip(" ") if number == len(spans) else text).replace("\n", " ")
        if styled and style:
            text = click.style(text, **_WEIGHTS.get(style, {"fg": style}))
        parts.append(text)
    return inert_in_a_log("".join(parts).rstrip())


def as_text(lines: Iterable[Line]) -> str:
    return Redactor()(plain(lines)).strip("\n")
