"""Fixtures that every test may use."""

import os
import shutil
import signal
import sys
from pathlib import Path
from unittest import mock

import pytest

from tests.support import seen
from tests.support.gemini import GeminiServer
from tests.support.planned import PLANNED
from tests.support.project import Project
from tests.support.reviewing import Server

_OUTSIDE_SETTINGS = ("GOOGLE_", "GEMINI_", "OPENAI_", "ANTHROPIC_", "ADK_", "FORCE_COLOR")

# A job in the background ignores Ctrl-C, and so would every command that a test starts and interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder with no credentials. Whatever a run changes in this process is put back."""
    project = Project(tmp_path.resolve())
    monkeypatch.chdir(project.path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    # A test may rewrite an agent within the second by which cached bytecode is dated.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    seen.requests.clear()
    seen.notes.clear()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_OUTSIDE_SETTINGS)}
    environment |= {"ADK_EDD_RETRY_SECONDS": "0.001", "COLUMNS": "200"}
    with mock.patch.dict(os.environ, environment, clear=True):
        yield project
    project.forget_modules()


@pytest.fixture
def gemini(project):
    """Sends every `gemini-*` model to a loopback server, through the real google-genai client."""
    server = GeminiServer()
    os.environ.update(GOOGLE_GEMINI_BASE_URL=server.url, GOOGLE_API_KEY="loopback-test-key", NO_PROXY="127.0.0.1")
    yield server
    server.close()


@pytest.fixture
def stock_python():
    """An interpreter that has google-adk[eval]: `project.spawn(..., python=stock_python)`."""
    # Each environment has its twin, with the same release of ADK.
    python = Path(f"{sys.prefix}-stock") / "bin" / "python"
    if not python.with_name("adk").exists():
        pytest.skip(f"needs {python.parents[1]}, an environment with adk-edd and google-adk[eval]")
    return python


@pytest.fixture
def stock_adk(project, stock_python):
    """Runs ADK's own command line in the project: `stock_adk("eval", agent, file)`."""
    return lambda *args: project.execute(stock_python.with_name("adk"), *args)


@pytest.fixture
def browser():
    """Headless Chromium."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def start(project):
    """Starts `adk-edd review` in the project."""
    servers = []

    def start(*flags, reviewer="first", **options):
        servers.append(Server("--reviewer", reviewer, *flags, **options))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            server.kill()


@pytest.fixture
def play(project):
    def play(suite, *flags, **plan):
        project.write("plan.json", plan)
        return project.eval(PLANNED, suite, "--parallelism", 1, *flags)

    return play
