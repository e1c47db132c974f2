"""`adk-edd merge`, which joins the shards of a run that was split with --shard.

A run is one invocation of the tool over many test cases. A shard is one part of a run that is split across machines.
Each shard runs all its cases, so the tier gate is applied here: if a case of a lower tier (a cheaper level of tests)
did not pass, the cases of higher tiers are marked as skipped.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from adk_edd.analysis.coverage import merge_coverage
from adk_edd.analysis.trend import totals_of
from adk_edd.checks.judge.trust import with_calibration
from adk_edd.model.run import Run
from adk_edd.runner.journal import Journal, new_run_id
from adk_edd.runner.outcome import gated
from adk_edd.runner.resume import differences, judges_differ
from adk_edd.support.errors import InputError


def merge(parts: Sequence[tuple[str, Run]], *, keep_going: bool) -> Run:
    """Store the shards as one run, and apply the tier gates. Each part comes with the name that the user gave it."""
    runs = [run for _, run in parts]
    _require_one_run(parts)
    total = runs[0].info.shard[1] if runs[0].info.shard else 0
    missing = sorted(set(range(1, total + 1)) - {run.info.shard[0] for run in runs if run.info.shard})
    problems = [f"shard {index}/{total} is missing" for index in missing]
    info = replace(
        runs[0].info,
        run_id=new_run_id(),
        started=time.time(),
        shard=None,
        identity={},  # Only the shards can be resumed.
        judge=next((run.info.judge for run in runs if run.info.judge), None),
        agents=next((run.info.agents for run in runs if run.info.agents), None),
        scripted=any(run.info.scripted for run in runs),
        replayed_from=next((run.info.replayed_from for run in runs if run.info.replayed_from), None),
        num_runs=max(run.info.num_runs for run in runs),
        planned=sum(run.info.planned for run in runs),
        seconds=max(run.info.seconds for run in runs),
        problems=[*problems, *dict.fromkeys(problem for run in runs for problem in run.info.problems)],
    )
    failed = [case.tier for run in runs for case in run.cases if case.status in ("fail", "error")]
    gate = min(failed) if failed and not keep_going else None
    with Journal.start(info) as journal:
        for run in runs:
            for case in run.cases:
                journal.add(gated(case, gate) if gate is not None and case.tier > gate else run.load(case))
        whole = journal.run()
        info.coverage = merge_coverage([run.info.coverage for run in runs], whole.cases)
        info.judge = with_calibration(whole).info.judge
        info.totals = totals_of(whole.cases, info.stage) if whole.cases else None
        journal.save_info()
    return whole


def _require_one_run(parts: Sequence[tuple[str, Run]]) -> None:
    (first_name, first), owners = parts[0], dict[object, str]()
    for (one_name, one), (name, run) in combinations(parts, 2):
        if judges_differ(one.info, run.info):  # The merged run could be trusted on one judge's calibration alone.
            raise InputError(f"{name} and {one_name} were scored by different judges")
        theirs = one.info.imported or {}
        for file, hashed in (run.info.imported or {}).items():
            if theirs.get(file, hashed) != hashed:
                raise InputError(f"{name} and {one_name} are not parts of one run: the agent differs, in {file}")
    for name, run in parts:
        shard, first_shard = run.info.shard, first.info.shard
        if (shard and shard[1]) != (first_shard and first_shard[1]):
            raise InputError(f"{name} and {first_name} were not split into the same number of shards")
        if shard and (changed := differences(first.info, run.info)):
            raise InputError(f"{name} and {first_name} are not shards of one run: {changed} differs")
        if (run.info.stage, run.info.models) != (first.info.stage, first.info.models):
            raise InputError(f"{name} and {first_name} ran at different stages or on different models")
        if shard and shard in owners:
            raise InputError(f"shard {shard[0]}/{shard[1]} is doubled: it is in both {owners[shard]} and {name}")
        for case in run.cases:
            if case.key in owners:
                raise InputError(f"the case '{case.id}' is doubled: it is in both {owners[case.key]} and {name}")
        owners |= dict.fromkeys([*([shard] if shard else []), *(case.key for case in run.cases)], name)
