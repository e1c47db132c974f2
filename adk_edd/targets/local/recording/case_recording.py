"""Records the model replies and tool results of one execution of a test case, and replays them later.

A replay needs no model or real tool. Each recorded step is found by a key made from its request, so a changed prompt or
input is reported as a miss.

An attempt is one execution of a case, and `repeat` numbers it from 0. A note (`CallNote`) records one tool call while
it runs. A trace is the record of what the agent did in one conversation. To mask is to replace credentials and private
values with placeholders before they are saved. `earlier` is the module that reads recordings made by older releases.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import TypeAdapter

from adk_edd.adk.traces.observed import CallNote
from adk_edd.migrations import recordings as earlier
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.trace import Gap, Message, Trace
from adk_edd.support import recording
from adk_edd.support.data import digest, jsonable
from adk_edd.support.errors import CannotJudge
from adk_edd.support.privacy.masking import Redactor, find_mask, unmasked
from adk_edd.support.privacy.private_values import PrivateValues, learn
from adk_edd.support.text import show_call
from adk_edd.support.varying import replace_varying_text
from adk_edd.targets.local.recording import steps as steps
from adk_edd.targets.local.recording.steps import Step

T = TypeVar("T")

# A replayed step waits this long for earlier steps, which changed code may never reach.
_POLL_SECONDS, _POLLS = 0.005, 400


class ReplayMiss(CannotJudge):
    """A replay needs something that is not in the recording."""

    def __init__(self, what: str) -> None:
        super().__init__(f"not in the recording: {what}. {recording.RECORD_AGAIN}")


class EarlierRecordings:
    """Deletes a case's files from an earlier recording, so that they are not taken for repeats of the new one."""

    def __init__(self, is_resumed: bool) -> None:
        self._is_resumed = is_resumed  # In a resumed run, the existing files belong to this run and are kept.
        self._earlier: dict[Path, dict[str, list[Path]]] = {}  # The files are indexed by folder, and then by case.

    def clear_earlier(self, path: Path) -> None:
        """Delete the older files of the case that `path` belongs to, the first time that it is saved."""
        if path.parent not in self._earlier:
            self._earlier[path.parent] = {}
            for file in () if self._is_resumed else path.parent.glob("*.*.json"):
                self._earlier[path.parent].setdefault(file.name.partition(".")[0], []).append(file)
        for file in self._earlier[path.parent].pop(path.name.partition(".")[0], ()):
            file.unlink(missing_ok=True)


