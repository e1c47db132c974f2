"""Compiling and evaluating a rule's condition, which is written in the Common Expression Language (CEL).

The CEL library is imported only when a suite has a rule, because it brings a command line of its own with it.
"""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

from adk_edd.checks.rules.comparisons import FUNCTION, STRING, compare, with_tolerant_comparisons
from adk_edd.support.errors import CannotJudge, suggest
from adk_edd.support.text import clip

VARIABLES = ("args", "result", "before", "messages", "user_id", "state")  # A condition may read these.
MAX_LENGTH = 4000  # The library's parser recurses, and would end the process on a very deep condition.
_MAX_DEPTH = 40

_MACRO = re.compile(r"\.\s*(?:exists|exists_one|existsOne|all|map|filter)\s*\(\s*(\w+)\s*,")
_STEP = re.compile(rf"\.(\w+)\b(?!\s*\()|\[\s*({STRING}|\d+)\s*\]")
_PATH = re.compile(rf"{STRING}|(?<![\w.])([A-Za-z_]\w*)((?:{_STEP.pattern})*)")
_WHOLE_NUMBER = re.compile(rf"{STRING}|\[\s*\d+\s*\]|(?<![\w.])(\d+)(?![\w.])")
_COMPARED_NAMES = re.compile(
    rf"\b(\w+)\.name\s*(?:[=!]=\s*({STRING})|in\s*\[([^\]]*)\])|({STRING})\s*[=!]=\s*(\w+)\.name\b"
)

Path = tuple[str | int, ...]  # This is a variable and the keys inside it, such as ("args", "amount").


class Condition:
    """A compiled condition. `compile_condition` makes one, and raises ValueError if its text is invalid."""

    def __init__(self, source: str) -> None:
        _refuse_if_too_large(source)
        self.source, self._program = source, _compile(source)
        self.loop_variables = set(_MACRO.findall(source))
        self.variables = set(self._program.variables()) - self.loop_variables
        self._functions = _extra_functions(self._program.functions()) | {FUNCTION: compare}
        for name in sorted(self.variables.difference(VARIABLES)):
            raise ValueError(f"unknown variable '{name}'. {suggest(name, VARIABLES)}")
        if not self.variables:
            raise ValueError(f"it reads none of {', '.join(VARIABLES)}, so no call could change its result")
        # These are the fields that the condition tests with has().
        self.optional_fields = set(re.findall(r"\bhas\s*\([^()]*\.(\w+)\s*\)", source))
        tolerant = with_tolerant_comparisons(source)
        self._as_given = _compile(tolerant)
        # CEL does not mix whole numbers and decimals in arithmetic, and JSON does not tell them apart.
        self._in_decimals = _compile(
            _WHOLE_NUMBER.sub(lambda found: f"{found[1]}.0" if found[1] else found[0], tolerant)
        )
        self._divides = "_/_" in self._program.functions()
        self._takes_a_remainder = "_%_" in self._program.functions()

    @cached_property
    def paths(self) -> list[Path]:
        """The values that the condition names, in order, such as ("args", "amount") and ("c", "result", "total")."""
        named = (found for found in _PATH.finditer(self.source) if found[1] in self.variables | self.loop_variables)
        return list(dict.fromkeys((found[1], *map(_key, _STEP.findall(found[2]))) for found in named))

    @cached_property
    def tool_names(self) -> list[str]:
        """The names that the condition compares earlier calls with, as in c.name == "get_order"."""
        compared = (found for found in _COMPARED_NAMES.finditer(self.source) if self._is_a_call(found[1] or found[5]))
        literals = (text for found in compared for text in re.findall(STRING, found[2] or found[3] or found[4] or ""))
        return list(dict.fromkeys(text.removeprefix("r")[1:-1] for text in literals))

    def _is_a_call(self, variable: str) -> bool:
        """Return whether a loop variable stands for an earlier call, and not for an item of some other list."""
        return bool(re.search(rf"(?:\bbefore|\))\s*\.\s*\w+\s*\(\s*{variable}\s*,", self.source))

    def holds(self, values: dict[str, Any]) -> bool:
        """Evaluate the condition. Raise `CannotJudge` if a field is missing, or if it gives no true or false."""
        if missing := sorted(self.variables - values.keys()):
            raise CannotJudge(f"`{missing[0]}` is not known")
        given = {name: values[name] for name in self.variables}
        try:
            result = self._evaluate(given)
        except KeyError as error:
            raise CannotJudge(f"the field {error} is missing (has() tests for a field that may be)") from None
        except Exception as error:
            raise CannotJudge(clip(str(error).partition(". ")[0].partition(":")[0])) from None
        if not isinstance(result, bool):
            raise CannotJudge(f"it gives {clip(repr(result), 60)}, and not true or false")
        return result

    def _evaluate(self, given: dict[str, Any]) -> Any:
        if self._takes_a_remainder:  # CEL has no remainder of decimals, and a model may send 10 as 10.0.
            given = _with_numbers(given, lambda number: int(number) if number % 1 == 0 else number)
        if not self._divides:  # Among whole numbers, 3 / 2 would be 1.
            try:
                return self._as_given.execute(given | self._functions)
            except TypeError:
                pass
        return self._in_decimals.execute(_with_numbers(given, float) | self._functions)


