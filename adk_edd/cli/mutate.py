"""The `mutate` command, which tests whether a suite would notice a broken agent."""

import json
import sys
from typing import Any

import click

from adk_edd.cli import session
from adk_edd.cli.options import GroupedCommand, request_from, request_options
from adk_edd.model.request import SELECTION
from adk_edd.report.html.mutation import write_mutation_page
from adk_edd.report.lines import emit
from adk_edd.report.mutation import mutation_data, mutation_lines
from adk_edd.runner.runs import find_run
from adk_edd.support.files import write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.threads import run_to_end
from adk_edd.workflows.mutation.traces import mutate_traces


def _share(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise click.BadParameter(f"'{text}' must be a share from 0 to 1, such as 0.8 or 80%")
    return share


@click.command("mutate", cls=GroupedCommand)
@click.argument("run")
@click.argument("suites", nargs=-1, required=True)
@click.option(
    "--min-score", metavar="SHARE", callback=_share, help="Exit 1 if a smaller share of the mutants is caught."
)
@request_options(SELECTION, "config_file_path", "embedding_model", "nli_model", "json_path", "html", "no_defaults")
def mutate_command(run: str, suites: tuple[str, ...], min_score: float | None, **options: Any) -> None:
    """Plant faults in the passing conversations of RUN (an id or a --json file), and see which SUITES catch.

    No agent or judge is called. Each fault that survives comes with a check to add.

    Exit codes: 0 done, 1 under --min-score, 2 bad input, 3 the run lacks cases that --min-score needs, 5 no mutant.
    """
    request = request_from(options)
    read = session.read_suites(request, suites)
    session.require_writable(request)
    result = run_to_end(mutate_traces(request, session.select(request, read), read, find_run(run)))
    emit(mutation_lines(result, min_score))
    if request.json_path:
        text = json.dumps(mutation_data(result, min_score), ensure_ascii=False, indent=1)
        write_text(request.json_path, Redactor()(text) + "\n")
    if request.html:
        write_mutation_page(result, min_score, request.html)
    sys.exit(result.exit_code(min_score))
