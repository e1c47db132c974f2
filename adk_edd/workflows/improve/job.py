"""The whole of `adk-edd improve`: split the cases, show the cost, search, and test the one chosen candidate."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from adk_edd.analysis.comparison import compare
from adk_edd.analysis.improvement.instructions import copied_text
from adk_edd.analysis.improvement.result import Candidate, Improvement, Step
from adk_edd.analysis.improvement.safeguards import lost_safeguards
from adk_edd.analysis.improvement.split import Split, split_cases
from adk_edd.checks.plan import plan
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.run import RunInfo
from adk_edd.runner import resume
from adk_edd.support.call_limit import CallLimit
from adk_edd.support.data import digest
from adk_edd.support.errors import CannotJudge, InputError
from adk_edd.support.text import list_first_few, pluralize
from adk_edd.workflows.cycle.state import name_of
from adk_edd.workflows.evaluation import inspect_agent
from adk_edd.workflows.improve.feedback import secrets_of
from adk_edd.workflows.improve.log import SearchLog, earlier_uses, note_use
from adk_edd.workflows.improve.reflection import Reflection
from adk_edd.workflows.improve.search import Search
from adk_edd.workflows.improve.trials import MARGIN, CandidateTrials, OutOfCalls, calls_for
from adk_edd.workflows.trials import Budget, Variant, open_trials

_RUNS_OF_THE_SEARCH = 12  # By default the search may cost as much as this many runs of its cases.


@dataclass(frozen=True, slots=True)
class Options:
    """The options of `improve`, besides those of a run."""

    reflection_model: str
    max_calls: int | None = None
    held_out_share: float = 0.5
    seed: int = 0
    resume: bool = False
    secrets: Sequence[str] = ()  # These are the suites' `secrets`.


class Observer:
    """Is told how the work goes. This base class ignores it."""

    def begin(self, result: Improvement, plan: list[str]) -> None:
        """Called before any model call, with sentences on the cost. It may raise to stop the work."""

    def step(self, result: Improvement, step: Step) -> None:
        """Called when the original has been measured, and when a proposal has been settled."""

    def tell(self, message: str) -> None:
        """Called with news for the user."""


async def improve(
    agent_dir: Path, cases: Sequence[Case], request: Request, options: Options, observer: Observer
) -> Improvement:
    """Search for better instructions, and test the best on the held-out cases. The agent's files are never changed."""
    split = split_cases(cases, options.held_out_share, options.seed)
    profile = await inspect_agent(agent_dir, cases, request)
    original, notes = _instructions(profile, request)
    reflection = Reflection(options.reflection_model, request, profile, secrets_of(cases, options.secrets))
    search_calls, final_calls = calls_for(split.search, request), 2 * calls_for(split.held_out, request)
    limit = CallLimit(options.max_calls or _default_limit(search_calls, final_calls))
    assert limit.most is not None
    if limit.most < (least := 2 * search_calls + ceil(MARGIN * final_calls) + 1):
        raise InputError(
            f"--max-calls {limit.most} is too few: one proposal and the final test take about {least:,} model calls"
        )
    key = [resume.identity(agent_dir, profile, RunInfo("", 0), cases, request), original, str(request.model)]
    log = SearchLog(digest([*key, reflection.identity, options.seed, options.held_out_share]), resume=options.resume)
    result = Improvement(original, original, [*map(name_of, split.search)], [*map(name_of, split.held_out)], limit.most)
    result.notes, result.held_out_uses = notes, max(earlier_uses(split.held_out, "final"))
    result.scripted = [f"the reflection model {reflection.name}"] * reflection.scripted
    if partly := sum(not all(item.runs_at(request.stage) for item in plan(case)) for case in cases):
        notes.append(
            f"--stage {request.stage} leaves out checks of {pluralize(partly, 'case')}, which a candidate may break."
        )
    if searched := sum(map(bool, earlier_uses(split.held_out, "search"))):
        notes.append(
            f"An earlier search saw {searched} of the held-out cases, so a prompt that came from it may fit them."
        )
    async with open_trials(agent_dir, request, Budget(calls=limit)) as runner:
        await runner.validate(cases, Variant())
        observer.begin(result, _plan(split, result, search_calls, final_calls, log.calls))
        trials = CandidateTrials(runner, request, original, profile, log)
        search = Search(result, split.search_groups, trials, reflection, log, lambda step: observer.step(result, step))
        try:
            note_use(split.search, "search")
            trials.reserve(final_calls, search_calls, await search.measure_the_original())
            await search.run(options.seed)
            if result.changed:
                observer.tell(f"The search ended, because {result.ended_because}. Testing the best candidate.")
                await _final_test(result, split.held_out, trials)
        except OutOfCalls:
            result.problem = "--max-calls was spent before the original prompt had run on the search's cases"
        except CannotJudge as cause:
            result.problem = str(cause)
        finally:
            result.calls = limit.made
            log.add(limit.made)
    result.scripted += ["the agent's model"] * trials.is_scripted
    result.copied = [
        (passage, name_of(case))
        for agent, text in result.changed.items()
        for passage, case in copied_text(original[agent], text, split.search)
    ]
    return result


