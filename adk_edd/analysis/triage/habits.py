"""Learning what nearly always holds for an agent's calls, from a sample of its conversations.

Each habit is proposed as a rule in CEL. The `rule` check then judges every conversation by it, so a finding lists
exactly the conversations that the written rule fails.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from adk_edd.analysis.triage.calls import Call, Path, holds_in_cel, in_cel, in_words, is_single, literal
from adk_edd.analysis.triage.fields import allowed_values, limits
from adk_edd.analysis.triage.findings import Habit, Kind
from adk_edd.analysis.triage.links import FEWEST, Link, Tally, beats_chance, guards, links_by_id, shared_values, tally

Sample = Mapping[str, Sequence[Call]]  # This has calls by their tool.


@dataclass(slots=True)
class Proposal:
    """A habit, with what tells whether a conversation tests it or meets it for want of a chance to break it."""

    habit: Habit
    broken_in: frozenset[int] = frozenset()  # These conversations of the sample broke it.
    arguments: tuple[Path, ...] = ()  # It is tested only by a call that has these arguments.
    link: Link | None = None  # If this is set, it is tested only by a call that has such an earlier call.

    def is_tested_by(self, calls: Sequence[Call]) -> bool:
        """Return whether one of a conversation's calls could have broken the habit."""
        return any(
            all(argument in call.arguments for argument in self.arguments)
            and (self.link is None or self.link.matches(call, call.before))
            for call in calls
            if call.name == self.habit.tool
        )


def by_tool(conversations: Sequence[Sequence[Call]]) -> dict[str, list[Call]]:
    """Return the calls of these conversations by their tool."""
    calls: dict[str, list[Call]] = defaultdict(list)
    for call in (call for conversation in conversations for call in conversation):
        calls[call.name].append(call)
    return dict(sorted(calls.items()))


def learn_habits(sample: Sample) -> Iterator[Proposal]:
    """Yield the habits of each tool. Of several that the same conversations break, only the first is kept."""
    for tool, calls in sample.items():
        seen: set[frozenset[int]] = set()
        for proposal in _Learner(tool, calls, sample).proposals() if len(calls) >= FEWEST else ():
            if not (proposal.broken_in and proposal.broken_in in seen):
                seen.add(proposal.broken_in)
                yield proposal


