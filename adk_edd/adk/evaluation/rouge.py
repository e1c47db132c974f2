"""Computes ROUGE-1, a word overlap score, as ADK does.

Newer ADK releases have a custom tokenizer, so the plain rouge-score package would differ on non-ASCII text.
"""

from functools import lru_cache

from rouge_score.rouge_scorer import RougeScorer

from adk_edd.adk.compat import rouge_tokenizer


class _WordByWord:
    """ADK's tokenizer with a cache for each word, because stemming is most of the cost of a score."""

    def __init__(self) -> None:
        self._tokens = lru_cache(maxsize=50_000)(rouge_tokenizer().tokenize)

    def tokenize(self, text: str) -> list[str]:
        return [token for word in text.split() for token in self._tokens(word)]


_SCORER = RougeScorer(["rouge1"], tokenizer=_WordByWord())


def rouge_1(answer: str, reference: str) -> float:
    """Return the ROUGE-1 F-measure of an answer against its reference, from 0 to 1."""
    return float(_SCORER.score(reference, answer)["rouge1"].fmeasure)
