"""Calls made in parallel branches. Timing decided their order, so any order that it could have decided will do."""

from collections.abc import Callable, Sequence
from functools import cache

from adk_edd.core.alignment import pair_any_order
from adk_edd.core.case import ExpectedCall
from adk_edd.core.errors import CannotJudge
from adk_edd.core.trace import ToolCall, in_parallel

_MOST_TRIES = 50_000
Same = Callable[[ExpectedCall, ToolCall], bool]


def closest_order(expected: Sequence[ExpectedCall], calls: list[ToolCall], same: Same) -> list[ToolCall]:
    """Of the orders in which the calls could have come, one that holds the expected ones, or else one near that."""
    if not any(call.lane for call in calls):
        return calls
    earlier = [
        frozenset(other for other in range(index) if not in_parallel(calls[other].lane, call.lane))
        for index, call in enumerate(calls)
    ]
    # By name, so that the outcome does not depend on the timing either.
    by_name = sorted(range(len(calls)), key=lambda index: [way for _, way in calls[index].lane])
    hits = [[same(wanted, calls[index]) for index in by_name] for wanted in expected]
    wanted_first = None
    if len(pair_any_order([list(map(float, row)) for row in hits])) == len(expected):
        wanted_first = _sequence([[by_name[n] for n, hit in enumerate(row) if hit] for row in hits], earlier)
    if wanted_first is None:
        credits = [
            [2.0 * hit + (wanted.name == calls[index].name) for index, hit in zip(by_name, row, strict=True)]
            for wanted, row in zip(expected, hits, strict=True)
        ]
        wanted_first = tuple(by_name[column] for _, column in pair_any_order(credits))
    order: dict[int, None] = {}

    def place(index: int) -> None:
        for before in by_name:
            if before in earlier[index] and before not in order:
                place(before)
        order[index] = None

    for index in (*wanted_first, *by_name):
        place(index)
    return [calls[index] for index in order]


def first_replies(calls: list[ToolCall], tier: int) -> list[list[ToolCall]]:
    """What a trajectory may be held against: all the calls or, at tier 1, any branch's, as it could have been first."""
    lanes = dict.fromkeys(call.lane for call in calls if tier == 1 and call.lane and call.is_work)
    return [calls, *([call for call in calls if not in_parallel(call.lane, lane)] for lane in lanes)]


def _sequence(candidates: list[list[int]], earlier: list[frozenset[int]]) -> tuple[int, ...] | None:
    """One of its candidates for each expected call, such that none had to come before one chosen earlier."""

    @cache
    def rest(position: int, past: frozenset[int]) -> tuple[int, ...] | None:
        if position == len(candidates):
            return ()
        if rest.cache_info().currsize > _MOST_TRIES:
            raise CannotJudge("the parallel branches have too many possible orders: use ANY_ORDER, or `called`")
        for index in candidates[position]:
            if index not in past and (found := rest(position + 1, past | earlier[index] | {index})) is not None:
                return index, *found
        return None

    return rest(0, frozenset())
