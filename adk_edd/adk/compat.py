"""Where ADK's releases differ. Each difference is found by its feature, never by a version number.

ADK's evaluation package is slow to import, so only the functions that need it do.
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


def find(reference: str) -> Any:
    """ADK's `module:name`, or None if this release has none. A library that is missing is still an error."""
    module, _, name = f"google.adk.{reference}".partition(":")
    try:
        return getattr(importlib.import_module(module), name, None)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            return None
        raise


def has_field(reference: str, field: str) -> bool:
    return field in getattr(find(reference), "model_fields", ())


def lacks(what: str, advice: str = "") -> InputError:
    way_out = f"Upgrade google-adk, or {advice}." if advice else "Upgrade google-adk."
    return InputError(f"google-adk {version('google-adk')} has no {what}. {way_out}")


# Workflows. Without them every node is an agent, and nothing has a path, an output or a route.

HAS_WORKFLOWS = find("workflow:BaseNode") is not None
NODE_CONFIRMATION = "wf_tool_confirmation:"  # starts the id of a node's request to be confirmed

if TYPE_CHECKING or HAS_WORKFLOWS:
    from google.adk.workflow import BaseNode as BaseNode
    from google.adk.workflow import FunctionNode as FunctionNode
    from google.adk.workflow import Workflow as Workflow
else:
    BaseNode = BaseAgent
    FunctionNode = Workflow = type("Absent", (), {})


def node_path(event: Event) -> str:
    return str(getattr(getattr(event, "node_info", None), "path", ""))


def outputs_for(event: Event) -> list[str]:
    return getattr(getattr(event, "node_info", None), "output_for", None) or []


def output_of(event: Event) -> object:
    return getattr(event, "output", None)


def children(node: BaseNode) -> Iterator[BaseNode]:
    """Those that it declares."""
    if hasattr(node, "_iter_static_children"):
        yield from node._iter_static_children()
        return
    yield from getattr(node, "sub_agents", ())
    if isinstance(node, Workflow) and node.graph:
        yield from (step for step in node.graph.nodes if type(step) is not BaseNode)  # but for START
    wrapped = [(node.__pydantic_private__ or {}).get(name) for name in ("_node", "_inner_node")]
    if node_tool := find("tools._node_tool:NodeTool") if HAS_WORKFLOWS else None:
        wrapped += [tool.node for tool in getattr(node, "tools", ()) if isinstance(tool, node_tool)]
    yield from (inner for inner in wrapped if isinstance(inner, BaseNode))


def invocation_of(context: ReadonlyContext) -> InvocationContext:
    """The public getter came with workflows, and makes a copy."""
    return context._invocation_context


def agent_name_of(context: Context) -> str:
    """A workflow's tool node runs in no agent, and the first releases with workflows raise there."""
    return getattr(invocation_of(context).agent, "name", "unknown")


def branch_of(context: Context) -> str | None:
    return invocation_of(context).branch


def path_of(context: Context) -> str:
    return getattr(context, "node_path", "")


def route_of(context: Context) -> Any:
    return getattr(context, "route", None)


# Sessions.


def get_active_events(events: list[Event]) -> list[Event]:
    """Without those that a rewind took back."""
    if adks := find("events._rewind_events:get_active_events"):
        return adks(events)  # type: ignore[no-any-return]
    first = {event.invocation_id: index for index, event in reversed(list(enumerate(events)))}
    kept, end = [], len(events)
    for index, event in reversed(list(enumerate(events))):
        if index < end and (target := event.actions.rewind_before_invocation_id):
            end = min(index, first.get(target, index))
        elif index < end:
            kept.append(event)
    return kept[::-1]


def is_confirmed(response: dict[str, Any]) -> bool:
    """Reads the answer to a confirmation. Raises ValueError."""
    if hasattr(ToolConfirmation, "from_response_dict"):
        return ToolConfirmation.from_response_dict(response).confirmed
    inner = response["response"] if response.keys() == {"response"} else response  # as `adk web` wraps it
    return ToolConfirmation.model_validate(json.loads(inner) if isinstance(inner, str) else inner).confirmed


# Models.


