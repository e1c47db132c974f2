"""`adk-edd eval`."""

import sys
from typing import Any

import click

from adk_edd.cli import options as shared
from adk_edd.cli.ending import baseline_options, conclude, load_baseline, refuse_a_shard
from adk_edd.cli.watch import watchable


@click.command("eval")
@shared.agent_and_suites
@shared.selection_options
@shared.scoring_options
@shared.keep_going_option
@shared.agent_options
@shared.tape_options
@click.option("--shard", type=shared.Shard(), help="Run only part I of N, for `merge`. Implies --keep-going.")
@click.option("--resume", is_flag=True, help="Go on with the agent's latest run: only the rest, and the errors.")
@baseline_options
@shared.output_options
@shared.no_defaults_option
@watchable
def eval_command(**options: Any) -> None:
    """Run the agent in AGENT_DIR through SUITES.

    A suite is a file, a folder or an ADK eval set id, and may end in :id,id to pick cases.

    Exit codes: 0 all passed, 1 the agent failed, 2 bad input, 3 something could not be judged,
    4 waiting for review, 5 nothing ran.
    """
    from adk_edd.cli import session

    refuse_a_shard(options["shard"], options)
    suites = session.suites_from(options)
    cases = session.select(suites, options)
    baseline = load_baseline(options)
    settings = shared.settings_from(options, keep_going=any((options["keep_going"], options["shard"], baseline)))
    run = session.run_agent(options, cases, settings, session.limits_of(suites), baseline)
    sys.exit(conclude(run, baseline, options))
