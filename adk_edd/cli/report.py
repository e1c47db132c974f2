"""`adk-edd report`."""

import sys
from typing import Any

import click

from adk_edd.cli import options as shared
from adk_edd.core.label import LABELS


@click.command("report")
@click.argument("run", required=False)
@click.option("--labels", type=shared.FILE, help=f"The reviewers' labels.  [default: {LABELS}]")
@shared.output_options
@click.option("--markdown", type=shared.FILE, help="Write a summary for a pull request.")
def report_command(**options: Any) -> None:
    """Show RUN (an id or a --json file; by default the latest) under today's labels and calibration.

    The agent is not called. The exit code is the run's final one.
    """
    from adk_edd.cli import session
    from adk_edd.cli.baseline import conclude
    from adk_edd.core.errors import InputError
    from adk_edd.runner.calibration import with_calibration
    from adk_edd.runner.labels import read_labels, with_labels
    from adk_edd.runner.runs import find_run

    if options["labels"] and not options["labels"].exists():  # a typing error would hide every rejection
        raise InputError(f"{options['labels']}: no such file")
    session.require_writable(options)
    run = with_labels(find_run(options["run"]), read_labels(options["labels"] or LABELS))
    sys.exit(conclude(with_calibration(run), None, options))
