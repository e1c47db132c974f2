"""Connecting a case's world, the user's class that stands in for the back end, to one running attempt.

Each method of the world becomes the last rule of its tool's mock. So the suite's own mocks win, and everything that
can be mocked can be answered by the world.
"""

from dataclasses import replace

from adk_edd.model.case import Mock, MockRule
from adk_edd.support.errors import CannotJudge
from adk_edd.targets.local.probe import Probe
from adk_edd.targets.world.instance import World


class WorldRule(MockRule):
    """A mock rule that calls a method of the world."""


class _MocksOverWorld(dict[str, Mock]):
    """A case's mocks, which fall back on the world. It is asked by name, as a toolset may add tools at any time."""

    def __init__(self, mocks: dict[str, Mock], world: World) -> None:
        super().__init__(mocks)
        self._world = world

    def __contains__(self, tool: object) -> bool:
        return super().__contains__(tool) or self._world.method(str(tool)) is not None

    def __getitem__(self, tool: str) -> Mock:
        rules = list(self.get(tool, Mock([])).rules)
        if method := self._world.method(tool):
            rules.append(WorldRule.model_construct(call=method))
        return Mock(rules)


def source_of(rule: MockRule) -> str:
    """Return what a trace says answered a call that this rule matched: "world" or "mock"."""
    return "world" if isinstance(rule, WorldRule) else "mock"


async def start_world(probe: Probe) -> None:
    """Build the attempt's world, if its case has one. A failure is put on the trace, and is not the agent's fault."""
    if probe.case.world is None:
        return
    try:
        probe.world = await World.build(probe.case)
    except CannotJudge as cause:
        probe.blame("environment", str(cause))
    else:
        probe.case = replace(probe.case, mocks=_MocksOverWorld(probe.case.mocks, probe.world))


async def finish_world(probe: Probe) -> None:
    """Put the change that the attempt made to its world on the trace."""
    if probe.world is None:
        return
    try:
        probe.trace.world = await probe.world.change(probe.case)
    except CannotJudge as cause:
        probe.blame("environment", str(cause))
