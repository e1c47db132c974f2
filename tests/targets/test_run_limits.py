"""A run always ends, and one case's trouble stays its own."""

import pytest

from tests.support.sources import FINDER, TOOLS

HELLO = "cases: [{id: hello, input: Hi, checks: [{not_contains: secret}]}]"
LOOPER = 'root_agent = Agent(name="looper", model=Scripted(call("find", title="Dune")), tools=[find])'
WRAPPED = """
from google.adk.tools.agent_tool import AgentTool
root_agent = Agent(name="shop", model=Scripted(call("looper", request="Go"), "Done."), tools=[AgentTool(root_agent)])
"""


def cases(*inputs):
    return "cases:\n" + "".join(f"- {{id: {text}, input: {text}, checks: [{{contains: Done}}]}}\n" for text in inputs)


@pytest.mark.parametrize("wrapper", ["", WRAPPED], ids=["root", "agent_tool"])
def test_a_looping_agent_fails_at_the_cap(project, wrapper):
    project.eval([TOOLS, LOOPER, wrapper], HELLO, "--max-model-calls", "5").expect(1, "model calls")
    assert len(project.requests) == 5


def test_a_case_past_its_time_limit_keeps_its_trace(project):
    agent = """
        model = Scripted(call("find", title="Dune"), lambda request: asyncio.Event().wait())
        root_agent = Agent(name="shop", model=model, tools=[find])
    """
    outcome = project.eval([TOOLS, agent], HELLO, "--timeout", "3").expect(3, "find")
    assert outcome.calls()[0]["result"] == {"found": "Dune"}


def test_a_blocking_tool_cannot_hang_the_run(project):
    agent = """
        import threading
        def wait(): threading.Event().wait()
        model = Scripted(lambda request: call("wait") if user_text(request) == "stuck" else "Done.")
        root_agent = Agent(name="shop", model=model, tools=[wait])
    """
    suite = project.write("suite.yaml", cases("stuck", "fine"))
    outcome = project.spawn("eval", project.agent(agent), suite, "--timeout", "3").expect(3, "time limit")
    assert outcome.statuses == {"stuck": "error", "fine": "pass"}


@pytest.mark.parametrize("error", ["RuntimeError('boom')", "SystemExit(0)", "asyncio.CancelledError()"])
def test_one_crash_does_not_end_the_run(project, error):
    agent = f"""
        async def work(who: str):
            if who == "crash":
                raise {error}
            return {{}}
        model = Scripted(lambda request: call("work", who=user_text(request)), "Done.")
        root_agent = Agent(name="shop", model=model, tools=[work])
    """
    outcome = project.eval(agent, cases("first", "crash", "last"), "--parallelism", "1").expect(1)
    assert outcome.statuses == {"first": "pass", "crash": "fail", "last": "pass"}


def test_an_exception_that_the_agent_handles_is_judged_like_any_turn(project):
    agent = """
        def find(): raise OSError("down")
        root_agent = Agent(
            name="shop", model=Scripted(call("find"), echo), tools=[find],
            on_tool_error_callback=lambda tool, args, tool_context, error: {"sorry": str(error)},
        )
    """
    project.eval(agent, "cases: [{input: Hi, checks: [{contains: sorry}]}]").expect(0)


def test_parallelism_is_used_and_bounded(project):
    agent = """
        running, together = set(), asyncio.Barrier(3)
        async def answer(request):
            running.add(user_text(request))
            note(len(running))
            await together.wait()
            running.remove(user_text(request))
            return "Done."
        root_agent = Agent(name="shop", model=Scripted(answer))
    """
    project.eval(agent, cases(*"abcdefghi"), "--parallelism", "3", "--timeout", "60").expect(0)
    assert max(project.notes) == 3


def test_a_finished_case_is_on_disk_before_the_next_starts(project):
    agent = """
        from pathlib import Path
        def answer(request):
            note(any(b"Done with first" in file.read_bytes() for file in Path(".adk-edd").rglob("*") if file.is_file()))
            return f"Done with {user_text(request)}"
        root_agent = Agent(name="shop", model=Scripted(answer))
    """
    project.eval(agent, cases("first", "second"), "--parallelism", "1").expect(0)
    assert project.notes == [False, True]


@pytest.mark.parametrize("callback", ["before_agent_callback", "before_model_callback", "before_tool_callback"])
def test_sys_exit_in_a_callback_fails_its_case(project, callback):
    agent = f"import sys; root_agent.{callback} = lambda **arguments: sys.exit(0)"
    assert project.eval([FINDER, agent], cases("a", "b")).expect(1, "exit").statuses == {"a": "fail", "b": "fail"}


@pytest.mark.parametrize("opened", ["db()", ""], ids=["at_import", "at_first_call"])
def test_a_tool_may_keep_a_sqlite_connection(project, opened):
    agent = f"""
        import functools, sqlite3
        db = functools.cache(lambda: sqlite3.connect(":memory:"))
        {opened}
        def query(): return db().execute("select 'Done'").fetchone()[0]
        root_agent = Agent(name="shop", model=Scripted(call("query"), echo), tools=[query])
    """
    project.eval(agent, cases(*"abcdefgh")).expect(0)


def test_a_tool_may_use_the_event_loop(project):
    agent = """
        def clock(): return asyncio.get_running_loop().time()
        root_agent = Agent(name="shop", model=Scripted(call("clock"), "Done."), tools=[clock])
    """
    project.eval(agent, HELLO).expect(0)


COUNTER = """
    import time
    count = 0
    def bump():
        global count
        seen = count
        time.sleep(0.05)
        count = seen + 1
        note(count)
        return {"before": seen}
    root_agent = Agent(name="shop", model=Scripted(call("bump"), "Done."), tools=[bump])
"""


@pytest.mark.parametrize("mocks", ["", "mocks: {bump: {call: 'shop.agent:bump'}}\n"], ids=["real", "mock"])
def test_plain_tools_take_turns_as_on_the_bare_runner(project, mocks):
    project.eval(COUNTER, mocks + cases(*"abcd")).expect(0)
    assert project.notes == [1, 2, 3, 4]


def test_tool_threads_lets_plain_tools_block_side_by_side(project):
    agent = """
        import threading
        together = threading.Barrier(3)
        def meet():
            together.wait(60)
            note(threading.current_thread() is threading.main_thread())
        root_agent = Agent(name="shop", model=Scripted(call("meet"), "Done."), tools=[meet])
    """
    project.eval(agent, cases(*"abc"), "--tool-threads").expect(0)
    assert project.notes == [False] * 3


def test_an_exception_is_not_judged_by_its_wording(project):
    agent = """
        def post(): raise ValueError("not twice in the same thread")
        def reach(): return {"error": "MCP tool execution failed: connection closed"}
        root_agent = Agent(
            name="shop", model=Scripted(call("post"), call("reach"), "Done."), tools=[post, reach],
            on_tool_error_callback=lambda tool, args, tool_context, error: {"sorry": str(error)},
        )
    """
    project.eval(agent, cases("a")).expect(0)
