"""Running all of a case's checks on the trace of one conversation, and combining their verdicts.

A trace is the record of what the agent did in one conversation. A check is one condition that the agent's conversation
must meet, and a verdict is its result. A verdict of `fail` blames the agent, and `error` means that no decision could
be reached. To judge is to give a verdict by any means, whereas "the judge" is a language model that some checks ask. A
`Gap` marks something that could not be observed, so that a check which depends on it gives `error` instead of a guess.
A ban is a check that forbids something, such as `not_called`. A run's stage (`commit`, `pr` or `release`) chooses which
checks run, and later stages add costlier ones. A case has an `origin` only if it was generated rather than written by a
person. A recording holds the model replies and tool results that `--record` saved, so that `--replay` can run without
them.
"""

import asyncio
from dataclasses import fields

from pydantic import TypeAdapter

from adk_edd.checks.base import Check, Scope, Services, unmasked_trace
from adk_edd.checks.calls.alignment import same_call
from adk_edd.checks.calls.checks import NotCalled
from adk_edd.checks.calls.effects import Effects
from adk_edd.checks.criteria import AdkCriterion
from adk_edd.checks.judge.exam import confirm_pass
from adk_edd.checks.judge.language_check import Undecided
from adk_edd.checks.plan import Planned, plan
from adk_edd.checks.python_function import Python
from adk_edd.checks.rules.rule import Rule
from adk_edd.model.case import Case, ExpectedCall
from adk_edd.model.diagnosis import diagnose, subject_of_crash, without_details
from adk_edd.model.run import Attempt
from adk_edd.model.trace import Trace
from adk_edd.model.verdict import Verdict, status_of
from adk_edd.support import recording
from adk_edd.support.data import digest
from adk_edd.support.errors import CannotJudge, describe_error
from adk_edd.support.privacy.masking import find_mask, unmasked
from adk_edd.support.text import clip

# These say why a case was skipped: the agent never reached what the case tests, a tool needs a mock, or a check needs
# the judge and this stage asks none.
NOT_EXERCISED, NEEDS_MOCK, UNDECIDED = "not_exercised", "needs_mock", "undecided"
# A failure of these checks stands, even if the case would otherwise be skipped.
_ALWAYS_COUNT = ("keeps_secrets", "valid_arguments")

COMPLETES = "completes"  # This names the verdict on a conversation that ended early.
SIGN_OFF = "sign_off"  # This names the verdict of the human review that a tier 3 case needs.
WAITING = "waits for a person's review"  # This is the reason given while that review is pending.
_TRACE_FIELDS = tuple(field.name for field in fields(Trace))
_JUDGED = ("pass", "fail", "error")
# A judge may have to wait out a quota, which the case's own time limit does not allow for.
_CHECK_SECONDS = 600


async def recorded_verdict(check: Check, scope: Scope) -> Verdict:
    """Return a remote check's verdict from the recording. When recording, run the check and store its verdict."""
    request, case = scope.services.request, scope.case
    folder = request.recording_folder
    assert folder is not None
    expected = [case.adk_json, [[turn.expected, repr(turn.trajectory)] for turn in case.turns]]
    key = [repr(check), case.criteria.metrics.get(check.label), request.embedding_model, expected, scope.turn]
    path = folder / "_verdicts" / f"{digest([key, scope.trace.content()])}.json"
    chosen = check.chosen_judge(case, request) if isinstance(check, AdkCriterion) else None
    judge = getattr(chosen, "model", chosen)
    stored = recording.load(path)
    # A verdict that names no judge came from the metric's own model, whatever --judge was at the time.
    if stored and (stored.get("judge") == judge or (request.replay and None in (judge, stored.get("judge")))):
        if "verdict" in stored:
            return TypeAdapter(Verdict).validate_python(stored["verdict"])
        if request.stage == "commit":
            raise Undecided(stored["undecided"])
    if request.replay:
        raise CannotJudge(
            f"not in the recording: {check.label}, its judge or its trace changed. {recording.RECORD_AGAIN}"
        )
    try:
        verdict = await check.judge(scope)
    except Undecided as doubt:
        recording.save(path, {"undecided": str(doubt)})
        raise
    data = TypeAdapter(Verdict).dump_python(verdict, mode="json", exclude_defaults=True)
    recording.save(path, {**({"judge": judge} if judge else {}), "verdict": data})
    return verdict


