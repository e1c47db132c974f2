"""`adk-edd eval`."""

import sys
from typing import Any

import click

from adk_edd.cli import options as shared


@click.command("eval")
@shared.agent_and_suites
@shared.selection_options
@shared.scoring_options
@click.option("--keep-going", is_flag=True, help="Run the higher tiers even when a lower one does not pass.")
@shared.agent_options
@shared.output_options
def eval_command(**options: Any) -> None:
    """Run the agent in AGENT_DIR through SUITES.

    A suite is a file, a folder or an ADK eval set id, and may end in :id,id to pick cases.

    Exit codes: 0 all passed, 1 the agent failed, 2 bad input, 3 something could not be judged,
    4 waiting for review, 5 nothing ran.
    """
    from adk_edd.cli import session
    from adk_edd.report import terminal
    from adk_edd.report.lines import emit

    cases = session.select(session.suites_from(options), options)
    run = session.run_agent(options, cases, shared.settings_from(options))
    emit([*terminal.report(run, detailed=options["print_detailed_results"]), terminal.last_line(run)])
    session.write_files(run, options, run.exit_code)
    sys.exit(run.exit_code)
