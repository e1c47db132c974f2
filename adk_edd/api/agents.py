"""Turning the API's agent argument (an agent, App, folder, URL or prompt) into something to run, with its mocks.

A mock is a function that answers in place of a tool. A function named like `mock_search_returns_nothing` mocks the tool
`search`. A `Node` is a parsed value that knows its file and line, for error messages. A `ToolProfile` describes a
tool's name and schema.
"""

import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from adk_edd.adk.loading import as_app, load_app
from adk_edd.model.case import Case, Mock, MockRule
from adk_edd.model.profile import ToolProfile
from adk_edd.model.request import Request
from adk_edd.model.suite import Mocks
from adk_edd.model.values import read
from adk_edd.suite.cases import mocks_of
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.node import Node
from adk_edd.targets.local.prompt_agent import offer_mocks_as_tools, prompt_app
from adk_edd.targets.local.target import open_target
from adk_edd.targets.served.address import address_of, is_url

_SCENARIO = re.compile(r"(?<=.)_(returns|raises|fails)(_.*)?$")
_JSON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}

Injected = Mapping[tuple[str, str], Node]  # This maps a case's key to its mock functions.


def bind(functions: Node, tools: Mapping[str, ToolProfile] | None) -> dict[str, Mock]:
    """Return the mocks by tool, from a list of functions that are named after tools, or from a mapping.

    If `tools` is None, the agent is only a prompt, and the mocks themselves become its tools.
    """
    if functions.is_map:
        return mocks_of(read(functions, Mocks), functions)
    mocks: dict[str, Mock] = {}
    for item in functions.one_or_many():
        name = getattr(item.value, "__name__", "")
        if not callable(item.value) or not name.isidentifier():
            item.fail("a mock in a list must be a named function. Name any other in a mapping: {tool: mock}.")
        tool = _tool_of(name, tools, item)
        if tool in mocks:
            item.fail(f"{name} is a second mock for '{tool}'")
        mocks[tool] = Mock([MockRule.model_construct(call=item.value)], item.path)
    return mocks


def _tool_of(name: str, tools: Mapping[str, ToolProfile] | None, item: Node) -> str:
    rest = name.removeprefix("mock_")
    if tools is None:
        return name if rest == name else _SCENARIO.sub("", rest)
    fitting = [tool for tool in tools if tool == name or f"{rest}_".startswith(f"{tool}_")]
    if not fitting:
        item.fail(f"the mock {name} names no tool of the agent. {suggest(_SCENARIO.sub('', rest), tools)}")
    return max(fitting, key=len)


def signature_mismatch(function: Callable[..., Any], tool: ToolProfile) -> str | None:
    """Describe how a mock's signature differs from the tool's, since such a mock tests a tool that does not exist."""
    declared, required = tool.schema.get("properties", {}), tool.schema.get("required", ())
    parameters = inspect.signature(function).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    named.pop("tool_context", None)
    problems = []
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        problems += [f"it lacks '{name}'" for name in declared if name not in named]
    for name, parameter in named.items():
        if name not in declared:
            problems.append(f"the tool has no '{name}'")
            continue
        if parameter.default is parameter.empty and name not in required:
            problems.append(f"'{name}' needs a default, as the model may leave it out")
        annotation = parameter.annotation
        mock_type = _JSON_TYPES.get(annotation if isinstance(annotation, str) else getattr(annotation, "__name__", ""))
        real = declared[name].get("type")
        if mock_type and isinstance(real, str) and mock_type != real.lower():
            problems.append(f"'{name}' is {mock_type} in the mock and {real.lower()} in the tool")
    if not problems:
        return None
    label = getattr(function, "__name__", "function")
    return f"the signature of the mock {label} differs from {tool.name}({', '.join(declared)}): {'; '.join(problems)}"


def folder_of(agent: object) -> Path | None:
    """Return the agent's folder, if the argument is one. A word with a slash is a path, so a typo is not a prompt."""
    if isinstance(agent, os.PathLike):
        return Path(agent)
    if (
        isinstance(agent, str)
        and not is_url(agent)
        and (os.path.isdir(agent) or (len(agent.split()) == 1 and {"/", "\\"} & set(agent)))
    ):
        return Path(agent)
    return None


async def load_agent(
    agent: Any, tools: Sequence[Any], cases: Sequence[Case], injected: Injected, request: Request
) -> Any:
    """Load the agent as an ADK App, or as an `Address` if it is a URL, and attach the mock functions to the cases."""
    __tracebackhide__ = True  # Otherwise pytest would print a URL with its login.
    folder = folder_of(agent)
    is_prompt = folder is None and isinstance(agent, str) and not is_url(agent)
    if tools and not is_prompt:
        raise InputError("`tools` goes with a system prompt: an agent has its own")
    if is_url(agent):
        address = address_of(agent, request)
        for functions in injected.values():
            functions.fail("a served agent's tools cannot be mocked, so the real ones would run")
        return address
    if is_prompt:
        app = prompt_app(agent, tools)
    else:
        app = await load_app(folder) if folder else as_app(agent, getattr(agent, "name", "agent"))
    if is_prompt and not tools:
        for case in cases:
            _add_mocks(case, injected, None)
        offer_mocks_as_tools(app, cases)
    elif with_functions := [case for case in cases if case.key in injected or _has_functions(case)]:
        async with open_target(app, request.with_options(record=None)) as target:
            by_state: dict[str, dict[str, ToolProfile]] = {}  # A toolset may offer a tool only in some states.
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
            if (
                tools
                and name in tools
                and callable(rule.call)
                and (problem := signature_mismatch(rule.call, tools[name]))
            ):
                raise InputError(f"{case.source.place(mock.path)}: {problem}")
