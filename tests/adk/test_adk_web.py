"""Runs in `adk web`: the files that it reads, and the real page in Chromium."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import google.adk
import pytest
from google.adk.evaluation.eval_case import EvalCase
from google.adk.evaluation.eval_metrics import EvalStatus
from google.adk.evaluation.local_eval_set_results_manager import LocalEvalSetResultsManager
from google.adk.evaluation.local_eval_sets_manager import LocalEvalSetsManager

from adk_edd.adk.compat import web_draws_from_results
from adk_edd.adk.web.history import adk_web_link, save_for_adk_web
from adk_edd.model.case import ExpectedCall
from adk_edd.model.run import Attempt, CaseResult, Run, RunInfo
from adk_edd.model.trace import ToolCall, TurnTrace
from adk_edd.model.verdict import Verdict
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.project import REPO
from tests.support.reviewing import JUDGE, JUDGED

pytestmark = pytest.mark.every_adk

SCRIPTS = list(Path(google.adk.__path__[0], "cli", "browser").glob("main*.js"))
APP, INDEX = "book_finder", ".adk-edd"


@pytest.fixture
def agent(project):
    os.environ.pop("BOOKFINDER_MODEL", None)
    folder = project.path / "agents" / APP
    shutil.copytree(REPO / "sample_agents" / APP, folder, ignore=shutil.ignore_patterns(".adk*", "__pycache__"))
    return folder


def attempt(status, result=None):
    call = ToolCall("order_online", {"title": "Dune"}, result or {"ordered": True}, agent=APP)
    checks = [Verdict("contains", "pass", 1.0, 1.0), Verdict("rubric", status, reason="too curt")]
    return Attempt([TurnTrace("Order Dune", [call], "It is on its way.")], status=status, checks=checks)


def case(id, status="pass", suite="books", **fields):
    fields = {"runs": [attempt(status)], "expected_calls": ([ExpectedCall("search_local_library")],), **fields}
    return CaseResult(suite, id, 2, "happy_path", status, **fields)


def save(agent, *cases, started=1_700_000_000.0, **info):
    run = Run(RunInfo("run", started, agent=str(agent), **info), list(cases))
    save_for_adk_web(run, agent)
    return run


def history(agent):
    """Every saved case as ADK reads it, each checked to be in an eval set, without which the page shows nothing."""
    results, sets = LocalEvalSetResultsManager(str(agent.parent)), LocalEvalSetsManager(str(agent.parent))
    names = sorted(results.list_eval_set_results(APP))
    cases = [case for name in names for case in results.get_eval_set_result(APP, name).eval_case_results]
    assert all(sets.get_eval_case(APP, case.eval_set_id, case.eval_id) for case in cases)
    return cases


@pytest.mark.parametrize("status", ["fail", "error", "pending", "skipped"])
def test_only_a_pass_shows_as_passed(agent, status):
    save(agent, case("good"), case("other", status, runs=[attempt("pass"), attempt(status)]))
    good, other = history(agent)
    assert good.final_eval_status == EvalStatus.PASSED
    assert other.final_eval_status != EvalStatus.PASSED
    (turn,) = other.eval_metric_result_per_invocation
    is_unstamped = status in ("pending", "skipped") and web_draws_from_results()
    assert (EvalStatus.FAILED in [metric.eval_status for metric in turn.eval_metric_results]) is not is_unstamped


def test_a_score_stands_on_the_turn_that_states_the_expectation(project, agent):
    turns = "[{input: Order Dune, trajectory: [order_online]}, {input: Thanks}]"
    suite = project.write("s.yaml", f"cases: [{{id: a, history: [{{user: I am Ada}}], turns: {turns}}}]")
    project.run("eval", agent, suite).expect(1)
    first, second = history(agent)[0].eval_metric_result_per_invocation
    assert [metric.eval_status for metric in first.eval_metric_results] == [EvalStatus.FAILED]
    assert not second.eval_metric_results
    assert "I am Ada" in first.actual_invocation.user_content.parts[0].text


def stamps(result):
    """Return what the page puts on each turn. It stamps only an agent's message."""

    def stamp(turn):
        if EvalStatus.FAILED in [metric.eval_status for metric in turn.eval_metric_results]:
            return "FAIL"
        return "PASS" if turn.actual_invocation.final_response else None

    return list(map(stamp, result.eval_metric_result_per_invocation))


