"""Showing other people's text safely."""

import json
import os
import re
from typing import Any

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CREDENTIAL_NAME = re.compile(r"KEY$|TOKEN$|SECRET|PASSWORD|PASSWD", re.IGNORECASE)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s:@\"\\]{1,200}:[^/\s@\"\\]{1,500}(?=@)")
_SHORTEST_CREDENTIAL = 8  # masking "none" or "true" would garble ordinary text


def inert(text: str) -> str:
    """Spell out the characters that would drive a terminal or break an XML file."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def clip(text: str, limit: int = 300) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit} more characters)"


def show(value: Any, limit: int = 200) -> str:
    return clip(json.dumps(value, ensure_ascii=False, default=repr), limit)


def show_call(name: str, args: dict[str, Any] | None) -> str:
    if args is None:
        return f"{name}(…)"
    return f"{name}({', '.join(f'{key}={show(value, 120)}' for key, value in args.items())})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Redactor:
    """Masks the environment's credentials, and logins in URLs, in text or in serialised JSON."""

    def __init__(self) -> None:
        self._masks = {
            form: f"[{name}]"
            for name, value in sorted(os.environ.items(), key=lambda item: -len(item[1]))
            if len(value) >= _SHORTEST_CREDENTIAL and not value.isdigit() and _CREDENTIAL_NAME.search(name)
            for form in (value, json.dumps(value, ensure_ascii=False)[1:-1])
        }

    def __call__(self, text: str) -> str:
        for secret, mask in self._masks.items():
            text = text.replace(secret, mask)
        return _URL_LOGIN.sub("[login]", text) if "@" in text else text
