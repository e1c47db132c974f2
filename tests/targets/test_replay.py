import json
import os
from pathlib import Path

import pytest

from tests.support import gemini as wire
from tests.support.sources import TOOLS, asks_clerk, with_mcp

pytestmark = pytest.mark.every_adk

AGENT = TOOLS + 'root_agent = Agent(name="shop", instruction="Be brief.", model="gemini-agent", tools=[find, order])'
SUITE = """
mocks: {find: {returns: {ok: true}}}
cases:
  - {id: a, input: Order Dune, expected: Ordered, rubric: [tone], final_state: {cart: [Dune]}}
"""


@pytest.fixture
def recorded(project, gemini):
    rating = json.dumps({"c1": {"reason": "Fine.", "score": 5}})
    gemini.replies = [wire.reply(wire.function_call("order", title="Dune")), wire.reply("Ordered"), wire.reply(rating)]
    project.eval(AGENT, SUITE, "--judge", "gemini-judge", "--record", "tape").expect(0)
    del os.environ["GOOGLE_API_KEY"]
    gemini.requests.clear()
    project.notes.clear()
    yield
    assert not gemini.requests
    assert not project.notes


def test_a_replay_needs_no_key_and_runs_no_real_tool(project, recorded):
    outcome = project.eval(AGENT, SUITE, "--replay", "tape").expect(0, "Replayed from tape")
    assert outcome.calls()[0].items() >= {"result": {"ordered": "Dune"}, "body": "recorded"}.items()
    assert not [file for file in Path("tape").rglob("*.json") if "loopback-test-key" in file.read_text()]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Be brief.", "Be kind.", 'the prompt of shop changed ("- Be brief.", "+ Be kind.")'),
        ("limit: int = 1", "limit: str = ''", "the schema of the tool find changed"),
        ("gemini-agent", "gemini-next", "the model changed from gemini-agent to gemini-next"),
        ("ok: true", "ok: false", "the mock of find changed"),
        ("Order Dune", "Order Emma", "the case's input or a tool's result changed"),
        ("[tone]", "[safety]", "the judge, the rubric or the trace changed"),
        ("id: a", "id: b", "there is no tape/suite/b.1.json"),
    ],
)
def test_a_change_is_an_error_that_names_it(project, recorded, old, new, cause):
    project.eval(AGENT.replace(old, new), SUITE.replace(old, new), "--replay", "tape").expect(3, cause)


def test_repeats_replay_in_their_own_order_at_any_parallelism(project):
    agent = 'a = iter(["yes", "no", "yes"] * 4)\nroot_agent = Agent(name="a", model=Scripted(lambda _: next(a)))'
    suite = json.dumps([{"id": f"c{n}", "input": "Well?", "checks": [{"equals": "yes"}]} for n in range(4)])
    project.eval(agent, suite, "--num_runs", "3", "--parallelism", "1", "--record", "tape").expect(1)
    project.requests.clear()
    for parallelism in (1, 5, 12):
        outcome = project.eval(agent, suite, "--num_runs", "3", "--parallelism", parallelism, "--replay", "tape")
        assert [case["outcomes"] for case in outcome.json["cases"]] == [["pass", "fail", "pass"]] * 4
    assert not project.requests


def test_a_toolset_replays_without_its_server(project):
    agent, suite = (
        with_mcp('Scripted(call("shelf", title="Dune"), echo)'),
        "cases: [{input: x, checks: [{contains: shelf 7}]}]",
    )
    project.eval(agent, suite, "--record", "tape").expect(0)
    Path("shelf-ran").unlink()
    Path("dead").touch()
    project.eval(agent, suite, "--replay", "tape").expect(0)
    assert not Path("shelf-ran").exists()


