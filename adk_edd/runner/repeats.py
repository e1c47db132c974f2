"""The verdict on a case that ran several times."""

from dataclasses import replace

from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.core.case import Case
from adk_edd.core.result import Attempt
from adk_edd.core.verdict import Status, Verdict, combine


def over_runs(case: Case, attempts: list[Attempt], outcomes: tuple[Status, ...], rate: float | None) -> Status:
    """If errored runs could change the verdict, there is none."""
    judged = [outcome for outcome in outcomes if outcome != "skipped"]
    if not judged or set(judged) == {"error"}:
        return combine(judged)
    if rate is not None:
        at_worst = judged.count("pass") / len(judged) >= rate
        at_best = (len(judged) - judged.count("fail")) / len(judged) >= rate
    elif "multi_run_config" in case.criteria.sections or (case.adk_json and len(attempts) > 1):
        at_worst, at_best = (_passes_in_adk(case, attempts, hopeful) for hopeful in (False, True))
    else:
        return combine(judged)
    return "pass" if at_worst else "error" if at_best else "fail"


def _passes_in_adk(case: Case, attempts: list[Attempt], hopeful: bool) -> bool:
    """ADK's rule for its criteria, with each unjudged score at its best or its worst. Our checks must always pass."""
    from adk_edd.adk.repeats import passes_in_adk

    metrics = case.criteria.metrics
    finished = [attempt for attempt in attempts if attempt.error is None]
    others = [v.status for a in finished for v in a.checks if v.name not in metrics and v.name != SIGN_OFF]
    known = {v.name: v for a in finished for v in a.checks if v.name in metrics and v.status in ("pass", "fail")}
    unknown = any(v.status == "error" and v.name not in known for a in finished for v in a.checks)
    if "fail" in others or (not hopeful and unknown):
        return False
    if not known or (others and not hopeful and any(attempt.blame == "environment" for attempt in attempts)):
        return all(attempt.error is None or (hopeful and attempt.blame != "agent") for attempt in attempts)

    def assumed(like: Verdict) -> Verdict:
        score = max(1.0, like.threshold or 0.0) if hopeful else 0.0
        return replace(
            like, status="pass" if hopeful else "fail", score=score, turn_scores=(score,) * len(like.turn_scores)
        )

    runs = []
    for attempt in attempts:
        own = {v.name: v for v in attempt.checks if v.status in ("pass", "fail")}
        runs.append(
            [] if attempt.blame == "agent" else [own.get(name) or assumed(like) for name, like in known.items()]
        )
    return passes_in_adk(runs, case.criteria.sections.get("multi_run_config"))
