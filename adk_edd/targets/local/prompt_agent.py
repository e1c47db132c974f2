"""Builds an ADK agent from a system prompt alone, so that a prompt can be tested without any agent code.

A mock is a test case's replacement for a tool. `PROBE` holds the test case that is running.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from adk_edd.adk.loading import as_app
from adk_edd.model.case import Case
from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.references import call_user_function, resolve_function
from adk_edd.targets.local.probe import PROBE

NAME = "agent"  # This is the name of the agent and of its app.


def prompt_app(prompt: str, tools: Sequence[Any]) -> App:
    """Return an App with one agent that has this instruction and these tools."""
    try:
        return as_app(LlmAgent(name=NAME, instruction=prompt, tools=list(tools)), NAME)
    except ValueError as error:
        raise InputError(f"`tools` must hold functions, ADK tools or toolsets: {describe_error(error)}") from None


def offer_mocks_as_tools(app: App, cases: Sequence[Case]) -> None:
    """Give the agent a tool for each mock function in the cases. The function's signature declares the tool."""
    assert isinstance(app.root_agent, LlmAgent)
    by_name: dict[str, dict[int, BaseTool]] = {}
    for case in cases:
        for tool in _tools_of(case):
            by_name.setdefault(tool.name, {})[id(case)] = tool
    app.root_agent.tools += [_CaseTool(by_name[name]) for name in sorted(by_name)]


class _CaseTool(BaseTool):
    """A tool that is offered only in the cases that mock it, so that no result depends on which other cases run."""

    def __init__(self, by_case: dict[int, BaseTool]) -> None:
        self._by_case, self._first = by_case, next(iter(by_case.values()))
        super().__init__(name=self._first.name, description=self._first.description)

    def _get_declaration(self) -> types.FunctionDeclaration | None:
        return self._first._get_declaration()

    async def process_llm_request(self, *, tool_context: ToolContext, llm_request: LlmRequest) -> None:
        if (probe := PROBE.get()) and (tool := self._by_case.get(id(probe.case))):
            await tool.process_llm_request(tool_context=tool_context, llm_request=llm_request)


def _tools_of(case: Case) -> list[BaseTool]:
    tools: list[BaseTool] = []
    for name, mock in case.mocks.items():
        function = next((rule.call for rule in mock.rules if rule.call is not None), None)
        if function is None:
            raise InputError(
                f"{case.place}: with only a prompt, the mock of '{name}' must be a function, "
                "whose signature declares the tool. Or give the real tool in `tools`."
            )
        tools.append(FunctionTool(_renamed(resolve_function(function, case.source.folder), name)))
    return tools


def _renamed(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Wrap a mock under the tool's name. A name like `mock_x_returns_shipped` would reveal the answer to the model."""

    @functools.wraps(function)
    async def tool(**args: Any) -> Any:
        return await call_user_function(function, **args)

    tool.__name__ = tool.__qualname__ = name
    return tool
