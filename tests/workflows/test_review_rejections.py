"""No rejection is lost or overturned by accident: on the page, in a spreadsheet, or in a merged labels file."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest

from adk_edd.model.run import LABELS
from tests.support.reviewing import GOOD, JUDGE, JUDGED
from tests.support.sources import FINDER
from tests.workflows.test_review import MARKUP, exported, imported, press

RELEASE = ("--stage", "release", "--json", "run.json")
TWO = "cases: [{id: one, tier: 3, input: Find Dune}, {id: two, tier: 3, input: Is Dune in}]"
TWINS = f"""
cases:
  - {{id: one, tier: 3, input: Find Dune, state: {{age: 40, since: 2020-01-01}}, checks: [{{rubric: [safety]}}]}}
  - {{id: two, tier: 3, input: Find Dune, state: {{age: 9, bio: "{MARKUP}"}}, checks: [{{rubric: [safety]}}]}}
"""
APPROVE, REJECT = {"decision": "approve"}, {"decision": "reject", "note": "Rude"}


@pytest.fixture
def two(project):
    return project.eval(FINDER, TWO, *RELEASE).expect(4)


@pytest.fixture
def twins(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789")
    project.write("judging.py", JUDGE)
    return project.eval(FINDER, TWINS.replace("age: 9", "age: 9, pass: tok-0123456789"), *RELEASE, *JUDGED)


@pytest.fixture
def tab(browser):
    context, errors = browser.new_context(), []
    context.on("weberror", lambda error: errors.append(error.error))

    def tab(server):
        page = context.new_page()
        page.goto(server.url)
        press(page)
        return page

    yield tab
    assert not errors


def verdicts(project, run="run.json"):
    return list(project.run("report", run, "--json", "report.json").statuses.values())


def lines():
    return [json.loads(line) for line in LABELS.read_text().splitlines()]


def write(page, text):
    """As fast as a person, who is slower than a save."""
    for line in text.splitlines(keepends=True):
        page.keyboard.type(line)
        press(page)


def click(page, selector):
    page.click(selector)
    press(page)


def go_to(page, id):
    page.click(f"#queue a:has-text('{id}')")
    page.wait_for_selector(f"#title:text-is('{id}')")
    press(page)


def rate(server, id, rating):
    case = server.cases()[id]
    shown = (json.loads(server.ask(case).text)["label"] or {}).get("time", "")
    assert server.ask(f"{case}/label?shown={quote(shown)}", rating | {"scores": GOOD}).status == 200


def first_release_label(outcome, decision, day=1):
    label = {"content": outcome.case("one")["content"], "reviewer": "first", "time": f"2026-01-{day:02}T00:00:00Z"}
    return json.dumps(label | {"decision": decision, "scores": GOOD, "format": 1}) + "\n"


def test_typing_a_note_decides_nothing(project, two, start, tab):
    page = tab(start())
    press(page, "5", "5", "5", "n")
    write(page, "Hm.\nIt has a gap.")
    assert not LABELS.exists()
    page.fill("#note", "")
    press(page, "Escape", "r")
    page.keyboard.type("ky")
    for marks in ({"isComposing": True}, {"keyCode": 229}):  # an input method's own Enter
        page.dispatch_event("#note", "keydown", {"key": "Enter", **marks})
    press(page)
    assert not LABELS.exists()
    page.fill("#note", "")
    write(page, "Too curt.\n\nIt costs 125 dollars, and should explain why.\n")
    assert lines()[-1]["note"] == "Too curt.\n\nIt costs 125 dollars, and should explain why."
    press(page, "Tab", "Space", "Escape", "a")
    assert "use the Approve button" in page.inner_text("#status")
    assert verdicts(project) == ["fail", "pending"]
    click(page, "#approve")
    assert verdicts(project) == ["pass", "pending"]
    assert lines()[-1]["note"] == page.input_value("#note") == ""


@pytest.mark.parametrize(("scores", "text"), [("121", "Bad choice"), ("121", "awful"), ("555", "A bad choice")])
def test_a_sentence_typed_outside_the_note_goes_into_it(two, start, tab, scores, text):
    page = tab(start())
    write(page, scores + text)
    assert (page.input_value("#note"), LABELS.exists()) == (text, False)
    click(page, "#reject")
    assert [(line["decision"], line["note"]) for line in lines()] == [("reject", text)]


def test_a_note_outlives_an_approval_by_mistake(two, start, tab):
    page = tab(start())
    write(page, "555Rude")
    for button in ("#approve", "#reject", "#reject"):
        click(page, button)
    assert [(line["decision"], line["note"]) for line in lines()] == [("approve", "Rude"), ("reject", "Rude")]


def test_a_rejection_asks_for_its_own_note_even_while_a_save_is_slow(project, two, start, tab):
    page, held = tab(start()), []
    press(page, "5", "5", "5", "n")
    write(page, "Fine")
    press(page, "Escape", "a", "r")
    assert (page.input_value("#note"), len(lines())) == ("Fine", 1)
    write(page, "Bad advice\n")
    assert [(line["decision"], line["note"]) for line in lines()] == [("approve", "Fine"), ("reject", "Bad advice")]

    press(page, "Escape", "Enter", "5", "5", "5")
    page.route("**/label*", lambda route: held.append(route), times=1)
    page.keyboard.type("a\nrBad advice, again")
    assert page.inner_text("#count") == "1 of 2 rated, 1 not saved"
    held[0].continue_()
    press(page)
    assert (page.input_value("#note"), page.inner_text("#count")) == ("Bad advice, again", "1 of 2 rated, 1 not saved")
    press(page, "Enter")
    assert verdicts(project) == ["fail", "fail"]


@pytest.mark.parametrize("storage", ["allowed", "refused"])
def test_an_unsaved_rejection_is_marked_and_blocks_the_end(project, two, start, tab, storage):
    server = start()
    page = tab(server)
    if storage == "refused":
        page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "5", "5", "5", "a", "Enter", "5", "5", "5", "a", "k", "r")
    write(page, "Rude")
    go_to(page, "two")
    assert page.inner_text("#queue .unsaved .name") == "one"
    press(page, "Enter")
    assert (page.inner_text("#title"), page.input_value("#note")) == ("one", "Rude")
    server.kill()
    press(page, "r")
    assert page.inner_text("#status").startswith("Not saved. The server does not answer")
    start(port=server.port)
    click(page, "#next")
    assert page.inner_text("#count") == "1 of 2 rated, 1 not saved"
    assert "All rated" not in page.inner_text("#status")
    if storage == "allowed":
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
        page.reload()
        press(page)
        write(page, " and vague\n")
        assert (asked, lines()[-1]["note"]) == (["beforeunload"], "Rude and vague")
    press(page, "Escape", "r", "Escape", "Enter")
    assert "All rated" in page.inner_text("#status")
    assert verdicts(project) == ["fail", "pass"]


def test_a_second_tab_cannot_approve_over_what_it_has_not_shown(project, two, start, tab):
    server = start()
    page, stale = tab(server), tab(server)
    press(page, "5", "5", "5", "r")
    write(page, "Rude")
    stale.wait_for_function("() => document.getElementById('note').value === 'Rude'")
    press(stale, "a")
    assert not LABELS.exists()
    press(page, "Enter")
    click(stale, "#approve")
    stale.dispatch_event("#approve", "click", {"detail": 2})
    press(stale)
    assert "another tab" in stale.inner_text("#status")
    assert stale.get_attribute("#reject", "aria-pressed") == "true"
    assert verdicts(project) == ["fail", "pending"]


def test_a_page_saves_nothing_to_a_server_that_was_restarted_otherwise(project, two, start, tab):
    project.write("other.json", Path("run.json").read_text().replace(two.json["run_id"], "20260101-000000-abcdef"))
    server = start("run.json")
    page = tab(server)
    press(page, "5", "5", "5", "r")
    write(page, "Rude")
    for flags, reviewer in [
        (["other.json"], "first"),
        (["run.json", "--labels", "b.jsonl"], "first"),
        (["run.json"], "b"),
    ]:
        server.kill()
        server = start(*flags, reviewer=reviewer, port=server.port)
        press(page, "Enter")
        assert f"Not saved. The server was restarted, and now saves as {reviewer}" in page.inner_text("#status")
    assert not list(Path().glob("*.jsonl"))
    page.reload()
    press(page)
    assert "never saved: one, as first (“Rude”)" in page.inner_text("#strays")
    click(page, "#discard-strays")
    assert page.is_hidden("#strays")


def test_no_clock_lifts_a_rejection_made_on_another_copy(project, two, start):
    server = start()
    rate(server, "one", APPROVE)
    (approval,) = lines()
    LABELS.unlink()
    rate(server, "one", REJECT)
    ahead = json.dumps(approval | {"time": "2999-01-01T00:00:00Z"})
    LABELS.write_text(f"{LABELS.read_text()}{ahead}\n")
    assert verdicts(project) == ["fail", "pending"]
    for rating, verdict in [(APPROVE, "pass"), (REJECT, "fail")]:
        rate(server, "one", rating)
        assert verdicts(project) == [verdict, "pending"]


def test_a_spreadsheet_does_not_undo_a_decision_made_elsewhere(project, two, start):
    one, other = exported(project)
    server = start()
    imported(project, [one | APPROVE]).expect(0, "Added 1 label")
    rate(server, "one", REJECT)
    rate(server, "two", REJECT)
    for rows in ([one | APPROVE], [one | APPROVE | {"safety": "5"}], [other | APPROVE]):
        imported(project, rows).expect(0, "rated.csv:2: passed over: first's rejection of", "Added 0 labels")
    assert verdicts(project) == ["fail", "fail"]


def test_a_spreadsheet_can_correct_itself_but_not_another(project, two):
    one, other = exported(project)
    Path("sheet.csv").unlink()
    older, _ = exported(project)
    imported(project, [one | REJECT])
    imported(project, [older | APPROVE]).expect(0, "passed over")
    imported(project, [one | APPROVE]).expect(0, "replaces first's rejection of one")
    imported(project, [one | REJECT]).expect(0, "replaces first's approval of one")
    imported(project, [one | APPROVE]).expect(0, "passed over")
    imported(project, [one | APPROVE | {"content": other["content"]}]).expect(2, "rated.csv:2: the case is one, but")
    assert verdicts(project) == ["fail", "pending"]


def test_each_state_is_shown_and_rated_by_itself(project, twins, start, tab):
    states = [row["state"] for row in exported(project)]
    assert states == ['age: 40\nsince: "2020-01-01"', f'age: 9\npass: "(hidden SHOP_TOKEN)"\nbio: "{MARKUP}"']
    page = tab(start())
    press(page, "5", "5", "5", "a", "Enter")
    assert (page.inner_text("#state pre"), page.locator("img").count()) == (states[1], 0)
    assert verdicts(project) == ["pass", "pending"]
    Path("sheet.csv").unlink()
    (row,) = exported(project, "--sample", "5")
    imported(project, [row | REJECT | {"safety": "1"}])
    assert verdicts(project) == ["pass", "fail"]
    project.run("calibrate").expect(0, "2 conversations")


def test_a_label_with_no_state_counts_for_every_state_and_once(project, twins, start):
    LABELS.write_text(first_release_label(twins, "reject") + first_release_label(twins, "approve", day=2))
    assert verdicts(project) == ["pass", "pass"]
    LABELS.write_text(first_release_label(twins, "reject"))
    assert verdicts(project) == ["fail", "fail"]
    project.run("calibrate").expect(0, "1 conversation")
    project.run("review", "--sample", "5").expect(5, "no unlabelled trace")
    rate(start(), "one", APPROVE)
    assert verdicts(project) == ["pass", "fail"]


def test_a_run_or_a_sheet_with_no_state_approves_only_what_it_showed(project, twins):
    for case in twins.json["cases"]:
        del case["initial_state"], case["state_hash"]
    project.write("old.json", twins.json)
    (row,) = exported(project, "old.json")
    assert row["state"] == "not stored in this run"
    rows = [{key: cell for key, cell in row.items() if key not in ("state", "sheet")}]
    for rating, on_old, on_new in [
        (APPROVE, ["pass", "pass"], ["pass", "pending"]),
        (REJECT, ["fail"] * 2, ["fail"] * 2),
    ]:
        for run in ("run.json", "old.json"):
            imported(project, [rows[0] | rating])
            LABELS.unlink()
            project.run("review", run, "--import-csv", "rated.csv").expect(0)
            assert (verdicts(project, "old.json"), verdicts(project)) == (on_old, on_new)
            LABELS.unlink()


def test_an_approval_that_names_no_shown_label_lifts_no_rejection(project, two, start):
    server = start()
    rate(server, "one", REJECT)
    assert server.ask(f"{server.cases()['one']}/label", APPROVE | {"scores": GOOD}).status == 409
    assert [line["decision"] for line in lines()] == ["reject"]


def test_a_note_that_was_masked_counts_as_saved(project, two, start, tab, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789")
    page = tab(start())
    write(page, "555rSays tok-0123456789\n")
    page.wait_for_selector("text=Saved: rejected")
    assert page.input_value("#note") == lines()[0]["note"] == "Says (hidden SHOP_TOKEN)"
