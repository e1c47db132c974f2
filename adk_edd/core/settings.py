"""How a run is carried out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Settings:
    stage: str = "pr"
    keep_going: bool = False
    num_runs: int | None = None  # None leaves it to ADK's config, else 1
    parallelism: int | None = None  # None leaves it to ADK's config, else 4
    min_pass_rate: float | None = None
    timeout: float = 120.0
    max_model_calls: int = 25  # in one turn
    no_real_tools: bool = False
    tool_threads: bool = False
    max_output_tokens: int | None = None  # of a model given as NAME@URL
    model: Any = None  # a name or a BaseLlm
    embedding_model: str | None = None  # a hub name, a folder, or a Gemini embedding model
    nli_model: str | None = None  # a hub name or a folder
    judge: Any = None
    judge_samples: int = 1
    judge_temperature: float | None = None  # None is the default that suits the judge
    judge_cache: bool = True
    labels: Path | None = None  # None is core.label.LABELS
    rpm: float | None = None  # requests a minute, to each model
    token_budget: int | None = None
    price: tuple[float, float] | None = None  # of a million tokens in, and out
    judge_price: tuple[float, float] | None = None
    record: Path | None = None
    replay: Path | None = None
    prompts: dict[str, str] = field(default_factory=dict)  # by agent name; "" is the root agent

    @property
    def prices(self) -> dict[str, tuple[float, float]]:
        return {role: price for role, price in (("agent", self.price), ("judge", self.judge_price)) if price}
