"""One of each kind of file, as 73a081a stored it, opens whole and means the same."""

import json
import shutil
from pathlib import Path

import pytest

from tests.released.make_73a081a import MATRIX, PROJECT, SCORE, copy_project
from tests.released.make_fixtures import JUDGE
from tests.released.test_stored_files import SIGNED, calibrated, lost, verdicts


@pytest.fixture
def released(project):
    copy_project(project.path)
    shutil.copytree(PROJECT / "stored", project.path, dirs_exist_ok=True)
    return project


def stored(name):
    return json.loads((PROJECT / "stored" / name).read_text(encoding="utf-8"))


def restore_journals(folder):
    shutil.copytree(folder, ".adk-edd/runs")
    return sorted(file.stem for file in Path(folder).iterdir())


@pytest.mark.parametrize("name", ["mocked.json", "scored.json"])
def test_a_json_file_opens_whole(released, name):
    outcome = released.run("report", name, "--json", "again.json").expect(1)
    assert lost(stored(name)["cases"], outcome.json["cases"]) == []


@pytest.mark.parametrize(("folder", "name"), [("eval_journals", "run.json"), ("score_journals", "scored.json")])
def test_a_journal_opens_with_its_verdicts(released, folder, name):
    [run_id] = restore_journals(folder)
    outcome = released.run("report", run_id, "--json", "again.json").expect(1)
    assert verdicts(outcome.json) == verdicts(stored(name))


def test_the_suite_is_unedited_and_rescores_alike(released):
    flags = (*JUDGE, "--baseline", "run.json", "--json", "new.json")
    outcome = released.run("rescore", "run.json", "store.yaml", *flags).expect(0)
    assert verdicts(outcome.json) == verdicts(stored("run.json"))
    assert "edited" not in outcome.output.lower(), outcome


def test_the_recording_replays_its_judge_and_its_real_write(released):
    agent = Path("shop/agent.py")
    agent.write_text(agent.read_text().replace('    tool_context.state["ordered"] = title', "    raise OSError"))
    outcome = released.run("eval", "shop", "store.yaml", "--replay", "recording").expect(1)
    assert verdicts(outcome.json) == verdicts(stored("run.json"))
    assert outcome.calls("orders")[1]["body"] == "recorded"


def test_scoring_again_meets_the_scored_baseline(released):
    outcome = released.run(*SCORE, "--json", "new.json").expect(1)
    assert verdicts(outcome.json) == verdicts(stored("scored.json"))
    assert "edited" not in released.run("compare", "scored.json", "new.json").expect(0).output.lower()


def test_the_runs_of_the_matrix_open_and_compare(released):
    run_ids = restore_journals("matrix_journals")
    assert run_ids == sorted(variant["run_id"] for variant in stored("matrix.json")["variants"])
    for run_id in run_ids:
        outcome = released.run("report", run_id, "--json", "variant.json").expect(1)
        assert outcome.statuses == {"orders": "pass", "only_looks": "pass", "orders_unasked": "fail"}
    released.run("compare", *run_ids).expect(0, "No evidence")


def test_the_matrix_replays(released):
    def figures(matrix):
        return [[variant[key] for key in ("prompt", "pass_rate", "verdict")] for variant in matrix["variants"]]

    outcome = released.run(*MATRIX, "--yes", "--replay", "matrix_recording", "--json", "new.json").expect(0)
    assert figures(outcome.json) == figures(stored("matrix.json"))


def test_the_export_reads_back(released):
    sets = sorted(Path("export").glob("*/*.evalset.json"))
    outcome = released.run("eval", "shop", *sets, *JUDGE, "--baseline", "mocked.json").expect(0)
    assert verdicts(outcome.json) == verdicts(stored("mocked.json"))
    assert "edited" not in outcome.output.lower(), outcome


def test_the_generated_suite_loads_whole(released):
    written = Path("generated.yaml").read_text(encoding="utf-8").count("\n- id: ")
    outcome = released.run("eval", "shop", "generated.yaml", "--stage", "commit", "--keep-going")
    assert len(outcome.statuses) == written == 12
    assert "error" not in outcome.statuses.values(), outcome


def test_the_labels_still_sign_off(released):
    assert released.run("eval", "shop", "human.yaml", *JUDGE, "--stage", "release").expect(1).statuses == SIGNED


def test_the_calibration_is_still_trusted(released):
    calibrated(days_ago=1)
    released.run("eval", "shop", "human.yaml:approved", *JUDGE, "--stage", "release").expect(0, "kappa 1.00")


def test_refactor_knows_the_green_and_sees_a_loss(released):
    released.run("refactor", "shop", "mocked.yaml", *JUDGE).expect(0)
    agent = Path("shop/agent.py")
    agent.write_text(agent.read_text().replace("(find|order|refund)", "(find)"))
    released.run("refactor", "shop", "mocked.yaml", *JUDGE).expect(1, "orders")
