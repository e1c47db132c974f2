"""What an agent is made of, as plain data."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class ToolProfile:
    name: str
    agent: str
    description: str = ""
    schema: dict[str, Any] = field(default_factory=dict)
    plumbing: bool = False  # a hand-over, an AgentTool or the like: it reaches nothing outside the agent
    handles_errors: bool = False  # an error callback or plugin would see its exception


@dataclass(slots=True)
class AgentProfile:
    root: str
    instructions: dict[str, str | None] = field(default_factory=dict)  # by agent; None is a function that needs a case
    tools: dict[str, ToolProfile] = field(default_factory=dict)
