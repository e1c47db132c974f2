"""One whole run: set up, check, execute, journal."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adk_edd.checks.adk_criterion import AdkCriterion
from adk_edd.checks.base import Services
from adk_edd.checks.plan import plan
from adk_edd.core.case import Case, PolicyLimit
from adk_edd.core.coverage import after_run, measure
from adk_edd.core.digest import digest
from adk_edd.core.errors import describe
from adk_edd.core.profile import AgentProfile
from adk_edd.core.recording import taped_settings
from adk_edd.core.result import CaseResult, Run, RunInfo
from adk_edd.core.settings import Settings
from adk_edd.core.trace import Trace
from adk_edd.runner import preflight, resume
from adk_edd.runner.baseline import wants_a_rerun
from adk_edd.runner.calibration import standing, with_calibration
from adk_edd.runner.journal import Journal, new_run_id
from adk_edd.runner.labels import labels_for, signed
from adk_edd.runner.scheduler import RunCase, Scheduler
from adk_edd.runner.sources import Imports, env_written

if TYPE_CHECKING:
    from adk_edd.adk.target import Target


class Listener:
    """Hears of a run's progress. This one says nothing."""

    def started(self, info: RunInfo, settled: int) -> None:
        """`settled` cases are finished already, in a run that is being resumed."""

    def finished(self, result: CaseResult) -> None: ...

    def reran(self, result: CaseResult) -> None: ...

    def warn(self, message: str) -> None: ...


@dataclass(slots=True)
class Job:
    agent: Any  # a folder, an agent or an App
    cases: Sequence[Case]
    settings: Settings
    flags: list[str] = field(default_factory=list)
    listener: Listener = field(default_factory=Listener)
    limits: Sequence[PolicyLimit] = ()  # of the suites, for coverage
    shard: tuple[int, int] | None = None
    resume: bool = False
    baseline: Run | None = None


@dataclass(frozen=True, slots=True)
class Source:
    """Where a run's traces come from, and how many each case gets."""

    run_case: RunCase
    repeats: Callable[[Case], int]
    wants_a_rerun: Callable[[Run, CaseResult], bool] | None = None  # asked of each case at tier 3 or with a bad run
    imports: Imports | None = None
    problems: Callable[[], list[str]] = list  # asked at the end
    amend: Callable[[CaseResult], CaseResult] = lambda result: result  # before it is stored


async def evaluate(job: Job) -> Run:
    from adk_edd.adk.target import open_target

    job = replace(job, settings=taped_settings(job.settings))
    async with open_target(job.agent, job.settings) as target:
        target.takes.is_resumed = job.resume
        services = Services(job.settings)
        profile = await prepare(target, job.cases, services, job.listener.warn)
        info = _describe(job, target, profile)
        info.judge = services.judge.info if services.judge else None
        journal = resume.reopen(info, job.agent, job.baseline) if job.resume else Journal.start(info)
        source = Source(
            partial(run_case, target),
            partial(preflight.repeats_of, num_runs=job.settings.num_runs),
            wants_a_rerun(job.baseline) if job.baseline else None,
            Imports(job.agent, journal.info),
            target.problems,
        )
        return await execute(journal, job.cases, source, services, job.listener)


async def prepare(
    target: "Target", cases: Sequence[Case], services: Services, warn: Callable[[str], None]
) -> AgentProfile:
    """Raise InputError for all that can be found wrong before the first model call."""
    target.models()
    await target.require_fitting_models()
    profile = await profile_agent(target, cases)
    for warning in preflight.unknown_names(cases, profile):
        warn(warning)
    preflight.prepare_adk_features(cases, services)
    await preflight.prepare_checks(cases, services)
    if cases and not services.settings.replay:
        target.require_credentials()
    return profile


async def run_case(target: "Target", case: Case, repeat: int) -> Trace:
    for_adk = any(isinstance(planned.check, AdkCriterion) for planned in plan(case))
    try:
        return await target.run(case, repeat, keep_invocations=for_adk)
    except Exception as error:
        return Trace(error=f"the case could not be run: {describe(error)}", blame="environment")