class _Learner:
    """Learns the habits of one tool."""

    def __init__(self, tool: str, calls: Sequence[Call], sample: Sample) -> None:
        self._tool, self._calls, self._sample = tool, calls, sample

    def proposals(self) -> Iterator[Proposal]:
        by_id = links_by_id(self._calls)
        earlier = Counter(name for call in self._calls for name in {other.name for other in call.before})
        names = sorted(name for name, count in earlier.items() if count >= FEWEST and name != self._tool)
        links = {name: by_id.get(name) or [Link(name)] for name in sorted(names, key=lambda name: name not in by_id)}
        for name, of_the_tool in links.items():
            yield from list(self._orders(of_the_tool)) or self._orders([Link(name)])
        settled: set[Path] = set()  # An argument that equals a field needs no other habit.
        for link in (link for of_the_tool in links.values() for link in of_the_tool):
            pairs = [(call, tied) for call in self._calls if (tied := link.matches(call, call.before))]
            yield from self._equalities(link, pairs, settled)
            yield from self._limits(link, pairs, settled)
            yield from self._conditions(link, pairs)

    def _orders(self, links: list[Link]) -> Iterator[Proposal]:
        for link in links:
            if not (found := tally(self._calls, link.is_found)).nearly_always:
                continue
            tool, earlier, name = self._tool, link.tool, in_words(link.argument) if link.argument else ""
            if not link.argument:
                statement, exception = (
                    f"{earlier} comes before {tool}",
                    f"{tool} was called without {earlier} before it",
                )
            elif link.path[0] == "args":
                statement = f"{earlier} comes before {tool}, for the same {name}"
                exception = f"{tool} was called without {earlier} before it for the same {name}"
            else:
                source = f"the {in_words(link.path)} that {earlier} returned"
                statement = f"{tool}'s {name} is {'' if is_single(link.path) else 'among '}{source} before"
                exception = f"{tool}'s {name} was not {'' if is_single(link.path) else 'among '}{source} before"
            require = self._exists(link, [])
            arguments = (link.argument,) if link.argument else ()
            habit = Habit("order", tool, statement, exception, self._if_given(arguments, require))
            yield Proposal(habit, found.broken, arguments)

    def _equalities(self, link: Link, pairs: list[tuple[Call, list[Call]]], settled: set[Path]) -> Iterator[Proposal]:
        counts = shared_values(pairs)
        for other in sorted(
            counts, key=lambda item: (-counts[item], not is_single(item.path), item.path, item.argument)
        ):
            argument, path = other.argument, other.path
            if counts[other] < FEWEST or path[0] != "result" or argument in settled or argument == link.argument:
                continue

            def is_equal(call: Call, earlier: Sequence[Call], other: Link = other) -> bool | None:
                tied = [item for item in link.matches(call, earlier) if other.path in item.values]
                return other.is_found(call, tied) if tied else None

            found = tally(self._calls, is_equal)
            # A field with one value cannot beat chance, but a shared name shows that the two are the same thing.
            if found.nearly_always and (argument[-1] == path[-1] or beats_chance(pairs, other.is_found)):
                settled.add(argument)
                subject, field = f"{self._tool}'s {in_words(argument)}", self._field(link, path)
                verbs = ("equals", "differs from") if is_single(path) else ("is among", "is not among")
                statement, exception = (f"{subject} {verb} {field}" for verb in verbs)
                condition = holds_in_cel(path, argument)
                yield self._about_a_field("equals", link, path, (argument,), [condition], statement, exception, found)

    def _limits(self, link: Link, pairs: list[tuple[Call, list[Call]]], settled: set[Path]) -> Iterator[Proposal]:
        for argument, path, found in limits(pairs, settled | {link.argument}):
            subject, field = f"{self._tool}'s {in_words(argument)}", self._field(link, path)
            statement, exception = f"{subject} is at most {field}", f"{subject} was more than {field}"
            condition = f"{in_cel(argument)} <= {in_cel(path, 'c')}"
            yield self._about_a_field("within", link, path, (argument,), [condition], statement, exception, found)

    def _conditions(self, link: Link, pairs: list[tuple[Call, list[Call]]]) -> Iterator[Proposal]:
        for path, values, found in allowed_values(pairs, self._sample.get(link.tool, ())):
            field, listed = self._field(link, path), " or ".join(map(literal, values))
            statement = f"{self._tool} is called only when {field} is {listed}"
            exception = f"{self._tool} was called although {field} was not {listed}"
            test = f"== {literal(values[0])}" if len(values) == 1 else f"in [{', '.join(map(literal, values))}]"
            condition = f"{in_cel(path, 'c')} {test}"
            yield self._about_a_field("only_when", link, path, (), [condition], statement, exception, found)

    def _field(self, link: Link, path: Path) -> str:
        of_which = f" for its {in_words(link.argument)}" if link.argument else ""
        return f"the {in_words(path)} that {link.tool} returned{of_which}"

    def _about_a_field(
        self,
        kind: Kind,
        link: Link,
        path: Path,
        arguments: tuple[Path, ...],
        conditions: list[str],
        statement: str,
        exception: str,
        found: Tally,
    ) -> Proposal:
        """Propose a habit about a field of an earlier result. A call with no such result does not break it."""
        look_ups = [call for call in self._sample.get(link.tool, ()) if call.worked]
        present = guards(path, look_ups, "c")
        present += [f"{in_cel(path, 'c')} != null"] if present else []
        require = self._exists(link, [*present, *conditions])
        # A result such as {status: declined} may be a failed look-up. The usual form would then have no verdict.
        is_unclear = any(call.is_unclear for call in look_ups if call.conversation in found.broken)
        if is_unclear and not present and tally(self._calls, link.is_found).nearly_always:
            exception += f", or {link.tool} did not come first"
        else:
            require = f"!{self._exists(link, present)}\n|| {require}"
        arguments = (*arguments, *filter(None, [link.argument]))
        habit = Habit(kind, self._tool, statement, exception, self._if_given(arguments, require))
        return Proposal(habit, found.broken, arguments, link)

    def _exists(self, link: Link, conditions: list[str]) -> str:
        look_ups = [call for call in self._sample.get(link.tool, ()) if call.worked]
        return f"before.exists(c, {' && '.join(dict.fromkeys([*link.conditions(look_ups), *conditions]))})"

    def _if_given(self, arguments: tuple[Path, ...], require: str) -> str:
        tests = dict.fromkeys(test for argument in arguments for test in guards(argument, self._calls))
        return " || ".join([*(f"!{test}" if test.startswith("has(") else f"!({test})" for test in tests), require])
