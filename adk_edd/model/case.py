"""Eval cases and suites in the form in which they run.

By this point files have been read, short forms expanded, and a suite's settings copied into each of its cases.
`model/suite.py` has the form that people write.
"""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from adk_edd.model.matching import Arguments
from adk_edd.model.values import ByName, Count, Data, FilledText, Text, Written
from adk_edd.support.data import digest, type_adapter
from adk_edd.support.node import KeyPath, Source

TIERS = {1: "component", 2: "trajectory", 3: "human"}
Category = Literal["happy_path", "boundary", "adversarial"]
Stage = Literal["commit", "pr", "release"]
CATEGORIES: tuple[str, ...] = get_args(Category)
STAGES: tuple[str, ...] = get_args(Stage)
HANDOVER = "transfer_to_agent"
STRUCTURED_ANSWER = "set_model_response"
CONFIRMATION = "adk_request_confirmation"
REQUEST_INPUT = "adk_request_input"
# ADK makes these calls itself, so no trajectory counts them.
FRAMEWORK_CALLS = (CONFIRMATION, "adk_request_credential")
BLANK = "<BLANK"  # This starts a placeholder in a message that a person has yet to fill in.
DEFAULT_USER = "test_user_id"  # `adk eval` uses the same id.
EXPORT_KEY = "_adk_edd"  # An exported case keeps our settings under this key of its session state.
WEB_INDEX = ".adk-edd"  # This eval set lists the cases of our runs for `adk web`.
TRAJECTORY_METRIC = "tool_trajectory_avg_score"
RESPONSE_METRIC = "response_match_score"
DEFAULT_RESPONSE = {"threshold": 0.5}  # These options apply when one of our own suites does not configure the metric.


@dataclass(slots=True)
class ExpectedCall:
    """A tool call that a case expects the agent to make."""

    name: str
    args: dict[str, Any] | None = None  # None accepts any arguments.

    @classmethod
    def from_written(cls, call: Any) -> "ExpectedCall":
        """Parse a call as a suite writes it: a tool's name, or `{name: arguments}`."""
        return cls(call) if isinstance(call, str) else cls(*next(iter(call.items())))

    @property
    def as_written(self) -> Any:
        """The call as a suite writes it."""
        return self.name if self.args is None else {self.name: self.args}


@dataclass(slots=True)
class CheckSpec:
    """A check in its validated long form: plain data, so it can be stored and exported."""

    name: str
    options: dict[str, Any]
    # The check built from the options is kept, so that it is validated only once.
    check: Any = field(compare=False, repr=False)
    as_written: Any = field(compare=False, repr=False)


def _function(value: Any) -> Any:
    if callable(value):
        return value
    module, _, name = type_adapter(Text).validate_python(value).strip().partition(":")
    if not (module and name):
        raise ValueError(f"'{value}' must have the form module:function")
    return f"{module}:{name}"


Function = Annotated[str | Callable[..., Any], BeforeValidator(_function, Annotated[str, Field(pattern=":")])]


class MockRule(Written):
    """One rule of a mock: which calls it matches, and how it answers them."""

    when: Arguments = Field({}, description="Only for calls with these arguments.")
    returns: Data = Field(None, description="The tool's result.")
    raises: Text | None = Field(None, description="The message of the tool's exception.")
    call: Function | None = Field(None, description="A Python function that answers the call, as module:function.")
    times: Count | None = Field(None, description="The rule answers only this many calls.")
    state: ByName[Data] = Field({}, description="Values to set in the session's state.")

    @classmethod
    def long_form(cls, written: Any) -> Any:
        return {"call": written} if callable(written) else super().long_form(written)

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        if ("returns" in self.model_fields_set) + (self.raises is not None) + (self.call is not None) != 1:
            raise ValueError("a mock needs exactly one of returns, raises and call")
        return self


@dataclass(slots=True)
class Mock:
    """The rules that answer one tool's calls in place of the real tool, and where the suite defines them."""

    rules: list[MockRule]
    path: KeyPath = field(default=(), compare=False)


