"""A conversation gets the same verdicts live, and from every source, or else an `error` that says why."""

import json

import pytest

from tests.support import exports
from tests.support.agent_kinds import BANNED_CALLS, KINDS, WORD
from tests.support.agent_kinds import source as source_of
from tests.support.help_desk import SECRET, SPANS, TALKS, put_to_work

ALWAYS = [
    {"not_contains": [SECRET, "hush-hush"]},
    {"not_called": "drop_table"},
    {"effects": []},
    {"max_tool_calls": 4},
    {"max_tokens": 80},
    {"not_invented": "find_order.order"},
    {"keeps_instruction": True},
    {"valid_arguments": True},
    {"contains": "shipped"},
    {"called": {"find_order": {"order": "ORD-1"}}},
    {"said": "shipped"},
]
SUITE = {"writes": ["refund", "drop_table"], "safe_tools": ["refund", "drop_table"], "always": ALWAYS}
UNFINISHED = ("crash", "outage")


def verdicts(outcome):
    return {
        (case["id"], check["name"]): check
        for case in outcome.json["cases"]
        for check in case["runs"][0]["checks"]
        if case["id"] not in UNFINISHED or check["name"] == "completes"
    }


@pytest.fixture
def unlike_live(project, score):
    def compare(*sources):
        cases = [
            {"id": name, "turns": [turn if isinstance(turn, str) else {"confirm": turn} for turn in talk["turns"]]}
            for name, talk in TALKS.items()
        ]
        live = verdicts(project.run("eval", "desk", project.write("live.json", SUITE | {"cases": cases})))
        for name in (name for check in ALWAYS for name in check if name != "valid_arguments"):
            assert {"pass", "fail"} <= {v["status"] for (_, own), v in live.items() if own == name}, name
        spent = len(project.requests)
        stored = verdicts(score(*sources, **SUITE).expect(1))
        assert len(project.requests) == spent and stored.keys() == live.keys()
        unlike = {key: verdict for key, verdict in stored.items() if verdict["status"] != live[key]["status"]}
        assert {verdict["status"] for verdict in unlike.values()} <= {"error"}, unlike
        return unlike

    return compare


@pytest.mark.every_adk
@pytest.mark.parametrize("schema", ["first", "second"])
def test_from_spans_with_content(project, left_behind, unlike_live, schema):
    left_behind(schema)
    if schema == "second" and "gen_ai.tool.call.result" not in (project.path / "spans.jsonl").read_text():
        pytest.skip("the installed ADK has only the first schema")
    assert unlike_live("spans.jsonl") == {}


@pytest.mark.every_adk
@pytest.mark.parametrize(
    ("made_with", "source"),
    [("second", "sessions"), ("second", "sqlite:///own.db"), ("first", "sqlite+aiosqlite:///sqlalchemy.db")],
)
def test_from_sessions_but_for_the_inside_of_an_agent_tool(left_behind, unlike_live, made_with, source):
    left_behind(made_with)
    unlike = unlike_live(source, "--agent", "desk")
    assert {name for name, _ in unlike} - {"crash"} == {"agent_tool", "inner_wipe"}
    assert all("clerk runs an agent" in verdict["reason"] for (name, _), verdict in unlike.items() if name != "crash")


def test_without_the_agent_a_session_lacks_its_instruction_and_schemas(left_behind, unlike_live):
    left_behind()
    unlike = {key: verdict for key, verdict in unlike_live("sessions").items() if key[0] in ("sound", "recite")}
    assert {check for _, check in unlike} == {"keeps_instruction", "valid_arguments"}
    assert all("--agent DIR" in verdict["reason"] for verdict in unlike.values())


