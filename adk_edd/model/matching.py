"""Comparing actual values, such as a tool call's arguments, with expected ones.

An expected value is a literal or a matcher, such as `{casefold: dune}`, which accepts "Dune" and "DUNE".
"""

import math
import operator
import re
from collections.abc import Callable
from itertools import product
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from adk_edd.model.values import ByName, Data, FilledText, Many, Number, OnlyTrue, Text, Written
from adk_edd.support.data import type_adapter
from adk_edd.support.errors import CannotJudge
from adk_edd.support.files import REGEX_SECONDS
from adk_edd.support.node import is_blank, plain_data
from adk_edd.support.text import show

_ABSENT = object()
# These matchers compare a number with a bound, and may be combined, as in {gt: 0, le: 10}.
BOUNDS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
_WRITTEN_NUMBER = re.compile(
    r"(?P<sign>[-+]?)[$£€¥₹]? ?(?P<digits>(?:\d{1,3}(?:,\d{3}){1,20}|\d{1,100})(?:\.\d*)?(?:[eE][-+]?\d+)?|\.\d+)"
)
_EMPTY_CHOICE = re.compile(r"^\||(?<!\\)\|$")


class Difference(str):
    """The sentence that describes one differing field, with the facts behind it as attributes."""

    field: str  # This is the path to it, such as `address.city`.
    is_missing: bool
    wanted: Any = None  # This is the expected value of a field that is missing.

    @classmethod
    def of(cls, field: str, description: str, *, is_missing: bool = False) -> "Difference":
        """Return the difference that reads "field: description"."""
        difference = cls(f"{field}: {description}" if field else description)
        difference.field, difference.is_missing = field, is_missing
        return difference

    @property
    def argument(self) -> str:
        """The outermost key of the field's path."""
        return self.field.partition(".")[0].partition("[")[0]


def _missing(field: str, wanted: Any) -> Difference:
    difference = Difference.of(field, f"expected {show(wanted)}, but it was not given", is_missing=True)
    difference.wanted = wanted
    return difference


def _wrong(field: str, wanted: Any, value: Any) -> Difference:
    return Difference.of(field, f"expected {show(wanted)}, got {show(value)}")


def _unexpected(field: str, value: Any) -> Difference:
    return Difference.of(field, f"not expected, got {show(value)}")


def _compiles(expression: str) -> str:
    import regex

    try:
        compiled = regex.compile(expression)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a valid regular expression: {error}") from None
    if _EMPTY_CHOICE.search(expression) and compiled.search(""):
        raise ValueError("one choice beside a | is empty, so the pattern matches any text. For the mark, write \\|.")
    return expression


# This is a regular expression that has been checked to compile.
Pattern = Annotated[FilledText, AfterValidator(_compiles)]


def search(expression: str, text: str, ignore_case: bool = False) -> bool:
    """Return whether a user's regular expression matches the text. Raise `CannotJudge` if it takes too long."""
    import regex

    try:
        flags = regex.IGNORECASE if ignore_case else 0
        return regex.search(expression, text, flags, timeout=REGEX_SECONDS) is not None
    except TimeoutError:
        raise CannotJudge(f"/{expression}/ took over {REGEX_SECONDS:g} s on this text") from None