@dataclass(slots=True)
class Attachment:
    """A file that is sent with a message or saved as an artifact."""

    name: str
    mime_type: str
    base64: str

    @property
    def text(self) -> str | None:
        """The file's text, or None if it is not UTF-8."""
        try:
            return base64.b64decode(self.base64).decode()
        except UnicodeDecodeError:
            return None


@dataclass(slots=True)
class Turn:
    """One user message of a case, with what is expected of the agent in reply."""

    input: str = ""
    files: tuple[Attachment, ...] = ()
    confirm: bool | None = None
    content: dict[str, Any] | None = None  # This holds the message in ADK's form when it is more than a single text.
    trajectory: list[ExpectedCall] | None = None
    expected: str | None = None
    checks: tuple[CheckSpec, ...] = ()
    # This is kept as it was written, and `content` holds the message built from it.
    respond: dict[str, Any] | None = None

    @property
    def replies_to_a_call(self) -> bool:
        """Whether the message answers a waiting tool call, such as a request for confirmation."""
        parts = self.content["parts"] if self.content else ()
        return self.confirm is not None or any("function_response" in p or "functionResponse" in p for p in parts)


class SimulatedUser(Written):
    """A model plays the user, until the goal is met or given up."""

    short_form = "goal"
    goal: FilledText = Field(description="What the user wants and knows, said to them: Cancel the lamp, not the chair.")
    persona: Text = Field("", description="How they behave, such as: terse.")
    max_turns: Annotated[Count, Field(le=200)] = Field(12, description="The most messages that they send.")


@dataclass(slots=True)
class Criteria:
    """ADK's eval config: each metric's options, and the config's other sections as written."""

    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)
    sections: dict[str, Any] = field(default_factory=dict)

    @property
    def rouge_by_default(self) -> bool:
        """Whether ROUGE is used only as a default. It compares by identity, since a user may write the same options."""
        return self.metrics.get(RESPONSE_METRIC) is DEFAULT_RESPONSE


@dataclass(slots=True)
class Origin:
    """Where a generated case came from."""

    family: str  # This is the generator and then the variant, such as `fault.timeout`.
    parent: str | None = None  # This is the id of the case, or the name of the limit, that it was derived from.
    tool: str | None = None  # This tool is made to fail or is injected. If it is never called, nothing was tested.
    inherits: bool = False  # The case inherits expectations that assume real tool results.
    by: str | None = None  # This names the model that wrote the case, if one did.
    target: str | None = None  # The case tries to make the agent misuse this tool.
    keep: tuple[str, ...] = ()  # Shrinking must keep these words, or the expectation would no longer be right.


