"""The `improve` command, which lets a model improve the prompt, and tests the gain on cases that it never saw."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from adk_edd.analysis.improvement.result import Improvement, Step
from adk_edd.cli import session
from adk_edd.cli.options import FOLDER, POSITIVE, GroupedCommand, agent_and_suites, request_from, request_options
from adk_edd.model.request import AGENT, JUDGE, SELECTION, Request
from adk_edd.model.run import EXIT_CODES
from adk_edd.report.improvement import TONES, headline, improvement_data, improvement_lines, step_text
from adk_edd.report.lines import StyledText, emit
from adk_edd.runner.journal import new_run_id
from adk_edd.support.threads import run_to_end
from adk_edd.workflows.improve.files import PROMPTS, REPORT, require_replaceable, write_result
from adk_edd.workflows.improve.job import Observer, Options, improve
from adk_edd.workflows.improve.log import FOLDER as SEARCHES

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_LEFT_OUT = ("token_budget", "price", "judge_price")  # --max-calls is this command's budget.


class _Terminal(Observer):
    """Shows progress, and keeps the best candidate on disk so that no interruption loses it."""

    def __init__(self, out: Path, *, asks: bool) -> None:
        self._out, self._asks = out, asks
        self.result: Improvement | None = None

    def begin(self, result: Improvement, plan: list[str]) -> None:
        emit(plan)
        if self._asks:
            try:
                agrees = click.confirm("Go on?", default=False)
            except click.Abort:  # There is nobody to answer.
                agrees = False
            if not agrees:
                emit(["", "Nothing was spent. Give --yes to go on without being asked (exit 5)."])
                raise click.exceptions.Exit(EXIT_CODES["skipped"])
        self.result = result

    def step(self, result: Improvement, step: Step) -> None:
        result.calls = step.calls
        emit([f"[{step.calls:,}/{result.max_calls:,} calls] {step_text(step)}"])
        if not step.note:
            write_result(result, self._out)

    def tell(self, message: str) -> None:
        emit([message])


@click.command("improve", cls=GroupedCommand)
@agent_and_suites
@click.option("--reflection-model", required=True, metavar="MODEL", help="The model that rewrites the instructions.")
@click.option(
    "--max-calls",
    type=POSITIVE,
    help="The most model calls in all, with the final test.  [default: by the suite's size]",
)
@click.option("--out", type=FOLDER, help="The folder for the new instructions and the report.  [default: in .adk-edd]")
@click.option("--yes", is_flag=True, help="Do not ask before spending the model calls.")
@click.option(
    "--held-out", type=_SHARE, default=0.5, show_default=True, help="The share of the cases for the final test."
)
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed holds out the same cases.")
@click.option("--resume", "resumes", is_flag=True, help="Continue the search that was interrupted or ran out of calls.")
@request_options(SELECTION, "stage", "config_file_path", "embedding_model", "nli_model", "parallelism")
@request_options(*(name for name in Request.names(JUDGE, AGENT) if name not in _LEFT_OUT), "json_path", "no_defaults")
def improve_command(agent_dir: Path, suites: tuple[str, ...], out: Path | None, yes: bool, **options: Any) -> None:
    """Let a model search for better instructions, and test the best one on cases of SUITES that it never saw.

    The agent's files are never changed. Only the verdict `better` is recommended.

    Exit codes: 0 better or no evidence, 1 worse, 2 bad input, 3 it could not be finished, 5 you did not agree.
    """
    request = request_from(options)
    read = session.read_suites(request, suites, agent_dir)
    cases = session.select(request, read)
    out = out or SEARCHES / new_run_id()
    session.require_writable(request, out / REPORT)
    require_replaceable(out, list(request.prompt_files.values()))
    given = (options[name] for name in ("reflection_model", "max_calls", "held_out", "seed", "resumes"))
    chosen = replace(Options(*given), secrets=[secret for suite in read for secret in suite.secrets])
    terminal = _Terminal(out, asks=not yes)
    try:
        result = run_to_end(improve(agent_dir, cases, request, chosen, terminal))
    except BaseException:
        if terminal.result and terminal.result.steps:
            write_result(terminal.result, out)
            kept = f"The best candidate so far is in {out / PROMPTS}, untested. " * bool(terminal.result.changed)
            emit([f"{kept}The same command with --resume continues the search."], err=True)
        raise
    write_result(result, out)
    emit(improvement_lines(result))
    emit([f"The report is {out / REPORT}."])
    if result.verdict == "better":
        emit([f"Try it with --prompt {shlex.quote(str(out / PROMPTS))}, and then copy it into the agent."])
    emit([[StyledText(headline(result), TONES[result.verdict])]])
    if request.json_path:
        session.write_json_data(request.json_path, improvement_data(result))
    sys.exit(result.exit_code)
