"""A user's working folder, and the command line run inside it."""

import json
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from click.testing import CliRunner

from tests.support import seen

REPO = Path(__file__).resolve().parents[2]
PRELUDE = """\
import asyncio
from google.adk.agents import Agent
from tests.support.scripted import Scripted, call, echo, handover, obey, user_text
from tests.support.seen import note
"""


@dataclass(repr=False)
class Outcome:
    exit_code: int
    output: str  # stdout and stderr
    json: Any  # the --json file, or None if none was written

    def __repr__(self):
        return f"exit {self.exit_code}\n{self.output}"

    def expect(self, exit_code, *texts):
        """Assert the exit code, and that each text is on screen however its lines were wrapped."""
        __tracebackhide__ = True
        assert self.exit_code == exit_code, repr(self)
        for text in texts:
            assert " ".join(text.split()) in " ".join(self.output.split()), f"{text!r} is not in: {self!r}"
        return self

    @property
    def statuses(self):
        return {case["id"]: case["status"] for case in self.json["cases"]}

    def case(self, id=None):
        (case,) = [case for case in self.json["cases"] if id in (None, case["id"])]
        return case

    def attempt(self, id=None):
        return self.case(id)["runs"][0]

    def turn(self, id=None, index=-1):
        return self.attempt(id)["turns"][index]

    def calls(self, id=None):
        return [call for turn in self.attempt(id)["turns"] for call in turn["tool_calls"]]

    def check(self, name, id=None):
        (check,) = [check for check in self.attempt(id)["checks"] if check["name"] == name]
        return check


class Project:
    requests = seen.requests
    notes = seen.notes

    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        """Write a text (dedented), bytes, or data as JSON. Returns the name, for the command line."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, ensure_ascii=False, indent=1)
        file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return name

    def agent(self, *sources, name="shop"):
        """Write an agent package from pieces of source, after PRELUDE. Returns its folder."""
        self.write(f"{name}/__init__.py", "from . import agent\n")
        self.write(f"{name}/agent.py", "\n".join([PRELUDE, *map(textwrap.dedent, sources)]))
        return name

    def run(self, *args, input=None):
        """Run adk-edd in this process. `eval` and `check` get a --json file unless they name one."""
        from adk_edd.cli import main

        args, report = self._with_json(args)
        try:
            result = CliRunner().invoke(main, args, input=input, catch_exceptions=False, prog_name="adk-edd")
        finally:
            self.forget_modules()
        return Outcome(result.exit_code, result.output, _read(report))

    def run_aside(self, *args):
        """Like `run`, on a thread: for a test whose browser has taken this thread's event loop."""
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(Project.run, self, *args).result()

    def eval(self, source, suite, *flags):
        """Write an agent and a suite (YAML text, or the data of an ADK eval set), and evaluate them."""
        name = "suite.yaml" if isinstance(suite, str) else "set.evalset.json"
        sources = [source] if isinstance(source, str) else source
        return self.run("eval", self.agent(*sources), self.write(name, suite), *flags)

    def spawn(self, *args, python=sys.executable):
        """Like `run`, in a process of its own: for what reaches the real stderr, imports and clean exits."""
        args, report = self._with_json(args)
        done = self.execute(python, "-c", "from adk_edd.cli import main; main(prog_name='adk-edd')", *args)
        return Outcome(done.exit_code, done.output, _read(report))

    def execute(self, *command):
        done = subprocess.run(
            command,
            cwd=self.path,
            env={**os.environ, "PYTHONPATH": str(REPO)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        return Outcome(done.returncode, done.stdout, None)

    def forget_modules(self):
        """Make the next run import the user's code afresh, as a new process would."""
        folder = str(self.path)
        for name, module in list(sys.modules.items()):
            spec = getattr(module, "__dict__", {}).get("__spec__")
            if spec and str(spec.origin or spec.submodule_search_locations).count(folder):
                del sys.modules[name]
        for entry in [entry for entry in sys.path_importer_cache if entry.startswith(folder)]:
            del sys.path_importer_cache[entry]

    def _with_json(self, args):
        args = [str(arg) for arg in args]
        if "--json" in args[:-1]:
            return args, self.path / args[args.index("--json") + 1]
        if args[:1] not in (["eval"], ["check"]):
            return args, None
        report = self.path / ".outcome.json"
        report.unlink(missing_ok=True)
        return [*args, "--json", str(report)], report


def _read(report):
    return json.loads(report.read_text(encoding="utf-8")) if report and report.is_file() else None