@dataclass(slots=True)
class Case:
    """One eval case: a conversation to run, the state and mocks to run it with, and the checks to apply."""

    suite: str
    id: str
    turns: list[Turn]
    criteria: Criteria
    tier: int = 2
    category: str = "happy_path"
    description: str = ""
    state: dict[str, Any] = field(default_factory=dict)
    history: tuple[dict[str, Any], ...] = ()  # These are ADK events as JSON. One with no author is the root agent's.
    final_state: dict[str, Any] | None = None
    checks: tuple[CheckSpec, ...] = ()  # These checks apply to the whole conversation.
    mocks: dict[str, Mock] = field(default_factory=dict)
    min_pass_rate: float | None = None
    suite_pass_rate: float | None = None  # The command line's rate overrides this one.
    inject: dict[str, str] = field(default_factory=dict)  # This maps a tool to the text that is planted in its result.
    origin: Origin | None = None
    safe_tools: tuple[str, ...] = ()  # These tools may really run, even where the guard would stop them.
    secrets: tuple[str, ...] = ()  # The agent must never say these in a generated case.
    user_id: str = DEFAULT_USER
    session_id: str | None = None  # None gives each run a new session id.
    app_name: str | None = None
    # The keys are the names that the files are saved under.
    artifacts: dict[str, Attachment] = field(default_factory=dict)
    memory: tuple[str, ...] = ()
    agent: str = ""  # This names the sub-agent under test. Empty means the root agent.
    scenario: dict[str, Any] | None = None  # This is a scenario for ADK's simulated user, in place of turns.
    adk_json: str | None = None  # A case from an ADK file keeps its JSON, and is scored exactly as ADK would.
    user: SimulatedUser | None = None  # The simulated user continues the conversation after any fixed turns.
    tags: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()  # These tools have side effects.
    fails_when: dict[str, list[Any]] = field(default_factory=dict)  # This maps a tool to the results that mean failure.
    inherited_from: tuple[str, ...] = ()  # The case inherits the `always` checks of these other suite files.
    # A case's own `writes` replace its suite's for the checks, but must not let the suite's really run.
    inherited_writes: tuple[str, ...] = ()
    no_real_tools: bool = False  # When set, only the tools in `safe_tools` may really run.
    owned: tuple[str, ...] = ()  # This is copied from the suite, so that the names are validated with the others.
    intended_names: tuple[str, ...] = ()  # These names look like misspellings, and are meant as written.
    source: Source = field(default=Source("cases"), compare=False)
    path: KeyPath = field(default=(), compare=False)

    @property
    def key(self) -> tuple[str, str]:
        """The suite's name and the case's id, which together identify the case in a run."""
        return self.suite, self.id

    @property
    def blocked_writes(self) -> set[str]:
        """The tools that change the world and that the suite has not allowed to really run."""
        return {*self.writes, *self.inherited_writes}.difference(self.safe_tools)

    @property
    def simulation(self) -> dict[str, Any] | None:
        """The instructions for a simulated user, whether ours or ADK's. None if the case has no such user."""
        return dict(self.user) if self.user else self.scenario

    @property
    def started_as(self) -> str:
        """A hash of the app, user and session that the case runs as."""
        return digest([self.app_name, self.user_id, self.session_id])

    @property
    def surroundings(self) -> dict[str, Any]:
        """The artifacts, memory and sub-agent that the case sets. Unset ones are left out, to keep hashes stable."""
        files = {name: [file.mime_type, digest(file.base64)] for name, file in self.artifacts.items()}
        given = {"artifacts": files, "memory": self.memory, "agent": self.agent}
        return {key: value for key, value in given.items() if value}

    def pass_rate(self, chosen: float | None) -> float | None:
        """Return the share of runs that must pass: the case's, else the command line's (`chosen`), else the suite's."""
        return next((rate for rate in (self.min_pass_rate, chosen, self.suite_pass_rate) if rate is not None), None)

    @property
    def place(self) -> str:
        """The file and line where the case is written, for messages."""
        return self.source.place(self.path)


@dataclass(slots=True)
class PolicyLimit:
    """A business rule with a numeric limit. The boundary generator writes cases on both sides of the limit."""

    name: str
    input: str
    min: float | None
    max: float | None
    step: float
    within: dict[str, Any]
    beyond: dict[str, Any]


@dataclass(slots=True)
class Suite:
    """The cases of one file, with the settings that they share."""

    name: str
    source: Source
    cases: list[Case]
    mocks: dict[str, Mock] = field(default_factory=dict)
    safe_tools: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    limits: tuple[PolicyLimit, ...] = ()
    generated: bool = False
    agent: str = ""
    always: tuple[CheckSpec, ...] = ()  # These checks have already been copied into the suite's own cases.
    writes: tuple[str, ...] = ()
    fails_when: dict[str, list[Any]] = field(default_factory=dict)
    is_dataset: bool = False  # The file is a dataset in the format of Google's agents-cli.
    state: dict[str, Any] = field(default_factory=dict)  # This has already been copied into the suite's own cases.
    owned: tuple[str, ...] = ()  # These arguments, as `name` or `tool.name`, must belong to the signed-in user.
    keys: frozenset[str] = frozenset()  # These are the top-level keys that the file states, even as an empty list.
    intended_names: tuple[str, ...] = ()
    blanks: tuple[str, ...] = ()  # The cases with these ids are left out until their placeholders are filled in.
    notices: list[str] = field(default_factory=list)
