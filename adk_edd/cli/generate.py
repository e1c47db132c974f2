"""The `generate` command, which writes boundary and adversarial cases, or shrinks those that failed.

Generators derive new test cases from the agent's tools and its existing suites. A family is one kind of generated case,
such as a failing tool or a prompt injection. Shrinking cuts a failing case down to the smallest input that still fails.
A trial is a run of the agent that is made to try out such a case.
"""

import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from adk_edd.cli import options as shared
from adk_edd.cli import session
from adk_edd.model.case import Suite
from adk_edd.model.request import RECORDING, Request
from adk_edd.report.lines import StyledText, emit, table
from adk_edd.runner.runs import find_run
from adk_edd.support.references import resolve_function
from adk_edd.support.text import pluralize
from adk_edd.support.threads import run_to_end
from adk_edd.workflows.evaluation import validate

_KINDS = ("boundary", "adversarial")
# These options say how the agent runs in the trials of --shrink and --model.
_OF_TRIALS = (
    *("prompt", "user_model", "timeout", "max_model_calls", "tool_threads", "token_budget", "rpm", "max_output_tokens"),
    *("enable_features", "disable_features", "log_level", *Request.names(RECORDING)),
)


@click.command("generate", cls=shared.GroupedCommand)
@click.argument("agent_dir", type=shared.FOLDER, required=False)
@click.argument("suites", nargs=-1)
@click.option("--out", type=shared.FILE, help="The YAML suite to write, or to bring up to date.")
@click.option("--kind", type=click.Choice(_KINDS), multiple=True, help="Only this kind.  [default: both]")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--max-cases", type=shared.POSITIVE, help="Sample this many, evenly across families.")
@click.option("--all", "everything", is_flag=True, help="Keep every case, and not only enough for each pull request.")
@click.option("--results-from", metavar="RUN", help="Use the calls, results and answers of this run.")
@click.option("--from-session", multiple=True, metavar="SOURCE", help="Stored conversations, as `score` takes them.")
@click.option("--attacks", type=shared.FILE, multiple=True, help="A file of further attack texts.")
@click.option("--generator", multiple=True, metavar="MODULE:FUNCTION", help="A generator of your own.")
@click.option("--model", "writer", help="Have this model write requests for tools with no example, and edge cases.")
@click.option("--agent-model", metavar="MODEL", help="The agent's model in trial runs, in place of its own.")
@click.option("--shrink", metavar="RUN", help="Only cut this run's failing generated cases down to regression cases.")
@click.option("--max-calls", type=shared.POSITIVE, default=300, show_default=True, help="Model calls to shrink a case.")
@shared.request_options("config_file_path", *_OF_TRIALS)
def generate_command(**options: Any) -> None:
    """Write boundary and adversarial cases for the agent in AGENT_DIR, varying the cases in SUITES."""
    if not options["shrink"]:
        for key, name in (("agent_dir", "argument 'AGENT_DIR'"), ("out", "option '--out'")):
            if options[key] is None:
                raise click.UsageError(f"Missing {name}.")
    if options["everything"] and options["max_cases"]:
        raise click.UsageError("--all and --max-cases cannot be used together")
    if (given := _trial_options(options).keys() - {"model", "prompts"}) and not (
        options["shrink"] or options["writer"]
    ):
        raise click.UsageError(f"{Request.flag(min(given))} is for the trial runs of --shrink or --model")
    suites = session.read_suites(shared.request_from(options), options["suites"], options["agent_dir"])
    (_shrink if options["shrink"] else _generate)(options, suites)


def _trial_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of the request that were typed on the command line, which win over a stored run's."""
    source, request = click.get_current_context().get_parameter_source, shared.request_from(options)
    typed = {name: getattr(request, name) for name in _OF_TRIALS if source(name) is ParameterSource.COMMANDLINE}
    typed |= {"prompts": request.prompts} if "prompt" in typed else {}
    return typed | ({"model": options["agent_model"]} if options["agent_model"] else {})


def _generate(options: dict[str, Any], suites: list[Suite]) -> None:
    from adk_edd.generate.assembly import generate, open_suite
    from adk_edd.generate.context import Context, read_attacks
    from adk_edd.workflows.generation import stored_parents, written_by

    suites, agent = [suite for suite in suites if not suite.generated], options["agent_dir"]
    profile, _ = validate([case for suite in suites for case in suite.cases], agent)
    assert profile is not None
    run = find_run(options["results_from"]) if options["results_from"] else None
    context = Context(profile, suites, read_attacks(options["attacks"]), options["seed"], options["out"], run)
    kinds = [kind for kind in _KINDS if kind in (options["kind"] or _KINDS)]
    generators = [resolve_function(reference, Path()) for reference in options["generator"]]
    existing = open_suite(context)
    if options["from_session"]:
        context.further_parents = run_to_end(stored_parents(context, options["from_session"]))
    writer = options["writer"]
    written = run_to_end(written_by(writer, context, existing, agent, _trial_options(options))) if writer else None
    done = generate(
        context, existing, kinds, generators, written, options["max_cases"], everything=options["everything"]
    )
    total = done.families.total()
    more = f", of {done.possible:,} that --all keeps" if done.possible > total else ""
    emit([[StyledText(str(context.out), "bold"), f": {pluralize(total, 'case')} generated{more}"]])
    emit(table([[family, str(count)] for family, count in done.families.items()]))
    if done.kept or done.removed:
        emit([f"Kept {pluralize(done.kept, 'case')} that you edited or added; left out {done.removed} you removed."])
    emit([f"One run of the file takes about {pluralize(done.model_calls, 'model call')} at --stage commit."])
    for first, *rest in map(str.splitlines, done.notes):
        emit([[StyledText("note: ", "yellow"), first], *rest])


def _shrink(options: dict[str, Any], suites: list[Suite]) -> None:
    from adk_edd.workflows.shrink import shrink_run

    trial_options = _trial_options(options)

    async def report() -> bool:
        run = find_run(options["shrink"])
        is_whole = True
        async for text, is_done in shrink_run(
            run, suites, options["agent_dir"], options["out"], trial_options, options["max_calls"]
        ):
            emit([[StyledText(text, "" if is_done else "yellow")]])
            is_whole &= is_done
        return is_whole

    sys.exit(0 if run_to_end(report()) else 3)
