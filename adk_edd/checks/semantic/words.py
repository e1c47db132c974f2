"""English words: splitting, stemming, and the small closed classes."""

import re
import unicodedata

WORD = re.compile(r"\w+(?:(?:(?<=\d)[.,:](?=\d)|'(?=\w))\w+)*")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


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


def tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def words(text: str) -> list[str]:
    return WORD.findall(tidy(text).casefold())


def stem(word: str) -> str:
    """Takes off inflections only, so "ships" is "shipped" and "universe" is not "university"."""
    word = word.removesuffix("'s")
    if len(word) < 4 or not word.isalpha():
        return word
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<![su])s$", "", word)
    if (bare := re.sub(r"(?<=...)(ing|(?<!e)ed)$", "", word)) != word:
        word = re.sub(r"([bdgmnprt])\1$", r"\1", bare) if len(bare) > 3 else bare
    return re.sub(r"(?<=....)ll$", "l", word).removesuffix("e")


def content_stems(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in words(text) if word not in FUNCTION_WORDS and word not in NEGATIONS)
