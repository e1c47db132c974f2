"""`adk-edd init`."""

import shlex
from pathlib import Path

import click

from adk_edd.cli import options as shared


@click.command("init")
@click.argument("agent_dir", type=shared.FOLDER)
@click.option("--out", type=shared.FOLDER, help="The folder of the agent's suites.  [default: evalsets/AGENT]")
@click.option("--from-session", type=shared.FILE, help="Write only a case, made from this saved ADK session.")
def init_command(agent_dir: Path, out: Path | None, from_session: Path | None) -> None:
    """Write a starter suite and a GitHub Actions workflow for the agent in AGENT_DIR. No file is overwritten."""
    from adk_edd.cli.session import configure_libraries
    from adk_edd.report.lines import Span, emit
    from adk_edd.workflows.init import add_recorded_case, start

    configure_libraries(shared.request_from({}))
    folder = out or Path("evalsets", agent_dir.resolve().name)
    done = add_recorded_case(agent_dir, folder, from_session) if from_session else start(agent_dir, folder)
    emit([[Span("notice: ", "yellow"), notice] for notice in done.notices], err=True)
    emit(f"Wrote {path}" for path in done.written)
    emit(f"Kept {path}, which is already there" for path in done.kept)
    command = shlex.join(["adk-edd", "eval", str(agent_dir), str(folder), "--stage", "commit"])
    emit([f"Edit the cases to say what the agent should do, then run: {command}"])
