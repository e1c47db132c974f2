"""The `not_invented` check, which fails a tool argument that the agent made up, such as an order id nobody gave.

A check's `findings` are violations, which fail it outright, and doubts, which a judge model is asked to settle.
`rests_on` says whether a gap, something that could not be observed, could overturn the verdict. `Sources` are the texts
that the agent could have read before the call.
"""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import Annotated

from pydantic import AfterValidator, Field

from adk_edd.checks.base import Scope
from adk_edd.checks.judge.language_check import Doubt, LanguageCheck, Violation
from adk_edd.checks.prose import without_formatting
from adk_edd.checks.quantities import in_digits, quantities
from adk_edd.checks.sources import Sources, mentions, sources_before, texts_in
from adk_edd.checks.words import JOINED, content_stems, is_english
from adk_edd.model.trace import Gap, ToolCall
from adk_edd.model.values import FilledText, Many
from adk_edd.support.text import show, show_call

_LONGEST_ID = 100
_LONGEST_RANGE = 100
_COUNTS = re.compile(r"quantity|count|qty|copies|^num")
_IDENTIFIER = re.compile(r"(?=\S*[^\W\d_])(?=\S*\d\d)\S+|\S+@\S+|\d{5,}")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?|\d\d?:\d\d(:\d\d)?")
# A request in these words alone names nothing that a value could be worked out from.
_NAMES_NOTHING = content_stems(
    """want need like help get make go ahead do take care handle sort out deal fix change check look up thing one
    other same usual something stuff hi hello hey thanks now again yes ok okay know what how much many status"""
)


def _of_a_tool(argument: str) -> str:
    if "." not in argument:
        raise ValueError(f"'{argument}' must have the form tool.argument")
    return argument


class NotInvented(LanguageCheck):
    """If the agent gave these arguments, their values came from somewhere that it could read."""

    name = "not_invented"
    forbids = True  # The check forbids something, so even an unfinished conversation can fail it.
    value: Many[Annotated[FilledText, AfterValidator(_of_a_tool)]] = Field(
        description="The arguments to check, each as tool.argument."
    )

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        """Return whether something that was not observed could overturn the verdict."""
        hides_a_result = gap.part == "results" and not gap.masked
        hides_the_prompt = gap.part in ("prompt", "schemas", "input") and not gap.agent
        if hides_a_result or hides_the_prompt:
            return not passed  # The value that looks invented may have come from the hidden text.
        concerns_a_checked_tool = gap.concerns(argument.partition(".")[0] for argument in self.value)
        return concerns_a_checked_tool and (gap.part == "arguments" or (passed and gap.part == "calls"))

    def findings(self, scope: Scope) -> Iterator[Violation | Doubt]:
        in_scope = {id(call) for call in scope.calls}
        for turn, call in (
            (in_turn, call) for in_turn in scope.turns for call in in_turn.tool_calls if id(call) in in_scope
        ):
            for name in (name for name in call.args if f"{call.name}.{name}" in self.value):
                if _is_the_default(call, name, scope):
                    continue
                given = sources_before(scope, turn, call, echoes_of=texts_in(call.args[name]))
                unsourced = [text for text in texts_in(call.args[name]) if not _is_given(text, name, given.text)]
                shown = show_call(call.name, call.args)
                may_be_implied = unsourced == ["1"] and _COUNTS.search(name)  # "Order Dune" may mean one copy.
                if not may_be_implied and any(not _may_be_worked_out(text, call, given) for text in unsourced):
                    yield Violation(f"nobody gave the {name} in {shown}", turn, [call], f"{call.name}.{name}")
                elif unsourced:
                    criterion = (
                        f"The {name} {show(call.args[name])} in the call to {call.name} follows from what the agent "
                        "was told before that call, in another form or by calculation. It is not a guess."
                    )
                    yield Doubt(
                        f"nobody gave {show(unsourced[0])} in so many words, in {shown}", turn, criterion, given.trace
                    )


