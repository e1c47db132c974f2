"""Trying candidates on cases within a limit on model calls. A candidate is a set of instructions, by agent."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import ceil

from adk_edd.analysis.improvement.result import Candidate, Outcome
from adk_edd.checks.plan import expected_calls, plan
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, Run
from adk_edd.support.call_limit import CallLimit
from adk_edd.support.data import digest
from adk_edd.workflows.cycle.state import name_of
from adk_edd.workflows.improve.feedback import outcomes_of
from adk_edd.workflows.improve.log import SearchLog
from adk_edd.workflows.matrix import expected_model_calls
from adk_edd.workflows.trials import Trials, Variant

MARGIN = 1.25  # The calls that are kept back for the final test allow for a candidate that needs this many more.


class OutOfCalls(Exception):
    """The calls that the search may make are spent."""


def calls_for(cases: Sequence[Case], request: Request) -> int:
    """Estimate the model calls of one run of these cases, with one for each check that asks a judge."""

    def judged(case: Case) -> int:
        return (
            sum(item.runs_at(request.stage) and not item.runs_at("commit") for item in plan(case))
            * request.judge_samples
        )

    return sum(request.attempts_of(case) * (expected_model_calls(case) + judged(case)) for case in cases)


class CandidateTrials:
    """Runs candidates through the variant seam, and remembers each outcome so that none is paid for twice."""

    def __init__(
        self, trials: Trials, request: Request, original: Candidate, profile: AgentProfile, log: SearchLog
    ) -> None:
        self._trials, self._request, self._original, self._profile, self._log = trials, request, original, profile, log
        self.limit: CallLimit = trials.budget.calls
        self.limit.made, self.limit.on_call = log.calls, log.add  # The count survives even `kill -9`.
        self.reserved = 0  # The search leaves this many calls for the final test.
        self.is_scripted = False
        self._real_tools: dict[str, list[str]] = {}  # The original really ran these, by the name of the case.

    def known(self, candidate: Candidate, case: Case) -> Outcome | None:
        """Return the candidate's outcome on a case, if it was tried there."""
        return self._log.outcomes.get(self._key(candidate, case))

    async def outcomes(self, candidate: Candidate, cases: Sequence[Case]) -> list[Outcome]:
        """Return the candidate's outcome on each of the search's cases. Raises OutOfCalls."""
        if untried := list({case.key: case for case in cases if self.known(candidate, case) is None}.values()):
            with self.for_the_search() as limit:
                run = await self.run(candidate, untried)
                found = self.summarise(untried, run)
                # A case that the limit cut short has no verdict, and must be tried again after a resume.
                kept = (case for case in untried if found[name_of(case)].score is not None or not limit.refused)
                self._log.add(self.limit.made, {self._key(candidate, case): found[name_of(case)] for case in kept})
        outcomes = [self._log.outcomes[self._key(candidate, case)] for case in cases]
        if candidate == self._original:
            self.note_real_tools(dict(zip(map(name_of, cases), outcomes, strict=True)))
        return outcomes

    @contextmanager
    def for_the_search(self) -> Iterator[CallLimit]:
        """Allow this block only the calls that the final test will not need. Raises OutOfCalls if it needs more."""
        assert self.limit.most is not None
        limit = CallLimit(max(0, self.limit.most - self.limit.made - self.reserved))
        if limit.is_spent:
            raise OutOfCalls
        refused_before = self.limit.refused
        with self.limit.enforced(), limit.enforced():
            yield limit
        if limit.refused or self.limit.refused > refused_before:
            raise OutOfCalls

    def reserve(self, final_calls: int, search_calls: int, made: int) -> None:
        """Keep calls back for the final test. The original took `made` calls where `search_calls` were expected."""
        self.reserved = ceil(final_calls * max(1, made / search_calls) * MARGIN)

    async def run(self, candidate: Candidate, cases: Sequence[Case]) -> Run:
        """Run the cases once under the candidate. A case that gave an error gets one more try."""
        changed = {agent: text for agent, text in candidate.items() if text != self._original[agent]}
        given = {agent or self._profile.root: text for agent, text in self._request.prompts.items()}
        guarded = [self._guarded(case) if changed else case for case in cases]
        results: dict[tuple[str, str], CaseResult] = {}
        for _ in range(2):
            # A prompt for an agent that none of these cases starts would be refused.
            prompts = {
                a: text
                for a, text in (given | changed).items()
                if a != self._profile.root or any(c.agent in ("", a) for c in guarded)
            }
            run = await self._trials.run(guarded, Variant({"prompts": prompts, "keep_going": True}))
            self.is_scripted = run.info.scripted
            results |= {result.key: result for result in run.cases}
            errored = {
                result.key for result in run.cases if "error" in result.outcomes and "fail" not in result.outcomes
            }
            if not (guarded := [case for case in guarded if case.key in errored]):
                break
        return Run(run.info, list(results.values()))

    def summarise(self, cases: Sequence[Case], run: Run) -> dict[str, Outcome]:
        """Return the outcome of each case of a run, by its name."""
        return outcomes_of(cases, run, self._original.values())

    def note_real_tools(self, outcomes: Mapping[str, Outcome]) -> None:
        """Let candidates run the tools that the original really ran, each in the same case."""
        self._real_tools |= {name: outcome.real_tools for name, outcome in outcomes.items()}

    def _guarded(self, case: Case) -> Case:
        """If the suite lists no `writes`, any tool may be one. A new prompt must not be the first to really run it."""
        if case.writes or case.inherited_writes:
            return case
        allowed = {*self._real_tools.get(name_of(case), ()), *(call.name for _, call in expected_calls(case))}
        tools = self._profile.tools.values()
        return replace(
            case, inherited_writes=tuple(t.name for t in tools if not (t.plumbing or t.read_only or t.name in allowed))
        )

    def _key(self, candidate: Candidate, case: Case) -> str:
        return digest([sorted(candidate.items()), case.key])
