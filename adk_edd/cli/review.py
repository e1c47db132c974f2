"""`adk-edd review`."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from adk_edd.cli import options as shared
from adk_edd.core.errors import InputError
from adk_edd.core.label import LABELS
from adk_edd.core.result import EXIT_CODES
from adk_edd.core.text import counted

if TYPE_CHECKING:
    from adk_edd.workflows.review.desk import Review


@click.command("review")
@click.argument("run", required=False)
@click.option("--reviewer", help="The name on your labels.  [default: git's user.name, or your login]")
@click.option("--labels", type=shared.FILE, help=f"The labels file.  [default: {LABELS}]")
@click.option("--sample", type=shared.POSITIVE, help="Rate this many traces of any tier, picked to calibrate a judge.")
@click.option("--port", type=click.IntRange(0, 65535), help="On 127.0.0.1.  [default: 8642, or else a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--adk-web", metavar="URL", help="Where `adk web` runs, for links.  [default: http://127.0.0.1:8000]")
@click.option("--regressions", type=shared.FILE, help="The YAML suite that rejected conversations are added to.")
@click.option("--export-csv", type=shared.FILE, help="Write the waiting conversations for a spreadsheet, and stop.")
@click.option("--import-csv", type=shared.FILE, help="Add the ratings of that spreadsheet to the labels, and stop.")
def review_command(**options: Any) -> None:
    """Rate and sign off the tier 3 conversations of RUN (an id or a --json file; the latest, by default)."""
    from adk_edd.report.lines import emit
    from adk_edd.workflows.review.spreadsheet import export_csv, import_csv

    desk = _desk(options)
    if path := options["import_csv"]:
        imported = import_csv(desk, path)
        rest = f" {counted(imported.unrated, 'row')} had no rating." if imported.unrated else ""
        emit([*imported.notices, f"Added {counted(len(imported.added), 'label')} to {desk.labels_file}.{rest}"])
    elif not desk.queue:
        why = "no unlabelled trace" if options["sample"] else "no finished tier 3 case. --sample N picks from any tier"
        emit([f"Nothing to review: the run {desk.run.info.run_id} has {why}."])
        sys.exit(EXIT_CODES["skipped"])
    elif path := options["export_csv"]:
        export_csv(desk, waiting := desk.waiting(), path)
        emit([f"Wrote {counted(len(waiting), 'conversation')} to {path}. Score from 1 to 5, and approve or reject."])
        return
    else:
        _serve(desk, options["port"], browser=not options["no_browser"])
    command = ["adk-edd", "calibrate" if options["sample"] else "report", options["run"] or desk.run.info.run_id]
    command += ["--labels", str(options["labels"])] if options["labels"] else []
    emit([f"{len(desk.waiting())} of {len(desk.queue)} still waiting. Next: {shlex.join(command)}"])


def _desk(options: shared.Options) -> "Review":
    from adk_edd.runner.labels import read_labels
    from adk_edd.runner.runs import find_run
    from adk_edd.workflows.calibration.sampling import pick
    from adk_edd.workflows.review.desk import Review, reviewable

    if options["export_csv"] and options["import_csv"]:
        raise InputError("give --export-csv or --import-csv, not both")
    if (url := options["adk_web"]) and not url.startswith(("http://", "https://")):
        raise InputError(f"--adk-web is '{url}', and must start with http:// or https://")
    if (suite := options["regressions"]) and suite.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{suite}: --regressions must be a .yaml file")
    run, path = find_run(options["run"]), Path(options["labels"] or LABELS)
    labels = read_labels(path)
    cases = pick(run, labels, options["sample"]) if options["sample"] else [c for c in run.cases if c.tier == 3]
    return Review(run, reviewable(run, cases), (options["reviewer"] or "").strip() or _whoami(), path, suite, url)


def _whoami() -> str:
    import getpass
    import subprocess

    with suppress(OSError):
        git = subprocess.run(["git", "config", "user.name"], capture_output=True, encoding="utf-8", errors="replace")
        if name := git.stdout.strip():
            return name
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        raise InputError("cannot tell who you are: pass --reviewer NAME") from None


def _serve(desk: "Review", port: int | None, *, browser: bool) -> None:
    import threading
    import webbrowser

    from adk_edd.report.lines import emit
    from adk_edd.workflows.review.server import LOOPBACK, listen, serve

    with listen(port) as listener, suppress(KeyboardInterrupt):  # Ctrl-C is the ordinary way to finish
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        waiting = f"{len(desk.waiting())} of {counted(len(desk.queue), 'conversation')} waiting"
        emit([f"{waiting}. Each rating by {desk.reviewer} is saved at once to {desk.labels_file}.", url])
        emit(["Press Ctrl-C to stop."])
        sys.stdout.flush()
        if browser:  # a text browser would not return
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        serve(desk, listener)
