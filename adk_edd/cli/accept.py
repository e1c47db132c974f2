"""The `accept` command, which asks before it updates each failed case to expect what the agent did.

A run is one stored execution of a set of test cases. An `Offer` is the proposed edit of one case in its suite file, and
anything else that `Offers` yields is a refusal with its reason.
"""

import sys
from collections import Counter

import click

from adk_edd.cli import session
from adk_edd.model.request import Request
from adk_edd.report.lines import StyledText, emit, labelled
from adk_edd.report.terminal import model_note
from adk_edd.support.errors import InputError
from adk_edd.support.text import clip, pluralize
from adk_edd.workflows.accept.offers import Offer, Offers, run_and_cases

_ANSWERS = {"y": "y", "yes": "y", "n": "n", "no": "n", "a": "a", "all": "a", "q": "q", "quit": "q"}


@click.command("accept")
@click.argument("names", nargs=-1, metavar="[RUN] [CASE]...")
@click.option("--yes", is_flag=True, help="Accept every change that can be, without asking.")
def accept_command(names: tuple[str, ...], yes: bool) -> None:
    """Show how each failed case of RUN would change to expect what the agent did, and ask.

    By default, RUN is the latest one of the agent's own model and prompt.

    It edits trajectory, effects, expected and final_state in the suite's own file. The agent is not called.

    Exit codes: 0 done, 1 some case was refused, 2 bad input, or a suite that has changed since the run.
    """
    session.configure_libraries(Request())
    run, results = run_and_cases(names)
    offers, counts = Offers(run, results), Counter[str]()
    emit([f"Run {run.info.run_id}, on {model_note(run.info)}."])
    answer = "a" if yes else ""
    for offer in offers:
        result = offer.result
        emit(["", [StyledText(f"{result.suite}:{result.id}", "bold"), StyledText(f"  {result.file}", "dim")]])
        if not isinstance(offer, Offer):
            emit(labelled("refused", clip(offer.why, 600), 2))
            counts["refused"] += 1
            continue
        emit([*labelled("input", clip(result.runs[0].turns[0].input), 2), *offer.lines])
        if (answer := answer if answer == "a" else _ask()) == "q":
            break
        if answer != "n":
            offer.take()
        counts["left as it was" if answer == "n" else "accepted"] += 1
    offers.save()
    told = ", ".join(f"{pluralize(number, 'case')} {what}" for what, number in counts.items())
    nothing = "Nothing was accepted" if answer == "q" else "Nothing to accept: no case failed"
    code = int(bool(counts["refused"]))
    emit(["", f"{told or nothing} (exit {code})"])
    sys.exit(code)


def _ask() -> str:
    while True:
        click.echo("Accept? [y]es, [n]o, [a]ll the rest, [q]uit and save: ", nl=False)
        if not (typed := sys.stdin.readline()):
            click.echo()
            raise InputError("there is nobody to ask, so nothing was changed. Pass --yes to accept without asking.")
        if answer := _ANSWERS.get(typed.strip().lower() or "n"):
            return answer
