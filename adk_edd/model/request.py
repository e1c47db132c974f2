"""The options of a run.

The command line's flags, the Python API's keywords and the keys of `[tool.adk-edd]` are all derived from `Request`.

A run is one invocation of the tool over a set of test cases. Each field's help text says what the option means. A
case's tier says how much of it runs: 1 stops at the first tool call, 2 is the whole conversation, and 3 adds a human
review. A run's stage (`commit`, `pr` or `release`) chooses which checks run, and later stages add costlier ones. The
judge is a language model that scores the agent's answers. A baseline is an earlier run with which a new one is
compared, so that only what got worse fails.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from adk_edd.model.case import Case, Category, Stage
from adk_edd.model.values import as_number
from adk_edd.support.errors import InputError
from adk_edd.support.varying import pattern_of


class Mark(Enum):
    """A tag on an option that says where the option is offered and how it is treated."""

    # These are the groups of options: choosing cases, the judge model, scoring, running the agent, reaching it over
    # HTTP, record and replay, reports, and comparing with a baseline. A command offers whole groups.
    SELECTION = auto()
    JUDGE = auto()
    SCORING = auto()
    AGENT = auto()
    SERVED = auto()
    RECORDING = auto()
    OUTPUT = auto()
    BASELINE = auto()
    # These say which functions of the Python API take the option: those that send one message, those that assert on a
    # reply, and those that run a suite. `run_eval_suite` takes all three kinds.
    FOR_A_MESSAGE = auto()
    FOR_AN_ASSERTION = auto()
    FOR_A_SUITE = auto()
    # The command that a report prints to rerun one case repeats a REPEATED option. A HARMLESS option cannot change that
    # case's verdict, so the command leaves it out.
    REPEATED = auto()
    HARMLESS = auto()
    FROM_ADK = auto()  # `adk eval` has the option too, and spells it with underscores.
    FOLDER = auto()  # The option's path is a folder, and not a file.


@dataclass(frozen=True, slots=True)
class Flag:
    """The spelling of an option on the command line, where it does not follow from the field's name and type."""

    name: str | None = None
    metavar: str | None = None


def _shard(value: Any) -> Any:
    found = re.fullmatch(r"(\d+)/(\d+)", "/".join(map(str, value)) if isinstance(value, tuple) else str(value))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"'{value}' must have the form I/N, with I from 1 to N")
    return found.groups()


def _price(value: Any) -> Any:
    if isinstance(value, tuple):
        return value
    if not (found := re.fullmatch(r"(\d*\.?\d+)/(\d*\.?\d+)", str(value))):
        raise ValueError(f"'{value}' must be the prices of a million tokens in and out, such as 0.30/2.50")
    return found.groups()


def _percentage(written: str) -> str:
    if not re.fullmatch(r"\d*\.?\d+ ?%", written):
        raise ValueError(f"'{written}' must be a percentage with its sign, such as 50%")
    return written


def _pattern(written: str) -> str:
    pattern_of(written)
    return written


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _name_or_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _headers(value: Any) -> Any:
    if isinstance(value, Mapping):
        value = [f"{name}: {'' if text is None else text}" for name, text in value.items()]
    return [value] if isinstance(value, str) else value


def option(default: Any, description: str | None = None, *marks: Mark | Flag) -> Any:
    """Declare a field of `Request` with its default, its help text and its tags."""
    field = Field(default, description=description)
    field.metadata += marks
    return field


Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
# These are the prices of a million input tokens and of a million output tokens.
Price = Annotated[tuple[float, float], BeforeValidator(_price), Flag(metavar="IN/OUT")]
ModelName = Annotated[str, Field(min_length=1), BeforeValidator(_name_or_path)]
SELECTION, JUDGE, SCORING, AGENT, SERVED, RECORDING, OUTPUT, BASELINE, *_ = Mark
_MESSAGE, _ASSERTION, _SUITE = Mark.FOR_A_MESSAGE, Mark.FOR_AN_ASSERTION, Mark.FOR_A_SUITE
_REPEATED, _HARMLESS, _ADK = Mark.REPEATED, Mark.HARMLESS, Mark.FROM_ADK


