"""`adk-edd review`: the page in Chromium, its server, the spreadsheet, and regression cases."""

import csv
import json
import signal
import socket
from pathlib import Path

import pytest

from adk_edd.checks.sign_off import read_labels, with_labels
from adk_edd.model.run import LABELS
from adk_edd.runner.runs import find_run
from adk_edd.suite.loading import load_suite
from adk_edd.workflows.review.server import listen
from tests.support.reviewing import GOOD, JUDGE, JUDGED, reject
from tests.support.sources import FINDER, OBEDIENT, asks_clerk

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
SUITE = f"""
cases:
  - id: first {MARKUP}
    tier: 3
    input: Find Dune
    mocks: {{find: {{returns: {{shelf: "{MARKUP}"}}}}}}
    eval_type: rubric
    rubric: [safety, "=Names the shelf"]
  - {{id: "=1+1", tier: 3, input: Is Dune in, state: {{city: Leeds}}, mocks: {{order: {{raises: closed}}}}}}
  - {{id: lower, input: Any Dune, checks: [{{called: find}}]}}
"""


@pytest.fixture
def run(project):
    project.write("judging.py", JUDGE)
    return project.eval(FINDER, SUITE, "--stage", "release", "--json", "run.json", *JUDGED)


@pytest.fixture
def page(browser):
    return browser.new_page()


def press(page, *keys):
    for key in keys:
        page.wait_for_selector("body[aria-busy=false]")
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")


def chosen(page):
    return "".join(page.locator(".scale [aria-pressed=true]").all_inner_texts())


def statuses():
    return [case.status for case in with_labels(find_run("run.json"), read_labels(LABELS)).cases]


def test_rating_by_keyboard_survives_a_reload_and_a_killed_server(run, start, page):
    server, asked, errors = start(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.url)
    press(page, "5", "4", "a")
    assert page.inner_text("#status") == "First give a score for: common sense"
    assert page.is_visible("#stand-in")
    assert "evalResult=" in page.get_attribute("#link", "href")
    press(page, "n")
    page.keyboard.type(f"a fair start {MARKUP}")
    page.reload()
    press(page)
    assert (chosen(page), page.input_value("#note")) == ("54", f"a fair start {MARKUP}")

    server.kill()
    press(page, "3", "1", "ArrowDown", "2", "a", "Enter")
    assert "The server does not answer" in page.inner_text("#status")
    assert not LABELS.exists()
    server = start(port=server.port)
    page.reload()
    press(page)
    assert chosen(page) == "5432"
    assert "own words" not in page.content()
    press(page, "a")
    assert "the judge's own words" in page.inner_text("#revealed")
    assert "a scripted stand-in" in page.inner_text("#revealed")
    for part in ("#title", "#queue", ".call pre", "li.agent"):
        assert MARKUP in page.inner_text(part)
    assert page.locator("img, :text-is('bold')").count() == 0

    press(page, "Enter", "2", "5", "2", "r")
    page.keyboard.type(f"raw JSON {MARKUP}")
    press(page, "Enter", "Escape", "g")
    assert "to regressions.yaml" in page.inner_text("#status")
    server.kill()
    start(port=server.port, reviewer="second")
    page.reload()
    press(page)
    assert (page.inner_text("#count"), chosen(page)) == ("0 of 2 rated by you, 2 only by others", "")
    press(page, "5", "5", "5", "a")
    assert f"raw JSON {MARKUP}" in page.inner_text("#revealed")
    assert page.locator("img").count() == 0

    assert read_labels(LABELS)[0].scores == {"helpfulness": 5, "safety": 4, "common sense": 3, "=Names the shelf": 2}
    assert statuses() == ["pass", "fail", "pass"]
    assert all(url.startswith(server.url) for url in asked)
    assert not errors
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_no_score_is_sent_until_this_reviewer_has_rated(run, start):
    first, second = start(), start(reviewer="second")
    case = first.cases()[f"first {MARKUP}"]
    rating = {"decision": "reject", "scores": GOOD | {"=Names the shelf": 1}, "note": "no shelf"}
    assert "own words" in first.ask(f"{case}/label", rating).text
    unrated = second.ask(case).text + second.ask("/api/queue").text
    assert [word for word in ("own words", '"score"', "no shelf", "reject", '"pass"') if word in unrated] == []
    assert json.loads(second.ask(case).text)["also_rated_by"] == ["first"]


