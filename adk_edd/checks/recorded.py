"""Recording the verdicts of checks that reach a model through code that is not ours."""

from pydantic import TypeAdapter

from adk_edd.checks.adk_criterion import AdkCriterion
from adk_edd.checks.base import Check, Scope
from adk_edd.core import recording
from adk_edd.core.digest import digest
from adk_edd.core.errors import CannotJudge
from adk_edd.core.verdict import Verdict


async def recorded_verdict(check: Check, scope: Scope) -> Verdict:
    settings, case = scope.services.settings, scope.case
    folder = settings.replay or settings.record
    assert folder is not None
    expected = [case.adk_json, [[turn.expected, repr(turn.trajectory)] for turn in case.turns]]
    key = [repr(check), case.criteria.metrics.get(check.label), settings.embedding_model, expected, scope.turn]
    path = folder / "_verdicts" / f"{digest([key, scope.trace.content()])}.json"
    chosen = check.chosen_judge(case, settings) if isinstance(check, AdkCriterion) else None
    judge = getattr(chosen, "model", chosen)
    stored = recording.load(path)
    # A verdict that names no judge is that of the criterion's own, whatever --judge was when it was recorded.
    if stored and (stored.get("judge") == judge or (settings.replay and None in (judge, stored.get("judge")))):
        return TypeAdapter(Verdict).validate_python(stored["verdict"])
    if settings.replay:
        raise CannotJudge(
            f"not in the recording: {check.label}, its judge or its trace changed. {recording.RECORD_AGAIN}"
        )
    verdict = await check.judge(scope)
    data = TypeAdapter(Verdict).dump_python(verdict, mode="json", exclude_defaults=True)
    recording.save(path, {**({"judge": judge} if judge else {}), "verdict": data})
    return verdict
