"""The private names and undocumented behaviour of ADK that we lean on. After an upgrade, read these failures first.

ADK is imported inside each probe, so that one move fails one test and not the whole file.
"""

import asyncio
import copy
import inspect
import re
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.support.private_names import private_names_used


def adk(name):
    return resolve_name(f"google.adk.{name}")


def takes(name, *parameters):
    return name, lambda: set(parameters) <= set(inspect.signature(adk(name)).parameters)


def has_field(name, field):
    return f"{name}.{field}", lambda: field in adk(name).model_fields


def says(module, *texts):
    """For what shows only with a server or the [eval] extra."""
    return f"{' and '.join(map(repr, texts))} in {module}", lambda: all(
        text in inspect.getsource(adk(module)) for text in texts
    )


def find(title: str) -> str:
    return title


def agent(name="shop", **fields):
    return adk("agents:LlmAgent")(name=name, **fields)


def function_tool(**options):
    return adk("tools.function_tool:FunctionTool")(find, **options)


def invocation():
    session = adk("sessions:Session")(id="s", app_name="shop", user_id="u")
    return adk("agents.invocation_context:InvocationContext")(
        session_service=adk("sessions:InMemorySessionService")(), invocation_id="i", agent=agent(), session=session
    )


def tool_context():
    return adk("tools.tool_context:ToolContext")(invocation())


def contexts_hold_the_invocation():
    held = invocation()
    kinds = ("tools.tool_context:ToolContext", "agents.readonly_context:ReadonlyContext")
    return all(vars(adk(kind)(held))["_invocation_context"] is held for kind in kinds)


def a_copied_tool_keeps_its_signature():
    async def body(**args):
        return args

    twin = copy.copy(function_tool())
    twin.func = body
    return asyncio.run(twin.run_async(args={"title": "Dune", "x": 1}, tool_context=tool_context())) == {"title": "Dune"}


def children_are_listed():
    below, step = agent("below"), agent("step")
    graph = adk("workflow:Workflow")(name="flow", edges=[("START", step)])
    listed = [*agent(sub_agents=[below])._iter_static_children(), *graph._iter_static_children()]
    return {"below", "step"} <= {node.name for node in listed}


def a_named_model_is_resolved_once():
    named = agent(model="gemini-2.5-flash")
    return named.canonical_model is named.canonical_model


def light_evaluators_import():
    paths = resolve_name("adk_edd.adk.evaluation.evaluators:LIGHT_EVALUATORS").values()
    return all("eval_metric" in inspect.signature(adk(f"evaluation.{p.replace('.', ':')}")).parameters for p in paths)


def framework_calls_keep_their_names():
    names = [adk(f"flows.llm_flows.functions:REQUEST_{kind}_FUNCTION_CALL_NAME") for kind in ("CONFIRMATION", "EUC")]
    return tuple(names) == resolve_name("adk_edd.adk.traces.tracer:FRAMEWORK_CALLS")


def the_sessions_table_is_ours():
    def columns(script):
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(script)
            return database.execute("PRAGMA table_info(sessions)").fetchall()

    ours = resolve_name("adk_edd.adk.web.sessions:SESSIONS_TABLE")
    return columns(adk("sessions.sqlite_session_service:CREATE_SCHEMA_SQL")) == columns(ours)


AGGREGATOR = "evaluation._eval_case_result_multi_run_aggregator"
LEANED_ON = {
    "blocking.py": [
        takes("utils._sync_runner:invoke_callable", "target", "kwargs"),
        takes("utils._sync_runner:is_async_callable", "target"),
        says("utils._sync_runner", "TOOL_THREAD_POOLS.setdefault(loop, {})"),
    ],
    "model_calls.py": [
        says("models.google_llm", "LlmResponse.create("),
    ],
    "evaluators.py": [
        takes(f"{AGGREGATOR}:aggregate_eval_case_results", "multi_run_config"),
        takes(f"{AGGREGATOR}:check_pass_k_criteria_against_num_runs", "num_runs"),
        takes(f"{AGGREGATOR}:load_aggregation_methods"),
        takes("evaluation.custom_metric_evaluator:_CustomMetricEvaluator", "eval_metric", "custom_function_path"),
        ("the classes in LIGHT_EVALUATORS, importable without the [eval] extra", light_evaluators_import),
    ],
    "case_from_session.py": [
        takes("events._rewind_events:get_active_events", "events"),
    ],
    "under_adk_eval.py": [
        has_field("evaluation.eval_case:SessionInput", "events"),
    ],
    "inventory.py": [
        ("BaseTool._get_declaration", lambda: function_tool()._get_declaration().name == "find"),
    ],
    "invocations.py": [
        takes("evaluation.evaluation_generator:EvaluationGenerator.convert_events_to_eval_invocations", "events"),
        has_field("evaluation.eval_case:Invocation", "duration"),
    ],
    "resolving.py": [
        says("integrations.openai._openai_llm", "_openai_client"),
        has_field("models._fallback_model:FallbackModel", "models"),
        ("google-genai's load_auth", lambda: callable(resolve_name("google.genai._api_client:load_auth"))),
    ],
    "nodes.py": [
        takes("workflow:BaseNode.run", "ctx", "node_input"),
        says("workflow._llm_agent_wrapper", "run_id=fc.id"),
        takes("agents:BaseAgent._run_async_impl", "ctx"),
    ],
    "plugin.py": [
        ("LlmAgent.canonical_model, as one instance that can be hooked", a_named_model_is_resolved_once),
    ],
    "toolsets.py": [
        ("FunctionTool._require_confirmation", lambda: function_tool(require_confirmation=True)._require_confirmation),
        takes("tools.base_tool:BaseTool.check_require_confirmation", "args", "tool_context"),
    ],
    "rouge.py": [
        takes("evaluation.final_response_match_v1:_UnicodeAwareTokenizer", "use_stemmer"),
    ],
    "target.py": [
        takes("tools.base_toolset:BaseToolset.get_tools_with_prefix", "readonly_context"),
    ],
    "tool_calls.py": [
        ("the _invocation_context of a context", contexts_hold_the_invocation),
        ("FunctionTool, keeping its signature when its func is replaced", a_copied_tool_keeps_its_signature),
        says("tools.base_authenticated_tool", "await self._run_async_impl("),
    ],
    "tracer.py": [
        ("the names of the confirmation and credential calls", framework_calls_keep_their_names),
    ],
    "tree.py": [
        ("BaseNode._iter_static_children", children_are_listed),
        says("tools.skill_toolset", "self._provided_tools_by_name =", "self._provided_toolsets =", "self._registry ="),
    ],
    "simulated_user.py": [
        says("evaluation.simulation.llm_backed_user_simulator", "self._llm ="),
    ],
    "history.py": [
        ("the sessions table of SqliteSessionService", the_sessions_table_is_ours),
        says("evaluation.local_eval_set_results_manager", ".adk/eval_history", ".evalset_result.json"),
    ],
}


