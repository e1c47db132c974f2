"""The commands for people's ratings: `review` and `calibrate`."""

import json
import shlex
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from adk_edd.cli import options as shared
from adk_edd.model.request import JUDGE
from adk_edd.model.run import EXIT_CODES, LABELS
from adk_edd.support.errors import InputError
from adk_edd.support.text import counted

if TYPE_CHECKING:
    from adk_edd.model.run import JudgeInfo
    from adk_edd.workflows.calibration.ratings import Conversation
    from adk_edd.workflows.review.queue import Review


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
    from adk_edd.checks.sign_off import read_labels
    from adk_edd.runner.runs import find_run
    from adk_edd.workflows.calibration.sampling import pick
    from adk_edd.workflows.review.queue import Review, reviewable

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


@click.command("calibrate")
@click.argument("run", required=False)
@click.option("--labels", type=shared.FILE, help="Labels from `review`, or outside ones as JSON Lines or CSV.")
@click.option(
    "--threshold", type=click.FloatRange(1, 5, min_open=True), default=4, show_default=True, help="The pass mark."
)
@click.option("--parallelism", type=shared.POSITIVE, default=4, show_default=True)
@shared.request_options(JUDGE, "json_path")
@click.pass_context
def calibrate_command(ctx: click.Context, /, **options: Any) -> None:
    """Compare the judge with people, on the labelled traces of RUN (the latest, by default) or on outside labels."""
    from adk_edd.checks.judge.trust import CALIBRATIONS, Calibration, save_calibration, today
    from adk_edd.cli import session
    from adk_edd.report.lines import Span, emit
    from adk_edd.report.terminal import labelled_model
    from adk_edd.support.files import write_text
    from adk_edd.support.masking import Redactor
    from adk_edd.workflows.calibration.measures import findings_lines, measure

    session.configure_libraries(request := shared.request_from(options))
    session.require_writable(request)
    # A judge that is only the project's default does not displace scores that are there already.
    named_here = ctx.get_parameter_source("judge") == click.core.ParameterSource.COMMANDLINE
    conversations, judge = _gather(options, named_here)
    findings = measure(conversations, options["threshold"])
    name = labelled_model(judge.name, judge.scripted) if judge else "the judge_score column"
    emit([[Span(f"Judge: {name}", "bold")], *findings_lines(findings)])
    if problem := next((conversation.problem for conversation in conversations if conversation.problem), None):
        emit([f"The first cause: {problem}"])
    overall, trusted = findings.overall, not findings.doubts
    if judge is None:
        emit(["These scores are not our judge's, so they cannot open the release gate."])
    elif not overall.lack:
        versions = sorted({version for conversation in conversations for version in conversation.judge_versions})
        kappa = round(overall.kappa or 0.0, 4)
        save_calibration(
            judge.name, Calibration(today(), judge.prompt, versions, trusted, kappa, overall.n, findings.pass_mark)
        )
        emit([f"Recorded in {CALIBRATIONS}."])
    emit([[Span("Trusted.", "green") if trusted else Span(f"Not trusted: {'; '.join(findings.doubts)}.", "red")]])
    if options["json_path"]:
        rest = {key: value for key, value in asdict(findings).items() if key != "overall"}
        data = {"format": 1, "judge": name, **asdict(overall), "trusted": trusted, **rest}
        write_text(options["json_path"], Redactor()(json.dumps(data, indent=1)) + "\n")
    sys.exit(3 if findings.unjudged and not overall.n else 0)


def _gather(options: shared.Options, named_here: bool) -> "tuple[list[Conversation], JudgeInfo | None]":
    from adk_edd.checks.judge.prompt import VERSION
    from adk_edd.checks.sign_off import read_labels
    from adk_edd.runner.runs import find_run
    from adk_edd.workflows.calibration import ratings

    path, judge = options["labels"], None
    if path and ratings.is_outside_file(path):
        if options["run"]:
            raise InputError(f"{path} holds outside labels, which bring their own conversations: leave out the run")
        conversations = ratings.from_file(path, with_scores=not named_here)
    else:
        run = find_run(options["run"])
        judge = run.info.judge if not named_here and run.info.judge and run.info.judge.prompt == VERSION else None
        conversations = ratings.from_run(run, read_labels(path or LABELS), with_scores=judge is not None)
    if conversations and not any(r.judge for conversation in conversations for r in conversation.ratings.values()):
        judge = _ask_judge(conversations, options)
    return conversations, judge


def _ask_judge(conversations: "list[Conversation]", options: shared.Options) -> "JudgeInfo":
    import asyncio

    from adk_edd.checks.judge.service import Judge
    from adk_edd.report.lines import emit
    from adk_edd.report.terminal import usage_text
    from adk_edd.workflows.calibration.ratings import ask_judge

    if options["judge"] is None:
        raise InputError("these labels have no judge's scores beside them: pass --judge MODEL")
    judge = Judge(shared.request_from(options))
    with click.progressbar(length=len(conversations), label="Asking the judge", file=sys.stderr) as bar:
        usage = asyncio.run(
            ask_judge(judge, conversations, options["judge_samples"], options["parallelism"], bar.update)
        )
    emit([f"The judge took {usage_text(usage)}."])
    return judge.info
