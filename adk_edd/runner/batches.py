"""Finishing a case's result, and scoring a batch of cases in a worker process.

A worker does all that needs a conversation's trace, which includes masking it for the journal, the file in which a run
is stored. So the parent process only appends lines, and does not hold the workers up.
"""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from adk_edd.checks.base import Services
from adk_edd.checks.calls.checks import CallsCheck
from adk_edd.checks.plan import plan
from adk_edd.model.case import Case, ExpectedCall
from adk_edd.model.run import CaseResult
from adk_edd.runner.journal import encode, without_traces
from adk_edd.runner.names.real import RealNames
from adk_edd.runner.scheduler import Scheduler
from adk_edd.support.privacy.masking import Redactor
from adk_edd.targets.target import Target

Positions = Mapping[tuple[str, str], int]  # This gives each case's index in the whole run, by the case's key.


@dataclass(slots=True)
class ScoredBatch:
    """What a worker sends back for a batch of cases."""

    # Each result is without its traces, and comes with its full record as the journal stores it.
    results: list[tuple[CaseResult, str]] = field(default_factory=list)
    names: RealNames = field(default_factory=RealNames)  # The batch's conversations used these names.
    notices: list[str] = field(default_factory=list)


InWorkers = Callable[[Sequence[Case], Positions], AsyncIterator[ScoredBatch]]


async def score_batch(
    cases: Sequence[Case],
    positions: Positions,
    target: Target,
    services: Services,
    amend: Callable[[CaseResult], CaseResult],
) -> ScoredBatch:
    """Score the cases, and return their results ready to be stored."""
    batch, by_key = ScoredBatch(), {case.key: case for case in cases}

    def record(result: CaseResult) -> None:
        result = completed(amend(result), by_key[result.key], positions)
        for attempt in result.runs:
            batch.names.add_trace(attempt)
        batch.results.append((without_traces(result), encode(result)))
        # The parent process has not seen this conversation's credentials, so it could not mask them.
        batch.notices += (Redactor()(notice) for notice in notices_of(result))

    await Scheduler(target, services, record).run(cases)
    return batch


def completed(result: CaseResult, case: Case, positions: Positions) -> CaseResult:
    """Add to a result what the run knows about its case."""
    result.position = positions[result.key]
    result.expected_writes = _expected_writes(case)
    checks = [check for check, _ in plan(case)]
    # Verdicts are told apart by name, so a name is a ban's only if no other check has it.
    result.bans = tuple(sorted({c.label for c in checks if c.forbids} - {c.label for c in checks if not c.forbids}))
    return result


def notices_of(result: CaseResult) -> list[str]:
    """Return the warnings of a case's newest attempts, each with the case's name."""
    notices = dict.fromkeys(notice for attempt in result.reruns[-1:] or result.runs for notice in attempt.notices)
    return [f"{result.suite}:{result.id}: {notice}" for notice in notices]


def _expected_writes(case: Case) -> dict[str, int]:
    """Count how often the case expects or allows each tool in `writes`, so that a gate can tell a new write."""
    if not (writes := dict.fromkeys([*case.writes, *case.inherited_writes])):
        return {}
    # A trajectory and a check may list the same call, so the longest list counts, and not their sum.
    lists = [[call for turn in case.turns for call in turn.trajectory or ()], []]
    for check, turn in plan(case):
        if isinstance(check, CallsCheck) and not check.forbids:
            calls = [*check.expected, *map(ExpectedCall.from_written, getattr(check, "may", ()))]
            if turn is None:
                lists.append(calls)
            else:
                lists[1] += calls
    return {tool: max(sum(call.name == tool for call in calls) for calls in lists) for tool in writes}
