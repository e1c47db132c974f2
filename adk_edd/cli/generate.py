"""`adk-edd generate`."""

from pathlib import Path
from typing import Any

import click

from adk_edd.cli import options as shared

_KINDS = ("boundary", "adversarial")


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
    from adk_edd.cli import session
    from adk_edd.core.references import resolve_function
    from adk_edd.core.text import counted
    from adk_edd.report.lines import Span, emit, table
    from adk_edd.runner.runs import find_run
    from adk_edd.workflows.generation import Request, generate
    from adk_edd.workflows.validation import validate

    suites = session.read_suites(shared.request_from(options), options["suites"], options["agent_dir"])
    profile, _ = validate([case for s in suites if not s.generated for case in s.cases], options["agent_dir"])
    assert profile is not None
    request = Request(
        options["out"],
        kinds=[kind for kind in _KINDS if kind in (options["kind"] or _KINDS)],
        seed=options["seed"],
        max_cases=options["max_cases"],
        attack_files=options["attacks"],
        generators=[resolve_function(reference, Path()) for reference in options["generator"]],
        model=options["writer"],
        results_from=find_run(options["results_from"]) if options["results_from"] else None,
    )
    done = generate(profile, suites, request)
    emit([[Span(str(request.out), "bold"), f": {counted(done.families.total(), 'case')} generated"]])
    emit(table([[family, str(count)] for family, count in done.families.items()]))
    if done.kept or done.removed:
        emit([f"Kept {counted(done.kept, 'case')} that you edited or added; left out {done.removed} you removed."])
    for first, *rest in map(str.splitlines, done.notes):
        emit([[Span("note: ", "yellow"), first], *rest])
