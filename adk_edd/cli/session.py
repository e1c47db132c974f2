"""Steps that several commands share: loading suites, running the agent with progress, and reporting the result.

A `Request` holds the options of the run. A suite is a file of test cases. A baseline is an earlier run with which a new
one is compared, so that only what got worse fails. The gate is the rule that decides this. An `Address` is the URL of
an agent on a server.
"""

import json
import logging
import os
import warnings
from asyncio import CancelledError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from adk_edd.analysis.baseline import gate
from adk_edd.analysis.comparison import compare
from adk_edd.cli.options import OUTPUTS
from adk_edd.cli.watch import WATCHED
from adk_edd.model.case import Case, Suite
from adk_edd.model.request import Mark, Request
from adk_edd.model.run import Run
from adk_edd.report import terminal
from adk_edd.report.case_table import write_csv
from adk_edd.report.comparison import Changes, changes_at, comparison_lines, gate_line
from adk_edd.report.files import write_json, write_junit, write_markdown
from adk_edd.report.lines import Line, emit, warn
from adk_edd.report.progress import Progress
from adk_edd.runner.defaults import rerun_flags
from adk_edd.runner.runs import find_run, journals
from adk_edd.suite.loading import load_suites
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.files import refuse_outputs_that_were_read, write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.threads import run_to_end
from adk_edd.targets.served.address import Address
from adk_edd.workflows.evaluation import evaluate


def configure_libraries(request: Request) -> None:
    """Apply ADK's feature switches, and silence libraries' logs and warnings unless --log_level is given."""
    if request.eval_storage_uri:
        raise InputError("--eval_storage_uri is not supported: download the eval set, and give its file")
    for verb, features in (("ENABLE", request.enable_features), ("DISABLE", request.disable_features)):
        for feature in ",".join(features).replace(",", " ").split():
            os.environ[f"ADK_{verb}_{feature.upper()}"] = "1"
    if request.log_level:
        logging.basicConfig(level=request.log_level.upper())
    else:
        logging.disable(logging.CRITICAL)
        warnings.simplefilter("ignore")
        warnings.showwarning = lambda *args, **kwargs: None  # Libraries reset the filters.


def read_suites(request: Request, names: Sequence[str], agent_dir: Path | None = None) -> list[Suite]:
    """Load the named suites, and validate --tag against them."""
    configure_libraries(request)
    suites = load_suites(names, agent_dir, request.config_file_path, warn)
    refuse_outputs_that_were_read()
    known = {tag.casefold() for suite in suites for case in suite.cases for tag in case.tags}
    for tag in (tag for tag in request.tag if tag.casefold() not in known):
        raise InputError(f"no case has the tag '{tag}'. {suggest(tag, known)}")
    return suites


def select(request: Request, suites: Sequence[Suite]) -> list[Case]:
    """Return the cases that the options select, with a warning if pyproject.toml narrowed them."""
    given = [
        f"{Request.flag(name)} {value}"
        for name, values in request.stated(*Request.names(Mark.SELECTION)).items()
        if click.get_current_context().get_parameter_source(name) is ParameterSource.DEFAULT_MAP
        for value in (values if isinstance(values, tuple) else [values])
    ]
    if given:
        warn(f"[tool.adk-edd] in pyproject.toml selects only some cases: {' '.join(given)}")
    return [case for suite in suites for case in suite.cases if request.selects(case)]


def require_writable(request: Request, *others: Path) -> None:
    """Find a bad output path now, rather than after the model calls are paid for."""
    for path in (*request.stated(*OUTPUTS).values(), *others):
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise InputError(f"{path}: cannot write there")


def write_json_data(path: Path, data: Any) -> None:
    """Write a command's result for --json, with private values masked."""
    write_text(path, Redactor()(json.dumps(data, ensure_ascii=False, indent=1)) + "\n")


