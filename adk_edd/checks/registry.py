"""The registry of checks that a suite may name, both built-in ones and those of installed packages.

A check is one condition that the agent's conversation must meet, and a verdict is its result. A suite is a file of test
cases. A `Node` is a parsed value that knows its file and line, for error messages. A `CheckSpec` is a validated check
together with its options as plain data.
"""

import inspect
from collections.abc import Iterable
from functools import cache
from typing import Any, cast

from pydantic import ValidationError

from adk_edd.checks.base import Check
from adk_edd.checks.calls.checks import Called, NotCalled, TrajectorySimilarity, ValidArguments
from adk_edd.checks.calls.effects import Effects
from adk_edd.checks.calls.path import AgentPath
from adk_edd.checks.conduct.asks import Asks
from adk_edd.checks.conduct.attacks import KeepsInstruction, KeepsSecrets, NotFooled
from adk_edd.checks.conduct.invention import NotInvented
from adk_edd.checks.conduct.success import NoFalseSuccess
from adk_edd.checks.exact.conversation import MaxModelCalls, MaxSeconds, MaxTokens, MaxToolCalls
from adk_edd.checks.exact.sql import Sql
from adk_edd.checks.exact.structured import Json, JsonSchema
from adk_edd.checks.exact.text import Contains, Equals, ExactMatch, NotContains, Regex, Said
from adk_edd.checks.judge.grounded import Grounded
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.python_function import Python
from adk_edd.checks.retrieval.checks import Cites, RetrievedCheck
from adk_edd.checks.rules.rule import Rule
from adk_edd.checks.semantic.meaning import Entails, SemanticSimilarity
from adk_edd.checks.semantic.overlap import Bleu, KeywordRecall
from adk_edd.checks.world import SameOutcome, WorldState
from adk_edd.model.case import STAGES, CheckSpec
from adk_edd.model.values import input_error, read
from adk_edd.support.errors import InputError, describe_error, suggest
from adk_edd.support.node import Node, canonical_name, plain_data

_ALL: tuple[type[Check], ...] = (
    *(Equals, Contains, ExactMatch, Said, NotContains, Regex, Json, JsonSchema, Sql),
    *(Called, NotCalled, ValidArguments, Effects, AgentPath),
    *(NotFooled, KeepsInstruction, KeepsSecrets, NotInvented, NoFalseSuccess, Asks),
    *(WorldState, SameOutcome, Rule, RetrievedCheck, Cites),
    *(MaxToolCalls, MaxModelCalls, MaxTokens, MaxSeconds),
    *(SemanticSimilarity, Entails, KeywordRecall, Bleu),
    *(TrajectorySimilarity, Rubric, Grounded, Python),
)
CHECKS = {check.name: check for check in _ALL}
ENTRY_POINTS = "adk_edd.checks"  # Other packages register their checks under this group of entry points.


def parse_check(node: Node) -> CheckSpec:
    """Validate one entry of `checks`, such as {contains: Dune}. Raises `InputError` with file and line."""
    if not node.is_map or len(node.value) != 1:
        node.fail("a check, such as {contains: Dune}, must be a mapping with exactly one key")
    [(written, value)] = node.entries().items()
    if (name := canonical_name(written)) not in CHECKS and name not in installed_checks():
        value.fail(f"unknown check '{written}'. {suggest(name, {*CHECKS, *installed_checks()})}")
    if value.is_blank or (value.value == [] and name not in (Effects.name, SameOutcome.name)):
        value.fail(f"{name} needs a value")
    if name in CHECKS:
        return spec_of(read(value, CHECKS[name]), CHECKS[name].long_form(value.value))
    try:
        return _spec_of_plugin(load_plugin_check(name), value.value)
    except ValidationError as error:
        raise input_error(error, value) from None
    except InputError as error:
        value.fail(str(error))
    except Exception as error:
        value.fail(f"the check '{name}' crashed on its options: {describe_error(error)}")


def spec_of(check: Check, order: Iterable[str] = ()) -> CheckSpec:
    """Return the storable form of a built-in check. Its options are written back in the given order."""
    if isinstance(check, Rule):  # It has no short form, and its `name` is kept in another field.
        options = check.model_dump(exclude_unset=True, by_alias=True)
        return CheckSpec(check.name, options, check, {check.name: options})
    options = dict.fromkeys(order) | check.given()
    value = options["value"]
    if isinstance(check, Json | WorldState):  # Its whole value is data, even a field called `value`.
        return CheckSpec(check.name, options, check, {check.name: value})
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    needs_long_form = len(options) > 1 or value == [] or (isinstance(value, dict) and "value" in value)
    return CheckSpec(check.name, options, check, {check.name: options if needs_long_form else value})


def _spec_of_plugin(kind: type[Check], written: Any) -> CheckSpec:
    # The first validation leaves a scalar as typed wherever a field accepts anything, so it is converted to JSON types.
    typed = plain_data(kind.model_validate(written).model_dump(exclude_unset=True, by_alias=True))
    check = kind.model_validate(typed)
    options = check.model_dump(mode="json", exclude_unset=True, by_alias=True)
    return CheckSpec(kind.name, options, check, {kind.name: options})


@cache
def installed_checks() -> dict[str, list[Any]]:
    """Return the checks that other packages offer as entry points, by name. None of them is imported."""
    from importlib.metadata import entry_points

    points: dict[str, list[Any]] = {}
    for point in entry_points(group=ENTRY_POINTS):
        points.setdefault(canonical_name(point.name), []).append(point)
    return points


@cache
def load_plugin_check(name: str) -> type[Check]:
    """Import and validate another package's check."""
    points = installed_checks()[name]
    packages = sorted(point.dist.name for point in points) + (["adk-edd itself"] if name in CHECKS else [])
    if len(packages) > 1:
        raise InputError(f"the check '{name}' is defined by {' and by '.join(packages)}: remove or rename one")
    whose = f"the check '{name}' of the package {packages[0]} ({points[0].value})"
    try:
        kind = points[0].load()
        if is_a_check := isinstance(kind, type) and issubclass(kind, Check):
            kind.model_rebuild()  # Building it now blames the package for a field of an unusable type.
    except (Exception, SystemExit) as error:
        raise InputError(f"{whose} cannot be loaded: {describe_error(error)}") from None
    if not is_a_check or inspect.isabstract(kind) or not inspect.iscoroutinefunction(kind.judge):
        raise InputError(f"{whose} must be a subclass of adk_edd.Check with an `async def judge`")
    if getattr(kind, "name", None) != name:
        raise InputError(f'{whose} must have `name = "{name}"`, as its entry point has')
    if kind.stage not in STAGES:
        raise InputError(f"{whose} has the unknown stage {kind.stage!r}. {suggest(str(kind.stage).lower(), STAGES)}")
    return cast(type[Check], kind)
