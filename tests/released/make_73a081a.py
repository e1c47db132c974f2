"""Store one of each kind of file with 73a081a: `python -m tests.released.make_73a081a CHECKOUT`.

The user's files are in 73a081a/, and the agent is the one in format_1/. What the release writes from them goes in
73a081a/stored/. Never run this on later code to make a test pass, because users hold files like these.
"""

import shutil
import sys
from pathlib import Path

from tests.released.make_fixtures import HERE, JUDGE, calibration, edd, reviews, store
from tests.released.make_fixtures import PROJECT as FIRST_PROJECT

PROJECT = HERE / "73a081a"
SCORE = ("score", "sessions.jsonl", "--suite", "policy.yaml", *JUDGE)
MATRIX = ("matrix", "shop", "mocked.yaml", *JUDGE, "--prompt", "prompts/long.txt", "--prompt", "prompts/short.txt")


def copy_project(folder):
    """Copy the user's files, without what the release stored."""
    skipped = shutil.ignore_patterns("stored", "__pycache__")
    shutil.copytree(PROJECT, folder, dirs_exist_ok=True, ignore=skipped)
    shutil.copytree(FIRST_PROJECT / "shop", folder / "shop", ignore=skipped)
    shutil.copy(FIRST_PROJECT / "human.yaml", folder)


def move_journals(name):
    shutil.move(".adk-edd/runs", name)
    shutil.rmtree(".adk-edd")
    return name


def recorded_run():
    edd("eval", "shop", "store.yaml", *JUDGE, "--record", "recording", "--json", "run.json", code=1)
    return "run.json", "recording", move_journals("eval_journals")


def scored_run():
    edd(*SCORE, "--json", "scored.json", code=1)
    return "scored.json", move_journals("score_journals")


def matrix():
    edd(*MATRIX, "--yes", "--record", "matrix_recording", "--json", "matrix.json")
    return "matrix.json", "matrix_recording", move_journals("matrix_journals")


def export():
    edd("eval", "shop", "mocked.yaml", *JUDGE, "--json", "mocked.json", code=1)
    edd("export", "shop", "mocked.yaml", *JUDGE, "--out", "export")
    return "mocked.json", "export"


def cycle():
    edd("green", "shop", "mocked.yaml", *JUDGE, "--target", "0.6")
    return ("adk-edd-cycle.json",)


def generated_suite():
    edd("generate", "shop", "mocked.yaml", "--seed", "7", "--max-cases", "12", "--out", "generated.yaml")
    return ("generated.yaml",)


if __name__ == "__main__":
    steps = (recorded_run, scored_run, matrix, export, cycle, generated_suite, reviews, calibration)
    store(Path(sys.argv[1]).resolve(), copy_project, steps, PROJECT / "stored")
