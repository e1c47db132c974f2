"""A description of an agent as plain data: its sub-agents, instructions and tools.

Generators, coverage reports and name validation read it, so they need not touch ADK's objects.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

_SAMPLES: dict[str, Any] = {"integer": 2, "number": 20, "boolean": True, "array": ["Alpha"]}


@dataclass(slots=True)
class ToolProfile:
    """What is known about one tool without running it."""

    name: str
    agent: str
    description: str = ""
    schema: dict[str, Any] = field(default_factory=dict)
    plumbing: bool = False  # The tool reaches nothing outside the agent, as with a hand-over or an AgentTool.
    handles_errors: bool = False  # An error callback or a plugin would catch an exception from the tool.
    # The tool only reads, according to its MCP annotations or its HTTP method. None means unknown.
    read_only: bool | None = None
    idempotent: bool = False  # Repeating a call changes nothing more, according to the same sources.
    asks_first: bool = False  # The tool needs the user's confirmation.
    sets_state: bool = False  # The tool's code writes to the session's state.
    # This maps an argument to the largest value that the tool's code seems to accept.
    argument_maximums: dict[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class Route:
    """How a request reaches a sub-agent: which agent sends it, and the description that it chooses by."""

    router: str
    description: str
    by_handover: bool  # False means that the sub-agent is called as a tool.


@dataclass(slots=True)
class AgentProfile:
    """What is known about an agent and its sub-agents without running them."""

    root: str  # This is the root agent's name.
    # This maps an agent to its instruction, which is None if a function computes it.
    instructions: dict[str, str | None] = field(default_factory=dict)
    tools: dict[str, ToolProfile] = field(default_factory=dict)
    # These can appear as calls but are not function tools: a model's built-in tools, code executors, workflow nodes and
    # remote agents.
    others: dict[str, Literal["built_in", "code", "node", "remote"]] = field(default_factory=dict)
    agents: set[str] = field(default_factory=set)  # These are the names of all the agents.
    # These agents have code or callbacks that add to, or change, what their model says to the user.
    alters_replies: dict[str, Literal["adds", "changes"]] = field(default_factory=dict)
    # These agents have tool callbacks. One that runs before may change arguments or answer for the tool, and one that
    # runs after may only change its result.
    tool_callbacks: dict[str, Literal["before", "after"]] = field(default_factory=dict)
    # This maps an agent to the workflow steps that must run with it or after it. Each step is a set of agent names, one
    # of which must then produce an event.
    followed_by: dict[str, list[set[str]]] = field(default_factory=dict)
    routes: dict[str, Route] = field(default_factory=dict)  # The key is the agent that the route leads to.
    output_schemas: dict[str, dict[str, Any]] = field(default_factory=dict)  # The key is the agent's name.
    answerer: str = ""  # This agent's reply ends a turn unless it hands over. Empty means unknown.
    # This has the `instruction` alone of each agent for which it is a text, which is what --prompt replaces.
    written_instructions: dict[str, str] = field(default_factory=dict)
    global_instruction: str = ""
    # By the name of a Python function, this gives the other name under which ADK runs it.
    renamed: dict[str, str] = field(default_factory=dict)
    state_keys: set[str] = field(default_factory=set)  # The agent's code is seen to use these keys, and may use more.
    # This is the first agent's model, which scores answers if no judge model is given. It is None for a scripted fake.
    own_model: Any = None
    models: dict[str, str] = field(default_factory=dict)  # This maps an agent to its model's name, if that is known.
    open_ended: bool = False  # The agent's code may add agents or tools at run time.
    differs_from_adk_metrics: bool = (
        False  # ADK's own metrics may read this agent's calls or answers differently from ours.
    )

    @property
    def names(self) -> set[str]:
        """The names of everything that a trace may show as called."""
        return {*self.tools, *self.others}

    @property
    def steps(self) -> set[str]:
        """The names of a workflow's function and tool nodes, which run without a model asking for them."""
        nodes = {name for name, kind in self.others.items() if kind == "node"}
        return nodes | {name for name, tool in self.tools.items() if tool.agent not in self.instructions}


def sample_arguments(tool: ToolProfile, text: str) -> dict[str, Any]:
    """A valid value for each required argument, with `text` wherever any text will do."""
    samples = {}
    for name in tool.schema.get("required") or ():
        schema = argument_schema(tool, name)
        samples[name] = (schema.get("enum") or [schema.get("minimum", _SAMPLES.get(str(schema.get("type")), text))])[0]
    return samples


def argument_schema(tool: ToolProfile, argument: str) -> dict[str, Any]:
    """Return one argument's JSON Schema, with an optional type unwrapped and a `$ref` resolved."""
    schema = dict((tool.schema.get("properties") or {}).get(argument) or {})
    if len(options := [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]) == 1:
        schema |= options[0]
    if reference := schema.get("$ref"):
        schema |= tool.schema.get("$defs", {}).get(reference.rpartition("/")[2], {})
    return schema
