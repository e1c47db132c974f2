"""`--model` and `--prompt`, laid over each agent as it is met: before the run, or when code starts it."""

import inspect
import weakref
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.tools.function_tool import FunctionTool

from adk_edd.adk import tree
from adk_edd.adk.models import resolve_model
from adk_edd.core.errors import InputError, suggest
from adk_edd.core.settings import Settings


class Variant:
    """In place, because a clone would not reach AgentTools, graph nodes or a custom agent's own fields."""

    def __init__(self, app: App, settings: Settings) -> None:
        self.model = None if settings.model is None else resolve_model(settings.model, settings.max_output_tokens)
        self.known: set[str] = set()  # the names of the tools that were found before the run
        self._prompts = {name or tree.root_of(app).name: text for name, text in settings.prompts.items()}
        self._met: set[str] = set()
        self._originals: dict[int, tuple[weakref.ref[LlmAgent], dict[str, Any]]] = {}
        agents = tree.llm_agents(app)
        for name in self._prompts.keys() - {agent.name for agent in agents}:
            if name in {node.name for node in tree.walk(app)} or not tree.is_open_ended(app):
                raise no_such_agent(name, agents)
        for agent in agents:
            # ADK would inspect and wrap each bare function again for every model call.
            self._set(
                agent, "tools", [FunctionTool(tool) if inspect.isfunction(tool) else tool for tool in agent.tools]
            )
            self.lay_over(agent)

    @property
    def unmet_prompts(self) -> list[str]:
        """The agents that --prompt names and that never came."""
        return sorted(self._prompts.keys() - self._met)

    def lay_over(self, agent: LlmAgent) -> None:
        self._met.add(agent.name)
        if self.model is not None and agent.model is not self.model:
            self._set(agent, "model", self.model)
        if (prompt := self._prompts.get(agent.name)) is not None and agent.instruction != prompt:
            self._set(agent, "instruction", prompt)

    def lift(self) -> None:
        for reference, fields in list(self._originals.values()):
            for name, value in fields.items() if (agent := reference()) else ():
                setattr(agent, name, value)
        self._originals.clear()

    def _set(self, agent: LlmAgent, name: str, value: Any) -> None:
        # Weakly, because code may make a new agent for every call.
        key = id(agent)
        reference = weakref.ref(agent, lambda _: self._originals.pop(key, None))
        self._originals.setdefault(key, (reference, {}))[1].setdefault(name, getattr(agent, name))
        setattr(agent, name, value)


def no_such_agent(name: str, agents: list[LlmAgent]) -> InputError:
    return InputError(f"there is no agent '{name}' with an instruction. {suggest(name, {a.name for a in agents})}")
