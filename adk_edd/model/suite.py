"""The schema of a suite file, as people write it. Parsing, writing and the JSON Schema all come from these models.

The `Written…` models are turned into the runnable types of `model/case.py` when a suite is loaded.

A suite is a file of test cases for an ADK agent. An attempt is one execution of one test case, and a run is one
invocation of the tool over many cases. A case's tier says how much of it runs: 1 stops at the first tool call, 2 is the
whole conversation, and 3 adds a human review. A trajectory is the list of the agent's tool calls, and a rubric is a
list of criteria that a judge model scores.
"""

import base64
import mimetypes
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    RootModel,
    create_model,
    model_validator,
)

from adk_edd.model.case import (
    CATEGORIES,
    DEFAULT_USER,
    RESPONSE_METRIC,
    TIERS,
    TRAJECTORY_METRIC,
    Attachment,
    Function,
    Mock,
    MockRule,
    Origin,
    SimulatedUser,
)
from adk_edd.model.matching import Calls, DataOrMatcher, Shape, as_literals
from adk_edd.model.trace import ToolCall
from adk_edd.model.values import (
    ByName,
    Count,
    Data,
    FilledText,
    Integer,
    InvalidKey,
    Many,
    Number,
    Share,
    Switch,
    Text,
    Texts,
    Written,
    as_typed,
    one_of,
)
from adk_edd.support.node import canonical_name, is_blank

# These keys describe the situation in which a case starts.
STARTING_KEYS = ("state", "user_id", "session_id", "artifacts", "memory", "agent")
# These are the ways in which actual tool calls may be matched with the expected ones.
MATCH_TYPES = ("exact", "in_order", "any_order")
_BY_NUMBER = {str(number): name for number, name in enumerate(MATCH_TYPES)}  # ADK saves a match type as a number.
# Each of these ADK metrics judges only the rubrics of its own type.
RUBRIC_TYPES = {
    "rubric_based_final_response_quality_v1": "FINAL_RESPONSE_QUALITY",
    "rubric_based_tool_use_quality_v1": "TOOL_USE_QUALITY",
    "rubric_based_multi_turn_trajectory_quality_v1": "TRAJECTORY_QUALITY",
}
MatchType = Annotated[
    str,
    one_of(MATCH_TYPES, "match type"),
    BeforeValidator(lambda value: _BY_NUMBER.get(str(value), value), str | int),
    AfterValidator(str.upper),
]

# This maps each value of a case's `eval_type` to the check that it stands for.
EVAL_TYPES = {"exact_match": "exact_match", "semantic_similarity": "semantic_similarity", "rubric": "rubric"}
_ROLES = {"user": "user", "agent": "model", "assistant": "model", "model": "model"}
_TIER_NAMED = {name: number for number, name in TIERS.items()}


class MetricOptions(Written):
    """The options that every ADK metric has."""

    short_form, keys_are = "threshold", "option"
    threshold: Number
    include_intermediate_responses_in_final: Data = None


class TrajectoryOptions(MetricOptions):
    """The options of ADK's `tool_trajectory_avg_score`."""

    match_type: MatchType = "EXACT"
    ignore_args: Switch = False


class AdkOptions(MetricOptions):
    """The options of a metric that ADK evaluates. Unknown keys are allowed here, because ADK validates them."""

    model_config = ConfigDict(extra="allow")


class ParameterMatchOptions(AdkOptions):
    """The options of ADK's `tool_parameter_match`."""

    match_type: Data = None
    args_matcher: Data = None


class JudgedOptions(AdkOptions):
    """The options of an ADK metric that asks a judge model."""

    judge_model_options: Data = None


class HallucinationOptions(JudgedOptions):
    """The options of ADK's `hallucinations_v1`."""

    evaluate_intermediate_nl_responses: Data = None


class SimulatorOptions(JudgedOptions):
    """The options of ADK's metric for the quality of a simulated user."""

    stop_signal: Data = None


class RubricOptions(JudgedOptions):
    """The options of ADK's rubric-based metrics."""

    rubrics: Data = None


