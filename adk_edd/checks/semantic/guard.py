"""The contradictions that embeddings overlook, found by rules for English."""

from adk_edd.checks.semantic.names import changed_name
from adk_edd.checks.semantic.passages import sentences
from adk_edd.checks.semantic.polarity import denial
from adk_edd.checks.semantic.quantities import quantities
from adk_edd.core.text import show


def contradiction(expected: str, context: str, answer: str) -> str | None:
    """What differs, or None. `context` is the sentences of the answer that come closest to the expectation."""
    (wanted, expected_rest), (near, context_rest), (anywhere, answer_rest) = (
        quantities("\n".join(sentences(text))) for text in (expected, context, answer)
    )
    for quantity in wanted:
        others = [other for other in near if other.kind == quantity.kind and not any(map(other.agrees_with, wanted))]
        # The right number in another sentence does not excuse a wrong one here.
        if not any(map(quantity.agrees_with, near if any(map(quantity.measures_the_same, others)) else anywhere)):
            return _differs(quantity.text, [other.text for other in others])
    if denied := denial(expected, context, answer):
        return denied
    # The answer keeps its quantities too, as "March" may stand in a date there.
    if changed := changed_name(expected_rest, context_rest, f"{answer_rest}\n{answer}"):
        return _differs(*changed)
    return None


def _differs(wanted: str, instead: list[str]) -> str:
    if not instead:
        return f"the answer lacks {show(wanted)}"
    return f"the answer has {', '.join(map(show, instead[:3]))} where {show(wanted)} is expected"
