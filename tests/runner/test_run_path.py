"""One function runs a request against a target into a store, and leaves the process as it found it."""

import asyncio
import contextvars
import sys
from dataclasses import replace

import pytest
from google.adk.agents import Agent, BaseAgent, SequentialAgent
from google.adk.events import Event
from google.adk.runners import InMemoryRunner
from google.genai import types

from adk_edd import CannotJudge, InputError, run_agent_with_mocks_sync, run_eval_suite
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace, TurnTrace
from adk_edd.runner.run import run
from adk_edd.suite.loading import load_suites
from adk_edd.targets.target import Abilities
from tests.support.scripted import Scripted, call


class Parrot:
    """A target with no ADK behind it."""

    def __init__(self, **abilities):
        self.abilities, self.asked = Abilities(**abilities), []

    async def prepare(self, cases):
        return None

    def require_credentials(self):
        pass

    def describe(self, info, cases):
        return replace(info, agent="parrot")

    def attempts_of(self, case):
        return 1

    async def trace(self, case, attempt, *, keep_invocations=False):
        self.asked.append(case.id)
        return Trace([TurnTrace("", answer=case.id)])

    def untried_prompts(self, run):
        return []


def cases_of(project, text):
    project.write("suite.yaml", text)
    return load_suites(["suite.yaml"], None, None)[0].cases


def test_any_target_is_judged_into_memory(project):
    cases = cases_of(
        project, "".join(f"- {{id: {id}, input: Hi, checks: [{{contains: one}}]}}\n" for id in ("one", "two"))
    )
    done = asyncio.run(run(Request(), cases, Parrot()))
    assert (done.info.agent, [case.status for case in done.cases], done.exit_code) == ("parrot", ["pass", "fail"], 1)
    assert not list(project.path.glob(".adk-edd/runs/*"))


@pytest.mark.parametrize(
    ("lacks", "keys", "message"),
    [
        ("mocks", "mocks: {find: {returns: 1}}, checks: [{contains: a}]", "cannot mock"),
        ("stops_at_tier_1", "tier: 1, trajectory: [find]", "cannot stop"),
        ("final_state", "final_state: {a: 1}", "cannot see the final state"),
    ],
)
def test_what_a_target_cannot_do_is_refused_before_any_trace(project, lacks, keys, message):
    cases, target = cases_of(project, f"- {{input: Hi, {keys}}}"), Parrot(**{lacks: False})
    with pytest.raises(InputError, match=f"suite.yaml:1: .*{message}"):
        asyncio.run(run(Request(), cases, target))
    assert not target.asked


def test_a_variant_leaves_the_agent_as_it_was_even_while_it_runs():
    agent = Agent(name="shop", model=(own := Scripted("Own")), instruction="Own.")

    def look(request):
        outside_the_case = contextvars.Context().run(lambda: f"{agent.instruction} {agent.model is own}")
        return f"{outside_the_case} {request.config.system_instruction}"

    other = Scripted(look)
    assert run_agent_with_mocks_sync(agent, "Hi", model=other, prompts={"": "New."}).startswith("Own. True New.")


class Counting(Agent):
    turns: int = 0
    _seen: int = 0

    async def _run_async_impl(self, ctx):
        self.turns, self._seen = self.turns + 1, self._seen + 1
        async for event in super()._run_async_impl(ctx):
            yield event


@pytest.mark.parametrize("variant", [{}, {"model": Scripted("Other")}])
def test_an_agent_keeps_its_own_state_under_a_variant_as_without(variant):
    agent = Counting(name="shop", model=Scripted("Own"))
    case = {"turns": ["Hi", "Again"], "checks": [{"contains": "Other" if variant else "Own"}]}
    run_eval_suite(SequentialAgent(name="root", sub_agents=[agent]), [case], **variant).assert_passed()
    assert (agent.turns, agent._seen) == (2, 2)


class Delegating(BaseAgent):
    inner: Agent
    how: str

    async def _run_async_impl(self, ctx):
        if self.how == "reads":
            said = f"{self.inner.instruction} {self.inner.model.model}"
            yield Event(author=self.name, content=types.ModelContent(said))
            return
        changes = {"name": "twin"} if self.how == "renames" else {"instruction": f"{self.inner.instruction} More."}
        async for event in self.inner.clone(update=changes).run_async(ctx):
            yield event


