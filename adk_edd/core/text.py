"""Showing other people's text safely."""

import json
import os
import re
from typing import Any

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CREDENTIAL_NAME = re.compile(r"KEY$|TOKEN$|SECRET|PASSWORD|PASSWD", re.IGNORECASE)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s:@\"\\]{1,200}:[^/\s@\"\\]{1,500}(?=@)")
# Masking a word or a number (PARTITION_KEY=category) would garble ordinary text, and our own files.
_ORDINARY = re.compile(r".{0,7}|[a-z_]{0,20}|[\d.]+", re.DOTALL)
_MASK = re.compile(r"\(hidden (\w+)\)")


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


def unmasked(text: str) -> str:
    """A stored text as it was said, as far as this environment knows the credentials that were masked in it."""
    return _MASK.sub(lambda m: os.environ.get(m[1], m[0]) if _CREDENTIAL_NAME.search(m[1]) else m[0], text)


def mask_in(text: str) -> str | None:
    return next((m[0] for m in _MASK.finditer(text) if m[1] == "login" or _CREDENTIAL_NAME.search(m[1])), None)


class Redactor:
    """Masks the environment's credentials, and logins in URLs, in text or in serialised JSON."""

    def __init__(self) -> None:
        self._masks = {
            form: f"(hidden {name})"
            for name, value in sorted(os.environ.items(), key=lambda item: -len(item[1]))
            if _CREDENTIAL_NAME.search(name) and not _ORDINARY.fullmatch(value)
            for form in (value, json.dumps(value, ensure_ascii=False)[1:-1])
        }

    def __call__(self, text: str) -> str:
        for secret, mask in self._masks.items():
            text = text.replace(secret, mask)
        return _URL_LOGIN.sub("(hidden login)", text) if "@" in text else text