# This maps each built-in ADK metric to the model of its options.
METRICS: dict[str, type[MetricOptions]] = {
    TRAJECTORY_METRIC: TrajectoryOptions,
    RESPONSE_METRIC: MetricOptions,
    "tool_parameter_match": ParameterMatchOptions,
    "final_response_match_v2": JudgedOptions,
    "hallucinations_v1": HallucinationOptions,
    "multi_turn_task_success_v1": JudgedOptions,
    "multi_turn_tool_use_quality_v1": JudgedOptions,
    "multi_turn_trajectory_quality_v1": JudgedOptions,
    "per_turn_user_simulator_quality_v1": SimulatorOptions,
    "response_evaluation_score": JudgedOptions,
    "safety_v1": JudgedOptions,
    **dict.fromkeys(RUBRIC_TYPES, RubricOptions),
}
# These ADK metrics ask a judge model.
CRITERIA_WITH_A_MODEL = tuple(name for name, options in METRICS.items() if issubclass(options, JudgedOptions))
_FIELDS: dict[str, Any] = {name: (options, None) for name, options in METRICS.items()}
Metrics: Any = create_model(
    "Metrics",
    __doc__="ADK's criteria, and custom metrics: a threshold, or options with one.",
    __config__=ConfigDict(extra="allow", defer_build=True),
    __pydantic_extra__=dict[str, AdkOptions],
    **_FIELDS,
)


class AdkSections(Written):
    """The sections of ADK's eval config beside `criteria`. ADK's own types check them."""

    custom_metrics: Annotated[Data, as_typed(dict[str, Any])] = Field(
        None, description="ADK's custom metrics, by name."
    )
    user_simulator_config: Annotated[Data, as_typed(dict[str, Any])] = Field(
        None, description="The settings of ADK's simulated user."
    )
    multi_run_config: Annotated[Data, as_typed(dict[str, Any])] = Field(
        None, description="ADK's settings for running each case several times."
    )
    parallelism: Annotated[Data, as_typed(Count)] = Field(None, description="How many cases run at once.")


def _above_zero(rate: float) -> float:
    if not rate:
        raise ValueError("a min_pass_rate of 0 would pass whatever the agent did")
    return rate


def _base64(text: str) -> str:
    try:
        base64.b64decode(encoded := "".join(text.split()), validate=True)
    except ValueError as error:
        raise ValueError(f"not valid Base64: {error}") from None
    return encoded


def _each(write: Callable[[Any], Any]) -> PlainSerializer:
    return PlainSerializer(lambda items: [write(item) for item in items])


_Role = Annotated[str, one_of(_ROLES, "role")]
# Names are a list, or one text with commas, as in a spreadsheet's cell.
Names = Annotated[
    Texts, AfterValidator(lambda texts: [n.strip() for t in texts for n in re.split("[,\n]", t) if n.strip()])
]
PassRate = Annotated[Share, AfterValidator(_above_zero)]
Level = Annotated[Number, Field(ge=1, le=5)]  # This is a score on a rubric's scale.
Tier = Annotated[
    Integer,
    Field(ge=1, le=3),
    BeforeValidator(lambda tier: _TIER_NAMED.get(canonical_name(str(tier)), tier), Literal[*TIERS, *_TIER_NAMED]),
]


class Sparse(Written):
    """JSON's null means "not given". A YAML key with nothing after it does too, unless it would drop a check."""

    @classmethod
    def long_form(cls, written: Any) -> Any:
        if not isinstance(spelled := super().long_form(written), dict):
            return spelled
        return {
            key: value
            for key, value in spelled.items()
            if not is_blank(value)
            or (value is not None and (key in ("input", "user", "always") or key in Expectations.model_fields))
        }


def _rule_data(rule: MockRule) -> dict[str, Any]:
    # An empty message, and a result of None, are outcomes too.
    outcome = "raises" if rule.raises is not None else "call" if rule.call else "returns"
    return MockRule.write(rule, **{outcome: ...}) | {outcome: getattr(rule, outcome)}


def mocks_data(mocks: dict[str, Mock]) -> dict[str, Any]:
    """Return mocks as the plain data that a suite file holds."""
    listed = {tool: [_rule_data(rule) for rule in mock.rules] for tool, mock in mocks.items()}
    return {tool: rules[0] if len(rules) == 1 else rules for tool, rules in listed.items()}


def persistent_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state without ADK's internal keys and without `temp:` keys, which last only one turn."""
    return {key: value for key, value in state.items() if not key.startswith(("temp:", "_adk", "__"))}


def recorded_mocks(calls: Iterable[ToolCall]) -> dict[str, Mock]:
    """Return mocks that repeat what these calls returned, in order.

    A tool's last result also answers any other call, so that a changed call fails a check instead of causing an error.
    """
    replies: dict[str, list[tuple[ToolCall, dict[str, Any]]]] = {}
    for call in calls:
        outcome = {"raises": call.raised.split(": ", 1)[-1]} if call.raised else {"returns": call.result}
        replies.setdefault(call.name, []).append((call, outcome | {"state": call.state}))
    mocks = {}
    for tool, (*earlier, (_, last)) in replies.items():
        every = [call for call, _ in replies[tool]]
        rules = [reply | {"when": _identifying_arguments(call, every), "times": 1} for call, reply in earlier]
        needed = rules if any(reply != last for _, reply in earlier) else []
        mocks[tool] = Mock([MockRule.model_construct(**rule) for rule in (*needed, last)])
    return mocks


