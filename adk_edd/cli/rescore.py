"""`adk-edd rescore`."""

import sys
from typing import Any

import click

from adk_edd.cli import options as shared
from adk_edd.cli.ending import baseline_options, conclude, load_baseline


@click.command("rescore")
@click.argument("run")
@click.argument("suites", nargs=-1, required=True)
@shared.selection_options
@shared.scoring_options
@shared.keep_going_option
@shared.tape_options
@baseline_options
@shared.output_options
def rescore_command(**options: Any) -> None:
    """Score the traces of RUN (an id or a --json file) by the checks in SUITES. The agent is not called."""
    import asyncio

    from adk_edd.cli import session
    from adk_edd.report.progress import Progress
    from adk_edd.runner.runs import find_run
    from adk_edd.workflows.rescore import rescore

    cases = session.select(session.suites_from(options), options)
    session.require_writable(options)
    baseline = load_baseline(options)
    settings = shared.settings_from(options, keep_going=options["keep_going"] or baseline is not None)
    old = find_run(options["run"])
    with Progress() as progress:
        run = asyncio.run(rescore(old, cases, settings, shared.rerun_flags(options, old.info.flags), progress))
    sys.exit(conclude(run, baseline, options))
