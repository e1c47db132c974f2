"""Splitting a prompt into sentences and removing some, for `refactor --ablate` and `mutate --agent`."""

import re
from collections.abc import Collection

# A sentence ends at a full stop that is not part of a list number or an abbreviation, or at a line break that does not
# just wrap it.
_BREAK = re.compile(
    r"(?<=[.!?。！？])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\betc\.)(?<!^\d\.)(?<!^\d\d\.)(?<!^  \d\.)[\"')]?\s+(?![a-z])"
    r"|(?<=[。！？])|\n\s*(?![a-z\s])",
    re.MULTILINE,
)


def split_sentences(prompt: str) -> list[str]:
    """Split a prompt into sentences, each with its trailing white space, so that they join back to the prompt."""
    sentences: list[str] = []
    start = 0
    for end in (*(found.end() for found in _BREAK.finditer(prompt)), len(prompt)):
        if prompt[start:end].strip():
            sentences.append(prompt[start:end])
            start = end
    if sentences:
        sentences[-1] += prompt[start:]
    return sentences


def without(sentences: list[str], dropped: Collection[int]) -> str:
    """Join the sentences, leaving out those with these indexes."""
    text = ""
    for index, sentence in enumerate(sentences):
        if index not in dropped:
            text += sentence
        elif sentence.rstrip(" ").endswith("\n") and text and not text.endswith("\n"):
            text = text.rstrip(" ") + "\n"  # The dropped sentence ended a line, so keep the line break.
    return text
