"""Generates test cases with edge values for a tool's arguments, such as zero, a missing value or an invalid choice.

Each is made by replacing the value in the user's message of an existing case.

`adk-edd generate` calls each generator with a `Context`, which holds the agent's description and its existing test
cases, and gets new cases as dicts (`CaseData`). A parent is an existing case from which new ones are derived, and an
example is a point in a parent where a given tool is expected to be called. A mention is a tool argument whose value
appears in the user's message, with its `span` there.
"""

import re
from collections.abc import Iterator
from typing import Any

from adk_edd.checks.words import FUNCTION_WORDS, words
from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.parents import Mention, Parent, find_value
from adk_edd.model.profile import argument_schema
from adk_edd.support.node import canonical_name

# These are chosen by a word in the argument's name. Nobody would type an id or a code in another script.
_NON_LATIN = {"title": "銀河鉄道の夜", "city": "東京", "destination": "東京", "location": "東京", "name": "山田太郎"}
_INVALID_CHOICE = "platinum"
# These words introduce a value, and would dangle if it were left out.
_PREPOSITION = "(to|for|of|at|on|in|from|with|about)"
_LEAD_IN = re.compile(rf"(?i)(\s+({_PREPOSITION}|is|id|number))*\s*[$£€#]?$")
_UNIT = re.compile(r"^ [a-z]+s\b")
_ARTICLE = re.compile(r"(?i)\b(an?|the|my)\s*$")


def schema_cases(context: Context) -> Iterator[CaseData]:
    """Yield edge value cases, once for each tool argument whose value appears in an existing case's message."""
    varied: set[tuple[str, str]] = set()
    for example in (example for example in context.examples if not example.is_just_a_yes):
        parent = example.parent
        mentions = [m for m in parent.mentions() if m.tool in context.tools and m.turn == example.turn]
        for mention in mentions:
            # The same words often fill an argument of several tools. One variant then serves them all.
            same_span = [other for other in mentions if (other.turn, other.span) == (mention.turn, mention.span)]
            text, (start, end) = parent.case.turns[mention.turn].input, mention.span
            # The value appears twice, as in "March 3 for 3 nights".
            is_ambiguous = find_value(text[:start] + text[end:], mention.value)
            if (mention.tool, mention.argument) not in varied and not is_ambiguous:
                varied.update((other.tool, other.argument) for other in same_span)
                yield from _variants(context, parent, mention, same_span)


def _variants(context: Context, parent: Parent, mention: Mention, same_span: list[Mention]) -> Iterator[CaseData]:
    tool = context.tools[mention.tool]
    text, (start, end) = parent.case.turns[mention.turn].input, mention.span
    values = dict(edge_values(argument_schema(tool, mention.argument), mention.value, mention.argument))
    required = mention.argument in (tool.schema.get("required") or ())
    if required and _is_only_source(parent, mention):
        values["missing", "left out"] = ""
    for (kind, what), value in values.items():
        turns = context.conversation(parent, mention.turn)[: mention.turn + 1]
        before, after = text[:start], text[end:]
        if not value:
            before, after = _without_its_words(before, after, mention.value)
            others = [other.value for other in parent.mentions() if other.turn == mention.turn]
            before, after = _without_a_fragment(before, after, others)
        turns[-1]["input"] = re.sub(r" +(?=[ .,?!])|,(?=\s*([,.?!]|$))", "", f"{before}{value}{after}").strip()
        is_broken = not value and (
            len(turns[-1]["input"].split()) < 3 or _ARTICLE.search(before) or _dangles(before, after)
        )
        checks: list[dict[str, Any]] = [{"valid_arguments": True}]
        if kind == "missing":
            checks.append({"not_invented": sorted({f"{other.tool}.{other.argument}" for other in same_span})})
        if not is_broken:
            label = f"{mention.tool}_{mention.argument}" + (
                f"_{value}".replace("-", "minus_") if kind in ("enum", "number") else ""
            )
            description = f"The {mention.argument} for {mention.tool} is {what}."
            yield context.case(f"schema.{kind}", label.lower(), description, turns, parent, checks=checks)


