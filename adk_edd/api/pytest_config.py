"""What the pytest config asks for: which cases, against which agent, with which settings."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from adk_edd.core.case import Case
from adk_edd.core.errors import InputError
from adk_edd.core.settings import Settings
from adk_edd.runner.defaults import project_defaults, rerun_flags, taped_settings, with_prompts
from adk_edd.suite.loading import load_suites


@dataclass(slots=True)
class Plan:
    files: dict[Path, dict[Path, list[Case]]]  # by suite file, then by agent folder
    places: list[Path]  # of the same files, as they were found: links are not resolved
    settings: Settings
    flags: list[str]  # for the command that reruns a case


def read_plan(config: pytest.Config, given: dict[str, str]) -> Plan:
    home = config.inipath.parent if config.inipath else config.rootpath
    if "replay" in given:
        given = given | {"replay": str(config.invocation_params.dir / given["replay"])}
    with contextlib.chdir(home):  # the defaults are the project's, wherever pytest was started
        values = project_defaults() | {name.replace("-", "_"): value for name, value in given.items()}
        values |= {name: home / value for name, value in values.items() if isinstance(value, Path)}
        asked = with_prompts(Settings.of(values | {"keep_going": True, "shard": None, "resume": False}))
        settings, flags = taped_settings(asked), rerun_flags(asked)
    files: dict[Path, dict[Path, list[Case]]] = {}
    places = {}
    for agent, arguments in _suites_by_agent(config, home).items():
        for suite in load_suites(arguments, agent, settings.config_file_path):
            place = Path(os.path.abspath(suite.source.name))
            places[place.resolve()] = place
            files.setdefault(place.resolve(), {})[agent] = list(filter(settings.selects, suite.cases))
    return Plan(files, list(places.values()), settings, flags)


def _suites_by_agent(config: pytest.Config, home: Path) -> dict[Path, list[str]]:
    found: dict[Path, list[str]] = {}
    for line in config.getini("adk_edd_suites"):
        agent, _, suite = ("", "", line) if (home / line).exists() else line.rpartition("=")
        if not (agent := agent.strip() or config.getini("adk_edd_agent")):
            raise InputError(f"adk_edd_suites: '{line}' has no agent. Set adk_edd_agent, or write AGENT_DIR={line}.")
        if not (home / agent).is_dir():
            raise InputError(f"{home / agent}: no such agent folder")
        found.setdefault(home / agent, []).append(str(home / suite.strip()))
    return found
