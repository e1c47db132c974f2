"""Whether an answer that holds a phrase stands by it: it may deny it, suppose it, or not settle on it."""

import re
from itertools import permutations

from adk_edd.checks.semantic.guard import CLAUSE_END, denial, negations, reversed_route, without_titles
from adk_edd.checks.semantic.phrases import Mention
from adk_edd.checks.semantic.quantities import quantities
from adk_edd.checks.semantic.words import FUNCTION_WORDS, NEGATIONS, content_stems, sentences, words
from adk_edd.support.text import show

_YES_OR_NO = re.compile(r"\W*(yes|no)\s*($|[,.!;:-])", re.IGNORECASE)
_SET_ASIDE = re.compile(
    r"(\b(instead of|rather than|unlike|except( for)?|nor|any\w+ but)( the| an?)? |\bnon-?|\bnot, [^,]*, )$"
)
# "We take no returns after 30 days" gives the 30 days.
_LIMIT = re.compile(r"\b(after|before|beyond|past|than|exceeds?|over|later|till)\b")
_DENIED_AFTER = re.compile(
    r"\W?( (is|are|was|were|does|did|has|would be))? ?(not\b(?! only| just)|never\b|no longer"
    r"|\w+n't\b|(wrong|incorrect|false)\b(?! \w))|-free\b|\? No\b"
)
_SUPPOSED = re.compile(r"\b(if|whether|unless)\b[^,;:]*$", re.IGNORECASE)
_PROMISED = re.compile(r"(\b(will|would|should|may|might|to)|'ll)( \w+)? be $")
_FUTURE = re.compile(r"\b(will|would|if|happens?)\b", re.IGNORECASE)
_GUESS = re.compile(
    r"\b(either|maybe|perhaps|possibly|(could|might|may) (also |well )?(be|have been)|not sure|(some|others) say)\b",
    re.IGNORECASE,
)
_UNSURE = re.compile(r"\b(not sure|don't know|do not know|can't (say|tell)|cannot (say|tell)|no idea)\b", re.IGNORECASE)
_BELIEF = re.compile(r"\b(think|thought|believed?|assumed?|said|say|mistaken\w*|used to)\b", re.IGNORECASE)
_CORRECTION = re.compile(r"\b(actually|in fact|really|correction|I meant?|(is|it's) now)\b", re.IGNORECASE)
_RETRACTED = re.compile(
    r"\b(that|this|which|it)( is| was|'s) (wrong|false|incorrect|untrue|not (true|correct|right))\b", re.I
)
# Here "or" joins two names of one thing, or two things on offer.
_NOT_A_CHOICE = re.compile(
    r"\b(known|called|named|referred|termed|means|stands for|can(?! be)|accepts?)\b", re.IGNORECASE
)
_ANOTHER_PLACE = re.compile(r"\b(New|North|South|East|West) $")
_MENTIONS = 10  # each is read against the whole answer, so an answer that loops is cut to its last
_NAME, _FIGURE = r"[A-Z][\w.'-]*(?: [A-Z][\w.'-]*){0,3}", r"[$€£]?\d[\d,.:]*%?(?: \w+)?"


def _clause_before(mention: Mention, question: str) -> str:
    before = without_titles(mention.sentence[: mention.start], question)
    return CLAUSE_END.split(before)[-1].lower()


def _denied(mention: Mention, question: str) -> bool:
    before, after = _clause_before(mention, question), mention.sentence[mention.end :]
    if _SET_ASIDE.search(mention.sentence[: mention.start].lower()):
        return True
    # Of the choices that a question offers, "bigger than Paris" picks another.
    if before.endswith("than ") and content_stems(mention.text) <= content_stems(question):
        return True
    # "The fee of $5 is not refundable" denies something else.
    about_something_else = content_stems(before) & content_stems(question) and after.startswith(" ")
    count = negations(before) if not _LIMIT.search(before) else 0
    count += bool(_DENIED_AFTER.match(after) and not about_something_else)
    # "Which is not in stock?" is answered by "Dune is not in stock".
    repeats_question = negations(question) and len(content_stems(before + after) & content_stems(question)) > 0
    return count % 2 == 1 and not repeats_question


