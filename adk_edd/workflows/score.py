"""`adk-edd score`, which judges stored conversations, such as production's, by a suite's `always` checks.

`always` is the suite's list of checks for every conversation. To judge is to give a pass or a fail by any kind of
check. `sources` are files, folders or database URIs, and `flags` are the options with which one conversation can be
scored again.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from adk_edd.analysis.trend import totals_of
from adk_edd.checks.base import Services
from adk_edd.checks.judge.service import with_default_judge
from adk_edd.checks.world import WorldCheck
from adk_edd.model.case import Case, Criteria, Suite
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.runner import preflight
from adk_edd.runner.journal import Journal
from adk_edd.runner.run import Analysis, Listener, run
from adk_edd.suite.cases import validate_checks
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node
from adk_edd.targets.past.target import ConversationFilter, PastTarget, open_past
from adk_edd.workflows.evaluation import inspect_agent
from adk_edd.workflows.policy import storable_policy


async def score(
    request: Request,
    sources: Sequence[str],
    suite: Suite,
    choice: ConversationFilter,
    agent_dir: Path | None,
    listener: Listener,
    flags: list[str],
) -> Run:
    """Judge each conversation as one case, and store the run. The agent in `agent_dir` is inspected and never run."""
    pattern = _template_case(suite)
    profile = await inspect_agent(agent_dir, [pattern], request) if agent_dir else None
    services = Services(with_default_judge(request, profile))
    await preflight.prepare_checks([pattern], services)  # Bad checks are found before a large source is read.

    def open_journal(info: RunInfo) -> Journal:
        return Journal.start(replace(info, flags=flags, policy=storable_policy(suite)))

    async with open_past(sources, choice, profile, listener.warn) as target:
        cases = [replace(pattern, id=name, description=found.place) for name, found in target.conversations.items()]
        return await run(request, cases, target, open_journal, listener, _Found(target), services)


def _template_case(suite: Suite) -> Case:
    if not suite.always:
        raise InputError(
            f"{suite.source.name}: the suite has no `always`, so there is nothing to judge a stored conversation by. "
            "Add one at its top, such as `always: [{not_called: drop_table}]`."
        )
    case = Case(suite.name, "always", [], Criteria(), checks=suite.always, source=suite.source, path=("always",))
    case.writes, case.fails_when, case.inherited_writes = suite.writes, suite.fails_when, suite.writes
    case.owned, case.intended_names = suite.owned, suite.intended_names
    for spec in (spec for spec in suite.always if isinstance(spec.check, WorldCheck)):
        raise InputError(
            f"{case.place}: {spec.name} needs a `world`, and a stored conversation did not run against one"
        )
    case.safe_tools = suite.writes  # No tool runs here, so none has to be stopped.
    validate_checks((spec.check for spec in suite.always), case, Node(None, case.source, case.path))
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
