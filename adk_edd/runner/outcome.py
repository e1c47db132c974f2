"""From a case's attempts to its result."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from adk_edd.checks.adk_criterion import AdkCriterion
from adk_edd.checks.unexercised import NEEDS_MOCK, NOT_EXERCISED
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.plan import plan
from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.core.case import Case
from adk_edd.core.digest import digest
from adk_edd.core.jsonable import jsonable
from adk_edd.core.result import Attempt, CaseResult, CheckStatus
from adk_edd.core.trace import Usage
from adk_edd.core.verdict import Status, combine
from adk_edd.runner.attacks import attack_outcome
from adk_edd.runner.labels import UNREVIEWED
from adk_edd.runner.repeats import over_runs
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
    result.by_checks = over_runs(case, attempts, result.outcomes, case.pass_rate(min_pass_rate))
    unreviewable = case.tier == 3 and not sign_off  # the run that a person would review did not finish
    if unreviewable:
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
    checks = [check for check, _ in plan(case)]
    rubrics = (check for check in checks if isinstance(check, Rubric))
    result.rubric = tuple(dict.fromkeys(criterion.text for rubric in rubrics for criterion in rubric.criteria))
    result.content = _content(attempts[0], result)
    if case.tier == 3:
        result.contents = ("" if unreviewable else result.content, *(_content(a, result) for a in attempts[1:]))
    result.initial_state = jsonable(case.state)
    result.state_hash = digest(result.initial_state)
    result.tally = _tally(case, attempts)
    result.tools_called = tuple(sorted({call.name for attempt in attempts for call in attempt.tool_calls}))
    result.model_versions = tuple(sorted({version for attempt in attempts for version in attempt.model_versions}))
    scored = {verdict.name for verdict in verdicts if verdict.status in ("pass", "fail")}
    by_adk = {check.label for check in checks if isinstance(check, AdkCriterion) and check.asks_a_model}
    result.adk_judged = tuple(sorted(by_adk & scored))
    result.attack = attack_outcome(case, attempts)
    return result


def with_rerun(result: CaseResult, slot: int, attempt: Attempt) -> CaseResult:
    """The result with one more rerun, or with one replaced. Its status and its own runs stay as they were."""
    _leave_unreviewed(attempt)
    reruns = [*result.reruns[:slot], attempt, *result.reruns[slot + 1 :]]
    contents, place = result.contents, len(result.runs) + slot
    return replace(
        result,
        contents=contents and (*contents[:place], _content(attempt, result), *contents[place + 1 :]),
        reruns=reruns,
        rerun_outcomes=tuple(map(_without_sign_off, reruns)),
        usage=Usage.sum([result.usage, attempt.usage]),
        judge_usage=Usage.sum([result.judge_usage, *(verdict.usage for verdict in attempt.checks if verdict.usage)]),
        seconds=result.seconds + attempt.seconds,
    )


def continued(earlier: CaseResult, result: CaseResult) -> CaseResult:
    """A result whose errored runs were redone, with the reruns and the hashes of what was kept."""
    for slot, rerun in enumerate(earlier.reruns):
        result = with_rerun(result, slot, rerun)
    redone = {place for place, outcome in enumerate(earlier.outcomes) if outcome == "error"}
    return with_contents_of(earlier, result, set(range(len(result.runs) + len(result.reruns))) - redone)


def with_contents_of(before: CaseResult, result: CaseResult, places: Collection[int]) -> CaseResult:
    """Labels belong to a conversation as it was before it was masked, so these attempts keep their stored hashes."""
    known = dict(enumerate([before.content, *before.contents[1:]]))
    known = {place: content for place, content in known.items() if place in places}
    contents = tuple(content and known.get(place, content) for place, content in enumerate(result.contents))
    return replace(result, content=known.get(0, result.content), contents=contents)


def _content(attempt: Attempt, result: CaseResult) -> str:
    return digest([attempt.content(), sorted(result.rubric)])


def _leave_unreviewed(repeat: Attempt) -> None:
    for verdict in repeat.checks:
        if verdict.name == SIGN_OFF and verdict.status == "pending":
            verdict.status, verdict.reason = "skipped", UNREVIEWED
            repeat.status = _without_sign_off(repeat)


def _without_sign_off(attempt: Attempt) -> Status:
    return combine(verdict.status for verdict in attempt.checks if verdict.name != SIGN_OFF)


def _tally(case: Case, attempts: list[Attempt]) -> dict[CheckStatus, int]:
    verdicts = [v for attempt in attempts for v in attempt.checks if v.name not in (NOT_EXERCISED, NEEDS_MOCK)]
    tally = Counter(CheckStatus(verdict.name, verdict.status) for verdict in verdicts)
    for attempt in attempts if case.tier == 1 else ():
        if on_calls := [verdict.right_tools for verdict in attempt.checks if verdict.right_tools is not None]:
            tally[CheckStatus(SELECTION, "pass" if all(on_calls) else "fail")] += 1
            if all(on_calls) and any(not call.is_handover for call in attempt.tool_calls):
                about = [v for v in attempt.checks if v.right_tools is not None or v.name == "valid_arguments"]
                tally[CheckStatus(PARAMETERS, combine(verdict.status for verdict in about))] += 1
    return dict(tally)
