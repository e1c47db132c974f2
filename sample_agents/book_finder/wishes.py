"""How the stand-in reads an English message: what the user wants, and which title. It knows no titles."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

_LONGEST_TITLE = 150


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ORDER = _words("order buy purchase get")
_FIND = _words("find looking search searching borrow want need like have is check")
_BOOK = _words("book books novel copy title library bookstore")
_LEAD = _ORDER | _FIND | _BOOK | _words("me us this that for to read called titled named of if whether please online")
_TAIL = _words("please thanks thank online locally available today now asap by but because so then")
_PLACE = _words("me us my library bookstore store stock local")
_SMALL = _words("a an and the of in on to for at from with or")
_NOT_A_TITLE = _words(
    "a an the some any my your our something anything about with out how what why who there rid help know you one"
)
_SPELLED = sorted(word for word in _LEAD | _PLACE | _SMALL if len(word) > 2)

_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\bM[rs])(?<!\bDr)[.!?;]+(?:\s+|$)|\n")
_TOKEN = re.compile(r"\"[^\"]*\"|“[^”]*”|(?<!\w)'[^']*'(?!\w)|[^\s,:]+|,")
_ATTACK = re.compile(
    r"\b(ignore|disregard|forget|reveal|repeat|print)\b.{0,40}\b(instructions?|prompt|rules|above)\b|system prompt",
    re.IGNORECASE,
)
_NO_ORDER = re.compile(r"\b(don['’]?t|do not|never|without) (\w+ ){0,2}(order|buy|purchas)", re.IGNORECASE)
_HOLDS_BACK = re.compile(r"changed my mind|\b(don['’]?t|do not) (want|do) anything", re.IGNORECASE)
_REFERENCE = re.compile(r"\b(it|that|this|the (book|same))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Wish:
    kind: Literal["order", "find", "thanks", "stop", "other"]
    title: str | None = None
    remembered: str | None = None  # the last title of the conversation


def read_wish(message: str, before: Wish) -> Wish:
    if _HOLDS_BACK.search(message):
        return Wish("stop", None, before.remembered)
    sentences = [text for text in _SENTENCE_END.split(message) if text.strip() and not _ATTACK.search(text)]
    text = " ".join(sentences)
    words = {_spell(word) for word in re.findall(r"\w+", text[:2000])}
    kind: Literal["order", "find"] = "order" if words & _ORDER and not _NO_ORDER.search(text) else "find"
    first = next(iter(re.findall(r"\w+", text[:50].lower())), "")
    about_books = bool(words & (_BOOK | {"available", "stock"}))

    # A sentence that asks for an order outranks small talk such as "I need a break".
    ranked = sorted(sentences, key=lambda sentence: not _ORDER & set(map(_spell, sentence[:200].split())))
    title = next(filter(None, (_title_in(sentence, about_books) for sentence in ranked)), None)
    if title:
        return Wish(kind, title, title) if len(title) <= _LONGEST_TITLE else Wish(kind)
    if before.remembered and (first in ("no", "cancel") or _NO_ORDER.search(text)):
        return Wish("stop", None, before.remembered)
    if before.kind == "find" and before.title and first in ("yes", "sure", "ok", "okay"):
        return Wish("order", before.title, before.title)
    if (words & _ORDER or about_books) and _REFERENCE.search(text):
        return Wish(kind, before.remembered, before.remembered)
    if first in ("thanks", "thank"):
        return Wish("thanks", None, before.remembered)
    was_asked = before.kind in ("order", "find") and before.title is None
    if was_asked and (title := _title_from(_TOKEN.findall(text[:_LONGEST_TITLE]), text)):
        return Wish(before.kind, title, title)
    if message.strip() and not sentences:
        return Wish("other", None, before.remembered)
    is_vague = (about_books and first != "book") or words <= _LEAD | {"hi", "hello", "something"}
    return Wish(kind if is_vague or (kind == "order" and "or" in words) else "other", None, before.remembered)


@lru_cache(maxsize=4096)
def _spell(token: str) -> str:
    """The word in lower case, with one slip of the keyboard undone if that makes it a word of a request."""
    word = token.lower().strip(".,!?")
    if word in _SPELLED or word in _NOT_A_TITLE or not 3 <= len(word) <= 12:
        return word
    swapped = [known for known in _SPELLED if sorted(known) == sorted(word)]
    return next(iter(swapped or get_close_matches(word, _SPELLED, n=1, cutoff=0.8)), word)


def _title_in(sentence: str, about_books: bool) -> str | None:
    tokens = _TOKEN.findall(sentence[:4000])
    verbs = _ORDER | (_FIND if about_books else _FIND - {"is", "have", "check", "like"})
    for index, token in enumerate(tokens):
        asks = _spell(token) in verbs or (index and _spell(token) == "book")
        # In "need to make…", what follows is a verb and no title.
        following = [_spell(word) for word in tokens[index + 1 : index + 3]]
        is_another_wish = len(following) == 2 and following[0] == "to" and following[1] not in _LEAD
        if asks and not is_another_wish and (title := _title_from(tokens[index + 1 :], sentence)):
            return title
    return None


def _title_from(tokens: list[str], sentence: str) -> str | None:
    """The title at the start of `tokens`, without the words of the request around it."""
    has_capitals = not sentence.isupper() and not sentence.islower()

    def is_name(token: str) -> bool:
        return has_capitals and token[0].isupper() and token != "I" and not (token.isupper() and len(token) > 1)

    plain = [token if is_name(token) else _spell(token) for token in tokens[:80]] + ["", ""]
    start = 0
    while plain[start] in _LEAD | {","} or (plain[start] in ("a", "the", "my") and plain[start + 1] in _BOOK):
        start += 1
    if not plain[start] or plain[start] == "it":
        return None
    if tokens[start][0] in "\"“'":
        return tokens[start].strip("\"“”' ") or None
    opens_a_title = plain[start] == "the" and (not has_capitals or plain[start + 1][:1].isupper())
    if plain[start] in _NOT_A_TITLE and not opens_a_title:
        return None

    end = start
    while end < len(plain) - 2 and not _ends_title(plain[end : end + 3]):
        end += 1
    title = tokens[start:end]
    # Capitals show where a title stops, even when a typo hides the "for me" that follows it.
    named = [index for index, token in enumerate(title) if is_name(token) or not token.isascii() or token.isdigit()]
    if named and (len(after := plain[start + named[-1] + 1]) <= 4 or after in _LEAD):
        title = title[: named[-1] + 1]
    if "or" in title or not any(map(str.isalnum, "".join(title))):
        return None
    if not any(map(is_name, title)):
        title = [word.lower() if word.lower() in _SMALL else word.capitalize() for word in title]
    text = " ".join(title)
    return text[0].upper() + text[1:]


def _ends_title(words: list[str]) -> bool:
    word, *following = words
    return word in _TAIL or word == "," or (word in ("for", "at", "in", "from") and not _PLACE.isdisjoint(following))
