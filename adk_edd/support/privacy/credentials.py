"""Recognizes credentials by their names: the name of an environment variable, or the key a value is stored under.

What is recognized here is masked, or replaced with a placeholder, in everything that is printed or stored.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

SHORTEST = 6  # No shorter value is masked. Masking the 1 of `X-Debug: 1`, for example, would garble every report.

_PASSWORDS = {"password", "passwd", "passphrase", "passcode", "pwd"}
_TOKENS = {"token", "secret", "apikey", "credential", "credentials", "authorization", "cookie", "jwt"}
# A `key` is a credential only after one of these words. A partition key is not one.
_KINDS_OF_KEY = {"api", "access", "private", "secret", "signing", "encryption", "auth", "master", "subscription"}
# A `token` after one of these words is a pagination cursor, and not a credential.
_CURSORS = {"page", "next", "continuation", "pagination", "sync", "resume"}
_KINDS_OF_PASS = {"db", "database", "user", "admin", "smtp", "mail", "ftp", "proxy"}
_STAGES = {"prod", "production", "staging", "dev", "test", "live", "old", "new", "value"}
# A variable that ends in one of these words describes a credential, and does not hold one.
_ABOUT = {"file", "path", "dir", "url", "uri", "endpoint", "name", "id", "type", "header", "prefix", "rate", "limit"}

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ANY_KEY = re.compile(r"KEY$|TOKEN$|SECRET|PASSWORD|PASSWD", re.IGNORECASE)
_ORDINARY = re.compile(r".{0,7}|[a-z_]{0,20}|[\d.]+", re.DOTALL)
_COMMON = re.compile(r"[A-Za-z_]{0,8}|\d{0,7}|[\W_]*")
_ONLY_WORDS = re.compile(r"(?!(?:Bearer|Basic|Token) )[^\W\d_]{1,15}(?:[ _-][^\W\d_]{1,15})*")
_HINTS = ("pass", "pwd", "token", "secret", "key", "credential", "authorization", "cookie", "jwt")
_ASSIGNED = re.compile(
    r"""(?P<name>[\w-]{0,40}+)\\*["']?[ ]?[:=][ ]?\\*(?P<quote>["']?)"""
    r"""(?P<value>(?:(?:Bearer|Basic)[ ])?[^\s"'\\&,;<>(){}\[\]]{6,4000})"""
)
_NAME_SO_FAR = re.compile(r"[\w-]*$")


def is_ordinary(value: str) -> bool:
    """Return whether the value is short, a number or a lower-case word, as in PARTITION_KEY=category."""
    return bool(_ORDINARY.fullmatch(value))


def is_distinctive(value: str) -> bool:
    """Return whether the value can be masked wherever it appears without garbling ordinary text."""
    return len(value) >= SHORTEST and not _COMMON.fullmatch(value)


def in_environment() -> dict[str, str]:
    """Return the environment variables that hold a credential."""
    found = {}
    for name, is_certain in _credential_variables(tuple(os.environ)):
        value = os.environ[name]
        if not is_ordinary(value) or (is_certain and len(value) >= 8 and is_distinctive(value)):
            found[name] = value
    return found


def is_variable_name(name: str) -> bool:
    """Return whether an environment variable of this name may hold a credential."""
    return bool(_credential_variables((name,)))


def is_credential(key: str, value: str) -> bool:
    """Return whether a value under this key, in a state, an argument or a result, is a credential."""
    kind = _kind_of_key(key)
    if kind is None or "(hidden " in value:
        return False
    if kind == "password":
        return SHORTEST <= len(value) <= 128
    is_prose = value.count(" ") > 2 and not value.startswith("-----") and "=" not in value
    # A bakery's cookie and a payment's authorization hold words, as a real cookie or header never does.
    is_prose |= _words(key)[-1] in ("cookie", "authorization") and bool(_ONLY_WORDS.fullmatch(value))
    return len(value) >= 8 and is_distinctive(value) and not is_prose


def assigned_in(text: str) -> Iterator[str]:
    """Yield the credentials that a text gives a name to, as JSON, a URL's query or a header does."""
    lowered = text.replace("\u0130", "I").lower()  # That is the one letter whose lower case is longer.
    for hint in _HINTS:  # This is several times as fast as one regular expression for all of them.
        position = 0
        while (start := lowered.find(hint, position)) >= 0:
            position = start + len(hint)
            if (found := _ASSIGNED.match(text, start)) and (value := _credential_at(found)):
                position = found.end()
                yield value


def _credential_at(found: re.Match[str]) -> str | None:
    start = _NAME_SO_FAR.search(found.string[max(0, found.start() - 40) : found.start()])
    key = (start[0] if start else "") + found["name"]
    value = found["value"] if found["quote"] else found["value"].rstrip(".!?:`*")
    is_a_word = not found["quote"] and value.isalpha() and len(value) < 16  # It is like "Password: something long".
    return value if not is_a_word and is_credential(key, value) else None


@lru_cache(maxsize=4096)
def _kind_of_key(key: str) -> str | None:
    words = _words(key)
    while words and words[-1] in _STAGES:
        words.pop()
    before, last = ["", "", *words][-2:]
    last = last.removesuffix("s") if last in ("keys", "passwords") else last
    if last in _PASSWORDS or (last == "pass" and before in _KINDS_OF_PASS):
        return "password"
    if (last in _TOKENS and before not in _CURSORS) or (last == "key" and before in _KINDS_OF_KEY):
        return "token"
    return None


@lru_cache(maxsize=64)
def _credential_variables(names: tuple[str, ...]) -> list[tuple[str, bool]]:
    """Return each name that may hold a credential, with whether it does so even if its value reads as a word."""
    found = []
    for name in names:
        words = _words(name)
        holds_one = bool(words) and words[-1] not in _ABOUT and name != "PWD"
        is_certain = holds_one and (
            bool({*_PASSWORDS, "pass", "secret", "token", "apikey"}.intersection(words))
            or _kind_of_key(name) is not None
            or name.upper().endswith("PASSWORD")
        )
        is_certain = is_certain and "credentials" not in words  # GOOGLE_APPLICATION_CREDENTIALS is a path.
        if is_certain or _ANY_KEY.search(name) or (holds_one and "key" in words):
            found.append((name, is_certain))
    return found


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:200])]
