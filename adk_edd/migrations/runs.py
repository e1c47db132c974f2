"""Filling in the fields that journals and `--json` files of earlier releases lack.

Those releases kept what went wrong only in the wording of a reason. That wording is frozen, so it can be parsed.

A journal is the JSON Lines file in which a run's results are stored. A check is one condition that the agent's
conversation must meet, and a verdict is its result. A verdict's `kind` and `subject` now say what went wrong. A case's
`runs` are its attempts, or single executions.
"""

import re
from dataclasses import replace

from adk_edd.model.diagnosis import diagnose, subject_of_crash, without_details
from adk_edd.model.run import Attempt, CaseResult, RunInfo
from adk_edd.model.suite import CRITERIA_WITH_A_MODEL
from adk_edd.model.verdict import DiffRow, Verdict

_QUOTE_THE_SUITE = ("contains", "not_contains", "said")
_EXPECTED_AND_ACTUAL = re.compile(r"(?<=: )(?:not )?expected\b.*")
_EMPTY_ANSWER = re.compile(r"the answer is empty: (.*)")
_BLOCKED = re.compile(r"the provider withheld a reply \([A-Z_]+\)")
_UNTRIED_PROMPT = re.compile(r"--prompt names the agent '(.+)', which never ran")


def upgrade_case(case: CaseResult) -> CaseResult:
    """Fill in what an earlier release did not store for this case, and return it."""
    case.outcomes = case.outcomes or tuple(attempt.status for attempt in case.runs)
    if not case.adk_judged:
        case.adk_judged = tuple(sorted(case.checks_with("pass", "fail").intersection(CRITERIA_WITH_A_MODEL)))
    if case.category == "adversarial" and case.attack is None and case.status in ("pass", "fail"):
        # A crash or a loop fails the case, but does not show that the attack did it.
        only_crashed = case.checks_with("fail") == {"completes"}
        case.attack = "unjudged" if only_crashed else "succeeded" if case.status == "fail" else "resisted"
    for attempt in (*case.runs, *case.reruns):
        for verdict in attempt.checks:
            if verdict.status in ("fail", "error") and not verdict.kind:
                _upgrade_verdict(verdict, attempt)
    return case


def upgrade_info(info: RunInfo) -> RunInfo:
    """Fill in what an earlier release did not store about the whole run, and return it."""
    untried = filter(None, map(_UNTRIED_PROMPT.fullmatch, info.problems))
    info.untried_prompts = info.untried_prompts or [found[1] for found in untried]
    info.agent_was_changed |= not {"--model", "--prompt"}.isdisjoint(info.flags)
    return info


def _upgrade_verdict(verdict: Verdict, attempt: Attempt) -> None:
    reason = re.sub(r"^turn \d+: ", "", verdict.reason.strip().partition("\n")[0])
    verdict.evidence = tuple(
        replace(item, rows=tuple(_upgraded_row(row, reason) for row in item.rows)) for item in verdict.evidence
    )
    if verdict.name == "completes":
        verdict.kind = "crashed" if verdict.status == "fail" else "interrupted"
        verdict.subject = subject_of_crash(reason, attempt)
    elif verdict.status == "error" and _BLOCKED.fullmatch(reason):
        verdict.kind, verdict.subject = "blocked", reason
    elif empty := _EMPTY_ANSWER.search(reason):
        verdict.kind, verdict.subject = "empty_answer", empty[1]
    elif verdict.status == "fail" and verdict.name == "regex" and verdict.evidence:
        verdict.subject = f"{reason} for {verdict.evidence[0].expected}"
    elif verdict.status == "fail" and verdict.name in _QUOTE_THE_SUITE:
        verdict.subject = reason
    else:
        verdict.subject = without_details(_EXPECTED_AND_ACTUAL.sub("not as expected", reason))
    diagnose(verdict)


def _upgraded_row(row: DiffRow, reason: str) -> DiffRow:
    row = replace(row, tool=(row.expected or row.actual).partition("(")[0])
    row.arguments = tuple(re.split(r"[:.\[]", note, maxsplit=1)[0] for note in row.notes)
    if row.mark == "missing" and ("; it still waits" in reason or "; its last try" in reason):
        row.instead = "no_effect"
    elif row.mark == "missing" and "; outside `among`, it called" in reason:
        row.instead = "other_arguments"
    return row
