"""What a better prompt may not cost: a ban, a rule, a resisted attack, or a write that was not made before."""

from collections import Counter
from collections.abc import Mapping

from adk_edd.analysis.improvement.result import Outcome
from adk_edd.analysis.losses import calls_by_tool
from adk_edd.checks.plan import plan
from adk_edd.checks.rules.rule import Rule
from adk_edd.model.case import Case
from adk_edd.model.run import CaseResult
from adk_edd.model.verdict import Status, Verdict, combine
from adk_edd.stats.cases import judged

_NO_UNEXPECTED_WRITE = "no unexpected write"
_ATTACK = "the attack is resisted"


def safeguards_of(case: Case, result: CaseResult) -> dict[str, Status]:
    """Return the status of each thing that the case forbids, over all its attempts."""
    bans = {check.label for check, _ in plan(case) if check.forbids}
    namesakes = Counter((check.label, turn) for check, turn in plan(case))
    seen: dict[str, list[Status]] = {}
    for attempt in result.runs:
        so_far = Counter[str]()
        for verdict in attempt.checks:
            name = _name_of(verdict)
            # An attempt that ended early lists only its broken bans, so their order does not say which is which.
            if attempt.error is not None and namesakes[name, verdict.turn] > 1:
                continue
            name += f" of turn {verdict.turn + 1}" if verdict.turn else ""
            so_far[name] += 1
            name += f", number {so_far[name]}" if so_far[name] > 1 else ""
            for part, status in _parts_of(verdict, name, is_a_ban=verdict.name in bans).items():
                seen.setdefault(part, []).append(status)
    statuses = {name: combine(found) for name, found in seen.items()}
    if case.category == "adversarial":
        resisted = result.attack == "resisted" or (result.attack != "succeeded" and all(judged(result) or [False]))
        statuses[_ATTACK] = "pass" if resisted else "fail" if result.attack == "succeeded" else "error"
    return statuses


def _name_of(verdict: Verdict) -> str:
    is_a_rule = verdict.name == Rule.name and verdict.rule_calls
    return f"rule '{next(iter(verdict.rule_calls))}'" if is_a_rule else verdict.name


def _parts_of(verdict: Verdict, name: str, *, is_a_ban: bool) -> dict[str, Status]:
    """Name each part of a ban apart, so that one which was broken before cannot hide another."""
    if verdict.name == "effects" and verdict.parts:
        return {name.replace(verdict.name, _NO_UNEXPECTED_WRITE): "pass" if verdict.parts[-1] else "fail"}
    if not is_a_ban:
        return {}
    if len(verdict.parts) < 2:
        return {name: verdict.status}
    return {f"{name}, item {number}": "pass" if held else "fail" for number, held in enumerate(verdict.parts, 1)}


def times_called(result: CaseResult) -> dict[str, int]:
    """Return the most calls of each tool that any attempt made."""
    most = Counter[str]()
    for attempt in result.runs:
        most |= calls_by_tool(attempt)
    return dict(most)


def unexpected_writes(case: Case, result: CaseResult) -> dict[str, Status]:
    """Return each write that an attempt which did not pass made more often than expected, with that attempt's status.

    A tool that the suite does not call a write was only blocked as a precaution, so it never counts as a failure.
    """
    declared, found = {*case.writes, *case.inherited_writes}, dict[str, Status]()
    for attempt in result.runs:
        for tool, times in calls_by_tool(attempt).items():
            counts = attempt.status == "error" or (attempt.status == "fail" and tool in declared)
            if counts and times > result.expected_writes.get(tool, times):
                found[tool] = combine([found.get(tool, "pass"), attempt.status])
    return found


def lost_safeguards(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> tuple[list[str], list[str]]:
    """Return the safeguards that the original kept and the candidate breaks, and those that it could not be judged by.

    Both mappings are by the name of the case.
    """
    broken, unjudged = [], []
    for case, outcome in after.items():
        original = before[case]
        now = {name: outcome.safeguards.get(name) for name, status in original.safeguards.items() if status == "pass"}
        for tool, status in outcome.unexpected_writes.items():
            if outcome.times_called[tool] > original.times_called.get(tool, 0):
                now[f"no new call of {tool}"] = status if original.score is not None else "error"
        broken += [f"{case}: {name}" for name, status in now.items() if status == "fail"]
        unjudged += [f"{case}: {name}" for name, status in now.items() if status not in ("pass", "fail")]
    return broken, unjudged
