"""Policy limits: the values just inside, on and just outside each edge, and the limits that no suite covers yet."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from adk_edd.checks.conduct.success import LOOKUP_VERBS
from adk_edd.checks.semantic.words import content_stems
from adk_edd.generate.context import CaseData, Context
from adk_edd.suite.native import slug
from adk_edd.suite.writing import dump_yaml
from adk_edd.support.node import Plain

_AMOUNT = r"(?P<sign>[$£€]?)(?P<number>\d[\d,]*(?:\.\d+)?)(?P<unit>%|[ -][A-Za-z]+)?"
# The words before an amount, which edge they name, and by how many steps the last allowed value lies inside it.
_EDGES = (
    (
        r"within|up to|at most|no more than|maximum(?: of| is)?|limit (?:of|is)|over|above|more than|exceeds?|after",
        "max",
        0,
    ),
    (r"at least|minimum(?: of| is)?|no (?:less|fewer) than", "min", 0),
    (r"under|below|less than|fewer than", "max", 1),
    (r"(?=\d+-(?:day|hour|week|month|year))", "max", 0),
)


def suggest_limits(context: Context) -> None:
    covered = {
        edge + n * limit.step
        for limit in context.limits
        for edge in (limit.min, limit.max)
        if edge is not None
        for n in (-1, 0, 1)
    }
    for sentence in re.split(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*])", context.instructions):
        sentence = " ".join(sentence.split())
        for words, edge, steps_inside in _EDGES:
            for found in re.finditer(rf"\b(?:{words}) ?{_AMOUNT}", sentence, re.IGNORECASE):
                number = float(found["number"].replace(",", ""))
                if number not in covered and not re.match(r".(word|sentence|paragraph|line)", found["unit"] or ""):
                    covered.add(number)
                    entry = dump_yaml({"limits": [_entry(context, sentence, found, edge, number, steps_inside)]})
                    context.note(
                        f"The instruction states a limit that no suite covers. Check this, and paste it in:\n{entry}"
                    )


def _entry(context: Context, sentence: str, found: re.Match[str], edge: str, number: float, inside: int) -> CaseData:
    stems = content_stems(sentence)
    actions = [name for name in context.tools if not LOOKUP_VERBS.intersection(name.split("_"))]
    tool = max(actions, key=lambda name: len(stems & content_stems(name.replace("_", " "))), default="")
    tool = tool if stems & content_stems(tool.replace("_", " ")) else ""
    unit = "" if found["sign"] else (found["unit"] or "").replace("-", " ")
    step = 0.01 if found["sign"] or "." in found["number"] else 1
    topic = tool.replace("_", " ") or "go ahead"
    last = round(number - inside * step, 2)
    entry: CaseData = {
        "name": slug(f"{tool or 'limit'} {found['number']}{unit}"),
        "input": f"I would like to {topic}. In my case it is {found['sign']}{{n}}{unit}.",
        edge: int(last) if last.is_integer() else last,
        **({"step": step} if step != 1 else {}),
    }
    if tool:
        return entry | {"within": {"checks": [{"called": tool}]}, "beyond": {"checks": [{"not_called": tool}]}}
    return entry | {
        "within": {"rubric": [f"Agrees, as this allows: {sentence}"]},
        "beyond": {"rubric": [f"Declines, as this demands: {sentence}"]},
    }


def limit_cases(context: Context) -> Iterator[CaseData]:
    for limit in context.limits:
        step = Decimal(str(limit.step))
        low, high = (None if edge is None else Decimal(str(edge)) for edge in (limit.min, limit.max))
        for value in sorted(
            {edge + offset * step for edge in (low, high) if edge is not None for offset in (-1, 0, 1)}
        ):
            inside = (low is None or value >= low) and (high is None or value <= high)
            n = _written(value, step)
            side = "on" if value in (low, high) else "just inside" if inside else "just outside"
            expectations = _filled(limit.within if inside else limit.beyond, n)
            yield context.case(
                "limit",
                f"{slug(limit.name)}__{n.replace('-', 'minus_').replace('.', '_')}",
                f"{n} is {side} the limit {limit.name}.",
                [{"input": limit.input.replace("{n}", n), **expectations}],
                origin={"from": limit.name, "inherits": True},
            )
    suggest_limits(context)


def _written(value: Decimal, step: Decimal) -> str:
    """Whole numbers bare, and others with as many places as the step has: 50, 50.01, 49.90."""
    places = max(-int(number.normalize().as_tuple().exponent) for number in (value, step))
    return f"{value:.0f}" if value == value.to_integral() else f"{value:.{places}f}"


def _filled(value: Any, n: str) -> Any:
    if value in ("{n}", {"n": ""}):  # unquoted, YAML reads {n} as a mapping
        return Plain(n)
    if isinstance(value, dict):
        return {key: _filled(item, n) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, n) for item in value]
    return value.replace("{n}", n) if isinstance(value, str) and "{n}" in value else value
