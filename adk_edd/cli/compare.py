"""`adk-edd compare`."""

import json
import sys
from pathlib import Path

import click

from adk_edd.cli import options as shared


@click.command("compare")
@click.argument("base")
@click.argument("new")
@shared.json_option
def compare_command(base: str, new: str, json_path: Path | None) -> None:
    """Tell whether the run NEW is better or worse than BASE, by more than luck. A run is an id or a --json file.

    Exit codes: 0 better or no evidence, 1 worse, 2 bad input.
    """
    from adk_edd.core.files import write_text
    from adk_edd.core.masking import Redactor
    from adk_edd.report.comparison import comparison_data, comparison_lines
    from adk_edd.report.lines import emit
    from adk_edd.runner.comparison import compare
    from adk_edd.runner.runs import find_run

    comparison = compare(find_run(base), find_run(new))
    emit(comparison_lines(comparison))
    if json_path:
        write_text(json_path, Redactor()(json.dumps(comparison_data(comparison), ensure_ascii=False, indent=1)) + "\n")
    sys.exit(1 if comparison.verdict == "worse" else 0)
