"""Whether a judge model is trusted, which it is for a time after `calibrate` finds that it agrees with reviewers.

Calibrations are kept in a small file that users commit.

A calibration compares the judge's scores of conversations with people's ratings of the same ones, which are called
labels.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from adk_edd.model.run import CaseResult, JudgeInfo, Run
from adk_edd.model.values import read
from adk_edd.support import recording
from adk_edd.support.node import Node, Source

CALIBRATIONS = Path("adk-edd-calibration.json")
FRESH_DAYS = 90  # A calibration is valid for this many days.


@dataclass(slots=True)
class Calibration:
    """How well one judge agreed with reviewers, and when that was measured."""

    day: date
    prompt: str  # This is the version of our prompt to the judge.
    model_versions: list[str]
    trusted: bool  # The agreement was high enough.
    kappa: float  # This is the agreement beyond chance, where 1 is perfect.
    labels: int  # This many ratings were compared.
    pass_mark: float  # Scores from this one up counted as a pass.


def today() -> date:
    """Return today's date in UTC."""
    return datetime.now(UTC).date()


def read_calibrations() -> dict[str, Calibration]:
    """Return the stored calibrations by the judge's name."""
    stored = recording.load(CALIBRATIONS) or {"judges": {}}
    judges = Node(stored.get("judges"), Source(str(CALIBRATIONS)), ("judges",))
    found: dict[str, Calibration] = read(judges, dict[str, Calibration])
    return found


def save_calibration(judge: str, calibration: Calibration) -> None:
    """Store a judge's calibration in place of any earlier one."""
    judges: dict[str, Any] = read_calibrations() | {judge: calibration}
    recording.save(
        CALIBRATIONS, {"judges": {name: asdict(c) | {"day": c.day.isoformat()} for name, c in judges.items()}}
    )


def with_calibration(run: Run) -> Run:
    """Return the run with its judge's calibration status as of today."""
    if (judge := run.info.judge) is None:
        return run
    versions = {version for case in run.cases for version in case.judged_by}
    return replace(run, info=replace(run.info, judge=with_trust(judge, versions)))


def adk_judge_note(cases: Sequence[CaseResult]) -> str | None:
    """Return a note if ADK's own judged metrics ran. They use other prompts, so no calibration covers them."""
    if names := sorted({name for case in cases for name in case.adk_judged}):
        return f"ADK's own judge scored {', '.join(names)}. It is not calibrated: `calibrate` measures only rubrics."
    return None


def with_trust(judge: JudgeInfo, versions: set[str]) -> JudgeInfo:
    """Return the judge's info with whether it is trusted today, given the model versions that answered."""
    found = read_calibrations().get(judge.name)
    if found is None:
        return replace(judge, trusted=False, calibration="not calibrated (see `adk-edd calibrate`)")
    figures = f"kappa {found.kappa:.2f} on {found.labels} labels at pass mark {found.pass_mark:g}, {found.day}"
    doubt = None
    if found.prompt != judge.prompt:
        doubt = "stale: its prompt has changed since it was calibrated"
    elif others := sorted(versions - set(found.model_versions)):
        doubt = f"stale: {', '.join(others)} answered, but {', '.join(found.model_versions)} was calibrated"
    elif not -1 <= (today() - found.day).days <= FRESH_DAYS:
        doubt = f"stale: it was calibrated on {found.day}, not in the last {FRESH_DAYS} days"
    elif not found.trusted:
        doubt = f"not trusted ({figures})"
    return replace(judge, trusted=doubt is None, calibration=doubt or f"calibrated ({figures})")
