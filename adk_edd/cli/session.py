"""What every command that runs an agent does before and after."""

import os
from collections.abc import Sequence
from pathlib import Path

import click
from click.core import ParameterSource

from adk_edd.cli.options import OUTPUTS, Options, rerun_flags
from adk_edd.cli.watch import WATCHED
from adk_edd.core.case import Case, PolicyLimit, Suite
from adk_edd.core.errors import InputError
from adk_edd.core.overwriting import refuse_outputs_that_were_read
from adk_edd.core.result import Run
from adk_edd.core.settings import Settings
from adk_edd.report.lines import Line, warn
from adk_edd.suite.loading import load_suites
from adk_edd.suite.selection import Selection


def configure_libraries(options: Options) -> None:
    import logging
    import warnings

    if options.get("eval_storage_uri"):
        raise InputError("--eval_storage_uri is not supported: download the eval set, and give its file")
    for verb in ("enable", "disable"):
        for feature in ",".join(options.get(f"{verb}_features", ())).replace(",", " ").split():
            os.environ[f"ADK_{verb.upper()}_{feature.upper()}"] = "1"
    if level := options.get("log_level"):
        logging.basicConfig(level=level.upper())
    else:
        logging.disable(logging.CRITICAL)
        warnings.simplefilter("ignore")
        warnings.showwarning = lambda *args, **kwargs: None  # libraries reset the filters


def suites_from(options: Options) -> list[Suite]:
    configure_libraries(options)
    suites = load_suites(options["suites"], options.get("agent_dir"), options.get("config_file_path"), warn)
    refuse_outputs_that_were_read()
    return suites


def select(suites: Sequence[Suite], options: Options) -> list[Case]:
    if (context := click.get_current_context(silent=True)) is not None:
        given = [
            f"{flag} {value}"
            for name, flag in (("tier", "--tier"), ("category", "--category"), ("keyword", "-k"))
            if options[name] and context.get_parameter_source(name) is ParameterSource.DEFAULT_MAP
            for value in (options[name] if isinstance(options[name], tuple) else [options[name]])
        ]
        if given:
            warn(f"[tool.adk-edd] in pyproject.toml selects only some cases: {' '.join(given)}")
    return Selection(options["tier"], options["category"], options["keyword"]).apply(suites)


def limits_of(suites: Sequence[Suite]) -> list[PolicyLimit]:
    return [limit for suite in suites for limit in suite.limits]


def require_writable(options: Options) -> None:
    """Find a bad output path now, rather than after the model calls are paid for."""
    for path in filter(None, map(options.get, OUTPUTS)):
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise InputError(f"{path}: cannot write there")


def run_agent(
    options: Options,
    cases: Sequence[Case],
    settings: Settings,
    limits: Sequence[PolicyLimit] = (),
    baseline: Run | None = None,
) -> Run:
    from adk_edd.core.loop import run_to_end
    from adk_edd.report.progress import Progress
    from adk_edd.runner.evaluation import Job, evaluate
    from adk_edd.runner.runs import find_run, journals

    require_writable(options)
    if WATCHED in os.environ and next(journals(), None):
        failed = {case.key for case in find_run(None).cases if case.status in ("fail", "error")}
        cases = sorted(cases, key=lambda case: case.key not in failed)
    with Progress() as progress:
        job = Job(options["agent_dir"], cases, settings, rerun_flags(options), progress, limits)
        job.shard, job.resume, job.baseline = options.get("shard"), options.get("resume", False), baseline
        run = run_to_end(evaluate(job))
    _show_in_adk_web(run, options["agent_dir"])
    return run


def write_files(run: Run, options: Options, exit_code: int, verdict: Line | None = None) -> None:
    if path := options.get("json_path"):
        from adk_edd.report.json_file import write_json

        write_json(run, path, exit_code)
    if path := options.get("junit"):
        from adk_edd.report.junit import write_junit

        write_junit(run, path)
    if path := options.get("html"):
        from adk_edd.report.html.page import write_html

        write_html(run, path, exit_code, verdict)


def _show_in_adk_web(run: Run, agent_dir: Path) -> None:
    from adk_edd.adk.web_history import save_for_adk_web

    try:
        save_for_adk_web(run, agent_dir)
    except (InputError, OSError) as error:  # a read-only agent folder does not change the verdict
        warn(f"the run will not appear in adk web: {error}")
