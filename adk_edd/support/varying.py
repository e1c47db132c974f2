"""Implements `--varies`: text that changes on every run, such as today's date in a prompt, is replaced by a marker.

This lets a recorded model call still match when it is replayed later.
"""

import calendar
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

MARK = "(varies)"
_MONTH = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:]])
_DAY = "|".join([*calendar.day_name, *calendar.day_abbr])
_DATES = (
    r"\d{4}[-/]\d\d[-/]\d\d",
    r"\d\d?[/.-]\d\d?[/.-]\d{4}",
    rf"(?:{_MONTH})\.? +\d\d?(?:st|nd|rd|th)?,? \d{{4}}",
    rf"\d\d?(?:st|nd|rd|th)? (?:{_MONTH}),? \d{{4}}",
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[+-]\d\d:?\d\d)?"
# This is the regular expression that `--varies date` stands for.
DATE = rf"\b(?:(?:{_DAY}),? )?(?:{'|'.join(_DATES)})(?:(?:T|,? (?:at )?){_TIME})?(?: \((?:{_DAY})\))?"


@cache
def pattern_of(written: str) -> re.Pattern[str]:
    """Compile a `--varies` value: `date` or a regular expression. Raise ValueError if it is invalid or too broad."""
    try:
        pattern = re.compile(DATE if written == "date" else written)
    except re.error as error:
        raise ValueError(f"'{written}' is not a regular expression: {error}") from None
    if pattern.fullmatch("") or pattern.fullmatch("Any line of a prompt"):
        raise ValueError(f"'{written}' matches too much, and would hide a real change")
    return pattern


def replace_varying_text(value: Any, varies: Sequence[str]) -> Any:
    """Return a text or plain data with every match of the `varies` patterns replaced by a fixed marker."""
    if isinstance(value, str):
        for written in varies:
            value = pattern_of(written).sub(MARK, value)
    elif varies and isinstance(value, dict):
        return {key: replace_varying_text(item, varies) for key, item in value.items()}
    elif varies and isinstance(value, list | tuple):
        return [replace_varying_text(item, varies) for item in value]
    return value
