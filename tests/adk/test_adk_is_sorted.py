"""All that ADK has is traced, harmless, or a gap. When ADK gains something, a test here fails until it is sorted."""

import ast
from functools import cache
from pathlib import Path

import google.adk
import pytest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from adk_edd.adk import built_in_tools, events, kinds
from adk_edd.adk.events import (
    BROKEN_CALL_REASONS,
    FILTERED_REASONS,
    INCOMPLETE_REPLY_REASONS,
    PROVIDER_FAULT_REASONS,
    UNEXPLAINED_REASONS,
)

# Each is a tool: it can be mocked and recorded, and does not run where no real one may.
REMOTE_AGENTS = "AntigravityAgent LangGraphAgent ManagedAgent RemoteA2aAgent"
# Traced by name with their output, and can be mocked.
STEPS = "BaseNode ClassifierNode FunctionNode Node"
HOLDERS = "JoinNode Workflow _ParallelWorker _ToolNode"
RUN_AGENTS = "AgentTool GoogleSearchAgentTool NodeTool"
# They only add to the prompt.
NEVER_CALLED = "ExampleTool PreloadMemoryTool"
# Plumbing only when their function is ADK's own.
BY_THEIR_FUNCTION = "FunctionTool LoadMemoryTool LongRunningFunctionTool TransferToAgentTool"
ORDINARY_TOOLS = """
AuthenticatedFunctionTool BaseAuthenticatedTool BaseRetrievalTool BaseTool BigQueryTool BigtableParameterizedViewTool
ComputerUseTool CrewaiTool DiscoveryEngineSearchTool EditFileTool ExecuteBashTool ExecuteTool FilesRetrieval
GoogleApiTool GoogleTool IntegrationConnectorTool LangchainTool LlamaIndexRetrieval LoadMcpResourceTool MCPTool McpTool
ModelConsultTool ReadFileTool RestApiTool RunSkillScriptTool VertexAiLoadProfilesTool VertexAiRagRetrieval WriteFileTool
_BigtableQueryTool _MongoDbTool
"""


@cache
def bases_by_class():
    """From the source, as many of ADK's modules do not import without an extra."""
    found = {}
    for file in Path(google.adk.__file__).parent.rglob("*.py"):
        if "class " in (text := file.read_text(encoding="utf-8")):
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.ClassDef):
                    names = (ast.unparse(base).partition("[")[0].rpartition(".")[2] for base in node.bases)
                    found.setdefault(node.name, set()).update(names)
    return found


def family(base):
    members = {base}
    while more := {name for name, bases in bases_by_class().items() if bases & members} - members:
        members |= more
    return members


def test_every_agent_and_node():
    assert family("BaseAgent") == {*kinds.LOCAL_AGENTS, *REMOTE_AGENTS.split()}
    assert family("BaseNode") - family("BaseAgent") == {*STEPS.split(), *HOLDERS.split()}


def test_every_tool():
    listed = " ".join((RUN_AGENTS, NEVER_CALLED, BY_THEIR_FUNCTION, ORDINARY_TOOLS)).split()
    special = kinds.ANSWER_TOOLS | kinds.PLUMBING_TOOLS | kinds.SUB_AGENT_TOOLS | kinds.BUILT_IN_TOOLS
    assert family("BaseTool") | {"BuiltInCodeExecutor"} == {*listed, *special}


@pytest.mark.parametrize("reference", kinds.PLUMBING_FUNCTIONS)
def test_every_plumbing_function_is_where_we_look(reference):
    __import__(reference.partition(":")[0])
    assert callable(kinds.find_if_imported(reference))


def test_every_field_of_an_event_a_reply_and_a_part():
    assert {kind.__name__: names for kind, names in events.UNCLASSIFIED_FIELDS.items() if names} == {}
    assert LlmResponse.model_fields.keys() <= events.Event.model_fields.keys()


def test_every_tool_that_a_model_may_be_offered():
    assert set(types.Tool.model_fields) == {
        *built_in_tools.NAMES,
        *built_in_tools.BY_FUNCTION_CALLS,
        *built_in_tools.UNREPORTED,
    }
    assert {kind.name for kind in types.ToolType} - set(built_in_tools.TOOL_TYPES) == {
        "MEDIA_PROCESSING",
        "TOOL_TYPE_UNSPECIFIED",
    }
    assert set(types.GroundingChunk.model_fields) == {"image", "maps", "retrieved_context", "web"}


def test_every_finish_reason():
    groups = (
        BROKEN_CALL_REASONS,
        INCOMPLETE_REPLY_REASONS,
        FILTERED_REASONS,
        UNEXPLAINED_REASONS,
        PROVIDER_FAULT_REASONS,
        {"STOP"},
    )
    reasons = {reason.value for reason in (*types.FinishReason, *types.BlockedReason)}
    assert sorted(reason for group in groups for reason in group) == sorted(reasons)
