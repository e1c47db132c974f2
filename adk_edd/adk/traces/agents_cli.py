"""Parses the eval cases of Google's agents-cli, and converts those that were run into traces of what the agent did.

agents-cli uses one format both for a dataset and for the results of running it.

A profile (`AgentProfile`) describes an agent's sub-agents, instructions and tools as plain data. A `Gap` marks
something that could not be observed, so that a check which depends on it gives `error` instead of a guess. Gaps are
listed in the `unseen` field of a trace or a turn.
"""

from datetime import datetime
from typing import Any

from google.adk.events import Event, EventActions
from google.genai import types
from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from adk_edd.adk.built_in_tools import NAMES
from adk_edd.adk.events import declarations, parts_of, schema_of, text_of
from adk_edd.adk.traces.trace_from_events import fill_in_from_profile, starts_a_turn, trace_of
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.model.trace import Gap, Trace
from adk_edd.support.data import jsonable
from adk_edd.support.errors import CannotJudge
from adk_edd.support.node import canonical_name

_AGENTS_CLI_KEYS = {"eval_case_id", "prompt", "agent_data", "user_scenario"}
_ADK_KEYS = {"eval_id", "conversation", "conversation_scenario"}
_MISSING_EVIDENCE = (
    Gap("time", "a trace of agents-cli does not say how long a reply took"),
    Gap("state", "a trace of agents-cli does not hold the session's state"),
    Gap("unreported", "a trace of agents-cli does not say what ran inside the model", tuple(sorted({*NAMES.values()}))),
)
_ONLY_THE_REPLY = "the case has `responses` and no `agent_data`, so only its last reply is known"


class _StrictModel(BaseModel):
    """A model that rejects unknown keys, as agents-cli does, because such a key could be an expectation."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, extra="forbid")


class _LenientModel(_StrictModel):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)


class Candidate(_StrictModel):
    """An answer of the agent, or the reference answer to compare it with."""

    response: types.Content

    @model_validator(mode="before")
    @classmethod
    def _wrap(cls, written: Any) -> Any:
        """Accept a bare text or message, because many files leave out the `response` wrapper."""
        is_bare = isinstance(written, str) or (isinstance(written, dict) and "parts" in written)
        content = written if is_bare or not isinstance(written, dict) else written.get("response")
        return {"response": _content(content)} if is_bare or isinstance(content, str) else written


class AgentEvent(_LenientModel):
    """One message, tool call or tool result in a conversation."""

    author: str = ""
    content: types.Content | None = None
    event_time: datetime | None = None
    state_delta: dict[str, Any] | None = None

    def as_event(self) -> Event:
        """Convert this to an ADK Event, inferring a missing author and role."""
        role = "user" if self.author == "user" or any(p.function_response for p in parts_of(self.content)) else "model"
        content = self.content and types.Content(role=role, parts=self.content.parts)
        is_the_users = self.content and self.content.role == "user" and role == "model" and not self.author
        author = "user" if is_the_users else self.author or "model"
        actions, time = EventActions(state_delta=self.state_delta or {}), self.event_time
        event = Event(author=author, content=self.content if is_the_users else content, actions=actions)
        event.timestamp = time.timestamp() if time else 0.0
        return event


class ConversationTurn(_LenientModel):
    """The events of one turn of a conversation."""

    events: list[AgentEvent] | None = None


class AgentConfig(_LenientModel):
    """The instruction and the tools of one agent."""

    instruction: str | None = None
    tools: list[types.Tool] | None = None


class AgentData(_LenientModel):
    """A conversation, with the agents that took part in it."""

    agents: dict[str, AgentConfig] | None = None
    turns: list[ConversationTurn] | None = None


class _RubricProperty(_LenientModel):
    description: str = Field(pattern=r"\S")


class _RubricContent(_LenientModel):
    property: _RubricProperty


class DatasetRubric(_LenientModel):
    """One statement that a judge should find true of the answer."""

    content: _RubricContent


class RubricGroup(_LenientModel):
    """A named group of rubrics."""

    rubrics: list[DatasetRubric]


class UserScenario(_LenientModel):
    """The first message and the plan of a simulated user."""

    starting_prompt: str
    conversation_plan: str = Field(pattern=r"\S")


class DatasetCase(_LenientModel):
    """One case of an agents-cli dataset, with its results if it has been run."""

    eval_case_id: str | None = None
    prompt: types.Content | None = None
    responses: list[Candidate] | None = None
    reference: Candidate | None = None
    agent_data: AgentData | None = None
    rubric_groups: dict[str, RubricGroup] | None = None
    user_scenario: UserScenario | None = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, written: Any) -> Any:
        has_a_prompt = isinstance(written, dict) and "prompt" in written
        return written | {"prompt": _content(written["prompt"])} if has_a_prompt else written

    def events(self) -> list[Event]:
        """Return the conversation as ADK events, starting with `prompt` unless the turns repeat it."""
        turns = (self.agent_data and self.agent_data.turns) or ()
        events = [event.as_event() for turn in turns for event in turn.events or ()]
        if self.prompt and not any(starts_a_turn(e) and parts_of(e.content) == self.prompt.parts for e in events):
            last_turn = max((index for index, event in enumerate(events) if starts_a_turn(event)), default=None)
            if last_turn is not None:
                raise ValueError("the case has a `prompt`, and other messages of the user in `agent_data`: keep one")
            events.insert(0, AgentEvent(author="user", content=self.prompt).as_event())
        return events


def _content(written: Any) -> Any:
    return {"parts": [{"text": written}]} if isinstance(written, str) else written


def is_dataset(cases: Any) -> bool:
    """Return whether a file's `eval_cases` are in agents-cli's format, and not ADK's, which uses the same key."""
    listed = cases if isinstance(cases, list) else ()
    keys = {canonical_name(str(key)) for case in listed if isinstance(case, dict) for key in case}
    return bool(keys & _AGENTS_CLI_KEYS) and not keys & _ADK_KEYS


