"""One run of one case, as recorded or as replayed."""

import json
import sys
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from difflib import ndiff
from functools import reduce
from pathlib import Path
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.tool_context import ToolContext
from google.genai import types
from pydantic_core import to_jsonable_python

from adk_edd.core import recording
from adk_edd.core.case import Case
from adk_edd.core.digest import digest
from adk_edd.core.errors import CannotJudge
from adk_edd.core.jsonable import jsonable
from adk_edd.core.text import Redactor, show, show_call
from adk_edd.core.trace import Trace

Step = dict[str, Any]
_REPLY_FIELDS = {"content", "usage_metadata", "model_version", "finish_reason", "error_code", "error_message"}
_REPLY_FIELDS |= {"grounding_metadata", "partial", "custom_metadata"}
_NOT_SETTINGS = {"system_instruction", "tools", "http_options", "labels"}
_ACTIONS = ("skip_summarization", "escalate", "transfer_to_agent")


class Miss(CannotJudge):
    def __init__(self, what: str) -> None:
        super().__init__(f"not in the recording: {what}. {recording.RECORD_AGAIN}")


class Tape:
    def __init__(self, folder: Path, case: Case, repeat: int, *, replaying: bool) -> None:
        self.replaying = replaying
        self._path = folder / recording.file_name(case.suite) / f"{recording.file_name(case.id)}.{repeat + 1}.json"
        self._redact = Redactor()
        mocks = {tool: self._digest([asdict(rule) for rule in mock.rules]) for tool, mock in case.mocks.items()}
        self._data: dict[str, Any] = {"mocks": mocks, "setups": {}, "toolsets": {}, "steps": []}
        if case.scenario is not None:
            self._data["scenario"] = digest(case.scenario)
        if replaying:
            self._load()

    def finish(self, trace: Trace) -> None:
        if self.replaying:
            # A replay is instant, which would pass any `max_seconds`.
            for turn, seconds in zip(trace.turns, self._data["seconds"], strict=False):
                turn.seconds = seconds
        elif trace.blame != "environment":
            recording.save(self._path, self._data | {"seconds": [round(turn.seconds, 2) for turn in trace.turns]})

    async def model_call(
        self, request: LlmRequest, ask: Callable[[], Awaitable[list[LlmResponse]]]
    ) -> list[LlmResponse]:
        agent, setup = (request.config.labels or {}).get("adk_agent_name", ""), self._setup(request)
        # Sorted, because parallel branches finish in any order.
        messages = sorted(self._digest(_without_ids(content)) for content in request.contents)
        key = {"kind": "model", "agent": agent, "setup": digest(setup)[:8], "conversation": digest(messages)}
        if not self.replaying:
            replies = await ask()
            self._data["setups"][key["setup"]] = setup
            self._data["steps"].append(key | {"replies": [_dump_reply(reply) for reply in replies]})
            return replies
        if (step := self._take(key)) is None:
            raise Miss(self._what_changed(agent, setup, request))
        return [LlmResponse.model_validate_json(json.dumps(reply)) for reply in step["replies"]]

    async def tool_call(
        self, name: str, args: dict[str, Any], context: ToolContext, run: Callable[[], Awaitable[Any]]
    ) -> Any:
        key: Step = {"kind": "tool", "name": name, "args": self._masked(args)}
        if self.replaying:
            if (step := self._take(key)) is None:
                raise Miss(f"the result of {show_call(name, args)}")
            return _act_out(step, context)
        try:
            stored = self._masked(result := await run())
            # ADK wraps what is not a dict, and an object's JSON would no longer look like that.
            key["result"] = {"result": stored} if isinstance(stored, dict) and not isinstance(result, dict) else stored
            return result
        except Exception as error:
            key["raised"] = {"type": f"{type(error).__module__}:{type(error).__qualname__}", "message": str(error)}
            raise
        finally:
            effects = {action: getattr(context.actions, action) for action in _ACTIONS}
            effects["state"] = self._masked(context.actions.state_delta)
            effects["confirm"] = self._masked(list(context.actions.requested_tool_confirmations.values()))
            self._data["steps"].append(key | {effect: value for effect, value in effects.items() if value})

    async def user_message(self, ask: Callable[[], Awaitable[types.Content | None]]) -> types.Content | None:
        if not self.replaying:
            message = await ask()
            self._data["steps"].append({"kind": "user", "message": message and _without_ids(message)})
            return message
        if (step := self._take({"kind": "user"})) is None:
            raise Miss("the simulated user's next message")
        return types.Content.model_validate_json(json.dumps(step["message"])) if step["message"] else None

    def listings(self, toolset: str) -> list[str]:
        """The names that a toolset offered each time that it was asked."""
        found: list[str] = self._data["toolsets"].setdefault(toolset, [])
        return found

    def _load(self) -> None:
        if (stored := recording.load(self._path)) is None:
            raise Miss(f"there is no {self._path}")
        mocks = self._data["mocks"]
        if changed := sorted(
            tool for tool in {*mocks, *stored["mocks"]} if mocks.get(tool) != stored["mocks"].get(tool)
        ):
            raise Miss(f"the mock of {', '.join(changed)} changed")
        if stored.get("scenario") != self._data.get("scenario"):
            raise Miss("the simulated user's scenario changed")
        self._data = stored

    def _take(self, key: Step) -> Step | None:
        steps: list[Step] = self._data["steps"]
        index = next((index for index, step in enumerate(steps) if key.items() <= step.items()), None)
        return None if index is None else steps.pop(index)

    def _masked(self, value: Any) -> Any:
        return json.loads(self._redact(json.dumps(jsonable(value), ensure_ascii=False)))

    def _digest(self, value: Any) -> str:
        return digest(self._redact(json.dumps(value, sort_keys=True, ensure_ascii=False, default=digest)))

    def _setup(self, request: LlmRequest) -> dict[str, Any]:
        tools = {}
        for tool in request.config.tools or ():
            for entry in getattr(tool, "function_declarations", None) or [tool]:
                tools[getattr(entry, "name", None) or "(built-in)"] = self._digest(_plain(entry))
        settings = {
            name: _plain(value) for name, value in request.config if value is not None and name not in _NOT_SETTINGS
        }
        instruction = self._redact(str(request.config.system_instruction or ""))
        return {
            "model": request.model,
            "prompt": instruction.split("\n"),
            "tools": tools,
            "settings": self._masked(settings),
        }

    def _what_changed(self, agent: str, setup: dict[str, Any], request: LlmRequest) -> str:
        step = next((step for step in self._data["steps"] if step["kind"] == "model" and step["agent"] == agent), None)
        if step is None:
            return f"the agent {agent} made more model calls than were recorded"
        old = self._data["setups"][step["setup"]]
        if old["model"] != setup["model"]:
            return f"the model changed from {old['model']} to {setup['model']}"
        if old["prompt"] != setup["prompt"]:
            lines = [line for line in ndiff(old["prompt"], setup["prompt"]) if line[0] in "+-"]
            return f"the prompt of {agent} changed ({', '.join(show(line, 100) for line in lines[:2])})"
        if tools := sorted(
            name for name in {*old["tools"], *setup["tools"]} if old["tools"].get(name) != setup["tools"].get(name)
        ):
            return f"the schema of the tool {', '.join(tools)} changed"
        if old["settings"] != setup["settings"]:
            return f"the generation settings of {agent} changed"
        last = _without_ids(request.contents[-1]).get("parts") if request.contents else ""
        return f"the case's input or a tool's result changed (the conversation now ends with {show(last)})"


