"""Pairing the tool calls that a case expects with those that the agent made, and describing the differences.

Timing decides the order of calls in parallel branches, so any order among those is accepted.

A trajectory is such a list of calls. A call's `lane` identifies its parallel branch, its `depth` counts the tools that
it is nested in, and `is_work` is true for an ordinary tool, as opposed to a hand-over to another agent. A `Gap` marks
something that could not be observed, so that a check which depends on it gives `error` instead of a guess. A tier 1
case tests only the choice of the first tool call, and stops before that tool runs.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from adk_edd.checks.base import Scope
from adk_edd.model.case import HANDOVER, ExpectedCall
from adk_edd.model.matching import Difference, differences
from adk_edd.model.trace import Gap, ToolCall, TurnTrace, in_parallel
from adk_edd.model.verdict import DiffRow
from adk_edd.support.errors import CannotJudge
from adk_edd.support.text import show_call

# credits[expected][actual] scores a pairing, and 0 means that the two calls cannot pair.
Credits = Sequence[Sequence[float]]
Pairs = list[tuple[int, int]]  # Each pair holds the index of an expected call and that of an actual one.

_MOST_TRIES = 50_000
Same = Callable[[ExpectedCall, ToolCall], bool]  # This says whether an actual call matches an expected one.


def pair_in_order(credits: Credits) -> Pairs:
    """Return the best pairs that keep both lists in order. This is a weighted longest common subsequence."""
    rows, columns = len(credits), len(credits[0]) if credits else 0
    best = [[0.0] * (columns + 1) for _ in range(rows + 1)]
    for row in reversed(range(rows)):
        for column in reversed(range(columns)):
            paired = credits[row][column] + best[row + 1][column + 1]
            best[row][column] = max(paired, best[row + 1][column], best[row][column + 1])
    pairs, row, column = [], 0, 0
    while row < rows and column < columns:
        if credits[row][column] and best[row][column] == credits[row][column] + best[row + 1][column + 1]:
            pairs.append((row, column))
            row, column = row + 1, column + 1
        elif best[row][column] == best[row + 1][column]:
            row += 1
        else:
            column += 1
    return pairs


def pair_any_order(credits: Credits) -> Pairs:
    """Return the best pairs in any order, by the Hungarian method.

    Greedy pairing would let a bare tool name take the call that a more specific expectation needs.
    """
    rows, columns = len(credits), len(credits[0]) if credits else 0
    width = max(rows, columns)
    row_price, column_price = [0.0] * rows, [0.0] * (width + 1)
    owner = [-1] * (width + 1)  # Each search starts from the extra last column.
    for new_row in range(rows):
        owner[width], column = new_row, width
        slack, came_from, visited = [float("inf")] * width, [width] * width, set()
        while (row := owner[column]) != -1:
            visited.add(column)
            open_columns = [other for other in range(width) if other not in visited]
            for other in open_columns:
                cost = -(credits[row][other] if other < columns else 0.0) - row_price[row] - column_price[other]
                if cost < slack[other]:
                    slack[other], came_from[other] = cost, column
            column = min(open_columns, key=slack.__getitem__)
            step = slack[column]
            for other in visited:
                row_price[owner[other]] += step
                column_price[other] -= step
            for other in open_columns:
                slack[other] -= step
        while column != width:
            owner[column], column = owner[came_from[column]], came_from[column]
    return sorted((row, column) for column, row in enumerate(owner[:columns]) if row != -1 and credits[row][column])


def pair_in_groups(credits: Credits, sizes: Sequence[int]) -> Pairs:
    """Pair in order, except that the actual items within each group of these sizes may pair in any order."""
    if all(size == 1 for size in sizes):
        return pair_in_order(credits)
    # The index is how many expected items are used up.
    best: list[tuple[float, Pairs]] = [(0.0, [])] * (len(credits) + 1)
    first = 0
    for size in sizes:
        before, best = best, list(best)
        for end in range(1, len(credits) + 1):
            for start in range(end):
                block = [row[first : first + size] for row in credits[start:end]]
                pairs = [(start + row, first + column) for row, column in pair_any_order(block)]
                total = before[start][0] + sum(credits[row][column] for row, column in pairs)
                if total > best[end][0]:
                    best[end] = total, before[start][1] + pairs
        first += size
    return best[-1][1]


def closest_order(expected: Sequence[ExpectedCall], calls: list[ToolCall], same: Same) -> list[ToolCall]:
    """Reorder the calls of parallel branches so that they match the expected order as closely as possible."""
    if not any(call.lane for call in calls):
        return calls
    earlier = [
        frozenset(other for other in range(index) if not in_parallel(calls[other].lane, call.lane))
        for index, call in enumerate(calls)
    ]
    # Sorting by branch name keeps the outcome independent of timing.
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


def candidate_call_lists(calls: list[ToolCall], tier: int) -> list[list[ToolCall]]:
    """Return the lists of calls that a trajectory may match.

    All the calls are one such list. Tier 1 checks only the first model reply, and any parallel branch could have been
    first.
    """
    lanes = dict.fromkeys(call.lane for call in calls if tier == 1 and call.lane and call.is_work)
    return [calls, *([call for call in calls if not in_parallel(call.lane, lane)] for lane in lanes)]


def _sequence(candidates: list[list[int]], earlier: list[frozenset[int]]) -> tuple[int, ...] | None:
    """Choose a candidate for each expected call, so that no chosen call had to run before an earlier choice."""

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


def visible_calls(turns: Sequence[TurnTrace], expected: Sequence[ExpectedCall], *, as_adk: bool) -> list[ToolCall]:
    """The calls that a trajectory is about.

    For ADK those are the function calls among its events. In YAML they are the agent's own work. Hand-overs, a
    structured answer, a workflow's steps and the calls of a workflow that is a tool count only where they are listed.
    """
    if as_adk:
        asked = (call for turn in turns for call in turn.calls if call.kind not in ("built_in", "direct"))
        return [call for call in asked if (call.depth == 0 or call.streamed) and not call.adk_skips]
    calls = [call for turn in turns for call in sorted([*turn.calls, *turn.nodes], key=lambda call: call.step)]
    top_level = [call for call in calls if call.depth == 0]
    # If a listed hand-over is missing, the diff must show where the agent went instead.
    handover_is_missing = any(
        item.name == HANDOVER and not any(same_call(item, call) for call in top_level) for item in expected
    )
    unmet = Counter(item.name for item in expected) - Counter(call.name for call in top_level if call.is_work)

    def counts(call: ToolCall) -> bool:
        if call.depth:
            return call.streamed and call.name in unmet
        if call.is_handover:
            return handover_is_missing or any(same_call(item, call) for item in expected)
        return call.is_work or call.name in unmet

    return closest_order(expected, list(filter(counts, calls)), same_call)


def may_hide(gap: Gap, calls: Sequence[ExpectedCall]) -> bool:
    """Return whether one of these calls could be in the missing part of the trace."""
    if gap.part == "arguments":
        return gap.concerns(call.name for call in calls if call.args)
    return gap.part in ("calls", "unreported") and bool(calls) and gap.concerns(call.name for call in calls)


def may_change(gap: Gap, expected: Sequence[ExpectedCall], *, passed: bool, extras_allowed: bool) -> bool:
    """Return whether the missing part of the trace could change the verdict on a trajectory."""
    if gap.part != "calls":
        return may_hide(gap, expected)
    # A trajectory that ends with the hand-over to a remote agent asks nothing of that agent.
    last = expected[-1] if expected else ExpectedCall("")
    handed_over = gap.agent and gap.agent in (last.name, last.name == HANDOVER and (last.args or {}).get("agent_name"))
    if gap.depth or handed_over:
        return False
    return not (extras_allowed and expected) if passed else may_hide(gap, expected)


def same_call(expected: ExpectedCall, actual: ToolCall, *, subset: bool = False) -> bool:
    """Return whether a call matches the expected tool and arguments. With `subset`, it may have more arguments."""
    return expected.name == actual.name and not differences(expected.args, actual.args, subset=subset)


def without_arguments(expected: Sequence[ExpectedCall]) -> list[ExpectedCall]:
    """Return the expected calls, changed to accept any arguments."""
    return [ExpectedCall(call.name) for call in expected]


def as_selection(expected: Sequence[ExpectedCall]) -> list[ExpectedCall]:
    """Drop the arguments, to compare only the choice of tools. A hand-over keeps its target, as that is the choice."""
    return [call if call.name == HANDOVER else ExpectedCall(call.name) for call in expected]


def matches(expected: Sequence[ExpectedCall], actual: Sequence[ToolCall], match_type: str) -> bool:
    """Return whether the calls match under one of ADK's match types: EXACT, IN_ORDER or ANY_ORDER."""
    if match_type == "EXACT":
        return len(expected) == len(actual) and all(map(same_call, expected, actual))
    credits = [[float(same_call(wanted, call)) for call in actual] for wanted in expected]
    return len((pair_in_order if match_type == "IN_ORDER" else pair_any_order)(credits)) == len(expected)