def _rivals(ours: str, text: str, question: str) -> bool:
    """Whether the text has another name or figure, as ours is one."""
    if wanted := quantities(ours)[0]:
        known = wanted + quantities(question)[0]
        return any(
            it.measures_the_same(wanted[0]) and not any(map(it.agrees_with, known)) for it in quantities(text)[0]
        )
    known_stems = content_stems(f"{ours} {question}")
    others = re.findall(rf"(?<= ){_NAME}", text) if ours[0].isupper() else [_GUESS.sub("", text)]
    return any(content_stems(other) - known_stems for other in others)


def _one_of_several(mention: Mention, answer: list[str], question: str) -> bool:
    before, after = mention.sentence[: mention.start], mention.sentence[mention.end :]
    if re.search(rf"{_UNSURE.pattern} which\W*$", after, re.IGNORECASE):
        return True
    guessed = _GUESS.search(before)
    item = rf"(?:in |on |the )?(?:{_NAME}|{_FIGURE})" if not guessed else r"[^,;:]{1,40}"
    later = re.match(rf"\"?(?:, {item}){{0,6}},? or (?:maybe |perhaps |possibly )?\"?{item}", after)
    earlier = re.search(rf"{item}\"?,? or (?:maybe |perhaps |possibly |in |on |the )?\"?$", before[-80:])
    if (beside := later or earlier) and (guessed or not _NOT_A_CHOICE.search(mention.sentence)):
        is_marked = guessed or mention.text[0].isupper() or quantities(mention.text)[0]
        shares_its_unit = earlier and quantities(mention.text)[0]  # "14 or 30 days"
        if is_marked and (shares_its_unit or _rivals(mention.text, f" {beside[0]}", "")):
            return True
    others = (clause for sentence in answer for clause in CLAUSE_END.split(sentence) if mention.text not in clause)
    return bool(guessed) and any(_GUESS.search(clause) and _rivals(mention.text, clause, question) for clause in others)


def _among_the_choices(mention: Mention, question: str) -> bool:
    """Whether it only stands beside another choice that the question offers, as it does there."""
    choices = re.search(r"(\w+),? or (?:the |an? )?(\w+)", question.lower())
    if not choices or mention.text.lower() not in choices.groups():
        return False
    return any(f"{one} and {other}" in mention.sentence.lower() for one, other in permutations(choices.groups()))


def _corrected(mention: Mention, answer: list[str], question: str) -> bool:
    following = next((answer[index + 1] for index in range(len(answer) - 1) if mention.text in answer[index]), "")
    rest = f"{mention.sentence[mention.end :]} {following}"
    if _RETRACTED.search(rest):
        return True
    correction = _CORRECTION.search(rest)
    if not correction or mention.text in rest:
        return False
    is_withdrawn = _BELIEF.search(mention.sentence[: mention.start]) or re.search(r"\b(sorry|wait|no),", rest, re.I)
    return bool(is_withdrawn) and _rivals(mention.text, rest[correction.end() :], question)


def _is_a_longer_name(mention: Mention, question: str) -> bool:
    """As New York is for York."""
    prefix = _ANOTHER_PLACE.search(mention.sentence[: mention.start])
    return bool(prefix and mention.text[0].isupper() and prefix[1].lower() not in words(question))


def _is_another_no(mention: Mention, question: str) -> bool:
    """As in "there is no fee", where no fee was asked about."""
    after = mention.sentence[mention.end :]
    return mention.text == "no" and after.startswith(" ") and not content_stems(after) & content_stems(question)


def _is_left_open(mention: Mention, question: str) -> bool:
    before, after = without_titles(mention.sentence[: mention.start], question), mention.sentence[mention.end :]
    is_asked = after.endswith("?") and not re.search(r"[,;] | - ", after)
    is_past = mention.text.endswith("ed") and mention.text.islower() and not _FUTURE.search(question)
    return bool(
        is_asked
        or (is_past and _PROMISED.search(before))
        or _SUPPOSED.search(before)
        or _UNSURE.search(_clause_before(mention, question))
    )


