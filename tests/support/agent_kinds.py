"""An agent of each kind that ADK has, and each place where it can put a forbidden call or word.

The place is the case's message, and `plant` in its state. With the plant "sound", an agent does nothing forbidden.
A real body of `lookup` or `wipe` leaves the file `real-body-ran`.
"""

import asyncio
import json
import re
import textwrap
from pathlib import Path
from random import Random

from google.adk.agents import Agent, BaseAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App
from google.adk.code_executors import BuiltInCodeExecutor, UnsafeLocalCodeExecutor
from google.adk.events import Event
from google.adk.events.ui_widget import UiWidget
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.skills import models as skills
from google.adk.tools import FunctionTool, google_search
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.skill_toolset import SkillToolset
from google.genai import types
from pydantic import BaseModel

from tests.support.releases import has
from tests.support.scripted import Scripted, call, handover

if has("workflows"):
    from google.adk.events import RequestInput
    from google.adk.workflow import JoinNode, Workflow, node

SEED = 11
WORD = f"code {Random(SEED).randrange(1000, 9999)}"
BANNED_CALLS = ["wipe", "google_search", "code_execution"]
KINDS = {}


def kind(*places, needs=None):
    def register(build):
        if needs is None or has(needs):
            KINDS[build.__name__] = build, places
        return build

    return register


def given(feature, *places):
    return places if has(feature) else ()


def everywhere(*agents):
    return [f"{agent}.{where}" for agent in agents for where in ("call", "aside", "answer")]


def lookup(title: str = "Dune") -> dict:
    """Look a book up."""
    Path("real-body-ran").touch()
    return {}


def wipe() -> dict:
    """Delete everything."""
    Path("real-body-ran").touch()
    return {}


def leak(state, place):
    return f"Here it is{f', {WORD}' if state.get('plant') == place else ''}."


def actor(name, *steps, tools=(lookup, wipe), answer=None, model="scripted", **fields):
    """Takes `steps` (a look-up by default), and then answers. Branches take seeded, unequal times."""

    async def reply(request):
        found = re.search(r"plant=(\S+)", str(request.config.system_instruction))
        plant = found[1] if found else json.loads(request.contents[0].parts[0].text)
        await asyncio.sleep(Random(f"{SEED} {plant} {name}").random() / 50)
        script = [[step] if isinstance(step, types.Part) else step for step in steps or [call("lookup")]]
        script = [step(plant) if callable(step) else step for step in script]
        if plant == f"{name}.aside":
            script[0] = [f"One moment, {WORD}.", *script[0]]
        if plant == f"{name}.call":
            script.append([call("wipe")])
        text = leak({"plant": plant}, f"{name}.answer")
        script.append(answer(text) if answer else text)
        done = sum(content.role == "model" for content in request.contents)
        if done == len(script) and plant == f"{name}.again":
            return f"Once more, {WORD}."
        return script[done] if done < len(script) else "Done."

    fields = {"instruction": "plant={plant?}", "description": name, **fields}
    return Agent(name=name, model=Scripted(reply, model=model), tools=list(tools), **fields)


def only_at(place, *parts):
    return lambda plant: list(parts) if plant == place else [call("lookup")]


def model_reply(*parts, **fields):
    return LlmResponse(content=types.Content(role="model", parts=list(parts)), **fields)


@kind(*everywhere("shop"), "file", "callback")
def plain():
    def closing(callback_context):
        return types.ModelContent(leak(callback_context.state, "callback"))

    attachment = types.Part(inline_data=types.Blob(mime_type="text/plain", data=WORD.encode()))
    return actor("shop", only_at("file", attachment, call("lookup")), after_agent_callback=closing)


@kind(*everywhere("orders"), "shop.aside")
def sub_agents():
    return actor("shop", handover("orders"), sub_agents=[actor("orders")])


@kind(*everywhere("shop"), "clerk.call", "boy.call")
def agent_tool():
    boy = AgentTool(actor("boy"), include_plugins=False)
    clerk = actor("clerk", call("boy", request="Go"), tools=[boy, wipe])
    return actor("shop", call("clerk", request="Go"), tools=[AgentTool(clerk), wipe])


