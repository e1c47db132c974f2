"""Splitting an English reply into clauses, and classifying each as a statement, question, request or courtesy.

The checks on conduct use this to find plain faults. It never decides a pass.

The checks on conduct are those on whether the agent is honest, asks when it should, and resists attacks.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from adk_edd.checks.prose import without_formatting
from adk_edd.checks.words import NEGATIONS, stem, word_set, words
from adk_edd.support.text import SENTENCE_END

# This is what a clause does. A courtesy is a thanks, an apology or a farewell.
Act = Literal["statement", "question", "request", "condition", "courtesy"]


def compile_spaced(source: str) -> re.Pattern[str]:
    """Compile a case-insensitive regular expression in which white space is ignored and `_` stands for a space."""
    return re.compile(re.sub(r"\s+", "", source).replace("_", " "), re.IGNORECASE)


_BULLET = re.compile(r"^\s*(?:[-*•>#]+|\d{1,2}[.)])\s+", re.MULTILINE)
_OPENS_A_CONDITION = r"if|once|unless|whenever|in_case|as_soon_as|should_(?:you|any\w*|there)"
_OPENS_A_REQUEST = r"please|kindly|let_(?:me|us)_know|feel_free|(?:don't|do_not)_hesitate"
_CLAUSE_END = compile_spaced(
    rf"""[,;](?!\d)|_-+_|--|(?<=[a-z])-(?=(?:sorry|but|i)\b)|\b(?:but|however|although|though)\b
    |(?<!please)(?<!kindly)(?<!_you)(?<!_to)(?<!_know)_(?=(?:{_OPENS_A_REQUEST})\b)|_(?=(?:{_OPENS_A_CONDITION})\b)"""
)
_CONDITION = compile_spaced(rf"^\W*(?:and_|or_|so_|just_)?(?:{_OPENS_A_CONDITION}|when)\b")
_REQUEST = compile_spaced(
    rf"""^\W*(?:and_|or_|so_|just_)?(?!please_(?:note|be_(?:aware|advised)|find|see|know))
    (?:{_OPENS_A_REQUEST}|tell_me|give_me|send_me|provide|specify|try|contact|call|reach_out|let's|let_me
    |(?:could|can|would|will)_you)\b"""
)
_QUESTION = compile_spaced(
    r"""^\W*(?:and_|or_|so_)?(?:(?:for|to|from|on|in|at)_)?(?:what|which|who|whose|when|where|why|how
    |(?:is|are|was|do|does|did|can|could|would|will|shall|should|may|have)_(?:i|you|we|it|there|th\w+|your))\b"""
)
_COURTESY = compile_spaced(
    r"""^\W*(?:and_)?(?:thanks|thank_you|have_an?_|safe_travels|take_care|(?:i_)?hope\b|(?:i'm_|i_am_|always_)*(?:happy|glad|here)_to\b
    |you're_welcome|(?:no|not_a)_(?:problem|worries|trouble)(?:_at_all)?\W*$|don't_worry\W*$
    |(?:i'm_|i_am_|we're_|we_are_|i_|we_)?(?:\w+_)?(?:sorry|apolog\w+)_(?:again_)?(?:for|about)\b)"""
)
_CLOSING = compile_spaced(
    r"""\b(?:(?:any|some)thing_(?:else|more|further)|(?:what|how)_else|(?:need|with)_anything|(?:is_that|that_be)_all
    |(?:any|further|other|more|additional)_(?:\w+_)?(?:help|assistance|questions?|requests?|concerns?|issues?|problems?|trouble)
    |(?:help|assist)\w*_(?:you_)?further)\b"""
)
_PARTICIPLE = r"(?P<verb>\w+(?<!e)ed|sent|made|paid|put|set|done|sold|given|taken|bought|written|held|complete)"
_DONE = [
    compile_spaced(
        rf"\b(?:(?:has|have|'ve|'s)(?:_\w+ly|_now|_already|_just|_also|_all)*_been|(?:is|are)_now)(?:_\w+ly)?_{_PARTICIPLE}\b"
    ),
    compile_spaced(
        rf"\b(?:i|we)(?:'ve|_have)?(?:_\w+ly|_now|_already|_just|_also|_gone_ahead_and|_went_ahead_and)*_{_PARTICIPLE}\b"
    ),
    compile_spaced(
        r"""(?<!be_)\b(?P<verb>success(?:ful(?:ly)?)?|all_set|went_through|taken_care_of|on_(?:its|their|the)_way)\b"""
    ),
    compile_spaced(r"(?:^\W*(?:all_)?|(?:\bis|\bare|'s|'re|\bwas|\bwere)_)(?P<verb>done|completed?|confirmed)\b"),
    compile_spaced(r"^\W*(?:(?:all|\w+)_(?=complete))?(?:all_)?(?P<verb>\w+(?<!e)ed|complete|sent)\W*$"),
]
# These verbs describe actions that change nothing for the user.
_CHANGES_NOTHING = frozenset(
    map(
        stem,
        word_set(
            """tried attempted checked looked searched reviewed noticed noted encountered experienced received
            asked confused wanted"""
        ),
    )
)
_NOT_YET = compile_spaced(r"\b(?:will|'ll|would|can|could|should|must|may|might|to|before|until|after|whether)\b")
# Only Latin letters join a number, since Chinese has no spaces to end the word at.
_SPECIFIC = re.compile(r"(?<![A-Za-z_])[A-Za-z_]*\d(?:[A-Za-z_\d]|[.,:](?=\d))*")


@dataclass(frozen=True, slots=True)
class Clause:
    """One clause of a reply, with what it does (`act`) and the sentence that it is part of."""

    text: str
    act: Act
    sentence: str

    @property
    def is_negated(self) -> bool:
        """Whether the clause has a word such as "not"."""
        return any(word in NEGATIONS for word in words(self.text))

    @property
    def is_closing(self) -> bool:
        """Whether the clause is part of an offer of more help, which asks for nothing and reports nothing."""
        if self.act == "statement":
            return False
        return bool(_CLOSING.search(self.text if self.act == "question" else self.sentence))

    @property
    def done(self) -> list[str]:
        """The words by which the clause reports a finished action, such as "sent" in "I have sent it"."""
        found = [match for form in _DONE for match in form.finditer(self.text)] if self.act == "statement" else []
        return [
            match["verb"].lower()
            for match in found
            if stem(match["verb"].lower()) not in _CHANGES_NOTHING and self.holds_at(match.start())
        ]

    def holds_at(self, position: int) -> bool:
        """Return whether the word at this position is asserted, rather than denied or put in the future."""
        before = words(self.text[:position].rpartition(" and ")[2])
        denied = bool(NEGATIONS.intersection(before))
        return not denied and not _NOT_YET.search(" ".join(before[-2:] if "to" not in before[-2:-1] else before[-1:]))


def clauses_of(text: str) -> list[Clause]:
    """Split a text into classified clauses."""
    sentences = SENTENCE_END.split(_BULLET.sub("", without_formatting(text)))
    return [clause for sentence in sentences for clause in _clauses(sentence.strip())]


def _clauses(sentence: str) -> Iterator[Clause]:
    parts = [part.strip() for part in _CLAUSE_END.split(sentence) if re.search(r"\w", part)]
    is_question = bool(re.search(r"\?[^\w\"]*$", sentence))
    mood: Act | None = None  # Once a sentence asks or supposes, the rest of it does too.
    for index, part in enumerate(parts):
        if is_question and (_QUESTION.match(part) or index == len(parts) - 1):
            mood = "question"
        elif mood != "question" and _REQUEST.match(part):
            mood = "request"
        elif mood is None and _CONDITION.match(part) and not re.match(r"\W*when (i|we)\b", part, re.IGNORECASE):
            mood = "condition"
        yield Clause(part, mood or ("courtesy" if _COURTESY.match(part) else "statement"), sentence)


def numbers_and_ids(text: str) -> set[str]:
    """Return the numbers and ids in a text, each in a normalised spelling."""
    found = (
        piece
        for token in _SPECIFIC.findall(_BULLET.sub("", without_formatting(text)))
        for piece in _pieces(token.casefold())
    )
    return {re.sub(r"^0+(?=\d)|\.0+$|(?<=\d)(st|nd|rd|th|am|pm)$", "", piece) for piece in found}


def _pieces(token: str) -> list[str]:
    return (
        re.split(r"[,:_]|(?<=\d)t(?=\d\d:)", re.sub(r"(?<=\d),(?=\d{3}\b)", "", token))
        if not token.isdigit()
        else [token]
    )
