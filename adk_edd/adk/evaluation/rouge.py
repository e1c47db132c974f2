"""ADK's ROUGE-1. Newer releases have a tokenizer of their own, so plain rouge-score would differ outside ASCII."""

from functools import lru_cache

from rouge_score.rouge_scorer import RougeScorer

from adk_edd.adk.compat import rouge_tokenizer


class _WordByWord:
    """ADK's tokenizer, remembered for each word: stemming is most of what a score costs."""

    def __init__(self) -> None:
        self._tokens = lru_cache(maxsize=50_000)(rouge_tokenizer().tokenize)

    def tokenize(self, text: str) -> list[str]:
        return [token for word in text.split() for token in self._tokens(word)]


_SCORER = RougeScorer(["rouge1"], tokenizer=_WordByWord())


def rouge_1(answer: str, reference: str) -> float:
    return float(_SCORER.score(reference, answer)["rouge1"].fmeasure)
