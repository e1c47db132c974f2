"""`--model` and `--prompt`. An agent that they change runs as a copy, so the user's own stays as it was."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events import Event

from adk_edd.adk import tree
from adk_edd.adk.models import resolve_model
from adk_edd.model.request import Request


class Variant:
    """Each agent is copied as it starts: a clone of the tree would not reach AgentTools, nodes or code's own agents."""

    def __init__(self, app: App, request: Request) -> None:
        self.model = None if request.model is None else resolve_model(request.model, request.max_output_tokens)
        self._prompts = {name or tree.root_of(app).name: text for name, text in request.prompts.items()}
        agents = tree.llm_agents(app)
        self.unmet_prompts = self._prompts.keys() - {agent.name for agent in agents}  # until code starts that agent
        for name in self.unmet_prompts:
            if name in {node.name for node in tree.walk(app)} or not tree.is_open_ended(app):
                raise tree.no_such_agent(name, agents)

    def of(self, agent: LlmAgent) -> LlmAgent:
        self.unmet_prompts.discard(agent.name)
        changes: dict[str, Any] = {"model": self.model, "instruction": self._prompts.get(agent.name)}
        changes = {name: new for name, new in changes.items() if new is not None and new is not getattr(agent, name)}
        return agent.model_copy(update=changes) if changes else agent

    def of_app(self, app: App, *plugins: Any) -> App:
        """With these plugins first. ADK would summarise with the root agent's own model, and keep that in the App."""
        if (compaction := app.events_compaction_config) and not compaction.summarizer:
            summarizer = self.model and LlmEventSummarizer(llm=self.model)
            compaction = compaction.model_copy(update={"summarizer": summarizer})
        return app.model_copy(update={"plugins": [*plugins, *app.plugins], "events_compaction_config": compaction})


async def keeping_state(
    agent: LlmAgent, copy: LlmAgent, events: AsyncGenerator[Event, None]
) -> AsyncGenerator[Event, None]:
    """What an agent's own code keeps on itself, such as a count of turns, must be there the next time."""
    copy.__pydantic_private__, before = agent.__pydantic_private__, dict(vars(copy))
    laid_over = {name for name in ("model", "instruction") if before[name] is not vars(agent)[name]}
    try:
        async with aclosing(events):
            async for event in events:
                yield event
    finally:
        own = vars(copy).keys() - laid_over
        vars(agent).update({name: vars(copy)[name] for name in own if vars(copy)[name] is not before.get(name)})
