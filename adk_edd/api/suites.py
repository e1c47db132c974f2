"""`run_eval_suite`, which runs suite files or cases given as Python data, and the `SuiteResult` that it returns.

A suite is a file of test cases. A case's tier says how much of it runs: 1 stops at the first tool call, 2 is the whole
conversation, and 3 adds a human review. A verdict of `fail` blames the agent, and `error` means that no decision could
be reached.
"""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adk_edd.analysis.causes import Cause, causes_of
from adk_edd.api.agents import folder_of, load_agent
from adk_edd.model.case import Suite
from adk_edd.model.request import Mark
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.report import terminal
from adk_edd.report.causes import causes_lines
from adk_edd.report.failures import first_reason
from adk_edd.report.lines import Line, as_text
from adk_edd.runner.defaults import request_with_defaults
from adk_edd.runner.run import Listener
from adk_edd.suite.criteria import read_config
from adk_edd.suite.loading import load_suites
from adk_edd.suite.native import parse_suite
from adk_edd.support.errors import CannotJudge
from adk_edd.support.node import Node, Source
from adk_edd.support.threads import make_sync
from adk_edd.targets.served.address import is_url, without_server_options
from adk_edd.workflows.evaluation import evaluate

StrPath = str | os.PathLike[str]
# A dataset is one or more paths of suites, a list of cases as dicts, or a whole suite as a dict.
Dataset = StrPath | Sequence[StrPath] | Sequence[Mapping[str, Any]] | Mapping[str, Any]
NAME = "golden_dataset"  # This names a suite that is given as Python data.
INJECTED = "injected_tools"  # Under this key, a case that is a dict may list functions that mock its tools.


def read_dataset(
    dataset: Dataset, agent_dir: Path | None, config: Path | None
) -> tuple[list[Suite], dict[tuple[str, str], Node]]:
    """Return the suites, and each case's `injected_tools`, which are bound once the agent's tools are known."""
    entries: Any = [dataset] if isinstance(dataset, str | os.PathLike) else dataset
    if isinstance(entries, list | tuple) and entries and all(isinstance(e, str | os.PathLike) for e in entries):
        return load_suites([os.fspath(entry) for entry in entries], agent_dir, config), {}
    whole = Node(dataset, Source(NAME))
    listed = whole.child("cases") if whole.is_map and "cases" in whole.value else whole
    items = listed.items()
    rest = [{key: child.value for key, child in item.entries().items() if key != INJECTED} for item in items]
    data = rest if listed is whole else {**whole.value, "cases": rest}
    suite = parse_suite(Node(data, whole.source), NAME, read_config(config) if config else None)
    pairs = zip(suite.cases, items, strict=True)
    return [suite], {case.key: item.child(INJECTED) for case, item in pairs if item.value.get(INJECTED)}


@dataclass(frozen=True, repr=False)
class SuiteResult:
    """The outcome of `run_eval_suite`. It is true only if the command line would exit 0, and prints as a report."""

    run: Run

    @property
    def cases(self) -> list[CaseResult]:
        """Each case's result in the dataset's order, with its traces and verdicts."""
        return list(self.run.full_cases())

    @property
    def causes(self) -> list[Cause]:
        """The failures and errors, grouped by what first went wrong, largest first."""
        return causes_of(self.run)

    @property
    def total(self) -> int:
        """The number of cases."""
        return len(self.run.cases)

    @property
    def pass_count(self) -> int:
        """The number of cases that passed."""
        return self.run.summary["pass"]

    @property
    def fail_count(self) -> int:
        """The number of cases that the agent failed."""
        return self.run.summary["fail"]

    @property
    def error_count(self) -> int:
        """The number of cases that could not be judged."""
        return self.run.summary["error"]

    @property
    def skipped_count(self) -> int:
        """The number of cases that were skipped."""
        return self.run.summary["skipped"]

    @property
    def pending_count(self) -> int:
        """The number of cases that wait for a person's review."""
        return self.run.summary["pending"]

    @property
    def pass_rate(self) -> float:
        """The share of all cases that passed: a case with no verdict never raises it."""
        return self.pass_count / self.total if self.total else 0.0

    @property
    def exit_code(self) -> int:
        """The exit code that the command line would give."""
        return self.run.exit_code

    @property
    def passed(self) -> bool:
        """Whether the run is green."""
        return self.exit_code == 0

    def assert_passed(self) -> None:
        """Raise AssertionError if the agent failed, and CannotJudge if there is no verdict."""
        __tracebackhide__ = True
        if not self.passed:
            raise (AssertionError if self.fail_count else CannotJudge)(str(self))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<SuiteResult: {terminal.counts_text(self.run.cases)}>"

    def __str__(self) -> str:
        lines: list[Line] = [*causes_lines(self.run, self.causes, with_reruns=False), ""]
        lines += [*terminal.pyramid(self.run.cases), "", *terminal.notes(self.run)]
        lines += [f"Not judged: {problem}." for problem in self.run.problems]
        return as_text([*lines, terminal.last_line(self.run)])


async def run_eval_suite_async(
    agent_or_system_prompt: object,
    golden_dataset: Dataset,
    *,
    tools: Sequence[Any] = (),
    config_file_path: StrPath | None = None,
    **options: Any,
) -> SuiteResult:
    """Run an agent, an App, an agent's folder or URL, or a system prompt (with its `tools`) through a dataset.

    Every tier runs unless `keep_going=False`. Bad input raises InputError before any model call.
    """
    __tracebackhide__ = True  # Otherwise pytest would print `options`, which may hold a secret header.
    options |= {"config_file_path": config_file_path} if config_file_path else {}
    request = request_with_defaults(
        {"keep_going": True} | options, Mark.FOR_A_MESSAGE, Mark.FOR_AN_ASSERTION, Mark.FOR_A_SUITE
    )
    request = request if is_url(agent_or_system_prompt) else without_server_options(request, options)
    folder = folder_of(agent_or_system_prompt)
    suites, injected = read_dataset(golden_dataset, folder, request.config_file_path)
    cases = [case for suite in suites for case in suite.cases]
    app = await load_agent(agent_or_system_prompt, tools, cases, injected, request)
    flags = ["--app", request.app] if request.app else []
    run = await evaluate(request, cases, app, _Listener(folder), flags=flags, suites=suites)
    # A caller who reads only `pass_count` would take an outage for a bad prompt.
    if unjudged := [case for case in run.cases if case.status == "error"]:
        reason = first_reason(run.load(unjudged[0]))
        _warn(f"{len(unjudged)} of {len(run.cases)} cases could not be judged. {unjudged[0].id}: {reason}")
    return SuiteResult(run)


run_eval_suite = make_sync(run_eval_suite_async, "run_eval_suite")


class _Listener(Listener):
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def started(self, info: RunInfo, settled: int) -> None:
        if self._folder:  # The run knows only the loaded App, and a report's rerun command needs the folder.
            info.agent = str(self._folder)

    def warn(self, message: str) -> None:
        _warn(message)


def _warn(message: str) -> None:
    warnings.warn(as_text([message]), RuntimeWarning, stacklevel=2)
