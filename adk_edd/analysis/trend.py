"""Finding an agent's earlier runs for the trend chart. Only the end of each journal is read, so size is no issue.

A run is one invocation of the tool over many test cases. A journal is the JSON Lines file in which a run's results are
stored. Its last line holds the run's totals. A case is gated when it is skipped because a lower tier, a cheaper level
of tests, did not pass.
"""

import json
import os
from collections.abc import Collection
from pathlib import Path

from adk_edd.model.run import CaseResult, RunInfo, Totals
from adk_edd.runner.journal import FORMAT, RUNS
from adk_edd.stats.cases import pass_rate
from adk_edd.support.data import digest, type_adapter

MOST_RUNS = 29  # The chart shows at most this many earlier runs, beside the current one.
# This many bytes are read from a journal's end. The longer tail is for an agent with hundreds of tools.
_TAILS = (2**14, 2**20)


def totals_of(cases: Collection[CaseResult], stage: str) -> Totals:
    """Return the pass rate of these cases, with a hash that says which other runs it is comparable with."""
    # A rate that leaves out gated cases is not comparable with one that has them.
    ran = sorted((*case.key, case.fingerprint) for case in cases if case.skip != "gate")
    return Totals(digest([stage, ran]), pass_rate(cases))


def earlier_runs(run: RunInfo) -> list[RunInfo]:
    """Return this agent's most recent finished runs from before this one, oldest first."""
    agent = os.path.abspath(run.agent)
    found: list[RunInfo] = []
    for path in sorted(RUNS.glob("*.jsonl"), reverse=True):  # A run's id starts with its time, to the second.
        if len(found) >= MOST_RUNS and path.name[:15] != found[-1].run_id[:15]:
            break
        info = _last_info(path)
        if info and info.totals and info.started < run.started and os.path.abspath(info.agent) == agent:
            found += [info] if info.app == run.app else []
    return sorted(found, key=lambda info: info.started)[-MOST_RUNS:]


def _last_info(path: Path) -> RunInfo | None:
    """Return a journal's final run info, or None if the run is under way, was killed, or cannot be read."""
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            for length in _TAILS:
                file.seek(max(0, size - length))
                _, newline, line = file.read().rstrip().rpartition(b"\n")
                if newline:
                    record = json.loads(line)
                    return type_adapter(RunInfo).validate_python(record["run"]) if record["format"] <= FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return None
