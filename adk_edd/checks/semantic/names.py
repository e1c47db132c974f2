"""Whether an answer keeps the ids and names of an expectation."""

import re

from adk_edd.checks.semantic.passages import sentences
from adk_edd.checks.semantic.words import FUNCTION_WORDS, NEGATIONS, stem, word_set, words

_TOKEN = re.compile(r"\w+(?:[-.@/+]\w+)*")
_ROUTE = re.compile(r"\b(from|to) (?:the |your )?([A-Z]\w+)")
_TITLES = word_set("dr mr mrs ms prof id ok")
# Capitals say nothing at the start of a sentence, where these are far more likely than a name.
_ORDINARY = re.compile(
    r"\w+(ing|ion|ment|ed|ly|ery|age|ance|ence|ity|ship|[^aeious]s|[^lm]es)|\w+-\w+"
    r"|yes|sure|sorry|good|great|done|all|use|enter|write|take|tax|access|support|check|go|set|try|send|call|visit",
)
# Lower-case words that exclude each other as names do.
_KINDS = (
    word_set("today tomorrow yesterday"),
    word_set("morning afternoon evening"),
    word_set("red orange yellow green blue purple pink brown black white grey silver gold"),
    word_set("north south east west"),
    word_set("small medium large"),
    word_set("hourly daily weekly monthly quarterly yearly"),
    word_set("first second third fourth fifth last"),
)


def _ids(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if re.search(r"[\d@_]|\w\w\.\w\w", token)]


def _bare(token: str) -> str:
    return token.casefold().replace("-", "")


def _capitalised(text: str) -> list[tuple[str, bool]]:
    """Each word that may be a name, and whether it surely is one."""
    found: list[tuple[str, bool]] = []
    for sentence in sentences(text):
        tokens = _TOKEN.findall(sentence)
        for index, token in enumerate(tokens):
            lower = token.lower()
            closed = lower in FUNCTION_WORDS or lower in NEGATIONS or f"{lower}'t" in NEGATIONS or lower in _TITLES
            if token == lower or _ids(token) or (closed and not (index and token in ("May", "US"))):
                continue
            if sure := index > 0 or not (token[1:].islower() or len(token) == 1):
                found.append((token, sure))
            elif not _ORDINARY.fullmatch(lower):
                found.append((token, False))
    return found


def _lacking(names: list[tuple[str, bool]], text: str) -> list[tuple[str, bool]]:
    present = {stem(part) for word in words(text) for part in (word, word.partition("'")[0])}
    return [(name, sure) for name, sure in names if not set(map(stem, words(name))) <= present]


def changed_name(expected: str, context: str, answer: str) -> tuple[str, list[str]] | None:
    """An id or name that the answer lacks, with what the context has in its place."""
    ours = _ids(expected)
    other_ids = [token for token in _ids(context) if _bare(token) not in map(_bare, ours)]
    for token in ours:
        if _bare(token) not in map(_bare, _ids(context if other_ids else answer)):
            return token, other_ids
    others = _lacking(_capitalised(context), expected)
    for name, sure in _lacking(_capitalised(expected), context if any(sure for _, sure in others) else answer):
        if sure or others:
            return name, [other for other, _ in others]
    wanted, given = set(words(expected)), set(words(context))
    for kind in _KINDS:
        if (lost := kind & wanted - given) and (gained := kind & given - wanted):
            return min(lost), sorted(gained)
    route = _ROUTE.findall(context)
    for direction, place in _ROUTE.findall(expected):
        opposite = "to" if direction == "from" else "from"
        if (opposite, place) in route and (direction, place) not in route:
            return f"{direction} {place}", [f"{opposite} {place}"]
    return None
