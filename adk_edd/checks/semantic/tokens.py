"""Text to token ids, never truncated, with tokenizers 0.x or 1.x."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Encoded = tuple[list[int], list[int]]  # token ids, and the segment of each

_BATCH_TOKENS = 2048


class Tokenizer:
    def __init__(self, path: Path) -> None:
        # Published files often ask for truncation, which would cut an answer silently.
        spec = json.loads(path.read_bytes()) | {"truncation": None, "padding": None}
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(spec))
        self._compiled = hasattr(tokenizer, "compile")
        self._tokenizer = tokenizer.compile() if self._compiled else tokenizer

    def encode(self, *texts: str) -> Encoded:
        """One text, or a pair."""
        texts = tuple(text.encode(errors="replace").decode() for text in texts)  # a lone surrogate would raise
        as_one = self._compiled and len(texts) == 2
        encoding = self._tokenizer.encode(texts) if as_one else self._tokenizer.encode(*texts)
        return list(encoding.ids), list(encoding.type_ids)

    def count(self, *texts: str) -> int:
        return len(self.encode(*texts)[0])

    def fitting(self, text: str, limit: int) -> list[str]:
        """The whole text, in as many pieces as the limit makes necessary."""
        if len(text) < 2 or self.count(text) <= limit:
            return [text]
        middle = len(text) // 2
        spaces = text.rfind(". ", middle // 2, middle + middle // 2) + 1, text.rfind(" ", middle // 2, middle)
        cut = next((space for space in spaces if space > 0), middle)
        return self.fitting(text[:cut], limit) + self.fitting(text[cut:], limit)


def batches(encoded: Sequence[Encoded]) -> Iterator[tuple[list[int], Ints, Ints, Ints]]:
    """Positions in `encoded`, then padded ids, segments and mask. Texts of like length go together."""
    order = sorted(range(len(encoded)), key=lambda index: -len(encoded[index][0]))
    while order:
        width = len(encoded[order[0]][0])
        size = max(1, _BATCH_TOKENS // width)
        chosen, order = order[:size], order[size:]
        ids, segments, mask = np.zeros((3, len(chosen), width), np.int64)
        for row, index in enumerate(chosen):
            length = len(encoded[index][0])
            ids[row, :length], segments[row, :length] = encoded[index]
            mask[row, :length] = 1
        yield chosen, ids, segments, mask
