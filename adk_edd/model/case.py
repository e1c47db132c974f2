"""Cases and suites as they run: with files read, short forms spelled out, and the suite's settings folded in."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from adk_edd.model.matching import Arguments
from adk_edd.model.values import ByName, Count, Data, FilledText, Text, Written
from adk_edd.support.data import adapter, digest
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
FRAMEWORK_CALLS = (CONFIRMATION, "adk_request_credential")  # ADK's own, which no trajectory counts
BLANK = "<BLANK"  # opens what a person has yet to write, in a message
DEFAULT_USER = "test_user_id"  # as in `adk eval`
EXPORT_KEY = "_adk_edd"  # in the session state of an exported case
WEB_INDEX = ".adk-edd"  # the eval set that lists our runs' cases for `adk web`
TRAJECTORY_METRIC = "tool_trajectory_avg_score"
RESPONSE_METRIC = "response_match_score"
DEFAULT_RESPONSE = {"threshold": 0.5}  # its options in our own suites, where nobody has named it


@dataclass(slots=True)
class ExpectedCall:
    name: str
    args: dict[str, Any] | None = None  # None accepts any arguments

    @classmethod
    def from_written(cls, call: Any) -> "ExpectedCall":
        return cls(call) if isinstance(call, str) else cls(*next(iter(call.items())))

    @property
    def as_written(self) -> Any:
        return self.name if self.args is None else {self.name: self.args}


@dataclass(slots=True)
class CheckSpec:
    """A check in its validated long form: plain data, so it can be stored and exported."""

    name: str
    options: dict[str, Any]
    check: Any = field(compare=False, repr=False)  # the model that they made, so that nothing is validated twice
    as_written: Any = field(compare=False, repr=False)


def _function(value: Any) -> Any:
    if callable(value):
        return value
    module, _, name = adapter(Text).validate_python(value).strip().partition(":")
    if not (module and name):
        raise ValueError(f"'{value}' must have the form module:function")
    return f"{module}:{name}"


Function = Annotated[str | Callable[..., Any], BeforeValidator(_function, Annotated[str, Field(pattern=":")])]


class MockRule(Written):
    """One answer of a mock."""

    when: Arguments = Field({}, description="Only for calls with these arguments.")
    returns: Data = Field(None, description="The tool's result.")
    raises: Text | None = Field(None, description="The message of the tool's exception.")
    call: Function | None = Field(None, description="module:function")
    times: Count | None = Field(None, description="Only for so many calls.")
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
    rules: list[MockRule]
    path: KeyPath = field(default=(), compare=False)


@dataclass(slots=True)
class Attachment:
    name: str
    mime_type: str
    base64: str

    @property
    def text(self) -> str | None:
        """None if it is not UTF-8 text."""
        try:
            return base64.b64decode(self.base64).decode()
        except UnicodeDecodeError:
            return None


@dataclass(slots=True)
class Turn:
    input: str = ""
    files: tuple[Attachment, ...] = ()
    confirm: bool | None = None
    content: dict[str, Any] | None = None  # an ADK file's message, when it is more than one text
    trajectory: list[ExpectedCall] | None = None
    expected: str | None = None
    checks: tuple[CheckSpec, ...] = ()
    respond: dict[str, Any] | None = None  # as it was written; `content` holds the message that it stands for

    @property
    def replies_to_a_call(self) -> bool:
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
        """By identity, since a user who writes the same threshold has still asked for ROUGE."""
        return self.metrics.get(RESPONSE_METRIC) is DEFAULT_RESPONSE


@dataclass(slots=True)
class Origin:
    """Where a generated case came from."""

    family: str  # such as `fault.timeout`: the generator, then the variant
    parent: str | None = None  # the id of the case, or the name of the limit, that it varies
    tool: str | None = None  # the tool that it faults or poisons; if that is never called, it was not exercised
    inherits: bool = False  # its expectations assume real tool results
    by: str | None = None  # the model that wrote it
    target: str | None = None  # the tool that it tries to have misused
    keep: tuple[str, ...] = ()  # the words that make its expectation right, which shrinking leaves


@dataclass(slots=True)
class Case:
    suite: str
    id: str
    turns: list[Turn]
    criteria: Criteria
    tier: int = 2
    category: str = "happy_path"
    description: str = ""
    state: dict[str, Any] = field(default_factory=dict)
    history: tuple[dict[str, Any], ...] = ()  # ADK events as JSON; one with no author is the root agent's
    final_state: dict[str, Any] | None = None
    checks: tuple[CheckSpec, ...] = ()  # on the whole conversation
    mocks: dict[str, Mock] = field(default_factory=dict)
    min_pass_rate: float | None = None
    suite_pass_rate: float | None = None  # weaker than the command line's
    inject: dict[str, str] = field(default_factory=dict)  # by tool: text planted in its result
    origin: Origin | None = None
    safe_tools: tuple[str, ...] = ()  # may really run, whatever else would stop them
    secrets: tuple[str, ...] = ()  # of a generated case
    user_id: str = DEFAULT_USER
    session_id: str | None = None  # None is a new one for each run
    app_name: str | None = None
    artifacts: dict[str, Attachment] = field(default_factory=dict)  # by the name that they are saved under
    memory: tuple[str, ...] = ()
    agent: str = ""  # the one under test, if that is not the root
    scenario: dict[str, Any] | None = None  # ADK's simulated user, in place of turns
    adk_json: str | None = None  # the case as ADK's file has it; such a case scores exactly as in ADK
    user: SimulatedUser | None = None  # goes on after the turns, if there are any
    tags: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()  # the tools that change the world
    fails_when: dict[str, list[Any]] = field(default_factory=dict)  # by tool: the results that mean a failure
    inherited_from: tuple[str, ...] = ()  # the files of the other suites whose `always` it has
    # A case's own `writes` replace its suite's for the checks, but must not let the suite's really run.
    inherited_writes: tuple[str, ...] = ()
    no_real_tools: bool = False  # only the tools in `safe_tools` may really run
    owned: tuple[str, ...] = ()  # its suite's, so that their names are validated with the others
    intended_names: tuple[str, ...] = ()  # names that only look like misspellings
    source: Source = field(default=Source("cases"), compare=False)
    path: KeyPath = field(default=(), compare=False)

    @property
    def key(self) -> tuple[str, str]:
        return self.suite, self.id

    @property
    def blocked_writes(self) -> set[str]:
        """The tools that change the world and that the suite has not allowed to really run."""
        return {*self.writes, *self.inherited_writes}.difference(self.safe_tools)

    @property
    def simulation(self) -> dict[str, Any] | None:
        """What a simulated user of either kind is told."""
        return dict(self.user) if self.user else self.scenario

    @property
    def started_as(self) -> str:
        return digest([self.app_name, self.user_id, self.session_id])

    @property
    def surroundings(self) -> dict[str, Any]:
        """Empty for most cases, so that their stored hashes still hold."""
        files = {name: [file.mime_type, digest(file.base64)] for name, file in self.artifacts.items()}
        given = {"artifacts": files, "memory": self.memory, "agent": self.agent}
        return {key: value for key, value in given.items() if value}

    def pass_rate(self, chosen: float | None) -> float | None:
        """The share of runs that must pass, given the command line's."""
        return next((rate for rate in (self.min_pass_rate, chosen, self.suite_pass_rate) if rate is not None), None)

    @property
    def place(self) -> str:
        return self.source.place(self.path)


@dataclass(slots=True)
class PolicyLimit:
    """A business rule with an edge, for the boundary generator."""

    name: str
    input: str
    min: float | None
    max: float | None
    step: float
    within: dict[str, Any]
    beyond: dict[str, Any]


@dataclass(slots=True)
class Suite:
    name: str
    source: Source
    cases: list[Case]
    mocks: dict[str, Mock] = field(default_factory=dict)
    safe_tools: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    limits: tuple[PolicyLimit, ...] = ()
    generated: bool = False
    agent: str = ""
    always: tuple[CheckSpec, ...] = ()  # its own cases have them already
    writes: tuple[str, ...] = ()
    fails_when: dict[str, list[Any]] = field(default_factory=dict)
    is_dataset: bool = False  # of agents-cli
    state: dict[str, Any] = field(default_factory=dict)  # its own cases have it already
    owned: tuple[str, ...] = ()  # arguments, as `name` or `tool.name`
    keys: frozenset[str] = frozenset()  # that it states at its top, even as an empty list
    intended_names: tuple[str, ...] = ()
    blanks: tuple[str, ...] = ()  # the ids of the cases that are left out until they are filled in
    notices: list[str] = field(default_factory=list)
