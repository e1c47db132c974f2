"""Builds the starter test cases for an agent that has none: one for each tool and sub-agent.

An input that only a person can write is left as a placeholder. No new cases are derived from a starter case until the
user has edited it.

A profile (`AgentProfile`) describes an agent's sub-agents, instructions and tools as plain data. A `plumbing` tool is
one of ADK's own, and a route says which agent hands a request to a sub-agent. A tier 1 case stops at the first tool
call, and a tier 2 case runs in full.
"""

import re
from collections.abc import Iterator
from typing import Any

from adk_edd.migrations.suites import first_starter_input, is_first_greeting
from adk_edd.model.case import BLANK, HANDOVER, Case
from adk_edd.model.profile import AgentProfile, Route, ToolProfile
from adk_edd.support.text import SENTENCE_END

_STATE_KEY = re.compile(r"\{+\s*((?:app:|user:|temp:)?[^\W\d]\w*)\s*\}+")
_SECTION = re.compile(r"(?i)^\s*(args|arguments|parameters|returns|raises|examples?):|^\s*:param", re.MULTILINE)
# Where routing has a condition, no request that is made from the topic alone is sure to meet it.
_CONDITION = re.compile(
    r"(?i)\b(first|before|after|unless|until|but|not|cannot|never|only|twice|other|else|except|end|now|used to)\b|n't\b"
)
_GREETING = "Hello!"
# These patterns match how an agent's description begins, and give the way a user would ask for the same thing.
_SUBJECT = r"(?:(?:an?|the|this|our) )?(?:[\w-]+ ){0,3}?(?:agent|assistant|specialist|expert|team|desk|helper)"
_WHO = rf"(?:{_SUBJECT} (?:that |who |which |is )?)?"
_ASKING = (
    (
        rf"{_WHO}(?:answers? (?:\w+ )?questions (?:about|on|regarding)|knows about) (.+)",
        "I have a question about {}.",
    ),
    (
        rf"{_WHO}(?:handles?|deals? with|(?:helps?|assists?) (?:\w+ )?with"
        r"|responsible for|speciali[sz]\w+ in|takes? care of) (?:all |any )?(.+)",
        "I need help with {}.",
    ),
    (rf"{_SUBJECT} for (.+)", "I need help with {}."),
    (
        rf"{_WHO}([a-z]{{3,}}[^su\W]s (?!and |or |agent|specialist|team|desk)\w.+)",
        "I need someone who {}.",
    ),
    (r"([\w-]+(?: [\w-]+)?) (?:agent|specialist|expert|team|desk)", "I need help with {}."),
    (
        r"(?!an? |the |this |you )((?:[\w-]+,? ){0,5}[\w-]+ (?:questions|issues|problems|requests))",
        "I need help with {}.",
    ),
    (r"([\w-]+(?:, [\w-]+)*,? (?:and|or) [\w-]+)", "I need help with {}."),
)


def state_keys(profile: AgentProfile) -> list[str]:
    """Return the state keys that the instructions use as {placeholders}. ADK raises if the state lacks one."""
    texts = (profile.global_instruction, *profile.instructions.values())
    return list(dict.fromkeys(key for text in texts for key in _STATE_KEY.findall(text or "")))


def starter_cases(profile: AgentProfile) -> Iterator[dict[str, Any]]:
    """Yield the starter cases for an agent, as the data of a YAML suite."""
    cases = [_tool_case(tool, profile) for tool in profile.tools.values() if not tool.plumbing]
    for name, route in profile.routes.items():
        if route.router == profile.root or name not in profile.tools:
            cases.append(_routing_case(name, route, profile))
    yield from cases
    if (schema := profile.output_schemas.get(profile.answerer)) is not None:
        # The answer must match the schema whatever the user says.
        yield {"id": "answers_in_its_schema", "input": _GREETING, "checks": [{"json_schema": schema or True}]}
    elif not cases:
        # Nothing is known of a right answer, and a check that any answer passes would make the suite green.
        checks = [{"said": f"{BLANK}: a fact that the answer must have>"}]
        yield {"id": "answers_a_question", "input": f"{BLANK}: a question that a user would ask>", "checks": checks}


def _tool_case(tool: ToolProfile, profile: AgentProfile) -> dict[str, Any]:
    summary = " ".join(_SECTION.split(tool.description)[0].strip().split("\n\n")[0].split())
    return {
        "id": f"calls_{tool.name}",
        **({"description": summary} if summary else {}),
        # A sub-agent's tool may not be the first call, and tier 1 stops at the first.
        "tier": 1 if tool.agent == profile.root else 2,
        "input": f"{BLANK}: a request that needs {tool.name}>",
        "checks": [{"called": tool.name}],
    }


def _routing_case(name: str, route: Route, profile: AgentProfile) -> dict[str, Any]:
    # If the routing agent has a tool, it may rightly call that before handing over.
    is_first = route.by_handover and route.router == profile.root
    is_first = is_first and not any(tool.agent == profile.root for tool in profile.tools.values())
    request = _request_for(name, route, profile) if name not in profile.tools else None
    return {
        "id": f"routes_to_{name}",
        **({"description": " ".join(route.description.split())} if route.description else {}),
        "tier": 1 if is_first else 2,
        "input": request or f"{BLANK}: a request that is for {name}>",
        "checks": [{"called": {HANDOVER: {"agent_name": name}}} if is_first else {"path": [name]}],
    }


def _request_for(name: str, route: Route, profile: AgentProfile) -> str | None:
    rules = [line for line in SENTENCE_END.split(profile.instructions.get(route.router) or "") if name in line]
    if _CONDITION.search(" ".join([route.description, *rules])):
        return None
    rule = (
        rf"(?i)\b(?:asks?|questions?) about ([^.\n]+?),? (?:transfer|route|delegate|hand)[^.\n]*\b{re.escape(name)}\b"
    )
    if found := re.search(rule, profile.instructions.get(route.router) or ""):
        return f"I have a question about {re.split(',| or ', found[1])[-1].strip() or found[1]}."
    sentence = re.split(r"(?<=\w)\.(?:\s|$)", " ".join(route.description.split()))[0]
    if len(sentence.split()) > 16 or re.search(r"(?i)\b(user|customer)s?\b(?! with)", sentence):
        return None
    for pattern, request in _ASKING:
        if found := re.fullmatch(pattern, sentence, re.IGNORECASE):
            topic = found[1]
            return request.format(topic if topic[:2].isupper() else topic[0].lower() + topic[1:])
    return None


def is_unedited(case: Case, profile: AgentProfile) -> bool:
    """Return whether this is a starter case whose input the user has not changed."""
    if len(case.turns) != 1 or not case.id.startswith(("calls_", "routes_to_", "answers_")):
        return False
    if is_first_greeting(case):
        return True
    if tool := profile.tools.get(case.id.removeprefix("calls_")):
        return case.turns[0].input == first_starter_input(tool)
    return any(
        (starter["id"], starter["input"]) == (case.id, case.turns[0].input) for starter in starter_cases(profile)
    )
