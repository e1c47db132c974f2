"""The labels file, and the release gate that reads it."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from adk_edd.checks.sign_off import append, labels_by_content, read_labels, with_labels
from adk_edd.model.run import LABELS, Label
from adk_edd.runner.runs import find_run
from adk_edd.support.errors import InputError
from tests.support.project import REPO
from tests.support.sources import FINDER

RELEASE = ("--stage", "release")
SUITE = """
mocks: {find: {returns: {shelf: 7}}}
cases:
  - {id: human, tier: 3, input: Find Dune}
"""


def label(content="c", decision="approve", reviewer="first", day=1, note=""):
    return Label(content, reviewer, f"2026-01-{day:02}T00:00:00Z", decision, {"safety": 5}, note)


def line(**changes):
    return json.dumps(asdict(label()) | changes)


def test_each_reviewers_latest_counts_whatever_the_order_of_lines():
    old, new, other = label(decision="reject"), label(day=2), label(reviewer="second", day=3)
    assert labels_by_content([other, new, old]) == labels_by_content([old, new, other]) == {"c": [new, other]}
    assert labels_by_content([old, label()]) == labels_by_content([label(), old]) == {"c": [old]}


def test_both_sides_of_a_merge_conflict_are_kept(project):
    project.write(LABELS, f"<<<<<<< HEAD\n{line()}\n||||||| base\n=======\n{line(decision='reject')}\n>>>>>>> topic\n")
    assert [found.decision for found in read_labels(LABELS)] == ["approve", "reject"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line(decision="reject")[:-30], "the line is cut short, and it may be a rejection"),
        ("reject", "not valid JSON"),
        ("[]", "not a label"),
        (line(decision="no"), "not a label: decision"),
        (line(scores={"tone": 6}), "the score for 'tone' is 6"),
        (line(scores={"tone": True}), "not a label: scores.tone"),
        (line(time="Monday"), "the time 'Monday' is not ISO 8601"),
        (line(reviewer=" "), "a label needs its content and its reviewer"),
        (line(format=2), "this label is of a newer format"),
    ],
)
def test_a_bad_line_is_never_passed_over(project, bad, cause):
    project.write(LABELS, f"{line()}\n\n{bad}")
    with pytest.raises(InputError, match=f"^{LABELS}:3: {cause}"):
        read_labels(LABELS)


def test_a_label_starts_its_own_line_and_keeps_any_text(project):
    project.write(LABELS, line())
    odd = label(note="三体\u2028two\r\nlines")
    append(LABELS, [odd])
    assert read_labels(LABELS) == [label(), odd]


def test_a_failed_write_leaves_the_file_as_it_was(project, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    append(LABELS, [label()])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="cannot write it: No space left"):
        append(LABELS, [label(day=2)])
    assert read_labels(LABELS) == [label()]


def test_processes_that_write_at_once_lose_nothing(project):
    script = """
import sys
from adk_edd.model.run import LABELS, Label
from adk_edd.checks.sign_off import append
for number in range(20):
    append(LABELS, [Label(str(number), sys.argv[1], "2026-01-01", "reject", note="x" * 20_000)])
"""
    environment = {**os.environ, "PYTHONPATH": str(REPO)}
    writers = [subprocess.Popen([sys.executable, "-c", script, name], env=environment) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len({(found.content, found.reviewer) for found in read_labels(LABELS)}) == 60


def test_a_sign_off_follows_the_content(project):
    content = project.eval(FINDER, SUITE, *RELEASE).expect(4).case()["content"]
    append(LABELS, [label(content)])
    renamed = project.eval(FINDER, SUITE.replace("human", "renamed"), *RELEASE).expect(0)
    assert renamed.check("sign_off")["reason"] == "approved by first"
    project.eval(FINDER, SUITE.replace("7", "8"), *RELEASE).expect(4)


def test_any_rejection_wins_but_only_at_release(project):
    content = project.eval(FINDER, SUITE, *RELEASE).case()["content"]
    append(Path("team.jsonl"), [label(content, "reject", note="raw JSON"), label(content, reviewer="second", day=2)])
    flags = ("--labels", "team.jsonl")
    project.eval(FINDER, SUITE, *RELEASE, *flags).expect(1, "rejected by first: raw JSON", "--labels team.jsonl")
    project.run("rescore", "latest", "suite.yaml", *RELEASE, *flags).expect(1, "rejected by first")
    project.run("rescore", "latest", "suite.yaml", *RELEASE).expect(4)
    assert project.eval(FINDER, SUITE, *flags).check("sign_off")["status"] == "skipped"


def test_a_broken_file_stops_a_release_before_any_model_call(project):
    project.write(LABELS, "{")
    project.eval(FINDER, SUITE, *RELEASE).expect(2, f"{LABELS}:1: the line is cut short")
    assert not project.requests
    assert not list(project.path.glob(".adk-edd/runs/*"))


def test_a_stored_run_takes_todays_labels_in_either_direction(project):
    content = project.eval(FINDER, SUITE, *RELEASE).case()["content"]
    append(LABELS, [label(content, "reject")])
    project.eval(FINDER, SUITE, *RELEASE, "--num-runs", "3", "--json", "run.json").expect(1)
    stored = find_run("run.json")
    for labels, status, code in [([label(content)], "pass", 0), ([], "pending", 4), (read_labels(LABELS), "fail", 1)]:
        run = with_labels(stored, labels)
        (case,) = run.full_cases()
        assert (run.exit_code, run.cases[0].status, case.status) == (code, status, status)
        assert run.cases[0].tally == case.tally == {("sign_off", status): 1, ("sign_off", "skipped"): 2}
        assert [attempt.checks[-1].status for attempt in case.runs] == [status, "skipped", "skipped"]
    assert next(stored.full_cases()).runs[0].status == "fail"


def test_a_label_neither_overrules_a_check_nor_signs_off_a_lower_tier(project):
    suite = """
    cases:
      - {id: human, tier: 3, input: Find Dune, checks: [{contains: Emma}]}
      - {id: lower, input: Is Dune in, checks: [{contains: Dune}]}
    """
    outcome = project.eval(FINDER, suite, *RELEASE)
    labels = [label(outcome.case("human")["content"]), label(outcome.case("lower")["content"], "reject")]
    run = with_labels(find_run(None), labels)
    assert {case.id: case.status for case in run.cases} == {"human": "fail", "lower": "pass"}


def test_the_api_reads_labels(project):
    from adk_edd import run_eval_suite
    from tests.support.scripted import Scripted

    project.write("team.jsonl", "not a label")
    with pytest.raises(InputError, match=r"team\.jsonl:1"):
        run_eval_suite("", [{"input": "Hi", "tier": 3}], model=Scripted("Hi"), stage="release", labels="team.jsonl")
