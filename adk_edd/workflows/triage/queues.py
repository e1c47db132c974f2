"""Storing each finding's conversations as a small run of their own, which `adk-edd review --finding` opens.

They are kept apart from real runs, because a suspicion is not a verdict on the agent.
"""

import time
from dataclasses import fields, replace
from pathlib import Path

from adk_edd.analysis.triage.findings import Finding, Occurrence, Triage
from adk_edd.checks.base import Services
from adk_edd.checks.scoring import COMPLETES, score
from adk_edd.model.request import Request
from adk_edd.model.run import Attempt, CaseResult, Policy, RunInfo
from adk_edd.model.trace import Trace
from adk_edd.model.verdict import CallReference, Verdict
from adk_edd.runner.journal import Journal
from adk_edd.runner.outcome import conclude
from adk_edd.support.errors import InputError
from adk_edd.support.files import HOME, ignore_in_git, os_errors_as_input_errors
from adk_edd.targets.past.target import PastTarget
from adk_edd.workflows.review.regression import FINDING
from adk_edd.workflows.triage.survey import Settings, policy_case

FOLDER = HOME / "triage"
MOST_IN_A_QUEUE = 100  # A finding's queue has its shortest conversations, up to this many.


async def store_queues(triage: Triage, target: PastTarget, settings: Settings, triage_id: str) -> None:
    """Store a queue for each finding. Private values are masked, as in every run."""
    folder, services = FOLDER / triage_id, Services(Request(stage="commit"))
    with os_errors_as_input_errors(folder, "write"):
        folder.mkdir(parents=True, exist_ok=True)
    ignore_in_git(HOME)
    for number, finding in enumerate(triage.findings, 1):
        places = finding.occurrences[:MOST_IN_A_QUEUE]
        info = RunInfo(f"{triage_id}-{number}", time.time(), triage.source, stage="commit", planned=len(places))
        info.scored_of, info.finding = len(triage.sketches), finding.summary
        info.policy = Policy([(next(iter(check)), check) for check in filter(None, [finding.check])], settings)
        with Journal(folder / f"{number}.jsonl", info) as journal:
            journal.claim()
            journal.save_info()
            for position, place in enumerate(places):
                result = await _result(finding, place, triage.trace_of(place.conversation), settings, services)
                found = target.conversations[place.conversation]
                journal.add(replace(result, position=position, rerun_with=(*found.sources, "--id", found.id)))


async def _result(
    finding: Finding, place: Occurrence, trace: Trace, settings: Settings, services: Services
) -> CaseResult:
    case = replace(policy_case(settings, [finding.check] if finding.check else []), id=place.conversation)
    judged = (await score(case, trace, services)).checks
    # The verdict has the check's name only if the check fails here, so that a regression case can fail by it too.
    name = next((v.name for v in judged if v.status == "fail" and v.name != COMPLETES), "")
    suspicion = Verdict(name or FINDING, "fail", reason=f"{finding.summary}: {place.detail}", kind="check_failed")
    suspicion.found_in_turn = place.turn
    if place.tool and place.turn is not None and place.step is not None:
        suspicion.calls = (CallReference(place.tool, place.turn, place.step),)
    verdicts = [suspicion, *(verdict for verdict in judged if verdict.name == COMPLETES)]
    attempt = Attempt(
        **{item.name: getattr(trace, item.name) for item in fields(Trace)}, status="fail", checks=verdicts
    )
    return replace(conclude(case, [attempt], None), file="")


def queue_of(number: int, triage_id: str | None) -> Path:
    """Return the file of a finding's queue. With no id, the finding is one of the latest triage."""
    stored = sorted((path for path in FOLDER.glob("*") if path.is_dir()), key=lambda path: path.stat().st_mtime_ns)
    if not (found := [path for path in stored if triage_id in (None, "latest", path.name)]):
        which = f" with the id '{triage_id}'" if triage_id else ""
        raise InputError(f"there is no triage{which} in {FOLDER}: run `adk-edd triage` first")
    if not (path := found[-1] / f"{number}.jsonl").is_file():
        count = len(list(found[-1].glob("*.jsonl")))
        raise InputError(f"there is no finding {number}: the triage {found[-1].name} has {count}")
    return path
