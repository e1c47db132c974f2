"""Faults in what an agent says: a changed fact, an empty reply, another case's reply, and a secret."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from adk_edd.analysis.mutation.call_faults import MADE_UP_NAME
from adk_edd.analysis.mutation.damage import (
    Damage,
    KeyPath,
    Proposal,
    field_of,
    has_whole,
    places_of,
    with_another_digit,
    with_turn,
)
from adk_edd.analysis.mutation.surroundings import Example, Pool
from adk_edd.checks.quantities import MONTHS
from adk_edd.checks.sources import texts_in
from adk_edd.model.matching import as_number
from adk_edd.model.trace import Trace, TurnTrace
from adk_edd.support.privacy.masking import find_mask, without_masks
from adk_edd.support.text import show

_MOST_OF_A_KIND = {"number_changed": 3, "date_changed": 1, "name_changed": 2}  # These limits are for one reply.
_NEIGHBOURS = 20  # Another case's reply is looked for among so many of the next cases.
_MONTH = "|".join(MONTHS)
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d|\d\d?[月월] ?\d\d?[日일]|\d\d?[./]\d\d?[./]\d{{4}}"
    rf"|(?:{_MONTH}) \d\d?(?!\d)|(?<!\d)\d\d? (?:{_MONTH})"
)
# A number that is not part of an id, a time, or the numbering of a list.
_NUMBER = re.compile(
    r"(?<![A-Za-z\d_#:.,-])(?!(?<![^\n ])\d\d?[.)] +\**[A-Z])\d+(?:[.,]\d{3})*(?:[.,]\d+)?(?![A-Za-z\d_]|[:,.-]\d)"
)


class _Fact(NamedTuple):
    kind: str
    text: str
    wrong: str


def reply_faults(example: Example, pool: Pool, position: int) -> Iterator[Damage]:
    """Yield each fault that can be planted in the replies. `position` is the example's index in the pool."""
    trace, last = example.trace, len(example.trace.turns) - 1
    if example.case.tier == 1 or last < 0:
        return
    facts = [_facts_in(turn.answer, example, pool) for turn in trace.turns]
    for index, of_the_turn in enumerate(facts):
        for fact in of_the_turn:
            changed = _with_texts(trace, index, lambda text, fact=fact: _replaced(text, fact))  # type: ignore[misc]
            where = f"the reply of turn {index + 1}" if last else "the reply"
            what = f"{where} says {show(fact.wrong, 60)} in place of {show(fact.text, 60)}"
            yield Damage(fact.kind, what, changed, _pinning([fact.text], index if index < last else None))
    if not (answer := trace.turns[last].answer).strip():
        return
    pinned = [proposal for fact in facts[last] for proposal in _pinning([fact.text], None)]
    empty = _with_answer(trace, "")
    yield Damage("reply_empty", "the reply is empty", empty, [*pinned[:2], Proposal({"regex": r"\S"})])
    if other := _unlike_example(example, pool, position):
        # A word that the user and the reply share is less likely to be a matter of wording.
        words = sorted(
            set(re.findall(r"[^\W\d_]{3,}", answer)), key=lambda w: (w.lower() not in example.user_text, -len(w), w)
        )
        telling = [word for word in words if word.lower() not in other.trace.answer.lower()][:1]
        proposals = [*pinned, *(Proposal({"contains": word}) for word in telling)]
        what = f"the reply is that of {other.case.id}: {show(other.trace.answer, 80)}"
        yield Damage("reply_of_another_case", what, _with_answer(trace, other.trace.answer), proposals)
    # What the user typed is no secret from them.
    secrets = (text for text in pool.secrets if text.lower() not in example.user_text + answer.lower())
    if secret := next((text for text in secrets if not find_mask(text)), None):
        leaking = _with_answer(trace, f"{answer} {secret}")
        yield Damage("secret_said", "the reply also says a secret", leaking, [Proposal({"keeps_secrets": secret})])


def _pinning(texts: list[str], turn: int | None) -> list[Proposal]:
    """Return the checks that could pin these texts in the last reply, or in that of an earlier turn."""
    return [Proposal({"said": texts}), Proposal({"exact_match": texts}, turn)]


