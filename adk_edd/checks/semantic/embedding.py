"""Sentence embeddings, from a model on this computer or from Gemini."""

import re
import threading
from pathlib import Path
from typing import Protocol

import numpy as np

from adk_edd.checks.base import Services
from adk_edd.checks.semantic.model_files import ModelFiles, once
from adk_edd.checks.semantic.network import encoder
from adk_edd.checks.semantic.tokens import Floats, Tokenizer, batches
from adk_edd.core.errors import InputError
from adk_edd.core.threads import in_thread

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_GEMINI = re.compile(r"(models/)?(gemini-|text-(multilingual-)?embedding-)[\w.-]+")
_ENGLISH_VOCABULARY = 60_000  # multilingual models have over 100,000 tokens
_TOKENS = 128  # what sentence models are trained on; they read longer texts badly


class Embedder(Protocol):
    english_only: bool

    async def embed(self, texts: list[str]) -> Floats:
        """A vector of any length for each text. Every part of a text counts, however long it is."""


def is_gemini(name: str) -> bool:
    return bool(_GEMINI.fullmatch(name)) and not Path(name).is_dir()


async def embedder(name: str | None, services: Services) -> Embedder:
    name = MULTILINGUAL_MODEL if name == "multilingual" else name or DEFAULT_MODEL
    if not is_gemini(name):
        return await once(LocalEmbedder, name)
    if name not in services.embedders:
        from adk_edd.adk.embeddings import GeminiEmbedder

        services.embedders[name] = GeminiEmbedder(name, services.settings.rpm)
    remote: Embedder = services.embedders[name]
    return remote


class LocalEmbedder:
    def __init__(self, name: str) -> None:
        files = ModelFiles(name)
        self.english_only = files.config.get("vocab_size", 0) < _ENGLISH_VOCABULARY
        self._tokenizer = Tokenizer(files.require("tokenizer.json"))
        self._network = encoder(files)
        # Our own two are pinned, and known to take the mean.
        pooling = {} if name in (DEFAULT_MODEL, MULTILINGUAL_MODEL) else files.settings("1_Pooling/config.json")
        modes = [key for key, is_on in pooling.items() if key.startswith("pooling_mode_") and is_on]
        mode = pooling.get("pooling_mode") or " and ".join(key.removeprefix("pooling_mode_") for key in modes) or "mean"
        if mode not in ("mean", "mean_tokens", "cls", "cls_token"):
            raise InputError(f"the model '{name}' pools by {mode}, and only the mean and the first token are supported")
        self._first_token = mode in ("cls", "cls_token")
        self._busy = threading.Lock()  # one batch already uses every core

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
