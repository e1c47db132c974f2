"""Checks from a second package, built and installed as any other."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from adk_edd.checks import registry
from adk_edd.model.trace import Gap
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.judging import verdict

AGENT = 'root_agent = Agent(name="shop", model=Scripted("one two three"))'
CHECKS = """
from typing import Any

from pydantic import BaseModel, Field

from adk_edd import Check, Scope, Trace, Verdict


class MaxWords(Check):
    name = "max_words"
    reads_answer = True
    value: int = Field(ge=1)
    ignoring: list[str] = []

    async def judge(self, scope: Scope) -> Verdict:
        assert isinstance(scope.trace, Trace)
        words = [word for word in scope.answer.split() if word not in self.ignoring]
        return self.scored(float(len(words) <= self.value), 1.0, f"{len(words)} words")


class Pair(BaseModel):
    text: str
    data: Any


class Typed(Check):
    name = "typed"
    value: list[Pair]

    async def judge(self, scope):
        return self.scored(float(self.value == [Pair(text="7", data=7)]), 1.0, repr(self.value))


class NoCalls(Check):
    name = "no_calls"

    async def judge(self, scope):
        return self.scored(float(not scope.calls), 1.0, "a tool was called")


class Odd(Check):
    name = "odd"
    value: str

    async def prepare(self, case, services):
        if self.value.startswith("before:"):
            exec(self.value.removeprefix("before:"))

    async def judge(self, scope):
        if self.value == "cancel":
            raise __import__("asyncio").CancelledError
        return eval(self.value)


class Late(NoCalls):
    name, stage = "late", "PR"