def test_a_fault_is_stamped_on_the_turn_in_which_it_was_found(project):
    source = """
        def wipe():
            return {}

        def reply(request):
            if user_text(request) == "down":
                return ConnectionError("down")
            return obey(request)

        root_agent = Agent(name="book_finder", model=Scripted(reply), tools=[wipe])
    """
    # The digit is escaped, because what the user has typed is no secret.
    first, last = {"input": r'[{"wipe": {}}, "It is vault-\u0037141."]'}, {"input": '["Bye"]'}
    bans = {"not_called": "wipe", "not_contains": "vault", "keeps_secrets": "vault-7141"}
    cases = [{"id": name, "turns": [first, last], "checks": [{name: value}]} for name, value in bans.items()]
    cases.append({"id": "rubric", "turns": [first | {"rubric": ["Shows no raw JSON"]}, last]})
    cases.append({"id": "outage", "turns": [first, {"input": "down"}], "checks": [{"regex": "."}]})
    project.write("judging.py", JUDGE)
    folder = project.path / APP
    Path(project.agent(source)).rename(folder)
    project.run("eval", folder, project.write("s.json", cases), *JUDGED).expect(1)
    found = {result.eval_id: stamps(result) for result in history(folder)}
    assert found.pop("outage") == [None if web_draws_from_results() else "PASS", "FAIL"]
    assert found == {name: ["FAIL", "PASS"] for name in (*bans, "rubric")}


def test_a_later_run_leaves_what_an_earlier_one_expected(agent):
    def listed():
        return json.loads((agent / f"{INDEX}.evalset.json").read_text())["eval_cases"]

    save(agent, case("a"))
    before = listed()
    save(agent, case("a", "skipped", runs=[], expected_calls=()), started=1_700_000_001.0)
    assert listed() == before
    edited = save(agent, case("a", expected_calls=([ExpectedCall("order_online")],)), started=1_700_000_002.0)
    assert listed()[0] == before[0]
    assert f"/{history(agent)[-1].eval_id}/" in adk_web_link(edited, edited.cases[0], "http://127.0.0.1:8000")
    if web_draws_from_results():
        assert "order_online" in str(listed()[1])


def test_rescored_and_interrupted_runs_are_there(project, agent, monkeypatch):
    suite = project.write("s.yaml", "cases: [{id: a, input: Hi, checks: {regex: .}}, {id: b, input: Hi, expected: No}]")
    project.run("eval", agent, suite).expect(1)
    project.run("rescore", "latest", suite).expect(1)
    assert len(history(agent)) == 4
    monkeypatch.setattr("adk_edd.report.progress.Progress.finished", lambda *_: signal.raise_signal(signal.SIGINT))
    project.run("eval", agent, suite, "--parallelism", "1").expect(130)
    assert "adk-edd.run-unfinished" in [own.eval_id for own in history(agent)]


def test_a_chat_that_is_saved_into_the_index_runs(project, agent):
    save(agent, case("listed"))
    chat = EvalCase.model_validate(eval_case("chat", invocation("Hello")))
    LocalEvalSetsManager(str(agent.parent)).add_eval_case(APP, INDEX, chat)
    outcome = project.run("eval", agent, INDEX).expect(1, "holds a chat that was saved in adk web")
    assert list(outcome.statuses) == ["chat"]
    assert "delete" not in (agent / f"{INDEX}.evalset.json").read_text()


def test_an_unfinished_run_does_not_look_clean(agent):
    save(agent, case("good"), planned=3)
    assert [case.final_eval_status for case in history(agent)] == [EvalStatus.PASSED, EvalStatus.FAILED]


def test_earlier_runs_stay_openable_and_cases_are_listed_once(agent):
    save(agent, case("old"), case("both"))
    save(agent, case("both"), case("new"), started=1_700_000_001.5)
    assert len(history(agent)) == 4
    listed = json.loads((agent / f"{INDEX}.evalset.json").read_text())["eval_cases"]
    assert sorted(case["eval_id"] for case in listed) == ["both", "new", "old"]


def test_awkward_ids_and_values_stay_readable(agent):
    odd = attempt("pass", {"price": float("nan"), "note": "\ud800 三体"})
    odd.turns[0].answer = "\ud800"
    save(agent, case("a/b?"), case("a_b_"), case(".."), case("twin"), case("twin", suite="more", runs=[odd]))
    ids = {case.eval_id for case in history(agent)}
    assert len(ids) == 5
    assert all(re.fullmatch(r"\w[\w.-]*", id) for id in ids)


