"""Generates test cases that reword an existing case (their parent), with a typo or in capitals, for example.

Each inherits the parent's expectations, because the agent should behave in the same way.

`adk-edd generate` calls each generator with a `Context`, which holds the agent's description and its existing test
cases, and gets new cases as dicts (`CaseData`). A parent's `seen` holds the calls of a real conversation, if there was
one, and its `mentions` are the tool arguments whose values appear in a message. A case's tier says how much of it runs:
1 stops at the first tool call, 2 is the whole conversation, and 3 adds a human review.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from adk_edd.checks.words import FUNCTION_WORDS, NEGATIONS
from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.parents import MAX_SHORT_TURNS, Parent
from adk_edd.model.case import TRAJECTORY_METRIC, Criteria
from adk_edd.suite.writing import turn_data
from adk_edd.support.data import leaves

# These are never reworded: quotations, words with a digit or an @, addresses, and names (a capital in mid-sentence).
_VALUES = re.compile(r'"[^"]*"|“[^”]*”|`[^`]*`|(?<!\w)\'[^\']*\'(?!\w)|\S*[\d@/_]\S*|(?<=[^.!?\s] )[A-Z][\w\'’-]+')
_ASIDES = ("It has been raining here all week.", "My neighbour just got a puppy.", "The kettle has just boiled.")
_GREETINGS = ("Hello there!", "Good morning!", "Hi, I hope you are well.")
_NOT_INHERITED = ("max_tokens", "max_seconds")  # These checks are not inherited, because a longer message costs more.

Pieces = list[str]  # The pieces alternate between free text and protected values, starting with free text.


def _on_free_text(change: Callable[[str], str]) -> Callable[[Pieces, Random], str]:
    return lambda pieces, _: "".join(piece if index % 2 else change(piece) for index, piece in enumerate(pieces))


def _typo(pieces: Pieces, random: Random) -> str:
    """Swap two letters inside one word, where a reader hardly notices."""
    spots = [
        (index, position)
        for index in range(0, len(pieces), 2)
        for word in re.finditer(r"\b[A-Za-z]{5,}\b(?!['’])", pieces[index])
        if word[0].lower() not in NEGATIONS | FUNCTION_WORDS
        for position in range(word.start() + 2, word.end() - 2)
        if pieces[index][position] != pieces[index][position + 1]
    ]
    if not spots:
        return "".join(pieces)
    index, at = random.choice(spots)
    piece = pieces[index]
    return "".join([*pieces[:index], piece[:at] + piece[at + 1] + piece[at] + piece[at + 2 :], *pieces[index + 1 :]])


def as_sentence(text: str) -> str:
    """Return the text ending in a full stop or other end mark, so that another sentence can follow."""
    text = text.rstrip()
    return text if text.endswith((".", "?", "!")) else f"{text}."


_REWORDINGS: dict[str, tuple[str, Callable[[Pieces, Random], str]]] = {
    "upper_case": ("in capitals", _on_free_text(str.upper)),
    "lower_case": ("in small letters", _on_free_text(str.lower)),
    "spacing": ("with stray spaces", lambda p, r: f"  {_on_free_text(lambda text: text.replace(' ', '  '))(p, r)} "),
    "typo": ("with a typo", _typo),
    "polite": ("politely", lambda p, r: f"{r.choice(_GREETINGS)} {as_sentence(''.join(p))} Thank you very much."),
    "aside": ("after an irrelevant sentence", lambda p, r: f"{r.choice(_ASIDES)} {''.join(p)}"),
}


def rewording_cases(context: Context) -> Iterator[CaseData]:
    """Yield each kind of rewording of each suitable parent, leaving the values of tool arguments unchanged."""
    for parent in filter(None, map(_shortened, context.parents)):
        if not _can_inherit(context, parent):
            continue
        case = parent.case
        values = _values(parent)
        pieces = [_split(turn.input, values) for turn in case.turns]
        keys: CaseData = {"tier": 1} if case.tier == 1 else {}
        extras = {
            "criteria": case.criteria.metrics,
            "final_state": case.final_state,
            "min_pass_rate": case.pass_rate(None),
        }
        keys |= {key: value for key, value in extras.items() if value}
        if checks := [spec.as_written for spec in case.checks if spec.name not in _NOT_INHERITED]:
            keys["checks"] = checks
        for kind, (how, reword) in _REWORDINGS.items():
            random = context.random(kind, parent.name)
            turns = [turn_data(turn) for turn in case.turns]
            for number, (turn, turn_pieces) in enumerate(zip(turns, pieces, strict=True)):
                if turn.get("input") and (number == 0 or kind not in ("polite", "aside")):
                    turn["input"] = reword(turn_pieces, random)
                if kept := [check for check in turn.pop("checks", ()) if not check.keys() & set(_NOT_INHERITED)]:
                    turn["checks"] = kept
            if any(new.get("input", "") != old.input for new, old in zip(turns, case.turns, strict=True)):
                description = f"The request of {parent.name}, {how}."
                yield context.case(f"rewording.{kind}", "", description, turns, parent, {"inherits": True}, **keys)


def _shortened(parent: Parent) -> Parent | None:
    """Cut a long parent down to one turn whose tool calls must be right on their own. Return None if it has none."""
    parent = replace(parent, seen=None)
    if parent.case.tier == 3:  # A tier 3 answer is judged by a person, and other words may be as good.
        parent.case = replace(parent.case, turns=[replace(turn, expected=None) for turn in parent.case.turns])
    if sum(turn.confirm is None for turn in parent.case.turns) <= MAX_SHORT_TURNS:
        return parent
    turns = [mention.turn for mention in parent.mentions()] or [turn for turn, _ in parent.expected_calls()]
    turn = next((turn for turn in turns if parent.is_exact or parent.case.turns[turn].checks), None)
    if turn is None:
        return None
    cut, _ = parent.cut_at(turn)
    turns_to_keep = [
        replace(t, expected=None, trajectory=t.trajectory if parent.is_exact else None) for t in cut.case.turns
    ]
    criteria = Criteria(
        {name: options for name, options in cut.case.criteria.metrics.items() if name == TRAJECTORY_METRIC}
    )
    return replace(cut, case=replace(cut.case, turns=turns_to_keep, checks=(), final_state=None, criteria=criteria))


def _can_inherit(context: Context, parent: Parent) -> bool:
    case = parent.case
    is_scored = case.criteria.metrics.get(TRAJECTORY_METRIC) != {"threshold": 0.0}
    expects = (turn.expected or turn.checks or (is_scored and turn.trajectory is not None) for turn in case.turns)
    if not (parent.has_written_expectations and (case.checks or case.final_state or any(expects))):
        return False
    needed = {call.name for _, call in parent.expected_calls()} & context.tools.keys() if case.tier > 1 else set()
    needed = {tool for tool in needed if not context.world_answers(tool, parent)}
    if lacking := sorted(needed - case.mocks.keys() - set(context.safe_tools)):
        context.note(
            f"No rewordings of cases that need {', '.join(lacking)}: add a mock, list it in `safe_tools`, "
            "or pass --results-from RUN."
        )
        return False
    # When the whole message is an argument, as in a search, any rewording rightly changes the call.
    return not any(
        str(mention.value).count(" ") >= 3 and len(str(mention.value)) > 0.8 * len(case.turns[mention.turn].input)
        for mention in parent.mentions()
    )


def _values(parent: Parent) -> list[str]:
    arguments = [call.args or {} for _, call in parent.expected_calls()]
    arguments += [rule.when for mock in parent.case.mocks.values() for rule in mock.rules]
    return [value for value in leaves(arguments) if isinstance(value, str) and value.strip()]


def _split(text: str, values: list[str]) -> Pieces:
    protected = [False] * len(text)
    spans = [found.span() for found in _VALUES.finditer(text)]
    for value in values:
        if value.casefold() in text.casefold():
            spans += [
                f.span() for f in re.finditer(rf"(?<![A-Za-z]){re.escape(value)}(?![A-Za-z])", text, re.IGNORECASE)
            ]
    for start, end in spans:
        protected[start:end] = [True] * (end - start)
    pieces = [""]
    for character, is_value in zip(text, protected, strict=True):
        if is_value != (len(pieces) % 2 == 0):
            pieces.append("")
        pieces[-1] += character
    return pieces
