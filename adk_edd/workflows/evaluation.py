"""A journalled run: of an agent, or of a stored run's traces by new checks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adk_edd.core.case import Case, Suite
from adk_edd.core.coverage import after_run, measure
from adk_edd.core.masking import Redactor
from adk_edd.core.result import CaseResult, Run, RunInfo
from adk_edd.core.settings import Settings
from adk_edd.runner import resume
from adk_edd.runner.baseline import wants_a_rerun
from adk_edd.runner.defaults import taped_settings
from adk_edd.runner.journal import Journal
from adk_edd.runner.labels import labels_for, signed
from adk_edd.runner.outcome import with_contents_of
from adk_edd.runner.run import Analysis, Listener, run
from adk_edd.runner.sources import Imports, env_written
from adk_edd.runner.totals import totals_of
from adk_edd.suite.writing import stimulus
from adk_edd.targets.stored import StoredTarget


async def evaluate(
    settings: Settings,
    cases: Sequence[Case],
    agent: Any,
    listener: Listener | None = None,
    *,
    flags: Sequence[str] = (),
    suites: Sequence[Suite] = (),
    baseline: Run | None = None,
) -> Run:
    """`agent` is a folder, an agent or an App. `flags` rerun one case, and `suites` have the limits to cover."""
    from adk_edd.targets.local.target import open_target

    def open_journal(info: RunInfo) -> Journal:
        info.flags, info.imported, info.env_written = list(flags), {}, env_written(agent)
        info.agent = str(agent) if isinstance(agent, Path) else info.agent
        info.coverage = measure(cases, target.profile, [limit for suite in suites for limit in suite.limits])
        info.identity = resume.identity(agent, target.profile, info, cases, settings)
        journal = resume.reopen(info, agent, baseline) if settings.resume else Journal.start(info)
        journal.imports = Imports(agent, journal.info)
        return journal

    settings = taped_settings(settings)
    async with open_target(agent, settings) as target:
        return await run(settings, cases, target, open_journal, listener, _Summary(baseline))


async def rescore(settings: Settings, cases: Sequence[Case], old: Run, listener: Listener, flags: list[str]) -> Run:
    settings, target = taped_settings(settings), StoredTarget(old, stimulus)

    def open_journal(info: RunInfo) -> Journal:
        return Journal.start(replace(info, flags=flags))

    return await run(settings, cases, target, open_journal, listener, _AsStored(target, settings))


class _Summary(Analysis):
    def __init__(self, baseline: Run | None = None) -> None:
        self._is_wanted = wants_a_rerun(baseline) if baseline else None

    def wants_a_rerun(self, run: Run, result: CaseResult) -> bool:
        return self._is_wanted is not None and self._is_wanted(run, result)

    def summarise(self, run: Run, cases: Sequence[Case]) -> None:
        run.info.totals = totals_of(run.cases, run.info.stage) if run.cases else None
        if run.info.coverage is not None:
            run.info.coverage = after_run(run.info.coverage, cases, run.cases)


class _AsStored(_Summary):
    """The old run's reruns are scored too, and its masked conversations keep their labels."""

    def __init__(self, target: StoredTarget, settings: Settings) -> None:
        self._target, self._labels = target, labels_for(settings)

    def amend(self, result: CaseResult) -> CaseResult:
        before = self._target.results.get(result.key)
        masked = [place for place, attempt in enumerate([*result.runs, *result.reruns]) if attempt.masked]
        if before and masked and Redactor().data(result.rubric) == before.rubric:
            return signed(with_contents_of(before, result, masked), self._labels)
        return result

    def wants_a_rerun(self, run: Run, result: CaseResult) -> bool:
        before = self._target.results.get(result.key)
        return before is not None and len(result.reruns) < len(before.rerun_outcomes)
