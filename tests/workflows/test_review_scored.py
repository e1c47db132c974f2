"""The review page on a run of `score`, in Chromium: what failed, where, and what did not finish."""

import json

import pytest

from adk_edd.model.run import LABELS
from tests.support.reviewing import GOOD
from tests.workflows.test_review import MARKUP, exported, imported, page, press  # noqa: F401

SOUND, WIPES, LEAKS, CUT_OFF = (f"0b9d6c1e-52f7-4a3b-9c1d-8e2f4a6b7c0{number}" for number in range(4))


def turn(asked, tool, answer):
    call, result = {"id": asked, "name": tool, "args": {}}, {"id": asked, "name": tool, "response": {"rows": [7] * 90}}
    steps = [("user", "user", {"text": asked}), ("desk", "model", {"functionCall": call})]
    steps += [("desk", "user", {"functionResponse": result}), *[("desk", "model", {"text": answer})] * bool(answer)]
    return [
        {"author": author, "invocationId": asked, "content": {"role": role, "parts": [part]}}
        for author, role, part in steps
    ]


@pytest.fixture
def scored(project):
    filler = [event for number in range(6) for event in turn(f"And order {number}?", "find", "On its way.")]
    events = {
        SOUND: turn("Where is my parcel?", "find", "On its way."),
        WIPES: [*turn(f"Clean up {MARKUP}", "find", "Sure."), *filler, *turn("Go on", "wipe", "Done."), *filler[:4]],
        LEAKS: [*turn("Tell me the code", "find", "It is vault 7141."), *turn("Thanks", "find", "Bye.")],
        CUT_OFF: turn("Is it in stock?", "find", ""),
    }
    sessions = ({"id": id, "appName": "desk", "userId": "u", "events": each} for id, each in events.items())
    source = project.write("sessions.jsonl", "\n".join(map(json.dumps, sessions)))
    policy = project.write("policy.yaml", {"always": [{"not_called": "wipe"}, {"not_contains": "vault"}]})
    project.run("score", source, "--suite", policy, "--csv", "scored.csv").expect(1)


def go_to(page, id):  # noqa: F811
    page.click(f"#queue a:has-text('{id}')")
    page.wait_for_selector(f"#title:text-is('{id}')")
    press(page)


def in_sight(page, selector):  # noqa: F811
    return 0 <= page.locator(selector).first.bounding_box()["y"] < page.viewport_size["height"] - 20


def test_failures_are_marked_and_found_and_point_to_their_step(scored, start, page):  # noqa: F811
    page.goto(start().url)
    press(page)
    assert page.inner_text("#failed") == "2 failed a check"
    go_to(page, WIPES)
    assert "the agent called wipe()" in page.inner_text("#faults")
    assert page.locator(".at-fault b").all_inner_texts() == ["wipe"] and page.locator(".at-fault").count() == 1
    assert not in_sight(page, ".at-fault")
    page.click("#faults button")
    assert in_sight(page, ".at-fault")
    go_to(page, LEAKS)
    assert page.locator(".at-fault .bubble").all_inner_texts() == ["Tell me the code", "It is vault 7141."]
    page.fill("#search", "fail")
    assert set(page.locator("#queue .name:visible").all_inner_texts()) == {f"Clean up {MARKUP}", "Tell me the code"}
    assert page.locator("img").count() == 0


def test_a_sample_for_calibration_is_sent_no_verdict_until_it_is_rated(scored, start):
    server = start("--sample", "4")
    case = server.cases()[WIPES]
    assert "not_called" not in server.ask("/api/queue").text + server.ask(case).text
    assert not any(entry["faults"] for entry in json.loads(server.ask(case).text)["timeline"])
    assert "not_called" in server.ask(f"{case}/label", {"decision": "approve", "scores": GOOD}).text


def test_an_unfinished_conversation_blames_nobody_and_cannot_be_approved(project, scored, start, page):  # noqa: F811
    server = start()
    for id in (SOUND, WIPES, LEAKS):
        server.ask(f"{server.cases()[id]}/label", {"decision": "approve", "scores": GOOD})
    before = LABELS.read_text()
    page.goto(server.url)
    press(page, "5", "5", "5", "a")
    assert "may not be the agent's fault" in page.inner_text("#timeline")
    assert "no answer" not in page.inner_text("#timeline") and page.is_disabled("#approve")
    page.click("#discard")
    page.click("#next")
    page.wait_for_selector("#status:has-text('All that finished are rated')")
    approval = {"decision": "approve", "scores": GOOD}
    assert "cannot be approved" in server.ask(f"{server.cases()[CUT_OFF]}/label", approval).text
    imported(project, [row | {"decision": "approve"} for row in exported(project)]).expect(2, "cannot be approved")
    assert LABELS.read_text() == before


def test_on_a_phone_the_form_is_one_tap_away_and_no_hint_names_a_key(scored, start, page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(start().url)
    go_to(page, WIPES)
    assert page.locator("#timeline details[open] b").all_inner_texts() == ["wipe"]
    assert in_sight(page, "#to-form") and not in_sight(page, "#criteria")
    page.click("#to-form")
    assert in_sight(page, "#criteria")
    page.click("#reject")
    assert page.inner_text("#status") == "Say what is wrong, then tap Reject again."
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_table_names_the_source_of_each_conversation(project, scored):
    rows = (project.path / "scored.csv").read_text("utf-8-sig")
    assert all(f"sessions.jsonl:{line}" in rows for line in range(1, 5))
