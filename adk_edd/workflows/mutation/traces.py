"""Damaging the stored conversations of a run's passing cases, and scoring each damaged copy by the case's checks.

No agent, real tool or judge is called. A mutant is caught only if a check fails on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from adk_edd.analysis.mutation.call_faults import call_faults
from adk_edd.analysis.mutation.damage import Damage, Proposal
from adk_edd.analysis.mutation.mutants import IdleCheck, Mutant, MutationResult
from adk_edd.analysis.mutation.reply_faults import reply_faults
from adk_edd.analysis.mutation.surroundings import Example, Pool
from adk_edd.checks.base import Check, Services, unmasked_trace
from adk_edd.checks.plan import Planned, plan, stated_checks
from adk_edd.checks.registry import parse_check
from adk_edd.checks.rules.rule import Rule
from adk_edd.checks.scoring import skip_if_unexercised, verdict_of
from adk_edd.model.case import Case, Suite
from adk_edd.model.request import Request
from adk_edd.model.run import Run
from adk_edd.model.trace import Trace
from adk_edd.model.verdict import Verdict
from adk_edd.runner import preflight
from adk_edd.suite.writing import input_hash
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, Source
from adk_edd.support.privacy.masking import Redactor
from adk_edd.targets.stored import StoredTarget
from adk_edd.workflows.cycle.state import name_of
from adk_edd.workflows.mutation.world import WorldReplay


@dataclass(slots=True)
class _Passing:
    """A case that passes, with each of its stored conversations that passed. The first is the one that is damaged."""

    case: Case
    traces: list[Trace]
    tried: dict[str, Planned | None] = field(default_factory=dict)  # This has each proposed check, if it passes them.


async def mutate_traces(request: Request, cases: Sequence[Case], suites: Sequence[Suite], run: Run) -> MutationResult:
    """Plant each fault in each passing case, and return what the checks made of them."""
    services = Services(request.with_options(stage="commit", judge=None))
    target, result = StoredTarget(run, input_hash), MutationResult(run.info)
    await target.prepare(cases)
    await preflight.prepare_checks([case for case in cases if not _asks_a_service(case, services)], services)
    passing = [found for case in cases if (found := await _passing(case, target, services, result))]
    result.cases = len(passing)
    # ADK's own evaluators must read the damaged turns, and not the events that were stored for them.
    examples = [Example(item.case, replace(item.traces[0], adk_invocations=None, twins=[])) for item in passing]
    pool = Pool(examples, [secret for suite in suites for secret in suite.secrets])
    idle: dict[tuple[str, str], IdleCheck] = {}
    useful: set[tuple[str, str]] = set()
    for position, (item, example) in enumerate(zip(passing, examples, strict=True)):
        case, world = item.case, WorldReplay(example)
        checks = [planned for planned in plan(case) if _is_free(planned, services)]
        keys = [(case.suite, repr(planned.check)) for planned in checks]
        for key, (check, _) in zip(keys[: len(stated_checks(case))], checks, strict=False):
            idle.setdefault(key, IdleCheck(_check_name(check), check.forbids)).cases.append(name_of(case))
        for damage in chain(call_faults(example, pool), reply_faults(example, pool, position)):
            if await world.apply(damage):
                verdicts = [await verdict_of(planned, case, damage.trace, services) for planned in checks]
                useful.update(key for key, verdict in zip(keys, verdicts, strict=True) if verdict.status == "fail")
                result.mutants.append(await _mutant(damage, item, checks, verdicts, services))
    result.idle_checks = [check for key, check in idle.items() if key not in useful]
    if any(example.calls for example in examples) and not any(example.writes for example in examples):
        result.notes.append("The suite lists no `writes`, so no write was doubled or added.")
    if examples and not pool.secrets:
        result.notes.append("The suite names no `secrets`, so none was said.")
    return result


def _check_name(check: Check) -> str:
    return f"rule '{check.shown_name}'" if isinstance(check, Rule) else check.label


def _is_free(planned: Planned, services: Services) -> bool:
    return planned.runs_at("commit") and not planned.check.is_remote(services.request)


def _asks_a_service(case: Case, services: Services) -> bool:
    return any(planned.runs_at("commit") and not _is_free(planned, services) for planned in plan(case))


async def _passing(case: Case, target: StoredTarget, services: Services, result: MutationResult) -> _Passing | None:
    """Return the case with its passing conversations, or note in the result why it has none."""
    stored = target.results.get(case.key)
    if (
        stored
        and stored.status not in ("pass", "pending")
        and not (stored.skip in ("stage", "undecided") and stored.outcomes)
    ):
        result.not_passing.append(name_of(case))
        return None
    traces, checks = [], [planned for planned in plan(case) if _is_free(planned, services)]
    for attempt in range(target.attempts_of(case)):
        trace = unmasked_trace(await target.trace(case, attempt), case)
        if trace.error is not None and not trace.turns:
            result.not_in_the_run.append(name_of(case))
            return None
        # The suite may have gained checks since the run.
        statuses = {(await verdict_of(planned, case, trace, services)).status for planned in checks}
        traces += [trace] if trace.error is None and not statuses & {"fail", "error"} else []
    if not traces:
        result.not_passing.append(name_of(case))
    return _Passing(case, traces) if traces else None


async def _mutant(
    damage: Damage, item: _Passing, checks: list[Planned], verdicts: list[Verdict], services: Services
) -> Mutant:
    case = item.case
    mutant = Mutant(damage.kind, damage.description, "survived", name_of(case), damage.tool)
    mutant.costs_money = damage.in_a_write
    skipped = skip_if_unexercised(case, damage.trace, verdicts)
    failed = [
        _check_name(planned.check)
        for planned, verdict in zip(checks, verdicts, strict=True)
        if verdict.status == "fail"
    ]
    if failed and not skipped:
        mutant.status, mutant.caught_by = "caught", list(dict.fromkeys(failed))
        return mutant
    doubts = [
        f"{verdict.name}: {verdict.reason}"
        for verdict in (*verdicts, *filter(None, [skipped]))
        if verdict.status != "pass"
    ]
    doubts += [f"{planned.check.label} needs a model" for planned in plan(case) if not _is_free(planned, services)]
    doubts += ["a person reviews this case"] * (case.tier == 3)
    if doubts:
        mutant.status, mutant.why = "unjudged", doubts[0]
    for proposal in damage.proposals:
        planned = await _if_it_passes(proposal, item, services)
        if planned and (await verdict_of(planned, case, damage.trace, services)).status == "fail":
            mutant.suggestion, mutant.suggested_turn = proposal
            break
    return mutant


async def _if_it_passes(proposal: Proposal, item: _Passing, services: Services) -> Planned | None:
    """Return a proposed check, if the case may have it, it holds no private value, and every real attempt passes it."""
    if (key := repr(proposal)) not in item.tried:
        item.tried[key], case = None, item.case
        try:
            planned = Planned(parse_check(Node(proposal.check, Source("a suggestion"))).check, proposal.turn)
        except InputError:
            return None
        check = planned.check
        is_too_early = case.tier == 1 and (check.reads_answer or check.reads_results)
        has_no_such_turn = proposal.turn is not None and (proposal.turn >= len(case.turns) or case.adk_json)
        if is_too_early or has_no_such_turn or check.why_invalid_for(case) or _is_masked(key):
            return None
        statuses = {(await verdict_of(planned, case, trace, services)).status for trace in item.traces}
        item.tried[key] = planned if statuses == {"pass"} else None
    return item.tried[key]


def _is_masked(text: str) -> bool:
    return "(hidden " in text or Redactor()(text) != text
