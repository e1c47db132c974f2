"""From a trace to an attempt: every planned check gets a verdict."""

import asyncio
from dataclasses import fields

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.masks import as_it_happened
from adk_edd.checks.plan import Planned, plan
from adk_edd.checks.recorded import recorded_verdict
from adk_edd.checks.unexercised import skip_if_unexercised
from adk_edd.core.case import Case
from adk_edd.core.errors import CannotJudge, describe
from adk_edd.core.masking import mask_in, unmasked
from adk_edd.core.result import Attempt
from adk_edd.core.trace import Trace
from adk_edd.core.verdict import Verdict, combine

COMPLETES = "completes"
SIGN_OFF = "sign_off"
WAITING = "waits for a person's review"
_TRACE_FIELDS = tuple(field.name for field in fields(Trace))
# A judge may have to wait out a quota, which the case's own limit does not allow for.
_CHECK_SECONDS = 600


async def score(case: Case, trace: Trace, services: Services) -> Attempt:
    trace = as_it_happened(trace)
    if trace.error is not None:
        # Half a conversation would fail or pass checks for reasons that say nothing about them.
        verdicts = [Verdict(COMPLETES, "fail" if trace.blame == "agent" else "error", reason=trace.error)]
        if trace.blame == "agent":  # but what it must not do, it has done or not by now
            bans = [p for p in plan(case) if p.check.forbids and trace.turns and (p.turn or 0) < len(trace.turns)]
            verdicts += [v for p in bans if (v := await _verdict(p, case, trace, services)).status == "fail"]
    else:
        verdicts = [await _verdict(planned, case, trace, services) for planned in plan(case)]
        if case.tier == 3:
            verdicts.append(_sign_off(services.settings.stage))
    if skipped := skip_if_unexercised(case, trace, verdicts):
        verdicts = [skipped]
    status = combine(verdict.status for verdict in verdicts)
    return Attempt(**{name: getattr(trace, name) for name in _TRACE_FIELDS}, status=status, checks=verdicts)


async def _verdict(planned: Planned, case: Case, trace: Trace, services: Services) -> Verdict:
    check = planned.check.model_copy()  # it may keep notes between `judge` and `rests_on`
    if not planned.runs_at(services.settings.stage):
        return Verdict(check.label, "skipped", reason=f"runs from --stage {check.first_stage}", turn=planned.turn)
    try:
        async with asyncio.timeout(max(_CHECK_SECONDS, services.settings.timeout)):
            scope, settings = Scope(case, trace, planned.turn, services), services.settings
            taped = (settings.record or settings.replay) and check.is_remote(settings)
            verdict = await (recorded_verdict(check, scope) if taped else _with_its_secrets(check).judge(scope))
        for gap in check.gaps(scope):
            if verdict.status in gap.doubts and check.rests_on(gap, scope, verdict.status == "pass"):
                verdict = Verdict(check.label, "error", reason=gap.why, usage=verdict.usage)
                break
    except CannotJudge as cause:
        verdict = Verdict(check.label, "error", reason=str(cause))
    except (Exception, SystemExit) as error:
        verdict = Verdict(check.label, "error", reason=f"the check crashed: {describe(error)}")
    verdict.turn = planned.turn
    return verdict


def _with_its_secrets(check: Check) -> Check:
    """A generated suite is masked too, and a ban on a mask could never fail."""
    if not (check.forbids and mask_in(value := getattr(check, "value", None))):
        return check
    if mask := mask_in(value := unmasked(value, None)):
        raise CannotJudge(f"the ban is on {mask}, and this environment does not have that value")
    return check.model_copy(update={"value": value})


def _sign_off(stage: str) -> Verdict:
    if stage == "release":
        return Verdict(SIGN_OFF, "pending", reason=WAITING)
    return Verdict(SIGN_OFF, "skipped", reason="runs from --stage release")
