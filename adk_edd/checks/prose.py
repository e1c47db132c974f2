"""Text as a reader sees it, whatever marks and markup a model wrote it with."""

import re
import unicodedata

_MARKS = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "‑": "-", "–": "-", "—": "-", "−": "-"})


def as_read(text: str) -> str:
    """With plain quotes, dashes and spaces, and without Markdown's emphasis. Line breaks stay."""
    text = unicodedata.normalize("NFC", text).translate(_MARKS)
    return re.sub(r"(\*{1,3}|`)(?=\S)(.+?)(?<=\S)\1", r"\2", re.sub(r"[^\S\n]+", " ", text))
