"""Options that several commands share, and what they turn into."""

import dataclasses
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from adk_edd.core.case import CATEGORIES, STAGES
from adk_edd.core.errors import InputError
from adk_edd.core.files import read_text
from adk_edd.core.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])
Options = dict[str, Any]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
OUTPUTS = ("json_path", "junit", "html", "markdown")
POSITIVE = click.IntRange(min=1)
_DEFAULTS = Settings()
# What the rerun of one case must repeat: how the agent ran, and how it was scored.
_OF_THE_AGENT: tuple[str, ...] = (
    "num_runs",
    "timeout",
    "max_model_calls",
    "model",
    "prompt",
    "enable_features",
    "disable_features",
)
_OF_THE_AGENT += ("no_real_tools", "tool_threads", "max_output_tokens", "replay", "rpm")
_OF_THE_SCORING: tuple[str, ...] = (
    "stage",
    "config_file_path",
    "min_pass_rate",
    "embedding_model",
    "nli_model",
    "labels",
)
_OF_THE_SCORING += ("judge", "judge_samples", "judge_temperature")
_HARMLESS = {"parallelism", "price", "judge_price", "keep_going", "print_detailed_results"}  # to a rerun
_SWITCHES = ("no_real_tools", "tool_threads", "no_defaults")


class Shard(click.ParamType):  # type: ignore[type-arg]  # generic only in the newest click
    name = "I/N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        found = re.fullmatch(r"(\d+)/(\d+)", str(value))
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            self.fail(f"'{value}' must have the form I/N, with I from 1 to N", param, ctx)
        return int(found[1]), int(found[2])


class Price(click.ParamType):  # type: ignore[type-arg]
    name = "IN/OUT"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[float, float]:
        if not (found := re.fullmatch(r"(\d*\.?\d+)/(\d*\.?\d+)", str(value))):
            self.fail(f"'{value}' must be the prices of a million tokens in and out, such as 0.30/2.50", param, ctx)
        return float(found[1]), float(found[2])


def group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def adk_option(name: str, **settings: Any) -> Callable[[F], F]:
    """One of `adk eval`'s options, which may be written with dashes too."""
    return click.option(*dict.fromkeys((f"--{name}", f"--{name.replace('_', '-')}")), name, **settings)


def _drop_defaults(context: click.Context, option: click.Parameter, given: bool) -> bool:
    if given:
        context.default_map = None
    return given


no_defaults_option = click.option(
    "--no-defaults",
    is_flag=True,
    is_eager=True,
    callback=_drop_defaults,
    help="Take no option from [tool.adk-edd] in pyproject.toml.",
)
agent_and_suites = group(click.argument("agent_dir", type=FOLDER), click.argument("suites", nargs=-1, required=True))
config_option = adk_option("config_file_path", type=FILE, help="ADK's eval config: criteria and custom metrics.")
json_option = click.option("--json", "json_path", type=FILE, help="Write the results as JSON.")

keep_going_option = click.option(
    "--keep-going", is_flag=True, help="Run the higher tiers even when a lower one does not pass."
)
judge_options = group(
    click.option("--judge", help="The model that scores rubrics, in any form that --model takes."),
    click.option("--judge-price", type=Price(), help="Of a million of the judge's tokens, in and out."),
    click.option(
        "--rpm", type=click.FloatRange(0, min_open=True), help="At most this many requests a minute to each model."
    ),
    click.option("--judge-samples", type=POSITIVE, default=1, help="Ask the judge this often, and take the median."),
    click.option("--judge-temperature", type=click.FloatRange(0, 2), help="The judge's sampling temperature."),
    click.option("--max-output-tokens", type=POSITIVE, help="The longest reply of a model given as NAME@URL."),
    click.option(
        "--judge-cache/--no-judge-cache", default=True, help="Reuse the judge's verdict on an identical trace."
    ),
)

stored_labels_option = click.option(
    "--labels",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),  # a typing error would hide every rejection
    help="The reviewers' labels.  [default: adk-edd-labels.jsonl]",
)

