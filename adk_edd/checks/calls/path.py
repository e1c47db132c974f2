"""The `path` check: which agents and nodes ran.

A node is a step of an ADK workflow. A check is a condition on an agent's conversation. Its `judge` method takes a
`Scope`, the test case with the turns to look at, and returns a pass or a fail. `rests_on` says whether a gap, something
that could not be observed, could overturn that verdict.
"""

from itertools import groupby
from typing import Annotated

from pydantic import Field

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.calls.alignment import closest_order, pair_in_order, same_call
from adk_edd.model.case import ExpectedCall
from adk_edd.model.trace import Gap, ToolCall, TurnTrace
from adk_edd.model.values import Texts
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.text import clip


class AgentPath(Check):
    """These agents or nodes ran, in this order. Others may run before, between and after them."""

    name = "path"
    value: Annotated[Texts, Field(min_length=1)] = Field(description="The names of the agents or nodes, in order.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return not passed and gap.part == "calls" and gap.concerns(self.value)

    async def judge(self, scope: Scope) -> Verdict:
        expected = [ExpectedCall(name) for name in self.value]
        ran = closest_order(expected, [step for turn in scope.turns for step in _steps(turn)], same_call)
        found = dict(pair_in_order([[float(name == step.name) for step in ran] for name in self.value]))
        missed = next((name for row, name in enumerate(self.value) if row not in found), None)
        if missed and not any(turn.starts or turn.nodes for turn in scope.turns):
            raise CannotJudge(f"this trace shows only the agents that spoke or made a call, and {missed} may have run")
        names = [step.name for step in ran]
        how = "did not run" if missed not in names else "ran out of order, or too seldom"
        evidence = Evidence(scope.turn, " > ".join(self.value), clip(" > ".join(names), 2000))
        return self.scored(float(not missed), 1.0, f"{missed} {how}", evidence, subject=missed or "")


def _steps(turn: TurnTrace) -> list[ToolCall]:
    """Return each agent or node that ran as a `ToolCall`, so that the code that orders calls can order them."""
    steps = [ToolCall(start.name, step=start.step, lane=start.lane) for start in turn.starts]
    if not steps:
        by_author = groupby(turn.timeline(), lambda entry: entry.agent)
        steps = [ToolCall(agent, step=next(entries).step) for agent, entries in by_author if agent]
    agents = {step.name for step in steps}  # A remote agent is listed among the nodes too.
    steps += [
        call for call in (*turn.nodes, *turn.calls) if call.kind in ("node", "direct") and call.name not in agents
    ]
    return sorted(steps, key=lambda step: step.step)
