"""How a command that has a run ends: its report, its baseline if it has one, and its files."""

import click

from adk_edd.cli.options import FILE, Options, group
from adk_edd.core.errors import InputError
from adk_edd.core.result import Run

baseline_options = group(
    click.option(
        "--baseline",
        metavar="RUN",
        help="Fail only on what got worse since this run (an id or a --json file). Implies --keep-going.",
    ),
    click.option("--markdown", type=FILE, help="Write a summary for a pull request."),
)


def load_baseline(options: Options) -> Run | None:
    """Call this before the run: a bad baseline then costs no model call, and `latest` is not the run itself."""
    from adk_edd.runner.runs import find_run

    return None if options["baseline"] is None else find_run(options["baseline"])


def refuse_a_shard(shard: tuple[int, int] | None, options: Options) -> None:
    if shard and options["baseline"]:  # each part alone may show no evidence of a loss that the whole does
        raise click.UsageError("a shard is too little to compare: give --baseline to `merge` instead")


def conclude(run: Run, baseline: Run | None, options: Options) -> int:
    """Show the report, write the files, and return the exit code."""
    from adk_edd.cli import session
    from adk_edd.report import terminal
    from adk_edd.report.comparison import comparison_lines, gate_line
    from adk_edd.report.lines import emit
    from adk_edd.report.markdown import write_markdown
    from adk_edd.runner.baseline import gate
    from adk_edd.runner.comparison import compare

    if baseline and baseline.info.run_id == run.info.run_id:
        raise InputError(f"the run {run.info.run_id} cannot be its own baseline")
    against = gate(compare(baseline, run)) if baseline else None
    emit(terminal.report(run, detailed=options["print_detailed_results"]))
    if against:
        emit(["", *comparison_lines(against.comparison, against), gate_line(against)])
    else:
        emit([terminal.last_line(run)])
    exit_code = (against or run).exit_code
    session.write_files(run, options, exit_code, gate_line(against) if against else None)
    if options["markdown"]:
        write_markdown(run, against, options["markdown"])
    return exit_code
