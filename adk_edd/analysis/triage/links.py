"""Finding which earlier calls a tool's calls are tied to, such as the look-up of the same order before a refund."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from adk_edd.analysis.triage.calls import (
    ITEMS,
    KEYS,
    Call,
    Path,
    Value,
    holds_in_cel,
    in_cel,
    is_single,
    literal,
    presence_tests,
)
from adk_edd.stats.rates import wilson
from adk_edd.stats.significance import more_often_p

FEWEST = 24  # A habit must hold in at least this many conversations.
CHANCE = 1e-4  # Many relations are tried, so one counts only if chance would give it less often than this.
_LOWEST_SHARE = 0.95
_LOWEST_BOUND = 0.86  # The share's 95% interval must lie above this, so fewer conversations allow fewer exceptions.
_FEWEST_IDS = 5


@dataclass(frozen=True, slots=True)
class Tally:
    """The conversations in which a condition could be tested, and those among them that broke it."""

    tested: int
    broken: frozenset[int]

    @property
    def held(self) -> int:
        """The number of conversations in which the condition held."""
        return self.tested - len(self.broken)

    @property
    def nearly_always(self) -> bool:
        """Whether the condition held often enough to be a habit."""
        if self.held < max(FEWEST, _LOWEST_SHARE * self.tested):
            return False
        return wilson(self.held, self.tested)[0] >= _LOWEST_BOUND


# This says whether a call meets a condition after these earlier calls, or None if the condition does not apply.
Test = Callable[[Call, Sequence[Call]], bool | None]


def tally(calls: Sequence[Call], test: Test) -> Tally:
    """Apply a test to each call. A conversation breaks it if any of its calls does."""
    results = [(call.conversation, test(call, call.before)) for call in calls]
    tested = {conversation for conversation, result in results if result is not None}
    return Tally(len(tested), frozenset(conversation for conversation, result in results if result is False))


def beats_chance(pairs: Sequence[tuple[Call, Sequence[Call]]], test: Test) -> bool:
    """Return whether calls meet a test more often after their own earlier calls than after another conversation's."""
    pairs = list({call.conversation: (call, earlier) for call, earlier in pairs}.values())
    own = [result for call, earlier in pairs if (result := test(call, earlier)) is not None]
    swapped = [
        result
        for shift in (1, 2, 3)
        for place, (call, _) in enumerate(pairs)
        if (result := test(call, pairs[(place + shift) % len(pairs)][1])) is not None
    ]
    return more_often_p(sum(own), len(own), sum(swapped), len(swapped)) < CHANCE


@dataclass(frozen=True, slots=True)
class Link:
    """The earlier calls of `tool` that have a later call's `argument` at `path`, or all of them if it is empty."""

    tool: str
    argument: Path = ()
    path: Path = ()

    def matches(self, call: Call, earlier: Sequence[Call]) -> list[Call]:
        """Return those of the earlier calls that this call is tied to."""
        candidates = [other for other in earlier if other.name == self.tool]
        if not self.argument:
            return candidates
        wanted = call.arguments.get(self.argument)
        return [other for other in candidates if wanted and wanted <= other.values.get(self.path, set())]

    @property
    def chooses_an_item(self) -> bool:
        """Whether the argument picks one item of a list, by a field of that item."""
        return (
            ITEMS in self.path[:-1] and self.path[0] == "result" and KEYS not in self.path and is_single(self.argument)
        )

    def exists(self, sample: Sequence[Call]) -> str:
        """Return the CEL which says that there is such an earlier call. `sample` has calls of `tool`."""
        return f"before.exists(c, {_all(self.conditions(sample))})"

    def is_found(self, call: Call, earlier: Sequence[Call]) -> bool | None:
        """Return whether the call is tied to one of the earlier calls, or None if it lacks the argument."""
        return None if self.argument and self.argument not in call.arguments else bool(self.matches(call, earlier))

    def conditions(self, sample: Sequence[Call]) -> list[str]:
        """Return the CEL that says so of the earlier call `c`. `sample` has calls of `tool`."""
        if not self.argument:
            return [f"c.name == {literal(self.tool)}"]
        tests = guards(self.path, [call for call in sample if call.worked], "c")
        return [f"c.name == {literal(self.tool)}", *tests, holds_in_cel(self.path, self.argument)]


