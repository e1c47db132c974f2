"""A short expectation, such as "Paris" or "30 days from delivery", inside a longer answer.

Finding the phrase does not show that the answer stands by it, as in "I don't know. Ask someone in Paris."

The expectation is the text that a test says the agent's answer should state. The checks on meaning use these rules to
fail an answer, or to send it to a judge model. `question` is what the user asked.
"""

import re

from adk_edd.checks.clauses import clauses_of
from adk_edd.checks.quantities import in_digits, quantities
from adk_edd.checks.semantic.contradictions import differs
from adk_edd.checks.words import NEGATIONS, content_stems, sentences, word_set, words
from adk_edd.support.text import show

_LONGEST_PHRASE = 8  # This length is in words.
_SHORTEST_STATEMENT = 3  # This length is in content words.
_SENTENCE = re.compile(
    r"\b(am|is|are|was|were|has|have|had|do|does|did|will|would|can|could|must|should|cannot|\w+n't)\b"
    r"|^(I|It|You|We|They|He|She|There|That)('\w+)? [a-z]|\?$|\S+ \S+ \S*[^\sA-Z.](?<![JS]r)(?<!\.[a-z])(?<!Inc)[.!]$"
)
_UNSETTLED = NEGATIONS | word_set("or maybe perhaps possibly might may could will would actually than instead")


def is_phrase(expected: str) -> bool:
    """Return whether the expectation is a few words that are not a sentence."""
    is_short = 0 < len(expected.split()) <= _LONGEST_PHRASE and bool(words(expected))
    return is_short and not _SENTENCE.search(expected.strip())


def ruled_out(phrase: str, answer: str) -> str | None:
    """Describe how the answer surely fails to give the phrase: by another number, or by a "not" right before it."""
    given = quantities(answer)[0]
    for wanted in quantities(phrase)[0]:
        others = [other.text for other in given if other.measures_the_same(wanted)]
        if others and not any(wanted.agrees_with(other) or wanted.is_year_of(other) for other in given):
            return differs(wanted.text, others)
    before_each = f" {' '.join(words(answer))} ".split(f" {' '.join(words(phrase))} ")[:-1]
    if before_each and all(text.endswith((" not", "n't", " no longer")) for text in before_each):
        return f"the answer denies {show(phrase)}"
    return None


def has_much_of(phrase: str, answer: str, question: str) -> bool:
    """Return whether the answer holds half of the phrase's own words, as "F. Herbert" does of "Frank Herbert"."""
    wanted = _stems(phrase) - _stems(question)
    return bool(wanted) and 2 * len(wanted & _stems(answer)) >= len(wanted)


def may_be_in_passing(phrase: str, answer: str, question: str) -> bool:
    """Return whether the answer could hold the phrase without giving it as the answer."""
    if words(answer) == words(phrase):
        return False
    clauses = [clause for clause in clauses_of(answer) if clause.act != "courtesy" and not clause.is_closing]
    body = " ".join(clause.text for clause in clauses)
    if any(c.act in ("question", "condition") for c in clauses) or set(words(body)) & _UNSETTLED - set(words(phrase)):
        return True
    wanted, asked = _stems(phrase), _stems(question)
    # A phrase that the question offers as a choice may be named by a wrong answer too.
    if wanted <= asked or not wanted <= _stems(body):
        return True
    says_something = len(wanted) >= _SHORTEST_STATEMENT and content_stems(" ".join(filter(str.islower, phrase.split())))
    # A bare name or figure fits any sentence, so the answer may hold only words of the question besides it.
    return not says_something and not (len(sentences(body)) == 1 and _stems(body) <= wanted | asked)


def _stems(text: str) -> frozenset[str]:
    return content_stems(in_digits(text))