def has_openai_client() -> bool:
    """One that can be pointed at a server."""
    return has_field("integrations.openai:OpenAILlm", "client")


# Tools.

_invoke_callable = find("utils._sync_runner:invoke_callable")
# By event loop, then by size. None where ADK has no one way to put a plain function on a thread.
TOOL_THREAD_POOLS = find("utils._sync_runner:TOOL_THREAD_POOLS") if _invoke_callable else None


def is_async_callable(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(function.__call__)


async def invoke_callable(function: Callable[..., Any], args: dict[str, Any]) -> Any:
    """As ADK calls a tool's function."""
    if _invoke_callable:
        return await _invoke_callable(function, args)
    return await function(**args) if is_async_callable(function) else function(**args)


# Evaluation.


@cache
def eval_case_types() -> tuple[Any, Any]:
    """EvalCase and SessionInput, which take what the newest release takes: a file means the same on each."""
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


def as_adk_takes_it(case: dict[str, Any]) -> dict[str, Any]:
    """An eval case without the keys that this release would refuse."""
    from google.adk.evaluation.eval_case import EvalCase, SessionInput

    def taken(model: type[BaseModel], data: dict[str, Any]) -> dict[str, Any]:
        return data if model.model_config.get("extra") == "allow" else if_known(model, **data)

    return {
        key: taken(SessionInput, own) if key == "session_input" else own for key, own in taken(EvalCase, case).items()
    }


def as_adk_eval_reads(events: list[Event]) -> tuple[Content | None, set[str | None]]:
    """Of one turn's events: the final response, and the ids of the calls that its metrics count."""
    from google.adk.evaluation.eval_case import get_all_tool_calls
    from google.adk.evaluation.evaluation_generator import EvaluationGenerator

    one_turn = [event.model_copy(update={"invocation_id": "turn"}) for event in events]
    [read] = EvaluationGenerator.convert_events_to_eval_invocations(one_turn)
    return read.final_response, {call.id for call in get_all_tool_calls(read.intermediate_data)}


@cache
def reads_a_turn_rightly() -> bool:
    """Older releases lose the text before a long-running call, and that call, or count a request to confirm as one."""
    said = Content(parts=[Part(text="Wait.")])
    calls = Content(parts=[Part(function_call=FunctionCall(id=name, name=name)) for name in ("slow", CONFIRMATION)])
    events = [Event(author="agent", content=said), Event(author="agent", content=calls, long_running_tool_ids={"slow"})]
    return as_adk_eval_reads(events) == (said, {"slow"})


def if_known(model: type[BaseModel], **fields: Any) -> dict[str, Any]:
    """Those of the fields that the model has in this release."""
    return {name: value for name, value in fields.items() if name in model.model_fields}


def rouge_tokenizer() -> Any:
    if own := find("evaluation.final_response_match_v1:_UnicodeAwareTokenizer"):
        return own(use_stemmer=True)
    from rouge_score.tokenizers import DefaultTokenizer

    return DefaultTokenizer(use_stemmer=True)


def has_metric(name: str) -> bool:
    return name in {metric.value for metric in find("evaluation.eval_metrics:PrebuiltMetrics")}


def can_ignore_args() -> bool:
    """An older `adk eval` takes that option of its trajectory metric, and drops it."""
    return has_field("evaluation.eval_metrics:ToolTrajectoryCriterion", "ignore_args")


@cache
def web_draws_from_results() -> bool:
    """Whether the page of `adk web` can draw a trace from a result file, as it does a voice eval's."""
    folder = Path(importlib.import_module("google.adk").__path__[0], "cli", "browser")
    return any(b"isLiveEvalResult" in script.read_bytes() for script in folder.glob("main*.js"))


def informational() -> Any:
    """The status of a metric that decides nothing."""
    statuses = find("evaluation.eval_metrics:EvalStatus")
    return getattr(statuses, "INFORMATIONAL", statuses.NOT_EVALUATED)


def aggregator() -> Any:
    """ADK's module that judges a case on several runs, or None."""
    name = "evaluation._eval_case_result_multi_run_aggregator"
    return (
        importlib.import_module(f"google.adk.{name}")
        if find(f"{name}:check_pass_k_criteria_against_num_runs")
        else None
    )