@pytest.mark.parametrize(
    ("file", "internal", "holds"),
    [pytest.param(file, *entry, id=entry[0]) for file, entries in LEANED_ON.items() for entry in entries],
)
def test_an_adk_internal_is_as_we_expect(file, internal, holds):
    try:
        if holds():
            return
        change = "it has changed"
    except Exception as error:
        change = f"{type(error).__name__}: {error}"
    message = f"adk-edd's {file} leans on {internal}, which has moved in google-adk {version('google-adk')}: {change}"
    pytest.fail(message, pytrace=False)


# Each private name that our source uses, with the file of Google's that defines it.
PRIVATE_NAMES = {
    "_CustomMetricEvaluator": "adk/evaluation/custom_metric_evaluator.py",
    "_ParallelWorker": "adk/workflow/_parallel_worker.py",
    "_SingleTurnAgentTool": "adk/tools/agent_tool.py",
    "_TaskAgentTool": "adk/tools/agent_tool.py",
    "_ToolNode": "adk/workflow/_tool_node.py",
    "_ToolParameterMatchEvaluator": "adk/evaluation/_tool_parameter_match_evaluator.py",
    "_UnicodeAwareTokenizer": "adk/evaluation/final_response_match_v1.py",
    "_anthropic_client": "adk/models/anthropic_llm.py",
    "_api_client": "genai/client.py",
    "_credentials": "genai/_api_client.py",
    "_db_schema_version": "adk/sessions/database_session_service.py",
    "_eval_case_result_multi_run_aggregator": "adk/evaluation/_eval_case_result_multi_run_aggregator.py",
    "_func": "adk/workflow/_function_node.py",
    "_get_declaration": "adk/tools/base_tool.py",
    "_inner_node": "adk/workflow/_node.py",
    "_invocation_context": "adk/agents/readonly_context.py",
    "_invoke_callable": "adk/tools/function_tool.py",
    "_iter_static_children": "adk/workflow/_base_node.py",
    "_llm": "adk/evaluation/simulation/llm_backed_user_simulator.py",
    "_node": "adk/workflow/_parallel_worker.py",
    "_node_tool": "adk/tools/_node_tool.py",
    "_openai_client": "adk/integrations/openai/_openai_llm.py",
    "_provided_tools_by_name": "adk/tools/skill_toolset.py",
    "_provided_toolsets": "adk/tools/skill_toolset.py",
    "_registry": "adk/tools/skill_toolset.py",
    "_request_input_func": "adk/tools/_request_input_tool.py",
    "_request_input_tool": "adk/tools/_request_input_tool.py",
    "_require_confirmation": "adk/tools/function_tool.py",
    "_rewind_events": "adk/events/_rewind_events.py",
    "_run_async_impl": "adk/agents/base_agent.py",
    "_schema_check_utils": "adk/sessions/migration/_schema_check_utils.py",
    "_sync_runner": "adk/utils/_sync_runner.py",
    "_tables_created": "adk/sessions/database_session_service.py",
    "_tool_parameter_match_evaluator": "adk/evaluation/_tool_parameter_match_evaluator.py",
    "_unwrapped_func": "adk/workflow/_function_node.py",
    "_usage_metadata": "adk/sessions/vertex_ai_session_service.py",
}
# These private names belong to other libraries.
NOT_GOOGLES = {"_execute": "aiosqlite"}


def test_every_private_name_in_our_source_is_listed():
    used, listed = private_names_used(), PRIVATE_NAMES.keys() | NOT_GOOGLES.keys()
    assert {name: files for name, files in used.items() if name not in listed} == {}, "Use a public API, or list it."
    assert listed - used.keys() == set(), "These are no longer used, so take them off the list."


@pytest.mark.parametrize(("name", "file"), PRIVATE_NAMES.items(), ids=list(PRIVATE_NAMES))
def test_a_private_name_is_still_defined(name, file):
    """The source is read and not imported, since several of these modules need an extra."""
    path = Path(adk("agents").__file__).parents[2] / file
    definition = rf"(?m)(def|class) {name}\b|(self\.|^ *){name}(:| =)|_KEY = ['\"]{name}\b"
    if not (path.is_file() and (path.stem == name or re.search(definition, path.read_text(encoding="utf-8")))):
        users = ", ".join(private_names_used()[name])
        pytest.fail(f"{users} uses {name}, which is no longer in {file} of google-adk {version('google-adk')}")
