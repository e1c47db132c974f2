"""The Target protocol, through which the test runner gets a trace (a record of what the agent did) for each case.

A target may run the agent, in this process or over HTTP, or may read a conversation that was stored earlier.

An attempt is one execution of one test case, and a run is one invocation of the tool over many cases.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import Run, RunInfo
from adk_edd.model.trace import Trace


@dataclass(frozen=True, slots=True)
class Abilities:
    """What a target supports. A case that needs something unsupported is rejected before the run.

    What could not be observed in one particular attempt is listed on its trace instead.
    """

    mocks: bool = True  # Tools can be replaced by mocks, or kept from running.
    stops_at_tier_1: bool = True  # The agent can be stopped before its first tool call runs, as a tier 1 case requires.
    final_state: bool = True  # The session's state can be read at the end.
    runs_the_agent: bool = True  # If this is false, the traces exist already, and no user is simulated.


class Target(Protocol):
    """A source of traces for test cases."""

    abilities: Abilities

    async def prepare(self, cases: Sequence[Case]) -> AgentProfile | None:
        """Get ready for the cases and return what is known of the agent. Raise InputError if it cannot be run."""

    def require_credentials(self) -> None:
        """Raise InputError if the agent's models lack their credentials."""

    def describe(self, info: RunInfo, cases: Sequence[Case]) -> RunInfo:
        """Return `info` with the details of the agent or source that the traces come from."""

    def attempts_of(self, case: Case) -> int:
        """Return how many attempts to make at the case."""

    async def trace(self, case: Case, attempt: int, *, keep_invocations: bool = False) -> Trace:
        """Return the trace of one attempt. With `keep_invocations`, include ADK's form of it, for ADK's metrics."""

    def untried_prompts(self, run: Run) -> list[str]:
        """Once the cases have run, return the agents that --prompt names and that never ran."""
