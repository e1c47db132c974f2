"""Cutting an answer into the parts that might state an expectation."""

import re
from dataclasses import dataclass

from adk_edd.checks.semantic.words import tidy

_MARKUP = re.compile(r"\*+|`+|^[ \t]*(?:[-•>]|#+|\d{1,2}[.)])[ \t]+", re.MULTILINE)
_TITLES = "".join(rf"(?<!\b{title}\.)" for title in ("Dr", "Mr", "Ms", "Mrs", "St", "No", "[A-Z]", r"e\.g", r"i\.e"))
_SENTENCE_END = re.compile(rf"(?<=[.!?]){_TITLES}[ \t]+(?![a-z])|(?<=。)|\n")
_WINDOW_WORDS = 20  # an expectation any longer is a sentence or more, not a phrase
_SENTENCE_WORDS = 80


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    context: str  # the whole sentences around it: a window may have left their "not" outside


def sentences(text: str) -> list[str]:
    found = []
    for sentence in _SENTENCE_END.split(_MARKUP.sub("", tidy(text))):
        tokens = sentence.split()
        # Text without full stops is cut into overlapping parts.
        starts = range(0, max(1, len(tokens) - _SENTENCE_WORDS // 2), _SENTENCE_WORDS // 2)
        found += [" ".join(tokens[start : start + _SENTENCE_WORDS]) for start in starts if tokens]
    return found or [text]


def runs(parts: list[str], longest: int) -> list[str]:
    """Each sentence, and each run of neighbours."""
    joined = (" ".join(parts[start : start + size]) for size in range(1, longest + 1) for start in range(len(parts)))
    return list(dict.fromkeys(joined))


def windows(context: str, expected: str) -> list[Passage]:
    """Runs of words about as long as the expectation."""
    tokens, length = context.split(), len(expected.split())
    if length > _WINDOW_WORDS:
        return []
    sizes = [size for size in (length - 1, length, length + 1, length + 3) if min(length, 4) <= size < len(tokens)]
    texts = (" ".join(tokens[start : start + size]) for size in sizes for start in range(len(tokens) - size + 1))
    # The closing mark moves the cosine by several points, and means nothing.
    end = "." if expected.endswith(".") else ""
    return [Passage(text.rstrip(".,;:!") + end, context) for text in texts if text.rstrip(".,;:!")]
