"""The work of `check`, `eval` and `rescore`: validating cases against an agent, and running them into a stored run.

A run is one invocation of the tool over many test cases. A journal is the JSON Lines file in which a run's results are
stored. A profile (`AgentProfile`) describes an agent's sub-agents, instructions and tools as plain data. A baseline is
an earlier run with which a new one is compared, so that only what got worse fails. A `Request` holds the options of the
run. `variant` identifies a run that `adk-edd matrix` makes.
"""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adk_edd.analysis.agent_changes import describe_agents
from adk_edd.analysis.coverage import after_run, measure
from adk_edd.analysis.earlier_results import record_for
from adk_edd.analysis.suspects import wants_a_rerun
from adk_edd.analysis.trend import totals_of
from adk_edd.checks.exact.sql import Sql
from adk_edd.checks.judge.grounded import Grounded
from adk_edd.checks.judge.language_check import MayAskTheJudge
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.judge.service import with_default_judge
from adk_edd.checks.plan import plan
from adk_edd.checks.python_function import Python
from adk_edd.checks.sign_off import labels_for, with_sign_off
from adk_edd.model.case import Case, Suite
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.runner import preflight, resume
from adk_edd.runner.defaults import request_of, with_recorded_models
from adk_edd.runner.journal import Journal
from adk_edd.runner.names.validation import located
from adk_edd.runner.outcome import with_contents_of
from adk_edd.runner.run import Analysis, Listener, run
from adk_edd.runner.sources import Imports, env_written
from adk_edd.suite.writing import input_hash
from adk_edd.support.errors import InputError
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.references import resolve_function
from adk_edd.targets.opening import open_agent
from adk_edd.targets.stored import StoredTarget


def validate(cases: Sequence[Case], agent_dir: Path | None) -> tuple[AgentProfile | None, list[str]]:
    """Validate the cases, and return the agent's profile and any warnings. With no agent, no user code is imported."""
    for case in cases:
        for sql in (check for check, _ in plan(case) if isinstance(check, Sql)):
            with located(case, case.path):
                sql.require_usable(case)
    if agent_dir is None:
        return None, []
    profile = asyncio.run(inspect_agent(agent_dir, cases))
    for case in cases:
        for check, _ in plan(case):
            if isinstance(check, Python):
                with located(case, case.path):
                    resolve_function(check.value, case.source.folder)
    return profile, list(preflight.unknown_names(cases, profile))


async def inspect_agent(agent_dir: Path, cases: Sequence[Case], request: Request | None = None) -> AgentProfile:
    """Load the agent without running it, and check the cases against it. Only the request's model is used."""
    from adk_edd.targets.local.target import open_target

    async with open_target(agent_dir, Request(model=request.model if request else None)) as target:
        preflight.check_against_agent(cases, profile := await target.inventory(cases))
    return profile


async def evaluate(
    request: Request,
    cases: Sequence[Case],
    agent: Any,
    listener: Listener | None = None,
    *,
    flags: Sequence[str] = (),
    suites: Sequence[Suite] = (),
    baseline: Run | None = None,
    variant: str | None = None,
) -> Run:
    """Run the cases against an agent (a folder, an App or an address), and store the run.

    `flags` are for the command that reruns one case, and `suites` give the limits that coverage reports on.
    """

    def open_journal(info: RunInfo) -> Journal:
        info.flags, info.imported, info.env_written = list(flags), {}, env_written(agent)
        info.variant = variant
        info.agent = str(agent) if isinstance(agent, Path) else info.agent
        info.coverage = measure(cases, target.profile, [limit for suite in suites for limit in suite.limits])
        info.identity = resume.identity(agent, target.profile, info, cases, request)
        info.agents = describe_agents(target.profile)
        info.gate = record_for(baseline, request) if baseline else None
        journal = resume.reopen(info, agent, baseline) if request.resume else Journal.start(info)
        journal.imports = Imports(agent, journal.info)
        return journal

    request = with_recorded_models(request)
    async with open_agent(agent, request, (listener or Listener()).warn) as target:
        return await run(request, cases, target, open_journal, listener, _Summary(baseline))


async def rescore(request: Request, cases: Sequence[Case], old: Run, listener: Listener, flags: list[str]) -> Run:
    """Score the traces of an old run with these cases' checks, and store the result as a new run."""
    request, target = (
        await _with_the_agents_judge(with_recorded_models(request), cases, old),
        StoredTarget(old, input_hash),
    )

    def open_journal(info: RunInfo) -> Journal:
        return Journal.start(replace(info, flags=flags))

    return await run(request, cases, target, open_journal, listener, _AsStored(target, request))


async def _with_the_agents_judge(request: Request, cases: Sequence[Case], old: Run) -> Request:
    """With no --judge, load the run's agent for its model, if it is still there and a check may ask a judge."""
    folder, checks = Path(old.info.agent), (check for case in cases for check, _ in plan(case))
    if request.judge is not None or request.stage == "commit" or old.info.scripted or not folder.is_dir():
        return request
    if old.info.agent and any(isinstance(check, Rubric | Grounded | MayAskTheJudge) for check in checks):
        with contextlib.suppress(InputError):  # A check that needs a judge then says that it has none.
            return with_default_judge(request, await inspect_agent(folder, [], request_of(old.info.flags)))
    return request


class _Summary(Analysis):
    def __init__(self, baseline: Run | None = None) -> None:
        self._baseline = baseline

    def wants_a_rerun(self, run: Run) -> Callable[[CaseResult], bool] | None:
        return wants_a_rerun(self._baseline, run) if self._baseline else None

    def summarise(self, run: Run, cases: Sequence[Case]) -> None:
        run.info.totals = totals_of(run.cases, run.info.stage) if run.cases else None
        if run.info.coverage is not None:
            run.info.coverage = after_run(run.info.coverage, cases, run.cases)


class _AsStored(_Summary):
    """For `rescore`: it scores the old run's reruns too, and lets masked conversations keep their labels."""

    def __init__(self, target: StoredTarget, request: Request) -> None:
        self._target, self._labels = target, labels_for(request)

    def wants_a_rerun(self, run: Run) -> Callable[[CaseResult], bool]:
        return self._had_another_rerun

    def amend(self, result: CaseResult) -> CaseResult:
        before = self._target.results.get(result.key)
        masked = [place for place, attempt in enumerate([*result.runs, *result.reruns]) if attempt.masked]
        if before and masked and Redactor().data(result.rubric) == before.rubric:
            return with_sign_off(with_contents_of(before, result, masked), self._labels)
        return result

    def _had_another_rerun(self, result: CaseResult) -> bool:
        before = self._target.results.get(result.key)
        return before is not None and len(result.reruns) < len(before.rerun_outcomes)