def is_number(value: Any) -> bool:
    """Return whether the value is a whole or a decimal number. Python's True and False are neither."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def as_number(value: Any) -> float | None:
    """Return a number, or the one that a text such as "19.99" or "$1,500" spells. Return None for anything else."""
    if isinstance(value, str) and (written := _WRITTEN_NUMBER.fullmatch(value.strip())):
        digits = written["sign"] + written["digits"].replace(",", "")
        return int(digits) if written["digits"].isdigit() else float(digits)
    return value if is_number(value) else None


def are_close(one: Any, other: Any) -> bool:
    """Return whether two numbers differ only by the rounding of decimals, as 0.1 + 0.2 and 0.3 do."""
    has_decimals = is_number(one) and is_number(other) and float in (type(one), type(other))
    return has_decimals and math.isclose(one, other, rel_tol=1e-14, abs_tol=1e-9)


def _as_text(value: Any) -> str | None:
    return str(value) if isinstance(value, str) or is_number(value) else None


def _shape(value: Any) -> Any:
    if matcher_name(value):
        return Matcher.model_validate(value).given()
    if isinstance(value, dict):
        return {str(key): _shape(item) for key, item in value.items()}
    return [_shape(item) for item in value] if isinstance(value, list | tuple) else plain_data(value)


# This is the type of expected data that may hold a matcher at any depth. `mismatches` compares it.
Shape = Annotated[Any, BeforeValidator(_shape)]


class Matcher(Written):
    """A loose expectation of one value. It has one key, except for `numeric` with `tolerance`, and for bounds."""

    exact: Data = Field(None, description="The value equals this, even if it looks like a matcher.")
    casefold: Text = Field("", description="The value equals this text in any letter case.")
    contains: FilledText = Field("", description="The value contains this text.")
    numeric: Number = Field(0, description="The value is a number within `tolerance` of this one.")
    tolerance: Annotated[Number, Field(ge=0)] = Field(0, description="How far the value may be from `numeric`.")
    regex: Pattern = Field("", description="This regular expression matches somewhere in the value.")
    one_of: list[Data] = Field([], description="The value equals one of these.")
    ignore: OnlyTrue = Field(True, description="Any value will do, and so will none.")
    subset: Shape = Field(None, description="The value has these fields, and may have more.")
    gt: Number = Field(0, description="The value is a number greater than this. Bounds can be combined.")
    ge: Number = Field(0, description="The value is a number that is at least this.")
    lt: Number = Field(0, description="The value is a number less than this.")
    le: Number = Field(0, description="The value is a number that is at most this.")
    any_order: list[Shape] = Field([], description="The value is a list of just these items, in any order.")

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        given = self.given()
        for lower, upper in product(given.keys() & {"gt", "ge"}, given.keys() & {"lt", "le"}):
            if not (BOUNDS[lower](given[upper], given[lower]) and BOUNDS[upper](given[lower], given[upper])):
                raise ValueError(f"no number is both `{lower}` {given[lower]:g} and `{upper}` {given[upper]:g}")
        return self


def _is_within(bounds: dict[str, Any], value: Any) -> bool:
    """Return whether the value is a number within every bound. A number in a text counts, so "500" is over 50."""
    if value == bounds:  # The tool takes this very mapping, as a filter of a database may.
        return True
    if (number := as_number(value)) is None:
        return False
    return all(BOUNDS[name](bound if are_close(number, bound) else number, bound) for name, bound in bounds.items())


def _has_in_any_order(wanted: list[Any], value: Any) -> bool:
    """Return whether each expected item can be paired with an item of its own, by a bipartite matching."""
    if not isinstance(value, list) or len(value) != len(wanted):
        return False
    fitting = [[n for n, item in enumerate(value) if not mismatches(shape, item)] for shape in wanted]
    partner: dict[int, int] = {}

    def pair(row: int, tried: set[int]) -> bool:
        for column in sorted(fitting[row], key=partner.__contains__):
            if column not in tried:
                tried.add(column)
                if column not in partner or pair(partner[column], tried):
                    partner[column] = row
                    return True
        return False

    return all(pair(row, set()) for row in range(len(wanted)))


# Each function takes a matcher and an actual value, and returns whether the value matches.
_MATCHERS: dict[str, Callable[[dict[str, Any], Any], bool]] = {
    "exact": lambda m, value: value == m["exact"],
    "casefold": lambda m, value: (_as_text(value) or "").strip().casefold() == m["casefold"].strip().casefold(),
    "contains": lambda m, value: m["contains"] in (_as_text(value) or ""),
    "numeric": lambda m, value: is_number(value) and round(abs(value - m["numeric"]), 12) <= m.get("tolerance", 0),
    "regex": lambda m, value: (text := _as_text(value)) is not None and search(m["regex"], text),
    "one_of": lambda m, value: any(not inequalities(option, value) for option in m["one_of"]),
    "ignore": lambda m, value: True,
    **dict.fromkeys(BOUNDS, _is_within),
    "any_order": lambda m, value: _has_in_any_order(m["any_order"], value),
    "subset": lambda m, value: not mismatches(m["subset"], value),
}
MATCHER_NAMES = frozenset(_MATCHERS)


def matcher_name(value: Any) -> str | None:
    """Return the name of the matcher that the value spells, or None if it is ordinary data."""
    if not isinstance(value, dict):
        return None
    if value.keys() == {"numeric", "tolerance"}:
        return "numeric"
    if value and value.keys() <= BOUNDS.keys():
        return str(next(iter(value)))
    return next((key for key in value if key in _MATCHERS), None) if len(value) == 1 else None


def _argument(value: Any) -> Any:
    return Matcher.model_validate(value).given() if matcher_name(value) else plain_data(value)


# These are a call's expected arguments by name, each a literal or a matcher.
Arguments = ByName[Annotated[Any, BeforeValidator(_argument, Matcher | Any)]]
_WithArguments = ByName[Arguments]


def _call(call: Any) -> Any:
    if not isinstance(call, dict):
        return type_adapter(FilledText).validate_python(call).strip()
    if len(call) != 1:
        raise ValueError("a call, such as {search: {title: Dune}}, must be a mapping with exactly one key")
    [(name, arguments)] = call.items()
    return str(name) if is_blank(arguments) else type_adapter(_WithArguments).validate_python(call)


# Each call is written as a tool's name, which accepts any arguments, or as {name: arguments}.
Calls = Many[Annotated[Any, BeforeValidator(_call, str | ByName[Arguments | None])]]


def as_literals(arguments: dict[str, Any]) -> dict[str, Any]:
    """Turn recorded arguments into expected ones, wrapping any value that looks like a matcher in `exact`."""
    return {name: {"exact": value} if matcher_name(value) else value for name, value in arguments.items()}


def literals(arguments: dict[str, Any] | None) -> dict[str, Any]:
    """Undo `as_literals`, because ADK has no matchers."""
    return {name: v["exact"] if matcher_name(v) == "exact" else v for name, v in (arguments or {}).items()}


def differences(expected: dict[str, Any] | None, actual: dict[str, Any], *, subset: bool) -> tuple[Difference, ...]:
    """Return a difference for each argument that does not match. With `subset`, extra arguments are allowed."""
    if expected is None:
        return ()
    notes = []
    for name, wanted in expected.items():
        matcher, value = matcher_name(wanted), actual.get(name, _ABSENT)
        if value is _ABSENT and matcher != "ignore":
            notes.append(_missing(name, wanted))
        elif matcher == "subset":
            notes += mismatches(wanted, value, name)
        elif not (_MATCHERS[matcher](wanted, value) if matcher else wanted == value):
            notes.append(_wrong(name, wanted, value))
    if not subset:
        notes += [_unexpected(name, value) for name, value in actual.items() if name not in expected]
    return tuple(notes)


def mismatches(wanted: Any, value: Any, field: str = "") -> list[Difference]:
    """Return a difference for each field that does not match, at any depth.

    A mapping may have extra keys, and a list must have exactly the expected items.
    """
    matcher = matcher_name(wanted)
    if value is _ABSENT:
        return [] if matcher == "ignore" else [_missing(field, wanted)]
    if matcher == "subset":
        return mismatches(wanted["subset"], value, field)
    if matcher == "exact":
        return inequalities(wanted["exact"], value, field)
    if matcher:
        holds = _MATCHERS[matcher](wanted, value)
    elif isinstance(wanted, dict) and isinstance(value, dict):
        inside = f"{field}." if field else ""
        return [note for key in wanted for note in mismatches(wanted[key], value.get(key, _ABSENT), inside + key)]
    elif isinstance(wanted, list) and isinstance(value, list) and len(wanted) == len(value):
        return [note for n, item in enumerate(wanted) for note in mismatches(item, value[n], f"{field}[{n}]")]
    else:
        holds = (wanted == value and isinstance(wanted, bool) == isinstance(value, bool)) or are_close(wanted, value)
    return [] if holds else [_wrong(field, wanted, value)]


def inequalities(wanted: Any, value: Any, field: str = "", *, with_matchers: bool = False) -> list[Difference]:
    """Compare as `mismatches` does, but allow no extra keys, and read matchers only if `with_matchers` is set."""
    # If the actual value has the matcher's own keys, the expectation is literal data after all.
    is_data = isinstance(wanted, dict) and isinstance(value, dict) and wanted.keys() == value.keys()
    if with_matchers and not is_data and (matcher := as_matcher(wanted)):
        return mismatches(matcher, value, field)
    inside = f"{field}." if field else ""
    if value is _ABSENT:
        return [_missing(field, wanted)]
    extra = []
    if isinstance(wanted, dict) and isinstance(value, dict):
        parts = [(item, value.get(key, _ABSENT), f"{inside}{key}") for key, item in wanted.items()]
        extra = [_unexpected(f"{inside}{key}", item) for key, item in value.items() if key not in wanted]
    elif isinstance(wanted, list) and isinstance(value, list) and len(wanted) == len(value):
        parts = [(item, value[n], f"{field}[{n}]") for n, item in enumerate(wanted)]
    elif wanted == value and isinstance(wanted, bool) == isinstance(value, bool):
        return []
    else:
        return [_wrong(field, wanted, value)]
    return [note for part in parts for note in inequalities(*part, with_matchers=with_matchers)] + extra


def as_matcher(value: Any) -> dict[str, Any] | None:
    """Return the value as a matcher, or None if it is data, as {ignore: false} and {contains: [nuts]} are.

    An invalid pattern or number raises.
    """
    if (name := matcher_name(value)) is None:
        return None
    try:
        return Matcher.model_validate(value).given()
    except ValidationError:
        if name == "subset" or (name in ("regex", "numeric") and not isinstance(value[name], bool | list | None)):
            raise
        return None


def _with_sound_matchers(value: Any) -> Any:
    if not as_matcher(value) and isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _with_sound_matchers(item)
    return value


# This is expected data that `inequalities` compares. It is kept as written, because the hash that detects an edited
# case includes it.
DataOrMatcher = Annotated[Data, AfterValidator(_with_sound_matchers)]
