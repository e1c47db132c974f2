"""Collecting suite files in pytest, so that each eval case runs as one test.

A suite is a file of test cases for an agent. A `Request` holds the options of the run. A target is where the test
runner gets each case's trace, the record of what the agent did. A cause is a group of failed cases in which the same
thing went wrong first.
"""

import contextlib
import glob
import os
import warnings
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from adk_edd.analysis.causes import FirstFailure, count_causes, first_failure
from adk_edd.checks.base import Services
from adk_edd.checks.judge.trust import adk_judge_note
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, RunInfo
from adk_edd.report.failures import explain, first_reason, heading, rerun_command
from adk_edd.report.lines import as_text
from adk_edd.runner.defaults import project_defaults, rerun_flags, with_prompts, with_recorded_models
from adk_edd.runner.run import Listener, run
from adk_edd.suite.loading import load_suites
from adk_edd.support.errors import InputError
from adk_edd.support.text import pluralize
from adk_edd.support.threads import wait_for
from adk_edd.targets.opening import open_agent
from adk_edd.targets.served.address import Address, address_of, without_server_options
from adk_edd.targets.target import Target

Agent = Path | Address  # An agent is given by its folder, or by its address on a server.


@dataclass(slots=True)
class Plan:
    """The cases that pytest will run, and the options to run them with."""

    files: dict[Path, dict[Agent, list[Case]]]  # The cases are grouped by suite file, and then by agent.
    places: list[Path]  # These are the same files as they were found, with links unresolved.
    request: Request
    flags: dict[Agent, list[str]]  # The command that reruns a case needs these.


def read_plan(config: pytest.Config, given: dict[str, str]) -> Plan:
    """Load the suites that pytest's config names. `given` holds the `--edd-*` options."""
    home = config.inipath.parent if config.inipath else config.rootpath
    if "replay" in given:
        given = given | {"replay": str(config.invocation_params.dir / given["replay"])}
    with contextlib.chdir(home):  # The defaults are the project's, wherever pytest was started.
        values = project_defaults() | {name.replace("-", "_"): value for name, value in given.items()}
        values |= {name: home / value for name, value in values.items() if isinstance(value, Path)}
        asked = with_prompts(Request.of(values | {"keep_going": True, "shard": None, "resume": False}))
        agents = _suites_by_agent(config, home, asked)
        served = [agent for agent in agents if isinstance(agent, Address)]
        flags = {
            agent: rerun_flags(asked if agent in served else without_server_options(asked, () if served else given))
            for agent in agents
        }
        request = with_recorded_models(asked)
    files: dict[Path, dict[Agent, list[Case]]] = {}
    places = {}
    for agent, arguments in agents.items():
        for suite in load_suites(arguments, agent if isinstance(agent, Path) else None, request.config_file_path):
            place = Path(os.path.abspath(suite.source.name))
            places[place.resolve()] = place
            files.setdefault(place.resolve(), {})[agent] = list(filter(request.selects, suite.cases))
    return Plan(files, list(places.values()), request, flags)


def _suites_by_agent(config: pytest.Config, home: Path, request: Request) -> dict[Agent, list[str]]:
    found: dict[Agent, list[str]] = {}
    for line in config.getini("adk_edd_suites"):
        agent, _, suite = ("", "", line) if (home / line).exists() else line.rpartition("=")
        if not (agent := agent.strip() or config.getini("adk_edd_agent")):
            raise InputError(f"adk_edd_suites: '{line}' has no agent. Set adk_edd_agent, or write AGENT_DIR={line}.")
        if "://" not in agent and not (home / agent).is_dir():
            raise InputError(f"{home / agent}: no such agent folder")
        where = address_of(agent, request) if "://" in agent else home / agent
        found.setdefault(where, []).append(str(home / suite.strip()))
    return found


class _Warnings(Listener):
    def warn(self, message: str) -> None:
        warnings.warn(as_text([message]), RuntimeWarning, stacklevel=1)