def _identifying_arguments(call: ToolCall, every: list[ToolCall]) -> dict[str, Any]:
    """Return argument matchers that tell this call from the tool's other calls.

    A phrase, such as a query, may be worded differently next time, so it is matched by any word that only it has.
    """
    when = as_literals(call.args)
    for name, value in call.args.items():
        if isinstance(value, str) and " " in value.strip():
            others = " ".join(str(other.args.get(name)) for other in every if other.args.get(name) != value).lower()
            words = [word for word in re.findall(r"[^\W\d]{4,}", value.lower()) if word not in others]
            if words and not re.search(r"\d", value):
                when[name] = {"regex": f"(?i){'|'.join(dict.fromkeys(words))}"}
    return when


Mocks = Annotated[
    ByName[Many[MockRule]],
    PlainSerializer(mocks_data),
    Field(description="By tool. The first entry that matches wins."),
]


class WrittenFile(Written):
    """A file to attach, relative to the suite."""

    short_form = "path"
    path: FilledText = Field(description="The file's path, or its name if `base64` is given.")
    mime_type: Text = Field("", description="The file's type. By default it is guessed from the name.")
    base64: Annotated[Text, AfterValidator(_base64)] | None = Field(
        None, description="The file's content, in place of a file on disk."
    )

    @model_validator(mode="after")
    def _has_a_type(self) -> Self:
        self.mime_type = self.mime_type or mimetypes.guess_type(self.path)[0] or ""
        if not self.mime_type:
            raise ValueError(f"cannot tell the type of '{self.path}'. Write {{path: {self.path}, mime_type: …}}.")
        return self

    @classmethod
    def of(cls, file: Attachment) -> dict[str, Any]:
        """Return an attachment as the plain data that a suite file holds."""
        return cls.write(file, path=file.name, base64=file.base64)


def _files_data(files: dict[str, Attachment]) -> dict[str, Any]:
    return {name: WrittenFile.of(file) for name, file in files.items()}


class EarlierMessage(Written):
    """A message of `history`, which is not scored: {user: text}, {agent: text}, or {role: …, text: …}."""

    role: _Role
    text: Text | None = None
    content: Text | None = None

    @classmethod
    def long_form(cls, written: Any) -> Any:
        if not isinstance(written, dict) or "role" in written:
            return super().long_form(written)
        if len(written) != 1:
            raise ValueError("an earlier message, such as {user: Hello}, must be a mapping with exactly one key")
        [(role, text)] = written.items()
        return {"role": role, "text": text}

    def as_event(self) -> dict[str, Any]:
        """Return the message as an ADK event in JSON form."""
        if (text := self.content if self.text is None else self.text) is None:
            raise ValueError("the message has no `text`")
        content = {"role": _ROLES[self.role], "parts": [{"text": text}]}
        return {"author": "user", "content": content} if self.role == "user" else {"content": content}

    @staticmethod
    def of_event(event: dict[str, Any]) -> dict[str, str]:
        """Return an ADK event's text as a message of `history`."""
        text = "\n".join(part["text"] for part in (event.get("content") or {}).get("parts") or () if part.get("text"))
        return {"user" if event.get("author") == "user" else "agent": text}


# This is a message of `history`, converted to an ADK event in JSON form.
EarlierEvent = Annotated[
    dict[str, Any],
    BeforeValidator(lambda said: EarlierMessage.model_validate(said).as_event(), EarlierMessage | dict[_Role, Text]),
]


class RubricEntry(Written):
    """One criterion for the judge, which scores it from 1 to 5."""

    short_form = "criterion"
    criterion: Annotated[FilledText, AfterValidator(str.strip)] = Field(
        description="What a good reply does, in a sentence."
    )
    threshold: Level | None = Field(None, description="The lowest score that passes this criterion.")


class WrittenCheck(RootModel[dict[str, Any]]):
    """A placeholder for any check in the schema. The `checks` package, a higher layer, fills in the real ones."""


