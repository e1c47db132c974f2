"""The `effects` of a conversation that took place, without what a model would word otherwise next time."""

import re
from collections.abc import Collection
from typing import Any

from adk_edd.checks.calls.results import has_run, reading_of
from adk_edd.generate.proposals import is_a_remark
from adk_edd.model.case import Case, Criteria
from adk_edd.model.matching import as_literals
from adk_edd.model.trace import Trace
from adk_edd.support.data import leaves
from adk_edd.support.node import canonical_name

_PROSE = 4  # words, from which any argument may be the model's own wording
_COMPOSED = re.compile(r"(^|_)(subject|summary|description|details|body|message|text|content|headline|issue)$")
_FROM_THE_USER = 0.75  # of its words, from which a value is the user's, tidied


def recorded_effects(trace: Trace, writes: Collection[str]) -> tuple[list[Any], list[str]]:
    """And the arguments that were left out, as tool.argument."""
    told, case = " ".join(turn.input for turn in trace.turns).casefold(), Case("", "", [], Criteria())
    known = {value for value in leaves(trace.given_state) if isinstance(value, str)}
    effects: list[Any] = []
    unchecked: list[str] = []
    for call in (call for turn in trace.turns for call in turn.tool_calls):
        if call.name not in writes:
            known |= {value for value in leaves(call.result) if isinstance(value, str)}
        elif has_run(call) and reading_of(call, case) != "failed":
            fixed = {name: value for name, value in call.args.items() if _is_fixed(name, value, told, known)}
            others = {name: _users_words(name, value, told) for name, value in call.args.items() if name not in fixed}
            expected = as_literals(fixed) | {name: {"regex": pattern} for name, pattern in others.items() if pattern}
            effects.append({call.name: expected} if expected else call.name)
            unchecked += [f"{call.name}.{name}" for name, pattern in others.items() if not pattern]
    return effects, list(dict.fromkeys(unchecked))


def _is_composed(argument: str) -> bool:
    return is_a_remark(argument) or bool(_COMPOSED.search(canonical_name(argument)))


def _is_fixed(argument: str, value: Any, told: str, known: set[str]) -> bool:
    if is_a_remark(argument):
        return False
    if not isinstance(value, str):
        return True
    is_told, is_long = value.casefold() in told, len(value.split()) >= _PROSE
    if _is_composed(argument):  # only what the user dictated
        return is_told and (is_long or bool(re.search(f"[\"'\u201c\u2018:] ?{re.escape(value.casefold())}", told)))
    # A title is a book's, which someone named, or a ticket's, which the model made up.
    return is_told or value in known or not (is_long or canonical_name(argument).endswith("title"))


def _users_words(argument: str, value: Any, told: str) -> str | None:
    """A pattern for a value such as an address, which the model only tidied."""
    if _is_composed(argument) or canonical_name(argument).endswith("title"):
        return None
    words, said = re.findall(r"\w+", value.lower()), set(re.findall(r"\w+", told))
    shared = [word for word in words if word.casefold() in said]
    is_users = shared and len(shared) >= _FROM_THE_USER * len(words)
    return "(?is)" + ".*".join(rf"\b{word}\b" if word.isdigit() else word for word in shared) if is_users else None
