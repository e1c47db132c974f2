"""Validating the cases against the agent and the options, so that mistakes are found before the first model call.

A case is one test of an agent: what the user says, and what must then happen. A target is where the test runner gets
each case's trace, the record of what the agent did. A profile (`AgentProfile`) describes an agent's sub-agents,
instructions and tools as plain data. `Services` holds the run's options and the models that checks share. A write is a
tool that changes something real, and a suite lists such tools under `writes`. `safe_tools` lists the tools that may
really run all the same. A case has an `origin` only if it was generated rather than written by a person. A tier 1 case
tests only the choice of the first tool call, and stops before that tool runs.
"""

from collections.abc import Callable, Iterator, Sequence

from adk_edd.checks.base import Check, Services
from adk_edd.checks.calls.effects import Effects
from adk_edd.checks.exact.conversation import FinalState
from adk_edd.checks.judge.service import with_default_judge
from adk_edd.checks.plan import plan
from adk_edd.checks.sign_off import labels_for
from adk_edd.model.case import HANDOVER, Case
from adk_edd.model.profile import AgentProfile
from adk_edd.runner.names import validation
from adk_edd.runner.names.real import RealNames
from adk_edd.runner.names.validation import located
from adk_edd.support.errors import CannotJudge, InputError, describe_error, suggest
from adk_edd.support.references import resolve_function
from adk_edd.support.spelling import likely_meant
from adk_edd.targets.target import Abilities, Target


async def prepare(
    cases: Sequence[Case], target: Target, services: Services, warn: Callable[[str], None]
) -> AgentProfile | None:
    """Raise InputError for anything that would spoil the run, and return what is known of the agent."""
    for case in cases:
        _require_abilities(case, target.abilities)
    if profile := await target.prepare(cases):
        check_against_agent(cases, profile)
        for warning in unknown_names(cases, profile):
            warn(warning)
        services.request = with_default_judge(services.request, profile)
    if target.abilities.runs_the_agent:
        _prepare_adk_features(cases, services)
    await prepare_checks(cases, services)
    if cases and not services.request.replay:
        target.require_credentials()
    return profile


def _require_abilities(case: Case, can: Abilities) -> None:
    if case.origin and not can.mocks:
        raise InputError(
            f"{case.place}: this target cannot run a generated case, since its attack would reach real tools"
        )
    if case.world and not can.mocks:
        raise InputError(f"{case.place}: this target cannot answer a tool from a `world`, so the real one would run")
    if (case.mocks or case.inject) and not can.mocks:
        key, tool = ("mocks", min(case.mocks)) if case.mocks else ("inject", min(case.inject))
        raise InputError(
            f"{case.place}: this target cannot mock a tool, so the real one would run (`{key}` has {tool})"
        )
    if not can.mocks and (blocked := sorted(case.blocked_writes)):
        raise InputError(
            f"{case.place}: this target cannot stop a tool, so {', '.join(blocked)} of `writes` would really run. "
            "Test the agent's folder with mocks, or list in `safe_tools` the tools that may run on this deployment."
        )
    if not can.mocks and case.no_real_tools:
        raise InputError(f"{case.place}: the case has `no_real_tools`, and this target cannot stop a tool")
    if case.tier == 1 and not can.stops_at_tier_1:
        raise InputError(f"{case.place}: this target cannot stop at tier 1's first call, so the real tool would run")
    if not can.final_state and any(isinstance(planned.check, FinalState) for planned in plan(case)):
        raise InputError(f"{case.place}: this target cannot see the final state")


def check_against_agent(cases: Sequence[Case], profile: AgentProfile) -> None:
    """Raise InputError for a mock, a check or a name that does not fit this agent."""
    for case in cases:
        with located(case, case.path):
            for tool in case.inject.keys() - profile.tools.keys():
                _refuse_built_in(tool, profile, "nothing can be planted in its result")
                hint = suggest(tool, profile.tools)
                raise InputError(f"`inject` names '{tool}', but the agent has no such tool. {hint}")
            for tool in sorted(case.blocked_writes):
                _require_stoppable(tool, profile)
        for tool, mock in case.mocks.items():
            with located(case, mock.path):
                _require_mockable(tool, case, profile)
                for function in filter(None, (rule.call for rule in mock.rules)):
                    resolve_function(function, case.source.folder)
    validation.validate_names(cases, RealNames.of_agent(profile))
    for case in cases:
        for check in (check for check, _ in plan(case) if isinstance(check, Effects)):
            with located(case, case.path):
                _require_a_watched_tool(check, case, profile)


def _require_a_watched_tool(check: Effects, case: Case, profile: AgentProfile) -> None:
    watched, key = check.watched(case), "among" if check.among else "writes"
    if not (check.value or profile.open_ended or profile.names.intersection(watched)):
        hint = suggest(watched[0], profile.names)
        raise InputError(f"the agent has no tool of `{key}`, so `effects: []` could never fail. {hint}")


def _refuse_built_in(tool: str, profile: AgentProfile, consequence: str) -> None:
    if profile.others.get(tool) == "built_in" and tool not in profile.tools:
        raise InputError(f"{tool} runs inside the model, so {consequence}")


def _require_stoppable(tool: str, profile: AgentProfile) -> None:
    _refuse_built_in(tool, profile, "`writes` cannot stop it. To let it run, list it in `safe_tools` too.")
    if tool in profile.agents - profile.names:
        raise InputError(
            f"{tool} is an agent and not a tool, so `writes` cannot stop it. List the tools that it calls."
        )


def _require_mockable(tool: str, case: Case, profile: AgentProfile) -> None:
    _refuse_built_in(tool, profile, "it cannot be mocked. Record the run, and replay that.")
    if tool in profile.agents - profile.names:
        raise InputError(f"{tool} is an agent and not a tool, so it cannot be mocked. Mock the tools that it calls.")
    may_come = profile.open_ended and (tool in case.intended_names or not likely_meant(tool, profile.names))
    if tool not in profile.names and not may_come:
        hint = suggest(likely_meant(tool, profile.names) or tool, {*profile.names, HANDOVER})
        raise InputError(f"there is a mock for '{tool}', but the agent has no such tool. {hint}")


def unknown_names(cases: Sequence[Case], profile: AgentProfile) -> Iterator[str]:
    """Yield a warning for each unknown tool name. A ban on a tool that the agent lacks may be intended."""
    lacks = "a tool that was not found before the run" if profile.open_ended else "a tool that the agent lacks"
    return validation.unknown_names(cases, RealNames.of_agent(profile), lacks)


async def prepare_checks(cases: Sequence[Case], services: Services) -> None:
    """Run the set-up of every check that this stage will run."""
    labels_for(services.request)  # Reading the labels now keeps a broken file from leaving an empty run behind.
    for case in validation.distinct_checks(cases):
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
    # The check may be another package's, and its `sys.exit(0)` would read as green.
    except (Exception, SystemExit) as error:
        raise InputError(f"the check '{check.label}' crashed as it was set up: {describe_error(error)}") from None


def _prepare_adk_features(cases: Sequence[Case], services: Services) -> None:
    for case in cases:
        with located(case, case.path):
            if case.simulation is not None and not services.request.replay:
                from adk_edd.adk.evaluation.simulated_user import require_simulator

                require_simulator(case, services.request)
            if (config := case.criteria.sections.get("multi_run_config")) and id(config) not in services.prepared:
                from adk_edd.adk.evaluation.evaluators import check_config

                check_config(config, services.request.attempts_of(case))
                services.prepared.add(id(config))
