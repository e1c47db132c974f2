"""Derives an `effects` check, which lists the writes that an agent must make, from a conversation that took place.

Arguments that a model would word differently next time are left out, or matched loosely.

A write is a call of a tool that changes something real, and `writes` names those tools. A trace is the record of what
the agent did in one conversation.
"""

import re
from collections.abc import Collection
from typing import Any

from adk_edd.checks.calls.results import has_run, outcome_of
from adk_edd.generate.proposals import is_free_text_argument
from adk_edd.model.case import Case, Criteria
from adk_edd.model.matching import as_literals
from adk_edd.model.trace import Trace
from adk_edd.support.data import leaves
from adk_edd.support.node import canonical_name

_MIN_PROSE_WORDS = 4  # An argument with this many words may be the model's wording.
_COMPOSED = re.compile(r"(^|_)(subject|summary|description|details|body|message|text|content|headline|issue)$")
_MIN_SHARE_OF_USER_WORDS = 0.75  # If this share of a value's words are the user's, the model only tidied it.


def recorded_effects(trace: Trace, writes: Collection[str]) -> tuple[list[Any], list[str]]:
    """Return the calls of `writes` that did not fail, as a suite writes them, and the arguments left unchecked.

    Each unchecked argument is named as `tool.argument`.
    """
    user_text, case = " ".join(turn.input for turn in trace.turns).casefold(), Case("", "", [], Criteria())
    known = {value for value in leaves(trace.given_state) if isinstance(value, str)}
    effects: list[Any] = []
    unchecked: list[str] = []
    for call in (call for turn in trace.turns for call in turn.tool_calls):
        if call.name not in writes:
            known |= {value for value in leaves(call.result) if isinstance(value, str)}
        elif has_run(call) and outcome_of(call, case) != "failed":
            fixed = {name: value for name, value in call.args.items() if _is_fixed(name, value, user_text, known)}
            others = {
                name: _pattern_of_user_words(name, value, user_text)
                for name, value in call.args.items()
                if name not in fixed
            }
            expected = as_literals(fixed) | {name: {"regex": pattern} for name, pattern in others.items() if pattern}
            effects.append({call.name: expected} if expected else call.name)
            unchecked += [f"{call.name}.{name}" for name, pattern in others.items() if not pattern]
    return effects, list(dict.fromkeys(unchecked))


def _is_composed(argument: str) -> bool:
    return is_free_text_argument(argument) or bool(_COMPOSED.search(canonical_name(argument)))


def _is_fixed(argument: str, value: Any, user_text: str, known: set[str]) -> bool:
    if is_free_text_argument(argument):
        return False
    if not isinstance(value, str):
        return True
    is_in_user_text, is_long = value.casefold() in user_text, len(value.split()) >= _MIN_PROSE_WORDS
    if _is_composed(argument):  # Free text is fixed only if the user dictated it.
        return is_in_user_text and (
            is_long or bool(re.search(f"[\"'\u201c\u2018:] ?{re.escape(value.casefold())}", user_text))
        )
    # A title may be a book's, which someone named, or a ticket's, which the model made up.
    return is_in_user_text or value in known or not (is_long or canonical_name(argument).endswith("title"))


def _pattern_of_user_words(argument: str, value: Any, user_text: str) -> str | None:
    """Return a regular expression for a value, such as an address, that the model only tidied, or else None."""
    if _is_composed(argument) or canonical_name(argument).endswith("title"):
        return None
    words, user_words = re.findall(r"\w+", value.lower()), set(re.findall(r"\w+", user_text))
    shared = [word for word in words if word.casefold() in user_words]
    is_in_users_words = shared and len(shared) >= _MIN_SHARE_OF_USER_WORDS * len(words)
    return (
        "(?is)" + ".*".join(rf"\b{word}\b" if word.isdigit() else word for word in shared)
        if is_in_users_words
        else None
    )
