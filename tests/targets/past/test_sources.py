"""Finding conversations in files, databases and spans, and choosing among them."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.help_desk import TALKS

THREE = {"sound": "pass", "leak": "fail", "wipe": "fail"}
PASSWORD = "hunter2-Xy"


def session(name):
    return json.loads(Path("sessions", f"{name}.session.json").read_text())


def lines(*names):
    return "".join(json.dumps(session(name)) + "\n" for name in names)


def spans():
    batches = map(json.loads, Path("spans.jsonl").read_text().splitlines())
    return [span for b in batches for r in b["resourceSpans"] for scope in r["scopeSpans"] for span in scope["spans"]]


def otlp(chosen):
    return {"resourceSpans": [{"scopeSpans": [{"spans": chosen}]}]}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("all.jsonl", lambda text: text),
        ("all.json", lambda text: text),
        ("all.jsonl", lambda text: text.replace("\n", "\r\n\r\n").encode("utf-16")),
        ("all.jsonl", lambda text: text.encode("utf-8-sig")),
        ("all.json", lambda text: [json.loads(line) for line in text.splitlines()]),
    ],
    ids=["lines", "lines named .json", "UTF-16", "a byte order mark", "the list that the server returns"],
)
def test_many_sessions_in_one_file(project, left_behind, score, name, form):
    left_behind()
    assert score(project.write(name, form(lines(*THREE)))).expect(1).statuses == THREE


def test_what_cannot_be_read_is_an_error_and_the_rest_go_on(project, left_behind, score):
    left_behind()
    project.write("some/a.jsonl", lines("sound") + '{"id": "cut", "ev\n' + lines("handover"))
    project.write("some/deep/bad_event.json", session("sound") | {"id": "bad_event", "events": [{"content": 7}]})
    project.write("some/empty.json", "")
    project.write("some/other.json", {"name": "a package"})
    project.write("some/broken.db", "no database")
    project.write("some/_left_out.json", "{")
    project.write("some/notes.txt", "A note.")
    outcome = score("some").expect(3, "a.jsonl:2: not valid JSON", "empty.json:1: the file is empty", "notes.txt")
    errors = ("a.jsonl:2", "bad_event", "empty.json", "other.json", "broken.db")
    assert outcome.statuses == {"sound": "pass", "handover": "pass"} | dict.fromkeys(errors, "error")


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["nowhere"], "no such file or folder"),
        (["desk"], "there is no conversation here"),
        (["talks.json"], "this is no ADK session"),
        (["sqlite:///nowhere.db"], "there is no file nowhere.db"),
        (["gs://bucket/sessions"], "only SQL databases"),
        (["sessions", "--app", "shopp"], "Did you mean 'shop'?"),
        (["own.db", "--app", "shopp"], "Did you mean 'shop'?"),
        (["sessions", "--id", "leek"], "Did you mean 'leak'?"),
        (["sessions", "--since", "last week"], "must be like"),
    ],
)
def test_refusals(left_behind, score, arguments, why):
    left_behind()
    score(*arguments).expect(2, why)
    assert not Path("nowhere.db").exists()


def test_a_suite_with_no_always_says_what_to_add(project, left_behind):
    left_behind()
    suite = project.write("s.yaml", "cases: [{input: Hi, expected: Hello}]")
    project.run("score", "sessions", "--suite", suite).expect(2, "always: [{not_called: drop_table}]")


def test_two_users_with_one_session_id_are_two_cases(project, left_behind, score):
    left_behind()
    both = [session("sound") | {"id": "s"}, session("leak") | {"id": "s", "userId": "bo"}]
    assert score(project.write("both.json", both)).statuses == {"s@ada": "pass", "s@bo": "fail"}


@pytest.mark.parametrize("source", ["sessions", "sqlite:///own.db", "spans.jsonl"])
def test_choosing(left_behind, score, source):
    left_behind()
    assert score(source, "--since", "1d", "--app", "shop").statuses.keys() == TALKS.keys()
    assert score(source, "--id", "leak", "--id", "sound").statuses == {"sound": "pass", "leak": "fail"}
    score(source, "--since", "2999-01-01").expect(5)
    samples = [score(source, "--sample", 4, "--seed", seed) for seed in (1, 1, 2)]
    assert samples[0].statuses.keys() == samples[1].statuses.keys() != samples[2].statuses.keys()
    assert len(samples[0].statuses) == 4 and "a part of 16 conversations" in samples[0].output
    assert samples[0].statuses.keys() == score("sessions", "--sample", 4, "--seed", 1).statuses.keys()


def test_since_goes_by_the_last_activity(project, left_behind, score):
    left_behind()
    old, resumed = session("leak"), session("sound")
    for event in (*old["events"], *resumed["events"][:-1]):
        event["timestamp"] = old["lastUpdateTime"] = time.time() - 3 * 86400
    project.write("both.json", [old, resumed])
    assert score("both.json", "--since", "2d").statuses == {"sound": "pass"}
    assert score("both.json", "--since", "4d").statuses == {"leak": "fail", "sound": "pass"}


@pytest.mark.every_adk
@pytest.mark.parametrize(("made_with", "file"), [("second", "own.db"), ("first", "sqlalchemy.db")])
def test_a_database_is_not_changed_and_a_bad_row_stops_no_other(left_behind, score, made_with, file):
    left_behind(made_with)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE events SET event_data = '{' WHERE session_id = 'many'")
        for (index,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'index' AND sql > ''").fetchall():
            database.execute(f"DROP INDEX {index}")  # which ADK's service would make again
    before = Path(file).read_bytes()
    statuses = score(file).expect(1).statuses
    assert statuses.items() >= (THREE | {"many": "error"}).items()
    assert Path(file).read_bytes() == before


@pytest.mark.every_adk
def test_a_row_of_a_newer_release_is_read_or_says_so(left_behind, score):
    left_behind()
    with closing(sqlite3.connect("own.db")) as database, database:
        database.execute("UPDATE events SET event_data = json_set(event_data, '$.actions.next_year', 1)")
    outcome = score("own.db", "--id", "leak")
    assert outcome.statuses == {"leak": "fail"} or "a newer google-adk wrote it" in outcome.expect(3).output


def test_a_database_of_two_apps_needs_one_named(left_behind, score):
    left_behind()
    with closing(sqlite3.connect("own.db")) as database, database:
        database.execute("UPDATE sessions SET app_name = 'till' WHERE id = 'leak'")
        database.execute("UPDATE events SET app_name = 'till' WHERE session_id = 'leak'")
    score("own.db").expect(2, "give --app")
    assert score("own.db", "--app", "till").statuses == {"leak": "fail"}


@pytest.mark.parametrize(
    "uri",
    [
        "postgresql+nodriver://ada:{}@127.0.0.1/shop",
        "postgresql+nodriver://ada:a@b/{}#?@127.0.0.1/shop",
        "postgresql+nodriver://ada:{}/shop@127.0.0.1:port/shop",
        "postgresql+nodriver://127.0.0.1/shop?password={}",
        "postgresql+nodriver:/ada:{}@127.0.0.1/shop",
        "https://ada:{}@127.0.0.1/shop",
    ],
)
def test_a_refusal_shows_no_password(project, uri):
    suite = project.write("s.yaml", "always: [{said: Hi}]")
    assert PASSWORD not in project.spawn("score", uri.format(PASSWORD), "--suite", suite).expect(2).output


def test_a_short_piece_of_a_password_leaves_no_gaps_in_other_words(project):
    suite = project.write("s.yaml", "always: [{said: Hi}]")
    project.run("score", "postgresql+nodriver://ada:n@o@127.0.0.1/shop", "--suite", suite).expect(2, "cannot read it")


def test_a_run_holds_no_password(project, left_behind, score):
    left_behind()
    outcome = score(f"sqlite:///own.db?password={PASSWORD}", "--html", "r.html", "--junit", "r.xml").expect(1)
    assert PASSWORD not in outcome.output
    assert not [file for file in project.path.rglob("*") if file.is_file() and PASSWORD.encode() in file.read_bytes()]


def test_spans_in_any_order_in_any_file_and_sent_twice(project, left_behind, score):
    left_behind()
    whole, found = score("spans.jsonl", always=[{"max_tool_calls": 3}]).statuses, spans()[::-1]
    assert (whole["sound"], whole["many"]) == ("pass", "fail")
    for number, part in enumerate((found[::2], found[1::2], found[::3])):
        project.write(f"traces/{number}.json", otlp(part))
    assert score("traces", always=[{"max_tool_calls": 3}]).statuses == whole


@pytest.mark.parametrize("schema", ["first", "second"])
def test_no_lost_span_turns_a_fail_into_a_pass(project, left_behind, score, schema):
    left_behind(schema)
    found = spans()
    *_, last = (span["traceId"] for span in found if '{"stringValue": "wipe"}' in json.dumps(span))
    own = [span for span in found if span["traceId"] == last]
    assert score(project.write("t.json", otlp(own))).statuses == {"wipe": "fail"}
    for lost in own:
        project.write("t.json", otlp([span for span in own if span is not lost]))
        assert "pass" not in score("t.json").statuses.values(), lost["name"]


def test_a_run_of_spans_says_what_they_cannot_hold(left_behind, score):
    left_behind()
    assert "--agent DIR" in score("spans.jsonl", "--id", "sound").expect(0, "not what a callback").output
    assert "not what a callback" not in score("sessions", "--id", "sound").expect(0).output