@pytest.mark.parametrize(("how", "said"), [("reads", "New. other"), ("renames", "New.\n"), ("adds", "New. More.\n")])
def test_a_variant_reaches_code_that_reads_or_clones_an_agent(how, said):
    inner = Agent(name="inner", model=Scripted("Own"), instruction="Old. New.")
    other = Scripted(lambda request: request.config.system_instruction, model="other")
    root = Delegating(name="root", inner=inner, how=how)
    assert run_agent_with_mocks_sync(root, "Hi", model=other, prompts={"inner": "New."}).startswith(said)
    assert inner.instruction == "Old. New."


def test_a_shorter_prompt_replaces_that_of_an_agent_that_code_makes():
    async def ask() -> str:
        await InMemoryRunner(Agent(name="kid", model=model, instruction="Old. New.")).run_debug("Hi", quiet=True)
        return "asked"

    seen = []
    model = Scripted(lambda request: seen.append(request.config.system_instruction) or "Hi")
    root = Agent(name="shop", model=Scripted(call("ask"), "Done"), tools=[ask])
    run_agent_with_mocks_sync(root, "Hi", prompts={"kid": "New."})
    assert seen[0].startswith("New.")


STARTS_ONE = """
from google.adk.runners import InMemoryRunner

async def ask() -> str:
    await InMemoryRunner(Agent(name="kid", model=Scripted("Hi"))).run_debug("Hi", quiet=True)
    return "asked"

root_agent = Agent(name="shop", model=Scripted(call("ask"), "Done"), tools=[ask])
"""
DONE = "cases: [{input: Hi, checks: [{contains: Done}]}]"


def test_a_prompt_that_was_never_used_is_no_pass_through_any_door(project):
    flags = ("--prompt", "ghost=" + project.write("new.txt", "New."))
    project.eval(STARTS_ONE, DONE, *flags).expect(3, "'ghost', which never ran")
    project.run("eval", "shop", "suite.yaml", *flags, "--resume").expect(3, "'ghost', which never ran")
    project.run("rescore", "latest", "suite.yaml").expect(3, "'ghost', which never ran")
    with pytest.raises(CannotJudge, match="'ghost', which never ran"):
        run_agent_with_mocks_sync("shop", "Hi", prompts={"ghost": "New."})
    ini = '[tool.pytest.ini_options]\nadk_edd_agent = "shop"\nadk_edd_suites = ["suite.yaml"]\n'
    project.write("pyproject.toml", ini + '[tool.adk-edd]\nprompt = "ghost=new.txt"')
    project.execute(sys.executable, "-m", "pytest").expect(1, "there is no agent 'ghost'")


def test_a_prompt_for_an_agent_inside_a_recorded_tool_replays(project):
    flags = ("--prompt", "kid=" + project.write("new.txt", "New."))
    project.eval(STARTS_ONE, DONE, *flags, "--record", "tape").expect(0)
    project.run("eval", "shop", "suite.yaml", *flags, "--replay", "tape").expect(0)


@pytest.mark.parametrize("option", [{"record": ""}, {"config_file_path": 3}, {"num_runs": True}])
def test_an_option_that_would_be_misread_is_refused(option):
    with pytest.raises(InputError, match=f"the option '{next(iter(option))}'"):
        run_eval_suite("", [{"input": "Hi", "tier": 3}], **option)


UNHOOKED = """
import signal, threading
from concurrent.futures import ThreadPoolExecutor
from google.adk.agents import Agent
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.tools import FunctionTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import BaseNode
from adk_edd import run_eval_suite
from tests.support.scripted import Scripted, call

def find() -> str:
    during.append(state())
    return "found"

class Shelf(BaseToolset):
    async def get_tools(self, readonly_context=None):
        return [tool]

def state():
    classes = Agent, BaseNode, Runner, LlmResponse, ThreadPoolExecutor, threading.Thread
    names = "run", "run_async", "create", "submit", "start", "close", "get_tools_with_prefix", "generate_content_async"
    names += "model_copy", "model", "instruction"
    hooks = [vars(owner).get(name) for owner in (*classes, tool, shelf, model) for name in names]
    return hooks, signal.getsignal(signal.SIGURG), list(agent.tools)

tool, shelf, model, during = FunctionTool(find), Shelf(), Scripted(call("find"), "Done"), []
agent = Agent(name="shop", model=model, tools=[shelf])
before = state()
for tape in ("record", "replay"):
    cases = [{"input": "Hi", "trajectory": ["find"]}]
    run_eval_suite(agent, cases, prompts={"": "New."}, **{tape: "tape"}).assert_passed()
    assert state() == before
assert during and before not in during
print("unhooked")
"""


def test_the_hooks_come_off_when_the_run_ends(project):
    project.execute(sys.executable, "-c", UNHOOKED).expect(0, "unhooked")