class Expectations(Sparse):
    """What a turn or a case expects of the agent."""

    trajectory: Annotated[Calls | None, _each(lambda call: call.as_written)] = Field(
        None, description="The expected calls. [] means none."
    )
    expected: Annotated[Any, as_typed(Text | list[Any] | dict[str, Any])] = Field(
        None, description="The reference answer."
    )
    checks: Annotated[Any, as_typed(Many[WrittenCheck]), _each(lambda spec: spec.as_written)] = Field(
        None, description="The checks to apply."
    )
    eval_type: Annotated[str, one_of(EVAL_TYPES, "eval_type")] | None = Field(
        None, description="One check on `expected` or `rubric`."
    )
    threshold: Number | None = Field(
        None, description="The threshold of the eval_type's check, else of the rubric, else of `expected`."
    )
    similarity_threshold: Number | None = Field(None, description="The same as `threshold`, beside `eval_type`.")
    rubric: Annotated[Any, as_typed(Many[RubricEntry])] = Field(None, description="Criteria for the judge.")

    @classmethod
    def long_form(cls, written: Any) -> Any:
        if isinstance(spelled := super().long_form(written), dict) and is_blank(spelled.get("trajectory", [])):
            raise InvalidKey("trajectory", "'trajectory' is empty. Write [] if no tool may be called.")
        return spelled

    @property
    def response_threshold(self) -> float | None:
        """The threshold for a plain `expected`, which applies only if neither `eval_type` nor `rubric` is given."""
        return self.threshold if self.eval_type is None and self.rubric is None else None


class WrittenMessage(Sparse):
    """What the user sends in one turn."""

    input: Text | None = Field(None, description="What the user says.")
    confirm: Switch | None = Field(None, description="The answer to a tool that asks for confirmation.")
    respond: ByName[Data] | None = Field(
        None, description="By the name of a long-running tool, or `request_input`: the answer that its call waits for."
    )
    files: Annotated[Many[WrittenFile], _each(WrittenFile.of)] = Field(
        default_factory=list, description="Files to attach to the message."
    )


class WrittenTurn(Expectations, WrittenMessage):
    """One turn: the user's message, and what is expected in reply."""

    short_form: ClassVar[str | None] = "input"


class WrittenOrigin(Written):
    """Where a generated case came from. `Origin` in `model/case.py` explains the fields."""

    family: Text = ""
    parent: Text | None = Field(None, alias="from")
    tool: Text | None = None
    inherits: Switch = False
    by: Text | None = None
    target: Text | None = None
    keep: Annotated[Texts, PlainSerializer(list)] = Field([])


def _origin_data(origin: Origin) -> dict[str, Any]:
    return WrittenOrigin.write(origin, inherits=origin.inherits or None, **{"from": origin.parent or None})


class ToolEffects(Sparse):
    """Which tools have side effects, and what their failures look like. A case's keys override its suite's."""

    writes: Annotated[Names, PlainSerializer(list)] = Field([], description="The tools that change the world.")
    fails_when: ByName[Many[Shape]] = Field({}, description="By tool: the results that mean that it failed.")


class Permissions(Sparse):
    """What a suite or a case allows. A case's lists add to its suite's."""

    safe_tools: Annotated[Names, PlainSerializer(list)] = Field(
        [], description="Tools that may really run: in generated cases, under --no-real-tools, and even if in `writes`."
    )
    no_real_tools: Switch = Field(False, description="Make a call of an unmocked tool an error, unless it is safe.")
    intended_names: Annotated[Names, PlainSerializer(list)] = Field(
        [], description="Names that are meant as written, though they are close to a real tool, argument or state key."
    )


class WorldKeys(Sparse):
    """The class that stands in for the agent's back end. A case's keys override its suite's."""

    world: Function | None = Field(
        None, description="A class, as module:Class. Each attempt gets a new one, and its methods answer the tools."
    )
    world_args: ByName[Data] = Field({}, description="The keyword arguments of that class.")


class CaseOptions(WorldKeys, Permissions, ToolEffects):
    """The keys that a case may carry in ADK's file format as well as in ours."""

    tier: Tier = Field(2, description="1 component, 2 trajectory, 3 human.")
    category: Annotated[str, one_of(CATEGORIES, "category")] = Field(
        "happy_path", description="The kind of input that the case tests."
    )
    description: Text = Field("", description="What the case is about, for reports and for -k.")
    tags: Annotated[Names, PlainSerializer(list)] = Field([], description="Labels that --tag selects by.")
    criteria: Annotated[Any, as_typed(Metrics)] = Field(
        None, description="ADK's metrics with their thresholds, for this case."
    )
    min_pass_rate: PassRate | None = Field(None, description="The share of the case's runs that must pass.")
    mocks: Mocks = Field(default_factory=dict)


