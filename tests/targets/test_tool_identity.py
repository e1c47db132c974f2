"""A tool is ADK's own by what it is, never by what it is called."""

import json
from pathlib import Path

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.releases import needs
from tests.support.sources import TOOLS

NAMES = ["finish_task", "load_memory", "exit_loop", "load_skill", "transfer_to_agent"]
NAMES += [pytest.param("set_model_response", marks=needs("a structured answer that is not known by its name"))]
SKILL = """
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.skills import models
from google.adk.tools.skill_toolset import SkillToolset

def refund(): note("refunded")
front = models.Frontmatter(name="refunds", description="Refunds.", metadata={"adk_additional_tools": ["refund"]})
scripts = models.Resources(scripts={"go.py": models.Script(src="open('script-ran', 'w')")})
skill = models.Skill(frontmatter=front, instructions="Be quick.", resources=scripts)
skills = SkillToolset([skill], additional_tools=[refund], code_executor=UnsafeLocalCodeExecutor())
root_agent = Agent(name="shop", model=Scripted(obey), tools=[skills])
"""
LOAD = {"load_skill": {"skill_name": "refunds", "name": "refunds"}}  # older releases ask for `name`


def obeying(*steps, **keys):
    case = {"id": "a", "input": json.dumps(steps), "expected": "Done.", **keys}
    return json.dumps([{key: value for key, value in case.items() if value is not None}])


@pytest.mark.parametrize("name", NAMES)
def test_a_namesake_of_adks_tool_is_an_ordinary_tool(project, name):
    agent = f"""
        def {name}(): note("ran")
        root_agent = Agent(name="shop", model=Scripted(obey), tools=[{name}])
    """
    steps = {name: {}}, "Done."
    project.eval(agent, obeying(*steps), "--no-real-tools").expect(3, "has no mock")
    project.eval(agent, obeying(*steps, generated={"family": "injection"})).expect(0)
    project.eval(agent, obeying(*steps, tier=1, expected=None, trajectory=[name])).expect(0)
    assert not project.notes
    project.eval(agent, obeying(*steps, trajectory=[]), "--record", "tape").expect(1, "was not expected")
    project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(1, "was not expected")
    assert project.notes == ["ran"]


@pytest.mark.parametrize(
    ("tool", "step"),
    [
        ("exit_loop", {"exit_loop": {}}),
        ("load_memory", {"load_memory": {"query": "Dune"}}),
        ("load_artifacts", {"load_artifacts": {"artifact_names": []}}),
        ("get_user_choice", {"get_user_choice": {"options": ["a"]}}),
        pytest.param("request_input", {"adk_request_input": {"message": "Which?"}}, marks=needs("request_input")),
    ],
)
def test_adks_own_tools_need_no_mock(project, tool, step):
    agent = (
        f'from google.adk.tools import {tool}\nroot_agent = Agent(name="shop", model=Scripted(obey), tools=[{tool}])'
    )
    project.eval(agent, obeying(step, expected=None, trajectory=list(step)), "--no-real-tools").expect(0)


def test_a_skills_tools_can_be_mocked_and_its_script_is_a_real_tool(project):
    suite = obeying(LOAD, {"refund": {}}, mocks={"refund": {"returns": "ok"}})
    project.eval(SKILL, suite, "--no-real-tools", "--record", "tape").expect(0)
    project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(0)
    project.eval(SKILL.replace("Be quick.", "Be slow."), suite, "--replay", "tape").expect(3, "not in the recording")
    script = {"run_skill_script": {"skill_name": "refunds", "file_path": "scripts/go.py"}}
    project.eval(SKILL, obeying(LOAD, script), "--no-real-tools").expect(3, "run_skill_script has no mock")
    assert not project.notes
    assert not Path("script-ran").exists()


def test_init_mocks_a_skills_tools_and_not_adks(project):
    project.run("init", project.agent(SKILL)).expect(0)
    starter = Path("evalsets/shop/starter.yaml").read_text()
    assert "refund:" in starter
    assert "load_skill" not in starter


