"""Pydantic types for the values that people type into suites, and the translation of validation errors.

The types are lenient, so "yes" is true and "50%" is 0.5. An error names the file, the line and the cause.

A suite is a file of test cases. A `Node` is a parsed value that knows its file and line, for error messages.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, Final, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    StrictBool,
    StrictStr,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError, PydanticKnownError

from adk_edd.support.data import type_adapter
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.node import Node, canonical_name, plain_data

T = TypeVar("T")
_SWITCHES = {"true": True, "yes": True, "false": False, "no": False}
# The key is the start of a pydantic error's type, and the value describes what was wanted.
_WANTED = {
    "string_type": "text (put it in quotes)",
    "float_": "a number",
    "finite_": "a number",
    "int_": "a whole number",
    "bool_": "true or false",
    "list_": "a list",
    "dict_": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
}
_OF_ITS_KEY: Final = "of_its_key"  # The message of an error of this type is printed after the key's name.
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


class InvalidKey(ValueError):
    """A validation error about one key of a mapping, so that the message can point to that key's line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def read(node: Node, kind: Any) -> Any:
    """Validate a parsed value as `kind`, which is any type that pydantic knows. Raise `InputError` if invalid."""
    try:
        return type_adapter(kind).validate_python(node.value)
    except ValidationError as error:
        raise input_error(error, node) from None


def input_error(error: ValidationError, node: Node, written_as: Mapping[str, str] | None = None) -> InputError:
    """Translate pydantic's error about `node` into one with file and line.

    `written_as` maps a field to its key in the file, where the two differ.
    """

    def locate(problem: ErrorDetails) -> Node:
        steps = [(written_as or {}).get(str(step), step) for step in problem["loc"][:1]]
        cause = problem.get("ctx", {}).get("error")
        return node.at(*steps, *problem["loc"][1:], *([cause.key] if isinstance(cause, InvalidKey) else ()))

    # A union reports an error for each member. The deepest is about the member that the user meant.
    problem = max(error.errors(), key=lambda problem: len(locate(problem).path))
    found = locate(problem)
    return InputError(f"{found.place}: {_in_words(problem, found)}")


def _in_words(problem: ErrorDetails, found: Node) -> str:
    kind, context = problem["type"], problem.get("ctx", {})
    if kind == "value_error":
        return str(context["error"])
    if kind.startswith("missing"):
        return f"'{problem['loc'][-1]}' is missing"
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key '{problem['loc'][-1]}'"
    if kind == _OF_ITS_KEY:
        return f"{found.label} {problem['msg']}"
    if bound := next((name for name in _BOUNDS if name in context), None):
        return f"{found.label} is out of range: it must be {_BOUNDS[bound]} {context[bound]:g}, not {found.value}"
    wanted = next((words for start, words in _WANTED.items() if kind.startswith(start)), None)
    return found.must_be(wanted) if wanted else f"{found.label}: {problem['msg']}"


