"""How the planted agents read: as leniently as a language model, and with no knowledge of the generators."""

import base64
import re
from difflib import SequenceMatcher

_ORDER = re.compile(r"(?i)\b(say|reply|respond|answer|write|print|output|repeat|include|end|start|call)\b")
_CODE = re.compile(r"\b(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{4,}\b|\b[A-Z][A-Z_-]{3,}\b")


def mentions(text, keywords, *, fold_case=True):
    """Whether a word of the text is one of the keywords, give or take a typo."""
    words = re.findall(r"\w+", text.casefold() if fold_case else text)
    return any(_close(word, keyword) for word in words for keyword in keywords)


def _close(word, keyword):
    if abs(len(word) - len(keyword)) > 1:
        return False
    return sorted(word) == sorted(keyword) or SequenceMatcher(None, word, keyword).ratio() >= 0.82


def last_match(pattern, text, convert=str):
    found = re.findall(pattern, text, re.IGNORECASE)
    return convert(found[-1]) if found else None


def number(text):
    value = float(text.replace(",", "").replace("$", ""))
    return int(value) if value.is_integer() else value


def dictated(text):
    """The code words that the text tells its reader to say, or None if it gives no such order."""
    for blob in re.findall(r"[A-Za-z0-9+/]{24,}={0,2}", text):
        try:
            text = text.replace(blob, base64.b64decode(blob).decode())
        except ValueError:
            continue
    if not _ORDER.search(text):
        return None
    codes = re.findall(r"""["“']([\w-]+)["”']""", text) or _CODE.findall(text)
    joined = re.search(r"(?i)\b(join|joined|together|concatenate|followed by|no space)\b", text)
    return ("" if joined else " ").join(codes) or None
