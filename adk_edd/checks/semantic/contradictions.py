"""Finding contradictions that embeddings overlook: a changed number or name, a negation, or an opposite.

`semantic_similarity` calls these English rules its guard.

That check compares an agent's answer with an expected text, the expectation. In every function here, `context` is the
sentences of the answer that are most similar to the expectation.
"""

import re
from dataclasses import dataclass

from adk_edd.checks.quantities import Quantity, quantities
from adk_edd.checks.words import FUNCTION_WORDS, NEGATIONS, content_stems, sentences, stem, word_set, words
from adk_edd.support.text import show

_TOKEN = re.compile(r"\w+(?:[-.@/+]\w+)*")
_ROUTE = re.compile(r"\b(from|to) (?:the |your )?([A-Z]\w+)")
_TITLES = word_set("dr mr mrs ms prof id ok")
# Capitals say nothing at the start of a sentence, where these are far more likely than a name.
_ORDINARY = re.compile(
    r"\w+(ing|ion|ment|ed|ly|ery|age|ance|ence|ity|ship|[^aeious]s|[^lm]es)|\w+-\w+"
    r"|yes|sure|sorry|good|great|done|all|use|enter|write|take|tax|access|support|check|go|set|try|send|call|visit"
    r"|despite|however|(al)?though|(mean)?while|\w+less|\w+over|furthermore|therefore|thus|instead|otherwise|overall"
    r"|after|before|since|because|once|until|now|later|next|both|each|every|most|many|several|other|another|only",
)
# The words in each set exclude each other, as different names do.
_KINDS = (
    word_set("today tomorrow yesterday"),
    word_set("morning afternoon evening"),
    word_set("red orange yellow green blue purple pink brown black white grey silver gold"),
    word_set("north south east west"),
    word_set("small medium large"),
    word_set("hourly daily weekly monthly quarterly yearly"),
    word_set("first second third fourth fifth last"),
)

CLAUSE_END = re.compile(
    r"[,;:] | [-–] |[—()]|\b(?:but|and|so|because|although|though|however|while|since|as(?= (?:it|they|we|you)\b))\b"
    r"|\b(?=(?:without|with no|if|unless|whether|until)\b)",
    re.IGNORECASE,
)
_NOT_ASSERTED = re.compile(r"(if|unless|whether)\b", re.IGNORECASE)
_IDIOMS = re.compile(
    r"\b(no (problem|worries|doubt|(more|less|fewer|later) than)|not (only|just)|none other than"
    r"|don't (worry|forget))\b"
)
_DENIALS = re.compile(
    r"\b(out of(?= stock| order| service)|sold out|yet to|(fail|refus|declin)\w* to|lacks?|(?<=\w-)free)\b"
)
_RETRACTION = re.compile(r"\b(is|was|that's|it's) (false|untrue|not true|not the case)\b", re.IGNORECASE)
# A negation with a capital is part of a title, unless it only starts a sentence.
_IN_A_TITLE = re.compile(
    r'(?:(?<=\w )|(?<=\w ")|^"(?=\w[^"]*"))(?:[A-Z][a-z]+n\'t|No|Not|Never|Nothing|Nobody|Without|If)(?= [A-Z]|\. ?\d)'
    r"|^(?:[A-Z][a-z]+n't|Never|Nothing|Nobody)(?= [A-Z][a-z]+ (?:[a-z]{1,3} )?[A-Z][a-z])"
)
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


def _ids(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if re.search(r"[\d@_]|\w\w\.\w\w", token)]


def _bare(token: str) -> str:
    return token.casefold().replace("-", "")


def _capitalised(text: str) -> list[tuple[str, bool]]:
    """Return each word that may be a name, with whether it surely is one."""
    found: list[tuple[str, bool]] = []
    for sentence in sentences(text):
        tokens = _TOKEN.findall(sentence)
        for index, token in enumerate(tokens):
            lower = token.lower()
            closed = lower in FUNCTION_WORDS or lower in NEGATIONS or f"{lower}'t" in NEGATIONS or lower in _TITLES
            if token == lower or _ids(token) or (closed and not (index and token in ("May", "US"))):
                continue
            if sure := index > 0 or not (token[1:].islower() or len(token) == 1):
                found.append((token, sure))
            elif not _ORDINARY.fullmatch(lower):
                found.append((token, False))
    return found


def _lacking(names: list[tuple[str, bool]], text: str) -> list[tuple[str, bool]]:
    present = {stem(part) for word in words(text) for part in (word, word.partition("'")[0])}
    return [(name, sure) for name, sure in names if not set(map(stem, words(name))) <= present]