@dataclass(frozen=True, slots=True)
class Record:
    """What a call acted on: the result of the look-up that it is tied to, or one item of a list in that result."""

    link: Link
    is_an_item: bool = False

    def of(self, call: Call, earlier: Sequence[Call]) -> list[Call]:
        """Return the call's record. A look-up of the same id outdates an earlier one. With no id, any may be it."""
        tied = self.link.matches(call, earlier)
        if self.is_an_item and tied:
            return [item for item in self.among(tied[-1:]) if {item.args["item"]} == call.arguments[self.link.argument]]
        return tied[-1:] if self.link.argument else tied

    def among(self, look_ups: Sequence[Call]) -> list[Call]:
        """Return all the records of this kind that these look-ups gave."""
        worked = [call for call in look_ups if call.worked]
        return [item for call in worked for item in call.items_at(self.link.path)] if self.is_an_item else worked

    def field(self, path: Path) -> str:
        """Return the CEL for one of the record's fields."""
        return in_cel(path[1:], "i") if self.is_an_item else in_cel(path, "c")

    def rule(self, path: Path, condition: str, look_ups: Sequence[Call]) -> str:
        """Return the CEL which says that the record meets a condition on a field, or that there is no such record."""
        present: list[str] = []
        if any(path not in record.values for record in self.among(look_ups)):
            present = presence_tests(path[1:], "i", start=0) if self.is_an_item else presence_tests(path, "c")
            present.append(f"{self.field(path)} != null")
        tied = self.link.conditions(look_ups)
        if self.is_an_item:
            inside = self.link.path[self.link.path.index(ITEMS) + 1 :]
            chosen = [*presence_tests(inside, "i", start=0), f"{in_cel(inside, 'i')} == {in_cel(self.link.argument)}"]
            condition = f"{in_cel(self.link.path, 'c')}.filter(i, {_all([*chosen, *present])}).all(i, {condition})"
        else:
            tied += present
        if self.link.argument:
            return f"latest(before.filter(c, {_all(tied)}))\n.all(c, {condition})"
        return f"!before.exists(c, {_all(tied)})\n|| before.exists(c, {_all([*tied, condition])})"


def _all(conditions: Sequence[str]) -> str:
    return " && ".join(dict.fromkeys(conditions))


def guards(path: Path, sample: Sequence[Call], root: str = "") -> list[str]:
    """Return the CEL that tests for a path, if some of these calls lack it."""
    return presence_tests(path, root) if any(path not in call.values for call in sample) else []


def shared_values(pairs: Sequence[tuple[Call, Sequence[Call]]]) -> Counter[Link]:
    """Count the calls in which each argument is found at each path of an earlier call of another tool."""
    counts = Counter[Link]()
    for call, earlier in pairs:
        counts.update({link for other in earlier if other.name != call.name for link in _links_between(call, other)})
    return counts


def _links_between(call: Call, other: Call) -> Iterator[Link]:
    for argument, values in call.arguments.items():
        for path in set.intersection(*(other.paths.get(value, set()) for value in values)):
            yield Link(other.name, argument, path)


def links_by_id(calls: Sequence[Call]) -> dict[str, list[Link]]:
    """Return, for each earlier tool, the ids that tie these calls to it. Each argument has one link, the best first."""
    pairs = [(call, call.before) for call in calls]
    counts = shared_values(pairs)
    variety = {argument: _variety(calls, argument) for argument in {link.argument for link in counts}}

    by_arguments = {
        (link.tool, link.argument) for link, count in counts.items() if link.path[0] == "args" and count >= FEWEST
    }

    def quality(link: Link) -> tuple[object, ...]:
        is_plain = is_single(link.argument) and is_single(link.path)
        first = (link.tool, link.argument) not in by_arguments, -counts[link], link.path[0] != "args", not is_plain
        return *first, -variety[link.argument], link.path, link.argument

    found: dict[str, list[Link]] = {}
    for link in sorted((link for link, count in counts.items() if count >= FEWEST), key=quality):
        others = found.get(link.tool, [])
        # A value from a result is a link only if nothing ties the two calls more plainly, or if it picks an item of a
        # list. Otherwise it is a field that is compared once they are tied.
        picks_first = link.chooses_an_item and not any(other.chooses_an_item for other in others)
        is_plain = not others or (link.tool, link.argument) in by_arguments or picks_first
        if not is_plain or any(other.argument == link.argument for other in others):
            continue
        if variety[link.argument] >= _FEWEST_IDS and beats_chance(pairs, link.is_found):
            found.setdefault(link.tool, []).append(link)
    return found


def substitutes(link: Link, calls: Sequence[Call]) -> list[Link]:
    """Return other tools that give the same id where this link is missing, and that are seldom used where it is not."""
    missing = [(call, call.before) for call in calls if link.is_found(call, call.before) is False]
    tied = [call for call in calls if link.is_found(call, call.before)]
    found: dict[str, Link] = {}
    for other, count in sorted(shared_values(missing).items(), key=lambda item: (-item[1], item[0].path)):
        if other.argument == link.argument and other.tool != link.tool and other.tool not in found and count >= 2:
            uses = sum(any(earlier.name == other.tool for earlier in call.before) for call in tied)
            found |= {other.tool: other} if uses < len(tied) / 5 else {}
    return list(found.values())


def _variety(calls: Sequence[Call], argument: Path) -> int:
    """Count an argument's distinct values that could be ids, which fractions and booleans cannot."""
    values: set[Value] = {value for call in calls for value in call.arguments.get(argument, ())}
    return len(values) if all(isinstance(value, str) or value % 1 == 0 for value in values) else 0
