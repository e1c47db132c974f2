"""New checks or thresholds on a stored run, with no agent call."""

import time
from collections.abc import Sequence
from dataclasses import replace

from adk_edd.checks.base import Services
from adk_edd.core.case import Case
from adk_edd.core.errors import InputError
from adk_edd.core.masking import Redactor
from adk_edd.core.recording import taped_settings
from adk_edd.core.result import CaseResult, Run
from adk_edd.core.settings import Settings
from adk_edd.core.trace import Trace
from adk_edd.runner import preflight
from adk_edd.runner.evaluation import Listener, Source, execute
from adk_edd.runner.journal import Journal, new_run_id
from adk_edd.runner.labels import labels_for, signed
from adk_edd.runner.outcome import with_contents_of
from adk_edd.suite.writing import stimulus


async def rescore(old: Run, cases: Sequence[Case], settings: Settings, flags: list[str], listener: Listener) -> Run:
    """A new run. A case with no trace, or whose input has changed, is an `error`: it needs the agent."""
    stored = {case.key: found for case in cases if (found := _stored_case(old, case))}
    if cases and not stored:
        raise InputError(f"the run {old.info.run_id} holds none of these cases")
    services = Services(replace(taped_settings(settings), num_runs=None, token_budget=None))
    await preflight.prepare_checks(cases, services)
    labels = labels_for(services.settings)

    async def stored_trace(case: Case, repeat: int) -> Trace:
        result = stored.get(case.key)
        if result is None or not result.outcomes:
            return Trace(error="the stored run has no trace of this case: run it with `eval`", blame="environment")
        if result.stimulus and result.stimulus != stimulus(case):
            return Trace(
                error="the case's input, state or mocks changed after the run: run it again", blame="environment"
            )
        whole = old.load(result)
        trace = [*whole.runs, *whole.reruns][repeat]
        if trace.started_as not in ("", case.started_as):
            return Trace(error="the case's user or session changed after the run: run it again", blame="environment")
        return trace

    def with_its_labels(result: CaseResult) -> CaseResult:
        before = stored.get(result.key)
        masked = [place for place, attempt in enumerate([*result.runs, *result.reruns]) if attempt.masked]
        is_same = before and masked and Redactor().data(result.rubric) == before.rubric
        return signed(with_contents_of(before, result, masked), labels) if before and is_same else result

    def repeats(case: Case) -> int:
        return max(1, len(stored[case.key].outcomes)) if case.key in stored else 1

    def has_a_rerun(run: Run, result: CaseResult) -> bool:
        return result.key in stored and len(result.reruns) < len(stored[result.key].rerun_outcomes)

    info = replace(
        old.info,
        run_id=new_run_id(),
        started=time.time(),
        stage=settings.stage,
        planned=len(cases),
        problems=[],
        judge=None,
        seconds=0.0,
        shard=None,
        flags=flags,
        prices=settings.prices,
        rescored_from=old.info.run_id,
    )
    source = Source(stored_trace, repeats, has_a_rerun, amend=with_its_labels)
    return await execute(Journal.start(info), cases, source, services, listener)


def _stored_case(old: Run, case: Case) -> CaseResult | None:
    """By suite and id; or by id alone, when the checks have moved to a file of another name."""
    namesakes = old.by_id.get(case.id, [])
    return next(
        (result for result in namesakes if result.suite == case.suite), namesakes[0] if len(namesakes) == 1 else None
    )
