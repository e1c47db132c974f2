"""ADK's ROUGE-1. It has a tokenizer of its own, so plain rouge-score would differ outside ASCII."""

import contextlib
import importlib
import importlib.util
import sys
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

from google.adk.evaluation.final_response_match_v1 import _calculate_rouge_1_scores  # noqa: E402


def rouge_1(answer: str, reference: str) -> float:
    return float(_calculate_rouge_1_scores(answer, reference).fmeasure)
