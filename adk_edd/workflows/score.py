"""`adk-edd score`, which judges stored conversations, such as production's, by a suite's `always` checks.

`always` is the suite's list of checks for every conversation. To judge is to give a pass or a fail by any kind of
check. `sources` are files, folders or database URIs, and `flags` are the options with which one conversation can be
scored again.
"""

import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from adk_edd.analysis.trend import totals_of
from adk_edd.checks.base import Services
from adk_edd.checks.judge.service import with_default_judge
from adk_edd.checks.plan import plan
from adk_edd.checks.world import WorldCheck
from adk_edd.model.case import Case, Criteria, Suite
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.runner import preflight, resume
from adk_edd.runner.batches import InWorkers, Positions, ScoredBatch, score_batch
from adk_edd.runner.journal import Journal
from adk_edd.runner.run import Analysis, Listener, of_shard, run
from adk_edd.runner.sources import Imports
from adk_edd.suite.cases import validate_checks
from adk_edd.suite.loading import load_suite
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node
from adk_edd.support.processes import Workers, batches_of, process_count
from adk_edd.targets.past.conversation import reopened
from adk_edd.targets.past.database import without_secrets
from adk_edd.targets.past.target import ConversationFilter, PastTarget, open_past
from adk_edd.workflows.evaluation import inspect_agent
from adk_edd.workflows.policy import storable_policy


async def score(
    request: Request,
    sources: Sequence[str],
    suite: Suite,
    choice: ConversationFilter,
    agent_dir: Path | None,
    listener: Listener,
    flags: list[str],
    processes: int | None = None,
) -> Run:
    """Judge each conversation as one case, and store the run. The agent in `agent_dir` is inspected and never run."""
    pattern = template_case(suite)
    profile = await inspect_agent(agent_dir, [pattern], request) if agent_dir else None
    services = Services(with_default_judge(request, profile))
    began = time.time()  # A resumed run must judge again whatever changed after its source was read.
    await preflight.prepare_checks([pattern], services)  # Bad checks are found before a large source is read.

    def open_journal(info: RunInfo) -> Journal:
        info = replace(info, started=began, flags=flags, policy=storable_policy(suite), imported={})
        # `--since 7d` is a new moment each time, so it counts only through the conversations that it finds.
        chosen_by = [
            [without_secrets(source) for source in sources],
            choice.app,
            choice.ids,
            choice.sample,
            choice.seed,
        ]
        versions = target.versions() if request.shard else target.conversations
        info.identity = resume.identity_of_scoring(pattern, profile, chosen_by, versions, request)
        journal = resume.reopen_scoring(info, (case.id for case in ours)) if request.resume else Journal.start(info)
        journal.imports = Imports(agent_dir, journal.info)
        return journal

    async with open_past(
        sources, choice, profile, listener.warn, timed=bool(request.resume or request.shard)
    ) as target:
        cases = _cases_of(pattern, target)
        ours = of_shard(cases, request.shard)
        count = process_count(len(ours), processes) if _can_use_workers(pattern, services) else 1
        with Workers(count, preload=__name__) as workers:
            in_workers = _in_workers(workers, request, Path(suite.source.name), target) if count > 1 else None
            return await run(request, cases, target, open_journal, listener, _Found(target), services, in_workers)


def _cases_of(pattern: Case, target: PastTarget) -> list[Case]:
    return [replace(pattern, id=name, description=found.place) for name, found in target.conversations.items()]


def _can_use_workers(pattern: Case, services: Services) -> bool:
    """Return whether more processes would help. A remote model sets the pace, and its rate limit is kept in one."""
    request = services.request
    asks_a_model = any(item.runs_at(request.stage) and item.check.is_remote(request) for item in plan(pattern))
    return not asks_a_model and services.judge is None and Path(pattern.source.name).is_file()


@dataclass(frozen=True, slots=True)
class _Job:
    """One batch of conversations for a worker process."""

    request: Request
    suite_file: Path
    target: PastTarget
    positions: Positions


def _in_workers(workers: Workers, request: Request, suite_file: Path, target: PastTarget) -> InWorkers:
    def score_cases(cases: Sequence[Case], positions: Positions) -> AsyncIterator[ScoredBatch]:
        jobs = (
            _Job(request, suite_file, target.part(c.id for c in batch), {c.key: positions[c.key] for c in batch})
            for batch in batches_of(cases)
        )
        return workers.map(_score_in_a_worker, jobs)

    return score_cases


async def _score_in_a_worker(job: _Job) -> ScoredBatch:
    pattern, services = _template_in_file(job.suite_file), Services(job.request)
    await preflight.prepare_checks([pattern], services)
    async with reopened(job.target.conversations.values()):
        cases = _cases_of(pattern, job.target)
        return await score_batch(cases, job.positions, job.target, services, _Found(job.target).amend)


@cache
def _template_in_file(path: Path) -> Case:
    return template_case(load_suite(path))


def template_case(suite: Suite) -> Case:
    """Return a case with no messages that holds the suite's `always` checks, to be copied for each conversation."""
    if not suite.always:
        raise InputError(
            f"{suite.source.name}: the suite has no `always`, so there is nothing to judge a stored conversation by. "
            "Add one at its top, such as `always: [{not_called: drop_table}]`."
        )
    case = Case(suite.name, "always", [], Criteria(), checks=suite.always, source=suite.source, path=("always",))
    case.writes, case.fails_when, case.inherited_writes = suite.writes, suite.fails_when, suite.writes
    case.owned, case.intended_names = suite.owned, suite.intended_names
    for spec in (spec for spec in suite.always if isinstance(spec.check, WorldCheck)):
        raise InputError(
            f"{case.place}: {spec.name} needs a `world`, and a stored conversation did not run against one"
        )
    case.safe_tools = suite.writes  # No tool runs here, so none has to be stopped.
    validate_checks((spec.check for spec in suite.always), case, Node(None, case.source, case.path))
    return case


class _Found(Analysis):
    def __init__(self, target: PastTarget) -> None:
        self._target = target

    def is_out_of_date(self, result: CaseResult, info: RunInfo) -> bool:
        return result.id in self._target.conversations and self._target.has_changed_since(result.id, info.started)

    def amend(self, result: CaseResult) -> CaseResult:
        found = self._target.conversations[result.id]
        result.rerun_with = (*found.sources, "--id", found.id)
        return result

    def summarise(self, run: Run, cases: Sequence[Case]) -> None:
        run.info.totals = totals_of(run.cases, run.info.stage) if run.cases else None
