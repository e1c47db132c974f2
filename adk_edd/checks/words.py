"""Helpers for English text: words, stems, sentences and passages, and detecting whether a text is English.

The checks on an agent's answer use these. The expectation is the text that a test says the agent's answer should state.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

from adk_edd.checks.prose import without_formatting
from adk_edd.support.errors import CannotJudge
from adk_edd.support.text import show

WORD = re.compile(r"\w+(?:(?:(?<=\d)[.,:](?=\d)|'(?=\w))\w+)*")

# These scripts have no spaces: Thai, Lao, Burmese, Khmer, Japanese and Chinese.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]")
# Words cannot be split off in these scripts. Korean has spaces, but joins its particles to the word.
JOINED = re.compile(rf"{UNSPACED.pattern}|[\uac00-\ud7a3]")
# These words are frequent in other languages of the Latin script, and not in English. Negations matter most.
_FOREIGN = frozenset(
    re.findall(
        r"\w+",
        """der das und ist nicht kein keine ein eine wurde wird sind ihre ihr wir ich mit für auf noch zu
        le les est pas ne une des du vous votre nous été sont dans avec aucun je il
        el los las una está están es su sido que por para fue puede tiene tu se
        não foi seu sua você uma è di che stato della tuo sono
        het een niet geen uw zijn inte är och ikke er og nie jest się został zostało není je nu este
        tidak yang anda sudah belum değil bir yok không của bạn ei ole nem""",
    )
)

_LETTERS = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"```.*?```|`[^`\n]*`|(?<!\S)\S{0,200}(?:[_/@=\\]|\w\.\w)\S*", re.DOTALL)
# A lone Greek letter, as in α-helix, is a symbol.
_SYMBOL = re.compile(r"(?<![\u0370-\u03ff])[\u0391-\u03a9\u03b1-\u03c9](?![\u0370-\u03ff])")
_PARTICLES = re.compile(r"(?<=\w)(?: (?:van|von|der|den|de|del|della|di|da|du|la|le|el|ser)){1,2} (?=[A-Z])")
# A text is foreign at these odds against English, or at the lower ones if it has a foreign word or an accent.
_ODDS, _HINTED_ODDS = 200, 50
_FEWEST = 3  # With fewer words than this that are not names, the statistics are guesses.
_SAMPLE = 400  # This many words are plenty to tell a language by.

_MARKUP = re.compile(r"\*+|`+|^[ \t]*(?:[-•>]|#+|\d{1,2}[.)])[ \t]+", re.MULTILINE)
_TITLES = "".join(rf"(?<!\b(?:{title})\.)" for title in ("Dr|Mr|Ms|St|No", "Mrs", "[A-Z]", r"e\.g|i\.e"))
_SHORT_DATE = r"(?!(?:(?<=\b(?:Jan|Feb|Mar|Apr|Aug|Sep|Oct|Nov|Dec)\.)|(?<=\bSept\.)) \d)"
_SENTENCE_END = re.compile(rf"(?<=[.!?]){_TITLES}{_SHORT_DATE}[ \t]+(?![a-z])|(?<=。)|\n")
_SHORT_SYLLABLE = re.compile(r"[^aeiou]+[aeiou][^aeiouswxy]")
_WINDOW_WORDS = 20  # A longer expectation is a sentence or more, and not a phrase.
_SENTENCE_WORDS = 80


def word_set(text: str) -> frozenset[str]:
    """Return the set of the words in a space-separated text."""
    return frozenset(text.split())


# These words carry grammar rather than meaning.
FUNCTION_WORDS = word_set(
    """a an the this that these those i you he she it we they me him her us them my your his its our their
    i'm i've i'll i'd you're you've you'll it's we're we've we'll they're that's there's here's
    am is are was were be been being do does did have has had having will would shall should can could may might must
    of in on at to for from by with as into about and or but so if then than there here which who what when where
    also just please very any some"""
)
NEGATIONS = word_set(
    """not no never none nothing nobody neither nor cannot without unable can't won't don't doesn't didn't isn't
    aren't wasn't weren't hasn't haven't hadn't couldn't wouldn't shouldn't mustn't needn't"""
)
_IN_NAMES = word_set("der du le les el los las della di est se")
# Words that are frequent in other languages too are left out.
_ONLY_ENGLISH = FUNCTION_WORDS - word_set(
    "a an i me he we us am is was are be do to in on at of or for by as so also will her had have just may my"
)


def tidy(text: str) -> str:
    """Normalise Unicode forms and apostrophes."""
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def as_prose(text: str) -> str:
    """Normalise the text as `without_formatting` does, but keep a long dash as a break between clauses."""
    return without_formatting(text.replace("—", " - "))


def words(text: str) -> list[str]:
    """Split a text into lower-case words."""
    return WORD.findall(tidy(text).casefold())


