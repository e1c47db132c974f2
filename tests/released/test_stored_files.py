"""What the first release stored opens whole and means the same. Only the command line is used."""

import json
import os
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from tests.released.make_fixtures import ADDED, EDIT, GENERATE, JUDGE, PROJECT

LABELS = Path("adk-edd-labels.jsonl")
SIGNED = {"approved": "pass", "rejected": "fail", "waiting": "pending"}


def stored(name):
    return json.loads((PROJECT / "stored" / name).read_text(encoding="utf-8"))


def verdicts(run):
    def of(attempt):
        checks = [check | {"score": None} if check["name"] == "max_seconds" else check for check in attempt["checks"]]
        return [[check[key] for key in ("name", "turn", "status", "score", "threshold")] for check in checks]

    return {(c["suite"], c["id"]): (c["tier"], c["category"], c["status"], *map(of, c["runs"])) for c in run["cases"]}


def lost(old, new, path=""):
    """The places where `new` lacks or changes something of `old`. It may have further keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [place for key in old for place in lost(old[key], new.get(key, ...), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for index, item in enumerate(old) for place in lost(item, new[index], f"{path}[{index}]")]
    return [] if old == new else [f"{path}: {old!r} became {new!r}"]


def calibrated(days_ago):
    """Date the stored calibration from today, so that these tests do not go stale with it."""
    file, day = Path("adk-edd-calibration.json"), datetime.now(UTC).date() - timedelta(days=days_ago)
    file.write_text(re.sub(r"\d{4}-\d\d-\d\d", day.isoformat(), file.read_text()))


def test_the_json_file_opens_whole(released):
    outcome = released.run("report", "run.json", "--json", "again.json").expect(1)
    assert lost(stored("run.json")["cases"], outcome.json["cases"]) == []


def test_no_case_counts_as_edited_against_the_old_baseline(released):
    outcome = released.run("eval", "shop", "suites", *JUDGE, "--baseline", "run.json").expect(0)
    assert verdicts(outcome.json) == verdicts(stored("run.json"))
    assert "edited" not in outcome.output.lower(), outcome
    assert "changed judge" not in outcome.output, outcome


def test_a_real_edit_counts_against_the_old_baseline(released):
    suite = Path("suites/checks.yaml")
    suite.write_text(suite.read_text().replace("max_tool_calls: 0", "max_tool_calls: 9"))
    released.run("eval", "shop", suite, *JUDGE, "--baseline", "run.json").expect(
        1, "Edited, so left out of the test (1)"
    )


def test_no_stimulus_differs_under_rescore(released):
    outcome = released.run("rescore", "run.json", "suites", *JUDGE, "--keep-going", "--json", "new.json").expect(1)
    assert verdicts(outcome.json) == verdicts(stored("run.json"))


def test_a_real_change_of_stimulus_is_seen(released):
    suite = Path("suites/keys.yaml")
    suite.write_text(suite.read_text(encoding="utf-8").replace("member: no", "member: yes"), encoding="utf-8")
    released.run("rescore", "run.json", f"{suite}:conversation", *JUDGE).expect(3, "changed after the run")


def test_the_recording_replays_with_no_model_judge_or_tool(released):
    agent = Path("shop/agent.py")
    source, bodies = re.subn(r"(?m)^( +)(yield reply|return \{)", r"\1raise OSError\n\1\2", agent.read_text())
    assert bodies == 6
    agent.write_text(source)
    outcome = released.run("eval", "shop", "suites", "--replay", "recording", "--keep-going").expect(1)
    now, then = verdicts(outcome.json), verdicts(stored("run.json"))
    # In this case a list of words passed "Sorry, the search failed.", so no judge's verdict on it was recorded.
    (*_, status, checks), (*_, old_checks) = now.pop(("checks", "conduct")), then.pop(("checks", "conduct"))
    assert now == then
    assert status == "error"
    assert [check for check in checks if check not in old_checks] == [["no_false_success", 0, "error", None, None]] * 2
    assert "Record it again" in outcome.attempt("conduct")["checks"][-1]["reason"]


@pytest.fixture
def journal(released):
    """The id of the unfinished run."""
    shutil.copytree("journals", ".adk-edd/runs")
    (file,) = Path("journals").iterdir()
    return file.stem


def test_the_journal_opens(released, journal):
    found = verdicts(released.run("report", journal, "--json", "part.json").expect(3, "did not finish").json)
    assert found and found.items() <= verdicts(stored("run.json")).items()


def test_the_journal_resumes(released, journal):
    # This journal lists no imports, so no Python file may be newer than it. A checkout dates them all today.
    for file in Path().rglob("*.py"):
        os.utime(file, (1e9, 1e9))
    before = released.run("report", journal, "--json", "part.json").json["cases"]
    outcome = released.run("eval", "shop", "suites/checks.yaml", *JUDGE, "--resume").expect(1)
    assert outcome.json["run_id"] == journal
    assert verdicts(outcome.json) == {key: v for key, v in verdicts(stored("run.json")).items() if key[0] == "checks"}
    assert lost(before, outcome.json["cases"][: len(before)]) == []  # down to their times, so they did not run again


@pytest.mark.parametrize(
    "command",
    [
        ("eval", "shop", "human.yaml", *JUDGE, "--stage", "release"),
        ("rescore", "human.json", "human.yaml", *JUDGE, "--stage", "release"),
        ("report", "release.json"),
    ],
    ids=lambda command: command[0],
)
def test_no_sign_off_is_lost(released, command):
    assert released.run(*command, "--json", "new.json").expect(1).statuses == SIGNED


@pytest.mark.parametrize("run", ["human.json", "new.json"])
def test_the_old_csv_imports(released, run):
    def ratings():
        labels = map(json.loads, LABELS.read_text().splitlines())
        return [[label[key] for key in ("reviewer", "decision", "scores", "note")] for label in labels]

    old = ratings()
    LABELS.unlink()
    released.run("eval", "shop", "human.yaml", *JUDGE, "--json", "new.json").expect(0)
    released.run("review", run, "--import-csv", "ratings.csv", "--reviewer", "model").expect(0, "Added 2 labels")
    assert ratings() == old
    assert released.run("eval", "shop", "human.yaml", *JUDGE, "--stage", "release").statuses == SIGNED


def test_the_old_csv_adds_nothing_to_the_labels_that_came_from_it(released):
    before = LABELS.read_bytes()
    released.run("review", "human.json", "--import-csv", "ratings.csv", "--reviewer", "model").expect(0)
    assert LABELS.read_bytes() == before


@pytest.mark.parametrize(("days_ago", "exit_code", "text"), [(1, 0, "kappa 1.00 on 30 labels"), (100, 3, "stale")])
def test_the_calibration_is_trusted_while_it_is_fresh(released, days_ago, exit_code, text):
    calibrated(days_ago)
    released.run("eval", "shop", "human.yaml:approved", *JUDGE, "--stage", "release").expect(exit_code, text)


def test_the_outside_labels_give_the_same_calibration(released):
    Path("adk-edd-calibration.json").unlink()
    released.run("calibrate", "--labels", "outside.csv", *JUDGE).expect(0, "Trusted.")
    changes = lost(stored("adk-edd-calibration.json"), json.loads(Path("adk-edd-calibration.json").read_text()))
    assert [change for change in changes if ".day:" not in change] == []


def test_refactor_knows_the_old_green(released):
    released.run("refactor", "shop", "suites", *JUDGE).expect(0)


def test_refactor_sees_what_broke_since_the_old_green(released):
    agent = Path("shop/agent.py")
    agent.write_text(agent.read_text().replace('"Done."', '"Finished."'))
    released.run("refactor", "shop", "suites", *JUDGE).expect(1, "long_criteria")


@pytest.mark.parametrize(("suites", "state"), [("suites", "adk-edd-cycle.json"), ("costly", "costly-cycle.json")])
def test_red_takes_no_old_case_for_new(released, suites, state):
    """`red` runs only what is new or edited, so the checks in `costly` need none of their models here."""
    new = released.write("new.yaml", "- {id: new, input: say no, checks: [{equals: yes}]}")
    outcome = released.run("red", "shop", suites, new, "--state", state, "--new", "--json", "red.json").expect(0)
    assert outcome.statuses == {"new": "fail"}


def exported_sets():
    return sorted(Path("export").glob("*/*.evalset.json"))


def test_the_export_reads_back(released):
    outcome = released.run("eval", "shop", *exported_sets(), *JUDGE, "--baseline", "exported.json").expect(0)
    assert verdicts(outcome.json) == verdicts(stored("exported.json"))
    assert "edited" not in outcome.output.lower(), outcome


def test_the_export_runs_under_the_stock_adk_eval(released, stock_adk):
    outputs = [
        stock_adk("eval", "export/shop_edd", file, "--config_file_path", file.with_name("test_config.json"))
        for file in exported_sets()
    ]
    results = [json.loads(file.read_text()) for file in Path("export").rglob("*.evalset_result.json")]
    found = {case["eval_id"]: case["final_eval_status"] for result in results for case in result["eval_case_results"]}
    assert found == {"mocked": 1, "first_call": 1, "fails": 2}, outputs  # ADK's PASSED and FAILED


def test_generating_again_keeps_the_edits(released):
    before = Path("generated.yaml").read_text(encoding="utf-8")
    assert EDIT in before and ADDED in before
    released.run(*GENERATE, "--out", "generated.yaml").expect(0, "Kept 2 cases", "left out 1")
    after = Path("generated.yaml").read_text(encoding="utf-8")
    assert EDIT in after and ADDED in after
    (removed,) = ids_in("unedited.yaml") - {case["id"] for case in yaml.safe_load(before)["cases"]}
    released.run(*GENERATE[:-2], "--all", "--out", "generated.yaml").expect(0, "Kept 2 cases", "left out 1")
    released.run(*GENERATE[:-2], "--all", "--out", "fresh.yaml").expect(0)
    assert removed in ids_in("fresh.yaml") - ids_in("generated.yaml")


def ids_in(name):
    return {case["id"] for case in yaml.safe_load(Path(name).read_bytes())["cases"]}


@pytest.mark.parametrize("command", [("eval", "shop"), ("rescore", "generated.json")], ids=lambda command: command[0])
def test_the_generated_suite_means_the_same(released, command):
    flags = ("--stage", "commit", "--baseline", "generated.json", "--json", "new.json")
    outcome = released.run(*command, "generated.yaml", *flags).expect(3)  # the release could not judge one case either
    assert verdicts(outcome.json) == verdicts(stored("generated.json"))
    assert "edited" not in outcome.output.lower(), outcome
