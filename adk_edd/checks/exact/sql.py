"""The check on answers that must be SQL.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. A check's `value` is what the test suite writes after its name. `CannotJudge`
means that no verdict could be reached, which is not the agent's fault.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.exact.database import (
    BadQuery,
    QueryResult,
    ReadOnlyDatabase,
    describe_row_difference,
    first_out_of_order,
)
from adk_edd.model.case import Case
from adk_edd.model.values import FilledText, InvalidKey, Number, Share, parse_choice
from adk_edd.model.verdict import Verdict
from adk_edd.support.errors import CannotJudge, InputError
from adk_edd.support.text import clip, extract_code_blocks
from adk_edd.support.threads import in_thread

# "Select a book from the list" parses, with `book` and `list` as aliases.
_DETERMINERS = {"a", "an", "the", "this", "that", "these", "those", "my", "your", "our", "their", "one", "each"}
# These are tried in turn if no dialect is named. None is sqlglot's own, which accepts most SQL but no backticks.
_COMMON = (None, "sqlite", "mysql", "postgres", "tsql", "bigquery", "snowflake", "oracle", "duckdb")
_LACKING_IN_SQLITE = re.compile("no such function|syntax error|wrong number of arguments|unrecognized token")


def _dialects() -> set[str]:
    from sqlglot.dialects.dialect import Dialects

    return {dialect.value for dialect in Dialects if dialect.value}


class Sql(Check):
    """`true` asks for valid SQL, a dialect's name for valid SQL of that dialect, and a query for that query.

    With a database, a query asks for the same results, and `true` for a query that runs.
    """

    name = "sql"
    reads_answer = True
    value: FilledText = Field("true", description="true, a dialect's name, or the expected query.")
    dialect: Annotated[str, BeforeValidator(lambda name: parse_choice(name, _dialects(), "dialect"))] | None = Field(
        None, description="The SQL dialect, as sqlglot names it."
    )
    database: FilledText | None = Field(None, description="A SQLite file or a .sql file, relative to the suite.")
    setup: FilledText | None = Field(None, description="The statements that make a database, and its rows.")
    seconds: Annotated[Number, Field(gt=0, le=60)] = Field(5.0, description="The time limit of one query.")
    threshold: Share = Field(1.0, description="The lowest score that passes. The score is 1 or 0.")

    @classmethod
    def long_form(cls, written: Any) -> Any:
        only_options = isinstance(written, dict) and written.keys() & {"dialect", "database", "setup"}
        return super().long_form({"value": "true", **written} if only_options and "value" not in written else written)

    @model_validator(mode="after")
    def _means_one_of_the_three(self) -> Self:
        if self.database and self.setup:
            raise InvalidKey("setup", "sql takes `database` or `setup`, not both")
        if "seconds" in self.model_fields_set and not self.runs_queries:
            raise InvalidKey("seconds", "`seconds` needs `database` or `setup`: without one, no query runs")
        if (word := self.value.lower()) in _dialects():
            self.value, self.dialect = "true", word
        elif word == "true":
            self.value = word
        else:
            try:
                _parsed([self.value], self.dialect or ("sqlite" if self.runs_queries else None))
            except ValueError as error:
                raise ValueError(f"sql takes true, a dialect or a query, and this is none of them: {error}") from None
        return self

    @property
    def runs_queries(self) -> bool:
        """Whether queries are compared by their results on a database, rather than by their text."""
        return bool(self.database or self.setup)

    def file(self, case: Case) -> Path | None:
        """Return the path of the database file, if the check names one."""
        return case.source.folder / self.database if self.database else None

    def require_usable(self, case: Case) -> None:
        """Raise `InputError` if the database cannot be opened or the expected query does not run."""
        try:
            if self.runs_queries:
                self._expected(case)
        except CannotJudge as error:
            raise InputError(str(error)) from None

    async def prepare(self, case: Case, services: Services) -> None:
        if (key := (repr(self), case.source.folder)) not in services.prepared:
            self.require_usable(case)
            services.prepared.add(key)

    async def judge(self, scope: Scope) -> Verdict:
        blocks = extract_code_blocks(scope.answer, ("sql", *_dialects(), "postgresql"))
        blocks = [span[1] if (span := re.fullmatch(r"`([^`]+)`", code.strip())) else code for code in blocks]
        if self.runs_queries:
            problem = await in_thread(lambda: self._other_results(scope.case, blocks))
        else:
            problem = self._other_text(blocks)
        expected = "valid SQL" if self.value == "true" else self.value
        return self.on_answer(scope, float(not problem), self.threshold, problem, expected)

    def _other_text(self, blocks: list[str]) -> str:
        try:
            _parsed(blocks, self.dialect)
        except ValueError as error:
            return f"the answer is not valid SQL: {error}"
        if self.value == "true":
            return ""
        with suppress(ValueError):  # No single dialect may parse both queries.
            wanted, *found = _parsed([self.value, *blocks], self.dialect)
            if wanted == [statement for block in found for statement in block]:
                return ""
        return "the SQL is valid, but it is another query"

    def _expected(self, case: Case) -> tuple[ReadOnlyDatabase, QueryResult]:
        try:
            database = (
                ReadOnlyDatabase.at(file)
                if (file := self.file(case))
                else ReadOnlyDatabase("`setup`", setup=self.setup or "")
            )
            return database, self._run(database, "SELECT 1" if self.value == "true" else self.value)
        except InputError as error:
            raise CannotJudge(str(error)) from None
        except BadQuery as error:
            raise CannotJudge(f"the expected query of sql does not run on {database.name}: {error}") from None

    def _run(self, database: ReadOnlyDatabase, query: str) -> QueryResult:
        if self.dialect in (None, "sqlite"):
            return database.run(query, self.seconds)
        try:
            query = ";".join(_in_sqlite(statement) for statement in _statements(query, self.dialect))
        except ValueError as error:
            raise BadQuery(str(error)) from None
        try:
            return database.run(query, self.seconds)
        except BadQuery as error:
            if _LACKING_IN_SQLITE.search(str(error)):
                raise CannotJudge(f"a query that parses as {self.dialect} has no form in SQLite: {error}") from None
            raise

    def _other_results(self, case: Case, blocks: list[str]) -> str:
        database, expected = self._expected(case)
        for query in blocks:
            try:
                actual = self._run(database, query)
            except BadQuery as error:
                return f"the answer does not run: {error}"
            if self.value != "true" and actual != expected:
                if problem := describe_row_difference(expected, actual):
                    return f"the query gives other results: {problem}"
                if problem := self._other_order(database, expected, actual):
                    return f"the rows are in another order: {problem}"
        return ""

    def _other_order(self, database: ReadOnlyDatabase, expected: QueryResult, actual: QueryResult) -> str:
        [query] = _statements(self.value, self.dialect or "sqlite")
        if not query.args.get("order"):
            return ""
        ways = [expected, expected]
        with suppress(BadQuery):
            tie_breaks = ([f"{n + 1} {way}" for n in range(expected.width)] for way in ("ASC", "DESC"))
            ways = [database.run(_in_sqlite(query.order_by(*keys)), self.seconds) for keys in tie_breaks]
        if any(describe_row_difference(expected, way) for way in ways):  # A LIMIT cuts through tied rows.
            ways = [expected, expected]
        return first_out_of_order(ways[0].rows, ways[1].rows, actual.rows)


@contextmanager
def _quietly() -> Iterator[None]:
    """sqlglot logs each statement that it does not know, with the agent's text in it."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    (log := logging.getLogger("sqlglot")).addFilter(drop)
    try:
        yield
    finally:
        log.removeFilter(drop)


