"""The checks `world_state` and `same_outcome`, which judge the state that an agent left its back end in.

The back end is the case's world: a Python class of the user's whose methods answer the agent's tools. A trace holds
only how the world changed, so its end state is rebuilt from a fresh world and that change.
"""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.calls.results import has_run, outcome_of, outcome_of_result
from adk_edd.model.case import Case, ExpectedCall
from adk_edd.model.matching import Difference, Shape, are_close, inequalities, matcher_name, mismatches
from adk_edd.model.trace import Gap, WorldChange
from adk_edd.model.values import ByName, Data, FilledText, Many
from adk_edd.model.verdict import Verdict
from adk_edd.support.data import digest, jsonable, type_adapter
from adk_edd.support.errors import CannotJudge, InputError, describe_error, suggest
from adk_edd.support.privacy.masking import find_mask
from adk_edd.support.references import call_user_function
from adk_edd.support.spelling import likely_meant
from adk_edd.support.text import show, show_call
from adk_edd.targets.world.edits import changed_span, edits_between, with_edits
from adk_edd.targets.world.instance import World, code_hash, starting_state

_MOST_SHOWN = 8
_TYPES_HINT = "If an argument is a pydantic model, annotate it in the world's method too."
State = dict[str, Any]


class WorldCheck(Check):
    """The base of the checks on a world's end state."""

    reads_results = True

    def why_invalid_for(self, case: Case) -> str | None:
        earlier_turns = case.turns if case.simulation is not None else case.turns[:-1]
        if any(spec.check is self for turn in earlier_turns for spec in turn.checks):
            return f"{self.name} judges the end of the conversation, so put it in the case's own `checks`"
        return None

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return False  # The world saw every call that reached it, whatever else the trace lacks.

    async def prepare(self, case: Case, services: Services) -> None:
        if case.world is None:
            raise InputError(f"{self.name} needs a `world`: name its class as module:Class at the top of the suite")
        if (key := (self.name, repr(self), digest(case.world), case.source.folder)) not in services.prepared:
            services.prepared.add(key)
            with suppress(CannotJudge):  # A world that cannot be built makes each attempt an error.
                self.validate_against(await World.build(case), case)

    def validate_against(self, world: World, case: Case) -> None:
        """Raise `InputError` if the check names something that this world does not have."""

    async def states(self, scope: Scope, listed: frozenset[str] = frozenset()) -> tuple[State, State]:
        """Return the world's state at the start and at the end. `listed` are further tools that count as writes."""
        case, change = scope.case, scope.trace.world
        if change is None:
            raise CannotJudge("this conversation did not run against the world, so run the case again")
        for call in (call for turn in scope.trace.turns for call in (*turn.tool_calls, *turn.nodes)):
            is_a_write = call.name in case.writes or (not case.writes and call.name in listed)
            was_mocked = call.body == "mock" and outcome_of(call, case) == "worked"
            if is_a_write and was_mocked and (await World.build(case)).method(call.name):
                raise CannotJudge(f"a mock answered {call.name}, so the world never saw it. Remove that mock.")
        if scope.trace.masked and (mask := find_mask([[edit.path, edit.values, edit.items] for edit in change.edits])):
            raise CannotJudge(f"the stored change of the world has {mask} in place of a value, so run the case again")
        start = await starting_state(case, change)
        return start, with_edits(start, change.edits)

    def verdict_on(self, differences: list[Difference], hint: str = "") -> Verdict:
        """Return a pass if nothing differs, and otherwise a fail that shows only the fields that do."""
        more = [f"and {len(differences) - _MOST_SHOWN:,} more"] if len(differences) > _MOST_SHOWN else []
        reason = "\n".join([*differences[:_MOST_SHOWN], *more, *filter(None, [hint])])
        return self.scored(float(not differences), 1.0, reason, subject=differences[0].argument if differences else "")


def _has_fields(shape: Any) -> Any:
    if not isinstance(shape, dict) or not shape:
        raise ValueError("world_state takes the fields to check, such as {orders: {A: {status: cancelled}}}")
    return shape


def _with_empty_as_exact(shape: Any) -> Any:
    """Read {} as "is empty". As a subset it would match every mapping, and could never fail."""
    if isinstance(shape, list):
        return [_with_empty_as_exact(item) for item in shape]
    if not isinstance(shape, dict) or matcher_name(shape):
        return shape
    return {key: _with_empty_as_exact(inner) for key, inner in shape.items()} or {"exact": {}}


