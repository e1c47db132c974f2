"""The names that an agent really uses, as far as its code and its conversations show them.

The names in a test suite are compared with these, to catch misspellings. A profile (`AgentProfile`) describes an
agent's sub-agents, instructions and tools as plain data. A trace is the record of what the agent did in one
conversation. A call's `body` says what answered it (real, mock, neutral or recorded), and is None if the tool never
ran. A call's `gave` is the tool's own result, where a callback changed it.
"""

from dataclasses import dataclass, field
from typing import Any, Self

from adk_edd.model.case import HANDOVER
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace

Schema = dict[str, Any]  # This is a JSON Schema.

_MOST_KEYS = 500  # Past this, a mapping's keys are data, such as order ids.
_MOST_ITEMS = 3  # A list's first items are enough to show its shape.
_DEEPEST = 4
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


@dataclass(slots=True)
class RealNames:
    """Tools, agents, arguments, result fields and state keys. What was only observed is kept as a JSON Schema too."""

    tools: set[str] = field(default_factory=set)
    agents: set[str] = field(default_factory=set)
    declared_arguments: dict[str, Schema] = field(default_factory=dict)  # These schemas, by tool, list every argument.
    # These schemas, by tool, hold only the arguments that calls were seen to use, so an optional one may be missing.
    seen_arguments: dict[str, Schema] = field(default_factory=dict)
    seen_results: dict[str, Schema] = field(default_factory=dict)  # The key is the tool's name.
    # This schema holds the known keys of the session's state.
    state: Schema = field(default_factory=lambda: {"properties": {}})
    renamed: dict[str, str] = field(default_factory=dict)  # This maps a function's name to that of its tool or node.
    from_agent: bool = False  # The names were read from the agent's own code.

    @classmethod
    def of_agent(cls, profile: AgentProfile | None) -> Self:
        """Return the names in an agent's profile. With no profile, nothing is known yet."""
        if profile is None:
            return cls()
        return cls(
            tools={*profile.names, HANDOVER},
            agents=set(profile.agents),
            declared_arguments={name: tool.schema for name, tool in profile.tools.items()},
            state={"properties": {key: {} for key in profile.state_keys}},
            renamed=profile.renamed,
            from_agent=True,
        )

    def add_trace(self, trace: Trace) -> None:
        """Learn the names that one conversation used."""
        self.declared_arguments = trace.schemas | self.declared_arguments
        observe(self.state, trace.final_state)
        for turn in trace.turns:
            self.agents.update(start.name for start in turn.starts)
            self.agents.update(entry.agent for entry in turn.timeline() if entry.agent)
            # A model may make up a tool, and nothing then answers its call.
            for call in (call for call in (*turn.tool_calls, *turn.nodes) if call.body or call.name in trace.schemas):
                self.tools.add(call.name)
                observe(self.seen_arguments.setdefault(call.name, {}), call.args)
                observe(self.seen_results.setdefault(call.name, {}), call.gave or call.result)

    def add_names(self, other: "RealNames") -> None:
        """Learn the names that were seen in other conversations."""
        self.tools |= other.tools
        self.agents |= other.agents
        self.declared_arguments = other.declared_arguments | self.declared_arguments
        _widen(self.state, other.state)
        for ours, theirs in ((self.seen_arguments, other.seen_arguments), (self.seen_results, other.seen_results)):
            for tool, schema in theirs.items():
                _widen(ours.setdefault(tool, {}), schema)


def _widen(schema: Schema, other: Schema) -> None:
    """Widen an observed schema so that it describes all that another one does."""
    if "type" in other:
        schema["type"] = list(dict.fromkeys([*schema.get("type", ()), *other["type"]]))
    if "properties" in other:
        properties = schema.setdefault("properties", {})
        for key, inner in other["properties"].items():
            if key in properties or len(properties) < _MOST_KEYS:
                _widen(properties.setdefault(key, {}), inner)
    if "items" in other:
        _widen(schema.setdefault("items", {}), other["items"])


def observe(schema: Schema, value: Any, depth: int = 0) -> None:
    """Widen a schema so that it describes this value too."""
    if (kind := _JSON_TYPES.get(type(value))) is None:
        return
    if kind not in (kinds := schema.setdefault("type", [])):
        kinds.append(kind)
    if depth < _DEEPEST and isinstance(value, dict):
        properties = schema.setdefault("properties", {})
        for key, item in value.items():
            if key in properties or len(properties) < _MOST_KEYS:
                observe(properties.setdefault(str(key), {}), item, depth + 1)
    elif depth < _DEEPEST and isinstance(value, list):
        for item in value[:_MOST_ITEMS]:
            observe(schema.setdefault("items", {}), item, depth + 1)
