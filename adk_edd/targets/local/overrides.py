"""`--model` and `--prompt`. Within a case an agent's fields read as the variant has them, and nothing is written."""

from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer

from adk_edd.adk import tree
from adk_edd.adk.providers.resolving import resolve_model
from adk_edd.model.request import Request

FIELDS = ("model", "instruction")


class AgentOverrides:
    def __init__(self, app: App, request: Request, *, to_the_end: bool = True) -> None:
        """Only a door that sees a run `to_the_end` can wait for an agent that code may start."""
        self.model = None if request.model is None else resolve_model(request.model, request.max_output_tokens)
        self.prompts = {name or tree.root_of(app).name: text for name, text in request.prompts.items()}
        agents = tree.llm_agents(app)
        self._declared = {agent.name for agent in agents}
        self.unmet_prompts = self.prompts.keys() - self._declared  # until code starts that agent
        for name in self.unmet_prompts:
            if name in {node.name for node in tree.walk(app)} or not (to_the_end and tree.is_open_ended(app)):
                raise tree.no_such_agent(name, agents)

    @property
    def changes_anything(self) -> bool:
        return self.model is not None or bool(self.prompts)

    def read(self, agent: LlmAgent, field: str, first_read: dict[str, Any]) -> Any:
        """`first_read` keeps each agent's own instruction as the case first met it."""
        own = vars(agent)[field]
        if field == "model":
            return own if self.model is None else self.model
        self.unmet_prompts.discard(agent.name)
        prompt = self.prompts.get(agent.name)
        # The agent's code may read its instruction, and write it back with more.
        is_rewritten = agent.name in self._declared and own != first_read.setdefault(agent.name, own)
        is_built_on_it = is_rewritten and prompt and isinstance(own, str) and prompt in own
        return own if prompt is None or is_built_on_it else prompt

    def of(self, agent: LlmAgent) -> LlmAgent:
        """As a case would read it, for use outside one."""
        if not self.changes_anything:
            return agent
        return agent.model_copy(update={field: self.read(agent, field, {}) for field in FIELDS})

    def of_app(self, app: App, *plugins: Any) -> App:
        """With these plugins first. ADK would summarise with the root agent's own model, and keep that in the App."""
        if (compaction := app.events_compaction_config) and not compaction.summarizer:
            summarizer = self.model and LlmEventSummarizer(llm=self.model)
            compaction = compaction.model_copy(update={"summarizer": summarizer})
        return app.model_copy(update={"plugins": [*plugins, *app.plugins], "events_compaction_config": compaction})