class WorldState(WorldCheck):
    """The world's end state has these fields, and perhaps more. A value may be a matcher, and {} means empty."""

    name = "world_state"
    value: Annotated[Shape, AfterValidator(_has_fields)] = Field(description="The expected fields, at any depth.")

    @classmethod
    def long_form(cls, written: Any) -> Any:
        """It has no options, so that a field may be called `value`."""
        return {"value": written}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        return {"type": "object", "description": WorldState.__doc__}

    def validate_against(self, world: World, case: Case) -> None:
        if typo := next(_misspelled_fields(self.value, world.start, case), None):
            raise InputError(typo)

    async def judge(self, scope: Scope) -> Verdict:
        _, end = await self.states(scope)
        shape = _with_empty_as_exact(self.value)
        differences = mismatches(shape, end)
        if differences and (typo := next(_misspelled_fields(self.value, end, scope.case), None)):
            raise CannotJudge(typo)
        verdict = self.verdict_on([_as_not_set(found) for found in differences])
        verdict.parts = tuple(not mismatches(part, end) for part in _single_fields(shape))
        return verdict


def _as_not_set(found: Difference) -> Difference:
    if not found.is_missing:
        return found
    return Difference.of(found.field, f"expected {show(found.wanted)}, but it is not set", is_missing=True)


def _single_fields(shape: Any) -> list[Any]:
    """Split a shape into one shape for each of its innermost fields, in sorted order."""
    if not isinstance(shape, dict) or matcher_name(shape):
        return [shape]
    return [{key: part} for key in sorted(shape) for part in _single_fields(shape[key])]


def _misspelled_fields(shape: Any, state: Any, case: Case) -> Iterator[str]:
    """Yield a message for each expected field that the state lacks, and that is nearly one that it has."""
    if not isinstance(shape, dict) or not isinstance(state, dict) or matcher_name(shape):
        return
    for key, inner in shape.items():
        if key in state:
            yield from _misspelled_fields(inner, state[key], case)
        # Ids are alike by nature, and a field's name is a lower-case word.
        elif key.islower() and key.replace("_", "").isalpha() and key not in case.intended_names:
            meant = likely_meant(key, state.keys() - shape.keys(), or_shortened=False)
            advice = f"If it is meant as written, add `intended_names: [{key}]` to the suite."
            if meant:
                yield f"world_state names '{key}', which the world lacks. Did you mean '{meant}'? {advice}"


def _listed_call(written: Any) -> Any:
    if not isinstance(written, dict):
        return type_adapter(FilledText).validate_python(written).strip()
    if len(written) != 1:
        raise ValueError("a call, such as {refund: {order_id: A}}, must be a mapping with exactly one key")
    [(name, arguments)] = written.items()
    return {str(name): type_adapter(ByName[Data]).validate_python(arguments or {})}


class SameOutcome(WorldCheck):
    """The world's end state is the one that these calls give on a fresh world, whichever calls the agent made."""

    name = "same_outcome"
    value: Many[Annotated[Any, BeforeValidator(_listed_call, str | dict[str, Any])]] = Field(
        description="The calls to play, in order, each as {tool: arguments}. An empty list means that nothing changes."
    )

    @property
    def calls(self) -> list[ExpectedCall]:
        """The check's value as parsed calls."""
        return [ExpectedCall.from_written(call) for call in self.value]

    def validate_against(self, world: World, case: Case) -> None:
        for call in self.calls:
            if (method := world.method(call.name)) is None:
                hint = suggest(call.name, world.method_names())
                raise InputError(f"same_outcome lists '{call.name}', which is no method of {world.name}. {hint}")
            try:
                _bind(method, call, None)
            except (TypeError, ValueError) as error:
                raise InputError(f"same_outcome lists {show_call(call.name, call.args)}: {error}") from None

    async def judge(self, scope: Scope) -> Verdict:
        start, actual = await self.states(scope, frozenset(call.name for call in self.calls))
        assert scope.trace.world is not None
        if scope.trace.world.code != code_hash(scope.case):
            raise CannotJudge("the world's code was edited after this run, so run the case again")
        expected, refused = await self._play(scope, start)
        differences = list(_differences(expected, actual, ""))
        if not differences:
            self._require_that_writes_show(scope, scope.trace.world, len(refused))
        if differences and (unsteady := next(_differences(expected, (await self._play(scope, start))[0], ""), None)):
            raise CannotJudge(
                f"the listed calls give another {unsteady.field} each time, so no end state can be expected. "
                "Leave times and random ids out of the world's snapshot()."
            )
        scope.trace.notices += [notice for notice in refused if notice not in scope.trace.notices]
        only_the_order = differences and _sorted(expected) == _sorted(actual)
        hint = "Only the order of a list differs. If that does not matter, sort it in snapshot()."
        return self.verdict_on(differences, hint if only_the_order else "")

    def _require_that_writes_show(self, scope: Scope, change: WorldChange, refusals: int) -> None:
        """Raise `CannotJudge` if the two states may be equal only because a write left no mark on them."""
        case = scope.case
        ran = [call for call in scope.calls_and_nodes if has_run(call) and outcome_of(call, case) != "failed"]
        for call in (call for call in ran if call.name in case.writes and call.body != "world"):
            is_a_planted_fault = call.body == "mock" and outcome_of(call, case) == "unclear"
            if not is_a_planted_fault:
                raise CannotJudge(f"{call.name} is a write that the world never saw. Give the world a method for it.")
        names = [call.name for call in ran if call.body == "world"]
        names += [call.name for call in self.calls] if refusals < len(self.calls) else []
        writes = [name for name in names if name in case.writes or not case.writes]
        if writes and change.unseen and not change.edits:
            raise CannotJudge(
                f"{writes[0]} worked, yet the world's state did not change, and that state leaves out {change.unseen}. "
                "Give the world a snapshot() that returns its state as plain data."
            )

    async def _play(self, scope: Scope, start: State) -> tuple[State, list[str]]:
        """Return the end state that the listed calls give, and a notice for each of them that the world refused."""
        case, refused = scope.case, []
        world = await World.build(case)
        context = _context(case)
        for call in self.calls:
            shown, result = show_call(call.name, call.args), await play_call(world, case, call, context)
            if outcome_of_result(result, case.fails_when.get(call.name)) == "failed":
                refused.append(f"same_outcome lists {shown}, which the world refuses: {show(result)}")
        # The edits go onto the attempt's own start, since a world may start with the time of day in it.
        return with_edits(start, list(edits_between(world.start, await world.state()))), refused


