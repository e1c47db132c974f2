"""Recording the verdicts of checks that reach a model through code that is not ours."""

from pydantic import TypeAdapter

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
    if stored := recording.load(path):
        return TypeAdapter(Verdict).validate_python(stored["verdict"])
    if settings.replay:
        raise CannotJudge(f"not in the recording: {check.label} or its trace changed. {recording.RECORD_AGAIN}")
    verdict = await check.judge(scope)
    recording.save(path, {"verdict": TypeAdapter(Verdict).dump_python(verdict, mode="json", exclude_defaults=True)})
    return verdict