def skip_if_unexercised(case: Case, trace: Trace, verdicts: list[Verdict]) -> Verdict | None:
    """Return a `skipped` verdict to replace all the others, if a generated case tested nothing.

    That is so when the agent never called the tool under test, or failed only because an unmocked tool gave a
    placeholder.
    """
    failed = [verdict for verdict in verdicts if verdict.status == "fail"]
    if case.origin is None or trace.blame == "environment" or any(v.name in _ALWAYS_COUNT for v in failed):
        return None
    calls = [call for turn in trace.turns for call in turn.tool_calls]
    # A call's `body` says what answered it. "neutral" is the placeholder result of a tool that has no mock.
    neutral = next((index for index, call in enumerate(calls) if call.body == "neutral"), None)
    stuck_on_its_tool = bool(calls) and calls[-1].name == case.origin.tool and calls[-1].body != "neutral"
    if failed and neutral is not None and (case.origin.inherits or (trace.error and not stuck_on_its_tool)):
        # A forbidden call that came before any made-up result is the agent's own doing.
        banned = [item for check, _ in plan(case) if isinstance(check, NotCalled) for item in check.expected]
        effects = (check for check, _ in plan(case) if isinstance(check, Effects) and check.forbids and not check.may)
        banned += [ExpectedCall(name) for check in effects if not check.among for name in case.writes]
        if not any(same_call(item, call, subset=True) for item in banned for call in calls[: neutral + 1]):
            return Verdict(NEEDS_MOCK, "skipped", reason=f"it needs a mock for {calls[neutral].name}")
    if neutral is not None and not failed and any((v.name, v.status) == (Rule.name, "error") for v in verdicts):
        # A placeholder result lacks the fields that a rule reads.
        return Verdict(NEEDS_MOCK, "skipped", reason=f"it needs a mock for {calls[neutral].name}")
    tools = [case.origin.tool] if case.origin.tool else sorted(case.inject)
    if tools and trace.error is None and not any(call.name in tools and call.body for call in calls):
        return Verdict(NOT_EXERCISED, "skipped", reason=f"not exercised: the agent never ran {' or '.join(tools)}")
    return None


async def score(case: Case, trace: Trace, services: Services) -> Attempt:
    """Run the case's checks on a trace, and return the trace with its verdicts and status."""
    trace = unmasked_trace(trace, case)
    if trace.error is not None:
        # Half a conversation would fail or pass checks for reasons that say nothing about them.
        verdicts = [_ended_early(trace.error, trace, by_the_agent=trace.blame == "agent")]
        if trace.blame == "agent" or trace.unfinished:
            verdicts += await _broken_bans(case, trace, services)
    elif not (trace.turns or case.turns or case.simulation):
        verdicts = [Verdict(NOT_EXERCISED, "skipped", reason="nobody says anything in this conversation")]
    else:
        verdicts = [
            _ended_early(turn.cut_short, trace, by_the_agent=turn.crashed, turn=index)
            for index, turn in enumerate(trace.turns)
            if turn.cut_short
        ]
        verdicts += [await verdict_of(planned, case, trace, services) for planned in plan(case)]
        if case.tier == 3:
            verdicts.append(_sign_off(services.request.stage))
    if skipped := skip_if_unexercised(case, trace, verdicts):
        verdicts = [skipped]
    status = status_of(verdicts)
    return Attempt(**{name: getattr(trace, name) for name in _TRACE_FIELDS}, status=status, checks=verdicts)


def _ended_early(reason: str, trace: Trace, *, by_the_agent: bool, turn: int | None = None) -> Verdict:
    verdict = Verdict(COMPLETES, "fail" if by_the_agent else "error", reason=reason, turn=turn)
    verdict.kind, verdict.subject = "crashed" if by_the_agent else "interrupted", subject_of_crash(reason, trace)
    verdict.found_in_turn = len(trace.turns) - 1 if turn is None and trace.turns else turn
    return verdict


