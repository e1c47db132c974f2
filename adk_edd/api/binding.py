"""Which tool a mock function stands in for, and whether it fits."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from adk_edd.core.case import Mock, MockRule
from adk_edd.core.errors import suggest
from adk_edd.core.node import Node
from adk_edd.core.profile import ToolProfile
from adk_edd.core.values import read
from adk_edd.core.written import Mocks
from adk_edd.suite.mocks import mocks_of

_SCENARIO = re.compile(r"(?<=.)_(returns|raises|fails)(_.*)?$")
_JSON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}


def bind(functions: Node, tools: Mapping[str, ToolProfile] | None) -> dict[str, Mock]:
    """A list of functions, or a mapping by tool as in a suite. With no `tools`, the mocks are the tools."""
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
        mocks[tool] = Mock([MockRule(call=item.value)], item.path)
    return mocks


def _tool_of(name: str, tools: Mapping[str, ToolProfile] | None, item: Node) -> str:
    rest = name.removeprefix("mock_")
    if tools is None:
        return name if rest == name else _SCENARIO.sub("", rest)
    fitting = [tool for tool in tools if tool == name or f"{rest}_".startswith(f"{tool}_")]
    if not fitting:
        item.fail(f"the mock {name} names no tool of the agent. {suggest(_SCENARIO.sub('', rest), tools)}")
    return max(fitting, key=len)


def misfit(function: Callable[..., Any], tool: ToolProfile) -> str | None:
    """How the function's signature differs from the tool's. A mock that drifts tests a tool that does not exist."""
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
        own = _JSON_TYPES.get(annotation if isinstance(annotation, str) else getattr(annotation, "__name__", ""))
        real = declared[name].get("type")
        if own and isinstance(real, str) and own != real.lower():
            problems.append(f"'{name}' is {own} in the mock and {real.lower()} in the tool")
    if not problems:
        return None
    label = getattr(function, "__name__", "function")
    return f"the signature of the mock {label} differs from {tool.name}({', '.join(declared)}): {'; '.join(problems)}"
