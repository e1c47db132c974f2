"""The user's regular expressions, on the `regex` library: unlike `re`, it can give up."""

from typing import Annotated

from pydantic import AfterValidator

from adk_edd.core import limits
from adk_edd.core.errors import CannotJudge
from adk_edd.core.values import FilledText


def _compiles(expression: str) -> str:
    import regex

    try:
        regex.compile(expression)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a valid regular expression: {error}") from None
    return expression


Pattern = Annotated[FilledText, AfterValidator(_compiles)]


def search(expression: str, text: str, ignore_case: bool = False) -> bool:
    import regex

    try:
        flags = regex.IGNORECASE if ignore_case else 0
        return regex.search(expression, text, flags, timeout=limits.REGEX_SECONDS) is not None
    except TimeoutError:
        raise CannotJudge(f"/{expression}/ took over {limits.REGEX_SECONDS:g} s on this text") from None
