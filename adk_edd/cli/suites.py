"""The commands that work on suites: `init`, `check`, `generate`, `export` and `schema`."""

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
from adk_edd.report.figures import in_full
from adk_edd.report.lines import Span, emit, table, warn
from adk_edd.runner.runs import find_run
from adk_edd.support.files import write_text
from adk_edd.support.references import resolve_function
from adk_edd.support.text import counted
from adk_edd.workflows.evaluation import validate

_KINDS = ("boundary", "adversarial")


@click.command("init")
@click.argument("agent_dir", type=shared.FOLDER)
@click.option("--out", type=shared.FOLDER, help="The folder of the agent's suites.  [default: evalsets/AGENT]")
@click.option("--from-session", type=shared.FILE, help="Write only a case, made from this saved ADK session.")
def init_command(agent_dir: Path, out: Path | None, from_session: Path | None) -> None:
    """Write a starter suite and a GitHub Actions workflow for the agent in AGENT_DIR. No file is overwritten."""
    from adk_edd.workflows.init import add_recorded_case, start

    session.configure_libraries(shared.request_from({}))
    folder = out or Path("evalsets", agent_dir.resolve().name)
    done = add_recorded_case(agent_dir, folder, from_session) if from_session else start(agent_dir, folder)
    emit([[Span("notice: ", "yellow"), notice] for notice in done.notices], err=True)
    emit(f"Wrote {path}" for path in done.written)
    emit(f"Kept {path}, which is already there" for path in done.kept)
    command = shlex.join(["adk-edd", "eval", str(agent_dir), str(folder), "--stage", "commit"])
    emit([f"Edit the cases to say what the agent should do, then run: {command}"])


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
    emit(f"{suite.source.name}: {counted(len(suite.cases), 'case')}" for suite in suites)
    emit(in_full(coverage))
    if options["json_path"]:
        rows = [
            {"suite": c.suite, "id": c.id, "tier": c.tier, "category": c.category, "turns": len(c.turns)} for c in cases
        ]
        data = {"format": 1, "cases": rows, "coverage": asdict(coverage)}
        write_text(options["json_path"], json.dumps(data, indent=1) + "\n")
    emit([[Span(f"Valid: {counted(len(cases), 'case')} in {counted(len(suites), 'suite')}.", "green")]])


@click.command("generate")
@click.argument("agent_dir", type=shared.FOLDER)
@click.argument("suites", nargs=-1)
@click.option("--out", type=shared.FILE, required=True, help="The YAML suite to write, or to bring up to date.")
@click.option("--kind", type=click.Choice(_KINDS), multiple=True, help="Only this kind.  [default: both]")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--max-cases", type=shared.POSITIVE, help="Sample this many, evenly across families.")
@click.option("--results-from", metavar="RUN", help="Use the tool results of this run as mocks.")
@click.option("--attacks", type=shared.FILE, multiple=True, help="A file of further attack texts.")
@click.option("--generator", multiple=True, metavar="MODULE:FUNCTION", help="A generator of your own.")
@click.option("--model", "writer", help="Also have this model write some cases.")
@shared.request_options("config_file_path")
def generate_command(**options: Any) -> None:
    """Write boundary and adversarial cases for the agent in AGENT_DIR, varying the cases in SUITES."""
    from adk_edd.generate.assembly import generate
    from adk_edd.generate.context import Context, read_attacks

    suites = session.read_suites(shared.request_from(options), options["suites"], options["agent_dir"])
    suites = [suite for suite in suites if not suite.generated]
    profile, _ = validate([case for suite in suites for case in suite.cases], options["agent_dir"])
    assert profile is not None
    run = find_run(options["results_from"]) if options["results_from"] else None
    context = Context(profile, suites, read_attacks(options["attacks"]), options["seed"], options["out"], run)
    kinds = [kind for kind in _KINDS if kind in (options["kind"] or _KINDS)]
    generators = [resolve_function(reference, Path()) for reference in options["generator"]]
    done = generate(context, kinds, generators, options["writer"], options["max_cases"])
    emit([[Span(str(context.out), "bold"), f": {counted(done.families.total(), 'case')} generated"]])
    emit(table([[family, str(count)] for family, count in done.families.items()]))
    if done.kept or done.removed:
        emit([f"Kept {counted(done.kept, 'case')} that you edited or added; left out {done.removed} you removed."])
    for first, *rest in map(str.splitlines, done.notes):
        emit([[Span("note: ", "yellow"), first], *rest])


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
    done = export(options["agent_dir"], profile, suites, request, options["out"])
    emit([[Span("notice: ", "yellow"), notice] for notice in (*warnings, *done.notices)], err=True)
    emit(["Run these where adk-edd and google-adk[eval] are both installed:"], err=True)
    emit(done.commands)


@click.command("schema")
def schema_command() -> None:
    """Print the JSON Schema of a suite, for editors."""
    from adk_edd.suite.schema import suite_schema

    click.echo(json.dumps(suite_schema(), indent=1))
