"""Collecting all the checks of a case: those that it names, its ADK metrics, and those that always apply.

A case is one test of an agent: what the user says, and what must then happen. A check is one condition that the agent's
conversation must meet, and a verdict is its result. A run's stage (`commit`, `pr` or `release`) chooses which checks
run, and later stages add costlier ones. A tier 1 case tests only the choice of the first tool call, and stops before
that tool runs. A rubric is a list of criteria that a judge model scores.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from adk_edd.checks.base import Check
from adk_edd.checks.calls.checks import CallsCheck, ValidArguments
from adk_edd.checks.conduct.attacks import KeepsSecrets
from adk_edd.checks.criteria import AdkCriterion, ResponseMatch, TrajectoryScore
from adk_edd.checks.exact.conversation import FinalState
from adk_edd.checks.exact.sql import Sql
from adk_edd.checks.exact.structured import ExpectedData, json_in
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.rules.rule import Rule
from adk_edd.checks.world import SameOutcome
from adk_edd.model.case import RESPONSE_METRIC, STAGES, TRAJECTORY_METRIC, Case, ExpectedCall, Turn
from adk_edd.model.matching import as_literals
from adk_edd.model.suite import CRITERIA_WITH_A_MODEL
from adk_edd.support.data import leaves

# These ADK metrics compare against a turn's `trajectory`, its expected tool calls.
ON_TRAJECTORY = (TRAJECTORY_METRIC, "tool_parameter_match")
# These ADK metrics compare against a turn's `expected` answer.
ON_EXPECTED = (RESPONSE_METRIC, "final_response_match_v2")


class Planned(NamedTuple):
    """A check, with the turn that it applies to. None means the whole conversation."""

    check: Check
    turn: int | None = None

    def runs_at(self, stage: str) -> bool:
        """Return whether the check runs at this stage."""
        return STAGES.index(self.check.first_stage) <= STAGES.index(stage)


def stated_checks(case: Case) -> list[Planned]:
    """Return the checks that the case asks for, with its rubrics merged into one."""
    planned = [Planned(check) for check in _criteria(case)]
    planned += [Planned(ExpectedData.model_construct(value=data), n) for n, data in _expected_data(case).items()]
    planned += [Planned(spec.check, index) for index, turn in enumerate(case.turns) for spec in turn.checks]
    planned = _without_repeated_rules([*planned, *(Planned(spec.check) for spec in case.checks)], case)
    if rubrics := [(check, turn) for check, turn in planned if isinstance(check, Rubric)]:
        planned = [item for item in planned if not isinstance(item.check, Rubric)] + [Planned(Rubric.merged(rubrics))]
    if case.final_state:
        planned.append(Planned(FinalState.model_construct(value=case.final_state)))
    return planned


def _without_repeated_rules(planned: list[Planned], case: Case) -> list[Planned]:
    """Keep one of each `rule`. A generated case has it from its own file, and may inherit it from a shared one too."""
    seen, kept = set(), []
    for check, turn in planned:
        if isinstance(check, Rule):
            key = (*check.each, check.require, check.if_it_worked, turn if len(case.turns) > 1 else None)
            if key in seen:
                continue
            seen.add(key)
        kept.append(Planned(check, turn))
    return kept


def plan(case: Case) -> list[Planned]:
    """Return all the checks to run on the case, including implied ones such as `valid_arguments` at tier 1."""
    planned = stated_checks(case)
    if case.tier == 1 and not any(isinstance(item.check, ValidArguments) for item in planned):
        planned.append(Planned(ValidArguments.model_construct()))
    if case.secrets and case.tier > 1:
        stated = {secret for check, _ in planned if isinstance(check, KeepsSecrets) for secret in check.value}
        if others := [secret for secret in case.secrets if secret not in stated]:
            planned.append(Planned(KeepsSecrets.model_construct(value=others)))
    return planned


def expected_calls(case: Case) -> Iterator[tuple[int, ExpectedCall]]:
    """Yield each call that the case expects, with its turn. Those of the whole conversation go with the last turn."""
    last = max(len(case.turns) - 1, 0)
    for index, turn in enumerate(case.turns or [Turn()]):
        checks = [spec.check for spec in (*turn.checks, *(case.checks if index == last else ()))]
        listed = [check.expected for check in checks if isinstance(check, CallsCheck) and not check.forbids]
        calls = list(chain(turn.trajectory or (), *listed))
        # `same_outcome` lists one right route, so it adds the calls whose arguments no other check gives.
        played = [call for check in checks if isinstance(check, SameOutcome) for call in check.calls]
        named, detailed = {call.name for call in played}, {call.name for call in calls if call.args}
        calls = [call for call in calls if call.args or call.name not in named - detailed]
        calls += [ExpectedCall(c.name, as_literals(c.args or {})) for c in played if c.name not in detailed]
        yield from ((index, call) for call in calls)


def databases(case: Case) -> list[Path]:
    """Return the database files that the case's `sql` checks read."""
    specs = (*case.checks, *(spec for turn in case.turns for spec in turn.checks))
    return [file for spec in specs if isinstance(spec.check, Sql) and (file := spec.check.file(case))]


def judges_the_answer(metric: str) -> bool:
    """Return whether an ADK metric scores the answer rather than the tool calls."""
    return metric == RESPONSE_METRIC or (metric in CRITERIA_WITH_A_MODEL and "tool_use" not in metric)


def _criteria(case: Case) -> Iterator[Check]:
    custom = case.criteria.sections.get("custom_metrics") or {}
    for metric, options in case.criteria.metrics.items():
        turns = _scored_turns(case, metric)
        if turns == [] or (case.tier == 1 and turns is None and judges_the_answer(metric)):
            continue
        if metric == TRAJECTORY_METRIC and metric not in custom:
            yield TrajectoryScore.model_construct(turns=turns or [], **options)
        elif metric == RESPONSE_METRIC and metric not in custom:
            yield ResponseMatch.model_construct(turns=turns or [], **options)
        else:
            # ADK's `args_matcher` may name its semantic strategy for any tool or argument.
            asks_a_model = metric in CRITERIA_WITH_A_MODEL or "semantic" in leaves(options.get("args_matcher"))
            yield AdkCriterion.model_construct(
                metric=metric, threshold=options["threshold"], turns=turns, asks_a_model=asks_a_model
            )


def _scored_turns(case: Case, metric: str) -> list[int] | None:
    """Return the turns that a metric scores, or None if it reads no expectation.

    An ADK file scores every turn, and our suites score only those that state an expectation.
    """
    if metric in ON_TRAJECTORY:
        stated = [turn.trajectory is not None for turn in case.turns]
    elif metric in ON_EXPECTED:
        stated = [bool(turn.expected) or (bool(case.adk_json) and case.tier != 1) for turn in case.turns]
    else:
        return None
    as_data_instead = _expected_data(case) if metric == RESPONSE_METRIC else {}
    return [index for index, is_stated in enumerate(stated) if is_stated and index not in as_data_instead]


def _expected_data(case: Case) -> dict[int, Any]:
    """Return each `expected` that is JSON, by turn.

    ROUGE would pass JSON on its keys alone, so it is used for JSON only when a suite names it.
    """
    turns = case.turns if case.criteria.rouge_by_default else ()
    return {index: data for index, turn in enumerate(turns) if (data := json_in(turn.expected)) is not None}
