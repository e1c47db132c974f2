"""Cutting an answer into its sentences, or its code."""

import re

# It cuts at every mark, so that one sentence never shelters another. The semantic checks need whole statements, and
# so have their own, which spares "Dr." and "e.g.".
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_FENCE = re.compile(r"```(?:([\w+-]*)[ \t]*\n|(json|sql)[ \t]+)?(.*?)```", re.DOTALL | re.IGNORECASE)


def code_in(answer: str, languages: tuple[str, ...]) -> list[str]:
    """The answer's code fences in one of these languages or in none; without any, the answer itself."""
    fences = [
        code for tag, inline_tag, code in _FENCE.findall(answer) if (tag or inline_tag).lower() in ("", *languages)
    ]
    return fences or [answer]
