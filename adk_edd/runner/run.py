"""`run`, the function through which every command and API runs its cases.

It takes the options, the cases and a target (the agent, or stored traces), and writes results to a store.

A run is one invocation over many test cases, and an attempt is one execution of one case. The stored field
`CaseResult.runs` holds a case's attempts. A case is settled if a resumed run keeps its earlier result. A shard is one
part of a run that is split across machines. A baseline is an earlier run with which a new one is compared, so that only
what got worse fails. `Services` holds the options and the models that checks share.
"""

import time
from collections.abc import Callable, Sequence

from adk_edd.checks.base import Services
from adk_edd.checks.judge.trust import with_calibration, with_trust
from adk_edd.checks.sign_off import labels_for, with_sign_off
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.runner import preflight, resume
from adk_edd.runner.batches import InWorkers, ScoredBatch, completed, notices_of
from adk_edd.runner.journal import Store, new_run_id
from adk_edd.runner.names.in_run import NamesInRun
from adk_edd.runner.scheduler import Scheduler
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.targets.target import Target


class Listener:
    """Receives a run's progress. This base class ignores it."""

    def started(self, info: RunInfo, settled: int) -> None:
        """Called once at the start. In a resumed run, `settled` cases have finished already."""

    def finished(self, result: CaseResult) -> None:
        """Called when a case has finished."""

    def reran(self, result: CaseResult) -> None:
        """Called when a finished case has been run again for the baseline gate."""

    def warn(self, message: str) -> None:
        """Called with a warning for the user."""


class Analysis:
    """Hooks that let a higher layer add to a run before it is stored. This base class adds nothing."""

    def wants_a_rerun(self, run: Run) -> Callable[[CaseResult], bool] | None:
        """Return a function that is asked whether to rerun each case that is at tier 3 or has a bad attempt."""
        return None

    def is_out_of_date(self, result: CaseResult, info: RunInfo) -> bool:
        """Return whether a resumed run must judge this finished case again."""
        return False

    def amend(self, result: CaseResult) -> CaseResult:
        """Return the result to store in place of this one."""
        return result

    def summarise(self, run: Run, cases: Sequence[Case]) -> None:
        """Add figures about the whole run to `run.info`, once every case has finished."""


async def run(
    request: Request,
    cases: Sequence[Case],
    target: Target,
    open_store: Callable[[RunInfo], Store] = Store,
    listener: Listener | None = None,
    analysis: Analysis | None = None,
    services: Services | None = None,
    in_workers: InWorkers | None = None,
) -> Run:
    """Run those of the cases that belong to the request's shard and are not settled in the store.

    Bad input raises InputError before the store is opened, except for a misspelled name that only the
    conversations reveal. Runs that share `services` load each model once. If `in_workers` is given, it scores the
    cases in other processes.
    """
    listener, analysis, services = listener or Listener(), analysis or Analysis(), services or Services(request)
    profile = await preflight.prepare(cases, target, services, listener.warn)
    in_shard = of_shard(cases, request.shard)
    info = RunInfo(
        new_run_id(),
        time.time(),
        stage=request.stage,
        planned=len(in_shard),
        shard=request.shard,
        prices=request.prices,
    )
    info = target.describe(info, cases)
    info.judge = services.judge.info if services.judge else None
    positions = {case.key: position for position, case in enumerate(cases)}
    finished: set[tuple[str, str]] = set()
    names = NamesInRun(in_shard, profile, info)

    def record(result: CaseResult) -> None:
        result = completed(analysis.amend(result), cases[positions[result.key]], positions)
        names.learn_from(result)
        store.add(result)
        (listener.reran if result.key in finished else listener.finished)(result)
        finished.add(result.key)
        for notice in notices_of(result):
            listener.warn(notice)

    def record_batch(batch: ScoredBatch) -> None:
        names.learn_names(batch.names)
        for result, encoded in batch.results:
            store.add_encoded(result, encoded)
            listener.finished(result)
        for notice in batch.notices:
            listener.warn(notice)

    with open_store(info) as store:
        info, began = store.info, time.monotonic()
        scheduler = Scheduler(target, services, record)
        if services.judge is not None:
            info.judge = with_trust(services.judge.info, set())
            store.save_info()
        settled = _restore_progress(store, scheduler, request, analysis)
        finished.update(settled)
        if settled and names.are_incomplete:
            for result in store.run().full_cases():
                names.learn_from(result)
        listener.started(info, len(settled))
        try:
            left = [case for case in in_shard if case.key not in settled]
            if in_workers:
                async for batch in in_workers(left, positions):
                    record_batch(batch)
            else:
                await scheduler.run(left, settled.values())
            if wanted := analysis.wants_a_rerun(so_far := store.run()):
                # Reruns that are only scored again cost nothing, and must all be kept.
                limit = request.rerun_limit(len(in_shard)) if target.abilities.runs_the_agent else None
                await scheduler.rerun(in_shard, so_far, wanted, limit)
        finally:
            if scheduler.out_of_reruns:
                info.problems.append("the reruns ran out (--resume continues, with a higher --max-reruns)")
            if scheduler.out_of_tokens:
                info.problems.append(
                    f"the token budget was reached, at {scheduler.tokens:,} tokens (--resume continues)"
                )
            done = store.run()
            info.untried_prompts = target.untried_prompts(done) if in_shard else []
            info.problems += [f"--prompt names the agent '{name}', which never ran" for name in info.untried_prompts]
            # It is stored too, so that no later report shows this run as green.
            info.problems += [misspelling] if (misspelling := names.first_mistake()) else []
            info.judge = services.judge.info if services.judge else info.judge  # It now has the result of its exam.
            info.judge = with_calibration(done).info.judge
            info.seconds = round(info.seconds + time.monotonic() - began, 3)
            analysis.summarise(done, in_shard)
            store.save_info()
    if misspelling:
        raise InputError(misspelling)
    for warning in names.warnings():
        listener.warn(warning)
    return done


def _restore_progress(
    store: Store, scheduler: Scheduler, request: Request, analysis: Analysis
) -> dict[tuple[str, str], CaseResult]:
    """Return the cases that a resumed run keeps, and give the scheduler the judged attempts of the others."""
    stored = store.run()
    labels = labels_for(request) if stored.cases else {}
    for result in stored.cases:  # A person may have reviewed the case since.
        if with_sign_off(result, labels) != result:
            store.add(with_sign_off(stored.load(result), labels))
    stored = store.run()
    current = [result for result in stored.cases if not analysis.is_out_of_date(result, stored.info)]
    settled = {result.key: result for result in current if resume.is_settled(result)}
    for result in current:
        if result.key not in settled and {*result.outcomes, *result.rerun_outcomes} - {"error"}:
            scheduler.resume_case(stored.load(result))
    return settled


def of_shard(cases: Sequence[Case], shard: tuple[int, int] | None) -> Sequence[Case]:
    """Return the shard's cases. They are chosen by a hash of suite and id, so adding a case moves no other."""
    if shard is None:
        return cases
    return [case for case in cases if int(digest(case.key), 16) % shard[1] == shard[0] - 1]
