"""What holds for every command: its inputs are kept, its exit code is its own, and its options are as meant."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from adk_edd.cli import main
from tests.support.project import REPO

AGENT = """
from pathlib import Path

def find() -> str:
    print("Looking.", flush=True)
    return "Found"

prompt = Path(__file__).with_name("prompt.md").read_text()
root_agent = Agent(name="shop", instruction=prompt, model=Scripted(call("find"), echo), tools=[find])
"""
EVAL = ("eval", "shop", "suite.yaml")


@pytest.fixture
def shop(project):
    project.agent(AGENT)
    project.write("shop/prompt.md", "Find it.")
    project.write("suite.yaml", "[{id: a, input: Hi, files: [menu.txt], checks: [{contains: Found}]}]")
    project.write("menu.txt", "Soup")
    return project


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and ".adk" not in str(path)}


def test_no_output_lands_on_an_input(shop):
    run_id = shop.run(*EVAL, "--json", "run.json", "--record", "tape").expect(0).json["run_id"]
    shop.run(*EVAL, "--json", "other.json").expect(0)
    shop.run("export", "shop", "suite.yaml", "--out", "exported").expect(0)
    for name in ("mine.jsonl", "p.txt", "attacks.yaml"):
        shop.write(name, "")
    shop.write("test_config.json", {"criteria": {}})
    Path("soft.json").symlink_to("run.json")
    os.link("run.json", "hard.json")
    before = files()
    for command in [
        "report run.json --html run.json",
        "report run.json --json ./shop/../run.json",
        "report soft.json --markdown run.json",
        "report run.json --junit hard.json",
        f"report --json .adk-edd/runs/{run_id}.jsonl",
        "report --json adk-edd-labels.jsonl",
        "report --labels mine.jsonl --json mine.jsonl",
        "report --json adk-edd-calibration.json",
        "report other.json --baseline run.json --json run.json",
        "report --json same --html same",
        "merge other.json run.json --json run.json",
        "compare run.json other.json --json soft.json",
        "rescore run.json suite.yaml --json run.json",
        "calibrate run.json --json run.json",
        "calibrate --labels mine.jsonl --json mine.jsonl",
        "review run.json --export-csv adk-edd-labels.jsonl",
        "check suite.yaml --json menu.txt",
        "check suite.yaml --json test_config.json",
        "generate shop --attacks attacks.yaml --out attacks.yaml",
        "export shop exported --out exported",
        "green shop suite.yaml --json adk-edd-cycle.json",
        "green shop suite.yaml --state s.json --html s.json",
        "green shop suite.yaml --state adk-edd-labels.jsonl",
        "eval shop suite.yaml --prompt shop=p.txt --html p.txt",
        "eval shop suite.yaml --replay tape --html tape/recording.json",
        "eval shop suite.yaml --record tape --html tape/suite/a.1.json",
        "eval shop suite.yaml --html shop/agent.py",
        "eval shop suite.yaml --markdown shop/prompt.md",
        "eval shop suite.yaml --html pyproject.toml",
    ]:
        result = CliRunner().invoke(main, command.split())
        shop.forget_modules()
        assert (result.exit_code, "would overwrite it" in result.output) == (2, True), f"{command}\n{result.output}"
        assert files() == before, command


def test_earlier_results_may_be_replaced_anywhere(shop):
    for _ in range(2):
        flags = ("--html", "shop/report.html", "--junit", os.devnull, "--markdown", os.devnull, "--record", "tape")
        shop.run(*EVAL, "--json", "tape/run.json", *flags).expect(0)
        shop.run("export", "shop", "suite.yaml", "--out", "exported").expect(0)


def unheard(*args, close=False):
    """The exit code of a command whose stdout and stderr nobody reads, or which has none."""
    reading, writing = os.pipe()
    os.close(reading)
    command = [*(["sh", "-c", '"$@" >&- 2>&-', "sh"] if close else []), sys.executable, "-m", "adk_edd", *args]
    with open(writing, "wb") as pipe:
        return subprocess.call(command, stdout=pipe, stderr=pipe, env=os.environ | {"PYTHONPATH": str(REPO)})


@pytest.mark.parametrize("close", [False, True])
def test_a_closed_output_changes_no_exit_code_and_loses_no_file(shop, close):
    assert unheard(*EVAL, "--json", "run.json", close=close) == 0
    assert json.loads(Path("run.json").read_text())["exit_code"] == 0
    assert unheard("report", "--json", "/dev/fd/1", "--html", "page.html", close=close) == 0
    assert Path("page.html").exists()
    commands = [["schema"], ["--help"], ["check", "absent.yaml"], ["check", "--absent"]]
    assert [unheard(*command, close=close) for command in commands] == [0, 0, 2, 2]


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--stage pr --stage=commit", "--stage is given 2 times: only the last counts"),
        ("--num_runs 1 --num-runs 1", "--num_runs is given 2 times"),
        ("--judge-cache --no-judge-cache", "--judge-cache/--no-judge-cache is given 2 times"),
        ("--tier 1 --tier 2 --keep-going --keep-going", None),
    ],
)
def test_an_option_that_displaces_itself_warns(shop, flags, warning):
    outcome = shop.run(*EVAL, *flags.split()).expect(0)
    assert warning in outcome.output if warning else "warning" not in outcome.output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("num_runs = [\n  1,\n]", "must be a whole number, not a list"),
        ("  num_runs = 1.5", "must be a whole number, not 1.5"),
        ("num_runs = true", "must be a whole number, not true"),
        ('"num_runs" = "many"', "'many' is not a valid integer"),
        ("num_runs = 0", "0 is not in the range"),
        ("timeout = nan", "must be a number"),
        ("timeout = 2026-01-01", "must be a number"),
        ("model = {name = 'x'}", "must be text in quotes, not a table"),
        ("junit = 5", "must be text in quotes"),
        ("tier = [[1]]", "must be a whole number"),
        ("stage = 'soon'", "'soon' is not one of"),
        ("keep_going = [true]", "must be true or false"),
        ("check = 1", "must be a mapping"),
        ("check.agent = 1", "must be text in quotes"),
        ("max-model-calls = 9", "is given twice"),
    ],
)
def test_a_wrong_default_is_refused_at_its_line(shop, line, message):
    shop.write("pyproject.toml", f"[tool.other]\nnum_runs = 1\n[tool.adk-edd]\nmax_model_calls = 9\n{line}\n")
    shop.run("check", "suite.yaml").expect(2, "pyproject.toml:5: ", message)


def test_sound_defaults_of_every_type(shop):
    table = "num_runs = '2'\ntimeout = 30\ntier = 2\ncategory = ['happy_path']\nkeep_going = true\nprice = '1/2'"
    shop.write("pyproject.toml", f"[tool.adk-edd]\n{table}")
    assert len(shop.run(*EVAL).expect(0).case()["runs"]) == 2
    shop.write("pyproject.toml", "[tool]\nadk-edd = 1")
    shop.run(*EVAL).expect(2, "pyproject.toml:2: 'adk-edd' must be a mapping")
