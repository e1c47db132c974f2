"""Time the HTML report of a large run: writing it, its trend, and opening and filtering it in Chromium."""

import argparse
import contextlib
import os
import platform
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright

from adk_edd.analysis.trend import earlier_runs
from adk_edd.model.case import CATEGORIES
from adk_edd.model.run import Attempt, CaseResult, RunInfo
from adk_edd.model.trace import Message, ToolCall, TurnTrace
from adk_edd.model.verdict import DiffRow, Evidence, Status, Verdict
from adk_edd.report.html.page import write_html
from adk_edd.runner.journal import RUNS, Journal

JOURNALS = 500
# The clock stops at the first task after the next frame, by when that frame is drawn.
ACT = """async ([selector, value]) => {
  const target = document.querySelector(selector), start = performance.now();
  if (value === null) {
    await new Promise((done) => {
      new MutationObserver(done).observe(target.parentNode, {childList: true});
      target.click();
    });
  } else { target.value = value; target.dispatchEvent(new Event("input", {bubbles: true})); }
  await new Promise((done) => setTimeout(() => requestAnimationFrame(() => setTimeout(done))));
  return performance.now() - start;
}"""
ACTIONS = {
    "filter by status": ("#status", "fail"),
    "filter by text": ("#text", "book 42"),
    "open a case": (".case summary", None),
}


def book_case(number: int) -> CaseResult:
    title = f"Book {number}"
    status: Status = "pass" if number % 5 else "fail"
    calls = [ToolCall(name, {"title": title}, {"found": False, "note": "x" * 200}) for name in ("a", "b", "c")]
    answer = f"I ordered {title}. " * 10
    rows = tuple(DiffRow("same", actual=f'{call.name}(title="{title}")') for call in calls)
    checks = [Verdict("trajectory", status, 1, 1, evidence=(Evidence(rows=rows),)), Verdict("contains", "pass", 1, 1)]
    turn = TurnTrace(f"Order {title}", calls, answer, [Message(answer, step=1)])
    runs = [Attempt([turn], status=status, checks=checks)]
    return CaseResult("books", f"case_{number}", 1 + number % 3, CATEGORIES[number // 3 % 3], status, runs, file="b")


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def measure(cases: int, repeats: int) -> dict[str, list[float]]:
    journal = Journal.start(RunInfo("20260101-000000-a", 1.0, agent="books"))
    for number in range(cases):
        journal.add(book_case(number))
    journal.save_info()
    for number in range(1, JOURNALS):
        os.link(journal.path, RUNS / f"20260101-{number:06}-a.jsonl")
    run, file = journal.run(), Path("report.html").absolute()
    stranger = replace(run.info, agent="other", started=2.0)  # the worst case: no journal is its own, so all are read
    found = {
        f"search {JOURNALS} such journals for the trend": [milliseconds(lambda: earlier_runs(stranger))],
        "write the file": [milliseconds(lambda: write_html(run, file, run.exit_code))],
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(repeats):
            with browser.new_page() as page:
                page.goto(file.as_uri())
                page.wait_for_selector(".case")
                loaded = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventEnd")
                found.setdefault("open the page", []).append(loaded)
                for name, action in ACTIONS.items():
                    found.setdefault(name, []).append(page.evaluate(ACT, list(action)))
        print(f"{cases:,} cases, {file.stat().st_size / 1e6:.1f} MB; Chromium {browser.version}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = measure(options.cases, options.repeats)
    print(f"{platform.machine()}, {os.cpu_count()} cores\n\n| step | ms |\n|---|---|")
    for name, samples in found.items():
        print(f"| {name} | {statistics.median(samples):,.0f} |")


if __name__ == "__main__":
    main()
