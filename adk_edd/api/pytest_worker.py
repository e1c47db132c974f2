"""Running cases one by one, as pytest hands them out, on agents that stay open in between."""

import asyncio
import contextlib
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adk_edd.checks.base import Services
from adk_edd.core.case import Case
from adk_edd.core.errors import InputError
from adk_edd.core.result import CaseResult, Run, RunInfo
from adk_edd.core.settings import Settings
from adk_edd.runner import preflight
from adk_edd.runner.calibration import adk_judge_note, with_calibration
from adk_edd.runner.evaluation import notices_of, prepare, run_case
from adk_edd.runner.scheduler import Scheduler

if TYPE_CHECKING:
    from adk_edd.adk.target import Target


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner: asyncio.Runner | None = None  # one loop for all cases: toolsets and clients are tied to it
        self._stack = contextlib.AsyncExitStack()
        self._targets: dict[Path, Target | InputError] = {}
        self._services = Services(settings)

    def run(self, agent: Path, case: Case) -> CaseResult:
        self._runner = self._runner or asyncio.Runner(loop_factory=asyncio.new_event_loop)
        return self._runner.run(self._run(agent, case))

    def close(self) -> None:
        if self._runner is None:
            return
        runner, self._runner, self._targets, self._services = self._runner, None, {}, Services(self._settings)
        with runner:
            runner.run(self._stack.aclose())

    async def _run(self, agent: Path, case: Case) -> CaseResult:
        target = await self._target(agent)
        await prepare(target, [case], self._services, lambda text: warnings.warn(text, RuntimeWarning, stacklevel=1))
        results: list[CaseResult] = []
        repeats = partial(preflight.repeats_of, num_runs=self._settings.num_runs)
        await Scheduler(partial(run_case, target), repeats, self._services, results.append).run([case])
        result, judge = results[0], self._services.judge
        for notice in dict.fromkeys(notices_of(result)):
            warnings.warn(notice, RuntimeWarning, stacklevel=1)
        run = with_calibration(
            Run(RunInfo("", 0.0, stage=self._settings.stage, judge=judge.info if judge else None), results)
        )
        if run.problems and result.status == "pass":  # at release, a judge that is not trusted
            result.status, result.reason = "error", "; ".join(run.problems)
        if self._settings.stage == "release" and (note := adk_judge_note(results)):
            warnings.warn(note, RuntimeWarning, stacklevel=1)
        return result

    async def _target(self, agent: Path) -> "Target":
        from adk_edd.adk.target import open_target

        if agent not in self._targets:
            try:
                self._targets[agent] = await self._stack.enter_async_context(open_target(agent, self._settings))
            except InputError as error:  # kept, so that a broken agent is not imported again for every case
                self._targets[agent] = error
        if isinstance(target := self._targets[agent], InputError):
            raise InputError(str(target))
        return target