class Request(BaseModel):
    """Everything that the user asked for in one run, apart from the agent and the suites."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())

    tier: tuple[Annotated[int, Field(ge=1, le=3)], ...] = option((), "Only this tier; may be repeated.", SELECTION)
    category: tuple[Annotated[Category, BeforeValidator(_lower)], ...] = option(
        (), "Only this category; may be repeated.", SELECTION
    )
    tag: tuple[str, ...] = option((), "Only cases with this tag; may be repeated.", SELECTION)
    keyword: str = option("", "Only cases whose id or description holds this text.", SELECTION, Flag("-k"))

    stage: Annotated[Stage, BeforeValidator(_lower)] = option("pr", "Which checks run.", SCORING, _SUITE, _REPEATED)
    config_file_path: Path | None = option(
        None, "ADK's eval config: criteria and custom metrics.", SCORING, _SUITE, _REPEATED, _ADK
    )
    min_pass_rate: Annotated[float, Field(gt=0, le=1), BeforeValidator(as_number)] | None = option(
        None, "The share of a case's runs that must pass.", SCORING, _SUITE, _REPEATED
    )
    embedding_model: ModelName | None = option(
        None,
        "For semantic_similarity: a hub name, folder, Gemini name or multilingual.",
        SCORING,
        _ASSERTION,
        _REPEATED,
    )
    nli_model: ModelName | None = option(
        None, "The model for entails: a hub name or a folder.", SCORING, _ASSERTION, _REPEATED
    )
    labels: Path | None = option(
        None, "The sign-offs for --stage release.  [default: adk-edd-labels.jsonl]", SCORING, _SUITE, _REPEATED
    )
    parallelism: Count | None = option(
        None, "How many cases run at once.  [default: 4]", SCORING, _SUITE, _HARMLESS, _ADK
    )
    keep_going: bool = option(False, "Run the higher tiers even when a lower one does not pass.", _SUITE, _HARMLESS)

    # In Python, `judge`, `model` and `user_model` may be a BaseLlm.
    judge: Any = option(
        None,
        "The model that scores rubrics, in any form that --model takes.  [default: the agent's own]",
        *(JUDGE, _ASSERTION, _REPEATED),
    )
    judge_is_the_agent: bool = option(False)  # This is set when the agent's own model is used for lack of --judge.
    judge_samples: Count = option(1, "Ask the judge this often, and take the median.", JUDGE, _ASSERTION, _REPEATED)
    judge_temperature: Annotated[float, Field(ge=0, le=2)] | None = option(
        None, "The judge's sampling temperature.", JUDGE, _ASSERTION, _REPEATED
    )
    judge_cache: bool = option(True, "Reuse the judge's verdict on an identical trace.", JUDGE, _ASSERTION)
    judge_price: Price | None = option(None, "The judge's price per million input and output tokens.", JUDGE, _HARMLESS)
    max_output_tokens: Count | None = option(
        None, "The longest reply of a model given as NAME@URL.", JUDGE, _MESSAGE, _ASSERTION, _REPEATED
    )
    rpm: Positive | None = option(
        None, "At most this many requests a minute to each model.", JUDGE, _MESSAGE, _REPEATED
    )

    num_runs: Count | None = option(None, "How often each case runs.  [default: 1]", AGENT, _SUITE, _REPEATED, _ADK)
    timeout: Positive = option(120.0, "The time limit for one run of one case, in seconds.", AGENT, _MESSAGE, _REPEATED)
    max_model_calls: Count = option(
        25, "The most model calls that the agent may make in one turn.", AGENT, _MESSAGE, _REPEATED
    )
    model: Any = option(
        None, "Use this model for every agent: a name, NAME@URL or module:attribute.", AGENT, _MESSAGE, _REPEATED
    )
    user_model: Any = option(
        None, "The model that plays a case's `user`.  [default: the judge]", AGENT, _SUITE, _REPEATED
    )
    prompt: tuple[str, ...] = option(
        (),
        "Use this file as an agent's instruction, or each AGENT.txt in this folder.",
        AGENT,
        _REPEATED,
        Flag(metavar="[AGENT=]FILE"),
    )
    # This maps an agent's name to its instruction. "" is the root agent.
    prompts: dict[str, str] = option({}, None, _MESSAGE)
    enable_features: tuple[str, ...] = option(
        (), "ADK features to turn on, separated by commas.", AGENT, _REPEATED, _ADK
    )
    disable_features: tuple[str, ...] = option((), "ADK features to turn off.", AGENT, _REPEATED, _ADK)
    no_real_tools: bool = option(
        False, "Make a call of an unmocked tool an error, unless it is in `safe_tools`.", AGENT, _MESSAGE, _REPEATED
    )
    tool_threads: bool = option(
        False, "Run plain tools on ADK's thread pool, so that none blocks.", AGENT, _MESSAGE, _REPEATED
    )
    price: Price | None = option(None, "The agent's price per million input and output tokens.", AGENT, _HARMLESS)
    token_budget: Count | None = option(
        None, "Start no further case once agent and judge have used this many tokens.", AGENT, _SUITE
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error", "critical"], BeforeValidator(_lower)] | None = (
        option(None, "Show ADK's log from this level up.", AGENT, _ADK)
    )
    # This option of `adk eval` is not supported. It is declared only so that an error can say so.
    eval_storage_uri: str | None = option(None, None, AGENT, _ADK)

    app: str | None = option(
        None, "Which app to run, where the agent is a URL.", SERVED, _MESSAGE, _REPEATED, Flag(metavar="NAME")
    )
    # A header may be a credential, so it is never repeated, stored or shown.
    header: Annotated[tuple[str, ...], BeforeValidator(_headers), Field(repr=False)] = option(
        (), "Send this header to the URL; may be repeated.", SERVED, _MESSAGE, _HARMLESS, Flag(metavar="'K: V'")
    )

    record: Path | None = option(
        None,
        "Store the models' replies and the real tools' results here.",
        RECORDING,
        _MESSAGE,
        _ASSERTION,
        Mark.FOLDER,
    )
    replay: Path | None = option(
        None,
        "Answer from a recording: no key, no network, no real tool.",
        *(RECORDING, _MESSAGE, _ASSERTION, _REPEATED, Mark.FOLDER),
    )
    varies: tuple[Annotated[str, AfterValidator(_pattern)], ...] = option(
        (),
        "With --record: text that changes by itself, which a replay ignores. `date`, or a regular expression.",
        *(RECORDING, _MESSAGE, _ASSERTION, Flag(metavar="PATTERN")),
    )
    shard: Annotated[tuple[int, int], BeforeValidator(_shard), Flag(metavar="I/N")] | None = option(
        None, "Run only part I of N, for `merge`. Implies --keep-going."
    )
    resume: bool = option(False, "Continue the agent's latest run with the cases that did not finish or errored.")
    baseline: str | None = option(
        None,
        "Fail only on what got worse since this run (an id or a --json file). Implies --keep-going.",
        *(BASELINE, Flag(metavar="RUN")),
    )
    max_token_increase: Annotated[str, AfterValidator(_percentage)] | None = option(
        None,
        "With --baseline: fail if the same cases use more tokens by over this much, such as 50%.",
        *(BASELINE, Flag(metavar="PERCENT")),
    )
    max_reruns: Annotated[int, Field(ge=0)] | None = option(
        None, "With --baseline: the most reruns of suspect cases, in all.  [default: 200, and 10 for each case]"
    )
    markdown: Path | None = option(None, "Write a summary for a pull request.", BASELINE)

    print_detailed_results: bool = option(False, "Show every case with its checks and trace.", OUTPUT, _HARMLESS, _ADK)
    json_path: Path | None = option(None, "Write the results as JSON.", OUTPUT, Flag("--json"))
    junit: Path | None = option(None, "Write JUnit XML.", OUTPUT)
    csv: Path | None = option(None, "Write a table with one row for each case, for a spreadsheet.", OUTPUT)
    html: Path | None = option(None, "Write a report as one self-contained page.", OUTPUT)
    no_defaults: bool = option(False, "Take no option from [tool.adk-edd] in pyproject.toml.")
    watch: bool = option(False, "Run again on every change, with the last failures first.")

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_what_would_be_misread(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError(f"it cannot be {value}")
        if value == "" and cls.model_fields[str(info.field_name)].annotation == Path | None:
            raise ValueError("it is empty")
        return value

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Validate the options, and raise an `InputError` that names the first bad one."""
        __tracebackhide__ = True  # Otherwise pytest would print `values`, which may hold a secret header.
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
        name, message = str(problem["loc"][0]), problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "literal_error":
            message = f"{problem['input']!r} is not one of {problem['ctx']['expected']}"
        what = "is out of range" if problem["type"].startswith(("greater_than", "less_than")) else "is not valid"
        raise InputError(f"the option '{name}' {what}: {message[0].lower()}{message[1:]}")

    @classmethod
    def names(cls, *marks: Mark) -> list[str]:
        """Return the names of the options that have any of these tags."""
        return [name for name, field in cls.model_fields.items() if any(mark in field.metadata for mark in marks)]

    @classmethod
    def flag(cls, name: str) -> str:
        """Return an option's spelling on the command line."""
        spellings = (mark.name for mark in cls.model_fields[name].metadata if isinstance(mark, Flag) and mark.name)
        return next(spellings, f"--{name.replace('_', '-')}")

    def with_options(self, **changes: Any) -> Self:
        """Return a copy with some options changed. The changes are not validated."""
        return self.model_copy(update=changes)

    def stated(self, *names: str) -> dict[str, Any]:
        """Return those of the named options that differ from their defaults."""
        return {
            name: value for name in names if (value := getattr(self, name)) != type(self).model_fields[name].default
        }

    @property
    def prices(self) -> dict[str, tuple[float, float]]:
        """The prices that were given, for the roles "agent" and "judge"."""
        return {role: price for role, price in (("agent", self.price), ("judge", self.judge_price)) if price}

    @property
    def token_limit(self) -> float | None:
        """The share by which tokens may rise above the baseline's, such as 0.5."""
        return None if self.max_token_increase is None else as_number(self.max_token_increase)

    def rerun_limit(self, cases: int) -> int:
        """Return how many reruns the baseline gate may spend on a run of this many cases."""
        return 200 + 10 * cases if self.max_reruns is None else self.max_reruns

    @property
    def recording_folder(self) -> Path | None:
        """The folder that is replayed or recorded to, if any."""
        return self.replay or self.record

    @property
    def prompt_files(self) -> dict[str, Path]:
        """The files of --prompt by agent name, where "" is the root agent."""
        files: dict[str, Path] = {}
        for value in self.prompt:
            agent, _, name = ("", "", value) if Path(value).exists() or "=" not in value else value.partition("=")
            is_a_folder = not agent and Path(name).is_dir()
            found = (
                {path.stem: path for path in sorted(Path(name).glob("*.txt"))} if is_a_folder else {agent: Path(name)}
            )
            if not found:
                raise InputError(f"{name}: --prompt names a folder, and it has no AGENT.txt file")
            for twice in found.keys() & files.keys():
                raise InputError(f"--prompt is given twice for {twice or 'the root agent'}")
            files |= found
        return files

    @property
    def stops_at_failing_tier(self) -> bool:
        """Whether a tier that does not pass stops the higher tiers.

        A recording and a comparison with a baseline need every case, and for shards `merge` applies the rule later.
        """
        return not (self.keep_going or self.record or self.baseline or self.shard)

    def selects(self, case: Case) -> bool:
        """Return whether the case matches the filters on tier, category, tag and keyword."""
        return (
            (not self.tier or case.tier in self.tier)
            and (not self.category or case.category in self.category)
            and (not self.tag or not set(map(str.casefold, self.tag)).isdisjoint(map(str.casefold, case.tags)))
            and self.keyword.casefold() in f"{case.id}\n{case.description}".casefold()
        )

    def attempts_of(self, case: Case) -> int:
        """Return how often the case runs: --num-runs, else its ADK config's number, else once."""
        config = case.criteria.sections.get("multi_run_config") or {}
        return self.num_runs or config.get("num_runs") or config.get("numRuns") or 1
