"""Plants a `Fault` in the agent during a test case, for `mutate --agent`. The agent's objects are not modified.

Prompts and callbacks are changed as they are read, and tools are changed in each request to the model. A `Probe` holds
the settings and observations of the test case that is running.
"""

import inspect
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.models.llm_request import LlmRequest
from google.genai import types

from adk_edd.model.fault import Fault, PromptEdit
from adk_edd.model.trace import Trace
from adk_edd.targets.local.inspection.breakable import (
    AGENT_CALLBACKS,
    LLM_CALLBACKS,
    PROMPT_FIELDS,
    callback_name,
    callbacks_in,
)
from adk_edd.targets.local.interception.hooks import hook_field
from adk_edd.targets.local.overrides import FIELDS
from adk_edd.targets.local.probe import Probe


def watch_fields() -> None:
    """Hook the attributes of agents that an override or a fault may change."""
    for field in AGENT_CALLBACKS:
        hook_field(BaseAgent, field, _read)
    for field in {*FIELDS, *PROMPT_FIELDS, *LLM_CALLBACKS}:
        hook_field(LlmAgent, field, _read)


def _read(probe: Probe, agent: Any, field: str) -> Any:
    value = probe.variant.read(agent, field, probe.original_instructions) if field in FIELDS else vars(agent)[field]
    edit, callback = probe.variant.fault.prompt_edit, probe.variant.fault.removed_callback
    if edit and (edit.prompt.agent, edit.prompt.field) == (agent.name, field):
        return _edited(value, edit)
    if callback and (callback.agent, callback.field) == (agent.name, field):
        return [kept for kept in callbacks_in(value) if callback_name(kept) != callback.name] or None
    return value


def _edited(instruction: Any, edit: PromptEdit) -> Any:
    if not callable(instruction):
        return edit.apply(instruction) if isinstance(instruction, str) else instruction

    async def provide(context: Any) -> str:
        text = instruction(context)
        return edit.apply(await text if inspect.isawaitable(text) else text)

    return provide


def break_tools(fault: Fault, request: LlmRequest) -> None:
    """Remove the fault's tool from a request to the model, or blank its description."""
    if not (fault.removed_tool or fault.undescribed_tool):
        return
    request.tools_dict.pop(fault.removed_tool or "", None)
    tools = []
    for tool in request.config.tools or ():
        if isinstance(tool, types.Tool) and tool.function_declarations:
            # These are copies, because a tool may give the same declaration to every request.
            declared = [
                found.model_copy(update={"description": ""}) if found.name == fault.undescribed_tool else found
                for found in tool.function_declarations
                if found.name != fault.removed_tool
            ]
            changed = tool.model_copy(update={"function_declarations": declared or None})
            tools += [changed] if changed != types.Tool() else []  # Providers refuse an empty entry.
        else:
            tools.append(tool)  # type: ignore[arg-type]
    request.config.tools = [*tools] or None


def answer_for_removed_tool(fault: Fault, tool: str) -> dict[str, Any] | None:
    """Return an error for a call of the removed tool, or None for any other tool.

    A model may call it although it is not offered. ADK could then crash, which even the weakest suite would notice.
    """
    return {"error": f"There is no tool named {tool}."} if tool == fault.removed_tool else None


def forget_removed_tool(fault: Fault, trace: Trace) -> None:
    """Drop the calls of the removed tool that reached nothing, so that they cannot satisfy a check that expects one."""
    for turn in trace.turns:
        turn.tool_calls = [call for call in turn.tool_calls if call.name != fault.removed_tool or call.body]
