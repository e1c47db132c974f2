"""Describing an agent for a stored run, and finding what differs between the descriptions of two runs."""

import json
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any, NamedTuple

from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import AgentDescription, RunInfo
from adk_edd.support.privacy.masking import Redactor


class AgentChange(NamedTuple):
    """One part of one agent that differs between two runs."""

    agent: str
    part: str  # This is "agent", "model", "instruction", "global instruction", or "tool" and the tool's name.
    diff: list[str]  # Each line starts with "-", "+", a space, or "@@" where lines are left out.


def describe_agents(profile: AgentProfile | None) -> dict[str, AgentDescription] | None:
    """Return each agent's model, instruction and tool declarations, or None if nothing is known of them."""
    if profile is None:
        return None
    agents = {name: AgentDescription(profile.models.get(name), text) for name, text in profile.instructions.items()}
    for tool in profile.tools.values():
        declaration = {"description": tool.description, "parameters": tool.schema}
        agents.setdefault(tool.agent, AgentDescription()).tools[tool.name] = declaration
    if profile.global_instruction:
        agents.setdefault(profile.root, AgentDescription()).global_instruction = profile.global_instruction
    return agents or None


def agent_changes(base: RunInfo, new: RunInfo) -> list[AgentChange] | None:
    """Return what changed in the agents, or None if one of the runs does not describe them."""
    if base.agents is None or new.agents is None:
        return None
    # A run that was just made is not masked yet, and a stored one is.
    before, now = Redactor().data(base.agents), Redactor().data(new.agents)
    changes = []
    for name in dict.fromkeys([*now, *before]):
        if name not in before or name not in now:
            changes.append(AgentChange(name, "agent", [f"{'+' if name in now else '-'}{name}"]))
        old, current = (dict(_parts(side[name])) if name in side else {} for side in (before, now))
        for part in dict.fromkeys([*current, *old]):
            texts = old.get(part, ""), current.get(part, "")
            if texts[0] is not None and texts[1] is not None and (diff := _diff(texts[0], texts[1])):
                changes.append(AgentChange(name, part, diff))
    return changes


def _parts(agent: AgentDescription) -> Iterator[tuple[str, str | None]]:
    yield "model", agent.model
    yield "instruction", agent.instruction
    yield "global instruction", agent.global_instruction
    for name, declaration in agent.tools.items():
        yield f"tool {name}", _declaration_text(declaration)


def _declaration_text(declaration: dict[str, Any]) -> str:
    """Write a declaration with one line for each parameter, so that a diff shows which one changed."""
    schema = dict(declaration.get("parameters") or {})
    entries = {f"parameter {name}": value for name, value in (schema.pop("properties", None) or {}).items()}
    entries |= {key: value for key, value in sorted(schema.items()) if key not in ("type", "title")}
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False, sort_keys=True)}" for key, value in entries.items())
    return "\n".join([f"description: {declaration.get('description', '')}", *lines])


def _diff(old: str, new: str) -> list[str]:
    lines = list(unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=1))[3:]  # The first three are headers.
    return ["@@" if line.startswith("@@") else line for line in lines]
