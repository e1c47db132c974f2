"""The numbers, times and dates in an English text, each in a form that can be compared.

The checks on meaning use this to notice that an agent's answer has changed a figure.
"""

import re
from dataclasses import dataclass, field
from decimal import Decimal

from adk_edd.checks.words import tidy

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {w: 20 + 10 * n for n, w in enumerate(_TENS.split())}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_WORD, _SCALE = "|".join(_VALUES), "|".join(_SCALES)
_SPELLED = re.compile(
    rf"(?<!\bthe )(?<!\bno )(?<!\bthis )(?<!\bthat )\b(?:{_WORD}|(?:a|\d{{1,9}}(?:\.\d{{1,9}})?)(?= (?:{_SCALE})\b))"
    rf"(?:(?:[ -]|(?<=hundred) and )(?:{_WORD}|{_SCALE})\b){{0,12}}\b",
    re.IGNORECASE,
)
_MONTH_NAMES = "January February March April May June July August September October November December"
MONTHS = _MONTH_NAMES.split()
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|{'|'.join(month[:3] for month in MONTHS)}|Sept)\b\.?"
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b", r"(?:,? (?P<year>\d{4})\b)?"
_DATES = [
    re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\b"),
    re.compile(rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}"),
    re.compile(rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}"),
]
_TIME = re.compile(r"\b(\d{1,2})(?::(\d\d))? ?([ap])\.?m\b|\b(\d{1,2}):(\d\d)\b", re.IGNORECASE)
# Each entry has a unit's spellings, its dimension, and its size in that dimension.
_UNIT_TABLE = """
    second|sec|s time 1, minute|min time 60, hour|hr|h time 3600, day time 86400, week time 604800,
    month month 1, year|yr month 12, night night 1,
    $|dollar|usd dollar 100, cent dollar 1, €|euro|eur euro 1, £|pound|gbp|lb pound 1, ¥|yen|jpy yen 1,
    ₹|rupee|inr rupee 1, %|percent percent 1,
    mg|milligram mass 1, g|gram mass 1000, kg|kilogram|kilo mass 1000000, oz|ounce ounce 1,
    mm|millimetre|millimeter length 1, cm|centimetre|centimeter length 10, m|metre|meter length 1000,
    km|kilometre|kilometer length 1000000, mi|mile mile 1, inch|inche inch 1, ft|foot|feet inch 12,
    ml|millilitre|milliliter volume 1, l|litre|liter volume 1000, gallon gallon 1, mph mph 1, kph|kmh kph 1,
    kb|kilobyte data 1, mb|megabyte data 1000, gb|gigabyte data 1000000, tb|terabyte data 1000000000,
    °c|celsius celsius 1, °f|fahrenheit fahrenheit 1"""