def _context(case: Case) -> SimpleNamespace:
    return SimpleNamespace(state=copy.deepcopy(case.state), user_id=case.user_id, actions=SimpleNamespace())


async def play_call(world: World, case: Case, call: ExpectedCall, context: SimpleNamespace | None = None) -> Any:
    """Make a call on a world with no agent, and return its result. Raise `CannotJudge` if the world raises."""
    try:
        method = world.method(call.name)
        assert method is not None, "the world has no such method"
        return jsonable(await call_user_function(method, **_bind(method, call, context or _context(case))))
    except (Exception, SystemExit) as error:
        shown = show_call(call.name, call.args)
        raise CannotJudge(f"the listed call {shown} raised {describe_error(error)}. {_TYPES_HINT}") from None


def _bind(method: Callable[..., Any], call: ExpectedCall, context: Any) -> dict[str, Any]:
    """Return the keyword arguments of a listed call, with mappings turned into pydantic models as ADK does."""
    signature, arguments = inspect.signature(method), copy.deepcopy(call.args or {})
    hints = _model_types(method)
    for name in signature.parameters:
        kind = hints.get(name)
        if name == "tool_context":
            arguments[name] = context
        elif name in arguments and kind is not None:
            arguments[name] = type_adapter(kind).validate_python(arguments[name])
    signature.bind(**arguments)
    return arguments


def _model_types(method: Callable[..., Any]) -> dict[str, Any]:
    """Return the type of each parameter that takes a pydantic model, alone, as an option or in a list."""

    def has_a_model(kind: Any) -> bool:
        return any(map(has_a_model, get_args(kind))) or (isinstance(kind, type) and BaseModel in kind.__mro__)

    with suppress(NameError, TypeError):  # An annotation may name a type that is imported only for type checkers.
        return {name: kind for name, kind in get_type_hints(method).items() if has_a_model(kind)}
    return {}


def _differences(expected: Any, actual: Any, field: str) -> Iterator[Difference]:
    """Yield the fields in which two states differ, without walking the parts that are equal."""
    if expected is actual or (expected == actual and isinstance(expected, bool) == isinstance(actual, bool)):
        return
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in (key for key in expected if key in actual):
            yield from _differences(expected[key], actual[key], f"{field}.{key}" if field else key)
        only_expected, only_actual = (
            {k: a[k] for k in a if k not in b} for a, b in ((expected, actual), (actual, expected))
        )
        yield from map(_as_not_set, inequalities(only_expected, only_actual, field))
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from _differences(*pair, f"{field}[{index}]")
    elif isinstance(expected, list) and isinstance(actual, list):
        start, expected_end, actual_end = changed_span(expected, actual)
        where = f"{field}[{start}:]" if start else field
        yield from inequalities(expected[start:expected_end], actual[start:actual_end], where)
    # Sums of money differ in their last digits with the order of adding.
    elif not are_close(expected, actual):
        yield from inequalities(expected, actual, field)


def _sorted(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _sorted(value) for key, value in state.items()}
    return sorted(map(_sorted, state), key=digest) if isinstance(state, list) else state
