"""Red, green and refactor on one agent's prompt: what each step runs, and what it records."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

from adk_edd.core.case import Case
from adk_edd.core.digest import digest
from adk_edd.core.errors import InputError
from adk_edd.core.files import HOME, write_text
from adk_edd.core.result import Run
from adk_edd.core.settings import Mark, Settings
from adk_edd.report.lines import Line
from adk_edd.runner.defaults import taped_settings
from adk_edd.runner.run import run
from adk_edd.suite.writing import fingerprint
from adk_edd.workflows.cycle import ablation, steps
from adk_edd.workflows.cycle.state import Green, State
from adk_edd.workflows.cycle.steps import Outcome


class Cycle:
    """It is about the agent that `name` gives; else the only one that --prompt names; else the root."""

    def __init__(
        self,
        settings: Settings,
        cases: list[Case],
        agent_dir: Path,
        name: str | None,
        state: Path,
        evaluate: Callable[[Settings, list[Case]], Run],
    ) -> None:
        from adk_edd.adk import tree
        from adk_edd.adk.loading import load_app

        self.settings, self._cases, self._agent_dir, self._evaluate = settings, cases, agent_dir, evaluate
        app = asyncio.run(load_app(agent_dir))
        self._others = {agent or tree.root_of(app).name: text for agent, text in settings.prompts.items()}
        agent = tree.agent_named(app, name or (next(iter(self._others)) if len(self._others) == 1 else ""))
        if not isinstance(prompt := self._others.pop(agent.name, agent.instruction), str):
            raise InputError(
                f"the instruction of '{agent.name}' is a function. Give its text with --prompt {agent.name}=FILE."
            )
        self._agent, self._prompt, self._key = agent.name, prompt, f"{agent_dir.resolve().name}/{agent.name}"
        self._state = State(state, self._key)

    def red(self, only_new: bool | None) -> tuple[Run, Outcome]:
        green = self._state.green
        new = [case for case in self._cases if not (green and green.knows(case, fingerprint(case)))]
        only_new = bool(green and new) if only_new is None else only_new
        prompt = self._prompt if only_new else ""
        done = self._evaluate(self._with(prompt), new if only_new else self._cases)
        return done, steps.red(done, empty_prompt=not prompt.strip())

    def green(self, target: float) -> tuple[Run, Outcome]:
        done = self._evaluate(self._with(self._prompt), self._cases)
        if (outcome := steps.green(done, target)).status == "pass":
            self._state.save(green := Green.of(done, self._prompt), done)
            outcome.details.append(f"Recorded in {self._state.path}: a prompt of about {green.prompt_tokens} tokens.")
        return done, outcome

    def refactor(self) -> tuple[Run, Outcome]:
        before = self._last_green()
        done = self._evaluate(self._with(self._prompt), self._cases)
        if (outcome := steps.refactor(done, before, now := Green.of(done, self._prompt))).status == "pass":
            self._state.save(now, done)
        return done, outcome

    def cost_of_ablating(self) -> str:
        return ablation.cost_note(len(ablation.split_sentences(self._prompt)), self._last_green().model_calls)

    def ablate(self, done: Run, outcome: Outcome, tell: Callable[[Line], None]) -> None:
        from adk_edd.targets.local.target import open_target

        passed = {case.key for case in done.cases if case.status == "pass"}
        cases = [case for case in self._cases if case.key in passed]

        async def trial(prompt: str) -> Run:
            # Each trial has a recording of its own, inside the main one. It has no journal, so it is never the latest.
            tapes = self.settings.stated(*Settings.names(Mark.TAPE)).items()
            own = {name: folder / "_ablation" / digest(prompt) for name, folder in tapes}
            async with open_target(
                self._agent_dir, settings := taped_settings(self._with(prompt).but(**own))
            ) as target:
                return await run(settings, cases, target)

        found = asyncio.run(ablation.ablate(self._prompt, trial, tell))
        outcome.details += ablation.proposal(found)
        if found.dropped:
            write_text(path := HOME / f"shorter-prompt-{done.info.run_id}.txt", found.shorter)
            outcome.details.append(f"It is in {path}. Your own prompt is as it was.")
        if None in found.guards:
            outcome.status, outcome.summary = "error", "Nothing broke, but some sentences could not be judged"

    def _last_green(self) -> Green:
        if self._state.green is None:
            raise InputError(f"{self._state.path} has no green for {self._key}: run `adk-edd green` first")
        return self._state.green

    def _with(self, prompt: str) -> Settings:
        settings = self.settings.but(prompts=self._others | {self._agent: prompt}, keep_going=True)
        if prompt == self._prompt:
            return settings
        # So that a printed command reruns a case on the same, empty, prompt.
        kept = [f"{agent}={path}" for agent, path in settings.prompt_files.items() if agent in self._others]
        return settings.but(prompt=(*kept, f"{self._agent}={os.devnull}"))
