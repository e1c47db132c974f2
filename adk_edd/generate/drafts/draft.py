"""The data that a model has written for a first suite, after it has been validated against the agent.

All of it is data. A model never writes code that adk-edd saves or runs.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class DraftTool:
    """How one tool behaves in the draft world, the Python class that stands in for the agent's back end."""

    result: dict[str, Any]  # This is a typical result of a call that works.
    changes_data: bool
    # The value of this argument is the id of a record in this table. Both are None if the tool needs no such record.
    table: str | None = None
    id_argument: str | None = None


@dataclass(slots=True)
class Draft:
    """A model's part of a first suite. An empty one stands for `init` with no model."""

    by: str = ""  # This names the model, and says so if it is scripted.
    state: dict[str, Any] = field(default_factory=dict)  # These are values for the instructions' {placeholders}.
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)  # This is the world's seed data, by table and id.
    tools: dict[str, DraftTool] = field(default_factory=dict)
    rules: list[dict[str, Any]] = field(default_factory=list)  # Each holds the options of one `rule` check.
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)  # Each replaces the starter case that has its id.
    has_world: bool = False  # The world's file has been written.
    notices: list[str] = field(default_factory=list)