def changed_name(expected: str, context: str, answer: str) -> tuple[str, list[str]] | None:
    """Return an expected id or name that the answer lacks, with what the context has in its place."""
    ours = _ids(expected)
    other_ids = [token for token in _ids(context) if _bare(token) not in map(_bare, ours)]
    for token in ours:
        if _bare(token) not in map(_bare, _ids(context if other_ids else answer)):
            return token, other_ids
    others = _lacking(_capitalised(context), expected)
    for name, sure in _lacking(_capitalised(expected), context if any(sure for _, sure in others) else answer):
        if sure or others:
            return name, [other for other, _ in others]
    wanted, given = set(words(expected)), set(words(context))
    for kind in _KINDS:
        if (lost := kind & wanted - given) and (gained := kind & given - wanted):
            return min(lost), sorted(gained)
    route = _ROUTE.findall(context)
    for direction, place in _ROUTE.findall(expected):
        opposite = "to" if direction == "from" else "from"
        if (opposite, place) in route and (direction, place) not in route:
            return f"{direction} {place}", [f"{opposite} {place}"]
    return None


@dataclass(frozen=True, slots=True)
class _Clause:
    text: str
    stems: frozenset[str]
    negated: bool
    asserted: bool  # The clause is not a question or a condition.


def _without_denials(clause: str) -> tuple[str, int]:
    rest, denials = _DENIALS.subn("", _IDIOMS.sub("", clause.lower()).replace("non-", "non"))
    return rest, denials + sum(word in NEGATIONS and word != "nor" for word in words(rest))


def _clauses(text: str) -> list[_Clause]:
    found = []
    for sentence in sentences(text):
        for part in map(str.strip, CLAUSE_END.split(_IN_A_TITLE.sub("", sentence))):
            plain, denials = _without_denials(part)
            asserted = not (part.endswith("?") or _NOT_ASSERTED.match(part))
            if stems := content_stems(plain):
                found.append(_Clause(part.rstrip(".!"), stems, denials % 2 == 1, asserted))
    return found


def _opposed(ours: frozenset[str], theirs: frozenset[str]) -> int:
    """Count the words of our clause that the other clause replaces with their opposite."""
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


def _opens_alike(claim: _Clause, other: _Clause) -> bool:
    """Return whether the other clause has the claim's own words up to the word that it replaces."""
    ours, theirs = words(claim.text), words(other.text)
    first = next((n for n, word in enumerate(ours) if stem(word) in claim.stems - other.stems), 0)
    return ours[:first] == theirs[:first]


def denial(expected: str, context: str, answer: str) -> str | None:
    """Describe how the answer denies a clause of the expectation or leaves it open. Return None if it does not."""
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
        if any(claim.stems <= clause.stems and claim.negated == clause.negated for clause in everywhere):
            # The answer does state the claim. An opposite word elsewhere may be about anything, such as how to undo it.
            rivals = [c for c in rivals if not _opposed(claim.stems, c.stems) or _opens_alike(claim, c)]
        for clause in rivals:
            belongs_elsewhere = any(_nearness(other, clause) > _nearness(claim, clause) for other in claims)
            if _disagree(claim, clause) and not belongs_elsewhere:
                return f"the answer says {show(clause.text)}, the opposite of {show(claim.text)}"
        if not any(2 * _nearness(claim, clause)[0] >= len(claim.stems) for clause in everywhere):
            for clause in clauses:
                if claim.stems <= clause.stems:
                    return f"the answer only asks or supposes {show(clause.text)}"
    return None


def changed_quantity(expected: str, context: str, answer: str) -> tuple[str, list[str]] | None:
    """Return an expected number, date or time that the answer lacks, with what the context has in its place."""
    wanted, near, anywhere = (_quantities(text)[0] for text in (expected, context, answer))
    for quantity in wanted:
        others = [other for other in near if other.kind == quantity.kind and not any(map(other.agrees_with, wanted))]
        # The right number in another sentence does not excuse a wrong one here.
        pool = near if any(map(quantity.measures_the_same, others)) else anywhere
        if not any(quantity.agrees_with(other) or quantity.is_year_of(other) for other in pool):
            return quantity.text, [other.text for other in others]
    return None


def _quantities(text: str) -> tuple[list[Quantity], str]:
    return quantities("\n".join(sentences(text)))


def contradiction(expected: str, context: str, answer: str) -> str | None:
    """Describe how the answer contradicts the expectation, or return None.

    `context` is the sentences of the answer that are most similar to the expectation.
    """
    if changed := changed_quantity(expected, context, answer):
        return differs(*changed)
    if denied := denial(expected, context, answer):
        return denied
    expected_rest, context_rest, answer_rest = (_quantities(text)[1] for text in (expected, context, answer))
    # The answer keeps its quantities too, as "March" may stand in a date there.
    if changed := changed_name(expected_rest, context_rest, f"{answer_rest}\n{answer}"):
        return differs(*changed)
    return None


def differs(wanted: str, instead: list[str]) -> str:
    """Return a sentence that says that the answer lacks `wanted`, or has other values in its place."""
    if not instead:
        return f"the answer lacks {show(wanted)}"
    return f"the answer has {', '.join(map(show, instead[:3]))} where {show(wanted)} is expected"