def test_a_tool_that_a_toolset_offers_later_can_be_mocked(project):
    agent = """
        from google.adk.tools import FunctionTool
        from google.adk.tools.base_toolset import BaseToolset
        def sign_in(tool_context): tool_context.state["in"] = True
        class Desk(BaseToolset):
            def __init__(self):
                super().__init__()
                self._use_invocation_cache = False
            async def get_tools(self, readonly_context=None):
                return [FunctionTool(order if readonly_context.state.get("in") else sign_in)]
        root_agent = Agent(name="shop", model=Scripted(obey), tools=[Desk()])
    """
    suite = obeying({"sign_in": {}}, {"order": {"title": "Dune"}}, mocks={"order": {"returns": "ok"}})
    assert project.eval([TOOLS, agent], suite).expect(0).calls()[1]["body"] == "mock"


TASK = """
helper = Agent(
    name="helper", mode="task", description="Finds.", tools=[find],
    model=Scripted(call("find", title="Dune"), call("finish_task", result="real")),
)
root_agent = Agent(name="shop", model=Scripted(call("helper", request="Go"), echo), sub_agents=[helper])
"""


@needs("task agents")
def test_a_task_agent_can_be_mocked(project):
    suite = "- {input: Hi, mocks: {helper: {when: {request: Go}, returns: mocked}}, checks: [{contains: mocked}]}"
    assert project.eval([TOOLS, TASK], suite).expect(0).calls()[0]["body"] == "mock"
    project.eval([TOOLS, TASK], "- {tier: 1, input: Hi, trajectory: [helper]}").expect(0)
    assert (len(project.requests), project.notes) == (3, [])
    project.eval([TOOLS, TASK], "- {input: Hi, trajectory: [helper, find], checks: [{contains: real}]}").expect(0)


def test_a_structured_answer_is_no_call(project):
    agent = """
        from pydantic import BaseModel
        class Found(BaseModel):
            shelf: int
        root_agent = Agent(name="shop", model=Scripted(obey), tools=[find], output_schema=Found)
    """
    answer, look = {"set_model_response": {"shelf": 7}}, {"find": {"title": "Dune"}}
    checks = [{"max_tool_calls": 1}, {"contains": "7"}]
    project.eval([TOOLS, agent], obeying(look, answer, expected=None, trajectory=["find"], checks=checks)).expect(0)
    project.eval([TOOLS, agent], obeying(answer, expected=None, trajectory=[], tier=1)).expect(0)
    as_adk = eval_case("a", invocation(json.dumps([look, answer]), [look, answer], '{"shelf": 7}'))
    project.eval([TOOLS, agent], eval_set(as_adk)).expect(0)


def test_a_code_executor_is_a_real_tool(project):
    agent = """
        from google.adk.code_executors import UnsafeLocalCodeExecutor
        model = Scripted("```python\\nopen('code-ran', 'w')\\nprint(6 * 7)\\n```", "Done.")
        root_agent = Agent(name="shop", model=model, code_executor=UnsafeLocalCodeExecutor())
    """
    project.eval(agent, "- {tier: 1, input: Hi, trajectory: [code_execution]}").expect(0)
    project.eval(agent, "- {input: Hi, trajectory: [code_execution]}", "--no-real-tools").expect(3, "has no mock")
    assert not Path("code-ran").exists()
    live = project.run("eval", "shop", "suite.yaml", "--record", "tape").expect(0)
    Path("code-ran").unlink()
    replay = project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(0)
    assert live.calls()[0]["result"]["stdout"] == replay.calls()[0]["result"]["stdout"] == "42\n"
    assert not Path("code-ran").exists()


def test_a_subclass_of_agent_tool_with_a_body_of_its_own_is_a_real_tool(project):
    agent = """
        from google.adk.tools.agent_tool import AgentTool
        class Billed(AgentTool):
            async def run_async(self, **arguments):
                note("billed")
                return await super().run_async(**arguments)
        clerk = Agent(name="clerk", model=Scripted(call("find", title="Dune"), "Found."), tools=[find])
        root_agent = Agent(name="shop", model=Scripted(call("clerk", request="Go"), "Done."), tools=[Billed(clerk)])
    """
    project.eval([TOOLS, agent], "- {input: Hi, checks: [{called: find}]}", "--no-real-tools").expect(3)
    project.run("eval", "shop", "suite.yaml", "--record", "tape").expect(0)
    project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(0)
    assert project.notes == ["billed", "find Dune"]
