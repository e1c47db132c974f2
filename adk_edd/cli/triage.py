"""The `triage` command, which finds what goes wrong in stored conversations before anyone has written a check."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from adk_edd.checks.judge.service import Judge
from adk_edd.cli import session
from adk_edd.cli.options import FILE, POSITIVE, GroupedCommand, request_from, request_options
from adk_edd.cli.score import filter_from, source_options
from adk_edd.model.request import Request
from adk_edd.model.suite import ToolEffects
from adk_edd.report.html.triage import write_triage_page
from adk_edd.report.lines import emit, warn
from adk_edd.report.triage import triage_data, triage_lines
from adk_edd.runner.journal import new_run_id
from adk_edd.runner.scheduler import DEFAULT_PARALLELISM
from adk_edd.suite.loading import load_suite
from adk_edd.support.errors import InputError
from adk_edd.support.files import refuse_outputs_that_were_read
from adk_edd.support.text import pluralize
from adk_edd.support.threads import run_to_end
from adk_edd.workflows.evaluation import inspect_agent

if TYPE_CHECKING:
    from adk_edd.targets.past.target import ConversationFilter


@click.command("triage", cls=GroupedCommand)
@source_options
@click.option("--suite", type=FILE, help="A suite whose `writes` and `fails_when` say what the tools do.")
@click.option("--out", type=FILE, metavar="SUITE", help="Write the agent's habits as a policy of rules.")
@click.option("--judge", metavar="MODEL", help="Have this model read the most suspect conversations.")
@click.option("--judge-limit", type=POSITIVE, default=20, show_default=True, help="How many conversations it reads.")
@request_options(
    "judge_temperature", "judge_cache", "max_output_tokens", "rpm", "parallelism", "json_path", "html", "no_defaults"
)
def triage_command(sources: tuple[str, ...], suite: Path | None, **options: Any) -> None:
    """Find what goes wrong in stored conversations, and rank them. It needs no suite and no model.

    A SOURCE is anything that `score` reads. A finding is a suspicion, so the exit code is 0 whatever is found.
    """
    choice = filter_from(options)
    if click.get_current_context().get_parameter_source("judge") is not ParameterSource.COMMANDLINE:
        options["judge"] = None  # A project's default judge must not make this command cost money.
    session.configure_libraries(request := request_from(options))
    settings = ToolEffects.write(load_suite(suite)) if suite else {}
    session.require_writable(request)
    run_to_end(_triage(request, sources, choice, {key: value for key, value in settings.items() if value}, options))


async def _triage(
    request: Request,
    sources: Sequence[str],
    choice: "ConversationFilter",
    settings: dict[str, Any],
    options: dict[str, Any],
) -> None:
    from adk_edd.targets.past.target import open_past
    from adk_edd.workflows.triage.policy_file import require_replaceable, write_policy
    from adk_edd.workflows.triage.queues import store_queues
    from adk_edd.workflows.triage.reading import add_judged_findings
    from adk_edd.workflows.triage.survey import put_in_order, survey

    if out := options["out"]:
        require_replaceable(out)
    judge, triage_id = Judge(request) if request.judge else None, new_run_id()
    profile = await inspect_agent(options["agent"], [], request) if options["agent"] else None
    async with open_past(sources, choice, profile, warn, timed=bool(request.html)) as target:
        refuse_outputs_that_were_read()
        if not target.conversations:
            raise InputError("the filters leave no conversation")
        emit([f"{target.name}: reading {pluralize(len(target.conversations), 'conversation')}"])
        async with survey(target, settings, profile, options["processes"], _show_progress) as triage:
            if len(triage.unreadable) == len(triage.sketches):
                raise InputError(f"no conversation could be read: {triage.unreadable[0].unreadable}")
            if judge:
                limit = min(options["judge_limit"], len(triage.sketches) - len(triage.unreadable))
                emit(
                    [f"{judge.info.name} reads the {limit} most suspect, in at most {2 * limit} calls (--judge-limit)."]
                )
                await add_judged_findings(triage, judge, profile, limit, request.parallelism or DEFAULT_PARALLELISM)
                put_in_order(triage)
            emit(triage_lines(triage))
            if request.json_path:
                session.write_json_data(request.json_path, triage_data(triage, triage_id))
            if request.html:
                write_triage_page(triage, triage_id, request.html)
            if out and triage.habits:
                write_policy(triage, settings, out)
                emit([f"Wrote {pluralize(len(triage.habits), 'rule')} to {out}. Delete those that are only habits."])
            elif out:
                warn(f"{out} was not written, because no habit had enough evidence")
            try:
                await store_queues(triage, target, settings, triage_id)
            except InputError as error:  # The findings stand, even in a folder that cannot be written.
                warn(f"`review --finding` will not work: {error}")
            else:
                emit(["Next: `adk-edd review --finding 1` opens a finding's conversations."] if triage.findings else [])


def _show_progress(stage: str, done: int, total: int) -> None:
    if sys.stderr.isatty():
        line = "" if done == total else f"{stage}: {done:,} of {total:,}"
        click.echo(f"\r\x1b[K{line}", nl=False, err=True)
