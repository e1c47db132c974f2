"""Tools that run inside the model, through the real google-genai client."""

import pytest

from tests.support import gemini as wire
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.sources import TOOLS

IMPORTS = """
from google.adk.tools import VertexAiSearchTool, google_maps_grounding, google_search, url_context
from google.adk.tools.google_search_tool import GoogleSearchTool
from google.genai import types
"""
SOURCE = {"uri": "https://books.example/dune", "title": "Dune"}
SEARCHED = {"groundingMetadata": {"webSearchQueries": ["dune price"], "groundingChunks": [{"web": SOURCE}]}}
USES = {
    "google_search": ("google_search", SEARCHED),
    "google_maps": ("google_maps_grounding", {"groundingMetadata": {"groundingChunks": [{"maps": SOURCE}]}}),
    "url_context": ("url_context", {"urlContextMetadata": {"urlMetadata": [{"retrievedUrl": SOURCE["uri"]}]}}),
}


def agent(tools, model='"gemini-3.5-flash"'):
    return [IMPORTS, TOOLS, f'root_agent = Agent(name="shop", model={model}, tools=[{tools}])']


def reply_with(extra):
    status, body = wire.reply("It costs 9.")
    body["candidates"][0] |= extra
    return status, body


def suite(name):
    return f"""
        cases:
          - {{id: called, input: Hi, checks: [{{called: {name}}}, {{valid_arguments: true}}], trajectory: [{name}]}}
          - {{id: tier_1, tier: 1, input: Hi, trajectory: [{name}]}}
          - {{id: banned, input: Hi, checks: [{{not_called: {name}}}]}}
          - {{id: no_call, input: Hi, trajectory: []}}
          - {{id: budget, input: Hi, checks: [{{max_tool_calls: 0}}]}}
    """


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize("used", [True, False])
def test_a_use_is_a_call_with_its_sources(project, gemini, name, used):
    gemini.replies = [reply_with(USES[name][1] if used else {})]
    live = project.eval(agent(USES[name][0]), suite(name), "--record", "tape").expect(1)
    passing = {"called", "tier_1"} if used else {"banned", "no_call", "budget"}
    assert live.statuses == {case: "pass" if case in passing else "fail" for case in live.statuses}
    assert "warning" not in live.output
    assert (SOURCE["uri"] in str(live.calls("called"))) == used
    assert project.run("eval", "shop", "suite.yaml", "--replay", "tape", "--keep-going").statuses == live.statuses


def test_a_data_store_is_named_as_adk_names_it(project):
    found = 'types.GroundingMetadata(retrieval_queries=["dune"])'
    reply = f'LlmResponse(content=types.ModelContent("Yes."), grounding_metadata={found})'
    source = agent('VertexAiSearchTool(data_store_id="books")', f'Scripted({reply}, model="gemini-3.5-flash")')
    cases = "cases: [{input: Hi, trajectory: [{vertex_ai_search: {queries: [dune]}}]}]"
    project.eval(["from google.adk.models.llm_response import LlmResponse", *source], cases).expect(0)


def test_adks_files_do_not_count_it_as_adk_does_not(project, gemini):
    gemini.replies = [reply_with(SEARCHED)]
    project.eval(agent("google_search"), eval_set(eval_case("a", invocation("Hi", [], "It costs 9.")))).expect(0)


def test_a_model_that_does_not_say_whether_it_fetched_is_no_pass(project):
    cases = """
        cases:
          - {id: fetch, input: Hi, checks: [{not_called: url_context}]}
          - {id: other, input: Hi, checks: [{not_called: find}]}
    """
    outcome = project.eval(agent("url_context, find", 'Scripted("Hi", model="gemini-3.5-flash")'), cases).expect(3)
    assert outcome.statuses == {"fetch": "error", "other": "pass"}


def test_tools_that_the_provider_calls_on_a_server_are_a_gap(project):
    source = """
        from google.genai import types
        def add(callback_context, llm_request):
            llm_request.config.tools = [types.Tool(mcp_servers=[types.McpServer(name="shop")])]
        root_agent = Agent(name="shop", model=Scripted("Done."), before_model_callback=add)
    """
    project.eval(source, "cases: [{input: Hi, checks: [{not_called: refund}]}]").expect(
        3, "does not say what it called"
    )
    project.eval(source, "cases: [{input: Hi, expected: Done.}]").expect(0)
    project.requests.clear()
    project.run("eval", "shop", "suite.yaml", "--no-real-tools").expect(3, "--no-real-tools")
    assert not project.requests


def test_another_model_is_refused_once(project):
    source = [*agent("google_search"), 'other = Scripted("Hi")']
    outcome = project.eval(source, suite("google_search"), "--model", "shop.agent:other")
    outcome.expect(2, "google_search runs inside a Gemini model")
    assert not project.requests


def test_it_cannot_be_mocked_but_the_agent_that_wraps_it_can(project):
    model = 'Scripted(call("google_search_agent", request="Dune"), echo, model="gemini-3.5-flash")'
    source = agent("GoogleSearchTool(bypass_multi_tools_limit=True), find", model)
    cases = "mocks: {%s: {returns: nine}}\ncases: [{input: Hi, checks: [{contains: nine}]}]"
    project.eval(source, cases % "google_search").expect(2, "cannot be mocked")
    project.eval(source, cases % "google_search_agent", "--no-real-tools").expect(0)
    assert len(project.requests) == 2