AWKWARD = '''
import os, pydantic
from google.adk.tools import FunctionTool

class Stock(pydantic.BaseModel):
    copies: int | None = None

def stock():
    """An object."""
    note("stock")
    return Stock()

def broken():
    """An exception."""
    note("broken")
    raise KeyError(os.environ["SHOP_TOKEN"])

def pay():
    """A confirmation."""
    note("pay")

def handle(tool, args, tool_context, error):
    return {"lookup": isinstance(error, LookupError), "error": str(error)}

tools = [stock, broken, FunctionTool(pay, require_confirmation=True)]
model = Scripted([call("stock"), call("broken")], call("pay"), "Paid")
root_agent = Agent(name="a", model=model, tools=tools, on_tool_error_callback=handle)
'''


@pytest.mark.parametrize(
    ("agent", "case"),
    [
        (AWKWARD, "{turns: [Go, {confirm: true, checks: [{called: pay}]}]}"),
        (asks_clerk(), "{input: Go, checks: [{called: stock}]}"),
    ],
)
def test_a_replay_leaves_the_same_trace(project, agent, case):
    def results(outcome):
        return [(call["name"], call["result"], call["depth"]) for call in outcome.calls()]

    os.environ["SHOP_TOKEN"] = "very-private-token"
    live = project.eval(agent, f"cases: [{case}]", "--record", "tape").expect(0)
    project.notes.clear()
    del os.environ["SHOP_TOKEN"]
    assert results(project.eval(agent, f"cases: [{case}]", "--replay", "tape").expect(0)) == results(live)
    assert not project.notes
    assert not [file for file in Path("tape").rglob("*.json") if "very-private" in file.read_text()]


def test_a_slow_run_is_still_slow_on_replay(project):
    agent = 'root_agent = Agent(name="a", model=Scripted(lambda _: asyncio.sleep(0.3, "Hi")))'
    for flag in ("--record", "--replay"):
        outcome = project.eval(agent, "cases: [{input: x, checks: [{max_seconds: 0.2}]}]", flag, "tape").expect(1)
        assert outcome.check("max_seconds")["score"] >= 0.3


def test_adks_own_judge_is_recorded_too(project, gemini):
    criteria = "{final_response_match_v2: {threshold: 1, judge_model_options: {judge_model: gemini-x, num_samples: 1}}}"
    agent, suite = (
        'root_agent = Agent(name="a", model=Scripted("Hi"))',
        f"criteria: {criteria}\ncases: [{{input: x, expected: Hi}}]",
    )
    gemini.replies = [wire.reply('{"is_the_agent_response_valid": "valid"}')]
    project.eval(agent, suite, "--record", "tape").expect(0)
    del os.environ["GOOGLE_API_KEY"]
    project.eval(agent, suite, "--replay", "tape").expect(0, "1 pass")
    assert len(gemini.requests) == 1


def test_a_missing_recording_is_bad_input(project):
    project.eval(AGENT, SUITE, "--replay", "nowhere").expect(2, "there is no recording here")


def test_recording_runs_every_tier(project):
    suite = "cases: [{id: a, tier: 1, input: x, trajectory: [find]}, {id: b, input: x, expected: Hi}]"
    outcome = project.eval('root_agent = Agent(name="a", model=Scripted("Hi"))', suite, "--record", "tape")
    assert outcome.statuses == {"a": "fail", "b": "pass"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{plan: gold}", "{plan: none}", "state changed"),
        ("{user: A}, {user: B}", "{user: B}, {user: A}", "history changed"),
    ],
)
def test_a_changed_start_is_a_miss(project, old, new, cause):
    agent = """
        def plan(tool_context): return tool_context.state["plan"]
        root_agent = Agent(name="shop", model=Scripted(call("plan"), echo), tools=[plan])
    """
    suite = "- {id: a, input: Hi, state: {plan: gold}, history: [{user: A}, {user: B}], checks: [{contains: gold}]}"
    project.eval(agent, suite, "--record", "tape").expect(0)
    project.eval(agent, suite.replace(old, new), "--replay", "tape").expect(3, cause)