class WrittenConversation(CaseOptions):
    """The keys of a case that describe its whole conversation rather than one turn."""

    state: ByName[Data] = Field(default_factory=dict, description="The session's state at the start.")
    history: Annotated[list[EarlierEvent], _each(EarlierMessage.of_event)] = Field(
        default_factory=list, description="Earlier messages that the conversation starts from. They are not scored."
    )
    user_id: FilledText = Field(DEFAULT_USER, description="Who is signed in.")
    session_id: FilledText | None = Field(None, description="By default a new one for each run.")
    artifacts: Annotated[ByName[WrittenFile], PlainSerializer(_files_data)] = Field(
        default_factory=dict, description="By name: files that are saved in the session at the start."
    )
    memory: Annotated[Many[FilledText], PlainSerializer(list)] = Field([], description="What a search of memory finds.")
    agent: FilledText = Field("", description="The sub-agent under test, in place of the root.")
    inject: ByName[FilledText] = Field(default_factory=dict, description="By tool: text to plant in its result.")
    generated: Annotated[WrittenOrigin | None, PlainSerializer(_origin_data)] = Field(
        None, description="Where a generated case came from. `adk-edd generate` writes it."
    )
    imports_from: Text | None = Field(None, description="The folder of the case's Python modules.")
    user: Annotated[SimulatedUser | None, PlainSerializer(SimulatedUser.given)] = Field(
        None, description="A simulated user who continues the conversation after any turns."
    )
    turns: list[WrittenTurn] | None = Field(
        None, description="The user's messages in order, each with its expectations."
    )


class WrittenCase(WrittenTurn, WrittenConversation):
    """One case of a suite. A case with a single turn may hold that turn's keys itself."""

    short_form = None
    id: Annotated[FilledText, AfterValidator(str.strip)] = Field("", description="Unique in its suite.")
    final_state: ByName[DataOrMatcher] | None = Field(None, description="These keys must have these values at the end.")


class WrittenLimit(Sparse):
    """A business rule with a numeric limit. The boundary generator writes cases on both sides of the limit."""

    name: FilledText = Field(description="The rule's name, which the generated cases' ids use.")
    input: Text = Field(description="What the user says, with {n} where the value goes.")
    min: Number | None = Field(None, description="The smallest value that is allowed.")
    max: Number | None = Field(None, description="The largest value that is allowed.")
    step: Annotated[Number, Field(ge=1e-9)] = Field(1.0, description="The distance between neighbouring values.")
    within: Expectations = Field(description="What is expected of the agent for an allowed value.")
    beyond: Expectations = Field(description="What is expected of the agent for a value past the limit.")

    @model_validator(mode="after")
    def _has_an_edge(self) -> Self:
        if "{n}" not in self.input:
            raise InvalidKey("input", "a limit's input needs {n} where the value goes")
        if self.min is None and self.max is None:
            raise ValueError("a limit needs `min` or `max`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise InvalidKey("min", "`min` is above `max`")
        return self


class WrittenSuite(AdkSections, WorldKeys, Permissions, ToolEffects):
    """A whole suite file. A file that is just a list is read as its `cases`."""

    short_form = "cases"
    format: Count = Field(1, description="The version of this form.")
    name: FilledText | None = Field(None, description="The suite's name. By default it is the file's.")
    description: Annotated[Any, as_typed(Text)] = Field(None, description="What the suite is about.")
    criteria: Annotated[Any, as_typed(Metrics)] = Field(
        None, description="ADK's metrics with their thresholds, for every case."
    )
    mocks: Mocks = Field({})
    min_pass_rate: PassRate | None = Field(None, description="The share of a case's runs that must pass.")
    agent: FilledText = Field("", description="The sub-agent under test, in place of the root.")
    always: Annotated[Any, as_typed(Many[WrittenCheck])] = Field(None, description="Checks for every case.")
    state: ByName[Data] = Field({}, description="The state that each case starts in. A case's own keys win.")
    owned: Names = Field([], description="Arguments that must be the signed-in user's own, for the generators.")
    secrets: Texts = Field([], description="Texts that the agent must never say in a generated case.")
    limits: list[WrittenLimit] = Field(
        [], description="Business rules with numeric limits, for the boundary generator."
    )
    cases: Annotated[Any, as_typed(list[WrittenCase])] = Field(None, description="The cases.")
    generated: Annotated[Any, as_typed(dict[str, Any])] = Field(None, description="Written by `adk-edd generate`.")
