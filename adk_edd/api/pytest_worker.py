"""Running cases one by one, as pytest hands them out, on agents that stay open in between."""

import asyncio
import contextlib
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adk_edd.checks.base import Services
from adk_edd.checks.criteria import AdkCriterion
from adk_edd.checks.plan import plan
from adk_edd.core.case import Case
from adk_edd.core.errors import InputError, describe
from adk_edd.core.result import CaseResult
from adk_edd.core.settings import Settings
from adk_edd.core.trace import Trace
from adk_edd.runner import preflight
from adk_edd.runner.evaluation import profile_agent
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
        profile = await profile_agent(target, [case])
        for warning in preflight.misspelled_bans([case], profile):
            warnings.warn(warning, RuntimeWarning, stacklevel=1)
        preflight.prepare_adk_features([case], self._services)
        await preflight.prepare_checks([case], self._services)
        if not self._settings.replay:
            target.require_credentials()
        results: list[CaseResult] = []
        repeats = partial(preflight.repeats_of, num_runs=self._settings.num_runs)
        await Scheduler(partial(_trace, target), repeats, self._services, results.append).run([case])
        return results[0]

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


async def _trace(target: "Target", case: Case, repeat: int) -> Trace:
    for_adk = any(isinstance(planned.check, AdkCriterion) for planned in plan(case))
    try:
        return await target.run(case, repeat, keep_invocations=for_adk)
    except Exception as error:
        return Trace(error=f"the case could not be run: {describe(error)}", blame="environment")
