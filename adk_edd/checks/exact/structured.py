"""Exact checks on answers that must be JSON.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. A check's `value` is what the test suite writes after its name. A matcher is a
loose expected value, such as `{contains: refund}`.
"""

import json
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, Literal, NoReturn

from pydantic import AfterValidator, BeforeValidator, Field

from adk_edd.checks.base import Check, Scope
from adk_edd.model.matching import Difference, Shape, inequalities, mismatches
from adk_edd.model.values import ByName, Data, Share
from adk_edd.model.verdict import Verdict
from adk_edd.support.data import type_adapter
from adk_edd.support.node import plain_data
from adk_edd.support.spelling import likely_meant
from adk_edd.support.text import clip, extract_code_blocks, list_first_few, show


def schema_problem(schema: Any, instance: Any) -> str | None:
    """Describe how the data breaks the JSON Schema, or return None if it is valid."""
    from jsonschema.exceptions import best_match

    error = best_match(_validator(json.dumps(schema)).iter_errors(instance))
    return None if error is None else f"{error.json_path}: {clip(error.message, 200)}"


@lru_cache(maxsize=256)
def _validator(schema_json: str) -> Any:
    from jsonschema.validators import validator_for
    from referencing import Registry

    schema = json.loads(schema_json)
    return validator_for(schema)(schema, registry=Registry())  # An empty registry never fetches a $ref.


_ANNOTATIONS = ("id", "then", "else", "minContains", "maxContains", "contentSchema")  # They have no validator.


def _valid_schema(written: Any) -> Any:
    from jsonschema.exceptions import SchemaError
    from jsonschema.validators import validator_for

    schema: Any = True if plain_data(written) is True else type_adapter(ByName[Data]).validate_python(written)
    try:
        validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a valid JSON Schema: {error.message}") from None
    _refuse_misspelled_keywords(schema, {*validator_for(schema).VALIDATORS})
    return schema


def _refuse_misspelled_keywords(schema: Any, keywords: set[str]) -> None:
    """JSON Schema ignores a keyword that it does not know, so a misspelled one would check nothing."""
    from referencing.jsonschema import DRAFT202012

    for key in schema if isinstance(schema, dict) else ():
        if (
            not key.startswith(("$", "x-"))
            and key not in _ANNOTATIONS
            and (meant := likely_meant(key, keywords, or_shortened=False))
        ):
            raise ValueError(f"unknown keyword '{key}' in the JSON Schema. Did you mean '{meant}'?")
    for inner in DRAFT202012.subresources_of(schema) if isinstance(schema, dict) else ():
        _refuse_misspelled_keywords(inner, keywords)


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON value")


class JsonSchema(Check):
    """The answer is JSON that is valid under this JSON Schema."""

    name = "json_schema"
    reads_answer = True
    value: Annotated[Any, BeforeValidator(_valid_schema, Literal[True] | dict[str, Any])] = Field(
        description="The JSON Schema, or true for any JSON."
    )
    threshold: Share = Field(1.0, description="The lowest score that passes. The score is 1 or 0.")

    async def judge(self, scope: Scope) -> Verdict:
        # A code fence inside a JSON string must not be read as one.
        bare = scope.answer.lstrip().startswith(("{", "["))
        problem = self._problem(scope.answer) if bare else ""
        if problem is not None:
            problem = next(filter(None, map(self._problem, extract_code_blocks(scope.answer, ("json",)))), None)
        return self.on_answer(scope, float(problem is None), self.threshold, problem or "", show(self.value))

    def _problem(self, text: str) -> str | None:
        try:
            return schema_problem(self.value, json.loads(text, parse_constant=_not_json))
        except (ValueError, RecursionError) as error:
            return f"the answer is not JSON: {error}"


def _loads(text: str) -> Any:
    return json.loads(text.strip().removeprefix("\ufeff"), parse_constant=_not_json)


def data_in(answer: str) -> list[Any]:
    """Parse the answer as JSON, or else the code fences in it that are JSON. Raises ValueError if there is none."""
    found, cause = [], None
    with suppress(ValueError, RecursionError):
        return [_loads(answer)]  # The whole answer comes first, since a JSON string may hold a code fence.
    for code in extract_code_blocks(answer, ("json",)):
        try:
            found.append(_loads(code))
        except (ValueError, RecursionError) as error:
            if code.lstrip().startswith(("{", "[")):  # This fence is meant as data, whatever the others hold.
                raise ValueError(f"the answer is not JSON: {error}") from None
            cause = cause or error
    if not found:
        raise ValueError(f"the answer is not JSON: {cause}")
    return found


def json_in(expected: str | None) -> Any:
    """Return the JSON object or array that the text is, bare or in one code fence. Otherwise return None."""
    text = (expected or "").strip()
    if text.startswith(("{", "[")) or (text.startswith("```") and text.endswith("```")):
        with suppress(ValueError):
            [data] = data_in(text)
            return data if isinstance(data, dict | list) else None
    return None


def _has_fields(value: Any) -> Any:
    if not isinstance(value, dict | list):
        raise ValueError(
            "json takes fields, such as {status: cancelled}. For any JSON at all, write json_schema: true."
        )
    return value


class Json(Check):
    """The answer is JSON that has these fields, and perhaps more. A value may be a matcher."""

    name = "json"
    reads_answer = True
    value: Annotated[Shape, AfterValidator(_has_fields)] = Field(description="The expected fields.")

    @classmethod
    def long_form(cls, written: Any) -> Any:
        """It has no options, so that a field may be called `value`."""
        return {"value": written}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        return {"type": ["object", "array"], "description": Json.__doc__}

    def differences(self, data: Any) -> list[Difference]:
        """Return how the parsed answer differs from what is expected."""
        return mismatches(self.value, data)

    async def judge(self, scope: Scope) -> Verdict:
        try:
            found = data_in(scope.answer)
        except ValueError as error:
            notes = [Difference.of("", str(error))]
        else:
            notes = [note for data in found for note in self.differences(data)]
        field, expected = notes[0].field if notes else "", show(self.value, 2000)
        return self.on_answer(scope, float(not notes), 1.0, list_first_few(notes), expected, subject=field)


class ExpectedData(Json):
    """The check for an `expected` that is JSON. The answer is the same data, and nothing is read as a matcher."""

    def differences(self, data: Any) -> list[Difference]:
        return inequalities(self.value, data)
