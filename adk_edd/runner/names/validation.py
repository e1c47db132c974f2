"""Finding every name that a case uses, and refusing one that is nearly a real name.

A name that is unlike every real one is allowed. The eval may come before the tool, and a ban may be on a tool that
the agent lacks on purpose.

A case is one test of an agent, and it names tools, arguments and state keys. `RealNames` holds those that the agent
really has. A ban is a check that forbids something, such as `not_called`. A case's `intended_names` are exempt,
`fails_when` describes a tool's failing results, and `owned` lists arguments that must belong to the signed-in user. A
matcher is a loose expected value, such as `{contains: refund}`.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from adk_edd.checks.calls.checks import CallsCheck, NotCalled
from adk_edd.checks.calls.effects import Effects
from adk_edd.checks.calls.path import AgentPath
from adk_edd.checks.conduct.invention import NotInvented
from adk_edd.checks.plan import plan
from adk_edd.checks.rules.rule import Rule
from adk_edd.model.case import HANDOVER, Case, ExpectedCall
from adk_edd.model.matching import MATCHER_NAMES, matcher_name
from adk_edd.runner.names.real import RealNames, Schema
from adk_edd.runner.names.values import Matchers, ValueValidator, if_intended
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.node import KeyPath
from adk_edd.support.spelling import likely_meant

_A_MOCK = "a mock"


class NamedCalls(NamedTuple):
    """The tools that one key of a case names, with any arguments."""

    key: str  # This is the suite's key or the check's name, for messages.
    calls: list[ExpectedCall]
    path: KeyPath  # These keys lead to the place in the suite file.
    unnoticed: bool = False  # A wrong name here would not fail the case, so nothing would show it.
    needs_its_arguments: bool = False  # An argument that the tool lacks would make the check meaningless.
    matchers: Matchers = "top"  # This says at what depth the arguments may hold matchers.


@contextmanager
def located(case: Case, path: KeyPath) -> Iterator[None]:
    """Put the file and line in front of any InputError that is raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{case.source.place(path)}: {error}") from None


def validate_names(cases: Iterable[Case], real: RealNames, *, after_run: bool = False) -> None:
    """Raise InputError for the first misspelled name or impossible value.

    Code does not show every state key, so most of them can be validated only `after_run`.
    """
    for case in distinct_checks(cases):
        for named in named_calls(case):
            with located(case, named.path):
                _validate_calls(named, case, real)
        with located(case, case.path):
            for check in (check for check, _ in plan(case) if isinstance(check, AgentPath)):
                _refuse_near_misses(check.name, check.value, real.tools | real.agents, case, real)
            _validate_state(case, real, after_run)
            for tool, shapes in case.fails_when.items():
                results = real.seen_results.get(tool, {})
                for shape in (shape for shape in shapes if isinstance(shape, dict) and not matcher_name(shape)):
                    validator = ValueValidator(results, case.intended_names)
                    validator.validate_fields(f"the result of {tool}", shape, _keys_of(results), "deep")
        with located(case, ("owned",)):
            _validate_owned(case, real)


def unknown_names(cases: Iterable[Case], real: RealNames, lacks: str) -> Iterator[str]:
    """Yield a warning for each unknown tool name that could make a check pointless. `lacks` words what is wrong."""
    seen = set(real.tools)
    for case in distinct_checks(cases):
        for named in (named for named in named_calls(case) if named.unnoticed):
            for name in (call.name for call in named.calls if call.name not in case.intended_names):
                if name not in seen:
                    seen.add(name)
                    yield f"{case.place}: {named.key} names '{name}', {lacks}. {suggest(name, real.tools - {HANDOVER})}"


