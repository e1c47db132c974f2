"""The pytest plugin. Every pytest run in the environment loads this, so it imports nothing until suites are named.

A suite is a file of test cases for an agent, and the plugin runs each case as a pytest test.
"""

import pytest

# Each `--edd-NAME` is `adk-edd eval`'s `--NAME`.
OPTIONS = {
    "stage": "commit, pr (the default) or release",
    "model": "use this model for every agent",
    "judge": "the model that scores rubrics",
    "user-model": "the model that plays a case's user",
    "replay": "answer from the recordings in this folder",
    "num-runs": "runs of each case",
    "app": "which app to run, where the agent is a URL",
    "header": "send this header, 'K: V', to the URL; may be repeated",
}
# These are the pytest markers that the cases carry, with their descriptions.
MARKERS = {
    "adk_edd": "an eval case",
    "tier1": "a component eval",
    "tier2": "a trajectory eval",
    "tier3": "an eval for human review",
    "happy_path": "an eval of ordinary use",
    "boundary": "an eval of an edge",
    "adversarial": "an eval of an attack",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    """Register the plugin's settings and `--edd-*` options."""
    parser.addini("adk_edd_agent", "The folder or URL of the agent that adk_edd_suites run against.")
    parser.addini("adk_edd_suites", "Suites to collect, one a line: [AGENT_DIR=]FILE_OR_FOLDER.", type="linelist")
    group = parser.getgroup("adk-edd", "agent evals")
    for name, text in OPTIONS.items():
        group.addoption(
            f"--edd-{name}", action="append" if name == "header" else "store", metavar=name.upper(), help=text
        )


def pytest_configure(config: pytest.Config) -> None:
    """Activate the plugin if the project names any suites."""
    if not config.getini("adk_edd_suites"):
        return
    from adk_edd.pytest_plugin.suites import SuitePlugin

    for name, text in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {text}")
    given = {name: value for name in OPTIONS if (value := config.getoption(f"--edd-{name}")) is not None}
    config.pluginmanager.register(SuitePlugin(config, given), "adk-edd-suites")