async def execute(
    journal: Journal, cases: Sequence[Case], source: Source, services: Services, listener: Listener
) -> Run:
    """Run those of the cases that belong to the journal's shard and are not settled in it."""
    info, began = journal.info, time.monotonic()
    positions = {case.key: position for position, case in enumerate(cases)}
    own = _of_shard(cases, info.shard)
    stored = journal.run()
    finished: set[tuple[str, str]] = set()

    def record(result: CaseResult) -> None:
        result = source.amend(result)
        result.position = positions[result.key]
        if source.imports and source.imports.note_new():  # first, so that no kept result rests on an unnoted file
            journal.save_info()
        journal.add(result)
        (listener.reran if result.key in finished else listener.finished)(result)
        finished.add(result.key)
        for warning in dict.fromkeys(notices_of(result)):
            listener.warn(warning)

    with journal:
        scheduler = Scheduler(source.run_case, source.repeats, services, record)
        if services.judge is not None:
            info.judge = standing(services.judge.info, set())
            journal.save_info()
        labels = labels_for(services.settings) if stored.cases else {}
        for result in stored.cases:  # a person may have reviewed it since
            if signed(result, labels) != result:
                journal.add(signed(stored.load(result), labels))
        stored = journal.run()
        settled = {result.key: result for result in stored.cases if resume.is_settled(result)}
        for result in stored.cases:
            if result.key not in settled and {*result.outcomes, *result.rerun_outcomes} - {"error"}:
                scheduler.go_on_from(stored.load(result))
        finished.update(settled)
        listener.started(info, len(settled))
        try:
            await scheduler.run([case for case in own if case.key not in settled], settled.values())
            if source.wants_a_rerun:
                await _rerun(scheduler, own, journal.run(), source.wants_a_rerun)
        finally:
            if scheduler.out_of_tokens:
                info.problems.append(f"the token budget was reached, at {scheduler.tokens:,} tokens (--resume goes on)")
            if len(settled) < len(own):
                info.problems += source.problems()
            if info.coverage is not None:
                info.coverage = after_run(info.coverage, own, journal.run().cases)
            info.judge = with_calibration(journal.run()).info.judge
            info.seconds = round(info.seconds + time.monotonic() - began, 3)
            journal.save_info()
    return journal.run()


def notices_of(result: CaseResult) -> Iterator[str]:
    attempts = result.reruns[-1:] or result.runs
    return (f"{result.suite}:{result.id}: {notice}" for attempt in attempts for notice in attempt.notices)


async def _rerun(
    scheduler: Scheduler, cases: Sequence[Case], run: Run, wanted: Callable[[Run, CaseResult], bool]
) -> None:
    doubtful = {result.key: result for result in run.cases if result.has_a_bad_run or result.contents}
    again = [case for case in cases if case.key in doubtful]
    await scheduler.rerun(again, lambda case: run.load(doubtful[case.key]), partial(wanted, run))


async def profile_agent(target: "Target", cases: Sequence[Case]) -> AgentProfile:
    from adk_edd.adk.inventory import take_inventory

    profile = await take_inventory(target.app, cases[0].state if cases else {})
    for case in cases:  # a toolset may offer a tool only in some states
        if case.state and not case.mocks.keys() <= profile.names:
            profile.tools = (await take_inventory(target.app, case.state)).tools | profile.tools
    target.variant.known |= profile.names
    preflight.check_against_agent(cases, profile)
    return profile


def _of_shard(cases: Sequence[Case], shard: tuple[int, int] | None) -> Sequence[Case]:
    """By a hash of suite and id, so that adding a case moves no other."""
    if shard is None:
        return cases
    return [case for case in cases if int(digest(case.key), 16) % shard[1] == shard[0] - 1]


def _describe(job: Job, target: "Target", profile: AgentProfile) -> RunInfo:
    from adk_edd.adk.models import is_scripted

    models, settings = target.models().values(), job.settings
    info = RunInfo(
        new_run_id(),
        time.time(),
        agent=str(job.agent) if isinstance(job.agent, Path) else target.name,
        models=sorted({model.model for model in models}),
        scripted=any(map(is_scripted, models)),
        stage=settings.stage,
        num_runs=max((preflight.repeats_of(case, settings.num_runs) for case in job.cases), default=1),
        planned=len(_of_shard(job.cases, job.shard)),
        shard=job.shard,
        replayed_from=str(settings.replay) if settings.replay else None,
        flags=job.flags,
        imported={},
        env_written=env_written(job.agent),
        prices=settings.prices,
        coverage=measure(job.cases, profile, job.limits),
    )
    info.identity = resume.identity(job.agent, profile, info, job.cases, settings)
    return info
