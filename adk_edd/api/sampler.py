"""`SuiteSampler`, which lets the optimisers in `google.adk.optimization` score their candidates by a suite's checks."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any

from adk_edd.adk.optimization import Agent, Sampler, UnstructuredSamplingResult
from adk_edd.analysis.comparison import compare
from adk_edd.analysis.improvement.result import Improvement, Outcome
from adk_edd.analysis.improvement.safeguards import lost_safeguards
from adk_edd.analysis.improvement.split import split_cases
from adk_edd.api.agents import load_agent
from adk_edd.api.suites import Dataset, StrPath, read_dataset
from adk_edd.model.case import Case
from adk_edd.model.request import Mark
from adk_edd.model.run import Run
from adk_edd.runner.defaults import request_with_defaults
from adk_edd.runner.run import Listener, run
from adk_edd.support.errors import CannotJudge, InputError, suggest
from adk_edd.targets.opening import open_agent
from adk_edd.workflows.cycle.state import name_of
from adk_edd.workflows.improve.feedback import outcomes_of


class SuiteSampler(Sampler[UnstructuredSamplingResult]):
    """Scores an optimiser's candidates on a suite, with its mocks, worlds and checks.

    The cases are split as `adk-edd improve` splits them. The optimiser never gets the held-out ones, so `verdict` can
    test its result on them:

        sampler = SuiteSampler("evalsets/shop", stage="commit")
        found = await GEPARootAgentPromptOptimizer(config).optimize(root_agent, sampler)
        await sampler.verdict(root_agent, found.optimized_agents[0].optimized_agent)
    """

    def __init__(
        self,
        golden_dataset: Dataset,
        *,
        held_out: float = 0.5,
        seed: int = 0,
        app: Any = None,
        config_file_path: StrPath | None = None,
        **options: Any,
    ) -> None:
        """A `held_out` of 0 gives the optimiser every case. If `app` is given, a candidate runs with its plugins."""
        marks = Mark.FOR_A_MESSAGE, Mark.FOR_AN_ASSERTION, Mark.FOR_A_SUITE
        self._request, self._app = request_with_defaults(options | {"keep_going": True}, *marks), app
        suites, self._injected = read_dataset(
            golden_dataset, None, Path(config_file_path) if config_file_path else None
        )
        cases = [case for suite in suites for case in suite.cases]
        split = split_cases(cases, held_out, seed) if held_out else None
        groups = split.search_groups if split else [[case] for case in cases]
        cut = ceil(len(groups) / 2)
        train, validation = (
            {name_of(case): case for group in part for case in group} for part in (groups[:cut], groups[cut:])
        )
        self._sets = {"train": train, "validation": validation or train}
        self._held_out = split.held_out if split else []
        self._first_scores: dict[str, float] = {}

    @property
    def held_out_ids(self) -> list[str]:
        """The cases that the optimiser never gets, each as suite:id."""
        return [name_of(case) for case in self._held_out]

    def get_train_example_ids(self) -> list[str]:
        return list(self._sets["train"])

    def get_validation_example_ids(self) -> list[str]:
        return list(self._sets["validation"])

    async def sample_and_score(
        self,
        candidate: Agent,
        example_set: str = "validation",
        batch: list[str] | None = None,
        capture_full_eval_data: bool = False,
    ) -> UnstructuredSamplingResult:
        """Score the candidate: 1 for a pass, and at most a half for a failure.

        A case with no verdict keeps the first score that it ever got, so an error is neither a gain nor a loss.
        """
        known = self._sets[example_set] | (self._sets["train"] | self._sets["validation"] if batch else {})
        for name in (name for name in batch or () if name not in known):
            raise InputError(f"'{name}' is not among the optimiser's cases. {suggest(name, known)}")
        _, outcomes = await self._run(candidate, [known[name] for name in dict.fromkeys(batch or known)])
        judged = {name: outcome.score for name, outcome in outcomes.items() if outcome.score is not None}
        self._first_scores = judged | self._first_scores
        if not self._first_scores:
            raise CannotJudge(f"no case could be judged: {next(iter(outcomes.values())).cause}")
        scores = {name: judged.get(name, self._first_scores.get(name, 0.0)) for name in outcomes}
        data = {name: outcomes[name].feedback if name in judged else {"verdict": "Not judged."} for name in outcomes}
        return UnstructuredSamplingResult(scores=scores, data=data if capture_full_eval_data else None)

    async def verdict(self, original: Agent, candidate: Agent) -> str:
        """Test a candidate against the original on the held-out cases. Return "better", "worse" or "no_evidence".

        An optimiser looks only at totals, so both also run on its own cases, where a safeguard may have been lost.
        """
        if not self._held_out:
            raise InputError("no case was held out, so there is nothing to test on")
        (before, originals), (after, outcomes) = [
            await self._run(agent, self._held_out) for agent in (original, candidate)
        ]
        searched = list((self._sets["train"] | self._sets["validation"]).values())
        for agent, found in ((original, originals), (candidate, outcomes)):
            found.update((await self._run(agent, searched))[1])
        result = Improvement({}, {}, [], self.held_out_ids, 0, comparison=compare(before, after))
        result.broken, result.unjudged = lost_safeguards(originals, outcomes)
        return result.verdict

    async def _run(self, agent: Agent, cases: Sequence[Case]) -> tuple[Run, dict[str, Outcome]]:
        given = self._app.model_copy(update={"root_agent": agent}) if self._app else agent
        app = await load_agent(given, (), cases, self._injected, self._request)
        async with open_agent(app, self._request, Listener().warn) as target:
            done = await run(self._request, cases, target)
        return done, outcomes_of(cases, done, [str(getattr(agent, "instruction", ""))])
