"""Hides the differences between ADK's releases. Each is detected by feature, and never by version number.

ADK's evaluation package is slow to import, so it is imported only inside the functions that need it.
"""

import importlib
import inspect
import json
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from google.adk.agents import BaseAgent
from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.tools.tool_confirmation import ToolConfirmation
from google.genai.types import Content, FunctionCall, Part
from pydantic import BaseModel, create_model

from adk_edd.model.case import CONFIRMATION
from adk_edd.support.errors import InputError


def find_in_adk(reference: str) -> Any:
    """Return the object at `module:name` under google.adk, or None if this release lacks it.

    A missing third-party library still raises ModuleNotFoundError.
    """
    module, _, name = f"google.adk.{reference}".partition(":")
    try:
        return getattr(importlib.import_module(module), name, None)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            return None
        raise


def has_field(reference: str, field: str) -> bool:
    """Return whether ADK's pydantic model at `module:name` exists and has this field."""
    return field in getattr(find_in_adk(reference), "model_fields", ())


def missing_feature_error(what: str, advice: str = "") -> InputError:
    """Return the error for a feature that the installed ADK does not have. `advice` is an alternative to upgrading."""
    remedy = f"Upgrade google-adk, or {advice}." if advice else "Upgrade google-adk."
    return InputError(f"google-adk {version('google-adk')} has no {what}. {remedy}")


# These helpers cover workflows. In a release without them, every node is an agent and has no path, output or route.

HAS_WORKFLOWS = find_in_adk("workflow:BaseNode") is not None
NODE_CONFIRMATION = "wf_tool_confirmation:"  # The id of a node's confirmation request starts with this.

if TYPE_CHECKING or HAS_WORKFLOWS:
    from google.adk.workflow import BaseNode as BaseNode
    from google.adk.workflow import FunctionNode as FunctionNode
    from google.adk.workflow import Workflow as Workflow
else:
    BaseNode = BaseAgent
    FunctionNode = Workflow = type("Absent", (), {})


def node_path(event: Event) -> str:
    """Return the path of the workflow node that produced the event, or "" if there is none."""
    return str(getattr(getattr(event, "node_info", None), "path", ""))


def outputs_for(event: Event) -> list[str]:
    """Return the paths of the workflow nodes whose output this event carries."""
    return getattr(getattr(event, "node_info", None), "output_for", None) or []


def output_of(event: Event) -> object:
    """Return the workflow output that the event carries, or None."""
    return getattr(event, "output", None)


def children(node: BaseNode) -> Iterator[BaseNode]:
    """Yield the nodes that a node declares: its sub-agents, the steps of its graph, and the nodes that it wraps."""
    if hasattr(node, "_iter_static_children"):
        yield from node._iter_static_children()
        return
    yield from getattr(node, "sub_agents", ())
    if isinstance(node, Workflow) and node.graph:
        # The plain BaseNode is the graph's START marker.
        yield from (step for step in node.graph.nodes if type(step) is not BaseNode)
    wrapped = [(node.__pydantic_private__ or {}).get(name) for name in ("_node", "_inner_node")]
    if node_tool := find_in_adk("tools._node_tool:NodeTool") if HAS_WORKFLOWS else None:
        wrapped += [tool.node for tool in getattr(node, "tools", ()) if isinstance(tool, node_tool)]
    yield from (inner for inner in wrapped if isinstance(inner, BaseNode))


def invocation_of(context: ReadonlyContext) -> InvocationContext:
    """Return the invocation behind a context. ADK's public getter makes a copy, and older releases lack it."""
    return context._invocation_context


def agent_name_of(context: Context) -> str:
    """Return the running agent's name, or "unknown" in a workflow's tool node, where some ADK releases raise."""
    return getattr(invocation_of(context).agent, "name", "unknown")


def branch_of(context: Context) -> str | None:
    """Return the name of the parallel branch that the context belongs to, if any."""
    return invocation_of(context).branch


def path_of(context: Context) -> str:
    """Return the path of the workflow node that the context belongs to, or "" if there is none."""
    return getattr(context, "node_path", "")


def route_of(context: Context) -> Any:
    """Return the route that the running workflow node has chosen, or None."""
    return getattr(context, "route", None)


# These helpers cover sessions.


def get_active_events(events: list[Event]) -> list[Event]:
    """Return the events without those that a rewind of the session undid."""
    if adk_function := find_in_adk("events._rewind_events:get_active_events"):
        return adk_function(events)  # type: ignore[no-any-return]
    first = {event.invocation_id: index for index, event in reversed(list(enumerate(events)))}
    kept, end = [], len(events)
    for index, event in reversed(list(enumerate(events))):
        if index < end and (target := event.actions.rewind_before_invocation_id):
            end = min(index, first.get(target, index))
        elif index < end:
            kept.append(event)
    return kept[::-1]


def is_confirmed(response: dict[str, Any]) -> bool:
    """Return whether an answer to a confirmation request approves it. Raise ValueError if it is malformed."""
    if hasattr(ToolConfirmation, "from_response_dict"):
        return ToolConfirmation.from_response_dict(response).confirmed
    # `adk web` wraps the answer like this.
    inner = response["response"] if response.keys() == {"response"} else response
    return ToolConfirmation.model_validate(json.loads(inner) if isinstance(inner, str) else inner).confirmed


# These helpers cover models.


def has_openai_client() -> bool:
    """Return whether ADK has an OpenAI model class that can be pointed at any server."""
    return has_field("integrations.openai:OpenAILlm", "client")


# These helpers cover tools.

