"""A self-test, made before a run, that mocks really keep real tools from running on the installed version of ADK.

Mocking relies on hooks into ADK's internals, and a new release could silently stop calling one. So a small built-in
agent calls a harmless, mocked tool of each kind through ADK's Runner. Every mock must answer, and no real tool may run.
A `Probe` is the object that applies one case's mocks and records which of them answered.
"""

from collections.abc import AsyncGenerator
from typing import Any

from google.adk import __version__ as adk_version
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool
from google.genai import types

from adk_edd.adk.compat import HAS_WORKFLOWS, Workflow
from adk_edd.model.case import Case, Criteria, Mock, MockRule, Turn
from adk_edd.model.request import Request
from adk_edd.support.call_limit import not_counted
from adk_edd.support.errors import InputError, describe_error
from adk_edd.targets.local.conversation import LocalConversation
from adk_edd.targets.local.interception.plugin import EvalPlugin
from adk_edd.targets.local.overrides import AgentOverrides
from adk_edd.targets.local.probe import Probe

_TOOLS = ("function_tool", "tool_class", "tool_in_a_toolset", "tool_in_an_agent_tool")
_NODES = ("workflow_node",)


async def verify_mocking_works(request: Request, *, with_nodes: bool) -> None:
    """Raise InputError unless a mock takes the place of each kind of tool. The hooks must be on already."""
    ran: list[str] = []
    trials: list[tuple[Any, tuple[str, ...]]] = [(_agent_with_every_kind_of_tool(ran), _TOOLS)]
    if with_nodes and HAS_WORKFLOWS:
        trials.append((_workflow(ran), _NODES))
    for root, names in trials:
        try:
            mocked, error = await _run_with_mocks(root, names, Request(tool_threads=request.tool_threads))
        except Exception as failure:
            mocked, error = set(), describe_error(failure)
        if ran:
            raise _unsafe(f"the real body of a mocked {ran[0].replace('_', ' ')} ran")
        if unproven := [name for name in names if name not in mocked]:
            raise _unsafe(f"the mock of a {unproven[0].replace('_', ' ')} was not used ({error or 'no call came'})")


def _unsafe(what_happened: str) -> InputError:
    return InputError(
        f"adk-edd cannot keep real tools from running on google-adk {adk_version}: in a trial with a harmless tool of "
        f"our own, {what_happened}. Your agent was not run. Upgrade adk-edd, or install a google-adk that it supports."
    )


async def _run_with_mocks(root: Any, names: tuple[str, ...], request: Request) -> tuple[set[str], str | None]:
    """Return the names whose mocks answered, and the error that ended the conversation, if any."""
    mocks = {name: Mock([MockRule.model_construct(returns={"mocked": True})]) for name in names}
    app = App(name="adk_edd_guard_proof", root_agent=root, plugins=[EvalPlugin()])
    case = Case("adk-edd", "guard_proof", [Turn("Call every tool.")], Criteria(), mocks=mocks)
    probe = Probe(case, request, AgentOverrides(app, request), known=frozenset({*names, "inner_agent"}))
    with not_counted():
        trace = await LocalConversation(app, probe).run()
    return {name for name, _ in probe.mock_uses}, trace.error


class _CallsEveryTool(BaseLlm):
    """A fake model that calls each tool that it is offered once, and then answers."""

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        if any(part.function_response for content in llm_request.contents for part in content.parts or ()):
            parts = [types.Part(text="Done.")]
        else:
            parts = [
                types.Part.from_function_call(name=name, args={"request": "Go."} if isinstance(tool, AgentTool) else {})
                for name, tool in llm_request.tools_dict.items()
            ]
        usage = types.GenerateContentResponseUsageMetadata(prompt_token_count=0, candidates_token_count=0)
        yield LlmResponse(content=types.Content(role="model", parts=parts), usage_metadata=usage)


def _agent_with_every_kind_of_tool(ran: list[str]) -> LlmAgent:
    def function_tool() -> None:
        """Does nothing."""
        ran.append("function_tool")

    async def tool_in_a_toolset() -> None:
        """Does nothing."""
        ran.append("tool_in_a_toolset")

    def tool_in_an_agent_tool() -> None:
        """Does nothing."""
        ran.append("tool_in_an_agent_tool")

    class ToolClass(BaseTool):
        def _get_declaration(self) -> types.FunctionDeclaration:
            return types.FunctionDeclaration(name=self.name)

        async def run_async(self, **_: Any) -> None:
            ran.append("tool_class")

    class Toolset(BaseToolset):
        async def get_tools(self, readonly_context: Any = None) -> list[BaseTool]:
            return [FunctionTool(tool_in_a_toolset)]

    model = _CallsEveryTool(model="adk-edd-guard-proof")
    inner = LlmAgent(name="inner_agent", model=model, tools=[tool_in_an_agent_tool])
    tool_class = ToolClass(name="tool_class", description="Does nothing.")
    tools: list[Any] = [function_tool, tool_class, Toolset(), AgentTool(inner, include_plugins=False)]
    return LlmAgent(name="guard_proof", model=model, tools=tools)


def _workflow(ran: list[str]) -> Any:
    def workflow_node() -> None:
        ran.append("workflow_node")

    return Workflow(name="guard_proof", edges=[("START", workflow_node)])
