"""All that can be found wrong before the first model call."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from adk_edd.checks.base import Services
from adk_edd.checks.calls import NotCalled, OnCalls
from adk_edd.checks.plan import plan
from adk_edd.core.case import HANDOVER, Case, ExpectedCall
from adk_edd.core.errors import InputError, suggest
from adk_edd.core.node import KeyPath
from adk_edd.core.profile import AgentProfile, argument_schema
from adk_edd.core.references import resolve_function
from adk_edd.runner.labels import labels_for


@contextmanager
def located(case: Case, path: KeyPath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{case.source.place(path)}: {error}") from None


def check_against_agent(cases: Sequence[Case], profile: AgentProfile) -> None:
    tools = {*profile.tools, HANDOVER}
    for case in cases:
        for tool in case.inject.keys() - profile.tools.keys():
            raise InputError(
                f"{case.place}: `inject` names '{tool}', but the agent has no such tool. {suggest(tool, tools)}"
            )
        for tool, mock in case.mocks.items():
            with located(case, mock.path):
                if tool not in profile.tools:
                    raise InputError(
                        f"there is a mock for '{tool}', but the agent has no such tool. {suggest(tool, tools)}"
                    )
                for rule in mock.rules:
                    if rule.call is not None:
                        resolve_function(rule.call, case.source.folder)
                    _check_arguments(ExpectedCall(tool, rule.when), profile, banned=False)
        with located(case, case.path):
            for call in (call for turn in case.turns for call in turn.trajectory or () if not case.adk_json):
                _check_arguments(call, profile, banned=False)
            for check, _ in plan(case):
                for call in check.expected if isinstance(check, OnCalls) else ():
                    _check_arguments(call, profile, banned=isinstance(check, NotCalled))


def _check_arguments(call: ExpectedCall, profile: AgentProfile, *, banned: bool) -> None:
    """A value that can never match would fail a sound agent, or pass any `not_called`.

    An argument that the tool lacks may be expected, since the eval comes first. It may not be banned.
    """
    if (tool := profile.tools.get(call.name)) is None:
        return
    known = tool.schema.get("properties") or {}
    for name, value in (call.args or {}).items():
        if banned and known and name not in known:
            raise InputError(f"not_called names the argument '{name}', which {tool.name} lacks. {suggest(name, known)}")
        if isinstance(value, int | float) and argument_schema(tool, name).get("type") == "string":
            raise InputError(
                f'the {name} of {tool.name} is text, and {json.dumps(value)} is not: write "{json.dumps(value)}"'
            )


def misspelled_bans(cases: Sequence[Case], profile: AgentProfile) -> Iterator[str]:
    """A `not_called` on a tool that the agent lacks can hardly fail. That may be meant, so it is only a warning."""
    seen = {*profile.tools, HANDOVER}
    for case in cases:
        for check, _ in plan(case):
            for call in check.expected if isinstance(check, NotCalled) else ():
                if call.name not in seen:
                    seen.add(call.name)
                    hint = suggest(call.name, profile.tools)
                    yield f"{case.place}: not_called names '{call.name}', a tool that the agent lacks. {hint}"


async def prepare_checks(cases: Sequence[Case], services: Services) -> None:
    labels_for(services.settings)  # a broken labels file must not leave an empty run behind
    for case in cases:
        with located(case, case.path):
            for planned in plan(case):
                replayed = services.settings.replay and planned.check.is_remote(services.settings)
                if planned.runs_at(services.settings.stage) and not replayed:
                    await planned.check.prepare(case, services)


def prepare_adk_features(cases: Sequence[Case], services: Services) -> None:
    for case in cases:
        with located(case, case.path):
            if case.scenario is not None and not services.settings.replay:
                from adk_edd.adk.users import require_simulator

                require_simulator(case)
            if (config := case.criteria.sections.get("multi_run_config")) and id(config) not in services.prepared:
                from adk_edd.adk.repeats import check_config

                check_config(config, repeats_of(case, services.settings.num_runs))
                services.prepared.add(id(config))


def repeats_of(case: Case, num_runs: int | None) -> int:
    config = case.criteria.sections.get("multi_run_config") or {}
    return num_runs or config.get("num_runs") or config.get("numRuns") or 1
