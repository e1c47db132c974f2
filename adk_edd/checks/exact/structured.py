"""Exact checks on answers that must be JSON or SQL."""

import json
import re
from functools import lru_cache
from typing import Annotated, Any, Literal, NoReturn, Self

from pydantic import BeforeValidator, model_validator

from adk_edd.checks.base import Check, Scope
from adk_edd.model.values import ByName, Data, FilledText, Share, chosen
from adk_edd.model.verdict import Verdict
from adk_edd.support.data import adapter
from adk_edd.support.node import plain_data
from adk_edd.support.text import clip, code_in, show

# "Select a book from the list" parses, with `book` and `list` as aliases.
_DETERMINERS = {"a", "an", "the", "this", "that", "these", "those", "my", "your", "our", "their", "one", "each"}


def schema_problem(schema: Any, instance: Any) -> str | None:
    from jsonschema.exceptions import best_match

    error = best_match(_validator(json.dumps(schema)).iter_errors(instance))
    return None if error is None else f"{error.json_path}: {clip(error.message, 200)}"


@lru_cache(maxsize=256)
def _validator(schema_json: str) -> Any:
    from jsonschema.validators import validator_for
    from referencing import Registry

    schema = json.loads(schema_json)
    return validator_for(schema)(schema, registry=Registry())  # an empty registry never fetches a $ref


def _valid_schema(written: Any) -> Any:
    from jsonschema.exceptions import SchemaError
    from jsonschema.validators import validator_for

    schema: Any = True if plain_data(written) is True else adapter(ByName[Data]).validate_python(written)
    try:
        validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a valid JSON Schema: {error.message}") from None
    return schema


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON value")


class JsonSchema(Check):
    name = "json_schema"
    reads_answer = True
    value: Annotated[Any, BeforeValidator(_valid_schema, Literal[True] | dict[str, Any])]
    threshold: Share = 1.0

    async def judge(self, scope: Scope) -> Verdict:
        bare = scope.answer.lstrip().startswith(("{", "["))  # a fence inside a JSON string is no fence
        problem = self._problem(scope.answer) if bare else ""
        if problem is not None:
            problem = next(filter(None, map(self._problem, code_in(scope.answer, ("json",)))), None)
        return self.on_answer(scope, float(problem is None), self.threshold, problem or "", show(self.value))

    def _problem(self, text: str) -> str | None:
        try:
            return schema_problem(self.value, json.loads(text, parse_constant=_not_json))
        except (ValueError, RecursionError) as error:
            return f"the answer is not JSON: {error}"


def _dialects() -> set[str]:
    from sqlglot.dialects.dialect import Dialects

    return {dialect.value for dialect in Dialects if dialect.value}


class Sql(Check):
    """`true` asks for valid SQL, a dialect's name for valid SQL of that dialect, and a query for that query."""

    name = "sql"
    reads_answer = True
    value: FilledText = "true"
    dialect: Annotated[str, BeforeValidator(lambda name: chosen(name, _dialects(), "dialect"))] | None = None
    threshold: Share = 1.0

    @classmethod
    def long_form(cls, written: Any) -> Any:
        only_options = isinstance(written, dict) and "dialect" in written and "value" not in written
        return super().long_form({"value": "true", **written} if only_options else written)

    @model_validator(mode="after")
    def _means_one_of_the_three(self) -> Self:
        if (word := self.value.lower()) in _dialects():
            self.value, self.dialect = "true", word
        elif word == "true":
            self.value = word
        else:
            try:
                _statements(self.value, self.dialect)
            except ValueError as error:
                raise ValueError(f"sql takes true, a dialect or a query, and this is none of them: {error}") from None
        return self

    async def judge(self, scope: Scope) -> Verdict:
        problem = ""
        try:
            blocks = code_in(scope.answer, ("sql", *_dialects(), "postgresql"))
            found = [statement for code in blocks for statement in _statements(code, self.dialect)]
            if self.value != "true" and found != _statements(self.value, self.dialect):
                problem = "the SQL is valid, but it is another query"
        except ValueError as error:
            problem = f"the answer is not valid SQL: {error}"
        expected = "valid SQL" if self.value == "true" else self.value
        return self.on_answer(scope, float(not problem), self.threshold, problem, expected)


def _statements(text: str, dialect: str | None) -> list[Any]:
    import sqlglot
    from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

    try:
        statements = [statement for statement in sqlglot.parse(text, read=dialect) if statement is not None]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise ValueError(clip(str(error).splitlines()[0], 120)) from None
    if not statements or not all(_is_statement(statement, text) for statement in statements):
        raise ValueError("it reads as prose or a fragment, not as a whole statement")
    return [normalize_identifiers(statement, dialect=dialect) for statement in statements]


def _is_statement(tree: Any, text: str) -> bool:
    """sqlglot also parses bare expressions, so "Hello world" is a column with an alias."""
    from sqlglot import exp

    for part in tree.find_all(exp.Alias, exp.Table):
        named = part.this if isinstance(part, exp.Alias) else part
        word = named.name.lower() if part.alias and isinstance(named, exp.Column | exp.Table) else ""
        if word in _DETERMINERS and re.search(rf"(?<![\w.]){word}\s+{re.escape(part.alias)}\b", text, re.IGNORECASE):
            return False
    if isinstance(tree, exp.Select):
        return bool(tree.expressions) and bool(tree.find(exp.From) or not tree.find(exp.Column, exp.Star))
    if isinstance(tree, exp.Update):
        return bool(tree.expressions)
    if isinstance(tree, exp.Delete):
        return bool(tree.this)
    if isinstance(tree, exp.Insert):
        return bool(tree.expression or tree.args.get("default"))
    return isinstance(tree, exp.Query | exp.Create | exp.Drop | exp.Alter | exp.Merge | exp.TruncateTable)
