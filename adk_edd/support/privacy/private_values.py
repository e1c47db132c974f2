"""Masks private values inside a conversation: card numbers, national ids, and values under keys like `password`.

A mask gives the kind of value, a few digits of its hash and its layout: `(hidden card 3f9a ####-####-####-####)`.
That is enough to tell two values apart, and to restore a value from a test case that contains it.
"""

import hashlib
import json
import re
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from adk_edd.support.privacy import credentials
from adk_edd.support.privacy.identifiers import KINDS, find_identifiers
from adk_edd.support.privacy.rewriting import rewritten, values_in

T = TypeVar("T")

SECRET = "secret"  # This is the kind of a value that is a credential, as opposed to a card number or an id.
# This matches one mask.
MASK = re.compile(
    rf"\(hidden (?P<label>(?P<kind>{'|'.join([*KINDS, SECRET])}) [0-9a-f]{{4,8}})"
    r"(?: (?P<layout>[#A][#A \u00a0\u2009\u202f\u2010-\u2015.-]*[#A]))?(?P<number>, a number)?\)"
)
_WORD = re.compile(r"\\[nrt]|%[0-9A-F]{2}|([A-Za-z0-9]+)")
# These are the credentials seen so far. They are indexed by their longest word, so a search takes one pass over a text.
_seen: dict[str, set[str]] = {}


def learn(value: Any, skip: Container[str] = ()) -> None:
    """Note the credentials in this data, so that they are masked from now on wherever else they appear."""
    for text, key in values_in(value, skip):
        if key and credentials.is_credential(key, text):
            _remember(text)
        if len(text) > credentials.SHORTEST and (":" in text or "=" in text):
            for secret in credentials.assigned_in(text):
                _remember(secret)


def forget() -> None:
    """Forget the credentials that were learned."""
    _seen.clear()


def label_of(kind: str, value: str) -> str:
    """Return the kind and the hash of a mask. The hash is short, so that a great many values share it."""
    if kind != SECRET:
        value = _characters(value)
    length = 8 if kind == SECRET and len(value) >= 16 else 4
    return f"{kind} {hashlib.sha256(value.encode(errors='replace')).hexdigest()[:length]}"


def apply_layout(characters: str, layout: str) -> str:
    """Put letters and digits into the places that a mask's layout has for them."""
    rest = iter(characters)
    return re.sub("[#A]", lambda place: next(rest, ""), layout)


def may_hold_private_value(text: str) -> bool:
    """Return whether a text, or data that was dumped as JSON, may hold a private value."""
    return any(find_identifiers(text)) or any(credentials.assigned_in(text)) or bool(_seen_in(text))


class PrivateValues:
    """Replaces private values with masks. With `only`, it masks just the values with those labels.

    A label is a mask's kind and hash. A replay passes the labels that its recording has.
    """

    def __init__(self, only: Iterable[str] | None = None) -> None:
        self._only = None if only is None else {label for label in only if MASK.fullmatch(f"(hidden {label})")}
        self.used: dict[str, str] = {}  # The keys are the labels of the masks that were made.

    def data(self, value: T) -> T:
        """Return plain data with its private values masked."""
        if self._only is not None and not self._only:
            return value
        learn(value)
        return rewritten(value, self.value)

    def value(self, value: str | int, key: str = "") -> str | int:
        """Mask one text or number, which is stored under `key`."""
        text = str(value)
        if len(text) < credentials.SHORTEST:
            return value
        masked = self._mask(SECRET, text) if key and credentials.is_credential(key, text) else text
        masked = self.text(text, key) if masked == text else masked
        if isinstance(value, str):
            return masked
        return f"{masked[:-1]}, a number)" if MASK.fullmatch(masked) else value

    def text(self, text: str, key: str = "") -> str:
        """Mask the private values in a text."""
        for secret in credentials.assigned_in(text):
            _remember(secret)
        # A replay never sees these secrets under their keys, because the recording holds only their masks.
        if self._only:
            for secret in (word for word in _words_in(text) if label_of(SECRET, word) in self._only):
                _remember(secret)
        for secret in _seen_in(text):
            text = self._mask_secret(secret, text)
        pieces, done = [], 0
        for start, end, kind in find_identifiers(text, key):
            pieces += [text[done:start], self._mask(kind, text[start:end])]
            done = end
        return "".join([*pieces, text[done:]]) if pieces else text

    def _mask_secret(self, secret: str, text: str) -> str:
        for form in dict.fromkeys(
            [secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret, safe="", errors="replace")]
        ):
            if form in text and (mask := self._mask(SECRET, secret)) != secret:
                # A number is masked only where it stands alone, and not among the digits of another.
                pattern = rf"(?<![\d.]){form}(?!\.?\d)" if form.isdecimal() else re.escape(form)
                text = re.sub(pattern, mask if form == secret else "(hidden part of secret)", text)
        return text

    def _mask(self, kind: str, value: str) -> str:
        label = label_of(kind, value)
        if self._only is not None and label not in self._only:
            return value
        self.used[label] = ""
        layout = "" if kind == SECRET else " " + re.sub(r"\d", "#", re.sub("[A-Z]", "A", value))
        return f"(hidden {label}{layout})"


