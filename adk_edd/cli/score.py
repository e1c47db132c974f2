"""The `score` command, which judges stored conversations.

They are conversations that have already happened, as in production. To judge one is to give it a pass or a fail by the
checks that a suite file lists under `always`.
"""

import re
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from adk_edd.cli import session
from adk_edd.cli.options import FILE, FOLDER, POSITIVE, F, GroupedCommand, request_from, request_options
from adk_edd.model.request import JUDGE, OUTPUT
from adk_edd.report.progress import Progress
from adk_edd.runner.defaults import rerun_flags
from adk_edd.suite.loading import load_suite
from adk_edd.support.files import refuse_outputs_that_were_read
from adk_edd.support.threads import run_to_end

if TYPE_CHECKING:
    from adk_edd.targets.past.target import ConversationFilter

_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def _moment(text: str) -> float:
    if ago := re.fullmatch(r"(\d{1,6}) ?([mhdw])", text):
        return time.time() - int(ago[1]) * _SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"'{text}' must be like 2026-03-01, 2026-03-01T09:00Z, 12h or 7d", param_hint="'--since'"
        ) from None


_SOURCE_OPTIONS = (
    click.argument("sources", nargs=-1, required=True, metavar="SOURCE..."),
    click.option("--agent", type=FOLDER, help="The agent's folder, for what the source does not hold. It is not run."),
    click.option("--app", metavar="NAME", help="Only this app's conversations."),
    click.option("--since", metavar="WHEN", help="Only those active since a date or time, or 12h, 7d."),
    click.option("--id", "ids", multiple=True, metavar="ID", help="Only the conversation of this id; may be repeated."),
    click.option("--sample", type=POSITIVE, help="Only so many, picked at random."),
    click.option("--seed", type=int, default=0, show_default=True, help="The same seed picks the same sample."),
    click.option("--processes", type=POSITIVE, help="How many processes share the work.  [default: one for each core]"),
)


def source_options(command: F) -> F:
    """Add the sources of stored conversations, and the options that choose among them, to a command."""
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command


def filter_from(options: dict[str, Any]) -> "ConversationFilter":
    """Take the options that choose conversations out of a command's parsed options."""
    since = options.pop("since")
    moment = None if since is None else _moment(since)
    from adk_edd.targets.past.target import ConversationFilter  # This loads ADK, so a bad option is refused first.

    return ConversationFilter(since=moment, **{name: options.pop(name) for name in ("app", "ids", "sample", "seed")})


@click.command("score", cls=GroupedCommand)
@click.option("--suite", type=FILE, required=True, help="The suite whose `always` checks judge each conversation.")
@source_options
@click.option("--resume", is_flag=True, help="Continue the latest run on these sources with what is left or new.")
@request_options(
    "stage", "embedding_model", "nli_model", "labels", "parallelism", JUDGE, "shard", OUTPUT, "markdown", "no_defaults"
)
def score_command(sources: tuple[str, ...], suite: Path, agent: Path | None, **options: Any) -> None:
    """Judge conversations that have happened already, one case each. The agent is not called.

    A SOURCE is a file or a folder of ADK sessions, spans, BigQuery rows or agents-cli traces, or a URI: a session
    database, agentengine://, firestore://, bigquery:// or cloudtrace://. It is only read.
    """
    choice = filter_from(options)
    from adk_edd.workflows.score import score

    session.configure_libraries(request := request_from(options))
    checks = load_suite(suite)
    refuse_outputs_that_were_read()
    session.require_writable(request)
    flags = ["--suite", str(suite), *(["--agent", str(agent)] if agent else [])]
    flags += [*(["--app", choice.app] if choice.app else []), *rerun_flags(request)]
    with Progress("score") as progress:
        run = run_to_end(score(request, sources, checks, choice, agent, progress, flags, options["processes"]))
    sys.exit(session.conclude(request, run, None))
