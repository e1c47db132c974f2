"""What the runner asks of a source of traces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import Run, RunInfo
from adk_edd.model.trace import Trace


@dataclass(frozen=True, slots=True)
class Abilities:
    """A case that needs one that is false is refused before the run. What one trace could not see is in its `gaps`."""

    mocks: bool = True
    stops_at_tier_1: bool = True
    final_state: bool = True
    runs_the_agent: bool = True  # else the traces are there already, and no user is simulated


class Target(Protocol):
    abilities: Abilities

    async def prepare(self, cases: Sequence[Case]) -> AgentProfile | None:
        """What is known of the agent. Raises InputError if it cannot be run."""

    def require_credentials(self) -> None: ...

    def describe(self, info: RunInfo, cases: Sequence[Case]) -> RunInfo:
        """`info`, with whose traces these are."""

    def attempts_of(self, case: Case) -> int: ...

    async def trace(self, case: Case, attempt: int, *, keep_invocations: bool = False) -> Trace:
        """`keep_invocations` asks for ADK's own form of it too, which ADK's criteria score."""

    def untried_prompts(self, run: Run) -> list[str]:
        """Once the cases have run, return the agents that --prompt names and that never ran."""
