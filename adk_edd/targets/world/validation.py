"""Validating a case's world against the agent's tools, before any model call.

A world is a class of the user's whose methods are the bodies of the tools that they are named after. A method with a
misspelled name would never be called, and the real tool might run in its place.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.support.errors import CannotJudge, InputError
from adk_edd.support.spelling import likely_meant
from adk_edd.targets.world.instance import World, tool_method, world_class, world_name


async def validate_worlds(cases: Iterable[Case], profile: AgentProfile) -> None:
    """Raise `InputError` if a world cannot be loaded, or if its arguments or its methods do not fit."""
    validated: set[Any] = set()
    for case in (case for case in cases if case.world):
        try:
            _validate_arguments(kind := world_class(case), case)
            if kind not in validated:
                validated.add(kind)
                await _validate_methods(kind, case, profile)
        except InputError as error:
            raise InputError(f"{case.place}: {error}") from None


def _validate_arguments(kind: Callable[..., Any], case: Case) -> None:
    try:
        inspect.signature(kind).bind(**case.world_args)
    except TypeError as error:
        raise InputError(f"`world_args` do not fit {world_name(case)}{inspect.signature(kind)}: {error}") from None


async def _validate_methods(kind: Any, case: Case, profile: AgentProfile) -> None:
    name = world_name(case)
    try:
        world = await World.build(case)
    except CannotJudge:  # Each attempt will report this as an error. The class alone still shows the methods' names.
        world = None
    defined = world.method_names() if world else [method for method in dir(kind) if tool_method(kind, method)]
    bodies = {tool: body for tool in profile.names if (body := world.method(tool) if world else tool in defined)}
    for method in (method for method in defined if method not in bodies and method not in case.intended_names):
        if meant := profile.renamed.get(method) or likely_meant(method, profile.names - bodies.keys()):
            raise InputError(
                f"the world {name} has the method '{method}', and the agent has no such tool. Did you mean '{meant}'? "
                "If it is a helper, start its name with _."
            )
    if world and not bodies and not profile.open_ended:
        raise InputError(f"no method of the world {name} is named like a tool: {', '.join(sorted(profile.names))}")
    for tool, body in bodies.items():
        if profile.others.get(tool) == "built_in" and tool in defined:
            raise InputError(f"{tool} runs inside the model, so the world {name} cannot answer for it")
        if callable(body) and tool in profile.tools and (problems := _mismatches(body, profile.tools[tool])):
            arguments = ", ".join(profile.tools[tool].schema.get("properties", {}))
            raise InputError(f"{name}.{tool} does not fit the tool {tool}({arguments}): {'; '.join(problems)}")


def _mismatches(method: Callable[..., Any], tool: ToolProfile) -> list[str]:
    """Describe each way in which a call that the tool allows would not fit the method."""
    if not tool.schema:  # The tool declares nothing about its arguments.
        return []
    declared, required = tool.schema.get("properties", {}), tool.schema.get("required", ())
    parameters = inspect.signature(method).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    problems = [f"it lacks '{name}'" for name in declared if name not in named and not takes_any]
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in (*required, "tool_context"):
            problems.append(f"'{name}' needs a default" if name in declared else f"the tool has no '{name}'")
    return problems
