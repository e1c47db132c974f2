"""Making the comparisons in a rule's condition work as people expect of money.

In CEL, 59.98 - 19.99 is less than 39.99, and "19.99" differs from 19.99. So each comparison in a condition's text is
rewritten as a call of `compare`, which ignores rounding noise and reads a number in a text.
"""

import operator
import re
from collections.abc import Iterator
from typing import Any

from adk_edd.model.matching import are_close, as_number, is_number

STRING = r"""r?"(?:[^"\\]|\\.)*"|r?'(?:[^'\\]|\\.)*\'"""  # This pattern matches a string literal.
FUNCTION = "_compare"  # A rewritten condition calls `compare` by this name.

_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SEPARATORS = ("&&", "||", "?", ":", ",")  # These bind more loosely than a comparison, so they end its operands.
_TOKEN = re.compile(rf"{STRING}|//[^\n]*|[<>=!]=|&&|\|\||\w+|.", re.DOTALL)


def compare(left: Any, sign: str, right: Any) -> bool:
    """Return whether `left sign right` holds. Raise TypeError if the two have no order."""
    if is_number(left) or is_number(right):
        one, other = as_number(left), as_number(right)
        if one is not None and other is not None:
            return bool(_OPERATORS[sign](one, one if are_close(one, other) else other))
        if sign in ("==", "!="):
            return sign == "!="
        raise TypeError("a number cannot be compared with a value that is no number")
    return bool(_OPERATORS[sign](left, right))


def with_tolerant_comparisons(source: str) -> str:
    """Rewrite each comparison in a valid condition as a call of `compare`."""
    return _rewritten(token for token in _TOKEN.findall(source) if not token.startswith("//"))


def _rewritten(tokens: Iterator[str]) -> str:
    """Rewrite the tokens up to the bracket that closes this level, or to the end."""
    done, term = "", list[str]()
    for token in tokens:
        if token in ("(", "[", "{"):
            term.append(token + _rewritten(tokens))
        elif token in (")", "]", "}"):
            return done + _as_call(term) + token
        elif token in _SEPARATORS:
            done, term = done + _as_call(term) + token, []
        else:
            term.append(token)
    return done + _as_call(term)


def _as_call(term: list[str]) -> str:
    signs = [position for position, token in enumerate(term) if token in _OPERATORS or token == "in"]
    if len(signs) != 1 or term[signs[0]] == "in":
        return "".join(term)
    left, sign, right = "".join(term[: signs[0]]), term[signs[0]], "".join(term[signs[0] + 1 :])
    if any(re.fullmatch(STRING, side.strip()) for side in (left, right)):
        return "".join(term)  # A comparison with a text is exact, and is much faster inside the library.
    return f' {FUNCTION}({left}, "{sign}", {right}) '
