import sys
from pathlib import Path

import pytest

from adk_edd.model.case import ExpectedCall
from adk_edd.suite.loading import load_suite, load_suites
from adk_edd.support.errors import InputError
from tests.support.evalsets import eval_case, eval_set, invocation

ONE = "cases:\n  - {id: a, input: Hi, expected: Hello}\n"


def load(project, text, name="suite.yaml"):
    return load_suite(Path(project.write(name, text)))


def thresholds(case):
    return [options["threshold"] for options in case.criteria.metrics.values()]


def test_text_is_what_the_user_typed_and_data_keeps_its_types(project):
    suite = load(
        project,
        """
        cases:
          - {id: 007, input: 12:30, expected: no}
          - {input: 1.50, expected: 2026-01-01, trajectory: [{f: {n: 3, ok: true, zip: 01234, country: no, s: "3"}}]}
        """,
    )
    texts = [(case.id, case.turns[0].input, case.turns[0].expected) for case in suite.cases]
    assert texts == [("007", "12:30", "no"), ("1_50", "1.50", "2026-01-01")]
    args = {"n": 3, "ok": True, "zip": "01234", "country": "no", "s": "3"}
    assert suite.cases[1].turns[0].trajectory == [ExpectedCall("f", args)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            ONE + "  - id: b\n    input: x\n    expceted: y\n",
            "suite.yaml:5: unknown key 'expceted'. Did you mean 'expected'?",
        ),
        (ONE + "  - {id: a, input: x, expected: y}\n", "suite.yaml:3: duplicate id 'a': it is also at suite.yaml:2"),
        (ONE + "  - {id: b, input: x}\n", "suite.yaml:3: the case 'b' checks nothing"),
        (ONE + "  - id: b\n    input: x\n    input: y\n", "suite.yaml:5: the key 'input' is given twice"),
        (ONE + "  - id: b\n    input: x\n    expected:\n", "suite.yaml:5: 'expected' is empty"),
        (
            ONE + "  - {input: x, checks: [{contain: y}]}\n",
            "suite.yaml:3: unknown check 'contain'. Did you mean 'contains'?",
        ),
        (ONE + "  - {input: x, tier: 4, expected: y}\n", "suite.yaml:3: 'tier' is out of range"),
        (ONE + "  - {input: x, category: edge, expected: y}\n", "suite.yaml:3: unknown category 'edge'"),
        (ONE + "  - {input: x, tier: 1, expected: y}\n", "suite.yaml:3: response_match_score checks the answer"),
        (ONE + "  - {input: x, expected: y, files: [no.png]}\n", "suite.yaml:3: no.png: no such file"),
        (ONE + "  - input: Note: this\n", "suite.yaml:3: not valid YAML"),
        (ONE + "mocks:\n  find: {available: false}\n", "suite.yaml:4: unknown key 'available'"),
        (ONE + "---\n" + ONE, "suite.yaml:3: a second YAML document"),
        ("cases: !!python/object/apply:os.getcwd []", "suite.yaml:1: the YAML tag"),
        ("format: 2\n" + ONE, "suite.yaml:1: this suite is of a newer format"),
        ("criteria: {token_usage_v1: 9}", "suite.yaml:1: ADK cannot pass or fail a case on token_usage_v1"),
        ("just words", "suite.yaml:1: this must be a list"),
    ],
)
def test_bad_yaml_is_refused_with_file_line_and_cause(project, text, message):
    with pytest.raises(InputError) as error:
        load(project, text)
    assert str(error.value).startswith(message)


def test_a_fault_in_an_adk_file_is_found_at_its_line(project):
    turn = invocation("Hi")
    turn["final_respons"] = turn.pop("final_response")
    name = project.write("set.evalset.json", eval_set(eval_case("a", invocation("Hi")), eval_case("b", turn)))
    line = next(n for n, text in enumerate(Path(name).read_text().splitlines(), 1) if '"final_respons"' in text)
    project.run("check", name).expect(2, f"set.evalset.json:{line}: unknown key 'final_respons'")


