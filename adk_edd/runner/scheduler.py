"""Running cases tier by tier, a bounded number at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence

from adk_edd.checks.base import Services
from adk_edd.checks.plan import plan
from adk_edd.checks.scoring import score
from adk_edd.core.case import TIERS, Case
from adk_edd.core.result import Attempt, CaseResult
from adk_edd.core.trace import Trace
from adk_edd.runner.labels import labels_for, signed
from adk_edd.runner.outcome import STAGE_REASON, conclude, unrun

DEFAULT_PARALLELISM = 4
RunCase = Callable[[Case, int], Awaitable[Trace]]


def gate_reason(tier: int) -> str:
    return f"tier {tier} did not pass (--keep-going runs every tier)"


def parallelism_of(cases: Sequence[Case], chosen: int | None) -> int:
    configured = {case.criteria.sections.get("parallelism") for case in cases} - {None}
    return chosen or min(configured, default=DEFAULT_PARALLELISM)  # type: ignore[type-var, return-value]


class Scheduler:
    def __init__(
        self,
        run_case: RunCase,
        repeats: Callable[[Case], int],
        services: Services,
        record: Callable[[CaseResult], None],
    ) -> None:
        self._run_case, self._services, self._record = run_case, services, record
        self._repeats = repeats
        self._settings = services.settings
        self._labels = labels_for(self._settings)
        self._unfinished: dict[tuple[str, str], dict[int, Attempt]] = {}
        self._failed_tiers: set[int] = set()

    async def run(self, cases: Sequence[Case]) -> None:
        self._positions = {case.key: position for position, case in enumerate(cases)}
        workers = parallelism_of(cases, self._settings.parallelism)
        by_tier = [[case for case in cases if case.tier == tier] for tier in TIERS]
        # Without gates, no tier need wait for the slowest case of the one below.
        for batch in [list(cases)] if self._settings.keep_going else by_tier:
            work = self._work(batch, gate=min(self._failed_tiers, default=None))
            tasks = [asyncio.create_task(self._worker(work)) for _ in range(workers)]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    def _work(self, cases: list[Case], gate: int | None) -> Iterator[tuple[Case, int]]:
        for case in cases:
            if gate is not None:
                self._finish(unrun(case, "gate", gate_reason(gate)))
            elif case.tier < 3 and not any(planned.runs_at(self._settings.stage) for planned in plan(case)):
                self._finish(unrun(case, "stage", STAGE_REASON))
            else:
                yield from ((case, repeat) for repeat in range(self._repeats(case)))

    async def _worker(self, work: Iterator[tuple[Case, int]]) -> None:
        for case, repeat in work:
            attempt = await score(case, await self._run_case(case, repeat), self._services)
            attempts = self._unfinished.setdefault(case.key, {})
            attempts[repeat] = attempt
            if len(attempts) == self._repeats(case):
                del self._unfinished[case.key]
                result = conclude(case, [attempts[n] for n in sorted(attempts)], self._settings.min_pass_rate)
                self._finish(signed(result, self._labels))

    def _finish(self, result: CaseResult) -> None:
        result.position = self._positions[result.key]
        if result.status in ("fail", "error"):
            self._failed_tiers.add(result.tier)
        self._record(result)