def stem(word: str) -> str:
    """Remove a word's inflection only, so "ships" matches "shipped" but "universe" does not match "university"."""
    word = word.removesuffix("'s")
    if len(word) < 4 or not word.isalpha():
        return word
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<![su])s$", "", word)
    if (bare := re.sub(r"(?<=...)(ing|(?<!e)ed)$", "", word)) != word:
        if _SHORT_SYLLABLE.fullmatch(bare):  # "Planed" is from "plane", and "planned" is from "plan".
            return f"{bare}e"
        word = re.sub(r"([bdgmnprt])\1$", r"\1", bare) if len(bare) > 3 else bare
    if word.endswith("e") and _SHORT_SYLLABLE.fullmatch(word[:-1]):
        return word
    return re.sub(r"(?<=....)ll$", "l", word).removesuffix("e")


def content_stems(text: str) -> frozenset[str]:
    """Return the stems of the words that carry meaning, without words such as "the" and "not"."""
    return frozenset(map(stem, set(words(text)) - FUNCTION_WORDS - NEGATIONS))


def is_english(text: str) -> bool:
    """Return whether a text is English. Foreign names inside it are fine, and a text too short to tell counts as
    English.
    """
    text = _SYMBOL.sub(" ", unicodedata.normalize("NFKC", text))
    tokens = _LETTERS.findall(text)
    english = sum(token.lower() in FUNCTION_WORDS or token.lower() in NEGATIONS for token in tokens)
    other_script = [token for token in tokens if not token.isascii() and "LATIN" not in unicodedata.name(token[-1], "")]
    if other_script and not (english and sum(map(len, other_script)) < 0.3 * sum(map(len, tokens))):
        return False
    tokens = _LETTERS.findall(_PARTICLES.sub(" ", _CODE.sub(" ", text)))
    # Capitals mark names (Les Misérables, Los Angeles), unless the text is all in capitals.
    shouted = sum(map(str.isupper, tokens)) > max(1, 0.7 * len(tokens))
    common = [token.lower() for token in tokens if shouted or token.islower()]
    if sum(token.lower() in _ONLY_ENGLISH for token in tokens) > 0.1 * len(common):
        return True
    foreign = sum(token in _FOREIGN and not (shouted and token in _IN_NAMES) for token in common)
    accents = sum(not token.isascii() for token in common)
    if foreign + (0 if shouted else accents / 2) >= max(1, english):
        return False
    is_hinted = bool(foreign or accents) and len(tokens) > 1
    # In capitals, a few words may well be a name.
    if len(common) <= _FEWEST if shouted else len(common) < _FEWEST and not is_hinted:
        return True
    chances = dict(_identifier().rank(" ".join(tokens[:_SAMPLE]).lower()))
    # Medical and legal terms are mistaken for Latin.
    return bool(max(chances["en"], chances["la"]) * (_HINTED_ODDS if is_hinted else _ODDS) > max(chances.values()))


def is_english_rather_than(language: str, text: str) -> bool:
    """Return whether the text is English and not this language. It gives its best guess even for a few words."""
    chances = dict(_identifier().rank(" ".join(_LETTERS.findall(text)[:_SAMPLE]).lower()))
    return bool(chances["en"] > chances[language]) and is_english(text)


def in_one_language(one: str, other: str) -> bool:
    """Return whether the two texts seem to be in the same language."""
    if any(english := [is_english(one), is_english(other)]):
        return all(english)
    return bool(_identifier().classify(one)[0] == _identifier().classify(other)[0])


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def require_english(expected: str, answer: str, who: str, advice: str) -> None:
    """Raise `CannotJudge` unless both texts are English. `who` names the check in the message."""
    for what, text in (("expectation", expected), ("answer", answer)):
        if not is_english(text):
            raise CannotJudge(f"{who} reads only English, so it can't judge the {what} {show(text, 60)}. {advice}")


@dataclass(frozen=True, slots=True)
class Passage:
    """A part of an answer that may state the expectation."""

    text: str
    context: str  # These are the whole sentences around it, which may hold a "not" that the passage left out.


def sentences(text: str) -> list[str]:
    """Split a text into sentences, without list markers or emphasis."""
    found = []
    for sentence in _SENTENCE_END.split(_MARKUP.sub("", tidy(text))):
        tokens = sentence.split()
        # Text without full stops is cut into overlapping parts.
        starts = range(0, max(1, len(tokens) - _SENTENCE_WORDS // 2), _SENTENCE_WORDS // 2)
        found += [" ".join(tokens[start : start + _SENTENCE_WORDS]) for start in starts if tokens]
    return found or [text]


def sentence_spans(parts: list[str], longest: int) -> list[str]:
    """Return each sentence, and each sequence of up to `longest` neighbouring ones."""
    joined = (" ".join(parts[start : start + size]) for size in range(1, longest + 1) for start in range(len(parts)))
    return list(dict.fromkeys(joined))


def windows(context: str, expected: str) -> list[Passage]:
    """Return each sequence of words in the context that is about as long as the expectation."""
    tokens, length = context.split(), len(expected.split())
    if length > _WINDOW_WORDS:
        return []
    sizes = [size for size in (length - 1, length, length + 1, length + 3) if min(length, 4) <= size <= len(tokens)]
    texts = (" ".join(tokens[start : start + size]) for size in sizes for start in range(len(tokens) - size + 1))
    # The closing mark moves the cosine by several points, and means nothing.
    end = "." if expected.endswith(".") else ""
    return [Passage(text.rstrip(".,;:!") + end, context) for text in texts if text.rstrip(".,;:!")]
