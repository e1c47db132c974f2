"""The three steps of test-driven development on a prompt.

`red` succeeds if some eval fails, `green` if enough pass, and `refactor` if nothing that passed at the last green now
fails.

An eval is a test case. A "green" is the snapshot of the prompt and its results that is stored when `green` or
`refactor` succeeds. A run is one invocation of the tool over many test cases. To ablate is to try the prompt without
each of its sentences. A `Line` is one line of styled text for the terminal.
"""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from itertools import count, dropwhile
from operator import not_
from pathlib import Path

from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.run import EXIT_CODES, Run
from adk_edd.model.verdict import Status
from adk_edd.report.comparison import Changes
from adk_edd.report.lines import COLOURS, Line, StyledText
from adk_edd.stats.cases import Key
from adk_edd.suite.writing import fingerprint
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.support.files import HOME, write_text
from adk_edd.support.text import pluralize
from adk_edd.workflows.cycle import ablation
from adk_edd.workflows.cycle.sentences import split_sentences
from adk_edd.workflows.cycle.state import CycleState, GreenSnapshot, name_of
from adk_edd.workflows.trials import Variant, open_trials


@dataclass(slots=True)
class StepOutcome:
    """What one step concluded, and the lines that explain it."""

    status: Status
    summary: str
    details: list[Line]
    marked: dict[str, set[Key]] = field(default_factory=dict)  # These are the broken and the fixed cases.

    @property
    def exit_code(self) -> int:
        """The command's exit code."""
        return EXIT_CODES[self.status]

    def changes(self) -> Changes | None:
        """Return what changed since the last green, for the HTML report."""
        return Changes(self.marked, lines=list(dropwhile(not_, self.details))) if self.details else None

    def lines(self) -> list[Line]:
        """Return the lines to print, ending with the summary."""
        return [*self.details, [StyledText(self.summary, COLOURS[self.status]), f" (exit {self.exit_code})"]]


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


def _red_outcome(run: Run, *, empty_prompt: bool) -> StepOutcome:
    heading = "These pass with no prompt at all, so they say nothing about it:"
    details = _named(heading if empty_prompt else "These pass already, so they ask for no change:", _with(run, "pass"))
    against = "with an empty prompt" if empty_prompt else "against today's prompt"
    if failed := run.summary["fail"]:
        return StepOutcome("pass", f"Red: {failed} of {pluralize(len(run.cases), 'case')} fail {against}", details)
    status, summary = _unsettled(run) or ("fail", f"Not red: nothing fails {against}, so the evals specify nothing new")
    return StepOutcome(status, summary, details)


def _green_outcome(run: Run, target: float) -> StepOutcome:
    counts = run.summary
    total = max(run.info.planned, len(run.cases)) - counts["skipped"]
    score = f"{counts['pass']} of {total}"
    if total and (total - counts["fail"]) / total < target:
        return StepOutcome("fail", f"Not green: target of {target:.0%} missed, {score}", [])
    if unsettled := _unsettled(run):
        return StepOutcome(unsettled[0], f"{unsettled[1]}: {score}", [])
    return StepOutcome("pass", f"Green: {'target met' if target < 1 else 'every case that ran passed'}, {score}", [])


def _refactor_outcome(run: Run, before: GreenSnapshot, now: GreenSnapshot) -> StepOutcome:
    guarded = before.guarded
    broken = [name for name in _with(run, "fail") if name in guarded]
    edited = {name for name in broken if guarded[name] != now.others[name]}
    absent = sorted(before.passed.keys() - now.passed.keys() - {*broken, *_with(run, "error"), *_with(run, "pending")})
    left_out = sorted(before.left_out(now))
    fixed = [name for name in now.passed if name in before.others and name not in guarded]
    keys = {name_of(case): case.key for case in run.cases}
    marked = {"broken": {keys[name] for name in broken}, "fixed": {keys[name] for name in fixed}}
    details = [
        *prompt_change(before, now),
        *_named("Fixed:", fixed),
        *_named("Broken:", [f"{name} (edited since)" if name in edited else name for name in broken]),
        *_named("Passed before, but did not run now. If that is meant, run `green` again:", absent),
        *_named("Passed at an earlier green, but did not run now. Select these too:", left_out),
    ]
    if before.models != now.models:
        details.append(f"The model changed too, from {', '.join(before.models)} to {', '.join(now.models)}.")
    if broken:
        return StepOutcome(
            "fail", f"Refactor broke {pluralize(len(broken), 'case')}: {now.score}, was {before.score}", details, marked
        )
    if unsettled := _unsettled(run) or ((absent or left_out) and ("error", "No verdict, as some cases did not run")):
        return StepOutcome(*unsettled, details, marked)
    return StepOutcome("pass", f"Refactored: nothing that passed now fails, {now.score}", details, marked)


def prompt_change(before: GreenSnapshot, now: GreenSnapshot) -> Iterator[Line]:
    """Yield a diff of the prompt since the last green, and the change in its tokens."""
    yield ""
    if before.prompt == now.prompt:
        yield "The prompt has not changed."
        return
    for line in unified_diff(before.prompt, now.prompt, "last green", "now", lineterm=""):
        yield [StyledText(line, {"+": "green", "-": "red"}.get(line[0], "dim"))]
    saved = before.prompt_tokens - now.prompt_tokens
    change = f"{saved} saved" if saved >= 0 else f"{-saved} added"
    yield f"Prompt: about {before.prompt_tokens} tokens before and {now.prompt_tokens} now, {change} on each call."
    if before.input_tokens and now.input_tokens:
        means = [green.input_tokens / green.model_calls for green in (before, now)]
        yield f"Measured by the model: {means[0]:,.0f} input tokens a call before and {means[1]:,.0f} now."


