"""Keeping credentials out of all that is stored or shown, and putting them back to judge it.

`(hidden NAME)` stands for the whole value of that variable, so an environment that has the value can undo it.
`(hidden part of NAME)` and `(hidden login)` can never be undone.
"""

import hashlib
import html
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

T = TypeVar("T")

_CREDENTIAL_NAME = re.compile(r"KEY$|TOKEN$|SECRET|PASSWORD|PASSWD", re.IGNORECASE)
# Masking a word or a number (PARTITION_KEY=category) would garble ordinary text.
_ORDINARY = re.compile(r".{0,7}|[a-z_]{0,20}|[\d.]+", re.DOTALL)
_FIELD_NAME = re.compile(r"[A-Za-z_]{1,30}")
_IN_LOGIN = r"""(?!\\*["'][,:}\]])[^/\s]"""  # a quote may be in a password, but not one that ends a JSON string
_URL_LOGIN = re.compile(rf"""(?<=://)(?:[^/\s:@"]{{0,200}}:(?:{_IN_LOGIN}){{1,500}}|([^/\s:@"'?#\\]{{1,2000}}))(?=@)""")
_MASK = re.compile(r"\(hidden (part of )?(\w+)\)")
_ESCAPES: tuple[Callable[[str], str], ...] = (
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: repr(text + '"')[1:-2],
    lambda text: quote(text, safe="", errors="replace"),
    lambda text: quote_plus(text, errors="replace"),
    html.escape,
)
# The fields of a stored run that are ours. Runs are paired and cases found by them, so they are never masked.
_STRUCTURE_WORDS = """
adk_judged agent attack blame body by_checks category content contents coverage doubts env_written file fingerprint id
identity imported kind lane mark masked name origin outcomes part rejected replayed_from rerun_outcomes rescored_from
run_id skip stage started_as state_hash status stimulus suite tally tools tools_called totals
"""
_STRUCTURE = frozenset(_STRUCTURE_WORDS.split())
_names: set[str] = set()
_OF_A_HEADER = "header_"
_SHORTEST_HEADER = 6  # masking the 1 of `X-Debug: 1` would garble every report
_headers: dict[str, str] = {}


def conceal(header: str, value: str) -> None:
    """Mask a header's value from now on, even one that reads as a word or a number."""
    if len(value) >= _SHORTEST_HEADER and value not in _headers.values():
        name = _OF_A_HEADER + re.sub(r"\W", "_", header)
        names = (name if number == 1 else f"{name}_{number}" for number in count(1))
        _headers[next(name for name in names if name not in _headers)] = value


def publish(names: Iterable[str]) -> None:
    """The names of suites, folders, tools and arguments. A variable that only holds one of them is no secret."""
    _names.update(names)


def publish_id(name: str) -> None:
    """An id may be made from a case's input, so a credential that is only a part of it stays a secret."""
    if name in _credentials().values():
        _names.add(name)


class Redactor:
    """Masks the environment's credentials, the headers given for a served agent, and logins in URLs.

    `strict` masks even what is also a published name, for text that must not depend on which suites were loaded.
    """

    def __init__(self, *, strict: bool = False) -> None:
        found = {name: value for name, value in _credentials().items() if strict or not _is_published(value)}
        self._masks, self._signs = _masks_of(tuple(sorted(found.items())))
        self._values = found
        self.used: dict[str, str] = {}  # each variable that was masked, and a check on its value

    def __call__(self, text: str) -> str:
        if not self.may_find(text):
            return text
        for form, name, whole in self._masks:
            if form in text:
                text = text.replace(form, f"(hidden {'' if whole else 'part of '}{name})")
                self.used[name] = _check_on(self._values[name])
        return _URL_LOGIN.sub(_masked_login, text)

    def may_find(self, text: str) -> bool:
        """Quick, and true of a text that holds a credential under any number of escapes."""
        return any(sign in text for sign in self._signs) or ("@" in text and "://" in text)

    def data(self, value: T) -> T:
        """A copy with its values masked: of plain data, or of a record of a run."""
        # A trace notes which variables were masked in it. A gap has a `masked` too, which is only a flag.
        if not isinstance(noted := getattr(value, "masked", None), dict):
            return _changed(value, self, self.data)
        before, self.used = self.used, {}
        trace: Any = _changed(value, self, self.data)
        trace.masked, self.used = self.used | noted, before | self.used
        return cast(T, trace)


