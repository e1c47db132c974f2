import re
import sys

from tests.support.sources import TOOLS

CONFIG = """
[tool.pytest.ini_options]
testpaths = ["checks"]
adk_edd_agent = "shop"
adk_edd_suites = ["evals"]
"""
AGENT = """
import os
from google.adk.tools.base_toolset import BaseToolset

def log(what):
    with open(f"log-{os.getpid()}", "a") as file:
        print(what, file=file)

class Shelf(BaseToolset):
    async def get_tools(self, readonly_context=None):
        return []

    async def close(self):
        log("closed")

log("loaded")
other = Scripted("Another model.")
root_agent = Agent(name="shop", model=Scripted(call("find", title="Dune"), echo), tools=[find, order, Shelf()])
"""
SUITE = """
- {id: reviewed, tier: 3, input: Hi, checks: [{called: find}]}
- {id: finds, input: Hi, trajectory: [find], category: boundary}
- {id: unmatched, input: Hi, trajectory: [find], mocks: {find: {when: {title: Emma}, returns: 1}}}
- {id: polite, input: Hi, rubric: [tone]}
- {id: wrong_title, tier: 1, input: Hi, trajectory: [{find: {title: Emma}}]}
"""


def set_up(project, config=CONFIG):
    project.agent(TOOLS, AGENT)
    project.write("pyproject.toml", config)
    project.write("evals/shop.yaml", SUITE)
    project.write("checks/test_own.py", "def test_own(): pass")


def run_pytest(project, *args):
    return project.execute(sys.executable, "-m", "pytest", "-v", "--strict-markers", *args)


def logs(project):
    return [file.read_text().split() for file in project.path.glob("log-*")]


def test_each_case_is_a_test_in_tier_order_with_no_gates(project):
    set_up(project, CONFIG + '[tool.adk-edd]\nstage = "commit"\n')
    outcome = run_pytest(project).expect(1, '- find(title="Emma") + find(title="Dune")', "no mock entry matches")
    outcome.expect(1, "adk-edd eval shop evals/shop.yaml:wrong_title --stage commit")
    assert re.findall(r"::(\w+) ([A-Z]+) ", outcome.output) == [
        ("test_own", "PASSED"),
        ("wrong_title", "FAILED"),
        ("finds", "PASSED"),
        ("unmatched", "ERROR"),
        ("polite", "SKIPPED"),
        ("reviewed", "PASSED"),
    ]
    assert logs(project) == [["loaded", "closed"]]


def test_xdist_and_a_pending_review(project):
    set_up(project, CONFIG + '[tool.adk-edd]\nstage = "commit"\n')
    outcome = run_pytest(project, "-n", "2", "--edd-stage", "release")
    outcome.expect(1, "1 failed, 2 passed", "3 errors", "waits for a person's review", "a rubric needs a judge")
    assert logs(project) == [["loaded", "closed"]] * 2


def test_markers_a_model_and_a_replay(project):
    set_up(project)
    project.run("eval", "shop", "evals/shop.yaml:finds", "--record", "tape").expect(0)
    run_pytest(project, "-m", "tier2 and boundary", "--edd-replay", "tape").expect(0, "1 passed, 5 deselected")
    run_pytest(project, "evals/shop.yaml::reviewed", "--edd-replay", "tape").expect(1, "not in the recording")
    run_pytest(project, "evals/shop.yaml::finds", "--edd-model", "shop.agent:other").expect(1, "Another model.")


def test_only_skips_is_not_green(project):
    set_up(project)
    run_pytest(project, "-k", "polite", "--edd-stage", "commit").expect(5, "1 skipped")


def test_bad_set_up_is_a_usage_error(project):
    set_up(project)
    run_pytest(project, "--edd-stage", "nightly").expect(4, "'nightly' is not one of")
    project.write("evals/shop.yaml", "- {input: Hi, expcted: x}")
    run_pytest(project).expect(4, "shop.yaml:1: unknown key 'expcted'")
    project.write("pyproject.toml", CONFIG.replace('adk_edd_agent = "shop"', ""))
    run_pytest(project).expect(4, "has no agent")


def test_a_project_without_suites_pays_for_no_imports(project):
    source = """
    import sys

    def test_modules():
        loaded = {name for name in sys.modules if name.startswith(("adk_edd", "google.adk", "google.genai"))}
        assert loaded == {"adk_edd", "adk_edd.pytest_plugin"}
    """
    run_pytest(project, project.write("test_modules.py", source)).expect(0, "1 passed")
