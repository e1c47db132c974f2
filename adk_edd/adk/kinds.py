"""What each of ADK's agents and tools is to us, by identity and never by name.

A test fails when ADK gains a class that is not here. Until it is sorted, a new tool is an ordinary
one, and a new agent is remote, so that nothing inside it is taken as seen.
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

# All that these do comes through the Runner's events and our plugin.
LOCAL_AGENTS = frozenset({"BaseAgent", "LlmAgent", "LoopAgent", "ParallelAgent", "SequentialAgent"})
ANSWER_TOOLS = frozenset({"FinishTaskTool", "SetModelResponseTool"})
# These change nothing outside the case's session. A skill's script may, so RunSkillScriptTool is not here.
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
PLUMBING_FUNCTIONS = (
    "google.adk.tools.transfer_to_agent_tool:transfer_to_agent",
    "google.adk.tools.exit_loop_tool:exit_loop",
    "google.adk.tools.get_user_choice_tool:get_user_choice",
    "google.adk.tools.load_memory_tool:load_memory",
    "google.adk.tools._request_input_tool:_request_input_func",
)
# The model runs these itself, so they have no body here.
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


def loaded(reference: str) -> Any:
    """The object at `module:name` if its module is loaded already. If it is not, nothing can be that object."""
    module, _, name = reference.partition(":")
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module))


def is_adks(kind: type) -> bool:
    return kind.__module__.startswith("google.adk.")


@cache
def adk_classes(kind: type) -> frozenset[str]:
    """The names of the classes of ADK's that it is or extends. Several cannot be imported without an extra."""
    return frozenset(base.__name__ for base in kind.__mro__ if is_adks(base))


def is_a(thing: object, *names: str) -> bool:
    kind: type = type(thing)
    return not adk_classes(kind).isdisjoint(names)


@cache
def remote_class(kind: type) -> type | None:
    """The class by which an agent works where we cannot look: on a server, or in another framework."""
    bases = (base for base in kind.__mro__ if is_adks(base) and issubclass(base, BaseAgent))
    return next((base for base in bases if base.__name__ not in LOCAL_AGENTS), None)


def is_step(node: BaseNode) -> bool:
    """Whether the node is a workflow's own code or a workflow, rather than an agent, a tool or a junction."""
    if is_a(node, "_ToolNode"):
        return bool(node.name != vars(node)["tool"].name)
    return (
        type(node) is not BaseNode and not isinstance(node, BaseAgent) and not is_a(node, "_ParallelWorker", "JoinNode")
    )


def asks_first(node: Any) -> bool:
    """Whether it is a function node that must be confirmed, so that only its function may be replaced."""
    if not (isinstance(node, FunctionNode) and getattr(node, "require_confirmation", False)):
        return False
    return not (inspect.isgeneratorfunction(node._unwrapped_func) or inspect.isasyncgenfunction(node._unwrapped_func))


def is_handover(tool: BaseTool) -> bool:
    return tool.name == HANDOVER and kind_of(tool) == "plumbing"


def kind_of(tool: BaseTool) -> CallKind:
    if (recorded := getattr(tool, "recorded_kind", None)) is not None:
        return recorded  # type: ignore[no-any-return]
    if not type(tool).run_async.__module__.startswith("google.adk."):  # a subclass may do anything
        return "function"
    if isinstance(tool, AgentTool) or (is_a(tool, "NodeTool") and _holds_agents(vars(tool)["node"])):
        return "plumbing"
    if is_a(tool, *ANSWER_TOOLS):
        return "answer"
    own_function = isinstance(tool, FunctionTool) and any(tool.func is loaded(name) for name in PLUMBING_FUNCTIONS)
    return "plumbing" if own_function or is_a(tool, *PLUMBING_TOOLS) else "function"


def _holds_agents(node: BaseNode) -> bool:
    """A workflow with no agent in it is a function, and may change the world as one does."""
    return isinstance(node, BaseAgent) or any(map(_holds_agents, children(node)))