@lru_cache(maxsize=1024)
def compile_condition(source: str) -> Condition:
    """Return the compiled condition. Raise ValueError with what is wrong if it is invalid."""
    return Condition(source)


def _refuse_if_too_large(source: str) -> None:
    depth = deepest = 0
    for character in re.sub(STRING, "", source):
        depth += (character in "([{") - (character in ")]}")
        deepest = max(deepest, depth)
    if len(source) > MAX_LENGTH or deepest > _MAX_DEPTH:
        raise ValueError(f"a condition may have {MAX_LENGTH:,} characters and {_MAX_DEPTH} levels of brackets")


def _compile(source: str) -> Any:
    import cel

    try:
        return cel.compile(source)
    except ValueError as error:
        found = re.search(r"<input>:(\d+):(\d+): (.*)", str(error))
        cause = f"{found[3].partition(' expecting ')[0]}, at character {found[2]}" if found else clip(str(error))
        raise ValueError(f"not valid CEL: {cause}") from None


def _extra_functions(names: list[str]) -> dict[str, Callable[..., Any]]:
    """Return those of the library's extensions that a condition calls. Raise ValueError for an unknown function."""
    import cel
    from cel.stdlib import STDLIB_FUNCTIONS

    def is_built_in(name: str) -> bool:
        for probe in (f"{name}('a')", f"'a'.{name}('a')", f"timestamp('2026-01-01T00:00:00Z').{name}()"):
            try:
                cel.evaluate(probe)
            except RuntimeError as error:
                if "Undefined" in str(error):
                    continue
            except Exception:  # The function exists, and takes other arguments.
                pass
            return True
        return False

    offered = {name: function for name, function in STDLIB_FUNCTIONS.items() if "." not in name}
    offered |= {"abs": abs, "latest": _latest}
    found = {}
    for name in (name for name in names if name[0].isalpha() and not is_built_in(name)):
        if name not in offered:
            raise ValueError(f"unknown function '{name}'. {suggest(name, [*offered, 'size', 'exists', 'matches'])}")
        found[name] = offered[name]
    return found


def _latest(items: list[Any]) -> list[Any]:
    return items[-1:]


def _key(step: tuple[str, str]) -> str | int:
    field, index = step
    return field or (int(index) if index.isdigit() else index.removeprefix("r")[1:-1])


def _with_numbers(value: Any, convert: Callable[[Any], float]) -> Any:
    if isinstance(value, dict):
        return {key: _with_numbers(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_numbers(item, convert) for item in value]
    return convert(value) if type(value) in (int, float) else value
