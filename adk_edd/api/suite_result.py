"""What `run_eval_suite` returns."""

from dataclasses import dataclass

from adk_edd.core.errors import CannotJudge
from adk_edd.core.result import CaseResult, Run
from adk_edd.report import terminal
from adk_edd.report.failures import explain, heading
from adk_edd.report.lines import Line, as_text


@dataclass(frozen=True, repr=False)
class SuiteResult:
    """True only if the command line would exit 0. Printed, it shows each failure."""

    run: Run

    @property
    def cases(self) -> list[CaseResult]:
        """In the dataset's order, with their traces and verdicts."""
        return list(self.run.full_cases())

    @property
    def total(self) -> int:
        return len(self.run.cases)

    @property
    def pass_count(self) -> int:
        return self.run.summary["pass"]

    @property
    def fail_count(self) -> int:
        return self.run.summary["fail"]

    @property
    def error_count(self) -> int:
        """Cases that could not be judged."""
        return self.run.summary["error"]

    @property
    def skipped_count(self) -> int:
        return self.run.summary["skipped"]

    @property
    def pending_count(self) -> int:
        return self.run.summary["pending"]

    @property
    def pass_rate(self) -> float:
        """The share of all cases that passed: a case with no verdict never raises it."""
        return self.pass_count / self.total if self.total else 0.0

    @property
    def exit_code(self) -> int:
        return self.run.exit_code

    @property
    def passed(self) -> bool:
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
        lines: list[Line] = []
        for case in self.run.cases:
            if case.status in ("fail", "error"):
                lines += [heading(case), *explain(self.run.load(case)), ""]
        lines += [*terminal.pyramid(self.run.cases), "", *terminal.notes(self.run)]
        lines += [f"Not judged: {problem}." for problem in self.run.problems]
        return as_text([*lines, terminal.last_line(self.run)])
