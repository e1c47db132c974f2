"""Classifies ADK's agents and tools, to decide which are safe to run in a test and which can be observed.

They are classified by class or function, and never by the name that a user gave them. A test fails when ADK gains a
class that is not listed here. Until it is, a new tool counts as an ordinary one and a new agent as remote, so that
nothing inside it is assumed to have been seen.
"""

import inspect
import sys
from functools import cache, reduce
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool

from adk_edd.adk.compat import BaseNode, FunctionNode, children
from adk_edd.model.case import HANDOVER
from adk_edd.model.trace import CallKind

# Everything that these agents do is visible through the Runner's events and our plugin.
LOCAL_AGENTS = frozenset({"BaseAgent", "LlmAgent", "LoopAgent", "ParallelAgent", "SequentialAgent"})
ANSWER_TOOLS = frozenset({"FinishTaskTool", "SetModelResponseTool"})  # These tools deliver the agent's result.
# These "plumbing" tools change nothing outside the session. A skill's script may, so RunSkillScriptTool is not here.
PLUMBING_TOOLS = frozenset(
    {
        "ListSkillsTool",
        "LoadArtifactsTool",
        "LoadSkillResourceTool",
        "LoadSkillTool",
        "SearchSkillsTool",
        "UnloadSkillTool",
    }
)
# These functions of ADK are plumbing too.
PLUMBING_FUNCTIONS = (
    "google.adk.tools.transfer_to_agent_tool:transfer_to_agent",
    "google.adk.tools.exit_loop_tool:exit_loop",
    "google.adk.tools.get_user_choice_tool:get_user_choice",
    "google.adk.tools.load_memory_tool:load_memory",
    "google.adk.tools._request_input_tool:_request_input_func",
)
# The model provider runs these tools itself, so there is no local code to intercept.
BUILT_IN_TOOLS = frozenset(
    {
        "BuiltInCodeExecutor",
        "EnterpriseWebSearchTool",
        "GoogleMapsGroundingTool",
        "GoogleSearchTool",
        "UrlContextTool",
        "VertexAiSearchTool",
    }
)
# The sub-agents behind these speak in the conversation itself, like any other.
SUB_AGENT_TOOLS = frozenset({"_SingleTurnAgentTool", "_TaskAgentTool"})


def find_if_imported(reference: str) -> Any:
    """Return the object at `module:name` if its module is imported already, or else None. Never import anything."""
    module, _, name = reference.partition(":")
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module))


def is_adk_class(kind: type) -> bool:
    """Return whether the class is defined by ADK."""
    return kind.__module__.startswith("google.adk.")


@cache
def adk_classes(kind: type) -> frozenset[str]:
    """Return the names of the ADK classes that a class is or extends.

    Names are used because several of those classes cannot be imported without an optional dependency.
    """
    return frozenset(base.__name__ for base in kind.__mro__ if is_adk_class(base))


def is_adk_instance(thing: object, *names: str) -> bool:
    """Return whether the object is an instance of an ADK class with one of these names."""
    kind: type = type(thing)
    return not adk_classes(kind).isdisjoint(names)


@cache
def remote_class(kind: type) -> type | None:
    """Return the ADK base class that makes an agent run out of sight, on a server or in another framework, if any."""
    bases = (base for base in kind.__mro__ if is_adk_class(base) and issubclass(base, BaseAgent))
    return next((base for base in bases if base.__name__ not in LOCAL_AGENTS), None)


def is_step(node: BaseNode) -> bool:
    """Return whether the node is workflow code or a workflow, rather than an agent, a tool or a join."""
    if is_adk_instance(node, "_ToolNode"):
        return bool(node.name != vars(node)["tool"].name)
    return (
        type(node) is not BaseNode
        and not isinstance(node, BaseAgent)
        and not is_adk_instance(node, "_ParallelWorker", "JoinNode")
    )


def needs_confirmation(node: Any) -> bool:
    """Return whether this is a function node that needs confirmation, so that only its function may be mocked."""
    if not (isinstance(node, FunctionNode) and getattr(node, "require_confirmation", False)):
        return False
    return not (inspect.isgeneratorfunction(node._unwrapped_func) or inspect.isasyncgenfunction(node._unwrapped_func))


def is_handover(tool: BaseTool) -> bool:
    """Return whether this is ADK's tool for transferring the conversation to another agent."""
    return tool.name == HANDOVER and kind_of(tool) == "plumbing"


def kind_of(tool: BaseTool) -> CallKind:
    """Classify a tool as "function", "plumbing" or "answer".

    A "function" may have side effects, "plumbing" only routes the conversation or reads the session, and an "answer"
    tool delivers the agent's result.
    """
    if (recorded := getattr(tool, "recorded_kind", None)) is not None:
        return recorded  # type: ignore[no-any-return]
    if not type(tool).run_async.__module__.startswith("google.adk."):  # A user's subclass may do anything.
        return "function"
    if isinstance(tool, AgentTool) or (is_adk_instance(tool, "NodeTool") and _holds_agents(vars(tool)["node"])):
        return "plumbing"
    if is_adk_instance(tool, *ANSWER_TOOLS):
        return "answer"
    is_adk_function = isinstance(tool, FunctionTool) and any(
        tool.func is find_if_imported(name) for name in PLUMBING_FUNCTIONS
    )
    return "plumbing" if is_adk_function or is_adk_instance(tool, *PLUMBING_TOOLS) else "function"


def _holds_agents(node: BaseNode) -> bool:
    """Return whether a node is or contains an agent. A workflow with none is treated as an ordinary function."""
    return isinstance(node, BaseAgent) or any(map(_holds_agents, children(node)))
