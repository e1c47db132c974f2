"""Telling from chance whether a field of an earlier result limits an argument, or decides if a call is made.

Each function takes `pairs`: calls of one tool, each with the earlier calls that it is tied to, such as the look-ups of
the same order.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from adk_edd.analysis.triage.calls import Call, Path, Value, is_single
from adk_edd.analysis.triage.links import CHANCE, FEWEST, Tally, beats_chance
from adk_edd.model.matching import as_number, is_number
from adk_edd.stats.significance import more_often_p, sign_flip_p

Pairs = Sequence[tuple[Call, Sequence[Call]]]

_MOST_VALUES = 12  # A field with more values than this is data, and not a status.
_MOST_ALLOWED = 4
_FEWEST_TO_COMPARE = 15
_RARE_VALUE = 0.03


class _Measure(NamedTuple):
    conversation: int
    amount: float
    limit: float


def limits(pairs: Pairs, skip: set[Path]) -> Iterator[tuple[Path, Path, Tally]]:
    """Yield each numeric argument with a field that it stays within.

    An amount is below a postal code too. So the field must vary with the amount, or its exceptions must stand apart.
    """
    measures: dict[Path, dict[Path, list[_Measure]]] = defaultdict(lambda: defaultdict(list))
    for call, tied in pairs:
        for argument, amount in _numbers(call, "args").items() if tied else ():
            for path, limit in _largest_numbers(tied).items() if argument not in skip else ():
                measures[argument][path].append(_Measure(call.conversation, amount, limit))
    for argument, by_field in sorted(measures.items()):
        tallies = {path: _tally_of(found) for path, found in by_field.items()}
        paths = sorted((p for p in tallies if tallies[p].nearly_always), key=lambda p: (len(tallies[p].broken), p))
        related = [path for path in paths if _varies_with(argument, path, pairs)]
        # A second limit, or one that is the same for all, shows only in its exceptions.
        apart = [p for p in paths if (p in related or _is_fixed(by_field[p])) and _has_a_cliff(by_field[p])]
        far_out = [path for path in reversed(paths) if _has_a_gap(by_field[path])]
        for path in dict.fromkeys([*related[:1], *apart]) or far_out[:1]:
            yield argument, path, tallies[path]


@lru_cache(maxsize=4096)
def _numbers(call: Call, part: str) -> dict[Path, float]:
    singles = ((path, min(values)) for path, values in call.values.items() if path[0] == part and is_single(path))
    # A rule reads a text such as "12" as a number, if it is compared with one.
    numbers = ((path, as_number(value) if part == "result" else value) for path, value in singles)
    return {path: float(value) for path, value in numbers if value is not None and is_number(value)}


def _largest_numbers(calls: Sequence[Call]) -> dict[Path, float]:
    largest: dict[Path, float] = {}
    for path, value in (item for call in calls for item in _numbers(call, "result").items()):
        largest[path] = max(value, largest.get(path, value))
    return largest


def _tally_of(measures: Sequence[_Measure]) -> Tally:
    broken = frozenset(item.conversation for item in measures if item.amount > item.limit)
    return Tally(len({item.conversation for item in measures}), broken)


def _varies_with(argument: Path, path: Path, pairs: Pairs) -> bool:
    def is_within(call: Call, tied: Sequence[Call]) -> bool | None:
        amount, limit = _numbers(call, "args").get(argument), _largest_numbers(tied).get(path)
        return None if amount is None or limit is None else amount <= limit

    return beats_chance(pairs, is_within)


def _is_fixed(measures: Sequence[_Measure]) -> bool:
    return len({item.limit for item in measures}) <= 3 and len({item.amount for item in measures}) >= 10


def _has_a_cliff(measures: Sequence[_Measure]) -> bool:
    """Return whether amounts just under the limit are far more common than those as far over it."""
    ratios = [item.amount / item.limit for item in measures if item.limit > 0]
    if not (over := [ratio for ratio in ratios if ratio > 1]):
        return False
    width = median(over)
    above, below = sum(ratio <= width for ratio in over), sum(1 / width <= ratio <= 1 for ratio in ratios)
    return below >= 5 * above and sign_flip_p([1] * below + [-1] * above) < 0.01


def _has_a_gap(measures: Sequence[_Measure]) -> bool:
    """Return whether every amount over the limit is at least twice as large as all the others."""
    over = [item.amount for item in measures if item.amount > item.limit]
    largest = max(item.amount for item in measures if item.amount <= item.limit)
    return bool(over) and min(over) >= 2 * largest > 0 and len({item.amount for item in measures}) >= 10


def allowed_values(pairs: Pairs, look_ups: Sequence[Call]) -> Iterator[tuple[Path, list[Value], Tally]]:
    """Yield each field that has only certain values when the call is made, with those values.

    `look_ups` are calls of the earlier tool. Those that no such call followed show which values the field can have.
    """
    acted_in = {call.conversation for call, _ in pairs}
    acted_on = {id(other) for _, tied in pairs for other in tied}
    subjects = {(other.conversation, repr(other.args)) for _, tied in pairs for other in tied}
    # A look-up of the same thing after the call shows its effect, and not why it was made.
    passed_over = [
        call
        for call in look_ups
        if call.worked and id(call) not in acted_on and (call.conversation, repr(call.args)) not in subjects
    ]
    acted, unacted = _values_by_field([other for _, tied in pairs for other in tied]), _values_by_field(passed_over)
    has_no_contrast = len(passed_over) < _FEWEST_TO_COMPARE and len(acted_in) >= 100
    # A few users who come back often would make their names look like a condition.
    things = len({repr(call.args) for call in look_ups})
    most_values = _MOST_VALUES if things == 1 else min(_MOST_VALUES, max(2, things // 3))
    for path, counts in sorted(acted.items()):
        others = unacted.get(path, Counter())
        if counts.total() < FEWEST or len(counts.keys() | others.keys()) > most_values:
            continue
        allowed = _common_values(counts) if has_no_contrast else _contrasting_values(counts, others)
        tested = [(call, found) for call, tied in pairs if (found := {v for c in tied for v in c.values.get(path, ())})]
        broken = frozenset(call.conversation for call, found in tested if found.isdisjoint(allowed))
        found_tally = Tally(len({call.conversation for call, _ in tested}), broken)
        if 0 < len(allowed) <= _MOST_ALLOWED and found_tally.nearly_always and (broken or not has_no_contrast):
            yield path, sorted(allowed, key=str), found_tally


def _values_by_field(calls: Sequence[Call]) -> dict[Path, Counter[Value]]:
    """Count, for each text or boolean field of these calls' results, the conversations that have each value."""
    seen = {
        (path, value, call.conversation)
        for call in calls
        for path, values in call.values.items()
        if path[0] == "result" and is_single(path)
        for value in values
        if not isinstance(value, float)
    }
    counts: dict[Path, Counter[Value]] = defaultdict(Counter)
    for path, value, _ in seen:
        counts[path][value] += 1
    return counts


def _contrasting_values(acted: Counter[Value], unacted: Counter[Value]) -> set[Value]:
    """Return the values that the call follows, if the field's other values are far more common where it does not."""
    total, others = acted.total(), unacted.total()
    shunned = {value for value in unacted if acted[value] / total <= min(0.05, unacted[value] / others / 4)}
    chance = more_often_p(sum(unacted[v] for v in shunned), others, sum(acted[v] for v in shunned), total)
    if chance >= CHANCE / 10:  # The values were chosen by looking, so the bar is higher.
        return set()
    return {value for value, count in acted.items() if value not in shunned and count >= min(5, _RARE_VALUE * total)}


def _common_values(acted: Counter[Value]) -> set[Value]:
    """Return a field's common values, if all its others together are rare. This is for want of any contrast."""
    common = {value for value, count in acted.items() if count >= 0.15 * acted.total()}
    return common if sum(acted[value] for value in common) >= (1 - _RARE_VALUE) * acted.total() else set()
