"""Converts ADK's model replies, events, tool results and tool effects to the JSON steps of a recording, and back.

A recording holds the model replies and tool results that `--record` saved, so that `--replay` can run without them.
Each model call or tool call is one step. A note (`CallNote`) records one tool call while it runs.
"""

import contextlib
import json
from difflib import ndiff
from typing import Any

from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.events.ui_widget import UiWidget
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from adk_edd.adk.compat import route_of
from adk_edd.adk.events import parts_of
from adk_edd.adk.kinds import find_if_imported
from adk_edd.adk.traces.observed import CallNote
from adk_edd.support.data import jsonable
from adk_edd.support.text import show
from adk_edd.support.varying import replace_varying_text

Step = dict[str, Any]  # This is one recorded call, or some of its fields, as JSON data.
_NOT_SETTINGS = {"system_instruction", "tools", "http_options", "labels"}
_ACTIONS = ("skip_summarization", "escalate", "transfer_to_agent", "route")
_RUN_SPECIFIC_FIELDS = {"id", "invocation_id", "branch", "timestamp", "node_info", "isolation_scope"}
# This replaces a thought signature, which is long and opaque. ADK only checks whether there is one.
_PLACEHOLDER_SIGNATURE = "c2lnbmVk"


def without_ids(content: types.Content) -> dict[str, Any]:
    """Return a message as plain data, without the call ids and thought signatures that differ on every run."""
    data: dict[str, Any] = _plain(content)
    for part, original in zip(data.get("parts", ()), parts_of(content), strict=True):
        if original.function_response:  # Use the same form that a replayed result has.
            part["function_response"]["response"] = jsonable(original.function_response.response)
        part.pop("thought_signature", None)
        for kind in ("function_call", "function_response"):
            part.get(kind, {}).pop("id", None)
    return data


def settings_of(request: LlmRequest) -> dict[str, Any]:
    """Return a request's generation settings, such as its temperature, as plain data."""
    return {name: _plain(value) for name, value in request.config if value is not None and name not in _NOT_SETTINGS}


def tools_of(request: LlmRequest) -> dict[str, Any]:
    """Return the tool declarations of a request as plain data, by name."""
    entries = (e for tool in request.config.tools or () for e in getattr(tool, "function_declarations", None) or [tool])
    return {getattr(entry, "name", None) or "(built-in)": _plain(entry) for entry in entries}


def dump_reply(reply: LlmResponse) -> dict[str, Any]:
    """Return a model's reply as plain data for a recording."""
    data = reply.model_dump(mode="json", exclude_none=True, exclude={"content", "cache_metadata"})
    if reply.content is None:
        return data
    content = without_ids(reply.content)
    for part, original in zip(content.get("parts", ()), parts_of(reply.content), strict=True):
        if original.thought_signature:
            part["thought_signature"] = _PLACEHOLDER_SIGNATURE
    return {"content": content} | data


def dump_event(event: Event) -> dict[str, Any]:
    """Return a remote agent's event as plain data, without its auth requests and run-specific fields."""
    left_out: dict[str, Any] = dict.fromkeys(_RUN_SPECIFIC_FIELDS, True) | {"actions": {"requested_auth_configs"}}
    left_out["custom_metadata"] = {"a2a:request"}
    return event.model_dump(mode="json", exclude_defaults=True, exclude=left_out)


def load_event(stored: dict[str, Any], ctx: InvocationContext) -> Event:
    """Rebuild a recorded event as a part of the current invocation."""
    return Event.model_validate_json(json.dumps({**stored, "invocation_id": ctx.invocation_id, "branch": ctx.branch}))


def effects_of(context: Context, note: CallNote) -> Step:
    """Return what a tool did besides returning a value, such as changing state or asking for confirmation."""
    actions = context.actions
    effects = {action: getattr(actions, action, None) for action in _ACTIONS}
    by_its_nodes = {key: value for event in note.events for key, value in event.actions.state_delta.items()}
    in_session = {key: context.state[key] for key in by_its_nodes if key in context.state}
    effects["state"] = jsonable(in_session | actions.state_delta)
    effects["node_route"] = None if route_of(context) is None else [route_of(context)]
    effects["confirm"] = jsonable(list(actions.requested_tool_confirmations.values()))
    effects["widgets"] = jsonable(actions.render_ui_widgets)
    # The credential itself is left out, because it holds the client secret.
    effects["sign_in"] = [
        asked.model_dump(mode="json", exclude_none=True, by_alias=True, include={"auth_scheme", "credential_key"})
        for asked in actions.requested_auth_configs.values()
    ]
    effects["inexact"] = not _is_plain(actions.state_delta)
    return {effect: value for effect, value in effects.items() if value}


