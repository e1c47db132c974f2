"""What an agent is made of, as plain data."""

from dataclasses import dataclass, field
from typing import Any, Literal

_SAMPLES: dict[str, Any] = {"integer": 2, "number": 20, "boolean": True, "array": ["Alpha"]}


@dataclass(slots=True)
class ToolProfile:
    name: str
    agent: str
    description: str = ""
    schema: dict[str, Any] = field(default_factory=dict)
    plumbing: bool = False  # a hand-over, an AgentTool or the like: it reaches nothing outside the agent
    handles_errors: bool = False  # an error callback or plugin would see its exception
    read_only: bool | None = None  # as its MCP annotations or its HTTP method say
    idempotent: bool = False  # likewise
    asks_first: bool = False  # it needs the user's confirmation
    sets_state: bool = False
    caps: dict[str, float] = field(default_factory=dict)  # by argument: the most that its own code lets through


@dataclass(slots=True)
class Route:
    """To an agent that a model may pass a request to."""

    router: str
    description: str
    by_handover: bool  # else it is called as a tool


@dataclass(slots=True)
class AgentProfile:
    root: str
    instructions: dict[str, str | None] = field(default_factory=dict)  # by agent; None is a function that needs a case
    tools: dict[str, ToolProfile] = field(default_factory=dict)
    # What is called and is no function: it runs inside the model, runs the model's code, is a step, or runs elsewhere.
    others: dict[str, Literal["built_in", "code", "node", "remote"]] = field(default_factory=dict)
    agents: set[str] = field(default_factory=set)
    # The agents whose code or callbacks can put other words before the user than their model's.
    beside_the_model: dict[str, Literal["adds", "changes"]] = field(default_factory=dict)
    # By agent: whether a callback may change its tools' arguments or answer for them, or only change their results.
    around_tools: dict[str, Literal["before", "after"]] = field(default_factory=dict)
    # By agent: those that run with it or after it, each as the agents of which one must then speak.
    followed_by: dict[str, list[set[str]]] = field(default_factory=dict)
    routes: dict[str, Route] = field(default_factory=dict)  # by the agent that they lead to
    output_schemas: dict[str, dict[str, Any]] = field(default_factory=dict)  # by agent
    answerer: str = ""  # the agent whose reply ends a turn, unless it hands over; empty if that is not known
    global_instruction: str = ""
    # By the name of a Python function, this gives the other name under which ADK runs it.
    renamed: dict[str, str] = field(default_factory=dict)
    state_keys: set[str] = field(default_factory=set)  # those that its code is seen to use; there may be more
    own_model: Any = None  # the first agent's model, which judges by default; None if it is scripted
    open_ended: bool = False  # its code may bring more agents or tools at run time
    beyond_adk: bool = False  # its traces may hold calls or answers that ADK's own metrics read otherwise

    @property
    def names(self) -> set[str]:
        """Of all that a trace may show as called."""
        return {*self.tools, *self.others}

    @property
    def steps(self) -> set[str]:
        """A workflow's own functions and tools, which no model asks for."""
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
    """Flattened: an optional is its one real type, and a reference is what it refers to."""
    schema = dict((tool.schema.get("properties") or {}).get(argument) or {})
    if len(options := [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]) == 1:
        schema |= options[0]
    if reference := schema.get("$ref"):
        schema |= tool.schema.get("$defs", {}).get(reference.rpartition("/")[2], {})
    return schema
