"""The target for `adk-edd rescore`: it returns the traces of an earlier run, so checks rerun without the agent.

A target is where the test runner gets each case's trace, the record of what the agent did. An attempt is one execution
of one test case, and a run is one invocation of the tool over many cases. The stored field `CaseResult.runs` holds a
case's attempts. A case's stimulus is a hash of what the agent is given: its input, state and mocks.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from adk_edd.model.case import Case
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.model.trace import Trace
from adk_edd.support.errors import InputError
from adk_edd.targets.target import Abilities


class StoredTarget:
    """Gives each case its stored trace. It implements the Target protocol.

    A case with no stored trace, or whose input has changed since, is an `error`, because it needs the agent.
    """

    abilities = Abilities(runs_the_agent=False)

    def __init__(self, run: Run, stimulus: Callable[[Case], str]) -> None:
        self._run, self._stimulus = run, stimulus
        self.results: dict[tuple[str, str], CaseResult] = {}

    async def prepare(self, cases: Sequence[Case]) -> None:
        """Match the cases with their stored results. Raise InputError if none matches, or `score` made the run."""
        if self._run.info.scored_of is not None:
            raise InputError(f"the run {self._run.info.run_id} was made by `score`: run that again with the new suite")
        self.results = {case.key: found for case in cases if (found := self._find(case))}
        if cases and not self.results:
            raise InputError(f"the run {self._run.info.run_id} holds none of these cases")

    def require_credentials(self) -> None:
        """Do nothing, because no agent is called."""

    def describe(self, info: RunInfo, cases: Sequence[Case]) -> RunInfo:
        """Return the stored run's description, with the id, start time and selection of the new run."""
        new = {name: getattr(info, name) for name in ("run_id", "started", "stage", "planned", "shard", "prices")}
        return replace(self._run.info, **new, problems=[], judge=None, seconds=0.0, rescored_from=self._run.info.run_id)

    def attempts_of(self, case: Case) -> int:
        """Return the number of stored attempts at the case, and at least 1."""
        return max(1, len(self.results[case.key].outcomes)) if case.key in self.results else 1

    async def trace(self, case: Case, attempt: int, *, keep_invocations: bool = False) -> Trace:
        """Return the stored trace of an attempt, or a trace with an error if it is missing or out of date."""
        result = self.results.get(case.key)
        if result is None or not result.outcomes:
            return _missing("the stored run has no trace of this case: run it with `eval`")
        if result.stimulus and result.stimulus != self._stimulus(case):
            return _missing("the case's input, state or mocks changed after the run: run it again")
        whole = self._run.load(result)
        trace = [*whole.runs, *whole.reruns][attempt]
        if trace.started_as not in ("", case.started_as):
            return _missing("the case's user or session changed after the run: run it again")
        return trace

    def untried_prompts(self, run: Run) -> list[str]:
        """Return the prompt overrides that the stored run never used."""
        return self._run.info.untried_prompts

    def _find(self, case: Case) -> CaseResult | None:
        """Find a case's result by suite and id, or by id alone in case its file has been renamed."""
        same_id = self._run.by_id.get(case.id, [])
        only = same_id[0] if len(same_id) == 1 else None
        return next((result for result in same_id if result.suite == case.suite), only)


def _missing(why: str) -> Trace:
    return Trace(error=why, blame="environment")
