"""Walking an agent tree: sub-agents, AgentTools and workflow graphs."""

from collections.abc import Iterator

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import BaseNode


def root_of(app: App) -> BaseNode:
    assert app.root_agent is not None  # App refuses to be made without one
    return app.root_agent


def walk(app: App) -> Iterator[BaseNode]:
    seen: set[int] = set()
    waiting = [root_of(app)]
    while waiting:
        node = waiting.pop(0)
        if id(node) in seen:
            continue
        seen.add(id(node))
        yield node
        waiting += node._iter_static_children()
        waiting += [tool.agent for tool in getattr(node, "tools", ()) if isinstance(tool, AgentTool)]
        # A custom agent often keeps its helpers in fields of its own.
        waiting += [v for name, v in vars(node).items() if isinstance(v, BaseNode) and name != "parent_agent"]


def llm_agents(app: App) -> list[LlmAgent]:
    return [node for node in walk(app) if isinstance(node, LlmAgent)]


def toolsets(app: App) -> list[BaseToolset]:
    found = {id(tool): tool for agent in llm_agents(app) for tool in agent.tools if isinstance(tool, BaseToolset)}
    return list(found.values())
