"""`adk-edd red`, `green` and `refactor`."""

import os
import sys
from typing import TYPE_CHECKING, Any, NoReturn

import click

from adk_edd.cli import options as shared
from adk_edd.cli.watch import watchable
from adk_edd.core.errors import InputError

if TYPE_CHECKING:
    from adk_edd.core.case import Case
    from adk_edd.core.result import Run
    from adk_edd.workflows.cycle.steps import Outcome

_cycle_options = shared.group(
    shared.agent_and_suites,
    click.option("--agent", "agent_name", help="Work on this sub-agent's instruction, not the root's."),
    click.option(
        "--state", type=shared.FILE, default="adk-edd-cycle.json", show_default=True, help="Commit this file."
    ),
    shared.selection_options,
    shared.scoring_options,
    shared.agent_options,
    shared.tape_options,
    shared.output_options,
    watchable,
)


class _Cycle:
    def __init__(self, options: shared.Options) -> None:
        import asyncio

        from adk_edd.cli import session
        from adk_edd.workflows.cycle.state import State
        from adk_edd.workflows.cycle.subject import find_subject

        self.options, self.settings = options, shared.settings_from(options)
        self.cases = session.select(session.suites_from(options), options)
        self.subject = asyncio.run(find_subject(options["agent_dir"], options["agent_name"], self.settings))
        self.state = State(options["state"], self.subject.key)

    def run(self, prompt: str, cases: "list[Case] | None" = None) -> "Run":
        from adk_edd.cli import session

        options = self.options
        if prompt != self.subject.prompt:  # so that a printed command reruns a case on the same, empty, prompt
            files = shared.prompt_files(options).items()
            kept = [f"{agent}={path}" for agent, path in files if agent in self.subject.others]
            options = options | {"prompt": (*kept, f"{self.subject.agent}={os.devnull}")}
        settings = self.subject.with_prompt(self.settings, prompt)
        return session.run_agent(options, self.cases if cases is None else cases, settings)

    def show(self, run: "Run") -> None:
        from adk_edd.report import terminal
        from adk_edd.report.lines import emit

        emit(terminal.report(run, detailed=self.options["print_detailed_results"]))

    def finish(self, run: "Run", outcome: "Outcome") -> NoReturn:
        from adk_edd.cli import session
        from adk_edd.report.lines import emit

        emit(outcome.lines())
        session.write_files(run, self.options, outcome.exit_code, outcome.lines()[-1])
        sys.exit(outcome.exit_code)


@click.command("red")
@click.option("--new/--empty", default=None, help="New cases against today's prompt, or all against an empty one.")
@_cycle_options
def red_command(**options: Any) -> None:
    """Succeed only if something fails.

    If cases were added or edited since the last green, they run against today's prompt. Otherwise all cases run
    against an empty prompt.
    """
    from adk_edd.suite.writing import fingerprint
    from adk_edd.workflows.cycle import steps

    cycle = _Cycle(options)
    green = cycle.state.green
    new = [case for case in cycle.cases if not (green and green.knows(case, fingerprint(case)))]
    only_new = bool(green and new) if options["new"] is None else options["new"]
    prompt = cycle.subject.prompt if only_new else ""
    run = cycle.run(prompt, new if only_new else None)
    cycle.show(run)
    cycle.finish(run, steps.red(run, empty_prompt=not prompt.strip()))


@click.command("green")
@click.option(
    "--target", type=click.FloatRange(0, 1, min_open=True), default=1.0, help="The share of cases that must pass."
)
@_cycle_options
def green_command(**options: Any) -> None:
    """Succeed when the target is reached, and record the prompt, its token count and its score."""
    from adk_edd.workflows.cycle import steps
    from adk_edd.workflows.cycle.state import Green

    cycle = _Cycle(options)
    run = cycle.run(cycle.subject.prompt)
    cycle.show(run)
    outcome = steps.green(run, options["target"])
    if outcome.status == "pass":
        cycle.state.save(green := Green.of(run, cycle.subject.prompt), run)
        outcome.details.append(f"Recorded in {cycle.state.path}: a prompt of about {green.prompt_tokens} tokens.")
    cycle.finish(run, outcome)


@click.command("refactor")
@click.option("--ablate", is_flag=True, help="Also remove each sentence in turn, and propose a shorter prompt.")
@click.option("--yes", is_flag=True, help="Do not ask before spending the model calls of --ablate.")
@_cycle_options
def refactor_command(**options: Any) -> None:
    """Succeed only if nothing that passed at the last green now fails."""
    from adk_edd.report.lines import emit
    from adk_edd.workflows.cycle import ablation, steps
    from adk_edd.workflows.cycle.state import Green

    cycle = _Cycle(options)
    if (before := cycle.state.green) is None:
        raise InputError(f"{cycle.state.path} has no green for {cycle.subject.key}: run `adk-edd green` first")
    if options["ablate"]:
        emit([ablation.cost_note(len(ablation.split_sentences(cycle.subject.prompt)), before.model_calls)])
        if sys.stdin.isatty() and not options["yes"] and not click.confirm("Go on?", default=True):
            sys.exit(5)
    run = cycle.run(cycle.subject.prompt)
    cycle.show(run)
    outcome = steps.refactor(run, before, now := Green.of(run, cycle.subject.prompt))
    if outcome.status == "pass":
        cycle.state.save(now, run)
        if options["ablate"]:
            _ablate(cycle, run, outcome)
    cycle.finish(run, outcome)


def _ablate(cycle: _Cycle, run: "Run", outcome: "Outcome") -> None:
    import asyncio

    from adk_edd.core.files import HOME, write_text
    from adk_edd.report.lines import emit
    from adk_edd.workflows.cycle import ablation

    passed = {case.key for case in run.cases if case.status == "pass"}
    cases = [case for case in cycle.cases if case.key in passed]
    run_with = ablation.trial_runner(cycle.options["agent_dir"], cases, cycle.subject, cycle.settings)
    emit([""])
    found = asyncio.run(ablation.ablate(cycle.subject.prompt, run_with, lambda line: emit([line])))
    outcome.details += ablation.proposal(found)
    if found.dropped:
        write_text(path := HOME / f"shorter-prompt-{run.info.run_id}.txt", found.shorter)
        outcome.details.append(f"It is in {path}. Your own prompt is as it was.")
    if None in found.guards:
        outcome.status, outcome.summary = "error", "Nothing broke, but some sentences could not be judged"
