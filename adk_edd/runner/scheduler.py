"""Running cases tier by tier, a bounded number at a time.

An attempt is one execution of one test case, and a run is one invocation of the tool over many cases. The stored field
`CaseResult.runs` holds a case's attempts. A case's tier says how much of it runs: 1 stops at the first tool call, 2 is
the whole conversation, and 3 adds a human review. A case is gated when it is skipped because a lower tier, a cheaper
level of tests, did not pass. A baseline is an earlier run with which a new one is compared, so that only what got worse
fails. A target is where the test runner gets each case's trace, the record of what the agent did. A sign-off is a
person's approval of a conversation, which is stored as a label. A twin is a second execution of a case in which the
tool that failed works instead.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from functools import partial

from adk_edd.checks.base import Services
from adk_edd.checks.criteria import AdkCriterion
from adk_edd.checks.plan import plan
from adk_edd.checks.scoring import score
from adk_edd.checks.sign_off import labels_for, with_sign_off
from adk_edd.model.case import TIERS, Case
from adk_edd.model.run import Attempt, CaseResult, Run
from adk_edd.runner.outcome import STAGE_REASON, conclude, gated, merge_resumed, skipped_result, with_rerun
from adk_edd.runner.twins import with_twins
from adk_edd.stats.sequential import MOST_ATTEMPTS
from adk_edd.targets.target import Target

DEFAULT_PARALLELISM = 4  # This many cases run at once unless an option says otherwise.
_MOST_ERRORS = 3  # A case's reruns stop after this many errors in a row, which suggest an outage.


class Scheduler:
    """Runs and scores cases in parallel, and passes each finished result to `record`.

    By default, a tier that does not pass stops the higher tiers. No case starts once the token budget is spent.
    """

    def __init__(self, target: Target, services: Services, record: Callable[[CaseResult], None]) -> None:
        self._target, self._services, self._record = target, services, record
        self._request = services.request
        self._labels = labels_for(self._request)
        self._unfinished: dict[tuple[str, str], dict[int, Attempt]] = {}
        self._earlier: dict[tuple[str, str], CaseResult] = {}
        self._failed_tiers: set[int] = set()
        self.tokens = 0  # This counts the tokens spent so far.
        self.out_of_tokens = False
        self.out_of_reruns = False

    def resume_case(self, result: CaseResult) -> None:
        """Keep a resumed case's attempts that did not error, since redoing one would give a failure a second chance."""
        self._earlier[result.key] = result
        runs = enumerate(zip(result.runs, result.outcomes, strict=True))
        self._unfinished[result.key] = {repeat: run for repeat, (run, outcome) in runs if outcome != "error"}

    async def run(self, cases: Sequence[Case], settled: Iterable[CaseResult] = ()) -> None:
        """Run the cases. `settled` are the results of an earlier part of this run, which may stop a higher tier."""
        self._failed_tiers = {result.tier for result in settled if result.status in ("fail", "error")}
        # Without gates, no tier need wait for the slowest case of the one below.
        by_tier = ([case for case in cases if case.tier == tier] for tier in TIERS)
        for batch in filter(None, by_tier) if self._request.stops_at_failing_tier else [cases]:
            await self._in_parallel(partial(self._worker, self._work(batch)), cases)

    async def rerun(
        self, cases: Sequence[Case], run: Run, wanted: Callable[[CaseResult], bool], limit: int | None
    ) -> None:
        """Run each case again while that is wanted, until the run has `limit` reruns.

        A rerun that errored in an earlier part of the run is redone.
        """
        doubtful = {result.key: result for result in run.cases if result.has_a_bad_run or result.contents}
        cases = [case for case in cases if case.key in doubtful]
        work = iter(cases)
        spent = sum(outcome != "error" for result in run.cases for outcome in result.rerun_outcomes)

        async def worker() -> None:
            nonlocal spent
            for case in work:
                result, errors = run.load(doubtful[case.key]), 0
                for slot in range(2 * MOST_ATTEMPTS):  # This leaves room for attempts that end in an error.
                    if slot < len(result.reruns) and result.reruns[slot].status != "error":
                        continue
                    if errors == _MOST_ERRORS or not wanted(result) or self._is_over_budget():
                        break
                    if limit is not None and spent >= limit:
                        self.out_of_reruns = True
                        break
                    spent += 1
                    attempt = await self._attempt(case, len(result.runs) + slot)
                    errors = errors + 1 if attempt.status == "error" else 0
                    result = with_sign_off(with_rerun(result, slot, attempt), self._labels)
                    self._record(result)

        await self._in_parallel(worker, cases)

    async def _in_parallel(self, worker: Callable[[], Coroutine[None, None, None]], cases: Sequence[Case]) -> None:
        configured = [n for case in cases if (n := case.criteria.sections.get("parallelism"))]
        workers = self._request.parallelism or min(configured, default=DEFAULT_PARALLELISM)
        tasks = [asyncio.create_task(worker()) for _ in range(workers)]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _is_over_budget(self) -> bool:
        self.out_of_tokens = self._request.token_budget is not None and self.tokens >= self._request.token_budget
        return self.out_of_tokens

    async def _attempt(self, case: Case, repeat: int) -> Attempt:
        for_adk = any(isinstance(planned.check, AdkCriterion) for planned in plan(case))
        trace = await self._target.trace(case, repeat, keep_invocations=for_adk)
        attempt = await score(case, await with_twins(case, trace, self._target, repeat), self._services)
        self.tokens += (
            attempt.usage_with_twins.total
            + attempt.user_usage.total
            + sum(verdict.usage.total for verdict in attempt.checks if verdict.usage)
        )
        return attempt

    def _work(self, cases: Sequence[Case]) -> Iterator[tuple[Case, int]]:
        for case in cases:
            gate = min(self._failed_tiers, default=case.tier)
            if gate < case.tier and self._request.stops_at_failing_tier and case.key not in self._earlier:
                self._finish(gated(skipped_result(case), gate))
            elif case.tier < 3 and not any(planned.runs_at(self._request.stage) for planned in plan(case)):
                self._finish(skipped_result(case, "stage", STAGE_REASON))
            elif not self._is_over_budget():
                kept = set(self._unfinished.get(case.key, ()))
                yield from ((case, repeat) for repeat in range(self._target.attempts_of(case)) if repeat not in kept)

    async def _worker(self, work: Iterator[tuple[Case, int]]) -> None:
        for case, repeat in work:
            attempt = await self._attempt(case, repeat)
            attempts = self._unfinished.setdefault(case.key, {})
            attempts[repeat] = attempt
            if len(attempts) == self._target.attempts_of(case):
                del self._unfinished[case.key]
                result = conclude(case, [attempts[n] for n in sorted(attempts)], self._request.min_pass_rate)
                if earlier := self._earlier.pop(case.key, None):
                    result = merge_resumed(earlier, result)
                self._finish(with_sign_off(result, self._labels))

    def _finish(self, result: CaseResult) -> None:
        if result.status in ("fail", "error"):
            self._failed_tiers.add(result.tier)
        self._record(result)
