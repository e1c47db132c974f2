"""`adk-edd export`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from adk_edd.cli import options as shared
from adk_edd.core.errors import InputError
from adk_edd.core.settings import AGENT, JUDGE, SCORING, SELECTION


@click.command("export")
@shared.agent_and_suites
@click.option("--out", type=shared.FOLDER, required=True, help="The folder to write to.")
@shared.request_options(SELECTION, SCORING, JUDGE, AGENT)
def export_command(**options: Any) -> None:
    """Write SUITES as eval sets and configs that the stock `adk eval` runs, and print the commands."""
    from adk_edd.cli import session
    from adk_edd.report.lines import Span, emit
    from adk_edd.workflows.export import export
    from adk_edd.workflows.validation import validate

    settings = shared.request_from(options)
    suites = session.read_suites(settings, options["suites"], options["agent_dir"])
    suites = [replace(suite, cases=session.select(settings, [suite])) for suite in suites]
    _refuse_to_replace([options["agent_dir"] / "agent.py", *(Path(suite.source.name) for suite in suites)], options)
    profile, warnings = validate([case for suite in suites for case in suite.cases], options["agent_dir"])
    assert profile is not None
    done = export(options["agent_dir"], profile, suites, settings, options["out"])
    emit([[Span("notice: ", "yellow"), notice] for notice in (*warnings, *done.notices)], err=True)
    emit(["Run these where adk-edd and google-adk[eval] are both installed:"], err=True)
    emit(done.commands)


def _refuse_to_replace(inputs: list[Path], options: shared.Options) -> None:
    """An export replaces or deletes every file of the one before it, and refuses to touch any other."""
    from adk_edd.core import overwriting, recording
    from adk_edd.workflows.export import MANIFEST

    out = options["out"]
    earlier = [out / name for name in (recording.load(out / MANIFEST) or {}).get("files", ())]
    for path in filter(None, [*inputs, options["config_file_path"]]):
        if any(overwriting.same_file(path, file) for file in earlier):
            raise InputError(f"{path}: this is an input, and --out would overwrite it. Choose another folder.")
