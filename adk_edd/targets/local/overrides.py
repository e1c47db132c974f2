"""Implements `--model` and `--prompt`, which run an agent with another model or instruction without modifying it.

During a test case, reading an agent's `model` or `instruction` returns the override.

`AgentOverrides` is often held in a variable named `variant`.
"""

from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer

from adk_edd.adk import tree
from adk_edd.adk.providers.resolving import resolve_model
from adk_edd.model.fault import Fault, Sandbox
from adk_edd.model.request import Request

FIELDS = ("model", "instruction")  # These attributes of an LlmAgent can be overridden.


class AgentOverrides:
    """The model and the prompts that replace those of an app's agents during a run."""

    def __init__(
        self, app: App, request: Request, *, reports_unused_prompts: bool = True, sandbox: Sandbox | None = None
    ) -> None:
        """Resolve the overrides, and raise InputError if a prompt names an unknown agent.

        Code may create that agent at run time. This is allowed only with `reports_unused_prompts`, which says that
        the caller sees the whole run and will report a prompt that was never used.
        """
        self.sandbox, self.fault = sandbox, sandbox.fault if sandbox else Fault()
        self.model = None if request.model is None else resolve_model(request.model, request.max_output_tokens)
        self.prompts = {name or tree.root_of(app).name: text for name, text in request.prompts.items()}
        agents = tree.llm_agents(app)
        self._declared = {agent.name for agent in agents}
        self.unused_prompts = self.prompts.keys() - self._declared  # A name stays here until code starts that agent.
        for name in self.unused_prompts:
            if name in {node.name for node in tree.walk(app)} or not (
                reports_unused_prompts and tree.is_open_ended(app)
            ):
                raise tree.no_such_agent(name, agents)

    @property
    def changes_anything(self) -> bool:
        """Return whether a model or any prompt is overridden, or a fault is planted."""
        return self.model is not None or bool(self.prompts) or self.fault != Fault()

    def read(self, agent: LlmAgent, field: str, first_read: dict[str, Any]) -> Any:
        """Return the value that a test case sees for the agent's `model` or `instruction`.

        `first_read` remembers each agent's instruction as the case first saw it.
        """
        actual = vars(agent)[field]
        if field == "model":
            return actual if self.model is None else self.model
        self.unused_prompts.discard(agent.name)
        prompt = self.prompts.get(agent.name)
        # The agent's code may read its instruction, and write it back with more.
        is_rewritten = agent.name in self._declared and actual != first_read.setdefault(agent.name, actual)
        extends_override = is_rewritten and prompt and isinstance(actual, str) and prompt in actual
        return actual if prompt is None or extends_override else prompt

    def of(self, agent: LlmAgent) -> LlmAgent:
        """Return the agent with the overrides applied to a copy, for use outside a test case."""
        if not self.changes_anything:
            return agent
        return agent.model_copy(update={field: self.read(agent, field, {}) for field in FIELDS})

    def apply_to_app(self, app: App, *plugins: Any) -> App:
        """Return a copy of the app with these plugins first, and with the overriding model as its summarizer.

        ADK would otherwise summarise with the root agent's original model, and store that in the App.
        """
        if (compaction := app.events_compaction_config) and not compaction.summarizer:
            summarizer = self.model and LlmEventSummarizer(llm=self.model)
            compaction = compaction.model_copy(update={"summarizer": summarizer})
        kept = [plugin for plugin in app.plugins if plugin.name != self.fault.removed_plugin]
        return app.model_copy(update={"plugins": [*plugins, *kept], "events_compaction_config": compaction})