_UNITS = {
    name: (dimension, int(size))
    for names, dimension, size in map(str.split, _UNIT_TABLE.split(","))
    for name in names.split("|")
}
_UNIT = "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))
_NUMBER = r"\d{1,30}(?:,\d{3})*(?:\.\d{1,30})?"
_AMOUNT = re.compile(
    r"(?<![\w.])(?<!\w-)(?!(?:1\d|20)\d0s\b)"  # "The 1980s" is not a number of seconds.
    rf"(?P<sign>[-−])?(?P<currency>[$€£¥₹]|(?:usd|eur|gbp) )?(?P<number>{_NUMBER})(?:st|nd|rd|th)?"
    rf"(?:[ -]?(?:(?P<working>business|working) |calendar |degrees |us )?(?P<unit>{_UNIT})s?)?(?!\w|\.\d)"
    r"(?:(?: per | an? | each | every |/)(?P<per>second|minute|hour|day|night|week|month|year)\b)?",
    re.IGNORECASE,
)
_RANGE = re.compile(rf"(?<![\w-])({_NUMBER})[-–](?=[$€£]?{_NUMBER}(?![\d-]))")
_BOUND = re.compile(
    r"\b(?:(?P<lower>at least|no (?:less|fewer) than|more than|over|above|minimum of|after)"
    r"|at most|no more than|(?:less|fewer) than|under|below|up to|maximum of|within|before) $",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number with its unit, a time or a date, as found in a text."""

    kind: str  # The kind is number, time or date.
    # A number is (figure, dimension, size in base units, "per" period, whether it is a lower bound), a time is (hour,
    # minute, "a" or "p"), and a date is (month, day, year). A part that the text leaves open is None.
    values: tuple[object, ...]
    text: str = field(compare=False)

    def agrees_with(self, other: "Quantity") -> bool:
        """Return whether the two could be the same quantity, as 48 hours and 2 days are."""
        if self.kind != other.kind:
            return False
        if self.kind == "number" and None in (self.values[1], other.values[1]):
            # With a unit on one side only, the figures are compared as written.
            return self.values[0] == other.values[0] and _compatible(self.values[3:], other.values[3:])
        start = self.kind == "number"
        return _compatible(self.values[start:], other.values[start:])

    @property
    def unit(self) -> object:
        """The dimension of a number's unit, such as "time", or None."""
        return self.values[1] if self.kind == "number" else None

    def is_year_of(self, date: "Quantity") -> bool:
        """Return whether this bare number is the year of that date."""
        return self.kind == "number" and not self.unit and date.kind == "date" and str(self.values[0]) == date.values[2]

    def measures_the_same(self, other: "Quantity") -> bool:
        """Return whether the two are of one kind and dimension, whatever their values."""
        return self.kind == other.kind and (self.kind != "number" or self.values[1] == other.values[1])


def _compatible(ours: tuple[object, ...], theirs: tuple[object, ...]) -> bool:
    return all(one is None or two is None or one == two for one, two in zip(ours, theirs, strict=True))


def in_digits(text: str) -> str:
    """Rewrite spelled-out numbers, such as "twenty-five", in digits."""

    def digits(match: re.Match[str]) -> str:
        total = group = Decimal(0)
        for word in re.split("[ -]", match[0].lower()):
            if word == "hundred":
                group *= 100
            elif word in _SCALES:
                total, group = total + group * _SCALES[word], Decimal(0)
            elif word != "and":
                group += Decimal(word) if word[0].isdigit() else _VALUES.get(word, 1)
        return f"{(total + group).normalize():f}"

    return _SPELLED.sub(digits, text)


def quantities(text: str) -> tuple[list[Quantity], str]:
    """Return the quantities in a text, and the text with a ~ in place of each."""
    _, found, rest = locate_quantities(text)
    return [quantity for _, _, quantity in found], re.sub("~+", "~", rest)


def locate_quantities(text: str) -> tuple[str, list[tuple[int, int, Quantity]], str]:
    """Return the text with its numbers in digits, each quantity with its span in that, and a copy with them blanked."""
    found = []

    def note(match: re.Match[str], quantity: Quantity) -> str:
        found.append((*match.span(), quantity))
        return "~" * len(match[0])

    def date(match: re.Match[str]) -> str:
        month = match["month"]
        number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3]) + 1
        return note(match, Quantity("date", (number, int(match["day"]), match["year"]), match[0].rstrip(".")))

    def time(match: re.Match[str]) -> str:
        hour, minute = int(match[1] or match[4]), int(match[2] or match[5] or 0)
        half = match[3].lower() if match[3] else "p" if hour > 12 else "a" if match[4][0] == "0" else None
        return note(match, Quantity("time", (hour % 12, minute, half), match[0]))

    def amount(match: re.Match[str]) -> str:
        figure = Decimal(match["number"].replace(",", "")) * (-1 if match["sign"] else 1)
        dimension, size = _UNITS.get((match["currency"] or match["unit"] or "").strip().lower(), (None, 1))
        bound = _BOUND.search(match.string[max(0, match.start() - 20) : match.start()])
        side = bound and bool(bound["lower"])
        values = figure, dimension, figure * size, match["per"] and match["per"].lower(), side
        return note(match, Quantity("number", values, (bound[0] if bound else "") + match[0]))

    rest = text = _RANGE.sub(r"\1 to ", in_digits(re.sub(r"\bnoon\b", "12 pm", tidy(text))))
    for pattern in _DATES:
        rest = pattern.sub(date, rest)
    return text, found, _AMOUNT.sub(amount, _TIME.sub(time, rest))
