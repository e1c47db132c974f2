"""Giving a damaged conversation the world that it would have left, by playing its calls on a fresh one.

A world is the user's stand-in for the agent's back end. Checks such as `same_outcome` read only how it ended.
"""

from dataclasses import replace

from adk_edd.analysis.mutation.damage import Damage
from adk_edd.analysis.mutation.surroundings import Example
from adk_edd.checks.calls.results import has_run
from adk_edd.checks.world import play_call
from adk_edd.model.case import ExpectedCall
from adk_edd.model.trace import ToolCall, Trace, WorldChange
from adk_edd.support.errors import CannotJudge
from adk_edd.targets.world.instance import World


class WorldReplay:
    """Plays the calls of one example's damaged copies."""

    def __init__(self, example: Example) -> None:
        self._example, self._case = example, example.case
        self._is_faithful: bool | None = None  # Playing the real calls gives the real end state.

    async def apply(self, damage: Damage) -> bool:
        """Put the world's change on the damaged trace. Return False if the world shows that the fault is harmless."""
        real = self._example.trace.world
        if real is None or not damage.changes_calls or not (await World.build(self._case)).method(damage.tool):
            return True
        if self._is_faithful is None:
            played = await self._play(self._example.trace, [])
            self._is_faithful = played is not None and (played.world and played.world.edits) == real.edits
        played = await self._play(damage.trace, damage.unplayed) if self._is_faithful else None
        # With no world on its trace, a check on the world gives an error, and the mutant is unjudged.
        damage.trace = played or replace(damage.trace, world=None)
        is_the_same = played is not None and played.world is not None and played.world.edits == real.edits
        return not (is_the_same and damage.kind in ("write_doubled", "write_added", "write_dropped"))

    async def _play(self, trace: Trace, unplayed: list[ToolCall]) -> Trace | None:
        """Return the trace with the world's own results for the calls that are new. None if the world raised."""
        real = {id(call) for turn in self._example.trace.turns for call in turn.tool_calls}
        try:
            world, turns = await World.build(self._case), []
            for turn in trace.turns:
                calls = []
                for call in turn.tool_calls:
                    is_new = id(call) not in real and has_run(call) and not any(call is other for other in unplayed)
                    if world.method(call.name) and (is_new or (id(call) in real and call.body == "world")):
                        arguments = call.args if call.ran_with is None else call.ran_with
                        result = await play_call(world, self._case, ExpectedCall(call.name, arguments))
                        result = result if isinstance(result, dict) else {"result": result}
                        call = replace(call, result=result, gave=None, body="world") if is_new else call
                    calls.append(call)
                turns.append(replace(turn, tool_calls=calls))
            change: WorldChange = await world.change(self._case)
        except CannotJudge:
            return None
        assert trace.world is not None
        return replace(trace, turns=turns, world=replace(trace.world, edits=change.edits))
