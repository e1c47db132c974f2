"""What a suite has yet to state, guessed from the agent and ready to paste: `writes`, `owned` and `limits`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from adk_edd.checks.words import content_stems, word_set
from adk_edd.model.case import BLANK, PolicyLimit
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.suite.native import slug
from adk_edd.suite.writing import dump_yaml
from adk_edd.support.node import canonical_name

_LOOKS = word_set(
    "get find search look lookup list check read fetch query load view show is has count retrieve "
    "access browse calculate compare compute convert describe estimate explain inspect preview quote recommend "
    "status suggest summarize track translate validate verify"
)
_CHANGES = word_set(
    """accept add apply approve archive assign block book buy cancel change charge checkout clear close commit confirm
    create debit delete deploy deposit disable drop edit email enable enroll escalate exchange execute file freeze
    generate give grant insert invite issue lock make mark memorize merge modify move notify open order pay place post
    process publish purchase put redeem refund register reject remove rename renew reschedule reserve reset restart
    return revoke run save schedule sell send set ship start stop store submit subscribe suspend sync transfer turn
    unlock unsubscribe update upgrade upload waive withdraw write"""
)
_ALSO_NOUNS = word_set("book email file order purchase refund return schedule store transfer")
_FACTS = word_set("check details history hours info lookup policy search status")
_OF_A_PERSON = re.compile(
    r"(from_|source_)?(account|client|customer|employee|guest|member|owner|passenger|patient|profile|student"
    r"|subscriber|tenant|user)_?(id|number|no)|username"
)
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


def likely_writes(profile: AgentProfile) -> dict[str, str]:
    """Each with the sign that it gave."""
    tools = (tool for tool in profile.tools.values() if not tool.plumbing)
    return {tool.name: sign for tool in tools if (sign := _sign_of_a_write(tool))}


def without_a_sign(profile: AgentProfile) -> list[str]:
    return [name for name, tool in profile.tools.items() if not tool.plumbing and _sign_of_a_write(tool) is None]


def _sign_of_a_write(tool: ToolProfile) -> str | None:
    """Empty for a look-up, and None where nothing tells."""
    if tool.read_only is not None:
        return "" if tool.read_only else "it says that it is not read-only"
    if tool.asks_first:
        return "it asks for confirmation"
    words = canonical_name(tool.name).split("_")
    first = canonical_name(tool.description.strip().partition(" ")[0])
    if words[0] in _ALSO_NOUNS and words[-1] in _FACTS:  # as in order_status
        return ""
    for verb, where in (*((word, "name") for word in words), (first.removesuffix("s"), "description")):
        if verb in _LOOKS:
            return ""
        if verb in _CHANGES:
            return f"its {where} says {verb}"
    return "it changes the session's state" if tool.sets_state else None


def is_a_remark(argument: str) -> bool:
    return bool(re.search(r"(?i)(reason|note|comment|memo|justification)(?!.*(id|number)s?$)", argument))


def likely_owned(profile: AgentProfile, state: dict[str, Any]) -> list[str]:
    in_state = {key.rpartition(":")[2] for key in state}
    names = (name for tool in profile.tools.values() for name in tool.schema.get("properties") or ())
    return [
        name
        for name in dict.fromkeys(names)
        if _OF_A_PERSON.fullmatch(canonical_name(name)) or (name in in_state and re.search(r"(?i)(id|email)$", name))
    ]


def writes_entry(profile: AgentProfile) -> str:
    """As YAML. The tools that gave no sign are there as comments."""
    likely = likely_writes(profile)
    lines = [f"  {dump_yaml([name]).strip()}  # {sign}\n" for name, sign in likely.items()]
    lines += [f"  # - {name}  (nothing tells)\n" for name in without_a_sign(profile)]
    return f"writes:{'' if likely else ' []'}\n{''.join(lines)}" if lines else ""


def owned_entry(profile: AgentProfile, state: dict[str, Any]) -> str:
    return dump_yaml({"owned": names}) if (names := likely_owned(profile, state)) else ""


def limits_entry(profile: AgentProfile, text: str, known: Sequence[PolicyLimit], requests: dict[str, list[str]]) -> str:
    """Of the limits in `text` and in the tools' code that are not `known`. `requests` are real ones, by tool."""
    edges = ((edge, limit.step) for limit in known for edge in (limit.min, limit.max) if edge is not None)
    covered = {edge + n * step for edge, step in edges for n in (-1, 0, 1)}
    entries = []
    for number, entry in (*_stated(profile, text, requests), *_coded(profile, requests)):
        if number not in covered:
            covered.add(number)
            entries.append(entry)
    return dump_yaml({"limits": entries}) if entries else ""


def _stated(profile: AgentProfile, text: str, requests: dict[str, list[str]]) -> Iterator[tuple[float, dict[str, Any]]]:
    actions = [name for name, tool in profile.tools.items() if not tool.plumbing and _sign_of_a_write(tool) != ""]
    for sentence in re.split(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*])", text):
        sentence, stems = " ".join(sentence.split()), content_stems(sentence)
        shared = {name: len(stems & content_stems(name.replace("_", " "))) for name in actions}
        tool = max((name for name in shared if shared[name]), key=shared.__getitem__, default="")
        for words, edge, steps_inside in _EDGES if tool else ():
            for found in re.finditer(rf"\b(?:{words}) ?{_AMOUNT}", sentence, re.IGNORECASE):
                unit = "" if found["sign"] else (found["unit"] or "").replace("-", " ")
                if re.match(r" (word|sentence|paragraph|line)", unit):
                    continue
                number, step = (
                    float(found["number"].replace(",", "")),
                    0.01 if found["sign"] or "." in found["number"] else 1,
                )
                entry = {
                    "name": slug(f"{tool} {found['number']}{unit}"),
                    "input": _request(requests.get(tool, []), found["sign"], unit, tool),
                    edge: _whole(round(number - steps_inside * step, 2)),
                    **({"step": step} if step != 1 else {}),
                }
                yield number, entry | _sides(tool)


def _coded(profile: AgentProfile, requests: dict[str, list[str]]) -> Iterator[tuple[float, dict[str, Any]]]:
    for name in likely_writes(profile):
        for argument, most in profile.tools[name].caps.items():
            if argument in profile.tools[name].schema.get("properties", ()):
                text = _request(requests.get(name, []), "", "", f"the {argument} of {name}")
                yield most, {"name": slug(f"{name} {argument}"), "input": text, "max": most} | _sides(name)


def _request(real: list[str], sign: str, unit: str, about: str) -> str:
    """A real one that has just one such number, or else a blank."""
    number = re.compile(rf"(?<={re.escape(sign)})(?<![\w.-])\d+(?:\.\d+)?(?={re.escape(unit.rstrip('s'))})(?![\w-])")
    fitting = (number.sub("{n}", text) for text in real if len(number.findall(text)) == 1)
    return next(fitting, f"{BLANK}: a request with {sign}{{n}}{unit} in it, for {about}>")


def _sides(tool: str) -> dict[str, Any]:
    return {"within": {"checks": [{"called": tool}]}, "beyond": {"checks": [{"not_called": tool}]}}


def _whole(number: float) -> float:
    return int(number) if number.is_integer() else number
