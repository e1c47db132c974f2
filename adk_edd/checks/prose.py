"""Normalising a model's text to what a reader sees: plain quotes and dashes, no Markdown, nothing invisible.

Every function here takes linear time.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

import regex

_PLAIN = {
    "'": "‘’‚‛′‵ʼʻʹ´‹›❛❜",
    '"': "“”„‟″‶«»❝❞〝〞〟",
    "-": "‐‑‒–—―−⁃﹘︱︲",
    "/": "⁄∕",
    " ": "\u1680\u2800",  # NFKC handles the other spaces.
    "\n": "\r\x85\u2028\u2029",
    "(TM)": "™",  # NFKC would make this sign part of the word.
}
_MARKS = str.maketrans({mark: plain for plain, marks in _PLAIN.items() for mark in marks})
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1f\x7f]+")
_PILE_OF_ACCENTS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")
# NFKC would turn 10² into 102, and 1½ into 11/2.
_POWER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹])")
_OTHER_FIGURE = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞₀-₉①-⑳])")
_LINK = re.compile(r"!?\[([^][\n]+)\]\([^()\s]+\)")
_SPACES = re.compile(r"(?<=\S)[^\S\n]+(\n?)")
# A CommonMark parser would read 2*3*4 as 234, and keep the stars of `**Total:**$40` that a model meant as bold.
_MARKUP = re.compile(
    r"(?P<fence>```.*?```)|(?P<ticks>``?)(?P<code>[^`\n]+)(?P=ticks)|\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?P<run>\*+|_+|~~)|(?P<paragraph>\n[ \t]*\n)",
    re.DOTALL,
)


@lru_cache(maxsize=16)  # Each check of an attempt reads the same text.
def without_formatting(text: str) -> str:
    """Return the text with plain characters, single spaces and no Markdown emphasis. Line breaks and indents stay."""
    return _SPACES.sub(lambda spaces: spaces[1] or " ", _without_markup(plain(text)))


def plain(text: str) -> str:
    """Return the text with plain quotes, dashes, spaces and letters, and nothing invisible. Markup stays."""
    text = _INVISIBLE.sub("", text).replace("\r\n", "\n").translate(_MARKS)
    if text.isascii():
        return text
    return _normalized("NFKC", _OTHER_FIGURE.sub(" ", _POWER.sub("^", text))).translate(_MARKS)


def unlinked(text: str) -> str:
    """Replace each Markdown link with its label."""
    return _LINK.sub(r"\1", text)


def normalised_forms(text: str) -> list[str]:
    """Return the text as written and in each normalised form, without repeats. A match may be in any of them."""
    return list(dict.fromkeys((text, plain(text), read := without_formatting(text), unlinked(read))))


def comparable(text: str, ignore_case: bool) -> str:
    """Return the text in a form to compare. An é may be one character or two, depending on who typed it."""
    return _normalized("NFC", folded(text) if ignore_case else text)


def folded(text: str) -> str:
    """Return the text without letter case. Turkish pairs İ with i and I with ı, so all four count as one letter."""
    return text.casefold().replace("i\u0307", "i").replace("ı", "i")


def found_in(text: str, wanted: list[str], ignore_case: bool) -> list[bool]:
    """Return, for each wanted text, whether some reading of `text` contains it.

    Markup in a wanted text is meant literally, and so is a text of punctuation alone, such as "—".
    """
    forms = [comparable(form, ignore_case) for form in normalised_forms(text)]

    def is_found(part: str) -> bool:
        spellings = {part, plain(part)} if has_words(part) else {part}
        return any(comparable(spelling, ignore_case) in form for spelling in spellings for form in forms)

    return [is_found(part) for part in wanted]


def has_words(text: str) -> bool:
    """Return whether the text has a visible letter or digit."""
    return any(map(str.isalnum, _INVISIBLE.sub("", text)))


def _normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    # Sorting the accents of one letter takes quadratic time, and no language has thirty.
    return text if text.isascii() else unicodedata.normalize(form, _PILE_OF_ACCENTS.sub(r"\1", text))


def _without_markup(text: str) -> str:
    pieces: list[str] = []
    # For each open mark, this holds its index in `pieces` and its place in the text.
    opened: dict[str, list[tuple[int, int]]] = {}
    done = 0
    for found in _MARKUP.finditer(text):
        pieces.append(text[done : found.start()])
        start, done = found.span()
        if not (run := found["run"]):
            pieces.append(found["code"] or found["escaped"] or found[0])
            if found["fence"] or found["paragraph"]:
                opened.clear()
            continue
        before, after = text[start - 1 : start] or " ", text[done : done + 1] or " "
        may_open = not after.isspace() and not (run[0] == "_" and before.isalnum())
        may_close = not before.isspace() and not (run[0] == "_" and after.isalnum())
        for mark in [run[:2]] * (len(run) // 2) + [run[0]] * (len(run) % 2):
            waiting = opened.setdefault(mark, [])
            if may_close and waiting and (since := waiting[-1][1]) < start and not _is_arithmetic(text, since, after):
                pieces[waiting.pop()[0]] = ""
                continue
            if may_open:
                waiting.append((len(pieces), start))
            pieces.append(mark)
    return "".join([*pieces, text[done:]])


def _is_arithmetic(text: str, opening: int, right: str) -> bool:
    """Whether a pair of stars has operands on its outer sides, as in 2*3*4 or x**2 + y**2."""
    left = text[opening - 1 : opening]
    are_operands = (left.isalnum() or left == ")") and (right.isalnum() or right == "(")
    return are_operands and (left + right).isascii() and not (left + right).isalpha()
