"""Records and replays the tools that a toolset offers, so that a replay need not start an MCP or other server.

A recording holds the model replies and tool results that `--record` saved, so that `--replay` can run without them.
"""

import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.apps import App
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from adk_edd.adk.compat import invocation_of
from adk_edd.adk.events import declarations
from adk_edd.adk.kinds import find_if_imported, is_adk_instance, kind_of
from adk_edd.adk.tree import llm_agents, skill_tools
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.targets.local.recording.case_recording import CaseRecording, ReplayMiss

Declared = dict[str, dict[str, Any]]  # Stored declarations are indexed by toolset, and then by tool.


class RecordedTool(BaseTool):
    """A replacement for a toolset's tool in a replay. It has the recorded declaration and no implementation."""

    def __init__(self, name: str, stored: dict[str, Any]) -> None:
        self._declaration = types.FunctionDeclaration.model_validate_json(json.dumps(stored["declaration"]))
        self._instruction = stored.get("instruction")
        self._confirm = stored.get("confirm", False)
        self.recorded_kind = stored.get("kind", "function")
        # A user's function is declared again from its current code, so that the replay notices a change to it.
        if inspect.isfunction(function := find_if_imported(stored.get("function", ""))):
            self._declaration = (FunctionTool(function)._get_declaration() or self._declaration).model_copy(
                update={"name": name}
            )
        super().__init__(
            name=name,
            description=self._declaration.description or "",
            is_long_running=stored.get("long_running", False),
        )

    def _get_declaration(self) -> types.FunctionDeclaration:
        return self._declaration.model_copy(deep=True)

    async def process_llm_request(self, *, tool_context: ToolContext, llm_request: LlmRequest) -> None:
        await super().process_llm_request(tool_context=tool_context, llm_request=llm_request)
        if self._instruction and self._instruction not in str(llm_request.config.system_instruction):
            llm_request.append_instructions([self._instruction])

    async def check_require_confirmation(self, args: dict[str, Any], tool_context: ToolContext) -> bool:
        return bool(self._confirm)


class RecordedToolsets:
    """Lists an app's toolsets, either saving their declarations in `declared` or answering from it."""

    def __init__(self, app: App, declared: Declared, *, replaying: bool) -> None:
        self._declared, self._replaying = declared, replaying
        self._keys: dict[int, list[str]] = {}  # A toolset has one key for each agent that uses it.
        self._seen: set[tuple[str, str]] = set()
        for agent in llm_agents(app):
            for key, toolset in _toolsets(agent.name, agent.tools, declared, replaying):
                if replaying and key not in declared:
                    raise InputError(
                        str(ReplayMiss(f"the toolset {type(toolset).__name__} of {agent.name} is new or changed"))
                    )
                declared.setdefault(key, {})
                self._keys.setdefault(id(toolset), []).append(key)

    async def tools_of(
        self,
        toolset: BaseToolset,
        live: Callable[..., Any],
        context: Any = None,
        *,
        recorder: CaseRecording | None = None,
    ) -> list[BaseTool]:
        """Return a toolset's recorded tools in a replay. Otherwise call `live`, its real listing method, and record
        them.
        """
        keys = self._keys.get(id(toolset), [])
        if self._replaying and keys:
            declared = self._declared[key := keys[-1]]
            names = recorder.listing(key, list(declared)) if recorder else declared
            return [RecordedTool(name, declared[name]) for name in names]
        tools: list[BaseTool] = await live(context)
        for key in keys:
            for tool in tools:
                if (key, tool.name) not in self._seen and (stored := await _stored(tool, context)):
                    self._declared[key][tool.name] = stored
                self._seen.add((key, tool.name))
            if recorder:
                recorder.record_listing(key, [tool.name for tool in tools if tool.name in self._declared[key]])
        return tools


def _toolsets(owner: str, tools: list[Any], declared: Declared, replaying: bool) -> Iterator[tuple[str, BaseToolset]]:
    for number, toolset in enumerate((tool for tool in tools if isinstance(tool, BaseToolset)), 1):
        options = digest([toolset.tool_filter, toolset.tool_name_prefix])[:6]
        key = f"{owner} {number} {type(toolset).__name__} {options}"
        # Local skills are part of the prompt. They are loaded again, so that the replay notices a change to one.
        if (
            is_adk_instance(toolset, "SkillToolset")
            and not vars(toolset).get("_registry")
            and not (replaying and key in declared)
        ):
            declared.pop(key, None)
            yield from _toolsets(key, skill_tools(toolset), declared, replaying)
        else:
            yield key, toolset


async def _stored(tool: BaseTool, context: ReadonlyContext) -> dict[str, Any] | None:
    """Return the tool as the model sees it. An MCP tool, for example, wraps its description and adds to the prompt."""
    request = LlmRequest()
    await tool.process_llm_request(tool_context=ToolContext(invocation_of(context)), llm_request=request)
    if (declaration := next(iter(declarations(request.config.tools or ())), None)) is None:
        return None
    function = tool.func if type(tool) is FunctionTool else None
    stored = {
        "declaration": declaration.model_dump(mode="json", exclude_none=True),
        "function": inspect.isfunction(function) and f"{function.__module__}:{function.__qualname__}",
        "instruction": request.config.system_instruction,
        "confirm": getattr(tool, "_require_confirmation", False) is True,
        "long_running": tool.is_long_running,
        "kind": (kind := kind_of(tool)) != "function" and kind,
    }
    return {name: value for name, value in stored.items() if value}
