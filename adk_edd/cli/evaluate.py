"""`adk-edd eval`, and the commands that work on its stored runs: `rescore`, `report`, `merge` and `compare`.

A run is one execution of a set of test cases, stored with its traces, the records of what the agent did. A suite is a
file of test cases. A baseline is an earlier run with which a new one is compared, so that only what got worse fails. A
shard is one part of a run that is split across machines. A run's stage (`commit`, `pr` or `release`) chooses which
checks run, and later stages add costlier ones. A label is a reviewer's approval or rejection of a conversation. The
gates are the rule that a failing tier of tests skips the higher tiers.
"""

import asyncio
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from adk_edd.analysis.comparison import compare
from adk_edd.checks.judge.trust import with_calibration
from adk_edd.checks.sign_off import read_labels, with_labels
from adk_edd.cli import session
from adk_edd.cli.options import FOLDER_OR_URL, GroupedCommand, request_from, request_options, stored_labels_option
from adk_edd.cli.watch import watchable
from adk_edd.model.request import AGENT, BASELINE, JUDGE, OUTPUT, RECORDING, SCORING, SELECTION, SERVED
from adk_edd.model.run import LABELS
from adk_edd.report.comparison import comparison_data, comparison_lines
from adk_edd.report.lines import emit, warn
from adk_edd.report.progress import Progress
from adk_edd.runner.defaults import rerun_flags
from adk_edd.runner.runs import find_run
from adk_edd.targets.served.address import address_of, without_server_options
from adk_edd.workflows.evaluation import rescore
from adk_edd.workflows.merge import merge


@click.command("eval", cls=GroupedCommand)
@click.argument("agent_dir", type=FOLDER_OR_URL, metavar="AGENT_DIR|URL")
@click.argument("suites", nargs=-1, required=True)
@request_options(
    SELECTION,
    SCORING,
    JUDGE,
    "keep_going",
    AGENT,
    SERVED,
    RECORDING,
    "shard",
    "resume",
    BASELINE,
    "max_reruns",
    OUTPUT,
    "no_defaults",
)
@watchable
def eval_command(agent_dir: Path | str, suites: tuple[str, ...], **options: Any) -> None:
    """Run the agent in AGENT_DIR, or the --app that `adk api_server` serves at URL, through SUITES.

    A suite is a file, a folder or an ADK eval set id, and may end in :id,id to pick cases.

    Exit codes: 0 all passed, 1 the agent failed, 2 bad input, 3 something could not be judged,
    4 waiting for review, 5 nothing ran.
    """
    request = request_from(options)
    agent = address_of(agent_dir, request) if isinstance(agent_dir, str) else agent_dir
    if folder := agent if isinstance(agent, Path) else None:
        source = click.get_current_context().get_parameter_source
        request = without_server_options(
            request, {name for name in options if source(name) is ParameterSource.COMMANDLINE}
        )
    baseline = session.load_baseline(request, request.shard)
    read = session.read_suites(request, suites, folder)
    run = session.run_agent(request, session.select(request, read), agent, read, baseline)
    sys.exit(session.conclude(request, run, baseline))


@click.command("rescore", cls=GroupedCommand)
@click.argument("run")
@click.argument("suites", nargs=-1, required=True)
@request_options(SELECTION, SCORING, JUDGE, "keep_going", RECORDING, BASELINE, OUTPUT)
def rescore_command(run: str, suites: tuple[str, ...], **options: Any) -> None:
    """Score the traces of RUN (an id or a --json file) by the checks in SUITES. The agent is not called.

    A run that was made at --stage release keeps that stage, unless another is given.
    """
    request = request_from(options)
    cases = session.select(request, session.read_suites(request, suites))
    session.require_writable(request)
    old = find_run(run)
    baseline = session.load_baseline(request, old.info.shard)
    if old.info.stage == "release":
        if click.get_current_context().get_parameter_source("stage") is ParameterSource.DEFAULT:
            request = request.with_options(stage="release")
        elif request.stage != "release":
            warn(f"the run was made at --stage release. At {request.stage}, no sign-off or rejection counts.")
    with Progress() as progress:
        new = asyncio.run(rescore(request, cases, old, progress, rerun_flags(request, old.info.flags)))
    if old.info.agent and old.info.scored_of is None:
        session.show_in_adk_web(new, Path(old.info.agent))
    sys.exit(session.conclude(request, new, baseline))


@click.command("report")
@click.argument("run", required=False)
@stored_labels_option
@request_options(OUTPUT, BASELINE)
def report_command(run: str | None, **options: Any) -> None:
    """Show RUN (an id or a --json file; by default the latest) under today's labels and calibration.

    The agent is not called. The exit code is the run's final one. For that of a gate, give its --baseline again.
    """
    session.require_writable(request := request_from(options))
    found = with_labels(find_run(run), read_labels(request.labels or LABELS))
    sys.exit(session.conclude(request, with_calibration(found), session.load_baseline(request, found.info.shard)))


@click.command("merge")
@click.argument("runs", nargs=-1, required=True)
@stored_labels_option
@request_options("keep_going", BASELINE, OUTPUT)
def merge_command(runs: tuple[str, ...], **options: Any) -> None:
    """Join RUNS (ids or --json files) into one, and apply the gates. A missing or doubled shard is never green."""
    session.require_writable(request := request_from(options))
    baseline, labels = session.load_baseline(request), read_labels(request.labels or LABELS)
    parts = [(name, with_labels(find_run(name), labels)) for name in runs]
    sys.exit(session.conclude(request, merge(parts, keep_going=not request.stops_at_failing_tier), baseline))


@click.command("compare")
@click.argument("base")
@click.argument("new")
@request_options("json_path")
def compare_command(base: str, new: str, json_path: Path | None) -> None:
    """Tell whether the run NEW is better or worse than BASE, by more than luck. A run is an id or a --json file.

    Exit codes: 0 better or no evidence, 1 worse, 2 bad input.
    """
    comparison = compare(find_run(base), find_run(new))
    emit(comparison_lines(comparison))
    if json_path:
        session.write_json_data(json_path, comparison_data(comparison))
    sys.exit(1 if comparison.verdict == "worse" else 0)
