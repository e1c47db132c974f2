"""Finding the part of an answer that is closest to an expectation."""

import numpy as np

from adk_edd.checks.semantic.embedding import Embedder
from adk_edd.checks.semantic.passages import Passage, runs, sentences, windows
from adk_edd.checks.semantic.quantities import in_digits
from adk_edd.checks.semantic.tokens import Floats
from adk_edd.core.threads import in_thread

_SEARCHED = 2  # sentences that are searched word by word


def cosines(vectors: Floats, wanted: Floats) -> list[float]:
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(wanted)
    # Rounded, so that the same text reaches a threshold of 1.
    return [round(max(0.0, float(value)), 5) for value in vectors @ wanted / lengths]


async def closest(embedder: Embedder, expected: str, answer: str) -> tuple[float, Passage]:
    claims, parts = await in_thread(lambda: (sentences(in_digits(expected)), sentences(in_digits(answer))))
    expected = " ".join(claims)
    texts = list(dict.fromkeys([*runs(parts, min(len(claims) + 1, 4)), " ".join(parts)]))
    vectors = await embedder.embed([expected, *texts])
    by_text = dict(zip(texts, cosines(vectors[1:], vectors[0]), strict=True))
    scored = [(cosine, Passage(text, text)) for text, cosine in by_text.items()]
    nearest = sorted(dict.fromkeys(parts), key=lambda part: -by_text[part])[:_SEARCHED]
    if inside := [window for part in nearest for window in windows(part, expected)]:
        found = cosines(await embedder.embed([window.text for window in inside]), vectors[0])
        scored += zip(found, inside, strict=True)
    cosine, best = max(scored, key=lambda pair: pair[0])
    # A wider context could lend the right number from a sentence about something else.
    narrow = set(runs(parts, min(len(claims), 4))) if len(claims) <= 4 else set(texts)
    _, context = max((score, passage.context) for score, passage in scored if passage.context in narrow)
    return cosine, Passage(best.text, context)
