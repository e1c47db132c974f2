"""An expectation that is a phrase, not a sentence, and the places where an answer gives it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from adk_edd.checks.semantic.quantities import MONTHS, Quantity, placed
from adk_edd.checks.semantic.words import FUNCTION_WORDS, NEGATIONS, sentences, stem, word_set, words

_LONGEST = 8  # words
_SENTENCE = re.compile(
    r"\b(am|is|are|was|were|has|have|had|do|does|did|will|would|can|could|must|should|cannot|\w+n't)\b"
    r"|^(I|It|You|We|They|He|She|There|That)('\w+)? [a-z]|\?$|\S+ \S+ \S*[^\sA-Z.](?<![JS]r)(?<!\.[a-z])(?<!Inc)[.!]$"
)
_TOKEN = re.compile(r"(?:[A-Z]\.){2,}|\w+(?:(?:'|[.@](?=\w\w)|(?<=\w)-(?=\d))\w+)*[+#]*|&")
_ARTICLES = word_set("a an the your my our his her its their")
_LEAD_INS = word_set("in on at by between about around approximately roughly")
_PLACINGS = word_set("near outside inside before after behind above below under over off except former non")
_TITLES = word_set("dr mr mrs ms sir dame lord lady prof professor judge justice president general captain saint st")
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_ROMAN = "- ii iii iv - vi vii viii ix"
_SAME_AS = {word: str(n) for row in (_ORDINALS, _ROMAN) for n, word in enumerate(row.split(), 1)} | {"&": "and"}
_BRITISH = re.compile(r"(?<=...o)u(?=r)|(?<=...i)[sz](?=$|ation$)|(?<=..[tb])e(?=r$)")
_AFTERTHOUGHT = re.compile(r" \([^)]*\)$|,? [JS]r\.?$")
_YEARS = re.compile(r"^(?:from )?(\d{4}) ?(?:-|to) ?(?=\d{4}$)", re.IGNORECASE)
_FOR_A_PERSON = re.compile(r"\b(who|whom|whose|plays|played|actor|actress|author|singer|person)\b", re.IGNORECASE)
_FOR_A_YEAR = re.compile(r"\b(what|which) year\b", re.IGNORECASE)
_FOR_A_DAY = re.compile(r"\b(date|day|deadline|due|exact|exactly)\b", re.IGNORECASE)
_FOR_A_PLACE = re.compile(r"\b(where|city|town)\b", re.IGNORECASE)


def is_phrase(expected: str) -> bool:
    return 0 < len(expected.split()) <= _LONGEST and bool(words(expected)) and not _SENTENCE.search(expected.strip())


@dataclass(frozen=True, slots=True)
class Mention:
    sentence: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.sentence[self.start : self.end]


@dataclass(frozen=True, slots=True)
class _Token:
    text: str
    key: str  # the same for every spelling and inflection
    start: int
    end: int
    quantity: Quantity | None = None

    @property
    def is_name(self) -> bool:
        return self.text[0].isupper() and not self.quantity

    @property
    def is_closed(self) -> bool:
        return self.text.lower() in FUNCTION_WORDS or self.text.lower() in NEGATIONS


@dataclass(frozen=True, slots=True)
class _Text:
    text: str
    tokens: list[_Token]

    def between(self, index: int) -> str:
        """What stands before a token."""
        return self.text[self.tokens[index - 1].end : self.tokens[index].start]

    def span(self, first: int, last: int) -> Mention:
        return Mention(self.text, self.tokens[first].start, self.tokens[last].end)


def _key(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter) and letter not in ".-")
    return _SAME_AS.get(bare) or _BRITISH.sub("", stem(bare))


def _read(sentence: str) -> _Text:
    text, found, rest = placed(re.sub(r"\b[Oo]ne of\b", "among", sentence))
    tokens = [_Token(match[0], _key(match[0]), *match.span()) for match in _TOKEN.finditer(rest)]
    for start, end, quantity in found:
        key = re.sub(r"(?<=\d)(st|nd|rd|th)$", "", text[start:end].lower())
        tokens.append(_Token(text[start:end], key, start, end, quantity))
    joined: list[_Token] = []
    for token in sorted(tokens, key=lambda token: token.start):
        if joined and joined[-1].text in MONTHS and re.fullmatch(r"\d{4}", token.text):
            month = joined.pop()
            written = text[month.start : token.end]
            date = Quantity("date", (MONTHS.index(month.text) + 1, None, token.text), written)
            joined.append(replace(token, text=written, start=month.start, quantity=date))
        elif token.text.lower() not in _ARTICLES or (token.text == "A" and token.start):
            joined.append(token)
    return _Text(text, joined)


def _same_quantity(wanted: Quantity, given: Quantity, question: str) -> bool:
    if wanted.kind == "date" and given.kind == "number":
        return bool(_FOR_A_YEAR.search(question)) and given.is_year_of(wanted)
    if wanted.kind == given.kind == "date":
        if wanted.values[1] is None:
            return wanted.values[::2] == given.values[::2]
        # "March 2018" says when, unless the day was asked for.
        if given.values[1] is None and (wanted.values[2] is None or _FOR_A_DAY.search(question)):
            return False
    return wanted.agrees_with(given) or wanted.is_year_of(given)


def _same(wanted: _Token, said: _Text, index: int, question: str) -> bool:
    given = said.tokens[index]
    if wanted.quantity and given.quantity:
        following = said.tokens[index + 1 : index + 2]
        counts_something = following and not following[0].is_closed and said.between(index + 1) == " "
        if wanted.quantity.unit and not given.quantity.unit and counts_something:
            return False
        return _same_quantity(wanted.quantity, given.quantity, question)
    if given.quantity and given.quantity.kind == "date":
        return wanted.text in MONTHS and MONTHS.index(wanted.text) + 1 == given.quantity.values[0]
    # "US" is not "us".
    return wanted.key == given.key and not (wanted.text.isupper() and wanted.is_closed and given.text.islower())


def _counts_in_another_order(ordinal: list[_Token], cardinal: list[_Token]) -> bool:
    """As "fourth season" and "season 4" do."""
    is_ordinal = ordinal[0].key.isdigit() and ordinal[0].text.lower().endswith(("st", "nd", "rd", "th"))
    return is_ordinal and len(ordinal) == 2 and [it.key for it in ordinal] == [it.key for it in reversed(cardinal)]


def _end_of(wanted: list[_Token], said: _Text, index: int, question: str) -> int | None:
    """The index after the last token, if the wanted ones stand in a row from here."""
    if not wanted:
        return index
    here = said.tokens[index : index + 2]
    if not here:
        return None
    steps = [(1, 1)] if _same(wanted[0], said, index, question) else []
    if not (steps or wanted[0].quantity or here[0].quantity):
        # "steamship" is "steam ship".
        if len(here) == 2 and _key(here[0].text + here[1].text) == wanted[0].key:
            steps.append((1, 2))
        if len(wanted) > 1 and _key(wanted[0].text + wanted[1].text) == here[0].key:
            steps.append((2, 1))
    if _counts_in_another_order(wanted[:2], here) or _counts_in_another_order(here, wanted[:2]):
        steps.append((2, 2))
    ends = (_end_of(wanted[ours:], said, index + theirs, question) for ours, theirs in steps)
    return next((end for end in ends if end is not None), None)


def _in_a_row(wanted: list[_Token], answer: list[_Text], question: str) -> list[Mention]:
    return [
        said.span(index, end - 1)
        for said in answer
        for index in range(len(said.tokens))
        if (end := _end_of(wanted, said, index, question))
    ]


def _names(said: _Text) -> Iterator[tuple[int, int]]:
    """The first and last index of each run of capitalised words."""
    first = None
    for index, token in enumerate(said.tokens):
        if not token.is_name or (token.is_closed and not token.start):
            continue
        first = index if first is None else first
        goes_on = index + 1 < len(said.tokens) and said.tokens[index + 1].is_name and not token.text.endswith("'s")
        if not (goes_on and re.fullmatch(r'\.?"? "?|[-.]', said.between(index + 1))):
            yield first, index
            first = None


def _given_names(tokens: list[_Token]) -> list[str]:
    names = [token.text.split(".") for token in tokens if token.text.lower() not in _TITLES]
    return [name.casefold() for parts in names for name in parts if name]


def _same_given_names(wanted: list[_Token], given: list[_Token]) -> bool:
    """Those of the one are among those of the other, whole or cut short."""
    fewer, more = sorted((_given_names(wanted[:-1]), _given_names(given[:-1])), key=len)
    left = iter(more)
    return all(any(name.startswith(other) or other.startswith(name) for other in left) for name in fewer)


def _abbreviates(short: list[_Token], long: list[_Token], question: str) -> bool:
    letters = short[0].text.replace(".", "")
    initials = "".join(token.text[0] for token in long if not token.is_closed)
    # Whoever asks what "CFC" stands for is not answered by "CFC".
    return (
        len(short) == 1 < len(letters)
        and letters.isupper()
        and letters == initials
        and letters.lower() not in words(question.replace(".", ""))
    )


def _by_another_name(wanted: list[_Token], answer: list[_Text], question: str) -> list[Mention]:
    names = [(said.span(first, last), said.tokens[first : last + 1]) for said in answer for first, last in _names(said)]
    found = [it for it, name in names if _abbreviates(wanted, name, question) or _abbreviates(name, wanted, question)]
    if len(wanted) > 1 and all(token.is_name for token in wanted) and _FOR_A_PERSON.search(question):
        family = [(it, name) for it, name in names if name[-1].key == wanted[-1].key]
        # A surname alone may mean the relative who is named beside it.
        is_shared = not all(_same_given_names(wanted, name) for _, name in family)
        found += [it for it, name in family if _same_given_names(wanted, name) and not (is_shared and len(name) == 1)]
    return found


def _forms(wanted: list[_Token], question: str) -> Iterator[list[_Token]]:
    """The phrase, then what is left of it without the words that an answer need not repeat."""
    yield wanted
    while len(wanted) > 1 and wanted[0].text.lower() in _LEAD_INS and (wanted[1].is_name or wanted[1].quantity):
        yield (wanted := wanted[1:])
    asked = {token.key for token in _read(question).tokens if not token.is_closed}
    news = [index for index, token in enumerate(wanted) if token.key not in asked and not token.is_closed]
    # "Lake Superior" answers "Which lake…?" as "Superior" does.
    if news and not any(token.text.lower() in NEGATIONS for token in wanted):
        start = news[0] if wanted[0].key in asked else 0
        yield wanted[start : news[-1] + 1 if wanted[-1].key in asked else None]
    # "Swedish botanist Carl Linnaeus" describes a name, where "a town near New York" does not.
    lower = [index for index, token in enumerate(wanted) if token.text.islower()]
    if lower and len(name := wanted[lower[-1] + 1 :]) > 1 and all(token.is_name for token in name):
        description = wanted[: lower[-1] + 1]
        if not any(token.is_closed or token.quantity or token.text.lower() in _PLACINGS for token in description):
            yield name


def _mentions(phrase: str, answer: list[_Text], question: str) -> list[Mention]:
    wanted = _read(phrase).tokens
    forms = list(_forms(wanted, question)) if wanted else []
    # The fullest form comes first, so that a denial of it is not outweighed by a looser one.
    for find in (_in_a_row, _by_another_name):
        for form in forms:
            if found := find(form, answer, question):
                return found
    return []


def mentions(phrase: str, answer: str, question: str) -> list[list[Mention]]:
    """For each item of the phrase, wherever the answer has it. Empty unless it has them all."""
    said = [_read(sentence) for sentence in sentences(answer)]
    for form in (phrase, phrase := _AFTERTHOUGHT.sub("", phrase)):
        if found := _mentions(form, said, question):
            return [found]
    items = re.split(r",? (?:and|&) |, (?!\d{4}\b)", _YEARS.sub(r"\1 and ", phrase))
    if len(items) == 1:
        return []
    each = [_mentions(item, said, question) for item in items]
    if all(each):
        return each
    # "Buffalo" says where as "Buffalo, New York" does, and "Buffalo, Texas" does not.
    is_place = _FOR_A_PLACE.search(question) and re.fullmatch(r"([A-Z][\w.]*,? ?)+", phrase) and len(items) == 2
    alone = [it for it in each[0] if not re.match(r"(,| in)? [A-Z]", it.sentence[it.end :])]
    return [alone] if is_place and alone else []


def changed_number(phrase: str, answer: str, question: str) -> tuple[str, list[str]] | None:
    """A number or date of the phrase that the answer lacks, with those that it has instead."""
    said = [_read(sentence) for sentence in sentences(answer)]
    for token in _read(phrase).tokens:
        if token.quantity and not _in_a_row([token], said, question):
            others = [other.text for text in said for other in text.tokens if other.quantity]
            return (token.text, others) if others else None
    return None


def _keys(text: str) -> set[str]:
    return {token.key for sentence in sentences(text) for token in _read(sentence).tokens}


def recall(phrase: str, answer: str, question: str) -> float:
    """The share of the phrase's own words, those that the question does not give, that the answer holds."""
    wanted = {token.key for token in _read(phrase).tokens if not token.is_closed} - _keys(question)
    return len(wanted & _keys(answer)) / len(wanted) if wanted else 0.0
