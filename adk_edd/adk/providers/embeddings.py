"""Turns texts into vectors with Gemini's embedding models, for checks that compare meaning."""

from functools import partial

import numpy as np
from google import genai
from google.genai import types
from numpy.typing import NDArray

from adk_edd.adk.providers.resolving import require_vertex_login
from adk_edd.adk.providers.retries import call_with_retries
from adk_edd.support.errors import CannotJudge, InputError, describe_error
from adk_edd.support.threads import in_thread

_BATCH = 100
_PIECE_CHARS = 2000  # The API silently drops what follows 2,048 tokens, and a token may be one character.
_TIMEOUT_MS = 60_000
# These models take a task type, and gemini-embedding-2 does not.
_TAKE_A_TASK_TYPE = ("text-", "gemini-embedding-001", "gemini-embedding-exp")


class GeminiEmbedder:
    """A client for one Gemini embedding model. Creating it raises InputError if there are no credentials."""

    english_only = False

    def __init__(self, model: str, rpm: float | None = None) -> None:
        self._model = model
        self._rpm = rpm
        self._task = "SEMANTIC_SIMILARITY" if model.removeprefix("models/").startswith(_TAKE_A_TASK_TYPE) else None
        try:
            self._client = genai.Client(http_options=types.HttpOptions(timeout=_TIMEOUT_MS))
            require_vertex_login(self._client)
        except Exception as error:
            raise InputError(
                f"the embedding model {model} has no API key or credentials. Set GOOGLE_API_KEY or set up "
                f"Vertex AI. google-genai says: {describe_error(error)}"
            ) from None

    async def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """Return one unnormalized vector for each text. A long text is the length-weighted sum of its pieces."""
        pieces = [
            (row, text[start : start + _PIECE_CHARS])
            for row, text in enumerate(texts)
            for start in range(0, len(text), _PIECE_CHARS)
        ]
        size = 1 if self._client.vertexai else _BATCH  # Vertex AI takes one text at a time for Gemini models.
        vectors: list[list[float]] = []
        for start in range(0, len(pieces), size):
            request = partial(self._request, [piece for _, piece in pieces[start : start + size]])
            vectors += await call_with_retries(partial(in_thread, request), self._model, self._rpm)
        sums = np.zeros((len(texts), len(vectors[0])), np.float32)
        for (row, piece), vector in zip(pieces, vectors, strict=True):
            sums[row] += len(piece) * np.array(vector, np.float32)
        return sums

    def _request(self, texts: list[str]) -> list[list[float]]:
        reply = self._client.models.embed_content(
            model=self._model,
            # Newer models merge a list of bare strings into one embedding.
            contents=[types.Content(parts=[types.Part(text=text)]) for text in texts],
            config=types.EmbedContentConfig(task_type=self._task),
        )
        vectors = [item.values for item in reply.embeddings or () if item.values and any(item.values)]
        if len(vectors) != len(texts):
            raise CannotJudge(f"the model {self._model} gave {len(vectors)} embeddings for {len(texts)} texts")
        return vectors
