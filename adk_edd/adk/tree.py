"""Finds all the agents, tools, toolsets and models of an ADK app without running it.

It follows sub-agents, tools that hold agents, workflow graphs, and references in the user's code.
"""

import contextlib
import inspect
import sysconfig
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models.base_llm import BaseLlm
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset

from adk_edd.adk import kinds
from adk_edd.adk.compat import BaseNode, Workflow, children
from adk_edd.support.errors import InputError, suggest

# Code that uses one of these names may start an agent or a tool that no field lists. This only affects what is known
# before the run, because everything that runs is intercepted anyway.
_AGENT_STARTING_NAMES = frozenset(
    {"run_node", "run_async", "run_debug", "Runner", "InMemoryRunner", "append_tools", "tools_dict"}
)
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def root_of(app: App) -> BaseNode:
    """Return the app's root agent or workflow."""
    assert app.root_agent is not None  # An App cannot be created without one.
    return app.root_agent


def walk(app: App) -> Iterator[BaseNode]:
    """Yield every agent and workflow node of the app once, starting with the root."""
    seen: set[int] = set()
    waiting = [root_of(app)]
    while waiting:
        node = waiting.pop(0)
        if id(node) in seen:
            continue
        seen.add(id(node))
        yield node
        waiting += children(node)
        # A custom agent often keeps the agents that it runs in extra fields.
        held = [value for name, value in vars(node).items() if name != "parent_agent"]
        waiting += [found for value in (*held, *_started_by(node)) for found in _nodes_in(value)]


def llm_agents(app: App) -> list[LlmAgent]:
    """Return all the LlmAgents of the app."""
    return [node for node in walk(app) if isinstance(node, LlmAgent)]


def agent_named(app: App, name: str) -> LlmAgent:
    """Return the LlmAgent of this name, or the root if `name` is empty. Raise InputError if there is none."""
    agents, name = llm_agents(app), name or root_of(app).name
    if found := next((agent for agent in agents if agent.name == name), None):
        return found
    raise no_such_agent(name, agents)


def no_such_agent(name: str, agents: list[LlmAgent]) -> InputError:
    """Return the error for an unknown agent name, with a suggestion."""
    return InputError(f"there is no agent '{name}' with an instruction. {suggest(name, {a.name for a in agents})}")


def toolsets(app: App) -> list[BaseToolset]:
    """Return every toolset that the app's agents use, each once."""
    found = {id(toolset): toolset for agent in llm_agents(app) for toolset in toolsets_in(agent.tools)}
    return list(found.values())


def toolsets_in(tools: list[Any]) -> Iterator[BaseToolset]:
    """Yield the toolsets in a list of tools, including those that come with skills."""
    for toolset in (tool for tool in tools if isinstance(tool, BaseToolset)):
        yield toolset
        yield from toolsets_in(skill_tools(toolset))


def skill_tools(toolset: BaseToolset) -> list[Any]:
    """Return the tools and toolsets that a skill toolset offers once a skill is loaded."""
    if not kinds.is_adk_instance(toolset, "SkillToolset"):
        return []
    return [*vars(toolset)["_provided_tools_by_name"].values(), *vars(toolset)["_provided_toolsets"]]


def held_tools(app: App) -> list[BaseTool]:
    """Return the tools that the app's nodes hold or refer to, which their code may run without a model's call."""
    values = (value for node in walk(app) for value in (*vars(node).values(), *_started_by(node)))
    held = (item for value in values for item in (value if type(value) is list else [value]))
    return [tool for tool in held if issubclass(type(tool), BaseTool)]


def other_models(app: App) -> list[BaseLlm]:
    """Return the models that ADK calls outside any agent: the summarizer's, and those that tools hold."""
    summarizer = getattr(app.events_compaction_config, "summarizer", None)
    holders = [summarizer, *(tool for agent in llm_agents(app) for tool in agent.tools if isinstance(tool, BaseTool))]
    return [value for holder in filter(None, holders) for value in vars(holder).values() if isinstance(value, BaseLlm)]


def is_open_ended(app: App) -> bool:
    """Return whether agents or tools may appear at run time that could not be found before it."""
    changing = any(not kinds.is_adk_class(type(toolset)) or callable(toolset.tool_filter) for toolset in toolsets(app))
    return changing or any(_starts_agents(function) for node in walk(app) for function in _functions_of(node))


def _nodes_in(value: Any, depth: int = 2) -> Iterator[BaseNode]:
    # Only the type is inspected, because any other access to a lazy proxy would run its code.
    if issubclass(kind := type(value), BaseNode):
        yield value
    elif issubclass(kind, AgentTool):
        yield value.agent
    elif kinds.is_adk_instance(value, "NodeTool") and isinstance(value.node, Workflow):
        yield value.node
    elif kinds.is_adk_instance(value, "Runner"):
        yield value.agent
    elif issubclass(kind, BaseToolset) and depth:
        yield from _nodes_in(skill_tools(value), depth)
    elif kind in (list, tuple, dict) and depth:
        for item in value.values() if kind is dict else value:
            yield from _nodes_in(item, depth - 1)


def _started_by(node: BaseNode) -> Iterator[Any]:
    for function in filter(_starts_agents, _functions_of(node)):
        yield from (value for reached in _reached_from(function) for value in _referred_to(reached))


def _functions_of(node: BaseNode) -> Iterator[FunctionType]:
    """Return the user's code that the node runs: its function, its class's methods, its tools and its callbacks."""
    values = [*vars(node).values(), *(node.__pydantic_private__ or {}).values()]
    values += [item for value in values if type(value) is list for item in value]
    tools = [value for value in values if issubclass(type(value), BaseTool)]
    values += [vars(tool).get("func") for tool in tools]
    user_classes = (kind for owner in (node, *tools) for kind in type(owner).__mro__ if not kinds.is_adk_class(kind))
    values += [member for kind in user_classes for member in vars(kind).values()]
    return filter(None, map(_users_function, values))


def _users_function(value: Any) -> FunctionType | None:
    if type(value) not in (FunctionType, MethodType):
        return None
    function = inspect.unwrap(getattr(value, "__func__", value))
    is_user_code = isinstance(function, FunctionType) and not function.__code__.co_filename.startswith(_LIBRARIES)
    return function if is_user_code else None


def _starts_agents(function: FunctionType) -> bool:
    return any(not _AGENT_STARTING_NAMES.isdisjoint(_names(reached.__code__)) for reached in _reached_from(function))


def _reached_from(function: FunctionType) -> list[FunctionType]:
    found = [function]
    for known in found:
        found += {*filter(None, map(_users_function, _referred_to(known)))} - {*found}
    return found


def _referred_to(function: FunctionType) -> list[Any]:
    names = sorted(_names(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The closure's cell may still be empty.
            values.append(cell.cell_contents)
    modules = [vars(value) for value in values if type(value) is ModuleType]
    return values + [module[name] for module in modules for name in names if name in module]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