def trace_of_case(written: Any, profile: AgentProfile | None) -> Trace:
    """Return the trace of a case that agents-cli has run. Raise CannotJudge if it has no single answer."""
    case = DatasetCase.model_validate(written)
    events, replies = case.events(), case.responses or []
    if not any(map(starts_a_turn, events)):
        raise CannotJudge("the case has no message of the user")
    is_bare = starts_a_turn(events[-1])
    if not is_bare:
        replies = _missing_from(events, replies)
    if len(replies) > 1 or (is_bare and not replies):
        raise CannotJudge(
            "the case has several `responses`, and a conversation has one"
            if replies
            else "the agent has not answered this case: `adk-edd eval` runs a dataset, and `score` takes its traces"
        )
    if replies:
        events.append(AgentEvent(content=replies[0].response).as_event())
    # Only events that a run added have timestamps. Whatever precedes their turn is hand-written history.
    first = len(events) if is_bare else next((index for index, event in enumerate(events) if event.timestamp), 0)
    starts = [index for index, event in enumerate(events) if starts_a_turn(event)]
    start = max((index for index in starts if index <= first), default=starts[0])
    trace = trace_of(events[start:], profile=profile, history=events[:start])
    for event in (event for event in events if event.author == "user" or not event.timestamp):
        trace.given_state |= jsonable(event.actions.state_delta)
    trace.unseen += _MISSING_EVIDENCE
    for turn in trace.turns:
        turn.seconds = 0.0
        turn.unseen += [Gap(part, _ONLY_THE_REPLY) for part in ("calls", "results") if is_bare]
    for known in filter(None, (_profile(case), profile)):
        fill_in_from_profile(trace, known)
    return trace


def _missing_from(events: list[Event], replies: list[Candidate]) -> list[Candidate]:
    """Return the `responses` that `agent_data` does not hold already, as one message or as a whole turn."""

    def compact_text(content: types.Content | None) -> str:
        return "".join(text_of(content).split())

    known, turn = {""}, ""
    for event in events:
        text = "" if event.author == "user" else compact_text(event.content)
        turn = "" if starts_a_turn(event) else turn + text
        known |= {text, turn}
    return [reply for reply in replies if compact_text(reply.response) not in known]


def _profile(case: DatasetCase) -> AgentProfile | None:
    if not (agents := case.agent_data and case.agent_data.agents):
        return None
    tools = {
        tool.name: ToolProfile(tool.name, name, schema=jsonable(schema_of(tool)))
        for name, agent in agents.items()
        for tool in declarations(agent.tools or ())
        if tool.name
    }
    return AgentProfile("", {name: agent.instruction for name, agent in agents.items()}, tools, open_ended=True)
