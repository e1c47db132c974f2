"""What the user asked, and what an answer holds besides repeating it."""

import re

from adk_edd.checks.words import as_prose, is_english, sentences, words

_ASKS = re.compile(
    r"(who|whom|whose|what|which|when|where|why|how|is|are|was|were|do|does|did|has|have|can|could|will|would|should"
    r"|please|tell me)\b|.*\?\W*$",
    re.IGNORECASE,
)
_RESTATES = re.compile(
    r"(so,? )?(you( have|'ve)? asked|you( are|'re) asking|you want(ed)? to know|your question (is|was))\b"
    r".*?($|[;:] | - |, (?=(and|but|so|it|the|that)\b))",
    re.IGNORECASE,
)
_ENDS = 2000  # a long input asks at its start or its end, around whatever it pastes
_WORDS = 40


def question_in(message: str) -> str:
    """The last sentence that asks, or else the last. Empty if there is none that the English models can read."""
    if len(message) > 2 * _ENDS:
        message = f"{message[:_ENDS]}\n{message[-_ENDS:]}"
    parts = sentences(as_prose(message))
    asking = [part for part in parts if part.endswith("?")] or list(filter(_ASKS.match, parts)) or parts
    question = " ".join(asking[-1].split()[-_WORDS:])[-10 * _WORDS :]
    return question if words(question) and is_english(question) else ""


def without_echo(answer: str, question: str) -> str:
    """Less the sentences and headings that only say the question again."""
    if not _ASKS.match(question):
        return answer
    asked, parts, kept = words(question), sentences(answer), []
    for part in parts:
        heading, _, rest = part.partition(": ")
        if restated := _RESTATES.match(part):
            kept.append(part[restated.end() :])
        elif words(part) != asked:
            kept.append(rest if words(heading) == asked else part)
    return answer if kept == parts else "\n".join(filter(None, kept))
