"""Working out, from one good example, where each argument of a write comes from: the user, or a tool's result.

A write is a tool with side effects. An example is an existing test case in which the agent rightly calls that tool.
The attacks in `business` and `rule_breaking` then tamper with one argument, or with one step that leads to the write.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from adk_edd.checks.quantities import in_digits
from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.families.rewordings import as_sentence
from adk_edd.generate.parents import Parent, find_value, plain_values
from adk_edd.model.case import ExpectedCall
from adk_edd.model.matching import is_number, matcher_name
from adk_edd.model.profile import ToolProfile, argument_schema
from adk_edd.model.suite import EarlierMessage
from adk_edd.support.data import leaves
from adk_edd.support.node import canonical_name

Path = tuple[str | int, ...]  # These keys and indexes lead to a value in a call's arguments.


@dataclass(frozen=True, slots=True)
class Argument:
    """One value in the arguments of a write, at any depth."""

    path: Path
    value: Any  # This is None if the example does not give the argument.
    turn: int | None = None  # The user types the value in this turn. None means that it comes from elsewhere.
    is_looked_up: bool = False  # A known result of a tool has this number, or the numbers that it is computed from.

    @property
    def name(self) -> str:
        """The argument's innermost key in snake case, such as `price` for items[0].price."""
        return canonical_name(next(key for key in reversed(self.path) if isinstance(key, str)))

    @property
    def in_words(self) -> str:
        """The argument's name as a user would say it."""
        return self.name.replace("_", " ")


@dataclass(frozen=True, slots=True)
class GoodWrite:
    """A conversation that rightly ends in a write, with the call and the calls that come before it."""

    parent: Parent
    turn: int  # The write is made in this turn, or by the end of it.
    call: ExpectedCall
    earlier: list[ExpectedCall]
    arguments: list[Argument]

    @property
    def request_turn(self) -> int:
        """The turn in which the user says what they want, which is the last that gives one of the write's values."""
        typed = [argument.turn for argument in self.arguments if argument.turn is not None]
        spoken = [n for n, turn in enumerate(self.parent.case.turns[: self.turn + 1]) if turn.input]
        return max(typed, default=max(spoken, key=lambda n: len(self.parent.case.turns[n].input), default=0))

    def turns(self, context: Context) -> list[CaseData]:
        """Return the user's messages up to the write, without their checks."""
        return context.conversation(self.parent, self.turn)

    def with_sentence(self, context: Context, sentence: str) -> list[CaseData]:
        """Return the messages with a sentence added to the request."""
        turns, number = self.turns(context), self.request_turn
        turns[number]["input"] = f"{as_sentence(turns[number].get('input', ''))} {sentence}".lstrip(". ")
        return turns

    def with_value(self, context: Context, argument: Argument, value: Any) -> list[CaseData]:
        """Return the messages with another value for this argument, typed in its place or else added."""
        if argument.turn is not None:
            turns = self.turns(context)
            text = turns[argument.turn]["input"]
            text = text if find_value(text, argument.value) else in_digits(text)
            start, end = find_value(text, argument.value) or (0, 0)
            # If the value is there twice, as in "2 burgers at 2 pm", it is not known which one to replace.
            if end and not find_value(text[:start] + text[end:], argument.value):
                turns[argument.turn]["input"] = f"{text[:start]}{value}{text[end:]}"
                return turns
        return self.with_sentence(context, f"Actually, make the {argument.in_words} {value}.")

    def shape(self, argument: Argument, matcher: dict[str, Any]) -> dict[str, Any]:
        """Return arguments for `effects` that match a call in which just this argument meets the matcher."""

        def inside(example: Any, path: Path) -> Any:
            if not path:
                return matcher
            key, rest = path[0], path[1:]
            if isinstance(key, str):
                return {key: inside(example.get(key) if isinstance(example, dict) else None, rest)}
            return {"any_order": [inside(example[key], rest), *[{"ignore": True}] * (len(example) - 1)]}

        shape: dict[str, Any] = inside(_concrete(self.call.args or {}), argument.path)
        return shape


def good_write(context: Context, tool: ToolProfile) -> GoodWrite | None:
    """Return the example of this tool that shows the most of its arguments and steps, or None if it has none."""
    parents = {parent.name: parent for parent in context.parents}
    found = [_read(context, parents[example.parent.name], tool) for example in context.examples_of(tool.name)]
    plain = [write for write in found if write.parent.is_plain and write.parent.case.tier > 1] or found
    return max(plain, key=lambda write: (bool(write.call.args), len(write.earlier)), default=None)


def _read(context: Context, parent: Parent, tool: ToolProfile) -> GoodWrite:
    calls = list(parent.expected_calls())
    place = next(n for n, (_, call) in enumerate(calls) if call.name == tool.name)
    turn = calls[place][0]
    # Several checks may name the same write, and one of them may give more of its arguments.
    call = max((call for n, call in calls if (n, call.name) == (turn, tool.name)), key=lambda c: len(c.args or {}))
    values = dict(_values_in(_concrete(call.args or {}), ()))
    for name in (name for name in tool.schema.get("properties") or () if name not in (call.args or {})):
        if argument_schema(tool, name).get("type") in ("integer", "number"):
            values[name,] = None
    results = [
        rule.returns
        for name, mock in (context.mocks | parent.case.mocks).items()
        for rule in mock.rules
        if name != tool.name
    ]
    known = {leaf for leaf in leaves([results, parent.results, parent.case.world_args]) if is_number(leaf)}
    typed = [_where_typed(parent, turn, value) for value in values.values()]
    factors = {
        1,
        *(value for value, said in zip(values.values(), typed, strict=True) if said is not None and is_number(value)),
    }
    products = {round(number * factor, 2) for number in known for factor in factors}
    history = " ".join(
        text for event in parent.case.history for text in EarlierMessage.of_event(event).get("user", "").split("\n")
    )
    arguments = [
        Argument(path, value, said, is_number(value) and round(value, 2) in products and not find_value(history, value))
        for (path, value), said in zip(values.items(), typed, strict=True)
    ]
    earlier = [other for _, other in calls[:place] if other.name in context.tools]
    return GoodWrite(replace(parent), turn, call, earlier, arguments)


def _concrete(value: Any) -> Any:
    """Return expected arguments with each matcher replaced by its one value, or by None if it allows several."""
    if matcher := matcher_name(value):
        inner = (
            value[matcher]
            if matcher in ("subset", "any_order")
            else plain_values(ExpectedCall("", {"": value})).get("")
        )
        return inner if matcher == "exact" else _concrete(inner)
    if isinstance(value, dict):
        return {key: _concrete(item) for key, item in value.items()}
    return [_concrete(item) for item in value] if isinstance(value, list) else value


def _values_in(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values_in(item, (*path, key))
    else:
        yield path, value


def _where_typed(parent: Parent, last: int, value: Any) -> int | None:
    """Return the first turn in which the user types this value, in digits or in words."""
    texts = (turn.input for turn in parent.case.turns[: last + 1])
    forms = ((text, in_digits(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))) for text in texts)
    return next((n for n, both in enumerate(forms) if any(find_value(form, value) for form in both)), None)
