"""An answer beside its question and its expectation, as both checks of meaning read it."""

from dataclasses import dataclass
from typing import Self

from adk_edd.checks.semantic import guard, stance
from adk_edd.checks.semantic.phrases import Mention, changed_number, is_phrase, mentions
from adk_edd.checks.semantic.question import question_in, without_echo
from adk_edd.checks.semantic.words import Passage, as_prose, content_stems, is_english
from adk_edd.support.text import show


@dataclass(frozen=True, slots=True)
class Reply:
    expected: str
    answer: str  # empty if it only repeats the question
    question: str
    is_short: bool
    items: list[list[Mention]]  # where the answer has each item of a short expectation; empty unless it has them all

    @classmethod
    def of(cls, expected: str, answer: str, message: str, *, keep_echo: bool = False) -> Self:
        expected, answer, question = as_prose(expected), as_prose(answer), question_in(message)
        if not (keep_echo or expected.endswith("?")):
            answer = without_echo(answer, question)
        is_short = is_phrase(expected) and is_english(answer)
        return cls(expected, answer, question, is_short, mentions(expected, answer, question) if is_short else [])

    @property
    def wording(self) -> str:
        """The short expectation in the answer's own words."""
        texts = [found[0].text for found in self.items]
        return self.expected if len(texts) > 1 and all(text in self.expected for text in texts) else " and ".join(texts)

    def objection(self) -> str | None:
        """What rules out a short expectation, whatever a model makes of it."""
        if not self.items and (changed := changed_number(self.expected, self.answer, self.question)):
            return guard.differs(*changed)
        return stance.objection(self.expected, self.items, self.answer, self.question)

    def contradiction(self, closest: Passage) -> str | None:
        """The guard's verdict, given the part of the answer that comes closest to the expectation."""
        if self.is_short and self.items:
            return self.objection()
        if differs := guard.contradiction(self.expected, closest.context, self.answer):
            return differs
        if self.is_short:
            asked = content_stems(self.question)
            if frozenset() < content_stems(closest.text) <= asked and not content_stems(self.expected) <= asked:
                return f"{show(closest.text)} only repeats the question"
            return self.objection()
        return None
