"""Redacts private data from everything that is stored or shown, and restores it when a check needs the real value.

A mask is the placeholder that replaces a value. `(hidden NAME)` replaces the whole value of that environment variable,
so it can be undone wherever the variable is set. `(hidden part of NAME)` and `(hidden login)` can never be undone.
`private_values.py` has the masks for card numbers, national ids and the credentials in a conversation.

A served agent is one reached over HTTP. A trace is the record of what an agent did, and a stored result holds its
traces in `runs` and `reruns`. A replay runs from saved model replies, which it finds by hashes of masked text.
"""

import hashlib
import html
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

from adk_edd.support.privacy import credentials, private_values
from adk_edd.support.privacy.rewriting import rewritten

T = TypeVar("T")

_IN_LOGIN = r"""(?!\\*["'][,:}\]])[^/\s]"""  # A password may contain a quote, but not one that ends a JSON string.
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
# These fields of a stored run are written by adk-edd itself. They are used to match runs and find cases, so they are
# never masked.
_STRUCTURE_WORDS = """
adk_judged agent attack blame body by_checks category content contents coverage doubts env_written file fingerprint id
identity imported kind lane mark masked name origin outcomes part rejected replayed_from rerun_outcomes rescored_from
run_id skip stage started_as state_hash status stimulus suite tally tools tools_called totals
"""
UNMASKED_FIELDS = frozenset(_STRUCTURE_WORDS.split())
# These fields of a trace are keyed by the names of agents and tools, which say nothing about their values.
_KEYED_BY_NAME = UNMASKED_FIELDS | {"instructions", "schemas"}
_public_names: set[str] = set()
_HEADER_PREFIX = "header_"
_headers: dict[str, str] = {}


def register_secret_header(header: str, value: str) -> None:
    """Mask a header's value from now on, even one that reads as a word or a number."""
    if len(value) >= credentials.SHORTEST and value not in _headers.values():
        name = _HEADER_PREFIX + re.sub(r"\W", "_", header)
        names = (name if number == 1 else f"{name}_{number}" for number in count(1))
        _headers[next(name for name in names if name not in _headers)] = value


def register_public_names(names: Iterable[str]) -> None:
    """Register names of suites, folders, tools and arguments as public. A variable that holds one is not masked."""
    _public_names.update(names)


def register_public_id(name: str) -> None:
    """Register a case id as public, but only if it equals the whole value of a credential variable.

    An id may be made from a case's input, so a credential that is only a part of the id must stay masked.
    """
    if name in known_credentials().values():
        _public_names.add(name)


def learn_credentials(record: Any) -> None:
    """Note what a trace has under credential-like keys, so that it is masked wherever else it is quoted."""
    private_values.learn(record, _KEYED_BY_NAME)


class Redactor:
    """Masks credentials, card numbers and national ids in what is about to be shown or stored.

    With `private=False` it masks only the credentials that come from outside the conversation: the environment's, the
    headers given for a served agent, and logins in URLs. That is for a copy of what a suite's author wrote.

    `strict` is for text that must not depend on which suites were loaded or which cases ran, such as a judge's prompt.
    It implies `private=False`, and masks a credential even if it is also a published name.

    With `only`, no other variable is masked. A replay must mask exactly what its recording did, to get the same keys.
    """

    def __init__(self, *, strict: bool = False, private: bool = True, only: Collection[str] | None = None) -> None:
        found = {name: value for name, value in known_credentials().items() if strict or not _is_published(value)}
        if only is not None:
            found = {name: value for name, value in found.items() if name in only}
        self._masks, self._search_hints = _masks_of(tuple(sorted(found.items())))
        self._values = found
        self._private = private_values.PrivateValues() if private and not strict else None
        self.used: dict[str, str] = {}  # This maps each variable that was masked to a checksum of its value.

    def __call__(self, text: str) -> str:
        text = self._without_credentials(text)
        return self._private.text(text) if self._private else text

    def may_find(self, text: str) -> bool:
        """Return whether a text may hold something to mask, however it is escaped. This is a quick pre-check."""
        return self._may_hold_a_credential(text) or bool(self._private and private_values.may_hold_private_value(text))

    def data(self, value: T) -> T:
        """Return plain data, or the record of a run, with its values masked."""
        if self._private:
            learn_credentials(value)
        if hasattr(value, "reruns"):  # The result of a case holds traces, and each notes what was masked in it.
            record: Any = value
            traces = {name: list(map(self._trace, getattr(record, name))) for name in ("runs", "reruns")}
            return cast(T, replace(rewritten(record, self._value, {*UNMASKED_FIELDS, *traces}), **traces))
        if isinstance(getattr(value, "masked", None), dict):
            return cast(T, self._trace(value))
        return rewritten(value, self._value, UNMASKED_FIELDS)

    def _trace(self, trace: Any) -> Any:
        before, self.used = self.used, {}
        if self._private:
            self._private.used = {}
        masked = rewritten(trace, self._value, _KEYED_BY_NAME)
        by_name = {
            field: rewritten(getattr(trace, field), lambda item, key: self._value(item, ""))
            for field in ("instructions", "schemas")
        }
        noted = self.used | (self._private.used if self._private else {}) | trace.masked
        self.used = before | self.used
        return replace(masked, masked=noted, **by_name)

    def _value(self, value: str | int, key: str) -> str | int:
        value = self._without_credentials(value) if isinstance(value, str) else value
        return self._private.value(value, key) if self._private else value

    def _without_credentials(self, text: str) -> str:
        if not self._may_hold_a_credential(text):
            return text
        for form, name, whole in self._masks:
            if form in text:
                text = text.replace(form, f"(hidden {'' if whole else 'part of '}{name})")
                self.used[name] = _checksum(self._values[name])
        return _URL_LOGIN.sub(_masked_login, text)

    def _may_hold_a_credential(self, text: str) -> bool:
        return any(hint in text for hint in self._search_hints) or ("@" in text and "://" in text)


