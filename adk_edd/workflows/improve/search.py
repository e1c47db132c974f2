"""The search for better instructions, which the GEPA library leads. It is given only the search's own cases.

GEPA keeps a pool of candidates. It tries one on a few cases, has the reflection model rewrite one instruction in the
light of those, and adds the result to the pool if it does better on them. A candidate is a set of instructions, by the
name of their agent.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from math import ceil
from typing import Any, TypeVar

from adk_edd.analysis.improvement.instructions import why_unusable
from adk_edd.analysis.improvement.result import Candidate, Improvement, Outcome, Step
from adk_edd.analysis.improvement.safeguards import lost_safeguards
from adk_edd.model.case import Case
from adk_edd.support.data import digest
from adk_edd.support.errors import CannotJudge
from adk_edd.support.threads import in_thread
from adk_edd.workflows.cycle.state import name_of
from adk_edd.workflows.improve.log import SearchLog
from adk_edd.workflows.improve.reflection import Reflection
from adk_edd.workflows.improve.trials import CandidateTrials, OutOfCalls

T = TypeVar("T")

PATIENCE = 12  # The search ends after this many proposals in a row that are no better than the best.
_EXAMPLES = 4  # The reflection model sees this many cases at a time.
_MOST_IDLE_ROUNDS = 200  # A round is idle if its cases all pass, which costs nothing.
_SHOWN_SHARE = 2 / 3


class _Abort(BaseException):
    """Ends GEPA's thread. GEPA would catch an ordinary exception and go on."""


