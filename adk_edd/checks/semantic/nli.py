"""Reading an answer with a natural language inference model."""

import threading
from dataclasses import dataclass

import numpy as np

from adk_edd.checks.semantic.model_files import ModelFiles
from adk_edd.checks.semantic.network import Floats, Tokenizer, batches, classifier, softmax
from adk_edd.checks.semantic.words import content_stems, sentences
from adk_edd.support.errors import CannotJudge, InputError

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-small"
_PREMISE_TOKENS = 250
_CLAIM_TOKENS = 250  # together they fit 512 positions
_SENTENCES_ALONE = 2


@dataclass(frozen=True, slots=True)
class Reading:
    claim: str
    entailment: float
    contradicted: bool


class Reader:
    def __init__(self, name: str) -> None:
        files = ModelFiles(name)
        labels = {label.lower(): int(index) for index, label in files.config.get("id2label", {}).items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise InputError(f"'{name}' is not an NLI model: its labels lack entailment and contradiction")
        self._columns = [labels["entailment"], labels["contradiction"]]
        self._network = classifier(files)
        self._tokenizer = Tokenizer(files.require("tokenizer.json"))
        self._busy = threading.Lock()  # one batch already uses every core

    def read(self, answer: str, expected: str) -> Reading:
        """Each sentence of the expectation must be stated, so the weakest decides."""
        parts = sentences(answer)
        pieces = self._tokenizer.fitting(" ".join(parts), _PREMISE_TOKENS)
        readings = (self._read(pieces, parts, claim) for claim in sentences(expected))
        return min(readings, key=lambda reading: reading.entailment)

    def _read(self, pieces: list[str], parts: list[str], claim: str) -> Reading:
        if self._tokenizer.count(claim) > _CLAIM_TOKENS:
            raise CannotJudge(f"a sentence of the expectation has over {_CLAIM_TOKENS} tokens: split it")
        wanted = content_stems(claim)
        entailment, contradiction = self._probabilities(pieces, claim).T
        if len(parts) > 1 and (len(pieces) > 1 or max(entailment[0], contradiction[0]) < 0.5):
            # The model was trained on single sentences, and may overlook one among many.
            statements = [part for part in dict.fromkeys(parts) if not part.endswith("?")]
            nearest = sorted(statements, key=lambda part: -len(wanted & content_stems(part)))[:_SENTENCES_ALONE]
            alone = [piece for part in nearest for piece in self._tokenizer.fitting(part, _PREMISE_TOKENS)]
            scores = self._probabilities(alone, claim)
            # Unrelated text is often called a contradiction, so only text with all the claim's words may veto.
            vetoes = [
                row for row, part in zip(scores, alone, strict=True) if row[1] > 0.5 and wanted <= content_stems(part)
            ]
            if vetoes:
                return Reading(claim, round(float(vetoes[0][0]), 5), True)
            entailment = np.append(entailment, scores[:, 0])
        return Reading(claim, round(float(entailment.max()), 5), bool(contradiction.min() > 0.5))

    def _probabilities(self, premises: list[str], claim: str) -> Floats:
        """Of entailment and of contradiction, a row for each premise."""
        rows = np.zeros((len(premises), 2), np.float32)
        for chosen, *inputs in batches([self._tokenizer.encode(premise, claim) for premise in premises]):
            with self._busy:
                rows[chosen] = softmax(self._network(*inputs))[:, self._columns]
        return rows
