"""The `mutate` command, which tests whether a suite would notice a broken agent."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from adk_edd.cli import session
from adk_edd.cli.options import FOLDER, POSITIVE, GroupedCommand, Options, request_from, request_options
from adk_edd.model.request import AGENT, JUDGE, SELECTION, Request
from adk_edd.model.run import EXIT_CODES, Run
from adk_edd.report.html.mutation import write_mutation_page
from adk_edd.report.lines import emit
from adk_edd.report.mutation import mutation_data, mutation_lines
from adk_edd.runner.defaults import request_of, with_prompts
from adk_edd.runner.runs import find_run
from adk_edd.support.threads import run_to_end
from adk_edd.workflows.mutation.agent import DEFAULT_MAX_CALLS, mutate_agent
from adk_edd.workflows.mutation.traces import mutate_traces

# These options say how the broken agent runs, so they need --agent. Those that a trial would ignore are left out.
_OF_THE_AGENT = [
    name
    for name in (*Request.names(AGENT, JUDGE), "stage", "parallelism")
    if name not in ("num_runs", "price", "judge_price", "no_real_tools", "log_level")
]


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
@click.option("--agent", "agent_dir", type=FOLDER, help="Also break the agent in this folder. This calls its model.")
@click.option(
    "--max-calls",
    type=POSITIVE,
    default=DEFAULT_MAX_CALLS,
    show_default=True,
    help="With --agent: the most model calls to make in all.",
)
@click.option("--yes", is_flag=True, help="With --agent: do not ask before spending the model calls.")
@request_options(*_OF_THE_AGENT, "log_level")
@request_options(SELECTION, "config_file_path", "embedding_model", "nli_model", "json_path", "html", "no_defaults")
def mutate_command(
    run: str,
    suites: tuple[str, ...],
    min_score: float | None,
    agent_dir: Path | None,
    max_calls: int,
    yes: bool,
    **options: Any,
) -> None:
    """Plant faults in the passing conversations of RUN (an id or a --json file), and see which SUITES catch.

    Each fault that survives comes with a check to add. No agent or judge is called, unless --agent is given: then the
    agent is broken too, and runs with RUN's options and any that are given here.

    Exit codes: 0 done, 1 under --min-score, 2 bad input, 3 the run lacks cases that --min-score needs, 5 no mutant.
    """
    context = click.get_current_context()
    given = {name for name in context.params if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    if agent_dir is None and (needless := sorted(given & {*_OF_THE_AGENT, "max_calls"})):
        raise click.UsageError(f"--{needless[0].replace('_', '-')} has no effect without --agent")
    request = request_from({name: value for name, value in options.items() if name not in _OF_THE_AGENT})
    read = session.read_suites(request, suites, agent_dir)
    session.require_writable(request)
    cases, stored = session.select(request, read), find_run(run)
    result = run_to_end(mutate_traces(request, cases, read, stored))
    if agent_dir and result.cases:
        as_in_the_run = _request_of_run(stored, {name: options[name] for name in given & options.keys()})
        session.configure_libraries(as_in_the_run)
        announce = partial(_announce, asks=sys.stdin.isatty() and not yes)
        result.agent = run_to_end(mutate_agent(stored, cases, agent_dir, as_in_the_run, max_calls, announce))
    emit(mutation_lines(result, min_score))
    if request.json_path:
        session.write_json_data(request.json_path, mutation_data(result, min_score))
    if request.html:
        write_mutation_page(result, min_score, request.html)
    sys.exit(result.exit_code(min_score))


def _request_of_run(run: Run, given: Options) -> Request:
    """Return the options with which the run was made, overridden by those on the command line."""
    request = request_of([*run.info.flags, *(["--no-defaults"] if given.get("no_defaults") else [])])
    overrides = Request.of(given)
    return with_prompts(request.with_options(**{name: getattr(overrides, name) for name in given}))


def _announce(budget: str, *, asks: bool) -> None:
    emit([budget, ""])
    if asks and not click.confirm("Go on?", default=True):
        raise click.exceptions.Exit(EXIT_CODES["skipped"])
