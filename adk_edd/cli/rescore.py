"""`adk-edd rescore`."""

import sys
from typing import Any

import click
from click.core import ParameterSource

from adk_edd.cli import options as shared
from adk_edd.cli.ending import baseline_options, conclude, load_baseline, refuse_a_shard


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
    """Score the traces of RUN (an id or a --json file) by the checks in SUITES. The agent is not called.

    A run that was made at --stage release keeps that stage, unless another is given.
    """
    import asyncio

    from adk_edd.cli import session
    from adk_edd.report.lines import warn
    from adk_edd.report.progress import Progress
    from adk_edd.runner.runs import find_run
    from adk_edd.workflows.rescore import rescore

    cases = session.select(session.suites_from(options), options)
    session.require_writable(options)
    baseline = load_baseline(options)
    old = find_run(options["run"])
    refuse_a_shard(old.info.shard, options)
    if old.info.stage == "release":
        if click.get_current_context().get_parameter_source("stage") is ParameterSource.DEFAULT:
            options["stage"] = "release"
        elif options["stage"] != "release":
            warn(f"the run was made at --stage release. At {options['stage']}, no sign-off or rejection counts.")
    settings = shared.settings_from(options, keep_going=options["keep_going"] or baseline is not None)
    with Progress() as progress:
        run = asyncio.run(rescore(old, cases, settings, shared.rerun_flags(options, old.info.flags), progress))
    sys.exit(conclude(run, baseline, options))