"""
SOUND = {"max_words": "wordy:MaxWords", "typed": "wordy:Typed", "no_calls": "wordy:NoCalls", "odd": "wordy:Odd"}
FAULTY = {
    "missing": "faulty:Missing",
    "not_a_check": "json:loads",
    "late": "wordy:Late",
    "misnamed": "wordy:MaxWords",
    "typed": "wordy:Typed",
    "contains": "wordy:MaxWords",
}


def install(folder, name, source, checks):
    (folder / name).mkdir()
    (folder / name / "__init__.py").write_text(source)
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
        f'[project]\nname = "{name}"\nversion = "1"\n[project.entry-points."adk_edd.checks"]\n'
        + "".join(f'{check} = "{target}"\n' for check, target in checks.items())
    )
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", folder], check=True)
    return folder / "site"


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    return {
        "wordy": install(tmp_path_factory.mktemp("wordy"), "wordy", CHECKS, SOUND),
        "faulty": install(tmp_path_factory.mktemp("faulty"), "faulty", "raise RuntimeError('no licence')", FAULTY),
    }


def forget_plugins():
    registry.installed_checks.cache_clear()
    registry.load_plugin_check.cache_clear()
    importlib.invalidate_caches()


@pytest.fixture
def wordy(project, sites):
    sys.path.append(str(sites["wordy"]))
    forget_plugins()
    yield project
    forget_plugins()


@pytest.fixture
def faulty(wordy, sites):
    sys.path.append(str(sites["faulty"]))
    return wordy


def case_ids(file):
    return [case["eval_id"] for case in json.loads(file.read_text())["eval_cases"]]


def suite(*checks):
    return "".join(f"- {{id: c{index}, input: Hi, checks: [{{{check}}}]}}\n" for index, check in enumerate(checks))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.yaml", suite("Max Words: 2")),
        ("s.json", [{"input": "Hi", "checks": [{"max_words": {"value": 2}}]}]),
        ("s.jsonl", '{"input": "Hi", "checks": [{"max_words": 2}]}'),
        ("s.csv", "input,checks\nHi,[{max_words: 2}]"),
        ("s.evalset.json", eval_set(eval_case("a", invocation("Hi"), checks=[{"max_words": 2}]))),
    ],
)
def test_it_works_in_every_file_form(wordy, name, content):
    wordy.run("check", wordy.write(name, content)).expect(0)
    assert wordy.run("eval", wordy.agent(AGENT), name).expect(1).check("max_words")["reason"] == "3 words"


def test_it_is_rescored_and_exported(wordy, sites, stock_python):
    wordy.eval(AGENT, suite(*["max_words: 3"] * 4)).expect(0)
    checks = "max_words: 2", "max_words: {value: 2, ignoring: [two]}", "typed: [{text: 7, data: 7}]", "no_calls: true"
    statuses = {"c0": "fail", "c1": "pass", "c2": "pass", "c3": "pass"}
    wordy.write("suite.yaml", suite(*checks))
    assert wordy.run("rescore", "latest", "suite.yaml", "--json", "new.json").expect(1).statuses == statuses
    wordy.run("export", "shop", "suite.yaml", "--out", "out").expect(0)
    assert wordy.run("eval", "shop", "out").expect(1).statuses == statuses
    exported = next(file for file in Path("out").rglob("*.evalset.json") if "c1" in case_ids(file))
    adk = f"import sys; sys.path.append({str(sites['wordy'])!r}); from google.adk.cli import main; main()"
    config = exported.with_name("test_config.json")
    stock = wordy.execute(stock_python, "-c", adk, "eval", "out/shop_edd", exported, "--config_file_path", config)
    stock.expect(1, "Tests passed: 1", "Tests failed: 1")


def test_its_options_are_in_the_schema(wordy):
    validator = jsonschema.Draft7Validator(json.loads(wordy.run("schema").expect(0).output))
    checks = [{"max_words": 3}, {"max_words": {"value": 3}}, {"no_calls": True}, {"max_words": 0}, {"max_words": "x"}]
    assert [validator.is_valid([{"input": "Hi", "checks": [c]}]) for c in checks] == [True, True, True, False, False]


def test_what_was_not_seen_is_no_pass(wordy):
    assert verdict({"no_calls": True}, unseen=[Gap("calls", "they ran elsewhere")]).status == "error"


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("max_word: 2", "unknown check 'max_word'. Did you mean 'max_words'?"),
        ("max_words: 0", "'max_words' is out of range: it must be at least 1, not 0"),
        ("max_words: {value: 2, ignorng: [a]}", "unknown option 'ignorng'. Did you mean 'ignoring'?"),
        ("missing: 1", "the check 'missing' of the package faulty (faulty:Missing) cannot be loaded: RuntimeError: no"),
        ("not_a_check: 1", "the check 'not_a_check' of the package faulty (json:loads) must be a subclass"),
        ("misnamed: 1", "the check 'misnamed' of the package faulty (wordy:MaxWords) must have `name = \"misnamed\"`"),
        ("typed: 1", "the check 'typed' is defined by faulty and by wordy"),
    ],
)
def test_a_fault_is_named_with_its_line(faulty, check, message):
    faulty.run("check", faulty.write("s.yaml", suite("equals: x", check))).expect(2, f"s.yaml:2: {message}")


def test_a_faulty_package_breaks_only_what_names_it(faulty):
    faulty.eval(AGENT, suite("contains: two")).expect(0)
    assert registry.installed_checks.cache_info().misses == 0, "no package was looked for"
    faulty.eval(AGENT, suite("contains: two", "max_words: 3")).expect(0)
    faulty.run("schema").expect(2, "the check 'contains' is defined by faulty and by adk-edd itself")


def test_a_check_that_gives_no_sound_verdict_is_an_error(wordy):
    scores = ("float('nan'), 1, ''", "float('inf'), 1, ''", "'1', '1', ''", "0, 1, None")
    odd = ["None", "True", "cancel", "Verdict('odd', 'skipped')", *(f"self.scored({given})" for given in scores)]
    cases = [{"id": f"c{n}", "input": "Hi", "checks": [{"odd": value}]} for n, value in enumerate(odd)]
    wordy.eval(AGENT, json.dumps(cases)).expect(3, f"{len(odd)} error")


@pytest.mark.parametrize("code", ["raise SystemExit(0)", "1 / 0"])
def test_a_check_that_crashes_in_its_set_up_is_bad_input(wordy, code):
    suite = json.dumps([{"input": "Hi", "checks": [{"odd": f"before:{code}"}]}])
    wordy.eval(AGENT, suite).expect(2, "the check 'odd' crashed as it was set up")


def test_a_check_with_an_unknown_stage_is_refused(faulty):
    faulty.eval(AGENT, "cases: [{input: Hi, checks: [{late: true}]}]").expect(2, "unknown stage 'PR'", "mean 'pr'")
