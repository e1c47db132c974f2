"""Asking a natural language inference (NLI) model whether an answer states an expectation, for the `entails` check.

The expectation is the text that a test says the agent's answer should state. Each of its sentences is a claim, and the
answer is the premise.
"""

import threading
from dataclasses import dataclass

import numpy as np

from adk_edd.checks.semantic.model_files import ModelFiles
from adk_edd.checks.semantic.network import Floats, Tokenizer, batches, classifier, softmax
from adk_edd.checks.words import content_stems, sentences
from adk_edd.support.errors import CannotJudge, InputError

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-small"
_PREMISE_TOKENS = 250
_CLAIM_TOKENS = 250  # A premise and a claim together fit the model's 512 positions.
_QUESTION_TOKENS = 64
_SENTENCES_ALONE = 2


@dataclass(frozen=True, slots=True)
class Entailment:
    """The model's probability that the answer entails one claim, and whether it contradicts that claim."""

    claim: str
    entailment: float
    contradicted: bool


def _nearest(parts: list[str], claim: str) -> list[str]:
    """Return the statements, sorted by how many words they share with the claim."""
    wanted = content_stems(claim)
    statements = [part for part in dict.fromkeys(parts) if not part.endswith("?")]
    return sorted(statements, key=lambda part: -len(wanted & content_stems(part)))


class NliModel:
    """A loaded NLI model."""

    def __init__(self, name: str) -> None:
        files = ModelFiles(name)
        labels = {label.lower(): int(index) for index, label in files.config.get("id2label", {}).items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise InputError(f"'{name}' is not an NLI model: its labels lack entailment and contradiction")
        self._columns = [labels["entailment"], labels["contradiction"]]
        self._network = classifier(files)
        self._tokenizer = Tokenizer(files.require("tokenizer.json"))
        self._busy = threading.Lock()  # One batch already uses every core.

    def read(self, expected: str, answer: str) -> Entailment:
        """Return the result for the expectation's least supported sentence, since the answer must state every one."""
        parts = sentences(answer)
        pieces = self._tokenizer.fitting(" ".join(parts), _PREMISE_TOKENS)
        readings = (self._read(pieces, parts, claim) for claim in sentences(expected))
        return min(readings, key=lambda reading: reading.entailment)

    def read_phrase(self, phrase: str, answer: str, question: str) -> Entailment:
        """Read a phrase as a reply to the question. Most ways of showing that to the model must agree."""
        entailment, contradiction = self._ways(answer, phrase, question, _nearest(sentences(answer), phrase)[:1])
        return Entailment(phrase, round(float(np.median(entailment)), 5), bool(np.median(contradiction) > 0.5))

    def _ways(self, answer: str, phrase: str, question: str, near: list[str]) -> tuple[Floats, Floats]:
        """Entailment and contradiction of a phrase, for each way of showing the question to the model.

        The model was trained on statements, and no one way is reliable. `near` are sentences to read alone too.
        """
        pieces = self._tokenizer.fitting(" ".join(sentences(answer)), _PREMISE_TOKENS)
        pieces += [
            piece for part in near[:_SENTENCES_ALONE] for piece in self._tokenizer.fitting(part, _PREMISE_TOKENS)
        ]
        pieces = list(dict.fromkeys(pieces))
        if self._tokenizer.count(phrase) > _CLAIM_TOKENS - 2 * _QUESTION_TOKENS:
            raise CannotJudge("the expectation has too many tokens for its few words: split it")
        ways = [(pieces, phrase)]
        if question:
            asked = self._tokenizer.fitting(question, _QUESTION_TOKENS)[-1].rstrip("?.!: ")
            ways += [([f"{asked}? {piece}" for piece in pieces], f"{asked}? {phrase}"), (pieces, f"{asked}: {phrase}")]
        scores = [self._probabilities(*way) for way in ways]
        return np.array([way[:, 0].max() for way in scores]), np.array([way[:, 1].min() for way in scores])

    def _read(self, pieces: list[str], parts: list[str], claim: str) -> Entailment:
        if self._tokenizer.count(claim) > _CLAIM_TOKENS:
            raise CannotJudge(f"a sentence of the expectation has over {_CLAIM_TOKENS} tokens: split it")
        wanted = content_stems(claim)
        entailment, contradiction = self._probabilities(pieces, claim).T
        if len(parts) > 1 and (len(pieces) > 1 or max(entailment[0], contradiction[0]) < 0.5):
            # The model was trained on single sentences, and may overlook one among many.
            nearest = _nearest(parts, claim)[:_SENTENCES_ALONE]
            alone = [piece for part in nearest for piece in self._tokenizer.fitting(part, _PREMISE_TOKENS)]
            scores = self._probabilities(alone, claim)
            # Unrelated text is often called a contradiction, so only text with all the claim's words may veto.
            vetoes = [
                row for row, part in zip(scores, alone, strict=True) if row[1] > 0.5 and wanted <= content_stems(part)
            ]
            if vetoes:
                return Entailment(claim, round(float(vetoes[0][0]), 5), True)
            entailment = np.append(entailment, scores[:, 0])
        return Entailment(claim, round(float(entailment.max()), 5), bool(contradiction.min() > 0.5))

    def _probabilities(self, premises: list[str], claim: str) -> Floats:
        """Return the probabilities of entailment and of contradiction, with a row for each premise."""
        rows = np.zeros((len(premises), 2), np.float32)
        for chosen, *inputs in batches([self._tokenizer.encode(premise, claim) for premise in premises]):
            with self._busy:
                rows[chosen] = softmax(self._network(*inputs))[:, self._columns]
        return rows
