"""`adk-edd calibrate`."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from adk_edd.cli import options as shared
from adk_edd.core.errors import InputError
from adk_edd.core.label import LABELS
from adk_edd.core.settings import JUDGE

if TYPE_CHECKING:
    from adk_edd.core.result import JudgeInfo
    from adk_edd.workflows.calibration.ratings import Conversation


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
    from adk_edd.cli import session
    from adk_edd.core.files import write_text
    from adk_edd.core.masking import Redactor
    from adk_edd.report.lines import Span, emit
    from adk_edd.report.terminal import labelled_model
    from adk_edd.runner.calibration import CALIBRATIONS, Calibration, save_calibration, today
    from adk_edd.workflows.calibration.measures import measure
    from adk_edd.workflows.calibration.wording import findings_lines

    session.configure_libraries(settings := shared.request_from(options))
    session.require_writable(settings)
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
    from adk_edd.runner.labels import read_labels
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
