"""Learning what nearly always holds for an agent's calls, from a sample of its conversations.

Each habit is proposed as a rule in CEL. The `rule` check then judges every conversation by it, so a finding lists
exactly the conversations that the written rule fails.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from adk_edd.analysis.triage.calls import Call, Path, holds_in_cel, in_cel, in_words, is_single, literal
from adk_edd.analysis.triage.fields import Pairs, allowed_values, limits
from adk_edd.analysis.triage.findings import Habit
from adk_edd.analysis.triage.links import (
    FEWEST,
    Link,
    Record,
    Tally,
    beats_chance,
    guards,
    links_by_id,
    shared_values,
    substitutes,
    tally,
)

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
        always_before = [name for name in names if tally(self._calls, Link(name).is_found).nearly_always]
        for name in links:
            # If A comes before B, and B before this tool, then those two habits say it all.
            steps = (self._sample[step] for step in always_before if step != name)
            is_implied = any(tally(calls, Link(name).is_found).nearly_always for calls in steps)
            yield from list(self._orders(by_id.get(name, []))) or self._orders([] if is_implied else [Link(name)])
        settled: set[Path] = set()  # An argument that equals a field needs no other habit.
        for link in (link for of_the_tool in links.values() for link in of_the_tool):
            for record in [*([Record(link, is_an_item=True)] if link.chooses_an_item else []), Record(link)]:
                pairs = [(call, found) for call in self._calls if (found := record.of(call, call.before))]
                yield from self._equalities(record, pairs, settled)
                yield from self._limits(record, pairs, settled)
                yield from self._conditions(record, pairs)

    def _orders(self, links: list[Link]) -> Iterator[Proposal]:
        for link in links:
            choices = [link, *(substitutes(link, self._calls) if link.argument else ())]

            def is_found(call: Call, earlier: Sequence[Call], choices: list[Link] = choices) -> bool | None:
                return any(other.is_found(call, earlier) for other in choices[1:]) or choices[0].is_found(call, earlier)

            if not (
                tally(self._calls, link.is_found).held >= FEWEST
                and (found := tally(self._calls, is_found)).nearly_always
            ):
                continue
            tool, earlier = self._tool, " or ".join(other.tool for other in choices)
            name = in_words(link.argument) if link.argument else ""
            if not link.argument or in_words(link.path) == name or link.path[0] == "args":
                same = f" for the same {name}" if name else ""
                statement = f"{earlier} comes before {tool}{f',{same}' if same else ''}"
                exception = f"{tool} was called without {earlier} before it{same}"
            else:
                source = f"{'' if is_single(link.path) else 'among '}the {in_words(link.path)} that {earlier} returned"
                statement, exception = (f"{tool}'s {name} {verb} {source} before" for verb in ("is", "was not"))
            require = "\n|| ".join(other.exists(self._sample.get(other.tool, ())) for other in choices)
            arguments = (link.argument,) if link.argument else ()
            habit = Habit("order", tool, statement, exception, self._if_given(arguments, require))
            yield Proposal(habit, found.broken, arguments)

    def _equalities(self, record: Record, pairs: Pairs, settled: set[Path]) -> Iterator[Proposal]:
        counts = shared_values(pairs)
        for other in sorted(
            counts, key=lambda link: (-counts[link], not is_single(link.path), link.path, link.argument)
        ):
            argument, path = other.argument, other.path
            if counts[other] < FEWEST or path[0] != "result" or argument in (*settled, record.link.argument):
                continue
            if record.is_an_item and not (is_single(path) and is_single(argument)):
                continue

            def is_equal(call: Call, earlier: Sequence[Call], other: Link = other) -> bool | None:
                tied = [item for item in record.of(call, earlier) if other.path in item.values]
                return other.is_found(call, tied) if tied else None

            found = tally(self._calls, is_equal)
            # A field with one value cannot beat chance, but a shared name shows that the two are the same thing.
            if found.nearly_always and (argument[-1] == path[-1] or beats_chance(pairs, other.is_found)):
                settled.add(argument)
                subject, field = f"{self._tool}'s {in_words(argument)}", _in_words(record, path)
                verbs = ("equals", "differs from") if is_single(path) else ("is among", "is not among")
                condition = (
                    f"{record.field(path)} == {in_cel(argument)}" if record.is_an_item else holds_in_cel(path, argument)
                )
                statement, exception = (f"{subject} {verb} {field}" for verb in verbs)
                habit = Habit("equals", self._tool, statement, exception, condition)
                yield self._about_a_field(habit, record, path, argument, found)

    def _limits(self, record: Record, pairs: Pairs, settled: set[Path]) -> Iterator[Proposal]:
        for argument, path, found in limits(pairs, settled | {record.link.argument}):
            subject, field = f"{self._tool}'s {in_words(argument)}", _in_words(record, path)
            statement, exception = f"{subject} is at most {field}", f"{subject} was more than {field}"
            habit = Habit("within", self._tool, statement, exception, f"{in_cel(argument)} <= {record.field(path)}")
            yield self._about_a_field(habit, record, path, argument, found)

    def _conditions(self, record: Record, pairs: Pairs) -> Iterator[Proposal]:
        for path, values, found in allowed_values(pairs, record.among(self._sample.get(record.link.tool, ()))):
            field, listed = _in_words(record, path), " or ".join(map(literal, values))
            statement = f"{self._tool} is called only when {field} is {listed}"
            exception = f"{self._tool} was called although {field} was not {listed}"
            test = f"== {literal(values[0])}" if len(values) == 1 else f"in [{', '.join(map(literal, values))}]"
            habit = Habit("only_when", self._tool, statement, exception, f"{record.field(path)} {test}")
            yield self._about_a_field(habit, record, path, (), found)

    def _about_a_field(self, habit: Habit, record: Record, path: Path, argument: Path, found: Tally) -> Proposal:
        """Complete a habit whose `require` is only a condition on a field. A call with no record meets it."""
        link = record.link
        look_ups = self._sample.get(link.tool, ())
        habit.require = record.rule(path, habit.require, look_ups)
        # A result such as {status: declined} may be a failed look-up. Unless that fails too, there is no verdict.
        is_unclear = any(call.is_unclear for call in look_ups if call.conversation in found.broken)
        if is_unclear and tally(self._calls, link.is_found).nearly_always:
            habit.require = f"{link.exists(look_ups)}\n&& ({habit.require})"
            habit.exception += f", or {link.tool} did not come first"
        arguments = tuple(filter(None, [argument, link.argument]))
        habit.require = self._if_given(arguments, habit.require)
        return Proposal(habit, found.broken, arguments, link)

    def _if_given(self, arguments: tuple[Path, ...], require: str) -> str:
        tests = dict.fromkeys(test for argument in arguments for test in guards(argument, self._calls))
        return " || ".join([*(f"!{test}" if test.startswith("has(") else f"!({test})" for test in tests), require])


def _in_words(record: Record, path: Path) -> str:
    of_which = f" for its {in_words(record.link.argument)}" if record.link.argument else ""
    return f"the {in_words(path)} that {record.link.tool} returned{of_which}"