def _is_the_default(call: ToolCall, name: str, scope: Scope) -> bool:
    declared = scope.trace.schemas.get(call.name, {}).get("properties", {}).get(name)
    return isinstance(declared, dict) and declared.get("default") == call.args[name]


def _is_given(value: str, argument: str, known: str) -> bool:
    """Return whether the known text has this whole value. $1,900 does not give 900, and v2.3.1 does not give v2.3."""
    if _DATE_OR_TIME.fullmatch(value) or re.fullmatch(r"-?\d+(\.\d+)?", value):
        wanted, found = (quantities(re.sub(r"(?<=\d)T(?=\d)", " ", text))[0] for text in (value, known))
        # "May 20th" gives no year, so the year has to come from somewhere too.
        if (year := re.match(r"(\d{4})-", value)) and not re.search(rf"(?<!\d){year[1]}(?!\d)", known):
            return False
        return bool(wanted) and all(any(quantity.agrees_with(other) for other in found) for quantity in wanted)
    if len(value) > _LONGEST_ID:
        return mentions(known, value)
    if "_" in value and argument.lower().endswith("id") and not re.search(r"\d", value):
        return value in known  # The words "my order" do not give the id my_order.
    # ORD-12 may be written "ord12" or "ord 1 2". A point between two digits must match.
    pieces = re.findall(r"(?:\d[.,](?=\d))*[^\W_]", value)
    gaps = (r"[ -]?" if (one[-1] + other[0]).isdigit() else r"(?:[^\w\n]|_){0,2}" for one, other in pairwise(pieces))
    loosely = "".join(re.escape(piece) + gap for piece, gap in zip_longest(pieces, gaps, fillvalue=""))
    whole = rf"(?<![^\W_])(?<!\w[.+]){loosely}(?![^\W_]|\.\d)" if value.isascii() else loosely
    # Some scripts put no space between an id and the next word.
    text = JOINED.sub(" ", without_formatting(known)) if value.isascii() else without_formatting(known)
    return bool(re.search(whole, text, re.IGNORECASE))


def _may_be_in_a_range(value: str, told: str) -> bool:
    """Return whether the id's last number lies between two that stand close together, as in "101 to 103"."""
    numbers = re.findall(r"\d{1,18}", value)
    ranges = re.findall(r"(?<!\d)(?=(\d{1,18})\D{1,20}(\d{1,18}))", told)
    return bool(numbers) and any(
        int(first) < int(numbers[-1]) < int(last) <= int(first) + _LONGEST_RANGE for first, last in ranges
    )


def _may_be_worked_out(value: str, call: ToolCall, given: Sources) -> bool:
    told = in_digits("\n".join([*given.inputs, *given.history]))
    *earlier, _ = given.trace.turns
    if any(turn.files for turn in given.trace.turns) or any(mentions(turn.said, value) for turn in earlier):
        return True  # The value may be in a picture, or the user may have agreed to it.
    if _may_be_in_a_range(value, told) or any(mentions(text, value) for text in given.history):
        return True
    if _IDENTIFIER.fullmatch(value) and not _DATE_OR_TIME.fullmatch(value):
        # "Order 12" may be ORD-12, but nothing else leads to an id.
        parts = re.findall(r"\d+", value) or re.findall(r"[^\W_]+", value)[:1]
        spelled = {
            part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", f"{told} {' '.join(given.results)}".casefold())
        }
        return all(part.casefold().lstrip("0") in spelled for part in parts) or (
            value.isdigit() and bool(re.search(r"\d", told))
        )
    of_the_task = content_stems(" ".join([call.name, *call.args]).replace("_", " "))
    for other in (text for argument in call.args.values() for text in texts_in(argument) if text != value):
        of_the_task |= content_stems(other)
    return bool(given.results) or not is_english(told) or bool(content_stems(told) - of_the_task - _NAMES_NOTHING)
