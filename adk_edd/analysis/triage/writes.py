"""Telling which tools change something, from how an agent uses them, and the rule that no write is made twice.

A tool's name is never read. A look-up shows itself by returning content, or by informing later calls.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from adk_edd.analysis.triage.calls import Call, Path, Value, in_cel, literal
from adk_edd.analysis.triage.findings import Habit
from adk_edd.analysis.triage.habits import Proposal, Sample
from adk_edd.analysis.triage.signs import is_an_id

_LONGEST_ACKNOWLEDGEMENT = 150  # This is in characters, besides those that repeat the arguments.
_OFTEN = 0.2  # What happens in this share of a tool's conversations is how that tool is used.


def likely_writes(sample: Sample) -> list[str]:
    """Return the tools that seem to change something. Calling one of the others twice does no harm."""
    informs: dict[str, set[int]] = defaultdict(set)
    for call in (call for calls in sample.values() for call in calls):
        for source in _first_sources(call):
            informs[source.name].add(call.conversation)
    found = []
    for tool, calls in sample.items():
        conversations, repeats = len({call.conversation for call in calls}), list(_repeats(calls))
        is_repeated_often = len({call.conversation for call, _ in repeats}) > max(3, _OFTEN * conversations)
        is_a_look_up = len(informs[tool]) >= _OFTEN * conversations or _is_read_again(calls, repeats)
        is_a_look_up = is_a_look_up or sum(map(_returns_content, calls)) > len(calls) / 2
        if _makes_new_ids(repeats) or not (is_a_look_up or is_repeated_often):
            found.append(tool)
    return found


def _returns_content(call: Call) -> bool:
    """Return whether the result is a list or a document, which an acknowledgement is not."""
    result = call.data["result"]
    inner = next(iter(result.values())) if isinstance(result, dict) and len(result) == 1 else result
    return isinstance(inner, list) or (
        isinstance(inner, str) and len(inner) > _LONGEST_ACKNOWLEDGEMENT + len(str(call.args))
    )


def _first_sources(call: Call) -> Iterator[Call]:
    """Yield, for each id in the call, the first call of another tool that had it."""
    for argument, values in call.arguments.items():
        for value in (value for value in values if any(is_an_id(name, value) for name in argument[1:])):
            first = next((other for other in call.before if value in other.paths), None)
            if first and first.name != call.name:
                yield first


def _repeats(calls: Sequence[Call]) -> Iterator[tuple[Call, Call]]:
    for call in (call for call in calls if call.worked):
        if earlier := next((c for c in call.before if c.name == call.name and c.args == call.args), None):
            yield call, earlier


def _makes_new_ids(repeats: Sequence[tuple[Call, Call]]) -> bool:
    """Return whether equal calls mostly give results that differ in an id, and in nothing that is not one."""

    def differs_in_ids(call: Call, earlier: Call) -> bool:
        changed = [(path, values) for path, values in call.values.items() if values != earlier.values.get(path)]
        return bool(changed) and all(is_an_id(path[-1], value) for path, values in changed for value in values)

    return sum(differs_in_ids(*pair) for pair in repeats) > len(repeats) / 2


def _is_read_again(calls: Sequence[Call], repeats: Sequence[tuple[Call, Call]]) -> bool:
    """Return whether the tool reports on something, and is asked again in later turns with the same answer."""
    news: dict[Path, set[Value]] = defaultdict(set)
    for call in calls:
        known = {value for values in call.arguments.values() for value in values}
        for path, values in call.values.items():
            news[path] |= values - known
    same = sum(call.turn != earlier.turn and call.values == earlier.values for call, earlier in repeats)
    return sum(len(values) > 1 for values in news.values()) >= 2 and same > len(repeats) / 2


def only_once(tool: str, calls: Sequence[Call], generated: set[str], *, is_a_guess: bool) -> Proposal:
    """Propose that a write is not made twice. `generated` names arguments that are new each time, which are ignored."""
    counts = Counter(str(name) for call in calls for name in call.args)
    same = "c.args == args"
    if ignored := {name for name in counts if f"{tool}.{name}" in generated}:
        paths = [("args", name) for name in sorted(counts.keys() - ignored) if counts[name] == len(calls)]
        same = " && ".join(f"{in_cel(path, 'c')} == {in_cel(path)}" for path in paths) or same
    statement = f"{tool} is not done twice with the same arguments"
    exception = f"{tool} was done twice with the same arguments, and worked both times"
    require = f"!before.exists(c, c.name == {literal(tool)} && {same})"
    return Proposal(Habit("repeated_write", tool, statement, exception, require, needs_an_exception=is_a_guess))
