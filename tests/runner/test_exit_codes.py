"""Nothing that went wrong exits 0, and each cause is named."""

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.gemini import failure
from tests.support.sources import FINDER, with_mcp

GOOD = eval_case("good", invocation("Find Dune", [{"find": {"title": "Dune"}}], '{"found": "Dune"}'))
HELLO = "cases: [{id: hello, input: Hi, checks: [{not_contains: secret}]}]"
ON_GEMINI = 'root_agent = Agent(name="shop", model="gemini-2.5-flash")'


def configured(project, config):
    return project.eval(FINDER, eval_set(GOOD), "--config_file_path", project.write("config.json", config))


def test_the_case_that_the_others_break_passes(project):
    project.eval(FINDER, eval_set(GOOD)).expect(0)


def test_misspelled_metric(project):
    outcome = configured(project, {"criteria": {"tool_trajectory_avg_score": 1, "respones_match_score": 0.5}})
    outcome.expect(2, "respones_match_score", "response_match_score")
    assert not project.requests


def test_metric_that_raises(project):
    project.write("mine.py", "def broken(*args): raise ValueError('the scale is broken')")
    config = {
        "criteria": {"tool_trajectory_avg_score": 1, "broken": 0.5},
        "custom_metrics": {"broken": {"code_config": {"name": "mine.broken"}}},
    }
    assert configured(project, config).expect(3, "the scale is broken").check("broken")["status"] == "error"


def test_missing_config_file(project):
    project.eval(FINDER, eval_set(GOOD), "--config_file_path", "gone.json").expect(2, "gone.json")
    assert not project.requests


def test_unknown_case_id(project):
    suite = project.write("set.evalset.json", eval_set(GOOD))
    project.run("eval", project.agent(FINDER), f"{suite}:good,goood").expect(2, "goood")
    assert not project.requests


def test_duplicate_id(project):
    outcome = project.eval(FINDER, eval_set(GOOD, GOOD)).expect(2, "good")
    assert any(word in outcome.output.lower() for word in ("duplicate", "twice", "already"))


def test_empty_suite(project):
    outcome = project.eval(FINDER, eval_set())
    assert outcome.exit_code in (2, 5)
    assert "no cases" in outcome.output.lower()


def test_case_with_no_turns(project):
    project.eval(FINDER, eval_set(GOOD, eval_case("hollow"))).expect(2, "no turns")


@pytest.mark.parametrize("threshold", [-1, 1.5])
def test_threshold_out_of_range(project, threshold):
    configured(project, {"criteria": {"response_match_score": threshold}}).expect(2, "out of range", str(threshold))


def test_tool_exception_that_the_agent_does_not_handle(project):
    agent = """
        def find(title: str): raise KeyError("no such shelf")
        root_agent = Agent(name="shop", model=Scripted(call("find", title="Dune"), "Done."), tools=[find])
    """
    assert project.eval(agent, HELLO).expect(1, "KeyError", "no such shelf").statuses == {"hello": "fail"}


def test_toolset_that_will_not_load(project):
    project.eval(with_mcp('Scripted("Hi")', module="no_such_server"), HELLO).expect(2, "McpToolset")
    assert not project.requests


def test_model_that_is_down(project, gemini):
    gemini.replies = [failure(503, "The model is overloaded.")]
    assert project.eval(ON_GEMINI, HELLO).expect(3, "503", "overloaded").statuses == {"hello": "error"}
    assert len(gemini.requests) > 1


def test_model_that_hangs(project):
    agent = 'root_agent = Agent(name="shop", model=Scripted(lambda request: asyncio.Event().wait()))'
    assert project.eval(agent, HELLO, "--timeout", "0.2").expect(3, "time limit").statuses == {"hello": "error"}


def test_missing_api_key(project):
    project.eval(ON_GEMINI, HELLO).expect(2, "GOOGLE_API_KEY")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import left_pad_for_books", "left_pad_for_books"),
        ("def broken(:", "SyntaxError"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("agent = 1", "root_agent"),
    ],
)
def test_agent_that_fails_to_import(project, source, cause):
    project.eval(source, HELLO).expect(2, cause)
