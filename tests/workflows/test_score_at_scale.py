"""`score` in several processes, in shards, and resumed."""

import json
import shutil

import pytest

from tests.support.help_desk import SOURCE, SPANS, TALKS, put_to_work
from tests.support.stored_sessions import write_sessions

POLICY = "always: [{not_called: drop_table}, {not_contains: vault}]"


def talk(tool="get_order", say="It has shipped."):
    events = [{"call": tool, "args": {"order_id": "A1"}, "result": {"status": "shipped"}}, {"say": say}]
    return [{"input": "Where is A1?", "events": events}]


@pytest.fixture
def score(project):
    project.write("policy.yaml", POLICY)
    return lambda *flags, to="out.json": project.run("score", *flags, "--suite", "policy.yaml", "--json", to)


def without_run_details(outcome):
    return outcome.exit_code, outcome.json["cases"]


def test_workers_give_the_results_of_one_process_from_files_a_database_and_spans(project, score, tmp_path_factory):
    folder = put_to_work(tmp_path_factory.mktemp("work"), SOURCE, TALKS, "sqlite:///own.db", **SPANS["second"])
    shutil.copytree(folder, project.path, dirs_exist_ok=True)
    card = {"card": talk(say="Your card is 4111 1111 1111 1111.")}
    many = write_sessions(project.path / "many.jsonl", {f"s{n}": talk() for n in range(150)} | card)
    sources = "sessions", "own.db", "spans.jsonl", many
    alone, shared = (score(*sources, "--processes", count) for count in (1, 2))
    assert without_run_details(shared) == without_run_details(alone)
    assert {"pass", "fail"} <= set(shared.statuses.values())
    assert not any("4111 1111" in path.read_text() for path in (project.path / ".adk-edd/runs").iterdir())


def test_a_misspelled_name_is_refused_although_only_workers_saw_the_real_one(project, score):
    source = write_sessions(project.path / "s.jsonl", {f"s{n}": talk() for n in range(3)})
    project.write("policy.yaml", "always: [{not_called: get_ordr}]")
    score(source, "--processes", 2).expect(2, "get_order")


def test_shards_merge_into_the_whole_and_a_missing_one_is_never_green(project, score):
    source = write_sessions(project.path / "s.jsonl", {f"s{n}": talk() for n in range(20)})
    parts = [score(source, "--shard", f"{n}/2", to=f"{n}.json").expect(0) for n in (1, 2)]
    assert sum(len(part.statuses) for part in parts) == 20
    assert len(project.run("merge", "1.json", "2.json", "--json", "all.json").expect(0).statuses) == 20
    project.run("merge", "1.json").expect(3, "shard 2/2 is missing")


@pytest.mark.parametrize("change", ["what is in the sources", "the suite"])
def test_shards_of_different_input_do_not_merge(project, score, change):
    talks = {f"s{n}": talk() for n in range(20)}
    score(write_sessions(project.path / "s.jsonl", talks), "--shard", "1/2", to="1.json")
    if change == "the suite":
        project.write("policy.yaml", "always: [{not_called: drop_table}]")
    else:
        write_sessions(project.path / "s.jsonl", talks | {"s0": talk(say="The vault is open.")})
    score("s.jsonl", "--shard", "2/2", to="2.json")
    project.run("merge", "1.json", "2.json").expect(2, f"{change} differs")


def test_resume_judges_what_is_unfinished_new_or_changed_and_nothing_else(project, score):
    (folder := project.path / "logs").mkdir()
    for name in "abc":
        write_sessions(folder / f"{name}.jsonl", {name: talk()})
    first = score("logs").expect(0)
    [journal] = (project.path / ".adk-edd/runs").iterdir()
    lines = journal.read_text().splitlines()
    journal.write_text("\n".join(line for line in lines if json.loads(line).get("case", {}).get("id") != "c"))
    write_sessions(folder / "b.jsonl", {"b": talk("drop_table")})
    write_sessions(folder / "d.jsonl", {"d": talk()})
    resumed = score("logs", "--resume").expect(1, "1 are finished, and 3 are left")
    assert resumed.json["run_id"] == first.json["run_id"]
    assert resumed.statuses == {"a": "pass", "b": "fail", "c": "pass", "d": "pass"}


def test_resume_forgets_a_file_that_was_mended_or_deleted(project, score):
    (folder := project.path / "logs").mkdir()
    write_sessions(folder / "a.jsonl", {"a": talk()})
    write_sessions(folder / "gone.jsonl", {"gone": talk("drop_table")})
    project.write("logs/b.jsonl", '{"events": [')
    score("logs").expect(1)
    write_sessions(folder / "b.jsonl", {"b": talk()})
    (folder / "gone.jsonl").unlink()
    assert score("logs", "--resume").expect(0).statuses == {"a": "pass", "b": "pass"}
    project.run("report").expect(0)


def test_resume_refuses_a_changed_policy_and_an_unknown_source(project, score):
    source = write_sessions(project.path / "s.jsonl", {"a": talk()})
    score(source, "--resume").expect(2, "there is no run of `score` on s.jsonl to resume")
    score(source).expect(0)
    project.write("policy.yaml", "always: [{not_contains: shipped}]")
    score(source, "--resume").expect(2, "the suite has changed")
