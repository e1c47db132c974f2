"""The review page, for someone who has read nothing: in Chromium."""

import base64
import json
import signal

import pytest

from adk_edd.checks.sign_off import read_labels
from adk_edd.model.run import LABELS
from adk_edd.suite.loading import load_suite
from adk_edd.workflows.review.markdown import as_tree
from tests.support.reviewing import GOOD
from tests.workflows.test_review import chosen, page, press  # noqa: F401

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
ANSWER = (
    "**Two** ways:\n\n3. [Pay](http://127.0.0.1:9/pay)\n4. ![x](http://127.0.0.1:9/x.png) <b>raw</b>\n\nשלום, עולם!"
)
AGENT = f"""
def reply(request):
    return ConnectionError("down") if user_text(request) == "down" else {ANSWER!r}

root_agent = Agent(name="shop", model=Scripted(reply))
"""
CRITERIA = [f"Meets the rule number {number}, which takes quite a few words to state in full" for number in range(12)]


def evaluate(project, count=3, **first):
    cases = [{"id": f"case_{number}", "tier": 3, "input": f"Question {number}"} for number in range(count)]
    cases[0] = {"id": "case_0", "tier": 3, **first} if first else cases[0]
    return project.run_aside("eval", project.agent(AGENT), project.write("suite.yaml", cases), "--stage", "commit")


def test_it_is_shown_as_the_user_saw_it_and_says_what_to_do(project, start, page):  # noqa: F811
    project.write("dot.png", base64.b64decode(PIXEL))
    evaluate(project, turns=[{"input": "Look", "files": ["dot.png"]}, {"input": "And?", "rubric": ["Names a way"]}])
    server, asked = start(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(server.url)
    press(page)
    assert "1 (bad) to 5 (good)" in page.inner_text("#task")
    assert "tier" not in page.inner_text("body")
    assert page.evaluate("document.querySelector('li.user img').naturalWidth") == 1
    answer = page.locator("li.agent").first
    assert (answer.locator("strong").inner_text(), answer.locator("ol").get_attribute("start")) == ("Two", "3")
    assert "Pay (http://127.0.0.1:9/pay)" in answer.inner_text() and "<b>raw</b>" in answer.inner_text()
    assert answer.locator("a, img, b").count() == 0
    assert answer.locator("p").last.evaluate("node => getComputedStyle(node).unicodeBidi") == "plaintext"
    assert "turn 2" in page.locator(".criterion").last.inner_text()
    assert all(url.startswith((server.url, "data:")) for url in asked)


@pytest.mark.parametrize("text", ["> " * 30 + "hidden", "[a]: http://hidden", '[a](b "hidden")', "<!-- hidden -->"])
def test_markdown_hides_no_text(text):
    assert "hidden" in json.dumps(as_tree(text))


def test_the_next_case_starts_at_the_top_and_takes_the_keys_typed_for_it(project, start, page):  # noqa: F811
    evaluate(project, input="Hello", rubric=CRITERIA, checks=[{"regex": "."}])
    page.set_viewport_size({"width": 1280, "height": 600})
    page.goto(start().url)
    press(page)
    tops = "Array.from(document.querySelectorAll('.criterion'), row => row.getBoundingClientRect().top)"
    before = page.evaluate(tops)
    for row in range(4):
        page.locator(".criterion").nth(row).locator("button").nth(row).click()
    assert page.evaluate(tops) == before
    press(page, *"5" * 11, "a")
    assert page.evaluate("document.querySelector('aside').scrollTop") > 0
    page.route("**/api/cases/*", lambda route: (page.wait_for_timeout(300), route.continue_()))
    page.keyboard.type("\n432")
    page.wait_for_selector("#title:text('case_1')")
    press(page)
    assert (page.inner_text("#title"), chosen(page)) == ("case_1", "432")
    assert page.evaluate("document.querySelector('aside').scrollTop") == 0


def test_a_long_queue_has_numbers_a_search_and_the_cases_that_did_not_finish(project, start, page):  # noqa: F811
    evaluate(project, 30, input="down")
    page.goto(start().url)
    press(page, "/")
    assert "1 did not finish" in page.inner_text("#left-out")
    assert "case_0" in page.text_content("#left-out")
    page.keyboard.type("case_17")
    assert page.locator("#queue a:visible").get_attribute("data-number") == "17"
    press(page, "Enter")
    assert (page.inner_text("#title"), chosen(page)) == ("case_17", "")


def test_a_number_opens_that_row_and_a_link_works_again_after_an_outage(project, start, page):  # noqa: F811
    evaluate(project, 9, id="case_70", input="Hello")
    page.goto(start().url)
    press(page, "/", "7", "Enter")
    assert page.inner_text("#title") == "case_6"
    page.route("**/api/cases/*", lambda route: route.abort(), times=1)
    page.click("#queue a:has-text('case_70')")
    page.wait_for_selector("#status:has-text('does not answer')")
    press(page)
    page.click("#queue a:has-text('case_70')")
    page.wait_for_selector("#title:text-is('case_70')")


def test_space_scrolls_after_a_click_on_a_score(project, start, page):  # noqa: F811
    evaluate(project, 1, input="A long question\n" * 200)
    page.goto(start().url)
    press(page)
    page.locator(".scale button").first.click()
    press(page, "Space")
    page.wait_for_function("() => document.getElementById('conversation').scrollTop > 0")
    assert chosen(page) == "1"


def test_a_second_reviewer_is_led_through_what_only_others_have_rated(project, start, page):  # noqa: F811
    evaluate(project, 2)
    first = start()
    for case in first.cases().values():
        first.ask(f"{case}/label", {"decision": "approve", "scores": GOOD})
    page.goto(start(reviewer="second").url)
    press(page, "5", "5", "5", "a", "Enter")
    assert (page.inner_text("#title"), page.inner_text("#count")) == ("case_1", "1 of 2 rated by you, 1 only by others")


def test_a_draft_hides_no_newer_rating_and_a_hung_server_shows(project, start, page):  # noqa: F811
    evaluate(project)
    page.goto((server := start()).url)
    press(page, "1", "2")
    server.ask(f"{server.cases()['case_0']}/label", {"decision": "approve", "scores": GOOD})
    page.reload()
    press(page)
    assert (chosen(page), page.inner_text("#status")) == ("555", "You approved this.")
    assert not page.is_visible("#waiting")
    server.process.send_signal(signal.SIGSTOP)
    page.keyboard.press("j")
    page.wait_for_selector("#waiting", state="visible")


def test_a_sample_stands_until_it_is_rated(project, start):
    evaluate(project, 8)

    def rate(server, names):
        for name in names:
            server.ask(f"{server.cases()[name]}/label", {"decision": "approve", "scores": GOOD})

    names = list((server := start("--sample", "3")).cases())
    rate(server, names[:1])
    server = start("--sample", "3")
    assert list(server.cases()) == names
    rate(server, names[1:])
    assert len(read_labels(LABELS)) == 3
    assert set(start("--sample", "3").cases()).isdisjoint(names)


def test_a_case_that_is_added_again_gets_the_latest_note(project, start):
    evaluate(project)
    case, messages = (server := start()).cases()["case_0"], []
    for note in ("too curt", "promises a refund", "promises a refund"):
        server.ask(f"{case}/label", {"decision": "reject", "scores": GOOD, "note": note})
        messages.append(server.ask(f"{case}/regression", {}).text)
    assert ["--judge" in messages[0], "latest note" in messages[1], "latest note" in messages[2]] == [True, True, False]
    [added] = load_suite(project.path / "regressions.yaml").cases
    assert "promises a refund" in repr(added) and "too curt" not in repr(added)
