"""Listing an agent's tools and instructions, with no model call."""

import asyncio
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.apps import App
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool

from adk_edd.adk.tool_calls import is_plumbing
from adk_edd.adk.tracing import schema_of
from adk_edd.adk.tree import root_of, walk
from adk_edd.core.errors import InputError, describe
from adk_edd.core.jsonable import jsonable
from adk_edd.core.profile import AgentProfile, ToolProfile

_LISTING_SECONDS = 60


async def take_inventory(app: App, state: dict[str, Any]) -> AgentProfile:
    """A toolset or an instruction may depend on the session, so it is asked with a case's `state`."""
    profile = AgentProfile(root_of(app).name)
    plugin_handles_errors = any(
        type(plugin).on_tool_error_callback is not BasePlugin.on_tool_error_callback for plugin in app.plugins
    )
    for node in walk(app):
        tools = [node.tool] if isinstance(getattr(node, "tool", None), BaseTool) else []  # type: ignore[attr-defined]
        if isinstance(node, LlmAgent):
            context = _context(app, node, state)
            profile.instructions[node.name] = await _instruction(node, context)
            for entry in node.tools:
                tools += await _tools_of(entry, context)
        handled = plugin_handles_errors or bool(getattr(node, "on_tool_error_callback", None))
        for tool in tools:
            try:
                declaration = tool._get_declaration()
            except Exception as error:
                raise InputError(f"ADK cannot declare the tool {tool.name}: {describe(error)}") from None
            if declaration is not None:  # else it runs inside the model, like google_search
                schema = jsonable(schema_of(declaration))
                found = ToolProfile(tool.name, node.name, tool.description or "", schema, is_plumbing(tool), handled)
                profile.tools.setdefault(tool.name, found)
    return profile


def _context(app: App, agent: BaseAgent, state: dict[str, Any]) -> ReadonlyContext:
    session = Session(id="inventory", app_name=app.name, user_id="test_user_id", state=dict(state))
    return ReadonlyContext(
        InvocationContext(
            session_service=InMemorySessionService(), invocation_id="inventory", agent=agent, session=session
        )
    )


async def _instruction(agent: LlmAgent, context: ReadonlyContext) -> str | None:
    try:
        text, _ = await agent.canonical_instruction(context)
    except Exception:
        return None
    static = agent.static_instruction if isinstance(agent.static_instruction, str) else ""
    return "\n".join(filter(None, (static, text)))


async def _tools_of(entry: Any, context: ReadonlyContext) -> list[BaseTool]:
    if isinstance(entry, BaseTool):
        return [entry]
    if not isinstance(entry, BaseToolset):
        return [FunctionTool(entry)]
    try:
        async with asyncio.timeout(_LISTING_SECONDS):
            return await entry.get_tools_with_prefix(context)
    except Exception as error:
        raise InputError(
            f"the toolset {type(entry).__name__} of the agent '{context.agent_name}' won't load: {describe(error)}"
        ) from None