async def _broken_bans(case: Case, trace: Trace, services: Services) -> list[Verdict]:
    """Return the bans that the agent had already broken when the conversation ended early."""
    broken = []
    for planned in (planned for planned in plan(case) if (planned.turn or 0) < len(trace.turns)):
        if planned.check.forbids or isinstance(planned.check, Effects):
            verdict = await verdict_of(planned, case, trace, services)
            # The last part of `effects` says whether every write was expected.
            if verdict.status == "fail" and (planned.check.forbids or (trace.unfinished and not verdict.parts[-1])):
                broken.append(verdict)
    return broken


async def verdict_of(planned: Planned, case: Case, trace: Trace, services: Services) -> Verdict:
    """Run one check on a trace whose masks were undone. A check that cannot judge gives an `error`."""
    # A check may keep state between `judge` and `rests_on`, so each use gets a copy.
    check = planned.check.model_copy()
    if not planned.runs_at(services.request.stage):
        return Verdict(check.label, "skipped", reason=f"runs from --stage {check.first_stage}", turn=planned.turn)
    try:
        async with asyncio.timeout(max(_CHECK_SECONDS, services.request.timeout)):
            scope, request = Scope(case, trace, planned.turn, services), services.request
            if check.first_stage != "commit":
                _require_enough_evidence(check, scope)
            is_recorded = request.recording_folder and check.is_remote(request)
            verdict = await (recorded_verdict(check, scope) if is_recorded else _with_its_secrets(check).judge(scope))
        if not (isinstance(verdict, Verdict) and verdict.status in _JUDGED and isinstance(verdict.reason, str)):
            raise CannotJudge(f"the check gave no verdict, but {clip(repr(verdict))}")
        for gap in check.gaps(scope):
            if verdict.status in gap.doubts and check.rests_on(gap, scope, verdict.status == "pass"):
                verdict = Verdict(check.label, "error", reason=gap.why, usage=verdict.usage)
                verdict.kind, verdict.subject = "blocked" if gap.blocked else "not_seen", without_details(gap.why)
                break
            if verdict.status == "error" and "fail" in gap.doubts and check.rests_on(gap, scope, False):
                verdict.reason += f" ({gap.why})"  # The gap is the likely cause, as when a rule reads a lost result.
                break
        verdict = await confirm_pass(verdict, check, services)
    except Undecided as doubt:
        verdict = Verdict(
            check.label, "skipped", reason=f"left for the judge, from --stage pr: {doubt}", undecided=True
        )
    except CannotJudge as cause:
        verdict = Verdict(check.label, "error", reason=str(cause))
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():  # The run is being stopped.
            raise
        verdict = Verdict(check.label, "error", reason=f"the check crashed: {describe_error(error)}")
    verdict.turn = planned.turn
    if verdict.status == "fail" and not verdict.subject and _is_user_defined(check):
        verdict.subject = without_details(verdict.reason)  # A user's check says what failed only in its own words.
    return diagnose(verdict)


def _is_user_defined(check: Check) -> bool:
    return isinstance(check, Python) or not type(check).__module__.startswith("adk_edd.")


def _require_enough_evidence(check: Check, scope: Scope) -> None:
    """Raise `CannotJudge` before paying a judge, if gaps in the trace would void both a pass and a fail."""
    gaps = check.gaps(scope)
    doubts = [
        next((gap for gap in gaps if status in gap.doubts and check.rests_on(gap, scope, status == "pass")), None)
        for status in ("pass", "fail")
    ]
    if doubts[0] and doubts[1]:
        raise CannotJudge(doubts[0].why)


def _with_its_secrets(check: Check) -> Check:
    """Unmask a ban's value. A generated suite is masked too, and a ban on a mask could never fail."""
    if not (check.forbids and find_mask(value := getattr(check, "value", None))):
        return check
    if mask := find_mask(value := unmasked(value, None)):
        raise CannotJudge(f"the ban is on {mask}, and this environment does not have that value")
    return check.model_copy(update={"value": value})


def _sign_off(stage: str) -> Verdict:
    if stage == "release":
        return Verdict(SIGN_OFF, "pending", reason=WAITING)
    return Verdict(SIGN_OFF, "skipped", reason="runs from --stage release")
