"""Which prompt a cycle is about."""

from dataclasses import dataclass, replace
from pathlib import Path

from adk_edd.core.errors import InputError
from adk_edd.core.settings import Settings


@dataclass(frozen=True, slots=True)
class Subject:
    key: str  # in the state file
    agent: str
    prompt: str
    others: dict[str, str]  # overrides of other agents' prompts

    def with_prompt(self, settings: Settings, prompt: str) -> Settings:
        return replace(settings, prompts=self.others | {self.agent: prompt}, keep_going=True)


async def find_subject(agent_dir: Path, name: str | None, settings: Settings) -> Subject:
    """The agent that --agent names; else the only one that --prompt names; else the root."""
    from adk_edd.adk.loading import load_app
    from adk_edd.adk.target import agents_named
    from adk_edd.adk.tree import root_of

    app = await load_app(agent_dir)
    prompts = {agent or root_of(app).name: text for agent, text in settings.prompts.items()}
    agent = agents_named(app, name or (next(iter(prompts)) if len(prompts) == 1 else ""))[0]
    prompt = prompts.pop(agent.name, agent.instruction)
    if not isinstance(prompt, str):
        raise InputError(
            f"the instruction of '{agent.name}' is a function. Give its text with --prompt {agent.name}=FILE."
        )
    return Subject(f"{agent_dir.resolve().name}/{agent.name}", agent.name, prompt, prompts)
