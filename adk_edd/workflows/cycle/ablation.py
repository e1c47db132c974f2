"""`refactor --ablate`: removing each sentence of a prompt in turn, to find those that no eval depends on.

An eval is a test case, and a run is one execution of all the cases that currently pass. A `Line` is one line of styled
text for the terminal.
"""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from adk_edd.model.run import Run
from adk_edd.model.verdict import Status
from adk_edd.report.lines import Line, StyledText
from adk_edd.support.text import clip, estimated_tokens, pluralize
from adk_edd.workflows.cycle.confirmation import RERUNS, confirm
from adk_edd.workflows.cycle.sentences import split_sentences, without
from adk_edd.workflows.cycle.state import name_of

RunWith = Callable[[str], Awaitable[Run]]  # This runs the passing cases with the given prompt.
# Given a prompt, this reruns the named cases and returns their statuses.
RerunWith = Callable[[str, Sequence[str]], Awaitable[Mapping[str, Status]]]


@dataclass(slots=True)
class Ablation:
    """The outcome of ablating a prompt."""

    sentences: list[str]
    # For each sentence, this lists the cases that fail without it. None means no verdict, or only flaky failures.
    guards: list[list[str] | None] = field(default_factory=list)
    dropped: set[int] = field(default_factory=set)  # The evals were seen to pass without all these sentences at once.

    @property
    def shorter(self) -> str:
        """The prompt without the dropped sentences."""
        return without(self.sentences, self.dropped)


def cost_note(sentences: int, calls_a_run: int) -> str:
    """Return a sentence that estimates how many model calls an ablation takes."""
    least, most = sentences + 1, 2 * sentences + 2
    return (
        f"Ablating {pluralize(sentences, 'sentence')} takes {least} to {most} runs: "
        f"about {least * calls_a_run:,} to {most * calls_a_run:,} model calls, besides any judge's. "
        f"A case that fails runs up to {RERUNS} more times, to rule out luck."
    )


async def ablate(
    prompt: str, run_with: RunWith, rerun_with: RerunWith | None, tell: Callable[[Line], None]
) -> Ablation:
    """Find the sentences that can be dropped. With `rerun_with`, a failure counts only if reruns confirm it."""
    ablation = Ablation(sentences := split_sentences(prompt))
    for index in range(len(sentences)):
        run = await run_with(shorter := without(sentences, {index}))
        failed = [name_of(case) for case in run.cases if case.status == "fail"]
        if rerun_with:
            failed = (await confirm(failed, partial(rerun_with, shorter), partial(rerun_with, prompt))).confirmed
        ablation.guards.append(failed if failed or _all_pass(run) else None)
        tell(_sentence_line(sentences[index], ablation.guards[-1]))
    unneeded = [index for index, guards in enumerate(ablation.guards) if guards == []]
    if len(unneeded) < 2 or _all_pass(await run_with(without(sentences, unneeded))):
        ablation.dropped = set(unneeded)
        return ablation
    # Two sentences that say the same are each unneeded, but not both.
    ablation.dropped = {unneeded[0]}
    for index in unneeded[1:]:
        if _all_pass(await run_with(without(sentences, ablation.dropped | {index}))):
            ablation.dropped.add(index)
    return ablation


def proposal(ablation: Ablation) -> Iterator[Line]:
    """Yield the shorter prompt for the user to consider."""
    if not ablation.dropped:
        yield "No sentence can go."
        return
    before, after = estimated_tokens("".join(ablation.sentences)), estimated_tokens(ablation.shorter)
    yield f"Without {pluralize(len(ablation.dropped), 'sentence')}, verified as a whole (~{before} tokens to ~{after}):"
    yield from (f"  {line}" for line in ablation.shorter.splitlines() or ["(nothing is left)"])
    yield [
        StyledText(
            "A sentence that no eval needs may be a missing eval: write one before you drop a rule that matters.",
            "yellow",
        )
    ]


def _all_pass(run: Run) -> bool:
    return run.summary["pass"] == run.info.planned


def _sentence_line(sentence: str, guards: list[str] | None) -> Line:
    text = clip(" ".join(sentence.split()), 100)
    if guards:
        return [StyledText("  guarded   ", "green"), text, StyledText(f"  <- {', '.join(guards)}", "dim")]
    return [StyledText("  unknown   " if guards is None else "  unneeded  ", "yellow"), text]
