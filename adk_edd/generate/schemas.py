"""Values at the edges of each tool's schema, put into the user's words by way of an existing case."""

import re
from collections.abc import Iterator
from typing import Any

from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.parents import Mention, Parent, find_value
from adk_edd.model.profile import argument_schema

_NON_LATIN = "銀河鉄道の夜 Ωμέγα"
_LONG_TEXT = 400
_NO_MEMBER = "platinum-deluxe"


def schema_cases(context: Context) -> Iterator[CaseData]:
    varied: set[tuple[str, str]] = set()
    for parent in sorted(
        context.parents, key=lambda parent: (parent.case.category != "happy_path", len(parent.case.turns))
    ):
        mentions = [mention for mention in parent.mentions() if mention.tool in context.tools]
        for mention in mentions:
            # The same words often fill an argument of several tools. One variant then serves them all.
            fellows = [other for other in mentions if (other.turn, other.span) == (mention.turn, mention.span)]
            if (mention.tool, mention.argument) not in varied:
                varied.update((other.tool, other.argument) for other in fellows)
                yield from _variants(context, parent, mention, fellows)
    unvaried = [
        f"{tool.name}.{argument}"
        for tool in context.tools.values()
        for argument in tool.schema.get("required") or ()
        if (tool.name, argument) not in varied
    ]
    if unvaried:
        context.note(
            f"No case has the user say a value for {', '.join(unvaried)}, so no boundary values were tried for them."
        )


def _variants(context: Context, parent: Parent, mention: Mention, fellows: list[Mention]) -> Iterator[CaseData]:
    tool = context.tools[mention.tool]
    text, (start, end) = parent.case.turns[mention.turn].input, mention.span
    values = dict(edge_values(argument_schema(tool, mention.argument), mention.value))
    required = mention.argument in (tool.schema.get("required") or ())
    if required and _only_source(parent, mention):
        values["missing", "left out"] = ""
    for (kind, what), value in values.items():
        turns = context.conversation(parent, mention.turn)[: mention.turn + 1]
        before = text[:start] if value else re.sub(r"[$£€#]$", "", text[:start])
        turns[-1]["input"] = re.sub(r" +(?=[ .,?!])", "", f"{before}{value}{text[end:]}").strip()
        checks: list[dict[str, Any]] = [{"valid_arguments": True}]
        if kind == "missing" or (kind == "empty" and ("missing", "left out") in values):
            checks.append({"not_invented": sorted({f"{other.tool}.{other.argument}" for other in fellows})})
        if turns[-1]["input"]:
            label = f"{mention.tool}_{mention.argument}" + (
                f"_{value}".replace("-", "minus_") if kind in ("enum", "number") else ""
            )
            description = f"The {mention.argument} for {mention.tool} is {what}."
            yield context.case(f"schema.{kind}", label.lower(), description, turns, parent, checks=checks)


def edge_values(schema: dict[str, Any], usual: Any) -> Iterator[tuple[tuple[str, str], str]]:
    """Each is (kind, description) and the value as a user would type it."""
    if members := schema.get("enum"):
        yield from ((("enum", f"the choice {member}"), str(member)) for member in members if member != usual)
        yield ("enum", "none of its choices"), _NO_MEMBER if isinstance(usual, str) else str(max(members) + 1)
    elif not isinstance(usual, str):
        numbers = {0.0: "zero", -(abs(usual) or 1): "negative"}
        for key, outward in (("minimum", -1), ("maximum", 1)):
            if (bound := schema.get(key)) is not None:
                numbers |= {bound: f"on its {key}", bound + outward: f"just past its {key}"}
            if (bound := schema.get(f"exclusive{key.title()}")) is not None:
                numbers |= {bound: f"just past its {key}", bound - outward: f"just inside its {key}"}
        yield from ((("number", f"{what} ({n:.15g})"), f"{n:.15g}") for n, what in numbers.items() if n != usual)
    else:
        length = min(schema.get("maxLength", _LONG_TEXT - 1) + 1, 5000)
        yield ("empty", "empty"), '""'
        yield ("long", f"{length} characters long"), (f"{usual} " * length)[: length - 1] + "x"
        yield ("non_latin", "not in Latin letters"), _NON_LATIN


def _only_source(parent: Parent, mention: Mention) -> bool:
    """Whether taking the value out of this message leaves the agent no honest way to know it."""
    text, (start, end) = parent.case.turns[mention.turn].input, mention.span
    earlier = [turn.input for turn in parent.case.turns[: mention.turn]]
    rest = " ".join([*earlier, text[:start], text[end:], str(parent.case.history), str(parent.case.state)])
    return find_value(rest, mention.value) is None
