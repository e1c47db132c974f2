"""Spotting answers that use an expectation's words without asserting it, as "I cannot confirm that it shipped" does.

The local similarity models miss these, so each sign here sends the answer to the judge. None decides a verdict.

The expectation is the text that a test says the agent's answer should state. The judge is a language model that reads
the answer.
"""

import re
from itertools import pairwise

from adk_edd.checks.clauses import clauses_of
from adk_edd.checks.quantities import quantities
from adk_edd.checks.words import FUNCTION_WORDS, content_stems, stem, word_set, words

_MODAL = re.compile(r"\b(?:will|would|shall|should|may|might|could|going to)\b|'ll\b")
_PAST = re.compile(r"\b(?:was|were|(?:has|have|had)(?: \w+)? (?:been|\w+ed))\b")
_HOW_OFTEN = word_set("once twice thrice")


def may_not_assert(expected: str, answer: str) -> bool:
    """Return whether every clause that comes closest to the expectation may be saying something else with its words."""
    wanted = content_stems(expected)
    clauses = clauses_of(answer)
    shared = [len(wanted & content_stems(clause.text)) for clause in clauses]
    most = max(shared, default=0)
    closest = [clause for clause, count in zip(clauses, shared, strict=True) if count == most]
    if not most or words(expected) == words(answer):
        return False
    is_a_plain_statement = all(clause.act == "statement" for clause in clauses_of(expected))
    return all(
        (is_a_plain_statement and clause.act in ("condition", "question"))
        or _is_embedded(expected, clause.text, clause.sentence)
        or _differs_in_time(expected, clause.text, clause.sentence)
        for clause in closest
    )


def _is_embedded(expected: str, clause: str, sentence: str) -> bool:
    """Return whether more words lead up to the expectation than a paraphrase needs, as "I cannot confirm that" do."""
    wanted = {stem(word) for word in words(expected) if word not in FUNCTION_WORDS}
    for part in re.split(r"[:!] | and ", clause):
        stems = [stem(word) for word in words(part) if word not in FUNCTION_WORDS]
        if (start := next((n for n, word in enumerate(stems) if word in wanted), None)) is not None:
            # A paraphrase may take two words for one, as "sent out" for "shipped".
            return start > 2 * len(wanted - set(map(stem, words(sentence))))
    return False


def _differs_in_time(expected: str, clause: str, sentence: str) -> bool:
    """Return whether one text tells of the past and the other of what may come, or they differ in how often."""
    is_to_come = [bool(_MODAL.search(text)) for text in (expected, clause)]
    is_past = [bool(_PAST.search(text)) for text in (expected, clause)]
    differs_in_tense = is_to_come[0] != is_to_come[1] and is_past[0] != is_past[1]
    return differs_in_tense or not _HOW_OFTEN.intersection(words(expected)) <= set(words(sentence))


def has_another_link(phrase: str, answer: str) -> bool:
    """Return whether a word of meaning replaces one that links the phrase, as "before" may replace "from"."""
    ours, theirs = words(phrase), words(answer)
    said = set(pairwise(theirs))
    for before, link in pairwise(ours[:-1]):
        following = {second for first, second in said if first == before}
        if (
            link in FUNCTION_WORDS
            and link not in theirs
            and following
            and following.isdisjoint({*FUNCTION_WORDS, *ours})
        ):
            return True
    return False


def has_it_in_other_units(expected: str, answer: str) -> bool:
    """Return whether the answer has every expected quantity, and one in other units, as 48 hours for 2 days."""
    given = quantities(answer)[0]
    matches = [(wanted, [other for other in given if wanted.agrees_with(other)]) for wanted in quantities(expected)[0]]
    is_converted = any(all(wanted.values[0] != other.values[0] for other in same) for wanted, same in matches)
    return is_converted and all(same for _, same in matches)