class Cycle:
    """Runs the steps on one agent's prompt.

    That agent is the one that `name` gives, else the only one that --prompt names, else the root.
    """

    def __init__(
        self,
        request: Request,
        cases: list[Case],
        agent_dir: Path,
        name: str | None,
        state: Path,
        evaluate: Callable[[Request, list[Case]], Run],
    ) -> None:
        from adk_edd.adk import tree
        from adk_edd.adk.loading import load_app

        self.request, self._cases, self._agent_dir, self._evaluate = request, cases, agent_dir, evaluate
        app = asyncio.run(load_app(agent_dir))
        self._others = {agent or tree.root_of(app).name: text for agent, text in request.prompts.items()}
        agent = tree.agent_named(app, name or (next(iter(self._others)) if len(self._others) == 1 else ""))
        if not isinstance(prompt := self._others.pop(agent.name, agent.instruction), str):
            raise InputError(
                f"the instruction of '{agent.name}' is a function. Give its text with --prompt {agent.name}=FILE."
            )
        self._agent, self._prompt, self._key = agent.name, prompt, f"{agent_dir.resolve().name}/{agent.name}"
        self._state = CycleState(state, self._key)

    def red(self, only_new: bool | None) -> tuple[Run, StepOutcome]:
        """Run the new cases on today's prompt, or all the cases on an empty one. It succeeds if something fails."""
        green = self._state.green
        new = [case for case in self._cases if not (green and green.knows(case, fingerprint(case)))]
        only_new = bool(green and new) if only_new is None else only_new
        prompt = self._prompt if only_new else ""
        done = self._evaluate(self._with(prompt), new if only_new else self._cases)
        return done, _red_outcome(done, empty_prompt=not prompt.strip())

    def green(self, target: float) -> tuple[Run, StepOutcome]:
        """Run the cases, and store a snapshot if at least the `target` share of them passes."""
        done = self._evaluate(self._with(self._prompt), self._cases)
        if (outcome := _green_outcome(done, target)).status == "pass":
            self._state.save(green := GreenSnapshot.of(done, self._prompt), done)
            outcome.details.append(f"Recorded in {self._state.path}: a prompt of about {green.prompt_tokens} tokens.")
        return done, outcome

    def refactor(self) -> tuple[Run, StepOutcome]:
        """Run the cases, and update the snapshot if none that passed before fails now."""
        before = self._last_green()
        done = self._evaluate(self._with(self._prompt), self._cases)
        if (outcome := _refactor_outcome(done, before, now := GreenSnapshot.of(done, self._prompt))).status == "pass":
            self._state.save(now, done)
        return done, outcome

    def cost_of_ablating(self) -> str:
        """Return a sentence that estimates the model calls of `ablate`."""
        return ablation.cost_note(len(split_sentences(self._prompt)), self._last_green().model_calls)

    def ablate(self, done: Run, outcome: StepOutcome, tell: Callable[[Line], None]) -> None:
        """Try the prompt without each sentence, and add a proposal for a shorter one to `outcome`."""
        passed = {case.key for case in done.cases if case.status == "pass"}
        cases = [case for case in self._cases if case.key in passed]

        reruns, rerun_numbers = Path("_ablation", "reruns"), count()
        # A recording from an earlier release holds no reruns.
        can_rerun = self.request.replay is None or (self.request.replay / reruns).is_dir()

        async def try_each_sentence() -> ablation.Ablation:
            async with open_trials(self._agent_dir, self.request) as trials:

                async def run_with(prompt: str) -> Run:
                    changes = self._with(prompt).stated("prompt", "prompts", "keep_going")
                    return await trials.run(cases, Variant(changes, Path("_ablation", digest(prompt))))

                async def rerun_with(prompt: str, names: Sequence[str]) -> dict[str, Status]:
                    changes = self._with(prompt).stated("prompt", "prompts", "keep_going")
                    variant = Variant(changes, reruns / str(next(rerun_numbers)))
                    rerun = await trials.run([case for case in cases if name_of(case) in names], variant)
                    return {name_of(case): case.status for case in rerun.cases}

                return await ablation.ablate(self._prompt, run_with, rerun_with if can_rerun else None, tell)

        found = asyncio.run(try_each_sentence())
        outcome.details += ablation.proposal(found)
        if found.dropped:
            write_text(path := HOME / f"shorter-prompt-{done.info.run_id}.txt", found.shorter)
            outcome.details.append(f"It is in {path}. Your own prompt is as it was.")
        if None in found.guards:
            outcome.status, outcome.summary = "error", "Nothing broke, but some sentences could not be judged"

    def _last_green(self) -> GreenSnapshot:
        if self._state.green is None:
            raise InputError(f"{self._state.path} has no green for {self._key}: run `adk-edd green` first")
        return self._state.green

    def _with(self, prompt: str) -> Request:
        request = self.request.with_options(prompts=self._others | {self._agent: prompt}, keep_going=True)
        if prompt == self._prompt:
            return request
        # The printed rerun command must use the same empty prompt.
        kept = [f"{agent}={path}" for agent, path in request.prompt_files.items() if agent in self._others]
        return request.with_options(prompt=(*kept, f"{self._agent}={os.devnull}"))
