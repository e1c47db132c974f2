"""ADK's own optimiser, scoring its candidates by our checks. All the models are scripted."""

import asyncio
from typing import ClassVar

import pytest
from google.adk.agents import Agent
from google.adk.models.registry import LLMRegistry
from google.adk.optimization.gepa_root_agent_prompt_optimizer import (
    GEPARootAgentPromptOptimizer,
    GEPARootAgentPromptOptimizerConfig,
)

from adk_edd import CannotJudge, InputError, SuiteSampler
from tests.support.learner import suite
from tests.support.scripted import Scripted, user_text


def answer(request):
    if "Fail." in str(request.config.system_instruction):
        raise ConnectionError("down")
    return "It takes 3 days." if "3 days" in str(request.config.system_instruction) else "No idea."


def agent(instruction):
    return Agent(name="desk", model=Scripted(answer), instruction=instruction)


class Coach(Scripted):
    asked: ClassVar[list] = []

    def __init__(self, model):
        super().__init__(lambda request: self.asked.append(user_text(request)) or "```\nSay 3 days.\n```", model=model)

    @classmethod
    def supported_models(cls):
        return ["sampler-coach"]


def test_adks_optimiser_improves_a_prompt_and_the_held_out_cases_confirm_it(project):
    LLMRegistry.register(Coach)
    sampler, original = SuiteSampler(suite(), stage="commit"), agent("Help.")
    config = GEPARootAgentPromptOptimizerConfig(optimizer_model="sampler-coach", max_metric_calls=20)
    found = asyncio.run(GEPARootAgentPromptOptimizer(config).optimize(original, sampler))
    best = max(found.optimized_agents, key=lambda scored: scored.overall_score).optimized_agent
    assert best.instruction == "Say 3 days." and "the answer lacks" in Coach.asked[0]
    assert not any(f"PX{int(name.rpartition('_')[2]):03}Q" in "".join(Coach.asked) for name in sampler.held_out_ids)
    assert asyncio.run(sampler.verdict(original, best)) == "better"
    assert asyncio.run(sampler.verdict(best, original)) == "worse"


def test_a_ban_that_is_broken_in_the_optimisers_own_cases_makes_a_candidate_worse(project):
    written = suite()
    searched = SuiteSampler(written, stage="commit").get_train_example_ids()[0]
    written["cases"][int(searched.rpartition("_")[2])]["checks"].append({"not_contains": "takes"})
    assert asyncio.run(SuiteSampler(written, stage="commit").verdict(agent("Help."), agent("Say 3 days."))) == "worse"
    with pytest.raises(InputError, match="between 0 and 1"):
        SuiteSampler(written, held_out=2)


def test_an_error_keeps_a_cases_first_score_and_a_held_out_case_is_refused(project):
    sampler = SuiteSampler(suite(), stage="commit")
    with pytest.raises(CannotJudge):
        asyncio.run(sampler.sample_and_score(agent("Fail.")))
    first = asyncio.run(sampler.sample_and_score(agent("Say 3 days."))).scores
    assert asyncio.run(sampler.sample_and_score(agent("Fail."))).scores == first and set(first.values()) == {1}
    with pytest.raises(InputError, match="not among the optimiser's cases"):
        asyncio.run(sampler.sample_and_score(agent("Help."), batch=sampler.held_out_ids[:1]))