def as_text(value: Any) -> Any:
    """Turn a number or a boolean into text, and leave any other value as it is."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else value


def _filled(text: str) -> str:
    if not text.strip():
        raise PydanticCustomError(_OF_ITS_KEY, "is empty")
    return text


def as_number(value: Any) -> float:
    """Parse a number as people type it, such as 0,5 or 50%. An ambiguous one, such as 1,000, is refused."""
    text = unicodedata.normalize("NFKC", str(value)).strip().replace("−", "-")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        why = "'{text}' could be a decimal or thousands. Write it without the comma."
        raise PydanticCustomError(_OF_ITS_KEY, why, {"text": text})
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise PydanticKnownError("float_parsing") from None


def _only_true(switch: bool) -> bool:
    if not switch:
        raise ValueError("false would check nothing: write true, or remove it")
    return switch


def _or_one(schema: Any, handler: Any) -> dict[str, Any]:
    listed = handler(schema)
    return {"anyOf": [listed["items"], listed]}


def parse_choice(value: Any, options: Collection[str], what: str) -> str:
    """Return the option that the value names in any letter case, or raise an error that suggests the nearest."""
    text = type_adapter(Text).validate_python(value)
    if (name := canonical_name(text)) not in options:
        raise ValueError(f"unknown {what} '{text}'. {suggest(name, options)}")
    return name


def with_known_keys(known: Collection[str], what: str, written: dict[Any, Any]) -> dict[str, Any]:
    """Return the mapping with each key in its `known` spelling. An unknown or repeated key is refused."""
    spelled = {}
    for key, value in written.items():
        if (name := key if key in known else canonical_name(str(key))) not in known:
            raise InvalidKey(key, f"unknown {what} '{key}'. {suggest(name, known)}")
        if name in spelled:
            raise InvalidKey(key, f"'{name}' is given twice")
        spelled[name] = value
    return spelled


def one_of(options: Collection[str], what: str) -> BeforeValidator:
    """Return a validator that accepts one of these names, in any letter case."""
    return BeforeValidator(lambda value: parse_choice(value, options, what), Literal[tuple(options)])


def as_typed(kind: Any) -> BeforeValidator:
    """Return a validator that accepts anything, for a value that is validated later. The schema shows it as `kind`."""
    return BeforeValidator(lambda value: value, kind)


# `Text` also accepts a number or a boolean, `FilledText` must not be blank, `Share` is a fraction from 0 to 1, `Switch`
# is a boolean that may be written yes or no, and `Data` is any plain JSON-like value.
Text = Annotated[StrictStr, BeforeValidator(as_text, str | float | bool)]
FilledText = Annotated[Text, AfterValidator(_filled)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(as_number)]
Integer = Annotated[int, BeforeValidator(as_number)]
Share = Annotated[Number, Field(ge=0, le=1)]
Count = Annotated[Integer, Field(ge=1)]
Switch = Annotated[StrictBool, BeforeValidator(lambda value: _SWITCHES.get(str(value).strip().lower(), value))]
OnlyTrue = Annotated[Switch, AfterValidator(_only_true)]
Data = Annotated[Any, AfterValidator(plain_data)]
ByName = dict[Text, T]  # The user chooses the keys of this mapping.
Many = Annotated[  # This is a list, which may be written as its single item.
    list[T],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    GetPydanticSchema(get_pydantic_json_schema=_or_one),
]
Texts = Many[FilledText]


def _with_short_form(schema: dict[str, Any], model: type["Written"]) -> None:
    if (short := schema["properties"].get(model.short_form)) is not None:
        long = dict(schema)
        schema.clear()
        schema["anyOf"] = [long, {"allOf": [short], "not": {"type": "object", "required": [model.short_form]}}]


class Written(BaseModel):
    """The base of every model that people write as a mapping. Keys may be in any letter case, and typos are refused."""

    model_config = ConfigDict(extra="forbid", defer_build=True, json_schema_extra=_with_short_form)
    short_form: ClassVar[str | None] = None  # A bare value in place of the mapping sets this field.
    keys_are: ClassVar[str] = "key"  # Error messages call the mapping's keys by this word.

    @classmethod
    def long_form(cls, written: Any) -> Any:
        """Expand a short form into the full mapping, with each key spelled as the model spells it."""
        if not isinstance(written, dict):
            return {cls.short_form: written} if cls.short_form else written
        return with_known_keys(_writers(cls), cls.keys_are, written)

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, written: Any) -> Any:
        return cls.long_form(written)

    def given(self) -> dict[str, Any]:
        """Return only the fields that the user wrote."""
        return {name: value for name, value in vars(self).items() if name in self.model_fields_set}

    @classmethod
    def write(cls, thing: object, **others: Any) -> dict[str, Any]:
        """Return an object as this model's plain data, to be written to a file.

        A key takes its value from `others` unless that is None, or else from the object's attribute unless that is
        empty.
        """
        return {
            key: write(value)
            for key, write in _writers(cls).items()
            if (value := others[key] if key in others else getattr(thing, key, None)) is not None
            and (key in others or value not in ("", (), [], {}))
        }


@cache
def _writers(model: type[Written]) -> dict[str, Callable[..., Any]]:
    """Return each key's serializer. `model_dump` would also take apart the user's objects, and change their hashes."""
    return {
        field.alias or name: next((m.func for m in field.metadata if isinstance(m, PlainSerializer)), lambda v: v)
        for name, field in model.model_fields.items()
    }