class CaseRecording:
    """The recording of one attempt at one case. It either stores each step, or answers from the stored steps."""

    def __init__(self, case: Case, repeat: int, request: Request, earlier_recordings: EarlierRecordings) -> None:
        folder = request.recording_folder
        assert folder is not None
        self.replaying = bool(request.replay)
        self._path = folder / recording.file_name(case.suite) / f"{recording.file_name(case.id)}.{repeat + 1}.json"
        self._prompts = digest(request.prompts)
        self._earlier_recordings = earlier_recordings
        # This names a replayed tool whose real value could not be stored exactly as JSON.
        self._inexact_tool: str | None = None
        self._listed: set[str] = set()
        self._in_order, self._may_hide_agents = True, False
        self._notices: list[str] = []
        stored = self._load() if self.replaying else None
        self._masked: dict[str, str] = stored.get("masked", {}) if stored else {}
        self._redact = Redactor(strict=True, only={*self._masked, *earlier.always_masked()} if stored else None)
        # A replay masks exactly what its recording masked, so that both have the same keys.
        self._private = PrivateValues(only=self._masked if stored else None)
        # This is False only when replaying a file of the first release, which did not store how the case starts.
        self.records_initial_state = stored is None or not earlier.is_from_first_release(stored)
        # A tool may read these, and its recorded result would not reflect a change to them.
        start = {"state": case.state, "history": case.history, "user or session": case.started_as} | case.surroundings
        self._varies: Sequence[str] = request.varies if stored is None else stored.get("varies", ())
        if not set(request.varies) <= set(self._varies):
            raise ReplayMiss("it was made without this --varies")
        if self._varies:  # A case's input is fixed text, so --varies must not hide a change to it.
            start["input"] = [[turn.input, turn.content] for turn in case.turns]
        self._data: dict[str, Any] = {
            "start": {name: self._digest(value) for name, value in start.items()},
            **({"varies": self._varies} if self._varies else {}),
            "mocks": {tool: self._digest([dict(rule) for rule in mock.rules]) for tool, mock in case.mocks.items()},
            **({} if case.simulation is None else {"scenario": digest(case.simulation)}),
            "setups": {},
            "toolsets": {},
            "steps": [],
        }
        if stored is not None:
            self._require_same_case(stored)
            if not self.records_initial_state and (case.state or len(case.history) > 1):
                self._notices.append(earlier.START_NOT_RECORDED)
            checks = self._masked if self.records_initial_state else None
            self._data = stored | {"steps": unmasked(stored["steps"], checks, case)}
            self._still_masked = find_mask(self._data["steps"])

    def finish(self, trace: Trace) -> None:
        """Save the recording unless the environment failed. In a replay, complete the trace from it instead."""
        if self.replaying:
            # A replay is instant, which would pass any `max_seconds`.
            for turn, seconds in zip(trace.turns, self._data["seconds"], strict=False):
                turn.seconds = seconds
            trace.notices += self._notices
            # The recorded replies were made under these instructions, so checks and judges must see these.
            trace.instructions |= self._data.get("instructions", {})
            if self._may_hide_agents and any(step["kind"] == "model" for step in self._data["steps"]):
                why = f"a recorded tool ran an agent, and this recording does not keep that. {recording.RECORD_AGAIN}"
                for turn in trace.turns:
                    turn.unseen += [Gap("calls", why, depth=1), Gap("said", why), Gap("usage", why)]
            if (
                self._inexact_tool
                and trace.blame != "environment"
                and self._outcome(trace) != self._data.get("outcome")
            ):
                why = (
                    f"{self._inexact_tool} gave a value that JSON cannot hold, "
                    "and the replay did not go as it was recorded"
                )
                trace.blame, trace.error = "environment", f"{why}. Mock that tool, or return plain data."
            if self._still_masked:
                trace.masked = self._masked or {"login": ""}
        elif trace.blame != "environment" or trace.unfinished:
            data = self._data | {"steps": self._steps_to_store()}
            if self._varies:
                data["instructions"] = {agent: self._mask(text) for agent, text in trace.instructions.items()}
            if masked := self._redact.used | self._private.used:
                data["masked"] = masked
            data["seconds"] = [round(turn.seconds, 2) for turn in trace.turns]
            if any("inexact" in step for step in data["steps"]):
                data["outcome"] = self._outcome(trace)
            self._earlier_recordings.clear_earlier(self._path)
            recording.save(self._path, data, masked=True)

    async def model_call(
        self, request: LlmRequest, ask: Callable[[], Awaitable[list[LlmResponse]]]
    ) -> list[LlmResponse]:
        """Return the recorded replies to a model request, or get them from `ask` and record them."""
        agent, setup = (request.config.labels or {}).get("adk_agent_name", ""), self._setup(request)
        key = {"kind": "model", "agent": agent, "setup": setup, "conversation": self._conversation(request.contents)}
        if not self.replaying:
            try:
                replies = await ask()
            except asyncio.CancelledError:
                self._data["steps"].append(key | {"cancelled": True})
                raise
            self._data["steps"].append(key | {"replies": [steps.dump_reply(reply) for reply in replies]})
            return replies
        if (step := await self._take(self._with_digests(key))) is None:
            setup = self._masked_setup(setup)
            step = next((s for s in self._data["steps"] if s["kind"] == "model" and s["agent"] == agent), None)
            raise ReplayMiss(steps.what_changed(agent, step and self._data["setups"][step["setup"]], setup, request))
        return [LlmResponse.model_validate_json(json.dumps(reply)) for reply in step["replies"]]

    async def tool_call(self, note: CallNote, context: Context, run: Callable[[], Awaitable[Any]]) -> Any:
        """Replay a tool call's result and effects, or call `run` and record them."""
        key = note.recorded_step = self._key_of(note)
        if self.replaying:
            if (step := await self._take(key)) is None:
                raise ReplayMiss(f"the result of {show_call(note.name, note.args)}")
            if step.get("prompts", self._prompts) != self._prompts:
                raise ReplayMiss(f"{note.name} runs an agent, and --prompt has changed")
            self._inexact_tool = note.name if "inexact" in step else self._inexact_tool
            self._may_hide_agents = not self.records_initial_state
            note.inside = TypeAdapter(Trace).validate_python(step["inside"]) if "inside" in step else None
            return steps.replay_tool_step(step, context)
        try:
            key |= steps.result_step(result := await run())
            return result
        except Exception as error:
            key |= steps.raised_step(error)
            raise
        except asyncio.CancelledError:
            key["cancelled"] = True
            raise
        finally:
            key |= steps.effects_of(context, note)
            self._data["steps"].append(key)

    def record_nested_trace(self, note: CallNote, inside: Trace) -> None:
        """Store what the agents inside a tool call did. A replay does not run the tool, so it cannot observe them."""
        assert note.recorded_step is not None
        note.recorded_step["inside"] = jsonable(
            TypeAdapter(Trace).dump_python(inside, exclude_defaults=True, warnings=False)
        )
        note.recorded_step["prompts"] = self._prompts

    def discard(self, note: CallNote) -> None:
        """Drop the recorded result of a tool that runs even in a replay. An older recording may hold one."""
        if self.replaying and (index := self._find(self._key_of(note))) is not None:
            del self._data["steps"][index]

    async def remote_run(
        self, ctx: InvocationContext, run: Callable[[InvocationContext], AsyncGenerator[Event, None]]
    ) -> AsyncGenerator[Event, None]:
        """Yield a remote agent's recorded events, or get them from `run` and record them."""
        assert ctx.agent is not None
        contents = [
            event.content for event in ctx.session.events if event.content and event.branch in (None, ctx.branch)
        ]
        key: Step = {"kind": "remote", "agent": ctx.agent.name, "conversation": self._conversation(contents)}
        if self.replaying:
            if (step := await self._take(self._with_digests(key))) is None:
                raise ReplayMiss(f"the reply of the remote agent {ctx.agent.name}")
            for stored in step["events"]:
                yield steps.load_event(stored, ctx)
            return
        events: list[Step] = []
        async with contextlib.aclosing(run(ctx)) as stream:
            async for event in stream:
                if not events:
                    self._data["steps"].append(key | {"events": events})
                events.append(steps.dump_event(event))
                yield event
        if not events:
            self._data["steps"].append(key | {"events": events})

    async def user_message(
        self, ask: Callable[[], Awaitable[tuple[types.Content | None, bool]]]
    ) -> tuple[types.Content | None, bool]:
        """Record or replay the simulated user's next message, and whether it stopped at its turn limit."""
        if not self.replaying:
            message, capped = await ask()
            step = {"kind": "user", "message": message and steps.without_ids(message)}
            self._data["steps"].append(step | ({"capped": True} if capped else {}))
            return message, capped
        if (taken := await self._take({"kind": "user"})) is None:
            raise ReplayMiss("the simulated user's next message")
        message = types.Content.model_validate_json(json.dumps(taken["message"])) if taken["message"] else None
        return message, taken.get("capped", False)

    def record_listing(self, toolset: str, names: list[str]) -> None:
        """Record the names of the tools that a toolset just offered."""
        self._listed.update(names)
        self._data["toolsets"].setdefault(toolset, []).append(" ".join(names))

    def listing(self, toolset: str, default: list[str]) -> list[str]:
        """Return the next recorded list of a toolset's tool names, or `default` if none is left."""
        listings = self._data["toolsets"].get(toolset)
        names: list[str] = listings.pop(0).split() if listings else default
        self._listed.update(names)
        return names

    def is_toolset_tool(self, tool: str) -> bool:
        """Return whether the tool came from a toolset. A replay has only its declaration, and cannot run it."""
        return tool in self._listed

    def _load(self) -> dict[str, Any]:
        if (stored := recording.load(self._path)) is None:
            raise ReplayMiss(f"there is no {self._path}")
        return stored

    def _require_same_case(self, stored: dict[str, Any]) -> None:
        def changed(part: str) -> str:
            old, new = stored.get(part, self._data[part]), self._data[part]
            return ", ".join(sorted(name for name in {*old, *new} if old.get(name) != new.get(name)))

        if tools := changed("mocks"):
            raise ReplayMiss(f"the mock of {tools} changed")
        if parts := changed("start"):
            raise ReplayMiss(f"the case's {parts} changed")
        if stored.get("scenario") != self._data.get("scenario"):
            raise ReplayMiss("the simulated user's scenario changed")

    def _key_of(self, note: CallNote) -> Step:
        return {"kind": "tool", "name": note.name, "args": jsonable(note.args)}

    def _find(self, key: Step) -> int | None:
        """Return the index of the step with this key. Masked values are compared, as the originals may be unknown."""

        def comparable(step: Step) -> Step:
            masked_key = self._mask({name: step.get(name) for name in key})
            return masked_key | {"args": replace_varying_text(masked_key.get("args"), self._varies)}

        wanted = comparable(key)
        for index, step in enumerate(self._data["steps"]):
            if step["kind"] == key["kind"] and wanted == comparable(step):
                return index
        return None

    async def _take(self, key: Step) -> Step | None:
        """Remove and return the step with this key, in recorded order, so parallel branches interleave as before."""
        polls = 0
        while (index := self._find(key)) and self._in_order:
            await asyncio.sleep(_POLL_SECONDS)
            polls = polls + 1 if self._find(key) == index else 0
            self._in_order = self._in_order and polls < _POLLS
        step: Step | None = None if index is None else self._data["steps"].pop(index)
        # The step was cancelled, as by a node's time limit. Wait here until that happens again.
        if step and "cancelled" in step:
            await asyncio.Event().wait()
        return step

    def _outcome(self, trace: Trace) -> str:
        """Return a hash of everything in the trace that a check could read, ignoring its order."""
        entries = (
            [entry.text] if isinstance(entry, Message) else [entry.name, entry.args, entry.result]
            for turn in trace.turns
            for entry in turn.timeline(with_nodes=True)
        )
        return self._masked_digest([trace.error, trace.final_state, sorted(map(self._masked_digest, entries))])

    def _conversation(self, contents: list[types.Content]) -> list[Any]:
        return [replace_varying_text(steps.without_ids(content), self._varies) for content in contents]

    def _steps_to_store(self) -> list[Step]:
        """Key the steps only now, since a value may turn out to be a credential after a model has been sent it."""
        recorded: list[Step] = self._data["steps"]
        learn(recorded)
        for setup in (self._masked_setup(step["setup"]) for step in recorded if "setup" in step):
            self._data["setups"][digest(setup)[:8]] = setup
        return [self._mask(self._with_digests(step)) for step in recorded]

    def _with_digests(self, step: Step) -> Step:
        """Return the step with digests in place of the set-up and the conversation that a model was sent."""
        digests = {"setup": digest(self._masked_setup(step["setup"]))[:8]} if "setup" in step else {}
        if "conversation" in step:
            # They are sorted, because parallel branches finish in any order.
            digests["conversation"] = digest(sorted(map(self._masked_digest, step["conversation"])))
        return step | digests

    def _masked_setup(self, setup: dict[str, Any]) -> dict[str, Any]:
        return setup | {part: self._private.data(setup[part]) for part in ("prompt", "settings")}

    def _mask(self, value: T) -> T:
        return self._private.data(self._redact.data(value))

    def _masked_digest(self, value: Any) -> str:
        return self._digest(self._mask(value) if self.records_initial_state else value)

    def _digest(self, value: Any) -> str:
        def dump(data: Any) -> str:
            return json.dumps(data, sort_keys=True, ensure_ascii=False, default=digest)

        return digest(
            dump(self._redact.data(value))
            if self.records_initial_state
            else earlier.masked_as_first_release(dump(value))
        )

    def _setup(self, request: LlmRequest) -> dict[str, Any]:
        instruction, settings = str(request.config.system_instruction or ""), steps.settings_of(request)
        instruction, settings = (
            replace_varying_text(instruction, self._varies),
            replace_varying_text(settings, self._varies),
        )
        if self.records_initial_state:
            instruction, settings = self._redact(instruction), self._redact.data(jsonable(settings))
        else:
            instruction = earlier.masked_as_first_release(instruction)
            settings = json.loads(earlier.masked_as_first_release(json.dumps(jsonable(settings), ensure_ascii=False)))
        tools = {
            name: self._digest(replace_varying_text(entry, self._varies))
            for name, entry in steps.tools_of(request).items()
        }
        return {"model": request.model, "prompt": instruction.split("\n"), "tools": tools, "settings": settings}
