"""From what the caller calls the agent to an App, with its mocks bound."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from adk_edd.adk.loading import as_app, load_app
from adk_edd.adk.prompt_agent import offer_mocks_as_tools, prompt_app
from adk_edd.api.binding import bind, misfit
from adk_edd.core.case import Case
from adk_edd.core.errors import InputError
from adk_edd.core.node import Node
from adk_edd.core.profile import ToolProfile
from adk_edd.core.settings import Settings
from adk_edd.targets.local.target import open_target

Injected = Mapping[tuple[str, str], Node]  # a case's mock functions, by its key


def folder_of(agent: object) -> Path | None:
    """A mistyped path must not be taken for a prompt, so one word with a slash in it is a path."""
    if isinstance(agent, os.PathLike):
        return Path(agent)
    if isinstance(agent, str) and (os.path.isdir(agent) or (len(agent.split()) == 1 and {"/", "\\"} & set(agent))):
        return Path(agent)
    return None


async def prepared(
    agent: Any, tools: Sequence[Any], cases: Sequence[Case], injected: Injected, settings: Settings
) -> Any:
    folder = folder_of(agent)
    is_prompt = folder is None and isinstance(agent, str)
    if tools and not is_prompt:
        raise InputError("`tools` goes with a system prompt: an agent has its own")
    if is_prompt:
        app = prompt_app(agent, tools)
    else:
        app = await load_app(folder) if folder else as_app(agent, getattr(agent, "name", "agent"))
    if is_prompt and not tools:
        for case in cases:
            _add_mocks(case, injected, None)
        offer_mocks_as_tools(app, cases)
    elif with_functions := [case for case in cases if case.key in injected or _has_functions(case)]:
        async with open_target(app, settings.but(record=None)) as target:
            by_state: dict[str, dict[str, ToolProfile]] = {}  # a toolset may offer a tool only in some states
            for case in with_functions:
                if (state := repr(case.state)) not in by_state:
                    by_state[state] = (await target.inventory([case])).tools
                _add_mocks(case, injected, by_state[state])
    return app


def _has_functions(case: Case) -> bool:
    return any(callable(rule.call) for mock in case.mocks.values() for rule in mock.rules)


def _add_mocks(case: Case, injected: Injected, tools: Mapping[str, ToolProfile] | None) -> None:
    if case.key in injected:
        case.mocks = case.mocks | bind(injected[case.key], tools)
    for name, mock in case.mocks.items():
        for rule in mock.rules:
            if tools and name in tools and callable(rule.call) and (problem := misfit(rule.call, tools[name])):
                raise InputError(f"{case.source.place(mock.path)}: {problem}")
