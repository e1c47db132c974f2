"""Input that could be misread is refused, or named."""

import json

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.planned import PLAIN
from tests.support.sources import OBEDIENT

ECHO = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
PASSING = "cases: [{id: a, input: Hi, expected: Hi}]"
FIND = json.dumps([{"find": {"title": "1984"}}])


def test_only_a_title_stands_above_a_header(project):
    table = "id,input,expected\nc,c,ok\n"
    project.run("check", project.write("s.csv", f"b,b,no\n{table}")).expect(2, "s.csv:1: this row stands above")
    project.run("check", project.write("s.csv", f"My cases,,\n# by Ann, May\n{table}")).expect(0)


def test_a_folder_names_the_files_that_it_cannot_read(project):
    project.write("evals/s.yaml", PLAIN)
    names = [project.write(f"evals/more.{ending}", "{") for ending in ("jsonc", "json5", "toml", "xlsx")]
    project.run("check", "evals").expect(0, *(f"{name} is passed over" for name in names))


def test_each_suite_gets_the_module_that_lies_beside_it(project):
    for name, result in {"a": True, "b": False}.items():
        project.write(f"evals/{name}/mine.py", f"def ok(case, trace):\n    return {result}")
        project.write(f"evals/{name}/s.yaml", f"cases: [{{id: {name}, input: Hi, checks: [{{python: 'mine:ok'}}]}}]")
    assert project.run("eval", project.agent(ECHO), "evals").statuses == {"a": "pass", "b": "fail"}


def test_a_folder_drops_no_file_without_a_word(project):
    project.write("evals/router_config.yaml", PASSING.replace("expected: Hi", "expected: Bye"))
    project.write("evals/prices.csv", "sku,price\n1,2\n")
    project.run("eval", project.agent(ECHO), "evals").expect(1, "prices.csv is passed over")


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        (eval_set(eval_case("a", invocation(FIND))) | {"mocks": {}}, "`mocks` would be ignored here"),
        (eval_set(eval_case("a", invocation(FIND), final_state={"x": 1})), "final_state"),
        (f"[{{input: '{FIND}', checks: [{{not_called: {{find: {{title: 1984}}}}}}]}}]", 'write "1984"'),
        (f"[{{input: '{FIND}', trajectory: [{{find: {{title: 1984}}}}]}}]", 'write "1984"'),
        (f"[{{input: '{FIND}', checks: [{{not_called: {{find: {{titel: x}}}}}}]}}]", "Did you mean 'title'?"),
        ("[{input: x, expected: x, min_pass_rate: 0}]", "would pass whatever the agent did"),
        ("[{input: x, expected: x, files: [{path: a.png, base64: abc}]}]", "not valid Base64"),
        ("[{input: x, criteria: {tool_parameter_match: 1}, trajectory: [{find: {title: {regex: x}}}]}]", "no matchers"),
    ],
)
def test_an_expectation_that_would_mislead_is_refused(project, suite, message):
    project.eval(OBEDIENT, suite).expect(2, message)
    assert not project.requests


def test_a_broken_mock_is_not_the_agents_fault(project):
    project.write("mine.py", "def find(title):\n    return undefined")
    suite = f"[{{input: '{FIND}', mocks: {{find: {{call: 'mine:find'}}}}, trajectory: [find]}}]"
    project.eval(OBEDIENT, suite).expect(3, "the mock find is broken: NameError")
