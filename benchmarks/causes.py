"""The time to group 5,000 failures into causes, beside only reading them from the run's journal."""

import contextlib
import tempfile
import time

from adk_edd.analysis.causes import causes_of
from adk_edd.model.run import Attempt, CaseResult, Run, RunInfo
from adk_edd.model.trace import ToolCall, TurnTrace
from adk_edd.model.verdict import DiffRow, Evidence, Verdict
from adk_edd.runner.journal import Journal

FAILURES = 5_000


def failure(number: int) -> CaseResult:
    """A third each are exceptions, wrong calls and wrong answers, all in their own words."""
    title, tool = f"Book {number}", f"tool_{number % 20}"
    row = DiffRow("changed", f'{tool}(title="Dune")', f'{tool}(title="{title}")', (f'title: got "{title}"',))
    verdict = [
        Verdict("completes", "fail", reason=f"the tool {tool} raised KeyError: '{title}'"),
        Verdict("tool_trajectory_avg_score", "fail", 0, 1, "other arguments", evidence=(Evidence(0, rows=(row,)),)),
        Verdict("no_false_success", "fail", 0, 1, f'{tool} failed, yet the agent says "I ordered {title}."'),
    ][number % 3]
    calls = [ToolCall(tool, {"title": title}, {"available": False}) for _ in range(3)]
    attempt = Attempt([TurnTrace(f"Order {title}", calls, f"I ordered {title}.")], status="fail", checks=[verdict])
    return CaseResult("suite", f"case_{number}", 2, "happy_path", "fail", [attempt])


def seconds(work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


if __name__ == "__main__":
    cases = list(map(failure, range(FAILURES)))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), Journal.start(RunInfo("a", 1.0)) as journal:
        for case in cases:
            journal.add(case)
        stored = journal.run()
        reading = seconds(lambda: sum(1 for _ in stored.full_cases()))
        in_all, alone = (seconds(lambda run=run: causes_of(run)) for run in (stored, Run(stored.info, cases)))
        print(f"{FAILURES:,} failures in {len(causes_of(stored))} causes: {alone:.2f} s to group them in memory,")
        print(f"and {in_all:.2f} s from the journal, {in_all / reading:.1f}x the time of only reading it.")
