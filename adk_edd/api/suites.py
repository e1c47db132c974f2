"""`run_eval_suite`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from adk_edd.api.blocking import wait_for
from adk_edd.api.dataset import Dataset, StrPath, read_dataset
from adk_edd.api.subject import folder_of, prepared
from adk_edd.api.suite_result import SuiteResult
from adk_edd.core.result import RunInfo
from adk_edd.core.settings import Mark
from adk_edd.report.failures import first_reason
from adk_edd.report.lines import as_text
from adk_edd.runner.defaults import over_defaults, project_defaults
from adk_edd.runner.run import Listener
from adk_edd.workflows.evaluation import evaluate


async def run_eval_suite_async(
    agent_or_system_prompt: object,
    golden_dataset: Dataset,
    *,
    tools: Sequence[Any] = (),
    config_file_path: StrPath | None = None,
    **options: Any,
) -> SuiteResult:
    """Run an agent, an App, an agent's folder or a system prompt (with its `tools`) through a dataset.

    Every tier runs unless `keep_going=False`. Bad input raises InputError before any model call.
    """
    settings = over_defaults(
        {"keep_going": True} | options, Mark.FOR_A_MESSAGE, Mark.FOR_AN_ASSERTION, Mark.FOR_A_SUITE
    )
    folder = folder_of(agent_or_system_prompt)
    config = config_file_path or project_defaults().get("config_file_path")
    suites, injected = read_dataset(golden_dataset, folder, Path(config) if config else None)
    cases = [case for suite in suites for case in suite.cases]
    app = await prepared(agent_or_system_prompt, tools, cases, injected, settings)
    run = await evaluate(settings, cases, app, _Listener(folder), suites=suites)
    # A caller who reads only `pass_count` would take an outage for a bad prompt.
    if unjudged := [case for case in run.cases if case.status == "error"]:
        reason = first_reason(run.load(unjudged[0]))
        _warn(f"{len(unjudged)} of {len(run.cases)} cases could not be judged. {unjudged[0].id}: {reason}")
    return SuiteResult(run)


def run_eval_suite(
    agent_or_system_prompt: object,
    golden_dataset: Dataset,
    *,
    tools: Sequence[Any] = (),
    config_file_path: StrPath | None = None,
    **options: Any,
) -> SuiteResult:
    """The sync form of `run_eval_suite_async`. It also works inside a running event loop."""
    return wait_for(
        run_eval_suite_async(
            agent_or_system_prompt, golden_dataset, tools=tools, config_file_path=config_file_path, **options
        )
    )


class _Listener(Listener):
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def started(self, info: RunInfo, settled: int) -> None:
        if self._folder:  # the run has only the loaded App, and a report's rerun command needs the folder
            info.agent = str(self._folder)

    def warn(self, message: str) -> None:
        _warn(message)


def _warn(message: str) -> None:
    warnings.warn(as_text([message]), RuntimeWarning, stacklevel=2)
