"""Finding the user's question, and removing its repetition from an answer so that an echo cannot pass as an answer.

The checks that compare an agent's answer with an expected text use this, because a repeated question is often similar
to that text.
"""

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
_ENDS = 2000  # A long input has its question within this many characters of its start or end.
_WORDS = 40


def question_in(message: str) -> str:
    """Return the message's last question, or else its last sentence. It is empty if that is not English."""
    if len(message) > 2 * _ENDS:
        message = f"{message[:_ENDS]}\n{message[-_ENDS:]}"
    parts = sentences(as_prose(message))
    asking = [part for part in parts if part.endswith("?")] or list(filter(_ASKS.match, parts)) or parts
    question = " ".join(asking[-1].split()[-_WORDS:])[-10 * _WORDS :]
    return question if words(question) and is_english(question) else ""


def without_echo(answer: str, question: str) -> str:
    """Return the answer without the sentences and headings that only repeat the question."""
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
