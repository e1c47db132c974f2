"""The commands for people's ratings: `review` and `calibrate`.

In `adk-edd review`, a person reads the conversations of a run, and approves or rejects each. That decision and its
scores are stored as a label. `calibrate` measures how well the judge, a language model that scores conversations,
agrees with those labels. A tier 3 case is one that needs a person's approval.
"""

import shlex
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from adk_edd.checks.sign_off import labels_of
from adk_edd.cli import options as shared
from adk_edd.cli import session
from adk_edd.model.request import JUDGE
from adk_edd.model.run import EXIT_CODES, LABELS
from adk_edd.report.lines import emit, warn
from adk_edd.runner.runs import find_run
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.text import clip, list_first_few, pluralize
from adk_edd.workflows.calibration.calibrating import calibrate
from adk_edd.workflows.review.queue import Review, open_review, own_label
from adk_edd.workflows.review.regression import add_finding_as_cases
from adk_edd.workflows.review.spreadsheet import export_csv, import_csv

_ALL = "all"


@click.command("review")
@click.argument("run", required=False)
@click.option("--reviewer", help="The name on your labels.  [default: git's user.name, or your login]")
@click.option("--labels", type=shared.FILE, help=f"The labels file.  [default: {LABELS}]")
@click.option("--sample", type=shared.POSITIVE, help="Rate this many traces of any tier, picked to calibrate a judge.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="The port on 127.0.0.1.  [default: 8642, or else a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--adk-web", metavar="URL", help="Where `adk web` runs, for links.  [default: http://127.0.0.1:8000]")
@click.option("--regressions", type=shared.FILE, help="The YAML suite that rejected conversations are added to.")
@click.option("--finding", type=shared.POSITIVE, help="Review this finding of `triage`. RUN is then a triage's id.")
@click.option(
    "--add-case",
    metavar="[ID|all]",
    is_flag=False,
    flag_value="",
    help="Add the finding's shortest conversation, this one, or all, as regression cases, and stop.",
)
@click.option("--export-csv", type=shared.FILE, help="Write the waiting conversations for a spreadsheet, and stop.")
@click.option("--import-csv", type=shared.FILE, help="Add the ratings of that spreadsheet to the labels, and stop.")
def review_command(run: str | None, labels: Path | None, sample: int | None, **options: Any) -> None:
    """Rate and sign off the tier 3 conversations of RUN (an id or a --json file; the latest, by default)."""
    if options["export_csv"] and options["import_csv"]:
        raise InputError("give --export-csv or --import-csv, not both")
    if options["finding"]:
        from adk_edd.workflows.triage.queues import queue_of  # This loads ADK.

        if sample:
            raise InputError("give --finding or --sample, not both")
        run = str(queue_of(options["finding"], run))
    if options["add_case"] is not None:
        _add_case(run if options["finding"] else None, options["add_case"], options["regressions"])
        return
    review = open_review(run, labels or LABELS, sample, options["reviewer"], options["regressions"], options["adk_web"])
    if review.left_out:
        names = list_first_few([f"{case.id} ({clip(why, 100)})" for case, why in review.left_out])
        warn(f"{pluralize(len(review.left_out), 'case')} with no whole conversation to rate: {names}")
    if path := options["import_csv"]:
        imported = import_csv(review, path)
        rest = f" {pluralize(imported.unrated, 'row')} had no rating." if imported.unrated else ""
        emit([*imported.notices, f"Added {pluralize(len(imported.added), 'label')} to {review.labels_file}.{rest}"])
    elif not review.queue:
        why = "no unlabelled trace" if sample else "no finished tier 3 case. --sample N picks from any tier"
        emit([f"Nothing to review: the run {review.run.info.run_id} has {why}."])
        sys.exit(EXIT_CODES["skipped"])
    elif path := options["export_csv"]:
        export_csv(review, waiting := review.waiting(), path)
        emit([f"Wrote {pluralize(len(waiting), 'conversation')} to {path}. Score from 1 to 5, and approve or reject."])
        return
    else:
        _serve(review, options["port"], browser=not options["no_browser"])
    if options["finding"]:
        emit([f"{len(review.waiting())} of {len(review.queue)} still waiting."])
        return
    command = ["adk-edd", "calibrate" if sample else "report", run or review.run.info.run_id]
    command += ["--labels", str(labels)] if labels else []
    emit([f"{len(review.waiting())} of {len(review.queue)} still waiting. Next: {shlex.join(command)}"])


def _add_case(queue: str | None, conversation: str, suite: Path | None) -> None:
    if queue is None:
        raise InputError("--add-case needs --finding N")
    if suite and suite.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{suite}: --regressions must be a .yaml file")
    run = find_run(queue)
    if conversation not in ("", _ALL, *run.by_id):
        hint = suggest(conversation, run.by_id)
        raise InputError(f"the finding's queue has no conversation '{conversation}'. {hint}")
    chosen = run.by_id.get(conversation) or (run.cases if conversation else run.cases[:1])
    emit([add_finding_as_cases(map(run.load, chosen), run.info, suite)])


def _serve(review: Review, port: int | None, *, browser: bool) -> None:
    from adk_edd.workflows.review.server import LOOPBACK, listen, serve  # Only the page needs a web server.

    with listen(port) as listener, suppress(KeyboardInterrupt):  # Ctrl-C is the ordinary way to finish.
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        waiting = f"{len(review.waiting())} of {pluralize(len(review.queue), 'conversation')} waiting"
        labels = review.labels()
        rated = [of_case for case in review.queue.values() if (of_case := labels_of(case, labels))]
        if by_others := sum(own_label(of_case, review.reviewer) is None for of_case in rated):
            waiting += f", and {by_others} that only others have rated"
        emit([f"{waiting}. Each rating by {review.reviewer} is saved at once to {review.labels_file}.", url])
        emit(["Press Ctrl-C to stop."])
        sys.stdout.flush()
        if browser:  # A text browser would not return, so it gets a thread.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        serve(review, listener)


@click.command("calibrate")
@click.argument("run", required=False)
@click.option("--labels", type=shared.FILE, help="Labels from `review`, or outside ones as JSON Lines or CSV.")
@click.option(
    "--threshold", type=click.FloatRange(1, 5, min_open=True), default=4, show_default=True, help="The pass mark."
)
@click.option("--parallelism", type=shared.POSITIVE, default=4, show_default=True)
@shared.request_options(JUDGE, "json_path")
@click.pass_context
def calibrate_command(ctx: click.Context, /, run: str | None, threshold: float, **options: Any) -> None:
    """Compare the judge with people, on the labelled traces of RUN (the latest, by default) or on outside labels."""
    session.configure_libraries(request := shared.request_from(options))
    session.require_writable(request)
    # A judge that is only the project's default does not displace scores that are there already.
    named_here = ctx.get_parameter_source("judge") is ParameterSource.COMMANDLINE
    sys.exit(calibrate(request, run, threshold, ask_again=named_here, progress=_bar, tell=emit))


def _bar(length: int) -> Any:
    return click.progressbar(length=length, label="Asking the judge", file=sys.stderr)
