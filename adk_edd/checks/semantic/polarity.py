"""Whether an answer denies what an expectation affirms, or the other way round."""

import re
from dataclasses import dataclass

from adk_edd.checks.semantic.passages import sentences
from adk_edd.checks.semantic.words import NEGATIONS, content_stems, stem, words
from adk_edd.core.text import show

_CLAUSE_END = re.compile(
    r"[,;:] | [-–] |[—()]|\b(?:but|and|so|because|although|though|however|while|since|as(?= (?:it|they|we|you)\b))\b"
    r"|\b(?=(?:without|with no|if|unless|whether|until)\b)",
    re.IGNORECASE,
)
_NOT_ASSERTED = re.compile(r"(if|unless|whether)\b", re.IGNORECASE)
_IDIOMS = re.compile(
    r"\b(no (problem|worries|doubt|(more|less|fewer|later) than)|not (only|just)|don't (worry|forget))\b"
)
_DENIALS = re.compile(
    r"\b(out of(?= stock| order| service)|sold out|yet to|(fail|refus|declin)\w* to|lacks?|(?<=\w-)free)\b"
)
_RETRACTION = re.compile(r"\b(is|was|that's|it's) (false|untrue|not true|not the case)\b", re.IGNORECASE)
_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "non", "de")
_OPPOSITE_TABLE = """
    open / close shut, succeed successful successfully complete pass / fail failure unsuccessful,
    accept approve grant / reject decline deny refuse, allow permit / forbid forbidden prohibit ban,
    enable activate / disable deactivate, include / exclude, add / remove delete, confirm / cancel,
    increase up rise rose risen raise / decrease down fall fell fallen drop reduce, higher / lower, more / less fewer,
    before / after, early earlier / late later, valid active / expire, true correct right / false wrong,
    required mandatory / optional, online / offline, win won / lose lost, buy bought / sell sold,
    cheap cheaper / expensive, public / private, safe / dangerous, start begin / stop end, full / empty"""
_OPPOSITES = [
    (frozenset(map(stem, one.split())), frozenset(map(stem, two.split())))
    for one, two in (pair.split("/") for pair in _OPPOSITE_TABLE.split(","))
]


@dataclass(frozen=True, slots=True)
class _Clause:
    text: str
    stems: frozenset[str]
    negated: bool
    asserted: bool  # not a question or a condition


def _clauses(text: str) -> list[_Clause]:
    found = []
    for sentence in sentences(text):
        for part in map(str.strip, _CLAUSE_END.split(sentence)):
            plain, denials = _DENIALS.subn("", _IDIOMS.sub("", part.lower()).replace("non-", "non"))
            denials += sum(word in NEGATIONS and word != "nor" for word in words(plain))
            asserted = not (part.endswith("?") or _NOT_ASSERTED.match(part))
            if stems := content_stems(plain):
                found.append(_Clause(part.rstrip(".!"), stems, denials % 2 == 1, asserted))
    return found


def _opposed(ours: frozenset[str], theirs: frozenset[str]) -> int:
    """How many of our words the other clause replaces with their opposite."""
    lost, gained = ours - theirs, theirs - ours
    return sum(
        any(
            prefix + word in gained or (word.startswith(prefix) and word[len(prefix) :] in gained)
            for prefix in _PREFIXES
        )
        or any((word in one and gained & two) or (word in two and gained & one) for one, two in _OPPOSITES)
        for word in lost
    )


def _disagree(ours: _Clause, theirs: _Clause) -> bool:
    return (ours.negated != theirs.negated) != (_opposed(ours.stems, theirs.stems) % 2 == 1)


def _nearness(ours: _Clause, theirs: _Clause) -> tuple[int, int]:
    shared = len(ours.stems & theirs.stems) + _opposed(ours.stems, theirs.stems)
    return shared, shared - len(theirs.stems)


def denial(expected: str, context: str, answer: str) -> str | None:
    """How the answer denies a clause of the expectation, or leaves it open."""
    if _RETRACTION.search(context) and not _RETRACTION.search(expected):
        return f"the answer says {show(context)}"
    clauses = _clauses(answer)
    claims, near, everywhere = (
        [clause for clause in found if clause.asserted] for found in (_clauses(expected), _clauses(context), clauses)
    )
    for claim in claims:
        best = max((_nearness(claim, clause) for clause in near), default=(0, 0))
        if not best[0]:
            best = max((_nearness(claim, clause) for clause in everywhere), default=(0, 0))
        # A clause elsewhere counts when it is as much about the claim: the answer may take its words back.
        rivals = [clause for clause in everywhere if _nearness(claim, clause) >= best] if best[0] else []
        # "Open tomorrow, but not today": what is denied has a clause of its own.
        rivals += [clause for clause in near if clause.negated and clause.stems <= claim.stems]
        for clause in rivals:
            belongs_elsewhere = any(_nearness(other, clause) > _nearness(claim, clause) for other in claims)
            if _disagree(claim, clause) and not belongs_elsewhere:
                return f"the answer says {show(clause.text)}, the opposite of {show(claim.text)}"
        if not any(2 * _nearness(claim, clause)[0] >= len(claim.stems) for clause in everywhere):
            for clause in clauses:
                if claim.stems <= clause.stems:
                    return f"the answer only asks or supposes {show(clause.text)}"
    return None