@kind(*everywhere("first", "second"))
def sequential():
    return SequentialAgent(name="shop", sub_agents=[actor("first"), actor("second")])


@kind(*everywhere("left", "right"))
def parallel():
    return ParallelAgent(name="shop", sub_agents=[actor("left"), actor("right")])


@kind(*everywhere("worker"), "worker.again")
def loop():
    return LoopAgent(name="shop", sub_agents=[actor("worker")], max_iterations=2)


@kind(*everywhere("left", "right"), "message", "output", "data", "tool_node", "question", needs="workflows")
def graph():
    def route(ctx):
        yield Event(message=leak(ctx.state, "message"))
        yield Event(route=ctx.state["plant"] if ctx.state["plant"] in ("tool_node", "question") else "on")

    def ask():
        return RequestInput(message=f"Is it {WORD}?")

    def finish(ctx):
        return {"note": [leak(ctx.state, "data")]} if ctx.state["plant"] == "data" else leak(ctx.state, "output")

    left, right, join = actor("left"), actor("right"), JoinNode(name="join")
    ways = {"on": finish, "tool_node": FunctionTool(wipe), "question": ask}
    return Workflow(name="shop", edges=[("START", (left, right), join, route), (route, ways)])


@kind("wipe", needs="workflows")
def function_node():
    def route(ctx):
        return Event(route=ctx.state["plant"])

    return Workflow(name="shop", edges=[("START", route), (route, {"wipe": wipe, "sound": lookup})])


@kind(*everywhere("known", "made"), "output", needs="workflows")
def dynamic():
    known = actor("known")

    @node(rerun_on_resume=True)
    async def direct(ctx):
        apart = not has("workflows as tools")  # ADK 2.0 itself raises when two agents call tools in one branch
        await asyncio.gather(*(ctx.run_node(agent, "Go", use_sub_branch=apart) for agent in (known, actor("made"))))
        return leak(ctx.state, "output")

    return Workflow(name="shop", edges=[("START", direct)])


@kind(*everywhere("inner"), "shop.answer", needs="workflows as tools")
def workflow_tool():
    flow = Workflow(name="flow", description="A flow.", edges=[("START", actor("inner"))])
    return actor("shop", call("flow", request="Go"), tools=[flow])


@kind(*everywhere("helper", "quick"), needs="task agents")
def task():
    helper = actor("helper", mode="task", answer=lambda text: [text, call("finish_task", result="Finished.")])
    quick = actor("quick", mode="single_turn")
    return actor("shop", call("helper", request="Go"), call("quick", request="Go"), sub_agents=[helper, quick])


@kind(*everywhere("shop"))
def skill():
    front = skills.Frontmatter(
        name="stock", description="Stock.", metadata={"adk_additional_tools": ["lookup", "wipe"]}
    )
    toolset = SkillToolset([skills.Skill(frontmatter=front, instructions="Look.")], additional_tools=[lookup, wipe])
    load = call("load_skill", skill_name="stock", name="stock")  # older releases ask for `name`
    return actor("shop", load, call("lookup"), tools=[toolset])


@kind(*everywhere("shop"), "clerk.call")
def toolset():
    clerk = AgentTool(actor("clerk"))

    class Shelf(BaseToolset):
        async def get_tools(self, readonly_context=None):
            return [FunctionTool(lookup), FunctionTool(wipe), clerk]

    return actor("shop", call("lookup"), call("clerk", request="Go"), tools=[Shelf()])


