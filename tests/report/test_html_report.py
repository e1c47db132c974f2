"""`--html` in Chromium, and `adk-edd report`."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from adk_edd.analysis.trend import MOST_RUNS, earlier_runs, totals_of
from adk_edd.checks.judge.trust import Calibration, save_calibration, today
from adk_edd.migrations.runs import upgrade_case
from adk_edd.model.case import Origin
from adk_edd.model.run import LABELS, Attempt, CaseResult, Coverage, JudgeInfo, Label, Run, RunInfo
from adk_edd.model.trace import Message, ToolCall, TurnTrace
from adk_edd.model.verdict import CriterionScore, DiffRow, Evidence, Verdict
from adk_edd.report.html.page import write_html
from adk_edd.runner.journal import RUNS, Journal

MARKUP = "</script><!--<script>\"'><img src=x onerror=document.title='ran'><u>&amp;"
AGENT = """
    def look_up(title: str) -> dict:
        return {"shelf": 7}

    model = Scripted(call("look_up", title="Dune"), "On shelf 7.")
    root_agent = Agent(name="shop", model=model, tools=[look_up])
"""


@pytest.fixture
def show(browser, project):
    """Opens report.html, written from `run` if one is given. The page must ask for nothing and log no error."""
    page, complaints = browser.new_page(offline=True), []
    file = project.path / "report.html"
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: request.url == file.as_uri() or complaints.append(request.url))

    def show(run=None):
        if run:
            write_html(run, file, run.exit_code)
        page.goto(file.as_uri())
        page.wait_for_selector("#count:not(:empty)")
        return page

    yield show
    page.close()
    assert complaints == []


def attempt(status, answer="Done.", checks=None):
    return Attempt([TurnTrace("Hello", answer=answer)], status=status, checks=checks or [Verdict("equals", status)])


def case(id, status="pass", tier=2, category="happy_path", **fields):
    return CaseResult("s", id, tier, category, status, **{"runs": [attempt(status)], **fields})


def run_of(*cases, **info):
    return Run(RunInfo("run", 1e9, **{"agent": "shop", **info}), list(cases))


def store(number, *cases, finished=True, **info):
    journal = Journal.start(RunInfo(f"20260101-{number:06}-abc", float(number), **{"agent": "shop", **info}))
    for result in cases:
        journal.add(result)
    if finished:
        journal.info.totals = totals_of(cases, journal.info.stage)
        journal.save_info()
    return journal.run()


def opened(page):
    page.locator(".case > summary").first.click()
    return page.locator(".case .body").first


def listed(page):
    return [name.removeprefix("s:") for name in page.locator(".case > summary b").all_inner_texts()]


def test_a_real_run_opens_to_its_diff_trace_and_rerun_command(project, show):
    suite = "cases: [{id: wrong_title, input: Find Emma, trajectory: [{look_up: {title: Emma}}]}]"
    project.write("suite.yaml", suite)
    project.spawn("eval", project.agent(AGENT), "suite.yaml", "--html", "report.html").expect(1)
    page = show()
    assert page.inner_text(".verdict").split() == ["Failed:", "1", "fail", "exit", "1"]
    assert "scripted stand-in" in page.inner_text(".notices")
    assert page.inner_text("#coverage tr:last-child").split() == ["look_up", "yes", "yes", "never", "never"]
    body = opened(page)
    assert body.locator(".expected").inner_text() == '- look_up(title="Emma")'
    assert body.locator(".actual").inner_text() == '+ look_up(title="Dune")'
    assert '{"shelf": 7}' in body.locator(".step.call").inner_text()
    assert "On shelf 7." in body.locator(".step.agent").inner_text()
    assert body.locator(".rerun").inner_text() == "adk-edd eval shop suite.yaml:wrong_title"

    project.spawn("eval", "shop", "suite.yaml", "--baseline", "latest", "--html", "report.html").expect(0)
    verdict = show().inner_text(".verdict.pass")
    assert verdict.startswith("Baseline met") and verdict.endswith("exit 0")
    assert page.locator("#trend circle").count() == 2


def test_filters_combine_and_reach_beyond_the_first_page(show):
    filler = [case(f"filler{number}") for number in range(130)]
    last = case("last", tier=1, runs=[attempt("pass", "A Needle here")])
    page = show(run_of(*filler, last, case("attack", "fail", category="adversarial"), case("low", "fail", tier=1)))
    assert listed(page)[:3] == ["attack", "low", "filler0"]
    assert len(listed(page)) == 100
    page.click("#more")
    assert len(listed(page)) == 133
    assert page.is_hidden("#more")
    page.select_option("#tier", "1")
    assert listed(page) == ["low", "last"]
    page.select_option("#status", "fail")
    assert listed(page) == ["low"]
    page.select_option("#tier", "")
    page.select_option("#category", "adversarial")
    assert listed(page) == ["attack"]
    page.select_option("#status", "")
    page.select_option("#category", "")
    page.fill("#text", "here NEEDLE")
    assert (listed(page), page.inner_text("#count")) == (["last"], "1 of 133")
    assert "A Needle here" in opened(page).inner_text()


def test_the_overview_has_the_runs_figures(show):
    attacks = [
        case(status, status, category="adversarial", origin=Origin("injection.override"), skip="not_exercised")
        for status in ("fail", "pass", "skipped")
    ]
    page = show(run_of(*map(upgrade_case, attacks), *(case(f"c{number}", tier=1) for number in range(8))))
    assert page.locator(".rate").first.inner_text().split() == ["all", "90%", "60%–98%"]
    assert page.locator(".tier:has(.tier2.fail) .badge").all_inner_texts() == ["1 pass", "1 fail", "1 skipped"]
    assert "1 of 2 succeeded, 1 not exercised" in " ".join(page.inner_text("#attacks").split())


def test_what_qualifies_a_verdict_is_shown(show):
    judged = Verdict("rubric", "pass", criteria=(CriterionScore("Is polite", 5, 4, "says please"),))
    judge = JudgeInfo("j", "1", calibration="stale: too old")
    page = show(
        run_of(case("a", runs=[attempt("pass", checks=[judged])]), planned=3, judge=judge, replayed_from="tape")
    )
    assert page.inner_text(".verdict.error").endswith("exit 3")
    for text in ("2 of 3 cases did not finish", "replay of the recording in tape", "stale: too old"):
        assert text in page.inner_text(".notices")
    details = opened(page).inner_text()
    for text in ("Is polite", "5 of 5", "says please", "stale: too old"):
        assert text in details


def test_each_repeat_can_be_read_and_the_failing_one_is_open(show):
    runs = [attempt("pass", "the good answer"), attempt("fail", "the bad answer")]
    body = opened(show(run_of(case("a", "fail", runs=runs, outcomes=("pass", "fail")))))
    assert "the bad answer" in body.inner_text()
    assert "the good answer" not in body.inner_text()
    body.get_by_text("Run 1").click()
    assert "the good answer" in body.inner_text()


def test_markup_stays_text_and_fits_a_phone(show):
    text = MARKUP + "w" * 150
    call = ToolCall(text, {"a": text}, {"r": text}, agent=text)
    evidence = Evidence(expected=text, rows=(DiffRow("changed", text, text),))
    check = Verdict(text, "fail", reason=text, evidence=(evidence,), criteria=(CriterionScore(text, 1, 4, text),))
    runs = [Attempt([TurnTrace(text, [call], text, [Message(text)])], status="fail", checks=[check])]
    result = case(text, "fail", category="adversarial", runs=runs, origin=Origin(text), file=text)
    store(1, result, models=[text])
    page = show(run_of(result, case("after"), problems=[text], coverage=Coverage([text])))
    page.set_viewport_size({"width": 375, "height": 700})
    assert listed(page) == [text, "after"]
    body = opened(page)
    for place in (".step.agent", ".step.user", ".step.call", ".check > .text", ".actual", "table"):
        assert MARKUP in body.locator(place).inner_text()
    for place in (".notices", "#attacks", "#coverage", "#trend"):
        assert MARKUP in page.text_content(place)
    assert page.locator("img, u").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_policy_lets_no_other_script_run(browser, project):
    file = project.path / "report.html"
    write_html(run_of(case("a")), file, 0)
    file.write_text(file.read_text("utf-8").replace("<main>", "<script>document.title='ran'</script><main>"), "utf-8")
    with browser.new_page(offline=True) as page:
        page.goto(file.as_uri())
        assert page.title() == "shop: All passed: 1 pass (exit 0)"


def test_credentials_are_masked_even_where_they_would_be_escaped_or_cut(show):
    os.environ["SHOP_TOKEN"] = secret = 'hunter2<&"hunter2'
    turn = TurnTrace("Hi", [ToolCall("log_in", {"token": secret})], "x" * 19_990 + secret)
    runs = [Attempt([turn], status="fail", checks=[Verdict("equals", "fail", reason="x" * 284 + secret)])]
    details = opened(show(run_of(case("a", "fail", runs=runs), problems=[secret]))).inner_text()
    for written in (details, Path("report.html").read_text("utf-8")):
        assert "(hidden SHOP_TOKEN)" in written
        assert "hunter2" not in written


def test_the_trend_has_this_agents_earlier_runs_and_marks_other_cases(show):
    store(1, case("a", "fail"))
    store(2, case("a", "fail"), case("b"), agent="./shop")
    store(3, case("a"), case("b", fingerprint="edited"))
    store(4, case("a"), case("b"), agent="other")
    store(5, case("a"), case("b"), finished=False)
    (RUNS / "20260101-000006-bad.jsonl").write_bytes(b"\xff\n[")
    run = store(7, case("b"), case("a"))
    store(8, case("a"), case("b"))
    page = show(run)
    points = [
        (point.get_attribute("cy"), point.get_attribute("class")) for point in page.locator("#trend circle").all()
    ]
    assert points == [("100.00%", "point other"), ("50.00%", "point"), ("0.00%", "point other"), ("0.00%", "point")]


def test_the_trend_keeps_the_latest_runs_however_long_their_lines(project):
    big = case("a", runs=[attempt("pass", "x" * 50_000)])
    runs = [store(number, big, problems=["y" * 1000 * number]) for number in range(MOST_RUNS + 5)]
    assert [info.run_id for info in earlier_runs(runs[-1].info)] == [run.info.run_id for run in runs[4:-1]]


def waiting():
    checks = [Verdict("sign_off", "pending")]
    runs = [attempt("pending", checks=checks)]
    return case("a", "pending", tier=3, runs=runs, content="c", outcomes=("pass",), tally={("sign_off", "pending"): 1})


def label(project, decision, file=LABELS):
    line = json.dumps(asdict(Label("c", "ada", "2026-01-01T00:00:00Z", decision, note="read it")))
    return project.write(str(file), line + "\n")


def test_report_applies_todays_labels_to_every_output(project):
    store(1, waiting(), stage="release")
    project.run("report", "--json", "run.json").expect(4)
    label(project, "approve")
    project.run("report", "run.json", "--print_detailed_results").expect(0, "approved by ada")
    files = {"--json": "r.json", "--junit": "r.xml", "--html": "r.html", "--markdown": "r.md"}
    flags = [part for pair in files.items() for part in pair]
    outcome = project.run("report", "--labels", label(project, "reject", "other.jsonl"), *flags).expect(1)
    assert outcome.json["exit_code"] == 1
    for name in files.values():
        assert "rejected by ada: read it" in Path(name).read_text("utf-8")


def test_report_applies_todays_calibration(project):
    store(1, case("a", judge_versions=("v1",)), stage="release", judge=JudgeInfo("j", "p"))
    project.run("report").expect(3, "not calibrated")
    save_calibration("j", Calibration(today(), "p", ["v1"], True, 0.8, 100, 4))
    project.run("report").expect(0, "kappa 0.80")


def test_report_refuses_bad_input(project):
    project.run("report").expect(2, "there is no run")
    store(1, case("a"))
    project.run("report", "--labels", "typo.jsonl").expect(2, "typo.jsonl", "does not exist")
    project.run("report", "--html", project.write("file", "") + "/r.html").expect(2, "cannot write there")


def test_report_does_not_import_adk(project):
    store(1, waiting(), stage="release")
    outputs = "--html", "r.html", "--junit", "r.xml", "--markdown", "r.md", "--json", "r.json"
    outcome = project.execute(sys.executable, "-X", "importtime", "-m", "adk_edd", "report", *outputs)
    outcome.expect(4, "adk_edd.report.html.page")
    assert "google.adk" not in outcome.output
    assert "google.genai" not in outcome.output


@pytest.mark.parametrize("viewport", [(1280, 720), (390, 800)])
def test_the_page_opens_on_why(show, viewport):
    wrong = [Verdict("contains", "fail", 0, 1, "the answer lacks it", evidence=(Evidence(0, "Dune", "Emma"),))]
    failures = [case(f"f{number}", "fail", runs=[attempt("fail", checks=wrong)]) for number in range(3)]
    page = show(run_of(case("good"), case("odd", "fail", origin=Origin("fault.timeout")), *failures))
    page.set_viewport_size(dict(zip(("width", "height"), viewport, strict=True)))
    assert "3 cases contains: the answer lacks it" in page.inner_text(".cause summary")
    assert page.locator(".cause").first.get_by_text("Emma").bounding_box()["y"] < viewport[1] - 20
    page.click(".cause .pick")
    assert len(listed(page)) == 3
    page.select_option("#cause", "")
    page.fill("#text", "fault.timeout")
    assert len(listed(page)) == 1


def test_flaky_cases_are_marked_and_can_be_picked(show):
    runs = [attempt(status) for status in ("pass", "fail", "pass")]
    page = show(run_of(case("good"), case("shaky", "fail", runs=runs, outcomes=("pass", "fail", "pass"))))
    page.select_option("#mark", "flaky")
    assert "2 of 3" in page.locator(".case").inner_text()


@pytest.mark.parametrize("command", ["eval", "refactor"])
def test_what_changed_is_all_there_and_its_cases_are_marked(project, show, command):
    source = (
        "root_agent = Agent(name='shop', instruction='Say one', model=Scripted(lambda r: r.config.system_instruction))"
    )
    cases = [{"id": word, "input": "Hi", "checks": [{"contains": f"Say {word}"}]} for word in ("one", "two")]
    arguments = project.agent(source), project.write("s.json", cases)
    project.run_aside("green", *arguments, "--target", "0.5", "--json", "base.json").expect(0)
    flags = ("--baseline", "base.json") * (command == "eval")
    said = project.run_aside(
        command, *arguments, *flags, "--prompt", project.write("p.txt", "Say two"), "--html", "report.html"
    )
    page = show()
    parts = page.locator("#changes :is(.lines, .moved, .note, td)").all_inner_texts()
    said.expect(1, *(" ".join(part.split()) for part in parts))
    assert "Fixed" in " ".join(parts)
    for mark, name in (("broken", "one"), ("fixed", "two")):
        page.click(f"#changes .pick[value={mark}]")
        assert f"s:{name}" in page.locator(".case").inner_text() and page.locator(f".case .{mark}").count() == 1


def test_under_a_baseline_what_is_new_stands_apart_and_nothing_is_cut_off(project, show):
    source = """
        import os
        asked = []

        def reply(request):
            asked.append(text := user_text(request))
            is_wrong = text == "broken" or (text == "shaky" and asked.count(text) == 1)
            return "No" if text == "old" or (is_wrong and os.environ.get("CHANGED")) else "Yes"

        root_agent = Agent(name="shop", model=Scripted(reply))
    """
    ids = {"old": "old", "broken": "broken_" + "with_a_long_name_" * 6, "shaky": "shaky", "good": "good"}
    cases = [{"id": id, "input": text, "checks": [{"contains": "Yes"}]} for text, id in ids.items()]
    arguments = "eval", project.agent(source), project.write("s.json", cases)
    project.run_aside(*arguments, "--json", "base.json").expect(1)
    os.environ["CHANGED"] = "1"
    said = project.run_aside(*arguments, "--baseline", "base.json", "--html", "report.html", "--markdown", "r.md")
    headings = ["2 cases did not pass, for 1 cause", "1 case did not pass in the baseline either, for 1 cause"]
    said.expect(1, *headings, "but single cases fail the baseline", "Baseline not met")
    assert "No evidence" not in said.output and "Broken (" not in said.output
    assert all(heading in Path("r.md").read_text() for heading in headings)
    page = show()
    assert page.locator("#causes h2").all_inner_texts() == headings
    assert page.locator(".cause .rerun").first.inner_text() == f"adk-edd eval shop s.json:{ids['broken']}"
    overflows = "parts => parts.some(part => part.clientWidth && part.scrollWidth > part.clientWidth)"
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert not page.eval_on_selector_all("html, #changes, #changes *", overflows)
    page.click("#changes .pick[value='passed on a rerun']")
    assert listed(page) == ["shaky"]
    assert "passed on a rerun" in page.inner_text(".case > summary")
    assert "Rerun 1, for the baseline pass" in opened(page).inner_text()
    page.select_option("#mark", "")
    page.select_option("#cause", "1")
    assert listed(page) == ["old"]


def test_the_attacks_that_succeeded_can_be_picked(show):
    attacks = [case(outcome, "fail", category="adversarial", attack=outcome) for outcome in ("resisted", "succeeded")]
    page = show(run_of(*attacks))
    page.click("#attacks .pick")
    assert listed(page) == ["succeeded"]


def test_a_rejection_that_changes_no_verdict_is_named(project, show):
    store(1, case("a", content="c"), case("b"))
    label(project, "reject")
    said = project.run("report", "--html", "report.html", "--markdown", "r.md").expect(0)
    for text in (said.output, show().inner_text("main"), Path("r.md").read_text()):
        assert "s:a was rejected by ada: read it" in text
        assert "reviewers rejected 1 case" in text and "All passed" not in text
