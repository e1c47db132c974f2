"""All that can be found wrong before the first model call."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from adk_edd.checks.base import Check, Services
from adk_edd.checks.calls.checks import NotCalled, OnCalls
from adk_edd.checks.calls.effects import Effects
from adk_edd.checks.calls.path import AgentPath
from adk_edd.checks.conduct.invention import NotInvented
from adk_edd.checks.conduct.success import NoFalseSuccess
from adk_edd.checks.exact.conversation import FinalState
from adk_edd.checks.plan import plan
from adk_edd.checks.sign_off import labels_for
from adk_edd.model.case import HANDOVER, Case, ExpectedCall
from adk_edd.model.profile import NEAR_MISS, AgentProfile, argument_schema
from adk_edd.support.errors import CannotJudge, InputError, describe, suggest
from adk_edd.support.node import KeyPath
from adk_edd.support.references import resolve_function
from adk_edd.targets.target import Abilities, Target


async def prepare(cases: Sequence[Case], target: Target, services: Services, warn: Callable[[str], None]) -> None:
    """Raises InputError."""
    for case in cases:
        _require_abilities(case, target.abilities)
    if profile := await target.prepare(cases):
        check_against_agent(cases, profile)
        for warning in unknown_names(cases, profile):
            warn(warning)
    if target.abilities.runs_the_agent:
        _prepare_adk_features(cases, services)
    await prepare_checks(cases, services)
    if cases and not services.request.replay:
        target.require_credentials()


def _require_abilities(case: Case, can: Abilities) -> None:
    if case.origin and not can.mocks:
        raise InputError(
            f"{case.place}: this target cannot run a generated case, since its attack would reach real tools"
        )
    if (case.mocks or case.inject) and not can.mocks:
        key, tool = ("mocks", min(case.mocks)) if case.mocks else ("inject", min(case.inject))
        raise InputError(
            f"{case.place}: this target cannot mock a tool, so the real one would run (`{key}` has {tool})"
        )
    if case.tier == 1 and not can.stops_at_tier_1:
        raise InputError(f"{case.place}: this target cannot stop at tier 1's first call, so the real tool would run")
    if not can.final_state and any(isinstance(planned.check, FinalState) for planned in plan(case)):
        raise InputError(f"{case.place}: this target cannot see the final state")


@contextmanager
def located(case: Case, path: KeyPath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{case.source.place(path)}: {error}") from None


def check_against_agent(cases: Sequence[Case], profile: AgentProfile) -> None:
    for case in cases:
        for tool in case.inject.keys() - profile.tools.keys():
            raise InputError(
                f"{case.place}: `inject` names '{tool}', but the agent has no such tool. {suggest(tool, profile.tools)}"
            )
        for tool, mock in case.mocks.items():
            with located(case, mock.path):
                _require_mockable(tool, profile)
                for rule in mock.rules:
                    if rule.call is not None:
                        resolve_function(rule.call, case.source.folder)
                    _check_arguments(ExpectedCall(tool, rule.when), profile)
        with located(case, case.path):
            _refuse_near_misses("writes", case.writes, profile.names)
            _refuse_near_misses("fails_when", case.fails_when, profile.names)
            for call in (call for turn in case.turns for call in turn.trajectory or () if not case.adk_json):
                _check_arguments(call, profile)
            for check, _ in plan(case):
                if isinstance(check, Effects):
                    _check_effects(check, case, profile)
                if isinstance(check, NoFalseSuccess):
                    _refuse_near_misses(check.name, [check.value], profile.names)
                for tool, _, argument in (
                    (name.partition(".") for name in check.value) if isinstance(check, NotInvented) else ()
                ):
                    _refuse_near_misses(check.name, [tool], profile.names)
                    _check_arguments(ExpectedCall(tool, {argument: None}), profile, banned_by=check.name)
                if isinstance(check, AgentPath):
                    _refuse_near_misses(check.name, check.value, profile.names | profile.agents)
                for call in check.expected if isinstance(check, OnCalls) else ():
                    _check_arguments(call, profile, banned_by=check.name if check.forbids else None)


def _check_effects(check: Effects, case: Case, profile: AgentProfile) -> None:
    watched, key = check.watched(case), "among" if check.among else "writes"
    _refuse_near_misses(key, watched, profile.names)
    if not (check.value or profile.open_ended or profile.names.intersection(watched)):
        hint = suggest(watched[0], profile.names)
        raise InputError(f"the agent has no tool of `{key}`, so `effects: []` could never fail. {hint}")
    for call in map(ExpectedCall.from_written, check.among):
        _check_arguments(call, profile, banned_by="among")


def _refuse_near_misses(key: str, named: Collection[str], known: set[str]) -> None:
    """A name that is like none may be yet to come, since the eval comes first."""
    for name in (name for name in named if name not in known):
        if close := get_close_matches(name, known.difference(named), n=1, cutoff=NEAR_MISS):
            raise InputError(f"`{key}` names '{name}', which the agent lacks. Did you mean '{close[0]}'?")


def _require_mockable(tool: str, profile: AgentProfile) -> None:
    if profile.others.get(tool) == "built_in" and tool not in profile.tools:
        raise InputError(f"{tool} runs inside the model, so it cannot be mocked. Record the run, and replay that.")
    if tool in profile.agents - profile.names:
        raise InputError(f"{tool} is an agent that is no tool, so it cannot be mocked. Mock the tools that it calls.")
    may_come = profile.open_ended and not get_close_matches(tool, profile.names, n=1, cutoff=NEAR_MISS)
    if tool not in profile.names and not may_come:
        hint = suggest(tool, {*profile.names, HANDOVER})
        raise InputError(f"there is a mock for '{tool}', but the agent has no such tool. {hint}")


def _check_arguments(call: ExpectedCall, profile: AgentProfile, *, banned_by: str | None = None) -> None:
    """A value that can never match would fail a sound agent, or pass any `not_called`.

    An argument that the tool lacks may be expected, since the eval comes first. It may not be banned.
    """
    if (tool := profile.tools.get(call.name)) is None:
        return
    known = tool.schema.get("properties") or {}
    for name, value in (call.args or {}).items():
        if banned_by and known and name not in known:
            raise InputError(
                f"{banned_by} names the argument '{name}', which {tool.name} lacks. {suggest(name, known)}"
            )
        if isinstance(value, int | float) and argument_schema(tool, name).get("type") == "string":
            raise InputError(
                f'the {name} of {tool.name} is text, and {json.dumps(value)} is not: write "{json.dumps(value)}"'
            )


def unknown_names(cases: Sequence[Case], profile: AgentProfile) -> Iterator[str]:
    """A ban on a tool that the agent lacks can hardly fail. That may be meant, so it is only a warning."""
    seen = {*profile.names, HANDOVER}
    lacks = "a tool that was not found before the run" if profile.open_ended else "a tool that the agent lacks"
    for case in cases:
        for what, name in named_tools(case):
            if name not in seen:
                seen.add(name)
                yield f"{case.place}: {what} names '{name}', {lacks}. {suggest(name, profile.names)}"


def named_tools(case: Case) -> Iterator[tuple[str, str]]:
    checks = [check for check, _ in plan(case)]
    bans = (call.name for check in checks if isinstance(check, NotCalled) for call in check.expected)
    named = {"not_called": bans, "a mock": case.mocks, "`writes`": case.writes, "`fails_when`": case.fails_when}
    named["no_false_success"] = [check.value for check in checks if isinstance(check, NoFalseSuccess)]
    named["not_invented"] = [n.partition(".")[0] for c in checks if isinstance(c, NotInvented) for n in c.value]
    return ((what, name) for what, names in named.items() for name in names)


async def prepare_checks(cases: Sequence[Case], services: Services) -> None:
    labels_for(services.request)  # a broken labels file must not leave an empty run behind
    for case in cases:
        with located(case, case.path):
            for planned in plan(case):
                replayed = services.request.replay and planned.check.is_remote(services.request)
                if planned.runs_at(services.request.stage) and not replayed:
                    await _prepare_check(planned.check, case, services)


async def _prepare_check(check: Check, case: Case, services: Services) -> None:
    try:
        await check.prepare(case, services)
    except (InputError, CannotJudge):
        raise
    except (Exception, SystemExit) as error:  # it may be another package's, and `sys.exit(0)` would read as green
        raise InputError(f"the check '{check.label}' crashed as it was set up: {describe(error)}") from None


def _prepare_adk_features(cases: Sequence[Case], services: Services) -> None:
    for case in cases:
        with located(case, case.path):
            if case.simulation is not None and not services.request.replay:
                from adk_edd.adk.users import require_simulator

                require_simulator(case, services.request)
            if (config := case.criteria.sections.get("multi_run_config")) and id(config) not in services.prepared:
                from adk_edd.adk.evaluators import check_config

                check_config(config, services.request.attempts_of(case))
                services.prepared.add(id(config))
