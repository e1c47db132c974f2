"""The commands `red`, `green` and `refactor`: test-driven development for an agent's prompt.

The last green is the record of the prompt and its results from when `green` or `refactor` last succeeded. `Cycle` does
the work of each step, and this module only parses options and prints.
"""

import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from adk_edd.cli import session
from adk_edd.cli.options import FILE, F, GroupedCommand, agent_and_suites, request_from, request_options
from adk_edd.cli.watch import watchable
from adk_edd.model.case import Case
from adk_edd.model.request import AGENT, JUDGE, OUTPUT, RECORDING, SCORING, SELECTION, Request
from adk_edd.model.run import Run
from adk_edd.report import terminal
from adk_edd.report.lines import emit
from adk_edd.workflows.cycle.steps import Cycle, StepOutcome


def _cycle_options(command: F) -> F:
    command = request_options(SELECTION, SCORING, JUDGE, AGENT, RECORDING, OUTPUT)(watchable(command))
    state = click.option(
        "--state",
        type=FILE,
        default="adk-edd-cycle.json",
        show_default=True,
        help="The file that records the last green. Commit it.",
    )
    agent = click.option("--agent", "agent_name", help="Work on this sub-agent's instruction, not the root's.")
    return agent_and_suites(agent(state(command)))


def _cycle(agent_dir: Path, suites: tuple[str, ...], agent_name: str | None, state: Path, **options: Any) -> Cycle:
    def run_and_show(request: Request, cases: list[Case]) -> Run:
        run = session.run_agent(request, cases, agent_dir)
        emit(terminal.report(run, detailed=request.print_detailed_results))
        return run

    request = request_from(options)
    cases = session.select(request, session.read_suites(request, suites, agent_dir))
    return Cycle(request, cases, agent_dir, agent_name, state, run_and_show)


def _finish(cycle: Cycle, run: Run, outcome: StepOutcome) -> NoReturn:
    emit(outcome.lines())
    session.write_files(cycle.request, run, outcome.exit_code, outcome.lines()[-1], outcome.changes())
    sys.exit(outcome.exit_code)


@click.command("red", cls=GroupedCommand)
@click.option("--new/--empty", default=None, help="New cases against today's prompt, or all against an empty one.")
@_cycle_options
def red_command(new: bool | None, **options: Any) -> None:
    """Show that your evals can fail, before you change the prompt. It exits 0 only if a case fails.

    If cases were added or edited since the last green, they run against today's prompt. Otherwise all cases run
    against an empty prompt.
    """
    cycle = _cycle(**options)
    _finish(cycle, *cycle.red(only_new=new))


@click.command("green", cls=GroupedCommand)
@click.option(
    "--target", type=click.FloatRange(0, 1, min_open=True), default=1.0, help="The share of cases that must pass."
)
@_cycle_options
def green_command(target: float, **options: Any) -> None:
    """Succeed when the target is reached, and record the prompt, its token count and its score."""
    cycle = _cycle(**options)
    _finish(cycle, *cycle.green(target))


@click.command("refactor", cls=GroupedCommand)
@click.option("--ablate", is_flag=True, help="Also remove each sentence in turn, and propose a shorter prompt.")
@click.option("--yes", is_flag=True, help="Do not ask before spending the model calls of --ablate.")
@_cycle_options
def refactor_command(ablate: bool, yes: bool, **options: Any) -> None:
    """Succeed only if nothing that passed at the last green now fails."""
    cycle = _cycle(**options)
    if ablate:
        emit([cycle.cost_of_ablating()])
        if sys.stdin.isatty() and not yes and not click.confirm("Go on?", default=True):
            sys.exit(5)
    run, outcome = cycle.refactor()
    if ablate and outcome.status == "pass":
        emit([""])
        cycle.ablate(run, outcome, lambda line: emit([line]))
    _finish(cycle, run, outcome)