def _plain(value: Any) -> Any:
    if isinstance(value, type) and hasattr(value, "model_json_schema"):  # an output schema
        return value.model_json_schema()
    return to_jsonable_python(value, exclude_none=True, by_alias=False, fallback=repr, bytes_mode="base64")


def _without_ids(content: types.Content) -> dict[str, Any]:
    data: dict[str, Any] = _plain(content)
    for part, original in zip(data.get("parts", ()), content.parts or (), strict=True):
        if original.function_response:  # in the form that a replayed result has
            part["function_response"]["response"] = jsonable(original.function_response.response)
        part.pop("thought_signature", None)
        for kind in ("function_call", "function_response"):
            part.get(kind, {}).pop("id", None)
    return data


def _dump_reply(reply: LlmResponse) -> dict[str, Any]:
    data = reply.model_dump(mode="json", exclude_none=True, include=_REPLY_FIELDS - {"content"})
    return ({"content": _without_ids(reply.content)} if reply.content else {}) | data


def _act_out(step: Step, context: ToolContext) -> Any:
    context.state.update(step.get("state", {}))
    for action in step.keys() & set(_ACTIONS):
        setattr(context.actions, action, step[action])
    for asked in step.get("confirm", ()):
        context.request_confirmation(hint=asked.get("hint"), payload=asked.get("payload"))
    if "raised" in step:
        raise _like(step["raised"]["type"], step["raised"]["message"])
    return step.get("result")


def loaded(reference: str) -> Any:
    """The object at `module:name` if its module is loaded already. A recording never makes us import anything."""
    module, _, name = reference.partition(":")
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module))


def _like(reference: str, message: str) -> Exception:
    """An exception that the agent's callbacks cannot tell from the recorded one, whatever its constructor takes."""
    found = loaded(reference)
    base = found if isinstance(found, type) and issubclass(found, Exception) else Exception
    members = {"__init__": lambda self, *args: None, "__str__": lambda self: message}
    try:
        error: Exception = type(reference.rpartition(":")[2].rpartition(".")[2], (base,), members)(message)
    except TypeError:  # a final class
        return RuntimeError(message)
    return error