def align(
    expected: Sequence[ExpectedCall], actual: Sequence[ToolCall], match_type: str, scope: Scope
) -> tuple[DiffRow, ...]:
    """Return the rows of a diff between the expected and the actual calls."""
    credits = [[(wanted.name == call.name) + 2.0 * same_call(wanted, call) for call in actual] for wanted in expected]
    pairs = (pair_any_order if match_type == "ANY_ORDER" else pair_in_order)(credits)
    return diff_rows(
        expected, actual, pairs, scope, subset=False, extras_allowed=match_type != "EXACT" and bool(expected)
    )


def missing_row(wanted: ExpectedCall) -> DiffRow:
    """Return the row of an expected call that was not made."""
    return DiffRow("missing", expected=show_call(wanted.name, wanted.args), tool=wanted.name)


def extra_row(call: ToolCall, scope: Scope, *, allowed: bool = False) -> DiffRow:
    """Return the row of a call that was made and not expected."""
    shown = show_call(call.name, call.args)
    return DiffRow("allowed" if allowed else "extra", actual=shown, tool=call.name, call=scope.reference_to(call))


def paired_row(wanted: ExpectedCall, call: ToolCall, notes: Sequence[Difference], scope: Scope) -> DiffRow:
    """Return the row of an expected call beside the call that was made for it."""
    return DiffRow(
        "changed" if notes else "same",
        show_call(wanted.name, wanted.args),
        show_call(call.name, call.args),
        tuple(map(str, notes)),
        tool=call.name,
        arguments=tuple(note.argument for note in notes),
        call=scope.reference_to(call),
    )