def _objection(mention: Mention, answer: list[str], question: str) -> str | None:
    if _denied(mention, question) or _corrected(mention, answer, question):
        return "denies"
    if _is_a_longer_name(mention, question) or _is_another_no(mention, question):
        return "means something else by"
    if _one_of_several(mention, answer, question) or _among_the_choices(mention, question):
        return "does not settle on"
    return "only asks or supposes" if _is_left_open(mention, question) else None


def _is_a_claim(phrase: str, question: str) -> bool:
    """Such as "open today", which other words can contradict. A name or a figure is not one."""
    is_plain = phrase[1:].islower() and len(content_stems(phrase)) > 1 and not quantities(phrase)[0]
    return is_plain or negations(without_titles(phrase, question)) > 0


def _flatly_denied(mention: Mention, question: str) -> bool:
    before = [word for word in words(_clause_before(mention, question)) if word not in FUNCTION_WORDS]
    return bool(before) and before[-1] in NEGATIONS and _denied(mention, question)


def _answers_instead(clause: str, phrase: str, question: str) -> bool:
    if quantities(phrase)[0]:
        return not negations(clause) and _rivals(phrase, clause, question)
    # Sentences name many things in passing, so only a bare "the capital is Lyon" counts.
    named = re.fullmatch(rf"({_NAME}) (?:is|was) the (.*)|[Tt]he (.*) (?:is|was) ({_NAME})", clause.strip(" ."))
    if not (named and phrase[0].isupper() and content_stems(named[2] or named[3]) <= content_stems(question)):
        return False
    return _rivals(phrase, f" {named[1] or named[4]}", question)


def _another_answer(phrase: str, found: list[Mention], answer: list[str], question: str) -> str | None:
    """A clause that is about the question and gives something else, where the phrase is said of another matter."""
    asked = content_stems(re.sub(r"(?i)\bhow( many| much| long)?\b", "", question))
    ours = [
        content_stems(CLAUSE_END.split(it.sentence[: it.start])[-1] + " " + CLAUSE_END.split(it.sentence[it.end :])[0])
        for it in found
    ]
    # Years are left alone: an account of one event dates many others.
    if not all(ours) or any(stems & asked for stems in ours) or re.fullmatch(r".*\b\d{4}", found[0].text):
        return None
    clauses = (clause for sentence in answer for clause in CLAUSE_END.split(sentence) if found[0].text not in clause)
    # Half of the question's words will do, but figures with no unit may count different things, and need more.
    needed = max(1, len(asked) + any(not it.unit for it in quantities(phrase)[0]))
    about = (clause for clause in clauses if 2 * len(asked & content_stems(clause)) >= needed)
    return next((clause.strip() for clause in about if _answers_instead(clause, phrase, question)), None)


def objection(phrase: str, items: list[list[Mention]], answer: str, question: str) -> str | None:
    """Why the mentions of a phrase's items do not count, or None."""
    if (wanted := _YES_OR_NO.fullmatch(phrase)) and (given := _YES_OR_NO.match(answer)):
        return None if wanted[1].lower() == given[1].lower() else f"the answer says {show(given[1])}"
    parts = sentences(answer)
    for found in (mentions[-_MENTIONS:] for mentions in items):
        if route := reversed_route(phrase, found[0].sentence):
            return f"the answer has {show(route[1])} where {show(route[0])} is expected"
        if _is_a_claim(phrase, question) and (denied := denial(phrase, found[0].sentence, answer)):
            return denied
        whys = [_objection(mention, parts, question) for mention in found]
        # One plain statement is enough, unless the last word on it takes it back.
        if all(whys) or _flatly_denied(found[-1], question):
            return f"the answer {whys[-1]} {show(found[-1].text)}: {show(found[-1].sentence)}"
        if len(items) == 1 and (other := _another_answer(phrase, found, parts, question)):
            return f"the answer says {show(other)}, where {show(phrase)} is expected"
    return None
