"""ADK's requests, replies and effects as the plain data of a recording, and back."""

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
from adk_edd.adk.kinds import loaded
from adk_edd.adk.traces.observed import CallNote
from adk_edd.support.data import jsonable
from adk_edd.support.text import show
from adk_edd.support.varying import steady

Step = dict[str, Any]
_NOT_SETTINGS = {"system_instruction", "tools", "http_options", "labels"}
_ACTIONS = ("skip_summarization", "escalate", "transfer_to_agent", "route")
_OF_ONE_RUN = {"id", "invocation_id", "branch", "timestamp", "node_info", "isolation_scope"}
_SIGNED = "c2lnbmVk"  # in place of a thought signature, which is long and opaque: ADK only asks whether there is one


def without_ids(content: types.Content) -> dict[str, Any]:
    data: dict[str, Any] = _plain(content)
    for part, original in zip(data.get("parts", ()), parts_of(content), strict=True):
        if original.function_response:  # in the form that a replayed result has
            part["function_response"]["response"] = jsonable(original.function_response.response)
        part.pop("thought_signature", None)
        for kind in ("function_call", "function_response"):
            part.get(kind, {}).pop("id", None)
    return data


def settings_of(request: LlmRequest) -> dict[str, Any]:
    return {name: _plain(value) for name, value in request.config if value is not None and name not in _NOT_SETTINGS}


def tools_of(request: LlmRequest) -> dict[str, Any]:
    entries = (e for tool in request.config.tools or () for e in getattr(tool, "function_declarations", None) or [tool])
    return {getattr(entry, "name", None) or "(built-in)": _plain(entry) for entry in entries}


def dump_reply(reply: LlmResponse) -> dict[str, Any]:
    data = reply.model_dump(mode="json", exclude_none=True, exclude={"content", "cache_metadata"})
    if reply.content is None:
        return data
    content = without_ids(reply.content)
    for part, original in zip(content.get("parts", ()), parts_of(reply.content), strict=True):
        if original.thought_signature:
            part["thought_signature"] = _SIGNED
    return {"content": content} | data


def dump_event(event: Event) -> dict[str, Any]:
    left_out: dict[str, Any] = dict.fromkeys(_OF_ONE_RUN, True) | {"actions": {"requested_auth_configs"}}
    left_out["custom_metadata"] = {"a2a:request"}
    return event.model_dump(mode="json", exclude_defaults=True, exclude=left_out)


def load_event(stored: dict[str, Any], ctx: InvocationContext) -> Event:
    return Event.model_validate_json(json.dumps({**stored, "invocation_id": ctx.invocation_id, "branch": ctx.branch}))


def effects_of(context: Context, note: CallNote) -> Step:
    """What a tool did beside returning."""
    actions = context.actions
    effects = {action: getattr(actions, action, None) for action in _ACTIONS}
    by_its_nodes = {key: value for event in note.events for key, value in event.actions.state_delta.items()}
    in_session = {key: context.state[key] for key in by_its_nodes if key in context.state}
    effects["state"] = jsonable(in_session | actions.state_delta)
    effects["node_route"] = None if route_of(context) is None else [route_of(context)]
    effects["confirm"] = jsonable(list(actions.requested_tool_confirmations.values()))
    effects["widgets"] = jsonable(actions.render_ui_widgets)
    # Without the credential itself, which holds the client's secret.
    effects["sign_in"] = [
        asked.model_dump(mode="json", exclude_none=True, by_alias=True, include={"auth_scheme", "credential_key"})
        for asked in actions.requested_auth_configs.values()
    ]
    effects["inexact"] = not _is_plain(actions.state_delta)
    return {effect: value for effect, value in effects.items() if value}


def act_out(step: Step, context: Context) -> Any:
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
        error = _like(step["raised"]["type"], step["raised"]["message"])
        vars(error).update(step["raised"].get("fields", {}))
        raise error
    return _result_of(step)


def _result_of(step: Step) -> Any:
    if isinstance(model := loaded(step.get("result_type", "")), type) and issubclass(model, BaseModel):
        with contextlib.suppress(ValidationError, KeyError, TypeError):
            return model.model_validate_json(json.dumps(step["result"]["result"]))
    return step.get("result")


def result_step(result: Any) -> Step:
    """`inexact` says that a replay cannot give the agent's code the very same value."""
    stored = jsonable(result)
    # ADK wraps what is not a dict, and an object's JSON would no longer look like that.
    step = {"result": {"result": stored} if isinstance(stored, dict) and not isinstance(result, dict) else stored}
    if isinstance(result, BaseModel):
        step["result_type"] = _reference(result)
    is_exact = _is_plain(result) or (isinstance(result, BaseModel) and _result_of(step) == result)
    return step | ({} if is_exact else {"inexact": True})


def raised_step(error: Exception) -> Step:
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
    """`old` is the set-up of the agent's next recorded call."""
    if old is None:
        return f"the agent {agent} made more model calls than were recorded"
    if old["model"] != setup["model"]:
        return f"the model changed from {old['model']} to {setup['model']}"
    if old["prompt"] != setup["prompt"]:
        lines = [line for line in ndiff(old["prompt"], setup["prompt"]) if line[0] in "+-"]
        hint = (
            ", in a date alone: see --varies"
            if steady(old["prompt"], ["date"]) == steady(setup["prompt"], ["date"])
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
    if isinstance(value, type) and hasattr(value, "model_json_schema"):  # an output schema
        return value.model_json_schema()
    return to_jsonable_python(value, exclude_none=True, by_alias=False, fallback=repr, bytes_mode="base64")


def _like(reference: str, message: str) -> Exception:
    """An exception that the agent's callbacks cannot tell from the recorded one, whatever its constructor takes."""
    found = loaded(reference)  # a recording never makes us import anything
    base = found if isinstance(found, type) and issubclass(found, Exception) else Exception
    members = {"__init__": lambda self, *args: None, "__str__": lambda self: message}
    try:
        error: Exception = type(reference.rpartition(":")[2].rpartition(".")[2], (base,), members)(message)
    except TypeError:  # a final class
        return RuntimeError(message)
    return error