def unmasked(value: T, checks: Mapping[str, str] | None, case: Any = None) -> T:
    """Return the value with each mask undone for which this environment, or the case, has the original.

    `checks` maps what was masked to a checksum, which shows whether a variable has changed. None means unknown.
    """
    known = {
        name: text
        for name, text in known_credentials().items()
        if checks is None or checks.get(name) == _checksum(text)
    }

    def restore(item: str | int, key: str) -> str | int:
        if not isinstance(item, str):
            return item
        return _MASK.sub(lambda mask: mask[0] if mask[1] else known.get(mask[2], mask[0]), item)

    value = rewritten(value, restore, UNMASKED_FIELDS)
    return private_values.restored(value, checks, case, UNMASKED_FIELDS) if checks and case is not None else value


def find_mask(value: Any) -> str | None:
    """Return the first mask found in a text or in plain data, or None if there is none."""
    text = value if isinstance(value, str) else json.dumps(value, default=repr, ensure_ascii=False)
    if private := private_values.MASK.search(text):
        return private[0]
    return next((mask[0] for mask in _MASK.finditer(text) if _is_real_mask(mask)), None)


def without_masks(text: str) -> str:
    """Replace each mask by a block, so that no check takes a mask's own words for the agent's."""
    return _MASK.sub(lambda mask: "█" if _is_real_mask(mask) else mask[0], private_values.MASK.sub("█", text))


def _masked_login(login: re.Match[str]) -> str:
    """Return the mask for a URL's login. A lone user name may be a token, but one like `git` in git@host is kept."""
    return login[0] if login[1] and credentials.is_ordinary(login[1]) else "(hidden login)"


def _is_real_mask(mask: re.Match[str]) -> bool:
    return mask[2] == "login" or mask[2].startswith(_HEADER_PREFIX) or credentials.is_variable_name(mask[2])


def known_credentials() -> dict[str, str]:
    """Return the values to mask by their names: the environment's credentials and a served agent's headers."""
    return _headers | credentials.in_environment()


def _is_published(value: str) -> bool:
    return any(value in name for name in _public_names)


@lru_cache(maxsize=8)
def _masks_of(variables: tuple[tuple[str, str], ...]) -> tuple[list[tuple[str, str, bool]], set[str]]:
    """Return the strings to search for, longest first, and substrings that allow a quick pre-check for them.

    Each string comes with its variable's name, and with whether it is the variable's exact value.
    """
    masks: dict[str, tuple[str, str, bool]] = {}
    search_hints = set()
    for name, value in variables:
        lines = (line.strip() for line in re.split(r"\n|\\n", value))
        pieces = (value, value.lower(), value.upper(), *lines)
        for piece in {piece for piece in pieces if piece == value or not credentials.is_ordinary(piece)}:
            search_hints.add(max(re.findall("[A-Za-z0-9]*", piece), key=len))
            for form in _escaped_forms(piece):
                masks.setdefault(form, (form, name, False))
        masks[value] = value, name, True
    return sorted(masks.values(), key=lambda mask: (-len(mask[0]), mask)), search_hints


def _escaped_forms(text: str) -> Iterator[str]:
    for once in (text, *(escape(text) for escape in _ESCAPES)):
        yield from (once, *(escape(once) for escape in _ESCAPES))


def _checksum(value: str) -> str:
    """Return a hash that is long enough to notice a changed value, and too short to reveal the value."""
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:4]
