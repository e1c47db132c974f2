"""Finding a phrase in a text by whole words and whole numbers.

The checks on an agent's answer use this, so that "5" is not found in "15" or "5.5", and "cat" is not found in
"category".
"""

import re
import unicodedata
from functools import lru_cache

import regex

from adk_edd.checks.exact.number_words import PARTIAL, scales_for, with_percent_signs, with_scales_marked
from adk_edd.checks.prose import comparable, has_words, unlinked, without_formatting

# Korean has spaces, but its particles are joined to their word.
_UNSPACED = "".join(rf"\p{{scx={name}}}" for name in ("Han", "Hira", "Kana", "Hang", "Thai", "Laoo", "Khmr", "Mymr"))
_JOINS = rf"[[\w--[{_UNSPACED}\p{{Tibetan}}]]\d]"  # Two such characters side by side belong to one word.
_HAN_NUMERAL = "[〇零一二三四五六七八九十百千万萬億亿]"
_CURRENCIES = {"$": "usd|(?:us )?dollars?", "€": "eur|euros?", "£": "gbp|pounds?", "¥": "jpy|yen", "₹": "inr|rupees?"}
_CODES = "usd|eur|gbp|jpy|inr"
_NO_OTHER_CURRENCY = r"(?<!\b(?!(?i:usd?)\$)[A-Za-z]{1,2}(?=\$))"  # R$ and HK$ are not $, and US$ is.
_UNITS = rf"{_CODES}|[mk]?g|[mck]m|ml|lbs?|oz|[kmgt]b|[ap]m|ms|mins?|hrs?"
# These make a number the end of something else: 5.5, 4:05, 1/5, .5, -5, -$5, ORD-5, 2024-05-20. A range is two numbers.
_NOT_AFTER = (
    rf"(?<!\d[.,:/])(?<!(?<![\w.)])\.)(?<!(?<![{_JOINS}%)\p{{Sc}}-])-\p{{Sc}}?)(?<!(?<!\d)\p{{Sc}}-)"
    rf"(?<![{_JOINS}--\d]-(?=\d))(?<!\d-\d{{1,4}}-)(?!(?<=\d-)\d{{1,4}}-\d)(?<!{PARTIAL})"
)
_NOT_BEFORE = rf"(?![.,:/]\d|-\d{{1,4}}-\d|{_HAN_NUMERAL}|{PARTIAL})"
_NUMBER = re.compile(
    r"(?<!\d)(?<!\d[.,:/])([1-9]\d{0,2}(?:,\d{2,3}){0,9},\d{3}|\d+|(?<![\w.)])(?=\.\d))(?:\.(\d+))?(?![.,]?\d)"
)
_PAUSE = re.compile(r"—|，(?!\d{3}(?!\d))")
_THOUSANDS_MARK = re.compile(r"(?<=\d)[\u00a0\u2009\u202f'’](?=\d{3}(?!\d))")
# A plain space groups thousands too, unless a word follows: "1 500 €" is one number, and "2 500 ml bottles" are two.
_SPACED_THOUSANDS = re.compile(
    rf"(?<![\w.,:/-])[1-9]\d{{0,2}}(?: \d{{3}})+(?!\d| \d| ?(?!(?i:{_CODES}|euros?)\b)[^\W\d])"
)
_LIST_NUMBER = re.compile(r"^[ \t#]*(\d{1,3})[.)] (?=\S)", re.MULTILINE)
_MARKUP = re.compile(r"[*_`~\\]")
_STRUCK_OUT = re.compile(r"~~[^~\n]+~~")
# This matches 1,2,3 but not 1,000,000.
_SERIES = re.compile(r"(?<![\d,])(?!\d{1,3}(?:,\d{2,3})*,\d{3}(?!,?\d))\d+(?:,\d+){2,}")
_VERSION = re.compile(rf"(?:\b[vV]|\b(?!(?i:{_CODES}) )[A-Z]\w* )\d+\.\d+$")  # Python 3.1 is not Python 3.10.
_BEFORE_A_UNIT = re.compile(rf"(?<=\d) ?(?=[°%]|(?i:{_UNITS})\b)")


