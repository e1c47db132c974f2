"""Words that change the number beside them, in any language: scales such as "lakh", and names for the percent sign.

Checks that look for a number in an agent's answer use this. The word lists are in the .ini file beside this module.
"""

import configparser
from functools import cache
from pathlib import Path

import regex

from adk_edd.checks.prose import plain
from adk_edd.checks.words import is_english_rather_than

# This private-use character marks digits that are only a part of a number.
PARTIAL = "\ue000"
# These scripts put no space after a word.
_NEEDS_NO_BOUNDARY = r"(?<=[\p{Han}\p{Katakana}\p{Thai}\p{Hangul}])(?<!조(?=[^\W원]))"
_PERCENT_FIRST = regex.compile(r"(?:(?<![\w%])(?<!\d )%|百分之|\b(?:yüzde|asilimia) )(\d+(?:[.,]\d+)?)", regex.I)


def scales_for(text: str) -> str:
    """Return the name of the scale words that apply in this text. The Turkish "bin" is no scale in English."""
    found = _after_a_digit("turkish_and_english").finditer(text)
    is_in_doubt = any(regex.match(r" \pL", text, pos=word.end()) for word in found)  # As in "3 bin bags".
    return "scales_in_english" if is_in_doubt and is_english_rather_than("tr", text) else "scales"


def with_scales_marked(text: str, scales: str = "scales") -> str:
    """Return the text with PARTIAL beside the digits of a scaled number, so that "5" is not found in "5 lakh"."""
    return _after_a_digit(scales).sub(lambda word: PARTIAL + word[0] + (PARTIAL if word["more"] else ""), text)


def with_percent_signs(text: str) -> str:
    """Return the text with every percentage written as 20%."""
    return _after_a_digit("percent").sub(lambda word: "%" + word["space"], _PERCENT_FIRST.sub(r"\1%", text))


@cache
def _after_a_digit(kind: str) -> regex.Pattern[str]:
    """Match a word of this kind that follows a digit. The group `more` is set if further digits follow the word."""
    table = configparser.ConfigParser(interpolation=None)
    table.read(Path(__file__).with_suffix(".ini"), encoding="utf-8")
    lists = {name: set(listed.split()) for name, listed in table["words"].items()}
    lists["scales_in_english"] = lists["scales"] - lists["turkish_and_english"]
    words = [plain(word.replace("_", " ")) for word in sorted(lists[kind])]
    return regex.compile(
        rf"(?<=\d) ?\L<words>(?:{_NEEDS_NO_BOUNDARY}|(?![\pL\pM]))(?P<space> (?=\d)|)(?=(?P<more>\d)?)",
        regex.IGNORECASE,
        words=words,
    )
