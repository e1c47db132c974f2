"""Decides whether an unknown name is a typo of a known one, for "did you mean" errors."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import combinations

# One typo is tolerated in names of 3 letters or more, and two typos in names of 10 letters or more.
_ONE_TYPO_MIN_LENGTH, _TWO_TYPOS_MIN_LENGTH = 3, 10
_LONGEST = 100  # A longer text is data rather than a name, such as a key in a tool's result.
_QUALIFIER = re.compile(r"[.:/]|__")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W_A-Z]+|[A-Z][^\W_A-Z]*")


def likely_meant(name: str, real_names: Iterable[str], *, or_shortened: bool = True) -> str | None:
    """Return the real name that `name` is probably a mistake for, or None if it is real or unlike them all.

    `cancel_ordr`, `cancelOrder`, `order_cancel` and `shop.cancel_order` are mistakes for `cancel_order`, and
    `drop_table` is not. With `or_shortened`, so is `cancel`, which
    lacks the start or the end of the real name.
    """
    candidates = set(real_names)
    if name in candidates:
        return None
    close = [real for real in candidates if _is_misspelled(name, real) or (or_shortened and _is_shortened(name, real))]
    close += candidates.intersection(_QUALIFIER.split(name)[-1:])
    return max(sorted(close), key=lambda real: SequenceMatcher(None, name, real).ratio(), default=None)


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def _is_shortened(name: str, real: str) -> bool:
    words, real_words = _words(name), _words(real)
    return bool(words) and words in (real_words[: len(words)], real_words[-len(words) :])


@lru_cache(maxsize=65536)
def _is_misspelled(name: str, real: str) -> bool:
    words, real_words = _words(name), _words(real)
    letters, real_letters = "".join(words), "".join(real_words)
    longer = max(len(letters), len(real_letters))
    typos = (longer >= _ONE_TYPO_MIN_LENGTH) + (longer >= _TWO_TYPOS_MIN_LENGTH)
    if not (letters and real_letters) or longer > _LONGEST or abs(len(letters) - len(real_letters)) > typos:
        return False
    # A letter that was added, dropped, changed or moved leaves both names the same once it is taken out.
    return sorted(words) == sorted(real_words) or not _with_letters_deleted(letters, typos).isdisjoint(
        _with_letters_deleted(real_letters, typos)
    )


def _with_letters_deleted(text: str, most: int) -> set[str]:
    """Return every text that is left when up to `most` letters are taken out."""
    lengths = range(max(len(text) - most, 1), len(text) + 1)
    return {"".join(kept) for length in lengths for kept in combinations(text, length)}
