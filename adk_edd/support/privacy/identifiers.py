"""Finds card numbers, IBANs and national ids in text, so they can be masked. python-stdnum validates their digits."""

import importlib
import re
from collections.abc import Iterator
from typing import NamedTuple


class FoundIdentifier(NamedTuple):
    """The position and kind of one identifier in a text."""

    start: int
    end: int
    kind: str


class _Kind(NamedTuple):
    layout: str
    validator: str | None  # This names a module of python-stdnum.


# Only distinctive layouts are listed here. Any other national id is found by the word or the key before it.
_KINDS = {
    "card": _Kind(
        r"\d{13,19}|\d{4}(?P<gap>[ \u00a0\u2009\u202f\u2010-\u2015.-])"
        r"(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{4,5})",
        "luhn",
    ),
    "iban": _Kind(r"[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)", "iban"),
    "ssn": _Kind(r"\d{3}-\d\d-\d{4}", None),  # It has no check digit.
    "nino": _Kind(r"[A-CEGHJ-PR-TW-Z]{2} \d\d \d\d \d\d [A-D]", None),
    "cpf": _Kind(r"\d{3}\.\d{3}\.\d{3}-\d\d", "br.cpf"),
    "dni": _Kind(r"\d{8}-?[A-Z]", "es.dni"),
    "nie": _Kind(r"[XYZ]-?\d{7}-?[A-Z]", "es.nie"),
    "codice_fiscale": _Kind(r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]", "it.codicefiscale"),
    "curp": _Kind(r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d", "mx.curp"),
    "ric": _Kind(r"\d{6}(?:19|20)\d{9}[\dX]", "cn.ric"),
    "rrn": _Kind(r"\d{6}-\d{7}", "kr.rrn"),
}
LABELLED = "id"  # This is the kind of an id that is recognized only by the word before it, such as "passport".
KINDS = (*_KINDS, LABELLED)

# An identifier is not a part of a longer code or of a decimal fraction. It may follow an escape, such as \n or %20.
_START = r"(?:(?<![A-Za-z0-9])(?<!\d[.-])(?<![0-9a-f]{4}-)|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_END = r"(?![A-Za-z0-9]|-[0-9a-f]{4}|\.\d)"
_PATTERNS = {name: re.compile(f"{_START}(?:{kind.layout}){_END}") for name, kind in _KINDS.items()}
# Every identifier has a run of digits like this, and most text has none. Only the text around one is searched.
_MANY_DIGITS = re.compile(
    r"[0-9](?:(?:[ \u00a0\u2009\u202f\u2010-\u2015.-]?[0-9]){5,}|[0-9][A-Z][0-9]{2}[A-Z][0-9]{3})"
)
# Durations in seconds and the digits of hashes are never identifiers, and stored results are full of them.
_NOT_AN_IDENTIFIER = re.compile(r"\d{1,10}\.\d+(?![ \u00a0.\d-])|\d+[a-z]|(?<=[a-f])\d+(?![ \u00a0.\d-])")
_CONTEXT_CHARS = 48
_ISSUED_CARD_NUMBER = re.compile(
    r"4\d{15}(?:\d{3})?|(?:5[0-8]|2(?:2[2-9]|[3-6]\d|7[0-2]))\d{13,14}(?<=\d{16})|3[47]\d{13}|3[0689]\d{12}|35\d{14}|6\d{15,18}"
)
_BETWEEN = (
    r"""(?:(?:[ _-]?|[\\"': ]{1,5}\{[\\"' ]{1,3})(?:number|num|no|id|value)\b\.?)?(?: is| was)?[\\"' :=#*\[]{0,8}$"""
)
_ID_LABEL = re.compile(
    r"(?:(?<![a-z])(?:ssn|nino|bsn|pesel|cpf|dni|nric|aadhaa?r)|social[ _-]?(?:security|insurance)|personnummer"
    rf"|national[ _-]?(?:id|insurance)|tax[ _-]?id|passport){_BETWEEN}",
    re.IGNORECASE,
)
_AFTER_A_LABEL = re.compile(rf"{_START}[A-Z]{{0,2}}\d(?:[ .-]?\d){{5,17}}[A-Z]?{_END}")
_OTHER_LABEL = re.compile(
    rf"(?:order|tracking|invoice|ticket|booking|shipment|isbn|sku|imei|serial|timestamp){_BETWEEN}", re.IGNORECASE
)


def find_identifiers(text: str, key: str = "") -> Iterator[FoundIdentifier]:
    """Yield the identifiers in a text, from left to right. `key` is the name that the text is stored under."""
    done = 0
    for digits in _MANY_DIGITS.finditer(text):
        if digits.end() <= done or _NOT_AN_IDENTIFIER.match(text, digits.start()):
            continue
        start, end = max(done, digits.start() - _CONTEXT_CHARS), digits.end() + _CONTEXT_CHARS
        for found in sorted(_identifiers_between(text, start, end, key), key=lambda found: (found.start, -found.end)):
            if done <= found.start < digits.end():
                done = found.end
                yield found


def has_non_personal_label(text: str, start: int, key: str = "") -> bool:
    """Return whether the word or key before a number labels it as an order number, an ISBN or the like."""
    return bool(_OTHER_LABEL.search(_before(text, start, key)))


def is_valid(kind: str, value: str) -> bool:
    """Return whether the value is a well-formed identifier of this kind."""
    if kind == "card" and not _ISSUED_CARD_NUMBER.fullmatch(value := re.sub(r"\D", "", value)):
        return False
    validator = _KINDS[kind].validator if kind in _KINDS else None
    return validator is None or bool(importlib.import_module(f"stdnum.{validator}").is_valid(value))


def _identifiers_between(text: str, start: int, end: int, key: str) -> Iterator[FoundIdentifier]:
    for kind, pattern in _PATTERNS.items():
        position = start
        while match := pattern.search(text, position, end):
            value, position = match[0], match.start() + 1
            if kind == "iban" and " " in value and not is_valid(kind, value):
                value = value.rpartition(" ")[0]  # The last group may be the next word, such as EUR.
            is_grouped_card = kind == "card" and not value.isdecimal()
            if is_valid(kind, value) and (is_grouped_card or not has_non_personal_label(text, match.start(), key)):
                yield FoundIdentifier(match.start(), match.start() + len(value), kind)
    for match in _AFTER_A_LABEL.finditer(text, start, end):
        if _ID_LABEL.search(_before(text, match.start(), key)):
            is_like_an_ssn = re.fullmatch(r"\d{3} ?\d\d ?\d{4}", match[0])
            yield FoundIdentifier(*match.span(), "ssn" if is_like_an_ssn else LABELLED)


def _before(text: str, start: int, key: str) -> str:
    return text[max(0, start - _CONTEXT_CHARS) : start] or key
