"""Lists the prompts, tools, callbacks and plugins of an app in which `mutate --agent` can plant a fault."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App

from adk_edd.adk import kinds, tree
from adk_edd.model.fault import BreakableParts, Callback, Prompt
from adk_edd.model.profile import AgentProfile
from adk_edd.targets.local.overrides import AgentOverrides

PROMPT_FIELDS = ("global_instruction", "static_instruction", "instruction")
AGENT_CALLBACKS = ("before_agent_callback", "after_agent_callback")
# `on_model_error_callback` is left out. A model's failure is always an `error`, so no case could notice its removal.
LLM_CALLBACKS = (
    "before_model_callback",
    "after_model_callback",
    "before_tool_callback",
    "after_tool_callback",
    "on_tool_error_callback",
)


def breakable_parts(app: App, overrides: AgentOverrides, profile: AgentProfile) -> BreakableParts:
    """Return the parts of the app's agents, as they are with `--prompt` applied."""
    prompts = (prompt for agent in tree.llm_agents(app) for prompt in _prompts(overrides.of(agent), profile))
    callbacks = (
        Callback(node.name, field, callback_name(callback))
        for node in tree.walk(app)
        for field in (*AGENT_CALLBACKS, *LLM_CALLBACKS)
        for callback in callbacks_in(getattr(node, field, None))
    )
    offered = (tool for tool in profile.tools.values() if tool.agent in profile.instructions)
    # Of the tools that reach nothing outside the agent, only an agent that is used as a tool is the user's own.
    tools = [tool for tool in offered if not tool.plumbing or tool.name in profile.agents]
    return BreakableParts(
        prompts=list(dict.fromkeys(prompts)),  # A workflow holds an agent and its copy.
        callbacks=list(dict.fromkeys(callbacks)),
        plugins=[plugin.name for plugin in app.plugins if not kinds.is_adk_class(type(plugin))],
        tools={tool.name: tool.description for tool in tools},
        tool_owners={tool.name: {tool.agent, *_may_be_offered(app, tool.name)} for tool in tools},
    )


def _may_be_offered(app: App, tool: str) -> Iterator[str]:
    """Yield the agents that list this tool, or a toolset that could hold it. The profile names only the first."""
    for agent in tree.llm_agents(app):
        names = {getattr(entry, "name", None) or getattr(entry, "__name__", None) for entry in agent.tools}
        if tool in names or any(tree.toolsets_in(agent.tools)):
            yield agent.name


def callbacks_in(value: Any) -> list[Any]:
    """Return the callbacks in an agent's attribute, which holds none, one or a list."""
    return value if isinstance(value, list) else [value] if value else []


def callback_name(callback: Any) -> str:
    """Return the name of a callback's function, or else of its class."""
    if isinstance(callback, partial):
        return callback_name(callback.func)
    return str(getattr(callback, "__name__", type(callback).__name__))


def _prompts(agent: LlmAgent, profile: AgentProfile) -> Iterator[Prompt]:
    for field in PROMPT_FIELDS:
        if isinstance(text := getattr(agent, field, None), str) and text.strip():
            yield Prompt(agent.name, field, text)
    if callable(agent.instruction) and (computed := profile.instructions.get(agent.name)):
        static = agent.static_instruction if isinstance(agent.static_instruction, str) else ""
        text = computed.removeprefix(f"{static}\n") if static else computed  # The profile joins the two.
        yield Prompt(agent.name, "instruction", text, is_computed=True)