_invoke_callable = find_in_adk("utils._sync_runner:invoke_callable")
# ADK keys these pools by event loop and then by size. This is None in a release that has no single way to run a
# synchronous function on a thread.
TOOL_THREAD_POOLS = find_in_adk("utils._sync_runner:TOOL_THREAD_POOLS") if _invoke_callable else None


def is_async_callable(function: Any) -> bool:
    """Return whether calling this function or object gives a coroutine."""
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(function.__call__)


async def invoke_callable(function: Callable[..., Any], args: dict[str, Any]) -> Any:
    """Call a tool's sync or async function in the way that the installed ADK does."""
    if _invoke_callable:
        return await _invoke_callable(function, args)
    return await function(**args) if is_async_callable(function) else function(**args)


# These helpers cover evaluation.


@cache
def eval_case_types() -> tuple[Any, Any]:
    """Return EvalCase and SessionInput, widened to accept the newest fields so a file means the same everywhere."""
    from google.adk.evaluation import eval_case as adk

    if "events" in adk.SessionInput.model_fields:
        return adk.EvalCase, adk.SessionInput

    def widened(model: type[BaseModel], extra: str, **fields: Any) -> Any:
        optional: dict[str, Any] = {name: (kind | None, None) for name, kind in fields.items()}
        return create_model(model.__name__, __base__=model, __cls_kwargs__={"extra": extra}, **optional)

    def listed(kind: Any) -> Any:
        return list[kind]

    event = widened(adk.InvocationEvent, "ignore", content=Content)
    events = create_model("InvocationEvents", __base__=adk.InvocationEvents, invocation_events=(listed(event), []))
    seconds = dict.fromkeys(("duration", "model_duration", "tool_duration"), float)
    turn = widened(adk.Invocation, "forbid", intermediate_data=adk.IntermediateData | events, **seconds)
    session = widened(adk.SessionInput, "allow", session_id=str, events=listed(Event))
    return widened(adk.EvalCase, "allow", conversation=listed(turn), session_input=session), session


def without_unsupported_keys(case: dict[str, Any]) -> dict[str, Any]:
    """Return an eval case without the keys that the installed ADK would reject."""
    from google.adk.evaluation.eval_case import EvalCase, SessionInput

    def taken(model: type[BaseModel], data: dict[str, Any]) -> dict[str, Any]:
        return data if model.model_config.get("extra") == "allow" else supported_fields(model, **data)

    return {
        key: taken(SessionInput, value) if key == "session_input" else value
        for key, value in taken(EvalCase, case).items()
    }


def adk_eval_view_of_turn(events: list[Event]) -> tuple[Content | None, set[str | None]]:
    """Return the final response and the ids of the tool calls that `adk eval` would find in one turn's events."""
    from google.adk.evaluation.eval_case import get_all_tool_calls
    from google.adk.evaluation.evaluation_generator import EvaluationGenerator

    one_turn = [event.model_copy(update={"invocation_id": "turn"}) for event in events]
    [read] = EvaluationGenerator.convert_events_to_eval_invocations(one_turn)
    return read.final_response, {call.id for call in get_all_tool_calls(read.intermediate_data)}


@cache
def reads_long_running_calls_correctly() -> bool:
    """Return whether `adk eval` reads a turn with a long-running call correctly.

    Older releases lose that call and the text before it, or count a confirmation request as a tool call.
    """
    text = Content(parts=[Part(text="Wait.")])
    calls = Content(parts=[Part(function_call=FunctionCall(id=name, name=name)) for name in ("slow", CONFIRMATION)])
    events = [Event(author="agent", content=text), Event(author="agent", content=calls, long_running_tool_ids={"slow"})]
    return adk_eval_view_of_turn(events) == (text, {"slow"})


def supported_fields(model: type[BaseModel], **fields: Any) -> dict[str, Any]:
    """Return only the fields that the pydantic model has in the installed release."""
    return {name: value for name, value in fields.items() if name in model.model_fields}


def rouge_tokenizer() -> Any:
    """Return the tokenizer that the installed ADK uses for ROUGE scores."""
    if adk_tokenizer := find_in_adk("evaluation.final_response_match_v1:_UnicodeAwareTokenizer"):
        return adk_tokenizer(use_stemmer=True)
    from rouge_score.tokenizers import DefaultTokenizer

    return DefaultTokenizer(use_stemmer=True)


def has_metric(name: str) -> bool:
    """Return whether the installed ADK has a built-in metric of this name."""
    return name in {metric.value for metric in find_in_adk("evaluation.eval_metrics:PrebuiltMetrics")}


def can_ignore_args() -> bool:
    """Return whether ADK's trajectory metric supports `ignore_args`. Older releases silently drop that option."""
    return has_field("evaluation.eval_metrics:ToolTrajectoryCriterion", "ignore_args")


@cache
def web_draws_from_results() -> bool:
    """Return whether `adk web` can draw a conversation from a result file alone, as it does for a voice eval."""
    folder = Path(importlib.import_module("google.adk").__path__[0], "cli", "browser")
    return any(b"isLiveEvalResult" in script.read_bytes() for script in folder.glob("main*.js"))


def informational_status() -> Any:
    """Return the EvalStatus for a metric that is only reported, and neither passes nor fails."""
    statuses = find_in_adk("evaluation.eval_metrics:EvalStatus")
    return getattr(statuses, "INFORMATIONAL", statuses.NOT_EVALUATED)


def aggregator() -> Any:
    """Return ADK's module that combines several runs of a case into one result, or None if it has none."""
    name = "evaluation._eval_case_result_multi_run_aggregator"
    return (
        importlib.import_module(f"google.adk.{name}")
        if find_in_adk(f"{name}:check_pass_k_criteria_against_num_runs")
        else None
    )