def unseen_arguments(cases: Iterable[Case], real: RealNames) -> Iterator[str]:
    """Yield a warning for each banned argument that no call had, where the tool's own declaration is not known."""
    for case in distinct_checks(cases):
        for named in (named for named in named_calls(case) if named.needs_its_arguments):
            for call in (call for call in named.calls if call.name not in real.declared_arguments):
                seen = real.seen_arguments.get(call.name, {}).get("properties", {})
                for name in (call.args or {}).keys() - seen.keys() - set(case.intended_names) if seen else ():
                    what = f"{named.key} names the argument '{name}', which no call of {call.name} had"
                    yield f"{case.place}: {what}. {suggest(name, seen)}"


def named_calls(case: Case) -> Iterator[NamedCalls]:
    """Yield each place where the case names a tool."""

    def bare(names: Iterable[str]) -> list[ExpectedCall]:
        return [ExpectedCall(name) for name in names]

    is_its_suites = set(case.writes) <= set(case.inherited_writes) and not case.inherited_from
    writes = dict.fromkeys([*case.writes, *case.inherited_writes])
    yield NamedCalls("`writes`", bare(writes), ("writes",) if is_its_suites else case.path, unnoticed=True)
    yield NamedCalls("`safe_tools`", bare(case.safe_tools), case.path)
    yield NamedCalls("`fails_when`", bare(case.fails_when), case.path, unnoticed=True)
    for tool, mock in case.mocks.items():
        yield NamedCalls(_A_MOCK, [ExpectedCall(tool, rule.when) for rule in mock.rules], mock.path, unnoticed=True)
    answered = (name for turn in case.turns for name in turn.respond or () if name != "request_input")
    yield NamedCalls("`respond`", bare(answered), case.path)
    if case.origin and case.origin.tool:
        yield NamedCalls("`generated`", bare([case.origin.tool]), case.path)
    if not case.adk_json:  # ADK's own files get ADK's own scores.
        yield NamedCalls("`trajectory`", [call for turn in case.turns for call in turn.trajectory or ()], case.path)
    for check, _ in plan(case):
        if isinstance(check, Effects):
            among = [ExpectedCall.from_written(call) for call in check.among]
            yield NamedCalls("`among`", among, case.path, True, True, "deep")
            yield NamedCalls(check.name, check.named, case.path, matchers="deep")
        elif isinstance(check, CallsCheck):
            matchers: Matchers = "deep" if isinstance(check, NotCalled) else "top"
            yield NamedCalls(check.name, check.expected, case.path, check.forbids, check.forbids, matchers)
        elif tools := check.named_tools():
            yield NamedCalls(check.name, bare(tools), case.path, unnoticed=True)
        elif isinstance(check, Rule):
            # An argument that only some of the rule's tools have is guarded by has(), so only a near miss is refused.
            arguments = {str(path[1]): None for path in check.condition.paths if path[0] == "args" and path[1:]}
            yield NamedCalls(
                check.name, [ExpectedCall(tool, arguments or None) for tool in check.each], case.path, True
            )
            yield NamedCalls(check.name, bare(check.condition.tool_names), case.path, unnoticed=True)
        elif isinstance(check, NotInvented):
            pairs = (name.partition(".") for name in check.value)
            calls = [ExpectedCall(tool, {argument: None}) for tool, _, argument in pairs]
            yield NamedCalls(check.name, calls, case.path, True, True)


def distinct_checks(cases: Iterable[Case]) -> Iterable[Case]:
    """Return one of each group of cases that share their checks, as all the conversations of `score` do."""
    return {(id(case.turns), id(case.checks), id(case.mocks)): case for case in cases}.values()


