"""The commands that work on suites: `init`, `check`, `export` and `schema`.

A suite is a file of test cases for an agent.
"""

import json
import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from adk_edd.analysis.coverage import measure
from adk_edd.cli import options as shared
from adk_edd.cli import session
from adk_edd.model.request import AGENT, JUDGE, SCORING, SELECTION
from adk_edd.report.figures import coverage_in_full
from adk_edd.report.lines import StyledText, emit, warn
from adk_edd.support.files import write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import pluralize
from adk_edd.workflows.evaluation import validate

_PATH = click.Path(path_type=Path)


@click.command("init")
@click.argument("agent_dir", type=shared.FOLDER)
@click.argument("more_sessions", nargs=-1, type=_PATH, metavar="[SESSION]...")
@click.option("--out", type=shared.FOLDER, help="The folder of the agent's suites.  [default: evalsets/AGENT]")
@click.option(
    "--from-session",
    type=_PATH,
    multiple=True,
    callback=lambda context, option, given: given or None,
    help="Write only cases, made from saved ADK sessions: this file or folder, and any that follow it.",
)
@click.option("--model", "writer", help="Have this model write a request for each tool, and draft a world and rules.")
@click.option("--agent-model", metavar="MODEL", help="The agent's model in the trials of those requests.")
def init_command(
    agent_dir: Path,
    more_sessions: tuple[Path, ...],
    out: Path | None,
    from_session: tuple[Path, ...] | None,
    writer: str | None,
    agent_model: str | None,
) -> None:
    """Write a starter suite and a GitHub Actions workflow for the agent in AGENT_DIR. No file is overwritten."""
    from adk_edd.workflows.init import add_recorded_cases, start

    if more_sessions and not from_session:
        raise click.UsageError(f"Got unexpected extra argument ({more_sessions[0]}). Is it for --from-session?")
    if writer and from_session:
        raise click.UsageError("--model and --from-session cannot be used together")
    if agent_model and not writer:
        raise click.UsageError("--agent-model is for the trial runs of --model")
    session.configure_libraries(shared.request_from({}))
    folder = out or Path("evalsets", agent_dir.resolve().name)
    sessions = [*(from_session or ()), *more_sessions]
    done = (
        add_recorded_cases(agent_dir, folder, sessions) if sessions else start(agent_dir, folder, writer, agent_model)
    )
    emit([[StyledText("notice: ", "yellow"), notice] for notice in done.notices], err=True)
    emit(f"Wrote {path}" for path in done.written)
    emit(f"Kept {path}, which is already there" for path in done.kept)
    suite = str(folder if sessions else folder / "starter.yaml")
    evaluate = shlex.join(["adk-edd", "eval", str(agent_dir), suite])
    generate = shlex.join(["adk-edd", "generate", str(agent_dir), suite, "--out", str(folder / "generated.yaml")])
    emit([f"Edit the cases to say what the agent should do, then run: {evaluate}"])
    emit([f"When they pass, turn them into harder ones: {generate}"])


@click.command("check")
@click.argument("suites", nargs=-1, required=True)
@click.option("--agent", "agent_dir", type=shared.FOLDER, help="Also check mocks and tools against this agent.")
@shared.request_options("config_file_path", "json_path")
def check(**options: Any) -> None:
    """Validate SUITES, and show what they cover. No model is called."""

    suites = session.read_suites(shared.request_from(options), options["suites"], options["agent_dir"])
    cases = [case for suite in suites for case in suite.cases]
    profile, warnings = validate(cases, options["agent_dir"])
    coverage = measure(cases, profile, [limit for suite in suites for limit in suite.limits])
    for warning in warnings:
        warn(warning)
    emit(f"{suite.source.name}: {pluralize(len(suite.cases), 'case')}" for suite in suites)
    emit(coverage_in_full(coverage))
    if options["json_path"]:
        rows = [
            {"suite": c.suite, "id": c.id, "tier": c.tier, "category": c.category, "turns": len(c.turns)} for c in cases
        ]
        data = {"format": 1, "cases": rows, "coverage": asdict(coverage)}
        write_text(options["json_path"], json.dumps(data, indent=1) + "\n")
    emit([[StyledText(f"Valid: {pluralize(len(cases), 'case')} in {pluralize(len(suites), 'suite')}.", "green")]])


@click.command("export")
@shared.agent_and_suites
@click.option("--out", type=shared.FOLDER, required=True, help="The folder to write to.")
@shared.request_options(SELECTION, SCORING, JUDGE, AGENT)
def export_command(**options: Any) -> None:
    """Write SUITES as eval sets and configs that the stock `adk eval` runs, and print the commands."""
    from adk_edd.workflows.export import export

    request = shared.request_from(options)
    suites = session.read_suites(request, options["suites"], options["agent_dir"])
    suites = [replace(suite, cases=session.select(request, [suite])) for suite in suites]
    profile, warnings = validate([case for suite in suites for case in suite.cases], options["agent_dir"])
    assert profile is not None
    # An export must give the same verdicts, so what the author wrote stays, unless it is one of our own credentials.
    redact = Redactor(private=False)
    suites = [redact.data(suite) for suite in suites]
    done = export(options["agent_dir"], profile, suites, request, options["out"])
    emit([[StyledText("notice: ", "yellow"), notice] for notice in (*warnings, *done.notices)], err=True)
    emit(["Run these where adk-edd and google-adk[eval] are both installed:"], err=True)
    emit(done.commands)


@click.command("schema")
def schema_command() -> None:
    """Print the JSON Schema of a suite, for editors."""
    from adk_edd.suite.schema import suite_schema

    click.echo(json.dumps(suite_schema(), indent=1))