def load_baseline(request: Request, shard: tuple[int, int] | None = None) -> Run | None:
    """Open the run of --baseline. Do so before the run: a bad one then costs nothing, and `latest` is the old run."""

    if shard and request.baseline:  # A loss in the whole run may not show in any one shard.
        raise click.UsageError("a shard is too little to compare: give --baseline to `merge` instead")
    for name in () if request.baseline else request.stated("max_token_increase", "max_reruns"):
        # A default from pyproject.toml must not stop the run that makes the baseline.
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{Request.flag(name)} needs --baseline")
    return None if request.baseline is None else find_run(request.baseline)


def run_agent(
    request: Request,
    cases: Sequence[Case],
    agent: Path | Address,
    suites: Sequence[Suite] = (),
    baseline: Run | None = None,
) -> Run:
    """Run the cases with a progress display, and store the run for adk-edd and for `adk web`."""
    require_writable(request)
    if WATCHED in os.environ and next(journals(), None):
        failed = {case.key for case in find_run(None).cases if case.status in ("fail", "error")}
        cases = sorted(cases, key=lambda case: case.key not in failed)
    with progress_of(agent) as progress:
        flags = rerun_flags(request)
        run = run_to_end(evaluate(request, cases, agent, progress, flags=flags, suites=suites, baseline=baseline))
    show_in_adk_web(run, agent)
    return run


@contextmanager
def progress_of(agent: Path | Address, command: str = "eval") -> Iterator[Progress]:
    """Show progress while a run goes. If it is interrupted, it still appears in `adk web`, as unfinished."""
    with Progress(command) as progress:
        try:
            yield progress
        except (KeyboardInterrupt, CancelledError):
            if progress.run_id:
                show_in_adk_web(find_run(progress.run_id), agent)
            raise


def show_in_adk_web(run: Run, agent: Path | Address) -> None:
    """Save the run in the agent's folder, where `adk web` looks for eval history."""
    from adk_edd.adk.web.history import indexes_with_chats, save_for_adk_web

    if not (isinstance(agent, Path) and agent.is_dir()):
        return
    try:
        save_for_adk_web(run, agent)
    except (InputError, OSError) as error:  # A read-only agent folder must not change the verdict.
        warn(f"the run will not appear in adk web: {error}")
    for path in indexes_with_chats(agent):
        warn(f"{path} holds a chat that was saved in adk web. To keep it, rename the file, as to chats.evalset.json.")


def conclude(request: Request, run: Run, baseline: Run | None) -> int:
    """Show the report, write the files, and return the exit code."""

    if baseline and baseline.info.run_id == run.info.run_id:
        raise InputError(f"the run {run.info.run_id} cannot be its own baseline")
    record, limit = run.info.gate, request.token_limit
    if record and baseline is None:
        warn(f"the run was held to the baseline {record.baseline}. Give that as --baseline for the gate's verdict.")
    elif record and baseline and record.baseline == baseline.info.run_id and limit is None:
        limit = record.token_limit
    against = gate(compare(baseline, run), limit) if baseline else None
    emit(terminal.report(run, detailed=request.print_detailed_results, old=against.let_through if against else ()))
    if against:
        emit(["", *comparison_lines(against.comparison, against), gate_line(against)])
    else:
        emit([terminal.last_line(run)])
    exit_code = (against or run).exit_code
    verdict, changes = (gate_line(against), changes_at(against)) if against else (None, None)
    write_files(request, run, exit_code, verdict, changes)
    if request.markdown:
        write_markdown(run, against, request.markdown)
    return exit_code


def write_files(
    request: Request, run: Run, exit_code: int, verdict: Line | None = None, changes: Changes | None = None
) -> None:
    """Write the reports that --json, --junit, --csv and --html ask for."""
    if request.json_path:
        write_json(run, request.json_path, exit_code)
    if request.junit:
        write_junit(run, request.junit)
    if request.csv:
        write_csv(run, request.csv)
    if request.html:
        from adk_edd.report.html.page import write_html

        write_html(run, request.html, exit_code, verdict, changes)
