"""`adk-edd merge`."""

import sys
from typing import Any

import click

from adk_edd.cli import options as shared
from adk_edd.cli.ending import baseline_options, conclude, load_baseline


@click.command("merge")
@click.argument("runs", nargs=-1, required=True)
@click.option("--keep-going", is_flag=True, help="Apply no gates.")
@shared.stored_labels_option
@baseline_options
@shared.output_options
def merge_command(**options: Any) -> None:
    """Join RUNS (ids or --json files) into one, and apply the gates. A missing or doubled shard is never green."""
    from adk_edd.cli import session
    from adk_edd.core.label import LABELS
    from adk_edd.runner.labels import read_labels, with_labels
    from adk_edd.runner.runs import find_run
    from adk_edd.workflows.merge import merge

    session.require_writable(options)
    baseline = load_baseline(options)
    labels = read_labels(options["labels"] or LABELS)
    parts = [(name, with_labels(find_run(name), labels)) for name in options["runs"]]
    sys.exit(conclude(merge(parts, keep_going=options["keep_going"] or baseline is not None), baseline, options))