def test_camel_case_reads_as_snake_case(project):
    turn = {
        "userContent": {"parts": [{"text": "Hi"}]},
        "finalResponse": {"parts": [{"text": "Hm", "thought": True}, {"text": "Hello"}]},
        "intermediateData": {
            "invocationEvents": [
                {"author": "a", "content": {"parts": [{"functionCall": {"name": "f", "args": {"aB": 1}}}]}}
            ]
        },
    }
    session = {"appName": "app", "userId": "u", "state": {"myKey": 1}}
    raw = {"evalId": "a", "conversation": [turn], "sessionInput": session, "finalSessionState": {"x": 1}, "tier": 3}
    [case] = load(project, {"evalSetId": "s", "evalCases": [raw]}, "s.evalset.json").cases
    assert (case.tier, case.state, case.final_state, case.user_id) == (3, {"myKey": 1}, {"x": 1}, "u")
    assert (case.turns[0].expected, case.turns[0].trajectory) == ("Hello", [ExpectedCall("f", {"aB": 1})])


def test_criteria_strongest_first(project):
    suite = project.write("s.yaml", ONE + "  - {id: b, input: x, expected: y, criteria: {response_match_score: 0.1}}\n")
    adk = project.write("s.evalset.json", eval_set(eval_case("a", invocation("Hi"))))

    def found(name, config=None):
        return [thresholds(case) for case in load_suites([name], config_path=config)[0].cases]

    assert (found(suite), found(adk)) == ([[0.8, 0.5], [0.8, 0.1]], [[1.0, 0.8]])
    project.write("test_config.json", {"criteria": {"response_match_score": 0.2}})
    assert (found(suite), found(adk)) == ([[0.8, 0.2], [0.8, 0.1]], [[0.2]])
    config = Path(project.write("other.json", {"criteria": {"response_match_score": 0.3}}))
    assert (found(suite, config), found(adk, config)) == ([[0.8, 0.3], [0.8, 0.1]], [[0.3]])


def test_a_suite_is_a_file_a_folder_or_an_eval_set_id(project):
    project.write("evals/a/s.yaml", ONE)
    project.write("evals/b/s.yaml", ONE + "  - {id: 'x:y,z', input: Hi, expected: Hello}\n")
    project.write("evals/b/test_config.json", {"criteria": {}})
    project.write("evals/b/products.json", [{"sku": 1}])
    project.write(
        "shop/saved.evalset.json", eval_set(eval_case("c", invocation("Hi")), eval_case("d", invocation("Hi")))
    )

    def keys(*arguments):
        return [case.key for suite in load_suites(arguments, Path("shop")) for case in suite.cases]

    assert keys("evals") == [("evals/a/s.yaml", "a"), ("evals/b/s.yaml", "a"), ("evals/b/s.yaml", "x:y,z")]
    assert keys("evals/b/s.yaml:x:y,z") == [("s", "x:y,z")]
    assert keys("saved:d") == [("set", "d")]
    assert keys("saved:d", "shop/saved.evalset.json:c,d") == [("set", "c"), ("set", "d")]


def test_check_lists_cases_and_leaves_adk_unimported(project):
    suite = project.write("s.yaml", ONE + "  - {tier: 3, description: Two turns!, turns: [Hi, Bye]}\n")
    cases = project.run("check", suite).expect(0, "2 cases").json["cases"]
    assert [(c["id"], c["tier"], c["category"], c["turns"]) for c in cases] == [
        ("a", 2, "happy_path", 1),
        ("two_turns", 3, "happy_path", 2),
    ]
    imports = project.execute(sys.executable, "-X", "importtime", "-m", "adk_edd", "check", suite).expect(0).output
    assert "google.adk" not in imports


def test_defaults_come_from_pyproject(project):
    project.write("pyproject.toml", '[tool.adk-edd]\nstage = "release"\nnum_runs = 2\n')
    agent, suite = 'root_agent = Agent(name="a", model=Scripted("Hi"))', "cases: [{tier: 3, input: Hi}]"
    assert len(project.eval(agent, suite).expect(4).case()["runs"]) == 2
    project.eval(agent, suite, "--stage", "pr").expect(5)
    project.write("pyproject.toml", '[tool.adk-edd]\nstgae = "release"\n')
    project.eval(agent, suite).expect(2, "pyproject.toml:2: unknown key 'stgae'", "Did you mean 'stage'?")
