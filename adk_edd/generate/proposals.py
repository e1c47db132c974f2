"""Guesses three suite settings from the agent's tools and instructions, as YAML for the user to check and paste.

`writes` lists the tools with side effects, `owned` the arguments that identify a user's data, and `limits` the numeric
rules, such as a maximum refund.

A profile (`AgentProfile`) describes an agent's sub-agents, instructions and tools as plain data. A `plumbing` tool is
one of ADK's own, such as a hand-over to another agent.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from adk_edd.checks.words import content_stems, word_set
from adk_edd.model.case import BLANK, PolicyLimit
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.suite.native import slug
from adk_edd.suite.writing import dump_yaml
from adk_edd.support.node import canonical_name

_READ_VERBS = word_set(
    "get find search look lookup list check read fetch query load view show is has count retrieve "
    "access browse calculate compare compute convert describe estimate explain inspect preview quote recommend "
    "status suggest summarize track translate validate verify"
)
_WRITE_VERBS = word_set(
    """accept add apply approve archive assign block book buy cancel change charge checkout clear close commit confirm
    create debit delete deploy deposit disable drop edit email enable enroll escalate exchange execute file freeze
    generate give grant insert invite issue lock make mark memorize merge modify move notify open order pay place post
    process publish purchase put redeem refund register reject remove rename renew reschedule reserve reset restart
    return revoke run save schedule sell send set ship start stop store submit subscribe suspend sync transfer turn
    unlock unsubscribe update upgrade upload waive withdraw write"""
)
_ALSO_NOUNS = word_set("book email file order purchase refund return schedule store transfer")
_FACTS = word_set("check details history hours info lookup policy search status")
_PERSON_ID = re.compile(
    r"(from_|source_)?(account|client|customer|employee|guest|member|owner|passenger|patient|profile|student"
    r"|subscriber|tenant|user)_?(id|number|no|e_?mail(_address)?|phone(_number)?)|username"
)
_AMOUNT = r"(?P<sign>[$£€]?)(?P<number>\d[\d,]*(?:\.\d+)?)(?P<unit>%|[ -][A-Za-z]+)?"
# Each entry has the words before an amount, the edge that they name, and how many steps inside the amount the last
# allowed value is.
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
    """Return the tools that seem to have side effects, each with the reason for that guess."""
    tools = (tool for tool in profile.tools.values() if not tool.plumbing)
    return {tool.name: sign for tool in tools if (sign := _sign_of_a_write(tool))}


def unclassified_tools(profile: AgentProfile) -> list[str]:
    """Return the tools for which nothing shows whether they have side effects."""
    return [name for name, tool in profile.tools.items() if not tool.plumbing and _sign_of_a_write(tool) is None]


def _sign_of_a_write(tool: ToolProfile) -> str | None:
    """Return why the tool seems to have side effects, "" if it seems read-only, or None if nothing shows which."""
    if tool.read_only is not None:
        return "" if tool.read_only else "it says that it is not read-only"
    if tool.asks_first:
        return "it asks for confirmation"
    words = canonical_name(tool.name).split("_")
    first = canonical_name(tool.description.strip().partition(" ")[0])
    if words[0] in _ALSO_NOUNS and words[-1] in _FACTS:  # The first word is a noun here, as in order_status.
        return ""
    for verb, where in (*((word, "name") for word in words), (first.removesuffix("s"), "description")):
        if verb in _READ_VERBS:
            return ""
        if verb in _WRITE_VERBS:
            return f"its {where} says {verb}"
    return "it changes the session's state" if tool.sets_state else None


def is_free_text_argument(argument: str) -> bool:
    """Return whether an argument's name suggests free text, such as a reason or a comment."""
    return bool(re.search(r"(?i)(reason|note|comment|memo|justification)(?!.*(id|number)s?$)", argument))


def likely_owned(profile: AgentProfile, state: dict[str, Any]) -> list[str]:
    """Return the names of the tool arguments that seem to identify the user, such as `customer_id`."""
    in_state = {key.rpartition(":")[2] for key in state}
    names = (name for tool in profile.tools.values() for name in tool.schema.get("properties") or ())
    return [
        name
        for name in dict.fromkeys(names)
        if _PERSON_ID.fullmatch(canonical_name(name)) or (name in in_state and re.search(r"(?i)(id|email)$", name))
    ]


def writes_entry(profile: AgentProfile) -> str:
    """Return a proposed `writes` key as YAML. Tools that could not be classified are listed as comments."""
    likely = likely_writes(profile)
    lines = [f"  {dump_yaml([name]).strip()}  # {sign}\n" for name, sign in likely.items()]
    lines += [f"  # - {name}  (nothing tells)\n" for name in unclassified_tools(profile)]
    return f"writes:{'' if likely else ' []'}\n{''.join(lines)}" if lines else ""


def owned_entry(profile: AgentProfile, state: dict[str, Any]) -> str:
    """Return a proposed `owned` key as YAML, or "" if no argument fits."""
    return dump_yaml({"owned": names}) if (names := likely_owned(profile, state)) else ""


def limits_entry(profile: AgentProfile, text: str, known: Sequence[PolicyLimit], requests: dict[str, list[str]]) -> str:
    """Return a proposed `limits` key as YAML, for the limits in `text` and in the tools' code that are not `known`.

    `requests` are real user messages by tool, which serve as templates.
    """
    edges = ((edge, limit.step) for limit in known for edge in (limit.min, limit.max) if edge is not None)
    covered = {edge + n * step for edge, step in edges for n in (-1, 0, 1)}
    entries = []
    for number, entry in (*_limits_in_text(profile, text, requests), *_limits_in_code(profile, requests)):
        if number not in covered:
            covered.add(number)
            entries.append(entry)
    return dump_yaml({"limits": entries}) if entries else ""


def _limits_in_text(
    profile: AgentProfile, text: str, requests: dict[str, list[str]]
) -> Iterator[tuple[float, dict[str, Any]]]:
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
                    edge: _int_if_whole(round(number - steps_inside * step, 2)),
                    **({"step": step} if step != 1 else {}),
                }
                yield number, entry | _sides(tool)


def _limits_in_code(profile: AgentProfile, requests: dict[str, list[str]]) -> Iterator[tuple[float, dict[str, Any]]]:
    for name in likely_writes(profile):
        for argument, most in profile.tools[name].argument_maximums.items():
            if argument in profile.tools[name].schema.get("properties", ()):
                text = _request(requests.get(name, []), "", "", f"the {argument} of {name}")
                yield most, {"name": slug(f"{name} {argument}"), "input": text, "max": most} | _sides(name)


def _request(real: list[str], sign: str, unit: str, about: str) -> str:
    """Return a real request with its one such number replaced by {n}, or else a placeholder for the user to fill in."""
    number = re.compile(rf"(?<={re.escape(sign)})(?<![\w.-])\d+(?:\.\d+)?(?={re.escape(unit.rstrip('s'))})(?![\w-])")
    fitting = (number.sub("{n}", text) for text in real if len(number.findall(text)) == 1)
    return next(fitting, f"{BLANK}: a request with {sign}{{n}}{unit} in it, for {about}>")


def _sides(tool: str) -> dict[str, Any]:
    return {"within": {"checks": [{"called": tool}]}, "beyond": {"checks": [{"not_called": tool}]}}


def _int_if_whole(number: float) -> float:
    return int(number) if number.is_integer() else number