def _validate_calls(named: NamedCalls, case: Case, real: RealNames) -> None:
    # A list that has the real name in full too loses nothing by a name that is like it.
    covered = {call.name for call in named.calls if call.args is None and named.unnoticed}
    _refuse_near_misses(named.key, [call.name for call in named.calls], real.tools, case, real, covered)
    for name in (call.name for call in named.calls if named.key == NotCalled.name and real.from_agent):
        if name in real.agents - real.tools:
            handover = f"{{{HANDOVER}: {{agent_name: {name}}}}}"
            raise InputError(
                f"{name} is an agent, and nothing calls it as a tool. To ban a hand-over, write {handover}."
            )
    for call in (call for call in named.calls if call.args):
        schema = real.declared_arguments.get(call.name)
        if named.needs_its_arguments and (known := (schema or {}).get("properties")):
            for name in (name for name in call.args or () if name not in known):
                hint = suggest(likely_meant(name, known) or name, known)
                raise InputError(f"{named.key} names the argument '{name}', which {call.name} lacks. {hint}")
        if call.name == HANDOVER and real.agents:
            schema = {"properties": {"agent_name": {"type": "string", "enum": sorted(real.agents)}}}
        schema = schema or real.seen_arguments.get(call.name, {})
        any_value = case.origin is not None or named.key == _A_MOCK
        validator = ValueValidator(schema, case.intended_names, named.unnoticed, any_value)
        validator.validate_fields(call.name, call.args or {}, schema, named.matchers)


def _refuse_near_misses(
    key: str, names: Iterable[str], known: set[str], case: Case, real: RealNames, covered: Collection[str] = ()
) -> None:
    for name in (name for name in names if name not in known and name not in case.intended_names):
        if meant := real.renamed.get(name) or likely_meant(name, known.difference(covered)):
            lacks = "which the agent lacks" if real.from_agent else "which no conversation has"
            raise InputError(f"{key} names '{name}', {lacks}. Did you mean '{meant}'? {if_intended(name)}")


def _validate_owned(case: Case, real: RealNames) -> None:
    if not case.owned:
        return
    schemas = real.seen_arguments | real.declared_arguments
    pairs = [(tool, argument) for tool, schema in schemas.items() for argument in schema.get("properties") or ()]
    for name in (name for name in case.owned if name not in case.intended_names):
        known = {f"{tool}.{argument}" if "." in name else argument for tool, argument in pairs}
        if name not in known and (meant := likely_meant(name, known.difference(case.owned))):
            raise InputError(
                f"`owned` names '{name}', which no tool takes. Did you mean '{meant}'? {if_intended(name)}"
            )


def _validate_state(case: Case, real: RealNames, after_run: bool) -> None:
    by_mocks = {key for mock in case.mocks.values() for rule in mock.rules for key in rule.state}
    if not (case.final_state or by_mocks):
        return
    by_agent: dict[str, Schema] = real.state["properties"]
    for key in sorted(by_mocks.difference(by_agent, case.state, case.intended_names)):
        if meant := likely_meant(key, by_agent.keys() - by_mocks, or_shortened=False):
            raise InputError(f"a mock sets the state key '{key}'. Did you mean '{meant}'? {if_intended(key)}")
    expected, known = case.final_state or {}, {*by_agent, *by_mocks, *case.state}
    for key, wanted in expected.items():
        # A key that must be null passes when nothing sets it, so a misspelling of it can never fail.
        is_a_ban = wanted is None
        if key not in known and key not in case.intended_names and (is_a_ban or after_run):
            if meant := likely_meant(key, known - expected.keys(), or_shortened=is_a_ban):
                what = f"`final_state` names '{key}', which nothing sets"
                raise InputError(f"{what}. Did you mean '{meant}'? {if_intended(key)}")
        elif not case.adk_json and _is_an_unknown_matcher(wanted, by_agent.get(key, {})):
            [name] = wanted
            raise InputError(f"unknown matcher '{name}' on the state key {key}. {suggest(name, MATCHER_NAMES)}")


def _is_an_unknown_matcher(wanted: Any, seen: Schema) -> bool:
    has_a_matchers_form = isinstance(wanted, dict) and len(wanted) == 1 and not matcher_name(wanted)
    return has_a_matchers_form and bool(seen.get("type")) and {"object", "array"}.isdisjoint(seen["type"])


def _keys_of(schema: Schema) -> Schema:
    """A failure's fields may have other types than those of the results that were seen, so only the names count."""
    return {"properties": {key: _keys_of(inner) for key, inner in schema.get("properties", {}).items()}}
