"""Updating an expected value to match the actual one, for `accept`. Any part that still holds stays as written.

In these functions, `written` is the value as the file has it, `wanted` is its parsed form, and `actual` is what the
agent did.

`adk-edd accept` updates a failed test case to expect what the agent really did. A matcher is a loose expected value,
such as `{contains: refund}`. A bound is a matcher that allows a range of values, and a ban is an expectation that
forbids something. Neither is ever replaced.
"""

from collections.abc import Callable, Sequence
from typing import Any

from adk_edd.checks.calls.alignment import pair_any_order
from adk_edd.model.case import HANDOVER, ExpectedCall
from adk_edd.model.matching import BOUNDS, differences, inequalities, matcher_name, mismatches
from adk_edd.model.trace import ToolCall
from adk_edd.support.errors import InputError
from adk_edd.support.text import show

_BOUNDS = ("regex", "one_of", *BOUNDS)  # Each allows a set of values, which one observed value cannot replace.

# This lists each actual call, with the index of the expected call that it replaces, if any.
Pairing = list[tuple[int | None, ToolCall]]


def _literal(value: Any) -> Any:
    """Data that has a matcher's shape, at any depth, must not be read as one."""

    def has_the_shape(part: Any) -> bool:
        inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
        return bool(matcher_name(part)) or any(map(has_the_shape, inner))

    return {"exact": value} if has_the_shape(value) else value


def refuse_to_drop_a_bound(wanted: Any) -> None:
    """Raise InputError if an expected value that did not hold is, or holds, a ban or a range of allowed values."""
    matcher = matcher_name(wanted)
    if matcher in _BOUNDS or (matcher == "numeric" and wanted.get("tolerance")):
        raise InputError(f"{show(wanted)} limits what is allowed, and `accept` never weakens a ban or a bound")
    if matcher in (None, "subset", "any_order") and isinstance(wanted, dict | list):
        for inner in wanted.values() if isinstance(wanted, dict) else wanted:
            refuse_to_drop_a_bound(inner)


def _in_place_of(wanted: Any, actual: Any) -> Any:
    refuse_to_drop_a_bound(wanted)
    if matcher_name(wanted) == "any_order" and isinstance(actual, list):
        return {"any_order": list(map(_literal, actual))}
    return _literal(actual)


def paired(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall], *, in_any_order: bool) -> Pairing:
    """Pair each actual call with the most similar expected call of the same tool."""

    def credit(row: int, column: int) -> float:
        wanted, call = expected[row], calls[column]
        wrong, distance = len(differences(wanted.args, call.args, subset=False)), abs(row - column)
        return 0.0 if wanted.name != call.name else 1 + 1 / (1 + wrong) + 1e-6 / (1 + distance)

    credits = [[credit(row, column) for column in range(len(calls))] for row in range(len(expected))]
    partner = {column: row for row, column in pair_any_order(credits)}
    pairs = [(partner.get(column), call) for column, call in enumerate(calls)]
    return sorted(pairs, key=lambda pair: len(expected) if pair[0] is None else pair[0]) if in_any_order else pairs


def written_calls(
    written: list[Any], expected: Sequence[ExpectedCall], pairs: Pairing, update: Callable[[Any, Any, Any], Any]
) -> list[Any]:
    """Return the new list of calls in our suite format. `update` computes each call's new arguments.

    A list of bare tool names stays one.
    """
    for index, call in pairs:  # A second call beside the expected one must keep to its bounds too.
        for twin in (other for other in expected if index is None and other.name == call.name and other.args):
            for name in (name for name, wanted in (twin.args or {}).items() if mismatches(wanted, call.args.get(name))):
                refuse_to_drop_a_bound((twin.args or {})[name])
    names_only = bool(expected) and all(call.args is None for call in expected)
    calls = []
    for index, call in pairs:
        if index is None:
            is_bare = not call.args or (names_only and call.name != HANDOVER)
            calls.append(call.name if is_bare else {call.name: {k: _literal(v) for k, v in call.args.items()}})
        elif expected[index].args is None:
            calls.append(written[index])
        else:
            [(name, arguments)] = written[index].items()
            calls.append({name: update(arguments, expected[index].args, call.args)})
    return calls


def all_arguments(written: dict[str, Any], wanted: dict[str, Any], actual: dict[str, Any]) -> dict[str, Any]:
    """Return a call's new arguments for a trajectory, which lists every argument."""
    held = {name for name in wanted if not differences({name: wanted[name]}, actual, subset=True)}
    for name in wanted.keys() - held - actual.keys():
        refuse_to_drop_a_bound(wanted[name])
    names = (name for name in dict.fromkeys([*written, *actual]) if name in held or name in actual)
    return {name: written[name] if name in held else _in_place_of(wanted.get(name), actual[name]) for name in names}


def listed_fields(written: Any, wanted: Any, actual: Any) -> Any:
    """Return a call's new arguments for `effects`, which lists only the fields that matter, at any depth."""
    if not mismatches(wanted, actual):
        return written
    if isinstance(wanted, dict) and isinstance(actual, dict) and not matcher_name(wanted):
        for name in wanted.keys() - actual.keys():
            refuse_to_drop_a_bound(wanted[name])
        names = (name for name in written if name in actual or matcher_name(wanted[name]) == "ignore")
        return {name: listed_fields(written[name], wanted[name], actual.get(name)) for name in names}
    if isinstance(wanted, list) and isinstance(actual, list) and len(wanted) == len(actual):
        return list(map(listed_fields, written, wanted, actual))
    return _in_place_of(wanted, actual)


def whole_value(written: Any, wanted: Any, actual: Any, *, with_matchers: bool) -> Any:
    """Return the new value of a state key, or of an answer that is JSON."""
    if not inequalities(wanted, actual, with_matchers=with_matchers):
        return written
    if with_matchers and (matcher_name(wanted) or matcher_name(actual)):
        return _in_place_of(wanted, actual)
    new = _literal if with_matchers else lambda value: value
    if isinstance(wanted, dict) and isinstance(actual, dict):
        for key in wanted.keys() - actual.keys() if with_matchers else ():
            refuse_to_drop_a_bound(wanted[key])
        keys = (key for key in dict.fromkeys([*written, *actual]) if key in actual)
        return {
            key: whole_value(written[key], wanted[key], actual[key], with_matchers=with_matchers)
            if key in wanted
            else new(actual[key])
            for key in keys
        }
    if isinstance(wanted, list) and isinstance(actual, list):
        refuse_to_drop_a_bound(wanted[len(actual) :] if with_matchers else [])
        both = zip(written, wanted, actual, strict=False)
        return [*(whole_value(*three, with_matchers=with_matchers) for three in both), *map(new, actual[len(wanted) :])]
    return _in_place_of(wanted, actual) if with_matchers else actual
