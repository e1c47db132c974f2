"""Progress while a run goes: a live bar on a terminal, and a line for each case when piped.

A run is one invocation of the tool over many test cases. The runner calls these methods as the run goes. In a resumed
run, `settled` cases have finished already. A rerun is an extra execution of a case, made to confirm that it got worse
since an earlier run.
"""

import sys
from asyncio import CancelledError
from collections import Counter
from typing import Any

from adk_edd.model.run import CaseResult, RunInfo
from adk_edd.report.lines import StyledText, emit, warn
from adk_edd.report.terminal import model_note
from adk_edd.runner.journal import is_resumable
from adk_edd.runner.run import Listener
from adk_edd.support.text import pluralize

_MOST_LINES = 100  # At most this many passes are printed, so that a large suite does not flood a CI log.


class Progress(Listener):
    """Prints a run's progress, and says how to resume it after Ctrl-C."""

    def __init__(self, command: str = "eval") -> None:
        self._command = command
        self._counts: Counter[str] = Counter()
        self._bar: Any = None
        self._total, self.run_id, self._what_next = 0, "", ""

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        if self._bar is not None:
            self._bar.stop()
        if kind in (KeyboardInterrupt, CancelledError) and self.run_id:
            emit([f"The finished cases are kept in the run {self.run_id}{self._what_next}."], err=True)

    def started(self, info: RunInfo, settled: int) -> None:
        self._total, self.run_id = info.planned - settled, info.run_id
        self._what_next = f": `{self._command} --resume` continues it" if is_resumable(info) else ""
        repeats = f", {info.num_runs} runs each" if info.num_runs > 1 else ""
        what = f": {pluralize(info.planned, 'case')}{repeats}, stage {info.stage}, on "
        emit([[StyledText(info.agent, "bold"), what, StyledText(model_note(info), "yellow" if info.scripted else "")]])
        if settled:
            emit([f"Resuming {info.run_id}: {settled} are finished, and {self._total} are left."])
        if info.replayed_from:
            emit([f"Replayed from {info.replayed_from}: no model is called, and no real tool runs."])
        if sys.stdout.isatty():
            from rich import progress

            columns = progress.SpinnerColumn(), progress.BarColumn(), progress.MofNCompleteColumn()
            self._bar = progress.Progress(*columns, progress.TimeElapsedColumn(), "{task.description}", transient=True)
            self._task = self._bar.add_task("", total=self._total)
            self._bar.start()

    def finished(self, result: CaseResult) -> None:
        self._counts[result.status] += 1
        done = self._counts.total()
        if self._bar is not None:
            counts = ", ".join(f"{count} {status}" for status, count in self._counts.items())
            self._bar.update(self._task, completed=done, description=counts)
        elif result.status in ("fail", "error") or done % -(-self._total // _MOST_LINES) == 0:
            emit([f"[{done}/{self._total}] {result.status:<7} {result.suite}:{result.id}"])

    def reran(self, result: CaseResult) -> None:
        text = f"{result.suite}:{result.id}, run {len(result.outcomes) + len(result.rerun_outcomes)}"
        if self._bar is not None:
            self._bar.update(self._task, description=f"rerunning {text}")
        else:
            emit([f"[rerun] {result.rerun_outcomes[-1]:<7} {text}"])

    def warn(self, message: str) -> None:
        warn(message)