class Search:
    """One search. It is also the adapter through which GEPA runs candidates and asks for new ones."""

    def __init__(
        self,
        result: Improvement,
        groups: Sequence[Sequence[Case]],
        trials: CandidateTrials,
        reflection: Reflection,
        log: SearchLog,
        on_step: Callable[[Step], None],
    ) -> None:
        """`result` is kept up to date, so it has the best candidate whenever the search ends."""
        self._result, self._groups, self._trials, self._reflection, self._log = result, groups, trials, reflection, log
        self._on_step, self._loop = on_step, asyncio.get_running_loop()
        self._cases = [case for group in groups for case in group]
        self._unscored: list[Case] = []  # The original has no score on these, but keeps a safeguard.
        self._originals: dict[str, Outcome] = {}
        self._parents: dict[str, Candidate] = {}  # The key is a candidate's hash.
        self._tried_in_full: set[str] = set()  # This has the hash of each such candidate.
        self._asked = Counter[str]()
        self._proposal: tuple[str, Candidate] | None = None  # This agent's new instruction is being tried.
        self._best_score, self._since_best, self._idle_rounds, self._turn = 0.0, 0, 0, 0
        self._pending: Future[Any] | None = None
        self._failure: BaseException | None = None

    async def measure_the_original(self) -> int:
        """Run the original on the search's cases, and return the calls that took. A case with no verdict drops out."""
        result = self._result
        outcomes = await self._trials.outcomes(result.original, self._cases)
        self._originals = {name_of(case): outcome for case, outcome in zip(self._cases, outcomes, strict=True)}
        unjudged = [name for name, outcome in self._originals.items() if outcome.score is None]
        if len(unjudged) == len(self._cases):
            raise CannotJudge(f"no case could be judged with the original prompt: {outcomes[0].cause}")
        if unjudged:
            why = self._originals[unjudged[0]].cause
            result.notes.append(f"{len(unjudged)} of the search's cases had no verdict, and count for nothing: {why}")
        guarded = [name for name in unjudged if "pass" in self._originals[name].safeguards.values()]
        self._unscored = [case for case in self._cases if name_of(case) in guarded]
        self._cases = [case for case in self._cases if name_of(case) not in unjudged]
        self._best_score, passed = self._totals(result.original)
        result.search_passed = passed, passed
        self._add_step(Step(self._trials.limit.made, "", passed))
        return sum(outcome.calls for outcome in outcomes)

    async def run(self, seed: int) -> None:
        """Search until the calls are spent, every case passes, or proposals stop helping."""
        try:
            await in_thread(lambda: self._optimise(seed))
        finally:
            self._result.ended_because = self._result.ended_because or "it was interrupted"
            if self._pending:
                self._pending.cancel()
        self._settle_proposal()
        if self._failure:
            raise self._failure
        outcomes = (self._trials.known(self._result.best, case) for case in self._cases)
        if causes := [outcome.cause for outcome in outcomes if outcome and outcome.score is None]:
            self._result.notes.append(
                f"{len(causes)} of the search's cases gave no verdict on the best candidate, and count as they did "
                f"before it: {causes[0]}"
            )

    def _optimise(self, seed: int) -> None:
        import gepa

        options: dict[str, Any] = {"adapter": self, "module_selector": self._choose_agent, "logger": self, "seed": seed}
        options |= {
            "stop_callbacks": self._should_stop,
            "reflection_minibatch_size": min(_EXAMPLES, len(shown := self._shown())),
        }
        try:
            gepa.optimize(self._result.original, shown, self._cases, track_best_outputs=False, **options)
        except _Abort:
            return

    def _shown(self) -> list[Case]:
        """Return the cases that the reflection model may see. The others count only in choosing a candidate.

        A prompt that merely repeats the cases that it was shown then loses to one that states their rule.
        """
        judged = {case.key for case in self._cases}
        groups = [cases for group in self._groups if (cases := [case for case in group if case.key in judged])]
        fails = [any(self._originals[name_of(case)].score != 1 for case in group) for group in groups]
        kinds = (
            [group for group, failing in zip(groups, fails, strict=True) if failing is kind] for kind in (True, False)
        )
        return [case for kind in kinds for group in kind[: ceil(_SHOWN_SHARE * len(kind))] for case in group]

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        """From GEPA's thread, run a coroutine on the main loop, where the agent's clients live."""
        if self._result.ended_because:
            work.close()
            raise _Abort
        self._pending = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return self._pending.result()  # type: ignore[no-any-return]
        except OutOfCalls:
            self._result.ended_because = "its share of --max-calls was spent"
        except BaseException as error:
            self._result.ended_because, self._failure = self._result.ended_because or "of an error", error
        raise _Abort

    def _score(self, candidate: Candidate, case: Case) -> float:
        """Return the candidate's score on a case. An error is no gain and no loss, so it scores as its parent did."""
        outcome = self._trials.known(candidate, case)
        if outcome and outcome.score is not None:
            return outcome.score
        return self._score(self._parents[digest(candidate)], case)

    def _totals(self, candidate: Candidate) -> tuple[float, float]:
        """Return the candidate's mean score, and the share of the cases that it passes."""
        scores = [self._score(candidate, case) for case in self._cases]
        return sum(scores) / len(scores), scores.count(1) / len(scores)

    def _add_step(self, step: Step) -> None:
        self._result.steps.append(step)
        self._on_step(step)

    def _settle_proposal(self) -> None:
        """Note how the latest proposal did, and make it the best candidate if it is better and as safe."""
        if self._proposal is None:
            return
        (agent, candidate), self._proposal, result = self._proposal, None, self._result
        cases = [*self._cases, *self._unscored]
        outcomes = {name_of(case): found for case in cases if (found := self._trials.known(candidate, case))}
        (broken, unjudged), passed, note = lost_safeguards(self._originals, outcomes), None, ""
        if len(outcomes) < len(cases):
            note = (
                "the search ended first" if result.ended_because else "no better on the cases that it was written for"
            )
        else:
            score, passed = self._totals(candidate)
            note = "no better than the best" if (passed, score) <= (result.search_passed[1], self._best_score) else ""
            if not (note or broken or unjudged):
                result.best, result.search_passed = candidate, (result.search_passed[0], passed)
                self._best_score, self._since_best = score, 0
        if broken:
            note = f"it breaks {broken[0]}"
        elif unjudged:
            why = next(found.cause for name, found in outcomes.items() if unjudged[0].startswith(f"{name}: "))
            note = f"there is no verdict on {unjudged[0]}" + (f" ({why})" if why else "")
        self._add_step(Step(self._trials.limit.made, agent, passed, note))

    # GEPA calls the methods below.

    def log(self, message: str) -> None:
        """Drop GEPA's own log, which holds unmasked prompts."""

    def _should_stop(self, state: Any) -> bool:
        self._settle_proposal()
        self._idle_rounds += 1
        reasons = {
            "every one of its cases passes": self._result.search_passed[1] == 1,
            f"{PATIENCE} proposals in a row did not help": self._since_best >= PATIENCE,
            "no case that the reflection model may see fails any more": self._idle_rounds > _MOST_IDLE_ROUNDS,
        }
        self._result.ended_because = self._result.ended_because or next(filter(reasons.get, reasons), "")
        return bool(self._result.ended_because)

    def evaluate(self, batch: list[Case], candidate: Candidate, capture_traces: bool = False) -> Any:
        """Return the candidate's scores on these cases."""
        from gepa import EvaluationBatch

        outcomes = self._wait_for(self._trials.outcomes(candidate, batch))
        if len(batch) == len(self._cases):
            self._wait_for(self._trials.outcomes(candidate, self._unscored))
            self._tried_in_full.add(digest(candidate))
        scores = [self._score(candidate, case) for case in batch]
        return EvaluationBatch([None] * len(batch), scores, outcomes if capture_traces else None)

    def _choose_agent(
        self, state: Any, outcomes: list[Outcome], scores: Any, index: int, candidate: Candidate
    ) -> list[str]:
        """Take turns among the agents that took part in a failure."""
        involved = {agent for outcome in outcomes if outcome.score not in (None, 1) for agent in outcome.agents}
        agents = [agent for agent in candidate if agent in involved] or list(candidate)
        self._turn += 1
        return [agents[(self._turn - 1) % len(agents)]]

    def make_reflective_dataset(
        self, candidate: Candidate, batch: Any, agents: list[str]
    ) -> dict[str, list[dict[str, str]]]:
        """Return what the reflection model is told of each case that had a verdict."""
        causes = Counter(outcome.cause for case in self._cases if (outcome := self._trials.known(candidate, case)))
        examples = [
            outcome.feedback
            | ({"cause": f"{outcome.cause} (in {causes[outcome.cause]} cases)"} if outcome.cause else {})
            for outcome in batch.trajectories
            if outcome.score is not None
        ]
        return dict.fromkeys(agents, examples)

    def propose_new_texts(
        self, candidate: Candidate, examples: Mapping[str, Sequence[Mapping[str, str]]], agents: list[str]
    ) -> Candidate:
        """Return one agent's new instruction, or nothing if the proposal cannot be used."""
        [agent], self._idle_rounds = agents, 0
        self._since_best += 1
        original = self._result.original[agent]
        reply = self._wait_for(self._ask(agent, candidate[agent], examples[agent]))
        text = self._reflection.with_private_values(reply, original)
        proposed = candidate | {agent: text}
        # A proposal that was no better on a few cases gets another chance on others.
        is_known = text == candidate[agent].strip() or digest(proposed) in self._tried_in_full
        if why := why_unusable(original, text) or ("it was tried before" if is_known else None):
            self._add_step(Step(self._trials.limit.made, agent, note=why))
            return {}
        self._parents[digest(proposed)], self._proposal = candidate, (agent, proposed)
        return {agent: text}

    async def _ask(self, agent: str, instruction: str, examples: Sequence[Mapping[str, str]]) -> str:
        prompt = self._reflection.prompt(agent, instruction, examples)
        self._asked[prompt] += 1
        if (key := digest([prompt, self._asked[prompt]])) not in self._log.replies:
            with self._trials.for_the_search() as limit:
                try:
                    reply = await self._reflection.ask(prompt)
                except CannotJudge as cause:
                    if not (limit.refused or self._trials.limit.refused):
                        raise CannotJudge(f"the reflection model failed: {cause}") from None
                else:
                    self._log.add(self._trials.limit.made, replies={key: reply})
        return self._log.replies[key]