def restored(value: T, labels: Container[str] | None, source: Any, skip: Container[str] = ()) -> T:
    """Undo each of these masks whose value is somewhere in `source`, such as a test card that a case gives.

    `labels` are those of the masks that we made, as other text may only look like one. With None, any is undone.
    """
    known: dict[str, set[str]] = {}

    def original(mask: re.Match[str]) -> str:
        if labels is not None and mask["label"] not in labels:
            return mask[0]
        if not known:
            known.update(_by_label(source))
        found = known.get(mask["label"], set())
        if len(found) != 1:
            return mask[0]
        return apply_layout(min(found), mask["layout"]) if mask["layout"] else min(found)

    return rewritten(value, lambda item, key: with_masks_replaced(item, original), skip)


def mask_independent_key(text: str) -> str:
    """Return a form of the text for look-ups, which is the same whether or not its private values were masked."""
    return re.sub(f'"?{MASK.pattern}"?', r"(\g<label>)", PrivateValues().text(text))


def with_masks_replaced(item: str | int, replacement: Callable[[re.Match[str]], str]) -> str | int:
    """Replace each mask in a text by what `replacement` makes of its match. A number becomes a number again."""
    if not isinstance(item, str) or "(hidden " not in item:
        return item
    text = MASK.sub(replacement, item)
    whole = MASK.fullmatch(item)
    return int(text) if whole and whole["number"] and text.isdecimal() else text


def _by_label(source: Any) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {"": set()}
    for text, key in values_in(source):
        candidates = [(kind, _characters(text[start:end])) for start, end, kind in find_identifiers(text, key)]
        for word in {text, *_words_in(text)}:
            candidates.append((SECRET, word))
            # The label that shows its kind, such as "SSN", may appear only in the conversation.
            if any(map(str.isdecimal, word)):
                candidates += [(kind, _characters(word)) for kind in ("ssn", "id")]
        for kind, candidate in candidates:
            found.setdefault(label_of(kind, candidate), set()).add(candidate)
    return found


def _words_in(text: str) -> Iterator[str]:
    for word in {*text.split(), *re.split(r"""[\s"'`\\,;=&()]+""", text)}:
        for form in {word, word.rstrip(".,;"), word.strip(".,;:!?\"'`()")}:
            if len(form) >= credentials.SHORTEST:
                yield form


def _remember(secret: str) -> None:
    for value in {secret, re.sub("^(Bearer|Basic) ", "", secret)}:
        if credentials.is_distinctive(value) and (word := max(_WORD.findall(value), key=len, default="")):
            _seen.setdefault(word, set()).add(value)


def _seen_in(text: str) -> list[str]:
    """Return the learned credentials that the text may hold, with the longest first."""
    if not _seen:
        return []
    secrets = {secret for word in _seen.keys() & _WORD.findall(text) for secret in _seen[word]}
    return sorted(secrets, key=lambda secret: (-len(secret), secret))


def _characters(value: str) -> str:
    return re.sub(r"[\W_]", "", value)