selection_options = group(
    click.option("--tier", type=click.IntRange(1, 3), multiple=True, help="Only this tier; may be repeated."),
    click.option("--category", type=click.Choice(CATEGORIES, case_sensitive=False), multiple=True),
    click.option("-k", "keyword", default="", help="Only cases whose id or description holds this text."),
)
scoring_options = group(
    config_option,
    judge_options,
    click.option("--stage", type=click.Choice(STAGES, case_sensitive=False), default="pr", show_default=True),
    click.option("--labels", type=FILE, help="The sign-offs for --stage release.  [default: adk-edd-labels.jsonl]"),
    click.option(
        "--min-pass-rate", type=click.FloatRange(0, 1, min_open=True), help="The share of a case's runs that must pass."
    ),
    click.option("--embedding-model", help="For semantic_similarity: a hub name, folder, Gemini name or multilingual."),
    click.option("--nli-model", help="For entails: a hub name or a folder."),
    adk_option("parallelism", type=POSITIVE, help="Cases at a time.  [default: 4]"),
)
agent_options = group(
    adk_option("num_runs", type=POSITIVE, help="Runs of each case.  [default: 1]"),
    click.option("--model", help="Use this model for every agent: a name, NAME@URL or module:attribute."),
    click.option("--prompt", multiple=True, metavar="[AGENT=]FILE", help="Use this file as an agent's instruction."),
    click.option("--price", type=Price(), help="Of a million of the agent's tokens, in and out."),
    click.option("--token-budget", type=POSITIVE, help="Start no further case once agent and judge have spent this."),
    click.option("--no-real-tools", is_flag=True, help="Make a call of an unmocked tool an error."),
    click.option("--tool-threads", is_flag=True, help="Run plain tools on ADK's thread pool, so that none blocks."),
    click.option(
        "--timeout",
        type=click.FloatRange(0, min_open=True),
        default=_DEFAULTS.timeout,
        show_default=True,
        help="Seconds for one run of one case.",
    ),
    click.option(
        "--max-model-calls", type=POSITIVE, default=_DEFAULTS.max_model_calls, show_default=True, help="In one turn."
    ),
    adk_option(
        "log_level",
        type=click.Choice(["debug", "info", "warning", "error", "critical"], case_sensitive=False),
        help="Show ADK's log from this level up.",
    ),
    adk_option("enable_features", multiple=True, help="ADK features to turn on, separated by commas."),
    adk_option("disable_features", multiple=True, help="ADK features to turn off."),
    adk_option("eval_storage_uri", hidden=True),
)
tape_options = group(
    click.option("--record", type=FOLDER, help="Store the models' replies and the real tools' results here."),
    click.option("--replay", type=FOLDER, help="Answer from a recording: no key, no network, no real tool."),
)
output_options = group(
    adk_option("print_detailed_results", is_flag=True, help="Show every case with its checks and trace."),
    json_option,
    click.option("--junit", type=FILE, help="Write JUnit XML."),
    click.option("--html", type=FILE, help="Write a report as one self-contained page."),
)


def settings_from(options: Options, **fixed: Any) -> Settings:
    given = {field.name: options[field.name] for field in dataclasses.fields(Settings) if field.name in options}
    prompts = {agent: read_text(path) for agent, path in prompt_files(options).items()}
    for name in (name for name, value in options.items() if isinstance(value, float) and not math.isfinite(value)):
        raise InputError(f"--{name.replace('_', '-')} must be a number")
    return Settings(**(given | fixed), prompts=prompts)


def prompt_files(options: Options) -> dict[str, Path]:
    files = {}
    for value in options.get("prompt", ()):
        agent, _, name = ("", "", value) if Path(value).exists() or "=" not in value else value.partition("=")
        if agent in files:
            raise InputError(f"--prompt is given twice for {agent or 'the root agent'}")
        files[agent] = Path(name)
    return files


def rerun_flags(options: Options, of_the_traces: Sequence[str] = ()) -> list[str]:
    """`of_the_traces` are the flags of the run that is being rescored, which still say how its agent ran."""
    stored = _parsed(of_the_traces)
    values = {name: options.get(name) for name in _OF_THE_SCORING}
    values |= {name: stored.get(name) if options.get(name) is None else options[name] for name in _OF_THE_AGENT}
    stated = {
        name: value
        for name, value in values.items()
        if value is not None and value is not False and value not in ((), getattr(_DEFAULTS, name, None))
    }
    flags: list[str] = []
    # [tool.adk-edd] could give the rerun another stage, a baseline or a selection, and not every option has an "off".
    if _defaults_of_eval().keys() - stated.keys() - _HARMLESS:
        flags, stated = ["--no-defaults"], {"stage": options["stage"]} | stated
    for name, value in stated.items():
        flag = f"--{name.replace('_', '-')}"
        for item in value if isinstance(value, tuple) else [value]:
            flags += [flag] if item is True else [flag, str(item)]
    return flags


def _parsed(flags: Sequence[str]) -> dict[str, tuple[str | bool, ...]]:
    found: dict[str, tuple[str | bool, ...]] = {}
    words = iter(flags)
    for flag in words:
        name = flag.removeprefix("--").replace("-", "_")
        found[name] = (*found.get(name, ()), name in _SWITCHES or next(words, ""))
    return found


def _defaults_of_eval() -> Options:
    from adk_edd.cli import main
    from adk_edd.cli.defaults import project_defaults

    context = click.Context(main)
    context.invoked_subcommand = "eval"
    return dict(project_defaults(context).get("eval", {}))
