"""`mutate --agent`: breaks the agent, one fault at a time, and runs the cases that could notice.

Each broken agent is a mutant. It runs in a `Sandbox`, so it reaches no real tool that is not in `safe_tools`.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from adk_edd.analysis.mutation.mutants import AgentMutation, Mutant, Sentence
from adk_edd.checks.base import unmasked_trace
from adk_edd.checks.scoring import NOT_EXERCISED
from adk_edd.model.case import Case
from adk_edd.model.fault import Fault, Sandbox
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, Run
from adk_edd.model.verdict import Status
from adk_edd.runner.scheduler import DEFAULT_PARALLELISM
from adk_edd.suite.writing import input_hash
from adk_edd.support.call_limit import CallLimit
from adk_edd.support.errors import InputError
from adk_edd.support.text import pluralize
from adk_edd.workflows.cycle.confirmation import RERUNS, confirm
from adk_edd.workflows.cycle.state import name_of
from adk_edd.workflows.mutation.agent_faults import PassingCase, PlannedMutant, plan_mutants
from adk_edd.workflows.trials import Budget, Trials, Variant, open_trials

_MORE_CONFIRMATIONS = 2
DEFAULT_MAX_CALLS = 1000
# Each trial runs each of its cases once, whatever the run did. Reruns are for `confirm` to ask for.
_ONCE = {"num_runs": 1, "min_pass_rate": None, "keep_going": True, "shard": None, "record": None, "resume": False}


async def mutate_agent(
    run: Run, cases: Sequence[Case], agent_dir: Path, request: Request, max_calls: int, announce: Callable[[str], None]
) -> AgentMutation:
    """Try every mutant of the agent within `max_calls` model calls. `announce` gets the budget before any is made."""
    if run.info.replayed_from or request.replay:
        raise InputError(
            "--agent cannot be used with --replay or a replayed run, since a recording has no replies for a broken "
            "agent. Use a run that called the model, or leave out --agent."
        )
    passing, left_out = _passing_cases(run, cases)
    if not passing:
        raise InputError(f"--agent needs a case of these suites that passed every time in the run {run.info.run_id}")
    budget = Budget(request.token_budget, calls=CallLimit(max_calls))
    async with open_trials(agent_dir, request.with_options(**_ONCE), budget) as trials:
        await trials.validate(usable := [found.case for found in passing], Variant())
        planned = plan_mutants(await trials.breakable_parts(usable), passing)
        announce(_budget_note(planned, max_calls))
        tester = _Tester(trials, passing, request.parallelism or DEFAULT_PARALLELISM)
        mutants = [await tester.test(mutant) for mutant in planned]
        for plan, mutant in zip(planned, mutants, strict=True):
            if mutant.status == "caught" and tester.flaky:
                await tester.confirm_again(plan, mutant)
    left_out |= dict.fromkeys(tester.fail_anyway, "it fails with no fault too, so it is flaky or the agent has changed")
    sentences = [
        Sentence(edit.prompt.agent, " ".join(edit.old_sentence.split()), mutant.status, mutant.caught_by)
        for plan, mutant in zip(planned, mutants, strict=True)
        if (edit := plan.fault.prompt_edit) and plan.kind == "sentence_removed"
    ]
    return AgentMutation(mutants, sentences, left_out, budget.calls.made, max_calls)


def _passing_cases(run: Run, cases: Sequence[Case]) -> tuple[list[PassingCase], dict[str, str]]:
    """Return the cases that can test a mutant, and why each other case that passed cannot."""
    results = {result.key: result for result in run.cases if (result.by_checks or result.status) == "pass"}
    passing, left_out = [], {}
    for case in (case for case in cases if case.key in results):
        result = results[case.key]
        if "fail" in result.outcomes:
            left_out[name_of(case)] = "it passed only some of the time in the run"
        elif result.stimulus and result.stimulus != input_hash(case):
            left_out[name_of(case)] = "its input, state or mocks have changed since the run"
        else:
            attempts = run.load(result).runs
            traces = [unmasked_trace(attempt, case) for attempt in attempts if attempt.error is None]
            passing.append(PassingCase(case, traces, math.ceil(result.model_calls / max(len(attempts), 1))))
    return passing, left_out


def _budget_note(planned: Sequence[PlannedMutant], max_calls: int) -> str:
    expected = sum(case.model_calls for mutant in planned for case in mutant.cases)
    return (
        f"Budget for breaking the agent: {pluralize(len(planned), 'mutant')}, and about {expected:,} model calls if "
        f"none is caught. A catch ends a mutant early, and takes {RERUNS} reruns of one case to confirm. "
        f"At most {max_calls:,} model calls will be made (--max-calls)."
    )


class _Tester:
    """Tests mutants one by one, and remembers the cases that turn out to fail with no fault."""

    def __init__(self, trials: Trials, passing: Sequence[PassingCase], batch_size: int) -> None:
        self._trials, self._batch_size = trials, batch_size
        self._cases = {name_of(found.case): found.case for found in passing}
        self._earlier = {found.case.key: found.traces for found in passing}
        self.fail_anyway: list[str] = []
        self.flaky: set[str] = set()  # These cases both passed and failed with no change.

    async def test(self, planned: PlannedMutant) -> Mutant:
        """Run the mutant's cases until one is confirmed to catch it."""
        mutant = Mutant(planned.kind, planned.description, "unjudged", tool=planned.tool)
        names = [name_of(found.case) for found in planned.cases]
        doubts: dict[str, str] = {}
        broken, sound = partial(self._run, planned.fault, doubts), partial(self._run, Fault(), doubts)
        for batch in self._batches([name for name in names if name not in self.fail_anyway]):
            if reason := self._out_of_budget():
                mutant.why = reason
                return mutant
            for name in (name for name, status in (await broken(batch)).items() if status == "fail"):
                found = await confirm([name], broken, sound)
                if found.confirmed:
                    mutant.status, mutant.caught_by = "caught", found.confirmed
                    return mutant
                self.fail_anyway += found.fail_anyway
                self.flaky.update(found.fail_anyway, found.flaky)
                doubts |= dict.fromkeys(found.flaky, "it failed, and then passed with the same fault, so it is flaky")
        if names and set(names) <= set(self.fail_anyway):
            doubts[names[0]] = "it fails with no fault too, and no other case could notice this one"
        if doubts:
            mutant.why = ": ".join(next(iter(doubts.items())))
        else:
            mutant.status = "survived"
        return mutant

    async def confirm_again(self, planned: PlannedMutant, mutant: Mutant) -> None:
        """Withdraw a catch unless more reruns bear it out. Among many flaky cases, one confirmation may be luck."""
        [name], doubts = mutant.caught_by, dict[str, str]()
        broken, sound = partial(self._run, planned.fault, doubts), partial(self._run, Fault(), doubts)
        for _ in range(_MORE_CONFIRMATIONS):
            if name in self.fail_anyway or not (await confirm([name], broken, sound)).confirmed:
                why = doubts.get(name, "it seemed to catch this, and then proved flaky")
                mutant.status, mutant.caught_by, mutant.why = "unjudged", [], f"{name}: {why}"
                return

    def _batches(self, names: list[str]) -> Iterator[list[str]]:
        """Yield the first case alone, since one case is enough for a gross fault, and then several at a time."""
        yield from [names[:1]] if names else []
        yield from (names[start : start + self._batch_size] for start in range(1, len(names), self._batch_size))

    def _out_of_budget(self) -> str | None:
        budget = self._trials.budget
        if budget.calls.is_spent:
            return f"the limit on model calls was reached (--max-calls {budget.calls.most})"
        return "the --token-budget was spent" if budget.remaining == 0 else None

    async def _run(self, fault: Fault, doubts: dict[str, str], names: Sequence[str]) -> Mapping[str, Status]:
        """Run the cases once, and return their statuses. `doubts` is told why any of them has no verdict."""
        variant = Variant(sandbox=Sandbox(self._earlier, fault))
        try:
            done = await self._trials.run([self._cases[name] for name in names], variant)
        except InputError as error:  # A name in the suite may look misspelled when a broken agent never uses it.
            doubts.update(dict.fromkeys(names, str(error)))
            return {}
        results = {name_of(result): result for result in done.cases}
        statuses = {name: _status(results[name]) if name in results else "error" for name in names}
        for name in (name for name, status in statuses.items() if status not in ("pass", "fail")):
            doubts[name] = _why_unjudged(results[name]) if name in results else "the --token-budget was spent"
        return statuses


def _status(result: CaseResult) -> Status:
    """Return the status without any human sign-off. A generated case that tests nothing leaves the suite green."""
    return "pass" if result.skip == NOT_EXERCISED else result.by_checks or result.status


def _why_unjudged(result: CaseResult) -> str:
    verdicts = (verdict for attempt in result.runs for verdict in attempt.checks if verdict.status == "error")
    return next((verdict.reason for verdict in verdicts), result.reason)
