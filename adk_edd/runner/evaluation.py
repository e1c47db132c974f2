"""One whole run: set up, check, execute, journal."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adk_edd.checks.base import Services
from adk_edd.checks.criteria import AdkCriterion
from adk_edd.checks.plan import plan
from adk_edd.core.case import Case, PolicyLimit
from adk_edd.core.coverage import after_run, measure
from adk_edd.core.errors import describe
from adk_edd.core.profile import AgentProfile
from adk_edd.core.recording import for_replay
from adk_edd.core.result import CaseResult, Run, RunInfo
from adk_edd.core.settings import Settings
from adk_edd.core.trace import Trace
from adk_edd.runner import preflight
from adk_edd.runner.journal import Journal, new_run_id
from adk_edd.runner.scheduler import RunCase, Scheduler

if TYPE_CHECKING:
    from adk_edd.adk.target import Target


class Listener:
    """Hears of a run's progress. This one says nothing."""

    def started(self, info: RunInfo) -> None: ...

    def finished(self, result: CaseResult) -> None: ...

    def warn(self, message: str) -> None: ...


@dataclass(slots=True)
class Job:
    agent: Any  # a folder, an agent or an App
    cases: Sequence[Case]
    settings: Settings
    flags: list[str] = field(default_factory=list)
    listener: Listener = field(default_factory=Listener)
    limits: Sequence[PolicyLimit] = ()  # of the suites, for coverage


async def evaluate(job: Job) -> Run:
    from adk_edd.adk.target import open_target

    job = replace(job, settings=for_replay(job.settings))
    async with open_target(job.agent, job.settings) as target:
        services = Services(job.settings)
        profile = await _preflight(job, target, services)
        journal = Journal.start(_describe(job, target, profile))

        async def run_case(case: Case, repeat: int) -> Trace:
            for_adk = any(isinstance(planned.check, AdkCriterion) for planned in plan(case))
            try:
                return await target.run(case, repeat, keep_invocations=for_adk)
            except Exception as error:
                return Trace(error=f"the case could not be run: {describe(error)}", blame="environment")

        repeats = partial(preflight.repeats_of, num_runs=job.settings.num_runs)
        return await execute(journal, job.cases, run_case, repeats, services, job.listener)


async def execute(
    journal: Journal,
    cases: Sequence[Case],
    run_case: RunCase,
    repeats: Callable[[Case], int],
    services: Services,
    listener: Listener,
) -> Run:
    if services.judge is not None:
        journal.info.judge = services.judge.info
        journal.save_info()
    listener.started(journal.info)

    def record(result: CaseResult) -> None:
        journal.add(result)
        listener.finished(result)

    try:
        await Scheduler(run_case, repeats, services, record).run(cases)
    finally:
        if journal.info.coverage is not None:
            journal.info.coverage = after_run(journal.info.coverage, cases, journal.run().cases)
        journal.info.seconds = round(time.time() - journal.info.started, 3)
        journal.save_info()
    return journal.run()


async def profile_agent(target: "Target", cases: Sequence[Case]) -> AgentProfile:
    from adk_edd.adk.inventory import take_inventory

    profile = await take_inventory(target.app, cases[0].state if cases else {})
    for case in cases:  # a toolset may offer a tool only in some states
        if case.state and not case.mocks.keys() <= profile.tools.keys():
            profile.tools = (await take_inventory(target.app, case.state)).tools | profile.tools
    preflight.check_against_agent(cases, profile)
    return profile


async def _preflight(job: Job, target: "Target", services: Services) -> AgentProfile:
    target.models()
    profile = await profile_agent(target, job.cases)
    for warning in preflight.misspelled_bans(job.cases, profile):
        job.listener.warn(warning)
    preflight.prepare_adk_features(job.cases, services)
    await preflight.prepare_checks(job.cases, services)
    if job.cases and not job.settings.replay:
        target.require_credentials()
    return profile


def _describe(job: Job, target: "Target", profile: AgentProfile) -> RunInfo:
    from adk_edd.adk.models import is_scripted

    models = target.models().values()
    return RunInfo(
        new_run_id(),
        time.time(),
        agent=str(job.agent) if isinstance(job.agent, Path) else target.name,
        models=sorted({model.model for model in models}),
        scripted=any(map(is_scripted, models)),
        stage=job.settings.stage,
        num_runs=max((preflight.repeats_of(case, job.settings.num_runs) for case in job.cases), default=1),
        planned=len(job.cases),
        replayed_from=str(job.settings.replay) if job.settings.replay else None,
        flags=job.flags,
        coverage=measure(job.cases, profile, job.limits),
    )
