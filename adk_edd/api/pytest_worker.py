"""Running cases one by one, as pytest hands them out, on agents that stay open in between."""

import asyncio
import contextlib
import warnings
from pathlib import Path

from adk_edd.checks.base import Services
from adk_edd.core.case import Case
from adk_edd.core.errors import InputError
from adk_edd.core.result import CaseResult
from adk_edd.core.settings import Settings
from adk_edd.runner.calibration import adk_judge_note
from adk_edd.runner.run import Listener, run
from adk_edd.targets.target import Target


class _Warnings(Listener):
    def warn(self, message: str) -> None:
        warnings.warn(message, RuntimeWarning, stacklevel=1)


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
        done = await run(
            self._settings, [case], await self._target(agent), listener=_Warnings(), services=self._services
        )
        [result] = done.cases
        done.info.problems.clear()  # these are of a whole suite: one case need not reach the agent that --prompt names
        if done.problems and result.status == "pass":  # at release, a judge that is not trusted
            result.status, result.reason = "error", "; ".join(done.problems)
        if self._settings.stage == "release" and (note := adk_judge_note([result])):
            _Warnings().warn(note)
        return result

    async def _target(self, agent: Path) -> Target:
        from adk_edd.targets.local.target import open_target

        if agent not in self._targets:
            try:
                self._targets[agent] = await self._stack.enter_async_context(open_target(agent, self._settings))
            except InputError as error:  # kept, so that a broken agent is not imported again for every case
                self._targets[agent] = error
        if isinstance(target := self._targets[agent], InputError):
            raise InputError(str(target))
        return target