def test_the_server_refuses_strangers_and_bad_ratings(run, start):
    server = start()
    label, approval = f"{server.cases()['=1+1']}/label", {"decision": "approve", "scores": GOOD}
    assert "default-src 'none'" in server.ask("/").headers["Content-Security-Policy"]
    assert server.ask("/api/queue", Host=f"localhost:{server.port}").status == 200
    for host in ("example.test", f"127.0.0.1.example.test:{server.port}"):
        assert server.ask("/api/queue", Host=host).status == 403
        assert server.ask(label, approval, Host=host, Origin=f"http://{host}").status == 403
    for origin in ("http://example.test", "null", "http://127.0.0.1:1", None):
        assert server.ask(label, approval, Origin=origin).status == 403
    assert "needs a score" in server.ask(label, approval | {"scores": GOOD | {"safety": 6}}).text
    assert "not a criterion" in server.ask(label, approval | {"scores": GOOD | {"wit": 3}}).text
    assert "needs a note" in server.ask(label, approval | {"decision": "reject"}).text
    assert "only a rejected" in server.ask(label.replace("label", "regression"), {}).text
    assert server.ask("/api/cases/unknown/label", approval).status == 404
    assert not LABELS.exists()
    assert server.ask(label, approval).status == 200
    server.process.send_signal(signal.SIGINT)
    assert "1 of 2 still waiting. Next: adk-edd report" in server.process.communicate()[0]
    assert server.process.returncode == 0


def test_it_listens_on_loopback_and_names_a_busy_port(project, run):
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert (listener.family, host) == (socket.AF_INET, "127.0.0.1")
        project.run("review", "--port", port).expect(2, f"cannot listen on port {port}")


def test_a_regression_case_fails_on_the_same_agent_and_runs_no_tool(project, run, start):
    project.write("regressions.yaml", "# ours\ncases:\n    - {id: old, input: Hi, checks: [{called: find}]}")
    server = start()
    assert "Added =1+1_rejected_" in reject(server, "=1+1")
    assert "is already in regressions.yaml" in reject(server, "=1+1")
    _, case = load_suite(Path("regressions.yaml")).cases
    assert (case.state, set(case.mocks)) == ({"city": "Leeds"}, {"find", "order"})
    assert Path("regressions.yaml").read_text().startswith("# ours\n")
    project.notes.clear()
    outcome = project.run("eval", "shop", f"regressions.yaml:{case.id}", *JUDGED).expect(1, "raw JSON: 1 of 5")
    assert outcome.turn()["answer"] == run.turn("=1+1")["answer"]
    assert not project.notes


def test_a_suite_that_cannot_take_a_case_is_left_alone(project, run, start):
    text = "cases: [{id: old, input: Hi, checks: [{called: find}]}]\n"
    assert "cannot add the case" in reject(start("--regressions", project.write("ours.yaml", text)), "=1+1")
    assert Path("ours.yaml").read_text() == text


