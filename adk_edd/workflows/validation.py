"""Validating cases beyond their syntax, with no model call."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from adk_edd.checks.own import Python
from adk_edd.checks.plan import plan
from adk_edd.core.case import Case
from adk_edd.core.profile import AgentProfile
from adk_edd.core.references import resolve_function
from adk_edd.core.settings import Settings
from adk_edd.runner import preflight


def validate(cases: Sequence[Case], agent_dir: Path | None) -> tuple[AgentProfile | None, list[str]]:
    """The agent's profile and any warnings. The user's code is imported only with an agent, which it may need."""
    if agent_dir is None:
        return None, []
    profile = asyncio.run(inspect_agent(agent_dir, cases))
    for case in cases:
        for check, _ in plan(case):
            if isinstance(check, Python):
                with preflight.located(case, case.path):
                    resolve_function(check.value, case.source.folder)
    return profile, list(preflight.unknown_names(cases, profile))


async def inspect_agent(agent_dir: Path, cases: Sequence[Case]) -> AgentProfile:
    from adk_edd.targets.local.target import open_target

    async with open_target(agent_dir, Settings()) as target:
        preflight.check_against_agent(cases, profile := await target.inventory(cases))
    return profile