def _in_sqlite(statement: Any) -> str:
    with _quietly():
        return str(statement.sql("sqlite"))


def _parsed(texts: list[str], dialect: str | None) -> list[list[Any]]:
    """Parse each text into statements with normalised names, in the first dialect that accepts them all."""
    from sqlglot import exp
    from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

    errors = []
    for tried in (dialect,) if dialect else _COMMON:
        try:
            found = [_statements(text, tried) for text in texts]
        except ValueError as error:
            errors.append(error)
            continue
        if tried != dialect:  # `title`, [title] and title are the same name.
            for name in (name for trees in found for tree in trees for name in tree.find_all(exp.Identifier)):
                name.set("quoted", False)
        return [[normalize_identifiers(tree, dialect=dialect) for tree in trees] for trees in found]
    raise errors[0]


def _statements(text: str, dialect: str | None) -> list[Any]:
    import sqlglot
    from sqlglot import exp

    try:
        with _quietly():
            parsed = sqlglot.parse(text, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise ValueError(clip(str(error).splitlines()[0], 120)) from None
    # A comment after the last semicolon comes as a statement of its own.
    statements = [tree for tree in parsed if tree is not None and not isinstance(tree, exp.Semicolon)]
    if not statements or not all(_is_statement(statement, text) for statement in statements):
        raise ValueError("it reads as prose or a fragment, not as a whole statement")
    return statements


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
