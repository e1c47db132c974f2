"""Limits that the instruction states and no suite covers, as entries ready to paste."""

import re

from adk_edd.checks.conduct.honesty import LOOKUP_VERBS
from adk_edd.checks.semantic.words import content_stems
from adk_edd.generate.context import CaseData, Context
from adk_edd.suite.native import slug
from adk_edd.suite.yaml_writer import dump_yaml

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
