"""ADK's ROUGE-1. It has a tokenizer of its own, so plain rouge-score would differ outside ASCII."""

import contextlib
import importlib
import importlib.util
import sys
from functools import lru_cache
from pathlib import Path
from types import ModuleType


def _import_rouge_without_the_rest_of_nltk() -> None:
    """rouge-score needs nltk's stemmer alone. All of nltk takes from half a second, to two where SciPy is installed."""
    spec = None if "nltk" in sys.modules else importlib.util.find_spec("nltk")
    if spec is None or spec.origin is None:
        return
    shells = {name: ModuleType(name) for name in ("nltk", "nltk.stem")}
    for name, shell in shells.items():
        shell.__path__ = [str(Path(spec.origin).parent.joinpath(*name.split(".")[1:]))]
    sys.modules.update(shells)
    try:
        with contextlib.suppress(ImportError, AttributeError):  # then the ordinary import below does it
            importlib.import_module("rouge_score.rouge_scorer")
    finally:
        # Whoever else wants nltk gets all of it.
        for name in [name for name in sys.modules if name.partition(".")[0] == "nltk"]:
            del sys.modules[name]
        vars(shells["nltk"])["__getattr__"] = lambda name: getattr(importlib.import_module("nltk"), name)


_import_rouge_without_the_rest_of_nltk()

from google.adk.evaluation.final_response_match_v1 import _UnicodeAwareTokenizer  # noqa: E402
from rouge_score.rouge_scorer import RougeScorer  # noqa: E402


class _WordByWord:
    """ADK's tokenizer, remembered for each word: stemming is most of what a score costs."""

    def __init__(self) -> None:
        self._tokens = lru_cache(maxsize=50_000)(_UnicodeAwareTokenizer(use_stemmer=True).tokenize)

    def tokenize(self, text: str) -> list[str]:
        return [token for word in text.split() for token in self._tokens(word)]


_SCORER = RougeScorer(["rouge1"], tokenizer=_WordByWord())


def rouge_1(answer: str, reference: str) -> float:
    return float(_SCORER.score(reference, answer)["rouge1"].fmeasure)
