"""Suites as pytest tests: one for each case."""

import glob
import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from adk_edd.api.pytest_config import read_plan
from adk_edd.api.pytest_worker import Worker
from adk_edd.core.case import Case
from adk_edd.core.errors import InputError
from adk_edd.core.result import CaseResult, RunInfo
from adk_edd.report.failures import explain, first_reason, heading, rerun_command
from adk_edd.report.lines import as_text


class SuitePlugin:
    def __init__(self, config: pytest.Config, given: dict[str, str]) -> None:
        try:
            self.plan = read_plan(config, given)
        except InputError as error:
            raise pytest.UsageError(as_text(f"adk-edd: {error}".splitlines())) from None
        self.worker = Worker(self.plan.settings)
        self._skipped_a_case = self._ran_a_test = False
        self._on_the_way = {path for place in self.plan.places for path in (place, *place.parents)}
        self._entered: set[Path] = set()  # folders that pytest would have left out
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
        if (real := file_path.resolve()) not in self.plan.files:
            return None
        # Links may show pytest one file in several places.
        if self._collected.setdefault(real, file_path) != file_path and not parent.session.isinitpath(file_path):
            return None
        return SuiteFile.from_parent(parent, path=file_path, plugin=self)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items.sort(key=lambda item: item.case.tier if isinstance(item, CaseItem) else 0)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> Generator[None, None, None]:
        try:
            return (yield)
        finally:
            if not isinstance(nextitem, CaseItem):  # an ordinary test must not meet our hooks
                self.worker.close()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._skipped_a_case |= report.skipped and "adk_edd" in report.keywords
        self._ran_a_test |= report.when == "call" and not report.skipped

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.worker.close()
        if session.exitstatus == pytest.ExitCode.OK and self._skipped_a_case and not self._ran_a_test:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED  # as on the command line: nothing ran


class SuiteFile(pytest.File):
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
    _result: CaseResult

    def __init__(self, *, plugin: SuitePlugin, agent: Path, case: Case, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.plugin, self.agent, self.case = plugin, agent, case
        for marker in ("adk_edd", f"tier{case.tier}", case.category):
            self.add_marker(marker)

    def setup(self) -> None:
        """The case runs here, because only what is raised in set-up is an error to pytest, and not a failure."""
        if self.config.getoption("setuponly", False):
            return
        try:
            self._result = self.plugin.worker.run(self.agent, self.case)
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
        vars(self).pop("_result", None)  # pytest keeps every item, and traces are large

    def reportinfo(self) -> tuple[Path, int, str]:
        line = self.case.source.line_of(self.case.path) if self.case.source.line_of else None
        return self.path, (line or 1) - 1, f"{self.case.suite}:{self.name}"

    def _explanation(self) -> str:
        result = replace(self._result, file=os.path.relpath(self.path))
        info = RunInfo("", 0.0, os.path.relpath(self.agent), flags=self.plugin.plan.flags)
        why = [f"  {first_reason(result)}"] if result.status == "pending" else explain(result)
        return as_text([heading(result), *why, f"  rerun     {rerun_command(info, result)}"])