def replay_tool_step(step: Step, context: Context) -> Any:
    """Apply a recorded tool call's effects to the context, and then return its result or raise its exception."""
    context.state.update(step.get("state", {}))
    for action in step.keys() & set(_ACTIONS):
        setattr(context.actions, action, step[action])
    if "node_route" in step:
        [context.route] = step["node_route"]
    for asked in step.get("confirm", ()):
        context.request_confirmation(hint=asked.get("hint"), payload=asked.get("payload"))
    if "widgets" in step:
        context.actions.render_ui_widgets = [UiWidget.model_validate(widget) for widget in step["widgets"]]
    for asked in step.get("sign_in", ()):
        from google.adk.auth.auth_tool import AuthConfig

        context.actions.requested_auth_configs[context.function_call_id or ""] = AuthConfig.model_validate(asked)
    if "raised" in step:
        error = _rebuild_exception(step["raised"]["type"], step["raised"]["message"])
        vars(error).update(step["raised"].get("fields", {}))
        raise error
    return _result_of(step)


def _result_of(step: Step) -> Any:
    if isinstance(model := find_if_imported(step.get("result_type", "")), type) and issubclass(model, BaseModel):
        with contextlib.suppress(ValidationError, KeyError, TypeError):
            return model.model_validate_json(json.dumps(step["result"]["result"]))
    return step.get("result")


def result_step(result: Any) -> Step:
    """Return a tool's result as a step. `inexact` marks a value that a replay cannot reproduce exactly."""
    stored = jsonable(result)
    # ADK wraps a result that is not a dict. An object's JSON is a dict, so it must be wrapped here.
    step = {"result": {"result": stored} if isinstance(stored, dict) and not isinstance(result, dict) else stored}
    if isinstance(result, BaseModel):
        step["result_type"] = _reference(result)
    is_exact = _is_plain(result) or (isinstance(result, BaseModel) and _result_of(step) == result)
    return step | ({} if is_exact else {"inexact": True})


def raised_step(error: Exception) -> Step:
    """Return a tool's exception as a step. `inexact` marks one that a replay cannot reproduce exactly."""
    fields = {name: value for name, value in vars(error).items() if _is_plain(value)}
    raised = {"type": _reference(error), "message": str(error)} | ({"fields": fields} if fields else {})
    is_exact = len(fields) == len(vars(error)) and error.args == (str(error),)
    return {"raised": raised} | ({} if is_exact else {"inexact": True})


def _reference(value: Any) -> str:
    return f"{type(value).__module__}:{type(value).__qualname__}"


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _is_plain(item) for key, item in value.items())
    return all(map(_is_plain, value)) if type(value) is list else type(value) in (str, int, float, bool, type(None))


def what_changed(agent: str, old: dict[str, Any] | None, setup: dict[str, Any], request: LlmRequest) -> str:
    """Explain why a model request is not in the recording.

    `setup` is its model, prompt, tools and settings, and `old` is the same for the agent's next recorded call.
    """
    if old is None:
        return f"the agent {agent} made more model calls than were recorded"
    if old["model"] != setup["model"]:
        return f"the model changed from {old['model']} to {setup['model']}"
    if old["prompt"] != setup["prompt"]:
        lines = [line for line in ndiff(old["prompt"], setup["prompt"]) if line[0] in "+-"]
        hint = (
            ", in a date alone: see --varies"
            if replace_varying_text(old["prompt"], ["date"]) == replace_varying_text(setup["prompt"], ["date"])
            else ""
        )
        return f"the prompt of {agent} changed ({', '.join(show(line, 100) for line in lines[:2])}){hint}"
    if tools := sorted(
        name for name in {*old["tools"], *setup["tools"]} if old["tools"].get(name) != setup["tools"].get(name)
    ):
        return f"the schema of the tool {', '.join(tools)} changed"
    if old["settings"] != setup["settings"]:
        return f"the generation settings of {agent} changed"
    last = without_ids(request.contents[-1]).get("parts") if request.contents else ""
    return f"the case's input or a tool's result changed (the conversation now ends with {show(last)})"


def _plain(value: Any) -> Any:
    # This is a pydantic class that is used as an output schema.
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    return to_jsonable_python(value, exclude_none=True, by_alias=False, fallback=repr, bytes_mode="base64")


def _rebuild_exception(reference: str, message: str) -> Exception:
    """Return an exception that looks like the recorded one to the agent's callbacks, whatever its constructor takes."""
    # Only loaded modules are searched, so that a recording can never make us import anything.
    found = find_if_imported(reference)
    base = found if isinstance(found, type) and issubclass(found, Exception) else Exception
    members = {"__init__": lambda self, *args: None, "__str__": lambda self: message}
    try:
        error: Exception = type(reference.rpartition(":")[2].rpartition(".")[2], (base,), members)(message)
    except TypeError:  # The class cannot be subclassed.
        return RuntimeError(message)
    return error
