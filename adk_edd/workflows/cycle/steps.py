"""What each step of the cycle makes of its run."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff

from adk_edd.core.result import EXIT_CODES, Run
from adk_edd.core.text import counted
from adk_edd.core.verdict import Status
from adk_edd.report.lines import COLOURS, Line, Span
from adk_edd.workflows.cycle.state import Green, name_of


@dataclass(slots=True)
class Outcome:
    status: Status
    summary: str
    details: list[Line]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    def lines(self) -> list[Line]:
        return [*self.details, [Span(self.summary, COLOURS[self.status]), f" (exit {self.exit_code})"]]


def _named(heading: str, names: list[str]) -> list[Line]:
    return ["", heading, *(f"  {name}" for name in names)] if names else []


def _with(run: Run, status: Status) -> list[str]:
    return [name_of(case) for case in run.cases if case.status == status]


def _unsettled(run: Run) -> tuple[Status, str] | None:
    if run.summary["error"] or run.problems:
        return "error", "No verdict, as something could not be judged"
    if run.summary["pending"]:
        return "pending", "Waiting for human review"
    return ("skipped", "Nothing ran") if run.exit_code == EXIT_CODES["skipped"] else None


def red(run: Run, *, empty_prompt: bool) -> Outcome:
    heading = "These pass with no prompt at all, so they say nothing about it:"
    details = _named(heading if empty_prompt else "These pass already, so they ask for no change:", _with(run, "pass"))
    against = "with an empty prompt" if empty_prompt else "against today's prompt"
    if failed := run.summary["fail"]:
        return Outcome("pass", f"Red: {failed} of {counted(len(run.cases), 'case')} fail {against}", details)
    status, summary = _unsettled(run) or ("fail", f"Not red: nothing fails {against}, so the evals specify nothing new")
    return Outcome(status, summary, details)


def green(run: Run, target: float) -> Outcome:
    counts = run.summary
    total = max(run.info.planned, len(run.cases)) - counts["skipped"]
    score = f"{counts['pass']} of {total}"
    if total and (total - counts["fail"]) / total < target:
        return Outcome("fail", f"Not green: target of {target:.0%} missed, {score}", [])
    if unsettled := _unsettled(run):
        return Outcome(unsettled[0], f"{unsettled[1]}: {score}", [])
    return Outcome("pass", f"Green: {'target met' if target < 1 else 'every case that ran passed'}, {score}", [])


def refactor(run: Run, before: Green, now: Green) -> Outcome:
    guarded = before.guarded
    broken = [name for name in _with(run, "fail") if name in guarded]
    edited = {name for name in broken if guarded[name] != now.others[name]}
    absent = sorted(before.passed.keys() - now.passed.keys() - {*broken, *_with(run, "error"), *_with(run, "pending")})
    left_out = sorted(before.left_out(now))
    details = [
        *prompt_change(before, now),
        *_named("Fixed:", [name for name in now.passed if name in before.others and name not in guarded]),
        *_named("Broken:", [f"{name} (edited since)" if name in edited else name for name in broken]),
        *_named("Passed before, but did not run now. If that is meant, run `green` again:", absent),
        *_named("Passed at an earlier green, but did not run now. Select these too:", left_out),
    ]
    if before.models != now.models:
        details.append(f"The model changed too, from {', '.join(before.models)} to {', '.join(now.models)}.")
    if broken:
        return Outcome(
            "fail", f"Refactor broke {counted(len(broken), 'case')}: {now.score}, was {before.score}", details
        )
    if unsettled := _unsettled(run) or ((absent or left_out) and ("error", "No verdict, as some cases did not run")):
        return Outcome(*unsettled, details)
    return Outcome("pass", f"Refactored: nothing that passed now fails, {now.score}", details)


def prompt_change(before: Green, now: Green) -> Iterator[Line]:
    yield ""
    if before.prompt == now.prompt:
        yield "The prompt has not changed."
        return
    for line in unified_diff(before.prompt, now.prompt, "last green", "now", lineterm=""):
        yield [Span(line, {"+": "green", "-": "red"}.get(line[0], "dim"))]
    saved = before.prompt_tokens - now.prompt_tokens
    change = f"{saved} saved" if saved >= 0 else f"{-saved} added"
    yield f"Prompt: about {before.prompt_tokens} tokens before and {now.prompt_tokens} now, {change} on each call."
    if before.input_tokens and now.input_tokens:
        means = [green.input_tokens / green.model_calls for green in (before, now)]
        yield f"Measured by the model: {means[0]:,.0f} input tokens a call before and {means[1]:,.0f} now."