UNUSUAL_REPLIES = {
    "interactions": """
        from google.adk.models.google_llm import Gemini
        class Stateful(Gemini):
            api_client: object = None
            async def generate_content_async(self, llm_request, stream=False):
                said = f"After {llm_request.previous_interaction_id}."
                yield LlmResponse(content=types.ModelContent(said), interaction_id=f"turn-{len(said)}")
        root_agent = Agent(name="shop", model=Stateful(model="gemini-3.5-flash", use_interactions_api=True))
    """,
    "only_a_signature": """
        root_agent = Agent(name="shop", model=Scripted(types.Part(thought_signature=b"opaque"), "Done."))
    """,
    "request_credential": """
        from fastapi.openapi.models import APIKey
        from google.adk.auth import AuthConfig, AuthCredential
        def mail(tool_context):
            scheme = APIKey(**{"in": "header", "name": "key"})
            secret = AuthCredential(auth_type="apiKey", api_key="client-secret-1")
            tool_context.request_credential(AuthConfig(auth_scheme=scheme, raw_auth_credential=secret))
            return {"status": "waiting"}
        root_agent = Agent(name="shop", model=Scripted(call("mail"), "Done."), tools=[mail])
    """,
}


@pytest.mark.parametrize("kind", UNUSUAL_REPLIES)
def test_an_unusual_conversation_replays(project, gemini, kind):
    imports = "from google.adk.models.llm_response import LlmResponse\nfrom google.genai import types"
    suite = "- {turns: [Hi, Again, More], checks: [{not_contains: secret}]}"
    live = project.eval([imports, UNUSUAL_REPLIES[kind]], suite, "--record", "tape").expect(0)
    replay = project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(0)
    assert [turn["answer"] for turn in replay.attempt()["turns"]] == [
        turn["answer"] for turn in live.attempt()["turns"]
    ]
    assert not any("client-secret" in file.read_text() for file in project.path.glob("tape/*/*.json"))


VALUES = """
import datetime
from pydantic import BaseModel
class Stock(BaseModel):
    copies: int
class Refused(Exception):
    def __init__(self, code):
        super().__init__("refused")
        self.code = code
def model(): return Stock(copies=3)
def day(): return {"day": datetime.date(2026, 1, 2)}
def refuse(): raise Refused(7)
def after(tool, args, tool_context, tool_response):
    read = {"model": lambda result: result.copies, "day": lambda result: result["day"].year, "refuse": str}
    tool_context.state["seen"] = read[tool.name](tool_response)
root_agent = Agent(
    name="shop", model=Scripted(obey), tools=[model, day, refuse], after_tool_callback=after,
    on_tool_error_callback=lambda tool, args, tool_context, error: {"code": error.code},
)
"""


def test_a_value_that_json_cannot_hold_never_fails_a_replay(project):
    suite = "".join(
        f"""- {{id: {tool}, input: '[{{"{tool}": {{}}}}]', expected: Done.}}\n""" for tool in ("model", "day", "refuse")
    )
    project.eval(VALUES, suite, "--record", "tape").expect(0)
    outcome = project.run("eval", "shop", "suite.yaml", "--replay", "tape").expect(
        3, "day gave a value that JSON cannot hold"
    )
    assert outcome.statuses == {"model": "pass", "day": "error", "refuse": "pass"}


def test_recording_again_leaves_no_earlier_repeat_to_pass_for_a_rerun(project):
    agent = 'import os; root_agent = Agent(name="shop", model=Scripted(lambda request: os.environ["SAYS"]))'
    os.environ["SAYS"] = "Good."
    project.eval(
        agent, "- {id: a, input: Hi, expected: Good.}", "--num_runs", "3", "--record", "tape", "--json", "base.json"
    )
    os.environ["SAYS"] = "Bad."
    project.run("eval", "shop", "suite.yaml", "--record", "tape").expect(1)
    project.run("eval", "shop", "suite.yaml", "--replay", "tape", "--baseline", "base.json").expect(3)