def _default_limit(search_calls: int, final_calls: int) -> int:
    # An agent often makes calls that no case lists, so there is room for twice the estimate.
    return 100 * ceil(2 * (_RUNS_OF_THE_SEARCH * search_calls + final_calls) / 100)


def _instructions(profile: AgentProfile, request: Request) -> tuple[Candidate, list[str]]:
    """Return the instructions that can be rewritten, and a note on any that cannot."""
    texts = profile.written_instructions | {agent or profile.root: text for agent, text in request.prompts.items()}
    if not texts:
        raise InputError("no agent has an instruction that is a text. Give one to start from, with --prompt FILE.")
    computed = sorted(profile.instructions.keys() - texts.keys())
    return texts, [f"A function computes the instruction of {list_first_few(computed)}, so it is left alone."] * bool(
        computed
    )


def _plan(split: Split, result: Improvement, search_calls: int, final_calls: int, spent: int) -> list[str]:
    uses = f"They have been in {pluralize(result.held_out_uses, 'final test')} before."
    expected = min(result.max_calls, 6 * search_calls + final_calls)
    return [
        f"The search gets {pluralize(len(split.search), 'case')}, and {len(split.held_out)} are held out. {uses}",
        f"Expect about {expected:,} model calls: {search_calls:,} for each candidate that is tried in full, and "
        f"{final_calls:,} for the final test. The limit is {result.max_calls:,} in all (--max-calls)"
        + (f", of which {spent:,} are spent." if spent else "."),
    ]


async def _final_test(result: Improvement, cases: Sequence[Case], trials: CandidateTrials) -> None:
    """Run the original and the one chosen candidate on the held-out cases, and compare them as `compare` does."""
    note_use(cases, "final")
    result.held_out_uses += 1
    refused = trials.limit.refused
    before = await trials.run(result.original, cases)
    originals = trials.summarise(cases, before)
    trials.note_real_tools(originals)
    after = await trials.run(result.best, cases)
    result.comparison = compare(before, after)
    outcomes = trials.summarise(cases, after)
    result.broken, result.unjudged = lost_safeguards(originals, outcomes)
    if lost := [name_of(pair.new) for pair in result.lost_to_errors]:
        result.notes.append(
            f"The original passed these, and they gave no verdict on the candidate: {list_first_few(lost)}. "
            f"The first says: {outcomes[lost[0]].cause}"
        )
    if trials.limit.refused > refused:
        result.problem = "--max-calls was spent during the final test. Raise it, and give --resume"
    elif not result.comparison.pairs:
        result.problem = f"no held-out case could be judged: {next(iter(originals.values())).cause}"
