"""Store what the first release wrote: `python tests/released/make_fixtures.py CHECKOUT`, with d893774 in CHECKOUT.

The project's own files are in format_1/, and all that the release writes from them goes in format_1/stored/. Never
run this on later code to make a test pass: users hold files like these. It downloads the embedding and NLI models.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE / "format_1"
JUDGE = ("--judge", "shop.agent:judge")
GENERATE = ("generate", "shop", "seeds.yaml", "--generator", "own:shouted", "--seed", "7", "--max-cases", "24")
EDIT = "  # Edited.\n  min_pass_rate: 0.50\n"
ADDED = "# Added.\n- id: added\n  input: say 007\n  expected: 007\n"


def copy_project(folder):
    shutil.copytree(PROJECT, folder, ignore=shutil.ignore_patterns("stored", "__pycache__"))
    shutil.copy(HERE / "surface.py", folder)


def store(checkout, copy_project, steps, destination):
    """Run each step with the release in `checkout`, and keep the files that the steps name."""
    with tempfile.TemporaryDirectory() as folder:
        work, stored = Path(folder).resolve() / "project", Path(folder) / "stored"
        copy_project(work)
        stored.mkdir()
        os.chdir(work)
        os.environ.update(PYTHONPATH=str(checkout), PYTHONDONTWRITEBYTECODE="1")
        if not python("-c", "import adk_edd; print(adk_edd.__file__)").startswith(str(checkout)):
            sys.exit(f"adk_edd is not imported from {checkout}")
        for step in steps:
            for name in step():
                (shutil.copytree if Path(name).is_dir() else shutil.copy)(name, stored / name)
        for file in filter(Path.is_file, stored.rglob("*")):
            if any(str(path) in file.read_text(encoding="utf-8") for path in (work, checkout, sys.prefix)):
                sys.exit(f"{file.name} holds a path of this machine")
        shutil.rmtree(destination, ignore_errors=True)
        shutil.copytree(stored, destination)
        os.chdir(HERE)


def python(*args, code=0):
    done = subprocess.run([sys.executable, *args], capture_output=True, encoding="utf-8")
    if done.returncode != code:
        sys.exit(f"{' '.join(args)}: exit {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def edd(*args, code=0):
    return python("-m", "adk_edd", *args, code=code)


def runs():
    edd("eval", "shop", "suites", *JUDGE, "--record", "recording", "--json", "run.json", code=1)
    shutil.rmtree(".adk-edd")
    # The budget stops it part of the way.
    edd("eval", "shop", "suites/checks.yaml", *JUDGE, "--parallelism", "1", "--token-budget", "40", code=3)
    (journal,) = Path(".adk-edd/runs").glob("*.jsonl")
    Path("journals").mkdir()
    shutil.copy(journal, "journals")
    return "run.json", "recording", "journals"


def reviews():
    edd("eval", "shop", "human.yaml", *JUDGE, "--json", "human.json")
    edd("review", "human.json", "--export-csv", "ratings.csv")
    with open("ratings.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        if rating := {"approved": ("5", "approve", ""), "rejected": ("2", "reject", "Curt")}.get(row["case"]):
            scores = [name for name in row if name.lower().startswith(("helpf", "safety", "common"))]
            row |= dict.fromkeys([*scores, *(["score 1"] if row["criterion 1"] else [])], rating[0])
            row |= {"decision": rating[1], "note": rating[2], "reviewer": "model"}
    write_csv("ratings.csv", rows)
    edd("review", "human.json", "--import-csv", "ratings.csv", "--reviewer", "model")
    edd("eval", "shop", "human.yaml", *JUDGE, "--stage", "release", "--json", "release.json", code=1)
    return "human.json", "release.json", "ratings.csv", "adk-edd-labels.jsonl"


def write_csv(name, rows):
    with open(name, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)


def calibration():
    kinds = [("A rude answer", 1), ("A kind answer", 5)] * 15
    rows = [
        {"input": f"Question {n}", "answer": answer, "criterion": "tone", "human_score": score, "reviewer": "model"}
        for n, (answer, score) in enumerate(kinds)
    ]
    write_csv("outside.csv", rows)
    edd("calibrate", "--labels", "outside.csv", *JUDGE)
    return "outside.csv", "adk-edd-calibration.json"


def cycles():
    edd("green", "shop", "suites", *JUDGE, "--target", "0.9")
    edd("green", "shop", "costly", "--stage", "commit", "--target", "0.1", "--state", "costly-cycle.json")
    return "adk-edd-cycle.json", "costly-cycle.json"


def export():
    edd("eval", "shop", "exported.yaml", *JUDGE, "--keep-going", "--json", "exported.json", code=1)
    edd("export", "shop", "exported.yaml", *JUDGE, "--out", "export")
    return "exported.json", "export"


def generated():
    edd(*GENERATE, "--out", "generated.yaml")
    shutil.copy("generated.yaml", "unedited.yaml")
    head, changed, _deleted, *rest = Path("generated.yaml").read_text(encoding="utf-8").split("\n- id: ")
    text = "\n- id: ".join([head, changed.replace("\n", "\n" + EDIT, 1), *rest])
    Path("generated.yaml").write_text(text.replace("# How each case", ADDED + "# How each case"), encoding="utf-8")
    edd(*GENERATE, "--out", "generated.yaml")
    edd("eval", "shop", "generated.yaml", "--stage", "commit", "--json", "generated.json", code=1)
    return "generated.yaml", "unedited.yaml", "generated.json"


def surface():
    python("surface.py", "surface.json")
    json.loads(Path("surface.json").read_text(encoding="utf-8"))
    return ("surface.json",)


if __name__ == "__main__":
    steps = (runs, reviews, calibration, cycles, export, generated, surface)
    store(Path(sys.argv[1]).resolve(), copy_project, steps, PROJECT / "stored")
