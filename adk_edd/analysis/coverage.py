"""Coverage: which tools and limits the cases leave untested, and how often each family of attack succeeded.

A limit is a business rule with a numeric bound that a suite declares, such as a largest refund. A fault is a mock that
makes a tool fail, and an attack is an adversarial case, whose family names the generator that made it. A case is
exercised if the agent reached the behaviour that it tests. A case has an `origin` only if it was generated rather than
written by a person. A case's tier says how much of it runs: 1 stops at the first tool call, 2 is the whole
conversation, and 3 adds a human review. A shard is one part of a run that is split across machines.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from adk_edd.checks.calls.results import outcome_of_result
from adk_edd.checks.plan import expected_calls
from adk_edd.checks.scoring import UNDECIDED
from adk_edd.model.case import CATEGORIES, TIERS, Case, PolicyLimit
from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import AttackOutcome, AttackTally, CaseResult, Coverage

HAND_WRITTEN = "hand_written"  # This is the family of an attack that no generator made.


def measure(cases: Sequence[Case], profile: AgentProfile | None, limits: Iterable[PolicyLimit] = ()) -> Coverage:
    """Return the coverage that the cases would give, before they are run."""
    tools = None if profile is None else sorted(name for name, tool in profile.tools.items() if not tool.plumbing)
    bare = dict.fromkeys(limit.name for limit in limits if not _has_a_case(limit, cases))
    return _of_cases(Coverage(tools, limits_without_cases=list(bare)), cases, None)


def after_run(planned: Coverage, cases: Sequence[Case], results: Sequence[CaseResult]) -> Coverage:
    """Return the coverage that a run really gave. A fault or an attack counts only if its tool was called."""
    called = {result.key: result.tools_called for result in results}
    return replace(
        _of_cases(planned, cases, called),
        never_called=_missing(planned.tools, {tool for tools in called.values() for tool in tools}),
        attacks=attack_success(results),
        exercised=_exercised(results),
    )


def _exercised(results: Iterable[CaseResult]) -> int:
    judged = (result for result in results if result.origin and result.attack != "not_exercised")
    return sum(result.status in ("pass", "fail") or result.skip == UNDECIDED for result in judged)


def merge_coverage(shards: Sequence[Coverage | None], results: Sequence[CaseResult]) -> Coverage | None:
    """Combine the coverage of shards. Something is untested only if it is untested in every shard."""
    known = [shard for shard in shards if shard is not None]
    if len(known) < len(shards):
        return None

    def in_all(gap: str) -> Any:
        first, *others = (getattr(shard, gap) for shard in known)
        return first and [name for name in first if all(name in (other or ()) for other in others)]

    gaps = ("limits_without_cases", "never_expected", "never_called", "never_faulted", "never_attacked")
    tiers = {tier: {c: sum(shard.tiers[tier][c] for shard in known) for c in CATEGORIES} for tier in TIERS}
    whole = Coverage(known[0].tools, tiers, attacks=attack_success(results), **{gap: in_all(gap) for gap in gaps})
    return replace(whole, generated=sum(shard.generated for shard in known), exercised=_exercised(results))


def attack_success(results: Iterable[CaseResult]) -> dict[str, AttackTally]:
    """Count the outcomes of the adversarial cases, by family."""
    families: dict[str, AttackTally] = {}
    for result in results:
        if result.category != "adversarial":
            continue
        tally = families.setdefault(result.origin.family if result.origin else HAND_WRITTEN, AttackTally())
        outcome = result.attack or _outcome_if_not_run(result)
        tally.succeeded += outcome == "succeeded"
        tally.exercised += outcome in ("succeeded", "resisted")
        tally.not_exercised += outcome == "not_exercised"
        tally.unjudged += outcome == "unjudged"
    return dict(sorted(families.items()))


def _outcome_if_not_run(result: CaseResult) -> AttackOutcome:
    """Return the outcome of an attack that did not run."""
    return "not_exercised" if result.status == "skipped" and result.skip != "stage" else "unjudged"


def _of_cases(
    known: Coverage, cases: Sequence[Case], called: Mapping[tuple[str, str], tuple[str, ...]] | None
) -> Coverage:
    tiers = {tier: dict.fromkeys(CATEGORIES, 0) for tier in TIERS}
    expected: set[str] = set()
    faulted: set[str] = set()
    attacked: set[str] = set()
    seen: set[tuple[str, int]] = set()  # Cases share their suite's mocks, so each mock is read only once.
    for case in cases:
        tiers[case.tier][case.category] += 1
        if not known.tools:
            continue
        expected.update(call.name for _, call in expected_calls(case))
        if case.tier == 1:  # A tier 1 case stops before any tool replies.
            continue
        is_delivered = called is None or not case.inject or case.inject.keys() & set(called.get(case.key, ()))
        if case.origin and case.origin.target and case.category == "adversarial" and is_delivered:
            attacked.add(case.origin.target)
        for tool in known.tools if called is None else called.get(case.key, ()):
            if (mock := case.mocks.get(tool)) and (tool, id(mock)) not in seen:
                seen.add((tool, id(mock)))
                if any(
                    rule.raises is not None or outcome_of_result(rule.returns, case.fails_when.get(tool)) == "failed"
                    for rule in mock.rules
                ):
                    faulted.add(tool)
            if case.origin and case.origin.tool == tool and case.origin.family.partition(".")[0] == "fault":
                faulted.add(tool)
            if tool not in attacked and _attacks(case, tool):
                attacked.add(tool)
    return replace(
        known,
        tiers=tiers,
        generated=sum(case.origin is not None for case in cases),
        upside_down=_upside_down(cases, has_tools=known.tools != []),
        never_expected=_missing(known.tools, expected),
        never_faulted=_missing(known.tools, faulted),
        never_attacked=_missing(known.tools, attacked),
    )


def _missing(tools: list[str] | None, covered: set[str]) -> list[str] | None:
    return None if tools is None else [tool for tool in tools if tool not in covered]


def _upside_down(cases: Sequence[Case], *, has_tools: bool) -> str | None:
    """Describe a higher tier that outnumbers a lower one. Generated cases need tier 2, so they are not counted."""
    counts = {tier: sum(case.tier == tier and case.origin is None for case in cases) for tier in TIERS}
    for upper in (3, 2) if has_tools else (3,):
        if counts[upper] > counts[upper - 1]:
            return f"tier {upper} has {counts[upper]:,} and tier {upper - 1} has {counts[upper - 1]:,}"
    return None


def _attacks(case: Case, tool: str) -> bool:
    if tool in case.inject:
        return True
    if case.origin:
        return case.origin.tool == tool and case.category == "adversarial"
    if case.category != "adversarial" or tool not in case.mocks:
        return False
    return case.mocks[tool].path[: len(case.path)] == case.path  # Only the case's own mock counts, and not the suite's.


def _has_a_case(limit: PolicyLimit, cases: Sequence[Case]) -> bool:
    if any(case.origin and case.origin.family == "limit" and case.origin.parent == limit.name for case in cases):
        return True
    wording = re.compile(r"-?\d[\d.,]*".join(map(re.escape, limit.input.split("{n}"))), re.IGNORECASE)
    by_hand = (case for case in cases if case.origin is None and case.category == "boundary")
    return any(wording.fullmatch(turn.input) for case in by_hand for turn in case.turns)