def diff_rows(
    expected: Sequence[ExpectedCall],
    actual: Sequence[ToolCall],
    pairs: Pairs,
    scope: Scope,
    *,
    subset: bool,
    extras_allowed: bool,
) -> tuple[DiffRow, ...]:
    """Return a row for each actual call, beside its expected partner, with missing calls inserted where they belong."""
    partner = {column: row for row, column in pairs}
    missing = [row for row in range(len(expected)) if row not in partner.values()]
    rows: list[DiffRow] = []

    def add_missing(before: int) -> None:
        while missing and missing[0] < before:
            rows.append(missing_row(expected[missing.pop(0)]))

    for column, call in enumerate(actual):
        add_missing(next((partner[later] for later in range(column, len(actual)) if later in partner), len(expected)))
        if column in partner:
            wanted = expected[partner[column]]
            rows.append(paired_row(wanted, call, differences(wanted.args, call.args, subset=subset), scope))
        else:
            rows.append(extra_row(call, scope, allowed=extras_allowed))
    add_missing(len(expected))
    return tuple(rows)


def summarise(rows: Sequence[DiffRow]) -> str:
    """Describe the first difference in a sentence."""
    for row in rows:
        if row.mark == "changed":
            return f"{row.tool} has other arguments ({row.notes[0]})"
        if row.mark == "missing":
            moved = any(other.actual == row.expected and not other.expected for other in rows)
            return f"{row.expected} was {'called out of order' if moved else 'not called'}"
        if row.mark == "extra":
            return f"{row.actual} was not expected"
    return "the calls differ"
