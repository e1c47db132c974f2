"""Helpers for untrusted text, such as an agent's answer: escaping and shortening it, and extracting its code."""

import json
import re
from collections.abc import Sequence
from typing import Any

from adk_edd.support.privacy.masking import Redactor

_CHARACTERS_A_TOKEN = 4
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# GitHub reads `::` at the start of a line, after any white space, and `##[` anywhere. Azure Pipelines reads `##vso[`.
_LOG_COMMAND = re.compile(r"^(?:[^\S\n]|\x1b\[[\d;]*m)*:(?=(?:\x1b\[[\d;]*m)*:)|##(?:vso)?(?=\[)", re.MULTILINE)
# This splits at every sentence-ending mark, so that words in one sentence never excuse another. The semantic checks
# need whole statements, so they use a different splitter that does not split at "Dr." or "e.g.".
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_FENCE = re.compile(
    r"```(?:([\w+-]*)[ \t]*\r?\n|(json|sql)[ \t]+)?"
    r"""((?>"(?:[^"\\\n]|\\.)*+"|\\[^`]|.)*?)```""",  # Backticks inside a string do not close the fence.
    re.DOTALL | re.IGNORECASE,
)


def extract_code_blocks(answer: str, languages: tuple[str, ...]) -> list[str]:
    """Return the answer's code blocks in these languages, or else its untagged blocks, or else the whole answer."""
    fences = [((tag or inline_tag).lower(), code) for tag, inline_tag, code in _FENCE.findall(answer)]
    return [code for tag, code in fences if tag in languages] or [code for tag, code in fences if not tag] or [answer]


def escape_control_characters(text: str) -> str:
    """Escape the control characters that would command a terminal or break an XML file."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def escape_ci_commands(text: str) -> str:
    """Put a backslash into what a CI server would take for a command, such as a line that starts with `::error::`."""
    return _LOG_COMMAND.sub(r"\g<0>\\", text) if "::" in text or "##" in text else text


def clip(text: str, limit: int = 300) -> str:
    """Truncate a text to `limit` characters, and say how many were cut."""
    if len(text) > limit:
        text = Redactor()(text)  # Redact before cutting, because half a credential would not be recognised later.
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit} more characters)"


def show(value: Any, limit: int = 200) -> str:
    """Return a value as truncated JSON, for a message."""
    return clip(json.dumps(value, ensure_ascii=False, default=repr), limit)


def show_call(name: str, args: dict[str, Any] | None) -> str:
    """Format a tool call as `name(key=value)`, or as `name(…)` if `args` is None."""
    if args is None:
        return f"{name}(…)"
    return f"{name}({', '.join(f'{key}={show(value, 120)}' for key, value in args.items())})"


def estimated_tokens(prompt: str) -> int:
    """Estimate a prompt's tokens from its length. Each model has its own tokenizer, and Gemini's needs the network."""
    return round(len(prompt) / _CHARACTERS_A_TOKEN)


def pluralize(number: int, noun: str) -> str:
    """Return a number with its noun in the singular or plural, such as "1 case" or "2 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def list_first_few(notes: Sequence[str], limit: int = 8) -> str:
    """Join the first `limit` notes with semicolons, and say how many more there are."""
    return "; ".join(notes[:limit]) + (f"; and {len(notes) - limit:,} more" if len(notes) > limit else "")
