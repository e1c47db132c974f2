from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.sources import OBEDIENT

CASE = """
  - id: a
    input: '[{"order": {"title": "Dune"}}, "Ordered Dune"]'
"""


def test_new_checks_score_stored_traces_without_the_agent(project):
    first = project.eval(OBEDIENT, f"cases:{CASE}    expected: Something else", "--num_runs", "2", "--json", "run.json")
    first.expect(1)
    project.requests.clear()
    project.write("new.yaml", f"cases:{CASE}    checks: [{{called: order}}]\n    final_state: {{cart: [Dune]}}")
    for reference in ("run.json", first.json["run_id"]):
        again = project.run("rescore", reference, "new.yaml", "--json", "new.json")
        again.expect(0, f"on the traces of {first.json['run_id']}", "scripted stand-in")
        assert len(again.case()["runs"]) == 2
    project.write("new.yaml", f"cases:{CASE}    checks: [{{not_called: order}}]")
    project.run("rescore", "run.json", "new.yaml").expect(1)
    assert not project.requests


def test_a_case_that_needs_the_agent_is_an_error(project):
    project.eval(OBEDIENT, f"cases:{CASE}    expected: Ordered Dune", "--json", "run.json").expect(0)
    project.write("suite.yaml", f"cases:{CASE.replace('Ordered', 'Got')}    expected: Ordered Dune")
    project.run("rescore", "run.json", "suite.yaml").expect(3, "changed after the run")
    project.write("suite.yaml", f"cases:{CASE}    expected: Ordered Dune\n  - {{id: b, input: x, expected: y}}")
    project.run("rescore", "run.json", "suite.yaml").expect(3, "no trace of this case")


def test_an_unknown_or_broken_run_is_refused(project):
    suite = project.write("suite.yaml", f"cases:{CASE}    expected: x")
    project.run("rescore", "nope", suite).expect(2, "no such run")
    project.run("rescore", project.write("x.json", "{}"), suite).expect(2, "x.json:1: not the --json file of a run")
    broken = project.write("x.json", {"format": 1, "run_id": "r", "cases": [{"id": "a"}]})
    project.run("rescore", broken, suite).expect(2, "x.json:5: 'suite' is missing")


def test_another_user_needs_another_run(project):
    def cases(user):
        return eval_set(eval_case("a", invocation("Hi"), session_input={"app_name": "shop", "user_id": user}))

    project.eval('root_agent = Agent(name="shop", model=Scripted("Done."))', cases("ada")).expect(0)
    project.run("rescore", "latest", "set.evalset.json").expect(0)
    project.run("rescore", "latest", project.write("set.evalset.json", cases("bob"))).expect(3, "user or session")
