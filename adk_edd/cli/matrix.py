"""The `matrix` command, which compares models and prompts on one suite.

Each combination of a model and a prompt is a variant, or cell, and is run through all the test cases. A suite is a file
of test cases.
"""

import json
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from adk_edd.analysis.matrix import rows_of
from adk_edd.cli import session
from adk_edd.cli.options import GroupedCommand, agent_and_suites, request_from, request_options
from adk_edd.model.request import AGENT, JUDGE, RECORDING, SCORING, SELECTION, Request
from adk_edd.model.run import EXIT_CODES, Run
from adk_edd.report.files import write_lines_as_markdown
from adk_edd.report.lines import StyledText, emit
from adk_edd.report.matrix import MatrixEntry, exit_code, last_line, matrix_data, matrix_lines
from adk_edd.runner.defaults import project_defaults
from adk_edd.runner.run import Listener
from adk_edd.support.files import write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.threads import run_to_end
from adk_edd.workflows.matrix import OWN, Cell, cells_of, cost_note, run_matrix

_VARIED = ("model", "prompt", "price")


@click.command("matrix", cls=GroupedCommand)
@agent_and_suites
@click.option("--model", "models", multiple=True, help=f"A model to try, or `{OWN}`; may be repeated.")
@click.option(
    "--prompt", "tried", multiple=True, metavar="[AGENT=]FILE", help=f"A prompt to try, or `{OWN}`; may be repeated."
)
@click.option("--price", "prices", multiple=True, metavar="IN/OUT", help="Per million tokens, once for each --model.")
@click.option("--resume", is_flag=True, help="Continue these variants' latest runs, and redo their errors.")
@click.option("--yes", is_flag=True, help="Do not ask before spending the model calls.")
@request_options(SELECTION, SCORING, JUDGE, *(name for name in Request.names(AGENT) if name not in _VARIED), RECORDING)
@request_options("json_path", "html", "markdown")
def matrix_command(agent_dir: Path, suites: tuple[str, ...], yes: bool, **options: Any) -> None:
    """Run every --prompt on every --model, and hold each against the first, which is the reference.

    This is no gate. Exit codes: 0 every case was judged, 2 bad input, 3 something could not be, 5 nothing ran.
    """
    request = request_from(options | {name: value for name, value in project_defaults().items() if name in _VARIED})
    cells = cells_of(request, agent_dir, options["models"], options["tried"], options["prices"])
    read = session.read_suites(request, suites, agent_dir)
    session.require_writable(request)
    if not (cases := session.select(request, read)):
        emit(["Nothing ran: no case was selected (exit 5)"])
        sys.exit(EXIT_CODES["skipped"])

    def begin() -> None:
        emit([cost_note(request, cells, cases)])
        if sys.stdin.isatty() and not (yes or request.replay or click.confirm("Go on?", default=True)):
            raise click.exceptions.Exit(EXIT_CODES["skipped"])

    def progress_of(number: int, cell: Cell) -> AbstractContextManager[Listener]:
        emit(
            [
                "",
                [
                    StyledText(f"#{number}", "bold"),
                    f" {cell.model or 'its own model'}, {cell.prompt or 'its own prompt'}",
                ],
            ]
        )
        return session.progress_of(agent_dir, "matrix")

    def finished(run: Run) -> None:
        session.show_in_adk_web(run, agent_dir)

    rows = rows_of(run_to_end(run_matrix(request, cells, cases, read, agent_dir, begin, progress_of, finished)))
    entries = [
        MatrixEntry(n, cell.model, cell.prompt, row) for n, (cell, row) in enumerate(zip(cells, rows, strict=True), 1)
    ]
    emit([*matrix_lines(entries), last_line(entries)])
    _write_files(request, entries)
    sys.exit(exit_code(entries))


def _write_files(request: Request, entries: list[MatrixEntry]) -> None:
    if request.json_path:
        data = Redactor().data(matrix_data(entries))
        write_text(request.json_path, json.dumps(data, ensure_ascii=False, indent=1) + "\n")
    if request.markdown:
        write_lines_as_markdown(last_line(entries), matrix_lines(entries), request.markdown)
    if request.html:
        from adk_edd.report.html.matrix import write_matrix_html

        write_matrix_html(entries, request.html)
