"""What the user's kept runs say about how steady each case was, for the baseline gate.

A run counts only if it ran the very agent of the baseline, and ran it before the baseline. A later run may already
show the regression, as when a provider changes its model, and would then excuse it.
"""

import contextlib
from itertools import islice

from adk_edd.analysis.agent_changes import agent_changes
from adk_edd.analysis.comparison import compare
from adk_edd.model.request import Request
from adk_edd.model.run import EarlierResults, GateRecord, Run, RunInfo
from adk_edd.runner import resume
from adk_edd.runner.journal import Journal
from adk_edd.runner.runs import first_record, journals
from adk_edd.stats.cases import judged
from adk_edd.support import recording
from adk_edd.support.data import digest, type_adapter
from adk_edd.support.errors import InputError

_MOST_RUNS = 20  # Only this many of the newest fitting runs are read.


def record_for(baseline: Run, request: Request) -> GateRecord | None:
    """Return what the gate takes from earlier runs. A recording keeps it, so that a replay decides alike anywhere."""
    adapter = type_adapter(GateRecord)
    path = request.recording_folder and request.recording_folder / "_gate" / "earlier_results.json"
    if path and request.replay:
        stored = recording.load(path)
        return adapter.validate_python(stored) if stored else None
    record = GateRecord(baseline.info.run_id, _earlier_results(baseline), request.token_limit)
    if path and not (request.resume and path.exists()):
        recording.save(path, adapter.dump_python(record, mode="json"))
    return record


def _earlier_results(baseline: Run) -> dict[str, EarlierResults]:
    found: dict[str, EarlierResults] = {}
    fitting = (path for path in journals() if (info := first_record(path)) and _ran_the_same(info, baseline.info))
    for path in islice(fitting, _MOST_RUNS):
        with contextlib.suppress(InputError, OSError):  # An unreadable run is only less evidence.
            run = Journal.open(path).run()
            if not _ran_the_same(run.info, baseline.info):  # The files that it imported are known only at its end.
                continue
            # A run may have been broken by something that no run stores, such as a data file. Its results give it away.
            if (comparison := compare(run, baseline)).verdict == "better":
                continue
            for pair in comparison.pairs:
                results = found.setdefault(digest(pair.base.key), EarlierResults())
                results.attempts += len(outcomes := judged(pair.base))
                results.failures += outcomes.count(False)
                for (check, status), times in pair.base.tally.items():
                    if status == "fail":
                        results.by_check[check] = results.by_check.get(check, 0) + min(times, len(outcomes))
    # A case that never passed before the baseline was probably broken then, and not flaky.
    return {key: results for key, results in found.items() if results.failures < results.attempts}


def _ran_the_same(info: RunInfo, baseline: RunInfo) -> bool:
    # A replay or a rescore repeats another run's conversations, and a run with a baseline tried out a change.
    if info.started >= baseline.started or info.replayed_from or info.rescored_from or info.gate:
        return False
    if info.run_id == baseline.rescored_from:  # It has the very conversations of the baseline.
        return False
    files = baseline.imported or {}
    return (
        resume.ran_the_same_code(info, baseline)
        and all(files.get(file, hashed) == hashed for file, hashed in (info.imported or {}).items())
        and info.env_written == baseline.env_written
        and agent_changes(info, baseline) == []
    )
