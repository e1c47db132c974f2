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
            elif "run" in step and not step["name"].startswith("Install"):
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
    write_suite(project, "a", "checks: [{equals: 'yes'}]")
    project.agent('root_agent = Agent(name="shop", model="gemini-3.5-flash")')
    job("pr").expect(2, "::error::", "A pull request from a fork gets no secret")


def test_a_release_waits_for_its_review(project, job):
    write_suite(project, "a", "tier: 3")
    job("release").expect(4, "adk-edd review")
    project.run("report", "artifacts/release-run/run.json").expect(4)


OURS = "adk-edd @ git+https://git.example/adk-edd"
PROJECT = '[project]\nname = "shop"\nversion = "1"\n'
PACKAGE = PROJECT + '[build-system]\nrequires = ["hatchling"]\n'
ON_VERTEX = "GOOGLE_GENAI_USE_ENTERPRISE=True\nGOOGLE_CLOUD_LOCATION=europe-west4\n"
LAYOUTS = {
    "requirements": ({"requirements.txt": OURS}, "pip install -r requirements.txt"),
    "uv": ({"pyproject.toml": PROJECT, "uv.lock": ""}, "uv sync --locked\n"),
    "uv with no lock": ({"pyproject.toml": PROJECT + "[tool.uv]\npackage = false"}, "uv sync\n"),
    "uv with a group": (
        {"pyproject.toml": f'{PROJECT}[dependency-groups]\nevals = ["{OURS}"]', "uv.lock": "", "requirements.txt": ""},
        "uv sync --locked --group evals\n",
    ),
    "uv workspace": ({"shop/pyproject.toml": PROJECT, "uv.lock": ""}, "cd ./shop\nuv sync --locked\n"),
    "poetry": ({"pyproject.toml": PROJECT, "poetry.lock": ""}, "poetry install"),
    "package": ({"pyproject.toml": PACKAGE}, "uv pip install --system -r pyproject.toml .\n"),
    "not a package": (
        {"pyproject.toml": f'{PROJECT}[project.optional-dependencies]\neval = ["{OURS}"]'},
        "uv pip install --system -r pyproject.toml --extra eval\n",
    ),
    "by name, on Vertex": ({"requirements.txt": "adk-edd>=0.1", ".env.example": ON_VERTEX}, "pip install -r"),
}


def written(project, files, *source):
    for name, text in files.items():
        project.write(name, text)
    project.run("init", project.agent(*source, agent())).expect(0)
    return yaml.safe_load(Path(WORKFLOW).read_text())


def step_named(workflow, start):
    return next((step for step in workflow["jobs"]["pr"]["steps"] if step.get("name", "").startswith(start)), None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_installs_as_the_project_does(project, layout):
    files, command = LAYOUTS[layout]
    workflow = written(project, files)
    assert command in step_named(workflow, "Install")["run"]
    assert ("setup-uv" in str(workflow)) is ("uv " in command)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_actionlint_finds_no_fault(project, layout):
    written(project, LAYOUTS[layout][0])
    project.execute("actionlint", WORKFLOW).expect(0)


def test_a_uv_project_that_is_no_package_gets_its_commands_on_the_path(project):
    uv = Path(sys.executable).with_name("uv")
    if not uv.exists():
        pytest.skip("needs uv")
    os.environ.update(UV_OFFLINE="1", UV_PYTHON=sys.executable, GITHUB_PATH=str(project.path / "path.txt"))
    os.environ["PATH"] = f"{uv.parent}{os.pathsep}{os.environ['PATH']}"
    project.write("pyproject.toml", PROJECT)
    project.execute("uv", "lock").expect(0)
    project.execute("bash", "-e", "-c", step_named(written(project, {}), "Install")["run"]).expect(0)
    assert Path("path.txt").read_text() == f"{project.path}/.venv/bin\n"


@pytest.mark.parametrize(
    ("name", "text"), [("requirements.txt", "{}"), ("pyproject.toml", PROJECT + 'dependencies = ["{}"]')]
)
def test_it_never_fetches_whatever_is_published_under_our_name(project, name, text):
    guard = step_named(written(project, {name: text.format("adk-edd")}), "Refuse")["run"]
    project.execute("bash", "-e", "-c", guard).expect(1, "not by its name alone")
    project.write(name, text.format(OURS))
    project.execute("bash", "-e", "-c", guard).expect(0)


@pytest.mark.parametrize(
    ("files", "source", "switch"),
    [
        ({"shop/.env": ON_VERTEX}, "", "GOOGLE_GENAI_USE_ENTERPRISE"),
        ({}, 'import os\nos.environ["GOOGLE_GENAI_USE_VERTEXAI"] = "True"', "GOOGLE_GENAI_USE_VERTEXAI"),
    ],
)
def test_a_project_on_vertex_logs_in(project, files, source, switch):
    workflow = written(project, files, source)
    assert (workflow["permissions"]["id-token"], workflow["env"][switch]) == ("write", "true")
    assert workflow["env"]["GOOGLE_CLOUD_LOCATION"] == ("europe-west4" if files else "global")
    for job in workflow["jobs"].values():
        steps = [step.get("name") for step in job["steps"]]
        assert steps.index("Log in to Vertex AI") < steps.index("Evaluate")


def test_any_other_project_gets_no_right_to_log_in(project):
    workflow = written(project, {})
    assert "id-token" not in workflow["permissions"] and step_named(workflow, "Log in") is None
