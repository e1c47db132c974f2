"""What the commands do before and after a run."""

import os
from collections.abc import Sequence
from pathlib import Path

import click
from click.core import ParameterSource

from adk_edd.cli.options import OUTPUTS
from adk_edd.cli.watch import WATCHED
from adk_edd.core.case import Case, Suite
from adk_edd.core.errors import InputError
from adk_edd.core.overwriting import refuse_outputs_that_were_read
from adk_edd.core.result import Run
from adk_edd.core.settings import Mark, Settings
from adk_edd.report.lines import Line, emit, warn
from adk_edd.suite.loading import load_suites


def configure_libraries(settings: Settings) -> None:
    import logging
    import warnings

    if settings.eval_storage_uri:
        raise InputError("--eval_storage_uri is not supported: download the eval set, and give its file")
    for verb, features in (("ENABLE", settings.enable_features), ("DISABLE", settings.disable_features)):
        for feature in ",".join(features).replace(",", " ").split():
            os.environ[f"ADK_{verb}_{feature.upper()}"] = "1"
    if settings.log_level:
        logging.basicConfig(level=settings.log_level.upper())
    else:
        logging.disable(logging.CRITICAL)
        warnings.simplefilter("ignore")
        warnings.showwarning = lambda *args, **kwargs: None  # libraries reset the filters


def read_suites(settings: Settings, names: Sequence[str], agent_dir: Path | None = None) -> list[Suite]:
    configure_libraries(settings)
    suites = load_suites(names, agent_dir, settings.config_file_path, warn)
    refuse_outputs_that_were_read()
    return suites


def select(settings: Settings, suites: Sequence[Suite]) -> list[Case]:
    given = [
        f"{Settings.flag(name)} {value}"
        for name, values in settings.stated(*Settings.names(Mark.SELECTION)).items()
        if click.get_current_context().get_parameter_source(name) is ParameterSource.DEFAULT_MAP
        for value in (values if isinstance(values, tuple) else [values])
    ]
    if given:
        warn(f"[tool.adk-edd] in pyproject.toml selects only some cases: {' '.join(given)}")
    return [case for suite in suites for case in suite.cases if settings.selects(case)]


def require_writable(settings: Settings) -> None:
    """Find a bad output path now, rather than after the model calls are paid for."""
    for path in settings.stated(*OUTPUTS).values():
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise InputError(f"{path}: cannot write there")


def load_baseline(settings: Settings, shard: tuple[int, int] | None = None) -> Run | None:
    """Call this before the run: a bad baseline then costs no model call, and `latest` is not the run itself."""
    from adk_edd.runner.runs import find_run

    if shard and settings.baseline:  # each part alone may show no evidence of a loss that the whole does
        raise click.UsageError("a shard is too little to compare: give --baseline to `merge` instead")
    return None if settings.baseline is None else find_run(settings.baseline)


def run_agent(
    settings: Settings,
    cases: Sequence[Case],
    agent_dir: Path,
    suites: Sequence[Suite] = (),
    baseline: Run | None = None,
) -> Run:
    from adk_edd.adk.web_history import save_for_adk_web
    from adk_edd.core.loop import run_to_end
    from adk_edd.report.progress import Progress
    from adk_edd.runner.defaults import rerun_flags
    from adk_edd.runner.runs import find_run, journals
    from adk_edd.workflows.evaluation import evaluate

    require_writable(settings)
    if WATCHED in os.environ and next(journals(), None):
        failed = {case.key for case in find_run(None).cases if case.status in ("fail", "error")}
        cases = sorted(cases, key=lambda case: case.key not in failed)
    with Progress() as progress:
        flags = rerun_flags(settings)
        run = run_to_end(evaluate(settings, cases, agent_dir, progress, flags=flags, suites=suites, baseline=baseline))
    try:
        save_for_adk_web(run, agent_dir)
    except (InputError, OSError) as error:  # a read-only agent folder does not change the verdict
        warn(f"the run will not appear in adk web: {error}")
    return run


def conclude(settings: Settings, run: Run, baseline: Run | None) -> int:
    """Show the report, write the files, and return the exit code."""
    from adk_edd.report import terminal
    from adk_edd.report.comparison import comparison_lines, gate_line
    from adk_edd.report.markdown import write_markdown
    from adk_edd.runner.baseline import gate
    from adk_edd.runner.comparison import compare

    if baseline and baseline.info.run_id == run.info.run_id:
        raise InputError(f"the run {run.info.run_id} cannot be its own baseline")
    against = gate(compare(baseline, run)) if baseline else None
    emit(terminal.report(run, detailed=settings.print_detailed_results))
    if against:
        emit(["", *comparison_lines(against.comparison, against), gate_line(against)])
    else:
        emit([terminal.last_line(run)])
    exit_code = (against or run).exit_code
    write_files(settings, run, exit_code, gate_line(against) if against else None)
    if settings.markdown:
        write_markdown(run, against, settings.markdown)
    return exit_code


def write_files(settings: Settings, run: Run, exit_code: int, verdict: Line | None = None) -> None:
    if settings.json_path:
        from adk_edd.report.json_file import write_json

        write_json(run, settings.json_path, exit_code)
    if settings.junit:
        from adk_edd.report.junit import write_junit

        write_junit(run, settings.junit)
    if settings.html:
        from adk_edd.report.html.page import write_html

        write_html(run, settings.html, exit_code, verdict)