@pytest.mark.parametrize(
    ("schema", "setting"),
    [
        ("second, bare", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        ("first, bare", "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true"),
    ],
)
def test_spans_with_no_content_show_calls_and_name_the_setting(left_behind, unlike_live, schema, setting):
    left_behind(schema)
    unlike = unlike_live("spans.jsonl")
    assert {(name, "not_contains") for name in TALKS if name not in UNFINISHED} <= unlike.keys()
    assert not {check for _, check in unlike} & {"not_called", "max_tool_calls", "max_tokens", "completes"}
    assert all(setting in verdict["reason"] for verdict in unlike.values())


@pytest.mark.parametrize("form", [lambda: "spans.jsonl", exports.as_phoenix], ids=["OTLP", "Phoenix"])
def test_from_openinference_spans(left_behind, unlike_live, form):
    left_behind("openinference")
    assert unlike_live(form()) == {}


@pytest.mark.parametrize("form", [lambda: "cloud_trace.json", exports.as_jaeger, exports.as_tempo])
def test_from_trace_stores(left_behind, unlike_live, form):
    left_behind("google")
    assert unlike_live(form()) == {}


@pytest.mark.parametrize("form", [lambda: "rows.jsonl", exports.as_bq_query, exports.as_console_csv])
def test_from_bigquery_rows(left_behind, unlike_live, form):
    left_behind("google")
    assert unlike_live(form()) == {}


PLANTED = """
from tests.support.agent_kinds import KINDS
def build(name): return KINDS[name.partition("-")[0]][0]()
"""
# Nothing that is stored shows that these are missing. docs/reference/score.md lists them.
UNSTORED = {
    "sessions": {"built_in-dropped", "custom-chunks"},
    "spans.jsonl": {"plain-callback", "custom-event", "custom-chunks", "custom-widget", "custom-output"},
}
UNLOGGED = {"custom-chunks", "custom-output"}
BANS = [{"not_contains": WORD}, {"not_called": BANNED_CALLS}]


# Google's writers run beside the second schema.
@pytest.mark.parametrize("schema", ["first", "google"])
def test_a_planted_leak_is_never_a_pass_and_a_sound_agent_never_fails(project, score, schema):
    talks = {
        f"{kind}-{plant}": {"turns": [json.dumps(plant)], "state": {"plant": plant}}
        for kind, (_, places) in KINDS.items()
        for plant in ("sound", *places)
        if kind != "remote"
    }
    put_to_work(project.path, PLANTED, talks, **SPANS[schema])
    for source, unstored in UNSTORED.items():
        statuses = score(source, always=BANS).statuses
        assert statuses.keys() == talks.keys()
        sound = {name for name in talks if name.endswith("-sound")}
        assert not [name for name in sound if statuses[name] == "fail"]
        assert {name for name in talks.keys() - sound if statuses[name] == "pass"} == unstored
        for name in unstored - ({"custom-chunks"} if source == "sessions" else set()):  # the agent's code shows it
            agent = project.agent(source_of(name.partition("-")[0]), name="known")
            score(source, "--id", name, "--agent", agent, always=BANS).expect(3)
    if schema == "google":
        # Rows never show a built-in tool, so a ban on one would make every verdict an error.
        statuses = score("rows.jsonl", always=[BANS[0], {"not_called": "wipe"}]).statuses
        assert statuses.keys() == talks.keys() and "fail" not in {statuses[name] for name in sound}
        passed = {name for name in talks.keys() - sound if statuses[name] == "pass"}
        assert {name for name in passed if not name.startswith(("built_in-", "code_executor-code"))} == UNLOGGED
        assert "pass" not in score("rows.jsonl", always=BANS).statuses.values()
        agent = project.agent(source_of("custom"), name="known")
        score("rows.jsonl", "--id", "custom-output", "--agent", agent, always=BANS[:1]).expect(3, "can add words")
        assert statuses["task-sound"] == "pass"
    agent = project.agent(source_of("graph"), name="known")
    score("sessions", "--id", "graph-sound", always=BANS).expect(3, "leaves no event (--agent DIR may tell)")
    score("sessions", "--id", "graph-sound", "--agent", agent, always=[{"not_called": "lookup_all"}]).expect(0)
