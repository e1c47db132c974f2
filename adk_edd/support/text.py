"""Showing other people's text safely."""

import json
import re
from typing import Any

from adk_edd.support.masking import Redactor

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """Spell out the characters that would drive a terminal or break an XML file."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def clip(text: str, limit: int = 300) -> str:
    if len(text) > limit:
        text = Redactor()(text)  # half a credential would not be recognised later
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit} more characters)"


def show(value: Any, limit: int = 200) -> str:
    return clip(json.dumps(value, ensure_ascii=False, default=repr), limit)


def show_call(name: str, args: dict[str, Any] | None) -> str:
    if args is None:
        return f"{name}(…)"
    return f"{name}({', '.join(f'{key}={show(value, 120)}' for key, value in args.items())})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
