"""The command that is printed under a failure fails again."""

import shlex

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation

AGENT = 'root_agent = Agent(name="shop", model=Scripted("It is on the shelf"))'
JUDGE = """
from tests.support.scripted import Scripted
harsh = Scripted('{"c1": {"reason": "So.", "score": 1}}', model="harsh")
"""


def rerun(project, outcome):
    [command] = [shlex.split(line)[2:] for line in outcome.output.splitlines() if line.startswith("  rerun")]
    return project.run(*command)


@pytest.mark.parametrize("defaults", ['stage = "commit"', '[tool.adk-edd.eval]\nbaseline = "latest"'])
def test_whatever_the_project_sets(project, defaults):
    project.write("judges.py", JUDGE)
    suite = "cases: [{input: Hi, checks: [{contains: shelf}], rubric: [tone]}]"
    project.eval(AGENT, suite, "--judge", "judges:harsh", "--json", "run.json").expect(1)
    project.write("pyproject.toml", f'[tool.adk-edd]\njudge = "judges:harsh"\n{defaults}\n')
    project.run("eval", "shop", "suite.yaml").expect(0)
    rerun(project, project.run("eval", "shop", "suite.yaml", "--stage", "pr")).expect(1, "fail rubric")
    rerun(project, project.run("rescore", "run.json", "suite.yaml", "--stage", "pr")).expect(1, "fail rubric")


def test_after_rescore_it_has_the_new_scoring_and_the_old_agent(project):
    project.write("other.py", 'from tests.support.scripted import Scripted\nmodel = Scripted("It is on the top shelf")')
    project.write("strict.json", {"criteria": {"response_match_score": 1.0}})
    cases = eval_set(eval_case("a", invocation("Hi", answer="It is on the shelf")))
    project.eval(AGENT, cases, "--model", "other:model", "--no-real-tools", "--num_runs", 2).expect(0)
    rescored = project.run("rescore", "latest", "set.evalset.json", "--config_file_path", "strict.json").expect(1)
    rerun(project, rescored).expect(1, "top shelf", "2 runs each", "--no-real-tools")
