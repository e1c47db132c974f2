"""The steps of `calibrate`: gather people's scores, get the judge's, and record whether the judge is trusted.

The judge is a language model that scores the agent's answers. Calibration measures how well the judge model's scores
agree with people's. The judge is trusted if that agreement is high enough, and only a trusted judge can pass a run at
the `release` stage. A label is one person's rating, and `pass_mark` is the lowest score that counts as a pass. A `Line`
is one line of styled text for the terminal.
"""

import asyncio
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any

from adk_edd.checks.judge.prompt import VERSION, Criterion
from adk_edd.checks.judge.service import Judge
from adk_edd.checks.judge.trust import CALIBRATIONS, Calibration, save_calibration, today
from adk_edd.checks.sign_off import read_labels
from adk_edd.model.request import Request
from adk_edd.model.run import EXIT_CODES, LABELS, JudgeInfo
from adk_edd.model.trace import Usage
from adk_edd.report.lines import Line, StyledText
from adk_edd.report.terminal import labelled_model, usage_text
from adk_edd.runner.runs import find_run
from adk_edd.support.errors import InputError
from adk_edd.support.files import write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.workflows.calibration.measures import findings_lines, measure
from adk_edd.workflows.calibration.ratings import RatedConversation, from_file, from_run, is_external_ratings


def calibrate(
    request: Request,
    run: str | None,
    pass_mark: float,
    *,
    ask_again: bool,
    progress: Callable[[int], AbstractContextManager[Any]],
    tell: Callable[[Iterable[Line]], None],
) -> int:
    """Run a calibration, print its findings through `tell`, and return the exit code.

    `ask_again` ignores judge scores that are already stored. `progress` opens a progress bar of a given length.
    """
    conversations, judge = _gather(request, run, ask_again)
    if conversations and not any(
        scores.judge for conversation in conversations for scores in conversation.scores.values()
    ):
        if request.judge is None:
            raise InputError("these labels have no judge's scores beside them: pass --judge MODEL")
        asked = Judge(request)
        with progress(len(conversations)) as bar:
            usage = asyncio.run(_ask(asked, conversations, request, bar.update))
        tell([f"The judge took {usage_text(usage)}."])
        judge = asked.info
    findings = measure(conversations, pass_mark)
    name = labelled_model(judge.name, judge.scripted) if judge else "the judge_score column"
    tell([[StyledText(f"Judge: {name}", "bold")], *findings_lines(findings)])
    if problem := next((conversation.problem for conversation in conversations if conversation.problem), None):
        tell([f"The first cause: {problem}"])
    overall, trusted = findings.overall, not findings.doubts
    if judge is None:
        tell(["These scores are not our judge's, so they cannot open the release gate."])
    elif not overall.lack:
        versions = sorted({version for conversation in conversations for version in conversation.judge_versions})
        kappa = round(overall.kappa or 0.0, 4)
        save_calibration(judge.name, Calibration(today(), judge.prompt, versions, trusted, kappa, overall.n, pass_mark))
        tell([f"Recorded in {CALIBRATIONS}."])
    tell(
        [
            [
                StyledText("Trusted.", "green")
                if trusted
                else StyledText(f"Not trusted: {'; '.join(findings.doubts)}.", "red")
            ]
        ]
    )
    if request.json_path:
        rest = asdict(findings)
        data = {"format": 1, "judge": name, **rest.pop("overall"), "trusted": trusted, **rest}
        write_text(request.json_path, Redactor()(json.dumps(data, indent=1)) + "\n")
    return EXIT_CODES["error" if findings.unjudged and not overall.n else "pass"]


def _gather(
    request: Request, reference: str | None, ask_again: bool
) -> tuple[list[RatedConversation], JudgeInfo | None]:
    """Return the rated conversations, and our judge's info if they already hold its scores."""
    if (path := request.labels) and is_external_ratings(path):
        if reference:
            raise InputError(f"{path} holds outside labels, which bring their own conversations: leave out the run")
        return from_file(path, with_scores=not ask_again), None
    run = find_run(reference)
    judge = run.info.judge if not ask_again and run.info.judge and run.info.judge.prompt == VERSION else None
    return from_run(run, read_labels(path or LABELS), with_scores=judge is not None), judge


async def _ask(
    judge: Judge, conversations: Sequence[RatedConversation], request: Request, advance: Callable[[int], None]
) -> Usage:
    usage, waiting = Usage(), iter(conversations)

    async def work() -> None:
        for conversation in waiting:
            criteria = [Criterion(scores.criterion) for scores in conversation.scores.values()]
            assessment = await judge.assess(conversation.trace, criteria, request.judge_samples)
            conversation.problem, conversation.judge_versions = assessment.problem, assessment.versions
            for scores, given in zip(conversation.scores.values(), assessment.ratings, strict=False):
                scores.judge, scores.reason = given.score, given.reason
            usage.add(assessment.usage)
            advance(1)

    await asyncio.gather(*(work() for _ in range(request.parallelism or 1)))
    return usage
