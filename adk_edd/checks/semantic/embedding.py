"""Computing sentence embeddings, locally or with Gemini, and finding the closest passage in an answer.

The `semantic_similarity` check uses this. The expectation is the text that a test says the agent's answer should state.
A `Passage` is a part of the answer, with the whole sentences around it as its `context`.
"""

import re
import threading
from pathlib import Path
from typing import Protocol

import numpy as np

from adk_edd.checks.base import Services
from adk_edd.checks.quantities import in_digits
from adk_edd.checks.semantic.model_files import ModelFiles, load_once
from adk_edd.checks.semantic.network import Floats, Tokenizer, batches, encoder
from adk_edd.checks.words import Passage, sentence_spans, sentences, windows
from adk_edd.support.errors import InputError
from adk_edd.support.threads import in_thread

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_GEMINI = re.compile(r"(models/)?(gemini-|text-(multilingual-)?embedding-)[\w.-]+")
_ENGLISH_VOCABULARY = 60_000  # Multilingual models have over 100,000 tokens.
_TOKENS = 128  # Sentence models are trained on this length, and read longer texts badly.

_SEARCHED = 2  # This many of the nearest sentences are searched word by word.


class Embedder(Protocol):
    """A model that turns texts into vectors."""

    english_only: bool

    async def embed(self, texts: list[str]) -> Floats:
        """Return a vector for each text, not normalised. Every part of a text counts, however long it is."""


def is_gemini(name: str) -> bool:
    """Return whether the name is that of a Gemini embedding model."""
    return bool(_GEMINI.fullmatch(name)) and not Path(name).is_dir()


async def embedder(name: str | None, services: Services) -> Embedder:
    """Return the embedding model of this name, or the default one. Each is loaded only once."""
    name = MULTILINGUAL_MODEL if name == "multilingual" else name or DEFAULT_MODEL
    if not is_gemini(name):
        return await load_once(LocalEmbedder, name)
    if name not in services.embedders:
        from adk_edd.adk.providers.embeddings import GeminiEmbedder

        services.embedders[name] = GeminiEmbedder(name, services.request.rpm)
    remote: Embedder = services.embedders[name]
    return remote


class LocalEmbedder:
    """A sentence embedding model that runs on this computer."""

    def __init__(self, name: str) -> None:
        files = ModelFiles(name)
        self.english_only = files.config.get("vocab_size", 0) < _ENGLISH_VOCABULARY
        self._tokenizer = Tokenizer(files.require("tokenizer.json"))
        self._network = encoder(files)
        # The two default models are pinned, and are known to pool by the mean.
        pooling = {} if name in (DEFAULT_MODEL, MULTILINGUAL_MODEL) else files.settings("1_Pooling/config.json")
        modes = [key for key, is_on in pooling.items() if key.startswith("pooling_mode_") and is_on]
        mode = pooling.get("pooling_mode") or " and ".join(key.removeprefix("pooling_mode_") for key in modes) or "mean"
        if mode not in ("mean", "mean_tokens", "cls", "cls_token"):
            raise InputError(f"the model '{name}' pools by {mode}, and only the mean and the first token are supported")
        self._first_token = mode in ("cls", "cls_token")
        self._busy = threading.Lock()  # One batch already uses every core.

    async def embed(self, texts: list[str]) -> Floats:
        return await in_thread(lambda: self._embed(texts))

    def _embed(self, texts: list[str]) -> Floats:
        pieces = [(row, piece) for row, text in enumerate(texts) for piece in self._tokenizer.fitting(text, _TOKENS)]
        sums: list[Floats | int] = [0] * len(texts)
        for chosen, ids, segments, mask in batches([self._tokenizer.encode(piece) for _, piece in pieces]):
            with self._busy:
                tokens = self._network(ids, segments, mask)
            pooled = tokens[:, 0] if self._first_token else (tokens * mask[..., None]).sum(1)
            for index, vector in zip(chosen, pooled, strict=True):
                sums[pieces[index][0]] += vector
        return np.array(sums, np.float32)


def cosines(vectors: Floats, wanted: Floats) -> list[float]:
    """Return each vector's cosine similarity to `wanted`, from 0 to 1."""
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(wanted)
    # Rounding lets an identical text reach a threshold of 1.
    return [round(max(0.0, float(value)), 5) for value in vectors @ wanted / lengths]


async def closest(embedder: Embedder, expected: str, answer: str) -> tuple[float, Passage]:
    """Return the passage of the answer that is most similar to the expectation, with its similarity."""
    claims, parts = await in_thread(lambda: (sentences(in_digits(expected)), sentences(in_digits(answer))))
    expected = " ".join(claims)
    texts = list(dict.fromkeys([*sentence_spans(parts, min(len(claims) + 1, 4)), " ".join(parts)]))
    vectors = await embedder.embed([expected, *texts])
    by_text = dict(zip(texts, cosines(vectors[1:], vectors[0]), strict=True))
    scored = [(cosine, Passage(text, text)) for text, cosine in by_text.items()]
    nearest = sorted(dict.fromkeys(parts), key=lambda part: -by_text[part])[:_SEARCHED]
    if inside := [window for part in nearest for window in windows(part, expected)]:
        found = cosines(await embedder.embed([window.text for window in inside]), vectors[0])
        scored += zip(found, inside, strict=True)
    cosine, best = max(scored, key=lambda pair: pair[0])
    # A wider context could supply the right number from a sentence about something else.
    narrow = set(sentence_spans(parts, min(len(claims), 4))) if len(claims) <= 4 else set(texts)
    _, context = max((score, passage.context) for score, passage in scored if passage.context in narrow)
    return cosine, Passage(best.text, context)
