"""The form of the judge's reply."""

import json
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from adk_edd.checks.judge.prompt import criterion_id
from adk_edd.checks.splitting import code_in
from adk_edd.core.text import show


class JudgeScore(BaseModel):
    reason: str  # first, so that the score follows from it
    score: int = Field(ge=1, le=5)


@cache
def reply_schema(count: int) -> type[BaseModel]:
    fields: dict[str, Any] = {criterion_id(index): (JudgeScore, ...) for index in range(count)}
    return create_model("Ratings", **fields)


def read_reply(text: str, count: int) -> list[JudgeScore]:
    """Ratings are matched by id, never by a criterion's text. Raises ValueError with what is wrong."""
    blocks = [text] if text.lstrip().startswith("{") else code_in(text, ("json",))
    try:
        [reply] = map(json.loads, blocks)
    except (ValueError, RecursionError):
        raise ValueError(f"it is not one JSON object: {show(text, 80)}") from None
    ratings = []
    for key in map(criterion_id, range(count)):
        entry = reply.get(key) if isinstance(reply, dict) else None
        if not isinstance(entry, dict) or "score" not in entry or not isinstance(entry.get("reason"), str):
            raise ValueError(f"it has no reason and score for {key}")
        if isinstance(entry["score"], bool) or entry["score"] not in (1, 2, 3, 4, 5):
            raise ValueError(f"the score of {key} is {show(entry['score'], 20)}, not a whole number from 1 to 5")
        ratings.append(JudgeScore(reason=entry["reason"], score=entry["score"]))
    return ratings