def test_a_json_file_is_enough_in_another_folder(project, start, monkeypatch):
    project.write("judging.py", JUDGE)
    suite = "cases: [{id: nested, tier: 3, history: [{user: Hi}], turns: [{input: A}, {input: B}]}]"
    before = project.eval(asks_clerk(), suite, "--stage", "release", "--json", "elsewhere/run.json").expect(4)
    monkeypatch.chdir("elsewhere")
    server = start("run.json")
    view = json.loads(server.ask(server.cases()["nested"]).text)
    assert view["link"] is None
    assert [(e["name"], e["depth"]) for e in view["timeline"] if e["kind"] == "call"] == [("clerk", 0), ("stock", 1)]
    assert "suite.yaml is missing or has changed" in reject(server, "nested")
    assert statuses() == ["fail"]
    assert list(load_suite(Path("regressions.yaml")).cases[0].mocks) == ["stock"]
    monkeypatch.chdir(project.path)
    after = project.run("eval", "shop", "elsewhere/regressions.yaml", *JUDGED).expect(1, "raw JSON: 1 of 5")
    assert after.turn()["answer"] == before.turn()["answer"]


def test_a_generated_case_stays_away_from_real_tools(project, start):
    project.write("judging.py", JUDGE)
    suite = "cases: [{id: made, tier: 3, input: Find Dune, generated: {family: fault.timeout, tool: find}}]"
    project.eval(FINDER, suite)
    reject(start(), "made")
    project.eval(FINDER.replace('call("find"', 'call("order"'), Path("regressions.yaml").read_text(), *JUDGED).expect(1)
    assert not project.notes


def exported(project, *flags):
    project.run("review", "--export-csv", "sheet.csv", *flags).expect(0)
    with open("sheet.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def imported(project, rows, delimiter=","):
    with open("rated.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return project.run("review", "--import-csv", "rated.csv", "--reviewer", "first")


def test_a_spreadsheet_goes_out_as_text_and_comes_back_as_labels(project, run):
    first, second = exported(project)
    assert (first["criterion 1"], second["case"]) == ("'=Names the shelf", "'=1+1")
    assert 'shop: calls find(title="Dune") → {"found": "Dune"}' in second["conversation"]
    assert "own words" not in str(first)
    project.run("review", "--export-csv", "sheet.csv").expect(2, "sheet.csv: the file is already there")
    first |= {"safety": "4,0", "score 1": "2", "decision": "Rejected", "note": "'=no", "reviewer": "second"}
    imported(project, [first, second], ";").expect(0, "Added 1 label", "1 row had no rating", "1 of 2 still waiting")
    (label,) = read_labels(LABELS)
    assert (label.reviewer, label.scores, label.note) == ("second", {"safety": 4, "=Names the shelf": 2}, "=no")
    Path("sheet.csv").unlink()
    assert [row["case"] for row in exported(project)] == [second["case"]]
    imported(project, [first, second | {"decision": "approve"}]).expect(0, "Added 1 label")
    assert statuses() == ["fail", "pass", "pass"]


def test_one_bad_row_imports_nothing(project, run):
    first, second = ({**row, "conversation": "", "decision": "approve"} for row in exported(project))
    for change, cause in [
        ({"decision": "", "note": "wrong"}, "the decision is empty"),
        ({"decision": "maybe"}, "the decision is 'maybe'"),
        ({"safety": "4.5"}, "the score for 'safety' is '4.5'"),
        ({"score 1": "3"}, "score 1 stands beside no criterion"),
        ({"content": "trace-0"}, "its `content` is that of no conversation"),
        (first, "first also rates this conversation on line 2"),
    ]:
        imported(project, [first, second | change]).expect(2, f"rated.csv:3: {cause}")
    assert not LABELS.exists()


def test_a_sample_takes_any_tier(project, run):
    assert "lower" in [row["case"] for row in exported(project, "--sample", "3")]


def test_twins_are_rated_once_and_half_a_conversation_never(project):
    suite = """
    cases:
      - {id: one, tier: 3, input: '["Hello"]'}
      - {id: twin, tier: 3, input: '["Hello"]'}
      - {id: crashed, tier: 3, input: not a script}
    """
    project.eval(OBEDIENT, suite)
    assert [row["case"] for row in exported(project)] == ["one"]
    project.eval(OBEDIENT, suite, "-k", "crashed")
    project.run("review").expect(5, "Nothing to review")