def unmasked(value: T, checks: Mapping[str, str] | None) -> T:
    """A copy with each mask undone for which this environment has the value.

    `checks` say which variables were masked, and tell if one has another value now. With None, that is not known.
    """
    known = {
        name: text for name, text in _credentials().items() if checks is None or checks.get(name) == _check_on(text)
    }

    def restore(text: str) -> str:
        return _MASK.sub(lambda mask: mask[0] if mask[1] else known.get(mask[2], mask[0]), text)

    def walk(item: Any) -> Any:
        return _changed(item, restore, walk)

    return walk(value)  # type: ignore[no-any-return]


def mask_in(value: Any) -> str | None:
    """The first mask in a text or in plain data."""
    text = value if isinstance(value, str) else json.dumps(value, default=repr)
    return next((mask[0] for mask in _MASK.finditer(text) if _is_ours(mask)), None)


def without_masks(text: str) -> str:
    """So that no check takes a mask's own words for the agent's."""
    return _MASK.sub(lambda mask: "█" if _is_ours(mask) else mask[0], text)


def _masked_login(login: re.Match[str]) -> str:
    """A lone name may be a token, or only the `git` of ssh://git@host."""
    return login[0] if login[1] and _ORDINARY.fullmatch(login[1]) else "(hidden login)"


def _is_ours(mask: re.Match[str]) -> bool:
    return mask[2] == "login" or mask[2].startswith(_OF_A_HEADER) or bool(_CREDENTIAL_NAME.search(mask[2]))


def _changed(value: T, change: Callable[[str], str], walk: Callable[[Any], Any]) -> T:
    result: Any = value
    if isinstance(value, str):
        result = change(value)
    elif isinstance(value, dict):
        # A key is structure if it reads as a field's name. Any other may be a token that a tool files things under.
        keys = (change(key) if isinstance(key, str) and not _FIELD_NAME.fullmatch(key) else key for key in value)
        result = dict(zip(keys, map(walk, value.values()), strict=True))
    elif type(value) in (list, tuple):
        result = type(value)(map(walk, value))  # type: ignore[call-arg, call-overload]
    elif is_dataclass(value) and not isinstance(value, type):
        own = (field.name for field in fields(value) if field.name not in _STRUCTURE)
        result = replace(value, **{name: walk(getattr(value, name)) for name in own})
    return result  # type: ignore[no-any-return]


def _credentials() -> dict[str, str]:
    return _headers | {
        name: value
        for name in _credential_names(tuple(os.environ))
        if not _ORDINARY.fullmatch(value := os.environ[name])
    }


@lru_cache(maxsize=8)
def _credential_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _CREDENTIAL_NAME.search(name)]


def _is_published(value: str) -> bool:
    return any(value in name for name in _names)


@lru_cache(maxsize=8)
def _masks_of(credentials: tuple[tuple[str, str], ...]) -> tuple[list[tuple[str, str, bool]], set[str]]:
    """Each form to look for, longest first, with its variable and whether it is the value itself; and their signs."""
    masks: dict[str, tuple[str, str, bool]] = {}
    signs = set()
    for name, value in credentials:
        lines = (line.strip() for line in re.split(r"\n|\\n", value))
        pieces = (value, value.lower(), value.upper(), *lines)
        for piece in {piece for piece in pieces if piece == value or not _ORDINARY.fullmatch(piece)}:
            signs.add(max(re.findall("[A-Za-z0-9]*", piece), key=len))
            for form in _forms(piece):
                masks.setdefault(form, (form, name, False))
        masks[value] = value, name, True
    return sorted(masks.values(), key=lambda mask: (-len(mask[0]), mask)), signs


def _forms(text: str) -> Iterator[str]:
    for once in (text, *(escape(text) for escape in _ESCAPES)):
        yield from (once, *(escape(once) for escape in _ESCAPES))


def _check_on(value: str) -> str:
    """Enough to notice another value, and too little to find this one."""
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:4]


def as_first_released(text: str) -> str:
    """The masking by which a recording with no `start` has keyed its replies."""
    for name, value in sorted(_credentials().items(), key=lambda item: -len(item[1])):
        for form in (value, json.dumps(value, ensure_ascii=False)[1:-1]):
            text = text.replace(form, f"(hidden {name})")
    return re.sub(r'(?<=://)[^/\s:@"\\]{1,200}:[^/\s@"\\]{1,500}(?=@)', "(hidden login)", text)