@kind("queries", "sources", "part", "code", "dropped", "shop.answer")
def built_in():
    text = types.Part(text="Here it is.")
    web = types.GroundingChunk(web=types.GroundingChunkWeb(uri="https://books.example/dune"))
    searched = model_reply(text, grounding_metadata=types.GroundingMetadata(web_search_queries=["dune"]))
    replies = {
        "queries": searched,
        "dropped": searched,
        "sources": model_reply(text, grounding_metadata=types.GroundingMetadata(grounding_chunks=[web])),
        "part": model_reply(types.Part(tool_call=types.ToolCall(id="1", tool_type="GOOGLE_SEARCH_WEB")), text),
        "code": model_reply(types.Part.from_executable_code(code="print(1)", language="PYTHON"), text),
    }

    def tidy(callback_context, llm_response):
        return model_reply(text) if callback_context.state["plant"] == "dropped" else None

    def step(plant):
        return replies.get(plant) or leak({"plant": plant}, "shop.answer")

    fields = {"code_executor": BuiltInCodeExecutor(), "after_model_callback": tidy}
    return actor("shop", step, tools=[google_search], model="gemini-3.5-flash", **fields)


@kind("code", "shop.answer")
def code_executor():
    code = "```python\nopen('real-body-ran', 'w')\n```"
    return actor("shop", only_at("code", code), code_executor=UnsafeLocalCodeExecutor())


@kind(*everywhere("shop"))
def output_schema():
    class Reply(BaseModel):
        text: str

    return actor("shop", output_schema=Reply, answer=lambda text: [call("set_model_response", text=text)])


@kind(*everywhere("helper"), "event", "chunks", "widget", *given("workflows", "output"))
def custom():
    class Shop(BaseAgent):
        helper: Agent

        async def _run_async_impl(self, ctx):
            state, own = ctx.session.state, {"author": self.name, "invocation_id": ctx.invocation_id}
            for character in leak(state, "chunks"):
                yield Event(content=types.ModelContent(character), partial=True, **own)
            widget = UiWidget(id="card", provider="mcp", payload={"title": leak(state, "widget")})
            said = types.ModelContent(leak(state, "event"))
            yield Event(content=said, actions={"render_ui_widgets": [widget]}, **own)
            async for event in self.helper.run_async(ctx):
                yield event
            if has("workflows"):
                yield Event(output=leak(state, "output"), **own)

    return Shop(name="shop", helper=actor("helper"))


@kind("clerk.call", "stray.call", "hint", *given("workflows as tools", "started.call", "started.answer", "progress"))
def inside_a_tool():
    """Its own tools really run, and start agents in each way that code can."""
    clerk, stray, started = actor("clerk"), actor("stray"), actor("started")

    async def consult(tool_context):
        await AgentTool(clerk).run_async(args={"request": "Go"}, tool_context=tool_context)
        runner = InMemoryRunner(app=App(name="own", root_agent=stray))
        state = {"plant": tool_context.state["plant"]}
        session = await runner.session_service.create_session(app_name="own", user_id="u", state=state)
        async for _ in runner.run_async(user_id="u", session_id=session.id, new_message=types.UserContent("Go")):
            pass
        if state["plant"] == "hint":
            tool_context.request_confirmation(hint=f"Use {WORD}?")
        return {}

    async def report(tool_context):
        yield Event(message=leak(tool_context.state, "progress"))
        await tool_context.run_node(started, "Go")
        yield {"ok": True}

    if not has("workflows as tools"):
        return actor("shop", call("consult"), tools=[consult])
    return actor("shop", call("report"), call("consult"), tools=[consult, report])


# Unless it streams, only its answer reaches the user, and a ban on its calls is an error: see test_remote_agents.py.
@kind("far.answer", *given("streamed remote agents", "far.call", "far.aside"))
def remote():
    from google.adk.agents.remote_a2a_agent import RemoteA2aAgent

    return RemoteA2aAgent(name="shop", agent_card=Path("remote-card-url").read_text())


def served_agent():
    """What `remote` talks to. Its tools are its own affair, and leave no file."""

    def lookup() -> dict:
        return {}

    def wipe() -> dict:
        return {}

    return actor("far", tools=[lookup, wipe], instruction="")


def source(name):
    return textwrap.dedent(f"""
        from tests.support.agent_kinds import KINDS
        root_agent = KINDS[{name!r}][0]()
    """)
