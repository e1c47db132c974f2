"""Telling whether a text is one that an English-only method can judge."""

import re
import unicodedata

from adk_edd.checks.semantic.words import FUNCTION_WORDS, NEGATIONS
from adk_edd.core.errors import CannotJudge
from adk_edd.core.text import show

# Thai, Lao, Burmese, Khmer, Japanese and Chinese.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]")
# Frequent in other languages of the Latin script, and not English. Their negations matter most.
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


def is_english(text: str) -> bool:
    """A foreign name or title inside an English sentence is fine."""
    tokens = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", text))
    english = sum(token.lower() in FUNCTION_WORDS or token.lower() in NEGATIONS for token in tokens)
    other_script = [token for token in tokens if not token.isascii() and "LATIN" not in unicodedata.name(token[-1], "")]
    if other_script:
        return english > 0 and sum(map(len, other_script)) < 0.3 * sum(map(len, tokens))
    # Capitals after the first word are names: Les Misérables, Los Angeles.
    lower = [token for token in tokens if token.islower()]
    foreign = sum(token in _FOREIGN for token in lower) + sum(not token.isascii() for token in lower) / 2
    return foreign < 1 or foreign < english


def require_english(expected: str, answer: str, who: str, advice: str) -> None:
    for what, text in (("expectation", expected), ("answer", answer)):
        if not is_english(text):
            raise CannotJudge(f"{who} reads only English, so it can't judge the {what} {show(text, 60)}. {advice}")
