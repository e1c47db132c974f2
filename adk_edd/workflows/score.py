"""Judging conversations that have happened already by a suite's `always` checks. Each becomes a case."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from adk_edd.analysis.trend import totals_of
from adk_edd.checks.base import Services
from adk_edd.model.case import Case, Criteria, Suite
from adk_edd.model.profile import NEAR_MISS
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.runner import preflight
from adk_edd.runner.journal import Journal
from adk_edd.runner.run import Analysis, Listener, run
from adk_edd.suite.cases import require_fit
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node
from adk_edd.targets.past.target import Choice, PastTarget, open_past
from adk_edd.workflows.evaluation import inspect_agent


async def score(
    request: Request,
    sources: Sequence[str],
    suite: Suite,
    choice: Choice,
    agent_dir: Path | None,
    listener: Listener,
    flags: list[str],
) -> Run:
    """The agent in `agent_dir` is only looked at, for what the sources do not hold."""
    pattern, services = _pattern(suite), Services(request)
    profile = await inspect_agent(agent_dir, [pattern]) if agent_dir else None
    for warning in preflight.unknown_names([pattern], profile) if profile else ():
        listener.warn(warning)
    await preflight.prepare_checks([pattern], services)  # before a large source is read

    def open_journal(info: RunInfo) -> Journal:
        return Journal.start(replace(info, flags=flags))

    async with open_past(sources, choice, profile, listener.warn) as target:
        cases = [replace(pattern, id=name, description=found.place) for name, found in target.conversations.items()]
        done = await run(request, cases, target, open_journal, listener, _Found(target), services)
    called = {name for case in done.cases for name in case.tools_called}
    for key, name in () if profile else preflight.named_tools(pattern):
        if name not in called and (close := get_close_matches(name, called, n=1, cutoff=NEAR_MISS)):
            listener.warn(f"{pattern.place}: {key} names '{name}', which nobody called. Did you mean '{close[0]}'?")
    return done


def _pattern(suite: Suite) -> Case:
    if not suite.always:
        raise InputError(
            f"{suite.source.name}: the suite has no `always`, so there is nothing to judge a stored conversation by. "
            "Add one at its top, such as `always: [{not_called: drop_table}]`."
        )
    case = Case(suite.name, "always", [], Criteria(), checks=suite.always, source=suite.source, path=("always",))
    case.writes, case.fails_when = suite.writes, suite.fails_when
    require_fit((spec.check for spec in suite.always), case, Node(None, case.source, case.path))
    return case


class _Found(Analysis):
    def __init__(self, target: PastTarget) -> None:
        self._target = target

    def amend(self, result: CaseResult) -> CaseResult:
        found = self._target.conversations[result.id]
        result.rerun_with = (*found.sources, "--id", found.id)
        return result

    def summarise(self, run: Run, cases: Sequence[Case]) -> None:
        run.info.totals = totals_of(run.cases, run.info.stage) if run.cases else None