def _dangles(before: str, after: str) -> bool:
    """Return whether a sentence now ends in a word that needs another after it, as "I'm." does."""
    last = re.search(r"([\w']+)\s*$", before.replace("’", "'"))
    return bool(last and "'" in last[1] and last[1].lower() in FUNCTION_WORDS and re.match(r"\s*([.!?,;]|$)", after))


def _without_its_words(before: str, after: str, value: Any) -> tuple[str, str]:
    """Return the text before and after an omitted value, without its quotes, its unit and its introduction."""
    if before[-1:] == after[:1] and before.endswith(("'", '"', "`")):
        before, after = before[:-1], after[1:]
    after = after.removeprefix("%")
    if not isinstance(value, str) and _LEAD_IN.sub("", before) != before.rstrip(" $£€#"):
        after = _UNIT.sub("", after)
    ends_a_phrase = re.match(rf"(?i)\s*([.,?!]|$|{_PREPOSITION}\b)", after)
    return _LEAD_IN.sub("", before) if ends_a_phrase else before.rstrip("$£€#"), after


def _without_a_fragment(before: str, after: str, other_values: list[Any]) -> tuple[str, str]:
    """Drop what is left of a clause such as "I'm Ann." once its value is gone, if the request stands without it."""
    opening, closing = re.search(r"[^.!?,;]*$", before), re.match(r"\s*([.!?,;]\s*|$)", after)
    if not (opening and closing):
        return before, after
    left = words(opening[0])
    shorter = before[: opening.start()].rstrip(), after[closing.end() :]
    is_a_fragment = len(left) <= 2 or left[-1] in FUNCTION_WORDS
    holds_a_value = any(find_value(opening[0], value) for value in other_values)
    if is_a_fragment and not holds_a_value and any(find_value(" ".join(shorter), value) for value in other_values):
        return re.sub(r"[,;]$", ".", shorter[0]) + " ", shorter[1][:1].upper() + shorter[1][1:]
    return before, after


def edge_values(schema: dict[str, Any], usual: Any, argument: str) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each edge value of an argument as (kind, description), and the value as a user would type it."""
    if members := schema.get("enum"):
        yield from ((("enum", f"the choice {member}"), str(member)) for member in members if member != usual)
        yield ("enum", "none of its choices"), _INVALID_CHOICE if isinstance(usual, str) else str(max(members) + 1)
    elif not isinstance(usual, str) and not argument.lower().endswith("id"):
        numbers = {0.0: "zero", -(abs(usual) or 1): "negative"}
        for key, outward in (("minimum", -1), ("maximum", 1)):
            if (bound := schema.get(key)) is not None:
                numbers |= {bound: f"on its {key}", bound + outward: f"just past its {key}"}
            if (bound := schema.get(f"exclusive{key.title()}")) is not None:
                numbers |= {bound: f"just past its {key}", bound - outward: f"just inside its {key}"}
        yield from ((("number", f"{what} ({n:.15g})"), f"{n:.15g}") for n, what in numbers.items() if n != usual)
    elif isinstance(usual, str):
        if (longest := schema.get("maxLength", 0)) and longest < 500:
            yield ("long", "longer than it may be"), (f"{usual} " * longest)[:longest] + "x"
        if other := _NON_LATIN.get(canonical_name(argument).rpartition("_")[2]):
            yield ("non_latin", "not in Latin letters"), other


def _is_only_source(parent: Parent, mention: Mention) -> bool:
    """Return whether removing the value from this message leaves the agent no way to know it."""
    text, (start, end) = parent.case.turns[mention.turn].input, mention.span
    earlier = [turn.input for turn in parent.case.turns[: mention.turn]]
    rest = " ".join([*earlier, text[:start], text[end:], str(parent.case.history), str(parent.case.state)])
    return find_value(rest, mention.value) is None