def found_whole(text: str, wanted: list[str], *, ignore_case: bool, by_value: bool = False) -> list[bool]:
    """Return, for each phrase, whether it is in the text and not just inside a longer word or number.

    With `by_value`, numbers match by value, so 1,000.50 matches 1000.5.
    """
    scales = scales_for(text)

    def prepared(form: str) -> str:
        form = comparable(with_scales_marked(with_percent_signs(form) if by_value else form, scales), ignore_case)
        return _NUMBER.sub(_shortest, re.sub(r"(?![0-9])\d", _latin_digit, form)) if by_value else form

    written, as_typed = comparable(text, ignore_case), prepared(without_formatting(text))
    grouped = _THOUSANDS_MARK.sub(",", _SERIES.sub(lambda run: run[0].replace(",", ", "), _STRUCK_OUT.sub(" ", text)))
    grouped = _SPACED_THOUSANDS.sub(lambda number: number[0].replace(" ", ","), grouped)
    # In their plain forms, the dash of "bags—4" would make an id of it, and the comma of "5，3天" one number.
    spellings = {grouped, _PAUSE.sub(r" \g<0> ", grouped), unlinked(grouped)}
    forms = [prepared(_unnumbered(without_formatting(form))) for form in spellings]

    def is_found(phrase: str) -> bool:
        literal = comparable(phrase, ignore_case)
        if not has_words(phrase):
            return literal in written or literal in as_typed
        if _MARKUP.search(phrase) and _pattern(with_scales_marked(literal), False).search(with_scales_marked(written)):
            return True
        read = without_formatting(phrase).strip()
        if by_value and _VERSION.search(read):
            return found_whole(text, [phrase], ignore_case=ignore_case)[0]
        # A phrase with a list's number or a spaced number of its own needs those of the text as they were.
        keeps_its_form = re.search(r"\d[ ']\d|\d,\d+,\d|\d[.)](?!\d)", read)
        return any(map(_pattern(prepared(read), by_value).search, [*forms, as_typed] if keeps_its_form else forms))

    return [is_found(phrase) for phrase in wanted]


def _latin_digit(digit: re.Match[str]) -> str:
    return str(unicodedata.decimal(digit[0]))


def _shortest(number: re.Match[str]) -> str:
    """Write 1,000.50 as 1000.5. Leading zeros stay, since 007 is a code."""
    whole, fraction = number[1].replace(",", "") or "0", (number[2] or "").rstrip("0")
    return f"{whole}.{fraction}" if fraction else whole


def _unnumbered(text: str) -> str:
    """Remove the numbers of a list's items, so that the fourth item does not count as saying 4."""
    numbers = {int(number) for number in _LIST_NUMBER.findall(text)}
    return _LIST_NUMBER.sub(lambda item: "" if {int(item[1]) - 1, int(item[1]) + 1} & numbers else item[0], text)


@lru_cache(maxsize=1024)
def _pattern(phrase: str, by_value: bool) -> regex.Pattern[str]:
    body = " ?".join(map(regex.escape, _BEFORE_A_UNIT.split(phrase) if by_value else [phrase]))
    if by_value and re.match(r"-\d", phrase):
        body = body.replace("-", r"-\p{Sc}?", 1)
    options = [_start(phrase) + body + _end(phrase)]
    if re.fullmatch(r"\S+@\S+", phrase):
        options = [rf"(?<!\w[.+-]){options[0]}(?![.-]\w)"]
    if by_value and phrase[0] in _CURRENCIES and re.fullmatch(r"\d+(\.\d+)?", figure := phrase[1:]):
        currency, number = rf"(?:\{phrase[0]}|{_CURRENCIES[phrase[0]]})", regex.escape(figure)
        options.append(rf"(?<!-){_NO_OTHER_CURRENCY}(?:\{phrase[0]}|\b(?={_CODES}){currency}) ?{number}{_end(figure)}")
        options.append(rf"(?<!\p{{Sc}}){_start(figure)}{number} ?{currency}(?!{_JOINS})")
    return regex.compile("|".join(options), regex.VERSION1)


def _start(phrase: str) -> str:
    if phrase[0].isdecimal():
        return rf"(?:(?<!{_JOINS})|(?<=\b(?i:{_CODES}))){_NOT_AFTER}"
    if regex.match(r"\p{Sc}\d", phrase):
        return rf"(?<!(?<![\w)-])-){_NO_OTHER_CURRENCY}"
    if regex.match(r"[-.]\p{Sc}?\d", phrase):  # The range 3-5 does not contain -5.
        return rf"(?<!{_JOINS})"
    if regex.match(_HAN_NUMERAL, phrase):
        return f"(?<!{_HAN_NUMERAL})"
    return rf"(?<!{_JOINS})(?<!\b(?i:non)-)" if regex.match(_JOINS, phrase, regex.VERSION1) else ""


def _end(phrase: str) -> str:
    if phrase[-1].isdecimal():
        ordinal = "|st|nd|rd|th" if regex.search(r"\pL \d\d?$", phrase) else ""  # "May 20" also matches "May 20th".
        return rf"{_NOT_BEFORE}(?=(?i:{_UNITS}{ordinal})?(?!{_JOINS}))"
    if regex.match(_HAN_NUMERAL, phrase[-1]):
        return f"(?!{_HAN_NUMERAL})"
    return rf"(?!{_JOINS}|'[tT]\b)" if regex.match(_JOINS, phrase[-1], regex.VERSION1) else ""
