"""Keyword options, checked, over the defaults of `[tool.adk-edd]`."""

import dataclasses
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict

import click

from adk_edd.core.case import STAGES
from adk_edd.core.errors import InputError, suggest
from adk_edd.core.node import Node, Source
from adk_edd.core.recording import taped_settings
from adk_edd.core.settings import Settings
from adk_edd.suite.cases import pass_rate

StrPath = str | PathLike[str]


class TapeOptions(TypedDict, total=False):
    record: StrPath | None
    replay: StrPath | None


class CheckOptions(TapeOptions, total=False):
    judge: Any  # a name or a BaseLlm
    judge_samples: int
    judge_temperature: float | None
    max_output_tokens: int | None
    judge_cache: bool
    embedding_model: str | None
    nli_model: str | None


class AgentOptions(TapeOptions, total=False):
    model: Any  # a name or a BaseLlm
    prompts: Mapping[str, str]  # by agent name; "" is the root agent
    timeout: float
    max_model_calls: int
    no_real_tools: bool
    tool_threads: bool
    max_output_tokens: int | None
    rpm: float | None


class SuiteOptions(AgentOptions, CheckOptions, total=False):
    stage: Literal["commit", "pr", "release"]
    keep_going: bool
    num_runs: int | None
    parallelism: int | None
    min_pass_rate: float | None
    token_budget: int | None
    labels: StrPath | None


def eval_options(flags: Sequence[str] = ()) -> dict[str, Any]:
    """The options that `adk-edd eval` would have in this folder, so that every door reads the defaults alike."""
    from adk_edd.cli import main
    from adk_edd.cli.defaults import project_defaults
    from adk_edd.cli.evaluate import eval_command

    group = click.Context(main)
    group.invoked_subcommand = "eval"
    defaults = project_defaults(group).get("eval")
    try:
        return eval_command.make_context("eval", [".", ".", *flags], default_map=defaults).params
    except click.ClickException as error:
        raise InputError(f"in [tool.adk-edd] or the options: {error.format_message()}") from None


def settings_for(given: Mapping[str, Any], allowed: Mapping[str, Any], **preset: Any) -> Settings:
    """Strongest first: what is given, the function's `preset`, the project's defaults."""
    for name in given.keys() - allowed.keys():
        raise InputError(f"unknown option '{name}'. {suggest(name, allowed)}")
    names = {field.name for field in dataclasses.fields(Settings)}
    values = {name: value for name, value in eval_options().items() if name in allowed and name in names}
    if given.get("record") or given.get("replay"):
        values |= {"record": None, "replay": None}
    options = Node(dict(given), Source("options"))
    values |= preset | {name: _checked(name, node) for name, node in options.entries().items()}
    return taped_settings(Settings(**values))


def _checked(name: str, node: Node) -> Any:
    if name in ("model", "judge") or (node.value is None and getattr(Settings(), name) is None):
        return node.value
    match name:
        case "stage":
            return node.choice(STAGES, "stage")
        case "num_runs" | "parallelism" | "max_model_calls" | "judge_samples" | "token_budget" | "max_output_tokens":
            return node.integer(1)
        case "min_pass_rate":
            return pass_rate(node)
        case "judge_temperature":
            return node.number(0, 2)
        case "timeout" | "rpm":
            return node.number(0.001)
        case "keep_going" | "no_real_tools" | "judge_cache" | "tool_threads":
            return node.switch()
        case "prompts":
            return {agent: prompt.text() for agent, prompt in node.entries().items()}
    text = str(Path(node.value)) if isinstance(node.value, PathLike) else node.filled_text()
    return Path(text) if name in ("record", "replay", "labels") else text
