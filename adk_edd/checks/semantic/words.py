"""The names that `generate` imports from here. They are defined in `adk_edd.checks.words`."""

from adk_edd.checks.words import FUNCTION_WORDS, NEGATIONS, content_stems, word_set, words

__all__ = ["FUNCTION_WORDS", "NEGATIONS", "content_stems", "word_set", "words"]
