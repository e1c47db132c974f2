"""The workflow that `init` writes, with its steps run by bash as GitHub would run them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.project import REPO, Outcome

WORKFLOW = ".github/workflows/evals-shop.yml"
JUDGE = """
from tests.support.scripted import Scripted
judge = Scripted('{"c1": {"reason": "So.", "score": 5}}', model="judge")
"""
# It lists one earlier run, whose artifacts are the folders in $ARTIFACTS.
GH = """\
#!/bin/bash
if [ "$2" = list ]; then echo 1; else cp -r "$ARTIFACTS/$5" "$7"; fi
"""


def agent(*wrong):
    return f'root_agent = Agent(name="shop", model=Scripted(lambda r: "no" if user_text(r) in {wrong!r} else "yes"))'


@pytest.fixture
def job(project):
    project.run("init", project.agent(agent())).expect(0)
    workflow = yaml.safe_load(Path(WORKFLOW).read_text())
    for name, script in {"gh": GH, "adk-edd": f'#!/bin/sh\nexec "{sys.executable}" -m adk_edd "$@"\n'}.items():
        Path(project.write(f"bin/{name}", script)).chmod(0o755)

    def job(name, **variables):
        temporary = project.path / "temporary"
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.mkdir()
        for file in Path().glob("run*.json"):
            file.unlink()
        environment = {key: "" if "${{" in value else value for key, value in workflow["env"].items()}
        environment |= {"RUNNER_TEMP": str(temporary), "GITHUB_STEP_SUMMARY": str(temporary / "step.md")}
        environment |= {"PATH": f"{project.path}/bin:{os.environ['PATH']}", "PYTHONPATH": str(REPO)}
        environment |= {"ARTIFACTS": str(project.path / "artifacts"), "GITHUB_RUN_ID": "2"}
        outcome = Outcome(0, "", None)
        for step in workflow["jobs"][name]["steps"]:
            if outcome.exit_code and "!cancelled()" not in step.get("if", ""):
                continue
            if step.get("uses", "").startswith("actions/upload-artifact"):
                (folder := Path("artifacts", step["with"]["name"])).mkdir(parents=True, exist_ok=True)
                for file in filter(os.path.exists, step["with"]["path"].split()):
                    shutil.copy(file, folder)
            elif "run" in step and not step["run"].startswith("pip install"):
                command, own = ["bash", "-e", "-c", step["run"]], os.environ | environment | variables
                done = subprocess.run(command, env=own, capture_output=True, text=True, timeout=300)
                outcome.output += done.stdout + done.stderr
                outcome.exit_code = outcome.exit_code or done.returncode
        return outcome

    return job


def write_suite(project, ids, expectation):
    cases = "".join(f"  - {{id: {id}, input: {id}, {expectation}}}\n" for id in ids)
    project.write("evalsets/shop/starter.yaml", f"cases:\n{cases}")


def test_a_known_failure_is_let_through_and_a_new_one_is_not(project, job):
    write_suite(project, "abcdef", "checks: [{equals: 'yes'}], rubric: [tone]")
    project.write("judges.py", JUDGE)
    project.agent(agent("f"))
    job("baseline", JUDGE="judges:judge").expect(1, "There is no baseline")
    job("commit").expect(0, "Baseline met, no evidence")
    job("pr", JUDGE="judges:judge").expect(0, "Failed in the baseline too (1) f")
    project.agent(agent(*"abcdef"))
    job("commit").expect(1, "5 cases went from always passing to always failing")
    job("pr", JUDGE="judges:judge").expect(1, "5 cases went from always passing to always failing")
    assert Path("temporary/step.md").read_text().startswith("### Baseline not met")


def test_a_suite_of_only_rubrics_says_what_to_set(project, job):
    write_suite(project, "a", "tier: 2, rubric: [tone]")
    job("commit").expect(0, "::notice::No check ran")
    job("pr").expect(2, "::error::", "the repository variable ADK_EDD_JUDGE")


def test_a_pull_request_with_no_secret_is_not_green_and_says_why(project, job):
    project.agent('root_agent = Agent(name="shop", model="gemini-3.5-flash")')
    job("pr").expect(2, "::error::", "A pull request from a fork gets no secret")


def test_a_release_waits_for_its_review(project, job):
    write_suite(project, "a", "tier: 3")
    job("release").expect(4, "adk-edd review")
    project.run("report", "artifacts/release-run/run.json").expect(4)