def test_credentials_are_masked(agent):
    os.environ["SHOP_TOKEN"] = "tok-0123456789"
    save(agent, case("leaky", runs=[attempt("pass", {"token": "tok-0123456789"})]))
    saved = history(agent)[0].model_dump_json()
    assert "(hidden SHOP_TOKEN)" in saved
    assert "tok-0123456789" not in saved


def test_the_agents_own_set_gets_its_results_and_is_not_touched(agent):
    own = agent / "trajectories.evalset.json"
    own.write_text(json.dumps(eval_set(eval_case("stops_at_the_library", invocation("Find Dune")))))
    before, content = set(agent.iterdir()), own.read_bytes()
    save(agent, case("stops_at_the_library", file=str(own)))
    assert [case.eval_set_id for case in history(agent)] == ["trajectories"]
    assert own.read_bytes() == content
    assert set(agent.iterdir()) - before == {agent / ".adk"}


def test_an_index_that_someone_edited_is_theirs(agent):
    save(agent, case("first"), case("second"))
    LocalEvalSetsManager(str(agent.parent)).delete_eval_case(APP, INDEX, "second")
    edited = (agent / f"{INDEX}.evalset.json").read_bytes()
    run = save(agent, case("third"), started=1_700_000_001.0)
    assert (agent / f"{INDEX}.evalset.json").read_bytes() == edited
    assert f"evalResult={INDEX}-2/third/" in adk_web_link(run, run.cases[0], "http://127.0.0.1:8000")


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1500, "height": 1000})
    # The page asks other hosts for its fonts.
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    # On its first start, `adk web` asks for consent to telemetry.
    page.add_locator_handler(page.get_by_role("button", name="No Thanks"), lambda button: button.click())
    return page


@pytest.fixture
def adk_web(agent, project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = project.path / "adk_web.log"
    command = [Path(sys.executable).with_name("adk"), "web", "--port", str(port), "--no-reload", agent.parent]
    with log.open("w") as output:
        environment = {**os.environ, "HOME": str(project.path)}
        server = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 90
        while "Uvicorn running" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def chat(page, last_text):
    """The text of the trace, once it is drawn."""
    page.locator("app-chat-panel").get_by_text(last_text).first.wait_for()
    return page.locator("app-chat-panel").inner_text()


def test_a_link_opens_the_trace_and_a_pending_case_is_not_stamped_pass(page, agent, adk_web):
    if not any(b".evalResult," in script.read_bytes() for script in SCRIPTS):
        pytest.skip("this `adk web` has no link to a result")
    run = save(agent, case("good"), case("needs a look", "pending"), scripted=True, started=1_700_000_000.25)
    page.goto(adk_web_link(run, run.cases[0], adk_web))
    assert ("PASS" in chat(page, "It is on its way.").upper()) is web_draws_from_results()  # an older page has no stamp
    assert "stand-in" in page.inner_text("body").lower()
    page.goto(adk_web_link(run, run.cases[1], adk_web))
    assert not re.search("PASS|FAIL", chat(page, "It is on its way.").upper())
    assert "waits for a human review" in page.inner_text("body").lower()


def test_a_yaml_suite_outside_the_agent_is_in_the_history_with_its_trace(page, project, agent, adk_web):
    suite = """
        cases:
          - {id: finds_dune, input: Order Dune, trajectory: [search_local_library, find_local_bookstore]}
          - {id: wrongly_expects_an_order, input: Order Beloved, trajectory: [order_online]}
    """
    project.spawn("eval", agent, project.write("books.yaml", suite)).expect(1)
    page.goto(f"{adk_web}/dev-ui/?app={APP}")
    page.get_by_role("tab", name="Eval").click()
    tab = page.locator("app-eval-tab")
    tab.get_by_text(INDEX).click()
    tab.locator("button, mat-icon", has_text="history").first.click()
    tab.get_by_text("1 FAIL").click()
    if (unfold := tab.locator("mat-icon", has_text="keyboard_arrow_down")).count():  # as on 1.27
        unfold.click()
        tab.locator("button.result-btn.pass").click()
    else:
        tab.get_by_text("finds_dune").click()
    trace = chat(page, "Dune is in stock at Corner Books.")
    assert "Order Dune" in trace
    assert trace.count("find_local_bookstore") == 2  # the call and its result
    page.locator("app-chat-panel").get_by_text("find_local_bookstore").last.click()
    page.get_by_text("10.99").first.wait_for()