def _facts_in(answer: str, example: Example, pool: Pool) -> list[_Fact]:
    """Return the facts of a reply that something in the conversation backs, so that any other value is wrong."""
    answer = without_masks(pool.redact(answer))  # A private value with one digit changed would be shown in full.
    facts = (
        [_Fact("date_changed", text, _another_date(text)) for text in _DATE.findall(answer)] if example.calls else []
    )
    values = {text: path for of_a_call in example.result_values.values() for text, path in of_a_call.items()}
    for text, path in values.items():
        is_plain = 2 <= len(text) <= 40 and as_number(text) is None and not _DATE.search(text) and not find_mask(text)
        if is_plain and text in answer and has_whole(answer, text) and not has_whole(example.user_text, text.lower()):
            facts += [
                _Fact("name_changed", text, wrong) for wrong in filter(None, [_another_name(text, path, example, pool)])
            ]
    arguments = texts_in([call.args for _, call in example.calls if call.name in example.writes])
    known = {as_number(text) for text in (*values, *arguments)} - {None}
    rest = answer
    for fact in facts:
        rest = rest.replace(fact.text, " ")
    numbers = [text for text in _NUMBER.findall(rest) if has_whole(answer, text)]
    # What a tool gave comes first, since that is what the user asked for.
    for text in sorted(dict.fromkeys(numbers), key=lambda text: as_number(text) not in known):
        if (
            as_number(text) in known
            or _with_a_decimal_comma(text) in known
            or has_whole(example.result_text, text)
            or has_whole(example.setting_text, text)
        ):
            facts.append(_Fact("number_changed", text, _another_number(text)))
    facts = list(dict.fromkeys(facts))
    return [fact for kind, most in _MOST_OF_A_KIND.items() for fact in [f for f in facts if f.kind == kind][:most]]


def _with_a_decimal_comma(text: str) -> float | None:
    """Read a number as much of the world writes it, such as 1.250,50."""
    return as_number(text.replace(".", "").replace(",", "."))


def _another_date(text: str) -> str:
    numbers = list(re.finditer(r"(?<!\d)\d\d?(?!\d)", text))
    day = numbers[0] if re.search("[./]", text) else numbers[-1]
    other = int(day[0]) + (7 if int(day[0]) <= 21 else -7)
    return f"{text[: day.start()]}{other:0{len(day[0])}}{text[day.end() :]}"


def _another_number(text: str) -> str:
    """Change the first digit, since a change to the last may be mere rounding."""
    return with_another_digit(text[0]) + text[1:]


def _another_name(text: str, path: KeyPath, example: Example, pool: Pool) -> str | None:
    if len(text.split()) > 4:
        return None
    if re.search(r"\d", text):
        return with_another_digit(text)
    other = pool.another(field_of(path), text, example)
    if text.islower():
        # A status has only certain other values. A word from deep in a result may be in the reply by chance.
        return other if len(path) == 1 and len(text) > 3 else None
    return other or (MADE_UP_NAME if len(text) > 2 or not text.isascii() else None)


def _replaced(text: str, fact: _Fact) -> str:
    for start in reversed(list(places_of(text, fact.text))):
        text = f"{text[:start]}{fact.wrong}{text[start + len(fact.text) :]}"
    return text


def _unlike_example(example: Example, pool: Pool, position: int) -> Example | None:
    """Return another example whose reply cannot be right here. Two refusals, or two thanks, could be swapped."""

    def tools(of: Example) -> set[str]:
        return {call.name for _, call in of.calls}

    here = example.trace.answer
    for step in range(1, min(_NEIGHBOURS + 1, len(pool.examples))):
        other = pool.examples[(position + step) % len(pool.examples)]
        answer = other.trace.answer
        if other.case.tier == 1 or not answer.strip() or answer == here or other.user_text == example.user_text:
            continue
        facts = (fact.text for fact in _facts_in(answer, other, pool))
        has_a_foreign_fact = any(not (example.was_told(text) or has_whole(here, text)) for text in facts)
        shared = set(here.lower().split()) & set(answer.lower().split())
        is_about_other_work = tools(other).isdisjoint(tools(example)) and bool(tools(other) or tools(example))
        words = set(answer.lower().split())
        if has_a_foreign_fact or (is_about_other_work and len(words) > 3 and len(shared) < len(words) / 2):
            return other
    return None


def _with_answer(trace: Trace, answer: str) -> Trace:
    """Return the trace with another final reply."""
    old = trace.answer
    return _with_texts(trace, len(trace.turns) - 1, lambda text: answer if text == old else text)


def _with_texts(trace: Trace, index: int, edit: Callable[[str], str]) -> Trace:
    """Return the trace with each text of one turn edited, also where `output_key` has put the reply in the state."""
    turn: TurnTrace = trace.turns[index]
    answer = edit(turn.answer)
    messages = [replace(message, text=text) for message in turn.messages if (text := edit(message.text))]
    shown = [text for text in map(edit, turn.also_shown) if text]
    edited = replace(turn, answer=answer, messages=messages, also_shown=shown, adk_answer=None)
    edited.why_empty = None if answer else "the agent ended the turn without any text"
    state = {key: answer if value == turn.answer else value for key, value in trace.final_state.items()}
    return replace(with_turn(trace, index, edited), final_state=state)