class Worker:
    """Runs cases in one pytest process, and loads each agent only once."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._stack = contextlib.AsyncExitStack()
        self._targets: dict[Agent, Target | InputError] = {}
        self._services: dict[Agent, Services] = {}  # Each agent may be judged by its own model.

    def close(self) -> None:
        """Close the loaded agents and their toolsets."""
        if self._targets:
            self._targets, self._services = {}, {}
            wait_for(self._stack.aclose())

    async def run(self, agent: Agent, case: Case) -> CaseResult:
        """Run one case and return its result."""
        services = self._services.setdefault(agent, Services(self._request))
        done = await run(self._request, [case], await self._target(agent), listener=_Warnings(), services=services)
        if (judge := done.info.judge) and judge.is_the_agent and done.cases[0].judged_by:
            _Warnings().warn(f"no judge was given, so the agent's own model {judge.name} judged it")
        [result] = done.cases
        # The problem may be a judge that is not trusted at the release stage.
        if done.problems and result.status == "pass":
            result.status, result.reason = "error", "; ".join(done.problems)
        if self._request.stage == "release" and (note := adk_judge_note([result])):
            _Warnings().warn(note)
        return result

    async def _target(self, agent: Agent) -> Target:
        if agent not in self._targets:
            try:
                self._targets[agent] = await self._stack.enter_async_context(
                    open_agent(agent, self._request, _Warnings().warn, reports_unused_prompts=False)
                )
            # The error is kept, so that a broken agent is not imported again for every case.
            except InputError as error:
                self._targets[agent] = error
        if isinstance(target := self._targets[agent], InputError):
            raise InputError(str(target))
        return target


class SuitePlugin:
    """The pytest hooks that collect the suites, order their cases, and summarise the causes of failure."""

    def __init__(self, config: pytest.Config, given: dict[str, str]) -> None:
        try:
            self.plan = read_plan(config, given)
        except InputError as error:
            raise pytest.UsageError(as_text(f"adk-edd: {error}".splitlines())) from None
        self.worker = Worker(self.plan.request)
        self._skipped_a_case = self._ran_a_test = False
        self._faults: list[FirstFailure] = []
        self._on_the_way = {path for place in self.plan.places for path in (place, *place.parents)}
        self._entered: set[Path] = set()  # pytest would have ignored these folders.
        self._collected: dict[Path, Path] = {}
        # A bare `pytest` runs the suites even when they lie outside `testpaths`.
        if config.args_source != config.ArgsSource.ARGS and config.invocation_params.dir == config.rootpath:
            roots = [Path(os.path.abspath(arg)) for arg in config.args]
            config.args += [str(file) for file in self.plan.places if not any(map(file.is_relative_to, roots))]

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(
        self, collection_path: Path, config: pytest.Config
    ) -> Generator[None, bool | None, bool | None]:
        """Go into `build`, `dist` and the rest of `norecursedirs` for a suite, and for nothing else."""
        ignored = yield
        if collection_path not in self._on_the_way:
            return ignored or not self._entered.isdisjoint(collection_path.parents) or None
        patterns = [*map(glob.escape, config.getoption("ignore") or ()), *(config.getoption("ignore_glob") or ())]
        if not ignored or any(fnmatch(str(collection_path), os.path.abspath(pattern)) for pattern in patterns):
            return ignored
        self._entered.add(collection_path)
        return False

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """Collect a file if it is one of the named suites."""
        if (real := file_path.resolve()) not in self.plan.files:
            return None
        # Links may show pytest one file in several places.
        if self._collected.setdefault(real, file_path) != file_path and not parent.session.isinitpath(file_path):
            return None
        return SuiteFile.from_parent(parent, path=file_path, plugin=self)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Run eval cases after the other tests, by tier."""
        items.sort(key=lambda item: item.case.tier if isinstance(item, CaseItem) else 0)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> Generator[None, None, None]:
        """Close the agents after the last case in a row."""
        try:
            return (yield)
        finally:
            if not isinstance(nextitem, CaseItem):  # An ordinary test must not run with our hooks in ADK.
                self.worker.close()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Note each test's outcome, for the summary and the exit code."""
        self._skipped_a_case |= report.skipped and "adk_edd" in report.keywords
        self._ran_a_test |= report.when == "call" and not report.skipped
        if fault := getattr(report, "adk_edd_fault", None):
            self._faults.append(FirstFailure(*fault))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Attach a failure's cause to its report, which is all that comes back from an xdist worker."""
        report = yield
        if report.failed and (result := vars(item).get("_result")) and result.status in ("fail", "error"):
            report.adk_edd_fault = [as_text([text]) for text in first_failure(result)]
        return report

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        """List the causes of failure."""
        if len(self._faults) > 1:
            terminalreporter.section("adk-edd causes")
            for summary, number in count_causes(self._faults):
                terminalreporter.line(as_text([f"{pluralize(number, 'case')}: {summary}"]))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Close the agents, and do not exit 0 if every case was skipped."""
        self.worker.close()
        if session.exitstatus == pytest.ExitCode.OK and self._skipped_a_case and not self._ran_a_test:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED  # As on the command line, nothing ran.


class SuiteFile(pytest.File):
    """A suite file in pytest's collection tree."""

    def __init__(self, *, plugin: SuitePlugin, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.plugin = plugin

    def collect(self) -> Iterator[pytest.Item]:
        by_agent = self.plugin.plan.files[self.path.resolve()]
        for agent, cases in by_agent.items():
            for case in cases:
                name = f"{case.id}[{agent.name}]" if len(by_agent) > 1 else case.id
                yield CaseItem.from_parent(self, name=name, plugin=self.plugin, agent=agent, case=case)


class CaseItem(pytest.Item):
    """One eval case as a pytest test."""

    _result: CaseResult

    def __init__(self, *, plugin: SuitePlugin, agent: Agent, case: Case, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.plugin, self.agent, self.case = plugin, agent, case
        for marker in ("adk_edd", f"tier{case.tier}", case.category):
            self.add_marker(marker)
        self.extra_keyword_matches.update(case.tags)

    def setup(self) -> None:
        """Run the case. pytest reports only what is raised in set-up as an error, rather than a failure."""
        if self.config.getoption("setuponly", False):
            return
        try:
            self._result = wait_for(self.plugin.worker.run(self.agent, self.case))
        except InputError as error:
            raise pytest.fail.Exception(as_text(str(error).splitlines()), pytrace=False) from None
        if self._result.status in ("error", "pending"):
            pytest.fail(self._explanation(), pytrace=False)

    def runtest(self) -> None:
        if self._result.status == "skipped":
            raise pytest.skip.Exception(self._result.reason, _use_item_location=True)
        if self._result.status != "pass":
            pytest.fail(self._explanation(), pytrace=False)

    def teardown(self) -> None:
        vars(self).pop("_result", None)  # pytest keeps every item, and traces are large.

    def reportinfo(self) -> tuple[Path, int, str]:
        line = self.case.source.line_of(self.case.path) if self.case.source.line_of else None
        return self.path, (line or 1) - 1, f"{self.case.suite}:{self.name}"

    def _explanation(self) -> str:
        result = replace(self._result, file=os.path.relpath(self.path))
        agent = self.agent.url if isinstance(self.agent, Address) else os.path.relpath(self.agent)
        info = RunInfo("", 0.0, agent, flags=self.plugin.plan.flags[self.agent])
        why = [f"  {first_reason(result)}"] if result.status == "pending" else explain(result)
        return as_text([heading(result), *why, f"  rerun     {rerun_command(info, result)}"])
