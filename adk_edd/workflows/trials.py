"""The one way to try a changed agent: run these cases, under this variant, within this budget, and get a run.

`matrix`, `refactor --ablate`, `generate --shrink` and `generate --model` all go through `Trials`, so an option of the
request means the same in each of them. The agent's own files and objects are never changed.

A trial is one such run of some test cases. A `Request` holds the options of the run. A recording holds the model
replies and tool results that `--record` saved, so that `--replay` can run without them.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adk_edd.checks.base import Services
from adk_edd.model.case import Case, Suite
from adk_edd.model.fault import BreakableParts, Sandbox
from adk_edd.model.request import Request
from adk_edd.model.run import Attempt, Run
from adk_edd.runner import preflight
from adk_edd.runner.defaults import rerun_flags, with_recorded_models
from adk_edd.runner.run import Listener, run
from adk_edd.suite.writing import case_data
from adk_edd.support.call_limit import CallLimit
from adk_edd.support.data import digest
from adk_edd.support.errors import CannotJudge
from adk_edd.targets.opening import open_agent
from adk_edd.workflows.evaluation import evaluate


@dataclass(frozen=True, slots=True)
class Variant:
    """How one trial differs from the request that all the trials share."""

    # These are fields of the Request, such as `model` and `prompts`.
    changes: Mapping[str, Any] = field(default_factory=dict)
    # Trials of one case differ, so each needs its own subfolder of --record or --replay.
    recording: Path = Path()
    # This plants a fault in the agent, and keeps it from real tools. Such a trial cannot be stored as a run.
    sandbox: Sandbox | None = None


@dataclass(slots=True)
class Budget:
    """The tokens and the model calls that one or more trials may spend together.

    A trial starts no further case once the tokens are spent. The limit on calls is never exceeded: a case that needs
    one more is an `error`. For example, pass `Budget(calls=CallLimit(200))`, and read `budget.calls.made` afterwards.
    """

    tokens: int | None = None
    spent: int = 0
    calls: CallLimit = field(default_factory=CallLimit)

    @property
    def remaining(self) -> int | None:
        """The tokens that are left, or None if there is no limit."""
        return None if self.tokens is None else max(self.tokens - self.spent, 0)


@dataclass(frozen=True, slots=True)
class Journalling:
    """Asks for a trial to be stored as an ordinary run, which can be reported on and resumed."""

    key: str  # A resumed trial finds its run by this.
    listener: Listener
    suites: Sequence[Suite] = ()


class Trials:
    """Runs variants of one agent. Get one from `open_trials`."""

    def __init__(self, agent_dir: Path, request: Request, budget: Budget | None = None) -> None:
        self._agent_dir, self._request = agent_dir, request
        self.budget = budget or Budget(request.token_budget)
        self._attempts_made: dict[str, int] = {}

    def request_for(self, variant: Variant) -> Request:
        """Return the shared request with the variant's changes and its own recording."""
        folders = {name: path / variant.recording for name, path in self._request.stated("record", "replay").items()}
        return self._request.with_options(**folders, **variant.changes)

    async def validate(self, cases: Sequence[Case], variant: Variant) -> None:
        """Raise InputError if the cases cannot run under this variant. No model is called."""
        services = Services(with_recorded_models(self.request_for(variant)).with_options(record=None))
        async with open_agent(self._agent_dir, services.request, Listener().warn) as target:
            await preflight.prepare(cases, target, services, Listener().warn)
        if services.request.judge_is_the_agent:  # Variants that each judged themselves could not be compared.
            self._request = self._request.with_options(judge=services.request.judge, judge_is_the_agent=True)

    async def breakable_parts(self, cases: Sequence[Case]) -> BreakableParts:
        """Return the parts of the agent in which a variant's sandbox can plant a fault. No model is called."""
        from adk_edd.targets.local.target import open_target

        async with open_target(self._agent_dir, self._request) as target:
            return await target.breakable_parts(cases)

    async def run(
        self,
        cases: Sequence[Case],
        variant: Variant,
        budget: Budget | None = None,
        journalling: Journalling | None = None,
    ) -> Run:
        """Run the cases under the variant. By default all trials share one budget, and none is stored.

        A trial with a `budget` of its own still counts against the shared limit on calls.
        """
        budget = budget or self.budget
        request = self.request_for(variant).with_options(token_budget=budget.remaining)
        with self.budget.calls.enforced(), budget.calls.enforced():
            if variant.sandbox:
                from adk_edd.targets.local.target import open_target

                async with open_target(self._agent_dir, request, sandbox=variant.sandbox) as sandboxed:
                    done = await run(request, cases, sandboxed)
            elif journalling:
                listener, suites, key = journalling.listener, journalling.suites, journalling.key
                flags = rerun_flags(request)
                done = await evaluate(
                    request, cases, self._agent_dir, listener, flags=flags, suites=suites, variant=key
                )
            else:
                request = with_recorded_models(request)
                async with open_agent(self._agent_dir, request, Listener().warn) as target:
                    done = await run(request, cases, target)
        budget.spent += sum(done.usage(role).total for role in ("agent", "judge", "user"))
        return done

    async def attempt(self, case: Case, **changes: Any) -> Attempt:
        """Run one case once, with no judge and with these changes to the request.

        Raises CannotJudge if the budget is spent.
        """
        content = digest(case_data(case))
        number = self._attempts_made[content] = self._attempts_made.get(content, 0) + 1
        changes |= {"stage": "commit", "num_runs": 1, "shard": None, "min_pass_rate": None}
        done = await self.run([case], Variant(changes, Path("_trials", f"{content}-{number}")))
        if not done.cases:
            raise CannotJudge(f"the trials have spent their --token-budget, at {self.budget.spent:,} tokens")
        return next(iter(done.cases[0].runs), Attempt())


@asynccontextmanager
async def open_trials(agent_dir: Path, request: Request, budget: Budget | None = None) -> AsyncIterator[Trials]:
    """Hold the agent open, so that the end of one trial does not close the toolsets that the next one needs."""
    async with open_agent(agent_dir, Request(), Listener().warn):
        yield Trials(agent_dir, request, budget)
