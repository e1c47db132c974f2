"""`adk-edd report`."""

import sys
from typing import Any

import click

from adk_edd.cli import options as shared
from adk_edd.cli.ending import baseline_options, conclude, load_baseline, refuse_a_shard
from adk_edd.core.label import LABELS


@click.command("report")
@click.argument("run", required=False)
@shared.stored_labels_option
@shared.output_options
@baseline_options
def report_command(**options: Any) -> None:
    """Show RUN (an id or a --json file; by default the latest) under today's labels and calibration.

    The agent is not called. The exit code is the run's final one.
    """
    from adk_edd.cli import session
    from adk_edd.runner.calibration import with_calibration
    from adk_edd.runner.labels import read_labels, with_labels
    from adk_edd.runner.runs import find_run

    session.require_writable(options)
    run = with_labels(find_run(options["run"]), read_labels(options["labels"] or LABELS))
    refuse_a_shard(run.info.shard, options)
    sys.exit(conclude(with_calibration(run), load_baseline(options), options))
