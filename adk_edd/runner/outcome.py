"""From a case's attempts to its result."""

from collections import Counter
from dataclasses import replace

from adk_edd.checks.excuses import NEEDS_MOCK, NOT_EXERCISED
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.plan import plan
from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.core.case import Case
from adk_edd.core.digest import digest
from adk_edd.core.result import Attempt, CaseResult
from adk_edd.core.verdict import Status, Verdict, combine
from adk_edd.suite.writing import fingerprint, stimulus

STAGE_REASON = "this stage leaves out all its checks"
SELECTION, PARAMETERS = "tool selection", "parameters"


def unrun(case: Case, skip: str | None = None, reason: str = "") -> CaseResult:
    return CaseResult(
        case.suite,
        case.id,
        case.tier,
        case.category,
        "skipped",
        reason=reason,
        skip=skip,
        description=case.description,
        origin=case.origin,
        file=case.source.name,
        fingerprint=fingerprint(case),
        stimulus=stimulus(case),
        expected=tuple(turn.expected for turn in case.turns),
        expected_calls=tuple(turn.trajectory for turn in case.turns),
    )


def gated(result: CaseResult, tier: int) -> CaseResult:
    """The case as it would be had it never run, because a lower tier did not pass."""
    kept = ("suite", "id", "tier", "category", "description", "origin", "file", "position", "fingerprint", "stimulus")
    reason = f"tier {tier} did not pass (--keep-going runs every tier)"
    return CaseResult(**{name: getattr(result, name) for name in kept}, status="skipped", skip="gate", reason=reason)


def conclude(case: Case, attempts: list[Attempt], min_pass_rate: float | None) -> CaseResult:
    result = unrun(case)
    result.runs = attempts
    result.outcomes = tuple(_without_sign_off(attempt) for attempt in attempts)
    sign_off = [verdict.status for verdict in attempts[0].checks if verdict.name == SIGN_OFF]
    for repeat in attempts[1:]:
        _leave_unreviewed(repeat)
    result.by_checks = _over_runs(case, attempts, result.outcomes, case.pass_rate(min_pass_rate))
    if case.tier == 3 and not sign_off:  # the run that a person would review did not finish
        sign_off = ["error"]
    result.status = combine([result.by_checks, *sign_off])
    if result.status == "skipped":
        excused = next((v for v in attempts[0].checks if v.name in (NOT_EXERCISED, NEEDS_MOCK)), None)
        result.skip, result.reason = (excused.name, excused.reason) if excused else ("stage", STAGE_REASON)
    elif len(attempts) > 1:
        result.reason = f"passed {result.outcomes.count('pass')} of {len(attempts)} runs"
    for attempt in attempts:
        result.usage.add(attempt.usage)
        result.seconds += attempt.seconds
    verdicts = [verdict for attempt in attempts for verdict in attempt.checks]
    for usage in filter(None, (verdict.usage for verdict in verdicts)):
        result.judge_usage.add(usage)
    result.judge_versions = tuple(sorted({verdict.model for verdict in verdicts if verdict.model}))
    rubrics = (check for check, _ in plan(case) if isinstance(check, Rubric))
    result.rubric = tuple(dict.fromkeys(criterion.text for rubric in rubrics for criterion in rubric.criteria))
    result.content = digest([attempts[0].content(), sorted(result.rubric)])
    result.tally = _tally(case, attempts)
    result.tools_called = tuple(sorted({call.name for attempt in attempts for call in attempt.tool_calls}))
    result.model_versions = tuple(sorted({version for attempt in attempts for version in attempt.model_versions}))
    return result


def _leave_unreviewed(repeat: Attempt) -> None:
    for verdict in repeat.checks:
        if verdict.name == SIGN_OFF and verdict.status == "pending":
            verdict.status, verdict.reason = "skipped", "only the first run is reviewed"
            repeat.status = _without_sign_off(repeat)


def _without_sign_off(attempt: Attempt) -> Status:
    return combine(verdict.status for verdict in attempt.checks if verdict.name != SIGN_OFF)


def _over_runs(case: Case, attempts: list[Attempt], outcomes: tuple[Status, ...], rate: float | None) -> Status:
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


def _tally(case: Case, attempts: list[Attempt]) -> dict[str, int]:
    verdicts = [v for attempt in attempts for v in attempt.checks if v.name not in (NOT_EXERCISED, NEEDS_MOCK)]
    tally = Counter(f"{verdict.name}:{verdict.status}" for verdict in verdicts)
    for attempt in attempts if case.tier == 1 else ():
        if on_calls := [verdict.right_tools for verdict in attempt.checks if verdict.right_tools is not None]:
            tally[f"{SELECTION}:{'pass' if all(on_calls) else 'fail'}"] += 1
            if all(on_calls) and any(not call.is_handover for call in attempt.tool_calls):
                about = [v for v in attempt.checks if v.right_tools is not None or v.name == "valid_arguments"]
                tally[f"{PARAMETERS}:{combine(verdict.status for verdict in about)}"] += 1
    return dict(tally)
